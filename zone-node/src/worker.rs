//! The threads of one zone.

use std::{
    io,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc, Mutex, MutexGuard, Once, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{SyncSender, sync_channel},
    },
    thread,
    time::Duration,
};

use gamegrid_contract::{
    Micros,
    control::{Anchor, Counters, HEARTBEAT_MICROS, Holdup, ZoneReport},
    layout::ZoneId,
    runaway::RunawayReport,
};
use gamegrid_link::{Member, now};
use gamegrid_store::{Appender, ZoneStore};
use gamegrid_timewarp::{Action, IncidentReport, Probe, Running, Settings, Zone};
use gamegrid_world::{EntityId, Game, Key, Tick, step::Model};
use tokio::sync::{mpsc, watch};

use crate::{
    Verdict, Watchdog, blame, meters::Meters, shared_inbox::SharedInbox, spare_cores::SpareCores,
    writer,
};

/// What the zones of a node share.
pub(crate) struct Host {
    pub(crate) store: Arc<dyn ZoneStore>,
    pub(crate) appender: Appender,
    pub(crate) member: Member,
    pub(crate) settings: Settings,
    pub(crate) step_limit: Duration,
    pub(crate) meters: Meters,
    pub(crate) on_nondeterminism: Option<mpsc::Sender<String>>,
    pub(crate) want_dots: AtomicBool,
    pub(crate) lookups: watch::Sender<Vec<EntityId>>,
    pub(crate) ends: mpsc::Sender<(ZoneId, u64, End)>,
    /// Each writer's thread holds a receiver, so this closes when no write is in flight.
    pub(crate) writers: watch::Sender<()>,
}

/// A running zone. Dropping it stops the zone, after the write that is in flight.
pub(crate) struct Worker {
    pub(crate) shared: Arc<Shared>,
    watchdog: Watchdog,
    /// The last slow call that was logged.
    named: Option<Running>,
}

pub(crate) struct Shared {
    pub(crate) id: ZoneId,
    pub(crate) incarnation: u64,
    pub(crate) inbox: SharedInbox,
    pub(crate) host: Arc<Host>,
    appends: SyncSender<Option<writer::Write>>,
    probe: Arc<Probe>,
    is_given_up: Mutex<bool>,
    report: Mutex<ZoneReport>,
}

/// Why one of a zone's threads ended.
pub(crate) enum End {
    Stopped,
    Finished,
    Fenced,
    Failed(String),
}

impl Worker {
    pub(crate) fn start<G: Game>(
        host: Arc<Host>,
        model: Arc<Model<G>>,
        id: ZoneId,
        incarnation: u64,
    ) -> io::Result<Self> {
        // Room for the one append in flight, and for the `None` that ends the writer.
        let (appends, to_write) = sync_channel(2);
        let writing = host.writers.subscribe();
        let report = Mutex::new(loading_report(id, incarnation));
        let watchdog = Watchdog::new(host.step_limit.as_micros() as Micros);
        let (inbox, probe, is_given_up) = (SharedInbox::new(), Arc::default(), Mutex::new(false));
        let shared =
            Arc::new(Shared { id, incarnation, inbox, host, appends, probe, is_given_up, report });
        let worker = Self { shared, watchdog, named: None };
        worker.spawn("write", move |zone| {
            let _writing = writing;
            writer::write(zone, to_write)
        })?;
        worker.spawn("zone", move |zone| zone.run(model))?;
        Ok(worker)
    }

    pub(crate) fn set_anchor(&self, anchor: Anchor) {
        self.shared.inbox.put(|inbox| inbox.put_anchor(anchor));
    }

    /// The zone's latest report, whose cells are handed out once. Call it at every heartbeat. It
    /// fails when game code has run away, and the zone then does nothing more.
    pub(crate) fn report(&mut self, now: Micros) -> Result<ZoneReport, RunawayReport> {
        let mut latest = self.shared.latest_report();
        let cells = latest.cells.take();
        let report = ZoneReport { cells, ..latest.clone() };
        drop(latest);
        Ok(ZoneReport { holdup: self.watch(now)?.or(report.holdup.clone()), ..report })
    }

