//! Entities and messages, in memory and as records.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Attachment, EntityId, Game, Key, Pos, Stored, Tick, Visibility, digest,
    globals::Globals,
    journal::Mail,
    route::Route,
    spatial::{Spatial, Transform},
};

/// The largest state, public part, message or payload.
pub const MAX_VALUE_BYTES: usize = 64 * 1024;

/// An entity at the start of a tick.
pub struct Entity<G: Game> {
    pub id: EntityId,
    pub pos: Pos,
    pub state: G::State,
    pub public: G::Public,
    /// It steps from this tick on, or earlier for an event. 0 is awake.
    pub wake: Tick,
    /// It has not been told `Started` yet.
    pub fresh: bool,
    /// See [`visibility`](Self::visibility). Apart, they fill what would be padding.
    pub(crate) sight_range: u32,
    pub(crate) priority: u8,
    /// Shared between ticks, so that a step copies it only when it changes.
    pub keyed: Option<Arc<Keyed>>,
    pub backlog: Option<Box<Backlog<G::Msg>>>,
    /// `None` if it would say nothing. It is shared between ticks too.
    pub spatial: Option<Arc<Spatial>>,
    pub state_hash: u64,
    /// See [`mark_player`].
    pub public_hash: u64,
    /// The entity's share of the world hash.
    pub hash: u64,
}

impl<G: Game> Entity<G> {
    /// Whether a player is logged in as it.
    pub fn is_player(&self) -> bool {
        self.keyed.as_ref().is_some_and(|keyed| keyed.joined)
    }

    #[inline]
    pub fn visibility(&self) -> Visibility {
        Visibility { range: self.sight_range, priority: self.priority }
    }

    #[inline]
    pub fn transform(&self) -> Transform {
        self.spatial.as_ref().map(|it| it.transform).unwrap_or_default()
    }

    /// Of a carrier.
    #[inline]
    pub fn radius(&self) -> Option<u32> {
        self.spatial.as_ref()?.radius
    }

    #[inline]
    pub fn is_driven(&self) -> bool {
        self.spatial.as_ref().is_some_and(|it| it.transform.is_driven())
    }

    pub(crate) fn with_hash(mut self) -> Self {
        self.rehash();
        self
    }

    #[inline(always)]
    pub(crate) fn rehash(&mut self) {
        let place = u64::from(self.pos.x as u32) << 32 | u64::from(self.pos.y as u32);
        let level = u64::from(self.pos.layer) << 32 | u64::from(self.pos.z as u32);
        let mut rest = u64::from(self.fresh);
        if let Some(keyed) = &self.keyed {
            let Keyed { login, connection, joined, input_seq, mail_seq, address, .. } = &**keyed;
            rest = digest::of(&(rest, login, connection, joined, input_seq, mail_seq, address));
            if keyed.exit.is_some() || keyed.is_evicted {
                rest = digest::of(&(rest, &keyed.exit, keyed.is_evicted));
            }
        }
        if let Some(spatial) =
            self.spatial.as_ref().filter(|it| it.transform != Transform::default())
        {
            rest = digest::of(&(rest, spatial.transform));
        }
        if let Some(backlog) = &self.backlog {
            let messages =
                backlog.messages.iter().fold(0, |sum, each| digest::words(&[sum, each.hash]));
            rest = digest::of(&(rest, messages, &backlog.mail));
        }
        self.public_hash = mark_player(self.public_hash, self.is_player());
        let EntityId(high, low) = self.id;
        self.hash = digest::words(&[high, low, place, level, self.state_hash, self.wake, rest]);
    }
}

/// Sets the lowest bit of a public part's hash to whether the entity is a player. So mirrors know
/// it at no cost, and a login or logout counts as a change to them.
#[inline]
pub fn mark_player(public_hash: u64, is_player: bool) -> u64 {
    public_hash & !1 | u64::from(is_player)
}

#[inline]
pub fn marks_player(public_hash: u64) -> bool {
    public_hash & 1 == 1
}

