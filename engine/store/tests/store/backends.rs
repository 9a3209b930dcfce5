//! A new store on each backend.

use std::sync::{
    Arc, Mutex, Weak,
    atomic::{AtomicU32, Ordering},
};

use gamegrid_servers::Postgres;
use gamegrid_store::{Error, MemoryStore, Mode, Store, open};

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
