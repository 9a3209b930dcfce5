//! What a tick holds for all entities in an area: broadcasts, the closing of an instance, and the
//! move of a carrier.
//!
//! Who is in an area depends on the start of the tick, so each pass first settles that anew.

use std::mem;

use gamegrid_world::{
    Attachment, EntityId, Game, Pos, Rect, RulesExt, Tick, entity::Message, spatial::ROUNDING,
};

use super::{TickLog, Timeline};
use crate::{
    Cause,
    history::{History, Moment, Slot, Summary},
};

pub(super) struct Areas<M> {
    broadcasts: Vec<Message<M>>,
    closings: Vec<u32>,
    /// How many of each, from the first, the entities have been given.
    spread: (usize, usize),
}

impl<M> Areas<M> {
    pub fn new() -> Self {
        Self { broadcasts: Vec::new(), closings: Vec::new(), spread: (0, 0) }
    }

    pub fn add(&mut self, broadcast: Message<M>) {
        self.broadcasts.push(broadcast);
    }

    #[inline]
    pub fn closes(&self, layer: u32) -> bool {
        self.closings.contains(&layer)
    }

    pub fn has_news(&self) -> bool {
        self.spread != (self.broadcasts.len(), self.closings.len())
    }
}

impl<G: Game> TickLog<G> {
    pub(super) fn withdraw_broadcast(&mut self, broadcast: &Message<G::Msg>) {
        let is_it = |each: &Message<G::Msg>| each.hash == broadcast.hash;
        let Areas { broadcasts, spread: (spread, _), .. } = &mut self.areas;
        let Some(index) = broadcasts.iter().position(is_it) else { return };
        broadcasts.remove(index);
        if index < *spread {
            *spread -= 1;
            for (&id, messages) in &mut self.inbox {
                self.dirty.extend(messages.extract_if(.., |each| is_it(each)).map(|_| id));
            }
        }
    }
}

impl<G: Game> Timeline<G> {
    /// Adds the closing of an instance to the journal of an uncommitted tick.
    pub fn close_instance(&mut self, tick: Tick, layer: u32) {
        assert!(tick > self.committed, "the journal of a committed tick is final");
        let log = self.log_mut(tick);
        log.areas.closings.push(layer);
        log.blame(Cause::Arrival);
    }

    /// Where a place on a carrier is after an uncommitted tick, if it is this zone's.
    pub fn berth(&self, tick: Tick, attachment: Attachment) -> Option<Pos> {
        let berth = self.model.berth(&Moment { history: &self.history, tick }, attachment);
        berth.filter(|pos| self.territory.contains(*pos))
    }

    /// Gives out what is new for areas, and gives the `changed` entities their broadcasts again.
    pub(super) fn spread(&mut self, tick: Tick, changed: &[(EntityId, Summary)]) {
        let (history, rules) = (&self.history, self.model.rules());
        let TickLog { areas, inbox, dirty, .. } = &mut self.logs[(tick - self.committed) as usize];
        let before =
            mem::replace(&mut areas.spread, (areas.broadcasts.len(), areas.closings.len()));
        let (old, new) = areas.broadcasts.split_at(before.0);
        for &(id, _) in changed.iter().filter(|_| !old.is_empty()) {
            let entity = history.find(id).and_then(|slot| history.owned(slot, tick));
            let messages = inbox.entry(id).or_default();
            messages.retain(|message| !message.is_broadcast());
            let reaches =
                |it: &&Message<G::Msg>| entity.is_some_and(|entity| it.reaches(entity, rules));
            messages.extend(old.iter().filter(reaches).cloned());
        }
        for (broadcast, area) in new.iter().filter_map(|it| Some((it, it.area(rules)?))) {
            history.owned_in(broadcast.head.at.layer, area, tick, |_, entity| {
                if broadcast.reaches(entity, rules) {
                    inbox.entry(entity.id).or_default().push(broadcast.clone());
                    dirty.push(entity.id);
                }
            });
        }
        for &layer in &areas.closings[before.1..] {
            history.owned_in(layer, rules.bounds(), tick, |_, entity| dirty.push(entity.id));
        }
    }
}

/// Finds those whose tick can depend on a carrier at `pos`, although their steps record no such read.
pub(super) fn find_passengers<G: Game>(
    history: &History<G>,
    tick: Tick,
    (pos, radius): (Pos, u32),
    reach: u32,
    found: &mut Vec<Slot>,
) {
    let area = Rect::around(pos, reach.max(radius + ROUNDING));
    history.owned_in(pos.layer, area, tick, |slot, entity| {
        let step = history.exactly(slot, tick + 1);
        if entity.is_driven() || step.is_some_and(|step| step.outcome.reading.has_asked()) {
            found.push(slot);
        }
    });
}