impl<G: Game> Clone for Entity<G> {
    fn clone(&self) -> Self {
        Self {
            state: self.state.clone(),
            public: self.public.clone(),
            keyed: self.keyed.clone(),
            backlog: self.backlog.clone(),
            spatial: self.spatial.clone(),
            ..*self
        }
    }
}

/// The counters of a keyed entity. They outlive parking and despawning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Keyed {
    pub key: Key,
    /// The latest login that it has read of, or 0.
    pub login: u64,
    /// That login's latest connection.
    pub connection: u64,
    /// That login has not left.
    pub joined: bool,
    /// The last input of that login that was applied.
    pub input_seq: u64,
    /// The last mail that was read.
    pub mail_seq: u64,
    /// Where the store takes it to be.
    pub address: Pos,
    /// While it is out of the world: its heading, and the place aboard to which it returns.
    pub transform: Option<Box<Transform>>,
    /// Where it came from, if it is in an instance.
    pub exit: Option<Box<Exit>>,
    /// It has arrived in a closed instance, so its first step there is its last.
    pub is_evicted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    pub pos: Pos,
    pub attachment: Option<Attachment>,
}

impl Keyed {
    /// The counters of a key that has never had an entity.
    pub fn new(key: Key) -> Self {
        Self {
            key,
            login: 0,
            connection: 0,
            joined: false,
            input_seq: 0,
            mail_seq: 0,
            address: Pos::default(),
            transform: None,
            exit: None,
            is_evicted: false,
        }
    }

    /// Takes one that is out of the world off its carrier, as an operator has moved it.
    pub fn displace(&mut self, to: Pos) {
        let heading = self.transform.as_ref().map(|it| it.heading).unwrap_or_default();
        self.transform = Transform { heading, ..Transform::default() }.boxed();
        self.exit.take_if(|_| !crate::sites::INSTANCE_LAYERS.contains(&to.layer));
        self.is_evicted = false;
    }

    /// The place aboard to which it returns from the store.
    pub fn boards(&self) -> Option<Attachment> {
        self.transform.as_ref()?.attachment
    }
}

/// What waits for an entity's next step: messages from skipped ticks, and the mail it came with.
#[derive(Clone)]
pub struct Backlog<M> {
    pub messages: Vec<Message<M>>,
    pub mail: Vec<Mail>,
}

/// A message on its way, for the tick after the one in which it was sent.
#[derive(Clone)]
pub struct Message<M> {
    pub head: MessageHead,
    pub msg: M,
    /// `None` for one that was sent to a neighbor.
    pub route: Option<Box<Route>>,
    /// The message's share of the world hash.
    pub hash: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MessageHead {
    pub to: EntityId,
    /// Where the sender saw the target, which is now within `max_step` of it.
    pub at: Pos,
    pub from: EntityId,
    pub n: u32,
}

/// An [`Entity`] as it is stored and sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EntityRecord {
    pub id: EntityId,
    pub pos: Pos,
    pub state: Stored,
    pub wake: Tick,
    pub fresh: bool,
    pub keyed: Option<Keyed>,
    pub messages: Vec<MessageRecord>,
    pub mail: Vec<Mail>,
    pub transform: Option<Box<Transform>>,
}

impl EntityRecord {
    /// Of an entity that enters the world from the store.
    pub fn arriving(id: EntityId, pos: Pos, state: Stored, mut keyed: Option<Keyed>) -> Self {
        let transform = keyed.as_mut().and_then(|keyed| keyed.transform.take());
        let (messages, mail) = (Vec::new(), Vec::new());
        Self { id, pos, state, wake: 0, fresh: true, keyed, messages, mail, transform }
    }
}

/// A [`Message`] as it is stored and sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MessageRecord {
    pub head: MessageHead,
    pub msg: Stored,
    pub route: Option<Box<Route>>,
}

/// The entities and messages of the world, or of a part of it, at the start of a tick.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub entities: Vec<EntityRecord>,
    pub messages: Vec<MessageRecord>,
    /// Those of the tick before.
    pub globals: Globals,
}
