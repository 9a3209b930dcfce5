//! What enters the world from outside. With the game, it determines every tick.

use serde::{Deserialize, Serialize};

use crate::{CallId, EntityId, Input, Key, Pos, Stored, edit::Edit, entity::Keyed};

/// All that entered one rectangle in one tick.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TickJournal {
    /// The rectangle's entities are not stepped. Their messages wait, and offers miss.
    pub skipped: bool,
    pub offers: Vec<Offer>,
    /// These exist from the next tick on.
    pub arrivals: Vec<Arrival>,
    /// The layers of instances whose entities take their last step there in this tick, even if it
    /// is skipped.
    pub closings: Vec<u32>,
}

impl TickJournal {
    pub fn is_empty(&self) -> bool {
        !self.skipped
            && self.offers.is_empty()
            && self.arrivals.is_empty()
            && self.closings.is_empty()
    }
}

/// Something for an entity. It applies only if the entity is in the journal's rectangle at that
/// tick and the sequence number, if any, is its next. So it can safely be offered many times.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    pub to: EntityId,
    pub item: Item,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Item {
    /// `seq` starts at 1 in each login.
    Input {
        login: u64,
        seq: u64,
        input: Input,
    },
    Mail(Mail),
    /// A tombstone: it uses up an input's `seq`, and the game gets nothing.
    Dropped {
        login: u64,
        seq: u64,
    },
    /// The entity is set aside, and none of its code runs. It also applies to an arrival.
    SetAside(Runaway),
    /// The entity is not stepped, as in a skipped tick. It slows one that floods a full mailbox.
    Skip,
}

/// How game code failed to return.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Runaway {
    Hang,
    Memory,
    Stack,
    Abort,
}

impl Item {
    #[inline]
    pub fn runaway(&self) -> Option<Runaway> {
        if let Self::SetAside(cause) = self { Some(*cause) } else { None }
    }
}

impl Runaway {
    /// In the order of the variants.
    pub const ALL: [Self; 4] = [Self::Hang, Self::Memory, Self::Stack, Self::Abort];

    /// What an operator is told.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Hang => "its code did not return in time",
            Self::Memory => "its code took ever more memory",
            Self::Stack => "its code overflowed the stack, or made another memory fault",
            Self::Abort => "its code aborted the process",
        }
    }
}

/// A letter in a key's mailbox.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mail {
    /// Counts up for each key, with no gaps.
    pub seq: u64,
    /// When it entered the mailbox.
    pub unix_ms: u64,
    pub letter: Letter,
}

/// Logins and connections are numbered by one counter per key, from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Letter {
    /// Only makes the key's entity exist.
    Boot,
    /// A login, whose first connection has the same number.
    Joined {
        login: u64,
        claims: String,
    },
    /// The login moved to another connection, or its connection came back to life.
    Resumed {
        login: u64,
        connection: u64,
    },
    Left {
        login: u64,
    },
    Post {
        from: Option<Key>,
        msg: Stored,
    },
    Reply {
        call: CallId,
        result: Result<Vec<u8>, String>,
    },
    Admin {
        text: String,
    },
    /// The login's connection broke or fell silent. Only a game that asks for it gets this.
    Disconnected {
        login: u64,
    },
    /// An operator's change, which the engine makes.
    Put(Box<Edit>),
    /// The entity despawns, and none of its code runs.
    Erase,
    /// The login went to another connection with no break, of which the game hears nothing.
    Moved {
        login: u64,
        connection: u64,
    },
}

impl Letter {
    /// Whether it tells of a later login or connection than the entity knows. Only such a letter is
    /// read ahead of its turn, so that no player waits behind mail.
    pub fn is_news_to(&self, keyed: &Keyed) -> bool {
        match *self {
            Self::Joined { login, .. } => login > keyed.login,
            Self::Resumed { connection, .. } | Self::Moved { connection, .. } => {
                connection > keyed.connection
            }
            _ => false,
        }
    }
}

/// An entity that comes from the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arrival {
    pub id: EntityId,
    pub pos: Pos,
    pub state: Stored,
    /// `None` only for a set-aside entity without a key that an operator retried.
    pub keyed: Option<Keyed>,
    /// Its unread mail, in order, which it reads in its first step. Without it, an entity that
    /// parks at once would be fetched for the same mail for ever.
    pub mail: Vec<Mail>,
}
