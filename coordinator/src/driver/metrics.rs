//! The world's metrics. They are zero on a coordinator that does not lead, so that a sum over all
//! coordinators is the leader's value.

use std::sync::{LazyLock, Mutex, PoisonError};

use gamegrid_contract::Micros;
use gamegrid_proto::admin::v1::{Kind, Totals};
use metrics::{counter, describe_counter, describe_gauge, gauge};

use super::kind_metrics::KindMetrics;
use crate::{
    demand::nodes_requested,
    machine::{Coordinator, Measures, Status, WorldState},
};

/// Makes every series, at zero.
pub(super) fn register(tick_micros: Micros) {
    for (name, help, _) in COUNTERS {
        describe_counter!(name, help);
        counter!(name).increment(0);
    }
    for (name, help, _) in GAUGES {
        describe_gauge!(name, help);
    }
    describe_gauge!(LEADER, "1 on the coordinator that leads.");
    describe_gauge!(STATE, "1 for the state that the world is in.");
    describe_gauge!(TICK_LENGTH, "The length of a tick, by the game's rules.");
    gauge!(TICK_LENGTH).set(tick_micros as f64 / 1e6);
    stand_by();
}

/// The metrics of one term.
pub(super) struct Metrics {
    counted: Option<[u64; COUNTERS.len()]>,
    due_at: Micros,
}

impl Metrics {
    pub fn new() -> Self {
        gauge!(LEADER).set(1);
        Self { counted: None, due_at: 0 }
    }

    /// Goes by the clock and not by the store's answers, so that it also shows the store's absence.
    pub fn record(&mut self, now: Micros, machine: &Coordinator) {
        if now < self.due_at {
            return;
        }
        self.due_at = now + INTERVAL_MICROS;
        show_state(Some(machine.state()));
        let Some(measures) = machine.measures() else { return };
        let status = machine.status();
        show_kinds(&status.kinds);
        let reading = Reading { totals: status.totals.unwrap_or_default(), status, measures };
        for (name, _, read) in GAUGES {
            gauge!(name).set(read(&reading) as f64);
        }
        // The first reading has what earlier leaders counted.
        let after = COUNTERS.map(|(.., read)| read(&reading));
        let before = self.counted.replace(after).unwrap_or(after);
        for (index, (name, ..)) in COUNTERS.into_iter().enumerate() {
            counter!(name).increment(after[index].saturating_sub(before[index]));
        }
    }
}

impl Drop for Metrics {
    fn drop(&mut self) {
        stand_by();
    }
}

fn stand_by() {
    for name in GAUGES.map(|(name, ..)| name).into_iter().chain([LEADER]) {
        gauge!(name).set(0);
    }
    show_state(None);
    show_kinds(&[]);
}

fn show_kinds(kinds: &[Kind]) {
    /// Like the series, it outlasts a term.
    static SERIES: LazyLock<Mutex<KindMetrics>> = LazyLock::new(|| Mutex::new(KindMetrics::new()));
    SERIES.lock().unwrap_or_else(PoisonError::into_inner).record(kinds);
}

fn show_state(present: Option<WorldState>) {
    use WorldState::{Paused, Running, Starting, Stopped, Stopping};
    for state in [Starting, Running, Paused, Stopping, Stopped] {
        gauge!(STATE, "state" => state.name()).set(u8::from(present == Some(state)));
    }
}

const INTERVAL_MICROS: Micros = 500_000;
const LEADER: &str = "gamegrid_coordinator_leader";
const STATE: &str = "gamegrid_world_state";
const TICK_LENGTH: &str = "gamegrid_tick_length_seconds";

struct Reading {
    status: Status,
    totals: Totals,
    measures: Measures,
}

/// A name, its help text, and where its value comes from.
type Metric = (&'static str, &'static str, fn(&Reading) -> u64);

const GAUGES: [Metric; 15] = [
    ("gamegrid_nodes", "Live zone nodes.", |it| it.status.nodes.len() as u64),
    ("gamegrid_nodes_in_use", "Zone nodes that hold a zone.", |it| it.measures.nodes_in_use),
    ("gamegrid_nodes_wanted", "Zone nodes that the load calls for.", |it| {
        it.status.nodes_wanted.into()
    }),
    ("gamegrid_nodes_requested", "Zone nodes to ask an autoscaler for, or 0 if unknown.", |it| {
        nodes_requested(&it.status).unwrap_or(0)
    }),
    ("gamegrid_zones", "Zones in the world.", |it| it.status.zones.len() as u64),
    ("gamegrid_players", "Players in the world.", |it| it.status.players),
    ("gamegrid_queued_logins", "Logins that wait for a place.", |it| it.status.queued),
    ("gamegrid_entities", "Entities in the world.", |it| it.status.entities),
    ("gamegrid_border_players", "Players near another node's zones, once for each node.", |it| {
        it.measures.border_players
    }),
    ("gamegrid_commit_lag_ticks", "Ticks executed and not yet committed by all zones.", |it| {
        it.status.tick.saturating_sub(it.status.gvt)
    }),
    ("gamegrid_refusing_logins", "1 while the world is full.", |it| {
        it.status.logins_refused.is_some().into()
    }),
    (
        "gamegrid_store_rewind_timestamp_seconds",
        "When the store last went back in time, or 0.",
        |it| it.status.rewind.map_or(0, |rewind| rewind.unix_ms / 1_000),
    ),
    ("gamegrid_set_aside_entities", "Entities on which game code failed.", |it| {
        it.status.set_aside
    }),
    ("gamegrid_unread_letters", "Letters in all mailboxes.", |it| it.measures.unread_letters),
    ("gamegrid_undeliverable_letters", "Letters that the game could not take.", |it| {
        it.status.undeliverable
    }),
];

const COUNTERS: [Metric; 7] = [
    ("gamegrid_committed_ticks_total", "Ticks that all zones committed.", |it| it.status.gvt),
    ("gamegrid_splits_total", "Splits of a zone.", |it| it.totals.splits),
    ("gamegrid_merges_total", "Merges of zones.", |it| it.totals.merges),
    ("gamegrid_rebalances_total", "Committed layout changes.", |it| it.measures.rebalances),
    ("gamegrid_aborted_rebalances_total", "Layout changes that were given up.", |it| {
        it.measures.aborted_changes
    }),
    ("gamegrid_moved_players_total", "Players whom a rebalance gave to another node.", |it| {
        it.measures.moved_players
    }),
    ("gamegrid_failovers_total", "Zones restored after their node was lost.", |it| {
        it.totals.failovers
    }),
];
