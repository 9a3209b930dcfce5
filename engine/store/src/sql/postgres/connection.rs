//! One blocking connection. Writes wait in a queue and travel with the next query, so a
//! transaction costs one round trip for each read that it depends on.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::AtomicUsize},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{FutureExt, future::maybe_done};
use gamegrid_contract::epoch::Server;
use gamegrid_world::digest;
use tokio::{runtime::Runtime, time::timeout};
use tokio_postgres::{
    Client, Statement,
    error::SqlState,
    types::{ToSql, Type},
};

use super::{
    arrays,
    dial::{STANDBY, dial},
    faults::classify,
    profile::Profile,
    settings::Settings,
};
use crate::{
    error::Result,
    sql::{Query, Row, Session, Value, schema::Shape},
    tx::Then,
};

pub(super) struct Connection {
    client: Client,
    /// Driven by the calling thread, and only during a call.
    runtime: Driver,
    settings: Arc<Settings>,
    profile: Profile,
    statements: HashMap<String, Statement>,
    queue: Vec<Query>,
    /// What begins the transaction, until it has a statement.
    begin: Option<&'static str>,
    pub server: Server,
    /// The database and the start of the server, by which a pooler's change of either shows.
    run: Option<(i64, Bytes)>,
    /// A call failed, so the connection's state is unknown.
    pub broken: bool,
}

impl Connection {
    /// `first_host` is the one to try first, and becomes the one that answers.
    pub fn open(settings: Arc<Settings>, first_host: &AtomicUsize) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = Driver(Some(runtime.map_err(|error| settings.unavailable(error))?));
        let (client, profile) = runtime.block_on(dial(&settings, first_host))?;
        let (statements, queue, begin, server, run, broken) = Default::default();
        let mut connection = Self {
            client,
            runtime,
            settings,
            profile,
            statements,
            queue,
            begin,
            server,
            run,
            broken,
        };
        if !connection.profile.is_pooled {
            let assignments = connection.profile.assignments.join("; SET ");
            connection.script(&format!("SET {assignments}"))?;
        }
        if !connection.settings.read_only {
            connection.server = connection.identify()?;
        }
        Ok(connection)
    }

    /// Has the next statement start a transaction, with `BEGIN_READ` or `BEGIN_WRITE`.
    pub fn begin(&mut self, begin: &'static str) {
        self.begin = Some(begin);
    }

    /// Behind a pooler a transaction brings its own settings. And since a pooler keeps a connection
    /// open through a restart or a failover, which may lose writes, each asks which server it has.
    fn enter_transaction(&mut self) -> Result<()> {
        let Some(begin) = self.begin.take() else { return Ok(()) };
        if self.profile.is_pooled {
            // A pooler takes the session back at a commit, so nothing may be on its way behind one.
            self.flush(Vec::new())?;
        }
        self.queue.push((begin.into(), Vec::new()));
        if !self.profile.is_pooled {
            return Ok(());
        }
        let assignments = self.profile.assignments.iter();
        self.queue.extend(assignments.map(|it| (format!("SET LOCAL {it}"), Vec::new())));
        if self.run.is_some() && Some(self.read_run()?) != self.run {
            self.broken = true;
            return Err(self.settings.unavailable("the pooler now leads to another server"));
        }
        Ok(())
    }

    fn identify(&mut self) -> Result<Server> {
        let run = self.read_run()?;
        let run = self.run.insert(run).1.clone();
        // Some hosted servers withhold those functions. Any restart then counts as another database.
        let asked = self.client.query_typed(SELECT_HISTORY, &[]);
        let history = self.runtime.run(&self.settings, self.profile.patience, async {
            match asked.await {
                Err(error) if error.code().is_some_and(|code| WITHHELD.contains(code)) => Ok(None),
                rows => {
                    rows?.first().map(|row| row.try_get(0).map(Bytes::copy_from_slice)).transpose()
                }
            }
        })?;
        let database = history.unwrap_or_else(|| run.clone());
        Ok(Server { database: digest::bytes(&database), run: digest::bytes(&run) })
    }

    fn read_run(&mut self) -> Result<(i64, Bytes)> {
        match self.flush(vec![(SELECT_RUN.into(), Vec::new())])?.into_iter().flatten().next() {
            Some((Row(0, database, started, _), _)) => Ok((database, started)),
            _ => {
                self.broken = true;
                Err(self.settings.unavailable(STANDBY))
            }
        }
    }

    /// Sends what is queued, and then statements without parameters.
    pub fn script(&mut self, sql: &str) -> Result<()> {
        self.enter_transaction()?;
        self.flush(Vec::new())?;
        let (settings, patience) = (&self.settings, self.profile.patience);
        let done = self.runtime.run(settings, patience, self.client.batch_execute(sql));
        done.inspect_err(|_| self.broken = true)
    }

    pub fn commit(&mut self) -> Result<()> {
        self.queue_commit();
        self.begin = None;
        self.flush(Vec::new()).map(drop)
    }

    /// Any further statement starts another transaction.
    fn queue_commit(&mut self) {
        if self.begin.replace(BEGIN_WRITE).is_none() {
            self.queue.push((COMMIT.into(), Vec::new()));
        }
    }

    /// Drops what is queued, and undoes what was sent.
    pub fn roll_back(&mut self) {
        (self.queue, self.begin) = Default::default();
        self.broken = self.broken || self.script("ROLLBACK").is_err();
    }

    /// Sends what is queued and then the queries, whose rows it returns.
    fn flush(&mut self, queries: Vec<Query>) -> Result<Vec<Vec<Numbered>>> {
        let mut all = std::mem::take(&mut self.queue);
        let queued = all.len();
        all.extend(queries);
        let mut results = Vec::new();
        for batch in all.chunks(MAX_BATCH) {
            results.extend(self.send(batch).inspect_err(|_| self.broken = true)?);
        }
        Ok(results.split_off(queued))
    }

    fn send(&mut self, batch: &[Query]) -> Result<Vec<Vec<Numbered>>> {
        let Profile { patience, is_pooled, .. } = self.profile;
        let Self { client, runtime, settings, statements, .. } = self;
        for (sql, _) in batch {
            if !is_pooled && !statements.contains_key(sql) {
                statements
                    .insert(sql.clone(), runtime.run(settings, patience, client.prepare(sql))?);
            }
        }
        let query = async |(sql, values): &Query| {
            let values: Vec<_> = values.iter().map(Value::parameter).collect();
            let typed = values.iter().map(|(value, kind)| (&**value, kind.clone()));
            let rows = if is_pooled {
                client.query_typed(sql, &Vec::from_iter(typed)).await?
            } else {
                client.query(&statements[sql], &Vec::from_iter(typed.map(|it| it.0))).await?
            };
            let row = |row: &tokio_postgres::Row| {
                let bytes = |column: usize| row.try_get(column).map(Bytes::copy_from_slice);
                let more = if row.len() > 4 { Some((bytes(3)?, row.try_get(4)?)) } else { None };
                let is_numbered = row.len().is_multiple_of(2);
                let number = if is_numbered { row.try_get::<_, i64>(row.len() - 1)? } else { 1 };
                Ok((Row(row.try_get(0)?, row.try_get(1)?, bytes(2)?, more), number as usize))
            };
            rows.iter().map(row).collect::<Result<Vec<_>, tokio_postgres::Error>>()
        };
        runtime.run(settings, patience, async {
            // A query is sent when it is first polled, so this fixes their order.
            let mut pending: Vec<_> =
                batch.iter().map(|each| Box::pin(maybe_done(query(each)))).collect();
            for query in &mut pending {
                query.as_mut().now_or_never();
            }
            let mut results = Vec::new();
            for mut query in pending {
                query.as_mut().await;
                results.push(query.as_mut().take_output().expect("it is done")?);
            }
            Ok(results)
        })
    }
}

