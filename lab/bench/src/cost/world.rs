//! A running game with its crowd, and one measurement of it.

use std::{fs, path::Path, process, time::Duration};

use gamegrid_cluster::{Dev, Program, Signal, number, wait_for};

use serde_json::Value;
use tempfile::TempDir;

use super::{
    Bench,
    audit::{Sighting, audit},
    crowd::Crowd,
    machine::{On, Usage},
    series::Sample,
    square::Square,
};

/// Roles that run, and clients that play on them.
pub struct World {
    pub crowd: Crowd,
    pub program: Program,
    pub admin: String,
    /// The processes of all roles.
    pub pids: Vec<u32>,
}

/// A world that has ended, and waits to be verified.
pub struct Remains {
    pub program: Program,
    pub square: Square,
    pub store: String,
    pub players: usize,
    pub sightings: Vec<Sighting>,
    /// The folder or the servers that hold the store.
    pub _holder: Box<dyn Send>,
}

/// Lets the last login's backlog and the first views pass.
const WARM_UP: Duration = Duration::from_secs(1);

impl Square {
    /// A saved world in which the sowers have finished, and how much memory it had then.
    /// Runs start from a copy, so that `verify` does not replay the sowing each time.
    pub fn sow(self, bench: &Bench) -> (TempDir, f64) {
        let (folder, program) = (folder(), self.program(&bench.folder));
        let start = || Dev::start(&program, &text(folder.path()), "--nodes 1");
        let mut dev = bench.cores.start(On::Both, start);
        wait_until_sown(&program, &dev.admin, self.population());
        let resident_mib = Usage::of(dev.process.id()).resident_mib;
        dev.process.end_with(Signal::TERM).success();
        (folder, resident_mib)
    }

    /// Runs `play` on a `dev` with these flags, which starts from a copy of `sown` or from nothing.
    pub fn play(
        self,
        bench: &Bench,
        (on, flags): (On, &str),
        sown: Option<&TempDir>,
        play: impl FnOnce(&mut World) -> Vec<Sample>,
    ) -> (Vec<Sample>, Remains) {
        let (folder, program) = (folder(), self.program(&bench.folder));
        for file in sown.into_iter().flat_map(fs::read_dir).flatten().flatten() {
            fs::copy(file.path(), folder.path().join(file.file_name())).expect("it can be copied");
        }
        let store = text(folder.path());
        let mut dev = bench.cores.start(on, || Dev::start(&program, &store, flags));
        eprintln!("  the server is process {}", dev.process.id());
        let (crowd, admin) = (Crowd::new(&[&dev.listen], self.game), dev.admin.clone());
        let mut world = World { crowd, program, admin, pids: vec![dev.process.id()] };
        let samples = play(&mut world);
        let remains = world.end(self, store, Box::new(folder));
        dev.process.end_with(Signal::TERM).success();
        (samples, remains)
    }
}

impl World {
    pub fn status_when(&mut self, what: &str, wanted: impl Fn(&Value) -> bool + Sync) -> Value {
        let Self { crowd, program, admin, .. } = self;
        crowd.during(|| wait_for(what, || program.status(admin).filter(&wanted)))
    }

    pub fn admit(&mut self, players: u32) {
        self.crowd.grow_to(players as usize);
        self.crowd.play_for(WARM_UP);
    }

    pub fn measure_for(&mut self, time: Duration) -> Sample {
        self.measure(|crowd| crowd.play_for(time))
    }

