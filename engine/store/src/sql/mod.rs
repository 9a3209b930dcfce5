//! The SQL that SQLite and PostgreSQL share.
//!
//! Columns hold only what is searched by. The rest of each row is one checksummed blob.

mod folder;
pub(crate) mod postgres;
pub(crate) mod sqlite;

use std::sync::atomic::{AtomicU32, Ordering};

use bytes::Bytes;
use gamegrid_contract::{epoch::Server, layout::ZoneId};
use gamegrid_world::{Key, Tick, digest};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    error::{Error, Result},
    format::{
        FORMAT_VERSION,
        blob::{pack, unpack},
    },
    rows::{KeyRow, NEVER, World, Zone},
    table::{Record, Region, Table},
    tx::{Access, KeyColumns, Lock, Turn, Tx},
};

/// In the folder of a SQLite world.
pub(crate) const DATABASE_FILE: &str = "world.db";

/// An open transaction.
///
/// SQLite numbers parameters as they first appear, so `$1`, `$2`, … must appear in that order.
trait Session {
    /// Whether transactions run side by side.
    const LOCKS_ROWS: bool;
    /// The type of a column of bytes.
    const BLOB: &str;
    const SELECT_FORMAT: &str;
    /// Sets the format to the number that follows it.
    const SET_FORMAT: &str;
    /// The second column changes if the table is dropped and restored under an open connection.
    const SELECT_WORLD: &str;

    fn server(&self) -> Server;

    /// Runs statements without parameters.
    fn script(&mut self, sql: &str) -> Result<()>;

    /// May only queue the statement, in which case a later call reports its failure.
    fn execute(&mut self, sql: &str, values: Vec<Value>) -> Result<()>;
    /// Runs the queries, in one round trip.
    fn query_each(&mut self, queries: Vec<(String, Vec<Value>)>) -> Result<Vec<Vec<Row>>>;
    fn yield_locks(&mut self) -> Result<()>;
}

#[derive(Debug)]
enum Value {
    Integer(i64),
    Blob(Bytes),
}

/// Every query gives two integers and a blob. One of keys adds the name and the queue.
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
            sql.query(Sql::<S>::locking(S::SELECT_WORLD, Lock::Wait), Vec::new())?;
        }
        let missing = || Error::Damaged(format!("the format of the world in {place} is missing"));
        let Row(format, ..) =
            sql.query(S::SELECT_FORMAT.into(), Vec::new())?.pop().ok_or_else(missing)?;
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
}

impl<S: Session> Sql<S> {
    fn new(session: S) -> Self {
        Self { session, format: FORMAT_VERSION, world_table: 0 }
    }

    /// Makes an empty world.
    fn create(session: S) -> Result<()> {
        let (mut sql, blob) = (Self { format: 0, ..Self::new(session) }, S::BLOB);
        sql.session.script(&format!(
            "CREATE TABLE gamegrid_world (id BIGINT PRIMARY KEY, body {blob} NOT NULL);
             CREATE TABLE gamegrid_zones (id BIGINT PRIMARY KEY, until BIGINT NOT NULL,
                 body {blob} NOT NULL);
             CREATE INDEX gamegrid_zones_until ON gamegrid_zones (until);
             CREATE TABLE gamegrid_keys (name {blob} PRIMARY KEY, queue BIGINT NOT NULL,
                 slot BIGINT NOT NULL, x BIGINT NOT NULL, y BIGINT NOT NULL, body {blob} NOT NULL);
             CREATE INDEX gamegrid_keys_queue ON gamegrid_keys (queue, x) WHERE queue > 0;"
        ))?;
        sql.raise_format()?;
        sql.put_world(&World::new())
    }

    fn query(&mut self, sql: String, values: Vec<Value>) -> Result<Vec<Row>> {
        Ok(self.session.query_each(vec![(sql, values)])?.pop().unwrap_or_default())
    }

    fn locking(sql: &str, lock: Lock) -> String {
        match lock {
            Lock::Wait if S::LOCKS_ROWS => format!("{sql} FOR UPDATE"),
            Lock::Skip if S::LOCKS_ROWS => format!("{sql} FOR UPDATE SKIP LOCKED"),
            _ => sql.into(),
        }
    }

    fn lacks(&self, table: Table) -> bool {
        table.since() > self.format
    }
}

const SELECT_ZONES: &str = "SELECT id, until, body FROM gamegrid_zones";
const SELECT_KEYS: &str = "SELECT x, y, body, name, queue FROM gamegrid_keys";

