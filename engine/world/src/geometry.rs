use serde::{Deserialize, Serialize};

use crate::sites::NEW_INSTANCE;

/// A place in the world, in whole units of the game's choosing, such as centimetres.
///
/// Distances count `x` and `y` only. Entities on different layers never see each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pos {
    /// The dungeon, instance or floor. The open world is usually layer 0.
    pub layer: u32,
    /// From 0 to just under the world's width.
    pub x: i32,
    /// From 0 to just under the world's height.
    pub y: i32,
    /// Height. The engine carries it and does not look at it.
    pub z: i32,
}

impl Pos {
    /// A place on layer 0 at height 0.
    #[inline]
    pub const fn new(x: i32, y: i32) -> Self {
        Self { layer: 0, x, y, z: 0 }
    }

    /// The same place on another layer.
    #[must_use]
    #[inline]
    pub const fn on_layer(self, layer: u32) -> Self {
        Self { layer, ..self }
    }

    /// The same place in an [instance](crate::Rules::instances) that does not exist yet. An entity
    /// that teleports there, or is created there, opens one, and learns its layer from its position.
    #[must_use]
    pub const fn in_new_instance(self) -> Self {
        self.on_layer(NEW_INSTANCE)
    }

    /// The place `dx` and `dy` further on.
    #[must_use]
    #[inline]
    pub const fn offset(self, dx: i32, dy: i32) -> Self {
        Self { x: self.x.saturating_add(dx), y: self.y.saturating_add(dy), ..self }
    }

    /// The square of the distance to `other`, whatever its layer.
    #[inline]
    pub const fn distance_squared(self, other: Self) -> u64 {
        let (dx, dy) = (self.x.abs_diff(other.x) as u64, self.y.abs_diff(other.y) as u64);
        (dx * dx).saturating_add(dy * dy)
    }

    /// Whether `other` is on the same layer and at most `radius` away.
    #[inline]
    pub const fn within(self, radius: u32, other: Self) -> bool {
        self.layer == other.layer && self.distance_squared(other) <= radius as u64 * radius as u64
    }

    /// The point on the way to `target` that is at most `distance` from here, on this layer.
    #[must_use]
    #[inline]
    pub fn toward(self, target: Self, distance: u32) -> Self {
        let target = target.on_layer(self.layer);
        if self.within(distance, target) {
            return target;
        }
        let squared = self.distance_squared(target);
        let root = squared.isqrt();
        let length = (root + u64::from(root * root < squared)) as i128;
        let part = |from: i32, to: i32| {
            let from = i128::from(from);
            (from + (i128::from(to) - from) * i128::from(distance) / length) as i32
        };
        Self { x: part(self.x, target.x), y: part(self.y, target.y), ..target }
    }
}

/// A rectangle through all layers. It holds its low edges and not its high ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rect {
    pub x0: i32,
    pub y0: i32,
    pub x1: i32,
    pub y1: i32,
}

impl Rect {
    /// The square of all points within `radius` of `centre` on both axes.
    #[inline]
    pub fn around(centre: Pos, radius: u32) -> Self {
        let end = centre.offset(1, 1);
        Self { x0: centre.x, y0: centre.y, x1: end.x, y1: end.y }.grown(radius)
    }

    #[inline]
    pub fn contains(self, pos: Pos) -> bool {
        self.x0 <= pos.x && pos.x < self.x1 && self.y0 <= pos.y && pos.y < self.y1
    }

    #[must_use]
    #[inline]
    pub fn grown(self, margin: u32) -> Self {
        Self {
            x0: self.x0.saturating_sub_unsigned(margin),
            y0: self.y0.saturating_sub_unsigned(margin),
            x1: self.x1.saturating_add_unsigned(margin),
            y1: self.y1.saturating_add_unsigned(margin),
        }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.x0 < other.x1 && other.x0 < self.x1 && self.y0 < other.y1 && other.y0 < self.y1
    }

    /// The least rectangle that holds both.
    #[must_use]
    pub fn hull(self, other: Self) -> Self {
        let (x0, y0) = (self.x0.min(other.x0), self.y0.min(other.y0));
        Self { x0, y0, x1: self.x1.max(other.x1), y1: self.y1.max(other.y1) }
    }

    /// What both hold, which may be nothing.
    #[must_use]
    pub fn meet(self, other: Self) -> Self {
        let (x0, y0) = (self.x0.max(other.x0), self.y0.max(other.y0));
        Self { x0, y0, x1: self.x1.min(other.x1).max(x0), y1: self.y1.min(other.y1).max(y0) }
    }

    pub fn area(self) -> u64 {
        u64::from(self.x1.abs_diff(self.x0)) * u64::from(self.y1.abs_diff(self.y0))
    }

    /// The nearest point inside.
    #[inline]
    pub fn clamp(self, pos: Pos) -> Pos {
        Pos { x: pos.x.clamp(self.x0, self.x1 - 1), y: pos.y.clamp(self.y0, self.y1 - 1), ..pos }
    }
}

/// A square of one layer: the unit of the spatial index and of a gateway's interest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Cell {
    pub layer: u32,
    pub x: i32,
    pub y: i32,
}

impl Cell {
    /// The cell that holds `pos`. `size` is a power of two.
    #[inline]
    pub fn of(pos: Pos, size: u32) -> Self {
        let shift = size.trailing_zeros();
        Self { layer: pos.layer, x: pos.x >> shift, y: pos.y >> shift }
    }

    /// Every cell that holds a point within `radius` of `centre` on both axes.
    #[inline]
    pub fn around(centre: Pos, radius: u32, size: u32) -> impl Iterator<Item = Self> {
        Self::covering(centre.layer, Rect::around(centre, radius), size)
    }

    /// Every cell of `layer` that holds a point of `area`.
    #[inline]
    pub fn covering(layer: u32, area: Rect, size: u32) -> impl Iterator<Item = Self> {
        let low = Self::of(Pos::new(area.x0.max(0), area.y0.max(0)), size);
        let high = Self::of(Pos::new(area.x1 - 1, area.y1 - 1), size);
        (low.y..=high.y).flat_map(move |y| (low.x..=high.x).map(move |x| Self { layer, x, y }))
    }

    pub fn rect(self, size: u32) -> Rect {
        let edge = |index: i32| index.saturating_mul(size as i32);
        let (x1, y1) = (self.x.saturating_add(1), self.y.saturating_add(1));
        Rect { x0: edge(self.x), y0: edge(self.y), x1: edge(x1), y1: edge(y1) }
    }
}
