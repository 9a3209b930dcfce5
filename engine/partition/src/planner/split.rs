//! Chooses where to cut an overloaded leaf.

use super::draft::Draft;
use super::load::{LeafLoad, Profile};
use crate::{Axis, CellRect, Leaf, LeafId, MAX_DEPTH, Settings};

#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub axis: Axis,
    pub at: i32,
}

/// `None` if no cut moves enough load to pay for its border.
pub(super) fn best_cut_of(draft: &Draft, id: LeafId, settings: &Settings) -> Option<Cut> {
    let tree = draft.tree();
    best_cut(tree.leaf(id)?.rect, tree.depth(id), draft.load(id)?, settings)
}

/// The splits that would end a leaf's overload, as far as cuts can, with no limit on slots.
pub(super) fn splits_needed_by(
    draft: &Draft,
    leaf: Leaf,
    load: &LeafLoad,
    settings: &Settings,
) -> usize {
    splits_needed(leaf.rect, draft.tree().depth(leaf.id), load, settings)
}

fn splits_needed(rect: CellRect, depth: usize, load: &LeafLoad, settings: &Settings) -> usize {
    if load.total() <= settings.split_above {
        return 0;
    }
    let Some(Cut { axis, at }) = best_cut(rect, depth, load, settings) else {
        return 0;
    };
    let (low_rect, high_rect) = rect.cut(axis, at);
    let [low, high] = load.cut(axis, at);
    1 + splits_needed(low_rect, depth + 1, &low, settings)
        + splits_needed(high_rect, depth + 1, &high, settings)
}

/// Minimises the heavier half plus the mirrored load; between equals, the length of the cut.
///
/// Mirrored load counts in full, not at `mirror_cost`: a cut through a crowd also brings crossings
/// and rollbacks, so a less even cut between crowds is the better one.
fn best_cut(rect: CellRect, depth: usize, load: &LeafLoad, settings: &Settings) -> Option<Cut> {
    if depth >= MAX_DEPTH {
        return None;
    }
    let is_wide = rect.x1.abs_diff(rect.x0) >= rect.y1.abs_diff(rect.y0);
    let longer = if is_wide { Axis::X } else { Axis::Y };
    let mut best: Option<(f64, Cut)> = None;
    for axis in [longer, longer.other()] {
        let span = rect.span(axis);
        let first = span.start.saturating_add(settings.min_side_cells);
        let last = span.end.saturating_sub(settings.min_side_cells);
        let profile = Profile::new(rect, axis, load.cells().iter());
        for at in profile.cuts(first..=last) {
            let below = profile.below(at);
            let moved = below.min(load.total() - below);
            let mirrored = profile.band(at, settings.border_cells);
            let pays = moved - settings.mirror_cost * mirrored >= settings.min_relief;
            let cost = load.total() - moved + mirrored;
            if pays && best.is_none_or(|(least, _)| cost < least) {
                best = Some((cost, Cut { axis, at }));
            }
        }
    }
    best.map(|(_, cut)| cut)
}
