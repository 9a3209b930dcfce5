//! The tables that map a major and a minor number, both below 2^63, to a blob.

use std::{fmt, ops::RangeInclusive};

use bytes::Bytes;
use gamegrid_world::EntityId;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{
    error::{Damage, DamagedRow, Error, Result},
    format::{Decode, Encode, blob},
    rows::NEVER,
};

macro_rules! tables {
    ($($(#[$doc:meta])* $table:ident = $name:literal since $format:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Table {
            $($(#[$doc])* $table,)*
        }

        impl Table {
            pub const ALL: &[Self] = &[$(Self::$table),*];

            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// The first format that has it. In a world of an earlier one it reads as empty.
            pub fn since(self) -> u32 {
                [$($format),*][self as usize]
            }
        }
    };
}

tables! {
    /// (0, 0): the world's `Build`. (0, 1): the `Candidate` of an update. (last tick, 0): a `Stretch`.
    Build = "build" since 1,
    /// (id, 0): `ChangeRow`.
    Changes = "changes" since 1,
    /// (tick, zone): `TickJournal`.
    Journal = "journal" since 1,
    /// (tick, zone): `Committed`.
    Commits = "commits" since 1,
    /// (tick, zone): `CheckpointRow`.
    Checkpoints = "checkpoints" since 1,
    /// (tick, zone): whether that checkpoint is full, so that chains are found without reading it.
    Links = "links" since 1,
    /// (released tick, serial): `Vec<Delivery>`.
    Deliveries = "deliveries" since 1,
    /// (key's number, 0): the `Stored` state of a parked entity.
    States = "states" since 1,
    /// (key's number, seq): `Mail`.
    Mail = "mail" since 1,
    /// (gateway, key's number): the `Key` of a held login.
    Logins = "logins" since 1,
    /// (due time, serial): `TimedPost`.
    Timed = "timed" since 1,
    /// (ticket, 0): `Call`.
    Calls = "calls" since 1,
    /// (end of the lease, ticket): `CallLease`. It outlives the reply, until it is next taken.
    Leases = "leases" since 1,
    /// The halves of the entity's id: `SetAside`.
    SetAside = "set_aside" since 1,
    /// (id, 0): `Undeliverable`.
    Undeliverable = "undeliverable" since 1,
    /// The halves of the entity's id: its `KeyRow` once more, without which nothing else of the key
    /// could be found.
    KeyCopies = "key_copies" since 2,
    /// (layer, 0): `true`, for each open instance.
    Instances = "instances" since 2,
    /// (id, 0): `DamageRecord`. (id, 1): the damaged row's body, as it was found.
    Damaged = "damaged" since 2,
    /// The halves of a request's name: `ReceiptRow`.
    Receipts = "receipts" since 2,
    /// (command's serial, modulo the number of receipts, 0): the name of its request.
    Requests = "requests" since 2,
    /// (command's serial, 0): `InstructionRow`.
    Instructions = "instructions" since 2,
    /// (tick, 0): `RevisionRow`.
    Revisions = "revisions" since 2,
    /// The halves of a hash of the topic: its retained `Publication`.
    Retained = "retained" since 2,
    /// The halves of the entity's id: `Ban`.
    Bans = "bans" since 2,
    /// (0, 0): `Line`.
    Line = "line" since 2,
    /// (ticket, 0): `Waiter`.
    Waiters = "waiters" since 2,
    /// The halves of the entity's id, or of the client's: the ticket of its login that waits.
    Tickets = "tickets" since 2,
    /// (whether its entity is live, id): `Screening`.
    Screenings = "screenings" since 2,
    /// (released tick, serial): `Vec<Undo>`.
    Undo = "undo" since 2,
    /// By the tick of its end and its entity: a `Stay` that has ended.
    Stays = "stays" since 2,
    /// (released tick, a hash of the entity and its letter): the answer to an operator, or the refusal.
    Answers = "answers" since 2,
    /// The halves of the entity's id: `Tombstone`.
    Tombstones = "tombstones" since 2,
    /// (released tick, 0): `true`, until no checkpoint holds what was erased then.
    Erasures = "erasures" since 2,
    /// (tick, zone): the `CheckpointRow` of an interim checkpoint.
    Interims = "interims" since 2,
}

impl Table {
    /// The tables whose rows the world's row counts, since no key's row tells of them.
    pub const COUNTED: [Self; 6] =
        [Self::Timed, Self::Calls, Self::SetAside, Self::Undeliverable, Self::Bans, Self::Retained];

    pub fn miscount(self, found: u64, expected: u64) -> String {
        format!("gamegrid_{} has {found} rows, and the store left {expected} there", self.name())
    }

    /// The place of an entity, in a table that goes by ids.
    pub fn of(self, id: EntityId) -> Place {
        self.hashed(u128::from_be_bytes(id.to_bytes()))
    }

    pub fn hashed(self, bits: u128) -> Place {
        self.at((bits >> 65) as u64, bits as u64 & NEVER)
    }

    pub fn at(self, major: u64, minor: u64) -> Place {
        Place { table: self, major, minor }
    }

    pub fn majors(self, majors: RangeInclusive<u64>) -> Region {
        Region { table: self, majors, minors: 0..=NEVER }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub table: Table,
    pub major: u64,
    pub minor: u64,
}

impl Place {
    pub fn region(self) -> Region {
        self.table.majors(self.major..=self.major).minors(self.minor..=self.minor)
    }

    pub fn holding<T: Encode>(self, value: &T) -> Record {
        Record { place: self, blob: blob::pack(value, self.seed()) }
    }

    pub fn missing(self) -> Error {
        self.error(None)
    }

    pub fn damaged(self, cause: String) -> Error {
        self.error(Some(cause))
    }

    fn error(self, cause: Option<String>) -> Error {
        use Table::*;
        let damage = Damage { row: DamagedRow::Record(self), owner: None, cause };
        match self.table {
            States | Mail | Logins | Timed | Calls | Leases | SetAside | Undeliverable
            | KeyCopies | Damaged | Bans | Retained => Error::DamagedRow(Box::new(damage)),
            _ => Error::Damaged(damage.to_string()),
        }
    }

    fn seed(self) -> u64 {
        let numbers = u128::from(self.major) << 64 | u128::from(self.minor);
        xxh3_64_with_seed(&numbers.to_le_bytes(), xxh3_64(self.table.name().as_bytes()))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { table, major, minor } = self;
        let name = table.name();
        match table {
            Table::Journal
            | Table::Commits
            | Table::Checkpoints
            | Table::Links
            | Table::Interims => {
                write!(f, "the record of zone {minor} at tick {major} in gamegrid_{name}")
            }
            _ => write!(f, "the record ({major}, {minor}) in gamegrid_{name}"),
        }
    }
}

/// The records whose numbers are both in range. A range may be empty.
#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub table: Table,
    pub majors: RangeInclusive<u64>,
    pub minors: RangeInclusive<u64>,
}

impl Region {
    pub fn minors(self, minors: RangeInclusive<u64>) -> Self {
        Self { minors, ..self }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub place: Place,
    pub blob: Bytes,
}

impl Record {
    pub fn read<T: Decode>(&self) -> Result<T> {
        blob::unpack(&self.blob, self.place.seed()).map_err(|cause| self.place.damaged(cause))
    }
}
