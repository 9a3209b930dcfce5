//! The rows of logins that wait for a place or for the game's word.

use gamegrid_contract::{
    layout::MemberId,
    login::{Attempt, LoginEnd, ResumeSecret},
};
use gamegrid_world::Key;

/// What the world's row says of the [`Line`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LobbyCounts {
    /// Otherwise the line is empty.
    pub is_in_use: bool,
    pub last_ticket: u64,
    pub queued: u64,
    pub stored_screenings: u64,
    pub live_screenings: u64,
}

/// The ticket of every [`Waiter`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Line {
    /// Those that need a place.
    pub queue: Rising,
    /// Those that wait for the game's word, in order.
    pub screenings: Vec<Asked>,
    /// The others, each with the time at which it is forgotten.
    pub expiring: Vec<(u64, u64)>,
}

/// Numbers in order, which are stored as their differences.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rising(pub Vec<u64>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Asked {
    pub ticket: u64,
    pub id: u64,
    pub is_live: bool,
    pub at_ms: u64,
}

/// A login that is not yet its key's.
#[derive(Clone, Debug)]
pub(crate) struct Waiter {
    pub key: Key,
    pub claims: String,
    pub secret: ResumeSecret,
    pub attempt: Option<Attempt>,
    pub gateway: MemberId,
    /// The secrets of the logins that had its ticket before.
    pub replaced: Vec<ResumeSecret>,
    /// The last attempts of the other clients that waited under its key, or were refused.
    pub others: Vec<Attempt>,
    pub stage: Stage,
}

#[derive(Clone, Debug)]
pub(crate) enum Stage {
    New,
    /// By the game.
    Admitted {
        at_ms: u64,
    },
    Refused(LoginEnd),
    /// Its gateway is taken for dead.
    Away,
    /// Its gateway has given it up.
    Withdrawn,
}
