//! What a test reads of its world.

use std::{collections::BTreeMap, fmt};

use gamegrid_proto::client::varint;
use gamegrid_world::{Angle, Attachment, CallId, EntityId, Key, PartType, Pos, Tick};
use serde::{Serialize, de::DeserializeOwned};

/// A copy of an entity, whose state is an `S`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entity<S> {
    /// Its id.
    pub id: EntityId,
    /// Its key, if it has one.
    pub key: Option<Key>,
    /// Where it is, or where it will start again.
    pub pos: Pos,
    /// Which way it faces.
    pub heading: Angle,
    /// Where it is on its carrier, or will be again.
    pub attachment: Option<Attachment>,
    /// Its state.
    pub state: S,
    /// It is in the world, and neither parked nor in the middle of a teleport.
    pub live: bool,
}

/// An entity as one client has it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Seen {
    /// Where it is.
    pub pos: Pos,
    /// Which way it faces.
    pub heading: Angle,
    /// Where it is on its carrier, if the client has that.
    pub attachment: Option<Attachment>,
    /// The parts whose audience the client is in, by number.
    pub parts: BTreeMap<u8, Vec<u8>>,
}

/// What an entity [emitted](crate::Ctx::emit).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Emit {
    /// When.
    pub tick: Tick,
    /// Where.
    pub pos: Pos,
    /// The game's bytes.
    pub payload: Vec<u8>,
}

/// What an entity [published](crate::Ctx::publish).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Publication {
    /// When.
    pub tick: Tick,
    /// The topic.
    pub topic: String,
    /// The game's bytes.
    pub payload: Vec<u8>,
    /// The live players that were subscribed after that tick, in order.
    pub receivers: Vec<Key>,
}

/// A [call](crate::Ctx::call) to a service.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// What `call` returned.
    pub id: CallId,
    /// The caller.
    pub key: Key,
    /// The service's name.
    pub service: String,
    /// The request.
    pub payload: Vec<u8>,
    pub(super) ticket: u64,
}

/// What a client knows of its login.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoginStatus {
    /// It waits for a place, or for [`Game::admit`](crate::Game::admit).
    Waiting {
        /// 1 for the next in the queue, and 0 if it waits for no place.
        position: u64,
    },
    /// It stands.
    LoggedIn,
    /// It was refused or has ended, with the reason.
    Ended(String),
}

/// What an operator would have to look into.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// Game code failed on an entity, which left the world.
    #[non_exhaustive]
    SetAside {
        /// The entity.
        id: EntityId,
        /// Its key, if it has one.
        key: Option<Key>,
        /// The panic's message, or the limit that was broken.
        reason: String,
    },
    /// The game refused to create a letter's key, or could not decode the letter.
    #[non_exhaustive]
    Undeliverable {
        /// The receiver.
        key: Key,
        /// Which of the two.
        reason: String,
    },
    /// A player's input was no value of a declared type, or a step failed on it and ran without it.
    #[non_exhaustive]
    DroppedInput {
        /// The player.
        key: Key,
        /// The bytes of the input.
        payload: Vec<u8>,
        /// What is malformed, the panic's message, or the limit that was broken.
        reason: String,
    },
}

impl Seen {
    /// A typed part, or `None` if it is absent.
    pub fn get<T: Serialize + DeserializeOwned>(&self, part: PartType<T>) -> Option<T> {
        part.decode(self.parts.get(&part.number())?)
    }

    /// A part that was written as JSON, or `None` if it is absent or no `T`.
    pub fn json<T: DeserializeOwned>(&self, part: u8) -> Option<T> {
        serde_json::from_slice(self.parts.get(&part)?).ok()
    }

    /// A part that was written as [numbers](crate::View::numbers). An absent part has none.
    pub fn numbers(&self, part: u8) -> Vec<i32> {
        let mut rest = self.parts.get(&part).map_or(&[][..], Vec::as_slice);
        std::iter::from_fn(|| varint::read_signed(&mut rest).ok()).collect()
    }
}

impl Call {
    pub(super) fn new(call: gamegrid_store::Call) -> Self {
        let gamegrid_store::Call { ticket, call: id, key, service, payload, .. } = call;
        Self { id, key, service, payload: payload.to_vec(), ticket }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SetAside { key: Some(key), reason, .. } => {
                write!(f, "the entity of {:?} was set aside: {reason}", key.as_str())
            }
            Self::SetAside { id, reason, .. } => {
                write!(f, "the entity {id} was set aside: {reason}")
            }
            Self::Undeliverable { key, reason } => {
                write!(f, "mail to {:?} is undeliverable: {reason}", key.as_str())
            }
            Self::DroppedInput { key, payload, reason } => {
                let (key, payload) = (key.as_str(), payload.escape_ascii());
                write!(f, "the input \"{payload}\" of {key:?} was dropped: {reason}")
            }
        }
    }
}
