//! The rows that the rules read and write. `format/layouts.rs` says how each is stored.

use bytes::Bytes;
use gamegrid_contract::{
    control::{Instruction, Lease, Placement},
    epoch::Epoch,
    layout::{MemberId, Proposal, ZoneId},
    login::{Attempt, LoginEnd, LoginPolicy, ResumeSecret},
    runaway::RunawayReport,
    update::Update,
};
use gamegrid_world::{
    CallId, EntityId, Key, Pos, Rect, Rules, RulesExt, Secret, Sites, Stored, Tick,
    entity::{EntityRecord, Keyed, MessageRecord},
    globals::{Clock, Revision},
};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Call, KeyInfo, KeyStatus, Receipt, table::Table};

/// The one row of the whole world. Every append reads it, so it stays small.
#[derive(Clone, Debug)]
pub(crate) struct World {
    pub secret: Secret,
    pub term: u64,
    pub floor: Tick,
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
    /// How many logins and resumes there have been.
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
    pub runaways: Vec<RunawayReport>,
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
            runaways: Vec::new(),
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct KeyRow {
    /// As of the released tick: `mail_seq` is the last letter that was read and deleted.
    pub keyed: Keyed,
    pub id: EntityId,
    /// Stands for the key in other tables.
    pub number: u64,
    pub status: KeyStatus,
    pub pos: Pos,
    pub generation: u64,
    /// The last letter that entered the mailbox.
    pub posted: u64,
    /// The latest login, even if it has ended.
    pub login: Option<Login>,
    /// Of the state that was last parked or set aside, so that an older one cannot stand in for it.
    pub state_hash: Option<u64>,
    /// Of the instance that `pos` is in.
    pub site: Option<Pos>,
    /// While it is due aboard: the tick after which it arrives at `pos` instead.
    pub boards_by: Option<Tick>,
    /// It is erased as soon as its entity is out of the world.
    pub is_erasing: bool,
    /// The world's serial when it last joined a [queue](crate::logic::queues).
    pub stamp: u64,
    /// The last letter over [`SMALL_LETTER_BYTES`], and a size that no unread letter exceeds.
    pub large_letters: (u64, u64),
    /// The released tick at which its state was last parked.
    pub since: Tick,
}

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

impl KeyRow {
    /// The row of a key that has never had an entity.
    pub fn new(key: Key, number: u64) -> Self {
        Self {
            id: key.id(),
            keyed: Keyed::new(key),
            number,
            status: KeyStatus::Stateless,
            pos: Pos::default(),
            generation: 0,
            posted: 0,
            login: None,
            state_hash: None,
            site: None,
            boards_by: None,
            since: 0,
            is_erasing: false,
            stamp: 0,
            large_letters: (0, 0),
        }
    }

    pub fn info(&self, state: Option<Stored>) -> KeyInfo {
        let login = self.login.as_ref();
        KeyInfo {
            status: self.status,
            pos: self.pos,
            transform: self.keyed.transform.as_deref().copied().unwrap_or_default(),
            state,
            unread: self.unread(),
            gateway: self.gateway(),
            name: login.and_then(|login| login.name.clone()),
            seen_unix_ms: login.and_then(|login| login.seen_unix_ms),
        }
    }

    /// Whether it has had a login, and the last had ended by then.
    pub fn is_away_since(&self, unix_ms: u64, world: &World) -> bool {
        let ended = self.login.as_ref().filter(|login| login.end.is_some() && !self.is_erasing);
        ended.is_some_and(|login| login.seen_unix_ms.unwrap_or(world.seen_since_ms) <= unix_ms)
    }

    /// The point by which zones find it.
    pub fn place(&self) -> Pos {
        self.site.unwrap_or(self.pos)
    }

    /// Whether its state is in [`Table::States`].
    pub fn is_parked(&self) -> bool {
        matches!(self.status, KeyStatus::Parked | KeyStatus::Teleporting)
    }

    pub fn key(&self) -> &Key {
        &self.keyed.key
    }

    pub fn unread(&self) -> u64 {
        self.posted.saturating_sub(self.keyed.mail_seq)
    }

    /// The gateway that holds its login.
    pub fn gateway(&self) -> Option<MemberId> {
        self.login.as_ref().filter(|login| login.end.is_none()).map(|login| login.gateway)
    }

    pub fn queue(&self) -> Option<Queue> {
        let needed = self.unread() > 0 || self.gateway().is_some();
        let due = if self.keyed.boards().is_some() { Queue::DueAboard } else { Queue::Due };
        match self.status {
            KeyStatus::Live if self.unread() > 0 => Some(Queue::LiveWithMail),
            KeyStatus::Live => Some(Queue::LiveWithoutMail),
            KeyStatus::Teleporting => Some(due),
            KeyStatus::Parked => needed.then_some(due),
            KeyStatus::Stateless => needed.then_some(Queue::Unborn),
            KeyStatus::SetAside => None,
        }
    }

