//! Finds the first entity and field in which the store and the replay differ.

use gamegrid_world::{
    Stored, Tick,
    entity::{EntityRecord, MessageRecord, Snapshot},
};
use serde::Serialize;
use serde_json::{Value, json};

use super::Mismatch;
use crate::to_json;

pub(super) struct Difference {
    pub field: String,
    pub stored: String,
    pub replayed: String,
}

pub(super) fn of_snapshots(tick: Tick, stored: &Snapshot, replayed: &Snapshot) -> Option<Mismatch> {
    let (entity, found) = match first_unequal(&stored.entities, &replayed.entities, |each| each.id)
    {
        Some(id) => {
            let find = |world: &Snapshot| -> Vec<_> {
                world.entities.iter().filter(|each| each.id == id).map(entity_json).collect()
            };
            match (&find(stored)[..], &find(replayed)[..]) {
                ([stored], [replayed]) => (id, walk("", stored, replayed)),
                (stored, replayed) => (id, of_values("copies", &stored.len(), &replayed.len())),
            }
        }
        None => {
            let name = |message: &MessageRecord| (message.head.from, message.head.n);
            let (from, n) = first_unequal(&stored.messages, &replayed.messages, name)?;
            let find = |world: &Snapshot| -> Vec<_> {
                let named = world.messages.iter().filter(|each| name(each) == (from, n));
                named.map(message_json).collect()
            };
            (from, of_values("sent", &find(stored), &find(replayed)))
        }
    };
    let checkpoint = format!("the checkpoint of tick {tick}");
    Some(match found {
        Some(Difference { field, stored, replayed }) => {
            let what = format!("{checkpoint} has {stored}, and the replay has {replayed}");
            Mismatch::new(tick, what).of(entity).at(field)
        }
        None => Mismatch::new(tick, format!("{checkpoint} has it in other bytes")).of(entity),
    })
}

pub(super) fn of_values<T: Serialize>(path: &str, stored: &T, replayed: &T) -> Option<Difference> {
    walk(path, &json!(stored), &json!(replayed))
}

/// The least name under which two lists, each sorted by name, differ.
pub(super) fn first_unequal<T: PartialEq, N: Ord>(
    left: &[T],
    right: &[T],
    name: impl Fn(&T) -> N,
) -> Option<N> {
    let equal = left.iter().zip(right).take_while(|(left, right)| left == right).count();
    [left.get(equal), right.get(equal)].into_iter().flatten().map(name).min()
}

const MAX_SHOWN_CHARS: usize = 120;

fn walk(path: &str, stored: &Value, replayed: &Value) -> Option<Difference> {
    let child = |path: String, stored: Option<&Value>, replayed: Option<&Value>| match stored
        .zip(replayed)
    {
        Some((stored, replayed)) => walk(&path, stored, replayed),
        None => Some(Difference { field: path, stored: show(stored), replayed: show(replayed) }),
    };
    match (stored, replayed) {
        (Value::Object(stored), Value::Object(replayed)) => {
            let dot = if path.is_empty() { "" } else { "." };
            let mut names = stored.keys().chain(replayed.keys());
            names.find_map(|name| {
                child(format!("{path}{dot}{name}"), stored.get(name), replayed.get(name))
            })
        }
        (Value::Array(stored), Value::Array(replayed)) => (0..stored.len().max(replayed.len()))
            .find_map(|index| {
                child(format!("{path}[{index}]"), stored.get(index), replayed.get(index))
            }),
        _ => (stored != replayed).then(|| Difference {
            field: path.into(),
            stored: show(Some(stored)),
            replayed: show(Some(replayed)),
        }),
    }
}

fn show(value: Option<&Value>) -> String {
    value
        .map_or("nothing".into(), |value| value.to_string().chars().take(MAX_SHOWN_CHARS).collect())
}

fn entity_json(entity: &EntityRecord) -> Value {
    let EntityRecord { id: _, pos, state, wake, fresh, keyed, messages, mail } = entity;
    let messages: Vec<_> = messages.iter().map(message_json).collect();
    json!({
        "state": stored_json(state), "pos": pos, "wake": wake, "fresh": fresh, "keyed": keyed,
        "messages": messages, "mail": mail,
    })
}

fn message_json(MessageRecord { head, msg }: &MessageRecord) -> Value {
    json!({ "to": head.to.to_string(), "at": head.at, "msg": stored_json(msg) })
}

fn stored_json(stored: &Stored) -> Value {
    to_json(stored).unwrap_or_else(|error| format!("an unreadable value ({error})").into())
}
