//! The coordinator's calls to the store, retried while it is away.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use gamegrid_contract::control::{Build, Order, Overview};
use gamegrid_store::{self as store, CoordinatorStore, MAX_PAGE};

use super::{Error, Shared, UpgradeCheck};

/// Why a term of leadership ends.
pub(super) enum End {
    Deposed,
    Failed(Error),
}

#[derive(Clone)]
pub(super) struct Access {
    pub store: Arc<dyn CoordinatorStore>,
    pub build: Build,
    pub check_upgrade: Option<UpgradeCheck>,
    /// The change that stopped the world which the upgrade check has passed.
    pub checked_change: Option<u64>,
}

impl Access {
    pub async fn overview(&self) -> Result<Overview, End> {
        self.call(|store| store.overview()).await
    }

    pub async fn lead(&self) -> Result<u64, End> {
        self.call(|store| store.lead()).await
    }

    pub async fn refresh(mut self, term: u64, orders: Vec<Order>) -> Result<Overview, End> {
        for order in orders {
            if matches!(order, Order::Start { .. }) {
                self.check_upgrade(&self.overview().await?).await?;
            }
            self.call(move |store| store.order(term, &order, gamegrid_link::unix_ms())).await?;
        }
        self.overview().await
    }

    /// Asks the game whether it can take over a stopped world from another build.
    pub async fn check_upgrade(&mut self, overview: &Overview) -> Result<(), End> {
        let change = overview.latest_change.as_ref().map(|change| change.id);
        let other = overview.build.clone().filter(|stored| *stored != self.build);
        if let Some(other) = other
            && overview.zones.is_empty()
            && self.checked_change != change
        {
            self.check_against(other).await?;
            self.checked_change = change;
        }
        Ok(())
    }

    /// The same for the world's latest checkpoint, whether it is stopped or not.
    pub async fn check_against(&self, other: Build) -> Result<(), End> {
        let Some(check) = self.check_upgrade.clone() else { return Ok(()) };
        blocking(move || check(&other)).await?.map_err(|reason| End::Failed(Error::Refused(reason)))
    }

    /// Prunes at intervals, for as long as it is polled.
    pub async fn keep_pruning(&self, every: Duration, keep_ticks: u64) -> End {
        loop {
            tokio::time::sleep(every).await;
            let store = self.store.clone();
            match blocking(move || store.prune(keep_ticks)).await {
                Ok(Ok(()) | Err(store::Error::Unavailable(_))) => {}
                Ok(Err(error)) => tracing::warn!("the journal could not be pruned: {error}"),
                Err(end) => return end,
            }
        }
    }

    /// Counts the set-aside entities and the letters in the store, for as long as it is polled.
    pub async fn keep_counting(&self, shared: &Shared) -> End {
        loop {
            let (store, began) = (self.store.clone(), Instant::now());
            let count = move || {
                let entities = store.set_aside(None, MAX_PAGE).ok()?.len() as u64;
                let letters = store.undeliverable(0, MAX_PAGE).ok()?.len() as u64;
                Some((entities, letters, store.unread_letters(MAX_COUNTED_LETTERS).ok()?))
            };
            match blocking(count).await {
                Ok(Some((entities, letters, unread))) => {
                    shared.with_machine(|machine| {
                        machine.handle_failures(entities, letters);
                        machine.handle_unread_letters(unread);
                    });
                }
                Ok(None) => {}
                Err(end) => return end,
            }
            // Long lists are counted less often, to spare the store.
            tokio::time::sleep((began.elapsed() * 20).clamp(COUNT_PAUSE, 10 * COUNT_PAUSE)).await;
        }
    }

    async fn call<T: Send + 'static>(
        &self,
        call: impl Fn(&dyn CoordinatorStore) -> Result<T, store::Error> + Send + Sync + 'static,
    ) -> Result<T, End> {
        let call = Arc::new(call);
        let mut was_away = false;
        loop {
            let (store, call) = (self.store.clone(), call.clone());
            match blocking(move || call(&*store)).await? {
                Ok(value) => {
                    if was_away {
                        tracing::info!("the store answers again");
                    }
                    return Ok(value);
                }
                Err(store::Error::Unavailable(cause)) => {
                    if !std::mem::replace(&mut was_away, true) {
                        tracing::warn!("the store is unavailable, retrying: {cause}");
                    }
                    tokio::time::sleep(RETRY).await;
                }
                Err(store::Error::Fenced) => return Err(End::Deposed),
                Err(error) => return Err(End::Failed(Error::Store(error.to_string()))),
            }
        }
    }
}

const MAX_COUNTED_LETTERS: usize = 1_000_000;
const COUNT_PAUSE: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_millis(100);

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, End> {
    tokio::task::spawn_blocking(work).await.map_err(|_| End::Failed(Error::Ended))
}
