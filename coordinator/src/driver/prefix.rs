//! Keeps a coordinator out of an election that belongs to another world.
//!
//! If it won, that world's members would all find themselves on the wrong store. So it campaigns
//! only while no leader of another store, and no member of another world, is in the registry. Once
//! it has seen a leader of its own store, or been one, it belongs there for good.

use std::time::Duration;

use gamegrid_contract::epoch::StoreId;
use gamegrid_link::{Leadership, Registry};
use tokio::time::sleep;

use super::{config::Error, store::StoreClient};
use crate::notices::LeaderNotice;

pub(super) struct Prefix {
    registry: Registry,
    store: StoreClient,
    belongs: bool,
}

enum Finding {
    /// etcd is away.
    Unknown,
    Free,
    /// With the cause.
    Taken(String),
}

const LOOK_INTERVAL: Duration = Duration::from_millis(250);
/// The notices of dead processes, which last ten seconds, are gone after so many looks.
const MAX_LOOKS: u32 = 48;

impl Prefix {
    pub fn new(registry: Registry, store: StoreClient) -> Self {
        Self { registry, store, belongs: false }
    }

    /// Resolves when this coordinator is elected, with the cluster's id.
    pub async fn campaign(&mut self, address: &str) -> Result<(Leadership, u64), Error> {
        let registry = self.registry.clone();
        let leadership = loop {
            self.wait_until_free().await?;
            tokio::select! {
                leadership = registry.campaign(address) => break leadership,
                taken = self.wait_until_taken() => taken?,
            }
        };
        self.belongs = true;
        loop {
            match registry.cluster().await {
                Some(cluster) => return Ok((leadership, cluster)),
                None => sleep(LOOK_INTERVAL).await,
            }
        }
    }

    async fn wait_until_free(&mut self) -> Result<(), Error> {
        let mut looks = 0;
        loop {
            match self.look().await? {
                Finding::Free => return Ok(()),
                Finding::Unknown => {}
                Finding::Taken(cause) if looks == MAX_LOOKS => {
                    return Err(Error::Refused(format!(
                        "{cause}\nhelp: give this coordinator that cluster's --store, or give \
                         each world an --etcd-prefix of its own"
                    )));
                }
                Finding::Taken(cause) => {
                    if looks == 0 {
                        tracing::warn!("not campaigning: {cause}");
                    }
                    looks += 1;
                }
            }
            sleep(LOOK_INTERVAL).await;
        }
    }

    async fn wait_until_taken(&mut self) -> Result<(), Error> {
        while !self.belongs {
            sleep(LOOK_INTERVAL).await;
            if let Finding::Taken(_) = self.look().await? {
                return Ok(());
            }
        }
        std::future::pending().await
    }

    async fn look(&mut self) -> Result<Finding, Error> {
        if self.belongs {
            return Ok(Finding::Free);
        }
        let leader = LeaderNotice::read(&self.registry).await;
        let Some(claims) = self.registry.claims().await else { return Ok(Finding::Unknown) };
        // Last, as a new world gets its id before anybody posts it.
        let own = self.store.id().await?;
        let taken = |who: String, theirs| {
            Finding::Taken(format!(
                "the etcd prefix is in use by the cluster of {who}, and this coordinator's store {}",
                own.difference(theirs)
            ))
        };
        if let Some(LeaderNotice { store: Some(theirs), admin, .. }) = leader
            && !self.registry.is_vacant()
        {
            self.belongs = theirs == own;
            let who = admin.map_or("another leader".into(), |it| format!("the leader at {it}"));
            return Ok(if self.belongs { Finding::Free } else { taken(who, theirs) });
        }
        Ok(match claims.into_iter().find(|(world, _)| *world != own.world) {
            Some((world, at)) => taken(format!("the member at {at}"), StoreId { world, ..own }),
            None => Finding::Free,
        })
    }
}
