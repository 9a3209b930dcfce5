//! How many slots to ask for.
//!
//! Room for growth, and for a dead node's zones, is measured in load. Zones that are half empty are
//! such room already, since a shift or a merge makes use of it sooner than a node starts. An idle
//! slot is asked for as the zones fill up or the load rises, and always in a large world.

use super::draft::Draft;
use super::split;
use super::trend::Trend;
use crate::Settings;

#[derive(Clone, Debug, Default)]
pub(super) struct Demand {
    trend: Trend,
    /// The load that was provided for when every leaf last had a report.
    whole_load: f64,
}

/// A world of one zone still needs a place to fail over to, and a slot for its first split.
const MIN_SLOTS: usize = 2;
/// A trend asks for at most this many times the zones that the load needs now.
const MAX_FORESEEN_GROWTH: f64 = 3.0;

impl Demand {
    /// Takes the draft as the plan leaves it.
    pub fn slots_wanted(&mut self, now_ms: u64, draft: &Draft, settings: &Settings) -> usize {
        let (mut zones, mut load, mut total) = (draft.tree().len(), 0.0, 0.0);
        for (leaf, leaf_load) in draft.reported() {
            let splits = split::splits_needed_by(draft, leaf, leaf_load, settings);
            zones += splits;
            // More slots do nothing for a crowd that no cut helps.
            load += leaf_load.total().min((1 + splits) as f64 * settings.split_above);
            total += leaf_load.total();
        }
        if draft.reported().count() == draft.tree().len() {
            self.trend.observe(now_ms, total);
            self.whole_load = load;
        }
        // A zone that is being born or restored has no report, but its load has not gone.
        let load = load.max(self.whole_load);

        let coming = self.trend.rise(settings.foresight_ms) / settings.provision_to;
        let coming = coming.min(zones as f64 * MAX_FORESEEN_GROWTH);
        let for_load = (load / settings.provision_to + coming).ceil() as usize;
        let spare = (zones as f64 * settings.spare_share) as usize;
        for_load.max(zones.saturating_add(spare)).max(MIN_SLOTS)
    }
}
