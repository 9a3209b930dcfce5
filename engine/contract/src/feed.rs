//! What zones and gateways exchange.
//!
//! After each tick a zone shows a gateway, in the cells that it asked for, the entities that the
//! zone owned, spawned or admitted in that tick, where they are after it. So exactly one zone shows
//! an entity in each tick, unless a guess was wrong.

use bytes::Bytes;
use gamegrid_world::{
    Cell, EntityId, Input, Pos, SmallBytes, Tick, Visibility, spatial::Transform,
};
use serde::{Deserialize, Serialize};

use crate::{layout::ZoneId, publication::Published};

/// A zone forgets a gateway that has not subscribed for this long.
pub const SUBSCRIPTION_MICROS: u64 = 3_000_000;
/// A zone holds an offered input for this many of its ticks, and applies it as soon as it owns the
/// player and the input is the next.
pub const OFFER_TICKS: u64 = 20;
/// A gateway offers only this many of a player's uncommitted inputs, the oldest, and a zone holds
/// no more.
pub const MAX_HELD_INPUTS: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FromGateway {
    /// Sent when it changes, and at least twice a second unless it asks for nothing.
    Subscribe(Subscription),
    /// Sent to every zone near each player, and again until the input is committed.
    Inputs(Vec<PlayerInput>),
    /// An estimate, from a sample of updates, of the bytes that clients were sent of the zone's entities.
    Traffic(Vec<(EntityId, u32)>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subscription {
    /// A higher stream than before makes the zone start again with a feed that holds everything.
    pub stream: u64,
    /// Within a stream, a lower version than before is ignored.
    pub version: u64,
    /// All the cells that the gateway wants. A zone's entities can be `reach` outside of it.
    pub cells: Vec<Cell>,
    /// The same for the entities that are seen from afar, in cells of `Rules::far_cell_size`.
    pub far_cells: Vec<Cell>,
    /// Entities to show wherever they are: players that the gateway has not found yet.
    pub seek: Vec<EntityId>,
    /// The gateway wants the zone's publications, whatever else it wants.
    pub is_herald: bool,
}

impl Subscription {
    /// Whether the zone starts its feeds at once. Otherwise it waits until it has something to show.
    pub fn wants_feeds(&self) -> bool {
        self.is_herald || !self.cells.is_empty() || !self.far_cells.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlayerInput {
    pub player: EntityId,
    pub login: u64,
    /// Counts from 1 in each login.
    pub seq: u64,
    /// The tick that it is meant for, or 0 for the next. One that is more than half of
    /// [`OFFER_TICKS`] ahead is applied earlier.
    pub tick: Tick,
    /// If not 0, it supersedes earlier inputs of the same kind.
    pub kind: u32,
    /// When it was sent, on a clock of the player's own.
    pub sent_millis: u32,
    pub input: Input,
}

/// The difference from the previous feed of the same zone, incarnation and stream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feed {
    pub zone: ZoneId,
    pub incarnation: u64,
    pub stream: u64,
    /// Counts from 0. Feed 0 holds everything, and replaces all that the zone showed before. After
    /// a gap the gateway must subscribe with a higher stream.
    pub seq: u64,
    /// Of the subscription that it answers.
    pub version: u64,
    /// The last tick that the zone executed. It repeats in a feed that only carries news of
    /// commits, and can jump.
    pub tick: Tick,
    /// The zone is waiting for the store or a neighbor.
    pub paused: bool,
    /// The zone will execute no further tick. Its successors show its entities from `tick + 1` on.
    pub ended: bool,
    /// Entities that are new to the gateway, or changed in more than x and y.
    pub shown: Vec<Shown>,
    pub moved: Vec<Move>,
    /// An entity is in at most one of these three lists.
    pub hidden: Vec<(EntityId, Hidden)>,
    /// Cosmetic effects in the subscribed cells.
    pub emits: Vec<(Pos, Bytes)>,
    /// For players whose inputs this gateway offered. Repeated when it offers a committed input.
    pub committed: Vec<InputsCommitted>,
    /// The ticks that the zone has committed since its last feed. It builds on no other feed.
    pub published: Published,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shown {
    pub id: EntityId,
    /// Names it in this stream until it is hidden. Numbers count from 0, and are used again.
    pub number: u32,
    pub pos: Pos,
    /// If it is new or changed: whole, or the [difference](gamegrid_world::view::Items::update) from the
    /// last one that this stream showed of it.
    pub view: Option<SmallBytes>,
    pub visibility: Visibility,
    /// Of a carrier, a passenger, and one that has turned. It has no plan.
    pub transform: Option<Box<Transform>>,
    /// Always there for an entity that has ever had a login.
    pub player: Option<PlayerState>,
}

/// The usual news of an entity, in about four bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    pub number: u32,
    pub dx: i32,
    pub dy: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlayerState {
    pub login: u64,
    pub connection: u64,
    /// The login has not left.
    pub joined: bool,
    /// The last input that the entity has applied, or that was dropped. A rollback can lower it.
    pub input_seq: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hidden {
    /// It left the world.
    Gone,
    /// It is in a cell that is not subscribed, or another zone shows it now.
    Elsewhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputsCommitted {
    pub player: EntityId,
    pub login: u64,
    pub through: u64,
}
