//! An [`Inbox`] that a zone's thread can sleep on.

use std::{
    mem,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use gamegrid_world::Tick;

use crate::Inbox;

pub(crate) struct SharedInbox {
    /// `None` once it is closed.
    inbox: Mutex<Option<Inbox>>,
    filled: Condvar,
    closed: Condvar,
}

impl SharedInbox {
    pub(crate) fn new() -> Self {
        let inbox = Mutex::new(Some(Inbox::default()));
        Self { inbox, filled: Condvar::new(), closed: Condvar::new() }
    }

    /// Does nothing once it is closed.
    pub(crate) fn put<T: Default>(&self, put: impl FnOnce(&mut Inbox) -> T) -> T {
        let filled = self.lock().as_mut().map(|inbox| (put(inbox), inbox.wakes_zone()));
        let (result, wakes) = filled.unwrap_or_default();
        if wakes {
            self.filled.notify_one();
        }
        result
    }

    pub(crate) fn close(&self) {
        *self.lock() = None;
        self.filled.notify_one();
        self.closed.notify_all();
    }

    /// Takes everything, after waiting up to `patience` for anything that wakes the zone.
    /// `None` once it is closed.
    pub(crate) fn take(&self, patience: Duration, rests_after: Option<Tick>) -> Option<Inbox> {
        let mut inbox = self.lock();
        inbox.as_mut()?.rest(rests_after);
        let sleeps = |inbox: &mut Option<Inbox>| inbox.as_ref().is_some_and(|it| !it.wakes_zone());
        let waited = self.filled.wait_timeout_while(inbox, patience, sleeps);
        waited.unwrap_or_else(PoisonError::into_inner).0.as_mut().map(mem::take)
    }

    /// Sleeps for `pause`, and returns whether the inbox is still open.
    pub(crate) fn stays_open_for(&self, pause: Duration) -> bool {
        let waited = self.closed.wait_timeout_while(self.lock(), pause, |inbox| inbox.is_some());
        waited.unwrap_or_else(PoisonError::into_inner).0.is_some()
    }

    fn lock(&self) -> MutexGuard<'_, Option<Inbox>> {
        self.inbox.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use gamegrid_contract::append::Answer;

    use super::*;

    const HOUR: Duration = Duration::from_secs(3_600);

    #[test]
    fn what_wakes_the_zone_ends_its_wait() {
        let inbox = SharedInbox::new();
        std::thread::scope(|scope| {
            let taken = scope.spawn(|| inbox.take(HOUR, Some(7)));
            inbox.put(|inbox| inbox.put_answer(Answer::default()));
            assert!(taken.join().unwrap().unwrap().wakes_zone());
        });
        assert!(!inbox.take(Duration::ZERO, None).unwrap().wakes_zone());
    }

    #[test]
    fn closing_ends_every_wait() {
        let inbox = SharedInbox::new();
        std::thread::scope(|scope| {
            let taken = scope.spawn(|| inbox.take(HOUR, None).is_some());
            let slept = scope.spawn(|| inbox.stays_open_for(HOUR));
            inbox.close();
            assert!(!taken.join().unwrap() && !slept.join().unwrap());
        });
    }
}
