//! The tokio side of a node: directives in, heartbeats out.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, PoisonError, RwLock, RwLockWriteGuard,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use gamegrid_contract::{
    control::{Anchor, Build, BuildId, Directive, HEARTBEAT_MICROS, Report, RoleReport},
    layout::{Span, ZoneId},
    peer::Parcel,
    runaway::RunawayReport,
};
use gamegrid_link::{Member, MemberConfig, Refusal, Registry, Security, now};
use gamegrid_store::{Appender, NodeStore};
use gamegrid_timewarp::Settings;
use gamegrid_world::{Game, step::Model};
use tokio::{
    net::TcpListener,
    sync::{mpsc, watch},
    time::MissedTickBehavior,
};
use tokio_util::sync::CancellationToken;

use crate::{
    Inbox, Roster, RosterAction, Service, courier,
    drain::{Drain, Outcome},
    meters::Meters,
    worker::{End, Host, Worker},
};

/// What a node runs with.
pub struct Config<G: Game> {
    /// What operators call it.
    pub name: String,
    /// How many settled zones it takes.
    pub slots: u32,
    pub model: Arc<Model<G>>,
    pub build: Build,
    /// It joins a cluster of any build, and waits there while the world runs another.
    pub handover: bool,
    pub settings: Settings,
    /// How long one call of game code may take before its entity is set aside.
    pub step_limit: Duration,
    /// Is told when a step turns out not to be deterministic, and a replay that differs then ends
    /// the node. Without it, both are logged.
    pub on_nondeterminism: Option<mpsc::Sender<String>>,
    /// What the game can call.
    pub services: Vec<Service>,
    pub store: Arc<dyn NodeStore>,
    pub registry: Registry,
    pub security: Security,
    /// Takes parcels from other members.
    pub listener: TcpListener,
    /// The address at which they reach `listener`.
    pub advertise: String,
    /// Set while a leader says that the world runs this build, and the node is not about to exit.
    pub ready: Arc<AtomicBool>,
    /// Makes the node hand its zones over, and then finish.
    pub drain: CancellationToken,
    /// The longest that a drain may take.
    pub drain_timeout: Duration,
    /// Makes the node finish without handing anything over.
    pub stop: CancellationToken,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "this node was {0}\n\
         help: give every role the same executable, --assets and GAMEGRID_CLUSTER_SECRET"
    )]
    Refused(String),
    #[error("this node was {0}\nhelp: give it the cluster's --store, or its own --etcd-prefix")]
    Stranger(String),
    #[error("this node cannot start a thread: {0}\nhelp: raise its limit on processes or memory")]
    Thread(std::io::Error),
    #[error("zone {zone} cannot go on: {cause}")]
    Zone { zone: ZoneId, cause: String },
    /// A thread is lost to game code, so the process has to start afresh.
    #[error("zone {} gives up on entity {} at tick {}: {}", .0.zone, .0.entity, .0.tick, .0.cause.reason())]
    Runaway(RunawayReport),
}

