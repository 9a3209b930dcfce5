//! One blocking connection. Writes wait in a queue and travel with the next query, so a
//! transaction costs one round trip for each read that it depends on.

use std::{collections::HashMap, error::Error as _, io, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{FutureExt, future::maybe_done};
use gamegrid_contract::epoch::Server;
use gamegrid_world::digest;
use tokio::{runtime::Runtime, time::timeout};
use tokio_postgres::{Client, Statement, types::ToSql};

use super::settings::Settings;
use crate::{
    error::{Error, Result},
    sql::{Row, Session, Value},
};

pub(super) struct Connection {
    client: Client,
    /// Driven by the calling thread, and only during a call.
    runtime: Driver,
    settings: Arc<Settings>,
    statements: HashMap<String, Statement>,
    queue: Vec<(String, Vec<Value>)>,
    pub server: Server,
    /// A call failed, so the connection's state is unknown.
    pub broken: bool,
}

impl Connection {
    pub fn open(settings: Arc<Settings>, read_only: bool) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| unavailable(&settings, error))?;
        let runtime = Driver(Some(runtime));
        let client = runtime.run(&settings, settings.connect_timeout, async {
            let (client, connection) = settings.config.connect(settings.tls.clone()).await?;
            tokio::spawn(connection);
            Ok(client)
        })?;
        let statement_ms = settings.statement_timeout.as_millis();
        let (statements, queue, server) = Default::default();
        let mut connection =
            Self { client, runtime, settings, statements, queue, server, broken: false };
        // Each query has an index made for it. A plan made while the tables were still empty would
        // scan them instead, and be kept.
        connection.script(&format!(
            "SET statement_timeout = {statement_ms};
             SET idle_in_transaction_session_timeout = {IDLE_IN_TRANSACTION_MS};
             SET default_transaction_read_only = {read_only};
             SET plan_cache_mode = force_generic_plan;
             SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
             SELECT set_config('synchronous_commit', 'on', false)
                 WHERE current_setting('synchronous_commit') = 'off'"
        ))?;
        if !read_only {
            connection.server = connection.identify()?;
        }
        Ok(connection)
    }

    /// Fails on a standby, whose rows may lag: a role would think that the store had gone back.
    fn identify(&mut self) -> Result<Server> {
        let Some(Row(0, _, run, _)) = self.row(SELECT_RUN)? else {
            return Err(unavailable(&self.settings, "the server is a read-only standby"));
        };
        let history = match self.row(SELECT_HISTORY) {
            Err(error @ Error::Unavailable(_)) => return Err(error),
            row => row.ok().flatten(),
        };
        // Some hosted servers withhold those functions. Any restart then counts as another database.
        self.broken = false;
        let database = history.map_or_else(|| run.clone(), |Row(_, _, history, _)| history);
        Ok(Server { database: digest::bytes(&database), run: digest::bytes(&run) })
    }

    fn row(&mut self, sql: &str) -> Result<Option<Row>> {
        Ok(self.flush(vec![(sql.into(), Vec::new())])?.into_iter().flatten().next())
    }

    /// Sends what is queued, and then statements without parameters.
    pub fn script(&mut self, sql: &str) -> Result<()> {
        self.flush(Vec::new())?;
        let done =
            self.runtime.run(&self.settings, self.patience(), self.client.batch_execute(sql));
        done.inspect_err(|_| self.broken = true)
    }

    pub fn commit(&mut self) -> Result<()> {
        self.flush(vec![("COMMIT".into(), Vec::new())]).map(drop)
    }

    /// Drops what is queued, and undoes what was sent.
    pub fn roll_back(&mut self) {
        self.queue.clear();
        self.broken = self.broken || self.script("ROLLBACK").is_err();
    }

    /// Sends what is queued and then the queries, whose rows it returns.
    fn flush(&mut self, queries: Vec<(String, Vec<Value>)>) -> Result<Vec<Vec<Row>>> {
        let mut all = std::mem::take(&mut self.queue);
        let queued = all.len();
        all.extend(queries);
        let mut results = Vec::new();
        for batch in all.chunks(MAX_BATCH) {
            results.extend(self.send(batch).inspect_err(|_| self.broken = true)?);
        }
        Ok(results.split_off(queued))
    }

    /// A live server cancels a statement first, and says why.
    fn patience(&self) -> Duration {
        self.settings.statement_timeout + Duration::from_secs(1)
    }

    fn send(&mut self, batch: &[(String, Vec<Value>)]) -> Result<Vec<Vec<Row>>> {
        let patience = self.patience();
        let Self { client, runtime, settings, statements, .. } = self;
        for (sql, _) in batch {
            if !statements.contains_key(sql) {
                statements
                    .insert(sql.clone(), runtime.run(settings, patience, client.prepare(sql))?);
            }
        }
        let query = async |(sql, values): &(String, Vec<Value>)| {
            let values: Vec<_> = values.iter().map(Value::parameter).collect();
            let values: Vec<_> = values.iter().map(|value| &**value).collect();
            let rows = client.query(&statements[sql], &values).await?;
            let row = |row: &tokio_postgres::Row| {
                let bytes = |column: usize| row.try_get(column).map(Bytes::copy_from_slice);
                let more = if row.len() > 3 { Some((bytes(3)?, row.try_get(4)?)) } else { None };
                Ok(Row(row.try_get(0)?, row.try_get(1)?, bytes(2)?, more))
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

impl Session for &mut Connection {
    const LOCKS_ROWS: bool = true;
    const BLOB: &'static str = "BYTEA";
    const SELECT_WORLD: &'static str =
        "SELECT id, tableoid::BIGINT, body FROM gamegrid_world WHERE id = 0";
    const SELECT_FORMAT: &'static str = "SELECT version, version, ''::BYTEA FROM gamegrid_format";
    /// A migration may work on one large checkpoint for longer than a zone may be silent.
    const SET_FORMAT: &'static str = "SET LOCAL idle_in_transaction_session_timeout = '30s';
                                      UPDATE gamegrid_format SET version =";

    fn server(&self) -> Server {
        self.server
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        Connection::script(self, sql)
    }

    fn execute(&mut self, sql: &str, values: Vec<Value>) -> Result<()> {
        self.queue.push((sql.into(), values));
        if self.queue.len() >= MAX_BATCH { self.flush(Vec::new()).map(drop) } else { Ok(()) }
    }

    fn query_each(&mut self, queries: Vec<(String, Vec<Value>)>) -> Result<Vec<Vec<Row>>> {
        self.flush(queries)
    }

    fn yield_locks(&mut self) -> Result<()> {
        self.execute("COMMIT", Vec::new())?;
        self.execute(BEGIN_WRITE, Vec::new())
    }
}

pub(super) const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
pub(super) const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

const SELECT_RUN: &str = "SELECT pg_is_in_recovery()::INT::BIGINT, 0::BIGINT,
    timestamptz_send(pg_postmaster_start_time())";
/// The installation, the database, and the timeline, which each promotion changes.
const SELECT_HISTORY: &str = "SELECT 0::BIGINT, 0::BIGINT, textsend(concat_ws(' ',
    (SELECT system_identifier FROM pg_control_system()),
    (SELECT oid FROM pg_database WHERE datname = current_database()),
    left(pg_walfile_name(pg_current_wal_lsn()), 8)))";

/// A frozen process holds its locks, and so delays its own takeover, for this long.
const IDLE_IN_TRANSACTION_MS: u32 = 2_000;
/// The most statements in one round trip.
const MAX_BATCH: usize = 512;

impl Value {
    fn parameter(&self) -> Box<dyn ToSql + Sync + '_> {
        match self {
            Self::Integer(value) => Box::new(*value),
            Self::Blob(bytes) => Box::new(&bytes[..]),
        }
    }
}

