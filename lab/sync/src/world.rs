//! A part of the world that can be copied and stepped alone, for models and counterfactuals.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use gamegrid_world::{
    EntityId, Neighbor, Pos, Surroundings, Tick,
    entity::{Entity, Message, Snapshot},
    globals::Globals,
    journal::Item,
    step::{Inbox, Model, Stepper},
};

use crate::game::{Command, Kind, Meadow};

/// Entities at the start of a tick. The meadow neither spawns nor ends any.
#[derive(Clone)]
pub struct World {
    pub model: Arc<Model<Meadow>>,
    pub tick: Tick,
    pub entities: Vec<Entity<Meadow>>,
    pub messages: Vec<Message<()>>,
}

/// An entity as others see it.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub id: EntityId,
    pub pos: Pos,
    pub kind: Kind,
}

/// The inputs of one tick, in order.
pub type Commands = Vec<(EntityId, Command)>;

impl World {
    pub fn new(model: &Arc<Model<Meadow>>, tick: Tick, snapshot: &Snapshot) -> Result<Self> {
        let entities = snapshot.entities.iter().map(|record| model.entity(record));
        let messages = snapshot.messages.iter().map(|record| model.read_message(record));
        Ok(Self {
            model: model.clone(),
            tick,
            entities: entities.collect::<Result<_, _>>().map_err(|reason| anyhow!(reason))?,
            messages: messages.collect::<Result<_, _>>().map_err(|reason| anyhow!(reason))?,
        })
    }

    /// A copy with only some of the entities.
    pub fn part(&self, keeps: impl Fn(&Entity<Meadow>) -> bool) -> Self {
        let entities = self.entities.iter().filter(|entity| keeps(entity)).cloned().collect();
        Self {
            model: self.model.clone(),
            tick: self.tick,
            entities,
            messages: self.messages.clone(),
        }
    }

    pub fn entity(&self, id: EntityId) -> Option<&Entity<Meadow>> {
        self.entities.iter().find(|entity| entity.id == id)
    }

    pub fn fencers(&self) -> impl Iterator<Item = &Entity<Meadow>> {
        self.entities.iter().filter(|entity| entity.public == Kind::Fencer)
    }

    /// Computes a tick in which the entities also see `mirrors`, and returns the steps that it took.
    pub fn step(&mut self, commands: &[(EntityId, Command)], mirrors: &[Sighting]) -> u64 {
        let own = self.entities.iter().map(Sighting::of);
        let scene = Scene(own.chain(mirrors.iter().copied()).collect());
        let mail = std::mem::take(&mut self.messages);
        let (mut stepper, mut steps) = (Stepper::new(self.model.clone()), 0);
        for entity in &mut self.entities {
            let messages: Vec<_> =
                mail.iter().filter(|message| message.head.to == entity.id).cloned().collect();
            let items = items(entity, commands);
            let inbox =
                Inbox { messages: &messages, items: &items, skipped: false, closing: false };
            if let Some(stepped) = stepper.step(self.tick, entity, &inbox, &scene) {
                *entity = stepped.after.expect("nothing leaves the meadow");
                self.messages.extend(stepped.effects.into_iter().flat_map(|it| it.messages));
                steps += 1;
            }
        }
        self.tick += 1;
        steps
    }

    /// How many of this world's entities are missing from `other`, or differ there.
    pub fn differences(&self, other: &Self) -> usize {
        let is_twin = |a: &Entity<Meadow>, b: &Entity<Meadow>| a.pos == b.pos && a.state == b.state;
        let differs = |&entity: &&Entity<Meadow>| {
            !other.entity(entity.id).is_some_and(|twin| is_twin(entity, twin))
        };
        self.entities.iter().filter(differs).count()
    }

    /// The size of its entities as in a checkpoint, which is how a zone's history is measured.
    pub fn bytes(&self) -> usize {
        let size = |entity| gamegrid_contract::encode(&self.model.entity_record(entity)).len();
        self.entities.iter().map(size).sum()
    }
}

/// The entity's commands, numbered as its next inputs.
pub fn items(entity: &Entity<Meadow>, commands: &[(EntityId, Command)]) -> Vec<Item> {
    let Some(keyed) = &entity.keyed else { return Vec::new() };
    let own = commands.iter().filter(|(player, _)| *player == entity.id);
    own.zip(keyed.input_seq + 1..)
        .map(|((_, command), seq)| Item::Input { login: keyed.login, seq, input: command.input() })
        .collect()
}

impl Sighting {
    pub fn of(entity: &Entity<Meadow>) -> Self {
        Self { id: entity.id, pos: entity.pos, kind: entity.public }
    }
}

struct Scene(Vec<Sighting>);

impl Surroundings<Meadow> for Scene {
    fn scan(&self, centre: Pos, radius: u32, found: &mut dyn FnMut(u32, EntityId, Pos)) {
        for (handle, each) in self.0.iter().enumerate() {
            if centre.within(radius, each.pos) {
                found(handle as u32, each.id, each.pos);
            }
        }
    }

    fn globals(&self) -> &Globals {
        Globals::none()
    }

    fn resolve(&self, handle: u32) -> Neighbor<'_, Meadow> {
        let each = &self.0[handle as usize];
        Neighbor::new(each.id, each.pos, &each.kind)
    }

    fn find(&self, id: EntityId) -> Option<Neighbor<'_, Meadow>> {
        Some(self.resolve(self.0.iter().position(|each| each.id == id)? as u32))
    }
}