/// Runs a node. However it ends, it first waits for the writes that are in flight.
pub async fn run<G: Game>(config: Config<G>) -> Result<(), Error> {
    let Config { name, slots, model, settings, store, registry, security, listener, .. } = config;
    let appender = Appender::new(store.clone(), gamegrid_link::unix_ms).map_err(Error::Thread)?;
    let (zones, meters) = (Arc::<Zones>::default(), Meters::new(&name));
    let deliver = {
        // Weak, since the zones hold the member.
        let (zones, dropped) = (Arc::downgrade(&zones), meters.dropped_parcels.clone());
        move |parcel| dropped.increment(zones.upgrade().map_or(0, |zones| zones.deliver(parcel)))
    };
    let unlink = CancellationToken::new().drop_guard();
    let (id, advertise, build) =
        (gamegrid_link::random_member(), config.advertise, config.build.id());
    let insisted = Some(config.build).filter(|_| !config.handover);
    let link = MemberConfig { id, registry, security, listener, advertise, build: insisted };
    let reader = store.clone();
    let read_store = Arc::new(move || reader.reading().ok());
    let member = Member::join(link, read_store, Arc::new(deliver), unlink.token().clone());
    let (ends, ended) = mpsc::channel(MAX_ENDS);
    let (want_dots, writers) = (AtomicBool::new(false), watch::Sender::new(()));
    let (takes_calls, unlinked) = (Arc::<AtomicBool>::default(), unlink.token().clone());
    let courier = courier::run(store.clone(), config.services, takes_calls.clone(), unlinked);
    let courier = tokio::spawn(courier);
    let lookups = watch::Sender::default();
    let (step_limit, on_nondeterminism) = (config.step_limit, config.on_nondeterminism);
    let host = Arc::new(Host {
        step_limit,
        on_nondeterminism,
        store,
        appender,
        member,
        settings,
        meters,
        want_dots,
        lookups,
        ends,
        writers,
    });

    let roster = Roster::new(id);
    let mut node = Node {
        name,
        slots,
        model,
        host,
        zones,
        roster,
        anchor: None,
        retiring: Vec::new(),
        drain: None,
        build,
        worlds_build: build,
        ready: config.ready,
        takes_calls,
    };
    let serve = node.serve(ended, &config.drain, config.drain_timeout);
    let result = config.stop.run_until_cancelled(serve).await;
    node.ready.store(false, Relaxed);
    node.zones.lock().clear();
    if let Some(Err(Error::Runaway(report))) = result {
        // Before the failover, so that the next incarnation does not meet the same code.
        let store = node.host.store.clone();
        let _ = tokio::task::spawn_blocking(move || store.report_runaway(&report)).await;
    }
    // Closing the link first lets the leader start the failover while the last writes end.
    drop(unlink);
    node.host.writers.closed().await;
    let _ = courier.await;
    result.unwrap_or(Ok(()))
}

/// More threads that end at once wait for their turn.
const MAX_ENDS: usize = 64;

struct Node<G: Game> {
    name: String,
    slots: u32,
    model: Arc<Model<G>>,
    host: Arc<Host>,
    zones: Arc<Zones>,
    roster: Roster,
    anchor: Option<Anchor>,
    /// The zones that the last directive gave an end.
    retiring: Vec<Span>,
    drain: Option<Drain>,
    build: BuildId,
    worlds_build: BuildId,
    ready: Arc<AtomicBool>,
    takes_calls: Arc<AtomicBool>,
}

#[derive(Default)]
struct Zones(RwLock<BTreeMap<ZoneId, Worker>>);