/// A row, and which of a statement's [rows of parameters](arrays::select) found it, from 1.
type Numbered = (Row, usize);

impl Session for &mut Connection {
    const IS_MULTIVERSION: bool = true;
    const BLOB: &'static str = "BYTEA";
    /// Whoever has waited for the lock finds that the id has risen. With `max(id)`, a planner that
    /// knows the table to have one row would go through all versions of it.
    const SELECT_WORLD: &'static str = "SELECT id, tableoid::BIGINT, body FROM gamegrid_world
        WHERE id >= (SELECT id FROM gamegrid_world ORDER BY id DESC LIMIT 1) LIMIT 1";
    const UPDATE_WORLD: &'static str = "UPDATE gamegrid_world SET id = id + 1, body = $1
        WHERE id = (SELECT id FROM gamegrid_world ORDER BY id DESC LIMIT 1)";
    const SELECT_FORMAT: &'static str = "SELECT version, version, ''::BYTEA FROM gamegrid_format";
    /// A migration may work on one large checkpoint for longer than a zone may be silent.
    const SET_FORMAT: &'static str = "SELECT set_config(name, '30s', true)
        FROM (VALUES ('idle_in_transaction_session_timeout')) AS idle (name)
        WHERE current_setting(name)::INTERVAL BETWEEN '1ms' AND '30s';
        UPDATE gamegrid_format SET version =";

    fn server(&self) -> Server {
        self.server
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        Connection::script(self, sql)
    }

    fn execute(&mut self, sql: &str, values: Vec<Value>) -> Result<()> {
        self.enter_transaction()?;
        self.queue.push((sql.into(), values));
        let values = self.queue.iter().flat_map(|(_, values)| values);
        let is_full = self.queue.len() >= MAX_BATCH
            || values.map(Value::size).sum::<usize>() >= MAX_QUEUED_BYTES;
        if is_full { self.flush(Vec::new()).map(drop) } else { Ok(()) }
    }

