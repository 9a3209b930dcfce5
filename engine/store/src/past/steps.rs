//! One entity's steps. Ticks that it spent outside the world are not replayed.

use std::sync::Arc;

use gamegrid_world::{
    EntityId, Game, Tick,
    step::{Model, Trace},
};
use serde_json::json;

use super::{
    Change, Page, Query, Step,
    cursor::{Cursor, checkpoint_before},
    read,
    sighting::{self, Sighting},
};
use crate::{KeyStatus, ReadStore, error::Result, logic::unix_ms_at, rows::Stay};

pub(super) struct Steps<'a, G: Game> {
    store: &'a dyn ReadStore,
    model: &'a Arc<Model<G>>,
    id: EntityId,
    /// Then it enters the world only from a stay.
    is_keyed: bool,
    /// In order.
    stays: &'a [Stay],
    query: &'a Query,
    cursor: Option<Cursor<'a, G>>,
    replayed_ticks: u64,
}

impl<'a, G: Game> Steps<'a, G> {
    /// All ticks of the query are kept.
    pub fn new(
        store: &'a dyn ReadStore,
        model: &'a Arc<Model<G>>,
        (id, is_key): (EntityId, bool),
        stays: &'a [Stay],
        query: &'a Query,
    ) -> Self {
        let is_keyed = is_key || stays.iter().any(|stay| stay.keyed.is_some());
        Self { store, model, id, is_keyed, stays, query, cursor: None, replayed_ticks: 0 }
    }

    /// A page ends before a tick that fails, so the next one begins with that error.
    pub fn page(mut self) -> Result<Page> {
        let (query, mut steps) = (self.query, Vec::new());
        let first = *query.ticks.start();
        let mut entity = match self.stay(first - 1) {
            Some(stay) => Some(Sighting::stored(stay.clone())),
            None => self.seek(first).map(drop).map(|()| self.live())?,
        };
        for tick in query.ticks.clone() {
            let is_full = steps.len() >= query.max_steps || self.replayed_ticks >= query.max_ticks;
            if is_full && tick > first {
                return Ok(Page { steps, next: Some(tick) });
            }
            match self.step(tick, &mut entity) {
                Ok(step) => steps.extend(step.filter(|step| self.is_wanted(&step.changes))),
                Err(error) if tick == first => return Err(error),
                Err(_) => return Ok(Page { steps, next: Some(tick) }),
            }
        }
        Ok(Page { steps, next: None })
    }

    /// Takes `entity` from before the tick to after it.
    fn step(&mut self, tick: Tick, entity: &mut Option<Sighting>) -> Result<Option<Step>> {
        let (id, stay, was) = (self.id, self.stay(tick), entity.as_ref().map(|it| it.status));
        let needs_world = match (was, stay) {
            (Some(KeyStatus::Live), _) | (Some(_), None) => true,
            (None, None) => !self.is_keyed,
            (_, Some(stay)) if stay.since < tick => return Ok(None),
            (_, Some(_)) => false,
        };
        let (mut after, mut trace, mut unix_ms) = (stay.cloned().map(Sighting::stored), None, None);
        if needs_world {
            self.replayed_ticks += 1;
            let cursor = self.seek(tick)?;
            cursor.step(Some(id))?;
            unix_ms = Some(cursor.world.globals().clock.read(tick));
            trace = cursor.world.take_trace();
            after = self.live().or(after);
        }
        if trace.is_none() && after == *entity {
            return Ok(None);
        }
        let Trace { events, sent } = trace.unwrap_or_else(|| {
            let cause = cause(was, after.as_ref().map(|it| it.status));
            Trace { events: vec![json!({ "type": cause })], sent: Vec::new() }
        });
        let unix_ms = unix_ms.map_or_else(|| read(self.store, |tx| unix_ms_at(tx, tick)), Ok)?;
        let status = sighting::status_name(after.as_ref());
        let changes = sighting::changes(entity.as_ref(), after.as_ref());
        *entity = after;
        Ok(Some(Step { tick, unix_ms, status, events, changes, sent }))
    }

    fn is_wanted(&self, changes: &[Change]) -> bool {
        let touch = |field: &str| changes.iter().any(|change| change.touches(field));
        let Query { only_changes, field, .. } = self.query;
        field.as_deref().is_none_or(touch) && (!only_changes || touch("state") || touch("status"))
    }

    fn stay(&self, tick: Tick) -> Option<&'a Stay> {
        let stays = self.stays;
        stays.get(stays.partition_point(|stay| stay.until <= tick)).filter(|stay| stay.covers(tick))
    }

    fn seek(&mut self, tick: Tick) -> Result<&mut Cursor<'a, G>> {
        let cursor = match &mut self.cursor {
            Some(cursor) => cursor,
            none => {
                let (first, last) = (checkpoint_before(self.store, tick)?, *self.query.ticks.end());
                none.insert(Cursor::open(self.store, self.model, first, last)?)
            }
        };
        cursor.seek(tick).map(|()| cursor)
    }

    fn live(&self) -> Option<Sighting> {
        let entity = self.cursor.as_ref()?.world.entity(self.id)?;
        Some(Sighting::live(self.model.entity_record(entity)))
    }
}

/// What changed an entity that took no step.
fn cause(before: Option<KeyStatus>, after: Option<KeyStatus>) -> &'static str {
    match (before, after) {
        (None, Some(KeyStatus::Live)) => "spawned",
        (None, _) => "created",
        (_, None) => "deleted",
        (Some(KeyStatus::Live), Some(KeyStatus::Live)) => "relocated",
        (_, Some(KeyStatus::Live)) => "arrived",
        (Some(KeyStatus::SetAside), Some(KeyStatus::Teleporting)) => "retried",
        (Some(KeyStatus::Parked | KeyStatus::Teleporting), Some(KeyStatus::SetAside)) => {
            "set-aside"
        }
        _ => "edit",
    }
}
