//! What every client reads of every entity near it on every tick, packed to stay in the cache.

use gamegrid_world::Pos;

#[derive(Clone, Copy, Debug, Default)]
pub struct Glance {
    x: i32,
    y: i32,
    layer: u32,
    /// From how far it is seen.
    pub range: u32,
    /// What a client gets of it depends on that client.
    pub is_conditional: bool,
    /// Rises when the slot's entity vanishes.
    pub generation: u32,
    /// The slot holds an entity that others than its owner can see.
    pub present: bool,
    /// The entity of the previous generation left the world.
    pub previous_is_gone: bool,
    /// It is filed in the far cells.
    pub is_far: bool,
    pub priority: u8,
}

impl Glance {
    #[inline]
    pub fn place(&mut self, Pos { layer, x, y, .. }: Pos) {
        (self.layer, self.x, self.y) = (layer, x, y);
    }

    /// Both positions are in the world, so nothing overflows.
    #[inline]
    pub fn distance_squared(&self, centre: Pos) -> u64 {
        let square = |a: i32, b: i32| i64::from(a.wrapping_sub(b)).pow(2) as u64;
        square(self.x, centre.x) + square(self.y, centre.y)
    }

    /// Whether it is seen from `centre`, with `margin` added to its range. It takes no branch.
    #[inline]
    pub fn is_in_range(&self, centre: Pos, margin: u32) -> bool {
        let is_near = self.distance_squared(centre) <= u64::from(self.range + margin).pow(2);
        self.present & (self.layer == centre.layer) & is_near
    }

    /// An entity leaves further out than it enters, so that one at the edge does not flicker.
    #[inline]
    pub fn stays_in_view(&self, centre: Pos) -> bool {
        self.is_in_range(centre, self.range / 20)
    }

    /// Whether it stays in view even if it gets `margin` further away.
    #[inline]
    pub fn stays_despite(&self, centre: Pos, margin: u32) -> bool {
        let (reach, is_short) = (self.range + self.range / 20).overflowing_sub(margin);
        let is_near = self.distance_squared(centre) <= u64::from(reach).pow(2);
        self.present & (self.layer == centre.layer) & is_near & !is_short
    }
}