    pub fn lane(&self) -> Lane {
        let is_urgent = match self.status {
            KeyStatus::Live => self.login_letters().any(|seq| seq > self.keyed.mail_seq),
            KeyStatus::Teleporting => true,
            _ => self.gateway().is_some() || self.queue() == Some(Queue::DueAboard),
        };
        if is_urgent { Lane::Urgent } else { Lane::Bulk }
    }

    /// Its place in its queue.
    pub fn slot(&self) -> u64 {
        self.lane().slot(self.stamp)
    }

    /// The letters that tell of the login that stands, and of its connection, in order.
    pub fn login_letters(&self) -> impl Iterator<Item = u64> {
        let login = self.login.as_ref().filter(|login| login.end.is_none());
        login.into_iter().flat_map(|&Login { joined_seq, letter_seq, .. }| {
            [joined_seq].into_iter().chain((letter_seq > joined_seq).then_some(letter_seq))
        })
    }

    /// Takes the stored size of the letter that was just posted.
    pub fn note_letter_size(&mut self, size_bytes: u64) {
        if size_bytes > SMALL_LETTER_BYTES {
            self.large_letters = (self.posted, size_bytes.max(self.largest_letter_bytes()));
        }
    }

    /// No unread letter is larger, so an answer is bounded before it is read.
    pub fn largest_letter_bytes(&self) -> u64 {
        let (last, size_bytes) = self.large_letters;
        if last > self.keyed.mail_seq { size_bytes } else { SMALL_LETTER_BYTES }
    }
}

const SMALL_LETTER_BYTES: u64 = 512;

/// The halves of a queue, in the order in which they are served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    /// A player or a teleport waits for the key.
    Urgent,
    /// Only its mail does.
    Bulk,
}

impl Lane {
    pub const BOTH: [Self; 2] = [Self::Urgent, Self::Bulk];

    pub fn slot(self, stamp: u64) -> u64 {
        const STAMP_BITS: u32 = 62;
        (self as u64) << STAMP_BITS | stamp.min((1 << STAMP_BITS) - 1)
    }
}

/// The indexed groups of keys. A key that rests is in none, and costs nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Queue {
    Due = 1,
    Unborn = 2,
    LiveWithMail = 3,
    LiveWithoutMail = 4,
    DueAboard = 9,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Login {
    pub login: u64,
    /// The highest number that the key has given out.
    pub connection: u64,
    pub gateway: MemberId,
    pub secret: ResumeSecret,
    /// The secrets of the logins before it, by which a late repeat of one is known.
    pub replaced: Vec<ResumeSecret>,
    /// The last attempt of each of the latest clients, newest first.
    pub attempts: Vec<Attempt>,
    pub end: Option<LoginEnd>,
    /// The latest letter that tells the entity of it.
    pub letter_seq: u64,
    /// The first.
    pub joined_seq: u64,
    pub presence: Presence,
    /// The `name` among its claims.
    pub name: Option<String>,
    /// When it began, or ended.
    pub seen_unix_ms: Option<u64>,
}

/// Whether a login's client is there, in a game that asks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Presence {
    /// How often it has gone or come back on this connection.
    pub changes: u32,
    pub is_gateway_silent: bool,
}

impl Presence {
    pub fn is_away(self) -> bool {
        self.changes % 2 == 1 || self.is_gateway_silent
    }
}

/// What the world's row says of the [`Line`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LobbyCounts {
    /// Otherwise the line is empty.
    pub is_in_use: bool,
    pub last_ticket: u64,
    pub queued: u64,
    pub stored_screenings: u64,
    pub live_screenings: u64,
}

/// The ticket of every [`Waiter`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Line {
    /// Those that need a place.
    pub queue: Rising,
    /// Those that wait for the game's word, in order.
    pub screenings: Vec<Asked>,
    /// The others, each with the time at which it is forgotten.
    pub expiring: Vec<(u64, u64)>,
}

/// Numbers in order, which are stored as their differences.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rising(pub Vec<u64>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Asked {
    pub ticket: u64,
    pub id: u64,
    pub is_live: bool,
    pub at_ms: u64,
}

/// A login that is not yet its key's.
#[derive(Clone, Debug)]
pub(crate) struct Waiter {
    pub key: Key,
    pub claims: String,
    pub secret: ResumeSecret,
    pub attempt: Option<Attempt>,
    pub gateway: MemberId,
    /// The secrets of the logins that had its ticket before.
    pub replaced: Vec<ResumeSecret>,
    /// The last attempts of the other clients that waited under its key, or were refused.
    pub others: Vec<Attempt>,
    pub stage: Stage,
}

#[derive(Clone, Debug)]
pub(crate) enum Stage {
    New,
    /// By the game.
    Admitted {
        at_ms: u64,
    },
    Refused(LoginEnd),
    /// Its gateway is taken for dead.
    Away,
    /// Its gateway has given it up.
    Withdrawn,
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
