//! The process's threads, each with a machine and sockets of its own, and what they add up to.
//!
//! Two threads mirror much the same entities, so a further one starts only when the others have
//! enough to do.

use std::{
    io,
    rc::Rc,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread::Thread,
};

use gamegrid_contract::peer::Parcel;
use gamegrid_world::Rect;
use tokio::sync::mpsc;

use super::sockets::Shared;
use crate::Counters;

/// Run on a thread, it makes a connection that thread's.
pub type Adoption = Box<dyn FnOnce(Rc<Shared>) + Send>;

/// The way into one thread.
pub struct Inlet {
    pub parcels: mpsc::Sender<Parcel>,
    /// The limit on connections bounds it.
    pub sockets: mpsc::UnboundedSender<Adoption>,
    pub thread: Thread,
    /// With those that are on their way to it.
    pub connections: AtomicUsize,
    pub standing: Mutex<Standing>,
}

/// What a thread said of itself at its last heartbeat.
#[derive(Clone, Copy, Default)]
pub struct Standing {
    /// It is in no report yet.
    pub is_fresh: bool,
    /// It has drained, and will say nothing more.
    pub has_ended: bool,
    pub is_ready: bool,
    pub is_busy: bool,
    pub held_region: Option<(u32, Rect)>,
    pub connections: usize,
    /// Those on WebTransport.
    pub sessions: usize,
    pub players: usize,
    pub entities: usize,
    pub counters: Counters,
}

/// A thread never ends before the process does, so its index is its name.
pub struct Threads {
    all: RwLock<Vec<Arc<Inlet>>>,
    most: usize,
    enough_connections: usize,
}

impl Standing {
    pub fn of(shared: &Shared, is_busy: bool) -> Self {
        let gateway = shared.gateway.borrow();
        Self {
            is_fresh: true,
            has_ended: false,
            is_ready: gateway.is_ready(),
            is_busy,
            held_region: gateway.held_region(),
            connections: gateway.connections(),
            sessions: shared.sessions.borrow().len(),
            players: gateway.players(),
            entities: gateway.entities(),
            counters: gateway.counters(),
        }
    }
}

impl Inlet {
    pub fn standing(&self) -> MutexGuard<'_, Standing> {
        self.standing.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Threads {
    pub fn new(most: usize, enough_connections: usize) -> Self {
        Self { all: RwLock::default(), most, enough_connections }
    }

    /// Starts another if there may be one more, and all have enough to do.
    pub fn grow(&self, start: impl FnOnce(u8) -> io::Result<Arc<Inlet>>) -> io::Result<()> {
        let needs =
            |all: &[Arc<Inlet>]| all.len() < self.most && all.iter().all(|it| self.has_enough(it));
        if needs(&self.all()) {
            let mut all = self.all.write().unwrap_or_else(PoisonError::into_inner);
            if let Some(index) = u8::try_from(all.len()).ok().filter(|_| needs(&all)) {
                all.push(start(index)?);
            }
        }
        Ok(())
    }

    /// Gives a connection to the `thread` that it asks for, or to the one with the least to do.
    pub fn deal(&self, thread: Option<u8>, adoption: Adoption) {
        let all = self.all();
        let idlest =
            || all.iter().min_by_key(|it| (self.has_enough(it), it.connections.load(Relaxed)));
        if let Some(inlet) = thread.and_then(|it| all.get(usize::from(it))).or_else(idlest) {
            inlet.connections.fetch_add(1, Relaxed);
            let _ = inlet.sockets.send(adoption);
        }
    }

    /// A parcel that does not fit its thread's queue is dropped, and its stream starts anew.
    pub fn deliver(&self, parcel: Parcel) {
        let put = |inlet: &Inlet, parcel| {
            let _ = inlet.parcels.try_send(parcel);
            inlet.thread.unpark();
        };
        let all = self.all();
        match &parcel {
            Parcel::Feed { to, .. } => {
                if let Some(inlet) = all.get(usize::from(to.thread)) {
                    put(inlet, parcel);
                }
            }
            Parcel::Relay { .. } => all.iter().for_each(|inlet| put(inlet, parcel.clone())),
            Parcel::Peer { .. } | Parcel::Gateway { .. } => {}
        }
    }

    pub fn connections_beside(&self, thread: u8) -> usize {
        let all = self.all();
        let others = all.iter().enumerate().filter(|(index, _)| *index != usize::from(thread));
        others.map(|(_, inlet)| inlet.connections.load(Relaxed)).sum()
    }

    /// The standing of each, once all have renewed theirs. So one thread that hangs silences the
    /// process, and the leader takes it for dead.
    pub fn take_standings(&self) -> Option<Vec<Standing>> {
        let all = self.all();
        let standings: Vec<_> = all.iter().map(|inlet| *inlet.standing()).collect();
        standings.iter().all(|it| it.is_fresh || it.has_ended).then(|| {
            all.iter().for_each(|inlet| inlet.standing().is_fresh = false);
            standings
        })
    }

    fn has_enough(&self, inlet: &Inlet) -> bool {
        inlet.connections.load(Relaxed) >= self.enough_connections || inlet.standing().is_busy
    }

    fn all(&self) -> RwLockReadGuard<'_, Vec<Arc<Inlet>>> {
        self.all.read().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_hangs_silences_the_process_and_one_that_has_drained_does_not() {
        let threads = Threads::new(2, 0);
        for _ in 0..2 {
            let inlet = Inlet {
                parcels: mpsc::channel(1).0,
                sockets: mpsc::unbounded_channel().0,
                thread: std::thread::current(),
                connections: AtomicUsize::new(0),
                standing: Mutex::default(),
            };
            threads.grow(|_| Ok(inlet.into())).unwrap();
        }
        let reports = || {
            threads.all()[0].standing().is_fresh = true;
            threads.take_standings().is_some()
        };
        assert!(!reports());
        threads.all()[1].standing().has_ended = true;
        assert!(reports() && reports());
    }
}
