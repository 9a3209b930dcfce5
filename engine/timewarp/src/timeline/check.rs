//! The determinism check: each step of a committed tick runs again, from serialised copies.
//!
//! The copies are what another machine would hold, and they expose hash orders and skipped fields.
//! The commit comes a few ticks after the first run, and that exposes clocks.

use std::cell::OnceCell;

use gamegrid_world::{
    EntityId, Game, Neighbor, Pos, Surroundings,
    collections::Map,
    difference::{self, entity_json, message_json, stored_json},
    entity::Entity,
    output::OutputKind,
    step::{Effects, Inbox, Model, Stepper},
};
use serde_json::{Value, json};

use super::Timeline;
use crate::history::{Moment, Origin, Outcome};

impl<G: Game> Timeline<G> {
    /// Checks the tick that was just committed. The error is for the game's author.
    pub fn check(&self) -> Result<(), String> {
        let (tick, history, model) = (self.committed, &self.history, &*self.model);
        let publics = history.slots().map(|slot| (history.id(slot), OnceCell::new())).collect();
        let world = Copies { model, moment: Moment { history, tick }, publics };
        let mut stepper = Stepper::new(self.model.clone());
        for version in self.logs[0].made.iter().map(|&id| &history[id]) {
            let before = history.older(version).and_then(|older| older.outcome.body.whole());
            let Some(before) = before.filter(|_| version.outcome.origin == Origin::Step) else {
                continue;
            };
            self.probe.hand(0).enter(before.id);
            let checked = self.repeat(&mut stepper, &world, before, &version.outcome);
            self.probe.hand(0).leave();
            checked.map_err(|finding| {
                let name = match &before.keyed {
                    Some(keyed) => format!("`{}` (id {})", keyed.key, before.id),
                    None => before.id.to_string(),
                };
                format!("the entity {name} is not deterministic at tick {tick}: {finding}")
            })?;
        }
        Ok(())
    }

    fn repeat(
        &self,
        stepper: &mut Stepper<G>,
        world: &Copies<'_, G>,
        before: &Entity<G>,
        first: &Outcome<G>,
    ) -> Result<(), String> {
        let (model, log) = (&*self.model, &self.logs[0]);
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
        let items = log.items.get(&before.id).map_or(&[][..], Vec::as_slice);
        let inbox = Inbox { messages: &messages, items, skipped: log.skipped };
        let second = stepper.step(self.committed, &copy, &inbox, world);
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

const STEP_CAUSES: &str = "look for game code that iterates a HashMap or HashSet, reads the clock, \
    a static or a random source other than Ctx::random, or relies on a #[serde(skip)] field";
const COPY_CAUSES: &str = "replace a HashMap or HashSet by a BTreeMap or BTreeSet, and let the type \
    deserialise to exactly what it serialises";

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
        let Effects { messages, spawns, outputs, emits } = self.1;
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
    publics: Map<EntityId, OnceCell<Option<G::Public>>>,
}

impl<G: Game> Copies<'_, G> {
    fn copied<'a>(&'a self, Neighbor { id, pos, public, .. }: Neighbor<'a, G>) -> Neighbor<'a, G> {
        let copy = self.publics[&id].get_or_init(|| self.model.stored(public).decode().ok());
        Neighbor::new(id, pos, copy.as_ref().unwrap_or(public))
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
}

#[cfg(test)]
mod tests;
