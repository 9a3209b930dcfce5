//! The layout of every stored row. These lists are the format, and the types' own definitions are
//! not: a field that is missing here, or has another type, does not compile.
//!
//! Once a format is released, a list only grows. Mark a new field `= since(FORMAT, value)`, and
//! give a new variant the next number.

use bytes::Bytes;
use gamegrid_contract::{
    append::{Checkpoint, Committed},
    control::{Announcement, Build, Instruction, Lease, Placement},
    epoch::{Epoch, Rewind, Server, StoreId, WorldId},
    layout::{Change, Decision, MemberId, Proposal, Span, ZoneId},
    login::{Attempt, LoginEnd},
    runaway::RunawayReport,
};
use gamegrid_world::{
    CallId, EntityId, Input as PlayerInput, Key, Pos, Rect, Rules, Secret, Stored,
    entity::{EntityRecord, Keyed, MessageHead, MessageRecord},
    journal::{Arrival, Item, Letter, Mail, Offer, Runaway, TickJournal},
    output::{Output, OutputKind},
};

use super::encoding::{Decode, Encode, Input, enums, scalar, structs};
use crate::{
    Call, DamageRecord, Delivery, KeyStatus, Origin, Outcome, Receipt, SetAside, TimedPost,
    Undeliverable,
    rows::{
        CallLease, ChangeRow, CheckpointRow, Counts, Entities, Geometry, InstructionRow, KeyRow,
        Login, ReceiptRow, World, Zone,
    },
};

// The world and its layout.
structs! {
    World {
        term: u64,
        floor: u64,
        released: u64,
        started: u64,
        kept_from: u64,
        geometry: Geometry,
        latest_change: u64,
        committed_change: u64,
        next_zone: ZoneId,
        splits: u64,
        merges: u64,
        serial: u64,
        next_timed_ms: Option<u64>,
        retried: Vec<(EntityId, Pos)>,
        counts: Counts = since(2, Counts::default()),
        epoch: Epoch = since(2, Epoch::default()),
        lease: Lease = since(2, Lease::default()),
        commands: u64 = since(2, 0),
        logins: u64 = since(2, 0),
        secret: Secret = since(2, Secret::KNOWN),
    }
    Secret { bytes: [u8; 32], salts_ids: bool }
    Counts { timed: u64, calls: u64, set_aside: u64, undeliverable: u64 }
    Epoch { number: u64, store: StoreId, logins_since: u64, rewind: Option<Rewind> }
    StoreId { world: WorldId, server: Server }
    Server { database: u64, run: u64 }
    Rewind { epoch: u64, unix_ms: u64, from: u64, to: u64 }
    Lease { cluster: u64, renewals: u64 }
    Geometry { bounds: Rect, reach: u32, max_step: u32, address_slack: u32 }
    Build { binary: u64, assets: u64, rules: Rules }
    Zone {
        placement: Placement,
        decided: bool,
        seq: u64,
        took_arrivals: bool,
        sealed: u64,
        written: u64,
        progress: u64,
        known_change: u64,
        checkpoints: Vec<u64>,
        runaways: Vec<RunawayReport> = since(2, Vec::new()),
    }
    RunawayReport {
        zone: ZoneId,
        incarnation: u64,
        tick: u64,
        in_replay: bool,
        entity: EntityId,
        cause: Runaway,
    }
    Placement { span: Span, node: MemberId, incarnation: u64 }
    Span { id: ZoneId, rect: Rect, born: u64, until: Option<u64> }
    ChangeRow { proposal: Proposal, promised: Vec<ZoneId> }
    Proposal { change: Change, nodes: Vec<MemberId>, tree: Bytes, splits: u64, merges: u64 }
    Change {
        id: u64,
        tick: u64,
        retired: Vec<ZoneId>,
        created: Vec<Span>,
        participants: Vec<ZoneId>,
        decision: Option<Decision>,
    }
    Rect { x0: i32, y0: i32, x1: i32, y1: i32 }
    Pos { layer: u32, x: i32, y: i32, z: i32 }
}

