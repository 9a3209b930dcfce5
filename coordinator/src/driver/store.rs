//! The coordinator's calls to the store, retried while it is away.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use gamegrid_contract::{
    control::{Build, Overview, Relocation},
    epoch::StoreId,
};
use gamegrid_store::{self as store, CoordinatorStore, MAX_PAGE};

use super::config::{Error, UpgradeCheck};
use crate::{
    lifecycle::{Call, Phase},
    shared::Shared,
};

#[derive(Clone)]
pub(super) struct StoreClient(pub Arc<dyn CoordinatorStore>);

pub(super) enum Answer {
    Term(u64),
    Overview(Box<Overview>),
}

impl StoreClient {
    pub async fn perform(self, call: Call) -> Result<Answer, Error> {
        let Call::Refresh { term, orders } = call else {
            return self.call(|store| store.lead()).await.map(Answer::Term);
        };
        for order in orders {
            let is_fenced =
                self.call(move |store| match store.order(term, &order, gamegrid_link::unix_ms()) {
                    Err(store::Error::Fenced) => Ok(true),
                    result => result.map(|()| false),
                });
            // The overview shows why.
            if is_fenced.await? {
                break;
            }
        }
        self.call(|store| store.overview().map(Box::new)).await.map(Answer::Overview)
    }

    pub async fn id(&self) -> Result<StoreId, Error> {
        self.call(|store| store.reading().map(|reading| reading.store)).await
    }

    /// Prunes at intervals while this coordinator leads, for as long as it is polled.
    pub async fn keep_pruning(&self, shared: &Shared, every: Duration, keep_ticks: u64) -> Error {
        loop {
            tokio::time::sleep(every).await;
            if shared.with_leader(|_| ()).is_none() {
                continue;
            }
            let store = self.0.clone();
            match blocking(move || store.prune(keep_ticks)).await {
                Ok(Ok(()) | Err(store::Error::Unavailable(_))) => {}
                Ok(Err(error)) => tracing::warn!("the journal could not be pruned: {error}"),
                Err(error) => return error,
            }
        }
    }

    /// Counts the set-aside entities and the letters in the store, for as long as it is polled.
    pub async fn keep_counting(&self, shared: &Shared) -> Error {
        let mut phases = shared.phase.subscribe();
        loop {
            let _ = phases.wait_for(|phase| matches!(phase, Phase::Leading(_))).await;
            let (store, began) = (self.0.clone(), Instant::now());
            let count = move || {
                let entities = store.set_aside(None, MAX_PAGE).ok()?.len() as u64;
                let letters = store.undeliverable(0, MAX_PAGE).ok()?.len() as u64;
                Some((entities, letters, store.unread_letters(MAX_COUNTED_LETTERS).ok()?))
            };
            match blocking(count).await {
                Ok(Some((entities, letters, unread))) => {
                    shared.with_leader(|machine| {
                        machine.handle_failures(entities, letters);
                        machine.handle_unread_letters(unread);
                    });
                }
                Ok(None) => {}
                Err(error) => return error,
            }
            // Long lists are counted less often, to spare the store.
            tokio::time::sleep((began.elapsed() * 20).clamp(COUNT_PAUSE, 10 * COUNT_PAUSE)).await;
        }
    }

    async fn call<T: Send + 'static>(
        &self,
        call: impl Fn(&dyn CoordinatorStore) -> Result<T, store::Error> + Send + Sync + 'static,
    ) -> Result<T, Error> {
        let call = Arc::new(call);
        let mut last_cause = None;
        loop {
            let (store, call) = (self.0.clone(), call.clone());
            match blocking(move || call(&*store)).await? {
                Ok(value) => {
                    if last_cause.is_some() {
                        tracing::info!("the store answers again");
                    }
                    return Ok(value);
                }
                Err(store::Error::Unavailable(cause)) => {
                    if last_cause.replace(cause.clone()).as_ref() != Some(&cause) {
                        tracing::warn!("the store is unavailable, retrying: {cause}");
                    }
                    tokio::time::sleep(RETRY).await;
                }
                Err(error) => return Err(Error::Store(error.to_string())),
            }
        }
    }
}

/// Runs the game's check, and again if all that stopped it was a store that did not answer.
pub(super) async fn check_upgrade(
    check: Option<UpgradeCheck>,
    build: Build,
) -> Result<Vec<Relocation>, String> {
    let Some(check) = check else { return Ok(Vec::new()) };
    let unavailable = store::Error::Unavailable(String::new()).to_string();
    loop {
        let (check, build) = (check.clone(), build.clone());
        let result = tokio::task::spawn_blocking(move || check(&build)).await;
        match result.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())) {
            Err(reason) if reason.starts_with(&unavailable) => tracing::warn!("{reason}"),
            result => return result,
        }
        tokio::time::sleep(10 * RETRY).await;
    }
}

const MAX_COUNTED_LETTERS: usize = 1_000_000;
const COUNT_PAUSE: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_millis(100);

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|_| Error::Ended)
}
