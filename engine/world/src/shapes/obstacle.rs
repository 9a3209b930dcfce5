//! The Minkowski sum of two solids: the places at which the centre of one makes it overlap the other.
//!
//! That turns every question about two shapes into one about a point. Places count from the centre
//! of the solid that moves.

use super::{
    Shape, Solid,
    vector::{ONE, Vector},
};
use crate::{Angle, angle::UNIT};

pub struct Obstacle {
    centre: Vector,
    outline: Outline,
}

enum Outline {
    /// All within `radius` of a box, which may have no size.
    Rounded { sides: [Slab; 2], radius: i64 },
    /// The sum of two boxes.
    Polygon([Slab; 4]),
}

/// All that is less than `half` from the centre along `axis`.
#[derive(Clone, Copy)]
struct Slab {
    axis: Vector,
    half: i64,
}

/// A direction that leads inward by less than this only seems to, through rounding.
const TANGENT: i64 = UNIT >> 12;

impl Obstacle {
    pub fn new(mover: Solid, other: Solid) -> Self {
        let outline = match (mover.shape, other.shape) {
            (Shape::Box { .. }, Shape::Box { .. }) => {
                let ([a, b], [c, d]) = (sides(mover), sides(other));
                let all = [a, b, c, d];
                let shadow = |side: &Slab, axis| side.axis.times(side.half).along(axis).abs();
                let half = |axis| all.iter().map(|side| shadow(side, axis)).sum();
                Outline::Polygon(all.map(|Slab { axis, .. }| Slab { axis, half: half(axis) }))
            }
            (Shape::Box { .. }, _) => {
                Outline::Rounded { sides: sides(mover), radius: radius(other) }
            }
            _ => Outline::Rounded { sides: sides(other), radius: radius(mover) + radius(other) },
        };
        Self { centre: Vector::between(mover.pos, other.pos), outline }
    }

    /// How deep `point` is inside, which is negative outside, and the shortest way out.
    pub fn depth(&self, point: Vector) -> (i64, Vector) {
        let point = point - self.centre;
        match &self.outline {
            Outline::Polygon(slabs) => least_depth(slabs, point),
            Outline::Rounded { sides, radius } => match least_depth(sides, point) {
                (depth, normal) if depth >= 0 => (depth + radius, normal),
                _ => {
                    let [(x, forward), (y, sideways)] = sides.map(|side| side.depth(point));
                    let beyond = Vector(-x.min(0), -y.min(0));
                    let Vector(x, y) = beyond.direction();
                    (radius - beyond.length(), forward.times(x) + sideways.times(y))
                }
            },
        }
    }

    /// How far a point gets from `from`, if it is stopped within `length`.
    pub fn block(&self, from: Vector, direction: Vector, length: i64) -> Option<i64> {
        match self.depth(from) {
            (depth, normal) if depth > 0 => (direction.along(normal) < -TANGENT).then_some(0),
            _ => self.entry(from, direction, length),
        }
    }

    /// How far a point that is not inside goes before it enters, if it does within `length`.
    pub fn entry(&self, from: Vector, direction: Vector, length: i64) -> Option<i64> {
        let from = from - self.centre;
        let distance = match self.outline {
            Outline::Polygon(slabs) => enter_slabs(&slabs, from, direction),
            Outline::Rounded { sides: [a, b], radius } => {
                let grown = |side: Slab| Slab { half: side.half + radius, ..side };
                let boxes = [[grown(a), b], [a, grown(b)]];
                let (forward, sideways) = (a.axis.times(a.half), b.axis.times(b.half));
                let ends = [from + forward, from - forward];
                let corners = ends.into_iter().flat_map(|end| [end + sideways, end - sideways]);
                let flat = boxes.iter().map(|slabs| enter_slabs(slabs, from, direction));
                let round = corners.map(|from| enter_circle(radius, from, direction));
                flat.chain(round).flatten().min()
            }
        };
        distance.filter(|distance| *distance < length)
    }
}

impl Slab {
    fn depth(self, point: Vector) -> (i64, Vector) {
        let along = point.along(self.axis);
        (self.half - along.abs(), if along < 0 { Vector::ZERO - self.axis } else { self.axis })
    }
}

/// Those of a circle have no size, and are not turned, which would only add rounding.
fn sides(solid: Solid) -> [Slab; 2] {
    let (length, width, heading) = match solid.shape {
        Shape::Box { length, width } => (length, width, solid.heading),
        Shape::Circle { .. } => (0, 0, Angle::ZERO),
    };
    let slab = |axis, size: u32| Slab { axis, half: i64::from(size) * ONE / 2 };
    let forward = Vector::facing(heading);
    [slab(forward, length), slab(forward.across(), width)]
}

fn radius(solid: Solid) -> i64 {
    match solid.shape {
        Shape::Circle { radius } => i64::from(radius) * ONE,
        Shape::Box { .. } => 0,
    }
}

fn least_depth(slabs: &[Slab], point: Vector) -> (i64, Vector) {
    let depths = slabs.iter().map(|slab| slab.depth(point));
    depths.min_by_key(|(depth, _)| *depth).expect("an outline has sides")
}

fn enter_slabs(slabs: &[Slab], from: Vector, direction: Vector) -> Option<i64> {
    let (mut enters, mut leaves) = (0, i128::from(i64::MAX));
    for &Slab { axis, half } in slabs {
        let (start, rate) = (from.along(axis), i128::from(direction.along(axis)));
        if rate != 0 {
            let [a, b] =
                [-half, half].map(|edge| i128::from(edge - start) * i128::from(UNIT) / rate);
            (enters, leaves) = (a.min(b).max(enters), a.max(b).min(leaves));
        } else if start.abs() >= half {
            return None;
        }
    }
    (enters < leaves).then_some(enters as i64)
}

fn enter_circle(radius: i64, from: Vector, direction: Vector) -> Option<i64> {
    let (nearest, aside) = (-from.along(direction), from.along(direction.across()));
    let chord = i128::from(radius).pow(2) - i128::from(aside).pow(2);
    (chord > 0 && nearest > 0).then(|| (nearest - chord.isqrt() as i64).max(0))
}
