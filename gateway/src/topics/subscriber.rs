//! One client's topics, and its place in the log.
//!
//! Topics come from the view of the client's entity, which runs ahead of what is committed. So a
//! topic that ends still gets the ticks through the last one whose view had it. One that begins gets
//! all that was not yet in the log, since a rollback may have begun it in any of those ticks.

use gamegrid_proto::client::v1;
use gamegrid_world::Tick;

use super::{Grantor, Log, bookmark::grants, log::Cursor};
use crate::mirror::Mirror;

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
}

/// What a client is to be sent.
#[derive(Debug, Default)]
pub struct Delivery {
    /// It may have missed publications before these.
    pub gap: bool,
    pub publications: Vec<v1::Publication>,
    pub bookmark: v1::Bookmark,
}

#[derive(Debug, Default)]
struct Reader {
    /// The topics, and those that have ended and are not read to their end.
    subscriptions: Vec<Subscription>,
    next: Cursor,
    /// The grants that its hello brought, until the first view.
    claims: Option<bytes::Bytes>,
    gap: bool,
    /// The tick of the client's bookmark, or `None` if that has other subscriptions.
    told: Option<Tick>,
    /// The last tick that a logout waits for.
    last: Option<Tick>,
}

#[derive(Debug)]
struct Subscription {
    topic: String,
    from: Tick,
    /// The first tick that it does not get.
    until: Tick,
    /// The client may lack the topic's retained message.
    lacks_retained: bool,
}

const OPEN: Tick = Tick::MAX;
/// However far the log lags, a topic begins at most so many ticks before the view that has it.
const MAX_EARLY_TICKS: u64 = 64;
/// A quiet client's bookmark is renewed so many times in the ticks that the log keeps.
const RENEWALS: u64 = 6;

impl Subscriber {
    pub fn logging_in(log: &Log) -> Self {
        Self { horizon: log.present(), ..Self::default() }
    }

    pub fn resuming(bookmark: Option<v1::Bookmark>) -> Self {
        let reader = bookmark.map(|v1::Bookmark { tick, index, subscriptions }| {
            let (next, claims) = (Cursor { tick, index }, Some(subscriptions));
            Box::new(Reader { next, claims, ..Reader::default() })
        });
        Self { reader, is_resume: true, ..Self::default() }
    }

    pub fn topics(&self) -> &[String] {
        &self.topics
    }

    /// Takes the topics from the view that the entity in the mirror's `slot` has after `tick`.
    #[inline]
    pub fn follow(
        &mut self,
        mirror: &Mirror,
        slot: u32,
        tick: Tick,
        log: &Log,
        grantor: Grantor<'_>,
    ) {
        let parts = &mirror.entities[slot as usize].parts;
        let source = (slot, mirror.glances[slot as usize].generation, parts.version);
        if self.source.replace(source) != Some(source)
            && (self.shown == 0 || !parts.subscriptions().eq(&self.topics))
        {
            self.topics = parts.subscriptions().map(String::from).collect();
            self.resubscribe(tick, log, grantor);
        }
        self.shown = self.shown.max(tick);
        self.horizon =
            log.present().clamp(self.shown.saturating_sub(MAX_EARLY_TICKS), self.shown + 1);
    }

    /// Moves on in the log, by about `budget` bytes at most.
    #[inline]
    pub fn read(&mut self, log: &Log, budget: usize, grantor: Grantor<'_>) -> Option<Delivery> {
        let reader = self.reader.as_mut().filter(|_| self.shown != 0)?;
        reader.read(log, log.end().min(self.shown + 1), budget, grantor)
    }

    /// Whether it has read through the tick that it was shown at the first call.
    pub fn finish(&mut self) -> bool {
        self.reader.as_mut().is_none_or(|reader| {
            reader.subscriptions.is_empty()
                || reader.next.tick > *reader.last.get_or_insert(self.shown)
        })
    }

    fn resubscribe(&mut self, tick: Tick, log: &Log, grantor: Grantor<'_>) {
        if self.topics.is_empty() && self.reader.is_none() {
            return;
        }
        let from = match self.shown {
            // An earlier connection may have had anything before this.
            0 if self.is_resume => tick,
            0 => self.horizon.max(log.opened()).min(tick),
            _ => self.horizon,
        };
        let new = || Box::new(Reader { next: Cursor::before(from), ..Reader::default() });
        let reader = self.reader.get_or_insert_with(new);
        reader.end_all_but(&self.topics, self.shown + 1, tick.saturating_sub(log.kept_ticks));
        reader.begin(&self.topics, from, grantor);
    }
}

impl Reader {
    fn end_all_but(&mut self, topics: &[String], until: Tick, oldest: Tick) {
        for each in &mut self.subscriptions {
            if each.until == OPEN && !topics.contains(&each.topic) {
                each.until = until;
            }
        }
        // It bounds the list of a client that reads nothing.
        self.gap |= self.forget_ended_by(oldest);
    }

