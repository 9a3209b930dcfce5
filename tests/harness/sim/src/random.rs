use std::ops::Range;

use gamegrid_world::digest;

/// The one source of chance in a run.
#[derive(Clone, Debug)]
pub struct Random {
    seed: u64,
    draws: u64,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self { seed, draws: 0 }
    }

    pub fn draw(&mut self) -> u64 {
        self.draws += 1;
        digest::words(&[self.seed, self.draws])
    }

    /// The range's start if it is empty.
    pub fn range(&mut self, range: Range<u64>) -> u64 {
        range.start + self.draw() % range.end.saturating_sub(range.start).max(1)
    }

    /// Never true if `n` is 0.
    pub fn one_in(&mut self, n: u64) -> bool {
        n > 0 && self.range(0..n) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.range(0..choices.len() as u64) as usize]
    }
}
