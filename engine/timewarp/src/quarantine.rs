//! The entities whose code ran away in an earlier incarnation of the zone. No game code runs for
//! them until they are set aside.

use gamegrid_contract::{append::Restore, runaway::RUNAWAY_TICKS};
use gamegrid_world::{
    EntityId, Game, Tick,
    collections::Map,
    journal::{Item, Offer, Runaway},
    output::{Output, OutputKind},
};

use crate::timeline::Timeline;

pub struct Quarantine {
    suspects: Map<EntityId, Runaway>,
    /// A suspect that is not here by then has crossed out.
    until: Tick,
}

impl Quarantine {
    pub fn new(restore: &Restore) -> Self {
        let suspects = restore.runaways.iter().map(|report| (report.entity, report.cause));
        Self { suspects: suspects.collect(), until: restore.sealed + RUNAWAY_TICKS }
    }

    /// A key for which `create` ran away stays a suspect for as long as the zone runs.
    pub fn cause(&self, id: EntityId) -> Option<Runaway> {
        self.suspects.get(&id).copied()
    }

    pub fn holds(&self, id: EntityId, head: Tick) -> bool {
        head <= self.until && self.suspects.contains_key(&id)
    }

    /// Whether a feed of the last executed tick could show a suspect.
    pub fn is_in_view<G: Game>(&self, timeline: &Timeline<G>) -> bool {
        let (history, head) = (timeline.history(), timeline.head());
        let mut slots = self.suspects.keys().filter_map(|&id| history.find(id));
        head <= self.until && slots.any(|slot| history.result(slot, head - 1).is_some())
    }

    /// Journals at the head that the suspects are set aside. Also one that is not here: a repair
    /// may yet bring it into this tick, and step it.
    pub fn place<G: Game>(&self, timeline: &mut Timeline<G>) {
        let head = timeline.head();
        for (&to, &cause) in self.suspects.iter().filter(|_| head <= self.until) {
            timeline.offer(head, Offer { to, item: Item::SetAside(cause) });
        }
    }

    /// Clears those that a newly committed tick set aside, so that an operator can retry them.
    pub fn release(&mut self, outputs: &[Output]) {
        for output in outputs.iter().filter(|it| matches!(it.kind, OutputKind::SetAside { .. })) {
            self.suspects.remove(&output.from);
        }
    }
}
