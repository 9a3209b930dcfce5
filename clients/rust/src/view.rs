//! The entities that a client knows.

use std::{collections::BTreeMap, f64::consts::TAU, fmt};

use gamegrid_proto::client::{
    Malformed, Track,
    datagrams::{Chain, Entry},
    nudges::{self, Edit, Nudge},
    records::{Bearing, CarrierChange, Kind, PartChange, Record},
    v1::{Addition, Update},
    varint,
};
use gamegrid_schema::Translation;
use serde::de::DeserializeOwned;

use crate::{
    Attachment, Event,
    body::{Body, MAX_CARRIERS, Pose, Stance, radians},
    generations::Generations,
};

/// The name of an entity. It is the same for every client, and prints as the server prints it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityId([u8; 16]);

/// A place on the view's [layer](View::layer).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position {
    /// Along the world's width.
    pub x: i32,
    /// Along the world's height.
    pub y: i32,
    /// Up.
    pub z: i32,
}

/// What the player sees, as of the last update.
#[derive(Debug, Default)]
pub struct View {
    tick: u64,
    layer: u32,
    by_handle: Vec<Option<Box<State>>>,
    handles: BTreeMap<EntityId, usize>,
    /// From earlier connections, until they enter again or an update is complete.
    leftovers: BTreeMap<EntityId, Box<State>>,
    /// A record has had a heading or a carrier.
    has_bodies: bool,
    pub(crate) translation: Option<Translation>,
}

/// One entity of a [`View`].
#[derive(Clone, Copy)]
pub struct Entity<'a> {
    state: &'a State,
    pub(crate) view: &'a View,
    /// That of its `position`. Only prediction has another than the view's.
    tick: u64,
}

impl EntityId {
    /// The id with these bytes.
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    /// The bytes, as the server's `EntityId::to_bytes` gives them.
    pub fn to_bytes(self) -> [u8; 16] {
        self.0
    }
}

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl fmt::Debug for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Entity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entity").field("state", self.state).field("tick", &self.view.tick).finish()
    }
}

impl View {
    /// The denser forms that it reads.
    pub(crate) const ADDITIONS: [Addition; 3] =
        [Addition::Nudges, Addition::Patches, Addition::Bodies];

    /// The tick of the last update, or 0 before the first.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// The layer that everything in view is on.
    pub fn layer(&self) -> u32 {
        self.layer
    }

    /// How many entities are in view, the player's own included.
    pub fn len(&self) -> usize {
        self.handles.len() + self.leftovers.len()
    }

