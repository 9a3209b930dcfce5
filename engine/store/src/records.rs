//! What operators, couriers and audits read of the store.

use bytes::Bytes;
use gamegrid_contract::{
    append::Committed,
    control::Build,
    layout::{MemberId, Span},
};
use gamegrid_world::{
    CallId, EntityId, Game, Key, Pos, Reference, Stored, Tick,
    entity::Keyed,
    globals::Revision,
    journal::{Mail, TickJournal},
    reference::{ReferenceError, TickResult},
    spatial::Transform,
};

/// A key as of the released tick.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyInfo {
    pub status: KeyStatus,
    /// Where it is parked, or roughly where it lives.
    pub pos: Pos,
    /// The heading and the place aboard that it had when it last left the world.
    pub transform: Transform,
    /// The state of a parked or set-aside entity.
    pub state: Option<Stored>,
    /// The number of unread letters.
    pub unread: u64,
    /// The gateway that holds its login.
    pub gateway: Option<MemberId>,
    /// The `name` among the claims of its last login.
    pub name: Option<String>,
    /// When a login of it last began or ended.
    pub seen_unix_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyStatus {
    /// Its entity is in the world.
    Live,
    /// Its state rests in the store.
    Parked,
    /// Its state is in the store, and is due in the world.
    Teleporting,
    /// It has no entity: none was created yet, or the last one despawned.
    Stateless,
    /// Game code failed on its entity.
    SetAside,
}

/// An entity on which game code failed, as it was before that step, or one with a damaged row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetAside {
    pub id: EntityId,
    pub key: Option<Key>,
    pub tick: Tick,
    pub pos: Pos,
    pub state: Stored,
    /// Its stored state was damaged or missing, and `state` is nil.
    pub is_lost: bool,
    pub reason: String,
    /// The letter on which it failed, if it did.
    pub letter: Option<u64>,
}

/// A letter that the game could not decode, or whose key it refused to create. Or the note that
/// stands for a damaged row, which has no `mail`, and a `key` only if that is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Undeliverable {
    /// Above 0, and higher for later ones.
    pub id: u64,
    pub key: Option<Key>,
    pub mail: Option<Mail>,
    pub reason: String,
}

/// A request to a service that has no reply yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// Names the call to [`reply`](crate::CourierStore::reply).
    pub ticket: u64,
    pub call: CallId,
    pub key: Key,
    pub service: String,
    pub payload: Bytes,
    /// How often it has been taken, this time included.
    pub attempts: u32,
}

/// Something of the game's that is outside the world.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holding {
    Parked {
        keyed: Keyed,
        pos: Pos,
        state: Stored,
    },
    SetAside(SetAside),
    /// An unread letter. One that came with an arrival is in its entity's record too.
    Mail {
        to: Key,
        mail: Mail,
    },
    /// A post whose time has not come.
    Timed {
        to: Key,
        at_unix_ms: u64,
        msg: Stored,
    },
    Undeliverable(Undeliverable),
}

/// A post whose time has not come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimedPost {
    pub to: Key,
    pub from: Option<Key>,
    pub msg: Stored,
    pub at_unix_ms: u64,
    pub origin: Origin,
}

/// What an audit finds outside the world.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// A key's row is whole.
    Key,
    /// Never a timed post, which comes with its origin.
    Held(Holding),
    Timed(TimedPost),
    Call(Call),
    Damaged(DamageRecord),
    /// A row is damaged, missing or stray, and has not been set aside.
    Fault {
        key: Option<Key>,
        what: String,
    },
}

/// Which row was set aside as damaged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DamageRecord {
    /// Without `gamegrid_`.
    pub table: String,
    pub major: u64,
    pub minor: u64,
    pub key: Option<Key>,
    /// The released tick then.
    pub tick: Tick,
}

/// What can be replayed, read at one instant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replayable {
    /// The world's. There is nothing to replay in an earlier one than today's.
    pub format: u32,
    /// `None` if the world has never started.
    pub build: Option<Build>,
    /// The oldest kept checkpoint since the last start or update.
    pub first: Tick,
    pub released: Tick,
    /// What is kept of the ticks of builds that an update replaced, oldest first.
    pub earlier: Vec<Stretch>,
    /// The keys that the store calls live.
    pub live: Vec<Key>,
    /// The arrivals of keys that are journaled after `released`.
    pub arriving: Vec<EntityId>,
    /// How many deliveries `released` has. More can follow while it is the released tick.
    pub last_deliveries: usize,
}

/// Ticks that one build wrote, which only that build can replay. There is a checkpoint at `first`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub build: Build,
    pub first: Tick,
    pub last: Tick,
}

impl Replayable {
    /// The latest ticks of `build`, if an update has replaced it.
    pub fn of(&self, build: &Build) -> Option<&Stretch> {
        let stretch = self.earlier.iter().rfind(|it| it.build == *build);
        stretch.filter(|_| self.build.as_ref() != Some(build))
    }
}

/// All that the store has of one tick.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TickRecord {
    pub tick: Tick,
    /// The zones that execute it.
    pub zones: Vec<ZoneTick>,
    /// Whether a zone has stored a checkpoint of what came of it.
    pub checkpointed: bool,
    /// How its globals differ from those of the tick before, if they do.
    pub revision: Option<Revision>,
    /// What was done to mailboxes while this was the released tick, in order.
    pub deliveries: Vec<Delivery>,
}

impl TickRecord {
    /// Computes the tick from all that is journaled for it.
    pub fn replay<G: Game>(&self, world: &mut Reference<G>) -> Result<TickResult, ReferenceError> {
        self.revision.iter().for_each(|revision| world.revise(revision));
        let journals = self.zones.iter().map(|zone| (zone.span.rect, &zone.journal));
        world.step(&journals.collect::<Vec<_>>())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ZoneTick {
    pub span: Span,
    /// Empty if nothing entered, or if the tick is not sealed.
    pub journal: TickJournal,
    /// `None` after the zone's written mark.
    pub committed: Option<Committed>,
}

/// The receipt for what the store did to a mailbox, a post or a stored state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// It ties a journaled letter to its output. An operator's retry has no `origin`.
    Post { to: EntityId, seq: u64, letter_hash: u64, origin: Option<Origin> },
    /// The key has no entity, so its letters were taken out and count as read.
    Cleared { to: EntityId, through: u64 },
    /// An operator changed a state, or gave one to a key with none. `keyed` is as it was before.
    Put {
        keyed: Box<Keyed>,
        old_hash: Option<u64>,
        new_hash: u64,
        pos: Pos,
        is_moved: bool,
        is_set_aside: bool,
    },
    /// An unread letter was replaced. The hash is that of a post.
    Rewritten { to: EntityId, seq: u64, letter_hash: Option<u64> },
    /// The key's row, state and mail were deleted.
    Erased { key: Key },
    /// The post was for an erased key.
    Dropped { origin: Origin },
    /// The timed post was from one.
    Anonymized { origin: Origin },
}

/// Names an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub tick: Tick,
    pub from: EntityId,
    pub n: u32,
}
