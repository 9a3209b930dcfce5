//! The token with which a client resumes its login.
//!
//! ```text
//! token: the secret (16 bytes), the world's id (8), the connection's number (8), the key
//! ```

use bytes::Bytes;
use gamegrid_contract::{epoch::WorldId, login::ResumeSecret};
use gamegrid_world::Key;

pub struct ResumeToken {
    pub secret: ResumeSecret,
    pub origin: Origin,
    pub key: Key,
}

/// Where a token was given out. It is not signed, as it only chooses the words of a refusal.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub world: WorldId,
    pub connection: u64,
}

impl ResumeToken {
    pub fn read(token: &[u8]) -> Option<Self> {
        let (secret, rest) = token.split_first_chunk()?;
        let (world, rest) = rest.split_first_chunk()?;
        let (connection, key) = rest.split_first_chunk()?;
        let origin = Origin {
            world: WorldId(u64::from_le_bytes(*world)),
            connection: u64::from_le_bytes(*connection),
        };
        Some(Self { secret: *secret, origin, key: Key::new(str::from_utf8(key).ok()?).ok()? })
    }

    pub fn write(&self) -> Bytes {
        let Origin { world, connection } = self.origin;
        let key = self.key.as_str().as_bytes();
        [&self.secret[..], &world.0.to_le_bytes(), &connection.to_le_bytes(), key].concat().into()
    }
}

impl Origin {
    /// Whether the store has been replaced, or has gone back, since then. It then takes the token
    /// for one of a replaced login, although the player should log in again.
    pub fn is_lost(self, world: WorldId, logins_since: u64) -> bool {
        self.world != world || self.connection < logins_since
    }
}
