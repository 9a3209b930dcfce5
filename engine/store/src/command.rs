//! What an operator can have done, and what the store remembers of it.

use gamegrid_contract::layout::MemberId;
use gamegrid_world::{EntityId, Key, digest, edit::Edit};
use xxhash_rust::xxh3::xxh3_128;

use crate::Replacement;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    /// Mails a text to the key.
    Send {
        key: Key,
        text: String,
    },
    /// Changes the key's entity: in the store if it rests there and the replacement holds, and
    /// otherwise by a letter. Declined if no letter would be read.
    Put {
        key: Key,
        edit: Box<Edit>,
        replacement: Option<Replacement>,
    },
    /// Deletes all that the key has, once its entity is out of the world. Declined if it is unknown.
    Erase(Key),
    /// Erases and counts those of the keys that are not banned, and whose last login had ended by then.
    EraseAway {
        keys: Vec<Key>,
        since_unix_ms: u64,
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
    /// Returns a set-aside entity to the world. This and the next four are declined if there is no
    /// such entity or letter.
    RetryEntity(EntityId),
    /// The same, and the letter on which it failed becomes undeliverable.
    RetryWithoutLetter(EntityId),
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
    /// It is the key's letter `seq`. With `is_new` the key had no entity.
    Mailed { released: u64, seq: u64, is_new: bool },
    /// It applied to so many.
    Counted { count: u64 },
}
