//! Lets other threads, and a signal handler, see whose game code a zone is running.

use std::sync::{
    OnceLock,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use gamegrid_contract::{append::Restore, layout::ZoneId, runaway::RunawayReport};
use gamegrid_world::{EntityId, Tick, journal::Runaway};

use crate::MAX_STEP_THREADS;

#[derive(Debug, Default)]
pub struct Probe {
    threads: [ThreadProbe; MAX_STEP_THREADS],
    start: OnceLock<Start>,
}

/// What the zone's incarnation started from.
#[derive(Debug)]
struct Start {
    zone: ZoneId,
    incarnation: u64,
    written: Tick,
    sealed: Tick,
    has_runaways: bool,
}

/// A call of game code that has not returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Running {
    pub entity: EntityId,
    /// The tick that cannot commit until it does.
    pub tick: Tick,
    /// Tells it from the thread's other calls. Another thread can trust the entity and the tick
    /// only if two readings are equal.
    pub call: u64,
}

/// Each has cache lines of its own, since its thread writes at every step.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(crate) struct ThreadProbe {
    active: AtomicBool,
    id: [AtomicU64; 2],
    tick: AtomicU64,
    calls: AtomicU64,
}

impl Probe {
    /// What the first thread that is in game code is running.
    pub fn running(&self) -> Option<Running> {
        (0..MAX_STEP_THREADS).find_map(|number| self.running_on(number))
    }

    /// The zone's own thread has the number 0.
    pub fn running_on(&self, number: usize) -> Option<Running> {
        let ThreadProbe { active, id: [high, low], tick, calls } = self.threads.get(number)?;
        let bits = u128::from(high.load(Relaxed)) << 64 | u128::from(low.load(Relaxed));
        let entity = EntityId::from_bytes(bits.to_be_bytes());
        let running = Running { entity, tick: tick.load(Relaxed), call: calls.load(Relaxed) };
        active.load(Relaxed).then_some(running)
    }

    /// The report of a call that will never return. There is none for a tick that is written: the
    /// same call has returned before, so its entity is not at fault.
    pub fn blame(&self, running: Running, cause: Runaway) -> Option<RunawayReport> {
        let (&Start { zone, incarnation, written, sealed, .. }, Running { entity, tick, .. }) =
            (self.start.get()?, running);
        let in_replay = tick <= sealed;
        (tick > written).then_some(RunawayReport {
            zone,
            incarnation,
            tick,
            in_replay,
            entity,
            cause,
        })
    }

    /// Whether code ran away in this zone shortly before this incarnation.
    pub fn follows_runaway(&self) -> bool {
        self.start.get().is_some_and(|start| start.has_runaways)
    }

    pub(crate) fn begin(&self, restore: &Restore) {
        let Restore { span, incarnation, written, sealed, .. } = *restore;
        let has_runaways = !restore.runaways.is_empty();
        let start = Start { zone: span.id, incarnation, written, sealed, has_runaways };
        self.start.set(start).expect("each incarnation has a probe of its own");
    }

    #[inline]
    pub(crate) fn thread(&self, number: usize) -> &ThreadProbe {
        &self.threads[number]
    }

    /// Runs game code on the zone's own thread.
    #[inline]
    pub(crate) fn watch<T>(&self, entity: EntityId, tick: Tick, code: impl FnOnce() -> T) -> T {
        self.thread(0).enter(entity, tick);
        let result = code();
        self.thread(0).leave();
        result
    }
}

impl ThreadProbe {
    #[inline]
    pub(crate) fn enter(&self, entity: EntityId, tick: Tick) {
        let bits = u128::from_be_bytes(entity.to_bytes());
        self.id[0].store((bits >> 64) as u64, Relaxed);
        self.id[1].store(bits as u64, Relaxed);
        self.tick.store(tick, Relaxed);
        self.calls.store(self.calls.load(Relaxed) + 1, Relaxed);
        self.active.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn leave(&self) {
        self.active.store(false, Relaxed);
    }
}
