//! The part of a bookmark that a client must not forge: since when it has had each of its topics.
//!
//! Without it, a client that has just joined a guild could resume with an old cursor, and read what
//! was said before. `Bookmark.subscriptions` is one byte for the format, then grants, and
//! then, unsigned, the serial of the last announcement (16 bytes) if there has been one.
//!
//! ```text
//! grant: a hash of the topic (4 bytes), the first tick (8, little-endian), a signature (8)
//! ```

use bytes::Bytes;
use gamegrid_world::{EntityId, Tick, digest};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::announcements::Serial;
use crate::Settings;

/// Signs and checks the grants of one login.
#[derive(Clone, Copy)]
pub struct Grantor<'a> {
    pub settings: &'a Settings,
    pub entity: EntityId,
    pub login: u64,
}

type Grant = [u8; 20];

const FORMAT: u8 = 1;
/// A hello holds the grants, so they take at most a third of a message. A resume treats further
/// topics as new.
const MESSAGE_BYTES_PER_GRANT: usize = 64;

impl Grantor<'_> {
    pub(super) fn write<'t>(
        self,
        topics: impl Iterator<Item = (&'t str, Tick)>,
        announced: Serial,
    ) -> Bytes {
        let topics =
            topics.take(self.settings.max_message_bytes as usize / MESSAGE_BYTES_PER_GRANT);
        let serial = (announced != Serial::default()).then_some([announced.0, announced.1]);
        [FORMAT]
            .into_iter()
            .chain(topics.flat_map(|(topic, from)| self.grant(topic, from)))
            .chain(serial.into_iter().flatten().flat_map(u64::to_le_bytes))
            .collect()
    }

    /// The tick from which `subscriptions` proves that the login has had the topic.
    pub(super) fn granted(self, subscriptions: &[u8], topic: &str) -> Option<Tick> {
        let hash = hash_of(topic);
        let claim = grants(subscriptions).iter().find(|grant| grant.starts_with(&hash))?;
        let from = Tick::from_le_bytes(*claim[hash.len()..].first_chunk()?);
        bool::from(self.grant(topic, from).ct_eq(claim)).then_some(from)
    }

    fn grant(self, topic: &str, from: Tick) -> Grant {
        // Cutting the hash short also keeps it from being extended.
        let signature = Sha256::new_with_prefix(self.settings.bookmark_key)
            .chain_update(self.entity.to_bytes())
            .chain_update(self.login.to_le_bytes())
            .chain_update(from.to_le_bytes())
            .chain_update(topic)
            .finalize();
        let grant = [&hash_of(topic)[..], &from.to_le_bytes(), &signature].concat();
        std::array::from_fn(|index| grant[index])
    }
}

pub(super) fn grants(subscriptions: &[u8]) -> &[Grant] {
    subscriptions.strip_prefix(&[FORMAT]).unwrap_or_default().as_chunks().0
}

pub(super) fn announced(subscriptions: &[u8]) -> Serial {
    let rest = subscriptions.get(1 + size_of_val(grants(subscriptions))..).unwrap_or_default();
    match rest.as_chunks().0 {
        &[epoch, serial] => (u64::from_le_bytes(epoch), u64::from_le_bytes(serial)),
        _ => Serial::default(),
    }
}

fn hash_of(topic: &str) -> [u8; 4] {
    (digest::bytes(topic.as_bytes()) as u32).to_le_bytes()
}