enums! {
    Decision { 0 => Commit, 1 => Abort }
}

// Operators' commands.
structs! {
    ReceiptRow { words: u64, receipt: Receipt }
    Receipt { serial: u64, outcome: Outcome }
    InstructionRow { request: u128, instruction: Instruction }
    Announcement { serial: (u64, u64), topic: String, payload: Bytes }
}

enums! {
    Outcome { 0 => Done { released: u64 }, 1 => Pending, 2 => Declined }
    Instruction {
        0 => Stop,
        1 => Start,
        2 => Drain(nodes: Vec<MemberId>),
        3 => Publish(announcement: Announcement),
    }
}

// Checkpoints.
structs! {
    CheckpointRow {
        tick: u64,
        full: bool,
        entities: Entities,
        removed: Vec<EntityId>,
        messages: Vec<MessageRecord>,
    }
    EntityRecord {
        id: EntityId,
        pos: Pos,
        state: Stored,
        wake: u64,
        fresh: bool,
        keyed: Option<Keyed>,
        messages: Vec<MessageRecord>,
        mail: Vec<Mail>,
    }
    Keyed {
        key: Key,
        login: u64,
        connection: u64,
        joined: bool,
        input_seq: u64,
        mail_seq: u64,
        address: Pos,
    }
    MessageRecord { head: MessageHead, msg: Stored }
    MessageHead { to: EntityId, at: Pos, from: EntityId, n: u32 }
}

// The journal. No migration keeps it, so its new fields need no `since`.
structs! {
    TickJournal { skipped: bool, offers: Vec<Offer>, arrivals: Vec<Arrival> }
    Offer { to: EntityId, item: Item }
    Arrival { id: EntityId, pos: Pos, state: Stored, keyed: Option<Keyed>, mail: Vec<Mail> }
    Committed { tick: u64, hash: u64, outputs: Vec<Output> }
    Output { from: EntityId, n: u32, kind: OutputKind }
    Delivery { to: EntityId, seq: u64, letter_hash: u64, origin: Option<Origin> }
}

enums! {
    Item {
        0 => Input { login: u64, seq: u64, input: PlayerInput },
        1 => Mail(mail: Mail),
        2 => Dropped { login: u64, seq: u64 },
        3 => SetAside(cause: Runaway),
    }
    Runaway { 0 => Hang, 1 => Memory, 2 => Stack, 3 => Abort }
    OutputKind {
        0 => Post { to: Key, from: Option<Key>, msg: Stored, at_unix_ms: Option<u64> },
        1 => Call { key: Key, call: CallId, service: String, payload: Bytes },
        2 => Publish { topic: String, payload: Bytes },
        3 => Read { key: Key, through: u64 },
        4 => Moved { key: Key, pos: Pos },
        5 => Parked { keyed: Keyed, pos: Pos, state: Stored, teleport: bool },
        6 => Despawned { keyed: Keyed },
        7 => SetAside { keyed: Option<Keyed>, pos: Pos, state: Stored, reason: String },
        8 => Undeliverable { key: Key, mail: Mail, reason: String },
    }
}

// Keys and their mail.
structs! {
    KeyRow {
        keyed: Keyed,
        id: EntityId,
        number: u64,
        status: KeyStatus,
        pos: Pos,
        generation: u64,
        posted: u64,
        login: Option<Login>,
        state_hash: Option<u64> = since(2, None),
    }
    Login {
        login: u64,
        connection: u64,
        gateway: MemberId,
        secret: [u8; 16],
        replaced: Vec<[u8; 16]>,
        attempts: Vec<Attempt>,
        end: Option<LoginEnd>,
        letter_seq: u64 = since(2, 0),
    }
    Attempt { client: u64, number: u32 }
    Mail { seq: u64, unix_ms: u64, letter: Letter }
    TimedPost { to: Key, from: Option<Key>, msg: Stored, at_unix_ms: u64, origin: Origin }
    Origin { tick: u64, from: EntityId, n: u32 }
    Call { ticket: u64, call: CallId, key: Key, service: String, payload: Bytes, attempts: u32 }
    SetAside {
        id: EntityId,
        key: Option<Key>,
        tick: u64,
        pos: Pos,
        state: Stored,
        reason: String,
        is_lost: bool = since(2, false),
    }
    CallLease { caller: Option<(Key, CallId)> = since(2, None) }
    DamageRecord { table: String, major: u64, minor: u64, key: Option<Key>, tick: u64 }
}

