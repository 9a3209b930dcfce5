//! What an operator can have done, and what the store remembers of it.

use gamegrid_contract::layout::MemberId;
use gamegrid_world::{EntityId, Key, digest};
use xxhash_rust::xxh3::xxh3_128;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    /// Mails a text to the key.
    Send {
        key: Key,
        text: String,
    },
    /// Ends the key's login. Declined if it has none.
    Kick {
        key: Key,
        reason: String,
    },
    /// Ends the key's login, and refuses further ones until `end`, or for good. Declined if the end
    /// has passed.
    Ban {
        key: Key,
        reason: String,
        end: Option<BanEnd>,
    },
    /// Declined if no ban is in force.
    Unban(Key),
    /// Sets a world-wide value, for the first tick whose globals are not final.
    Set {
        name: String,
        json: String,
    },
    /// Returns a set-aside entity to the world. This and the next three are declined if there is no
    /// such entity or letter.
    RetryEntity(EntityId),
    /// Deletes a set-aside entity. Its unread mail becomes undeliverable.
    DiscardEntity(EntityId),
    /// Mails an undeliverable letter again.
    RetryLetter(u64),
    DiscardLetter(u64),
    Stop,
    /// Declined while a stop is pending.
    Start,
    Drain(Vec<MemberId>),
    /// Declined while [`MAX_ANNOUNCEMENTS`](crate::MAX_ANNOUNCEMENTS) are pending.
    Publish {
        topic: String,
        text: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BanEnd {
    At { unix_ms: u64 },
    After { millis: u64 },
}

impl BanEnd {
    pub fn unix_ms(self, now_unix_ms: u64) -> u64 {
        match self {
            Self::At { unix_ms } => unix_ms,
            Self::After { millis } => now_unix_ms.saturating_add(millis),
        }
    }
}

/// Names one request of an operator, however often it is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RequestId {
    pub(crate) name: u128,
    pub(crate) words: u64,
}

impl RequestId {
    /// `words` say what is asked for, so that a name which is used for something else is refused.
    pub fn new(name: &str, words: &[&str]) -> Self {
        let words: Vec<_> = words.iter().map(|word| digest::bytes(word.as_bytes())).collect();
        Self { name: xxh3_128(name.as_bytes()), words: digest::words(&words) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// Counts the world's commands, from 1.
    pub serial: u64,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// With the released tick of that time.
    Done { released: u64 },
    /// It is for the leader to carry out.
    Pending,
    /// Nothing has changed, for the reason that its [`Command`] names.
    Declined,
}
