//! The determinism check: steps of a tick that is about to commit run again, from serialised copies.
//!
//! The copies are what another machine would hold, and they expose hash orders and skipped fields.
//! The commit comes some time after the first run, and that exposes clocks.

use gamegrid_world::{
    EntityId, Game, Neighbor, Pos, Surroundings,
    collections::Map,
    difference::{self, entity_json, message_json, stored_json},
    digest,
    entity::Entity,
    globals::Globals,
    output::OutputKind,
    step::{Effects, Inbox, Model, Stepper},
};
use serde_json::{Value, json};

use super::Timeline;
use crate::advice;
use crate::history::{Moment, Origin, Outcome, Slot};

/// Which steps of a tick to check.
#[derive(Clone, Copy)]
pub enum Steps {
    All,
    /// A few of any kind, as many that had input or mail, and as many that had messages.
    Sample,
}

/// A sample grows by one of each kind for this many steps.
const STEPS_PER_SAMPLED: usize = 512;

impl<G: Game> Timeline<G> {
    /// Whether the next tick to commit has inputs, mail or messages.
    pub fn next_has_events(&self) -> bool {
        !self.logs[1].items.is_empty() || !self.logs[1].inbox.is_empty()
    }

    /// Checks the next tick to commit, which must be repaired. The error is for the game's author.
    pub fn check(&mut self, steps: Steps) -> Result<(), String> {
        let slots = self.choose(steps);
        let (tick, history, model) = (self.committed + 1, &self.history, &*self.model);
        let mut world = Copies { model, moment: Moment { history, tick }, publics: Map::default() };
        let mut stepper = Stepper::new(self.model.clone());
        for slot in slots {
            let made = history.exactly(slot, tick + 1).map(|version| &version.outcome);
            let first = made.filter(|outcome| outcome.origin == Origin::Step);
            let Some((before, first)) = history.owned(slot, tick).zip(first) else { continue };
            self.counters.steps_checked += 1;
            if self.advice.is_none() {
                let advise = || first.body.whole().and_then(advice::on_state);
                self.advice = self.probe.watch(before.id, tick, advise);
            }
            if let Some(range) = first.reading.range(model.rules().reach) {
                world.copy_around(before.pos, range);
            }
            let repeat = || self.repeat(&mut stepper, &world, before, first);
            self.probe.watch(before.id, tick, repeat).map_err(|finding| {
                let name = match &before.keyed {
                    Some(keyed) => format!("`{}` (id {})", keyed.key, before.id),
                    None => before.id.to_string(),
                };
                format!("the entity {name} is not deterministic at tick {tick}: {finding}")
            })?;
        }
        Ok(())
    }

    fn choose(&self, steps: Steps) -> Vec<Slot> {
        let (history, log) = (&self.history, &self.logs[1]);
        let Steps::Sample = steps else {
            return log.made.iter().map(|&id| history[id].slot).collect();
        };
        let (count, draw) =
            (1 + log.made.len() / STEPS_PER_SAMPLED, digest::words(&[self.committed]));
        let with_events =
            pick(log.items.keys(), count, draw).chain(pick(log.inbox.keys(), count, draw));
        let any = pick(log.made.iter(), count, draw).map(|&id| history[id].slot);
        let mut slots: Vec<_> = with_events.filter_map(|&id| history.find(id)).chain(any).collect();
        slots.dedup();
        slots
    }

    fn repeat(
        &self,
        stepper: &mut Stepper<G>,
        world: &Copies<'_, G>,
        before: &Entity<G>,
        first: &Outcome<G>,
    ) -> Result<(), String> {
        let (model, log) = (&*self.model, &self.logs[1]);
        let copy = copy_of(model, before)?;
        // These may sleep for ever, and take no step that would copy them.
        let spawns = first.effects.iter().flat_map(|effects| &effects.spawns);
        for entity in first.body.whole().into_iter().chain(spawns) {
            copy_of(model, entity)?;
        }
        let messages = log.inbox.get(&before.id).into_iter().flatten().map(|message| {
            let record = model.message_record(message);
            let copy = model.read_message(&record).map_err(unreadable)?;
            if copy.hash == message.hash {
                return Ok(copy);
            }
            Err(changed(&message_json(&record), &message_json(&model.message_record(&copy))))
        });
        let messages = messages.collect::<Result<Vec<_>, _>>()?;
        let items = log.items.get(&before.id).map_or(&[][..], |items| items);
        let closing = log.areas.closes(before.pos.layer);
        let inbox = Inbox { messages: &messages, items, skipped: log.skipped, closing };
        let second = stepper.step(self.committed + 1, &copy, &inbox, world);
        let second = second.expect("the engine alone decides whether an entity steps");

        let none = Effects::default();
        let first = Run(first.body.whole(), first.effects.as_deref().unwrap_or(&none));
        let second = Run(second.after.as_ref(), second.effects.as_deref().unwrap_or(&none));
        if first.hashes().eq(second.hashes()) && first.1.emits == second.1.emits {
            return Ok(());
        }
        let what = describe(&first.json(model), &second.json(model));
        Err(format!("when its step runs again, {what}\nhelp: {STEP_CAUSES}"))
    }
}

