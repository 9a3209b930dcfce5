use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use gamegrid_world::EntityId;

use crate::MAX_HANDS;

/// Lets another thread see which entity a zone is stepping, to name a step that hangs.
#[derive(Debug, Default)]
pub struct Probe {
    hands: [Hand; MAX_HANDS],
}

/// One stepping thread. Each has cache lines of its own, since it writes at every step.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(crate) struct Hand {
    active: AtomicBool,
    id: [AtomicU64; 2],
    steps: AtomicU64,
}

impl Probe {
    /// The entity, and the count of steps so far. The id is reliable only if the count is the
    /// same in two readings.
    pub fn stepping(&self) -> Option<(EntityId, u64)> {
        let [high, low] = &self.hands.iter().find(|hand| hand.active.load(Relaxed))?.id;
        let bits = u128::from(high.load(Relaxed)) << 64 | u128::from(low.load(Relaxed));
        let steps = self.hands.iter().map(|hand| hand.steps.load(Relaxed)).sum();
        Some((EntityId::from_bytes(bits.to_be_bytes()), steps))
    }

    /// The zone's own thread is hand 0.
    #[inline]
    pub(crate) fn hand(&self, number: usize) -> &Hand {
        &self.hands[number]
    }
}

impl Hand {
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
