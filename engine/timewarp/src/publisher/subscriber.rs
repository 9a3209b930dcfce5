//! One gateway's stream: what it has asked for, what it has been shown, and its next feed.

use std::mem;

use bytes::Bytes;
use gamegrid_contract::{
    Micros,
    feed::{
        Feed, Hidden, InputsCommitted, Move, PlayerState, SUBSCRIPTION_MICROS, Shown, Subscription,
    },
    layout::ZoneId,
    publication::Published,
};
use gamegrid_world::{
    Cell, EntityId, Game, Pos, Rules, RulesExt, Tick, Visibility,
    collections::{Map, Set},
    entity::Entity,
    spatial::Transform,
};

use super::{
    Scene, Status,
    views::{HeldView, Views},
};
use crate::history::{Body, Origin, Slot};

#[derive(Default)]
pub struct Subscriber {
    pub expires: Micros,
    stream: u64,
    version: u64,
    /// The version that was last reviewed.
    answered: u64,
    seq: u64,
    wants_feeds: bool,
    wanted: Wanted,
    known: Map<EntityId, Known>,
    /// Numbers that hidden entities had. With those of `known`, they count from 0 without a gap.
    free_numbers: Vec<u32>,
    shown: Vec<Shown>,
    moved: Vec<Move>,
    hidden: Vec<(EntityId, Hidden)>,
    emits: Vec<(Pos, Bytes)>,
    committed: Vec<InputsCommitted>,
}

/// The subscription, and how it has changed since the last review.
#[derive(Default)]
struct Wanted {
    cells: Set<Cell>,
    far_cells: Set<Cell>,
    seek: Set<EntityId>,
    new_cells: Vec<Cell>,
    has_new_far_cells: bool,
    has_shrunk: bool,
}

/// What a gateway has of an entity.
struct Known {
    number: u32,
    pos: Pos,
    player: Option<PlayerState>,
    visibility: Visibility,
    transform: Option<Box<Transform>>,
    view: HeldView,
    /// The last tick in which it was looked at.
    tick: Tick,
}

/// The most emits, and the most notices of commits, that wait for one feed. Later ones are dropped.
const MAX_NOTICES: usize = 65_536;

impl Subscriber {
    pub fn subscribe(&mut self, now: Micros, subscription: Subscription) {
        let Subscription { stream, version, .. } = subscription;
        if stream > self.stream {
            *self = Self { stream, ..Self::default() };
        }
        if (stream, version) >= (self.stream, self.version) {
            (self.version, self.expires) = (version, now + SUBSCRIPTION_MICROS);
            self.wants_feeds = subscription.wants_feeds();
            self.wanted.replace(subscription);
        }
    }

    /// A stream that has begun goes on, so that the loss of a feed is noticed.
    pub fn is_fed(&self) -> bool {
        self.wants_feeds || self.seq > 0 || !self.shown.is_empty()
    }

    pub fn inputs_committed(&mut self, committed: InputsCommitted) {
        if self.committed.len() < MAX_NOTICES {
            self.committed.push(committed);
        }
    }

    pub fn take_emits(&mut self, emits: &[(Pos, Bytes)], cell_size: u32) {
        let cells = &self.wanted.cells;
        let wanted = emits.iter().filter(|(pos, _)| cells.contains(&Cell::of(*pos, cell_size)));
        self.emits.extend(wanted.take(MAX_NOTICES).cloned());
    }

    /// Whether going through its cells is less work than going through so many changed entities.
    pub fn sees_little_of(&self, changed: usize) -> bool {
        self.known.len() + self.wanted.cells.len() < changed * 2 / 3
    }