impl<G: Game> Node<G> {
    async fn serve(
        &mut self,
        mut ended: mpsc::Receiver<(ZoneId, u64, End)>,
        drain: &CancellationToken,
        drain_timeout: Duration,
    ) -> Result<(), Error> {
        let member = self.host.member.clone();
        let mut directives = member.directives();
        let mut heartbeat = tokio::time::interval(Duration::from_micros(HEARTBEAT_MICROS));
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                refusal = member.refused() => return Err(match refusal {
                    Refusal::Handshake(reason) => Error::Refused(reason),
                    Refusal::Store(reason) => Error::Stranger(reason),
                }),
                Ok(()) = directives.changed() => {
                    let directive = directives.borrow_and_update().clone();
                    directive.map_or(Ok(()), |directive| self.obey(&directive))?;
                }
                Some((zone, incarnation, end)) = ended.recv() => self.bury(zone, incarnation, end)?,
                () = drain.cancelled(), if self.drain.is_none() => {
                    tracing::info!("draining: this node exits once its zones have moved");
                    let limit_micros = drain_timeout.as_micros() as u64;
                    self.drain = Some(Drain::new(member.id(), now(), limit_micros));
                    self.ready.store(false, Relaxed);
                    self.takes_calls.store(false, Relaxed);
                    directives.mark_changed();
                    heartbeat.reset_immediately();
                }
                _ = heartbeat.tick() => {
                    self.report().map_err(Error::Runaway)?;
                    match self.drain.as_ref().and_then(|drain| drain.outcome(now())) {
                        None => continue,
                        Some(Outcome::Empty) => tracing::info!("this node is drained"),
                        Some(Outcome::GaveUp(zones)) => tracing::warn!(
                            zones,
                            "no node took these zones over; they go on from the store once one does"
                        ),
                    }
                    member.leave().await;
                    return Ok(());
                }
            }
        }
    }

    fn obey(&mut self, directive: &Directive) -> Result<(), Error> {
        let mut actions = Vec::new();
        self.roster.handle_directive(now(), directive, &mut actions);
        let spans = directive.zones.iter().map(|placement| placement.span);
        self.retiring = spans.filter(|span| span.until.is_some()).collect();
        self.host.want_dots.store(directive.want_dots, Relaxed);
        self.host.lookups.send_replace(directive.lookups.clone());
        if std::mem::replace(&mut self.worlds_build, directive.build) != directive.build {
            match self.build.difference(directive.build) {
                Some(what) => tracing::info!("this node waits: it and the world differ in {what}"),
                None => tracing::info!("the world runs this node's build"),
            }
        }
        let is_ready = self.drain.is_none() && directive.build == self.build;
        self.ready.store(is_ready, Relaxed);
        // It would hear too late that the calls have begun to come from a build with other services.
        self.takes_calls.store(is_ready && directive.next_rules.is_none(), Relaxed);
        if let Some(drain) = &mut self.drain {
            drain.handle_directive(now(), directive);
        }
        for action in actions {
            match action {
                RosterAction::Stop { zone } => drop(self.zones.lock().remove(&zone)),
                RosterAction::Anchor(anchor) => {
                    self.anchor = Some(anchor);
                    self.zones.lock().values().for_each(|worker| worker.set_anchor(anchor));
                }
                RosterAction::Start { zone, incarnation } => self.start(zone, incarnation)?,
            }
        }
        Ok(())
    }

    fn start(&self, zone: ZoneId, incarnation: u64) -> Result<(), Error> {
        tracing::debug!("{} starts incarnation {incarnation} of zone {zone}", self.name);
        let worker = Worker::start(self.host.clone(), self.model.clone(), zone, incarnation)
            .map_err(|error| Error::Zone { zone, cause: format!("it gets no thread: {error}") })?;
        if let Some(anchor) = self.anchor {
            worker.set_anchor(anchor);
        }
        self.zones.lock().insert(zone, worker);
        Ok(())
    }

    fn bury(&mut self, zone: ZoneId, incarnation: u64, end: End) -> Result<(), Error> {
        match end {
            End::Stopped => return Ok(()),
            End::Failed(cause) => return Err(Error::Zone { zone, cause }),
            End::Finished => tracing::debug!("zone {zone} has finished"),
            End::Fenced => {
                tracing::debug!("incarnation {incarnation} of zone {zone} is fenced");
                self.host.meters.fenced_zones.increment(1);
            }
        }
        self.roster.zone_ended(zone, incarnation);
        self.zones.lock().retain(|id, it| (*id, it.shared.incarnation) != (zone, incarnation));
        Ok(())
    }

    fn report(&self) -> Result<(), RunawayReport> {
        let zones: Result<Vec<_>, _> =
            self.zones.lock().values_mut().map(|it| it.report(now())).collect();
        let zones = zones?;
        self.host.meters.show(&zones, &self.retiring);
        let member = &self.host.member;
        member.report(Report {
            member: member.id(),
            name: self.name.clone(),
            address: member.address().to_owned(),
            draining: self.drain.is_some(),
            role: RoleReport::Node { build: self.build, slots: self.slots, zones },
        });
        Ok(())
    }
}

impl Zones {
    /// Returns how many parcels overflowed. One for a zone that is not here is asked for again.
    fn deliver(&self, parcel: Parcel) -> u64 {
        let (Parcel::Peer { to, .. } | Parcel::Gateway { to, .. }) = parcel else { return 0 };
        let zones = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let put = |inbox: &mut Inbox| inbox.put_parcel(now(), parcel);
        zones.get(&to).map_or(0, |worker| worker.shared.inbox.put(put))
    }

    fn lock(&self) -> RwLockWriteGuard<'_, BTreeMap<ZoneId, Worker>> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}