    fn watch(&mut self, now: Micros) -> Result<Option<Holdup>, RunawayReport> {
        let Shared { id, probe, is_given_up, .. } = &*self.shared;
        // While this is held, nothing comes of a call that returns after the probe is read.
        let mut is_given_up = is_given_up.lock().unwrap_or_else(PoisonError::into_inner);
        let running = probe.running();
        let verdict = self.watchdog.observe(now, running, probe.follows_runaway(), resident_bytes);
        let Some((Verdict { micros, runaway }, running)) = verdict.zip(running) else {
            return Ok(None);
        };
        if let Some(report) = runaway.and_then(|cause| probe.blame(running, cause)) {
            *is_given_up = true;
            return Err(report);
        }
        if self.named.replace(running) != Some(running) {
            tracing::warn!("zone {id}: the step of entity {} does not return", running.entity);
        }
        Ok(Some(Holdup::Step { entity: running.entity.to_string(), millis: micros / 1_000 }))
    }

    fn spawn(
        &self,
        name: &str,
        work: impl FnOnce(&Shared) -> Result<(), End> + Send + 'static,
    ) -> io::Result<()> {
        let zone = self.shared.clone();
        let builder = thread::Builder::new().name(format!("{name}-{}", zone.id));
        let run = move || {
            let end = match panic::catch_unwind(AssertUnwindSafe(|| work(&zone))) {
                Ok(result) => result.err().unwrap_or(End::Stopped),
                Err(_) => End::Failed(PANICKED.into()),
            };
            let _ = zone.host.ends.blocking_send((zone.id, zone.incarnation, end));
        };
        builder.stack_size(STACK_BYTES).spawn(run).map(drop)
    }
}

impl Host {
    /// The zones' budgets for checks bound how often this logs.
    fn report_nondeterminism(&self, finding: String) {
        self.meters.nondeterministic_steps.increment(1);
        match &self.on_nondeterminism {
            Some(listener) => drop(listener.try_send(finding)),
            None => tracing::error!("{finding}"),
        }
    }

    /// Only in `dev`, which the game's author runs, and once for all of its zones.
    fn advise(&self, advice: &str) {
        static ONCE: Once = Once::new();
        if self.on_nondeterminism.is_some() {
            ONCE.call_once(|| tracing::warn!("{advice}"));
        }
    }

    /// In a cluster the node stays, since any other would meet the same.
    fn report_divergence(&self, zone: ZoneId, tick: Tick) -> Result<(), End> {
        let cause = gamegrid_store::recover::divergence(tick);
        if self.on_nondeterminism.is_some() {
            return Err(End::Failed(cause));
        }
        tracing::error!("zone {zone} cannot go on: {cause}");
        Ok(())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.shared.inbox.close();
        let _ = self.shared.appends.try_send(None);
    }
}

impl Shared {
    fn run<G: Game>(&self, model: Arc<Model<G>>) -> Result<(), End> {
        let restore = writer::persist(self, |store| store.restore(self.id, self.incarnation))?;
        blame::enrol_this_thread(self.probe.clone(), 0);
        let settings = self.host.settings.clone();
        let mut zone =
            Zone::restore(model, settings, restore, self.probe.clone()).map_err(End::Failed)?;
        let threads = Arc::new(SpareCores::new(self.probe.clone()));
        zone.set_threads(threads.clone());
        zone.time_steps(steady_nanos);
        let mut actions = Vec::new();
        let mut meter = BusyMeter::new();
        let (mut poll_at, mut report_at): (Micros, Micros) = (0, 0);
        loop {
            let patience = Duration::from_micros(poll_at.min(report_at).saturating_sub(now()));
            let inbox = self.inbox.take(patience, zone.rests_after(now())).ok_or(End::Stopped)?;
            inbox.deliver(&mut zone);
            poll_at = zone.poll(now(), &mut actions);
            self.perform(&mut zone, &mut actions)?;
            zone.take_samples().for_each(|sample| self.host.meters.observe(sample));
            for IncidentReport { entity, key, incident } in zone.take_incidents() {
                let key = key.as_ref().map(Key::as_str);
                tracing::error!(%entity, key, "an entity {incident}");
            }
            if now() >= report_at {
                report_at = now() + HEARTBEAT_MICROS;
                let mut report = zone.report(now(), self.host.want_dots.load(Relaxed));
                report
                    .found
                    .extend(self.host.lookups.borrow().iter().flat_map(|&id| zone.find(id)));
                threads.set_load(report.load);
                self.publish(report);
            }
            zone.note_busy(meter.lap(threads.take_time(), zone.counters(), &self.host.meters));
        }
    }

