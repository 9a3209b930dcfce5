//! The leader's metrics. A standby exports none, and a deposed leader sets its gauges to zero,
//! so that they can be summed over all coordinators.

use gamegrid_proto::admin::v1::Totals;
use metrics::{counter, describe_counter, describe_gauge, gauge};

use crate::Status;

pub(super) struct Metrics {
    counted: Option<Totals>,
}

impl Metrics {
    pub fn new() -> Self {
        for (name, help, _) in GAUGES {
            describe_gauge!(name, help);
        }
        for (name, help, _) in COUNTERS {
            describe_counter!(name, help);
        }
        Self { counted: None }
    }

    pub fn record(&mut self, status: &Status) {
        for (name, _, read) in GAUGES {
            gauge!(name).set(read(status) as f64);
        }
        let totals = status.totals.unwrap_or_default();
        let before = self.counted.replace(totals).unwrap_or(totals);
        for (name, _, read) in COUNTERS {
            counter!(name).increment(read(&totals).saturating_sub(read(&before)));
        }
    }
}

impl Drop for Metrics {
    fn drop(&mut self) {
        for (name, ..) in GAUGES {
            gauge!(name).set(0.0);
        }
    }
}

/// A name, its help text, and where its value comes from.
type Metric<Source> = (&'static str, &'static str, fn(&Source) -> u64);

const GAUGES: [Metric<Status>; 6] = [
    ("gamegrid_nodes_wanted", "Zone nodes that the load calls for", |it| it.nodes_wanted.into()),
    ("gamegrid_zones", "Zones in the world", |it| it.zones.len() as u64),
    ("gamegrid_players", "Players in the world", |it| it.players),
    ("gamegrid_commit_lag_ticks", "Ticks executed and not yet committed by all zones", |it| {
        it.tick.saturating_sub(it.gvt)
    }),
    ("gamegrid_set_aside_entities", "Entities on which game code failed", |it| it.set_aside),
    ("gamegrid_undeliverable_letters", "Letters that the game could not take", |it| {
        it.undeliverable
    }),
];

const COUNTERS: [Metric<Totals>; 3] = [
    ("gamegrid_splits_total", "Splits of a zone", |it| it.splits),
    ("gamegrid_merges_total", "Merges of zones", |it| it.merges),
    ("gamegrid_failovers_total", "Zones restored after their node was lost", |it| it.failovers),
];
