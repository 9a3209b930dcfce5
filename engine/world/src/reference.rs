//! The plainest simulator: one thread, one world, no guesses. It is the oracle for the cluster.
//!
//! It shares the step function with the zones and nothing else.

use std::{
    cell::OnceCell,
    collections::BTreeMap,
    iter::{repeat, successors},
    sync::Arc,
};

use bytes::Bytes;

use crate::{
    Attachment, EntityId, Game, Incident, Key, Neighbor, Pos, Rect, RulesExt, Surroundings, Tick,
    collections::Map,
    digest::Uncached,
    entity::{Entity, Message, Snapshot},
    globals::{Globals, Revision},
    journal::{Item, TickJournal},
    output::Output,
    step::{Inbox, Model, Stepper, Trace},
    telemetry::Telemetry,
};

pub struct Reference<G: Game> {
    model: Arc<Model<G>>,
    stepper: Stepper<G>,
    tick: Tick,
    entities: BTreeMap<EntityId, Entity<G>>,
    messages: Vec<Message<G::Msg>>,
    emits: Vec<(Pos, Bytes)>,
    incidents: Vec<(Option<Key>, Incident)>,
    globals: Globals,
    telemetry: Telemetry,
    watched: Option<EntityId>,
    trace: Option<Trace>,
}

/// What one tick came to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TickResult {
    /// The wrapping sum over the entities after the tick, the messages sent and the outputs.
    pub hash: u64,
    /// In the order in which they take effect.
    pub outputs: Vec<Output>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReferenceError {
    #[error("the entity {id} cannot be read: {reason}")]
    Unreadable { id: EntityId, reason: String },
    #[error("the entity {id} is in the world twice at tick {tick}")]
    Doubled { id: EntityId, tick: Tick },
}

impl<G: Game> Reference<G> {
    /// The world that `snapshot` holds at the start of `tick`.
    pub fn new(
        model: Arc<Model<G>>,
        tick: Tick,
        snapshot: &Snapshot,
    ) -> Result<Self, ReferenceError> {
        let unreadable = |id| move |reason| ReferenceError::Unreadable { id, reason };
        let mut entities = BTreeMap::new();
        for record in &snapshot.entities {
            let entity = model.entity(record).map_err(unreadable(record.id))?;
            if entities.insert(record.id, entity).is_some() {
                return Err(ReferenceError::Doubled { id: record.id, tick });
            }
        }
        let messages = snapshot.messages.iter();
        let messages =
            messages.map(|record| model.read_message(record).map_err(unreadable(record.head.to)));
        let messages = messages.collect::<Result<_, _>>()?;
        let stepper = Stepper::new(model.clone());
        Ok(Self {
            stepper,
            model,
            tick,
            entities,
            messages,
            emits: Vec::new(),
            incidents: Vec::new(),
            globals: snapshot.globals.clone(),
            telemetry: Telemetry::default(),
            watched: None,
            trace: None,
        })
    }

    /// The tick that [`step`](Self::step) computes next.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// In the order of their ids.
    pub fn entities(&self) -> impl Iterator<Item = &Entity<G>> {
        self.entities.values()
    }

    pub fn entity(&self, id: EntityId) -> Option<&Entity<G>> {
        self.entities.get(&id)
    }

    /// What the last tick emitted, and where.
    pub fn emits(&self) -> &[(Pos, Bytes)] {
        &self.emits
    }

    /// What went wrong in the last tick, and the key of the entity that it happened to.
    pub fn incidents(&self) -> &[(Option<Key>, Incident)] {
        &self.incidents
    }

    /// What the last tick logged and counted.
    pub fn telemetry(&self) -> &Telemetry {
        &self.telemetry
    }

    /// Has the next ticks leave a [trace](Self::take_trace) of this entity's step.
    pub fn watch(&mut self, id: Option<EntityId>) {
        (self.watched, self.trace) = (id, None);
    }

    pub fn take_trace(&mut self) -> Option<Trace> {
        self.trace.take()
    }

    pub fn globals(&self) -> &Globals {
        &self.globals
    }

    /// Takes the revision that is journaled for the next tick.
    pub fn revise(&mut self, revision: &Revision) {
        self.globals.revise(revision);
    }

    /// Entities are in the order of their ids, and messages in that of `(from, n)`.
    pub fn snapshot(&self) -> Snapshot {
        let mut messages: Vec<_> =
            self.messages.iter().map(|each| self.model.message_record(each)).collect();
        messages.sort_by_key(|record| (record.head.from, record.head.n));
        Snapshot {
            entities: self.entities().map(|each| self.model.entity_record(each)).collect(),
            messages,
            globals: self.globals.clone(),
        }
    }

    /// Where a passenger from the store must arrive in the next tick, if its carrier is here.
    pub fn berth(&self, attachment: Attachment) -> Option<Pos> {
        let grid =
            Grid::new(self.entities.values().collect(), self.model.rules().reach, &self.globals);
        self.model.berth(&grid, attachment)
    }

