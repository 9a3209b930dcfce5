//! What members and the leading coordinator exchange, and what the coordinator reads of the store.

use std::fmt;

use bytes::Bytes;
use gamegrid_world::{EntityId, Key, Pos, Rules, Tick, digest, entity::EntityRecord};
use serde::{Deserialize, Serialize};

use crate::{
    Micros, encode,
    epoch::{Epoch, Marks, Server, WorldId},
    layout::{Change, MemberId, Proposal, Span, ZoneId},
    login::LoginPolicy,
    region::{Home, HomeReport},
    update::{Candidate, NextRules, Update},
};

/// How often a member reports, and how often the coordinator at least directs.
pub const HEARTBEAT_MICROS: Micros = 100_000;

/// What must agree between the coordinator, the nodes and the journal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    /// A hash of the executable.
    pub binary: u64,
    pub assets: u64,
    pub rules: Rules,
}

/// A [`Build`] in three hashes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BuildId {
    pub binary: u64,
    assets: u64,
    rules: u64,
}

impl Build {
    pub fn id(&self) -> BuildId {
        let rules = digest::bytes(&encode(&self.rules));
        BuildId { binary: self.binary, assets: self.assets, rules }
    }

    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        self.id().difference(other.id())
    }
}

impl BuildId {
    /// What is different about `other`: "rules", "assets" or "build".
    pub fn difference(self, other: Self) -> Option<&'static str> {
        if self.assets != other.assets {
            Some("assets")
        } else if self.rules != other.rules {
            Some("rules")
        } else {
            (self.binary != other.binary).then_some("build")
        }
    }
}

impl fmt::Display for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", digest::words(&[self.binary, self.assets, self.rules]))
    }
}

/// A member's heartbeat. Each one says everything, so any may be lost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub member: MemberId,
    pub name: String,
    /// Where other roles reach its data streams.
    pub address: String,
    /// It wants to exit.
    pub draining: bool,
    pub role: RoleReport,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RoleReport {
    Node { build: BuildId, slots: u32, zones: Vec<ZoneReport> },
    Gateway { clients: u32, homes: Vec<HomeReport> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ZoneReport {
    pub zone: ZoneId,
    pub incarnation: u64,
    /// The last tick that it executed.
    pub executed: Tick,
    pub committed: Tick,
    /// Why it has not committed the next tick, if that is overdue.
    pub holdup: Option<Holdup>,
    pub players: u64,
    pub entities: u64,
    /// Both, at each of the last few ticks through `committed`. Only one tick's add up over zones.
    pub recent: Vec<(u64, u64)>,
    /// The busy time of a tick that is not skipped, as a share of the tick's length.
    pub load: f64,
    /// Sent about twice a second, and `None` in between.
    pub cells: Option<Vec<CellReport>>,
    /// A sample of positions, with the id of each that is a player's, while the directive asks for them.
    pub dots: Vec<(Pos, Option<EntityId>)>,
    /// Those of the directive's `lookups` that it has.
    pub found: Vec<Found>,
    pub kinds: Vec<KindReport>,
    /// Since this incarnation started.
    pub counters: Counters,
}

/// An entity as it is after a committed tick.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    pub tick: Tick,
    pub entity: EntityRecord,
}

/// What one kind of entity costs in a zone, estimated from samples.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KindReport {
    pub kind: String,
    pub entities: u64,
    pub state_bytes: u64,
    pub steps_per_second: f64,
    pub step_seconds_per_second: f64,
    pub client_bytes_per_second: f64,
}

/// Further kinds count as [`OTHER_KIND`].
pub const MAX_KINDS: usize = 64;
pub const OTHER_KIND: &str = "other";

