//! One step in words, for `replay`: what came to the entity, and what it sent.

use std::sync::Arc;

use gamegrid_schema::Channel;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Effects, Inbox, Model, Stepper};
use crate::{
    Event, Game, Surroundings, Tick,
    difference::stored_json,
    entity::Entity,
    guard::guarded,
    journal::{Item, Letter},
    output::OutputKind,
    route::Route,
    telemetry::Note,
};

/// Each item is a JSON object with a `type`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    pub events: Vec<Value>,
    pub sent: Vec<Value>,
}

impl Trace {
    /// Takes the step once more, on a stepper of its own. `None` if nothing happens to the entity.
    pub(crate) fn of<G: Game>(
        model: &Arc<Model<G>>,
        tick: Tick,
        me: &Entity<G>,
        inbox: &Inbox<'_, G>,
        world: &dyn Surroundings<G>,
    ) -> Option<Self> {
        let mut stepper = Stepper::new(model.clone());
        let effects = stepper.step(tick, me, inbox, world)?.effects.unwrap_or_default();
        let told = stepper.events.iter().map(|it| event(model, it));
        let mut events: Vec<_> =
            intervention(me, inbox, &effects).into_iter().chain(told).collect();
        // An erased entity is told nothing.
        if events.first().is_some_and(|first| first["type"] == "erase") {
            events.truncate(1);
        }
        let incidents = effects.incidents.iter();
        events.extend(incidents.map(|it| json!({ "type": "incident", "what": it.to_string() })));
        Some(Self { events, sent: sent(model, &effects) })
    }
}

/// The operator's edit or erasure that the step has read, which is no event for the game.
fn intervention<G: Game>(
    me: &Entity<G>,
    inbox: &Inbox<'_, G>,
    effects: &Effects<G>,
) -> Option<Value> {
    let OutputKind::Read { through, .. } = effects.outputs.first()?.kind else { return None };
    let offered = inbox.items.iter().filter_map(|item| match item {
        Item::Mail(mail) => Some(mail),
        _ => None,
    });
    let mut letters = me.backlog.iter().flat_map(|backlog| &backlog.mail).chain(offered);
    match &letters.find(|mail| mail.seq == through)?.letter {
        Letter::Put(edit) => {
            Some(json!({ "type": "edit", "sets_state": edit.state.is_some(), "pos": edit.pos }))
        }
        Letter::Erase => Some(json!({ "type": "erase" })),
        _ => None,
    }
}

fn event<G: Game>(model: &Model<G>, event: &Event<G::Msg>) -> Value {
    match event {
        Event::Started => json!({ "type": "started" }),
        Event::Detached { carrier } => {
            json!({ "type": "detached", "carrier": carrier.to_string() })
        }
        Event::Hit { target, msg, .. } => {
            json!({ "type": "hit", "target": target.to_string(), "msg": value(model, msg) })
        }
        Event::InstanceClosed => json!({ "type": "instance-closed" }),
        Event::Message { from, msg } => {
            json!({ "type": "message", "from": from.to_string(), "msg": value(model, msg) })
        }
        Event::Input(input) => {
            json!({ "type": "input", "input": typed::<G>(Channel::Input, "", input.bytes()) })
        }
        Event::Joined { claims, .. } => {
            json!({ "type": "joined", "claims": raw(claims.as_bytes()) })
        }
        Event::Left => json!({ "type": "left" }),
        Event::Disconnected => json!({ "type": "disconnected" }),
        Event::Resumed => json!({ "type": "resumed" }),
        Event::Mail { from, msg, .. } => {
            json!({ "type": "mail", "from": from, "msg": value(model, msg) })
        }
        Event::Reply { call, result: Ok(body) } => {
            json!({ "type": "reply", "call": call.to_string(), "body": raw(body) })
        }
        Event::Reply { call, result: Err(error) } => {
            json!({ "type": "reply", "call": call.to_string(), "error": error })
        }
        Event::Admin { text, .. } => json!({ "type": "admin", "text": text }),
    }
}

