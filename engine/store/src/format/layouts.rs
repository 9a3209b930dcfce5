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
    login::{Attempt, Ban, LoginEnd, LoginPolicy, Screening, Subject},
    publication::Publication,
    runaway::RunawayReport,
    update::{Candidate, Update},
};
use gamegrid_world::{
    Angle, Attachment, CallId, EntityId, Hit, Input as PlayerInput, Key, Pos, Rect, Rules, Secret,
    Stored,
    edit::{Base, Edit},
    entity::{EntityRecord, Exit, Keyed, MessageHead, MessageRecord},
    globals::{Assignment, Clock, Revision},
    journal::{Arrival, Item, Letter, Mail, Offer, Runaway, TickJournal},
    output::{Output, OutputKind},
    route::Route,
    spatial::{Plan, Transform},
    step::Applicant,
};

use super::encoding::{Decode, Encode, Input, enums, scalar, structs};
use crate::{
    Call, DamageRecord, Delivery, KeyStatus, Origin, Outcome, Receipt, SetAside, Stretch,
    TimedPost, Undeliverable,
    rows::{
        Asked, CallLease, ChangeRow, CheckpointRow, Counts, Entities, Erased, Geometry, Instances,
        InstructionRow, KeyRow, Line, LobbyCounts, Login, Presence, ReceiptRow, RevisionRow,
        Rising, Schedule, Stage, Stay, Tombstone, Undo, Waiter, World, Zone,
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
        instances: Instances = since(2, Instances::default()),
        has_passengers: bool = since(2, false),
        counts: Counts = since(2, Counts::default()),
        epoch: Epoch = since(2, Epoch::default()),
        lease: Lease = since(2, Lease::default()),
        update: Option<Update> = since(2, None),
        commands: u64 = since(2, 0),
        logins: u64 = since(2, 0),
        secret: Secret = since(2, Secret::KNOWN),
        players: u64 = since(2, 0),
        policy: LoginPolicy = since(2, LoginPolicy::default()),
        lobby: LobbyCounts = since(2, LobbyCounts::default()),
        schedule: Schedule = since(2, Schedule::default()),
        retained_bytes: u64 = since(2, 0),
        erased: Erased = since(2, Erased::default()),
        seen_since_ms: u64 = since(2, 0),
        is_behind: bool = since(2, false),
        unread_letters: u64 = since(2, 0),
        full_mailboxes: Vec<EntityId> = since(2, Vec::new()),
        leases_from: u64 = since(2, 0),
        interim: u64 = since(2, 0),
        interim_ticks: Option<u64> = since(2, None),
    }
    Erased { mail_seq: u64, connection: u64, latest: Option<u64> }
    Tombstone { id: EntityId, tick: u64, serial: u64 }
    Secret { bytes: [u8; 32], salts_ids: bool }
    Counts { timed: u64, calls: u64, set_aside: u64, undeliverable: u64, bans: u64, retained: u64 }
    Epoch { number: u64, store: StoreId, logins_since: u64, rewind: Option<Rewind> }
    StoreId { world: WorldId, server: Server }
    Server { database: u64, run: u64 }
    Rewind { epoch: u64, unix_ms: u64, from: u64, to: u64 }
    Lease { cluster: u64, renewals: u64 }
    Geometry {
        bounds: Rect,
        reach: u32,
        max_step: u32,
        address_slack: u32,
        range: u32 = since(2, 0),
        neighbor_distance: u32 = since(2, 0),
        has_instances: bool = since(2, false),
    }
    Instances { open: u64, passed: u32, closing: Vec<u32> }
    Build { binary: u64, assets: u64, rules: Rules }
    Update { change: u64, tick: u64, incarnation: u64, decision: Option<Decision> }
    Candidate { build: Build, rejection: Option<String> }
    Stretch { build: Build, first: u64, last: u64 }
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
        moves_left: Vec<u64> = since(2, Vec::new()),
        interims: Vec<u64> = since(2, Vec::new()),
        interim_ticks: Option<u64> = since(2, None),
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
    Edit { state: Option<Stored>, pos: Option<Pos>, base: Option<Base> }
    Announcement { serial: (u64, u64), topic: String, payload: Bytes }
}

