//! An entity after a tick, whether it is in the world or outside.

use gamegrid_world::{
    EntityId, Key, Pos, Stored, Tick, difference::stored_json, entity::EntityRecord,
    spatial::Transform,
};
use serde_json::{Value, json};

use super::{Change, Inspected, changes};
use crate::{KeyStatus, rows::Stay};

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Sighting {
    id: EntityId,
    key: Option<Key>,
    pub status: KeyStatus,
    pos: Pos,
    transform: Transform,
    state: Stored,
}

impl Sighting {
    pub fn live(EntityRecord { id, pos, state, keyed, transform, .. }: EntityRecord) -> Self {
        let (key, transform) = (keyed.map(|keyed| keyed.key), *transform.unwrap_or_default());
        Self { id, key, status: KeyStatus::Live, pos, transform, state }
    }

    pub fn stored(Stay { id, keyed, status, pos, state, .. }: Stay) -> Self {
        let (key, transform) = keyed.map(|keyed| (keyed.key, keyed.transform)).unzip();
        Self { id, key, status, pos, transform: *transform.flatten().unwrap_or_default(), state }
    }

    pub fn at(&self, tick: Tick) -> Inspected {
        Inspected {
            id: self.id.to_string(),
            key: self.key.clone(),
            status: status_name(Some(self)),
            tick,
            pos: self.pos,
            heading: self.heading(),
            attachment: self.attachment(),
            version: self.state.version(),
            state: stored_json(&self.state),
        }
    }

    fn heading(&self) -> Value {
        self.transform.heading.0.into()
    }

    fn attachment(&self) -> Value {
        self.transform.attachment.map_or(Value::Null, |it| {
            json!({ "carrier": it.carrier.to_string(), "offset": it.offset, "turn": it.turn.0 })
        })
    }
}

pub(super) fn status_name(sighting: Option<&Sighting>) -> &'static str {
    match sighting.map(|it| it.status) {
        Some(KeyStatus::Live) => "live",
        Some(KeyStatus::Parked) => "parked",
        Some(KeyStatus::Teleporting) => "teleporting",
        Some(KeyStatus::SetAside) => "set-aside",
        Some(KeyStatus::Stateless) | None => "none",
    }
}

pub(super) fn changes(before: Option<&Sighting>, after: Option<&Sighting>) -> Vec<Change> {
    let mut out = Vec::new();
    let [from, to] = [before, after].map(|it| Value::from(status_name(it)));
    changes::list("status", Some(&from), Some(&to), &mut out);
    let mut compare = |field, read: fn(&Sighting) -> Value| {
        changes::list(field, before.map(read).as_ref(), after.map(read).as_ref(), &mut out);
    };
    compare("pos", |it| json!(it.pos));
    if before.is_some() && after.is_some() {
        compare("heading", Sighting::heading);
        compare("attachment", Sighting::attachment);
    }
    if before.map(|it| &it.state) != after.map(|it| &it.state) {
        compare("state", |it| stored_json(&it.state));
    }
    out
}
