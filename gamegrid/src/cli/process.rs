//! What belongs to the process as a whole: output, limits, the runtime and signals.

use std::{
    backtrace::Backtrace,
    fmt::Display,
    io::{self, IsTerminal, Write},
    thread::available_parallelism,
    time::{Duration, Instant},
};

use serde::Serialize;
use tokio::{
    runtime::{Builder, Runtime},
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use super::{failure::Failure, flags::LogFormat};

/// Prints a line of a command's result. A reader that has gone, such as `head`, is no failure.
pub(crate) fn print(line: impl Display) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::new(
            format!("cannot write to standard output: {error}"),
            "send the output to another place",
        )),
        _ => Ok(()),
    }
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    print(serde_json::to_string(value)?)
}

pub(crate) fn start_logging(filter: &str, format: LogFormat) {
    // These warn of each client that goes away or sends something odd. A later directive wins.
    let filter = format!("web_transport_quinn=error,quinn=error,{filter}");
    let log = tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::new(filter))
        .with_writer(io::stderr)
        .log_internal_errors(false);
    let has_color = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    // This fails only if the game has installed a subscriber, which then stays.
    let started = match format {
        LogFormat::Text => log.with_target(false).with_ansi(has_color).try_init(),
        LogFormat::Json => log.json().flatten_event(true).try_init(),
    };
    if started.is_ok() && matches!(format, LogFormat::Json) {
        std::panic::set_hook(Box::new(|panic| {
            tracing::error!(backtrace = %Backtrace::capture(), "{panic}");
        }));
    }
}

/// Each client takes a file descriptor, and the usual soft limit is 1,024.
pub(crate) fn raise_open_file_limit() {
    if let Err(error) = rlimit::increase_nofile_limit(OPEN_FILES) {
        tracing::warn!("cannot raise the limit on open files: {error}");
    }
}

/// Once glibc has seen a large buffer freed, it keeps up to 64 MiB of such memory for each thread.
/// After a large zone's restore or checkpoint that is half as much again as the zone itself.
pub(crate) fn give_back_large_buffers() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, bytes) in [(libc::M_MMAP_THRESHOLD, 1 << 20), (libc::M_TRIM_THRESHOLD, 2 << 20)] {
        #[expect(unsafe_code, reason = "no safe binding offers it")]
        // SAFETY: it takes two integers, and the threads of the roles have not started yet.
        unsafe {
            libc::mallopt(setting, bytes)
        };
    }
}

pub(crate) fn cores() -> usize {
    available_parallelism().map_or(1, usize::from)
}

/// Zones and gateways have threads of their own, so only bots need a worker on every core.
pub(crate) fn runtime(needs_every_core: bool) -> io::Result<Runtime> {
    let workers = if needs_every_core { cores() } else { (cores() / 4).clamp(2, 8).min(cores()) };
    Builder::new_multi_thread()
        .worker_threads(workers)
        .max_blocking_threads(MAX_BLOCKING_THREADS)
        .enable_all()
        .build()
}

/// What SIGHUP means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hangup {
    /// The terminal has gone. Under `nohup` it means nothing.
    Stop,
    /// Certificates and keys have changed.
    Reload,
}

/// A token that Ctrl-C or SIGTERM cancels. A second Ctrl-C ends the process at once.
pub(crate) fn stop_signal(hangup: Hangup) -> io::Result<CancellationToken> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let stop = CancellationToken::new();
    if hangup == Hangup::Reload || !is_ignored(libc::SIGHUP) {
        let (mut hangups, stop) = (signal(SignalKind::hangup())?, stop.clone());
        tokio::spawn(async move {
            while hangups.recv().await.is_some() && hangup == Hangup::Reload {
                tracing::info!("SIGHUP: reading certificates and keys again");
                gamegrid_link::reload();
            }
            stop.cancel();
        });
    }
    let signalled = stop.clone();
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        let first = Instant::now();
        signalled.cancel();
        while interrupt.recv().await.is_some() && first.elapsed() < ECHO {}
        let _ = writeln!(io::stderr(), "interrupted again: exiting at once");
        std::process::exit(EXIT_INTERRUPTED);
    });
    Ok(stop)
}

#[expect(unsafe_code, reason = "no safe binding reads a signal's disposition")]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

const OPEN_FILES: u64 = 1 << 20;
/// Further calls to the store wait for their turn.
const MAX_BLOCKING_THREADS: usize = 16;
/// A wrapper such as `timeout` delivers one signal twice: to its child, and to its whole group.
const ECHO: Duration = Duration::from_millis(100);
const EXIT_INTERRUPTED: i32 = 130;