/// The load of one square, through all layers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CellReport {
    pub x: i32,
    pub y: i32,
    pub players: u32,
    /// Its share of the zone's `load`.
    pub load: f32,
    /// It is that of the instances whose sites are there. The other layers have a report of their own.
    pub in_instances: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Holdup {
    /// An append is not answered.
    Store,
    /// This neighbor's frame is not final.
    Neighbor(ZoneId),
    /// A layout change is not decided.
    Decision,
    /// The zone is loading or replaying its journal.
    Restoring,
    /// The zone's steps take longer than its ticks.
    Overload,
    /// Game code has not returned. `entity` is the id in hexadecimal.
    Step { entity: String, millis: u64 },
    /// The zone's replay of this tick differs from the stored one, so it does nothing more.
    Diverged(Tick),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    /// Steps run for the first time.
    pub steps: u64,
    /// Steps run again.
    pub steps_redone: u64,
    /// Steps run again to check that the game is deterministic.
    pub steps_checked: u64,
    /// Encoded ahead of their checkpoint.
    pub sleepers_prepared: u64,
    /// Ticks whose replay was compared with the stored hash.
    pub ticks_replayed: u64,
    /// Repairs that ran at least one step again.
    pub rollbacks: u64,
    /// Committed moves of an entity into another zone.
    pub crossings: u64,
    pub skipped_ticks: u64,
    /// Frames that had to be guessed.
    pub guessed_frames: u64,
    /// Frames that were sent again with other contents.
    pub revised_frames: u64,
    pub frame_bytes: u64,
    /// Inputs that missed their tick, by what became of them.
    pub late_inputs_applied: u64,
    pub late_inputs_rolled_back: u64,
    pub late_inputs_dropped: u64,
    /// Inputs that a later one made obsolete, late or not.
    pub superseded_inputs: u64,
    /// Inputs that were dropped because a step failed on them.
    pub failed_inputs: u64,
    /// Inputs that were dropped because they are no value of a declared type.
    pub malformed_inputs: u64,
    /// Messages that did not fit into an entity's backlog.
    pub dropped_messages: u64,
    /// Views that were written with something missing.
    pub failed_views: u64,
    /// Revisions of the globals that came after a step had read those of their tick.
    pub late_revisions: u64,
    /// Lines of the game's log beyond the limit.
    pub dropped_log_lines: u64,
}

/// The coordinator's word to all members. Each one says everything, so any may be lost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Directive {
    /// The leader's term and a count. A member ignores a directive that is older than its last.
    pub serial: (u64, u64),
    /// The coordinator's clock when it sent this.
    pub sent: Micros,
    /// A member obeys only if its own store is this epoch's.
    pub epoch: Epoch,
    /// The leader has just read its store, and found it in that epoch.
    pub store_answers: bool,
    /// On the coordinator's clock.
    pub anchor: Anchor,
    /// The world's. Nodes of any other hold only zones that are on trial.
    pub build: BuildId,
    pub rules: Rules,
    /// While an update is undecided.
    pub next_rules: Option<NextRules>,
    /// Every zone that must run, with proposed ones and retired ones that are still needed.
    pub zones: Vec<Placement>,
    /// The nodes and gateways.
    pub members: Vec<MemberAddress>,
    /// The live gateways. The first is the herald, which [relays](crate::publication::Relay) the
    /// world's publications.
    pub gateways: Vec<MemberId>,
    pub homes: Vec<Home>,
    /// Nodes that an operator asked to drain.
    pub drain: Vec<MemberId>,
    /// Why new logins must be refused, if they must.
    pub refuse_logins: Option<String>,
    /// The world is stopped, and its last checkpoint is whole.
    pub stopped: bool,
    /// Somebody is watching the console.
    pub want_dots: bool,
    /// Entities that an operator wants to see.
    pub lookups: Vec<EntityId>,
    /// Operators' latest publications, oldest first.
    pub announcements: Vec<Announcement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Announcement {
    /// An epoch and its command's serial. A gateway publishes only what is newer than its last.
    pub serial: (u64, u64),
    pub topic: String,
    pub payload: Bytes,
}

/// `tick` is due at the time `at`, and the others at the tick rate from there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    pub tick: Tick,
    pub at: Micros,
}

impl Anchor {
    pub fn due(self, tick: Tick, tick_micros: u64) -> Micros {
        let ticks = tick.wrapping_sub(self.tick) as i64;
        self.at.saturating_add_signed(ticks.saturating_mul(tick_micros as i64))
    }

