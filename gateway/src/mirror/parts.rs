//! An entity's view, read once for all clients.

use std::collections::BTreeSet;

use bytes::Bytes;
use gamegrid_world::{
    Audience,
    view::{Items, ViewItem},
};

#[derive(Debug, Default)]
pub struct Parts {
    items: Items,
    /// In order of number, and then as the game gave them.
    parts: Vec<(Part, Readers)>,
    /// Rises with each change.
    pub version: u32,
    /// Some part's audience can change while the view does not.
    pub conditional: bool,
}

#[derive(Clone, Debug)]
pub struct Part {
    pub number: u8,
    pub bytes: Bytes,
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

/// A part that stays as it is keeps its memory, which then need not be read.
impl PartialEq for Part {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.bytes[..], &other.bytes[..]);
        self.number == other.number && (std::ptr::eq(ours, theirs) || ours == theirs)
    }
}

impl Parts {
    /// Takes a view, and says whether it differs from the last.
    pub fn set(&mut self, items: &Items) -> bool {
        if self.items == *items {
            return false;
        }
        self.items = items.clone();
        self.version = self.version.wrapping_add(1);
        let old_count = self.parts.len();
        for (item, encoded) in items.iter() {
            if item == ViewItem::Unfinished {
                self.keep_unwritten(old_count);
            }
            let ViewItem::Part { id: number, audience, bytes } = item else { continue };
            let readers = match audience {
                Audience::Everyone => Readers::Everyone,
                Audience::Within(distance) => Readers::Within(u64::from(distance).pow(2)),
                Audience::Owner => Readers::Owner,
                Audience::Topic(topic) => Readers::Topic(encoded.slice_ref(topic.as_bytes())),
                _ => continue,
            };
            self.parts.push((Part { number, bytes: encoded.slice_ref(bytes) }, readers));
        }
        self.parts.drain(..old_count);
        self.parts.sort_by_key(|(part, _)| part.number);
        self.conditional = (self.parts.iter())
            .any(|(_, readers)| matches!(readers, Readers::Within(_) | Readers::Topic(_)));
        true
    }

    /// Carries over those of the first `old_count` parts whose numbers no later part has. So a panic
    /// in a game's view does not make its entity vanish.
    #[cold]
    fn keep_unwritten(&mut self, old_count: usize) {
        let (old, new) = self.parts.split_at(old_count);
        let written: BTreeSet<_> = new.iter().map(|(part, _)| part.number).collect();
        let kept = old.iter().filter(|(part, _)| !written.contains(&part.number));
        self.parts.extend(kept.cloned().collect::<Vec<_>>());
    }

    /// Whether any client but its owner can be in the audience of a part.
    pub fn is_for_others(&self) -> bool {
        self.parts.iter().any(|(_, readers)| !matches!(readers, Readers::Owner))
    }

    /// The first part of each number that `viewer` may have, in order of number.
    #[inline]
    pub fn seen_by<'a>(&'a self, viewer: Viewer<'a>) -> impl Iterator<Item = &'a Part> + Clone {
        let mut taken = None;
        self.parts.iter().filter_map(move |(part, readers)| {
            let allowed = match readers {
                Readers::Everyone => true,
                Readers::Within(squared) => viewer.distance_squared <= *squared,
                Readers::Owner => viewer.is_owner,
                Readers::Topic(topic) => viewer.topics.iter().any(|ours| ours == topic),
            };
            (allowed && taken.replace(part.number) != Some(part.number)).then_some(part)
        })
    }

    /// The topics of the entity's player.
    pub fn subscriptions(&self) -> impl Iterator<Item = &str> {
        self.items.iter().filter_map(|(item, _)| match item {
            ViewItem::Subscription(topic) => Some(topic),
            ViewItem::Part { .. } | ViewItem::Unfinished => None,
        })
    }
}

#[derive(Clone, Debug)]
enum Readers {
    Everyone,
    /// The square of the distance.
    Within(u64),
    Owner,
    Topic(Bytes),
}