fn sent<G: Game>(model: &Model<G>, effects: &Effects<G>) -> Vec<Value> {
    let messages = effects.messages.iter().filter_map(|message| {
        let (to, msg) = (message.head.to.to_string(), value(model, &message.msg));
        Some(match message.route.as_deref() {
            None | Some(Route::Shot) => json!({ "type": "message", "to": to, "msg": msg }),
            Some(Route::Area { radius, .. }) => {
                json!({ "type": "broadcast", "radius": radius, "msg": msg })
            }
            Some(Route::Ray { to, .. }) => json!({ "type": "shot", "to": to, "msg": msg }),
            Some(Route::Echo { .. }) => return None,
        })
    });
    let spawns = effects.spawns.iter().map(|child| {
        let (id, state) = (child.id.to_string(), value(model, &child.state));
        json!({ "type": "spawn", "id": id, "pos": child.pos, "state": state })
    });
    let outputs = effects.outputs.iter().filter_map(|it| output::<G>(&it.kind));
    let emits = effects.emits.iter();
    let emits =
        emits.map(|it| json!({ "type": "emit", "emit": typed::<G>(Channel::Emit, "", it) }));
    let lines = effects.notes.iter().filter_map(|note| match note {
        Note::Line(_, text) => Some(json!({ "type": "log", "text": text })),
        Note::Count(..) => None,
    });
    messages.chain(spawns).chain(outputs).chain(emits).chain(lines).collect()
}

/// `None` for the engine's own bookkeeping.
fn output<G: Game>(kind: &OutputKind) -> Option<Value> {
    Some(match kind {
        OutputKind::Post { to, msg, at_unix_ms, .. } => {
            json!({ "type": "post", "to": to, "msg": stored_json(msg), "at_unix_ms": at_unix_ms })
        }
        OutputKind::Call { call, service, payload, .. } => {
            let call = call.to_string();
            json!({ "type": "call", "call": call, "service": service, "payload": raw(payload) })
        }
        OutputKind::Publish { topic, payload } | OutputKind::Retain { topic, payload } => {
            let payload = typed::<G>(Channel::Topic, topic, payload);
            json!({ "type": "publish", "topic": topic, "payload": payload })
        }
        OutputKind::Parked { pos, teleport: true, .. } => json!({ "type": "teleport", "to": pos }),
        OutputKind::Parked { .. } => json!({ "type": "park" }),
        OutputKind::CloseInstance { layer } => json!({ "type": "close-instance", "layer": layer }),
        OutputKind::SetAside { reason, .. } => json!({ "type": "set-aside", "reason": reason }),
        OutputKind::Undeliverable { reason, .. } => {
            json!({ "type": "undeliverable", "reason": reason })
        }
        OutputKind::SetValue { name, json } => {
            json!({ "type": "set-value", "name": name, "value": raw(json.as_bytes()) })
        }
        OutputKind::Kick { reason, .. } => json!({ "type": "kick", "reason": reason }),
        OutputKind::Answer { result: Ok(text), .. } => json!({ "type": "answer", "text": text }),
        OutputKind::Answer { result: Err(why), .. } => json!({ "type": "refusal", "reason": why }),
        _ => return None,
    })
}

fn value<G: Game>(model: &Model<G>, value: &impl Serialize) -> Value {
    stored_json(&model.stored(value))
}

/// `{NAME: value}` if the game has declared the payload's type.
fn typed<G: Game>(channel: Channel, topic: &str, payload: &[u8]) -> Value {
    let decoded = guarded(|| Ok(gamegrid_schema::to_json(G::SCHEMA, channel, topic, payload)));
    decoded.ok().flatten().unwrap_or_else(|| raw(payload))
}

/// JSON as it is, else a text, else a list of numbers.
fn raw(bytes: &[u8]) -> Value {
    let is_plain = |text: &&str| !text.contains(|it: char| it.is_control() && !it.is_whitespace());
    let text = || str::from_utf8(bytes).ok().filter(is_plain).map(Value::from);
    serde_json::from_slice(bytes).ok().or_else(text).unwrap_or_else(|| bytes.into())
}
