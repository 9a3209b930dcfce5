//! A login that this gateway holds.

use gamegrid_contract::Micros;
use gamegrid_proto::client::v1::PauseReason;
use gamegrid_world::{EntityId, Key, Pos, Tick};

use super::inputs::Inputs;
use crate::{
    mirror::{Mirror, grid::Interest, zones::Zone},
    sight::Sight,
};

#[derive(Debug)]
pub struct Player {
    pub key: Key,
    pub entity: EntityId,
    pub login: u64,
    pub connection: u64,
    pub leaving: Leaving,
    pub inputs: Inputs,
    /// It is listed for the next batch of inputs.
    pub offering: bool,
    /// The slot that its entity had in the mirror, which another may have now.
    pub slot: u32,
    pub last_seen: Option<(Pos, Tick)>,
    /// Set while no zone shows its entity with this login.
    pub lost: Option<Lost>,
    pub interest: Interest,
    pub topics: Vec<String>,
    /// The mirror's slot, generation and version of the view that `topics` came from.
    pub topics_from: Option<(u32, u32, u32)>,
    pub sight: Sight,
    pub told: Told,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaving {
    No,
    /// The connection broke, and the login stands until then.
    UnlessResumedBy(Micros),
    /// As soon as its inputs are committed, or else then.
    By(Micros),
    /// The store has been asked.
    Asked,
}

#[derive(Clone, Copy, Debug)]
pub struct Lost {
    pub since: Micros,
    /// When to ask the store whether the login still stands.
    pub check_at: Micros,
}

/// What the client has of the fields that are sent only when they change.
#[derive(Debug, Default)]
pub struct Told {
    pub tick: Tick,
    pub applied: Option<u64>,
    pub committed: u64,
    pub layer: u32,
    pub pause: Option<PauseReason>,
}

/// What the mirror says of a player.
pub enum Whereabouts<'a> {
    /// In this zone, with its inputs applied through this one.
    Found(&'a Zone, u64),
    Lost,
    /// The login has left.
    Left,
    NewerConnection,
    NewerLogin,
}

const FIRST_CHECK_MICROS: Micros = 1_000_000;

impl Lost {
    pub fn new(now: Micros) -> Self {
        Self { since: now, check_at: now + FIRST_CHECK_MICROS }
    }
}

impl Player {
    pub fn new(now: Micros, key: Key, login: u64, connection: u64, resumed: bool) -> Self {
        Self {
            entity: key.id(),
            key,
            login,
            connection,
            leaving: Leaving::No,
            inputs: Inputs::new(resumed),
            offering: false,
            slot: 0,
            last_seen: None,
            lost: Some(Lost::new(now)),
            interest: Interest::default(),
            topics: Vec::new(),
            topics_from: None,
            sight: Sight::default(),
            told: Told::default(),
        }
    }

    /// Looks for the entity, and leaves `slot` at it if it is found.
    pub fn locate<'a>(&mut self, mirror: &'a Mirror) -> Whereabouts<'a> {
        if mirror.entities.get(self.slot).is_none_or(|entity| entity.id != self.entity) {
            let Some(slot) = mirror.slot_of(self.entity) else { return Whereabouts::Lost };
            self.slot = slot;
        }
        let entity = &mirror.entities[self.slot];
        let zone = entity.owner.and_then(|zone| mirror.zones.all.get(&zone));
        match (entity.player, zone) {
            (Some(state), _) if state.login > self.login => Whereabouts::NewerLogin,
            (Some(state), _) if state.login < self.login => Whereabouts::Lost,
            (Some(state), _) if state.connection > self.connection => Whereabouts::NewerConnection,
            (Some(state), _) if !state.joined => Whereabouts::Left,
            (Some(state), Some(zone)) => Whereabouts::Found(zone, state.input_seq),
            _ => Whereabouts::Lost,
        }
    }
}
