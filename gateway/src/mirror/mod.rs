//! The gateway's one picture of the world, merged from the feeds of all zones.

mod entity;
mod feeds;
mod glance;
pub mod grid;
pub mod motion;
pub mod parts;
pub mod passengers;
pub mod picture;
pub mod travel;
pub mod zones;

use std::{collections::BTreeMap, rc::Rc};

use gamegrid_contract::{Micros, control::Placement, layout::ZoneId};
use gamegrid_world::{EntityId, Pos, Rules, RulesExt, Tick, Visibility, collections::Map};
use slab::Slab;

pub use self::{entity::Entity, glance::Glance};
use self::{
    entity::Loss,
    grid::{Grid, WatchedCells},
    motion::Motion,
    passengers::Passengers,
    picture::Picture,
    travel::Odometer,
    zones::Zones,
};

#[derive(Debug)]
pub struct Mirror {
    pub rules: Rules,
    pub zones: Zones,
    pub grid: Grid,
    pub entities: Slab<Entity>,
    /// All three by the slots of `entities`.
    pub glances: Vec<Glance>,
    /// The last round in which its picture changed, it jumped, or it vanished. Of a conditional
    /// entity, which can change at any time, this is `u64::MAX`.
    pub changed_in: Vec<u64>,
    /// `None` if no part is for everyone.
    pub latest: Vec<Option<Rc<Picture>>>,
    pub odometer: Odometer,
    pub passengers: Passengers,
    /// Rises each time that the mirror settles, so a change is in a later round than all updates
    /// before it.
    pub round: u64,
    slots: Map<EntityId, u32>,
    /// By the slots of `entities`: the last feed in which its owner moved it, counted by `feeds`.
    moved_in: Vec<u64>,
    feeds: u64,
    /// The entities that have no owner, or more than one sighting.
    unsettled: Vec<u32>,
    /// Those whose track or view has changed since the mirror last settled.
    changed: Vec<u32>,
}

/// Tracks stop when their zone has been silent for this long, and emits are dropped at this age.
const STALE_TICKS: u64 = 4;

impl Mirror {
    pub fn new(rules: Rules) -> Self {
        Self {
            zones: Zones::default(),
            grid: Grid::new(&rules),
            entities: Slab::default(),
            glances: Vec::new(),
            changed_in: Vec::new(),
            latest: Vec::new(),
            odometer: Odometer::default(),
            passengers: Passengers::default(),
            round: 0,
            slots: Map::default(),
            moved_in: Vec::new(),
            feeds: 0,
            unsettled: Vec::new(),
            changed: Vec::new(),
            rules,
        }
    }

    pub fn slot_of(&self, id: EntityId) -> Option<u32> {
        self.slots.get(&id).copied()
    }

    /// Whether it has all that is in these cells at `tick`.
    pub fn is_filled(&self, cells: &WatchedCells, tick: Tick) -> bool {
        let mut zones = self.zones.all.values().filter(|zone| zone.span.executes(tick));
        zones.all(|zone| zone.has_answered(self.grid.versions(cells), &self.rules))
    }

    pub fn place_zones(&mut self, now: Micros, placements: &[Placement]) {
        let newest = self.zones.all.values().map(|zone| zone.tick).max().unwrap_or(0);
        for id in self.zones.place(now, placements, self.grid.levels()[0].radius) {
            // Whichever zone has their places now will speak for them within a few ticks.
            let births = placements.iter().map(|placement| placement.span.born);
            let tick = births.max().unwrap_or(0).min(newest);
            self.hide_all(id, Loss { tick, at: now, gone: false });
        }
    }

    /// Decides on the entities that have no owner or several, stops what nobody moves, and renews
    /// the pictures. Call it before writing updates.
    pub fn settle(&mut self, now: Micros) {
        let stale = now.saturating_sub(STALE_TICKS * self.rules.tick_micros());
        self.grid.expire_emits(stale);
        let silent = |zone: &&zones::Zone| zone.advanced_at < stale && !zone.moving.is_empty();
        let silent: Vec<_> =
            self.zones.all.values().filter(silent).map(|zone| zone.span.id).collect();
        for id in silent {
            self.feeds += 1;
            self.test_tracks(id, |entity, _| entity.motion.halt());
        }
        for id in self.zones.end_overtaken() {
            self.mark_unsettled_in(id);
        }
        for slot in std::mem::take(&mut self.unsettled) {
            self.entities[slot as usize].unsettled = false;
            self.let_go_of_ended_owner(now, slot);
            self.resolve_sightings(slot);
            let entity = &mut self.entities[slot as usize];
            if entity.owner.is_none() {
                let stands = entity.loss.is_some_and(|loss| loss.gone || loss.at < stale);
                if stands && entity.motion.halt() {
                    note_change(entity, slot, &mut self.changed);
                }
                if entity.is_given_up(&self.zones, self.rules.sites(), stale) {
                    self.vanish(slot);
                }
            }
            self.note_if_unsettled(slot);
        }
        self.renew_pictures();
        self.round += 1;
    }

