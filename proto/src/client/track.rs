//! Dead reckoning in integers, so that a gateway knows exactly what each client shows.

/// A velocity counts this many parts of a unit per tick.
pub const VELOCITY_SCALE: i64 = 64;
/// A track stands still after this many ticks, which keeps every product exact in a double.
const MAX_ELAPSED_TICKS: u64 = 1 << 20;

/// The largest offset on any axis that a nudge takes for drift.
const MAX_DRIFT: u32 = 2;

/// A straight line through x, y and z.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Track {
    /// When the entity is at `origin`.
    pub tick: u64,
    pub origin: [i32; 3],
    pub velocity: [i32; 3],
}

/// The difference between two tracks. All of its arithmetic wraps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Correction {
    /// How long before the update's tick the new track starts.
    pub age: i32,
    pub offset: [i32; 3],
    pub velocity_change: [i32; 3],
}

impl Track {
    /// The position at `tick`. Before the track starts, that is its origin.
    #[inline]
    pub fn at(&self, tick: u64) -> [i32; 3] {
        let elapsed = tick.saturating_sub(self.tick).min(MAX_ELAPSED_TICKS) as i64;
        let axis = |origin: i32, velocity: i32| {
            let scaled = i64::from(velocity) * elapsed + VELOCITY_SCALE / 2;
            origin.wrapping_add((scaled >> VELOCITY_SCALE.trailing_zeros()) as i32)
        };
        let ([x, y, z], [vx, vy, vz]) = (self.origin, self.velocity);
        [axis(x, vx), axis(y, vy), axis(z, vz)]
    }

    #[inline]
    pub fn is_still(&self) -> bool {
        self.velocity == [0; 3]
    }

    /// The track that `correction` makes of this one in the update of `tick`.
    #[must_use]
    #[inline]
    pub fn corrected(&self, tick: u64, correction: &Correction) -> Self {
        let start = tick.saturating_add_signed(-i64::from(correction.age));
        Self {
            tick: start,
            origin: sum(self.at(start), correction.offset),
            velocity: sum(self.velocity, correction.velocity_change),
        }
    }

    /// The track that lies `offset` from this one at `tick`, and has the velocity that got it there.
    ///
    /// A small offset has built up since the track's start, and gives the velocity's fraction. A
    /// larger one came in the last tick.
    #[must_use]
    #[inline]
    pub fn nudged(&self, tick: u64, offset: [i32; 3]) -> Self {
        let is_drift = offset.iter().all(|axis| axis.unsigned_abs() <= MAX_DRIFT);
        let age = tick.saturating_sub(self.tick).clamp(1, MAX_ELAPSED_TICKS);
        let ticks = if is_drift && !self.is_still() { age } else { 1 };
        let origin = sum(self.at(tick), offset);
        let way = difference(origin, self.at(tick.saturating_sub(ticks)));
        let speed = |way: i32| match ticks {
            1 => way.wrapping_mul(VELOCITY_SCALE as i32),
            _ => (i64::from(way) * VELOCITY_SCALE / ticks as i64) as i32,
        };
        Self { tick, origin, velocity: way.map(speed) }
    }

    /// How far `position` lies from the track at `tick`.
    #[inline]
    pub fn offset_to(&self, tick: u64, position: [i32; 3]) -> [i32; 3] {
        difference(position, self.at(tick))
    }

    /// What makes this track run like `target`, in the update of `tick`.
    #[inline]
    pub fn correction_to(&self, tick: u64, target: &Self) -> Correction {
        let age = i32::try_from(i128::from(tick) - i128::from(target.tick));
        let (start, age) = match age {
            Ok(age) if !target.is_still() => (target.tick, age),
            _ => (tick, 0),
        };
        Correction {
            age,
            offset: difference(target.at(start), self.at(start)),
            velocity_change: difference(target.velocity, self.velocity),
        }
    }
}

#[inline]
fn sum(a: [i32; 3], b: [i32; 3]) -> [i32; 3] {
    [a[0].wrapping_add(b[0]), a[1].wrapping_add(b[1]), a[2].wrapping_add(b[2])]
}

#[inline]
fn difference(a: [i32; 3], b: [i32; 3]) -> [i32; 3] {
    [a[0].wrapping_sub(b[0]), a[1].wrapping_sub(b[1]), a[2].wrapping_sub(b[2])]
}
