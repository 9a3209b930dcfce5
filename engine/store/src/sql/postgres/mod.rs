//! The store on PostgreSQL.

mod arrays;
mod backend_key;
mod connection;
pub(crate) mod conninfo;
mod dial;
mod faults;
mod passfile;
mod profile;
mod settings;
mod tls;
mod verifier;

use std::{
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, atomic::AtomicUsize},
    thread,
    time::{Duration, Instant},
};

use gamegrid_contract::epoch::Server;

use self::{
    connection::{BEGIN_READ, BEGIN_WRITE, Connection},
    settings::Settings,
};
use super::{KnownFormat, Sql};
use crate::{
    Mode,
    error::{Error, Result},
    format::migration,
    tx::{Access, Backend, Tx},
};

pub(crate) struct Postgres {
    settings: Arc<Settings>,
    first_host: AtomicUsize,
    format: KnownFormat,
    pool: Mutex<Pool>,
    returned: Condvar,
}

impl Postgres {
    pub fn open(url: &str, mode: Mode) -> Result<Self> {
        let variables = |name: &str| std::env::var(name).ok();
        let settings = Arc::new(Settings::parse(url, &variables, mode == Mode::ReadOnly)?);
        let (first_host, pool, returned, format) = Default::default();
        let store = Self { settings, first_host, format, pool, returned };
        // On a thread of its own, so that a role may open its store from async code.
        let open = || {
            store.create_if_absent()?;
            store.transact(Access::Read, migration::check_stopped)
        };
        let opened = thread::scope(|scope| scope.spawn(open).join());
        opened.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        store.settings.note_opened();
        Ok(store)
    }

    fn create_if_absent(&self) -> Result<()> {
        self.with_connection(|connection| {
            connection.begin(BEGIN_WRITE);
            connection.script(&format!("SELECT pg_advisory_xact_lock({SCHEMA_LOCK})"))?;
            if Sql::new(&mut *connection).query((SELECT_TABLE.into(), Vec::new()))?.is_empty() {
                if self.settings.read_only {
                    let cause = format!("there is no world in {}", self.settings.name);
                    let help = "name the database that the cluster's roles were given";
                    return Err(Error::refused(cause, help));
                }
                connection.script(
                    "CREATE TABLE gamegrid_format (version BIGINT NOT NULL);
                     INSERT INTO gamegrid_format VALUES (0)",
                )?;
                Sql::create(&mut *connection)?;
            }
            connection.commit()
        })
    }

    /// Rolls back if `body` fails.
    fn with_connection<T>(&self, body: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let (_permit, idle) = self.take_permit()?;
        let open = || Connection::open(self.settings.clone(), &self.first_host);
        let is_new = idle.is_none();
        let mut connection = idle.map_or_else(open, Ok)?;
        let result = body(&mut connection).inspect_err(|_| connection.roll_back());
        if connection.broken {
            // What broke one has most likely broken them all.
            self.pool().idle.clear();
        } else {
            // A proxy may keep old connections on the server that it no longer chooses.
            let mut pool = self.pool();
            if is_new {
                pool.server = connection.server;
            }
            let server = pool.server;
            pool.idle.push((connection, Instant::now()));
            pool.idle.retain(|(idle, since)| idle.server == server && since.elapsed() < MAX_IDLE);
        }
        result
    }

    fn take_permit(&self) -> Result<(Permit<'_>, Option<Connection>)> {
        let full = |pool: &mut Pool| pool.in_use >= MAX_CONNECTIONS;
        let waited =
            self.returned.wait_timeout_while(self.pool(), self.settings.connect_timeout, full);
        let (mut pool, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        if wait.timed_out() {
            let cause = format_args!("all {MAX_CONNECTIONS} connections are busy");
            return Err(self.settings.unavailable(cause));
        }
        if pool.expiry_recorded_at.is_none_or(|at| at.elapsed() > EXPIRY_INTERVAL) {
            pool.expiry_recorded_at = Some(Instant::now());
            self.settings.tls.record_expiry();
        }
        pool.in_use += 1;
        Ok((Permit(self), pool.idle.pop().map(|(connection, _)| connection)))
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Backend for Postgres {
    const IS_REMOTE: bool = true;

    fn transact<T>(
        &self,
        access: Access,
        body: impl FnOnce(&mut dyn Tx) -> Result<T>,
    ) -> Result<T> {
        if self.settings.read_only && access != Access::Read {
            let cause = format!("{} is open for reading only", self.settings.name);
            return Err(Error::refused(cause, "open it in another mode"));
        }
        self.with_connection(|connection| {
            let begin = if access == Access::Read { BEGIN_READ } else { BEGIN_WRITE };
            connection.begin(begin);
            let sql = self.format.enter(&mut *connection, access, &self.settings.name)?;
            let result = sql.run(body)?;
            connection.commit().map(|()| result)
        })
    }
}

/// For each process. A call that finds all busy waits, and then fails as unavailable.
const MAX_CONNECTIONS: usize = 4;
/// A connection is closed once others have been enough for this long.
const MAX_IDLE: Duration = Duration::from_secs(30);
/// Connections outlast a renewal of the certificates' files, so those are looked at this often.
const EXPIRY_INTERVAL: Duration = Duration::from_secs(10);
/// "gamegrid".
const SCHEMA_LOCK: i64 = 0x6761_6d65_6772_6964;
/// Unlike a look-up by name, this sees a table that was made while the lock was awaited.
const SELECT_TABLE: &str = "SELECT 0::BIGINT, 0::BIGINT, ''::BYTEA FROM pg_tables
    WHERE tablename = 'gamegrid_format' AND schemaname = ANY (current_schemas(false))";

#[derive(Default)]
struct Pool {
    /// Each since when. The last is used first, so that those of a burst grow old.
    idle: Vec<(Connection, Instant)>,
    in_use: usize,
    /// That of the newest connection.
    server: Server,
    expiry_recorded_at: Option<Instant>,
}

/// The right to use one connection.
struct Permit<'a>(&'a Postgres);

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.pool().in_use -= 1;
        self.0.returned.notify_one();
    }
}
