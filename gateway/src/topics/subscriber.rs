//! One client's topics.
//!
//! Topics come from the view of the client's entity, which runs ahead of what is committed. So a
//! topic that ends still gets the ticks through the last one whose view had it. One that begins gets
//! all that was not yet in the log, since a rollback may have begun it in any of those ticks.
//!
//! In a move both gateways follow the topics for a few ticks, and only then does the client bring
//! its bookmark over. So no change of topics falls between the two.

use gamegrid_contract::control::Announcement;
use gamegrid_proto::client::v1;
use gamegrid_world::Tick;

use super::{Delivery, Grantor, Log, reader::Reader};
use crate::{Settings, mirror::Mirror};

#[derive(Debug, Default)]
pub struct Subscriber {
    /// Those of the latest view.
    topics: Vec<String>,
    /// The mirror's slot, generation and version of that view.
    source: Option<(u32, u32, u32)>,
    /// The latest tick whose view it has followed, or 0. Later publications must wait.
    shown: Tick,
    /// Where a topic would begin that the next view adds.
    horizon: Tick,
    /// `None` for as long as it has had no topic, as in games that use none.
    reader: Option<Box<Reader>>,
    is_resume: bool,
    /// Until it first reads, if an earlier connection has read before.
    takeover: Option<Box<Takeover>>,
}

#[derive(Debug, Default)]
struct Takeover {
    /// `None` until a moving client has sent it.
    bookmark: Option<v1::Bookmark>,
    /// The tick of the first view, and how many topics that had.
    first: (Tick, usize),
}

/// However far the log lags, a topic begins at most so many ticks before the view that has it.
const MAX_EARLY_TICKS: u64 = 64;

impl Subscriber {
    pub fn logging_in(log: &Log) -> Self {
        Self { horizon: log.present(), ..Self::default() }
    }

    pub fn resuming(bookmark: Option<v1::Bookmark>) -> Self {
        let takeover = bookmark.is_some().then(|| Box::new(Takeover { bookmark, first: (0, 0) }));
        Self { takeover, is_resume: true, ..Self::default() }
    }

    pub fn moving() -> Self {
        Self { takeover: Some(Box::default()), is_resume: true, ..Self::default() }
    }

    /// Whether its client has yet to finish a move.
    pub fn awaits_bookmark(&self) -> bool {
        self.takeover.as_ref().is_some_and(|it| it.bookmark.is_none())
    }

    /// Returns whether it was awaited.
    pub fn take_bookmark(&mut self, bookmark: v1::Bookmark) -> bool {
        let awaiting = self.takeover.as_mut().filter(|it| it.bookmark.is_none());
        awaiting.map(|it| it.bookmark = Some(bookmark)).is_some()
    }

    /// Whether the gateway that it comes from should by now have read past its first view here.
    pub fn has_overlap(&self, log: &Log) -> bool {
        self.takeover.as_ref().is_none_or(|it| self.shown != 0 && log.end() > it.first.0 + 1)
    }

    pub fn topics(&self) -> &[String] {
        &self.topics
    }

    /// Takes the topics from the view that the entity in the mirror's `slot` has after `tick`.
    #[inline]
    pub fn follow(&mut self, mirror: &Mirror, slot: u32, tick: Tick, log: &Log) {
        let parts = &mirror.entities[slot as usize].parts;
        let source = (slot, mirror.glances[slot as usize].generation, parts.version);
        if self.source.replace(source) != Some(source)
            && (self.shown == 0 || !parts.subscriptions().eq(&self.topics))
        {
            self.topics = parts.subscriptions().map(String::from).collect();
            self.resubscribe(tick, log);
        }
        self.shown = self.shown.max(tick);
        self.horizon =
            log.present().clamp(self.shown.saturating_sub(MAX_EARLY_TICKS), self.shown + 1);
    }

    /// Takes what an operator has published, if it has the topic now.
    pub fn announce(&mut self, announcement: &Announcement, settings: &Settings) {
        if let Some(reader) = &mut self.reader
            && self.topics.contains(&announcement.topic)
        {
            reader.gap |= reader.announcements.push(announcement, 2 * settings.max_notice_bytes);
        }
    }

    /// Moves on in the log, by about `budget` bytes at most.
    #[inline]
    pub fn read(&mut self, log: &Log, budget: usize, grantor: Grantor<'_>) -> Option<Delivery> {
        if self.shown == 0 {
            return None;
        }
        if let Some(takeover) = &mut self.takeover {
            let (bookmark, first) = (takeover.bookmark.take()?, takeover.first);
            self.takeover = None;
            if bookmark.tick != 0 || self.reader.is_some() {
                self.reader.get_or_insert_default().take_over(bookmark, first, grantor);
            }
        }
        self.reader.as_mut()?.read(log, log.end().min(self.shown + 1), budget, grantor)
    }

    /// Whether it has read through the tick that it was shown at the first call.
    pub fn finish(&mut self) -> bool {
        let has_no_topics = self.topics.is_empty();
        match (&mut self.reader, &self.takeover) {
            (Some(reader), None) => reader.finish(self.shown),
            _ => has_no_topics,
        }
    }

    fn resubscribe(&mut self, tick: Tick, log: &Log) {
        if let Some(takeover) = self.takeover.as_mut().filter(|_| self.shown == 0) {
            takeover.first = (tick, self.topics.len());
        }
        if self.topics.is_empty() && self.reader.is_none() {
            return;
        }
        let from = match self.shown {
            // An earlier connection may have had anything before this.
            0 if self.is_resume => tick,
            0 => self.horizon.max(log.opened()).min(tick),
            _ => self.horizon,
        };
        let reader = self.reader.get_or_insert_default();
        reader.end_all_but(&self.topics, self.shown + 1, tick.saturating_sub(log.kept_ticks));
        reader.begin(&self.topics, from);
    }
}
