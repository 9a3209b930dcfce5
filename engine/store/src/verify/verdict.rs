use std::fmt;

use gamegrid_world::{EntityId, Tick};
use serde::Serialize;

/// What a replay and an audit came to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Verdict {
    /// Nothing is wrong, and at least one tick was replayed.
    pub ok: bool,
    /// How many ticks were replayed.
    pub ticks: u64,
    pub first_mismatch: Option<Mismatch>,
    /// The tick at which the replay began.
    pub first_tick: Tick,
    /// The tick from which another build ran the world, if an update has replaced the one that verified.
    pub replaced_at: Option<Tick>,
    /// How many checkpoints were compared.
    pub checkpoints: u64,
    /// How many arrivals were audited.
    pub arrivals: u64,
    /// How many posted letters were audited.
    pub letters: u64,
    pub audited: Audited,
    /// How many stored rows are damaged, missing, stray or undecodable. `first_mismatch` names the
    /// first.
    pub damaged: u64,
    /// The world's format. The journal of an earlier one than today's cannot be replayed.
    pub format: u32,
}

/// How much was found whole outside the world.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Audited {
    pub keys: u64,
    pub parked: u64,
    pub set_aside: u64,
    /// Unread letters.
    pub mail: u64,
    pub timed_posts: u64,
    pub calls: u64,
    pub undeliverable: u64,
    /// Those states, letters, posts and calls that left the world in a replayed tick, and so were
    /// compared with the replay too. Of the others only the store's own records can tell.
    pub compared: u64,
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
    pub(super) fn new(first_tick: Tick, format: u32) -> Self {
        Self { first_tick, format, ..Self::default() }
    }

    /// What was checked, in words.
    pub fn coverage(&self) -> String {
        let Self { ticks, first_tick, checkpoints, arrivals, letters, .. } = self;
        let Audited { keys, parked, set_aside, mail, timed_posts, calls, undeliverable, compared } =
            self.audited;
        let replayed = format!(
            "replayed: {ticks} ticks from tick {first_tick}, with {checkpoints} checkpoints, \
             {arrivals} arrivals and {letters} letters"
        );
        if let Some(tick) = self.replaced_at {
            return format!(
                "{replayed}\nanother build has run the world since tick {tick}: verify the rest, \
                 and what the store holds now, with that one"
            );
        }
        format!(
            "{replayed}\n\
             audited: {keys} keys, {parked} parked states, {set_aside} set-aside states, {mail} \
             unread letters, {timed_posts} timed posts, {calls} calls and {undeliverable} \
             undeliverable letters\n\
             compared: {compared} of those with the replay, and the rest only with the store's own \
             checksums and counts"
        )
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
