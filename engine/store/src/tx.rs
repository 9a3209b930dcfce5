//! What the rules need of a database.
//!
//! Writing transactions may run side by side and see each other's commits. They cannot deadlock,
//! because only the holder of the world's lock ever waits while it holds a lock:
//!
//! - whoever needs the world takes it first, or does not wait for it;
//! - a plain append locks its own zone, and then only the due and moving keys that nobody else holds;
//! - appends that share a transaction wait for no zone either;
//! - every other write to a key or to another zone is made under the world's lock.

use std::collections::BTreeSet;

use bytes::Bytes;
use gamegrid_contract::{epoch::Server, layout::ZoneId};
use gamegrid_world::{Key, Rect, Tick};

use crate::{
    error::{Damage, DamagedRow, Error, Result},
    format::{Decode, Encode},
    rows::{KeyRow, Lane, NEVER, Queue, World, Zone},
    table::{Place, Record, Region, Table},
};

pub(crate) trait Backend: Send + Sync {
    /// Whether each read costs a round trip.
    const IS_REMOTE: bool = false;

    /// Runs `body` in a transaction, which is rolled back if it fails.
    fn transact<T>(&self, access: Access, body: impl FnOnce(&mut dyn Tx) -> Result<T>)
    -> Result<T>;

    /// Drops the old copies of rows that the database keeps in files of its own, where it lets a
    /// client do so. Returns `false` if it cannot for now.
    fn forget_old_pages(&self) -> Result<bool> {
        Ok(true)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Sees one instant.
    Read,
    /// A world of an earlier format is unavailable for it.
    Write,
    /// A write that may find a world of an earlier format, and must then migrate it.
    Migrate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lock {
    None,
    Wait,
    /// Leaves out the rows that another transaction holds.
    Skip,
}

/// A call of [`Tx`] that is about to be made.
#[derive(Clone, Debug)]
pub(crate) enum Read {
    World(Lock),
    Zone(ZoneId, Lock),
    Zones(Tick),
    Key(Key, Lock),
    Queued(Turn, Lock),
    /// The states and first letters of a turn's keys. It must follow the read that locks those.
    Belongings(Turn),
    Scan(Region, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Then {
    Continue,
    /// Nothing more will be written, so the transaction may commit with these reads.
    Commit,
}

pub(crate) trait Tx {
    /// The format that the world has.
    fn format(&self) -> u32;
    /// Adds the tables that the world's format lacks, and marks it as one of today's format.
    fn raise_format(&mut self) -> Result<()>;

    /// Where a read costs a round trip: makes these in one, each kind in the order of its first,
    /// and answers the same calls from that until the next write or the next call of this.
    fn read_ahead(&mut self, _reads: &[Read], _then: Then) -> Result<()> {
        Ok(())
    }

    /// `None` if it was skipped.
    fn read_world(&mut self, lock: Lock) -> Result<Option<World>>;
    /// What serves this transaction. It is known once the world has been read.
    fn server(&self) -> Server;
    fn put_world(&mut self, world: &World) -> Result<()>;

    /// The zones that have not ended at or before `tick`, by id.
    fn zones(&mut self, tick: Tick) -> Result<Vec<Zone>>;
    fn zone(&mut self, id: ZoneId, lock: Lock) -> Result<Option<Zone>>;
    /// A row that exists must be locked, here and for the world and keys.
    fn put_zone(&mut self, zone: &Zone) -> Result<()>;
    fn delete_zone(&mut self, id: ZoneId) -> Result<()>;
    fn delete_zones_ended_before(&mut self, tick: Tick) -> Result<()>;

    /// The rows of those keys that have one.
    fn key_rows(&mut self, keys: &[&Key], lock: Lock) -> Result<Vec<KeyRow>>;
    /// The rows that follow a name, each with its own, whole or not.
    fn keys_after(&mut self, name: &[u8], limit: usize) -> Result<Vec<(Bytes, Result<KeyRow>)>>;
    fn queued(&mut self, turn: Turn, lock: Lock) -> Result<Vec<KeyRow>>;
    /// Leaves its copy as it is.
    fn put_key_row(&mut self, row: &KeyRow) -> Result<()>;
    fn delete_key(&mut self, name: &[u8]) -> Result<()>;

    /// The first `limit` records of each region, in order.
    fn scan_each(&mut self, regions: &[Region], limit: usize) -> Result<Vec<Vec<Record>>>;
    /// How many records the table has, up to `limit`.
    fn count(&mut self, table: Table, limit: usize) -> Result<u64>;
    /// The greatest major number in the table that is at most `major`.
    fn last_major(&mut self, table: Table, major: u64) -> Result<Option<u64>>;
    fn put_record(&mut self, record: Record) -> Result<()>;
    /// The same, for a place that is known to be empty. That saves the search for the record to
    /// replace, which would pass every deleted one that a snapshot keeps.
    fn add_record(&mut self, record: Record) -> Result<()> {
        self.put_record(record)
    }
    fn delete(&mut self, region: Region) -> Result<()>;

    /// Where transactions run side by side: commits, gives up all locks, and begins anew.
    fn yield_locks(&mut self) -> Result<()>;
}

/// What there is of a key's row that cannot be read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct KeyColumns {
    pub name: Bytes,
    pub queue: i64,
    pub body: Bytes,
}

impl KeyColumns {
    /// Without a cause, the row is missing.
    pub fn damaged(self, cause: Option<String>) -> Error {
        let owner = str::from_utf8(&self.name).ok().and_then(|name| Key::new(name).ok());
        Error::DamagedRow(Box::new(Damage { row: DamagedRow::Key(self), owner, cause }))
    }
}

/// The first keys of a queue within `area`, from the slot `start` through `end`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    pub queue: Queue,
    pub area: Rect,
    pub start: u64,
    pub end: u64,
    pub limit: usize,
}

impl Turn {
    pub fn all(queue: Queue) -> Self {
        Self { queue, area: EVERYWHERE, start: 0, end: NEVER, limit: NO_LIMIT }
    }

    /// From the stamp `from` on.
    pub fn of_lane(queue: Queue, lane: Lane, area: Rect, from: u64, limit: usize) -> Self {
        Self { queue, area, start: lane.slot(from), end: lane.slot(NEVER), limit }
    }
}

pub(crate) const EVERYWHERE: Rect = Rect { x0: i32::MIN, y0: i32::MIN, x1: i32::MAX, y1: i32::MAX };
pub(crate) const NO_LIMIT: usize = i32::MAX as usize;
const RECORDS_PER_READ: usize = 256;

impl dyn Tx + '_ {
    pub fn world(&mut self, lock: Lock) -> Result<World> {
        self.read_world(lock)?.ok_or_else(|| Error::Damaged("the world's row is missing".into()))
    }

    /// The rows of those keys that have one. A key that has only its copy has lost its row.
    pub fn keys(&mut self, keys: &[&Key], lock: Lock) -> Result<Vec<KeyRow>> {
        let rows = self.key_rows(keys, lock)?;
        if rows.len() == keys.len() {
            return Ok(rows);
        }
        let found: BTreeSet<_> = rows.iter().map(KeyRow::key).collect();
        let absent: Vec<_> = keys.iter().filter(|key| !found.contains(**key)).collect();
        let copies: Vec<_> =
            absent.iter().map(|key| Table::KeyCopies.of(key.id()).region()).collect();
        match absent.iter().zip(self.scan_each(&copies, 1)?).find(|(_, copy)| !copy.is_empty()) {
            Some((key, _)) => {
                let name = Bytes::copy_from_slice(key.as_str().as_bytes());
                Err(KeyColumns { name, ..KeyColumns::default() }.damaged(None))
            }
            None => Ok(rows),
        }
    }

    pub fn put_key(&mut self, row: &KeyRow) -> Result<()> {
        self.put_key_row(row)?;
        self.put(Table::KeyCopies.of(row.id), row)
    }

    pub fn scan(&mut self, region: Region, limit: usize) -> Result<Vec<Record>> {
        Ok(self.scan_each(&[region], limit)?.pop().unwrap_or_default())
    }

    pub fn read_all<T: Decode>(&mut self, region: Region) -> Result<Vec<T>> {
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

    /// Visits a whole table in order, with only a page of it in memory.
    pub fn each_record(
        &mut self,
        table: Table,
        mut visit: impl FnMut(&mut Self, Record) -> Result<()>,
    ) -> Result<()> {
        let limit = if table == Table::Checkpoints { 1 } else { RECORDS_PER_READ };
        let mut page = self.scan(table.majors(0..=NEVER), limit)?;
        while let Some(last) = page.last().map(|record| record.place) {
            page.into_iter().try_for_each(|record| visit(self, record))?;
            page = self.page_after(last, limit)?;
        }
        Ok(())
    }

    pub fn find<T: Decode>(&mut self, place: Place) -> Result<Option<T>> {
        self.scan(place.region(), 1)?.first().map(Record::read).transpose()
    }

    pub fn require<T: Decode>(&mut self, place: Place) -> Result<T> {
        self.find(place)?.ok_or_else(|| place.missing())
    }

    /// The records at all of these places.
    pub fn require_each(&mut self, places: &[Place]) -> Result<Vec<Record>> {
        let regions: Vec<_> = places.iter().map(|place| place.region()).collect();
        let found = self.scan_each(&regions, 1)?.into_iter().zip(places);
        found.map(|(mut records, place)| records.pop().ok_or_else(|| place.missing())).collect()
    }

    pub fn put<T: Encode>(&mut self, place: Place, value: &T) -> Result<()> {
        self.put_record(place.holding(value))
    }
}
