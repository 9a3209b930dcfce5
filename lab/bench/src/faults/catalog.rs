//! The benchmarks and their targets.

use std::fmt;

use gamegrid_cluster::faults::scenarios::{self, Figures, Outage, Setup};

use crate::cost::square::Square;

pub struct Benchmark {
    pub name: &'static str,
    pub what: &'static str,
    /// The name of the game's executable.
    pub game: &'static str,
    pub fault_seconds: u64,
    pub run: fn(&Setup) -> Figures,
    /// The figure that matters most.
    pub headline: &'static str,
    pub target: Option<Target>,
}

#[derive(Clone, Copy)]
pub enum Target {
    Under(f64),
    AtLeast(f64),
}

pub const BENCHMARKS: &[Benchmark] = &[
    gap("node-kill", "`kill -9` of the busiest node", scenarios::kill_node, under(3_000.0)),
    Benchmark {
        game: "plaza",
        ..gap(
            "busy-node-kill",
            "`kill -9` of a node with 40,000 moving NPCs, late in a checkpoint period",
            kill_node_of_npcs,
            under(500.0),
        )
    },
    Benchmark {
        fault_seconds: 10,
        ..gap("node-freeze", "A node frozen for over 10 s", scenarios::freeze_node, None)
    },
    gap(
        "drain",
        "`admin drain`, then SIGTERM of another node",
        scenarios::drain_node,
        under(250.0),
    ),
    gap("split", "One zone splits into four", scenarios::split, under(250.0)),
    gap("merge", "Four zones merge into one", scenarios::merge, under(250.0)),
    Benchmark {
        game: "realm",
        // Its bots teleport, which is a longer gap than any of the update's.
        headline: "longest_stall_ms",
        ..gap(
            "update",
            "A new version of `realm` converts every player, on four zones",
            |setup| scenarios::update(setup, scenarios::next_season).1,
            under(250.0),
        )
    },
    gap(
        "leader-kill",
        "`kill -9` of the leader during a split",
        scenarios::kill_leader_during_split,
        under(500.0),
    ),
    gap(
        "leader-node-kill",
        "`kill -9` of the leader and the busiest node at once",
        scenarios::kill_leader_and_node,
        None,
    ),
    Benchmark {
        fault_seconds: 30,
        ..gap("etcd-down", "etcd down for 30 s", scenarios::lose_etcd, under(500.0))
    },
    Benchmark {
        game: TRIAL,
        ..gap("gateway-kill", "`kill -9` of one of two gateways", scenarios::kill_gateway, None)
    },
    Benchmark {
        headline: "noticed_ms",
        // The probe looks every 100 ms.
        ..gap("link-cut", "A link cut without closing", scenarios::cut_link, under(2_100.0))
    },
    store_away("store-crash", "PostgreSQL down for 20 s", |setup| {
        scenarios::lose_store(setup, Outage::Crash)
    }),
    store_away("store-freeze", "PostgreSQL frozen for 20 s", |setup| {
        scenarios::lose_store(setup, Outage::Freeze)
    }),
    Benchmark {
        name: "overload",
        what: "One zone at five times its capacity",
        game: TRIAL,
        fault_seconds: 15,
        run: scenarios::overload,
        headline: "other_updates_per_second",
        target: Some(Target::AtLeast(19.0)),
    },
    errand("mail", "A post across the world", scenarios::mail),
    errand("teleport", "A teleport across the world", scenarios::teleport),
];

impl Target {
    pub fn is_met_by(self, value: f64) -> bool {
        match self {
            Self::Under(limit) => value < limit,
            Self::AtLeast(limit) => value >= limit,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Under(limit) => write!(f, "under {limit}"),
            Self::AtLeast(limit) => write!(f, "at least {limit}"),
        }
    }
}

const ARENA: &str = "e2e-arena";
const TRIAL: &str = "e2e-trial";

type Run = fn(&Setup) -> Figures;

/// They are as dense as in the row `npcs`.
fn kill_node_of_npcs(setup: &Setup) -> Figures {
    let square = Square::of_npcs(40_000);
    let game = setup.game.clone().with("PLAZA_NPCS", &square.npcs.to_string());
    let game = game.with("PLAZA_SIDE", &square.side_metres.to_string());
    scenarios::kill_node_late(&Setup { game, ..setup.clone() }, square.population())
}

const fn under(limit: f64) -> Option<Target> {
    Some(Target::Under(limit))
}

const fn gap(
    name: &'static str,
    what: &'static str,
    run: Run,
    target: Option<Target>,
) -> Benchmark {
    let headline = "longest_gap_ms";
    Benchmark { name, what, game: ARENA, fault_seconds: 0, run, headline, target }
}

const fn store_away(name: &'static str, what: &'static str, run: Run) -> Benchmark {
    let headline = "memory_peak_mib";
    Benchmark { name, what, game: ARENA, fault_seconds: 20, run, headline, target: None }
}

const fn errand(name: &'static str, what: &'static str, run: Run) -> Benchmark {
    let (headline, target) = ("median_ms", under(500.0));
    Benchmark { name, what, game: TRIAL, fault_seconds: 0, run, headline, target }
}
