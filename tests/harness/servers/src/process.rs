//! A server's process.

use std::{
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    net::{TcpListener, UdpSocket},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};

/// A free loopback port below the ephemeral range, so that no outgoing connection takes it while
/// its server is down.
///
/// The UDP port of that number stays bound until this process ends. That reserves the number
/// against other callers, in any process, while nothing listens on it.
pub fn free_port() -> u16 {
    let candidates = (0..1_000).map(|n| 10_000 + (RandomState::new().hash_one(n) % 22_000) as u16);
    let mut free = candidates.filter_map(|port| {
        let reservation = UdpSocket::bind(("127.0.0.1", port)).ok()?;
        TcpListener::bind(("127.0.0.1", port)).is_ok().then_some((port, reservation))
    });
    let (port, reservation) = free.next().expect("loopback has a free port");
    std::mem::forget(reservation);
    port
}

pub(crate) struct Process {
    child: Child,
    /// Ends it without a clean shutdown.
    end: Signal,
}

impl Process {
    /// Starts the server, and waits until it is `ready`.
    pub fn start(
        command: &mut Command,
        package: &str,
        log: &Path,
        end: Signal,
        ready: impl Fn() -> bool,
    ) -> Self {
        let file = File::create(log).expect("the log can be created");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(file);
        let child = command.spawn().unwrap_or_else(|error| missing(command, package, error));
        let mut process = Self { child, end };
        let deadline = Instant::now() + START_TIMEOUT;
        while !ready() {
            if !matches!(process.child.try_wait(), Ok(None)) || Instant::now() > deadline {
                panic!(
                    "{command:?} did not start:\n{}",
                    fs::read_to_string(log).unwrap_or_default()
                );
            }
            thread::sleep(Duration::from_millis(20));
        }
        process
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).expect("a child can be signalled");
    }

    /// Signals the process, and then its children, which have process groups of their own.
    pub fn signal_all(&self, signal: Signal) {
        let pid = Pid::from_child(&self.child);
        kill_process(pid, signal).ok();
        for child in children(pid) {
            kill_process(child, signal).ok();
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.signal_all(Signal::CONT);
            kill_process(Pid::from_child(&self.child), self.end).ok();
            self.child.wait().ok();
        }
    }
}

/// Runs a program that must succeed, and returns what it printed.
pub(crate) fn run(command: &mut Command, package: &str) -> String {
    let output = command.output().unwrap_or_else(|error| missing(command, package, error));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

/// Debian keeps these off the path of all but root.
pub(crate) fn daemon(name: &str) -> PathBuf {
    Some(Path::new("/usr/sbin").join(name)).filter(|path| path.exists()).unwrap_or(name.into())
}

pub(crate) fn entries(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

const START_TIMEOUT: Duration = Duration::from_secs(120);

fn missing(command: &Command, package: &str, error: std::io::Error) -> ! {
    let program = command.get_program();
    panic!("{program:?} cannot be run: {error}\nhelp: sudo apt-get install -y {package}")
}

pub(crate) fn children(parent: Pid) -> impl Iterator<Item = Pid> {
    entries("/proc").filter_map(move |folder| {
        let status = fs::read_to_string(folder.join("status")).ok()?;
        let field = |name| {
            let value = status.lines().find_map(|line| line.strip_prefix(name))?;
            Pid::from_raw(value.trim().parse().ok()?)
        };
        field("Pid:").filter(|_| field("PPid:") == Some(parent))
    })
}
