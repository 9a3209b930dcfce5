//! A coordinator's life: it campaigns, leads until it is deposed, and campaigns again.

use std::{sync::Arc, time::Duration};

use gamegrid_contract::{Micros, control::Overview};
use gamegrid_link::{Hub, HubEvent, Leadership, now};
use tokio::{sync::mpsc, task::JoinSet, time::sleep};

use super::{
    Config, Error, Phase, Shared,
    metrics::{self, Metrics},
    refresh::{Access, End},
};
use crate::{Action, Coordinator, EventKind, Halt, Settings, machine::compatibility};

pub(super) async fn run(config: Config, shared: Arc<Shared>) -> Result<(), Error> {
    let Config { settings, build, store, registry, security, listener, advertise, stop, .. } =
        config;
    metrics::register(build.rules.tick_micros());
    let mut access =
        Access { store, build, check_upgrade: config.check_upgrade, checked_change: None };
    let first_change = match stop.run_until_cancelled(open(&settings, &mut access)).await {
        Some(Ok(change)) => change,
        Some(Err(End::Failed(error))) => return Err(error),
        Some(Err(End::Deposed)) | None => return Ok(()),
    };
    let serving = stop.child_token();
    let _stop_serving = serving.drop_guard_ref();
    let (hub, events) = Hub::serve(listener, security, access.build.clone(), serving.clone());
    let mut office = Office { settings, access, shared, hub, events, first_change };
    loop {
        office.shared.step_down(Phase::Standby);
        let mut leadership = tokio::select! {
            leadership = registry.campaign(&advertise) => leadership,
            () = discard(&mut office.events) => return Ok(()),
            () = stop.cancelled() => return Ok(()),
        };
        let end = stop.run_until_cancelled(office.hold(&mut leadership)).await;
        office.shared.step_down(Phase::Standby);
        office.hub.direct(None);
        leadership.resign().await;
        match end {
            Some(End::Deposed) => tracing::warn!("another coordinator leads: standing by"),
            Some(End::Failed(error)) => return Err(error),
            None => return Ok(()),
        }
        stop.run_until_cancelled(sleep(CAMPAIGN_PAUSE)).await;
    }
}

/// Keeps two coordinators that each believe they are elected from deposing each other in a spin.
const CAMPAIGN_PAUSE: Duration = Duration::from_millis(500);
/// The most hub events that are handled between two polls.
const MAX_BATCH: usize = 256;

struct Office {
    settings: Settings,
    access: Access,
    shared: Arc<Shared>,
    hub: Hub,
    events: mpsc::Receiver<HubEvent>,
    /// The latest change when this process started.
    first_change: u64,
}

/// What is kept beside the machine during one term.
struct Term {
    number: u64,
    /// The refresh in flight.
    refresh: JoinSet<Result<Overview, End>>,
    logged_event: u64,
    metrics: Metrics,
}

impl Office {
    async fn hold(&mut self, leadership: &mut Leadership) -> End {
        let number = tokio::select! {
            term = self.access.lead() => match term {
                Ok(term) => term,
                Err(end) => return end,
            },
            () = leadership.lost() => return End::Deposed,
            () = discard(&mut self.events) => return End::Failed(Error::Ended),
        };
        tracing::info!(term = number, "this coordinator leads");
        let build = self.access.build.clone();
        let keep_ticks = self.settings.retention_micros / build.rules.tick_micros();
        let mut machine = Coordinator::new(self.settings.clone(), build, number, now());
        machine.running_since_change(self.first_change);
        self.shared.take_office(machine);

        let term =
            Term { number, refresh: JoinSet::new(), logged_event: 0, metrics: Metrics::new() };
        let (access, shared) = (self.access.clone(), self.shared.clone());
        let every = Duration::from_micros(self.settings.prune_micros);
        tokio::select! {
            Err(end) = self.serve(term, leadership) => end,
            end = access.keep_pruning(every, keep_ticks) => end,
            end = access.keep_counting(&shared) => end,
        }
    }

    async fn serve(
        &mut self,
        mut term: Term,
        leadership: &mut Leadership,
    ) -> Result<std::convert::Infallible, End> {
        let mut batch = Vec::new();
        loop {
            let wake = self.poll(&mut term)?;
            // In this order, so that what has arrived is heard before its lack is judged.
            tokio::select! {
                biased;
                () = leadership.lost() => return Err(End::Deposed),
                Some(result) = term.refresh.join_next() => {
                    let overview = result.map_err(|_| End::Failed(Error::Ended))??;
                    let status = self.shared.with_machine(|machine| {
                        machine.handle_overview(now(), overview);
                        machine.status()
                    });
                    if let Some(status) = status {
                        let layout = status.zones.iter().map(|zone| {
                            serde_json::json!({ "id": zone.id, "node": zone.node, "rect": zone.rect })
                        });
                        leadership.publish_layout(serde_json::Value::from_iter(layout).to_string());
                    }
                }
                1.. = self.events.recv_many(&mut batch, MAX_BATCH) => {
                    self.shared.with_machine(|machine| {
                        for event in batch.drain(..) {
                            match event {
                                HubEvent::Report(report) => machine.handle_report(now(), report),
                                HubEvent::Disconnected(id) => machine.handle_disconnect(now(), id),
                            }
                        }
                    });
                }
                () = self.shared.wake.notified() => {}
                () = sleep(Duration::from_micros(wake.saturating_sub(now()))) => {}
            }
        }
    }

    /// Polls the machine, and does as it says.
    fn poll(&self, term: &mut Term) -> Result<Micros, End> {
        let mut actions = Vec::new();
        let polled = self.shared.with_machine(|machine| {
            let wake = machine.poll(now(), &mut actions);
            term.metrics.record(now(), machine);
            let news = machine.events().rev().take_while(|event| event.serial > term.logged_event);
            (wake, machine.halt().cloned(), news.cloned().collect::<Vec<_>>())
        });
        let (wake, halt, news) = polled.ok_or(End::Deposed)?;
        for action in actions {
            match action {
                Action::Direct(directive) => self.hub.direct(Some(directive)),
                Action::Refresh(orders) => {
                    term.refresh.spawn(self.access.clone().refresh(term.number, orders));
                }
            }
        }
        for event in news.into_iter().rev() {
            term.logged_event = event.serial;
            match event.kind {
                EventKind::Warning | EventKind::Failover => tracing::warn!("{}", event.text),
                _ => tracing::info!("{}", event.text),
            }
        }
        match halt {
            None => Ok(wake),
            Some(Halt::Deposed) => Err(End::Deposed),
            Some(Halt::Refused(reason)) => Err(End::Failed(Error::Refused(reason))),
        }
    }
}

/// Refuses a world before anything is written to it. Returns its latest change.
async fn open(settings: &Settings, access: &mut Access) -> Result<u64, End> {
    let overview = access.overview().await?;
    compatibility::check(settings, &access.build, &overview)
        .map_err(|reason| End::Failed(Error::Refused(reason)))?;
    access.check_upgrade(&overview).await?;
    Ok(overview.latest_change.map_or(0, |change| change.id))
}

/// Drops reports while there is no machine, so that none is stale when there is one.
async fn discard(events: &mut mpsc::Receiver<HubEvent>) {
    while events.recv().await.is_some() {}
}
