//! A harness for tests that run a game's real program, on loopback and in temporary folders.
//!
//! Every function panics on failure. A process is killed when its value is dropped, and a test that
//! fails shows the log of each.

mod cluster;
mod dev;
pub mod faults;
mod manual;
mod process;
mod program;

use std::{
    io::{Read, Write},
    net::TcpStream,
    path::Path,
    process::Command,
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

pub use cluster::{Cluster, Role};
pub use dev::Dev;
pub use gamegrid_servers::free_port;
pub use manual::recipe;
pub use process::{Ended, Process};
pub use program::Program;
pub use rustix::process::Signal;

/// How long any one thing may take, on however busy a machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Hold this in a test that runs a world, so that only one does at a time.
pub fn alone() -> MutexGuard<'static, ()> {
    static MACHINE: Mutex<()> = Mutex::new(());
    MACHINE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The repository's root.
pub fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../.."))
}

/// Starts a TypeScript file in Node.js, in the repository's root.
pub fn script(path: &str, arguments: &[&str]) -> Process {
    let mut node = Command::new("node");
    Process::start(node.current_dir(root()).args(["xtask/web/run.js", path]).args(arguments))
}

/// Asks `probe` until it has an answer.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(answer) = probe() {
            return answer;
        }
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        thread::sleep(Duration::from_millis(100));
    }
}

/// The status and the body that `host:port` answers, or `None` if it does not.
pub fn http_get(address: &str, path: &str) -> Option<(u16, String)> {
    let mut socket = TcpStream::connect(address).ok()?;
    socket.set_read_timeout(Some(PATIENCE)).ok()?;
    let request = format!("GET {path} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n");
    socket.write_all(request.as_bytes()).ok()?;
    let mut response = String::new();
    socket.read_to_string(&mut response).ok()?;
    let (head, body) = response.split_once("\r\n\r\n")?;
    Some((head.split(' ').nth(1)?.parse().ok()?, body.to_owned()))
}

/// The number at a path such as `/totals/splits`.
#[track_caller]
pub fn number(json: &serde_json::Value, path: &str) -> u64 {
    let number = json.pointer(path).and_then(serde_json::Value::as_u64);
    number.unwrap_or_else(|| panic!("there is no number at {path} in {json}"))
}
