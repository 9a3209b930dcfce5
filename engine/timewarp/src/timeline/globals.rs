//! Revisions of the clock and of the world-wide values, and the steps that read those.

use gamegrid_contract::append::Revisions;
use gamegrid_world::{Game, Tick};

use super::Timeline;
use crate::{Cause, history::Slot};

impl<G: Game> Timeline<G> {
    /// Takes what the store has journaled since `known_globals`.
    pub fn revise_globals(&mut self, Revisions { list, through }: &Revisions) {
        let globals = &mut self.history.globals;
        list.iter().for_each(|(tick, revision)| globals.revise(*tick, revision));
        globals.final_through = globals.final_through.max(*through);
        globals.forget_before(self.committed);

        let Some(&(first, _)) = list.first() else { return };
        let mut is_late = false;
        for tick in first.max(self.committed + 1)..self.head() {
            let readers = self.readers_of_globals(tick).map(|slot| self.history.id(slot));
            let mut readers: Vec<_> = readers.collect();
            if !readers.is_empty() {
                is_late = true;
                self.log_mut(tick).dirty.append(&mut readers);
                self.log_mut(tick).blame(Cause::Globals);
            }
        }
        self.counters.late_revisions += u64::from(is_late);
    }

    pub fn known_globals(&self) -> Tick {
        self.history.globals.final_through
    }

    /// Whether a step of this repaired tick read globals that may yet be revised.
    pub fn rests_on_guessed_globals(&self, tick: Tick) -> bool {
        tick > self.known_globals() && self.readers_of_globals(tick).next().is_some()
    }

    fn readers_of_globals(&self, tick: Tick) -> impl Iterator<Item = Slot> {
        let log = self.log(tick);
        let made = if log.reads_globals { &log.made[..] } else { &[] };
        let versions = made.iter().map(|&id| &self.history[id]);
        versions.filter(|version| version.outcome.reading.globals).map(|version| version.slot)
    }
}
