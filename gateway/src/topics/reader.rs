//! One client's subscriptions, and its place in the log.

use gamegrid_proto::client::v1;
use gamegrid_world::Tick;

use super::{
    Grantor, Log,
    announcements::Announcements,
    bookmark::{announced, grants},
    log::Cursor,
    size,
};

#[derive(Debug, Default)]
pub struct Reader {
    pub announcements: Announcements,
    pub gap: bool,
    /// The topics, and those that have ended and are not read to their end.
    subscriptions: Vec<Subscription>,
    next: Cursor,
    /// The tick of the client's bookmark, or `None` if that has other subscriptions.
    told: Option<Tick>,
    /// The last tick that a logout waits for.
    last: Option<Tick>,
}

/// What a client is to be sent.
#[derive(Debug, Default)]
pub struct Delivery {
    /// It may have missed publications before these.
    pub gap: bool,
    pub publications: Vec<v1::Publication>,
    pub bookmark: v1::Bookmark,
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
/// A quiet client's bookmark is renewed so many times in the ticks that the log keeps.
const RENEWALS: u64 = 6;

impl Reader {
    /// Whether it has read through the tick that was `shown` at the first call.
    pub fn finish(&mut self, shown: Tick) -> bool {
        self.subscriptions.is_empty() || self.next.tick > *self.last.get_or_insert(shown)
    }

    pub fn end_all_but(&mut self, topics: &[String], until: Tick, oldest: Tick) {
        for each in &mut self.subscriptions {
            if each.until == OPEN && !topics.contains(&each.topic) {
                each.until = until;
            }
        }
        // It bounds the list of a client that reads nothing.
        self.gap |= self.forget_ended_by(oldest);
    }

    pub fn begin(&mut self, topics: &[String], from: Tick) {
        if self.subscriptions.is_empty() {
            self.next = self.next.max(Cursor::before(from));
        }
        for topic in topics {
            let last = self.subscriptions.iter().rfind(|each| each.topic == *topic);
            let ended = last.map_or(0, |last| last.until);
            if ended != OPEN {
                let (topic, from) = (topic.clone(), from.max(ended));
                self.subscriptions.push(Subscription {
                    topic,
                    from,
                    until: OPEN,
                    lacks_retained: true,
                });
                self.told = None;
            }
        }
    }

    /// Goes on from where another connection got to. This one has read nothing. It has followed
    /// the topics since the tick `first`, in which it had `initial` subscriptions.
    pub fn take_over(
        &mut self,
        v1::Bookmark { tick, index, subscriptions: claims }: v1::Bookmark,
        (first, initial): (Tick, usize),
        grantor: Grantor<'_>,
    ) {
        if tick != 0 {
            self.next = Cursor { tick, index };
        }
        self.announcements.last = announced(&claims);
        let (mut proven, mut has_stranger) = (0, false);
        for place in 0..self.subscriptions.len() {
            let (earlier, rest) = self.subscriptions.split_at_mut(place);
            let each = &mut rest[0];
            match grantor.granted(&claims, &each.topic) {
                Some(from) if earlier.iter().all(|other| other.topic != each.topic) => {
                    proven += 1;
                    each.from = each.from.min(from);
                    // A bookmark past a subscription's first tick has come with its retained message.
                    each.lacks_retained = from >= self.next.tick;
                }
                Some(_) => {}
                None => has_stranger |= place < initial,
            }
        }
        // Nobody knows when a topic began or ended between the bookmark and that tick.
        self.gap |= tick < first && (has_stranger || proven != grants(&claims).len());
    }

    pub fn read(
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
        let left = self.announcements.take(budget, &mut publications);
        self.told.take_if(|_| !publications.is_empty());
        if let Some(budget) =
            left.and_then(|left| self.take_retained(log, end, left, &mut publications))
        {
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
            bookmark.subscriptions = grantor.write(topics, self.announcements.last);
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
            let (mut bytes, typed_since) = (0, log.typed_since(topic));
            for (at, payload) in log.read(topic, range) {
                if at.tick < typed_since {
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
