//! Taking a running world over from another build.
//!
//! Only the build that wrote a journal can replay it, but a coordinator runs no game code. So a new
//! one can lead the old nodes, as their caretaker, until they have saved the world. It needs
//! nothing of the old coordinators, and any number of crashes on the way lose nothing.

use std::{convert::Infallible, time::Duration};

use gamegrid_contract::control::{Build, Overview};
use gamegrid_link::{Registry, now};
use tokio::time::{sleep, timeout};

use super::{
    Error, Phase, Shared,
    refresh::{Access, End},
};
use crate::{
    Coordinator, WorldState,
    notices::{NodeNotice, OfficeNotice, mark},
    succession::Succession,
};

pub(super) struct Handover {
    /// With this coordinator's own build.
    access: Access,
    registry: Registry,
    succession: Succession,
}

impl Handover {
    pub fn new(access: Access, registry: Registry) -> Self {
        Self { succession: Succession::new(mark(&access.build)), access, registry }
    }

    /// The other build of this game that is running the world, if there is one.
    pub fn incumbent(&self, overview: &Overview) -> Option<Build> {
        let own = &self.access.build;
        let is_other = |stored: &Build| stored != own && stored.rules.name == own.rules.name;
        overview.build.clone().filter(|stored| is_other(stored) && !overview.zones.is_empty())
    }

    /// Says that the world is in the hands of this build.
    pub fn settle(&mut self) {
        self.succession.settle();
    }

    /// Runs beside a campaign, to learn if another coordinator takes the world over for this build.
    pub async fn stand_by(&mut self) -> Infallible {
        let own = mark(&self.access.build);
        while OfficeNotice::read(&self.registry).await.is_none_or(|notice| notice.build != own) {
            sleep(LOOK_INTERVAL).await;
        }
        self.settle();
        std::future::pending().await
    }

    /// Waits until this build could take the world over, without touching it. Returns the number
    /// of its nodes, or `None` if no other build runs the world.
    pub async fn prepare(&mut self) -> Result<Option<usize>, End> {
        let (mut is_checked, mut last_wait) = (false, None);
        loop {
            let overview = self.access.overview().await?;
            let Some(incumbent) = self.incumbent(&overview) else { return Ok(None) };
            if !std::mem::replace(&mut is_checked, true) {
                self.access.check_against(incumbent).await?;
            }
            let zones = overview.zones.iter().filter(|row| row.placement.span.until.is_none());
            if let Some(nodes) = NodeNotice::read_all(&self.registry).await {
                match self.succession.judge(now(), &nodes, zones.count()) {
                    Ok(nodes) => return Ok(Some(nodes)),
                    Err(wait) if last_wait.replace(wait) != Some(wait) => {
                        tracing::info!("another build runs the world: {wait}");
                    }
                    Err(_) => {}
                }
            }
            sleep(LOOK_INTERVAL).await;
        }
    }

    /// Runs beside a caretaker's term. It returns once the world is saved and this build can open
    /// it, with the check that `Access` need not repeat and the number of nodes to expect.
    pub async fn stop_incumbent(
        &mut self,
        shared: &Shared,
    ) -> Result<(Access, Option<usize>), End> {
        let saved = async {
            let nodes = self.prepare().await?;
            tracing::info!("stopping the world, to go on with this build");
            shared.is_handing_over.send_replace(true);
            shared.command(Coordinator::stop);
            let is_stopped = |phase: &Phase| *phase == Phase::Leading(WorldState::Stopped);
            while timeout(STOP_PATIENCE, shared.phase_when(is_stopped)).await.is_err() {
                tracing::warn!(
                    "the world has not stopped yet; only nodes of the build that ran it can save \
                     it, so start some if there are none"
                );
            }
            self.access.check_upgrade(&self.access.overview().await?).await?;
            Ok((self.access.clone(), nodes))
        };
        match saved.await {
            Err(End::Failed(Error::Refused(reason))) => {
                tracing::error!("the world goes on with the build that ran it: {reason}");
                if shared.is_handing_over.send_replace(false) {
                    shared.command(Coordinator::start);
                }
                std::future::pending().await
            }
            other => other,
        }
    }
}

const LOOK_INTERVAL: Duration = Duration::from_millis(250);
const STOP_PATIENCE: Duration = Duration::from_secs(15);
