//! What one tick of a zone means to a neighbor.
//!
//! A frame lists only the entities that the tick changed, by id, so a sleeper near a border costs
//! nothing. The frame for a zone that is born in the next tick lists all that the zone must know.
//! If an update gives that zone to another build, all of that is in whole records.

use std::sync::Arc;

use bytes::Bytes;
use gamegrid_world::{
    EntityId, Game, Pos, Stored, Territory, digest,
    entity::{Entity, EntityRecord, Message, MessageRecord, mark_player},
    spatial::{Plan, Spatial},
    step::Model,
};
use serde::{Deserialize, Serialize};

use crate::timeline::can_read;

/// A frame as it is sent. Equal ticks give equal bytes.
#[derive(Default, Serialize, Deserialize)]
pub struct WireFrame {
    pub entries: Vec<(EntityId, Entry)>,
    pub messages: Vec<MessageRecord>,
}

#[derive(Serialize, Deserialize)]
pub enum Entry {
    /// It left the world, or the band that the receiver mirrors.
    Gone,
    /// `public` is left out if the receiver has it from the tick before. With it goes whether the
    /// entity is a player, and that it has nothing spatial.
    Mirror { pos: Pos, velocity: (i32, i32), public: Option<(Stored, bool)> },
    /// It is the receiver's from the next tick on, or else the receiver makes its mirror of it.
    Whole(Box<EntityRecord>),
    /// A mirror with more in space than a position, or that has just had.
    Spatial { pos: Pos, velocity: (i32, i32), public: Option<(Stored, bool)>, spatial: Spatial },
}

/// A frame as it was received or guessed.
pub struct Frame<G: Game> {
    /// In the order of the ids.
    pub claims: Vec<(EntityId, Claim<G>)>,
    pub messages: Vec<Message<G::Msg>>,
    pub guessed: bool,
}

pub enum Claim<G: Game> {
    Gone,
    /// What is `None` is as in the tick before.
    Mirror {
        pos: Pos,
        velocity: (i32, i32),
        public: Option<(G::Public, u64)>,
        spatial: Option<Option<Arc<Spatial>>>,
    },
    Whole(Box<Entity<G>>),
}

impl WireFrame {
    pub fn encode(mut self) -> Bytes {
        self.entries.sort_unstable_by_key(|&(id, _)| id);
        self.messages.sort_by_key(|record| (record.head.from, record.head.n));
        gamegrid_contract::encode(&self).into()
    }
}

impl<G: Game> Frame<G> {
    pub fn decode(model: &Model<G>, territory: Territory, bytes: &[u8]) -> Result<Self, String> {
        let wire: WireFrame =
            gamegrid_contract::decode(bytes).map_err(|error| error.to_string())?;
        let claims = wire.entries.into_iter().map(|(id, entry)| {
            Claim::decode(model, territory, entry)
                .map(|claim| (id, claim))
                .map_err(|reason| format!("entity {id}: {reason}"))
        });
        let messages = wire.messages.iter().map(|record| model.read_message(record));
        Ok(Self {
            claims: claims.collect::<Result<_, _>>()?,
            messages: messages.collect::<Result<_, _>>()?,
            guessed: false,
        })
    }

    /// The guess that nothing happened.
    pub fn still() -> Self {
        Self { claims: Vec::new(), messages: Vec::new(), guessed: true }
    }

    /// The guess that whatever moved in this frame has kept its velocity for `ticks` more.
    pub fn reckon(&self, ticks: i32) -> Self {
        let moving = self.claims.iter().filter_map(|(id, claim)| match *claim {
            Claim::Mirror { pos, velocity: velocity @ (dx, dy), ref spatial, .. }
                if velocity != (0, 0) =>
            {
                let on = |pos: Pos| pos.offset(dx.saturating_mul(ticks), dy.saturating_mul(ticks));
                // A carrier keeps planning, or its passengers on this side would stop.
                let spatial = spatial.iter().flatten().next().map(|spatial| {
                    let mut spatial = **spatial;
                    if let Some(Plan::Free { to, .. }) = &mut spatial.transform.plan {
                        *to = on(*to);
                    }
                    spatial.shared()
                });
                Some((*id, Claim::Mirror { pos: on(pos), velocity, public: None, spatial }))
            }
            _ => None,
        });
        Self { claims: moving.collect(), ..Self::still() }
    }

    pub fn claim(&self, id: EntityId) -> Option<&Claim<G>> {
        let index = self.claims.binary_search_by_key(&id, |&(id, _)| id).ok()?;
        Some(&self.claims[index].1)
    }

    /// The entities of this frame about which `other` says something else, or nothing.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = EntityId> {
        let differs = |(id, claim): &&(EntityId, Claim<G>)| {
            !other.claim(*id).is_some_and(|twin| claim.same(twin))
        };
        self.claims.iter().filter(differs).map(|&(id, _)| id)
    }
}

impl<G: Game> Claim<G> {
    fn decode(model: &Model<G>, territory: Territory, entry: Entry) -> Result<Self, String> {
        let read = |public: Option<(Stored, bool)>| {
            let public = public.map(|(stored, is_player)| {
                stored.decode::<G::Public>().map(|public| {
                    let hash = mark_player(digest::of(&public), is_player);
                    (public, hash)
                })
            });
            public.transpose().map_err(|error| format!("the public part does not decode: {error}"))
        };
        Ok(match entry {
            Entry::Gone => Self::Gone,
            Entry::Mirror { pos, velocity, public } => {
                let spatial = public.is_some().then_some(None);
                Self::Mirror { pos, velocity, public: read(public)?, spatial }
            }
            Entry::Spatial { pos, velocity, public, spatial } => Self::Mirror {
                pos,
                velocity,
                public: read(public)?,
                spatial: Some(spatial.shared()),
            },
            Entry::Whole(record) => match model.entity(&record)? {
                own if territory.contains(own.pos) => Self::Whole(Box::new(own)),
                near if can_read(territory, model.rules().reach, &near) => Self::Mirror {
                    pos: near.pos,
                    velocity: (0, 0),
                    public: Some((near.public, near.public_hash)),
                    spatial: Some(near.spatial),
                },
                _ => Self::Gone,
            },
        })
    }

    fn same(&self, other: &Self) -> bool {
        let hash = |public: &Option<(G::Public, u64)>| public.as_ref().map(|&(_, hash)| hash);
        match (self, other) {
            (Self::Gone, Self::Gone) => true,
            (
                Self::Mirror { pos, public, spatial, .. },
                Self::Mirror { pos: other_pos, public: other, spatial: other_spatial, .. },
            ) => pos == other_pos && hash(public) == hash(other) && spatial == other_spatial,
            (Self::Whole(entity), Self::Whole(other)) => entity.hash == other.hash,
            _ => false,
        }
    }
}
