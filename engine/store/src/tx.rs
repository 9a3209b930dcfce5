//! What the rules need of a database.
//!
//! Writing transactions may run side by side and see each other's commits. They cannot deadlock,
//! because only the holder of the world's lock ever waits while it holds a lock:
//!
//! - whoever needs the world takes it first, or does not wait for it;
//! - a plain append locks its own zone, and then only the due keys that nobody else holds;
//! - every other write to a key or to another zone is made under the world's lock.

use std::{fmt, ops::RangeInclusive};

use bytes::Bytes;
use gamegrid_contract::layout::ZoneId;
use gamegrid_world::{Key, Rect, Tick};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    blob,
    error::{Error, Result},
    rows::{KeyRow, NEVER, Queue, World, Zone},
};

pub(crate) trait Backend: Send + Sync {
    /// Runs `body` in a transaction.
    ///
    /// `body` refuses a request before it writes anything, so memory needs no rollback.
    fn transact<T>(&self, access: Access, body: impl FnOnce(&mut dyn Tx) -> Result<T>)
    -> Result<T>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Sees one instant.
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lock {
    None,
    Wait,
    /// Leaves out the rows that another transaction holds.
    Skip,
}

pub(crate) trait Tx {
    /// `None` if it was skipped.
    fn read_world(&mut self, lock: Lock) -> Result<Option<World>>;
    fn put_world(&mut self, world: &World) -> Result<()>;

    /// The zones that have not ended at or before `tick`, by id.
    fn zones(&mut self, tick: Tick) -> Result<Vec<Zone>>;
    fn zone(&mut self, id: ZoneId, lock: Lock) -> Result<Option<Zone>>;
    fn put_zone(&mut self, zone: &Zone) -> Result<()>;
    fn delete_zone(&mut self, id: ZoneId) -> Result<()>;
    fn delete_zones_ended_before(&mut self, tick: Tick) -> Result<()>;

    /// The rows of those keys that have one.
    fn keys(&mut self, keys: &[&Key], lock: Lock) -> Result<Vec<KeyRow>>;
    fn keys_after(&mut self, after: Option<&Key>, limit: usize) -> Result<Vec<KeyRow>>;
    fn queued(&mut self, turn: Turn, lock: Lock) -> Result<Vec<KeyRow>>;
    fn put_key(&mut self, row: &KeyRow) -> Result<()>;

    /// The first `limit` records of each region, in order.
    fn scan_each(&mut self, regions: &[Region], limit: usize) -> Result<Vec<Vec<Record>>>;
    /// How many records the table has, up to `limit`.
    fn count(&mut self, table: Table, limit: usize) -> Result<u64>;
    /// The greatest major number in the table that is at most `major`.
    fn last_major(&mut self, table: Table, major: u64) -> Result<Option<u64>>;
    fn put_record(&mut self, record: Record) -> Result<()>;
    fn delete(&mut self, region: Region) -> Result<()>;

    /// Where transactions run side by side: commits, gives up all locks, and begins anew.
    fn yield_locks(&mut self) -> Result<()>;
}

/// The keys of a queue within `area`, from the slot `start` on and round the circle.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    pub queue: Queue,
    pub area: Rect,
    pub start: u64,
    pub limit: usize,
}

pub(crate) const EVERYWHERE: Rect = Rect { x0: i32::MIN, y0: i32::MIN, x1: i32::MAX, y1: i32::MAX };
pub(crate) const NO_LIMIT: usize = i32::MAX as usize;

/// The tables that map a major and a minor number, both below 2^63, to a blob.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Table {
    /// (0, 0): the `Build` of the last start.
    Build,
    /// (id, 0): `ChangeRow`.
    Changes,
    /// (tick, zone): `TickJournal`.
    Journal,
    /// (tick, zone): `Committed`.
    Commits,
    /// (tick, zone): `Checkpoint`.
    Checkpoints,
    /// (tick, zone): whether that checkpoint is full, so that chains are found without reading it.
    Links,
    /// (released tick, serial): `Vec<Delivery>`.
    Deliveries,
    /// (key's number, 0): the `Stored` state of a parked entity.
    States,
    /// (key's number, seq): `Mail`.
    Mail,
    /// (gateway, key's number): the `Key` of a held login.
    Logins,
    /// (due time, serial): `TimedPost`.
    Timed,
    /// (ticket, 0): `Call`.
    Calls,
    /// (end of the lease, ticket): nothing. It outlives the reply, until it is next taken.
    Leases,
    /// The halves of the entity's id: `SetAside`.
    SetAside,
    /// (id, 0): `Undeliverable`.
    Undeliverable,
}

