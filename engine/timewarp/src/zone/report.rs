//! What the zone tells the coordinator.

use gamegrid_contract::{
    Micros,
    control::{Counters, Found, Holdup, ZoneReport},
    encode,
};
use gamegrid_world::{EntityId, Game, Pos, RulesExt, telemetry::Telemetry};

use super::Zone;
use crate::{HistorySize, IncidentReport, Sample, history::Body, layout::Standing};

const CELLS_MICROS: Micros = 500_000;
const MAX_DOTS: usize = 2_000;
/// How much later than the open ticks a commit can be and still count as on time.
const COMMIT_SLACK_TICKS: u64 = 10;

impl<G: Game> Zone<G> {
    pub fn report(&mut self, now: Micros, want_dots: bool) -> ZoneReport {
        let counted = self.timeline.committed() >= self.layout.me.born.max(self.replay.through);
        let cells = (counted && now >= self.cells_due_at).then(|| {
            self.cells_due_at = now + CELLS_MICROS;
            self.census.report(self.pace.load)
        });
        let (players, entities) = self.population();
        ZoneReport {
            zone: self.layout.me.id,
            incarnation: self.ledger.incarnation,
            executed: self.timeline.head() - 1,
            committed: self.timeline.committed(),
            holdup: self.holdup(now),
            players,
            entities,
            recent: self.census.recent.iter().copied().collect(),
            load: self.pace.load,
            cells,
            dots: if want_dots && !self.has_ended() { self.dots() } else { Vec::new() },
            found: Vec::new(),
            kinds: self.profile.report(now, &self.model, &self.timeline, entities),
            counters: self.timeline.counters,
        }
    }

    /// The entity, if it came of this zone's committed tick.
    pub fn find(&self, id: EntityId) -> Option<Found> {
        let (history, tick) = (self.timeline.history(), self.timeline.committed());
        let entity = history.result(history.find(id)?, tick)?;
        Some(Found { tick, entity: self.model.entity_record(entity) })
    }

    pub fn counters(&self) -> Counters {
        self.timeline.counters
    }

    pub fn take_samples(&mut self) -> impl Iterator<Item = Sample> {
        self.timeline.samples.take()
    }

    /// The incidents that are worth a line in the log. All are in the [counters](Self::counters).
    pub fn take_incidents(&mut self) -> impl Iterator<Item = IncidentReport> {
        self.incidents.take()
    }

    /// What the steps of an append's ticks logged and counted. Take it along with the append, and
    /// release it once the store has taken that: no other incarnation can then write those ticks.
    pub fn take_telemetry(&mut self) -> Telemetry {
        std::mem::take(&mut self.ledger.appended_telemetry)
    }

    /// Encodes every version, so it is too slow to call in production.
    pub fn history_size(&self) -> HistorySize {
        let history = self.timeline.history();
        let mut size = HistorySize::default();
        for version in history.slots().flat_map(|slot| history.versions(slot)) {
            size.entities += u64::from(history.older(version).is_none());
            size.versions += 1;
            size.bytes += match &version.outcome.body {
                Body::Gone => 0,
                Body::Mirror { pos, public, .. } => encode(&(pos, self.model.stored(public))).len(),
                Body::Whole(entity) => encode(&self.model.entity_record(entity)).len(),
            } as u64;
        }
        size
    }

    fn holdup(&self, now: Micros) -> Option<Holdup> {
        let next = self.timeline.committed() + 1;
        let overdue = self.pace.is_due(next + self.settings.open_ticks + COMMIT_SLACK_TICKS, now);
        let overload = (self.pace.is_overloaded() && !self.has_ended()).then_some(Holdup::Overload);
        if let Some(tick) = self.replay.diverged {
            Some(Holdup::Diverged(tick))
        } else if self.is_replaying() {
            Some(
                self.awaited_frame()
                    .filter(|_| overdue)
                    .map_or(Holdup::Restoring, Holdup::Neighbor),
            )
        } else if !overdue || !self.layout.me.executes(next) {
            overload
        } else if self.layout.standing != Standing::Confirmed
            || self.layout.awaits_decision(self.timeline.head())
        {
            Some(Holdup::Decision)
        } else if self.ledger.in_flight && self.ledger.durable < next {
            overload.or(Some(Holdup::Store))
        } else {
            let neighbor = self.unfinal_frame().or(self.awaited_frame()).map(Holdup::Neighbor);
            neighbor.or(self.layout.trial().map(|_| Holdup::Decision)).or(overload)
        }
    }

    /// The census is empty until the zone's first commit, so until then the head is counted.
    fn population(&self) -> (u64, u64) {
        if self.census.entities > 0 {
            return (self.census.players, self.census.entities);
        }
        let (history, head) = (self.timeline.history(), self.timeline.head());
        let owned = history.slots().filter_map(|slot| history.owned(slot, head));
        owned.fold((0, 0), |(players, all), each| (players + u64::from(each.is_player()), all + 1))
    }

    fn dots(&self) -> Vec<(Pos, Option<EntityId>)> {
        let (history, head) = (self.timeline.history(), self.timeline.head());
        let slots = history.slots().step_by(history.slots().len().div_ceil(MAX_DOTS).max(1));
        slots
            .filter_map(|slot| history.owned(slot, head))
            .map(|entity| {
                (self.model.rules().sites().of(entity.pos), entity.is_player().then_some(entity.id))
            })
            .collect()
    }
}
