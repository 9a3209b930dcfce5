//! What the support desk asks of the store, and is told.

use gamegrid_world::{Key, Stored, Tick};

use crate::{KeyInfo, KeyStatus};

/// Which keys to list. They come in the order of their bytes.
#[derive(Clone, Debug, Default)]
pub struct KeyQuery {
    pub prefix: String,
    pub after: Option<Key>,
    pub status: Option<KeyStatus>,
    /// Only those that are not banned, and whose last login had ended by then.
    pub away_since_unix_ms: Option<u64>,
    /// At most [`MAX_PAGE`](crate::MAX_PAGE).
    pub limit: usize,
    /// Otherwise no [`KeyInfo`] has a state.
    pub with_states: bool,
}

/// A call looks at a bounded number of keys, so a page before the last can be short or empty.
#[derive(Clone, Debug, Default)]
pub struct KeyPage {
    /// The released tick.
    pub tick: Tick,
    pub keys: Vec<(Key, KeyInfo)>,
    /// The `after` of the next page.
    pub next: Option<Key>,
}

/// What an edit comes to for a character that is out of the world. The store has no game code to
/// work that out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement {
    /// It holds only while the store has this state. `None` for a key with no entity.
    pub old: Option<Stored>,
    pub new: Stored,
}

/// What has become of an operator's letter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LetterStatus {
    Unread(KeyStatus),
    /// By this tick. An answer is kept as long as the journal.
    Read {
        tick: Tick,
        answer: Option<String>,
    },
    Refused(String),
    /// Its key has no row.
    Erased,
}
