//! Decides when to merge, retire, repack, shift and split.
//!
//! Every step either lowers the total load above `split_above`, or keeps it and removes a leaf.
//! Under a steady load the planner therefore comes to rest.

mod damping;
mod demand;
mod draft;
mod load;
mod merge;
mod repack;
mod shift;
mod split;
mod trend;

use std::collections::BTreeMap;

use crate::{Leaf, LeafId, Settings, Tree};
use damping::{Condition, Damping};
use demand::Demand;
use draft::Draft;
use merge::Reclaimer;

pub use load::CellLoad;

/// Proposes changes to a tree. It remembers only how long each load has lasted, and how large
/// the whole is and how fast it is rising.
#[derive(Clone, Debug)]
pub struct Planner {
    settings: Settings,
    damping: Damping,
    demand: Demand,
}

/// The answer to one call of [`Planner::plan`].
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// `None` if the tree should stay as it is.
    pub plan: Option<Plan>,
    /// Enough for the zones that the load needs and their `spare_share`, and to hold the load and a
    /// rise that is under way at a mean of `provision_to`. It is at least 2. A crowd that no cut
    /// helps counts as one full zone.
    pub slots_wanted: usize,
}

/// A proposal to replace the `retired` leaves by the `created` ones, which cover the same cells.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub tree: Tree,
    pub retired: Vec<LeafId>,
    /// In the order of the list, with consecutive ids.
    pub created: Vec<Leaf>,
    pub splits: u32,
    /// Retiring a leaf into a subtree counts as a merge, and a repack as the merges and splits
    /// that it is made of.
    pub merges: u32,
    pub shifts: u32,
}

impl Planner {
    pub fn new(settings: Settings) -> Planner {
        Planner {
            settings: settings.consistent(),
            damping: Damping::default(),
            demand: Demand::default(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Looks at the load and proposes a better tree, if there is one.
    ///
    /// `loads` holds the cells of each leaf that has a current report; a leaf without one is left
    /// alone. Cells outside their leaf, and loads that are not positive and finite, are ignored.
    /// `slots` is how many settled zones the cluster can hold, and no plan grows the tree past it.
    /// New leaves take their ids from `next_id` upward, skipping past any id in `tree`.
    ///
    /// The plan may be aborted: call again with the old tree, and it is proposed without delay.
    pub fn plan(
        &mut self,
        now_ms: u64,
        tree: &Tree,
        loads: &BTreeMap<LeafId, Vec<CellLoad>>,
        slots: usize,
        next_id: LeafId,
    ) -> Outcome {
        let mut draft = Draft::new(tree, loads, next_id);
        self.damping.observe(now_ms, &draft, &self.settings);

        merge::merge_siblings(&mut draft, &self.damping);
        merge::retire_light_leaves(&mut draft, &self.damping, &self.settings);
        repack::repack_regions(&mut draft, &mut self.damping, &self.settings);
        merge::shrink_to(slots, &mut draft, &self.settings);
        self.relieve_overloads(&mut draft, slots);

        let slots_wanted = self.demand.slots_wanted(now_ms, &draft, &self.settings);
        Outcome { plan: draft.finish(), slots_wanted }
    }

    /// Takes the heaviest leaf first, so that scarce slots go where they help most.
    fn relieve_overloads(&self, draft: &mut Draft, slots: usize) {
        let settings = &self.settings;
        let mut waiting = load::HeaviestFirst::default();
        for (leaf, load) in draft.reported() {
            if self.damping.is_due(Condition::Overloaded, leaf.rect) {
                waiting.push(leaf.id, load.total());
            }
        }

        let mut reclaimer = Reclaimer::new(settings.fill_to);
        let mut shifts_left = if settings.shift { shift::MAX_PER_PLAN } else { 0 };
        while let Some(id) = waiting.pop() {
            // The shift for a neighbour may have cured this leaf too.
            if !draft.is_over(id, settings.split_above) {
                continue;
            }
            let has_slot = draft.tree().len() < slots;
            let ceiling = if has_slot { settings.fill_to } else { settings.split_above };
            if shifts_left > 0 && shift::cure(draft, id, ceiling, settings) {
                shifts_left -= 1;
                continue;
            }
            if draft.tree().len() > slots || !(has_slot || reclaimer.has_hope()) {
                continue;
            }
            let Some(cut) = split::best_cut_of(draft, id, settings) else {
                continue;
            };
            // Even with a slot free: a crowd that moves leaves light zones behind as fast as it
            // overloads those ahead.
            if reclaimer.free_slot(draft, settings) || has_slot {
                for (half, load) in draft.split(id, cut.axis, cut.at) {
                    waiting.push(half, load);
                }
            }
        }
    }
}
