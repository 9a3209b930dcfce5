//! Runs the servers in `lab/peers` on the same workload, cores and clocks.
//!
//! A peer has a server and a process of clients. Both read `GAME`, `N`, `SIDE` and `PORT`, and print their
//! running totals about once a second, as `STAT {json}`.

use std::{
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use gamegrid_cluster::{PATIENCE, Process, free_port};
use serde_json::Value;

use super::{
    Bench,
    machine::{On, Usage},
    series::Sample,
    square::{Square, Workload},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Peer {
    Colyseus,
    /// With positions in 16 bits.
    Colyseus16,
    Floor,
}

impl Peer {
    /// What must exist before it can run. `cargo xtask bench` makes it.
    pub fn needs(self) -> PathBuf {
        folder().join(match self {
            Self::Colyseus | Self::Colyseus16 => "colyseus/node_modules",
            Self::Floor => "floor/target/release/floor",
        })
    }

    pub fn measure(self, bench: &Bench, game: Workload, players: u32) -> Sample {
        let port = free_port();
        let start = |role| {
            let mut command = self.command(role);
            command.env("GAME", game.name());
            command.env("N", players.to_string()).env("PORT", port.to_string());
            command.env("SIDE", Square::for_crowd(players).side_metres.to_string());
            Reporter { process: Process::start(&mut command), read_bytes: 0 }
        };
        let mut server = bench.cores.start(On::Server, || start("server"));
        server.next(|_| true);
        let mut clients = start("client");
        let full = server.next(|it| it.total("players") >= f64::from(players));
        let after = |earlier: &Report, time| {
            let due = earlier.usage.at + time - REPORT_JITTER;
            move |it: &Report| it.usage.at >= due
        };
        server.next(after(&full, WARM_UP));
        let clients_before = clients.next(|_| true);
        let before = server.next(|_| true);
        let is_due = after(&clients_before, bench.window);
        let (end, clients_end) = thread::scope(|scope| {
            let clients = scope.spawn(|| clients.next(is_due));
            (server.next(after(&before, bench.window)), clients.join().expect("they report"))
        });
        assert!(end.total("players") == f64::from(players), "the peer lost players");

        let players = f64::from(players);
        let [ticks, in_view] = ["ticks", "in_view"].map(|name| end.rate(&before, name));
        let bytes = clients_end.rate(&clients_before, "bytes");
        assert!(bytes > 0.0, "the peer's clients got nothing");
        Sample::from([
            ("cpu_micros_per_player_tick", end.cores(&before) * 1e6 / ticks / players),
            ("core_percent", end.cores(&before) * 100.0),
            ("memory_mib", end.usage.resident_mib),
            // At 20 ticks a second, so that a peer gains nothing by falling behind.
            ("payload_bytes_per_second", bytes / players / ticks * 20.0),
            ("updates_per_second", ticks),
            ("in_view", in_view / ticks / players),
            ("clients_core_percent", clients_end.cores(&clients_before) * 100.0),
        ])
    }

    fn command(self, role: &str) -> Command {
        if self == Self::Floor {
            let mut command = Command::new(self.needs());
            command.arg(role);
            return command;
        }
        let mut command = Command::new("node");
        command.arg(folder().join(format!("colyseus/{role}.js")));
        command.env("NODE_ENV", "production").env("DO_NOT_TRACK", "1");
        command.env("QUANTIZE", if self == Self::Colyseus16 { "1" } else { "" });
        command
    }
}

/// Time for a compiler at run time to settle. Waiting for the next reports adds one or two seconds.
const WARM_UP: Duration = Duration::from_secs(2);
const REPORT_JITTER: Duration = Duration::from_millis(100);
const LOOK_INTERVAL: Duration = Duration::from_millis(4);

struct Reporter {
    process: Process,
    read_bytes: usize,
}

struct Report {
    totals: Value,
    usage: Usage,
}

impl Reporter {
    /// Waits for a report that is `wanted`. One from before the call is stale, unless it is the first.
    fn next(&mut self, wanted: impl Fn(&Report) -> bool) -> Report {
        let began = Instant::now();
        let mut is_stale = self.read_bytes > 0 || self.process.output().matches("STAT").count() > 1;
        loop {
            assert!(self.process.is_running(), "the peer ended");
            assert!(began.elapsed() < PATIENCE, "the peer did not get ready");
            let output = self.process.output();
            let whole = output.rfind('\n').map_or(0, |end| end + 1);
            let fresh = &output[std::mem::replace(&mut self.read_bytes, whole)..whole];
            let latest = fresh.lines().rev().find_map(|line| line.strip_prefix("STAT "));
            if let Some(json) = latest.filter(|_| !is_stale) {
                let totals = serde_json::from_str(json).expect("a report is JSON");
                let report = Report { totals, usage: Usage::of(self.process.id()) };
                if wanted(&report) {
                    return report;
                }
            }
            is_stale = false;
            thread::sleep(LOOK_INTERVAL);
        }
    }
}

impl Report {
    fn total(&self, name: &str) -> f64 {
        self.totals[name].as_f64().unwrap_or(0.0)
    }

    fn rate(&self, earlier: &Self, name: &str) -> f64 {
        (self.total(name) - earlier.total(name)) / self.seconds_since(earlier)
    }

    fn cores(&self, earlier: &Self) -> f64 {
        (self.usage.cpu_seconds - earlier.usage.cpu_seconds) / self.seconds_since(earlier)
    }

    fn seconds_since(&self, earlier: &Self) -> f64 {
        (self.usage.at - earlier.usage.at).as_secs_f64()
    }
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("peers")
}