    pub fn measure(&mut self, play: impl FnOnce(&mut Crowd)) -> Sample {
        let usage = |pids: &[u32]| pids.iter().map(|&pid| Usage::of(pid)).collect::<Vec<_>>();
        let earlier = self.status_when("a status", |_| true);
        let (before, own_before) = (usage(&self.pids), Usage::of(process::id()));
        let players = self.crowd.players();
        let moves = self.crowd.moves();
        let watch = self.crowd.watch(play);
        let (after, own_after) = (usage(&self.pids), Usage::of(process::id()));
        let status = self.status_when("a status", |_| true);

        let seconds = (own_after.at - own_before.at).as_secs_f64();
        let pairs = || after.iter().zip(&before);
        let cpu: f64 = pairs().map(|(now, then)| now.cpu_seconds - then.cpu_seconds).sum();
        let threads = |wanted: fn(&str) -> bool| -> f64 {
            pairs().map(|(now, then)| now.threads_since(then, wanted)).sum()
        };
        // A hot zone's helpers end with each tick, so the zones' time is what the others leave.
        let zone_cpu = cpu - threads(|name| !name.starts_with("zone"));
        let total = |path| number(&status, path) as f64 - number(&earlier, path) as f64;
        let updates = watch.arrivals.len().max(1) as f64;
        Sample::from([
            ("cpu_micros_per_player_tick", cpu * 1e6 / updates),
            ("core_percent", cpu / seconds * 100.0),
            ("zone_core_percent", zone_cpu / seconds * 100.0),
            ("writer_core_percent", threads(|name| name.starts_with("write")) / seconds * 100.0),
            (
                "busiest_thread_percent",
                pairs().map(|(now, then)| now.busiest_since(then)).fold(0.0, f64::max) / seconds
                    * 100.0,
            ),
            ("memory_mib", after.iter().map(|usage| usage.resident_mib).sum()),
            ("payload_bytes_per_second", watch.payload_bytes as f64 / updates * 20.0),
            ("updates_per_second", updates / self.crowd.players() as f64 / seconds),
            ("ticks_on_time_percent", watch.ticks_on_time(players) * 100.0),
            ("longest_gap_ms", watch.longest_gap.as_secs_f64() * 1e3),
            (
                "smallest_message_bytes",
                watch.message_bytes.first().map_or(0.0, |&size| size as f64),
            ),
            ("largest_message_bytes", watch.message_bytes.last().map_or(0.0, |&size| size as f64)),
            ("in_view", watch.in_view as f64 / watch.decoded.max(1) as f64),
            ("late_inputs_percent", watch.late_inputs as f64 / watch.inputs.max(1) as f64 * 100.0),
            ("moves", (self.crowd.moves() - moves) as f64),
            ("skipped_ticks", total("/totals/skipped_ticks")),
            ("rollbacks_per_second", total("/totals/rollbacks") / seconds),
            ("splits", total("/totals/splits")),
            ("zones", zones(&status) as f64),
            ("entities", number(&status, "/entities") as f64),
            (
                "clients_core_percent",
                (own_after.cpu_seconds - own_before.cpu_seconds) / seconds * 100.0,
            ),
        ])
    }

    /// Waits until all that the clients sent and saw is committed.
    pub fn end(mut self, square: Square, store: String, holder: Box<dyn Send>) -> Remains {
        let seen = number(&self.status_when("a status", |_| true), "/tick");
        self.crowd.finish();
        self.status_when("the last ticks to commit", |status| number(status, "/gvt") > seen);
        let (players, sightings) = (self.crowd.players(), self.crowd.sightings);
        Remains { program: self.program, square, store, players, sightings, _holder: holder }
    }
}

impl Remains {
    pub fn entities(&self) -> usize {
        self.square.population() as usize + self.players
    }

    pub fn verify(self) -> Sample {
        // Without the harness's patience: a large world takes long.
        let line = format!("verify --json --store {}", self.store);
        let ended = self.program.command(&line).output().expect("the game can be run");
        let verdict: Value = serde_json::from_slice(&ended.stdout).unwrap_or_default();
        let log = String::from_utf8_lossy(&ended.stderr);
        assert!(ended.status.success() && verdict["ok"] == true, "verify: {verdict}\n{log}");
        let tally = audit(&self.store, self.square, self.entities(), &self.sightings);
        Sample::from([
            ("verified_ticks", number(&verdict, "/ticks") as f64),
            ("positions_checked", tally.checked as f64),
            ("positions_wrong", tally.wrong as f64),
        ])
    }
}

/// Sowers count as entities too, so the count can pass through the right one on its way.
pub fn wait_until_sown(program: &Program, admin: &str, population: u64) {
    let mut since = None;
    wait_for("the sowers to finish", || {
        let status = program.status(admin)?;
        let others = number(&status, "/entities") - number(&status, "/players");
        let tick = number(&status, "/gvt");
        since = (others == population).then(|| since.unwrap_or(tick));
        since.filter(|since| tick > since + 2)
    });
}

pub fn zones(status: &Value) -> usize {
    status["zones"].as_array().map_or(0, Vec::len)
}

fn folder() -> TempDir {
    TempDir::new().expect("a temporary folder can be made")
}

fn text(path: &Path) -> String {
    path.display().to_string()
}
