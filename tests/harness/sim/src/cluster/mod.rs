//! A whole cluster in one thread: its processes, and the agenda that drives them.

mod appends;
mod clients;
mod coordinator;
pub(crate) mod desk;
mod failover;
mod faults;
mod gateways;
mod membership;
mod nodes;
mod operator;
mod provider;
mod runaways;
mod services;
mod sockets;
mod storage;
mod telemetry;
mod updates;

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use gamegrid_contract::{
    Micros,
    control::{Directive, Overview},
    layout::MemberId,
    peer::Parcel,
    publication::Publication,
};
use gamegrid_link::Membership;
use gamegrid_store::{CoordinatorStore, MemoryStore, ReadStore, Replayable, verify};
use gamegrid_world::{
    Game, Reference, Secret,
    output::{Output, OutputKind},
    step::Model,
    telemetry::Telemetry,
};

pub use clients::Habits;
pub use nodes::Polled;
pub use updates::{AIMS, Role, Stage};

use crate::{
    Tamper,
    checks::Inbox,
    network::Network,
    oracle::Oracle,
    plan::{MILLI, Plan, SECOND},
    random::Random,
    tally::Tally,
    trap::Trap,
};

pub struct Cluster<G: Game> {
    pub now: Micros,
    pub random: Random,
    pub tally: Tally,
    pub store: Arc<MemoryStore>,
    pub model: Arc<Model<G>>,
    /// The virtual time that one step takes. It is what makes zones split, merge and skip.
    pub step_micros: Micros,
    /// Is shown each zone after each poll.
    pub observer: Option<Observer<G>>,
    /// Is shown each parcel that is sent.
    pub meter: Option<Meter>,
    /// The real time that coordinators have computed for. Nothing in a run depends on it.
    pub coordinator_time: Duration,
    /// Whether the game may refuse a login without failing the run.
    pub allows_refusals: bool,
    pub(crate) tamper: Option<Tamper>,
    pub(crate) retries_failures: bool,
    is_governed: bool,
    /// One for each login so far.
    pub(crate) inboxes: Vec<Inbox>,
    /// For a game whose steps can run away.
    pub trap: Trap,
    pub builds: updates::Builds<G>,
    plan: Plan,
    network: Network,
    oracle: Oracle,
    agenda: BTreeMap<(Micros, u64), Task<G>>,
    /// Numbers tasks, processes and connections.
    serial: u64,
    /// The processes that are alive.
    hosts: BTreeMap<MemberId, Host<G>>,
    coordinators: BTreeMap<MemberId, coordinator::Leader>,
    nodes: BTreeMap<MemberId, nodes::Node<G>>,
    gateways: BTreeMap<MemberId, gateways::Front>,
    clients: Vec<clients::Player>,
    /// The operator's commands that have no answer yet.
    open_commands: usize,
    store_stalled_until: Micros,
    /// Rises when the store's server changes, which breaks every connection to it.
    store_connections: u64,
    /// No epoch has begun since the store was replaced.
    awaits_epoch: bool,
    /// How many epochs have begun by ending every login.
    pub(crate) login_purges: u64,
    faults_end: Micros,
    failure: Option<String>,
}

