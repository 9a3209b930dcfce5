//! Lends a hot zone the cores that the other zones of the process leave idle.

use std::{
    num::NonZero,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use gamegrid_timewarp::{MAX_STEP_THREADS, Probe, StepThreads};

use crate::{
    blame,
    worker::{STACK_BYTES, thread_time},
};

/// One zone's extra threads. They live for one pass: a hot zone's tick is a thousand times longer
/// than the start of a thread.
pub(crate) struct SpareCores {
    probe: Arc<Probe>,
    /// This zone's part of `LOAD_MILLICORES`.
    millicores: AtomicU64,
    helpers: AtomicUsize,
    helped_nanos: AtomicU64,
}

/// It honours the process's affinity and its container's CPU limit.
static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
/// Of all the zones in this process, which in `dev` holds several nodes.
static LOAD_MILLICORES: AtomicU64 = AtomicU64::new(0);
/// A zone gets one more thread for each time that its load holds this. Sharing costs time in
/// all, so it begins only when one thread is about to fall behind, long after a zone would split.
const LOAD_PER_THREAD: f64 = 0.85;

impl SpareCores {
    pub(crate) fn new(probe: Arc<Probe>) -> Self {
        let (millicores, helpers, helped_nanos) = Default::default();
        Self { probe, millicores, helpers, helped_nanos }
    }

    /// `load` is the processor time of a tick on all threads, as a share of its length.
    pub(crate) fn set_load(&self, load: f64) {
        let mine = (load * 1_000.0) as u64;
        let before = self.millicores.swap(mine, Relaxed);
        let others = LOAD_MILLICORES.fetch_add(mine.wrapping_sub(before), Relaxed) - before;
        self.helpers.store(helpers(load, others as f64 / 1_000.0, *CORES), Relaxed);
    }

    /// The processor time of the other threads since the last call.
    pub(crate) fn take_time(&self) -> Duration {
        Duration::from_nanos(self.helped_nanos.swap(0, Relaxed))
    }
}

impl StepThreads for SpareCores {
    fn count(&self) -> usize {
        1 + self.helpers.load(Relaxed)
    }

    fn run(&self, job: &(dyn Fn(usize) + Sync)) {
        thread::scope(|scope| {
            for number in 1..self.count() {
                let builder = thread::Builder::new().name("zone-steps".into());
                // A thread that cannot start takes no batch, so the others do its share.
                let _ = builder.stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                    blame::enrol_this_thread(self.probe.clone(), number);
                    job(number);
                    self.helped_nanos.fetch_add(thread_time().as_nanos() as u64, Relaxed);
                });
            }
            job(0);
        });
    }
}

impl Drop for SpareCores {
    fn drop(&mut self) {
        self.set_load(0.0);
    }
}

fn helpers(load: f64, others_load: f64, cores: usize) -> usize {
    let idle = cores.saturating_sub(1 + others_load.round() as usize);
    ((load / LOAD_PER_THREAD) as usize).min(idle).min(MAX_STEP_THREADS - 1)
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn only_a_hot_zone_gets_help_and_only_from_idle_cores() {
        assert_eq!(helpers(0.8, 0.0, 8), 0);
        assert_eq!(helpers(0.9, 0.0, 8), 1);
        assert_eq!(helpers(3.0, 0.2, 8), 3);
        assert_eq!(helpers(3.0, 4.8, 8), 2);
        assert_eq!(helpers(3.0, 0.0, 1), 0);
        assert_eq!(helpers(90.0, 0.0, 256), MAX_STEP_THREADS - 1);
    }

    #[test]
    fn all_threads_run_at_once_and_their_time_is_counted() {
        let threads = SpareCores::new(Arc::default());
        threads.helpers.store(2, Relaxed);
        let (all, seen) = (Barrier::new(3), AtomicUsize::new(0));
        threads.run(&|number| {
            all.wait();
            seen.fetch_or(1 << number, Relaxed);
        });
        assert_eq!(seen.load(Relaxed), 0b111);
        assert!(threads.take_time() > Duration::ZERO);
        assert_eq!(threads.take_time(), Duration::ZERO);
    }
}
