use std::sync::Arc;

use gamegrid_world::{
    Game, Pos, Territory, Tick, digest,
    entity::Entity,
    spatial::Spatial,
    step::{Effects, Reading, Stepped},
};

use super::{Slot, VersionId};

/// An entity from the start of the tick `from` until its next version.
pub struct Version<G: Game> {
    pub from: Tick,
    pub slot: Slot,
    pub(super) older: Option<VersionId>,
    /// It is on its tick's list of versions that may concern a neighbor.
    pub near_border: bool,
    pub outcome: Outcome<G>,
}

/// What a tick made of an entity, and how.
pub struct Outcome<G: Game> {
    pub origin: Origin,
    pub body: Body<G>,
    /// Both are empty unless the origin is a step.
    pub reading: Reading,
    pub effects: Option<Box<Effects<G>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// This zone stepped the entity.
    Step,
    /// This zone spawned or admitted it.
    Birth,
    /// It came in a frame, a guess or the checkpoint.
    Foreign,
    /// A repair took the version back. It is in no chain, and is freed when its tick settles.
    Void,
}

pub enum Body<G: Game> {
    Gone,
    Mirror {
        pos: Pos,
        public: G::Public,
        public_hash: u64,
        spatial: Option<Arc<Spatial>>,
    },
    /// The zone owns it if it is in the zone's territory. If not, it has just left.
    Whole(Entity<G>),
}

/// Enough of a body to tell whether a repair changed it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// What other entities can see: the position, and a hash of the rest.
    pub seen: Option<(Pos, u64)>,
    /// Of a carrier.
    pub radius: Option<u32>,
    pub whole: Option<u64>,
}

impl Origin {
    #[inline]
    pub fn is_own(self) -> bool {
        matches!(self, Self::Step | Self::Birth)
    }
}

impl<G: Game> Outcome<G> {
    pub fn new(origin: Origin, body: Body<G>) -> Self {
        Self { origin, body, reading: Reading::default(), effects: None }
    }
}

impl<G: Game> From<Stepped<G>> for Outcome<G> {
    #[inline(always)]
    fn from(Stepped { after, effects, reading }: Stepped<G>) -> Self {
        Self { origin: Origin::Step, body: after.map_or(Body::Gone, Body::Whole), reading, effects }
    }
}

impl<G: Game> Body<G> {
    #[inline]
    pub fn pos(&self) -> Option<Pos> {
        self.seen().map(|(pos, ..)| pos)
    }

    #[inline]
    pub fn seen(&self) -> Option<(Pos, &G::Public, u64)> {
        match self {
            Self::Gone => None,
            Self::Mirror { pos, public, public_hash, .. } => Some((*pos, public, *public_hash)),
            Self::Whole(entity) => Some((entity.pos, &entity.public, entity.public_hash)),
        }
    }

    #[inline]
    pub fn spatial(&self) -> Option<&Arc<Spatial>> {
        match self {
            Self::Gone => None,
            Self::Mirror { spatial, .. } | Self::Whole(Entity { spatial, .. }) => spatial.as_ref(),
        }
    }

    #[inline]
    pub fn whole(&self) -> Option<&Entity<G>> {
        match self {
            Self::Whole(entity) => Some(entity),
            _ => None,
        }
    }

    #[inline]
    pub fn owned(&self, territory: &Territory) -> Option<&Entity<G>> {
        self.whole().filter(|entity| territory.contains(entity.pos))
    }

    #[inline]
    pub fn summary(&self) -> Summary {
        let spatial = self.spatial().map(|it| &**it);
        let seen = self.seen().map(|(pos, _, hash)| (pos, hash ^ spatial.map_or(0, digest::of)));
        Summary {
            seen,
            radius: spatial.and_then(|it| it.radius),
            whole: self.whole().map(|entity| entity.hash),
        }
    }
}
