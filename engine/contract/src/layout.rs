//! Zones, and the changes that replace them.

use std::fmt;

use bytes::Bytes;
use gamegrid_world::{Rect, Rules, RulesExt, Tick};
use serde::{Deserialize, Serialize};

/// Never used twice in one world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ZoneId(pub u64);

/// One run of a zone node or gateway process. It is drawn at random at the start, and is below 2^63.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MemberId(pub u64);

/// One thread of a gateway process. Each has clients, a mirror and subscriptions of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GatewayId {
    pub member: MemberId,
    pub thread: u8,
}

impl From<MemberId> for GatewayId {
    fn from(member: MemberId) -> Self {
        Self { member, thread: 0 }
    }
}

impl fmt::Display for ZoneId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What the [`Rules`] mean for zones.
pub trait ZoneGeometry {
    /// What zones cover: the world, rounded up to whole cells.
    fn extent(&self) -> Rect;

    /// Whether the zones of two rectangles exchange frames.
    fn are_neighbors(&self, a: Rect, b: Rect) -> bool;
}

impl ZoneGeometry for Rules {
    fn extent(&self) -> Rect {
        let side = |length: u32| length.next_multiple_of(self.cell_size) as i32;
        Rect { x0: 0, y0: 0, x1: side(self.width), y1: side(self.height) }
    }

    fn are_neighbors(&self, a: Rect, b: Rect) -> bool {
        a.grown(self.neighbor_distance()).overlaps(b)
    }
}

/// Where and when a zone owns the world: it executes the ticks `born..until`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub id: ZoneId,
    pub rect: Rect,
    pub born: Tick,
    /// Set by the committed change that retires the zone.
    pub until: Option<Tick>,
}

impl Span {
    pub fn executes(&self, tick: Tick) -> bool {
        self.born <= tick && self.until.is_none_or(|until| tick < until)
    }
}

/// "Replace these zones by those at this tick." At most one change is undecided at a time.
///
/// A change that creates nothing is a stop: it retires every zone, and each ends with a checkpoint
/// at `tick`. A change that retires nothing is a start, of a new or a stopped world.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Counts from 1, without gaps.
    pub id: u64,
    pub tick: Tick,
    pub retired: Vec<ZoneId>,
    /// Each is born at `tick`.
    pub created: Vec<Span>,
    /// Those whose promise it needs: the retired, the created and the neighbors of the retired.
    pub participants: Vec<ZoneId>,
    /// Written once.
    pub decision: Option<Decision>,
}

impl Change {
    pub fn is_stop(&self) -> bool {
        self.created.is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Decision {
    Commit,
    Abort,
}

/// A participant's answer to an undecided change, or to the update that a change began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Vote {
    /// The zone will not execute the tick before the change until it knows the decision. The last
    /// promise commits the change.
    Promise { change: u64 },
    /// Aborts the change, unless it is already committed.
    Abort { change: u64 },
    /// A zone on [trial](crate::update) has read all that it was handed, and has stepped it.
    Accept { change: u64 },
    /// It cannot read what it was handed.
    Reject { change: u64 },
}

/// A change as the coordinator hands it to the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    /// Undecided. Its id is one more than the latest.
    pub change: Change,
    /// The node of each created zone, in the same order.
    pub nodes: Vec<MemberId>,
    /// The partition tree after the change. Only the coordinator reads it.
    pub tree: Bytes,
    /// Added to the world's totals if the change commits.
    pub splits: u64,
    pub merges: u64,
}
