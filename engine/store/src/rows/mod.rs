//! The rows that the rules read and write. `format/layouts.rs` says how each is stored.

mod keys;
mod lobby;

use bytes::Bytes;
use gamegrid_contract::{
    control::{Instruction, Lease, Placement},
    epoch::Epoch,
    layout::{Proposal, ZoneId},
    login::LoginPolicy,
    runaway::RunawayReport,
    update::Update,
};
use gamegrid_world::{
    CallId, EntityId, Key, Pos, Rect, Rules, RulesExt, Secret, Sites, Stored, Tick,
    entity::{EntityRecord, Keyed, MessageRecord},
    globals::{Clock, Revision},
};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub(crate) use self::{
    keys::{KeyRow, Lane, Login, Presence, Queue},
    lobby::{Asked, Line, LobbyCounts, Rising, Stage, Waiter},
};
use crate::{Call, KeyStatus, Receipt, table::Table};

/// The one row of the whole world. Every append reads it, so it stays small.
#[derive(Clone, Debug)]
pub(crate) struct World {
    pub secret: Secret,
    pub term: u64,
    pub floor: Tick,
    /// The latest interim checkpoint that every zone has committed. The floor may have passed it.
    pub interim: Tick,
    /// The shortest interval between those that a zone wants.
    pub interim_ticks: Option<Tick>,
    pub released: Tick,
    /// The tick of the last start, or from which another build took over.
    pub started: Tick,
    /// The oldest checkpoint from which history is whole.
    pub kept_from: Tick,
    pub geometry: Geometry,
    pub latest_change: u64,
    pub committed_change: u64,
    pub update: Option<Update>,
    pub next_zone: ZoneId,
    pub splits: u64,
    pub merges: u64,
    /// The last number given to a key, a stamp, a call, a timed post or a filed record.
    pub serial: u64,
    /// When the first timed post is due.
    pub next_timed_ms: Option<u64>,
    /// Retried entities without a key, which have no row that could be due.
    pub retried: Vec<(EntityId, Pos)>,
    pub instances: Instances,
    /// A key has been due aboard a carrier. Until then no append looks for one.
    pub has_passengers: bool,
    pub counts: Counts,
    pub epoch: Epoch,
    pub lease: Lease,
    /// The serial of the latest command of an operator.
    pub commands: u64,
    /// How often gateways have changed a login.
    pub logins: u64,
    /// How many logins stand. It is exact while there is a limit.
    pub players: u64,
    pub policy: LoginPolicy,
    pub lobby: LobbyCounts,
    pub schedule: Schedule,
    pub retained_bytes: u64,
    pub erased: Erased,
    /// Since when the ends of logins are recorded, or 0 before the first start.
    pub seen_since_ms: u64,
    /// The last release left ticks that it could have released.
    pub is_behind: bool,
    /// In all mailboxes. A start counts them again.
    pub unread_letters: u64,
    /// In order.
    pub full_mailboxes: Vec<EntityId>,
    /// No lease ends before this time, so couriers do not look through those that are gone.
    pub leases_from: u64,
}

impl World {
    pub fn new() -> Self {
        Self {
            secret: Secret::KNOWN,
            term: 0,
            floor: 1,
            interim: 0,
            interim_ticks: None,
            released: 0,
            started: 1,
            kept_from: 1,
            geometry: Geometry { address_slack: 0, ..Geometry::of(&Rules::new("", 1, 1)) },
            latest_change: 0,
            committed_change: 0,
            update: None,
            next_zone: ZoneId(1),
            splits: 0,
            merges: 0,
            serial: 0,
            next_timed_ms: None,
            retried: Vec::new(),
            instances: Instances::default(),
            has_passengers: false,
            counts: Counts::default(),
            epoch: Epoch::default(),
            lease: Lease::default(),
            commands: 0,
            logins: 0,
            players: 0,
            policy: LoginPolicy::default(),
            lobby: LobbyCounts::default(),
            schedule: Schedule::default(),
            retained_bytes: 0,
            erased: Erased::default(),
            seen_since_ms: 0,
            is_behind: false,
            unread_letters: 0,
            full_mailboxes: Vec::new(),
            leases_from: 0,
        }
    }

