//! A new store on each backend.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    path::Path,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicU32, Ordering},
    },
};

use gamegrid_servers::Postgres;
use gamegrid_store::{Error, MemoryStore, Mode, Store, open};
use tempfile::TempDir;

pub fn memory(test: fn(&dyn Store)) {
    test(&MemoryStore::new());
}

pub fn sqlite(test: fn(&dyn Store)) {
    let folder = tempfile::tempdir().unwrap();
    test(&*open(folder.path().to_str().unwrap(), Mode::Exclusive).unwrap());
}

pub fn postgres(test: fn(&dyn Store)) {
    let (_server, url) = database();
    test(&*patiently(|| open(&url, Mode::Shared)).unwrap());
}

/// An empty database, on a server that the tests which run at the same time share.
pub fn database() -> (Arc<Postgres>, String) {
    static SERVER: Mutex<Weak<Postgres>> = Mutex::new(Weak::new());
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let mut shared = SERVER.lock().unwrap();
    let server = shared.upgrade().unwrap_or_else(|| Arc::new(Postgres::start()));
    *shared = Arc::downgrade(&server);
    let number = COUNT.fetch_add(1, Ordering::Relaxed);
    server.sql(&format!("CREATE DATABASE postgres{number}"));
    let url = format!("{}{number}?statement_timeout=60000&connect_timeout=60", server.url());
    (server, url)
}

/// Repeats a call while the store is unavailable, as a role does.
pub fn patiently<T>(mut call: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
    for _ in 0..100 {
        match call() {
            Err(Error::Unavailable(_)) => std::thread::sleep(std::time::Duration::from_millis(100)),
            result => return result,
        }
    }
    call()
}

/// The error that opening gives.
pub fn refusal(location: &str, mode: Mode) -> Error {
    open(location, mode).err().expect("the store must not open")
}

/// A database that a test reaches behind the store's back.
pub enum Database {
    Sqlite(TempDir),
    /// With its URL.
    Postgres(Arc<Postgres>, String),
}

impl Database {
    pub fn sqlite() -> Self {
        Self::Sqlite(TempDir::new().unwrap())
    }

    pub fn postgres() -> Self {
        let (server, url) = database();
        Self::Postgres(server, url)
    }

    pub fn location(&self) -> String {
        match self {
            Self::Sqlite(folder) => folder.path().to_str().unwrap().into(),
            Self::Postgres(_, url) => url.clone(),
        }
    }

    pub fn open(&self) -> Arc<dyn Store> {
        patiently(|| open(&self.location(), Mode::Shared)).unwrap()
    }

    /// Takes a recorded folder, or the dump beside it.
    pub fn load(&self, recording: &Path) {
        match self {
            Self::Sqlite(folder) => {
                for file in fs::read_dir(recording).unwrap().map(Result::unwrap) {
                    fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
                }
            }
            Self::Postgres(server, url) => {
                server.restore(name_in(url), &recording.with_extension("sql"))
            }
        }
    }

    pub fn sql(&self, sql: &str) {
        match self {
            Self::Sqlite(folder) => connect(folder).execute_batch(sql).unwrap(),
            Self::Postgres(server, url) => drop(server.sql_in(name_in(url), sql)),
        }
    }

    /// The one column of each row, which must be text.
    pub fn lines(&self, query: &str) -> Vec<String> {
        match self {
            Self::Sqlite(folder) => {
                let connection = connect(folder);
                let mut statement = connection.prepare(query).unwrap();
                statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
            }
            Self::Postgres(server, url) => {
                server.sql_in(name_in(url), query).lines().map(String::from).collect()
            }
        }
    }

    pub fn number(&self, query: &str) -> u64 {
        self.lines(&format!("SELECT CAST(({query}) AS TEXT)"))[0].parse().unwrap()
    }

    /// The bytes as SQL writes them.
    pub fn bytes(&self, bytes: &[u8]) -> String {
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        match self {
            Self::Sqlite(_) => format!("x'{hex}'"),
            Self::Postgres(..) => format!("decode('{hex}', 'hex')"),
        }
    }

    pub fn format(&self) -> u32 {
        self.number(match self {
            Self::Sqlite(_) => "SELECT user_version FROM pragma_user_version",
            Self::Postgres(..) => "SELECT version FROM gamegrid_format",
        }) as u32
    }

    /// The table and the body of every row, in order.
    pub fn rows(&self) -> Vec<(String, Vec<u8>)> {
        let (tables, hex) = match self {
            Self::Sqlite(_) => ("SELECT name FROM sqlite_schema WHERE type = 'table'", "hex(body)"),
            Self::Postgres(..) => ("SELECT tablename FROM pg_tables", "encode(body, 'hex')"),
        };
        let mut tables = self.lines(tables);
        let has_no_body = ["gamegrid_format", "gamegrid_zone_ends"];
        tables.retain(|table| table.starts_with("gamegrid_") && !has_no_body.contains(&&**table));
        let select = |table| format!("SELECT '{table} ' || {hex} FROM {table}");
        let queries: Vec<_> = tables.iter().map(select).collect();
        let row = |line: &String| {
            let (table, hex) = line.split_once(' ').unwrap();
            let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
            (table.into(), (0..hex.len()).step_by(2).map(byte).collect())
        };
        let mut rows: Vec<_> = self.lines(&queries.join(" UNION ALL ")).iter().map(row).collect();
        rows.sort();
        rows
    }

    /// The folder's files. A server's are not the store's to keep as they are, so there its rows.
    pub fn files(&self) -> BTreeMap<OsString, Vec<u8>> {
        let Self::Sqlite(folder) = self else {
            let name = |(index, (_, body)): (usize, _)| (index.to_string().into(), body);
            return self.rows().into_iter().enumerate().map(name).collect();
        };
        let files = fs::read_dir(folder).unwrap().map(Result::unwrap);
        files.map(|file| (file.file_name(), fs::read(file.path()).unwrap())).collect()
    }
}

fn connect(folder: &TempDir) -> rusqlite::Connection {
    rusqlite::Connection::open(folder.path().join("world.db")).unwrap()
}

fn name_in(url: &str) -> &str {
    url.split(['/', '?']).nth(3).unwrap()
}
