//! A node's metrics. They are labelled by node, since zone ids never repeat. The label is
//! `zone_node`, because on Kubernetes `node` is the machine.

use gamegrid_contract::control::{Counters, ZoneReport};
use gamegrid_timewarp::{Cause, Sample};
use metrics::{Counter, Gauge, Histogram};

pub(crate) struct Meters {
    pub(crate) tick_seconds: Histogram,
    pub(crate) append_seconds: Histogram,
    pub(crate) store_failures: Counter,
    pub(crate) dropped_parcels: Counter,
    pub(crate) fenced_zones: Counter,
    totals: [Counter; TOTALS.len()],
    /// The count and the depth of rollbacks, for each cause.
    rollbacks: [(Cause, Counter, Histogram); Cause::ALL.len()],
    frame_age: Histogram,
    input_age: Histogram,
    zones: Gauge,
    load: Gauge,
    players: Gauge,
    entities: Gauge,
}

impl Meters {
    pub(crate) fn new(node: &str) -> Self {
        let labels = [("zone_node", node.to_owned())];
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
        metrics::describe_counter!(ROLLBACKS, "Repairs that ran a step again.");
        metrics::describe_histogram!(DEPTH, "How far behind the head a rollback began.");
        Self {
            rollbacks: Cause::ALL.map(|cause| {
                let labels = [labels[0].clone(), ("cause", cause.name().to_owned())];
                (cause, metrics::counter!(ROLLBACKS, &labels), metrics::histogram!(DEPTH, &labels))
            }),
            frame_age: histogram(
                "gamegrid_node_frame_age_seconds",
                "Time from when a neighbor's tick was due until its frame came.",
            ),
            input_age: histogram(
                "gamegrid_node_input_age_seconds",
                "Time from when an input was made until it reached a zone.",
            ),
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
            players: gauge("gamegrid_node_players", "Players in the node's zones."),
            entities: gauge("gamegrid_node_entities", "Entities in the node's zones."),
        }
    }

    /// Adds what one zone has done between two readings.
    pub(crate) fn count(&self, before: &Counters, after: &Counters) {
        for (total, (_, _, field)) in self.totals.iter().zip(TOTALS) {
            total.increment(field(after).saturating_sub(field(before)));
        }
    }

    pub(crate) fn observe(&self, sample: Sample) {
        match sample {
            Sample::Rollback { cause, depth_ticks } => {
                for (_, count, depth) in self.rollbacks.iter().filter(|it| it.0 == cause) {
                    count.increment(1);
                    depth.record(depth_ticks as f64);
                }
            }
            Sample::FrameAge { micros } => self.frame_age.record(micros as f64 / 1e6),
            Sample::InputAge { micros } => self.input_age.record(micros as f64 / 1e6),
        }
    }

    pub(crate) fn show(&self, zones: &[ZoneReport]) {
        self.zones.set(zones.len() as f64);
        self.load.set(zones.iter().map(|zone| zone.load).fold(0.0, f64::max));
        self.players.set(zones.iter().map(|zone| zone.players).sum::<u64>() as f64);
        self.entities.set(zones.iter().map(|zone| zone.entities).sum::<u64>() as f64);
    }
}

const ROLLBACKS: &str = "gamegrid_node_rollbacks_total";
const DEPTH: &str = "gamegrid_node_rollback_depth_ticks";

type Total = (&'static str, &'static str, fn(&Counters) -> u64);

const TOTALS: [Total; 7] = [
    ("gamegrid_node_steps_total", "Steps run for the first time.", |it| it.steps),
    ("gamegrid_node_redone_steps_total", "Steps run again.", |it| it.steps_redone),
    ("gamegrid_node_crossings_total", "Committed moves into another zone.", |it| it.crossings),
    ("gamegrid_node_skipped_ticks_total", "Ticks skipped under overload.", |it| it.skipped_ticks),
    ("gamegrid_node_guessed_frames_total", "Frames that came late.", |it| it.guessed_frames),
    ("gamegrid_node_revised_frames_total", "Frames sent again, changed.", |it| it.revised_frames),
    ("gamegrid_node_border_bytes_total", "Bytes of frames to neighbors.", |it| it.frame_bytes),
];
