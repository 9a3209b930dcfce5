//! The message that each topic retains, as the store has it and as later ticks change it.

use std::collections::BTreeMap;

use gamegrid_contract::publication::{MAX_RETAINED_BYTES, Publication};
use gamegrid_world::Tick;

#[derive(Default)]
pub struct Retained {
    by_topic: BTreeMap<String, Publication>,
    bytes: usize,
    /// The store's copy had the ticks through this one.
    read_through: Tick,
}

impl Retained {
    pub fn new(all: Vec<Publication>, read_through: Tick) -> Self {
        let bytes = all.iter().map(Publication::size).sum();
        let by_topic = all.into_iter().map(|it| (it.topic.clone(), it)).collect();
        Self { by_topic, bytes, read_through }
    }

    /// Takes each publication, in order.
    pub fn note(&mut self, new: &Publication) {
        if !new.is_retained || new.tick <= self.read_through {
            return;
        }
        self.bytes -= self.by_topic.remove(&new.topic).map_or(0, |old| old.size());
        if !new.payload.is_empty() && self.bytes + new.size() <= MAX_RETAINED_BYTES {
            self.bytes += new.size();
            self.by_topic.insert(new.topic.clone(), new.clone());
        }
    }

    /// For a subscriber that gets all of the topic from `tick` on, and so needs only an earlier one.
    pub fn before(&self, topic: &str, tick: Tick) -> Option<&Publication> {
        self.by_topic.get(topic).filter(|kept| kept.tick < tick)
    }
}