    fn perform<G: Game>(&self, zone: &mut Zone<G>, actions: &mut Vec<Action>) -> Result<(), End> {
        if *self.is_given_up.lock().unwrap_or_else(PoisonError::into_inner) {
            return Err(End::Stopped);
        }
        let mut parcels = Vec::new();
        let result = actions.drain(..).try_for_each(|action| {
            match action {
                Action::Send(parcel) => parcels.push(parcel),
                Action::Append(append) => self
                    .appends
                    .send(Some((append, zone.take_telemetry())))
                    .map_err(|_| End::Stopped)?,
                Action::Warn(warning) => tracing::warn!("zone {}: {warning}", self.id),
                Action::Rejected(why) => {
                    tracing::error!("zone {} gives the world back to the old build: {why}", self.id)
                }
                Action::Advise(advice) => self.host.advise(&advice),
                Action::NotDeterministic(finding) => self.host.report_nondeterminism(finding),
                Action::Diverged(tick) => self.host.report_divergence(self.id, tick)?,
                Action::Finished => return Err(End::Finished),
            }
            Ok(())
        });
        self.host.member.send_as(self.incarnation, parcels);
        result
    }

    fn publish(&self, report: ZoneReport) {
        let mut latest = self.latest_report();
        self.host.meters.count(&latest.counters, &report.counters);
        let unsent_cells = latest.cells.take();
        *latest = ZoneReport { cells: report.cells.or(unsent_cells), ..report };
    }

    fn latest_report(&self) -> MutexGuard<'_, ZoneReport> {
        self.report.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// As much as a main thread has, so that a game that passes `verify` also runs in a zone.
pub(crate) const STACK_BYTES: usize = 8 << 20;
const PANICKED: &str = "the engine panicked\nhelp: report this bug, with the log above";

/// Measures in processor time, so that waiting for a core does not look like load.
struct BusyMeter {
    lap_began: Duration,
    steps: u64,
}

impl BusyMeter {
    fn new() -> Self {
        Self { lap_began: thread_time(), steps: 0 }
    }

    /// The microseconds since the last lap, with those that other threads `helped`. A lap with new steps was a tick.
    fn lap(&mut self, helped: Duration, counters: Counters, meters: &Meters) -> u64 {
        let time = thread_time();
        let busy = time - std::mem::replace(&mut self.lap_began, time) + helped;
        if std::mem::replace(&mut self.steps, counters.steps) != counters.steps {
            meters.tick_seconds.record(busy);
        }
        busy.as_micros() as u64
    }
}

pub(crate) fn thread_time() -> Duration {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Unlike the thread's processor time, it takes no system call to read.
fn steady_nanos() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// 0 where the system does not say.
fn resident_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kib = status.split_once("VmRSS:").and_then(|(_, rest)| rest.split_whitespace().next());
    kib.and_then(|kib| kib.parse().ok()).unwrap_or(0_u64) << 10
}

fn loading_report(zone: ZoneId, incarnation: u64) -> ZoneReport {
    ZoneReport {
        zone,
        incarnation,
        executed: 0,
        committed: 0,
        holdup: Some(Holdup::Restoring),
        players: 0,
        entities: 0,
        recent: Vec::new(),
        load: 0.0,
        cells: None,
        dots: Vec::new(),
        found: Vec::new(),
        kinds: Vec::new(),
        counters: Counters::default(),
    }
}
