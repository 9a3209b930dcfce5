//! The coordinator's times and thresholds.

use gamegrid_contract::{Micros, control::HEARTBEAT_MICROS};
use gamegrid_partition as partition;
use gamegrid_world::Rules;

/// The coordinator's times and thresholds.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// Balances by players, and splits a zone that has more than this. `None` uses measured load.
    pub split_at: Option<u32>,
    /// Without `split_at`, a zone splits when it is busy for more than this share of each tick.
    pub split_load: f64,
    /// How long an overload lasts before a split.
    pub split_after_micros: Micros,
    /// How long a light load lasts before a merge.
    pub merge_after_micros: Micros,
    /// Replaces all the planner's thresholds. Its unit is players if `split_at` is set.
    pub planner: Option<partition::Settings>,

    /// The longest time between directives.
    pub heartbeat_micros: Micros,
    /// The time between reads of the store.
    pub refresh_micros: Micros,
    /// A member that is silent for this long is dead.
    pub silence_micros: Micros,
    /// How long a new or thawed leader waits for members before it thinks them dead.
    pub roll_call_micros: Micros,
    /// All the nodes that there are, if that is known. The roll call ends as soon as they have
    /// reported, and the world does not start before it ends.
    pub expected_nodes: Option<usize>,
    /// A gap this long between calls means that the coordinator itself was frozen. It must be
    /// longer than `heartbeat_micros`.
    pub frozen_micros: Micros,
    /// The logins of a gateway that is dead for this long are ended.
    pub reap_micros: Micros,
    /// How long another cluster's leader must be silent in the store before this one takes the world.
    pub lease_micros: Micros,

    /// How far the world may fall behind its clock before the clock is set back.
    pub max_lag_ticks: u64,
    /// How far ahead a layout change takes effect.
    pub change_lead_ticks: u64,
    /// The wait after an aborted change.
    pub abort_backoff_micros: Micros,
    /// Aborts in a row lengthen the wait and the lead, up to this many times.
    pub max_backoff_factor: u64,

    /// Further logins wait in the queue.
    pub max_players: Option<u32>,
    /// A zone that is busy for more than this share of each tick is overloaded.
    pub overload_load: f64,
    /// How long a full cluster is overloaded before it refuses logins.
    pub refuse_logins_after_micros: Micros,
    /// The world counts as paused when it commits nothing for this long.
    pub paused_micros: Micros,
    /// How long zones send positions after the console last asked for them.
    pub dots_micros: Micros,

    /// How much of the journal is kept.
    pub retention_micros: Micros,
    /// The time between prunings of the journal.
    pub prune_micros: Micros,
    /// Resumes an unstopped world that another executable with the same rules and assets wrote.
    pub allow_other_binary: bool,
    /// When elected, takes over a world that another build runs. Otherwise such a world is refused.
    pub handover: bool,
    /// A standby passes admin requests on to the leader. Otherwise it declines them.
    pub forward_admin: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            split_at: None,
            split_load: 0.6,
            split_after_micros: SECOND,
            merge_after_micros: 3 * SECOND,
            planner: None,
            heartbeat_micros: HEARTBEAT_MICROS,
            refresh_micros: HEARTBEAT_MICROS,
            silence_micros: SECOND,
            roll_call_micros: 2 * SECOND,
            expected_nodes: None,
            frozen_micros: SECOND / 2,
            reap_micros: 15 * SECOND,
            lease_micros: 6 * SECOND,
            max_lag_ticks: 10,
            change_lead_ticks: 20,
            abort_backoff_micros: SECOND / 2,
            max_backoff_factor: 8,
            max_players: None,
            overload_load: 1.0,
            refuse_logins_after_micros: 5 * SECOND,
            paused_micros: SECOND,
            dots_micros: 3 * SECOND,
            retention_micros: 3_600 * SECOND,
            prune_micros: 10 * SECOND,
            allow_other_binary: false,
            handover: false,
            forward_admin: false,
        }
    }
}

impl Settings {
    /// The thresholds that the planner runs with in a world of these rules.
    pub fn planner_settings(&self, rules: &Rules) -> partition::Settings {
        self.planner.clone().unwrap_or_else(|| {
            let split_above = self.split_at.map_or(self.split_load, f64::from);
            let border_cells = rules.reach.div_ceil(rules.cell_size) as i32;
            partition::Settings {
                split_after_ms: self.split_after_micros / 1_000,
                merge_after_ms: self.merge_after_micros / 1_000,
                ..partition::Settings::new(split_above, border_cells)
            }
        })
    }
}

const SECOND: Micros = 1_000_000;
