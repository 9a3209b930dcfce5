use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use gamegrid_world::EntityId;

/// Lets another thread see which entity a zone is stepping, to name a step that hangs.
#[derive(Debug, Default)]
pub struct Probe {
    active: AtomicBool,
    id: [AtomicU64; 2],
    steps: AtomicU64,
}

impl Probe {
    /// The entity, and the count of steps so far. The id is reliable only if the count is the
    /// same in two readings.
    pub fn stepping(&self) -> Option<(EntityId, u64)> {
        let bits =
            u128::from(self.id[0].load(Relaxed)) << 64 | u128::from(self.id[1].load(Relaxed));
        self.active
            .load(Relaxed)
            .then(|| (EntityId::from_bytes(bits.to_be_bytes()), self.steps.load(Relaxed)))
    }

    #[inline]
    pub(crate) fn enter(&self, id: EntityId) {
        let bits = u128::from_be_bytes(id.to_bytes());
        self.id[0].store((bits >> 64) as u64, Relaxed);
        self.id[1].store(bits as u64, Relaxed);
        self.steps.store(self.steps.load(Relaxed) + 1, Relaxed);
        self.active.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn leave(&self) {
        self.active.store(false, Relaxed);
    }
}
