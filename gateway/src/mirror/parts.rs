//! An entity's view, read once, so that each client only compares numbers.

use std::{collections::BTreeSet, sync::Arc};

use bytes::Bytes;
use gamegrid_world::{
    Audience,
    view::{ViewItem, items},
};

#[derive(Debug, Default)]
pub struct Parts {
    encoded: Bytes,
    /// In order of number, and then as the game gave them.
    parts: Vec<Part>,
    /// Those of the parts that are for everyone.
    public: Stamps,
    /// Rises with each change.
    pub version: u32,
    last_stamp: u32,
    /// Some part's audience can change while the view does not.
    pub conditional: bool,
}

/// The numbers and stamps of some parts, in order. The pointer is thin, as each client keeps one
/// for each entity in view.
pub type Stamps = Arc<Vec<(u8, u32)>>;

#[derive(Clone, Debug)]
pub struct Part {
    pub number: u8,
    /// Within an entity, parts with one stamp have the same number and bytes.
    pub stamp: u32,
    pub bytes: Bytes,
    readers: Readers,
}

/// What decides the audiences that a client is in.
#[derive(Clone, Copy)]
pub struct Viewer<'a> {
    pub is_owner: bool,
    pub distance_squared: u64,
    pub topics: &'a [String],
}

impl Parts {
    /// Takes a view, and says whether it differs from the last.
    pub fn set(&mut self, encoded: &Bytes) -> bool {
        if self.encoded == encoded {
            return false;
        }
        self.encoded = encoded.clone();
        self.version = self.version.wrapping_add(1);
        let old_count = self.parts.len();
        for item in items(encoded) {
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
            let old = &self.parts[..old_count];
            let same = old[old.partition_point(|part| part.number < number)..]
                .iter()
                .take_while(|part| part.number == number)
                .find(|part| part.bytes == bytes);
            let stamp = same.map(|part| part.stamp).unwrap_or_else(|| {
                self.last_stamp = self.last_stamp.wrapping_add(1);
                self.last_stamp
            });
            self.parts.push(Part { number, stamp, bytes: encoded.slice_ref(bytes), readers });
        }
        self.parts.drain(..old_count);
        self.parts.sort_by_key(|part| part.number);
        self.conditional = (self.parts.iter())
            .any(|part| matches!(part.readers, Readers::Within(_) | Readers::Topic(_)));
        let stranger = Viewer { is_owner: false, distance_squared: u64::MAX, topics: &[] };
        self.public = Arc::new(self.stamps(stranger).collect());
        true
    }

    /// Carries over those of the first `old_count` parts whose numbers no later part has. So a panic
    /// in a game's view does not make its entity vanish.
    #[cold]
    fn keep_unwritten(&mut self, old_count: usize) {
        let (old, new) = self.parts.split_at(old_count);
        let written: BTreeSet<_> = new.iter().map(|part| part.number).collect();
        let kept = old.iter().filter(|part| !written.contains(&part.number));
        self.parts.extend(kept.cloned().collect::<Vec<_>>());
    }

    /// Most viewers share theirs.
    pub fn stamps_for(&self, viewer: Viewer<'_>) -> Stamps {
        let is_stranger = !viewer.is_owner && !self.conditional;
        if is_stranger || self.stamps(viewer).eq(self.public.iter().copied()) {
            return self.public.clone();
        }
        Arc::new(self.stamps(viewer).collect())
    }

    pub fn stamps<'a>(&'a self, viewer: Viewer<'a>) -> impl Iterator<Item = (u8, u32)> {
        self.seen_by(viewer).map(|part| (part.number, part.stamp))
    }

    /// The first part of each number that `viewer` may have, in order of number.
    #[inline]
    pub fn seen_by<'a>(&'a self, viewer: Viewer<'a>) -> impl Iterator<Item = &'a Part> {
        let mut taken = None;
        self.parts.iter().filter(move |part| {
            let allowed = match &part.readers {
                Readers::Everyone => true,
                Readers::Within(squared) => viewer.distance_squared <= *squared,
                Readers::Owner => viewer.is_owner,
                Readers::Topic(topic) => viewer.topics.iter().any(|ours| ours == topic),
            };
            allowed && taken.replace(part.number) != Some(part.number)
        })
    }

    /// The topics of the entity's player.
    pub fn subscriptions(&self) -> impl Iterator<Item = &str> {
        items(&self.encoded).filter_map(|item| match item {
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
