//! Cures an overload without a new slot, by moving one of the cuts around the leaf.

use std::ops::RangeInclusive;

use super::draft::{Draft, MAX_LEAVES_ON_SEAM, facing};
use super::load::{LeafLoad, Profile};
use crate::tree::Seam;
use crate::{Leaf, LeafId, Settings};

/// Bounds the time that a plan takes. Further overloads are split, which is quicker to plan.
pub(super) const MAX_PER_PLAN: usize = 32;

/// Applies the best shift that brings a leaf down to `ceiling` and lifts no other above it.
///
/// Returns whether there was one.
pub(super) fn cure(draft: &mut Draft, id: LeafId, ceiling: f64, settings: &Settings) -> bool {
    let best = draft
        .tree()
        .seams(id)
        .filter_map(|seam| Some((best_move(draft, id, &seam, ceiling, settings)?, seam)))
        .min_by(|(a, _), (b, _)| a.cost.total_cmp(&b.cost));
    if let Some((chosen, seam)) = &best {
        draft.shift(seam, chosen.to);
    }
    best.is_some()
}

struct Move {
    to: i32,
    /// The heaviest leaf that results, plus the load that moves, plus what the mirrored band gains.
    cost: f64,
}

fn best_move(
    draft: &Draft,
    id: LeafId,
    seam: &Seam,
    ceiling: f64,
    settings: &Settings,
) -> Option<Move> {
    if seam.near.len() + seam.far.len() > MAX_LEAVES_ON_SEAM {
        return None;
    }
    let (donors, heirs) = (with_loads(draft, &seam.near)?, with_loads(draft, &seam.far)?);
    let overloaded = donors.iter().position(|(leaf, _)| leaf.id == id)?;
    let (leaf, load) = donors[overloaded];
    let room: f64 = heirs.iter().map(|(_, load)| (ceiling - load.total()).max(0.0)).sum();
    if room < load.total() - ceiling {
        return None;
    }

    let own: Vec<Profile> = (donors.iter().chain(&heirs))
        .map(|(leaf, load)| Profile::new(leaf.rect, seam.axis, load.cells().iter()))
        .collect();
    let band = |at| own.iter().map(|own| own.band(at, settings.border_cells)).sum::<f64>();
    let allowed = reach(seam, settings.min_side_cells);
    let widest = seam.near.iter().fold(leaf.rect, |rect, donor| {
        let (a, b) = (rect.span(seam.axis), donor.rect.span(seam.axis));
        rect.with_span(seam.axis, a.start.min(b.start)..a.end.max(b.end))
    });
    let gains: Vec<Profile> = (heirs.iter())
        .map(|(heir, _)| {
            let cells = donors.iter().flat_map(|(_, load)| facing(heir, seam, load));
            Profile::new(widest, seam.axis, cells)
        })
        .collect();

    let mirrored_now = band(seam.at);
    let price = |to: i32| {
        let relief = own[overloaded].between(seam.at, to);
        let mut peak = load.total() - relief;
        for ((_, heir), gain) in heirs.iter().zip(&gains) {
            let gained = gain.between(seam.at, to);
            if gained > 0.0 {
                peak = peak.max(heir.total() + gained);
            }
        }
        if peak > ceiling {
            return None;
        }
        let added = band(to) - mirrored_now;
        (relief > settings.mirror_cost * added).then_some(Move { to, cost: peak + added + relief })
    };
    let moves = own[overloaded].cuts(allowed).into_iter().filter_map(price);
    moves.min_by(|a, b| a.cost.total_cmp(&b.cost))
}

/// `None` if one of the leaves has no report.
fn with_loads<'a>(draft: &'a Draft, leaves: &[Leaf]) -> Option<Vec<(Leaf, &'a LeafLoad<'a>)>> {
    leaves.iter().map(|leaf| Some((*leaf, draft.load(leaf.id)?))).collect()
}

/// Where the cut may go without making a leaf on its near side too narrow.
fn reach(seam: &Seam, min_side_cells: i32) -> RangeInclusive<i32> {
    let spans = seam.near.iter().map(|leaf| leaf.rect.span(seam.axis));
    if seam.near_is_low {
        let start = spans.map(|span| span.start).fold(i32::MIN, i32::max);
        start.saturating_add(min_side_cells)..=seam.at - 1
    } else {
        let end = spans.map(|span| span.end).fold(i32::MAX, i32::min);
        seam.at + 1..=end.saturating_sub(min_side_cells)
    }
}
