//! What earlier incarnations of the zone left: the journal to run again, and what it must come to.

use std::collections::BTreeMap;

use gamegrid_contract::append::{Committed, Restore};
use gamegrid_world::{Tick, journal::TickJournal};

pub struct Replay {
    /// The last tick that they sealed.
    pub through: Tick,
    /// The first tick that came out differently.
    pub diverged: Option<Tick>,
    journal: BTreeMap<Tick, TickJournal>,
    /// Of the ticks that they wrote and this incarnation has not committed yet.
    hashes: std::vec::IntoIter<u64>,
}

impl Replay {
    /// Takes the journal and the hashes out of `restore`.
    pub fn new(restore: &mut Restore) -> Self {
        let first = restore.span.born.max(restore.floor);
        let written_ticks = (restore.written + 1).saturating_sub(first);
        assert_eq!(restore.hashes.len() as u64, written_ticks, "every written tick is checked");
        Self {
            through: restore.sealed,
            diverged: None,
            journal: restore.journal.drain(..).collect(),
            hashes: std::mem::take(&mut restore.hashes).into_iter(),
        }
    }

    pub fn take_journal(&mut self, tick: Tick) -> TickJournal {
        self.journal.remove(&tick).unwrap_or_default()
    }

    /// Takes each committed tick in turn, and returns whether there was a hash to compare it with.
    pub fn compare(&mut self, committed: &Committed) -> bool {
        let stored = self.hashes.next();
        if stored.is_some_and(|hash| hash != committed.hash) {
            self.diverged = Some(committed.tick);
        }
        stored.is_some()
    }

    /// Whether every written tick has come out as it is stored. Until then the zone writes nothing.
    pub fn agrees(&self) -> bool {
        self.hashes.len() == 0 && self.diverged.is_none()
    }
}
