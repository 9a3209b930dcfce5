//! Removes leaves, because they are light or because slots are short.

use super::damping::{Condition, Damping};
use super::draft::{Draft, MAX_LEAVES_ON_SEAM, facing};
use crate::{Leaf, LeafId, Settings};

/// Walks the list and merges each light subtree whole, as a cascade of merges of siblings would.
pub(super) fn merge_siblings(draft: &mut Draft, damping: &Damping) {
    let mut cursor = draft.tree().leaves().next();
    while let Some(Leaf { id, .. }) = cursor {
        let regions = draft.tree().regions_around(id);
        let widest = regions.filter(|&it| damping.is_due(Condition::Mergeable, it)).last();
        let id = widest.map_or(id, |region| draft.collapse(region));
        cursor = draft.tree().leaf_after(id);
    }
}

pub(super) fn retire_light_leaves(draft: &mut Draft, damping: &Damping, settings: &Settings) {
    let is_due = |leaf: &Leaf| damping.is_due(Condition::Retirable, leaf.rect);
    let due: Vec<Leaf> = draft.tree().leaves().filter(is_due).collect();
    for leaf in due {
        // An earlier retirement may have used up the room.
        if can_retire(draft, leaf.id, settings) {
            draft.remove(leaf.id);
        }
    }
}

pub(super) fn can_retire(draft: &Draft, id: LeafId, settings: &Settings) -> bool {
    draft.load(id).is_some_and(|load| load.total() < settings.retire_below)
        && draft.tree().sibling(id).is_none()
        && peak_without(draft, id, settings.fill_to, settings).is_some()
}

/// Removes leaves at once until the tree fits `slots`, as far as that overloads nothing.
pub(super) fn shrink_to(slots: usize, draft: &mut Draft, settings: &Settings) {
    let mut reclaimer = Reclaimer::new(settings.split_above);
    while draft.tree().len() > slots && reclaimer.free_slot(draft, settings) {}
}

/// Frees slots one at a time, by the removal that leaves its heirs lightest.
pub(super) struct Reclaimer {
    ceiling: f64,
    /// The best is last. Ranking reads every cell, so one ranking serves many removals.
    ranked: Vec<(LeafId, f64)>,
    exhausted: bool,
}

impl Reclaimer {
    /// No removal will take a leaf over `ceiling`.
    pub fn new(ceiling: f64) -> Reclaimer {
        Reclaimer { ceiling, ranked: Vec::new(), exhausted: false }
    }

    pub fn has_hope(&self) -> bool {
        !self.exhausted
    }

    pub fn free_slot(&mut self, draft: &mut Draft, settings: &Settings) -> bool {
        let ceiling = self.ceiling;
        let peak = |id| peak_without(draft, id, ceiling, settings);
        while !self.exhausted {
            match self.ranked.pop() {
                Some((id, ranked_peak)) if peak(id).is_some_and(|now| now <= ranked_peak) => {
                    draft.remove(id);
                    return true;
                }
                Some(_) => {}
                None => {
                    let leaves = draft.tree().leaves();
                    self.ranked.extend(leaves.filter_map(|leaf| Some((leaf.id, peak(leaf.id)?))));
                    self.ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
                    self.exhausted = self.ranked.is_empty();
                }
            }
        }
        false
    }
}

/// The load of the heaviest heir if a leaf were removed, or `None` if it may not be.
fn peak_without(draft: &Draft, id: LeafId, ceiling: f64, settings: &Settings) -> Option<f64> {
    let load = draft.load(id).filter(|load| load.total() <= ceiling)?;
    let peak = if let Some(sibling) = draft.tree().sibling(id) {
        load.total() + draft.load(sibling.id)?.total()
    } else {
        let seam = draft.tree().seams(id).next()?;
        if !settings.retire || 1 + seam.far.len() > MAX_LEAVES_ON_SEAM {
            return None;
        }
        seam.far.iter().try_fold(0.0, |peak: f64, heir| {
            let own = draft.load(heir.id)?.total();
            let gained: f64 = facing(heir, &seam, load).map(|cell| cell.load).sum();
            Some(peak.max(own + gained))
        })?
    };
    (peak <= ceiling).then_some(peak)
}