    /// Where a zone's next incarnation starts.
    pub fn restore_tick(&self) -> Tick {
        self.floor.max(self.interim)
    }

    /// The incarnation or connection that follows `last`. Those of an epoch start at its number.
    pub fn fence_after(&self, last: u64) -> u64 {
        self.epoch.number.max(last + 1)
    }

    /// Names a login that waits, or a screening. No epoch gives out another's.
    pub fn next_ticket(&mut self) -> u64 {
        self.lobby.last_ticket = self.fence_after(self.lobby.last_ticket);
        self.lobby.last_ticket
    }

    pub fn free_places(&self) -> u64 {
        let max = self.policy.max_players;
        max.map_or(u64::MAX, |max| u64::from(max).saturating_sub(self.players))
    }

    pub fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}

/// What the world remembers of erased keys.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Erased {
    /// The highest that one had. New keys count on from these, since zones and gateways can still
    /// hold letters and inputs of an erased key when it is made again.
    pub mail_seq: u64,
    pub connection: u64,
    /// The tick of the last tombstone, while there is one.
    pub latest: Option<Tick>,
}

/// With the released tick and the world's serial at the erasure.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tombstone {
    pub id: EntityId,
    pub tick: Tick,
    pub serial: u64,
}

/// How many rows each of [`Table::COUNTED`] must have.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub timed: u64,
    pub calls: u64,
    pub set_aside: u64,
    pub undeliverable: u64,
    pub bans: u64,
    pub retained: u64,
}

impl Counts {
    pub fn of(&mut self, table: Table) -> &mut u64 {
        match table {
            Table::Timed => &mut self.timed,
            Table::Calls => &mut self.calls,
            Table::SetAside => &mut self.set_aside,
            Table::Undeliverable => &mut self.undeliverable,
            Table::Bans => &mut self.bans,
            Table::Retained => &mut self.retained,
            _ => unreachable!("the rows of {table:?} are not counted"),
        }
    }
}

/// What an append needs to know of the revisions of the globals, without reading them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Schedule {
    pub delay_ticks: u64,
    /// The tick of the last revision, and its clock.
    pub latest: Tick,
    pub clock: Clock,
}

#[derive(Clone, Debug)]
pub(crate) struct RevisionRow {
    /// The tick of the last revision that has a base, and how many there are from that through this.
    pub base: Tick,
    pub length: u32,
    pub revision: Revision,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Instances {
    pub open: u64,
    /// How many layers have been given out or passed over, modulo the number that there are.
    pub passed: u32,
    /// The layers of those that are closed, until a zone's journal has that.
    pub closing: Vec<u32>,
}

/// What the store needs of the rules.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    pub bounds: Rect,
    pub reach: u32,
    pub max_step: u32,
    pub address_slack: u32,
    pub range: u32,
    pub neighbor_distance: u32,
    pub has_instances: bool,
}

impl Geometry {
    pub fn of(rules: &Rules) -> Self {
        Self {
            bounds: rules.bounds(),
            reach: rules.reach,
            max_step: rules.max_step,
            address_slack: rules.address_slack(),
            range: rules.range(),
            neighbor_distance: rules.neighbor_distance(),
            has_instances: rules.instances,
        }
    }

    pub fn sites(self) -> Sites {
        Sites::new(self.bounds, self.has_instances)
    }

    /// The point whose zone owns `pos`, unless that is `pos` itself.
    pub fn site(self, pos: Pos) -> Option<Pos> {
        self.sites().is_instance(pos.layer).then(|| self.sites().of(pos))
    }

