use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::secret::{Salt, sha256_half};

/// The number of a step of the world. The first is 1.
pub type Tick = u64;

/// The 128-bit name of an entity. It is the same on every machine and in every replay.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
// By this name typed values know it: see `gamegrid_schema::ID_NAME`. No stored form holds the name.
#[serde(rename = "gamegrid::EntityId")]
pub struct EntityId(pub(crate) u64, pub(crate) u64);

impl EntityId {
    /// The id that [`to_bytes`](Self::to_bytes) gave these bytes for.
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self::from_bits(u128::from_be_bytes(bytes))
    }

    /// The id as clients get it.
    #[inline]
    pub fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.0) << 64 | u128::from(self.1)).to_be_bytes()
    }

    /// Names the `n`th effect of this entity's step at `tick`.
    pub(crate) fn derive(self, salt: Option<Salt>, tick: Tick, n: u32) -> Self {
        let mut seed = [0; 28];
        seed[..16].copy_from_slice(&self.to_bytes());
        seed[16..24].copy_from_slice(&tick.to_le_bytes());
        seed[24..].copy_from_slice(&n.to_le_bytes());
        salt.map_or_else(|| Self::from_bits(xxh3_128(&seed)), |salt| salt.id(b'e', &seed))
    }

    fn from_bits(bits: u128) -> Self {
        Self((bits >> 64) as u64, bits as u64)
    }
}

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:016x}", self.0, self.1)
    }
}

impl fmt::Debug for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for EntityId {
    type Err = std::num::ParseIntError;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(hex, 16).map(Self::from_bits)
    }
}

/// The name of one [`call`](crate::Ctx::call). The service gets it as the idempotency key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CallId(pub(crate) EntityId);

impl CallId {
    /// The request is part of the name, because a store that goes back plays its ticks again. A
    /// service must not take another request of such a tick for the one that it has answered.
    pub(crate) fn new(origin: EntityId, service: &str, payload: &[u8]) -> Self {
        let length = (service.len() as u64).to_le_bytes();
        let pieces = [&origin.to_bytes(), &length[..], service.as_bytes(), payload];
        Self(EntityId::from_bytes(sha256_half(&pieces)))
    }
}

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The name of a durable entity: a player, a guild, a spawner.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Key(Arc<str>);

impl Key {
    /// The longest key, in bytes of UTF-8.
    pub const MAX_BYTES: usize = 200;

    /// Checks that `name` has 1 to [`MAX_BYTES`](Self::MAX_BYTES) bytes and no control character.
    pub fn new(name: impl AsRef<str>) -> Result<Self, KeyError> {
        let name = name.as_ref();
        if name.is_empty() || name.len() > Self::MAX_BYTES {
            Err(KeyError::Length(name.len()))
        } else if name.chars().any(char::is_control) {
            Err(KeyError::ControlCharacter)
        } else {
            Ok(Self(name.into()))
        }
    }

    /// The key's text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The id of the key's entity, which never changes.
    ///
    /// It depends on the world's secret, so that nobody can tell a key from its id. Only the server's
    /// own commands have that secret, from [`Game::load`](crate::Game::load) on. A client or a bot
    /// learns ids from its session. In a test, a key has one id in all worlds.
    pub fn id(&self) -> EntityId {
        // Players can choose keys, so this hash must withstand a search for collisions.
        let name = self.0.as_bytes();
        match Salt::of_process() {
            Some(salt) => salt.id(b'k', name),
            None => EntityId::from_bytes(sha256_half(&[name])),
        }
    }
}

impl TryFrom<String> for Key {
    type Error = KeyError;

    fn try_from(name: String) -> Result<Self, KeyError> {
        Self::new(name)
    }
}

impl FromStr for Key {
    type Err = KeyError;

    fn from_str(name: &str) -> Result<Self, KeyError> {
        Self::new(name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Why a text is no [`Key`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// It is empty or too long.
    #[error("a key has 1 to {max} bytes, and this one has {0}", max = Key::MAX_BYTES)]
    Length(usize),
    /// It holds a control character.
    #[error("a key cannot hold a control character")]
    ControlCharacter,
}
