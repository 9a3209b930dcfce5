//! An entity's view, read once for all clients.

use std::collections::BTreeSet;

use gamegrid_world::{
    Audience, SmallBytes,
    view::{Items, ViewItem, items},
};
use smallvec::SmallVec;

#[derive(Debug, Default)]
pub struct Parts {
    /// One for each item of the view, and then the parts that are kept from an earlier one.
    entries: Vec<Entry>,
    /// Those of the parts, in order of number, and then as the game gave them.
    order: SmallVec<[u16; 8]>,
    /// Rises with each change.
    pub version: u32,
    /// Some part's audience can change while the view does not.
    pub conditional: bool,
    /// Some client other than its owner can be in the audience of a part.
    pub is_for_others: bool,
    has_subscriptions: bool,
    is_unfinished: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub number: u8,
    pub bytes: SmallBytes,
}

/// What decides the audiences that a client is in.
#[derive(Clone, Copy)]
pub struct Viewer<'a> {
    pub is_owner: bool,
    pub distance_squared: u64,
    pub topics: &'a [String],
}

impl Viewer<'_> {
    /// It gets only what is for everyone.
    pub const STRANGER: Self = Self { is_owner: false, distance_squared: u64::MAX, topics: &[] };
}

impl Parts {
    /// Takes a view, and says whether it differs from the last. It reads only the items that do.
    #[inline]
    pub fn set(&mut self, view: &Items) -> bool {
        if self.is_unfinished || self.entries.len() != view.encoded().len() {
            return self.start_over(view);
        }
        let mut has_changed = false;
        for (entry, encoded) in self.entries.iter_mut().zip(view.encoded()) {
            if entry.encoded != *encoded {
                let new = Entry::new(encoded);
                if (new.part.number, &new.readers) != (entry.part.number, &entry.readers) {
                    return self.start_over(view);
                }
                (*entry, has_changed) = (new, true);
            }
        }
        self.version = self.version.wrapping_add(has_changed.into());
        has_changed
    }

    /// Reads its first entries, to bring them into the cache.
    #[inline]
    pub fn touch(&self) -> usize {
        self.entries.iter().take(4).map(|entry| entry.encoded.len() + entry.part.bytes.len()).sum()
    }

    /// The first part of each number that `viewer` may have, in order of number.
    #[inline]
    pub fn seen_by<'a>(&'a self, viewer: Viewer<'a>) -> impl Iterator<Item = &'a Part> + Clone {
        let mut taken = None;
        self.order.iter().filter_map(move |index| {
            let Entry { part, readers, .. } = &self.entries[usize::from(*index)];
            let allowed = match readers {
                Readers::Everyone => true,
                Readers::Within(distance) => viewer.distance_squared <= u64::from(*distance).pow(2),
                Readers::Owner => viewer.is_owner,
                Readers::Topic(topic) => viewer.topics.iter().any(|ours| ours == &**topic),
                Readers::None => false,
            };
            (allowed && taken.replace(part.number) != Some(part.number)).then_some(part)
        })
    }

    /// The topics of the entity's player.
    #[inline]
    pub fn subscriptions(&self) -> impl Iterator<Item = &str> {
        let entries = if self.has_subscriptions { &self.entries[..] } else { &[] };
        let others = entries.iter().filter(|entry| entry.readers == Readers::None);
        others.filter_map(|entry| match entry.item()? {
            ViewItem::Subscription(topic) => Some(topic),
            ViewItem::Part { .. } | ViewItem::Unfinished => None,
        })
    }

    /// For a view with other parts or audiences than the last.
    fn start_over(&mut self, view: &Items) -> bool {
        let old = std::mem::replace(&mut self.entries, view.encoded().map(Entry::new).collect());
        let is_part = |entry: &Entry| entry.readers != Readers::None;
        self.is_unfinished =
            self.entries.last().and_then(Entry::item) == Some(ViewItem::Unfinished);
        if self.is_unfinished {
            // So a panic in a game's view does not make its entity vanish.
            let written = self.entries.iter().filter(|entry| is_part(entry));
            let written: BTreeSet<_> = written.map(|entry| entry.part.number).collect();
            let is_kept = |entry: &Entry| is_part(entry) && !written.contains(&entry.part.number);
            self.entries.extend(old.into_iter().filter(is_kept));
        }
        let entries = &self.entries;
        self.order =
            (0..).zip(entries).filter(|(_, it)| is_part(it)).map(|(index, _)| index).collect();
        self.order.sort_by_key(|index| entries[usize::from(*index)].part.number);
        let any = |wanted: fn(&Readers) -> bool| entries.iter().any(|entry| wanted(&entry.readers));
        self.conditional = any(|it| matches!(it, Readers::Within(_) | Readers::Topic(_)));
        self.is_for_others = self.conditional || any(|it| *it == Readers::Everyone);
        self.has_subscriptions = any(|it| *it == Readers::None);
        self.version = self.version.wrapping_add(1);
        true
    }
}

#[derive(Debug)]
struct Entry {
    encoded: SmallBytes,
    part: Part,
    readers: Readers,
}

#[derive(Debug, PartialEq, Eq)]
enum Readers {
    Everyone,
    Within(u32),
    Owner,
    Topic(Box<str>),
    /// The item is no part.
    None,
}

impl Entry {
    #[inline]
    fn new(encoded: &SmallBytes) -> Self {
        let (number, length, readers) = match items(encoded).next() {
            Some(ViewItem::Part { id, audience, bytes }) => {
                let readers = match audience {
                    Audience::Everyone => Readers::Everyone,
                    Audience::Within(distance) => Readers::Within(distance),
                    Audience::Owner => Readers::Owner,
                    Audience::Topic(topic) => Readers::Topic(topic.into()),
                    _ => Readers::None,
                };
                (id, bytes.len(), readers)
            }
            // Unlike a subscription, it must not pass for an item in the same place.
            Some(ViewItem::Unfinished) => (1, 0, Readers::None),
            _ => (0, 0, Readers::None),
        };
        Self {
            encoded: encoded.clone(),
            part: Part { number, bytes: encoded.tail(length) },
            readers,
        }
    }

    fn item(&self) -> Option<ViewItem<'_>> {
        items(&self.encoded).next()
    }
}