    /// Updates all that is in its cells, and all that was. Entities elsewhere cost nothing, and those
    /// that are seen from afar are left to the caller.
    pub fn update_cells<G: Game>(&mut self, scene: &Scene<'_, G>, views: &mut Views) {
        let (history, rules) = (scene.history, scene.model.rules());
        let mut slots = Vec::with_capacity(self.known.len());
        for &cell in &self.wanted.cells {
            history.in_cell(cell, scene.tick + 1, |slot, _| slots.push(slot));
        }
        for slot in slots {
            self.update(scene, views, history.id(slot), Some(slot));
        }
        let is_missed = |known: &Known| known.tick != scene.tick && !known.visibility.is_far(rules);
        let missed = self.known.iter().filter(|(_, known)| is_missed(known));
        for id in missed.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.update(scene, views, id, history.find(id));
        }
    }

    /// Shows what it has newly asked for, and hides what it has given up.
    pub fn review<G: Game>(&mut self, scene: &Scene<'_, G>, views: &mut Views) {
        let (history, rules) = (scene.history, scene.model.rules());
        self.answered = self.version;
        let mut ids: Vec<EntityId> = self.wanted.seek.iter().copied().collect();
        for cell in self.wanted.new_cells.drain(..) {
            history.in_cell(cell, scene.tick + 1, |slot, _| ids.push(history.id(slot)));
        }
        if mem::take(&mut self.wanted.has_new_far_cells) {
            ids.extend(history.far().map(|slot| history.id(slot)));
        }
        if mem::take(&mut self.wanted.has_shrunk) {
            let is_outside =
                |known: &Known| !self.wanted.covers(known.pos, known.visibility, rules);
            ids.extend(self.known.iter().filter(|(_, known)| is_outside(known)).map(|(&id, _)| id));
        }
        for id in ids {
            self.update(scene, views, id, history.find(id));
        }
    }

    #[inline]
    pub fn update<G: Game>(
        &mut self,
        scene: &Scene<'_, G>,
        views: &mut Views,
        id: EntityId,
        slot: Option<Slot>,
    ) {
        let is_wanted = |entity: &&Entity<G>| {
            self.wanted.covers(entity.pos, entity.visibility(), scene.model.rules())
                || self.wanted.seek.contains(&id)
        };
        match slot.and_then(|slot| scene.history.result(slot, scene.tick)).filter(is_wanted) {
            Some(entity) => self.show(scene, views, entity),
            None => self.hide(scene, id, slot),
        }
    }

    pub fn take_feed(
        &mut self,
        zone: ZoneId,
        incarnation: u64,
        Status { tick, paused, ended }: Status,
        published: Published,
    ) -> Feed {
        self.seq += 1;
        Feed {
            zone,
            incarnation,
            stream: self.stream,
            seq: self.seq - 1,
            version: self.answered,
            tick,
            paused,
            ended,
            shown: take_and_reserve(&mut self.shown),
            moved: take_and_reserve(&mut self.moved),
            hidden: mem::take(&mut self.hidden),
            emits: mem::take(&mut self.emits),
            committed: take_and_reserve(&mut self.committed),
            published,
        }
    }

    #[inline]
    fn show<G: Game>(&mut self, scene: &Scene<'_, G>, views: &mut Views, entity: &Entity<G>) {
        let (id, pos, visibility, tick) = (entity.id, entity.pos, entity.visibility(), scene.tick);
        let player =
            entity.keyed.as_deref().filter(|keyed| keyed.login != 0).map(|keyed| PlayerState {
                login: keyed.login,
                connection: keyed.connection,
                joined: keyed.joined,
                input_seq: keyed.input_seq,
            });
        let transform = entity.spatial.as_ref().and_then(|spatial| spatial.shown());
        let Some(known) = self.known.get_mut(&id) else {
            let number = self.free_numbers.pop().unwrap_or(self.known.len() as u32);
            let (mut held, transform) = (views.hold(id), transform.map(Box::new));
            let view = views.renew(scene, entity, &mut held);
            self.shown.push(Shown {
                id,
                number,
                pos,
                view,
                visibility,
                transform: transform.clone(),
                player,
            });
            self.known
                .insert(id, Known { number, pos, player, visibility, transform, view: held, tick });
            return;
        };
        let view = views.renew(scene, entity, &mut known.view);
        let (number, from) = (known.number, known.pos);
        let has_only_walked = view.is_none()
            && (known.player, known.visibility) == (player, visibility)
            && known.transform.as_deref() == transform.as_ref()
            && (from.layer, from.z) == (pos.layer, pos.z);
        (known.pos, known.player, known.visibility, known.tick) = (pos, player, visibility, tick);
        if !has_only_walked {
            known.transform = transform.map(Box::new);
            let transform = known.transform.clone();
            self.shown.push(Shown { id, number, pos, view, visibility, transform, player });
        } else if from != pos {
            self.moved.push(Move { number, dx: pos.x - from.x, dy: pos.y - from.y });
        }
    }

    #[inline]
    fn hide<G: Game>(&mut self, scene: &Scene<'_, G>, id: EntityId, slot: Option<Slot>) {
        let Some(known) = self.known.remove(&id) else { return };
        self.free_numbers.push(known.number);
        let version = slot.and_then(|slot| scene.history.at(slot, scene.tick + 1));
        let gone = version.map(|version| &version.outcome).is_none_or(|outcome| {
            matches!(outcome.body, Body::Gone) && outcome.origin != Origin::Foreign
        });
        self.hidden.push((id, if gone { Hidden::Gone } else { Hidden::Elsewhere }));
    }
}

impl Wanted {
    fn replace(&mut self, Subscription { cells, far_cells, seek, .. }: Subscription) {
        let [cells, far_cells] = [cells, far_cells].map(Set::from_iter);
        let seek = Set::from_iter(seek);
        self.new_cells.retain(|cell| cells.contains(cell));
        self.new_cells.extend(cells.difference(&self.cells));
        self.has_new_far_cells |= !far_cells.is_subset(&self.far_cells);
        self.has_shrunk |= !self.cells.is_subset(&cells)
            || !self.far_cells.is_subset(&far_cells)
            || !self.seek.is_subset(&seek);
        (self.cells, self.far_cells, self.seek) = (cells, far_cells, seek);
    }

    #[inline]
    fn covers(&self, pos: Pos, visibility: Visibility, rules: &Rules) -> bool {
        match visibility.is_far(rules) {
            true => self.far_cells.contains(&Cell::of(pos, rules.far_cell_size())),
            false => self.cells.contains(&Cell::of(pos, rules.cell_size)),
        }
    }
}

/// The next feed will need about as much room.
fn take_and_reserve<T>(list: &mut Vec<T>) -> Vec<T> {
    mem::replace(list, Vec::with_capacity(list.len()))
}
