//! Tells a signal handler whose game code its thread was running.

use std::{
    cell::{Cell, OnceCell},
    sync::Arc,
};

use gamegrid_contract::runaway::RunawayReport;
use gamegrid_timewarp::Probe;
use gamegrid_world::journal::Runaway;

thread_local! {
    /// Read first, since the first use of `PROBE` on a thread allocates.
    static NUMBER: Cell<Option<usize>> = const { Cell::new(None) };
    static PROBE: OnceCell<Arc<Probe>> = const { OnceCell::new() };
}

/// Marks this thread, for the rest of its life, as the one of that number in `probe`.
pub(crate) fn enrol_this_thread(probe: Arc<Probe>, number: usize) {
    PROBE.with(|cell| _ = cell.set(probe));
    NUMBER.set(Some(number));
}

/// The report to make if this thread can go no further, unless it is not in game code.
///
/// It neither allocates nor locks.
pub fn blame_this_thread(cause: Runaway) -> Option<RunawayReport> {
    let number = NUMBER.get()?;
    let blame = |probe: &Arc<Probe>| probe.blame(probe.running_on(number)?, cause);
    PROBE.try_with(|cell| cell.get().and_then(blame)).ok()?
}
