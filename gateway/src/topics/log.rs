//! Every publication of the latest whole ticks, by topic.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
};

use bytes::Bytes;
use gamegrid_contract::publication::{Publication, Published};
use gamegrid_schema::RetypedTopics;
use gamegrid_world::Tick;

use super::retained::Retained;

#[derive(Default)]
pub struct Log {
    pub(super) kept_ticks: u64,
    pub(super) retained: Retained,
    /// The topics to which the build of each tick gave another type, oldest first.
    retypings: Vec<(Tick, RetypedTopics)>,
    ticks: Range<Tick>,
    /// The first tick that was still to come when the gateway started. The log reaches it only
    /// after reading the ticks before it, which resuming clients may need.
    opened: Option<Tick>,
    by_topic: BTreeMap<String, VecDeque<(Cursor, Bytes)>>,
    /// The tick, topic and size of each publication, oldest first.
    order: VecDeque<(Tick, String, usize)>,
    bytes: usize,
    max_bytes: usize,
}

/// A place in the order of all publications. It means the same on every gateway.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    pub tick: Tick,
    /// Among the tick's publications.
    pub index: u32,
}

impl Cursor {
    pub fn before(tick: Tick) -> Self {
        Self { tick, index: 0 }
    }
}

impl Log {
    pub(super) fn new(kept_ticks: u64, max_bytes: usize) -> Self {
        Self { kept_ticks, max_bytes, ..Self::default() }
    }

    /// What is published from this tick on is news to a client that connects now.
    #[inline]
    pub fn present(&self) -> Tick {
        self.ticks.end.max(self.opened())
    }

    /// What these topics had before `tick` is given to no client, which would misread it.
    pub fn retype(&mut self, tick: Tick, topics: RetypedTopics) {
        self.retypings.extend((!topics.is_empty()).then_some((tick, topics)));
    }

    /// The update at `tick` is rejected.
    pub fn undo_retyping(&mut self, tick: Tick) {
        self.retypings.retain(|(since, _)| *since != tick);
    }

    /// The first tick whose publications have the type that the topic has now.
    pub(super) fn typed_since(&self, topic: &str) -> Tick {
        let last = self.retypings.iter().rfind(|(_, topics)| topics.contains(topic));
        last.map_or(0, |(tick, _)| *tick)
    }

    #[inline]
    pub(super) fn opened(&self) -> Tick {
        self.opened.unwrap_or(0)
    }

    pub(super) fn start(&self) -> Tick {
        self.ticks.start
    }

    pub(super) fn end(&self) -> Tick {
        self.ticks.end
    }

    pub(super) fn note_present(&mut self, tick: Tick) {
        self.opened.get_or_insert(tick);
    }

    /// Appends the ticks that it lacks. If they do not follow its last, it starts anew with them.
    pub(super) fn extend(&mut self, Published { ticks, mut publications }: Published) {
        if ticks.start > self.ticks.end {
            self.ticks = ticks.start..ticks.start;
        }
        publications.retain(|publication| publication.tick >= self.ticks.end);
        publications.sort_unstable_by_key(|it| (it.tick, it.from, it.n));
        let mut cursor = Cursor::default();
        for publication in publications {
            self.retained.note(&publication);
            let (size, Publication { tick, topic, payload, .. }) =
                (publication.size(), publication);
            cursor = cursor.max(Cursor::before(tick));
            self.by_topic.entry(topic.clone()).or_default().push_back((cursor, payload));
            self.order.push_back((tick, topic, size));
            self.bytes += size;
            cursor.index += 1;
        }
        self.ticks.end = self.ticks.end.max(ticks.end);
        self.trim();
    }

    /// Whether anything was published in `tick` or later.
    pub(super) fn has_any_since(&self, tick: Tick) -> bool {
        self.order.back().is_some_and(|(last, ..)| *last >= tick)
    }

    pub(super) fn read(
        &self,
        topic: &str,
        range: Range<Cursor>,
    ) -> impl Iterator<Item = &(Cursor, Bytes)> + use<'_> {
        let all = self.by_topic.get(topic).into_iter();
        all.flat_map(move |all| all.range(all.partition_point(|(at, _)| *at < range.start)..))
            .take_while(move |(at, _)| *at < range.end)
    }

    fn trim(&mut self) {
        self.ticks.start = self.ticks.start.max(self.ticks.end.saturating_sub(self.kept_ticks));
        while let Some((tick, topic, size)) = self
            .order
            .pop_front_if(|(tick, ..)| *tick < self.ticks.start || self.bytes > self.max_bytes)
        {
            self.ticks.start = self.ticks.start.max(tick + 1);
            self.bytes -= size;
            let all = self.by_topic.get_mut(&topic).expect("each publication is under its topic");
            all.pop_front();
            if all.is_empty() {
                self.by_topic.remove(&topic);
            }
        }
    }
}
