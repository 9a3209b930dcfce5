//! Runs the game's `view`, once for each state however many gateways and entities share it.

use gamegrid_world::{Game, Incident, View, collections::Map, entity::Entity, view::Items};

use super::Scene;
use crate::IncidentReport;

#[derive(Default)]
pub struct Views {
    pub failures: Vec<IncidentReport>,
    buffer: View,
    /// In this tick, by the hash of their state.
    written: Map<u64, Items>,
}

impl Views {
    pub fn start_tick(&mut self) {
        self.written.clear();
    }

    /// The entity's view, which takes from `last` what has not changed.
    pub fn of<G: Game>(&mut self, scene: &Scene<'_, G>, entity: &Entity<G>, last: &Items) -> Items {
        let write = || {
            let next = || last.next(&mut self.buffer, |view| scene.model.view(&entity.state, view));
            let (items, result) = scene.probe.watch(entity.id, scene.tick + 1, next);
            if let Err(reason) = result {
                self.failures.push(IncidentReport::new(entity, Incident::FailedView { reason }));
            }
            items
        };
        self.written.entry(entity.state_hash).or_insert_with(write).clone()
    }
}