    /// Makes the zones quiet that are not wanted, and show none of the entities in `seek`.
    pub fn silence_idle_zones(&mut self, now: Micros, seek: &BTreeMap<EntityId, zones::Area>) {
        let is_idle = |zone: &&zones::Zone| {
            let mut sought =
                seek.keys().filter_map(|id| self.entities.get(self.slot_of(*id)? as usize));
            zone.tick > 0
                && !zone.is_wanted()
                && !sought.any(|it| it.sightings.iter().any(|it| it.zone == zone.span.id))
        };
        let idle = self.zones.all.values().filter(is_idle).map(|zone| (zone.span.id, zone.tick));
        for (id, tick) in idle.collect::<Vec<_>>() {
            self.hide_all(id, Loss { tick, at: now, gone: false });
            self.zones.all.entry(id).and_modify(|zone| zone.silence(now));
        }
    }

    /// Forgets every entity, and has the zones that have shown any start again.
    pub fn clear(&mut self, now: Micros) {
        for id in self.zones.all.keys().copied().collect::<Vec<_>>() {
            self.hide_all(id, Loss { tick: 0, at: now, gone: false });
        }
        std::mem::take(&mut self.unsettled).into_iter().for_each(|slot| self.vanish(slot));
        let running = self.zones.all.values_mut().filter(|zone| zone.tick > 0 && !zone.ended);
        running.for_each(|zone| zone.restart_stream(now));
    }

    fn renew_pictures(&mut self) {
        for slot in self.changed.drain(..).map(|slot| slot as usize) {
            let Some(entity) = self.entities.get_mut(slot) else { continue };
            if !std::mem::take(&mut entity.has_changed) || entity.place.is_none() {
                continue;
            }
            let is_new = Picture::renew(&mut self.latest[slot], entity);
            let is_conditional = entity.parts.conditional || entity.transform.is_some();
            if std::mem::replace(&mut self.glances[slot].is_conditional, is_conditional)
                || is_conditional
                || is_new
            {
                self.changed_in[slot] = if is_conditional { u64::MAX } else { self.round };
            }
        }
    }

    fn hide(&mut self, slot: u32, zone: ZoneId, loss: Loss) {
        if self.entities.get_mut(slot as usize).is_some_and(|entity| entity.hide(zone, loss)) {
            self.resolve(slot);
        }
    }

    fn hide_all(&mut self, zone: ZoneId, loss: Loss) {
        for slot in 0..self.glances.len() as u32 {
            self.hide(slot, zone, loss);
        }
    }

    fn mark_unsettled_in(&mut self, zone: ZoneId) {
        for slot in 0..self.glances.len() as u32 {
            if self.entities.get(slot as usize).is_some_and(|entity| entity.owner == Some(zone)) {
                self.note_if_unsettled(slot);
            }
        }
    }

    /// An ended zone's word counts until a later tick has been shown where the entity is.
    fn let_go_of_ended_owner(&mut self, now: Micros, slot: u32) {
        let entity = &mut self.entities[slot as usize];
        let ended = entity.sightings.iter().find_map(|sighting| {
            let zone = self.zones.all.get(&sighting.zone).filter(|zone| zone.ended)?;
            let replaces = |next: &zones::Zone| {
                next.tick > zone.tick
                    && next.tick >= next.span.born
                    && next.span.rect.contains(self.rules.sites().of(sighting.pos))
            };
            self.zones.all.values().any(replaces).then_some((zone.span.id, zone.tick))
        });
        if let Some((zone, tick)) = ended {
            entity.hide(zone, Loss { tick, at: now, gone: false });
        }
    }

    fn resolve(&mut self, slot: u32) {
        self.resolve_sightings(slot);
        self.note_if_unsettled(slot);
    }

    fn note_if_unsettled(&mut self, slot: u32) {
        let Some(entity) = self.entities.get_mut(slot as usize).filter(|entity| !entity.unsettled)
        else {
            return;
        };
        let owner = entity.owner.and_then(|id| self.zones.all.get(&id));
        if owner.is_none_or(|zone| zone.ended) || entity.sightings.len() > 1 {
            entity.unsettled = true;
            self.unsettled.push(slot);
        }
    }

