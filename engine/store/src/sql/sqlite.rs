//! The store in a folder, on SQLite.

use std::{
    path::Path,
    sync::{
        Arc, Mutex, OnceLock, PoisonError,
        atomic::{AtomicU64, AtomicUsize, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use gamegrid_contract::epoch::Server;
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, params_from_iter, types::Assign};

use super::{KnownFormat, Query, Row, Session, Sql, Value, folder::Folder};
use crate::{
    Mode,
    error::{Error, Result},
    format::migration,
    tx::{Access, Backend, Then, Tx},
};

pub(crate) struct Sqlite {
    /// Dropped before the folder, so that it is closed while the lock is still held.
    connection: Mutex<(Connection, Option<Group>)>,
    /// How many writers wait for the connection.
    writers: AtomicUsize,
    format: KnownFormat,
    folder: Folder,
}

/// Writers that share one open transaction, and so one sync of the disk. None of them returns
/// before it has committed.
#[derive(Default)]
struct Group {
    size: usize,
    outcome: Arc<OnceLock<Result<()>>>,
}

impl Sqlite {
    pub fn open(path: &Path, mode: Mode) -> Result<Self> {
        let folder = Folder::open(path, mode)?;
        match folder.size_bytes()? {
            Some(size_bytes) => inspect(&folder, size_bytes, mode)?,
            None if folder.file("-wal").exists() => {
                return Err(folder.damaged("world.db is missing, and its log is still there"));
            }
            None if mode == Mode::ReadOnly => {
                return Err(Error::refused(
                    format!("there is no world in {}", folder.name()),
                    "give --store the folder that `dev` had as --data",
                ));
            }
            None => create(&folder)?,
        }
        let connection = connect(&folder, mode).map_err(|error| match mode {
            Mode::ReadOnly => folder.unreadable(error),
            _ => folder.unwritable(error),
        })?;
        Ok(Self {
            connection: Mutex::new((connection, None)),
            writers: AtomicUsize::new(0),
            format: KnownFormat::default(),
            folder,
        })
    }
}

impl Backend for Sqlite {
    fn transact<T>(
        &self,
        access: Access,
        body: impl FnOnce(&mut dyn Tx) -> Result<T>,
    ) -> Result<T> {
        let writers = usize::from(access == Access::Write);
        self.writers.fetch_add(writers, Ordering::SeqCst);
        let mut held = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        self.writers.fetch_sub(writers, Ordering::SeqCst);
        let (connection, open) = &mut *held;
        let connection = &*connection;
        let begin = || Transaction { connection, folder: &self.folder };
        let run = |tx: &mut Transaction<'_>| {
            self.format.enter(tx, access, &self.folder.name())?.run(body)
        };
        // A reader must see only what is durable, and a migration commits alone.
        if let Some(group) = open.take_if(|_| access != Access::Write) {
            group.commit(begin()).ok();
        }
        let (mut tx, joined) = (begin(), open.take());
        let result = if joined.is_some() {
            tx.execute("SAVEPOINT writer", Vec::new())?;
            let result = run(&mut tx);
            // After some failures SQLite has rolled back the whole group, savepoint and all.
            if let Err(error) = &result {
                tx.execute("ROLLBACK TO writer", Vec::new()).map_err(|_| error.clone())?;
            }
            tx.execute("RELEASE writer", Vec::new())?;
            result
        } else {
            let begin = if access == Access::Read { "BEGIN" } else { "BEGIN IMMEDIATE" };
            tx.execute(begin, Vec::new())?;
            Ok(run(&mut tx)?)
        };
        let mut group = joined.unwrap_or_default();
        group.size += 1;
        let is_followed = access == Access::Write && self.writers.load(Ordering::SeqCst) > 0;
        if !is_followed || group.size == MAX_GROUP {
            return group.commit(tx).and(result);
        }
        // The transaction stays open for whoever takes the connection next.
        std::mem::forget(tx);
        let outcome = open.insert(group).outcome.clone();
        drop(held);
        outcome.wait().clone().and(result)
    }

    /// Empties the log, unless another process reads it. The database itself zeroes what it frees.
    fn forget_old_pages(&self) -> Result<bool> {
        let mut held = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let (connection, open) = &mut *held;
        if let Some(group) = open.take() {
            group.commit(Transaction { connection, folder: &self.folder })?;
        }
        let truncate = || {
            connection.busy_timeout(Duration::ZERO)?;
            let sql = "PRAGMA wal_checkpoint(TRUNCATE)";
            let is_busy = connection.query_row(sql, [], |row| row.get::<_, bool>(0));
            connection.busy_timeout(BUSY_TIMEOUT).and(is_busy)
        };
        truncate().map(|is_busy| !is_busy).map_err(|error| classify(&self.folder, error))
    }
}

impl Group {
    fn commit(self, mut tx: Transaction<'_>) -> Result<()> {
        self.outcome.get_or_init(|| tx.execute("COMMIT", Vec::new())).clone()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let cause = "a write that shared the transaction failed";
        self.outcome.get_or_init(|| Err(Error::Unavailable(cause.into())));
    }
}

/// The most writers that share a commit.
const MAX_GROUP: usize = 16;
/// "ggrd".
const APPLICATION_ID: i32 = 0x6767_7264;
const PAGE_BYTES: u64 = 4_096;
/// How long to wait for another process that is writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// The log is cut back to this after a burst.
const LOG_LIMIT_BYTES: u64 = 16 << 20;
const CACHED_STATEMENTS: usize = 128;

/// Checks an existing database, through a connection that can change no file.
fn inspect(folder: &Folder, size_bytes: u64, mode: Mode) -> Result<()> {
    if size_bytes == 0 || !size_bytes.is_multiple_of(PAGE_BYTES) {
        return Err(folder.damaged("world.db is cut short, or is not a database"));
    }
    if folder.has_foreign_log()? {
        return Err(Error::refused(
            format!(
                "world.db in {} is a backup, and world.db-wal is another world's",
                folder.name()
            ),
            "restore the backup into a new folder",
        ));
    }
    let options = match (folder.file("-wal").exists(), folder.file("-shm").exists()) {
        (false, _) => "immutable=1",
        (true, true) => "readonly_shm=1",
        (true, false) => "",
    };
    let failed = |error: rusqlite::Error| match error.sqlite_error_code() {
        Some(ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => folder.unreadable(error),
        _ => classify(folder, error),
    };
    let connection = read_only(folder, options).map_err(failed)?;
    let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    if pragma("application_id").map_err(failed)? != i64::from(APPLICATION_ID) {
        return Err(folder.damaged("world.db is not a gamegrid world"));
    }
    let mut tx = Transaction { connection: &connection, folder };
    let mut sql = KnownFormat::default().enter(&mut tx, Access::Read, &folder.name())?;
    // A reader finds damage as it goes, but a writer could make it worse.
    let check = if mode == Mode::ReadOnly {
        "SELECT 'ok' FROM gamegrid_world"
    } else {
        "PRAGMA quick_check(1)"
    };
    match connection.query_row(check, [], |row| row.get::<_, String>(0)).map_err(failed)? {
        verdict if verdict == "ok" => migration::check_stopped(&mut sql),
        verdict => Err(folder.damaged(verdict.replace('\n', " "))),
    }
}

/// Builds the database beside its place, so that one in its place is always whole.
fn create(folder: &Folder) -> Result<()> {
    static DRAFTS: AtomicU64 = AtomicU64::new(0);
    let count = DRAFTS.fetch_add(1, Ordering::Relaxed);
    let draft = folder.file(&format!(".{}-{count}.new", std::process::id()));
    // An earlier process with the same id may have died here.
    std::fs::remove_file(&draft).ok();
    // It holds the world's secret and those of logins. SQLite gives its other files the same mode.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut std::fs::File::options(), 0o600)
        .write(true)
        .create_new(true)
        .open(&draft)
        .map_err(|error| folder.unwritable(error))?;
    let connection = Connection::open(&draft).map_err(|error| folder.unwritable(error))?;
    let run = |sql: &str| connection.execute_batch(sql).map_err(|error| folder.unwritable(error));
    run(&format!(
        "PRAGMA page_size = {PAGE_BYTES}; BEGIN; PRAGMA application_id = {APPLICATION_ID}"
    ))?;
    let mut tx = Transaction { connection: &connection, folder };
    Sql::create(&mut tx)?;
    run("COMMIT; PRAGMA journal_mode = WAL")?;
    drop(tx);
    drop(connection);
    folder.install(&draft).map_err(|error| folder.unwritable(error))
}

fn connect(folder: &Folder, mode: Mode) -> rusqlite::Result<Connection> {
    let connection = if mode != Mode::ReadOnly {
        Connection::open_with_flags(folder.file(""), OpenFlags::SQLITE_OPEN_READ_WRITE)?
    } else if folder.is_write_protected() && !folder.file("-wal").exists() {
        read_only(folder, "immutable=1")?
    } else {
        read_only(folder, "")?
    };
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    // Otherwise the partial index makes SQLite plan its queries anew for each set of values.
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    if mode != Mode::ReadOnly {
        // The write is never committed. It shows at once whether writing is possible.
        connection.execute_batch(&format!(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA journal_size_limit = {LOG_LIMIT_BYTES}; PRAGMA secure_delete = ON;
             BEGIN IMMEDIATE; UPDATE gamegrid_world SET id = id; ROLLBACK"
        ))?;
    }
    Ok(connection)
}

fn read_only(folder: &Folder, options: &str) -> rusqlite::Result<Connection> {
    let mut uri = String::from("file:");
    for byte in folder.file("").as_os_str().as_encoded_bytes() {
        uri += &format!("%{byte:02x}");
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    Connection::open_with_flags(format!("{uri}?{options}"), flags)
}

fn classify(folder: &Folder, error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        // The last two are a table that is missing, and a value of another type than was written.
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) | None => {
            folder.damaged(error)
        }
        Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => folder.unwritable(error),
        Some(ErrorCode::TooBig) => Error::Invalid(format!("a record is too large: {error}")),
        _ => Error::Unavailable(format!("{}: {error}", folder.name())),
    }
}

/// Rolls back when dropped, unless it has committed.
struct Transaction<'a> {
    connection: &'a Connection,
    folder: &'a Folder,
}

