//! What a player may know of why its login was refused.
//!
//! The store keeps a refusal's cause as text, which can be a panic's, with a file, a line and any
//! value. A player gets only a number, which operators see beside the cause.

use std::fmt;

use gamegrid_world::{Key, digest, step::NO_SUCH_KEY};

/// Why the store refuses a login as a boot key.
pub const RESERVED_KEY: &str = "the game reserves this key";

/// It follows from the key and the cause, so every role finds the same number without asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Incident(u32);

impl Incident {
    /// `None` for the causes that are no failure, and that anybody may read.
    pub fn of(key: &Key, cause: &str) -> Option<Self> {
        let hash = digest::bytes(format!("{key}\n{cause}").as_bytes());
        let is_failure = ![NO_SUCH_KEY, RESERVED_KEY].contains(&cause);
        is_failure.then_some(Self(10_000_000 + (hash % 90_000_000) as u32))
    }
}

/// Eight digits.
impl fmt::Display for Incident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