enums! {
    Outcome {
        0 => Done { released: u64 },
        1 => Pending,
        2 => Declined,
        3 => Mailed { released: u64, seq: u64, is_new: bool },
        4 => Counted { count: u64 },
    }
    Base { 0 => Whole(state: Stored), 1 => Fields(state: Stored) }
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
        transform: Option<Box<Transform>> = since(2, None),
    }
    Keyed {
        key: Key,
        login: u64,
        connection: u64,
        joined: bool,
        input_seq: u64,
        mail_seq: u64,
        address: Pos,
        transform: Option<Box<Transform>> = since(2, None),
        exit: Option<Box<Exit>> = since(2, None),
        is_evicted: bool = since(2, false),
    }
    Transform { heading: Angle, attachment: Option<Attachment>, plan: Option<Plan> }
    Exit { pos: Pos, attachment: Option<Attachment> }
    MessageRecord { head: MessageHead, msg: Stored, route: Option<Box<Route>> = since(2, None) }
    MessageHead { to: EntityId, at: Pos, from: EntityId, n: u32 }
}

enums! {
    Plan { 0 => Free { to: Pos, heading: Angle }, 1 => Attached(goal: Attachment) }
    Route {
        0 => Area { centre: Pos, radius: u32, mask: u32 },
        1 => Ray { to: Pos, mask: u32 },
        2 => Echo { ray: u32, hit: Hit, from: Pos },
        3 => Shot,
    }
}

// The journal. No migration keeps it, so its new fields need no `since`.
structs! {
    TickJournal { skipped: bool, offers: Vec<Offer>, arrivals: Vec<Arrival>, closings: Vec<u32> }
    Offer { to: EntityId, item: Item }
    Arrival { id: EntityId, pos: Pos, state: Stored, keyed: Option<Keyed>, mail: Vec<Mail> }
    Committed { tick: u64, hash: u64, outputs: Vec<Output> }
    Output { from: EntityId, n: u32, kind: OutputKind }
}

enums! {
    Item {
        0 => Input { login: u64, seq: u64, input: PlayerInput },
        1 => Mail(mail: Mail),
        2 => Dropped { login: u64, seq: u64 },
        3 => SetAside(cause: Runaway),
        4 => Skip,
    }
    Runaway { 0 => Hang, 1 => Memory, 2 => Stack, 3 => Abort }
    Delivery {
        0 => Post { to: EntityId, seq: u64, letter_hash: u64, origin: Option<Origin> },
        1 => Cleared { to: EntityId, through: u64 },
        10 => Put {
            keyed: Box<Keyed>,
            old_hash: Option<u64>,
            new_hash: u64,
            pos: Pos,
            is_moved: bool,
            is_set_aside: bool,
        },
        11 => Rewritten { to: EntityId, seq: u64, letter_hash: Option<u64> },
        12 => Erased { key: Key },
        13 => Dropped { origin: Origin },
        14 => Anonymized { origin: Origin },
    }
    OutputKind {
        0 => Post { to: Key, from: Option<Key>, msg: Stored, at_unix_ms: Option<u64> },
        1 => Call { key: Key, call: CallId, service: String, payload: Bytes },
        2 => Publish { topic: String, payload: Bytes },
        3 => Read { key: Key, through: u64 },
        4 => Moved { key: Key, pos: Pos },
        5 => Parked { keyed: Keyed, pos: Pos, state: Stored, teleport: bool },
        6 => Despawned { keyed: Keyed },
        7 => SetAside {
            keyed: Option<Keyed>,
            pos: Pos,
            state: Stored,
            reason: String,
            letter: Option<u64>,
        },
        8 => Undeliverable { key: Key, mail: Mail, reason: String },
        9 => CloseInstance { layer: u32 },
        20 => Retain { topic: String, payload: Bytes },
        21 => SetValue { name: String, json: String },
        22 => Kick { key: Key, login: u64, reason: String },
        23 => Answer { seq: u64, result: Result<String, String> },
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
        site: Option<Pos> = since(2, None),
        boards_by: Option<u64> = since(2, None),
        since: u64 = since(2, 0),
        is_erasing: bool = since(2, false),
        stamp: u64 = since(2, 0),
        large_letters: (u64, u64) = since(2, (0, 0)),
        addressed: u64 = since(2, 0),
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
        joined_seq: u64 = since(2, 0),
        presence: Presence = since(2, Presence::default()),
        name: Option<String> = since(2, None),
        seen_unix_ms: Option<u64> = since(2, None),
    }
    Attempt { client: u64, number: u32 }
    Presence { changes: u32, is_gateway_silent: bool }
    Ban { key: Key, reason: String, until_unix_ms: Option<u64> }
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
        letter: Option<u64> = since(2, None),
    }
    CallLease { caller: Option<(Key, CallId)> = since(2, None) }
    DamageRecord { table: String, major: u64, minor: u64, key: Option<Key>, tick: u64 }
}

