use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{CallId, EntityId, Hit, Key, SmallBytes, Tick};

/// Something that happened to an entity since its last step. Any event wakes a sleeper.
///
/// A step gets `Started` first, then `Detached`, messages and hits, inputs, what came by mail, and
/// `InstanceClosed`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event<M> {
    /// The entity was spawned, created, woken from parking or teleported here.
    Started,
    /// The carrier that it was [attached](crate::Ctx::attach) to, or on its way to, has left the world
    /// or cannot carry it any more. The entity stays where it is.
    #[non_exhaustive]
    Detached {
        /// The carrier.
        carrier: EntityId,
    },
    /// Its [shot](crate::Ctx::shoot) has met an entity, which gets the message in the next tick.
    #[non_exhaustive]
    Hit {
        /// That entity.
        target: EntityId,
        /// Where.
        hit: Hit,
        /// The shot's message.
        msg: M,
    },
    /// Its instance is [closed](crate::Ctx::close_instance), and this is its last step there. What it
    /// spawns now is dropped.
    ///
    /// Unless it despawns or teleports out, it [leaves](crate::Ctx::leave_instance) if it is a player
    /// or teleported in from outside, and despawns otherwise. A `park` parks it outside.
    InstanceClosed,
    /// An entity [sent](crate::Ctx::send), [broadcast](crate::Ctx::broadcast) or
    /// [shot](crate::Ctx::shoot) a message.
    #[non_exhaustive]
    Message {
        /// The sender.
        from: EntityId,
        /// The message.
        msg: M,
    },
    /// The player's client sent an input. Each comes once, in order, unless it is
    /// [dropped](crate::LateInput::Drop), its client has superseded it, or the step panics on it.
    Input(Input),
    /// A player logged in as this entity. A newer login that takes over brings another `Joined`.
    #[non_exhaustive]
    Joined {
        /// The claims of the login token, as a JSON object.
        claims: String,
        /// When the player logged in, in milliseconds since 1970.
        unix_ms: u64,
    },
    /// The player logged out, or did not come back in time.
    Left,
    /// The player's connection has broken or fallen silent, and its login stands. `Resumed`, `Left`
    /// or `Joined` follows. It comes only under [`connection_events`](crate::Rules::connection_events).
    Disconnected,
    /// The player is back, after `Disconnected`.
    Resumed,
    /// An entity [posted](crate::Ctx::post) a message. Each comes once, in order.
    #[non_exhaustive]
    Mail {
        /// The sender's key, if it has one.
        from: Option<Key>,
        /// The message.
        msg: M,
        /// When it reached the mailbox, in milliseconds since 1970.
        unix_ms: u64,
    },
    /// A service answered a [call](crate::Ctx::call).
    #[non_exhaustive]
    Reply {
        /// The call.
        call: CallId,
        /// The body of the answer, or why there is none.
        result: Result<Vec<u8>, String>,
    },
    /// An operator sent a text.
    #[non_exhaustive]
    Admin {
        /// The text.
        text: String,
        /// Names it to [`answer`](crate::Ctx::answer).
        command: u64,
    },
}

/// Bytes from a player's client. Unless they are of an [`InputType`](crate::InputType), nothing has
/// checked them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    payload: SmallBytes,
    seen: Tick,
}

impl Input {
    #[doc(hidden)]
    pub fn new(payload: Bytes, seen: Tick) -> Self {
        Self::from_small((*payload).into(), seen)
    }

    #[doc(hidden)]
    #[inline]
    pub fn from_small(payload: SmallBytes, seen: Tick) -> Self {
        Self { payload, seen }
    }

    /// The bytes that the client sent.
    pub fn bytes(&self) -> &[u8] {
        &self.payload
    }

    /// The bytes read as JSON, or `None` if they are no `T`.
    pub fn json<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.payload).ok()
    }

    /// The tick that the client says it was showing, for lag compensation, or 0 if it did not say.
    pub fn seen_tick(&self) -> Tick {
        self.seen
    }
}
