//! Every field in which two values differ.

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// A path such as `state.bag[2].count`.
    pub field: String,
    /// `None` if the field or the item is new.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Value>,
    /// `None` if it is removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Value>,
}

impl Change {
    /// Whether it concerns `field`, which is a whole path or some names from within one.
    pub(super) fn touches(&self, field: &str) -> bool {
        let is_whole = |rest: &str| rest.is_empty() || rest.starts_with(['.', '[']);
        let path = format!(".{}", self.field);
        let mut found =
            path.match_indices('.').filter_map(|(at, _)| path[at + 1..].strip_prefix(field));
        found.any(is_whole) || field.strip_prefix(&self.field).is_some_and(is_whole)
    }
}

/// Adds the changes at `field` and below.
pub(super) fn list(field: &str, from: Option<&Value>, to: Option<&Value>, out: &mut Vec<Change>) {
    match (from, to) {
        _ if from == to => {}
        (Some(Value::Object(from)), Some(Value::Object(to))) => {
            for name in from.keys().chain(to.keys().filter(|name| !from.contains_key(*name))) {
                list(&format!("{field}.{name}"), from.get(name), to.get(name), out);
            }
        }
        (Some(Value::Array(from)), Some(Value::Array(to))) => {
            // An item that is taken out or put in moves those after it, which have not changed.
            let start = from.iter().zip(to).take_while(|(a, b)| a == b).count();
            let (from, to) = (&from[start..], &to[start..]);
            let end = from.iter().rev().zip(to.iter().rev()).take_while(|(a, b)| a == b).count();
            let (from, to) = (&from[..from.len() - end], &to[..to.len() - end]);
            for index in 0..from.len().max(to.len()) {
                list(&format!("{field}[{}]", start + index), from.get(index), to.get(index), out);
            }
        }
        _ => out.push(Change { field: field.into(), from: from.cloned(), to: to.cloned() }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn changes(from: Value, to: Value) -> Vec<Change> {
        let mut out = Vec::new();
        list("state", Some(&from), Some(&to), &mut out);
        out
    }

    #[test]
    fn an_item_that_leaves_a_list_is_one_change() {
        let from = json!({ "gold": 1, "bag": ["axe", "sword", "cup"], "old": null });
        let to = json!({ "gold": 2, "bag": ["axe", "cup"], "new": [] });
        let expected = json!([
            { "field": "state.gold", "from": 1, "to": 2 },
            { "field": "state.bag[1]", "from": "sword" },
            { "field": "state.old", "from": null },
            { "field": "state.new", "to": [] },
        ]);
        assert_eq!(json!(changes(from, to)), expected);
        assert_eq!(
            json!(changes(json!([7]), json!([7, 7]))),
            json!([{ "field": "state[1]", "to": 7 }])
        );
    }

    #[test]
    fn a_field_is_named_by_whole_names() {
        let change = Change { field: "state.Player.bag[1]".into(), from: None, to: None };
        for field in ["state", "bag", "Player.bag", "bag[1]", "state.Player.bag[1].count"] {
            assert!(change.touches(field), "{field}");
        }
        for field in ["ba", "ag", "bag[12]", "state.bag", "pos"] {
            assert!(!change.touches(field), "{field}");
        }
    }
}