    /// Whether nothing is in view, as before the first update.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The entity with this id, if it is in view.
    pub fn entity(&self, id: EntityId) -> Option<Entity<'_>> {
        let current = self.handles.get(&id).and_then(|handle| self.by_handle[*handle].as_ref());
        current.or_else(|| self.leftovers.get(&id)).map(|state| self.entity_of(state))
    }

    /// Every entity in view, in no particular order.
    pub fn entities(&self) -> impl Iterator<Item = Entity<'_>> {
        let states = self.by_handle.iter().flatten().chain(self.leftovers.values());
        states.map(|state| self.entity_of(state))
    }

    /// Frees every handle, and keeps the entities in view until the new connection has spoken.
    pub(crate) fn start_connection(&mut self) {
        self.handles.clear();
        self.leftovers.extend(self.by_handle.drain(..).flatten().map(|state| (state.id, state)));
    }

    /// A connection with datagrams has `generations`, and only its first update sets the tick.
    pub(crate) fn apply(
        &mut self,
        update: &Update,
        first_of_connection: bool,
        mut generations: Option<&mut Generations>,
        mut report: impl FnMut(Event),
    ) -> Result<(), Malformed> {
        if first_of_connection || generations.is_none() {
            self.tick = update.tick;
        }
        let layer = update.layer.unwrap_or(if first_of_connection { 0 } else { self.layer });
        if layer != self.layer {
            self.layer = layer;
            self.drop_leftovers(&mut report);
        }
        let mut nudges = nudges::Reader::new(&update.nudges);
        while let Some((handle, nudge)) = nudges.read()? {
            let state = self.by_handle.get_mut(handle as usize).and_then(Option::as_mut);
            let state = state.ok_or(Malformed("a nudge names a free handle"))?;
            state.nudge(self.tick, nudge)?;
            report(Event::Updated(state.id));
        }
        let mut rest = &update.entities[..];
        while !rest.is_empty() {
            let record = Record::read(&mut rest)?;
            let has_track = matches!(record.kind, Kind::Enter(_)) || record.correction.is_some();
            let generations = generations.as_mut().filter(|_| has_track);
            report(self.apply_record(update.tick, record, generations.is_some())?);
            if let Some((tick, entry)) = generations.and_then(|it| it.raise(record.handle)) {
                self.apply_entry(tick, entry);
            }
        }
        if update.complete {
            self.drop_leftovers(&mut report);
        }
        self.note_poses();
        Ok(())
    }

    /// Takes the tracks of a datagram of `tick`, which becomes the view's if it `advances`.
    pub(crate) fn apply_tracks(
        &mut self,
        (tick, advances): (u64, bool),
        mut tracks: &[u8],
        generations: &mut Generations,
        mut report: impl FnMut(Event),
    ) -> Result<(), Malformed> {
        if advances {
            self.tick = tick;
        }
        let mut chain = Chain::new(tick);
        while !tracks.is_empty() {
            let entry = chain.read(&mut tracks)?;
            if generations.admit(tick, entry) {
                self.apply_entry(tick, entry).into_iter().for_each(&mut report);
            }
        }
        self.note_poses();
        Ok(())
    }

    /// Returns an event unless it is a repeat, or its entity has left.
    fn apply_entry(
        &mut self,
        tick: u64,
        Entry { handle, track, heading, .. }: Entry,
    ) -> Option<Event> {
        let state = self.by_handle.get_mut(handle as usize)?.as_mut()?;
        let old = state.tracks[0].1;
        // A track that stands still comes with the tick of its datagram.
        let has_moved =
            old != Track { tick: if track.is_still() { old.tick } else { track.tick }, ..track };
        let has_turned = state.stance(u64::MAX).heading != heading;
        if has_turned {
            self.has_bodies = true;
            state.turn(tick, old, Bearing { heading, carrier: CarrierChange::Keep });
        }
        if has_moved {
            state.follow(tick, track);
        }
        (has_moved || has_turned).then_some(Event::Updated(state.id))
    }

    fn note_poses(&mut self) {
        if !self.has_bodies {
            return;
        }
        for handle in 0..self.by_handle.len() {
            let state = self.by_handle[handle].as_ref().filter(|state| state.body.is_some());
            let Some(pose) = state.map(|state| self.entity_of(state).pose(self.tick)) else {
                continue;
            };
            let state = self.by_handle[handle].as_mut();
            state
                .and_then(|state| state.body.as_mut())
                .into_iter()
                .for_each(|body| body.last = pose);
        }
    }

    /// A record that `starts_over` builds on no earlier track or heading.
    fn apply_record(
        &mut self,
        tick: u64,
        mut record: Record<'_>,
        starts_over: bool,
    ) -> Result<Event, Malformed> {
        const FREE: Malformed = Malformed("a record names a free handle");
        let handle = record.handle as usize;
        self.has_bodies |= record.bearing.is_some();
        match record.kind {
            Kind::Enter(id) => self.enter(tick, EntityId(id), &record),
            Kind::Change => {
                let state = self.by_handle.get_mut(handle).and_then(Option::as_mut).ok_or(FREE)?;
                if starts_over && state.body.is_some() {
                    record
                        .bearing
                        .get_or_insert(Bearing { heading: 0, carrier: CarrierChange::Keep });
                }
                let base = if starts_over { Track::default() } else { state.tracks[0].1 };
                state.change(tick, base, &record)?;
                Ok(Event::Updated(state.id))
            }
            Kind::Leave | Kind::Gone => {
                let state = self.by_handle.get_mut(handle).and_then(Option::take).ok_or(FREE)?;
                self.handles.remove(&state.id);
                Ok(Event::Left { id: state.id, gone: record.kind == Kind::Gone })
            }
        }
    }

    fn enter(&mut self, tick: u64, id: EntityId, record: &Record<'_>) -> Result<Event, Malformed> {
        let handle = record.handle as usize;
        if self.by_handle.len() <= handle {
            self.by_handle.resize_with(handle + 1, || None);
        }
        if self.by_handle[handle].is_some() || self.handles.contains_key(&id) {
            return Err(Malformed("an entity enters twice, or on a handle in use"));
        }
        let leftover = self.leftovers.remove(&id);
        let event = if leftover.is_some() { Event::Updated(id) } else { Event::Entered(id) };
        let record = Record {
            correction: Some(record.correction.unwrap_or_default()),
            jump: record.jump || leftover.as_ref().is_none_or(|state| state.body.is_some()),
            ..*record
        };
        let tracks = leftover.map(|state| state.tracks).unwrap_or_default();
        let mut state = Box::new(State { id, tracks, parts: Vec::new(), body: None });
        state.change(tick, Track::default(), &record)?;
        self.by_handle[handle] = Some(state);
        self.handles.insert(id, handle);
        Ok(event)
    }

    fn entity_of<'a>(&'a self, state: &'a State) -> Entity<'a> {
        Entity { state, view: self, tick: self.tick }
    }

    pub(crate) fn drop_leftovers(&mut self, report: &mut impl FnMut(Event)) {
        for id in std::mem::take(&mut self.leftovers).into_keys() {
            report(Event::Left { id, gone: false });
        }
    }
}

