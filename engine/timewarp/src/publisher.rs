//! Feeds: what each gateway is shown of the zone's head.

use std::{collections::BTreeMap, mem};

use bytes::Bytes;
use gamegrid_contract::{
    Micros,
    feed::{
        Feed, Hidden, InputsCommitted, Move, PlayerState, SUBSCRIPTION_MICROS, Shown, Subscription,
    },
    layout::{MemberId, ZoneId},
    peer::Parcel,
    publication::Published,
};
use gamegrid_world::{
    Cell, EntityId, Game, Incident, Pos, Tick, View,
    collections::{Map, Set},
    digest,
    entity::Entity,
    step::Model,
    view,
};

use crate::{
    Action, IncidentReport, Probe,
    history::{Body, History, Origin, Slot, VersionId},
    timeline::{HeadChanges, Timeline},
};

pub struct Publisher {
    zone: ZoneId,
    incarnation: u64,
    gateways: BTreeMap<MemberId, Subscriber>,
    /// Entities that crossed out in the last tick, and that a neighbor shows from this one on.
    leavers: Vec<EntityId>,
    viewer: Viewer,
}

/// How the zone stands, for a feed's head.
#[derive(Clone, Copy)]
pub struct Status {
    pub tick: Tick,
    pub paused: bool,
    pub ended: bool,
}

#[derive(Default)]
struct Subscriber {
    stream: u64,
    version: u64,
    expires: Micros,
    seq: u64,
    cells: Set<Cell>,
    seek: Set<EntityId>,
    /// Cells to look through, and whether what is shown must be looked over.
    new_cells: Vec<Cell>,
    review: bool,
    known: Map<EntityId, Known>,
    /// Numbers that hidden entities had. With those of `known`, they count from 0 without a gap.
    free_numbers: Vec<u32>,
    shown: Vec<Shown>,
    moved: Vec<Move>,
    hidden: Vec<(EntityId, Hidden)>,
    emits: Vec<(Pos, Bytes)>,
    committed: Vec<InputsCommitted>,
}

/// What a gateway has of an entity.
struct Known {
    number: u32,
    pos: Pos,
    player: Option<PlayerState>,
    state_hash: u64,
    view_hash: u64,
    /// The last tick in which it was looked at.
    tick: Tick,
}

/// Writes views. Entities of a kind often have equal states, so it keeps the last.
#[derive(Default)]
struct Viewer {
    view: View,
    /// The hashes of the state whose view `view` holds, and of that view.
    holds: Option<(u64, u64)>,
    failures: Vec<IncidentReport>,
}

/// The most emits, and the most notices of commits, that wait for one feed. Later ones are dropped.
const MAX_NOTICES: usize = 65_536;

impl Publisher {
    pub fn new(zone: ZoneId, incarnation: u64) -> Self {
        Self {
            zone,
            incarnation,
            gateways: BTreeMap::new(),
            leavers: Vec::new(),
            viewer: Viewer::default(),
        }
    }

    pub fn subscribe(&mut self, now: Micros, gateway: MemberId, subscription: Subscription) {
        let Subscription { stream, version, cells, seek } = subscription;
        let fresh = || Subscriber { stream, ..Subscriber::default() };
        let subscriber = self.gateways.entry(gateway).or_insert_with(fresh);
        if stream > subscriber.stream {
            *subscriber = fresh();
        }
        if (stream, version) < (subscriber.stream, subscriber.version) {
            return;
        }
        (subscriber.version, subscriber.expires) = (version, now + SUBSCRIPTION_MICROS);
        let (cells, seek): (Set<Cell>, Set<EntityId>) =
            (cells.into_iter().collect(), seek.into_iter().collect());
        subscriber.new_cells.retain(|cell| cells.contains(cell));
        subscriber.new_cells.extend(cells.difference(&subscriber.cells));
        subscriber.review |=
            !subscriber.cells.is_subset(&cells) || !subscriber.seek.is_subset(&seek);
        (subscriber.cells, subscriber.seek) = (cells, seek);
    }

    pub fn inputs_committed(&mut self, gateway: MemberId, committed: InputsCommitted) {
        if let Some(subscriber) =
            self.gateways.get_mut(&gateway).filter(|each| each.committed.len() < MAX_NOTICES)
        {
            subscriber.committed.push(committed);
        }
    }

