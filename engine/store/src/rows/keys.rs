//! A key's row, with its login, and the queue that it puts the key in.

use gamegrid_contract::{
    layout::MemberId,
    login::{Attempt, LoginEnd, ResumeSecret},
};
use gamegrid_world::{EntityId, Key, Pos, Stored, Tick, entity::Keyed};

use super::World;
use crate::{KeyInfo, KeyStatus};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct KeyRow {
    /// As of the released tick: `mail_seq` is the last letter that was read and deleted.
    pub keyed: Keyed,
    pub id: EntityId,
    /// Stands for the key in other tables.
    pub number: u64,
    pub status: KeyStatus,
    pub pos: Pos,
    pub generation: u64,
    /// The last letter that entered the mailbox.
    pub posted: u64,
    /// The latest login, even if it has ended.
    pub login: Option<Login>,
    /// Of the state that was last parked or set aside, so that an older one cannot stand in for it.
    pub state_hash: Option<u64>,
    /// Of the instance that `pos` is in.
    pub site: Option<Pos>,
    /// While it is due aboard: the tick after which it arrives at `pos` instead.
    pub boards_by: Option<Tick>,
    /// It is erased as soon as its entity is out of the world.
    pub is_erasing: bool,
    /// The world's serial when it last joined a [queue](crate::logic::queues).
    pub stamp: u64,
    /// The last letter over [`SMALL_LETTER_BYTES`], and a size that no unread letter exceeds.
    pub large_letters: (u64, u64),
    /// The released tick at which its state was last parked.
    pub since: Tick,
    /// The tick of the move that gave a live key its `pos`, or 0. It may not be released yet.
    pub addressed: Tick,
}

impl KeyRow {
    /// The row of a key that has never had an entity.
    pub fn new(key: Key, number: u64) -> Self {
        Self {
            id: key.id(),
            keyed: Keyed::new(key),
            number,
            status: KeyStatus::Stateless,
            pos: Pos::default(),
            generation: 0,
            posted: 0,
            login: None,
            state_hash: None,
            site: None,
            boards_by: None,
            since: 0,
            addressed: 0,
            is_erasing: false,
            stamp: 0,
            large_letters: (0, 0),
        }
    }

    pub fn info(&self, state: Option<Stored>) -> KeyInfo {
        let login = self.login.as_ref();
        KeyInfo {
            status: self.status,
            pos: self.pos,
            transform: self.keyed.transform.as_deref().copied().unwrap_or_default(),
            state,
            unread: self.unread(),
            gateway: self.gateway(),
            name: login.and_then(|login| login.name.clone()),
            seen_unix_ms: login.and_then(|login| login.seen_unix_ms),
        }
    }

    /// Whether it has had a login, and the last had ended by then.
    pub fn is_away_since(&self, unix_ms: u64, world: &World) -> bool {
        let ended = self.login.as_ref().filter(|login| login.end.is_some() && !self.is_erasing);
        ended.is_some_and(|login| login.seen_unix_ms.unwrap_or(world.seen_since_ms) <= unix_ms)
    }

    /// The point by which zones find it.
    pub fn place(&self) -> Pos {
        self.site.unwrap_or(self.pos)
    }

    /// Whether its state is in [`Table::States`](crate::table::Table::States).
    pub fn is_parked(&self) -> bool {
        matches!(self.status, KeyStatus::Parked | KeyStatus::Teleporting)
    }

    pub fn key(&self) -> &Key {
        &self.keyed.key
    }

    pub fn unread(&self) -> u64 {
        self.posted.saturating_sub(self.keyed.mail_seq)
    }

    /// The gateway that holds its login.
    pub fn gateway(&self) -> Option<MemberId> {
        self.login.as_ref().filter(|login| login.end.is_none()).map(|login| login.gateway)
    }