impl<'a> Entity<'a> {
    /// Its name.
    pub fn id(self) -> EntityId {
        self.state.id
    }

    pub(crate) fn as_of(self, tick: u64) -> Self {
        Self { tick, ..self }
    }

    /// Where it is at the view's tick.
    pub fn position(self) -> Position {
        let [x, y, z] = match &self.state.body {
            _ if self.tick != self.view.tick => self.pose(self.tick).at,
            Some(body) => body.last.at,
            None => self.state.tracks[0].1.at(self.view.tick),
        };
        Position { x, y, z }
    }

    /// Which way it faces at the view's tick, in radians from x toward y, from 0 to 2π.
    pub fn heading(self) -> f64 {
        radians(self.state.body.as_ref().map_or(0, |body| body.last.heading))
    }

    /// Its heading between ticks, as [`position_at`](Self::position_at) has its position.
    pub fn heading_at(self, tick: f64) -> f64 {
        let ([from, to], share) = self.poses_around(tick);
        let turn = f64::from(to.heading.wrapping_sub(from.heading) as i16) * radians(1);
        (radians(from.heading) + turn * share).rem_euclid(TAU)
    }

    /// Where it is on its carrier, if it has one that the player may see. That is then in view.
    pub fn attachment(self) -> Option<Attachment> {
        let carrier =
            self.state.stance(u64::MAX).carrier.filter(|id| self.view.entity(*id).is_some())?;
        let [x, y, z] = self.state.tracks[0].1.at(self.view.tick);
        Some(Attachment { carrier, offset: Position { x, y, z } })
    }

    /// Its x, y and z between ticks, usually at the [render tick](crate::Session::render_tick).
    /// It is interpolated up to the view's tick, and dead-reckoned beyond.
    pub fn position_at(self, tick: f64) -> [f64; 3] {
        let (poses, share) = self.poses_around(tick);
        let [from, to] = poses.map(|pose| pose.at);
        std::array::from_fn(|axis| {
            f64::from(from[axis]) + (f64::from(to[axis]) - f64::from(from[axis])) * share
        })
    }

    /// The bytes of a part.
    pub fn part(self, number: u8) -> Option<&'a [u8]> {
        self.parts().find_map(|(other, bytes)| (other == number).then_some(bytes))
    }

    /// Every part, in order of number.
    pub fn parts(self) -> impl Iterator<Item = (u8, &'a [u8])> {
        self.state.parts.iter().map(|(number, bytes)| (*number, &bytes[..]))
    }

    /// A part that the game wrote as JSON, or `None` if it is absent or no `T`.
    pub fn json<T: DeserializeOwned>(self, number: u8) -> Option<T> {
        serde_json::from_slice(self.part(number)?).ok()
    }

    /// The numbers of a part that the game wrote as numbers. There are none if it is absent.
    pub fn numbers(self, number: u8) -> impl Iterator<Item = i32> + use<'a> {
        let mut rest = self.part(number).unwrap_or_default();
        std::iter::from_fn(move || varint::read_signed(&mut rest).ok()).fuse()
    }
}

