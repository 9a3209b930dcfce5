//! The views of the entities that gateways are shown. The game writes each once, however many there are.

use std::{cell::RefCell, rc::Rc};

use gamegrid_world::{
    EntityId, Game, Incident, SmallBytes, Tick, View, collections::Map, entity::Entity, view::Items,
};

use super::Scene;
use crate::IncidentReport;

#[derive(Default)]
pub struct Views {
    pub failures: Vec<IncidentReport>,
    buffer: View,
    all: Map<EntityId, Rc<RefCell<Latest>>>,
}

/// The view of an entity that one gateway has.
pub struct HeldView {
    latest: Rc<RefCell<Latest>>,
    state_hash: Option<u64>,
    version: Option<u64>,
}

#[derive(Default)]
struct Latest {
    state_hash: Option<u64>,
    items: Items,
    /// Rises when the items change.
    version: u64,
    /// From the version before.
    difference: SmallBytes,
}

/// Views that no gateway has are dropped once in so many ticks.
const SWEEP_TICKS: Tick = 32;

impl Views {
    pub fn sweep(&mut self, tick: Tick) {
        if tick.is_multiple_of(SWEEP_TICKS) {
            self.all.retain(|_, latest| Rc::strong_count(latest) > 1);
        }
    }

    /// For a gateway that has nothing of the entity yet.
    pub fn hold(&mut self, id: EntityId) -> HeldView {
        HeldView {
            latest: self.all.entry(id).or_default().clone(),
            state_hash: None,
            version: None,
        }
    }

    /// Brings `held` up to date, and returns what its gateway must be sent for that.
    #[inline]
    pub fn renew<G: Game>(
        &mut self,
        scene: &Scene<'_, G>,
        entity: &Entity<G>,
        held: &mut HeldView,
    ) -> Option<SmallBytes> {
        let state_hash = Some(entity.state_hash);
        if std::mem::replace(&mut held.state_hash, state_hash) == state_hash {
            return None;
        }
        let latest = &mut *held.latest.borrow_mut();
        if std::mem::replace(&mut latest.state_hash, state_hash) != state_hash {
            let write = |view: &mut View| scene.model.view(&entity.state, view);
            let update = || latest.items.update(&mut self.buffer, write);
            let (difference, result) = scene.probe.watch(entity.id, scene.tick + 1, update);
            if let Some(difference) = difference {
                (latest.version, latest.difference) = (latest.version + 1, difference);
            }
            if let Err(reason) = result {
                self.failures.push(IncidentReport::new(entity, Incident::FailedView { reason }));
            }
        }
        match held.version.replace(latest.version).map(|version| latest.version - version) {
            Some(0) => None,
            Some(1) => Some(latest.difference.clone()),
            _ => Some(latest.items.whole()),
        }
    }
}
