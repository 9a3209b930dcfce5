//! Operators' looks at live entities.
//!
//! Any directive may be lost, so each lookup is in all of them for a while.

use std::collections::BTreeMap;

use gamegrid_contract::{
    Micros,
    control::{Found, ZoneReport},
};
use gamegrid_world::{EntityId, Tick};

/// Further lookups are declined until earlier ones end.
pub const MAX_LOOKUPS: usize = 128;
/// How long the zones are asked.
pub const LOOKUP_MICROS: Micros = 3_000_000;

/// Names a lookup within one term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LookupId(u64);

#[derive(Default)]
pub(super) struct Lookups {
    count: u64,
    open: BTreeMap<LookupId, Lookup>,
}

struct Lookup {
    entity: EntityId,
    until: Micros,
    /// An answer from before this tick is left over from an earlier lookup.
    least_tick: Tick,
    found: Option<Found>,
}

impl Lookups {
    pub fn begin(&mut self, now: Micros, entity: EntityId, least_tick: Tick) -> Option<LookupId> {
        self.expire(now);
        if self.open.len() >= MAX_LOOKUPS {
            return None;
        }
        self.count += 1;
        let lookup = Lookup { entity, until: now + LOOKUP_MICROS, least_tick, found: None };
        self.open.insert(LookupId(self.count), lookup);
        Some(LookupId(self.count))
    }

    pub fn take_found(&mut self, id: LookupId) -> Option<Found> {
        self.open.get(&id)?.found.as_ref()?;
        self.open.remove(&id)?.found
    }

    pub fn expire(&mut self, now: Micros) {
        self.open.retain(|_, lookup| now < lookup.until);
    }

    pub fn hear(&mut self, zones: &[ZoneReport]) {
        for found in zones.iter().flat_map(|zone| &zone.found) {
            for lookup in self.open.values_mut() {
                if lookup.entity == found.entity.id && lookup.least_tick <= found.tick {
                    lookup.found = Some(found.clone());
                }
            }
        }
    }

    pub fn wanted(&self) -> Vec<EntityId> {
        let open = self.open.values().filter(|lookup| lookup.found.is_none());
        open.map(|lookup| lookup.entity).collect()
    }
}
