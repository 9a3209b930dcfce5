//! Fits a track to an entity's positions, once for all the clients that see it.

use gamegrid_proto::client::{Track, VELOCITY_SCALE};
use gamegrid_world::{Pos, Rules, Tick};

#[derive(Debug)]
pub struct Motion {
    pub track: Track,
    /// Counts the moves that no step could have made.
    pub jumps: u8,
    last: Sample,
    /// Where the present straight run began. Positions are whole units, so only a long baseline
    /// gives the velocity's fraction.
    anchor: Sample,
}

impl Motion {
    pub fn new(tick: Tick, pos: Pos) -> Self {
        let last = Sample { tick, at: axes(pos) };
        Self { track: last.track([0; 3]), jumps: 0, last, anchor: last }
    }

    /// Notes that the entity was still where it was last seen at `tick`.
    #[inline]
    pub fn stayed_through(&mut self, tick: Tick) {
        self.last.tick = self.last.tick.max(tick);
    }

    #[inline]
    pub fn touch(&self) -> u64 {
        self.track.tick ^ self.last.tick
    }

    /// Takes the true position at `tick`, and says whether the track had to change.
    #[inline]
    pub fn observe(&mut self, tick: Tick, pos: Pos, rules: &Rules) -> bool {
        let sample = Sample { tick, at: axes(pos) };
        let last = std::mem::replace(&mut self.last, sample);
        let error = gap(self.track.at(tick), sample.at);
        let squared = error.iter().fold(0_u64, |sum, axis| sum.saturating_add(axis * axis));
        let off = squared > u64::from(rules.position_tolerance).pow(2);
        if off {
            self.track = sample.track(self.fit(last, sample, rules));
        }
        off
    }

    /// Stops the track where the entity was last seen, and says whether that changed it.
    pub fn halt(&mut self) -> bool {
        let moving = !self.track.is_still();
        if moving {
            (self.track, self.anchor) = (self.last.track([0; 3]), self.last);
        }
        moving
    }

    fn fit(&mut self, last: Sample, sample: Sample, rules: &Rules) -> [i32; 3] {
        let ticks = sample.tick.saturating_sub(last.tick);
        let [dx, dy, _] = gap(last.at, sample.at);
        let possible = u64::from(rules.max_step).saturating_mul(ticks);
        if ticks == 0 || dx.max(dy) > possible {
            // A rollback or a teleport moved it, which says nothing of its course.
            self.anchor = sample;
            if dx.max(dy) <= possible.saturating_add(u64::from(rules.max_step) * ROLLBACK_TICKS) {
                return self.track.velocity;
            }
            self.jumps = self.jumps.wrapping_add(1);
            return [0; 3];
        }
        let corrected = Sample { tick: self.track.tick, at: self.track.origin };
        let straight = |from: Sample| {
            from.tick <= corrected.tick
                && corrected.is_between(from, sample)
                && last.is_between(from, sample)
        };
        self.anchor =
            [self.anchor, corrected].into_iter().find(|from| straight(*from)).unwrap_or(last);
        self.anchor.velocity_to(sample)
    }
}

/// A move of more steps than this in one tick is shown as a jump.
const ROLLBACK_TICKS: u64 = 8;

#[derive(Clone, Copy, Debug)]
struct Sample {
    tick: Tick,
    at: [i32; 3],
}

impl Sample {
    fn track(self, velocity: [i32; 3]) -> Track {
        Track { tick: self.tick, origin: self.at, velocity }
    }

    /// `later` has a higher tick.
    fn velocity_to(self, later: Self) -> [i32; 3] {
        let ticks = (later.tick - self.tick) as f64;
        std::array::from_fn(|axis| {
            let distance = f64::from(later.at[axis]) - f64::from(self.at[axis]);
            (distance * VELOCITY_SCALE as f64 / ticks).round() as i32
        })
    }

    /// Whether only rounding keeps this off the line from `from` to `to`.
    fn is_between(self, from: Self, to: Self) -> bool {
        if self.tick < from.tick || to.tick <= self.tick {
            return false;
        }
        let share = (self.tick - from.tick) as f64 / (to.tick - from.tick) as f64;
        (0..3).all(|axis| {
            let (start, end) = (f64::from(from.at[axis]), f64::from(to.at[axis]));
            (start + (end - start) * share - f64::from(self.at[axis])).abs() < 1.0
        })
    }
}

#[inline]
pub fn axes(pos: Pos) -> [i32; 3] {
    [pos.x, pos.y, pos.z]
}

#[inline]
fn gap(a: [i32; 3], b: [i32; 3]) -> [u64; 3] {
    [a[0].abs_diff(b[0]).into(), a[1].abs_diff(b[1]).into(), a[2].abs_diff(b[2]).into()]
}