    /// Computes one tick from the journals of rectangles that do not overlap.
    pub fn step(
        &mut self,
        journals: &[(Rect, &TickJournal)],
    ) -> Result<TickResult, ReferenceError> {
        let _uncached = Uncached::begin();
        let mut messages: Map<EntityId, Vec<Message<G::Msg>>> = Map::default();
        let rules = self.model.rules();
        for message in self.messages.drain(..) {
            if !message.is_broadcast() {
                messages.entry(message.head.to).or_default().push(message);
                continue;
            }
            for entity in self.entities.values().filter(|entity| message.reaches(entity, rules)) {
                messages.entry(entity.id).or_default().push(message.clone());
            }
        }
        let holds = |rect: &Rect, entity: &Entity<G>| rect.contains(rules.sites().of(entity.pos));
        let mut items: Map<EntityId, Vec<Item>> = Map::default();
        for (rect, journal) in journals {
            for offer in &journal.offers {
                if self.entities.get(&offer.to).is_some_and(|entity| holds(rect, entity)) {
                    items.entry(offer.to).or_default().push(offer.item.clone());
                }
            }
        }

        let grid =
            Grid::new(self.entities.values().collect(), self.model.rules().reach, &self.globals);
        let mut steps = Vec::new();
        for entity in self.entities.values() {
            let inbox = Inbox {
                messages: messages.get(&entity.id).map_or(&[], Vec::as_slice),
                items: items.get(&entity.id).map_or(&[], Vec::as_slice),
                skipped: journals
                    .iter()
                    .any(|(rect, journal)| journal.skipped && holds(rect, entity)),
                closing: journals.iter().any(|(_, it)| it.closings.contains(&entity.pos.layer)),
            };
            if self.watched == Some(entity.id) {
                self.trace = Trace::of(&self.model, self.tick, entity, &inbox, &grid);
            }
            steps.extend(
                self.stepper.step(self.tick, entity, &inbox, &grid).map(|step| (entity.id, step)),
            );
        }

        let (mut born, mut outputs) = (Vec::new(), Vec::new());
        let arrivals =
            journals.iter().flat_map(|(_, it)| it.arrivals.iter().zip(repeat(&it.offers)));
        for (arrival, offers) in arrivals {
            if self.entities.contains_key(&arrival.id) {
                return Err(ReferenceError::Doubled { id: arrival.id, tick: self.tick });
            }
            match self.model.admit(arrival, offers) {
                Ok(entity) => born.push(entity),
                Err(output) => outputs.push(*output),
            }
        }
        self.emits.clear();
        self.incidents.clear();
        self.telemetry = Telemetry::default();
        for (id, step) in steps {
            let before = match step.after {
                Some(after) => self.entities.insert(id, after),
                None => self.entities.remove(&id),
            };
            if let Some((effects, before)) = step.effects.zip(before) {
                self.emits.extend(effects.emits.into_iter().map(|payload| (before.pos, payload)));
                let key = || before.keyed.as_ref().map(|keyed| keyed.key.clone());
                self.incidents.extend(effects.incidents.into_iter().map(|each| (key(), each)));
                self.telemetry.add(self.tick, &before, &effects.notes);
                self.messages.extend(effects.messages);
                born.extend(effects.spawns);
                outputs.extend(effects.outputs);
            }
        }
        for entity in born {
            if let Some(twin) = self.entities.insert(entity.id, entity) {
                return Err(ReferenceError::Doubled { id: twin.id, tick: self.tick });
            }
        }

        outputs.sort_by_key(|output| (output.from, output.n));
        let hashes = self.entities.values().map(|entity| entity.hash);
        let hashes = hashes.chain(self.messages.iter().map(|message| message.hash));
        let hash = hashes.chain(outputs.iter().map(Output::hash)).fold(0, u64::wrapping_add);
        self.tick += 1;
        Ok(TickResult { hash, outputs })
    }
}

/// Squares as wide as `reach`, filled anew in each tick that has a query.
struct Grid<'a, G: Game> {
    /// In the order of their ids.
    entities: Vec<&'a Entity<G>>,
    squares: OnceCell<Squares>,
    side: i64,
    globals: &'a Globals,
}

/// Each square is a list of entities, by their indices.
struct Squares {
    first: Map<(u32, i32, i32), u32>,
    next: Vec<Option<u32>>,
}

impl<'a, G: Game> Grid<'a, G> {
    fn new(entities: Vec<&'a Entity<G>>, reach: u32, globals: &'a Globals) -> Self {
        Self { entities, squares: OnceCell::new(), side: i64::from(reach), globals }
    }

    fn members(&self, layer: u32, x: i64, y: i64) -> impl Iterator<Item = u32> {
        let Squares { first, next } = self.squares.get_or_init(|| {
            let mut first = Map::default();
            first.reserve(self.entities.len());
            let square = |at: i32| (i64::from(at) / self.side) as i32;
            let next = self.entities.iter().zip(0..).map(|(entity, index)| {
                let Pos { layer, x, y, .. } = entity.pos;
                first.insert((layer, square(x), square(y)), index)
            });
            Squares { next: next.collect(), first }
        });
        let start = first.get(&(layer, x as i32, y as i32)).copied();
        successors(start, |&index| next[index as usize])
    }
}

impl<G: Game> Surroundings<G> for Grid<'_, G> {
    fn scan(&self, centre: Pos, radius: u32, found: &mut dyn FnMut(u32, EntityId, Pos)) {
        let span = |middle: i32| {
            let (middle, radius) = (i64::from(middle), i64::from(radius));
            (middle - radius) / self.side..=(middle + radius) / self.side
        };
        for y in span(centre.y) {
            for x in span(centre.x) {
                for index in self.members(centre.layer, x, y) {
                    let entity = self.entities[index as usize];
                    if centre.within(radius, entity.pos) {
                        found(index, entity.id, entity.pos);
                    }
                }
            }
        }
    }

    fn resolve(&self, handle: u32) -> Neighbor<'_, G> {
        let entity = self.entities[handle as usize];
        Neighbor::new(entity.id, entity.pos, &entity.public).with_spatial(entity.spatial.as_deref())
    }

    fn find(&self, id: EntityId) -> Option<Neighbor<'_, G>> {
        let index = self.entities.binary_search_by_key(&id, |entity| entity.id).ok()?;
        Some(self.resolve(index as u32))
    }

    fn globals(&self) -> &Globals {
        self.globals
    }
}
