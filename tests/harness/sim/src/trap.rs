//! Stands in for a step that never returns.
//!
//! The step springs the trap and does return. The simulation then throws away all that came of
//! the zone's poll, and never polls that incarnation again.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gamegrid_timewarp::Running;
use gamegrid_world::{EntityId, Tick};

#[derive(Clone, Default)]
pub struct Trap(Arc<Mutex<Option<Running>>>);

impl Trap {
    /// The first counts. Threads may race within a tick, and there the least id does.
    pub fn spring(&self, entity: EntityId, tick: Tick) {
        let mut sprung = self.lock();
        if sprung.is_none_or(|first| first.tick == tick && entity < first.entity) {
            *sprung = Some(Running { entity, tick, call: 0 });
        }
    }

    pub fn take(&self) -> Option<Running> {
        self.lock().take()
    }

    fn lock(&self) -> MutexGuard<'_, Option<Running>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
