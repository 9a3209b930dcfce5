//! Rectangles of cells.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The cells with `x0 <= x < x1` and `y0 <= y < y1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CellRect {
    pub x0: i32,
    pub y0: i32,
    pub x1: i32,
    pub y1: i32,
}

/// The coordinate that a cut compares: a cut on `X` runs along the y axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Axis {
    X,
    Y,
}

impl CellRect {
    pub fn contains(self, x: i32, y: i32) -> bool {
        (self.x0..self.x1).contains(&x) && (self.y0..self.y1).contains(&y)
    }

    pub fn is_empty(self) -> bool {
        self.x0 >= self.x1 || self.y0 >= self.y1
    }

    /// The coordinates that the rectangle covers on `axis`.
    pub fn span(self, axis: Axis) -> Range<i32> {
        axis.pick(self.x0..self.x1, self.y0..self.y1)
    }

    /// The parts below `at`, and from `at` upward.
    pub fn cut(self, axis: Axis, at: i32) -> (CellRect, CellRect) {
        let Range { start, end } = self.span(axis);
        (self.with_span(axis, start..at), self.with_span(axis, at..end))
    }

    pub(crate) fn with_span(self, axis: Axis, Range { start, end }: Range<i32>) -> CellRect {
        match axis {
            Axis::X => CellRect { x0: start, x1: end, ..self },
            Axis::Y => CellRect { y0: start, y1: end, ..self },
        }
    }

    pub(crate) fn has_edge(self, axis: Axis, at: i32) -> bool {
        let span = self.span(axis);
        span.start == at || span.end == at
    }
}

impl fmt::Display for CellRect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "x {}..{} y {}..{}", self.x0, self.x1, self.y0, self.y1)
    }
}

impl Axis {
    pub(crate) fn other(self) -> Axis {
        self.pick(Axis::Y, Axis::X)
    }

    pub(crate) fn pick<T>(self, x: T, y: T) -> T {
        match self {
            Axis::X => x,
            Axis::Y => y,
        }
    }
}
