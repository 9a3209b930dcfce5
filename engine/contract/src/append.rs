//! A zone's exchange with the store.
//!
//! All zones checkpoint at the same ticks. The *floor* is the latest such tick that every zone has
//! committed (or, for a zone that ended earlier, every tick that it had). No restore starts before
//! the floor, so zones keep the frames that they sent from there on, and a retired zone lives
//! until the floor reaches its end.
//!
//! While some zone's replay from there would take long, all zones also take [`Interim`] checkpoints.
//! A restore then starts at the latest that they have all committed, as if that were the floor.

use bytes::Bytes;
use gamegrid_world::{
    Attachment, EntityId, Key, Pos, Rect, Secret, Stored, Tick,
    entity::{EntityRecord, MessageRecord, Snapshot},
    globals::Revision,
    journal::{Arrival, Mail, TickJournal},
    output::Output,
};
use serde::{Deserialize, Serialize};

use crate::{
    layout::{Change, Span, Vote, ZoneId},
    login::{Screening, Verdict},
    runaway::RunawayReport,
    update::Update,
};

/// One fenced, atomic write. A zone has one in flight, and sends one about every tick.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Append {
    pub zone: ZoneId,
    /// The write is refused unless this is the zone's current incarnation.
    pub incarnation: u64,
    /// Counts from 1 in each incarnation. A repeat changes nothing, and its answer has the same
    /// arrivals as the first.
    pub seq: u64,
    /// The zone's journal is final through this tick. Never less than before.
    pub sealed: Tick,
    /// The ticks that this append seals and that are not empty, in order, without arrivals.
    pub journal: Vec<(Tick, TickJournal)>,
    /// This incarnation has committed through this tick. After a restore it starts again just
    /// below [`Restore::floor`]. The append in which it first reaches a checkpoint's tick minus one
    /// carries that checkpoint.
    pub progress: Tick,
    /// Every tick after the zone's written mark through `progress`, in order. They move the mark.
    pub committed: Vec<Committed>,
    /// In order. One that an earlier incarnation wrote is replaced.
    pub checkpoints: Vec<Checkpoint>,
    pub interim: Interim,
    /// What `create` made of the keys in the last answer's `unborn`.
    pub births: Vec<Birth>,
    /// Those of the last answer's `passengers` whose places are in the zone after the tick `sealed`.
    pub berths: Vec<(Passenger, Pos)>,
    pub vote: Option<Vote>,
    /// The zone knows the decisions of all changes up to this one.
    pub known_change: u64,
    /// What `admit` made of the last answer's `screenings`.
    pub verdicts: Vec<Verdict>,
    /// The zone has all revisions of the globals through this tick.
    pub known_globals: Tick,
    /// The tick that is due now, from the one zone by which the store sets the world's clock.
    pub due: Option<Tick>,
    /// From the last answer. Without them the store looks through its queues from their starts.
    pub cursors: Cursors,
    /// How far the zone's own entities among the last answer's `mail` have read, at its head.
    pub mail_read: Vec<(EntityId, u64)>,
}

impl Append {
    /// With the interim one.
    pub fn all_checkpoints(&self) -> impl Iterator<Item = &Checkpoint> {
        self.checkpoints.iter().chain(&self.interim.checkpoint)
    }
}

/// The most letters that a key is offered in one tick, besides those of its login.
pub const LETTERS_PER_TICK: usize = 320;

/// How far a zone has come in the store's queues of keys. Only the store reads them.
///
/// Each pair is for the urgent keys and for the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursors {
    /// With these, the store can look for keys before it has read the zone's row.
    pub areas: Option<Areas>,
    /// Release is.
    pub is_behind: bool,
    /// No key with an earlier stamp is due in the zone.
    pub due: [u64; 2],
    pub mailboxes: [Cursor; 2],
    pub unborn: [Cursor; 2],
    pub passengers: Cursor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Areas {
    /// Where the zone's arrivals wait.
    pub own: Rect,
    /// Where the keys whose mail it fetches have their addresses.
    pub near: Rect,
    pub has_passengers: bool,
}

/// Goes in laps through a queue whose keys stay in it when they are served, so that none starves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    /// No key with an earlier stamp waits.
    pub first: u64,
    /// Where this lap goes on, or 0 to start another.
    pub next: u64,
    /// The latest stamp when it began.
    pub lap_end: u64,
}

/// A committed tick of one zone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Committed {
    pub tick: Tick,
    /// The hashes of all zones that executed the tick add up, wrapping, to the world's hash.
    pub hash: u64,
    pub outputs: Vec<Output>,
}

/// What came of a zone's tick `tick - 1`: the entities that it owned, spawned or admitted then,
/// wherever they now are, and the messages that they sent. The checkpoints of all zones that
/// executed `tick - 1` are together the world at the start of `tick`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub tick: Tick,
    /// If not, `entities` and `removed` are the difference from the zone's previous checkpoint.
    pub full: bool,
    pub entities: Packed,
    pub removed: Vec<EntityId>,
    /// Always all of them.
    pub messages: Vec<MessageRecord>,
}

/// A zone's part in the checkpoints between the regular ones. They serve only restores, and are soon
/// deleted. A zone may leave any out, and no restore then starts at that tick.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interim {
    /// This zone needs one every so many ticks.
    pub wanted_ticks: Option<Tick>,
    /// The difference from its last regular checkpoint, which this incarnation must have taken.
    pub checkpoint: Option<Checkpoint>,
}