    /// Takes in what the tick that was just executed, and the repairs before it, changed.
    /// Every tick after the first feed must be taken in.
    pub fn take_tick<G: Game>(
        &mut self,
        model: &Model<G>,
        timeline: &Timeline<G>,
        changes: HeadChanges,
    ) {
        let HeadChanges { repaired: mut ids, emits } = changes;
        ids.append(&mut self.leavers);
        let (tick, history) = (timeline.head() - 1, timeline.history());
        let scene = Scene { model, history, probe: timeline.probe(), tick };
        let own_slots = |versions: &'_ [VersionId]| {
            let versions = versions.iter().map(|&id| &history[id]);
            versions.filter(|each| each.outcome.origin.is_own()).map(|each| each.slot).collect()
        };
        let near_border: Vec<Slot> = own_slots(timeline.border(tick));
        let left = near_border.into_iter().filter(|&slot| history.owned(slot, tick + 1).is_none());
        self.leavers.extend(left.map(|slot| history.id(slot)));
        let (made, mut stepped) = (timeline.made(tick), None);
        for subscriber in self.gateways.values_mut() {
            if subscriber.sees_little_of(made.len()) {
                subscriber.update_cells(&scene, &mut self.viewer);
            } else {
                for &slot in stepped.get_or_insert_with(|| own_slots(made)).iter() {
                    subscriber.update(&scene, &mut self.viewer, history.id(slot), Some(slot));
                }
            }
            for &id in &ids {
                subscriber.update(&scene, &mut self.viewer, id, history.find(id));
            }
            let cell_size = model.rules().cell_size;
            let wanted = emits
                .iter()
                .filter(|&&(pos, _)| subscriber.cells.contains(&Cell::of(pos, cell_size)));
            subscriber.emits.extend(wanted.take(MAX_NOTICES).cloned());
        }
    }

    /// Shows what the gateways have newly asked for, and hides what they have given up.
    pub fn take_subscriptions<G: Game>(&mut self, model: &Model<G>, timeline: &Timeline<G>) {
        let (tick, history) = (timeline.head() - 1, timeline.history());
        let scene = Scene { model, history, probe: timeline.probe(), tick };
        for subscriber in self.gateways.values_mut() {
            let mut ids: Vec<EntityId> = subscriber.seek.iter().copied().collect();
            for cell in subscriber.new_cells.drain(..) {
                history.in_cell(cell, tick + 1, |slot, _| ids.push(history.id(slot)));
            }
            if mem::take(&mut subscriber.review) {
                let cell_size = model.rules().cell_size;
                let outside =
                    |known: &Known| !subscriber.cells.contains(&Cell::of(known.pos, cell_size));
                ids.extend(
                    subscriber.known.iter().filter(|(_, known)| outside(known)).map(|(&id, _)| id),
                );
            }
            for id in ids {
                subscriber.update(&scene, &mut self.viewer, id, history.find(id));
            }
        }
    }

    /// Sends each gateway a feed.
    pub fn flush(
        &mut self,
        now: Micros,
        status: Status,
        published: &Published,
        out: &mut Vec<Action>,
    ) {
        self.gateways.retain(|_, subscriber| subscriber.expires > now);
        for (&to, subscriber) in &mut self.gateways {
            let capacity = subscriber.moved.len();
            let feed = Feed {
                zone: self.zone,
                incarnation: self.incarnation,
                stream: subscriber.stream,
                seq: subscriber.seq,
                tick: status.tick,
                paused: status.paused,
                ended: status.ended,
                shown: mem::take(&mut subscriber.shown),
                moved: mem::replace(&mut subscriber.moved, Vec::with_capacity(capacity)),
                hidden: mem::take(&mut subscriber.hidden),
                emits: mem::take(&mut subscriber.emits),
                committed: mem::take(&mut subscriber.committed),
                published: published.clone(),
            };
            subscriber.seq += 1;
            out.push(Action::Send(Parcel::Feed { to, feed }));
        }
    }

    pub fn take_failed_views(&mut self) -> impl Iterator<Item = IncidentReport> {
        self.viewer.failures.drain(..)
    }
}

struct Scene<'a, G: Game> {
    model: &'a Model<G>,
    history: &'a History<G>,
    probe: &'a Probe,
    tick: Tick,
}