enums! {
    KeyStatus { 0 => Live, 1 => Parked, 2 => Teleporting, 3 => Stateless, 4 => SetAside }
    LoginEnd { 0 => Left, 1 => Replaced, 2 => Kicked(reason: String), 3 => Refused(reason: String) }
    Letter {
        0 => Boot,
        1 => Joined { login: u64, claims: String },
        2 => Resumed { login: u64, connection: u64 },
        3 => Left { login: u64 },
        4 => Post { from: Option<Key>, msg: Stored },
        5 => Reply { call: CallId, result: Result<Vec<u8>, String> },
        6 => Admin { text: String },
    }
}

/// As a [`CheckpointRow`], without holding all of its entities as records.
impl Encode for Checkpoint {
    fn encode(&self, out: &mut Vec<u8>) {
        let Self { tick, full, entities, removed, messages } = self;
        (*tick, *full).encode(out);
        let entities = entities.records();
        (entities.len() as u64).encode(out);
        entities.for_each(|entity| entity.encode(out));
        removed.encode(out);
        messages.encode(out);
    }
}

impl Encode for Entities {
    fn encode(&self, out: &mut Vec<u8>) {
        self.0.encode(out);
    }
}

impl Decode for Entities {
    fn decode(input: &mut Input<'_>) -> Result<Self, String> {
        if input.format > 1 {
            return Vec::decode(input).map(Self);
        }
        // Format 1 gives their size in bytes, and not their number.
        let (mut packed, mut entities) = (Input { format: 1, rest: input.scalar()? }, Vec::new());
        while !packed.rest.is_empty() {
            entities.push(EntityRecord::decode(&mut packed)?);
        }
        Ok(Self(entities))
    }
}

impl Encode for Undeliverable {
    fn encode(&self, out: &mut Vec<u8>) {
        let Self { id, key, mail, reason } = self;
        id.encode(out);
        key.encode(out);
        mail.encode(out);
        reason.encode(out);
    }
}

impl Decode for Undeliverable {
    fn decode(input: &mut Input<'_>) -> Result<Self, String> {
        let id = u64::decode(input)?;
        let (key, mail) = match input.format {
            1 => (Some(Key::decode(input)?), Some(Mail::decode(input)?)),
            _ => Decode::decode(input)?,
        };
        Ok(Self { id, key, mail, reason: String::decode(input)? })
    }
}

impl Encode for PlayerInput {
    fn encode(&self, out: &mut Vec<u8>) {
        (self.bytes().len() as u64).encode(out);
        out.extend_from_slice(self.bytes());
        self.seen_tick().encode(out);
    }
}

impl Decode for PlayerInput {
    fn decode(input: &mut Input<'_>) -> Result<Self, String> {
        Ok(Self::new(Bytes::decode(input)?, u64::decode(input)?))
    }
}

macro_rules! numbers {
    ($($name:ident),*) => {$(
        impl Encode for $name {
            fn encode(&self, out: &mut Vec<u8>) {
                scalar::<u64>(&self.0, out);
            }
        }

        impl Decode for $name {
            fn decode(input: &mut Input<'_>) -> Result<Self, String> {
                u64::decode(input).map(Self)
            }
        }
    )*};
}

numbers!(ZoneId, MemberId, WorldId);
