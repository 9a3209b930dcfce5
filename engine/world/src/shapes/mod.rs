//! Circles and boxes: overlaps, rays and sliding, all in integers.
//!
//! Nothing here needs a world, so a game can use it on the walls of its map too. Height is ignored,
//! and shapes that only touch do not overlap.

mod obstacle;
mod vector;

use serde::{Deserialize, Serialize};

use self::{
    obstacle::Obstacle,
    vector::{ONE, Vector},
};
use crate::{Angle, Pos};

/// An outline around a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Shape {
    /// A circle. With a radius of 0 it is a point.
    Circle {
        /// From its centre to its edge.
        radius: u32,
    },
    /// A rectangle that turns with its heading.
    Box {
        /// Its whole size along its heading.
        length: u32,
        /// Its whole size across.
        width: u32,
    },
}

/// What queries and rays find of an entity: see [`Game::collider`](crate::Game::collider).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Collider {
    /// Around the entity's position, and turned by its heading.
    pub shape: Shape,
    /// Bits of the game's choosing. A query finds the entity if its mask has one of them.
    pub kinds: u32,
}

/// A shape in its place.
///
/// ```
/// # use gamegrid_world as gamegrid;
/// use gamegrid::{Pos, Shape};
///
/// let wall = Shape::Box { length: 1_000, width: 20 }.at(Pos::new(500, 100));
/// let hit = wall.ray(Pos::new(300, 0), Pos::new(300, 500)).unwrap();
/// assert_eq!((hit.pos, hit.distance), (Pos::new(300, 90), 90));
///
/// let walker = Shape::Circle { radius: 30 }.at(Pos::new(300, 40));
/// assert!(!walker.overlaps(wall));
/// assert_eq!(walker.slide(Pos::new(350, 90), [wall]), Pos::new(350, 60));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Solid {
    /// Its outline.
    pub shape: Shape,
    /// Its centre. Solids on different layers never meet.
    pub pos: Pos,
    /// How it is turned.
    pub heading: Angle,
}

/// Where a ray enters a solid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hit {
    /// The nearest whole place to it, at the height of the ray's start.
    pub pos: Pos,
    /// From the ray's start, or 0 if that is inside.
    pub distance: u32,
    /// The way that the surface faces there.
    pub normal: Angle,
}

/// Enough for a corner between three solids.
const MAX_CONTACTS: usize = 4;
/// A mover stays this far from what it has met, so that rounding never catches it on a seam.
const SKIN: i64 = ONE / 256;
/// An overlap of up to this depth comes of rounding, and is undone.
const ROUNDING_DEPTH: i64 = 2 * ONE;

impl Shape {
    /// A circle with no size.
    pub const POINT: Self = Self::Circle { radius: 0 };

    /// This shape around `pos`, not turned.
    pub const fn at(self, pos: Pos) -> Solid {
        Solid { shape: self, pos, heading: Angle::ZERO }
    }

    /// No part of it is further from its centre.
    pub(crate) fn extent(self) -> u32 {
        match self {
            Self::Circle { radius } => radius,
            Self::Box { length, width } => length.div_ceil(2).saturating_add(width.div_ceil(2)),
        }
    }
}

impl Collider {
    /// The mask that finds every collider. A [broadcast](crate::Ctx::broadcast) with it also
    /// reaches the entities that have none.
    pub const ANY: u32 = u32::MAX;

    /// A collider with these fields.
    pub const fn new(shape: Shape, kinds: u32) -> Self {
        Self { shape, kinds }
    }

    pub(crate) fn matches(self, mask: u32) -> bool {
        self.kinds & mask != 0 || mask == Self::ANY
    }
}

impl Solid {
    /// The same with another heading.
    #[must_use]
    pub const fn turned(self, heading: Angle) -> Self {
        Self { heading, ..self }
    }

    /// Whether `pos` is inside.
    pub fn contains(self, pos: Pos) -> bool {
        self.overlaps(Shape::POINT.at(pos))
    }

    /// Whether the two share any area.
    pub fn overlaps(self, other: Self) -> bool {
        self.obstacle(other, 0).is_some_and(|obstacle| obstacle.depth(Vector::ZERO).0 > 0)
    }

    /// Where the straight line from `from` to `to` enters it, if it does.
    pub fn ray(self, from: Pos, to: Pos) -> Option<Hit> {
        let way = Vector::between(from, to);
        let obstacle = Shape::POINT.at(from).obstacle(self, way.length())?;
        let distance = match obstacle.depth(Vector::ZERO) {
            (depth, _) if depth > 0 => 0,
            _ => obstacle.entry(Vector::ZERO, way.direction(), way.length())?,
        };
        let point = way.direction().times(distance);
        let Vector(x, y) = obstacle.depth(point).1;
        let (normal, distance) =
            (Angle::of(x as i32, y as i32), ((distance + ONE / 2) / ONE) as u32);
        Some(Hit { pos: point.rounded().added_to(from), distance, normal })
    }

    /// Where it gets to on its way to `target`, if it slides along what blocks it.
    ///
    /// It passes through nothing, however thin. It can leave a solid that it already overlaps, and
    /// cannot go deeper into it.
    pub fn slide(self, target: Pos, blockers: impl IntoIterator<Item = Self>) -> Pos {
        let way = Vector::between(self.pos, target);
        let near = |other| self.obstacle(other, way.length() + ROUNDING_DEPTH);
        let obstacles: Vec<_> = blockers.into_iter().filter_map(near).collect();
        let is_free = |place: &Vector| {
            let fits = |it: &Obstacle| it.depth(*place).0 <= it.depth(Vector::ZERO).0.max(0);
            place.square() <= way.square() && obstacles.iter().all(fits)
        };
        let stops = stops(way, &obstacles).into_iter().rev();
        let end = stops.flat_map(Vector::whole_neighbors).find(is_free).unwrap_or(Vector::ZERO);
        Pos { z: target.z, ..end.added_to(self.pos) }
    }

    /// What `other` is to this one's centre, unless they cannot meet within a move of `travel`.
    fn obstacle(self, other: Self, travel: i64) -> Option<Obstacle> {
        let extents = self.shape.extent().saturating_add(other.shape.extent());
        let reach = extents.saturating_add((travel / ONE + 1).try_into().unwrap_or(u32::MAX));
        self.pos.within(reach, other.pos).then(|| Obstacle::new(self, other))
    }
}

/// The places where a point that wants to go `way` turns, and where it ends.
fn stops(way: Vector, obstacles: &[Obstacle]) -> Vec<Vector> {
    let mut at = obstacles.iter().fold(Vector::ZERO, |at, obstacle| match obstacle.depth(at) {
        (depth @ 1..=ROUNDING_DEPTH, normal) => at + normal.times(depth + SKIN),
        _ => at,
    });
    let (mut left, mut stops) = (way - at, Vec::new());
    for _ in 0..MAX_CONTACTS {
        let (direction, length) = (left.direction(), left.length());
        let contacts =
            obstacles.iter().filter_map(|it| Some((it.block(at, direction, length)?, it)));
        let Some((distance, obstacle)) = contacts.min_by_key(|(distance, _)| *distance) else {
            stops.push(at + left);
            break;
        };
        at = at + direction.times(distance);
        let (normal, rest) = (obstacle.depth(at).1, direction.times(length - distance));
        (at, left) = (at + normal.times(SKIN), rest - normal.times(rest.along(normal).min(0)));
        stops.push(at);
        if left.along(way.direction()) <= 0 {
            break;
        }
    }
    stops
}