/// Any this many checkpoints of a zone in a row hold all of its entities, even if none is full.
pub const MAX_CHAIN: usize = 32;

/// Entities, encoded one after another. As records they would take five times the memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Packed {
    count: usize,
    /// Each record without its state's bytes, and then those.
    bytes: Bytes,
}

impl Packed {
    /// In bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Their states share the packed bytes.
    pub fn records(&self) -> impl ExactSizeIterator<Item = EntityRecord> {
        let mut rest = &self.bytes[..];
        (0..self.count).map(move |_| {
            let ((record, state), after): ((EntityRecord, &[u8]), _) =
                postcard::take_from_bytes(rest).expect("this process packed them");
            rest = after;
            let state = Stored::from_bytes(record.state.version(), self.bytes.slice_ref(state));
            EntityRecord { state, ..record }
        })
    }
}

/// Makes a [`Packed`].
#[derive(Default)]
pub struct Packer {
    count: usize,
    bytes: Vec<u8>,
}

impl Packer {
    pub fn push(&mut self, mut record: EntityRecord) {
        let empty = Stored::from_bytes(record.state.version(), Bytes::new());
        let state = std::mem::replace(&mut record.state, empty);
        postcard::to_io(&(record, state.bytes()), &mut self.bytes)
            .expect("the engine's types always serialise");
        self.count += 1;
    }

    /// Takes what one [`push`](Self::push) added to the [`bytes`](Self::bytes) of another packer.
    pub fn push_packed(&mut self, record: &[u8]) {
        self.bytes.extend_from_slice(record);
        self.count += 1;
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn finish(self) -> Packed {
        Packed { count: self.count, bytes: self.bytes.into() }
    }
}

impl FromIterator<EntityRecord> for Packed {
    fn from_iter<I: IntoIterator<Item = EntityRecord>>(records: I) -> Self {
        let mut packer = Packer::default();
        records.into_iter().for_each(|record| packer.push(record));
        packer.finish()
    }
}

/// A key that is needed and has no state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unborn {
    pub key: Key,
    /// Rises whenever the key gets or loses its state, so that a stale birth is ignored.
    pub generation: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Birth {
    pub unborn: Unborn,
    /// On a refusal the key's mail becomes undeliverable, and its login ends with the reason.
    pub result: Result<(Pos, Stored), String>,
}

/// A due key that is to arrive on a carrier. The store does not know where that is, and asks all zones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passenger {
    pub key: Key,
    pub attachment: Attachment,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// The due rows in the zone's rectangle, now live, and journaled at the append's `sealed`
    /// tick. Only an append that raises `sealed` takes any.
    pub arrivals: Vec<Arrival>,
    /// The closed instances whose sites are in the rectangle. They are journaled as arrivals are.
    pub closings: Vec<u32>,
    pub passengers: Vec<Passenger>,
    /// The unread mail of live keys whose address is within twice `Rules::address_slack` of the
    /// zone's rectangle. Each key's mail starts at its first unread letter, or after `mail_read`, and
    /// ends with the letters of its login, however far back those are.
    pub mail: Vec<(EntityId, Vec<Mail>)>,
    /// Keys for this zone to run `create` on. Each is given to one zone at a time.
    pub unborn: Vec<Unborn>,
    /// Every change after `known_change`, in order, as it stands after this append's vote.
    pub changes: Vec<Change>,
    pub update: Option<Update>,
    pub floor: Tick,
    /// Interim checkpoints fall on the multiples of this, the least that any zone wants.
    pub interim_ticks: Option<Tick>,
    /// The outputs of all zones have taken effect through this tick.
    pub released: Tick,
    /// Those after `known_globals`.
    pub revisions: Revisions,
    /// Logins for this zone to run `admit` on.
    pub screenings: Vec<Screening>,
    /// The keys whose senders are to be slowed down, in order.
    pub full_mailboxes: Vec<EntityId>,
    /// For the next append.
    pub cursors: Cursors,
}

/// Revisions of the globals, each with its tick, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revisions {
    pub list: Vec<(Tick, Revision)>,
    /// There will never be another for this tick or an earlier one. A later tick can commit only if
    /// none of its steps read the globals.
    pub through: Tick,
}

/// All that a zone starts from, whether it is new or moved after a failure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Restore {
    pub span: Span,
    pub incarnation: u64,
    pub secret: Secret,
    /// The world's, or the tick of a later interim checkpoint.
    pub floor: Tick,
    /// If the zone was born at or before the floor: at least the entities at the floor that it owns or
    /// mirrors, and the messages that may be for its own. Otherwise empty, and the zone gets
    /// its entities in the frames of the tick before its birth.
    pub snapshot: Snapshot,
    /// The zone's ticks from the floor through `sealed` that are not empty, with their arrivals.
    pub journal: Vec<(Tick, TickJournal)>,
    /// From the floor on. `snapshot` always has the globals that they start from.
    pub revisions: Revisions,
    /// Both start at `born - 1`.
    pub sealed: Tick,
    pub written: Tick,
    /// The zone's hashes of its ticks from the floor through `written`, which a replay must give.
    pub hashes: Vec<u64>,
    /// Code that has lately run away in this zone.
    pub runaways: Vec<RunawayReport>,
    /// The zones of committed changes that have not ended at or before the floor.
    pub layout: Vec<Span>,
    /// The latest decided change. `layout` includes it.
    pub known_change: u64,
    /// The undecided change, if there is one.
    pub open_change: Option<Change>,
    pub update: Option<Update>,
}
