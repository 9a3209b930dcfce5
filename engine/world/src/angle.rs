//! Directions, and the integer trigonometry that makes them the same on every machine.

use std::ops::{Add, AddAssign, Neg, Sub};

use serde::{Deserialize, Serialize};

/// A direction or a turn, in 65,536ths of a circle. 0 points along x, and a quarter along y.
/// Sums wrap.
///
/// ```
/// # use gamegrid_world as gamegrid;
/// use gamegrid::Angle;
///
/// assert_eq!(Angle::from_degrees(90).rotate(100, 0), (0, 100));
/// assert_eq!(Angle::of(-5, -5), Angle::from_degrees(225));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Angle(pub u16);

/// The length of a unit vector.
pub(crate) const UNIT: i64 = 1 << UNIT_BITS;
pub(crate) const UNIT_BITS: u32 = 30;

const QUARTER: u16 = 1 << 14;
/// A quarter turn in radians, times [`UNIT`].
const HALF_PI: i64 = 1_686_629_713;

impl Angle {
    /// Along x.
    pub const ZERO: Self = Self(0);

    /// The nearest angle to so many degrees, of any sign and size.
    pub const fn from_degrees(degrees: i32) -> Self {
        Self(((degrees.rem_euclid(360) * 65_536 + 180) / 360) as u16)
    }

    /// The direction of a vector. That of no vector is 0.
    pub fn of(dx: i32, dy: i32) -> Self {
        let (x, y) = (i64::from(dx).abs(), i64::from(dy).abs());
        let beyond = |angle: u16| x * sine(angle) - y * sine(QUARTER - angle);
        let (mut low, mut high) = (0, QUARTER);
        while high - low > 1 {
            let middle = low.midpoint(high);
            (low, high) = if beyond(middle) < 0 { (middle, high) } else { (low, middle) };
        }
        let acute = Self(if beyond(low).abs() <= beyond(high).abs() { low } else { high });
        let upper = if dx < 0 { Self(2 * QUARTER) - acute } else { acute };
        if dy < 0 { -upper } else { upper }
    }

    /// Turns a vector by this angle, to the nearest whole units.
    pub fn rotate(self, x: i32, y: i32) -> (i32, i32) {
        if self == Self::ZERO {
            return (x, y);
        }
        let ((cos, sin), x, y) = (self.unit(), i64::from(x), i64::from(y));
        let round = |scaled: i64| {
            ((scaled + UNIT / 2) >> UNIT_BITS).clamp(i32::MIN.into(), i32::MAX.into()) as i32
        };
        (round(x * cos - y * sin), round(x * sin + y * cos))
    }

    /// The angle on the shorter way to `target` that is at most `turn` from this one.
    #[must_use]
    pub fn toward(self, target: Self, turn: Self) -> Self {
        let limit = i32::from(turn.0);
        self + Self((target - self).signed().clamp(-limit, limit) as u16)
    }

    /// From -32,768 to 32,767.
    pub(crate) fn signed(self) -> i32 {
        (self.0 as i16).into()
    }

    /// The cosine and the sine, times [`UNIT`].
    pub(crate) fn unit(self) -> (i64, i64) {
        let rest = self.0 % QUARTER;
        let (cos, sin) = (sine(QUARTER - rest), sine(rest));
        [(cos, sin), (-sin, cos), (-cos, -sin), (sin, -cos)][usize::from(self.0 / QUARTER)]
    }

    /// How far a point at `radius` from the centre travels in this turn, rounded up.
    pub(crate) fn arc(self, radius: u32) -> u64 {
        let radians = u128::from(self.signed().unsigned_abs()) * HALF_PI as u128;
        (radians * u128::from(radius)).div_ceil(u128::from(QUARTER) << UNIT_BITS) as u64
    }
}

/// Of at most a quarter turn, by its Taylor series.
fn sine(angle: u16) -> i64 {
    if angle == QUARTER {
        return UNIT;
    }
    let x = i64::from(angle) * HALF_PI / i64::from(QUARTER);
    let square = (x * x) >> UNIT_BITS;
    let next = |sum: i64, divisor: i64| UNIT - ((square * sum) >> UNIT_BITS) / divisor;
    let series =
        [14 * 15, 12 * 13, 10 * 11, 8 * 9, 6 * 7, 4 * 5, 2 * 3].into_iter().fold(UNIT, next);
    ((x * series) >> UNIT_BITS).min(UNIT)
}

impl Add for Angle {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl AddAssign for Angle {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Angle {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

impl Neg for Angle {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0.wrapping_neg())
    }
}
