//! A node's metrics. They are labelled by node, since zone ids never repeat.

use gamegrid_contract::control::{Counters, ZoneReport};
use metrics::{Counter, Gauge, Histogram};

pub(crate) struct Meters {
    pub(crate) tick_seconds: Histogram,
    pub(crate) append_seconds: Histogram,
    pub(crate) store_failures: Counter,
    pub(crate) dropped_parcels: Counter,
    pub(crate) fenced_zones: Counter,
    totals: [Counter; TOTALS.len()],
    zones: Gauge,
    load: Gauge,
    entities: Gauge,
}

impl Meters {
    pub(crate) fn new(node: &str) -> Self {
        let labels = [("node", node.to_owned())];
        let counter = |name: &'static str, help: &'static str| {
            metrics::describe_counter!(name, help);
            metrics::counter!(name, &labels)
        };
        let gauge = |name: &'static str, help: &'static str| {
            metrics::describe_gauge!(name, help);
            metrics::gauge!(name, &labels)
        };
        let histogram = |name: &'static str, help: &'static str| {
            metrics::describe_histogram!(name, help);
            metrics::histogram!(name, &labels)
        };
        Self {
            tick_seconds: histogram(
                "gamegrid_node_tick_seconds",
                "Processor time of a zone's tick, with its repairs.",
            ),
            append_seconds: histogram(
                "gamegrid_node_append_seconds",
                "Time until the store answered a zone's write, with retries.",
            ),
            store_failures: counter(
                "gamegrid_node_store_failures_total",
                "Calls that found the store unavailable.",
            ),
            dropped_parcels: counter(
                "gamegrid_node_dropped_parcels_total",
                "Parcels that overflowed a zone's inbox.",
            ),
            fenced_zones: counter(
                "gamegrid_node_fenced_zones_total",
                "Zones that were dropped because the store refused their writes.",
            ),
            totals: TOTALS.map(|(name, help, _)| counter(name, help)),
            zones: gauge("gamegrid_node_zones", "Zones on the node, with new and retired ones."),
            load: gauge("gamegrid_node_load_ratio", "The busiest zone's share of a tick's length."),
            entities: gauge("gamegrid_node_entities", "Entities in the node's zones."),
        }
    }

    /// Adds what one zone has done between two readings.
    pub(crate) fn count(&self, before: &Counters, after: &Counters) {
        for (total, (_, _, field)) in self.totals.iter().zip(TOTALS) {
            total.increment(field(after).saturating_sub(field(before)));
        }
    }

    pub(crate) fn show(&self, zones: &[ZoneReport]) {
        self.zones.set(zones.len() as f64);
        self.load.set(zones.iter().map(|zone| zone.load).fold(0.0, f64::max));
        self.entities.set(zones.iter().map(|zone| zone.entities).sum::<u64>() as f64);
    }
}

type Total = (&'static str, &'static str, fn(&Counters) -> u64);

const TOTALS: [Total; 8] = [
    ("gamegrid_node_steps_total", "Steps run for the first time.", |it| it.steps),
    ("gamegrid_node_redone_steps_total", "Steps run again.", |it| it.steps_redone),
    ("gamegrid_node_rollbacks_total", "Repairs that ran a step again.", |it| it.rollbacks),
    ("gamegrid_node_crossings_total", "Committed moves into another zone.", |it| it.crossings),
    ("gamegrid_node_skipped_ticks_total", "Ticks skipped under overload.", |it| it.skipped_ticks),
    ("gamegrid_node_guessed_frames_total", "Frames that came late.", |it| it.guessed_frames),
    ("gamegrid_node_revised_frames_total", "Frames sent again, changed.", |it| it.revised_frames),
    ("gamegrid_node_border_bytes_total", "Bytes of frames to neighbors.", |it| it.frame_bytes),
];