    /// The latest tick that is due at `now`.
    pub fn tick_at(self, now: Micros, tick_micros: u64) -> Tick {
        let elapsed = now.wrapping_sub(self.at) as i64;
        self.tick.saturating_add_signed(elapsed.div_euclid(tick_micros as i64))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    pub span: Span,
    pub node: MemberId,
    /// Counts from 1 or from the epoch's number, and rises each time the zone is given to a node.
    pub incarnation: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemberAddress {
    pub member: MemberId,
    pub address: String,
}

/// The world's standing in the store, read at one instant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overview {
    /// The term of the latest leader. Writes of an earlier one are refused.
    pub term: u64,
    /// The build that writes the journal. `None` in a new world.
    pub build: Option<Build>,
    /// The latest since the last start.
    pub update: Option<Update>,
    pub candidate: Option<Candidate>,
    /// 1 in a new world.
    pub floor: Tick,
    /// The least written mark, through which outputs have taken effect. 0 in a new world.
    pub released: Tick,
    /// Every zone that has not ended at or before the floor, with those of an undecided change.
    /// It is empty in a new world, and in one that has stopped.
    pub zones: Vec<ZoneRow>,
    pub latest_change: Option<Change>,
    /// The tree of the latest committed change. Empty in a new world.
    pub tree: Bytes,
    /// Higher than every zone id that was ever proposed.
    pub next_zone: ZoneId,
    pub splits: u64,
    pub merges: u64,
    /// The gateways that hold a login.
    pub gateways: Vec<MemberId>,
    pub epoch: Epoch,
    /// What answered. If it is not the epoch's, the store takes no order but [`Order::BeginEpoch`].
    pub server: Server,
    pub lease: Lease,
    /// The serial of the latest command of an operator.
    pub commands: u64,
    /// How often gateways have changed a login.
    pub logins: u64,
    /// The commands that the leader has still to carry out, by serial.
    pub instructions: Vec<(u64, Instruction)>,
    pub login_policy: LoginPolicy,
    /// How many logins wait for a place.
    pub queued: u64,
}

impl Overview {
    pub fn marks(&self) -> Marks {
        let (term, released, requests) = (self.term, self.released, self.commands + self.logins);
        Marks { epoch: self.epoch.number, term, renewals: self.lease.renewals, released, requests }
    }

    pub fn latest_change_id(&self) -> u64 {
        self.latest_change.as_ref().map_or(0, |change| change.id)
    }
}

/// Which cluster runs the world. Another takes it only once the renewals have ceased.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    /// Names the registry in which its leader was elected. 0 in a new world.
    pub cluster: u64,
    pub renewals: u64,
}

/// An operator's command that waits in the store until it is done, so that any leader carries it out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Instruction {
    Stop,
    Start,
    /// Done once these nodes are gone.
    Drain(Vec<MemberId>),
    Publish(Announcement),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ZoneRow {
    pub placement: Placement,
    pub sealed: Tick,
    pub written: Tick,
    /// Of this incarnation.
    pub appends: u64,
}

/// A write of the leading coordinator. Each is fenced by its term and safe to repeat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// Starts a new or stopped world at the floor, by a change that is committed at once. Gives
    /// each new boot key a `Boot` letter, and ends every login of a boot key. Ignored unless the
    /// change's id is the next and the world has no zones.
    Start {
        proposal: Proposal,
        build: Build,
        relocations: Vec<Relocation>,
    },
    /// Ignored unless the change's id is the next and no change is undecided.
    Propose(Proposal),
    /// The same, for an [update](crate::update) to `build`. It is also ignored until the floor has
    /// reached the tick of the last update.
    Update {
        proposal: Proposal,
        build: Build,
    },
    /// Aborts the change if it is undecided: the zones that it would have created are deleted. If it
    /// has committed and its zones are on trial, this rejects the update.
    Abort {
        change: u64,
    },
    /// If the zone's incarnation is still `incarnation`: raises it by one, which fences the old
    /// holder, and sets the zone's progress back to just below where it is restored. Not for a zone
    /// on trial: the update is aborted instead.
    Assign {
        zone: ZoneId,
        incarnation: u64,
        node: MemberId,
    },
    /// Notes that this executable has taken over the running world, and writes it from now on.
    Adopt {
        binary: u64,
    },
    /// Ends every login that this gateway holds.
    Reap {
        gateway: MemberId,
    },
    SetLoginPolicy(LoginPolicy),
    /// Deletes the instruction of this serial.
    Done {
        serial: u64,
    },
    /// Renews the lease for this cluster. A world that has no id takes `name`, and begins its first
    /// epoch.
    Renew {
        cluster: u64,
        name: WorldId,
    },
    /// Fences the leader and every zone, and aborts an undecided change. Each zone stays with its
    /// node. A term that the store has lost may order it too.
    BeginEpoch(NextEpoch),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NextEpoch {
    /// The order is ignored unless the store is in the epoch `after`, and on this server.
    pub after: u64,
    pub server: Server,
    /// The highest term or epoch that a role has known.
    pub above: u64,
    pub ends_logins: bool,
    /// The furthest tick that a role knew to be stored, if the store has gone back.
    pub lost_through: Option<Tick>,
}

/// The new place of an entity that lies outside the world of the build that starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relocation {
    pub id: EntityId,
    pub key: Option<Key>,
    pub to: Pos,
}
