//! Finding neighbors by their colliders.

use super::Ctx;
use crate::{Game, Hit, Neighbor, Pos, Shape, Solid};

/// Shapes and rays. These find the other entities whose position is within `reach`, and whose
/// [collider](Game::collider) has a kind in `mask`.
impl<'a, G: Game> Ctx<'a, G> {
    /// Their colliders in their places, nearest first.
    pub fn solids(&self, mask: u32) -> impl Iterator<Item = (Neighbor<'a, G>, Solid)> + use<'a, G> {
        let (me, world, reach) = (self.me, self.world, self.model.rules().reach);
        let (mut found, mut scanned) = (Vec::new(), 0);
        world.scan(me.pos, reach, &mut |handle, id, _| {
            let other = world.resolve(handle);
            found.extend(other.solid_of(mask).filter(|_| id != me.id).map(|solid| (other, solid)));
            scanned += 1;
        });
        self.reading.update(|reading| reading.with_scan(reach, scanned));
        found.sort_unstable_by_key(|(other, _)| (me.pos.distance_squared(other.pos), other.id));
        found.into_iter()
    }

    /// Those that overlap `area`, nearest first.
    pub fn overlapping(
        &self,
        area: Solid,
        mask: u32,
    ) -> impl Iterator<Item = Neighbor<'a, G>> + use<'a, G> {
        self.solids(mask).filter(move |(_, solid)| solid.overlaps(area)).map(|(other, _)| other)
    }

    /// The first that the straight line from this entity to `to` meets. For one beyond `reach`,
    /// [`shoot`](Self::shoot).
    pub fn ray(&self, to: Pos, mask: u32) -> Option<(Neighbor<'a, G>, Hit)> {
        let hits =
            self.solids(mask).filter_map(|(other, it)| Some((other, it.ray(self.me.pos, to)?)));
        hits.min_by_key(|(_, hit)| hit.distance)
    }

    /// Like [`move_to`](Self::move_to), but its own collider slides along theirs, and along `walls`,
    /// such as those of the game's map. An entity without a collider is a point.
    ///
    /// Each sees the others where the tick began, so two that both move can end up overlapping. They
    /// can then part, and get no deeper into each other.
    pub fn slide_to(
        &mut self,
        target: Pos,
        mask: u32,
        walls: impl IntoIterator<Item = Solid>,
    ) -> Pos {
        let collider = self.me.spatial.as_ref().and_then(|it| it.collider);
        // On deck everything is where the tick began. A free carrier goes on from its last move.
        let from = if self.attachment().is_some() { self.me.pos } else { self.origin };
        let me = collider.map_or(Shape::POINT, |it| it.shape).at(from).turned(self.heading());
        let blockers = self.solids(mask).map(|(_, solid)| solid).chain(walls);
        self.move_to(me.slide(from.toward(target, self.model.rules().max_step), blockers))
    }
}
