//! What the zone has published since its last feeds.
//!
//! A feed names the ticks that it covers, so a gateway knows what it lacks. Nothing is kept to be
//! sent again: the same outputs are appended to the store, where a gateway reads what it missed.

use gamegrid_contract::{
    append::Committed,
    publication::{Publication, Published},
};
use gamegrid_world::Tick;

pub struct Publications {
    unsent: Published,
    bytes: usize,
}

/// Beyond it the ticks so far are left out of the feeds, as after a long replay.
const MAX_FEED_BYTES: usize = 1 << 20;

impl Publications {
    /// `first` is the first tick that the zone will commit.
    pub fn new(first: Tick) -> Self {
        Self { unsent: Published { ticks: first..first, publications: Vec::new() }, bytes: 0 }
    }

    pub fn note(&mut self, Committed { tick, outputs, .. }: &Committed) {
        assert_eq!(*tick, self.unsent.ticks.end, "ticks commit in order");
        self.unsent.ticks.end += 1;
        for publication in Publication::among(*tick, outputs) {
            self.bytes += publication.size();
            self.unsent.publications.push(publication);
        }
        if self.bytes > MAX_FEED_BYTES {
            self.take();
        }
    }

    pub fn take(&mut self) -> Published {
        std::mem::replace(self, Self::new(self.unsent.ticks.end)).unsent
    }
}
