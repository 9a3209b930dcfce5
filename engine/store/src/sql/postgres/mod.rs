//! The store on PostgreSQL.

mod connection;
mod settings;
mod tls;

use std::{
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
};

use self::{
    connection::{BEGIN_READ, BEGIN_WRITE, Connection, unavailable},
    settings::Settings,
};
use super::{FORMAT_VERSION, Row, Session, Sql, check_format, schema};
use crate::{
    Mode,
    error::{Error, Result},
    rows::World,
    tx::{Access, Backend, Tx},
};

pub(crate) struct Postgres {
    settings: Arc<Settings>,
    read_only: bool,
    pool: Mutex<Pool>,
    returned: Condvar,
}

impl Postgres {
    pub fn open(url: &str, mode: Mode) -> Result<Self> {
        let (settings, read_only) = (Arc::new(Settings::parse(url)?), mode == Mode::ReadOnly);
        let store = Self { settings, read_only, pool: Mutex::default(), returned: Condvar::new() };
        // On a thread of its own, so that a role may open its store from async code.
        let migrated = thread::scope(|scope| scope.spawn(|| store.migrate()).join());
        migrated.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(store)
    }

    fn migrate(&self) -> Result<()> {
        self.with_connection(|connection| {
            let lock = format!("{BEGIN_WRITE}; SELECT pg_advisory_xact_lock({SCHEMA_LOCK})");
            connection.script(&lock)?;
            let name = &self.settings.name;
            match stored_format(connection)? {
                Some(version) => check_format(name, version)?,
                None if self.read_only => {
                    let help = "name the database that the cluster's roles were given";
                    return Err(Error::refused(format!("there is no world in {name}"), help));
                }
                None => {
                    connection.script(&format!(
                        "CREATE TABLE gamegrid_format (version BIGINT NOT NULL);
                         INSERT INTO gamegrid_format VALUES ({FORMAT_VERSION}); {}",
                        schema("BYTEA")
                    ))?;
                    Sql(&mut *connection).put_world(&World::new())?;
                }
            }
            connection.commit()
        })
    }

    /// Rolls back if `body` fails.
    fn with_connection<T>(&self, body: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let (_permit, idle) = self.take_permit()?;
        let open = || Connection::open(self.settings.clone(), self.read_only);
        let mut connection = idle.map_or_else(open, Ok)?;
        let result = body(&mut connection).inspect_err(|_| connection.roll_back());
        if connection.broken {
            // What broke one has most likely broken them all.
            self.pool().idle.clear();
        } else {
            self.pool().idle.push(connection);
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
            return Err(unavailable(&self.settings, cause));
        }
        pool.in_use += 1;
        Ok((Permit(self), pool.idle.pop()))
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Backend for Postgres {
    fn transact<T>(
        &self,
        access: Access,
        body: impl FnOnce(&mut dyn Tx) -> Result<T>,
    ) -> Result<T> {
        if self.read_only && access == Access::Write {
            let cause = format!("{} is open for reading only", self.settings.name);
            return Err(Error::refused(cause, "open it in another mode"));
        }
        self.with_connection(|mut connection| {
            let begin = if access == Access::Write { BEGIN_WRITE } else { BEGIN_READ };
            connection.execute(begin, Vec::new())?;
            let result = body(&mut Sql(&mut *connection))?;
            connection.commit().map(|()| result)
        })
    }
}

/// For each process. A call that finds all busy waits, and then fails as unavailable.
const MAX_CONNECTIONS: usize = 8;
/// "gamegrid".
const SCHEMA_LOCK: i64 = 0x6761_6d65_6772_6964;

#[derive(Default)]
struct Pool {
    idle: Vec<Connection>,
    in_use: usize,
}

/// The right to use one connection.
struct Permit<'a>(&'a Postgres);

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.pool().in_use -= 1;
        self.0.returned.notify_one();
    }
}

fn stored_format(connection: &mut Connection) -> Result<Option<i64>> {
    let mut sql = Sql(connection);
    // Unlike a look-up by name, this sees a table that was made while the lock was awaited.
    let exists = "SELECT 0::BIGINT, 0::BIGINT, ''::BYTEA FROM pg_tables
                  WHERE tablename = 'gamegrid_format' AND schemaname = ANY (current_schemas(false))";
    if sql.query(exists.into(), Vec::new())?.is_empty() {
        return Ok(None);
    }
    let version =
        sql.query("SELECT version, version, ''::BYTEA FROM gamegrid_format".into(), Vec::new());
    let missing = || Error::Damaged("the row in gamegrid_format is missing".into());
    version?.pop().map(|Row(version, ..)| Some(version)).ok_or_else(missing)
}
