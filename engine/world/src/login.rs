//! What a game is shown of a login that it may refuse.

use std::{cell::Cell, fmt};

use serde::de::DeserializeOwned;

use crate::{Game, Key, globals::Globals};

/// A login that waits for [`Game::admit`].
pub struct Login<'a, G: Game> {
    pub(crate) key: &'a Key,
    pub(crate) claims: &'a str,
    pub(crate) state: Option<&'a G::State>,
    pub(crate) unix_ms: u64,
    pub(crate) globals: &'a Globals,
    /// Set by the default of `admit`, which is how the engine learns that it need never ask.
    pub(crate) met_default: &'a Cell<bool>,
}

impl<'a, G: Game> Login<'a, G> {
    /// The key that it is for.
    pub fn key(&self) -> &'a Key {
        self.key
    }

    /// The claims of its token, as a JSON object.
    pub fn claims(&self) -> &'a str {
        self.claims
    }

    /// One claim, or `None` if it is absent or no `T`.
    pub fn claim<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let claims: serde_json::Value = serde_json::from_str(self.claims).ok()?;
        T::deserialize(claims.get(name)?).ok()
    }

    /// The committed state of the key's entity, live or parked. `None` if it has none.
    pub fn state(&self) -> Option<&'a G::State> {
        self.state
    }

    /// Wall time, in milliseconds since 1970.
    pub fn unix_ms(&self) -> u64 {
        self.unix_ms
    }

    /// A [world-wide value](crate::Ctx::value).
    pub fn value<T: DeserializeOwned + Send + Sync + 'static>(&self, name: &str) -> Option<&'a T> {
        self.globals.value(name)
    }
}

impl<G: Game> fmt::Debug for Login<'_, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login").field("key", self.key).finish_non_exhaustive()
    }
}

/// The most that a player is told of why its login is refused or ended.
pub const MAX_REASON_BYTES: usize = 500;

pub(crate) fn shortened(mut text: String, max_bytes: usize) -> String {
    text.truncate(text.floor_char_boundary(max_bytes));
    text
}