impl Transaction<'_> {
    fn execute(&mut self, sql: &str, values: Vec<Value>) -> Result<()> {
        let run = || self.connection.prepare_cached(sql)?.execute(params_from_iter(values));
        run().map(drop).map_err(|error| classify(self.folder, error))
    }
}

impl Session for &mut Transaction<'_> {
    const IS_MULTIVERSION: bool = false;
    const BLOB: &'static str = "BLOB";
    const SELECT_FORMAT: &'static str = "SELECT user_version, 0, x'' FROM pragma_user_version";
    const SET_FORMAT: &'static str = "PRAGMA user_version =";
    const SELECT_WORLD: &'static str = "SELECT id, id, body FROM gamegrid_world WHERE id = 0";
    const UPDATE_WORLD: &'static str = "UPDATE gamegrid_world SET body = $1 WHERE id = 0";

    fn server(&self) -> Server {
        Server { database: self.folder.identity(), run: 0 }
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.connection.execute_batch(sql).map_err(|error| classify(self.folder, error))
    }

    fn execute(&mut self, sql: &str, values: Vec<Value>) -> Result<()> {
        Transaction::execute(self, sql, values)
    }

    fn query_each(&mut self, queries: Vec<Query>, _: Then) -> Result<Vec<Vec<Row>>> {
        let run = |(sql, values): Query| {
            let mut statement = self.connection.prepare_cached(&sql)?;
            let rows = statement.query_map(params_from_iter(values), |row| {
                // SQLite takes a value of any type. The checksum judges what is no blob.
                let bytes = |column: usize| -> rusqlite::Result<_> {
                    let value = row.get_ref(column)?;
                    Ok(Bytes::copy_from_slice(value.as_bytes().unwrap_or_default()))
                };
                let is_key = row.as_ref().column_count() > 3;
                let more = if is_key { Some((bytes(3)?, row.get(4)?)) } else { None };
                Ok(Row(row.get(0)?, row.get(1)?, bytes(2)?, more))
            });
            rows?.collect()
        };
        let results: rusqlite::Result<_> = queries.into_iter().map(run).collect();
        results.map_err(|error| classify(self.folder, error))
    }

    fn yield_locks(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if !self.connection.is_autocommit() {
            // If this fails too, so does the next transaction's start, which rolls back again.
            self.connection.execute_batch("ROLLBACK").ok();
        }
    }
}

impl ToSql for Value {
    fn to_sql(&self, assign: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Integer(value) => value.to_sql(assign),
            Self::Blob(bytes) => bytes[..].to_sql(assign),
            Self::Integers(_) | Self::Blobs(_) => unreachable!("SQLite is given no arrays"),
        }
    }
}

#[cfg(test)]
mod tests;
