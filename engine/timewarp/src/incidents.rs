//! Counts what goes wrong for single entities, and chooses which of it is worth a line in the log.
//!
//! A client can cause an incident with every input, and a bad view fails in every tick. So in each
//! period an entity gets one line for each kind, and the zone a bounded number.

use std::mem::{self, Discriminant};

use gamegrid_contract::{Micros, control::Counters};
use gamegrid_world::{EntityId, Game, Incident, Key, collections::Set, entity::Entity};

/// An incident, and the entity that it happened to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IncidentReport {
    pub entity: EntityId,
    pub key: Option<Key>,
    pub incident: Incident,
}

#[derive(Default)]
pub struct Incidents {
    period: u64,
    logged: Set<(EntityId, Discriminant<Incident>)>,
    /// Those that the driver has not taken yet.
    reports: Vec<IncidentReport>,
}

const PERIOD_MICROS: Micros = 60_000_000;
const MAX_REPORTS_PER_PERIOD: usize = 100;

impl IncidentReport {
    pub fn new<G: Game>(entity: &Entity<G>, incident: Incident) -> Self {
        let key = entity.keyed.as_ref().map(|keyed| keyed.key.clone());
        Self { entity: entity.id, key, incident }
    }
}

impl Incidents {
    pub fn add(&mut self, now: Micros, report: IncidentReport, counters: &mut Counters) {
        match report.incident {
            Incident::FailedInput { .. } => counters.failed_inputs += 1,
            Incident::MalformedInput { .. } => counters.malformed_inputs += 1,
            Incident::DroppedMessages(count) => counters.dropped_messages += count as u64,
            Incident::FailedView { .. } => counters.failed_views += 1,
        }
        if mem::replace(&mut self.period, now / PERIOD_MICROS) != self.period {
            self.logged.clear();
        }
        if self.logged.len().max(self.reports.len()) < MAX_REPORTS_PER_PERIOD
            && self.logged.insert((report.entity, mem::discriminant(&report.incident)))
        {
            self.reports.push(report);
        }
    }

    pub fn take(&mut self) -> impl Iterator<Item = IncidentReport> {
        self.reports.drain(..)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_are_counted_and_an_entity_is_logged_once_in_a_period() {
        let (mut incidents, mut counters) = (Incidents::default(), Counters::default());
        let mut logged_of = |now, entities: &[u8]| {
            for &number in entities {
                let (entity, incident) =
                    (EntityId::from_bytes([number; 16]), Incident::DroppedMessages(2));
                incidents.add(now, IncidentReport { entity, key: None, incident }, &mut counters);
            }
            incidents.take().count()
        };
        assert_eq!(logged_of(0, &[1, 1, 2]), 2);
        assert_eq!(logged_of(PERIOD_MICROS - 1, &[1, 3]), 1);
        assert_eq!(logged_of(PERIOD_MICROS, &Vec::from_iter(0..200)), MAX_REPORTS_PER_PERIOD);
        assert_eq!(counters.dropped_messages, 2 * 205);
    }
}