    /// The positions that are in `rect` once clamped. Others remain from a larger world.
    pub fn catchment(self, rect: Rect) -> Rect {
        let low = |edge: i32| if edge <= 0 { i32::MIN } else { edge };
        let high = |edge: i32, bound: i32| if edge >= bound { i32::MAX } else { edge };
        let (x1, y1) = (high(rect.x1, self.bounds.x1), high(rect.y1, self.bounds.y1));
        Rect { x0: low(rect.x0), y0: low(rect.y0), x1, y1 }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Zone {
    pub placement: Placement,
    /// The change that creates it is committed.
    pub decided: bool,
    pub seq: u64,
    /// The append `seq` took arrivals or closings, which are in the journal at `sealed`.
    pub took_arrivals: bool,
    pub sealed: Tick,
    pub written: Tick,
    pub progress: Tick,
    pub known_change: u64,
    /// The ticks of its stored checkpoints that the floor may still rise to.
    pub checkpoints: Vec<Tick>,
    /// The same for its interim checkpoints, and how often it wants one.
    pub interims: Vec<Tick>,
    pub interim_ticks: Option<Tick>,
    pub runaways: Vec<RunawayReport>,
    /// The ticks, in order, of which its appends have left some move to release.
    pub moves_left: Vec<Tick>,
}

impl Zone {
    /// One that is proposed, and has done nothing yet.
    pub fn new(placement: Placement, known_change: u64) -> Self {
        let unborn = placement.span.born - 1;
        Self {
            placement,
            decided: false,
            seq: 0,
            took_arrivals: false,
            sealed: unborn,
            written: unborn,
            progress: unborn,
            known_change,
            checkpoints: Vec::new(),
            interims: Vec::new(),
            interim_ticks: None,
            runaways: Vec::new(),
            moves_left: Vec::new(),
        }
    }

    pub fn id(&self) -> ZoneId {
        self.placement.span.id
    }

    /// The tick after its last, or [`NEVER`].
    pub fn until(&self) -> Tick {
        self.placement.span.until.unwrap_or(NEVER)
    }
}

/// Later than any tick, and still a SQL integer.
pub(crate) const NEVER: u64 = i64::MAX as u64;

#[derive(Clone, Debug)]
pub(crate) struct ChangeRow {
    pub proposal: Proposal,
    /// Once the change has committed: the zones that have voted to accept its update.
    pub promised: Vec<ZoneId>,
}

/// A [`Checkpoint`](gamegrid_contract::append::Checkpoint) as it is read back.
#[derive(Clone, Debug)]
pub(crate) struct CheckpointRow {
    pub tick: Tick,
    pub full: bool,
    pub entities: Entities,
    pub removed: Vec<EntityId>,
    pub messages: Vec<MessageRecord>,
}

#[derive(Clone, Debug)]
pub(crate) struct Entities(pub Vec<EntityRecord>);

/// The ticks `since..until`, after each of which an entity was outside the world with this state.
#[derive(Clone, Debug)]
pub(crate) struct Stay {
    pub id: EntityId,
    pub keyed: Option<Keyed>,
    pub status: KeyStatus,
    pub pos: Pos,
    pub state: Stored,
    pub since: Tick,
    pub until: Tick,
}

/// What a key's row or a record held before it changed: `None` if it was not there.
#[derive(Clone, Debug)]
pub(crate) enum Undo {
    Key { key: Key, row: Option<Box<KeyRow>> },
    Record { table: String, major: u64, minor: u64, blob: Option<Bytes> },
}

pub(crate) fn state_hash(state: &Stored) -> u64 {
    xxh3_64_with_seed(state.bytes(), state.version().into())
}

/// Names the caller, who is owed a reply even if the call's own row is damaged.
#[derive(Clone, Debug)]
pub(crate) struct CallLease {
    pub caller: Option<(Key, CallId)>,
}

impl CallLease {
    pub fn of(call: &Call) -> Self {
        Self { caller: Some((call.key.clone(), call.call)) }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ReceiptRow {
    /// A digest of what the request asked for.
    pub words: u64,
    pub receipt: Receipt,
}

#[derive(Clone, Debug)]
pub(crate) struct InstructionRow {
    pub request: u128,
    pub instruction: Instruction,
}
