//! Load by cell, and its sums along an axis.

use std::borrow::Cow;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{Axis, CellRect, LeafId};

/// The load of one cell, in the unit of [`Settings`](crate::Settings).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CellLoad {
    pub x: i32,
    pub y: i32,
    pub load: f64,
    /// No cut mirrors it, as with the load of an instance. A cell can have a load of each kind.
    #[serde(default)]
    pub is_enclosed: bool,
}

impl CellLoad {
    /// A load that a cut nearby mirrors.
    pub const fn new(x: i32, y: i32, load: f64) -> CellLoad {
        CellLoad { x, y, load, is_enclosed: false }
    }

    pub(super) fn along(&self, axis: Axis) -> i32 {
        axis.pick(self.x, self.y)
    }
}

/// The loaded cells of one leaf. Most leaves never change, so their reports are only borrowed.
#[derive(Default)]
pub(super) struct LeafLoad<'a> {
    cells: Cow<'a, [CellLoad]>,
    total: f64,
}

impl<'a> LeafLoad<'a> {
    pub fn from_report(rect: CellRect, report: &'a [CellLoad]) -> LeafLoad<'a> {
        let counts = |cell: &CellLoad| {
            rect.contains(cell.x, cell.y) && cell.load > 0.0 && cell.load.is_finite()
        };
        if report.iter().all(counts) {
            LeafLoad::new(report.into())
        } else {
            LeafLoad::new(report.iter().copied().filter(counts).collect())
        }
    }

    pub fn cells(&self) -> &[CellLoad] {
        &self.cells
    }

    pub fn total(&self) -> f64 {
        self.total
    }

    /// The loads below `at`, and from `at` upward.
    pub fn cut(&self, axis: Axis, at: i32) -> [LeafLoad<'a>; 2] {
        let mut cells = self.cells.to_vec();
        let mut below = 0;
        for index in 0..cells.len() {
            let is_below = cells[index].along(axis) < at;
            // Swapping every cell avoids a branch that unsorted reports make unpredictable.
            cells.swap(below, index);
            below += usize::from(is_below);
        }
        let high = cells.split_off(below);
        [cells, high].map(|cells| LeafLoad::new(cells.into()))
    }

    pub fn add(&mut self, cell: CellLoad) {
        self.cells.to_mut().push(cell);
        self.total += cell.load;
    }

    pub fn add_all(&mut self, other: &LeafLoad) {
        self.cells.to_mut().extend_from_slice(&other.cells);
        self.total += other.total;
    }

    fn new(cells: Cow<'a, [CellLoad]>) -> LeafLoad<'a> {
        let total = cells.iter().map(|cell| cell.load).sum();
        LeafLoad { cells, total }
    }
}

/// Load summed along one axis, to price any cut without visiting the cells again.
pub(super) struct Profile {
    /// Each loaded coordinate, ascending, with the load up to and including it.
    steps: Vec<(i32, f64)>,
    /// Of the enclosed loads among them, if there are any.
    enclosed: Option<Box<Profile>>,
}

impl Profile {
    /// Sums `cells`, all of which lie in `rect`.
    pub fn new<'a>(
        rect: CellRect,
        axis: Axis,
        cells: impl Iterator<Item = &'a CellLoad>,
    ) -> Profile {
        let mut enclosed = Vec::new();
        let cells = cells.inspect(|cell| {
            if cell.is_enclosed {
                enclosed.push(CellLoad::new(cell.x, cell.y, cell.load));
            }
        });
        let mut profile = Profile::sum(rect, axis, cells);
        if !enclosed.is_empty() {
            profile.enclosed = Some(Box::new(Profile::sum(rect, axis, enclosed.iter())));
        }
        profile
    }

    fn sum<'a>(rect: CellRect, axis: Axis, cells: impl Iterator<Item = &'a CellLoad>) -> Profile {
        /// Up to this width, a counter for each coordinate is cheaper than sorting.
        const MAX_COUNTED_CELLS: u32 = 4_096;

        let span = rect.span(axis);
        let width = span.end.abs_diff(span.start);
        let mut steps: Vec<(i32, f64)>;
        if width <= MAX_COUNTED_CELLS {
            let start = span.start;
            steps = span.map(|at| (at, 0.0)).collect();
            cells.for_each(|cell| steps[(cell.along(axis) - start) as usize].1 += cell.load);
            steps.retain(|&(_, load)| load > 0.0);
        } else {
            steps = cells.map(|cell| (cell.along(axis), cell.load)).collect();
            steps.sort_by_key(|&(at, _)| at);
            steps.dedup_by(|next, kept| {
                let same = next.0 == kept.0;
                if same {
                    kept.1 += next.1;
                }
                same
            });
        }
        let mut sum = 0.0;
        for (_, load) in &mut steps {
            sum += *load;
            *load = sum;
        }
        Profile { steps, enclosed: None }
    }

    pub fn below(&self, at: i32) -> f64 {
        let count = self.steps.partition_point(|&(step, _)| step < at);
        count.checked_sub(1).map_or(0.0, |last| self.steps[last].1)
    }

    /// The load that changes sides when a cut moves from one place to the other.
    pub fn between(&self, from: i32, to: i32) -> f64 {
        (self.below(to) - self.below(from)).abs()
    }

    /// The load that a cut at `at` would mirror, in both directions.
    pub fn band(&self, at: i32, border_cells: i32) -> f64 {
        let all = self.between(at.saturating_sub(border_cells), at.saturating_add(border_cells));
        all - self.enclosed.as_ref().map_or(0.0, |enclosed| enclosed.band(at, border_cells))
    }

    /// The cuts worth pricing within `allowed`: the middle and the ends of each gap in the load.
    ///
    /// The middle comes first and so wins a tie, which leaves both crowds room to move.
    pub fn cuts(&self, allowed: RangeInclusive<i32>) -> Vec<i32> {
        let mut cuts = Vec::new();
        for pair in self.steps.windows(2) {
            let (first, last) = (pair[0].0 + 1, pair[1].0);
            let middle = first.midpoint(last);
            let (first, last) = (first.max(*allowed.start()), last.min(*allowed.end()));
            if first <= last {
                cuts.extend([middle.clamp(first, last), first, last]);
            }
        }
        cuts.dedup();
        cuts
    }
}

/// A queue of leaves by load.
#[derive(Default)]
pub(super) struct HeaviestFirst(BinaryHeap<(u64, LeafId)>);

impl HeaviestFirst {
    pub fn push(&mut self, id: LeafId, load: f64) {
        // Positive floats order as their bits do.
        self.0.push((load.to_bits(), id));
    }

    pub fn pop(&mut self) -> Option<LeafId> {
        self.0.pop().map(|(_, id)| id)
    }
}