    /// Makes the entity what its best sighting says.
    fn resolve_sightings(&mut self, slot: u32) {
        let entity = &mut self.entities[slot as usize];
        let Some((index, tick)) = entity.choose(&self.zones, self.rules.sites()) else { return };
        let sighting = &entity.sightings[index];
        let (zone, pos, visibility) = (sighting.zone, sighting.pos, sighting.visibility);
        (entity.owner, entity.player) = (Some(zone), sighting.player);
        let has_turned = entity.transform != sighting.transform;
        if has_turned {
            entity.transform.clone_from(&sighting.transform);
            self.passengers.has_seen_bodies = true;
        }
        if has_turned || entity.transform.is_some() {
            let attachment = entity.transform.as_ref().and_then(|it| it.attachment);
            self.passengers.note(slot, attachment, visibility, &self.rules);
        }
        if entity.parts.set(&sighting.view) || entity.place.is_none() || has_turned {
            note_change(entity, slot, &mut self.changed);
        }
        let glance = &mut self.glances[slot as usize];
        let (range, present) = (visibility.range(&self.rules), entity.parts.is_for_others);
        // A client finds what has become visible as it finds what has jumped there.
        let turns_up = (range, present) != (glance.range, glance.present);
        (glance.range, glance.present, glance.priority) = (range, present, visibility.priority());
        glance.is_far = visibility.is_far(&self.rules);
        self.put(slot, zone, tick, pos);
        if turns_up {
            self.entities[slot as usize].arrived_in = self.round;
            self.file(slot);
        }
    }

    /// Moves the entity to where its owner, `zone`, has it after `tick`.
    #[inline]
    fn put(&mut self, slot: u32, zone: ZoneId, tick: Tick, pos: Pos) {
        let (entity, glance) =
            (&mut self.entities[slot as usize], &mut self.glances[slot as usize]);
        let from = std::mem::replace(&mut entity.pos, pos);
        glance.place(pos);
        if entity.place.is_none() {
            entity.motion = Motion::new(tick, pos);
        } else if entity.motion.observe(tick, pos, &self.rules) {
            note_change(entity, slot, &mut self.changed);
        }
        if !entity.motion.track.is_still() && entity.moving_in.replace(zone) != Some(zone) {
            self.zones.all.entry(zone).and_modify(|zone| zone.moving.push(slot));
        }
        let max_step = self.rules.max_step;
        if entity.place.is_none() || !self.odometer.walk(&mut entity.way, from, pos, max_step) {
            entity.arrived_in = self.round;
        } else if self.grid.is_same_cell(glance.is_far, from, pos) {
            return;
        }
        self.file(slot);
    }

    /// Runs `test`, which says whether it changed the track, on a zone's moving entities, but for
    /// those that the present feed has moved.
    fn test_tracks(&mut self, id: ZoneId, test: impl Fn(&mut Entity, &Rules) -> bool) {
        let Some(zone) = self.zones.all.get_mut(&id) else { return };
        zone.moving.retain(|slot| {
            if self.moved_in[*slot as usize] == self.feeds {
                return true;
            }
            let listed = |entity: &&mut Entity| entity.moving_in == Some(id);
            let Some(entity) = self.entities.get_mut(*slot as usize).filter(listed) else {
                return false;
            };
            let owned = entity.owner == Some(id);
            if owned && test(entity, &self.rules) {
                note_change(entity, *slot, &mut self.changed);
            }
            entity.moving_in.take_if(|_| !owned || entity.motion.track.is_still()).is_none()
        });
    }

    fn vanish(&mut self, slot: u32) {
        let entity = &self.entities[slot as usize];
        if entity.place.is_some() {
            let glance = &mut self.glances[slot as usize];
            glance.generation = glance.generation.wrapping_add(1);
            (glance.present, glance.is_conditional) = (false, false);
            self.changed_in[slot as usize] = self.round;
            glance.previous_is_gone = entity.loss.is_some_and(|loss| loss.gone);
            self.latest[slot as usize] = None;
            self.unfile(slot);
        }
        if self.entities[slot as usize].sightings.is_empty() {
            self.slots.remove(&self.entities[slot as usize].id);
            self.entities.remove(slot as usize);
            self.passengers.note(slot, None, Visibility::default(), &self.rules);
        }
    }

    fn file(&mut self, slot: u32) {
        self.unfile(slot);
        let (entity, glance) = (&mut self.entities[slot as usize], &self.glances[slot as usize]);
        let changed_in = &mut self.changed_in[slot as usize];
        *changed_in = entity.arrived_in.max(*changed_in);
        entity.place = Some(self.grid.insert(slot, glance.is_far, entity.pos, entity.arrived_in));
    }

    fn unfile(&mut self, slot: u32) {
        if let Some(place) = self.entities[slot as usize].place.take()
            && let Some(moved) = self.grid.remove(place)
        {
            self.entities[moved as usize].place = Some(place);
        }
    }
}

#[inline]
fn note_change(entity: &mut Entity, slot: u32, changed: &mut Vec<u32>) {
    if !std::mem::replace(&mut entity.has_changed, true) {
        changed.push(slot);
    }
}
