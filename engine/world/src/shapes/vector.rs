//! Fixed-point vectors. A length of one unit is [`ONE`], and a direction has the length [`UNIT`].

use std::ops::{Add, Sub};

use crate::{
    Angle, Pos,
    angle::{UNIT, UNIT_BITS},
};

pub const ONE: i64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vector(pub i64, pub i64);

impl Vector {
    pub const ZERO: Self = Self(0, 0);

    pub fn between(from: Pos, to: Pos) -> Self {
        let gap = |from: i32, to: i32| (i64::from(to) - i64::from(from)) * ONE;
        Self(gap(from.x, to.x), gap(from.y, to.y))
    }

    pub fn facing(heading: Angle) -> Self {
        let (cos, sin) = heading.unit();
        Self(cos, sin)
    }

    pub fn square(self) -> i128 {
        i128::from(self.0).pow(2) + i128::from(self.1).pow(2)
    }

    pub fn length(self) -> i64 {
        self.square().isqrt() as i64
    }

    /// That of no vector is no vector.
    pub fn direction(self) -> Self {
        let length = i128::from(self.length().max(1));
        let part = |it: i64| (i128::from(it) * i128::from(UNIT) / length) as i64;
        Self(part(self.0), part(self.1))
    }

    /// A quarter turn on.
    pub fn across(self) -> Self {
        Self(-self.1, self.0)
    }

    /// How far it goes in `direction`.
    pub fn along(self, direction: Self) -> i64 {
        let product = |a: i64, b: i64| i128::from(a) * i128::from(b);
        unscale(product(self.0, direction.0) + product(self.1, direction.1))
    }

    /// Of a direction: the vector of that length.
    pub fn times(self, length: i64) -> Self {
        let part = |it: i64| unscale(i128::from(it) * i128::from(length));
        Self(part(self.0), part(self.1))
    }

    /// To the nearest whole units.
    pub fn rounded(self) -> Self {
        self.whole_neighbors()[0]
    }

    /// The four vectors of whole units around it, nearest first.
    pub fn whole_neighbors(self) -> [Self; 4] {
        let low = Self(self.0.div_euclid(ONE) * ONE, self.1.div_euclid(ONE) * ONE);
        let mut all = [(0, 0), (ONE, 0), (0, ONE), (ONE, ONE)].map(|(x, y)| low + Self(x, y));
        all.sort_by_key(|each| (*each - self).square());
        all
    }

    pub fn added_to(self, pos: Pos) -> Pos {
        let sum = |from: i32, by: i64| {
            (i64::from(from) + by / ONE).clamp(i32::MIN.into(), i32::MAX.into()) as i32
        };
        Pos { x: sum(pos.x, self.0), y: sum(pos.y, self.1), ..pos }
    }
}

fn unscale(product: i128) -> i64 {
    ((product + i128::from(UNIT / 2)) >> UNIT_BITS) as i64
}

impl Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1)
    }
}
