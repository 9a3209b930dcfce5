//! Fits a track to an entity's positions, once for all the clients that see it.

use gamegrid_proto::client::{Track, VELOCITY_SCALE};
use gamegrid_world::{Pos, Rules, Tick};

#[derive(Debug)]
pub struct Motion {
    pub track: Track,
    /// Counts the moves that no step could have made.
    pub jumps: u8,
    last: Sample,
    /// The velocity with which it got there.
    course: [i32; 3],
}

impl Motion {
    pub fn new(tick: Tick, pos: Pos) -> Self {
        let last = Sample { tick, at: axes(pos) };
        Self { track: last.track([0; 3]), jumps: 0, last, course: [0; 3] }
    }

    /// Notes that the entity was still where it was last seen at `tick`.
    #[inline]
    pub fn stayed_through(&mut self, tick: Tick) {
        if self.last.tick < tick {
            (self.last.tick, self.course) = (tick, [0; 3]);
        }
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
        let has_jumped = self.note_course(last, rules.max_step);
        let error = gap(self.track.at(tick), sample.at);
        let squared = error.iter().fold(0_u64, |sum, axis| sum.saturating_add(axis * axis));
        let off = squared > u64::from(rules.position_tolerance).pow(2);
        if off {
            self.jumps = self.jumps.wrapping_add(has_jumped.into());
            self.track = self.fit(self.track, tick);
        }
        off
    }

    /// Stops the track where the entity was last seen, and says whether that changed it.
    pub fn halt(&mut self) -> bool {
        let moving = !self.track.is_still();
        if moving {
            (self.track, self.course) = (self.last.track([0; 3]), [0; 3]);
        }
        moving
    }

    /// The track that follows `old` through the entity's position at `tick`. If it can be, it is one
    /// that a nudge makes.
    #[inline]
    pub fn fit(&self, old: Track, tick: Tick) -> Track {
        let course = if self.last.tick < tick { [0; 3] } else { self.course };
        let is_within = |units: u64, velocity| {
            gap(velocity, course).into_iter().all(|gap| gap <= units * VELOCITY_SCALE as u64)
        };
        let now = Sample { tick, at: self.last.at };
        let nudged = old.nudged(tick, old.offset_to(tick, now.at));
        if is_within(2, nudged.velocity) {
            return nudged;
        }
        // Positions are whole units, so only a long baseline gives the velocity's fraction.
        let start = Sample { tick: old.tick, at: old.origin };
        let average = (start.tick < tick).then(|| start.velocity_to(now));
        now.track(average.filter(|average| is_within(1, *average)).unwrap_or(course))
    }

    /// Returns whether the move from `before` is a jump.
    #[inline]
    fn note_course(&mut self, before: Sample, max_step: u32) -> bool {
        let ticks = self.last.tick.saturating_sub(before.tick);
        let [dx, dy, _] = gap(before.at, self.last.at);
        let possible = u64::from(max_step).saturating_mul(ticks);
        let has_jumped = dx.max(dy) > possible.saturating_add(u64::from(max_step) * ROLLBACK_TICKS);
        if has_jumped {
            self.course = [0; 3];
        } else if ticks > 0 && dx.max(dy) <= possible {
            self.course = before.velocity_to(self.last);
        }
        // Otherwise a rollback moved it, which says nothing of its course.
        has_jumped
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
    #[inline]
    fn velocity_to(self, later: Self) -> [i32; 3] {
        let way = |axis: usize| i64::from(later.at[axis]) - i64::from(self.at[axis]);
        let scaled: [i64; 3] = std::array::from_fn(|axis| way(axis) * VELOCITY_SCALE);
        match later.tick - self.tick {
            1 => scaled.map(|way| way as i32),
            ticks => scaled.map(|way| (way as f64 / ticks as f64).round() as i32),
        }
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
