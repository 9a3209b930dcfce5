//! The machine under its lock, as the driver and the admin API share it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::{Notify, watch};

use crate::{
    lifecycle::{Lifecycle, Phase},
    machine::Coordinator,
};

pub(crate) struct Shared {
    lifecycle: Mutex<Lifecycle>,
    /// Has the driver poll the machine.
    pub wake: Notify,
    /// Changes with the machine, under its lock.
    pub phase: watch::Sender<Phase>,
}

impl Shared {
    pub fn new(lifecycle: Lifecycle) -> Self {
        let phase = watch::Sender::new(lifecycle.phase());
        Self { lifecycle: Mutex::new(lifecycle), wake: Notify::new(), phase }
    }

    /// Acts on the machine, and has the driver poll it.
    pub fn tell<T>(&self, act: impl FnOnce(&mut Lifecycle) -> T) -> T {
        let result = self.with(act);
        self.wake.notify_one();
        result
    }

    pub fn with<T>(&self, act: impl FnOnce(&mut Lifecycle) -> T) -> T {
        let mut lifecycle = self.lock();
        let result = act(&mut lifecycle);
        let phase = lifecycle.phase();
        self.phase.send_if_modified(|old| std::mem::replace(old, phase.clone()) != phase);
        result
    }

    /// `None` unless this coordinator leads.
    pub fn with_leader<T>(&self, act: impl FnOnce(&mut Coordinator) -> T) -> Option<T> {
        self.with(|lifecycle| lifecycle.leader_mut().map(act))
    }

    /// The process ends after a panic, so poison is of no concern.
    fn lock(&self) -> MutexGuard<'_, Lifecycle> {
        self.lifecycle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
