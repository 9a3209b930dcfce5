//! What every client reads of every entity near it on every tick, packed to stay in the cache.

use gamegrid_world::Pos;

#[derive(Clone, Copy, Debug, Default)]
pub struct Glance {
    pub pos: Pos,
    /// The last round in which its track or its view changed, or it vanished. If what a client gets
    /// of it can change at any time, this is `u64::MAX`.
    pub changed_in: u64,
    /// Rises when the slot's entity vanishes.
    pub generation: u32,
    /// The slot holds an entity that clients can see.
    pub present: bool,
    /// The entity of the previous generation left the world.
    pub previous_is_gone: bool,
}

impl Glance {
    #[inline]
    pub fn note_change(&mut self, round: u64) {
        self.changed_in = self.changed_in.max(round);
    }

    /// [`Pos::within`] without a branch. Both positions are in the world, so nothing overflows.
    #[inline]
    pub fn is_within(&self, radius: u32, centre: Pos) -> bool {
        let square = |a: i32, b: i32| i64::from(a.wrapping_sub(b)).pow(2) as u64;
        let squared = square(self.pos.x, centre.x) + square(self.pos.y, centre.y);
        self.present & (self.pos.layer == centre.layer) & (squared <= u64::from(radius).pow(2))
    }
}
