//! Who is looking, and what that client may have of an entity.

use std::rc::Rc;

use gamegrid_proto::client::nudges::Packed;
use gamegrid_world::{Pos, Tick};

use super::{bodies::Bodies, change::Additions};
use crate::{
    Settings,
    mirror::{Mirror, grid::WatchedCells, parts::Viewer, picture::Picture},
};

#[derive(Clone, Copy)]
pub struct Viewpoint<'a> {
    pub mirror: &'a Mirror,
    pub settings: &'a Settings,
    pub own_slot: u32,
    pub centre: Pos,
    /// The first round whose changes the client has not been looked at for.
    pub since: u64,
    pub cells: &'a WatchedCells,
    pub topics: &'a [String],
    pub tick: Tick,
    pub additions: Additions,
}

impl Viewpoint<'_> {
    /// What the client should hold of another entity, or `None` if it is in the audience of no part.
    #[inline]
    pub(super) fn picture(
        &self,
        slot: u32,
        held: Option<&Rc<Picture>>,
        bodies: &Bodies,
    ) -> Option<Rc<Picture>> {
        let (glance, public) = (&self.mirror.glances[slot as usize], self.public(slot));
        if !glance.is_conditional {
            return public.cloned();
        }
        let (entity, topics) = (&self.mirror.entities[slot as usize], self.topics);
        let distance_squared = glance.distance_squared(self.centre);
        let viewer = Viewer { is_owner: false, distance_squared, topics };
        let (on_deck, stance) = bodies.stance(*self, entity);
        Picture::of(
            entity,
            viewer,
            (on_deck.unwrap_or(entity.motion.track), stance),
            held.into_iter().chain(public),
        )
    }

    #[inline]
    pub(super) fn nudge(&self, old: &Picture, new: &Picture) -> Option<Packed> {
        self.additions.nudges.then(|| old.nudge_to(new, self.tick))?
    }

    /// Whether an entity could walk out of view before the client's next survey.
    #[inline]
    pub(super) fn is_on_rim(&self, slot: u32) -> bool {
        let margin = self.mirror.grid.levels()[0].margin;
        !self.mirror.glances[slot as usize].stays_despite(self.centre, margin)
    }

    /// Whether the entity that had `slot` in `generation` has left the world.
    pub(super) fn is_gone(&self, slot: u32, generation: u32) -> bool {
        let glance = &self.mirror.glances[slot as usize];
        glance.generation.wrapping_sub(generation) == 1 && glance.previous_is_gone
    }

    #[inline]
    pub(super) fn is_tier_due(&self, distance_squared: u64, waited: u32) -> bool {
        (self.mirror.rules.distance_tiers.iter()).all(|tier| {
            distance_squared <= u64::from(tier.beyond).pow(2) || waited >= tier.every_ticks
        })
    }

    #[inline]
    pub(super) fn public(&self, slot: u32) -> Option<&Rc<Picture>> {
        self.mirror.latest[slot as usize].as_ref()
    }
}