/// About `count` items, evenly spread from a place that `draw` chooses.
fn pick<T>(
    items: impl ExactSizeIterator<Item = T>,
    count: usize,
    draw: u64,
) -> impl Iterator<Item = T> {
    let stride = items.len().div_ceil(count).max(1);
    items.skip((draw % stride as u64) as usize).step_by(stride)
}

const STEP_CAUSES: &str = "look for game code that iterates a HashMap or HashSet, reads the clock, \
    a static or a random source other than Ctx::random, or relies on a #[serde(skip)] field";
const COPY_CAUSES: &str = "replace a HashMap or HashSet by a BTreeMap or BTreeSet, and let the type \
    deserialise to exactly what it serialises, and keep Mutexes and atomics out of it";

/// What one run of a step came to.
struct Run<'a, G: Game>(Option<&'a Entity<G>>, &'a Effects<G>);

impl<G: Game> Run<'_, G> {
    fn hashes(&self) -> impl Iterator<Item = u64> {
        let entities = self.0.into_iter().chain(&self.1.spawns);
        entities.flat_map(|entity| [entity.hash, entity.public_hash]).chain([self.1.hash()])
    }

    fn json(&self, model: &Model<G>) -> Value {
        let entity = |entity: &Entity<G>| {
            let mut json = entity_json(&model.entity_record(entity));
            json["public"] = stored_json(&model.stored(&entity.public));
            json
        };
        let Effects { messages, spawns, outputs, emits, incidents: _, notes: _ } = self.1;
        let mut json = self.0.map_or_else(|| json!({}), entity);
        json["sent"] = messages.iter().map(|it| message_json(&model.message_record(it))).collect();
        json["spawns"] = spawns.iter().map(entity).collect();
        json["outputs"] = outputs.iter().map(|output| output_json(&output.kind)).collect();
        json["emits"] = emits.iter().map(|emit| emit.escape_ascii().to_string()).collect();
        json
    }
}

fn output_json(kind: &OutputKind) -> Value {
    match kind {
        OutputKind::Post { to, msg, at_unix_ms, .. } => {
            json!({ "post": { "to": to, "msg": stored_json(msg), "at_unix_ms": at_unix_ms } })
        }
        OutputKind::Parked { pos, state, teleport, .. } => {
            json!({ "park": { "state": stored_json(state), "pos": pos, "teleport": teleport } })
        }
        OutputKind::SetAside { reason, .. } => json!({ "failure": reason }),
        other => json!(other),
    }
}

fn copy_of<G: Game>(model: &Model<G>, entity: &Entity<G>) -> Result<Entity<G>, String> {
    let record = model.entity_record(entity);
    let copy = model.entity(&record).map_err(unreadable)?;
    if copy.hash == entity.hash {
        return Ok(copy);
    }
    Err(changed(&entity_json(&record), &entity_json(&model.entity_record(&copy))))
}

fn unreadable(reason: String) -> String {
    format!("{reason}\nhelp: let the type deserialise from what it serialises")
}

fn changed(original: &Value, copy: &Value) -> String {
    format!(
        "when it is serialised and read back, {}\nhelp: {COPY_CAUSES}",
        describe(original, copy)
    )
}

fn describe(first: &Value, second: &Value) -> String {
    let Some(found) = difference::of_values("", first, second) else {
        return "it differs in bits that JSON does not show, such as the sign of a zero".into();
    };
    let how = if found.only_order { "changes its order" } else { "changes" };
    format!("`{}` {how} from {} to {}", found.field, found.left, found.right)
}

/// The neighbors, with their public parts as they would come across a border.
struct Copies<'a, G: Game> {
    model: &'a Model<G>,
    moment: Moment<'a, G>,
    publics: Map<EntityId, Option<G::Public>>,
}

impl<G: Game> Copies<'_, G> {
    fn copy_around(&mut self, centre: Pos, radius: u32) {
        let Self { model, moment, publics } = self;
        moment.scan(centre, radius, &mut |handle, id, _| {
            let copy = || model.stored(moment.resolve(handle).public).decode().ok();
            publics.entry(id).or_insert_with(copy);
        });
    }

    fn copied<'a>(&'a self, mut neighbor: Neighbor<'a, G>) -> Neighbor<'a, G> {
        let copy = self.publics.get(&neighbor.id).and_then(Option::as_ref);
        neighbor.public = copy.unwrap_or(neighbor.public);
        neighbor
    }
}

impl<G: Game> Surroundings<G> for Copies<'_, G> {
    fn scan(&self, centre: Pos, radius: u32, found: &mut dyn FnMut(u32, EntityId, Pos)) {
        self.moment.scan(centre, radius, found);
    }

    fn resolve(&self, handle: u32) -> Neighbor<'_, G> {
        self.copied(self.moment.resolve(handle))
    }

    fn find(&self, id: EntityId) -> Option<Neighbor<'_, G>> {
        self.moment.find(id).map(|neighbor| self.copied(neighbor))
    }

    fn globals(&self) -> &Globals {
        self.moment.globals()
    }
}

#[cfg(test)]
mod tests;
