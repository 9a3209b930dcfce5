//! Starts the process afresh when game code runs away, and takes the report across.
//!
//! A thread in an endless loop cannot be ended, and one that has overflowed its stack may hold the
//! allocator's lock. `execve` ends every thread, may be called from a signal handler, and needs no
//! supervisor. The report travels in the environment.

#![expect(unsafe_code, reason = "no safe binding handles a stack overflow")]

use std::{
    env,
    ffi::{CString, OsString, c_char, c_int},
    io::{self, Write},
    mem,
    os::unix::ffi::OsStringExt,
    ptr,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicPtr, Ordering::SeqCst},
    },
};

use gamegrid_contract::runaway::RunawayReport;
use gamegrid_store::Store;
use gamegrid_world::journal::Runaway;
use gamegrid_zone_node::{Error, blame_this_thread};
use tokio_util::sync::CancellationToken;

use super::failure::Failure;

/// Call it before any zone runs. The next process can [`recall`] the `memo`.
pub(super) fn prepare(memo: &str) -> io::Result<()> {
    let inherited = env::vars_os().filter(|(name, _)| name != REPORT && name != MEMO);
    let variables = inherited.chain([(MEMO.into(), memo.into())]).map(|(mut name, value)| {
        name.extend([OsString::from("="), value]);
        name
    });
    let path = CString::new(env::current_exe()?.into_os_string().into_vec())?;
    let (arguments, mut variables) = (c_array(env::args_os())?, c_array(variables)?);
    variables.push(AtomicPtr::default());
    let earlier_handlers = SIGNALS.map(|(signal, _)| set_handler(signal, None));
    if IMAGE.set(Image { path, arguments, variables, earlier_handlers }).is_ok() {
        // SAFETY: all zeros are a valid `sigaction`.
        let mut action: libc::sigaction = unsafe { mem::zeroed() };
        action.sa_sigaction = on_signal as *const () as usize;
        // Rust gives each thread a stack for signals. A blocked signal would stay so after `execve`.
        action.sa_flags = libc::SA_ONSTACK | libc::SA_NODEFER;
        for (signal, _) in SIGNALS {
            set_handler(signal, Some(&action));
        }
    }
    Ok(())
}

/// What the process before this one gave to [`prepare`].
pub(super) fn recall() -> Option<String> {
    env::var(MEMO).ok()
}

/// Hands the store the report of the process before this one, if there was one.
pub(super) async fn deliver_report(store: Arc<dyn Store>) -> Result<(), Failure> {
    let Some(report) = env::var(REPORT).ok().and_then(|text| text.parse().ok()) else {
        return Ok(());
    };
    tracing::error!("{}; this process has started afresh", Error::Runaway(report));
    // Without the report the code runs away again, and is reported again.
    if let Err(error) = tokio::task::spawn_blocking(move || store.report_runaway(&report)).await? {
        tracing::warn!("the store has not taken the report: {error}");
    }
    Ok(())
}

/// Does not return if the node ended because code ran away, unless the process was to `stop` anyway.
pub(super) fn if_runaway(error: Error, stop: &CancellationToken) -> Failure {
    let Error::Runaway(report) = error else { return error.into() };
    if stop.is_cancelled() {
        return Failure::new(error, "the next start sets the entity aside");
    }
    execute(&report);
    let cause = format!("{error}, and the process cannot restart: {}", io::Error::last_os_error());
    Failure::new(cause, "start it again, which sets the entity aside")
}

const REPORT: &str = "GAMEGRID_RESTART_REPORT";
const MEMO: &str = "GAMEGRID_RESTART_MEMO";
const SIGNALS: [(c_int, Runaway); 3] = [
    (libc::SIGSEGV, Runaway::Stack),
    (libc::SIGBUS, Runaway::Stack),
    (libc::SIGABRT, Runaway::Abort),
];

static IMAGE: OnceLock<Image> = OnceLock::new();

/// All that `execve` needs, made while memory can still be allocated.
struct Image {
    path: CString,
    arguments: Vec<AtomicPtr<c_char>>,
    /// It ends in two nulls, and the first is the place for the report.
    variables: Vec<AtomicPtr<c_char>>,
    earlier_handlers: [libc::sigaction; SIGNALS.len()],
}

/// The strings are never freed.
fn c_array(strings: impl Iterator<Item = OsString>) -> io::Result<Vec<AtomicPtr<c_char>>> {
    let pointers = strings.map(|string| Ok(CString::new(string.into_vec())?.into_raw()));
    pointers.chain([Ok(ptr::null_mut())]).map(|pointer| pointer.map(AtomicPtr::new)).collect()
}

/// Returns the handler that the signal had.
fn set_handler(signal: c_int, action: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: all zeros are a valid `sigaction`, and both pointers are valid or null.
    unsafe {
        let mut earlier = mem::zeroed();
        libc::sigaction(signal, action.map_or(ptr::null(), ptr::from_ref), &raw mut earlier);
        earlier
    }
}

extern "C" fn on_signal(signal: c_int) {
    let known = SIGNALS.iter().position(|&(each, _)| each == signal);
    let Some((image, index)) = IMAGE.get().zip(known) else { return };
    if let Some(report) = blame_this_thread(SIGNALS[index].1) {
        execute(&report);
    }
    // The process ends as it would have. A fault comes again by itself.
    set_handler(signal, Some(&image.earlier_handlers[index]));
    if signal == libc::SIGABRT {
        // SAFETY: it takes an integer, and a handler may call it.
        unsafe { libc::raise(signal) };
    }
}

/// Returns only if it fails. It neither allocates nor locks.
fn execute(report: &RunawayReport) {
    let Some(Image { path, arguments, variables, .. }) = IMAGE.get() else { return };
    let mut variable = [0_u8; 192];
    if write!(&mut variable[..], "{REPORT}={report}\0").is_err() {
        return;
    }
    let place = &variables[variables.len() - 2];
    let mine = variable.as_mut_ptr().cast();
    if place.compare_exchange(ptr::null_mut(), mine, SeqCst, SeqCst).is_err() {
        // Another thread is restarting the process.
        loop {
            // SAFETY: it takes nothing, and a handler may call it.
            unsafe { libc::pause() };
        }
    }
    // SAFETY: an `AtomicPtr` is laid out as a pointer. Both arrays end in a null, and all of their
    // strings end in a zero and outlive the call.
    unsafe { libc::execve(path.as_ptr(), arguments.as_ptr().cast(), variables.as_ptr().cast()) };
    place.store(ptr::null_mut(), SeqCst);
}
