//! How a map says that a group, layer, tileset, tile or object is a wall.

use tiled::{Properties, PropertyValue};

use super::Warnings;

/// Whether a thing is a wall, or `None` if it does not say. `labels` are its name and its class.
///
/// What looks like an attempt to say so in other words gets a warning.
pub(super) fn is_wall(
    labels: [&str; 2],
    properties: &Properties,
    warnings: &mut Warnings,
) -> Option<bool> {
    let is_in =
        |list: &[&str], text: &str| list.iter().any(|it| it.eq_ignore_ascii_case(text.trim()));
    let switch = |(name, value): (&String, &PropertyValue)| {
        let PropertyValue::StringValue(value) = value else { return None };
        let is_switch = is_in(&LABELS, name) || is_in(&SWITCHES, name);
        let is_on = is_in(&["true", "1"], value);
        (is_switch && (is_on || is_in(&["false", "0"], value))).then_some(is_on)
    };
    let is_labelled = labels.iter().any(|label| is_in(&LABELS, label));
    let stated = properties.iter().filter_map(switch).max().or(is_labelled.then_some(true));
    let unused = labels.into_iter().chain(properties.keys().map(String::as_str));
    for word in unused.filter(|_| stated.is_none()) {
        if STEMS.iter().any(|stem| word.to_lowercase().contains(stem)) {
            warnings.insert(format!("{word:?} does not mark a wall: {HOW}"));
        }
    }
    stated
}

pub(super) const HOW: &str = "to make one, give a layer, tile or object the name or class \
                              `collision`, or the property `collides`";

const LABELS: [&str; 4] = ["collision", "collisions", "collider", "colliders"];
const SWITCHES: [&str; 5] = ["collides", "collide", "collidable", "solid", "blocked"];
const STEMS: [&str; 7] = ["colli", "wall", "solid", "block", "obstacle", "walkable", "passable"];
