//! A node's way to a store that is a round trip away.
//!
//! The appends of its zones share transactions, and so connections and flushes of the disk.
//! Outputs are released on a thread of their own, so that no append waits for that.

use std::{
    collections::BTreeMap,
    io,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc},
    thread,
    time::{Duration, Instant},
};

use gamegrid_contract::{
    append::{Answer, Append},
    layout::ZoneId,
};

use crate::{Appended, Error, ReleaseTurn, ZoneStore, logic::changes_the_world};

/// Writes the appends of many threads. Its own threads end when it is dropped.
pub struct Appender(Arc<Shared>);

/// So one zone that is late for a transaction need not wait for its end.
const TRANSACTIONS_IN_FLIGHT: usize = 2;
const MAX_APPENDS_PER_TRANSACTION: usize = 256;
/// A transaction waits for the node's other zones for an eighth of the time that the last one took.
const LINGER_SHARE: u32 = 8;
const MAX_LINGER: Duration = Duration::from_millis(5);
/// It does not wait for a zone that has not appended for this long.
const ACTIVE_FOR: Duration = Duration::from_millis(500);
/// A larger checkpoint would hold up the other zones of its transaction.
const MAX_SHARED_CHECKPOINT_BYTES: usize = 256 << 10;

impl Appender {
    /// `unix_ms` reads the wall clock.
    pub fn new(store: Arc<dyn ZoneStore>, unix_ms: fn() -> u64) -> io::Result<Self> {
        let (state, queued, has_turn) = Default::default();
        let appender = Self(Arc::new(Shared { store, unix_ms, state, queued, has_turn }));
        if appender.0.store.is_remote() {
            for _ in 0..TRANSACTIONS_IN_FLIGHT {
                appender.spawn("append", Shared::keep_appending)?;
            }
            appender.spawn("release", Shared::keep_releasing)?;
        }
        Ok(appender)
    }

    /// Blocks until the append is answered. It also fails if a release has, for good.
    pub fn append(&self, append: &Arc<Append>) -> Result<Answer, Error> {
        let Shared { store, unix_ms, queued, .. } = &*self.0;
        if !store.is_remote() {
            return store.append(append, unix_ms());
        }
        let checkpoint_bytes: usize = append.all_checkpoints().map(|it| it.entities.size()).sum();
        let mut state = self.0.state();
        if let Some(failure) = &state.failure {
            return Err(failure.clone());
        } else if changes_the_world(append) || checkpoint_bytes > MAX_SHARED_CHECKPOINT_BYTES {
            state.active.remove(&append.zone);
            drop(state);
            return self.0.write(&[append]).remove(0);
        }
        let (reply, answer) = mpsc::sync_channel(1);
        state.active.insert(append.zone, Instant::now());
        state.queue.push((append.clone(), reply));
        if state.queue.len() == 1 || state.has_all() {
            queued.notify_all();
        }
        drop(state);
        answer.recv().unwrap_or_else(|_| Err(panicked()))
    }

    fn spawn(&self, name: &str, work: fn(&Shared)) -> io::Result<()> {
        let shared = self.0.clone();
        let run = move || {
            if panic::catch_unwind(AssertUnwindSafe(|| work(&shared))).is_err() {
                let mut state = shared.state();
                state.failure = Some(panicked());
                state.queue.clear();
            }
        };
        thread::Builder::new().name(name.into()).spawn(run).map(drop)
    }
}

impl Drop for Appender {
    fn drop(&mut self) {
        self.0.state().is_closed = true;
        self.0.queued.notify_all();
        self.0.has_turn.notify_all();
    }
}

struct Shared {
    store: Arc<dyn ZoneStore>,
    unix_ms: fn() -> u64,
    state: Mutex<State>,
    queued: Condvar,
    has_turn: Condvar,
}

#[derive(Default)]
struct State {
    /// At most one of each zone.
    queue: Vec<(Arc<Append>, Reply)>,
    in_flight: usize,
    /// When each zone last queued one.
    active: BTreeMap<ZoneId, Instant>,
    linger: Duration,
    turn: Option<ReleaseTurn>,
    failure: Option<Error>,
    is_closed: bool,
}

type Reply = mpsc::SyncSender<Result<Answer, Error>>;

impl State {
    fn has_all(&self) -> bool {
        self.queue.len() + self.in_flight >= self.active.len()
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep_appending(&self) {
        while let Some(batch) = self.next_batch() {
            let (appends, replies): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
            let began = Instant::now();
            let answers = self.write(&appends.iter().map(Arc::as_ref).collect::<Vec<_>>());
            let mut state = self.state();
            state.in_flight -= appends.len();
            state.linger = MAX_LINGER.min(began.elapsed() / LINGER_SHARE);
            state.active.retain(|_, at| began.saturating_duration_since(*at) < ACTIVE_FOR);
            drop(state);
            replies.into_iter().zip(answers).for_each(|(reply, answer)| drop(reply.send(answer)));
        }
    }

    fn next_batch(&self) -> Option<Vec<(Arc<Append>, Reply)>> {
        let mut state = self.state();
        while !state.is_closed {
            if state.queue.is_empty() {
                state = self.queued.wait(state).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            let (linger, waits) = (state.linger, |state: &mut State| !state.has_all());
            let waited = self.queued.wait_timeout_while(state, linger, waits);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            let count = state.queue.len().min(MAX_APPENDS_PER_TRANSACTION);
            if count > 0 {
                state.in_flight += count;
                return Some(state.queue.drain(..count).collect());
            }
        }
        None
    }

    fn write(&self, appends: &[&Append]) -> Vec<Result<Answer, Error>> {
        let results = self.store.append_each(appends, (self.unix_ms)());
        let turns = results.iter().flatten().filter_map(|appended| appended.turn);
        self.take_turn(turns.reduce(ReleaseTurn::and));
        results.into_iter().map(|result| result.map(|Appended { answer, .. }| answer)).collect()
    }

    fn take_turn(&self, turn: Option<ReleaseTurn>) {
        let Some(turn) = turn else { return };
        let mut state = self.state();
        state.turn = Some(state.turn.map_or(turn, |earlier| earlier.and(turn)));
        self.has_turn.notify_one();
    }

    fn keep_releasing(&self) {
        loop {
            let rests = |state: &mut State| state.turn.is_none() && !state.is_closed;
            let state = self.has_turn.wait_while(self.state(), rests);
            let Some(turn) = state.unwrap_or_else(PoisonError::into_inner).turn.take() else {
                return;
            };
            match self.store.release(turn, (self.unix_ms)()) {
                Ok(next) => self.take_turn(next),
                // The zones' next appends bring another turn.
                Err(Error::Unavailable(cause)) => tracing::debug!("a release waits: {cause}"),
                Err(failure) => self.state().failure = Some(failure),
            }
        }
    }
}

fn panicked() -> Error {
    Error::refused("the engine panicked in a write", "report this bug, with the log above")
}
