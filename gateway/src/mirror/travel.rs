//! Bounds how far entities have moved, so that clients need not keep looking at distant ones.

use gamegrid_world::Pos;

/// No entity has walked further between two readings than the later `most` less the earlier
/// `least`, unless [`Odometer::walk`] refused one of its moves.
#[derive(Debug, Default)]
pub struct Odometer {
    /// In a lap each zone shows at most one tick.
    pub lap: u64,
    /// The sum of the longest ways of all earlier laps.
    pub least: u64,
    longest_way: u32,
}

/// How far one entity has walked in a lap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Way {
    lap: u64,
    length: u32,
}

impl Odometer {
    #[inline]
    pub fn most(&self) -> u64 {
        self.least + u64::from(self.longest_way)
    }

    pub fn start_lap(&mut self) {
        *self = Self { lap: self.lap + 1, least: self.most(), longest_way: 0 };
    }

    /// Counts a move, or returns false if it is more than a step could have made in this lap.
    #[inline]
    pub fn walk(&mut self, way: &mut Way, from: Pos, to: Pos, max_step: u32) -> bool {
        let before = if way.lap == self.lap { way.length } else { 0 };
        let length = before.saturating_add(distance_at_most(from, to));
        let is_step = length <= max_step + 1;
        if is_step {
            *way = Way { lap: self.lap, length };
            self.longest_way = self.longest_way.max(length);
        }
        is_step
    }
}

/// The distance, rounded up by at most one. Between layers it is `u32::MAX`.
#[inline]
pub fn distance_at_most(from: Pos, to: Pos) -> u32 {
    match from.distance_squared(to) {
        _ if from.layer != to.layer => u32::MAX,
        0 => 0,
        squared => ((squared as f64).sqrt() + 1.0) as u32,
    }
}