impl Entity<'_> {
    fn poses_around(self, tick: f64) -> ([Pose; 2], f64) {
        let whole = tick as u64;
        let poses = [whole, whole.saturating_add(1)].map(|tick| self.pose(tick));
        (poses, (tick - whole as f64).clamp(0.0, 1.0))
    }

    fn pose(self, tick: u64) -> Pose {
        self.pose_within(tick, MAX_CARRIERS)
    }

    fn pose_within(self, tick: u64, carriers: u32) -> Pose {
        // An update's tick can be lower than that of the one before.
        let as_of = if tick < self.view.tick { tick } else { u64::MAX };
        let Stance { carrier, heading } = self.state.stance(as_of);
        let local = Pose { at: self.state.track(as_of).at(tick), heading };
        let Some((carrier, body)) = carrier.zip(self.state.body.as_ref()) else { return local };
        match self.view.entity(carrier).filter(|_| carriers > 0) {
            Some(carrier) => carrier.pose_within(tick, carriers - 1).carry(local),
            None => body.last,
        }
    }
}

/// Enough to interpolate at the render tick when every update brings a correction.
const KEPT_TRACKS: usize = 5;
const MISFIT: Malformed = Malformed("a change does not fit its part");

#[derive(Debug)]
struct State {
    id: EntityId,
    /// The newest first, each with the first tick for which it counts.
    tracks: [(u64, Track); KEPT_TRACKS],
    parts: Vec<(u8, Vec<u8>)>,
    body: Option<Box<Body>>,
}

impl State {
    fn change(&mut self, tick: u64, base: Track, record: &Record<'_>) -> Result<(), Malformed> {
        if let Some(bearing) = record.bearing {
            self.turn(tick, base, bearing);
        }
        if let Some(correction) = &record.correction {
            self.follow(tick, base.corrected(tick, correction));
            if record.bearing.is_some_and(|bearing| bearing.carrier != CarrierChange::Keep) {
                // Earlier ticks count from what they did, however old the new track is.
                self.tracks[0].0 = tick;
            }
        }
        if record.jump {
            self.tracks = [self.tracks[0]; KEPT_TRACKS];
            self.body.iter_mut().for_each(|body| body.forget_the_past());
        }
        for (number, change) in record.parts.iter() {
            match (self.parts.binary_search_by_key(&number, |part| part.0), change) {
                (Ok(index), PartChange::Set(bytes)) => bytes.clone_into(&mut self.parts[index].1),
                (Ok(index), PartChange::Removed) => drop(self.parts.remove(index)),
                (Ok(index), PartChange::Patched(patch)) => {
                    let old = std::mem::take(&mut self.parts[index].1);
                    gamegrid_patch::apply(&old, patch, &mut self.parts[index].1).ok_or(MISFIT)?;
                }
                (Err(index), PartChange::Set(bytes)) => {
                    self.parts.insert(index, (number, bytes.to_vec()));
                }
                (Err(_), PartChange::Removed) => {}
                (Err(_), PartChange::Patched(_)) => return Err(MISFIT),
            }
        }
        Ok(())
    }

    fn turn(&mut self, tick: u64, track: Track, bearing: Bearing) {
        let last = Pose { at: track.at(tick), heading: 0 };
        self.body.get_or_insert_with(|| Box::new(Body::new(last))).turn(tick, bearing);
    }

    #[inline]
    fn nudge(&mut self, tick: u64, Nudge { offset, edit }: Nudge<'_>) -> Result<(), Malformed> {
        if offset != [0; 3] {
            self.follow(tick, self.tracks[0].1.nudged(tick, offset));
        }
        let Some(Edit { part, at, removed, added }) = edit else { return Ok(()) };
        let (_, bytes) = self.parts.iter_mut().find(|(number, _)| *number == part).ok_or(MISFIT)?;
        match bytes.get_mut(at..at.saturating_add(removed)).ok_or(MISFIT)? {
            old if old.len() == added.len() => old.copy_from_slice(added),
            _ => drop(bytes.splice(at..at + removed, added.iter().copied())),
        }
        Ok(())
    }

    #[inline]
    fn follow(&mut self, tick: u64, track: Track) {
        self.tracks.copy_within(..KEPT_TRACKS - 1, 1);
        self.tracks[0] = (track.tick.min(tick), track);
    }

    fn stance(&self, tick: u64) -> Stance {
        self.body.as_ref().map(|body| body.stance(tick)).unwrap_or_default()
    }

    fn track(&self, tick: u64) -> Track {
        let current = self.tracks.iter().find(|(since, _)| *since <= tick);
        current.unwrap_or(&self.tracks[KEPT_TRACKS - 1]).1
    }
}
