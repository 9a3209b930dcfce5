//! Takes in what a zone shows.

use std::hint::black_box;

use gamegrid_contract::{
    Micros,
    feed::{Feed, Hidden, Move, Shown},
    layout::ZoneId,
};
use gamegrid_world::{EntityId, Pos, RulesExt, Tick};

use super::{Entity, Glance, Loss, Mirror};

/// So many moving entities are fetched at once.
const GROUP: usize = 32;

impl Mirror {
    /// Applies the entities and emits of a feed that is next in its zone's stream.
    pub fn apply(&mut self, now: Micros, feed: Feed) {
        let Some(zone) = self.zones.all.get_mut(&feed.zone).filter(|zone| !zone.ended) else {
            return;
        };
        let previous_tick = std::mem::replace(&mut zone.tick, feed.tick);
        (zone.paused, zone.ended) = (feed.paused, feed.ended);
        if feed.tick != previous_tick {
            if zone.lap == self.odometer.lap {
                self.odometer.start_lap();
            }
            (zone.advanced_at, zone.lap) = (now, self.odometer.lap);
            zone.gathering_until.get_or_insert(now + self.rules.tick_micros() / 4);
        }
        let mut slots = std::mem::take(&mut zone.slots);
        let loss = Loss { tick: feed.tick, at: now, gone: false };
        if feed.seq == 0 {
            self.hide_all(feed.zone, loss);
        }
        for (id, why) in feed.hidden {
            if let Some(slot) = self.slot_of(id) {
                self.hide(slot, feed.zone, Loss { gone: why == Hidden::Gone, ..loss });
            }
        }
        let mut all_shown = feed.shown.into_iter();
        for index in 0..all_shown.len() {
            if index % GROUP == 0 {
                self.fetch(all_shown.as_slice(), &slots);
            }
            let shown = all_shown.next().expect("it is counted");
            let number = shown.number as usize;
            let holds =
                |slot: &u32| self.entities.get(*slot as usize).is_some_and(|it| it.id == shown.id);
            let slot = slots.get(number).copied().filter(holds);
            let slot = slot.unwrap_or_else(|| self.slot_for(shown.id, feed.tick, shown.pos));
            slots.resize(slots.len().max(number + 1), u32::MAX);
            slots[number] = slot;
            let entity = &mut self.entities[slot as usize];
            if entity.owner == Some(feed.zone) {
                entity.motion.stayed_through(previous_tick);
            }
            entity.show(feed.zone, shown);
            self.resolve(slot);
        }
        self.feeds += 1;
        for moves in feed.moved.chunks(GROUP) {
            self.apply_moves(feed.zone, (previous_tick, feed.tick), moves, &slots);
        }
        self.zones.all.entry(feed.zone).and_modify(|zone| zone.slots = slots);
        self.test_tracks(feed.zone, |entity, rules| {
            entity.motion.observe(feed.tick, entity.pos, rules)
        });
        for (pos, payload) in feed.emits {
            self.grid.emit(now, pos, payload);
        }
        if feed.ended {
            // Its last tick still goes out to its clients, so it keeps its entities for now.
            self.mark_unsettled_in(feed.zone);
        }
    }

    /// Brings the first of `shown` into the cache. A loop with no other work waits for all at once.
    fn fetch(&self, shown: &[Shown], slots: &[u32]) {
        let entity = |shown: &Shown| self.entities.get(*slots.get(shown.number as usize)? as usize);
        let entities = || shown.iter().take(GROUP).filter_map(entity);
        black_box(entities().fold(0, |sum, entity| sum ^ entity.touch_course() ^ entity.touch()));
        black_box(entities().map(Entity::touch_view).sum::<usize>());
    }

    /// `slots` is by the numbers of the zone's stream.
    fn apply_moves(
        &mut self,
        zone: ZoneId,
        (before, tick): (Tick, Tick),
        moves: &[Move],
        slots: &[u32],
    ) {
        let slot_of = |moved: &Move| slots.get(moved.number as usize).copied();
        // They have left the cache. A loop with no other work waits for all of them at once.
        let entities = moves.iter().filter_map(|moved| self.entities.get(slot_of(moved)? as usize));
        black_box(entities.fold(0, |sum, entity| sum ^ entity.touch_course()));
        for moved in moves {
            let Some(slot) = slot_of(moved) else { continue };
            let Some(entity) = self.entities.get_mut(slot as usize) else { continue };
            let Some(pos) = entity.shift(zone, *moved) else { continue };
            let is_owner = entity.owner == Some(zone);
            if is_owner {
                entity.motion.stayed_through(before);
            }
            if is_owner && entity.sightings.len() == 1 {
                self.moved_in[slot as usize] = self.feeds;
                self.put(slot, zone, tick, pos);
            } else {
                self.resolve(slot);
            }
        }
    }

    fn slot_for(&mut self, id: EntityId, tick: Tick, pos: Pos) -> u32 {
        *self.slots.entry(id).or_insert_with(|| {
            let slot = self.entities.insert(Entity::new(id, tick, pos));
            self.glances.resize(self.glances.len().max(slot + 1), Glance::default());
            self.moved_in.resize(self.glances.len(), 0);
            self.latest.resize(self.glances.len(), None);
            self.changed_in.resize(self.glances.len(), 0);
            slot as u32
        })
    }
}
