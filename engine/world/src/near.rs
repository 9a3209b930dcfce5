//! Reading the neighborhood.

use std::cell::RefCell;

use crate::{
    Angle, Attachment, Collider, EntityId, Game, Offset, Pos, Solid,
    globals::Globals,
    spatial::{Pose, Spatial, Transform},
};

/// Another entity, as it was when the tick began.
#[non_exhaustive]
pub struct Neighbor<'a, G: Game> {
    /// Its id.
    pub id: EntityId,
    /// Its position.
    pub pos: Pos,
    /// What it shows to other entities.
    pub public: &'a G::Public,
    spatial: Option<&'a Spatial>,
}

impl<'a, G: Game> Neighbor<'a, G> {
    #[doc(hidden)]
    pub fn new(id: EntityId, pos: Pos, public: &'a G::Public) -> Self {
        Self { id, pos, public, spatial: None }
    }

    #[doc(hidden)]
    #[inline]
    pub fn with_spatial(self, spatial: Option<&'a Spatial>) -> Self {
        Self { spatial, ..self }
    }

    /// Which way it faces.
    pub fn heading(&self) -> Angle {
        self.transform().heading
    }

    /// Where it is on its carrier, if it has one.
    pub fn attachment(&self) -> Option<Attachment> {
        self.transform().attachment
    }

    /// Its [collider](Game::collider) in its place, if it has one.
    pub fn solid(&self) -> Option<Solid> {
        self.solid_of(Collider::ANY)
    }

    /// The offset from it that `pos` has, as for boarding it where one stands.
    pub fn offset_of(&self, pos: Pos) -> Offset {
        self.pose().offset_of(pos)
    }

    /// The place that has this offset from it.
    pub fn pos_at(&self, offset: Offset) -> Pos {
        self.pose().pos_at(offset)
    }

    pub(crate) fn solid_of(&self, mask: u32) -> Option<Solid> {
        self.spatial?.solid(self.pos, mask)
    }

    pub(crate) fn radius(&self) -> Option<u32> {
        self.spatial?.radius
    }

    pub(crate) fn sight(&self, reach: u32) -> u32 {
        Spatial::sight(self.spatial, reach)
    }

    pub(crate) fn transform(&self) -> Transform {
        self.spatial.map(|it| it.transform).unwrap_or_default()
    }

    pub(crate) fn pose(&self) -> Pose {
        Pose { pos: self.pos, heading: self.heading() }
    }
}

impl<G: Game> Clone for Neighbor<'_, G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<G: Game> Copy for Neighbor<'_, G> {}

/// The world at the start of a tick, as a simulator offers it to the step function.
pub trait Surroundings<G: Game> {
    /// Calls `found` with a handle for each entity [within](Pos::within) `radius`, in any order.
    fn scan(&self, centre: Pos, radius: u32, found: &mut dyn FnMut(u32, EntityId, Pos));
    /// The entity of a handle that `scan` gave.
    fn resolve(&self, handle: u32) -> Neighbor<'_, G>;
    fn find(&self, id: EntityId) -> Option<Neighbor<'_, G>>;
    fn globals(&self) -> &Globals;
}

/// The answer of [`Ctx::near`](crate::Ctx::near): nearest first, and by id at equal distance.
pub struct Near<'a, G: Game> {
    world: &'a dyn Surroundings<G>,
    found: Vec<Found>,
    next: usize,
}

impl<'a, G: Game> Near<'a, G> {
    pub(crate) fn new(
        world: &'a dyn Surroundings<G>,
        me: EntityId,
        centre: Pos,
        radius: u32,
    ) -> Self {
        let mut found = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        world.scan(centre, radius, &mut |handle, id, pos| {
            if id != me {
                found.push((centre.distance_squared(pos), id, handle));
            }
        });
        found.sort_unstable();
        Self { world, found, next: 0 }
    }
}

impl<'a, G: Game> Iterator for Near<'a, G> {
    type Item = Neighbor<'a, G>;

    fn next(&mut self) -> Option<Self::Item> {
        let &(_, _, handle) = self.found.get(self.next)?;
        self.next += 1;
        Some(self.world.resolve(handle))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.found.len() - self.next;
        (left, Some(left))
    }
}

impl<G: Game> ExactSizeIterator for Near<'_, G> {}

impl<G: Game> Drop for Near<'_, G> {
    fn drop(&mut self) {
        let mut found = std::mem::take(&mut self.found);
        found.clear();
        SPARE.with_borrow_mut(|spare| {
            if spare.len() < MAX_SPARE_BUFFERS {
                spare.push(found);
            }
        });
    }
}

type Found = (u64, EntityId, u32);

const MAX_SPARE_BUFFERS: usize = 8;

thread_local! {
    /// Buffers of finished queries, so that a query allocates nothing.
    static SPARE: RefCell<Vec<Vec<Found>>> = const { RefCell::new(Vec::new()) };
}