    fn begin(&mut self, topics: &[String], from: Tick, grantor: Grantor<'_>) {
        let (claims, mut proven) = (self.claims.take(), 0);
        if self.subscriptions.is_empty() && claims.is_none() {
            self.next = self.next.max(Cursor::before(from));
        }
        for topic in topics {
            let last = self.subscriptions.iter().rfind(|each| each.topic == *topic);
            let ended = last.map_or(0, |last| last.until);
            if ended != OPEN {
                let granted = claims.as_ref().and_then(|claims| grantor.granted(claims, topic));
                proven += usize::from(granted.is_some());
                let from = granted.unwrap_or(from).max(ended);
                // A bookmark past a subscription's first tick has come with its retained message.
                let lacks_retained = granted.is_none() || from >= self.next.tick;
                let topic = topic.clone();
                self.subscriptions.push(Subscription { topic, from, until: OPEN, lacks_retained });
                self.told = None;
            }
        }
        // Nobody knows when a topic began or ended while the client was away.
        self.gap |= claims.is_some_and(|claims| {
            proven != grants(&claims).len() || proven != self.subscriptions.len()
        });
    }

    fn read(
        &mut self,
        log: &Log,
        end: Tick,
        budget: usize,
        grantor: Grantor<'_>,
    ) -> Option<Delivery> {
        if self.next.tick < log.start() {
            self.gap |= self.subscriptions.iter().any(|each| each.from < log.start());
            self.next = Cursor::before(log.start());
            self.subscriptions.iter_mut().for_each(|each| each.lacks_retained = true);
        }
        let mut publications = Vec::new();
        if let Some(budget) = self.take_retained(log, end, budget, &mut publications) {
            publications.append(&mut self.take(log, Cursor::before(end), budget));
        }
        self.forget_ended_by(self.next.tick);
        let renews = |told: Tick| {
            !self.subscriptions.is_empty() && self.next.tick - told > log.kept_ticks / RENEWALS
        };
        if publications.is_empty() && !self.gap && !self.told.is_none_or(renews) {
            return None;
        }
        let Cursor { tick, index } = self.next;
        let mut bookmark = v1::Bookmark { tick, index, ..Default::default() };
        if self.told.replace(tick).is_none() {
            // The newest first, as a topic that has ended and begun again is here twice.
            let topics =
                self.subscriptions.iter().rev().map(|each| (each.topic.as_str(), each.from));
            bookmark.subscriptions = grantor.write(topics);
        }
        Some(Delivery { gap: std::mem::take(&mut self.gap), publications, bookmark })
    }

    /// Adds the retained messages of the subscriptions that begin before `end`. If all have fitted,
    /// it returns the budget that is left.
    fn take_retained(
        &mut self,
        log: &Log,
        end: Tick,
        budget: usize,
        out: &mut Vec<v1::Publication>,
    ) -> Option<usize> {
        let mut left = Some(budget);
        for each in self.subscriptions.iter_mut().filter(|each| each.lacks_retained) {
            let from = each.from.max(self.next.tick);
            if from >= end {
                continue;
            }
            let room = left?;
            each.lacks_retained = false;
            if let Some(kept) = log.retained.before(&each.topic, from)
                && from < each.until
                && kept.tick >= log.typed_since(&each.topic)
            {
                let (topic, payload) = (kept.topic.clone(), kept.payload.clone());
                left = room.checked_sub(size(&topic, &payload));
                out.push(v1::Publication { topic, payload, retained: true });
            }
        }
        left
    }

    /// Merges the topics' publications before `end`, and moves `next` past those that it returns.
    fn take(&mut self, log: &Log, end: Cursor, budget: usize) -> Vec<v1::Publication> {
        let mut found = Vec::new();
        for Subscription { topic, from, until, .. } in
            self.subscriptions.iter().filter(|_| log.has_any_since(self.next.tick))
        {
            let range = self.next.max(Cursor::before(*from))..end.min(Cursor::before(*until));
            let mut bytes = 0;
            for (at, payload) in log.read(topic, range) {
                if at.tick < log.typed_since(topic) {
                    self.gap = true;
                    continue;
                }
                found.push((*at, topic, payload));
                // One more than fits, so that the merge stops before what is left out here.
                if bytes > budget {
                    break;
                }
                bytes += size(topic, payload);
            }
        }
        found.sort_unstable_by_key(|(at, ..)| *at);
        let (mut publications, mut bytes) = (Vec::new(), 0);
        self.next = self.next.max(end);
        for (at, topic, payload) in found {
            if bytes > budget {
                self.next = at;
                break;
            }
            bytes += size(topic, payload);
            publications.push(v1::Publication {
                topic: topic.clone(),
                payload: payload.clone(),
                retained: false,
            });
        }
        publications
    }

    /// Returns whether there was such a subscription.
    fn forget_ended_by(&mut self, tick: Tick) -> bool {
        let before = self.subscriptions.len();
        self.subscriptions.retain(|each| each.until == OPEN || each.until > tick);
        self.told.take_if(|_| self.subscriptions.len() < before);
        self.subscriptions.len() < before
    }
}

fn size(topic: &str, payload: &[u8]) -> usize {
    size_of::<v1::Notice>() + topic.len() + payload.len()
}
