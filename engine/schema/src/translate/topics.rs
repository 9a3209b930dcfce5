//! Finds the topics whose earlier publications a new schema would misread.

use super::build::build;
use crate::{Channel, Schema, declare::main_topic, schema::Entry};

/// The topics that have another type in a new schema than in an old one, or had none.
#[derive(Debug, Default)]
pub struct RetypedTopics(Vec<String>);

impl RetypedTopics {
    /// Both are a game's encoded schemas.
    pub fn between(old: &[u8], new: &[u8]) -> Self {
        let [old, new] = [old, new].map(|bytes| Schema::from_bytes(bytes).unwrap_or_default());
        let is_retyped = |entry: &&Entry| {
            let reader = Schema { entries: vec![Entry::clone(entry)], ..new.clone() };
            build(&reader, &old, false) != build(&reader, &new, false)
        };
        let topics = new.entries.iter().filter(|entry| entry.channel == Channel::Topic);
        Self(topics.filter(is_retyped).map(|entry| entry.name.clone()).collect())
    }

    /// A subtopic has the type of its topic.
    pub fn contains(&self, topic: &str) -> bool {
        self.0.iter().any(|name| name == main_topic(topic))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
