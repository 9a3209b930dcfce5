use std::fmt;

use gamegrid_world::{EntityId, Tick};
use serde::Serialize;

/// What a replay came to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    pub ok: bool,
    /// How many ticks were replayed.
    pub ticks: u64,
    pub first_mismatch: Option<Mismatch>,
    /// The tick at which the replay began.
    pub first_tick: Tick,
    /// How many checkpoints were compared.
    pub checkpoints: u64,
    /// How many arrivals were audited.
    pub arrivals: u64,
    /// How many posted letters were audited.
    pub letters: u64,
}

/// Where the store and the replay disagree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mismatch {
    pub tick: Tick,
    /// The entity's id in hexadecimal, if one can be named.
    pub entity: Option<String>,
    /// A path such as `state.bag[2].count`, if one can be named.
    pub field: Option<String>,
    pub what: String,
}

impl Verdict {
    pub(super) fn new(first_tick: Tick) -> Self {
        let (ticks, checkpoints, arrivals, letters) = Default::default();
        Self { ok: false, ticks, first_mismatch: None, first_tick, checkpoints, arrivals, letters }
    }
}

impl Mismatch {
    pub(super) fn new(tick: Tick, what: impl Into<String>) -> Self {
        Self { tick, entity: None, field: None, what: what.into() }
    }

    pub(super) fn of(self, entity: EntityId) -> Self {
        Self { entity: Some(entity.to_string()), ..self }
    }

    pub(super) fn at(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tick {}", self.tick)?;
        if let Some(entity) = &self.entity {
            write!(f, ", entity {entity}")?;
        }
        if let Some(field) = &self.field {
            write!(f, ", field {field}")?;
        }
        write!(f, ": {}", self.what)
    }
}
