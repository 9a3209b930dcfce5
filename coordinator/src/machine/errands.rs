//! Operators' requests that travel in directives: publications and looks at live entities.
//!
//! Any directive may be lost, so each request rides in all of them for a while.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use gamegrid_contract::{
    Micros,
    control::{Announcement, Found, ZoneReport},
};
use gamegrid_world::{EntityId, Tick};

use super::Coordinator;

/// Further publications are declined until earlier ones have been carried long enough.
pub const MAX_ANNOUNCEMENTS: usize = 32;
/// Further lookups are declined until earlier ones end.
pub const MAX_LOOKUPS: usize = 16;
/// How long a request is carried.
pub const ERRAND_MICROS: Micros = 3_000_000;

/// Names a lookup within one term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LookupId(u64);

#[derive(Default)]
pub(super) struct Errands {
    count: u64,
    announcements: VecDeque<(Micros, Announcement)>,
    lookups: BTreeMap<LookupId, Lookup>,
}

struct Lookup {
    entity: EntityId,
    until: Micros,
    /// An answer from before this tick is left over from an earlier lookup.
    least_tick: Tick,
    found: Option<Found>,
}

impl Coordinator {
    /// Has every gateway pass the payload to the topic's subscribers, once. Returns false if too
    /// many publications are under way.
    pub fn publish(&mut self, now: Micros, topic: String, payload: Bytes) -> bool {
        let errands = &mut self.errands;
        errands.expire(now);
        if errands.announcements.len() >= MAX_ANNOUNCEMENTS {
            return false;
        }
        errands.count += 1;
        let announcement = Announcement { serial: (self.term, errands.count), topic, payload };
        errands.announcements.push_back((now + ERRAND_MICROS, announcement));
        true
    }

    /// Asks the zones for a live entity. `None` if too many lookups are under way.
    pub fn look_up(&mut self, now: Micros, entity: EntityId) -> Option<LookupId> {
        let errands = &mut self.errands;
        errands.expire(now);
        if errands.lookups.len() >= MAX_LOOKUPS {
            return None;
        }
        errands.count += 1;
        let id = LookupId(errands.count);
        let least_tick = self.world.as_ref().map_or(0, |world| world.overview.released);
        let lookup = Lookup { entity, until: now + ERRAND_MICROS, least_tick, found: None };
        errands.lookups.insert(id, lookup);
        Some(id)
    }

    /// The answer, if it has come. That ends the lookup.
    pub fn take_found(&mut self, id: LookupId) -> Option<Found> {
        self.errands.lookups.get(&id)?.found.as_ref()?;
        self.errands.lookups.remove(&id)?.found
    }
}

impl Errands {
    pub fn expire(&mut self, now: Micros) {
        self.announcements.retain(|(until, _)| now < *until);
        self.lookups.retain(|_, lookup| now < lookup.until);
    }

    pub fn hear(&mut self, zones: &[ZoneReport]) {
        for found in zones.iter().flat_map(|zone| &zone.found) {
            for lookup in self.lookups.values_mut() {
                if lookup.entity == found.entity.id && lookup.least_tick <= found.tick {
                    lookup.found = Some(found.clone());
                }
            }
        }
    }

    pub fn announcements(&self) -> Vec<Announcement> {
        self.announcements.iter().map(|(_, announcement)| announcement.clone()).collect()
    }

    pub fn wanted(&self) -> Vec<EntityId> {
        let open = self.lookups.values().filter(|lookup| lookup.found.is_none());
        open.map(|lookup| lookup.entity).collect()
    }
}