    fn put_each(&mut self, shape: &Shape, mut rows: Vec<Vec<Value>>) -> Result<()> {
        let (sql, values) = match rows.len() {
            1 if !shape.is_versioned => (shape.upsert_one(), rows.remove(0)),
            _ => arrays::put(shape, rows),
        };
        self.execute(&sql, values)
    }

    fn add_each(&mut self, shape: &Shape, rows: Vec<Vec<Value>>) -> Result<()> {
        let (sql, values) = arrays::add(shape, rows);
        self.execute(&sql, values)
    }

    fn delete_each(&mut self, table: &str, from: &str, rows: Vec<Vec<Value>>) -> Result<()> {
        let (sql, values) = arrays::delete(table, from, rows);
        self.execute(&sql, values)
    }

    fn query_each(&mut self, queries: Vec<Query>, then: Then) -> Result<Vec<Vec<Row>>> {
        self.enter_transaction()?;
        let mut results = vec![Vec::new(); queries.len()];
        // Each text, with its rows of parameters and their places among the queries.
        let mut groups: Vec<(String, Vec<Vec<Value>>, Vec<usize>)> = Vec::new();
        for (place, (sql, values)) in queries.into_iter().enumerate() {
            match groups.iter_mut().rfind(|it| it.0 == sql && it.1.len() < MAX_ROWS_OF_PARAMETERS) {
                Some((_, rows, places)) => {
                    rows.push(values);
                    places.push(place);
                }
                None => groups.push((sql, vec![values], vec![place])),
            }
        }
        let statement = |(sql, mut rows, places): (String, Vec<_>, _)| match rows.len() {
            1 => ((sql, rows.remove(0)), places),
            _ => (arrays::select(&sql, rows), places),
        };
        let (mut statements, places): (Vec<_>, Vec<Vec<usize>>) =
            groups.into_iter().map(statement).unzip();
        if then == Then::Commit {
            statements.push((COMMIT.into(), Vec::new()));
            self.begin(BEGIN_WRITE);
        }
        for (rows, places) in self.flush(statements)?.into_iter().zip(places) {
            rows.into_iter().for_each(|(row, number)| results[places[number - 1]].push(row));
        }
        Ok(results)
    }

    fn yield_locks(&mut self) -> Result<()> {
        self.queue_commit();
        Ok(())
    }
}

const COMMIT: &str = "COMMIT";
pub(super) const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
pub(super) const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

const SELECT_RUN: &str = "SELECT pg_is_in_recovery()::INT::BIGINT, oid::BIGINT,
    timestamptz_send(pg_postmaster_start_time()) FROM pg_database WHERE datname = current_database()";
/// The installation, the database, and the timeline, which each promotion changes.
const SELECT_HISTORY: &str = "SELECT textsend(concat_ws(' ',
    (SELECT system_identifier FROM pg_control_system()),
    (SELECT oid FROM pg_database WHERE datname = current_database()),
    left(pg_walfile_name(pg_current_wal_lsn()), 8)))";
const WITHHELD: [SqlState; 4] = [
    SqlState::INSUFFICIENT_PRIVILEGE,
    SqlState::UNDEFINED_FUNCTION,
    SqlState::FEATURE_NOT_SUPPORTED,
    SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE,
];

/// The most statements in one round trip.
const MAX_BATCH: usize = 512;
/// Each of these keeps a statement or a round trip well within its timeout.
const MAX_QUEUED_BYTES: usize = 2 << 20;
const MAX_ROWS_OF_PARAMETERS: usize = 8_192;

impl Value {
    fn parameter(&self) -> (Box<dyn ToSql + Sync + '_>, Type) {
        match self {
            Self::Integer(value) => (Box::new(*value), Type::INT8),
            Self::Blob(bytes) => (Box::new(&bytes[..]), Type::BYTEA),
            Self::Integers(values) => (Box::new(values), Type::INT8_ARRAY),
            Self::Blobs(blobs) => {
                (Box::new(Vec::from_iter(blobs.iter().map(|it| &it[..]))), Type::BYTEA_ARRAY)
            }
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Integer(_) => 8,
            Self::Blob(bytes) => bytes.len(),
            Self::Integers(values) => 8 * values.len(),
            Self::Blobs(blobs) => blobs.iter().map(Bytes::len).sum(),
        }
    }
}

/// A runtime that may be dropped anywhere, even in async code.
struct Driver(Option<Runtime>);

impl Driver {
    fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.0.as_ref().expect("only drop takes the runtime").block_on(work)
    }

    fn run<T>(
        &self,
        settings: &Settings,
        patience: Duration,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        match self.block_on(async { timeout(patience, work).await }) {
            Ok(result) => result.map_err(|error| classify(settings, &error)),
            Err(_) => Err(settings.unavailable(format_args!("no answer within {patience:?}"))),
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
