//! The SQL that SQLite and PostgreSQL share.
//!
//! Columns hold only what is searched by. The rest of each row is one checksummed blob.

mod ahead;
mod folder;
mod pending;
pub(crate) mod postgres;
mod queries;
mod schema;
pub(crate) mod sqlite;

use std::{
    collections::{BTreeMap, HashSet},
    mem,
    sync::atomic::{AtomicU32, Ordering},
};

use bytes::Bytes;
use gamegrid_contract::{epoch::Server, layout::ZoneId};
use gamegrid_world::{Key, Tick, digest};
use xxhash_rust::xxh3::xxh3_64;

use self::{
    ahead::Ahead,
    pending::Pending,
    queries::{Queries, SELECT_KEYS},
    schema::Shape,
};
use crate::{
    error::{Error, Result},
    format::{
        FORMAT_VERSION,
        blob::{pack, unpack},
    },
    rows::{KeyRow, NEVER, World, Zone},
    table::{Record, Region, Table},
    tx::{Access, KeyColumns, Lock, Read, Then, Turn, Tx},
};

/// In the folder of a SQLite world.
pub(crate) const DATABASE_FILE: &str = "world.db";

/// An open transaction.
///
/// SQLite numbers parameters as they first appear, so `$1`, `$2`, … must appear in that order.
trait Session {
    /// Whether transactions run side by side, on a server that keeps old versions of rows for them.
    const IS_MULTIVERSION: bool;
    /// The type of a column of bytes.
    const BLOB: &str;
    const SELECT_FORMAT: &str;
    /// Sets the format to the number that follows it.
    const SET_FORMAT: &str;
    /// The second column changes if the table is dropped and restored under an open connection.
    const SELECT_WORLD: &str;
    const UPDATE_WORLD: &str;

    fn server(&self) -> Server;

    /// Runs statements without parameters.
    fn script(&mut self, sql: &str) -> Result<()>;

    /// May only queue the statement, in which case a later call reports its failure.
    fn execute(&mut self, sql: &str, values: Vec<Value>) -> Result<()>;

    /// Adds or replaces the rows, of which no two have one key.
    fn put_each(&mut self, shape: &Shape, rows: Vec<Vec<Value>>) -> Result<()> {
        let sql = shape.upsert_one();
        rows.into_iter().try_for_each(|row| self.execute(&sql, row))
    }

    /// The same, for rows whose keys the table lacks.
    fn add_each(&mut self, shape: &Shape, rows: Vec<Vec<Value>>) -> Result<()> {
        self.put_each(shape, rows)
    }

    /// Deletes what `from`, a query from its `FROM` on, finds in the table with each row of values.
    fn delete_each(&mut self, _table: &str, from: &str, rows: Vec<Vec<Value>>) -> Result<()> {
        let sql = format!("DELETE {from}");
        rows.into_iter().try_for_each(|row| self.execute(&sql, row))
    }

    /// Runs the queries in one round trip. Those of one text run together, where the first stands.
    fn query_each(&mut self, queries: Vec<Query>, then: Then) -> Result<Vec<Vec<Row>>>;
    fn yield_locks(&mut self) -> Result<()>;
}

