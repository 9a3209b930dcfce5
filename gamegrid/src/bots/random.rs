use std::ops::Range;

use gamegrid_world::{Pos, digest};

/// A stream of numbers that depends only on its seed.
pub(super) struct Random {
    seed: u64,
    draws: u64,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self { seed, draws: 0 }
    }

    /// A number in `range`, or its start if it is empty.
    pub fn within(&mut self, range: Range<i32>) -> i32 {
        self.draws += 1;
        let width = range.end.max(range.start).abs_diff(range.start);
        let draw = digest::words(&[self.seed, self.draws]);
        range.start.wrapping_add(((u128::from(draw) * u128::from(width)) >> 64) as i32)
    }

    /// A point of the square around the origin.
    pub fn around(&mut self, radius: i32) -> Pos {
        Pos::new(self.within(-radius..radius), self.within(-radius..radius))
    }
}
