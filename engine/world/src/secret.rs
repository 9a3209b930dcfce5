//! A world's secret, which keeps clients from predicting rolls and from guessing keys.
//!
//! Rolls and the ids of spawns come through a [`Model`](crate::step::Model), so each world in a
//! process has its own. [`Key::id`](crate::Key::id) has no such context: a game may call it in `load`,
//! in a static or on a thread of its own. So its salt belongs to the process, and is fixed by the
//! first use. A server [adopts](Secret::adopt) its world's secret before any game code runs. Tests
//! adopt none, and all their worlds have the unsalted ids.

use std::{fmt, hash::Hasher, sync::OnceLock};

use sha2::{Digest, Sha256};
use siphasher::sip::SipHasher24;

use crate::{EntityId, Tick};

/// Drawn once for each world, and kept only in its store. It cannot be serialised or shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Secret {
    pub bytes: [u8; 32],
    /// False in a world that had ids before it had a secret.
    pub salts_ids: bool,
}

/// A process has given a key another id than it has in the world that it now opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`Key::id` was called before the world was opened, and a key's id depends on its world")]
pub struct IdsInUse;

impl Secret {
    /// That of test worlds, which must be repeatable.
    pub const KNOWN: Self = Self { bytes: [0; 32], salts_ids: false };

    /// Makes [`Key::id`](crate::Key::id) give this world's ids, for the rest of the process.
    pub fn adopt(&self) -> Result<(), IdsInUse> {
        let salt = self.salt();
        if *PROCESS_SALT.get_or_init(|| salt) == salt { Ok(()) } else { Err(IdsInUse) }
    }

    pub(crate) fn salt(&self) -> Option<Salt> {
        self.salts_ids.then(|| Salt(self.subkey(b"ids", 0)))
    }

    pub(crate) fn dice(&self, seed: u64) -> Dice {
        Dice(SipHasher24::new_with_key(&self.subkey(b"rolls", seed)))
    }

    fn subkey(&self, purpose: &[u8], number: u64) -> [u8; 16] {
        sha256_half(&[&self.bytes, &number.to_le_bytes(), purpose])
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret").field("salts_ids", &self.salts_ids).finish_non_exhaustive()
    }
}

/// Keys the hashes that ids are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Salt([u8; 16]);

static PROCESS_SALT: OnceLock<Option<Salt>> = OnceLock::new();

impl Salt {
    pub fn of_process() -> Option<Self> {
        *PROCESS_SALT.get_or_init(|| None)
    }

    /// `kind` keeps a key from having the id of a spawn.
    pub fn id(self, kind: u8, name: &[u8]) -> EntityId {
        EntityId::from_bytes(sha256_half(&[&self.0, &[kind], name]))
    }
}

/// SipHash-2-4 under the secret and the seed, so no number of rolls tells anything of another.
pub(crate) struct Dice(SipHasher24);

impl Dice {
    #[inline]
    pub fn roll(&self, EntityId(high, low): EntityId, tick: Tick, draw: u64) -> u64 {
        let mut hasher = self.0;
        [high, low, tick, draw].into_iter().for_each(|word| hasher.write_u64(word));
        hasher.finish()
    }
}

/// With half of the hash withheld, nobody can extend a message that starts with a key.
pub(crate) fn sha256_half(pieces: &[&[u8]]) -> [u8; 16] {
    let hash = pieces.iter().fold(Sha256::new(), |hash, piece| hash.chain_update(piece)).finalize();
    std::array::from_fn(|index| hash[index])
}
