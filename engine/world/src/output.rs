//! What leaves the world. It takes effect only once its tick is committed.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{CallId, EntityId, Key, Pos, Stored, digest, entity::Keyed, journal::Mail};

/// The outputs of one tick take effect in the order of `(from, n)`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub from: EntityId,
    pub n: u32,
    pub kind: OutputKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OutputKind {
    /// Mail for `to`, at once or when the clock reaches `at_unix_ms`.
    Post { to: Key, from: Option<Key>, msg: Stored, at_unix_ms: Option<u64> },
    /// A request to a service, whose reply is mail for `key`.
    Call { key: Key, call: CallId, service: String, payload: Bytes },
    /// For the clients of a topic. Gateways get it in feeds, or else from the store.
    Publish { topic: String, payload: Bytes },
    /// The key's mail up to and including `through` has been read and can be deleted.
    Read { key: Key, through: u64 },
    /// The key's entity is now near `pos`: zones near it should fetch its mail.
    Moved { key: Key, pos: Pos },
    /// The entity left the world with its state. If `teleport`, it is due at `pos` at once.
    Parked { keyed: Keyed, pos: Pos, state: Stored, teleport: bool },
    /// The instance takes no more arrivals, and its closing is to be journaled.
    CloseInstance { layer: u32 },
    /// The key has no entity any more. Its counters stay.
    Despawned { keyed: Keyed },
    /// Game code failed on the entity `from`, which left the world as it was before the step.
    /// `letter` is the one without which the step would have got further.
    SetAside { keyed: Option<Keyed>, pos: Pos, state: Stored, reason: String, letter: Option<u64> },
    /// The game could not decode this mail. It counts as read.
    Undeliverable { key: Key, mail: Mail, reason: String },
    /// A publication that its topic retains.
    Retain { topic: String, payload: Bytes },
    /// Sets a world-wide value, a fixed number of ticks later.
    SetValue { name: String, json: String },
    /// Ends this login of the key, if it still stands.
    Kick { key: Key, login: u64, reason: String },
    /// For the operator who sent the entity's letter `seq`: the game's words, or a refusal.
    Answer { seq: u64, result: Result<String, String> },
}

impl Output {
    /// The output's share of the world hash. Reasons are left out, as a panic's text can vary.
    pub fn hash(&self) -> u64 {
        let kind = match &self.kind {
            OutputKind::SetAside { keyed, pos, state, .. } => digest::of(&(keyed, pos, state)),
            OutputKind::Undeliverable { key, mail, .. } => digest::of(&(key, mail)),
            OutputKind::Answer { seq, result } => digest::of(&(seq, result.as_ref().ok())),
            kind => digest::of(kind),
        };
        digest::words(&[self.from.0, self.from.1, self.n.into(), kind])
    }
}