enums! {
    KeyStatus { 0 => Live, 1 => Parked, 2 => Teleporting, 3 => Stateless, 4 => SetAside }
    LoginEnd {
        0 => Left,
        1 => Replaced,
        2 => Kicked(reason: String),
        3 => Refused(reason: String),
        4 => Denied(text: String),
        5 => Banned(ban: Ban),
        6 => Full,
    }
    Letter {
        0 => Boot,
        1 => Joined { login: u64, claims: String },
        2 => Resumed { login: u64, connection: u64 },
        3 => Left { login: u64 },
        4 => Post { from: Option<Key>, msg: Stored },
        5 => Reply { call: CallId, result: Result<Vec<u8>, String> },
        6 => Admin { text: String },
        20 => Disconnected { login: u64 },
        21 => Put(edit: Box<Edit>),
        22 => Erase,
        23 => Moved { login: u64, connection: u64 },
    }
}

// What the store held at earlier ticks.
structs! {
    Stay {
        id: EntityId,
        keyed: Option<Keyed>,
        status: KeyStatus,
        pos: Pos,
        state: Stored,
        since: u64,
        until: u64,
    }
}

enums! {
    Undo {
        0 => Key { key: Key, row: Option<Box<KeyRow>> },
        1 => Record { table: String, major: u64, minor: u64, blob: Option<Bytes> },
    }
}

// The globals, and retained messages.
structs! {
    Schedule { delay_ticks: u64, latest: u64, clock: Clock }
    Clock { tick: u64, unix_ms: u64, tick_micros: u64, not_before_ms: u64 }
    RevisionRow { base: u64, length: u32, revision: Revision }
    Revision { base: Option<Vec<(String, String)>>, clock: Clock, assignments: Vec<Assignment> }
    Assignment { name: String, json: String, by: Option<EntityId> }
    Publication {
        tick: u64,
        from: EntityId,
        n: u32,
        topic: String,
        payload: Bytes,
        is_retained: bool,
    }
}

// Logins that wait.
structs! {
    LoginPolicy {
        max_players: Option<u32>,
        screens: bool,
        connection_events: bool,
        silent_gateways: Vec<MemberId>,
    }
    LobbyCounts {
        is_in_use: bool,
        last_ticket: u64,
        queued: u64,
        stored_screenings: u64,
        live_screenings: u64,
    }
    Line { queue: Rising, screenings: Vec<Asked>, expiring: Vec<(u64, u64)> }
    Asked { ticket: u64, id: u64, is_live: bool, at_ms: u64 }
    Waiter {
        key: Key,
        claims: String,
        secret: [u8; 16],
        attempt: Option<Attempt>,
        gateway: MemberId,
        replaced: Vec<[u8; 16]>,
        others: Vec<Attempt>,
        stage: Stage,
    }
    Screening { id: u64, applicant: Applicant, subject: Subject }
    Applicant { key: Key, claims: String, unix_ms: u64 }
}

enums! {
    Stage {
        0 => New,
        1 => Admitted { at_ms: u64 },
        2 => Refused(end: LoginEnd),
        3 => Away,
        4 => Withdrawn,
    }
    Subject { 0 => None, 1 => Parked(state: Stored), 2 => Live }
}

impl Encode for Rising {
    fn encode(&self, out: &mut Vec<u8>) {
        let before = [&0].into_iter().chain(&self.0);
        let steps = self.0.iter().zip(before).map(|(next, before)| next.wrapping_sub(*before));
        steps.collect::<Vec<u64>>().encode(out);
    }
}

impl Decode for Rising {
    fn decode(input: &mut Input<'_>) -> Result<Self, String> {
        let add = |sum: &mut u64, step| {
            *sum = sum.wrapping_add(step);
            Some(*sum)
        };
        Ok(Self(Vec::<u64>::decode(input)?.into_iter().scan(0, add).collect()))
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