type Query = (String, Vec<Value>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Value {
    Integer(i64),
    Blob(Bytes),
    /// Only PostgreSQL has arrays.
    Integers(Vec<i64>),
    Blobs(Vec<Bytes>),
}

/// Every query gives two integers and a blob. One of keys adds the name and the queue.
#[derive(Clone)]
struct Row(i64, i64, Bytes, Option<(Bytes, i64)>);

/// The format that a store was last seen to have. Another process may migrate it at any time.
#[derive(Default)]
struct KnownFormat(AtomicU32);

impl KnownFormat {
    /// Takes a transaction that has just begun. `place` names the world in errors.
    fn enter<S: Session>(&self, session: S, access: Access, place: &str) -> Result<Sql<S>> {
        let mut sql = Sql::new(session);
        if self.0.load(Ordering::Relaxed) == FORMAT_VERSION {
            return Ok(sql);
        } else if access == Access::Migrate {
            // Whoever held the lock may have migrated the world.
            sql.query(sql.queries().world(Lock::Wait))?;
        }
        let missing = || Error::Damaged(format!("the format of the world in {place} is missing"));
        let Row(format, ..) =
            sql.query((S::SELECT_FORMAT.into(), Vec::new()))?.pop().ok_or_else(missing)?;
        sql.format = check_format(place, format)?;
        self.0.store(sql.format, Ordering::Relaxed);
        if sql.format < FORMAT_VERSION && access == Access::Write {
            let cause = format!("the world has format {format}, until a coordinator migrates it");
            return Err(Error::Unavailable(cause));
        }
        Ok(sql)
    }
}

fn check_format(place: &str, format: i64) -> Result<u32> {
    if (1..=FORMAT_VERSION.into()).contains(&format) {
        return Ok(format as u32);
    }
    Err(Error::refused(
        format!(
            "the world in {place} has format {format}, and this binary reads formats 1 to \
             {FORMAT_VERSION}"
        ),
        "run the newer build that wrote it, or choose another folder or database",
    ))
}

struct Sql<S> {
    session: S,
    format: u32,
    world_table: u64,
    pending: Pending,
    ahead: Ahead,
    /// The end that each zone had when it was locked.
    zone_ends: BTreeMap<ZoneId, Tick>,
}

impl<S: Session> Sql<S> {
    fn new(session: S) -> Self {
        let (world_table, pending, ahead, zone_ends) = Default::default();
        Self { session, format: FORMAT_VERSION, world_table, pending, ahead, zone_ends }
    }

    /// Makes an empty world.
    fn create(session: S) -> Result<()> {
        Self { format: 0, ..Self::new(session) }.run(|tx| {
            tx.raise_format()?;
            tx.put_world(&World::new())
        })
    }

    /// The caller commits.
    fn run<T>(mut self, body: impl FnOnce(&mut dyn Tx) -> Result<T>) -> Result<T> {
        let result = body(&mut self)?;
        self.send_writes().map(|()| result)
    }

    fn queries(&self) -> Queries<S> {
        Queries::of_format(self.format)
    }

    fn query(&mut self, query: Query) -> Result<Vec<Row>> {
        Ok(self.query_each(vec![query])?.pop().unwrap_or_default())
    }

    fn query_each(&mut self, queries: Vec<Query>) -> Result<Vec<Vec<Row>>> {
        let ahead = queries.iter().map(|query| self.ahead.results.get(query).cloned());
        if let Some(results) = ahead.collect() {
            return Ok(results);
        }
        self.send_writes()?;
        self.session.query_each(queries, Then::Continue)
    }

    fn write(&mut self, write: impl FnOnce(&mut Pending)) -> Result<()> {
        self.ahead = Ahead::default();
        write(&mut self.pending);
        if self.pending.is_full() { self.send_writes() } else { Ok(()) }
    }

    /// For a write that is too rare to be worth collecting.
    fn execute(&mut self, sql: &str, value: Value) -> Result<()> {
        self.ahead = Ahead::default();
        self.send_writes()?;
        self.session.execute(sql, vec![value])
    }

    fn send_writes(&mut self) -> Result<()> {
        let queries = self.queries();
        mem::take(&mut self.pending).send(&mut self.session, &queries)
    }

    fn lacks(&self, table: Table) -> bool {
        table.since() > self.format
    }
}

impl<S: Session> Tx for Sql<S> {
    fn format(&self) -> u32 {
        self.format
    }

    fn raise_format(&mut self) -> Result<()> {
        self.send_writes()?;
        let upgrade = schema::upgrade::<S>(mem::replace(&mut self.format, FORMAT_VERSION));
        self.session.script(&format!("{} {FORMAT_VERSION}; {upgrade}", S::SET_FORMAT))
    }

    fn read_ahead(&mut self, reads: &[Read], then: Then) -> Result<()> {
        if !S::IS_MULTIVERSION {
            return Ok(());
        }
        let (queries, mut seen) = (self.queries(), HashSet::new());
        let each = reads.iter().map(|read| (read, queries.of(read)));
        let (reads, queries): (Vec<_>, Vec<_>) =
            each.filter(|(_, query)| seen.insert(query.clone())).unzip();
        self.ahead = Ahead::default();
        self.send_writes()?;
        let results = self.session.query_each(queries.clone(), then)?;
        for ((read, query), rows) in reads.into_iter().zip(queries).zip(results) {
            match read {
                Read::Belongings(_) => self.ahead.add_belongings(rows),
                _ => drop(self.ahead.results.insert(query, rows)),
            }
        }
        Ok(())
    }

    fn read_world(&mut self, lock: Lock) -> Result<Option<World>> {
        let row = self.query(self.queries().world(lock))?.pop();
        self.world_table = row.as_ref().map_or(self.world_table, |Row(_, table, ..)| *table as u64);
        let world = row.map(|Row(_, _, body, _)| unpack(&body, 0)).transpose();
        world.map_err(Error::damaged("the row in gamegrid_world"))
    }

    fn server(&self) -> Server {
        let server = self.session.server();
        Server { database: digest::words(&[server.database, self.world_table]), ..server }
    }

    fn put_world(&mut self, world: &World) -> Result<()> {
        self.write(|pending| pending.world = Some(pack(world, 0)))
    }

    fn zones(&mut self, tick: Tick) -> Result<Vec<Zone>> {
        let mut rows = self.query(self.queries().zones(tick))?;
        rows.sort_by_key(|Row(id, ..)| *id);
        rows.into_iter().map(zone_of).collect()
    }

    fn zone(&mut self, id: ZoneId, lock: Lock) -> Result<Option<Zone>> {
        let zone = self.query(self.queries().zone(id, lock))?.pop().map(zone_of).transpose()?;
        let locked = zone.as_ref().filter(|_| lock != Lock::None);
        self.zone_ends.extend(locked.map(|zone| (id, zone.until())));
        Ok(zone)
    }

    fn put_zone(&mut self, zone: &Zone) -> Result<()> {
        let (ZoneId(id), until) = (zone.id(), zone.until());
        let has_new_end = self.zone_ends.insert(zone.id(), until) != Some(until);
        self.write(|pending| {
            pending.zones.insert(id, vec![number(id), number(until), Value::Blob(pack(zone, id))]);
            if has_new_end && S::IS_MULTIVERSION {
                pending.zone_ends.insert(id, vec![number(id), number(until)]);
            }
        })
    }

    fn delete_zone(&mut self, id: ZoneId) -> Result<()> {
        self.zone_ends.remove(&id);
        if S::IS_MULTIVERSION {
            self.execute("DELETE FROM gamegrid_zone_ends WHERE id = $1", number(id.0))?;
        }
        self.execute("DELETE FROM gamegrid_zones WHERE id = $1", number(id.0))
    }

    fn delete_zones_ended_before(&mut self, tick: Tick) -> Result<()> {
        let sql = if S::IS_MULTIVERSION {
            "WITH ended AS (DELETE FROM gamegrid_zone_ends WHERE until < $1 RETURNING id)
             DELETE FROM gamegrid_zones WHERE id = ANY (ARRAY(SELECT id FROM ended))"
        } else {
            "DELETE FROM gamegrid_zones WHERE until < $1"
        };
        self.execute(sql, number(tick))
    }

    fn key_rows(&mut self, keys: &[&Key], lock: Lock) -> Result<Vec<KeyRow>> {
        if lock != Lock::None {
            self.ahead.belongings.clear();
        }
        let queries = keys.iter().map(|key| self.queries().key(key, lock)).collect();
        self.query_each(queries)?.into_iter().flatten().map(key_of).collect()
    }

    fn keys_after(&mut self, name: &[u8], limit: usize) -> Result<Vec<(Bytes, Result<KeyRow>)>> {
        let sql = format!("{SELECT_KEYS} WHERE name > $1 ORDER BY name LIMIT $2");
        let values = vec![Value::Blob(Bytes::copy_from_slice(name)), number(limit as u64)];
        let rows = self.query((sql, values))?;
        Ok(rows.into_iter().map(|row| (row.3.clone().unwrap_or_default().0, key_of(row))).collect())
    }

    fn queued(&mut self, turn: Turn, lock: Lock) -> Result<Vec<KeyRow>> {
        let query = self.queries().queued(turn, lock);
        if lock != Lock::None && !self.ahead.results.contains_key(&query) {
            self.ahead.belongings.clear();
        }
        self.query(query)?.into_iter().map(key_of).collect()
    }

    fn put_key_row(&mut self, row: &KeyRow) -> Result<()> {
        let name = name(row.key());
        let values = vec![
            Value::Blob(name.clone()),
            number(row.queue().map_or(0, |queue| queue as u64)),
            number(row.slot()),
            Value::Integer(row.place().x.into()),
            Value::Integer(row.place().y.into()),
            number(row.number),
            number(row.keyed.mail_seq),
            Value::Blob(pack(row, xxh3_64(&name))),
        ];
        self.write(|pending| drop(pending.keys.insert(name, values)))
    }

    fn delete_key(&mut self, name: &[u8]) -> Result<()> {
        let name = Value::Blob(Bytes::copy_from_slice(name));
        self.execute("DELETE FROM gamegrid_keys WHERE name = $1", name)
    }

    fn scan_each(&mut self, regions: &[Region], limit: usize) -> Result<Vec<Vec<Record>>> {
        let known = |region: &Region| match self.lacks(region.table) {
            true => Some(Vec::new()),
            false => self.ahead.records(region).filter(|records| records.len() <= limit),
        };
        let known: Vec<_> = regions.iter().map(known).collect();
        let unknown = regions.iter().zip(&known).filter(|(_, known)| known.is_none());
        let queries = unknown.map(|(region, _)| self.queries().scan(region, limit)).collect();
        let mut found = self.query_each(queries)?.into_iter();
        let records = |(region, known): (&Region, Option<Vec<Record>>)| {
            let place = |major: i64, minor: i64| region.table.at(major as u64, minor as u64);
            let record = |Row(major, minor, blob, _)| Record { place: place(major, minor), blob };
            known.unwrap_or_else(|| found.next().into_iter().flatten().map(record).collect())
        };
        Ok(regions.iter().zip(known).map(records).collect())
    }

    fn count(&mut self, table: Table, limit: usize) -> Result<u64> {
        if self.lacks(table) {
            return Ok(0);
        }
        let sql = format!(
            "SELECT count(*), count(*), CAST('' AS {})
             FROM (SELECT 1 FROM gamegrid_{} LIMIT $1) AS counted",
            S::BLOB,
            table.name()
        );
        let row = self.query((sql, vec![number(limit as u64)]))?.pop();
        Ok(row.map_or(0, |Row(count, ..)| count as u64))
    }

    fn last_major(&mut self, table: Table, major: u64) -> Result<Option<u64>> {
        if self.lacks(table) {
            return Ok(None);
        }
        let sql = format!(
            "SELECT major, minor, body FROM gamegrid_{} WHERE major <= $1
             ORDER BY major DESC LIMIT 1",
            table.name()
        );
        Ok(self.query((sql, vec![number(major)]))?.pop().map(|Row(major, ..)| major as u64))
    }

    fn put_record(&mut self, record: Record) -> Result<()> {
        self.write(|pending| pending.put(record))
    }

    fn add_record(&mut self, record: Record) -> Result<()> {
        self.write(|pending| pending.add(record))
    }

    fn delete(&mut self, region: Region) -> Result<()> {
        self.write(|pending| pending.delete(region))
    }

    fn yield_locks(&mut self) -> Result<()> {
        (self.ahead, self.zone_ends) = Default::default();
        self.send_writes()?;
        self.session.yield_locks()
    }
}

fn number(value: u64) -> Value {
    Value::Integer(value.min(NEVER) as i64)
}

fn name(key: &Key) -> Bytes {
    Bytes::copy_from_slice(key.as_str().as_bytes())
}

fn zone_of(Row(id, _, body, _): Row) -> Result<Zone> {
    unpack(&body, id as u64)
        .map_err(Error::damaged(format_args!("the row of zone {id} in gamegrid_zones")))
}

fn key_of(Row(x, y, body, more): Row) -> Result<KeyRow> {
    let (name, queue) = more.unwrap_or_default();
    let agrees = |row: &KeyRow| {
        row.key().as_str().as_bytes() == name
            && (row.place().x.into(), row.place().y.into()) == (x, y)
            && row.queue().map_or(0, |queue| queue as i64) == queue
    };
    let cause = match unpack(&body, xxh3_64(&name)) {
        Ok(row) if agrees(&row) => return Ok(row),
        Ok(_) => "its columns do not agree with its body".into(),
        Err(cause) => cause,
    };
    Err(KeyColumns { name, queue, body }.damaged(Some(cause)))
}
