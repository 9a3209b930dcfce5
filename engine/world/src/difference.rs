//! Finds the first field in which two values differ, for `verify` and `dev --check`.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    Stored,
    entity::{EntityRecord, MessageRecord},
    json::to_json,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// A path such as `state.bag[2].count`.
    pub field: String,
    /// The two values as JSON, cut short.
    pub left: String,
    pub right: String,
    /// Both hold the same entries, in another order.
    pub only_order: bool,
}

/// Fields are named from `path` on, which may be empty.
pub fn of_values<T: Serialize>(path: &str, left: &T, right: &T) -> Option<Difference> {
    walk(path, &json!(left), &json!(right))
}

pub fn entity_json(entity: &EntityRecord) -> Value {
    let EntityRecord { id: _, pos, state, wake, fresh, keyed, messages, mail, transform } = entity;
    let messages: Vec<_> = messages.iter().map(message_json).collect();
    json!({
        "state": stored_json(state), "pos": pos, "wake": wake, "fresh": fresh, "keyed": keyed,
        "messages": messages, "mail": mail, "transform": transform,
    })
}

pub fn message_json(MessageRecord { head, msg, route }: &MessageRecord) -> Value {
    json!({ "to": head.to.to_string(), "at": head.at, "route": route, "msg": stored_json(msg) })
}

pub fn stored_json(stored: &Stored) -> Value {
    to_json(stored).unwrap_or_else(|error| format!("an unreadable value ({error})").into())
}

const MAX_SHOWN_CHARS: usize = 120;

fn walk(path: &str, left: &Value, right: &Value) -> Option<Difference> {
    let child = |path: String, left: Option<&Value>, right: Option<&Value>| match left.zip(right) {
        Some((left, right)) => walk(&path, left, right),
        None => Some(at(&path, left, right)),
    };
    let reordered = || Difference { only_order: true, ..at(path, Some(left), Some(right)) };
    match (left, right) {
        (Value::Object(left), Value::Object(right)) => {
            let dot = if path.is_empty() { "" } else { "." };
            let mut names = left.keys().chain(right.keys());
            names
                .find_map(|name| {
                    child(format!("{path}{dot}{name}"), left.get(name), right.get(name))
                })
                .or_else(|| left.keys().ne(right.keys()).then(reordered))
        }
        (Value::Array(left), Value::Array(right)) => {
            let first = (0..left.len().max(right.len())).find_map(|index| {
                child(format!("{path}[{index}]"), left.get(index), right.get(index))
            })?;
            Some(if sorted(left) == sorted(right) { reordered() } else { first })
        }
        _ => (left != right).then(|| at(path, Some(left), Some(right))),
    }
}

fn at(path: &str, left: Option<&Value>, right: Option<&Value>) -> Difference {
    Difference { field: path.into(), left: show(left), right: show(right), only_order: false }
}

fn sorted(items: &[Value]) -> Vec<String> {
    let mut texts: Vec<_> = items.iter().map(Value::to_string).collect();
    texts.sort_unstable();
    texts
}

fn show(value: Option<&Value>) -> String {
    value
        .map_or("nothing".into(), |value| value.to_string().chars().take(MAX_SHOWN_CHARS).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(left: Value, right: Value) -> Option<(String, bool)> {
        of_values("state", &left, &right).map(|found| (found.field, found.only_order))
    }

    #[test]
    fn the_first_field_that_differs_is_named() {
        let bag = |count| json!({ "bag": [{ "count": 1 }, { "count": count }], "z": count });
        assert_eq!(named(bag(2), bag(2)), None);
        assert_eq!(named(bag(2), bag(3)), Some(("state.bag[1].count".into(), false)));
        assert_eq!(named(json!({}), json!({ "new": 1 })), Some(("state.new".into(), false)));
    }

    #[test]
    fn another_order_is_a_difference_of_the_whole_collection() {
        let order = Some(("state.bag".into(), true));
        let maps = [json!({ "bag": { "a": 1, "b": 2 } }), json!({ "bag": { "b": 2, "a": 1 } })];
        assert_eq!(named(maps[0].clone(), maps[1].clone()), order);
        assert_eq!(named(json!({ "bag": [1, 2] }), json!({ "bag": [2, 1] })), order);
    }
}