impl Subscriber {
    /// Whether going through its cells is less work than going through so many changed entities.
    fn sees_little_of(&self, changed: usize) -> bool {
        self.known.len() + self.cells.len() < changed * 2 / 3
    }

    /// Updates all that is in its cells, and all that was. Entities elsewhere cost nothing.
    fn update_cells<G: Game>(&mut self, scene: &Scene<'_, G>, viewer: &mut Viewer) {
        let history = scene.history;
        let mut slots = Vec::with_capacity(self.known.len());
        for &cell in &self.cells {
            history.in_cell(cell, scene.tick + 1, |slot, _| slots.push(slot));
        }
        for slot in slots {
            self.update(scene, viewer, history.id(slot), Some(slot));
        }
        let missed = self.known.iter().filter(|(_, known)| known.tick != scene.tick);
        for id in missed.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.update(scene, viewer, id, history.find(id));
        }
    }

    #[inline]
    fn update<G: Game>(
        &mut self,
        scene: &Scene<'_, G>,
        viewer: &mut Viewer,
        id: EntityId,
        slot: Option<Slot>,
    ) {
        let result = slot.and_then(|slot| scene.history.result(slot, scene.tick));
        let cell_size = scene.model.rules().cell_size;
        let wanted = |entity: &&Entity<G>| {
            self.cells.contains(&Cell::of(entity.pos, cell_size)) || self.seek.contains(&id)
        };
        let Some(entity) = result.filter(wanted) else {
            if let Some(known) = self.known.remove(&id) {
                self.free_numbers.push(known.number);
                let version = slot.and_then(|slot| scene.history.at(slot, scene.tick + 1));
                let outcome = version.map(|version| &version.outcome);
                let gone = outcome.is_none_or(|each| {
                    matches!(each.body, Body::Gone) && each.origin != Origin::Foreign
                });
                self.hidden.push((id, if gone { Hidden::Gone } else { Hidden::Elsewhere }));
            }
            return;
        };

        let player =
            entity.keyed.as_deref().filter(|keyed| keyed.login != 0).map(|keyed| PlayerState {
                login: keyed.login,
                connection: keyed.connection,
                joined: keyed.joined,
                input_seq: keyed.input_seq,
            });
        let (pos, state_hash, tick) = (entity.pos, entity.state_hash, scene.tick);
        let Some(known) = self.known.get_mut(&id) else {
            let number = self.free_numbers.pop().unwrap_or(self.known.len() as u32);
            let view_hash = viewer.write(scene, entity);
            self.known.insert(id, Known { number, pos, player, state_hash, view_hash, tick });
            return self.shown.push(Shown { id, number, pos, view: Some(viewer.bytes()), player });
        };
        let view_hash = match known.state_hash == state_hash {
            true => known.view_hash,
            false => viewer.write(scene, entity),
        };
        let number = known.number;
        let before =
            mem::replace(known, Known { number, pos, player, state_hash, view_hash, tick });
        let view = (before.view_hash != view_hash).then(|| viewer.bytes());
        let is_level = (before.pos.layer, before.pos.z) == (pos.layer, pos.z);
        if view.is_some() || before.player != player || !is_level {
            self.shown.push(Shown { id, number, pos, view, player });
        } else if before.pos != pos {
            self.moved.push(Move { number, dx: pos.x - before.pos.x, dy: pos.y - before.pos.y });
        }
    }
}

impl Viewer {
    fn bytes(&self) -> Bytes {
        Bytes::copy_from_slice(view::encoded(&self.view))
    }

    /// Leaves the entity's view in `view`, and returns its hash.
    fn write<G: Game>(&mut self, scene: &Scene<'_, G>, entity: &Entity<G>) -> u64 {
        if let Some((_, hash)) =
            self.holds.filter(|&(state_hash, _)| state_hash == entity.state_hash)
        {
            return hash;
        }
        let write = || scene.model.view(&entity.state, &mut self.view);
        if let Err(reason) = scene.probe.watch(entity.id, scene.tick + 1, write) {
            self.failures.push(IncidentReport::new(entity, Incident::FailedView { reason }));
        }
        let hash = digest::bytes(view::encoded(&self.view));
        self.holds = Some((entity.state_hash, hash));
        hash
    }
}
