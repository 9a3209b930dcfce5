//! A coordinator's life: it campaigns, leads until it is deposed, and campaigns again.

use std::{convert::Infallible, sync::Arc, time::Duration};

use gamegrid_contract::{Micros, control::Overview};
use gamegrid_link::{Hub, HubEvent, Leadership, Registry, Security, now};
use gamegrid_world::RulesExt;
use tokio::{
    net::TcpListener,
    sync::mpsc,
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    Config, Error, Phase, Shared,
    handover::Handover,
    metrics::{self, Metrics},
    refresh::{Access, End},
};
use crate::{
    Action, Coordinator, EventKind, Halt, Settings, WorldState,
    machine::compatibility,
    notices::{OfficeNotice, mark},
};

pub(super) async fn run(config: Config, shared: Arc<Shared>) -> Result<(), Error> {
    let Config { settings, build, store, registry, security, listener, advertise, stop, .. } =
        config;
    metrics::register(build.rules.tick_micros());
    let mut access =
        Access { store, build, check_upgrade: config.check_upgrade, checked_change: None };
    let mut handover = settings.handover.then(|| Handover::new(access.clone(), registry.clone()));
    let opened = stop.run_until_cancelled(open(&settings, &mut access, handover.as_mut())).await;
    let first_change = match opened {
        Some(Ok(change)) => change,
        Some(Err(End::Failed(error))) => return Err(error),
        Some(Err(End::Deposed)) | None => return Ok(()),
    };
    let listener = listener.into_std().map_err(Error::listener)?;
    let admin = config.admin_advertise;
    let office =
        Office { settings, access, shared, registry, security, listener, admin, first_change };
    loop {
        office.shared.step_down(Phase::Standby);
        let mut leadership = tokio::select! {
            leadership = office.registry.campaign(&advertise) => leadership,
            Some(never) = async { Some(handover.as_mut()?.stand_by().await) } => match never {},
            () = stop.cancelled() => return Ok(()),
        };
        let end = tokio::select! {
            Err(end) = office.hold(&mut leadership, handover.as_mut()) => Some(end),
            () = office.may_leave(&stop) => None,
        };
        office.shared.step_down(Phase::Standby);
        office.shared.is_handing_over.send_replace(false);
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
/// How long a coordinator that is told to exit stays, to start the world that it has stopped.
const HANDOVER_GRACE: Duration = Duration::from_secs(20);

struct Office {
    settings: Settings,
    access: Access,
    shared: Arc<Shared>,
    registry: Registry,
    security: Security,
    /// Only a term accepts from it, once it knows which build its nodes must have.
    listener: std::net::TcpListener,
    admin: Option<String>,
    /// The latest change when this process started.
    first_change: u64,
}

/// What is kept beside the machine during one term.
struct Term {
    number: u64,
    /// With the build of this term's nodes.
    access: Access,
    hub: Hub,
    events: mpsc::Receiver<HubEvent>,
    /// The refresh in flight.
    refresh: JoinSet<Result<Overview, End>>,
    logged_event: u64,
    metrics: Metrics,
    /// Closes the members' streams, and takes the notice down.
    _open: DropGuard,
}

impl Office {
    async fn hold(
        &self,
        leadership: &mut Leadership,
        handover: Option<&mut Handover>,
    ) -> Result<Infallible, End> {
        let mut number = unless_deposed(leadership, self.access.lead()).await?;
        let (mut settings, mut access) = (self.settings.clone(), self.access.clone());
        let mut start_through_change = self.first_change;
        if let Some(handover) = handover {
            let overview = unless_deposed(leadership, access.overview()).await?;
            if let Some(build) = handover.incumbent(&overview) {
                let caretaker = Access { build, ..access };
                let term = self.begin(number, caretaker, settings.clone(), start_through_change)?;
                (access, settings.expected_nodes) = tokio::select! {
                    Err(end) = self.lead(term, leadership) => return Err(end),
                    saved = handover.stop_incumbent(&self.shared) => saved?,
                };
                // Gateways ignore a new machine's directives unless their term is new too.
                number = unless_deposed(leadership, access.lead()).await?;
            }
            // A world that another build saved is started, whoever stopped it and when.
            if overview.build.is_some_and(|stored| stored != access.build) {
                let overview = unless_deposed(leadership, access.overview()).await?;
                start_through_change = latest_change(&overview);
            }
            handover.settle();
        }
        let term = self.begin(number, access, settings, start_through_change)?;
        let note_start = async {
            self.shared.phase_when(|phase| *phase == Phase::Leading(WorldState::Running)).await;
            self.shared.is_handing_over.send_replace(false);
            std::future::pending().await
        };
        tokio::select! {
            ended = self.lead(term, leadership) => ended,
            never = note_start => never,
        }
    }

    async fn may_leave(&self, stop: &CancellationToken) {
        stop.cancelled().await;
        let mut is_handing_over = self.shared.is_handing_over.subscribe();
        let _ = timeout(HANDOVER_GRACE, is_handing_over.wait_for(|is| !is)).await;
    }

    fn begin(
        &self,
        number: u64,
        access: Access,
        settings: Settings,
        start_through_change: u64,
    ) -> Result<Term, End> {
        tracing::info!(term = number, "this coordinator leads");
        let listener = self.listener.try_clone().and_then(TcpListener::from_std);
        let listener = listener.map_err(|error| End::Failed(Error::listener(error)))?;
        let (build, open) = (access.build.clone(), CancellationToken::new());
        let (hub, events) =
            Hub::serve(listener, self.security.clone(), build.clone(), open.clone());
        OfficeNotice { build: mark(&build), admin: self.admin.clone() }.post(&self.registry, &open);
        let mut machine = Coordinator::new(settings, build, number, now());
        machine.running_since_change(start_through_change);
        self.shared.take_office(machine);
        let (refresh, metrics, _open) = (JoinSet::new(), Metrics::new(), open.drop_guard());
        Ok(Term { number, access, hub, events, refresh, logged_event: 0, metrics, _open })
    }

    async fn lead(&self, term: Term, leadership: &mut Leadership) -> Result<Infallible, End> {
        let access = term.access.clone();
        let keep_ticks = self.settings.retention_micros / access.build.rules.tick_micros();
        let every = Duration::from_micros(self.settings.prune_micros);
        Err(tokio::select! {
            Err(end) = self.serve(term, leadership) => end,
            end = access.keep_pruning(every, keep_ticks) => end,
            end = access.keep_counting(&self.shared) => end,
        })
    }

    async fn serve(&self, mut term: Term, leadership: &mut Leadership) -> Result<Infallible, End> {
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
                1.. = term.events.recv_many(&mut batch, MAX_BATCH) => {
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
                Action::Direct(directive) => term.hub.direct(Some(directive)),
                Action::Refresh(orders) => {
                    term.refresh.spawn(term.access.clone().refresh(term.number, orders));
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
async fn open(
    settings: &Settings,
    access: &mut Access,
    mut handover: Option<&mut Handover>,
) -> Result<u64, End> {
    let mut overview = access.overview().await?;
    while let Some(handover) = handover.as_mut().filter(|it| it.incumbent(&overview).is_some()) {
        if handover.prepare().await?.is_some() {
            tracing::info!("ready to take the world over, once this coordinator is elected");
            return Ok(latest_change(&overview));
        }
        overview = access.overview().await?;
    }
    compatibility::check(settings, &access.build, &overview)
        .map_err(|reason| End::Failed(Error::Refused(reason)))?;
    access.check_upgrade(&overview).await?;
    if let Some(handover) = handover {
        handover.settle();
    }
    Ok(latest_change(&overview))
}

fn latest_change(overview: &Overview) -> u64 {
    overview.latest_change.as_ref().map_or(0, |change| change.id)
}

async fn unless_deposed<T>(
    leadership: &mut Leadership,
    call: impl Future<Output = Result<T, End>>,
) -> Result<T, End> {
    tokio::select! {
        result = call => result,
        () = leadership.lost() => Err(End::Deposed),
    }
}
