//! A coordinator's life: it campaigns, leads until it is deposed, and campaigns again.

use std::{convert::Infallible, sync::Arc, time::Duration};

use gamegrid_contract::{
    Micros,
    control::{Build, Relocation},
    epoch::StoreId,
};
use gamegrid_link::{Hub, HubEvent, Leadership, Registry, Security, now};
use gamegrid_world::RulesExt;
use tokio::{
    net::TcpListener,
    sync::{mpsc, watch},
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::service::Routes;

use super::{
    config::{Config, Error, UpgradeCheck},
    metrics::{self, Metrics},
    prefix::Prefix,
    store::{Answer, StoreClient, check_upgrade},
};
use crate::{
    lifecycle::{Lifecycle, Phase, Step},
    machine::EventKind,
    notices::{LeaderNotice, NodeNotice, mark},
    shared::Shared,
};

pub(super) async fn run(
    config: Config,
    shared: Arc<Shared>,
    admin_api: axum::Router,
) -> Result<(), Error> {
    let Config { settings, build, registry, advertise, stop, .. } = config;
    metrics::register(build.rules.tick_micros());
    let store = StoreClient(config.store);
    let (admin, beside_hub) = match config.security.certificates() {
        Some(_) => (Some(advertise.clone()), admin_api.into()),
        None => (config.admin_advertise, Routes::default()),
    };
    let mut driver = Driver {
        shared: shared.clone(),
        store: store.clone(),
        check_upgrade: config.check_upgrade,
        registry: registry.clone(),
        security: config.security,
        listener: config.listener.into_std().map_err(Error::listener)?,
        admin,
        beside_hub,
        call: JoinSet::new(),
        check: JoinSet::new(),
        term: None,
        layout: watch::Sender::default(),
    };
    let mut notices = JoinSet::new();
    notices.spawn(read_notices(shared.clone(), registry.clone(), settings.handover));
    let opened = stop.run_until_cancelled(driver.run_until_standby()).await;
    let Some(()) = opened.transpose()? else { return Ok(()) };

    let mut prefix = Prefix::new(registry.clone(), store.clone());
    let keep_ticks = settings.retention_micros / build.rules.tick_micros();
    let prune_every = Duration::from_micros(settings.prune_micros);
    loop {
        let elected = stop.run_until_cancelled(prefix.campaign(&advertise)).await;
        let Some((mut leadership, cluster)) = elected.transpose()? else { return Ok(()) };
        shared.with(|lifecycle| lifecycle.handle_elected(cluster));
        let layouts = driver.layout.subscribe();
        let ended = tokio::select! {
            // First, so that no order goes out after the loss is known.
            biased;
            () = hold(&mut leadership, layouts) => Ok(()),
            ended = driver.run_until_standby() => ended,
            () = may_leave(&shared, &stop) => Ok(()),
            never = follow_cluster(&shared, &registry) => match never {},
            error = store.keep_pruning(&shared, prune_every, keep_ticks) => Err(error),
            error = store.keep_counting(&shared) => Err(error),
        };
        shared.with(Lifecycle::handle_lost);
        (driver.call, driver.term) = (JoinSet::new(), None);
        leadership.resign().await;
        ended?;
        if stop.is_cancelled() {
            return Ok(());
        }
        tracing::warn!("another coordinator leads: standing by");
        stop.run_until_cancelled(sleep(CAMPAIGN_PAUSE)).await;
    }
}

/// Keeps two coordinators that each believe they are elected from deposing each other in a spin.
const CAMPAIGN_PAUSE: Duration = Duration::from_millis(500);
/// The most hub events that are handled between two polls.
const MAX_BATCH: usize = 256;
/// How long a coordinator that is told to exit stays, to see a handover to its end.
const HANDOVER_GRACE: Duration = Duration::from_secs(20);
const LOOK_INTERVAL: Duration = Duration::from_millis(250);
const CLUSTER_INTERVAL: Duration = Duration::from_secs(1);

struct Driver {
    shared: Arc<Shared>,
    store: StoreClient,
    check_upgrade: Option<UpgradeCheck>,
    registry: Registry,
    security: Security,
    /// Only a term accepts from it, once it knows which build its nodes must have.
    listener: std::net::TcpListener,
    /// Where other coordinators reach the admin API.
    admin: Option<String>,
    beside_hub: Routes,
    /// The call to the store that is in flight.
    call: JoinSet<Result<Answer, Error>>,
    check: JoinSet<Result<Vec<Relocation>, String>>,
    term: Option<Term>,
    /// As JSON, for the registry.
    layout: watch::Sender<String>,
}

/// What is kept beside the machine during one term.
struct Term {
    hub: Hub,
    events: mpsc::Receiver<HubEvent>,
    metrics: Metrics,
    store: StoreId,
    /// Takes the notice down.
    posted: DropGuard,
    /// Closes the members' streams.
    _open: DropGuard,
}

impl Driver {
    /// It can be cancelled at any point, and run again.
    async fn run_until_standby(&mut self) -> Result<(), Error> {
        let mut batch = Vec::new();
        loop {
            let wake = self.poll()?;
            match self.shared.with(|lifecycle| lifecycle.phase()) {
                Phase::Standby => return Ok(()),
                Phase::Refused(reason) => return Err(Error::Refused(reason)),
                Phase::Opening | Phase::Elected => self.term = None,
                Phase::Leading(_) => {}
            }
            let events =
                async { Some(self.term.as_mut()?.events.recv_many(&mut batch, MAX_BATCH).await) };
            // In this order, so that what has arrived is heard before its lack is judged.
            tokio::select! {
                biased;
                Some(answer) = self.call.join_next() => {
                    self.take(answer.map_err(|_| Error::Ended)??);
                }
                Some(result) = self.check.join_next() => {
                    let result = result.map_err(|_| Error::Ended)?;
                    self.shared.with(|lifecycle| lifecycle.handle_check(result));
                }
                Some(1..) = events => {
                    self.shared.with_leader(|machine| {
                        for event in batch.drain(..) {
                            match event {
                                HubEvent::Report(report, witness) => machine.handle_report(now(), report, witness),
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

    fn take(&self, answer: Answer) {
        self.shared.with(|lifecycle| match answer {
            Answer::Term(term) => lifecycle.handle_term(term),
            Answer::Overview(overview) => lifecycle.handle_overview(now(), *overview),
        });
        if let Some(status) = self.shared.with_leader(|machine| machine.status()) {
            let layout = status.zones.iter().map(
                |zone| serde_json::json!({ "id": zone.id, "node": zone.node, "rect": zone.rect }),
            );
            self.layout.send_replace(serde_json::Value::from_iter(layout).to_string());
        }
    }

    /// Polls the machine, and does as it says.
    fn poll(&mut self) -> Result<Micros, Error> {
        let mut steps = Vec::new();
        let wake = self.shared.with(|lifecycle| lifecycle.poll(now(), &mut steps));
        for step in steps {
            match step {
                Step::Call(call) => drop(self.call.spawn(self.store.clone().perform(call))),
                Step::Check(build) => {
                    self.check.spawn(check_upgrade(self.check_upgrade.clone(), build));
                }
                Step::Admit(build, store) => self.admit(build, store)?,
                Step::Expect(build) => {
                    let store = self.term.as_ref().expect("a term admits first").store;
                    let posted = self.post_notice(&build, store);
                    let term = self.term.as_mut().expect("a term admits first");
                    term.posted = posted;
                    term.hub.expect(build);
                }
                Step::Direct(directive) => {
                    self.term.as_ref().expect("a term admits first").hub.direct(Some(directive));
                }
                Step::Log(EventKind::Warning | EventKind::Failover, text) => {
                    tracing::warn!("{text}");
                }
                Step::Log(_, text) => tracing::info!("{text}"),
            }
        }
        if let Some(term) = &mut self.term {
            self.shared.with_leader(|machine| term.metrics.record(now(), machine));
        }
        Ok(wake)
    }

    fn admit(&mut self, build: Build, store: StoreId) -> Result<(), Error> {
        self.term = None;
        let listener = self.listener.try_clone().and_then(TcpListener::from_std);
        let (listener, open) = (listener.map_err(Error::listener)?, CancellationToken::new());
        let posted = self.post_notice(&build, store);
        let (others, security) = (self.beside_hub.clone(), self.security.clone());
        let (hub, events) = Hub::serve_beside(others, listener, security, build, open.clone());
        let (metrics, _open) = (Metrics::new(), open.drop_guard());
        self.term = Some(Term { hub, events, metrics, store, posted, _open });
        Ok(())
    }

    fn post_notice(&self, build: &Build, store: StoreId) -> DropGuard {
        let (admin, posted) = (self.admin.clone(), CancellationToken::new());
        LeaderNotice { build: mark(build), admin, store: Some(store) }
            .post(&self.registry, &posted);
        posted.drop_guard()
    }
}

/// Publishes each layout, until the election is lost.
async fn hold(leadership: &mut Leadership, mut layouts: watch::Receiver<String>) {
    loop {
        tokio::select! {
            () = leadership.lost() => return,
            Ok(()) = layouts.changed() => {
                leadership.publish_layout(layouts.borrow_and_update().clone());
            }
        }
    }
}

async fn may_leave(shared: &Shared, stop: &CancellationToken) {
    stop.cancelled().await;
    let handed_over = async {
        while shared.with(|lifecycle| lifecycle.is_handing_over()) {
            sleep(LOOK_INTERVAL).await;
        }
    };
    let _ = timeout(HANDOVER_GRACE, handed_over).await;
}

/// The cluster's id changes if etcd loses its data, and a newer process is the first to write it.
async fn follow_cluster(shared: &Shared, registry: &Registry) -> Infallible {
    loop {
        sleep(CLUSTER_INTERVAL).await;
        if let Some(cluster) = registry.cluster().await {
            shared.with(|lifecycle| lifecycle.handle_cluster(cluster));
        }
    }
}

/// Tells the machine what a handover needs to know of other processes.
async fn read_notices(shared: Arc<Shared>, registry: Registry, hands_over: bool) {
    if !hands_over {
        return;
    }
    loop {
        if shared.with(|lifecycle| lifecycle.wants_nodes()) {
            if let Some(nodes) = NodeNotice::read_all(&registry).await {
                shared.tell(|lifecycle| lifecycle.handle_nodes(nodes));
            }
        } else if shared.with(|lifecycle| lifecycle.phase()) == Phase::Standby
            && let Some(leader) = LeaderNotice::read(&registry).await
        {
            shared.with(|lifecycle| lifecycle.handle_leaders_build(leader.build));
        }
        sleep(LOOK_INTERVAL).await;
    }
}