impl Table {
    pub const ALL: [Self; 15] = [
        Self::Build,
        Self::Changes,
        Self::Journal,
        Self::Commits,
        Self::Checkpoints,
        Self::Links,
        Self::Deliveries,
        Self::States,
        Self::Mail,
        Self::Logins,
        Self::Timed,
        Self::Calls,
        Self::Leases,
        Self::SetAside,
        Self::Undeliverable,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::Changes => "changes",
            Self::Journal => "journal",
            Self::Commits => "commits",
            Self::Checkpoints => "checkpoints",
            Self::Links => "links",
            Self::Deliveries => "deliveries",
            Self::States => "states",
            Self::Mail => "mail",
            Self::Logins => "logins",
            Self::Timed => "timed",
            Self::Calls => "calls",
            Self::Leases => "leases",
            Self::SetAside => "set_aside",
            Self::Undeliverable => "undeliverable",
        }
    }

    pub fn at(self, major: u64, minor: u64) -> Place {
        Place { table: self, major, minor }
    }

    pub fn majors(self, majors: RangeInclusive<u64>) -> Region {
        Region { table: self, majors, minors: 0..=NEVER }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub table: Table,
    pub major: u64,
    pub minor: u64,
}

impl Place {
    pub fn region(self) -> Region {
        self.table.majors(self.major..=self.major).minors(self.minor..=self.minor)
    }

    pub fn holding<T: Serialize + ?Sized>(self, value: &T) -> Record {
        Record { place: self, blob: blob::pack(value) }
    }

    pub fn missing(self) -> Error {
        Error::Damaged(format!("{self} is missing"))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { table, major, minor } = self;
        let name = table.name();
        match table {
            Table::Journal | Table::Commits | Table::Checkpoints | Table::Links => {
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
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        blob::unpack(&self.blob, self.place)
    }
}

impl dyn Tx + '_ {
    pub fn world(&mut self, lock: Lock) -> Result<World> {
        self.read_world(lock)?.ok_or_else(|| Error::Damaged("the world's row is missing".into()))
    }

    pub fn scan(&mut self, region: Region, limit: usize) -> Result<Vec<Record>> {
        Ok(self.scan_each(&[region], limit)?.pop().unwrap_or_default())
    }

    pub fn read_all<T: DeserializeOwned>(&mut self, region: Region) -> Result<Vec<T>> {
        self.scan(region, NO_LIMIT)?.iter().map(Record::read).collect()
    }

    /// The records that follow `after` in its table.
    pub fn page_after(&mut self, after: Place, limit: usize) -> Result<Vec<Record>> {
        let regions = [
            after.region().minors(after.minor.saturating_add(1)..=NEVER),
            after.table.majors(after.major.saturating_add(1)..=NEVER),
        ];
        Ok(self.scan_each(&regions, limit)?.into_iter().flatten().take(limit).collect())
    }

    pub fn find<T: DeserializeOwned>(&mut self, place: Place) -> Result<Option<T>> {
        self.scan(place.region(), 1)?.first().map(Record::read).transpose()
    }

    pub fn require<T: DeserializeOwned>(&mut self, place: Place) -> Result<T> {
        self.find(place)?.ok_or_else(|| place.missing())
    }

    /// The records at all of these places.
    pub fn require_each(&mut self, places: &[Place]) -> Result<Vec<Record>> {
        let regions: Vec<_> = places.iter().map(|place| place.region()).collect();
        let found = self.scan_each(&regions, 1)?.into_iter().zip(places);
        found.map(|(mut records, place)| records.pop().ok_or_else(|| place.missing())).collect()
    }

    pub fn put<T: Serialize + ?Sized>(&mut self, place: Place, value: &T) -> Result<()> {
        self.put_record(place.holding(value))
    }
}
