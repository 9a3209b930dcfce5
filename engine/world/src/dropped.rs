//! Finds the fields of stored values that a type would lose by reading and storing them again.
//!
//! A field that does not come back is only a suspect: it may have a `#[serde(alias)]`, or be left
//! out while it is empty. So the value is read once more, with nonsense in that field. If that changes
//! nothing, the type ignores the field. Unlike watching what a deserialiser skips, this also sees
//! into flattened structs and into tagged and untagged enums.

use std::collections::BTreeMap;

use rmpv::Value;

use crate::{Data, Stored, collections::Set, digest, guard::guarded};

/// What a type drops of all the values that it has been shown.
#[derive(Default)]
pub struct DroppedFields {
    /// By the field's own name.
    found: BTreeMap<String, Dropped>,
    /// The suspects that the type does read, as hashes of their paths and their siblings' names.
    cleared: Set<u64>,
}

/// The first sighting of a dropped field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dropped {
    /// Such as `state.bag[].charges`.
    pub path: String,
    pub owner: String,
}

/// More are not looked for.
const MAX_FOUND: usize = 20;
/// Further suspects are tried anew in each value.
const MAX_CLEARED: usize = 1 << 20;
/// Few types read it, and those that do come to another value.
const NONSENSE: Value = Value::F64(-7.389_125e7 - 0.5);

impl DroppedFields {
    /// Looks at a value of `owner`, whose paths start with `root`. One that is no `T` has no say.
    pub fn scan<T: Data>(&mut self, root: &str, owner: &dyn ToString, stored: &Stored) {
        let rewrite = |stored: &Stored| {
            let rewritten = || Stored::encode(stored.version(), &stored.decode::<T>()?);
            guarded(|| Ok(rewritten().ok())).ok().flatten()
        };
        let Some(again) = rewrite(stored).filter(|again| again != stored) else { return };
        let Some((old, new)) = stored.tree().zip(again.tree()) else { return };
        let is_ignored = |trail: &[usize]| {
            let mut probe = old.clone();
            *trail.iter().fold(&mut probe, child) = NONSENSE;
            rewrite(&Stored::from_tree(stored.version(), &probe)).as_ref() == Some(&again)
        };
        let mut walk = Walk { fields: self, owner, is_ignored: &is_ignored, trail: Vec::new() };
        walk.compare(root, &old, Some(&new));
    }

    /// In the order of the fields' names.
    pub fn found(&self) -> impl Iterator<Item = &Dropped> {
        self.found.values()
    }
}

struct Walk<'a> {
    fields: &'a mut DroppedFields,
    owner: &'a dyn ToString,
    is_ignored: &'a dyn Fn(&[usize]) -> bool,
    /// The index at each level, from the root to the value at hand.
    trail: Vec<usize>,
}

impl Walk<'_> {
    fn compare(&mut self, path: &str, old: &Value, new: Option<&Value>) {
        match old {
            Value::Array(items) => {
                let path = format!("{path}[]");
                for (index, item) in items.iter().enumerate() {
                    let twin = new.and_then(|new| new.as_array()?.get(index));
                    self.trail.push(index);
                    self.compare(&path, item, twin);
                    self.trail.pop();
                }
            }
            Value::Map(entries) => {
                let twins = new.and_then(Value::as_map).map_or(&[][..], Vec::as_slice);
                for (index, (key, value)) in entries.iter().enumerate() {
                    // Most entries keep their place.
                    let mut candidates = twins.get(index).into_iter().chain(twins);
                    let twin = candidates.find(|(other, _)| other == key).map(|(_, twin)| twin);
                    if twin != Some(value) {
                        self.trail.push(index);
                        self.compare_entry(path, entries, index, twin);
                        self.trail.pop();
                    }
                }
            }
            _ => {}
        }
    }

    fn compare_entry(
        &mut self,
        parent: &str,
        entries: &[(Value, Value)],
        index: usize,
        twin: Option<&Value>,
    ) {
        let (key, value) = &entries[index];
        let Some(name) = key.as_str() else {
            return self.compare(&format!("{parent}[]"), value, twin);
        };
        let path = format!("{parent}.{}", name.escape_debug());
        let is_container = |value: &Value| value.is_map() || value.is_array();
        if !(is_container(value) && twin.is_some_and(is_container)) {
            let DroppedFields { found, cleared } = &mut *self.fields;
            if found.contains_key(name) || found.len() == MAX_FOUND {
                return;
            }
            // The siblings tell apart the variants of an enum that have one path.
            let siblings: Vec<_> = entries.iter().map(|(key, _)| key.as_str()).collect();
            let suspect = digest::of(&(&path, siblings));
            if !cleared.contains(&suspect) && (self.is_ignored)(&self.trail) {
                found.insert(name.into(), Dropped { path, owner: self.owner.to_string() });
                return;
            } else if cleared.len() < MAX_CLEARED {
                cleared.insert(suspect);
            }
        }
        self.compare(&path, value, twin);
    }
}

fn child<'a>(parent: &'a mut Value, index: &usize) -> &'a mut Value {
    match parent {
        Value::Array(items) => &mut items[*index],
        Value::Map(entries) => &mut entries[*index].1,
        _ => unreachable!("a trail leads only through lists and maps"),
    }
}

#[cfg(test)]
mod tests {
    use serde::{Deserialize, Serialize};
    use serde_json::json;

    use super::*;

    #[derive(Clone, Default, Serialize, Deserialize)]
    #[serde(default)]
    struct Hero {
        #[serde(alias = "nickname")]
        title: Option<String>,
        #[serde(alias = "sack")]
        bag: Vec<Item>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        curses: Vec<u8>,
        #[serde(skip_deserializing)]
        luck: u8,
        pets: BTreeMap<String, Pet>,
        #[serde(flatten)]
        body: Pet,
    }

    #[derive(Clone, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Item {
        Wand { charges: u8 },
        Rope {},
    }

    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Pet {
        health: Option<f32>,
    }

    fn dropped(values: &[serde_json::Value]) -> Vec<String> {
        let mut fields = DroppedFields::default();
        for value in values {
            fields.scan::<Hero>("state", &"ada", &Stored::encode(1, value).unwrap());
        }
        fields.found().map(|each| each.path.clone()).collect()
    }

    #[test]
    fn a_field_that_is_not_read_is_named_at_any_depth_and_whatever_it_holds() {
        for (value, path) in [
            (json!({ "gold": 0 }), "state.gold"),
            (json!({ "rank": null }), "state.rank"),
            (json!({ "luck": 7 }), "state.luck"),
            (json!({ "quests": { "rats": 3 } }), "state.quests"),
            (json!({ "pets": { "rex": { "health": 1, "tricks": [] } } }), "state.pets.rex.tricks"),
            (json!({ "bag": [{ "kind": "Rope", "charges": 1 }] }), "state.bag[].charges"),
            (json!({ "sack": [{ "kind": "Wand", "charges": 1, "wood": 2 }] }), "state.sack[].wood"),
        ] {
            assert_eq!(dropped(&[value]), [path]);
        }
    }

    #[test]
    fn added_aliased_widened_and_omitted_fields_lose_nothing() {
        let values = [
            json!({}),
            json!({ "nickname": null, "curses": [], "health": 3 }),
            json!({ "nickname": "Ace", "sack": [{ "kind": "Wand", "charges": 0 }] }),
            json!("no hero at all"),
        ];
        assert_eq!(dropped(&values), [""; 0]);
    }
}