type Observer<G> = Box<dyn FnMut(Polled<'_, G>)>;
type Meter = Box<dyn FnMut(&Parcel)>;
type Task<G> = Box<dyn FnOnce(&mut Cluster<G>)>;

struct Host<G: Game> {
    /// What its own clock reads more than the cluster's.
    clock_offset: Micros,
    frozen_until: Micros,
    /// What came while it was frozen. It keeps its order, as the bytes of a socket do.
    backlog: VecDeque<Task<G>>,
    /// The latest directive that it has.
    directive: Option<Arc<Directive>>,
    membership: Membership,
}

/// How long a healthy cluster may take over anything.
const PATIENCE: Micros = 60 * SECOND;

impl<G: Game> Cluster<G> {
    pub fn new(model: Arc<Model<G>>, plan: Plan, random: Random) -> Self {
        Self::on_store(Arc::new(MemoryStore::new()), model, plan, random)
    }

    /// If the store has a world already, [`verify`](Self::verify) applies and `finish` does not.
    pub fn on_store(
        store: Arc<MemoryStore>,
        model: Arc<Model<G>>,
        plan: Plan,
        mut random: Random,
    ) -> Self {
        let mut cluster = Self {
            now: 0,
            network: Network::new(plan.weather, Random::new(random.draw())),
            random,
            tally: Tally::default(),
            store,
            model: if plan.screens_logins { model } else { model.admitting_all() },
            step_micros: 1,
            observer: None,
            meter: None,
            coordinator_time: Duration::ZERO,
            allows_refusals: false,
            tamper: None,
            retries_failures: false,
            is_governed: false,
            inboxes: Vec::new(),
            trap: Trap::default(),
            plan,
            oracle: Oracle::default(),
            agenda: BTreeMap::new(),
            serial: 0,
            hosts: BTreeMap::new(),
            coordinators: BTreeMap::new(),
            nodes: BTreeMap::new(),
            gateways: BTreeMap::new(),
            clients: Vec::new(),
            builds: Default::default(),
            open_commands: 0,
            store_stalled_until: 0,
            store_connections: 0,
            awaits_epoch: false,
            login_purges: 0,
            faults_end: 0,
            failure: None,
        };
        // Zones and the oracle must both find it in the store.
        let mut secret = Secret { bytes: [1; 32], salts_ids: true };
        secret.bytes[..8].copy_from_slice(&cluster.model.rules().seed.to_le_bytes());
        cluster.store.give_secret(&secret).expect("memory does not fail");
        cluster.start_everything();
        cluster
    }

    pub fn run_for(&mut self, duration: Micros) -> Result<(), String> {
        let end = self.now + duration;
        while let Some(entry) = self.agenda.first_entry().filter(|entry| entry.key().0 <= end) {
            let ((at, _), task) = entry.remove_entry();
            self.now = at;
            task(self);
            if let Some(failure) = &self.failure {
                return Err(failure.clone());
            }
        }
        self.now = end;
        Ok(())
    }

    /// Lets a test go on after a failure that it wanted.
    pub fn take_failure(&mut self) -> Option<String> {
        self.failure.take()
    }

    /// Runs until `done`, and fails, with how things stand, if that takes unreasonably long.
    pub fn run_until(
        &mut self,
        what: &str,
        mut done: impl FnMut(&mut Self) -> bool,
    ) -> Result<(), String> {
        let deadline = self.now + PATIENCE;
        while !done(self) {
            if self.now > deadline {
                return Err(format!("no progress: waited in vain for {what}\n{}", self.describe()));
            }
            self.run_for(20 * MILLI)?;
        }
        Ok(())
    }

    /// Runs until every zone has committed `ticks` more.
    pub fn run_ticks(&mut self, ticks: u64) -> Result<(), String> {
        let target = self.overview().released + ticks;
        self.run_until("ticks to commit", |cluster| cluster.overview().released >= target)
    }

    pub fn overview(&self) -> Overview {
        self.store.overview().expect("the memory store is always there")
    }

    /// Stops the world, checks all of its ticks against `Reference` and `verify`, and returns it.
    pub fn finish(&mut self, mut watch: impl FnMut(&Reference<G>)) -> Result<Reference<G>, String> {
        self.stop_world()?;
        let overview = self.overview();
        self.tally.add("splits", overview.splits);
        self.tally.add("merges", overview.merges);
        let (mut timed_posts, mut telemetry) = (0, Telemetry::default());
        let (secret, mut tally) = (self.secret(), Tally::default());
        let world = self.oracle.replay(
            &|binary| self.model_of(binary).under(&secret),
            overview.released,
            &mut tally,
            |world, _, outputs| {
                let is_timed =
                    |it: &&Output| matches!(it.kind, OutputKind::Post { at_unix_ms: Some(_), .. });
                timed_posts += outputs.iter().filter(is_timed).count() as u64;
                telemetry.append(world.telemetry().clone());
                watch(world);
            },
        )?;
        self.tally.merge(&tally);
        self.tally.add("timed posts", timed_posts);
        self.check_telemetry(telemetry)?;
        self.verify()?;
        self.check_addresses(&world)?;
        self.trap
            .take()
            .map_or(Ok(world), |step| Err(format!("a committed step runs away: {step:?}")))
    }

    pub fn model_under_secret(&self) -> Arc<Model<G>> {
        self.worlds_model().under(&self.secret())
    }

    fn secret(&self) -> Secret {
        self.store.secret().expect("memory does not fail")
    }

    /// The world after the released ticks, and all that they published.
    pub(crate) fn replay_so_far(&self) -> Result<(Reference<G>, Vec<Publication>), String> {
        let (released, mut published) = (self.overview().released, Vec::new());
        let secret = self.secret();
        let world = self.oracle.replay(
            &|binary| self.model_of(binary).under(&secret),
            released,
            &mut Tally::default(),
            |_, tick, outputs| {
                published.extend(Publication::among(tick, outputs));
            },
        )?;
        Ok((world, published))
    }

    /// Verifies with the world's build, and with each that an update has replaced.
    pub fn verify(&self) -> Result<(), String> {
        let Replayable { build, earlier, .. } = self.store.replayable().expect("it is in memory");
        for build in build.iter().chain(earlier.iter().map(|stretch| &stretch.build)) {
            let model = self.model_of(build.binary).clone();
            let verdict = verify::verify_as(&*self.store, model, Some(build), &mut |_, _| {});
            let verdict = verdict.map_err(|error| format!("verify could not run: {error}"))?;
            if !verdict.ok {
                return Err(format!("verify failed: {:?}", verdict.first_mismatch));
            }
        }
        Ok(())
    }

    fn start_everything(&mut self) {
        self.start_coordinator();
        (0..self.plan.nodes).for_each(|_| self.start_node());
        (0..self.plan.gateways).for_each(|_| self.start_gateway());
    }

    fn fail(&mut self, failure: String) {
        self.failure.get_or_insert(format!("at {} ms: {failure}", self.now / MILLI));
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    fn boot(&mut self) -> MemberId {
        let id = MemberId(self.next_serial());
        let clock_offset = self.random.range(1_000 * SECOND..2_000 * SECOND);
        let (backlog, membership) = Default::default();
        let host = Host { clock_offset, frozen_until: 0, backlog, directive: None, membership };
        self.hosts.insert(id, host);
        id
    }

    fn clock(&self, host: MemberId) -> Micros {
        self.now + self.hosts[&host].clock_offset
    }

    /// The cluster's time for a reading of the host's clock.
    fn when(&self, host: MemberId, reading: Micros) -> Micros {
        reading.saturating_sub(self.hosts[&host].clock_offset).max(self.now)
    }

    fn at(&mut self, time: Micros, task: impl FnOnce(&mut Self) + 'static) {
        self.enter(time, Box::new(task));
    }

    fn enter(&mut self, time: Micros, task: Task<G>) {
        let serial = self.next_serial();
        self.agenda.insert((time.max(self.now), serial), task);
    }

    /// Has a process run `task`: never if it has died, and later if it is frozen.
    fn on(&mut self, host: MemberId, time: Micros, task: impl FnOnce(&mut Self) + 'static) {
        self.enter_for(host, time, Box::new(task));
    }

    fn enter_for(&mut self, host: MemberId, time: Micros, task: Task<G>) {
        self.at(time, move |cluster| {
            if host == operator::OPERATOR {
                return task(cluster);
            }
            let Some(Host { backlog, .. }) = cluster.hosts.get_mut(&host) else { return };
            backlog.push_back(task);
            if backlog.len() == 1 {
                cluster.run_backlog(host);
            }
        });
    }

    fn run_backlog(&mut self, id: MemberId) {
        while let Some(host) = self.hosts.get_mut(&id).filter(|host| !host.backlog.is_empty()) {
            if host.frozen_until >= self.now {
                let thaw = host.frozen_until + 1;
                return self.at(thaw, move |cluster| cluster.run_backlog(id));
            }
            host.backlog.pop_front().into_iter().for_each(|task| task(self));
        }
    }

    /// Has `to` run `task` when a message that `from` sends at `time` arrives, if it does.
    fn send(
        &mut self,
        time: Micros,
        from: MemberId,
        to: MemberId,
        task: impl FnOnce(&mut Self) + 'static,
    ) {
        if let Some(arrival) = self.network.datagram(time, from, to) {
            self.on(to, arrival, task);
        }
    }

    /// Routes a parcel by the sender's directive.
    fn post(&mut self, time: Micros, from: MemberId, parcel: Parcel) {
        let Some(directive) = &self.hosts[&from].directive else { return };
        let to = match &parcel {
            Parcel::Feed { to, .. } => Some(to.member),
            Parcel::Relay { to, .. } => Some(*to),
            Parcel::Peer { to, .. } | Parcel::Gateway { to, .. } => directive
                .zones
                .iter()
                .find(|placement| placement.span.id == *to)
                .map(|placement| placement.node),
        };
        let Some(to) = to.filter(|&to| directive.members.iter().any(|each| each.member == to))
        else {
            return;
        };
        let epoch = directive.epoch.number;
        self.meter.iter_mut().for_each(|meter| meter(&parcel));
        if self.random.one_in(self.network.weather.loss_one_in) {
            self.tally.add("doubled messages", 1);
            let later = time + self.random.range(0..200 * MILLI);
            let copy = parcel.clone();
            self.at(later, move |cluster| cluster.deliver(later, from, to, epoch, copy));
        }
        self.deliver(time, from, to, epoch, parcel);
    }

    fn deliver(&mut self, time: Micros, from: MemberId, to: MemberId, epoch: u64, parcel: Parcel) {
        self.send(time, from, to, move |cluster| match parcel {
            _ if cluster.membership(to).epoch() != epoch => {
                cluster.tally.add("parcels of another epoch", 1);
            }
            Parcel::Feed { feed, .. } => cluster.feed_gateway(to, feed),
            Parcel::Relay { relay, .. } => cluster.relay_to_gateway(to, relay),
            Parcel::Peer { to: zone, .. } | Parcel::Gateway { to: zone, .. } => {
                cluster.hand_zone(to, zone, |inbox, now| _ = inbox.put_parcel(now, parcel));
            }
        });
    }
}
