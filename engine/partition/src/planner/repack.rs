//! Cuts a half-empty region afresh into fewer leaves, where no merge or retirement would fit.

use std::ops::RangeInclusive;

use super::damping::{Condition, Damping};
use super::draft::Draft;
use super::load::{LeafLoad, Profile};
use super::split::Cut;
use crate::{Axis, CellRect, LeafId, MAX_DEPTH, Settings};

/// Takes the smallest regions first, since they save a leaf for the fewest players moved.
pub(super) fn repack_regions(draft: &mut Draft, damping: &mut Damping, settings: &Settings) {
    let mut due: Vec<CellRect> = damping.due(Condition::Loose).collect();
    due.sort_by_key(|rect| {
        u64::from(rect.x1.abs_diff(rect.x0)) * u64::from(rect.y1.abs_diff(rect.y0))
    });
    for region in due.into_iter().take(MAX_REGIONS_PER_PLAN) {
        if repack(draft, region, settings).is_none() {
            damping.restart(Condition::Loose, region);
        }
    }
}

/// The numbers of leaves that would hold a region's load, and save enough to be worth the moves.
pub(super) fn fewer_leaves(
    leaves: usize,
    load: f64,
    settings: &Settings,
) -> Option<RangeInclusive<usize>> {
    let needed = ((load / settings.repack_to).ceil() as usize).max(1);
    let counts = needed..=leaves - leaves.div_ceil(LEAVES_PER_LEAF_SAVED);
    (settings.repack_to > 0.0 && leaves <= MAX_LEAVES && !counts.is_empty()).then_some(counts)
}

/// A region with more leaves is repacked only part by part.
const MAX_LEAVES: usize = 32;
/// A repack saves at least one leaf in this many.
const LEAVES_PER_LEAF_SAVED: usize = 5;
/// Bounds the time that a plan takes. The other regions wait for the next plan.
const MAX_REGIONS_PER_PLAN: usize = 4;

fn repack(draft: &mut Draft, region: CellRect, settings: &Settings) -> Option<()> {
    let tree = draft.tree();
    let first = tree.leaf_at(region.x0, region.y0)?.id;
    // An earlier step of this plan may have reshaped the region.
    let cuts_within = 1 + tree.regions_around(first).position(|it| it == region)?;
    let depth = tree.depth(first) - cuts_within;
    let leaves: Vec<LeafId> = tree.leaves_under(region).map(|leaf| leaf.id).collect();
    let mut load = LeafLoad::default();
    for &id in &leaves {
        load.add_all(draft.load(id)?);
    }
    let counts = fewer_leaves(leaves.len(), load.total(), settings)?;
    let tiling = counts.take(2).find_map(|count| tile(region, depth, &load, count, settings))?;

    let whole = draft.collapse(region);
    apply(draft, whole, &tiling);
    Some(())
}

enum Tiling {
    Leaf,
    Cut(Cut, Box<[Tiling; 2]>),
}

fn apply(draft: &mut Draft, id: LeafId, tiling: &Tiling) {
    if let Tiling::Cut(cut, sides) = tiling {
        for ((half, _), side) in draft.split(id, cut.axis, cut.at).into_iter().zip(&**sides) {
            apply(draft, half, side);
        }
    }
}

/// `count` leaves, none over `fill_to`, if the best cut at each level leads there.
fn tile(
    rect: CellRect,
    depth: usize,
    load: &LeafLoad,
    count: usize,
    settings: &Settings,
) -> Option<Tiling> {
    if count == 1 {
        return (load.total() <= settings.fill_to).then_some(Tiling::Leaf);
    }
    let (cut, low_count) = best_cut(rect, load, count, settings).filter(|_| depth < MAX_DEPTH)?;
    let (low_rect, high_rect) = rect.cut(cut.axis, cut.at);
    let [low, high] = load.cut(cut.axis, cut.at);
    let low = tile(low_rect, depth + 1, &low, low_count, settings)?;
    let high = tile(high_rect, depth + 1, &high, count - low_count, settings)?;
    Some(Tiling::Cut(cut, Box::new([low, high])))
}

/// A cut, and how many of the leaves go below it. It is priced as a split is.
fn best_cut(
    rect: CellRect,
    load: &LeafLoad,
    count: usize,
    settings: &Settings,
) -> Option<(Cut, usize)> {
    let least = count.div_ceil(3);
    let mut best: Option<(f64, (Cut, usize))> = None;
    for axis in [Axis::X, Axis::Y] {
        let span = rect.span(axis);
        let first = span.start.saturating_add(settings.min_side_cells);
        let last = span.end.saturating_sub(settings.min_side_cells);
        let profile = Profile::new(rect, axis, load.cells().iter());
        for at in profile.cuts(first..=last) {
            let below = profile.below(at);
            let low_count = ((count as f64 * below / load.total()).round() as usize)
                .clamp(least, count - least);
            let fullest = f64::max(
                below / low_count as f64,
                (load.total() - below) / (count - low_count) as f64,
            );
            let cost = fullest * count as f64 / 2.0 + profile.band(at, settings.border_cells);
            if fullest <= settings.fill_to && best.is_none_or(|(lowest, _)| cost < lowest) {
                best = Some((cost, (Cut { axis, at }, low_count)));
            }
        }
    }
    best.map(|(_, choice)| choice)
}