/// A runtime that may be dropped anywhere, even in async code.
struct Driver(Option<Runtime>);

impl Driver {
    fn run<T>(
        &self,
        settings: &Settings,
        patience: Duration,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        let runtime = self.0.as_ref().expect("only drop takes the runtime");
        match runtime.block_on(async { timeout(patience, work).await }) {
            Ok(result) => result.map_err(|error| classify(settings, &error)),
            Err(_) => Err(unavailable(settings, format_args!("no answer within {patience:?}"))),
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

pub(super) fn unavailable(settings: &Settings, cause: impl std::fmt::Display) -> Error {
    Error::Unavailable(format!("{}: {cause}", settings.name))
}

fn classify(settings: &Settings, error: &tokio_postgres::Error) -> Error {
    let name = &settings.name;
    // Settings that have worked are right, so the fault is that of a server in a failover or a restore.
    let refused = |cause: &str, help| match settings.has_opened() {
        true => unavailable(settings, cause),
        false => Error::refused(format!("{name} cannot be used: {cause}"), help),
    };
    if let Some(error) = error.as_db_error() {
        let (code, message) = (error.code().code(), error.message());
        return match (code.get(..2).unwrap_or_default(), code) {
            // Connections, conflicts, resources, shutdowns and timeouts, IO, locks, and a standby.
            ("08" | "40" | "53" | "57" | "58", _) | (_, "25P03" | "55P03" | "25006") => {
                unavailable(settings, message)
            }
            // The tables are being restored.
            (_, "42P01") if settings.has_opened() => unavailable(settings, message),
            ("28", _) => refused(message, LOGIN_HELP),
            ("3D", _) => {
                refused(message, "create the database, or name another in the store's URL")
            }
            (_, "42501" | "3F000") => refused(message, "let this user create and use tables there"),
            _ => Error::Damaged(format!("{name}: {message}")),
        };
    }
    let cause =
        error.source().map_or_else(|| error.to_string(), |source| format!("{error}: {source}"));
    let io = error.source().and_then(|source| source.downcast_ref::<io::Error>());
    // The library tells its kinds of error apart only in their text.
    if io.is_some_and(|io| io.kind() != io::ErrorKind::InvalidData) {
        unavailable(settings, cause)
    } else if cause.starts_with("error performing TLS handshake") {
        refused(&cause, "check sslmode and sslrootcert in the store's URL against the server")
    } else if cause.starts_with("invalid configuration") || cause.starts_with("authentication") {
        refused(&cause, LOGIN_HELP)
    } else {
        unavailable(settings, cause)
    }
}

const LOGIN_HELP: &str = "check the user, the password and sslmode in the store's URL";
