//! A node's metrics. They are labelled by node, since zone ids never repeat. The label is
//! `zone_node`, because on Kubernetes `node` is the machine.

use gamegrid_contract::{
    control::{Counters, Holdup, ZoneReport},
    layout::Span,
};
use gamegrid_timewarp::{Cause, Sample};
use metrics::{Counter, Gauge, Histogram};

use crate::telemetry::Outlet;

pub(crate) struct Meters {
    pub(crate) game: Outlet,
    pub(crate) tick_seconds: Histogram,
    pub(crate) append_seconds: Histogram,
    pub(crate) store_failures: Counter,
    pub(crate) dropped_parcels: Counter,
    pub(crate) fenced_zones: Counter,
    pub(crate) nondeterministic_steps: Counter,
    totals: Vec<(Counter, Field)>,
    /// The count and the depth of rollbacks, for each cause.
    rollbacks: [(Cause, Counter, Histogram); Cause::ALL.len()],
    frame_age: Histogram,
    input_age: Histogram,
    zones: Gauge,
    diverged_zones: Gauge,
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
        metrics::describe_counter!(LATE_INPUTS, "Inputs that missed their tick.");
        let totals = TOTALS.map(|(name, help, field)| (counter(name, help), field));
        let late_inputs = OUTCOMES.map(|(outcome, field)| {
            let labels = [labels[0].clone(), ("outcome", outcome.to_owned())];
            (metrics::counter!(LATE_INPUTS, &labels), field)
        });
        Self {
            game: Outlet::new(node),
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
                "Time from when the tick that a player saw was due until its input came.",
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
            nondeterministic_steps: counter(
                "gamegrid_node_nondeterministic_steps_total",
                "Checked steps that gave another result.",
            ),
            totals: totals.into_iter().chain(late_inputs).collect(),
            zones: gauge("gamegrid_node_zones", "Zones on the node, with new and retired ones."),
            diverged_zones: gauge(
                "gamegrid_node_diverged_zones",
                "Zones whose replay differs from the stored past.",
            ),
            load: gauge("gamegrid_node_load_ratio", "The busiest zone's share of a tick's length."),
            players: gauge("gamegrid_node_players", "Players in the node's zones."),
            entities: gauge("gamegrid_node_entities", "Entities in the node's zones."),
        }
    }

    /// Adds what one zone has done between two readings.
    pub(crate) fn count(&self, before: &Counters, after: &Counters) {
        for (total, field) in &self.totals {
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

    pub(crate) fn show(&self, zones: &[ZoneReport], retiring: &[Span]) {
        // A zone that has ended lingers with its last counts, which are now its heirs'.
        let has_ended = |zone: &ZoneReport| {
            retiring.iter().any(|span| span.id == zone.zone && !span.executes(zone.executed + 1))
        };
        let running = || zones.iter().filter(|zone| !has_ended(zone));
        self.zones.set(zones.len() as f64);
        let diverged = zones.iter().filter(|zone| matches!(zone.holdup, Some(Holdup::Diverged(_))));
        self.diverged_zones.set(diverged.count() as f64);
        self.load.set(running().map(|zone| zone.load).fold(0.0, f64::max));
        self.players.set(running().map(|zone| zone.players).sum::<u64>() as f64);
        self.entities.set(running().map(|zone| zone.entities).sum::<u64>() as f64);
    }
}

const ROLLBACKS: &str = "gamegrid_node_rollbacks_total";
const DEPTH: &str = "gamegrid_node_rollback_depth_ticks";

type Field = fn(&Counters) -> u64;

const TOTALS: [(&str, &str, Field); 15] = [
    ("gamegrid_node_dropped_log_lines_total", "Lines of the game beyond a tick's limit.", |it| {
        it.dropped_log_lines
    }),
    ("gamegrid_node_failed_inputs_total", "Inputs dropped because a step failed on them.", |it| {
        it.failed_inputs
    }),
    ("gamegrid_node_malformed_inputs_total", "Inputs that fit no declared type.", |it| {
        it.malformed_inputs
    }),
    ("gamegrid_node_failed_views_total", "Views written with a part missing.", |it| {
        it.failed_views
    }),
    ("gamegrid_node_dropped_messages_total", "Messages beyond an entity's backlog.", |it| {
        it.dropped_messages
    }),
    ("gamegrid_node_superseded_inputs_total", "Inputs that a later one made obsolete.", |it| {
        it.superseded_inputs
    }),
    ("gamegrid_node_steps_total", "Steps run for the first time.", |it| it.steps),
    ("gamegrid_node_redone_steps_total", "Steps run again.", |it| it.steps_redone),
    ("gamegrid_node_checked_steps_total", "Steps run twice, to check the game.", |it| {
        it.steps_checked
    }),
    ("gamegrid_node_replayed_ticks_total", "Stored ticks run again in a restore.", |it| {
        it.ticks_replayed
    }),
    ("gamegrid_node_crossings_total", "Committed moves into another zone.", |it| it.crossings),
    ("gamegrid_node_skipped_ticks_total", "Ticks skipped under overload.", |it| it.skipped_ticks),
    ("gamegrid_node_guessed_frames_total", "Frames that came late.", |it| it.guessed_frames),
    ("gamegrid_node_revised_frames_total", "Frames sent again, changed.", |it| it.revised_frames),
    ("gamegrid_node_border_bytes_total", "Bytes of frames to neighbors.", |it| it.frame_bytes),
];

const LATE_INPUTS: &str = "gamegrid_node_late_inputs_total";
const OUTCOMES: [(&str, Field); 3] = [
    ("applied", |it| it.late_inputs_applied),
    ("rolled_back", |it| it.late_inputs_rolled_back),
    ("dropped", |it| it.late_inputs_dropped),
];
