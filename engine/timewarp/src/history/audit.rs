//! The history's invariants, checked by walking all of it.

use gamegrid_world::{Cell, Game, Tick, collections::Set};

use super::{History, Origin};

impl<G: Game> History<G> {
    /// Panics unless the chains and the indexes agree, and only the versions from `settled` on
    /// are left.
    pub fn audit(&self, settled: Tick) {
        let (mut in_cells, mut alarms) = (Set::default(), 0);
        for slot in self.slots() {
            let mut newer = Tick::MAX;
            for id in std::iter::successors(self.newest(slot), |&id| self[id].older) {
                let version = &self[id];
                assert!(!self.versions.is_free(id), "no chain holds a freed version");
                assert_eq!(version.slot, slot, "a version is in its own entity's chain");
                assert_eq!(self.find(self.id(slot)), Some(slot), "a slot in use has its name");
                assert_ne!(version.outcome.origin, Origin::Void, "no chain holds a void version");
                assert!(version.from < newer, "a chain runs back in time");
                assert!(newer > settled, "nothing lies behind a settled version");
                newer = version.from;
                let cell = version.outcome.body.pos().map(|pos| Cell::of(pos, self.cell_size));
                in_cells.extend(cell.map(|cell| (cell, slot.index())));
                if let Some(wake) = self.alarm(id) {
                    assert!(self.alarms.contains(&(wake, id)), "a sleeper has its alarm");
                    alarms += 1;
                }
            }
        }
        assert_eq!(self.alarms.len(), alarms, "only sleepers have alarms");
        for cell in self.cells.in_use() {
            for slot in self.cells.slots(cell) {
                assert!(in_cells.remove(&(cell, slot.index())), "a cell lists its entities once");
            }
        }
        assert!(in_cells.is_empty(), "an entity is in each cell in which it has a version");
    }
}