impl<S: Session> Tx for Sql<S> {
    fn format(&self) -> u32 {
        self.format
    }

    fn raise_format(&mut self) -> Result<()> {
        let mut sql = format!("{} {FORMAT_VERSION};", S::SET_FORMAT);
        for table in Table::ALL.iter().filter(|table| self.lacks(**table)) {
            sql += &format!(
                "CREATE TABLE gamegrid_{} (major BIGINT NOT NULL, minor BIGINT NOT NULL,
                     body {} NOT NULL, PRIMARY KEY (major, minor));",
                table.name(),
                S::BLOB
            );
        }
        self.format = FORMAT_VERSION;
        self.session.script(&sql)
    }

    fn read_world(&mut self, lock: Lock) -> Result<Option<World>> {
        let row = self.query(Self::locking(S::SELECT_WORLD, lock), Vec::new())?.pop();
        self.world_table = row.as_ref().map_or(self.world_table, |Row(_, table, ..)| *table as u64);
        let world = row.map(|Row(_, _, body, _)| unpack(&body, 0)).transpose();
        world.map_err(Error::damaged("the row in gamegrid_world"))
    }

    fn server(&self) -> Server {
        let server = self.session.server();
        Server { database: digest::words(&[server.database, self.world_table]), ..server }
    }

    fn put_world(&mut self, world: &World) -> Result<()> {
        let sql = "INSERT INTO gamegrid_world VALUES (0, $1)
                   ON CONFLICT (id) DO UPDATE SET body = excluded.body";
        self.session.execute(sql, vec![Value::Blob(pack(world, 0))])
    }

    fn zones(&mut self, tick: Tick) -> Result<Vec<Zone>> {
        let mut rows =
            self.query(format!("{SELECT_ZONES} WHERE until > $1"), vec![number(tick)])?;
        rows.sort_by_key(|Row(id, ..)| *id);
        rows.into_iter().map(zone_of).collect()
    }

    fn zone(&mut self, id: ZoneId, lock: Lock) -> Result<Option<Zone>> {
        let sql = Self::locking(&format!("{SELECT_ZONES} WHERE id = $1"), lock);
        self.query(sql, vec![number(id.0)])?.pop().map(zone_of).transpose()
    }

    fn put_zone(&mut self, zone: &Zone) -> Result<()> {
        let sql = "INSERT INTO gamegrid_zones VALUES ($1, $2, $3)
                   ON CONFLICT (id) DO UPDATE SET until = excluded.until, body = excluded.body";
        self.session.execute(
            sql,
            vec![number(zone.id().0), number(zone.until()), Value::Blob(pack(zone, zone.id().0))],
        )
    }

    fn delete_zone(&mut self, id: ZoneId) -> Result<()> {
        self.session.execute("DELETE FROM gamegrid_zones WHERE id = $1", vec![number(id.0)])
    }

    fn delete_zones_ended_before(&mut self, tick: Tick) -> Result<()> {
        self.session.execute("DELETE FROM gamegrid_zones WHERE until < $1", vec![number(tick)])
    }

    fn key_rows(&mut self, keys: &[&Key], lock: Lock) -> Result<Vec<KeyRow>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let sql = Self::locking(&format!("{SELECT_KEYS} WHERE name = $1"), lock);
        let queries = keys.iter().map(|key| (sql.clone(), vec![name(key.as_str())])).collect();
        self.session.query_each(queries)?.into_iter().flatten().map(key_of).collect()
    }

    fn keys_after(&mut self, name: &[u8], limit: usize) -> Result<Vec<(Bytes, Result<KeyRow>)>> {
        let sql = format!("{SELECT_KEYS} WHERE name > $1 ORDER BY name LIMIT {limit}");
        let rows = self.query(sql, vec![Value::Blob(Bytes::copy_from_slice(name))])?;
        Ok(rows.into_iter().map(|row| (row.3.clone().unwrap_or_default().0, key_of(row))).collect())
    }

    fn queued(&mut self, turn: Turn, lock: Lock) -> Result<Vec<KeyRow>> {
        let Turn { queue, area, start, limit } = turn;
        let sql = format!(
            "{SELECT_KEYS} WHERE queue > 0 AND queue = $1 AND x >= $2 AND x < $3 AND y >= $4
             AND y < $5 ORDER BY slot < $6, slot LIMIT {limit}"
        );
        let mut values = vec![number(queue as u64)];
        values.extend([area.x0, area.x1, area.y0, area.y1].map(|edge| Value::Integer(edge.into())));
        values.push(number(start));
        self.query(Self::locking(&sql, lock), values)?.into_iter().map(key_of).collect()
    }

    fn put_key_row(&mut self, row: &KeyRow) -> Result<()> {
        let sql = "INSERT INTO gamegrid_keys VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (name)
                   DO UPDATE SET queue = excluded.queue, x = excluded.x, y = excluded.y,
                   body = excluded.body";
        let values = vec![
            name(row.key().as_str()),
            number(row.queue().map_or(0, |queue| queue as u64)),
            number(row.slot()),
            Value::Integer(row.place().x.into()),
            Value::Integer(row.place().y.into()),
            Value::Blob(pack(row, xxh3_64(row.key().as_str().as_bytes()))),
        ];
        self.session.execute(sql, values)
    }

    fn delete_key(&mut self, name: &[u8]) -> Result<()> {
        let name = Value::Blob(Bytes::copy_from_slice(name));
        self.session.execute("DELETE FROM gamegrid_keys WHERE name = $1", vec![name])
    }

    fn scan_each(&mut self, regions: &[Region], limit: usize) -> Result<Vec<Vec<Record>>> {
        let query = |region| {
            let (from, mut values) = within(region);
            values.push(number(limit as u64));
            let limit = format!("${}", values.len());
            (
                format!("SELECT major, minor, body {from} ORDER BY major, minor LIMIT {limit}"),
                values,
            )
        };
        let queries =
            regions.iter().filter(|region| !self.lacks(region.table)).map(query).collect();
        let mut found = self.session.query_each(queries)?.into_iter();
        let records = |region: &Region| {
            let rows = if self.lacks(region.table) { None } else { found.next() };
            let place = |major: i64, minor: i64| region.table.at(major as u64, minor as u64);
            let record = |Row(major, minor, blob, _)| Record { place: place(major, minor), blob };
            rows.into_iter().flatten().map(record).collect()
        };
        Ok(regions.iter().map(records).collect())
    }

    fn count(&mut self, table: Table, limit: usize) -> Result<u64> {
        if self.lacks(table) {
            return Ok(0);
        }
        // The world's body only fills the place of a row's blob.
        let sql = format!(
            "SELECT count(*), count(*), (SELECT body FROM gamegrid_world WHERE id = 0)
             FROM (SELECT 1 FROM gamegrid_{} LIMIT $1) AS counted",
            table.name()
        );
        let row = self.query(sql, vec![number(limit as u64)])?.pop();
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
        Ok(self.query(sql, vec![number(major)])?.pop().map(|Row(major, ..)| major as u64))
    }

    fn put_record(&mut self, Record { place, blob }: Record) -> Result<()> {
        let sql = format!(
            "INSERT INTO gamegrid_{} VALUES ($1, $2, $3)
             ON CONFLICT (major, minor) DO UPDATE SET body = excluded.body",
            place.table.name()
        );
        self.session
            .execute(&sql, vec![number(place.major), number(place.minor), Value::Blob(blob)])
    }

    fn delete(&mut self, region: Region) -> Result<()> {
        let (from, values) = within(&region);
        self.session.execute(&format!("DELETE {from}"), values)
    }

    fn yield_locks(&mut self) -> Result<()> {
        self.session.yield_locks()
    }
}

/// The `FROM` and `WHERE` of a region.
fn within(Region { table, majors, minors }: &Region) -> (String, Vec<Value>) {
    // Numbers above what SQL holds are cut down to it, which must not bring a row into range.
    let empty = *majors.start() > NEVER || *minors.start() > NEVER;
    let minors = if empty { [1, 0] } else { [*minors.start(), *minors.end()] };
    let mut values: Vec<_> = minors.into_iter().chain([*majors.start()]).map(number).collect();
    // Only an equality lets the index narrow the minor number too.
    let major = if majors.start() == majors.end() {
        "major = $3"
    } else {
        values.push(number(*majors.end()));
        "major BETWEEN $3 AND $4"
    };
    (format!("FROM gamegrid_{} WHERE minor BETWEEN $1 AND $2 AND {major}", table.name()), values)
}

fn number(value: u64) -> Value {
    Value::Integer(value.min(NEVER) as i64)
}

fn name(key: &str) -> Value {
    Value::Blob(Bytes::copy_from_slice(key.as_bytes()))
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