    pub fn queue(&self) -> Option<Queue> {
        let needed = self.unread() > 0 || self.gateway().is_some();
        let due = if self.keyed.boards().is_some() { Queue::DueAboard } else { Queue::Due };
        match self.status {
            KeyStatus::Live if self.unread() > 0 => Some(Queue::LiveWithMail),
            KeyStatus::Live => Some(Queue::LiveWithoutMail),
            KeyStatus::Teleporting => Some(due),
            KeyStatus::Parked => needed.then_some(due),
            KeyStatus::Stateless => needed.then_some(Queue::Unborn),
            KeyStatus::SetAside => None,
        }
    }

    pub fn lane(&self) -> Lane {
        let is_urgent = match self.status {
            KeyStatus::Live => self.login_letters().any(|seq| seq > self.keyed.mail_seq),
            KeyStatus::Teleporting => true,
            _ => self.gateway().is_some() || self.queue() == Some(Queue::DueAboard),
        };
        if is_urgent { Lane::Urgent } else { Lane::Bulk }
    }

    /// Its place in its queue.
    pub fn slot(&self) -> u64 {
        self.lane().slot(self.stamp)
    }

    /// The letters that tell of the login that stands, and of its connection, in order.
    pub fn login_letters(&self) -> impl Iterator<Item = u64> {
        let login = self.login.as_ref().filter(|login| login.end.is_none());
        login.into_iter().flat_map(|&Login { joined_seq, letter_seq, .. }| {
            [joined_seq].into_iter().chain((letter_seq > joined_seq).then_some(letter_seq))
        })
    }

    /// Takes the stored size of the letter that was just posted.
    pub fn note_letter_size(&mut self, size_bytes: u64) {
        if size_bytes > SMALL_LETTER_BYTES {
            self.large_letters = (self.posted, size_bytes.max(self.largest_letter_bytes()));
        }
    }

    /// No unread letter is larger, so an answer is bounded before it is read.
    pub fn largest_letter_bytes(&self) -> u64 {
        let (last, size_bytes) = self.large_letters;
        if last > self.keyed.mail_seq { size_bytes } else { SMALL_LETTER_BYTES }
    }
}

const SMALL_LETTER_BYTES: u64 = 512;

/// The halves of a queue, in the order in which they are served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    /// A player or a teleport waits for the key.
    Urgent,
    /// Only its mail does.
    Bulk,
}

impl Lane {
    pub const BOTH: [Self; 2] = [Self::Urgent, Self::Bulk];

    pub fn slot(self, stamp: u64) -> u64 {
        const STAMP_BITS: u32 = 62;
        (self as u64) << STAMP_BITS | stamp.min((1 << STAMP_BITS) - 1)
    }
}

/// The indexed groups of keys. A key that rests is in none, and costs nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Queue {
    Due = 1,
    Unborn = 2,
    LiveWithMail = 3,
    LiveWithoutMail = 4,
    DueAboard = 9,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Login {
    pub login: u64,
    /// The highest number that the key has given out.
    pub connection: u64,
    pub gateway: MemberId,
    pub secret: ResumeSecret,
    /// The secrets of the logins before it, by which a late repeat of one is known.
    pub replaced: Vec<ResumeSecret>,
    /// The last attempt of each of the latest clients, newest first.
    pub attempts: Vec<Attempt>,
    pub end: Option<LoginEnd>,
    /// The latest letter that tells the entity of it.
    pub letter_seq: u64,
    /// The first.
    pub joined_seq: u64,
    pub presence: Presence,
    /// The `name` among its claims.
    pub name: Option<String>,
    /// When it began, or ended.
    pub seen_unix_ms: Option<u64>,
}

/// Whether a login's client is there, in a game that asks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Presence {
    /// How often it has gone or come back on this connection.
    pub changes: u32,
    pub is_gateway_silent: bool,
}

impl Presence {
    pub fn is_away(self) -> bool {
        self.changes % 2 == 1 || self.is_gateway_silent
    }
}
