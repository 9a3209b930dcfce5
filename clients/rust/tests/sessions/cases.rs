//! The session vectors. What they expect follows from `docs/protocol.md`, and from no client.

use gamegrid_proto::client::v1::{self, CloseReason, notice::Kind};
use prost::Message;
use serde_json::{Value, json};

use crate::hex;

pub struct Case {
    /// Its name and its credential.
    pub head: Value,
    pub steps: Vec<Value>,
    now_ms: u64,
}

pub fn all() -> Vec<Case> {
    let mut cases =
        vec![busy(), quiet(), queued(), resume(), upgrade(), expiry(), logout(), clock()];
    let ban = Some(v1::Ban { until_unix_ms: u64::MAX });
    for (name, reason, ban) in [
        ("a kick", CloseReason::Kicked as i32, None),
        ("a ban", CloseReason::Refused as i32, ban),
        ("a replacement", CloseReason::Replaced as i32, None),
        ("an unknown reason", 999, None),
    ] {
        let mut case = Case::playing(&format!("{name} is final"), 10);
        case.open(json!({ "resume_token": hex(b"first") }));
        let close = v1::Close { reason, ban, ..Default::default() };
        case.receive(notice(Kind::Close(close)), json!({ "ended": true }));
        cases.push(case);
    }
    cases
}

fn busy() -> Case {
    let mut case = Case::playing("acknowledgements keep up with the messages", 4);
    for count in 2..=14_u64 {
        let acknowledged = range(count.saturating_sub(3), count);
        case.after(10).receive(update(count, 0), json!({ "acknowledged": acknowledged }));
    }
    case
}

fn quiet() -> Case {
    let mut case = Case::playing("a quiet connection is acknowledged every 2 seconds", 20);
    for count in 2..=12_u64 {
        let acknowledged = range(if count < 4 { 0 } else { count - 2 }, count);
        case.after(900).receive(Default::default(), json!({ "acknowledged": acknowledged }));
    }
    case
}

fn queued() -> Case {
    let mut case =
        Case::new(json!({ "name": "messages before the welcome count", "token": "jwt" }));
    case.open(json!({}));
    case.receive(notice(Kind::Queued(v1::Queued { position: 2 })), json!({}));
    case.after(900).receive(Default::default(), json!({}));
    case.receive(welcome("first", "", 10), json!({}));
    case.input(1, json!({ "inputs": [[1, "01"]], "acknowledged": 3 }));
    case
}

fn resume() -> Case {
    let mut case = Case::playing("a resume sends the bookmark and the uncommitted inputs", 10);
    for seq in 1..=3 {
        case.input(seq, json!({ "inputs": [[seq, hex(&[seq])]], "pending": seq }));
    }
    case.receive(bookmarked(update(50, 1), 47, b"\x01\x09"), json!({ "pending": 2 }));
    case.receive(bookmarked(update(51, 0), 49, b""), json!({ "pending": 2 }));
    let hello = |token: &str, attempt: u32| {
        let (token, bookmark) = (hex(token.as_bytes()), json!([49, 2, "0109"]));
        json!({ "token": "", "resume_token": token, "attempt": attempt, "bookmark": bookmark })
    };
    case.open(hello("first", 2));
    case.receive(close(CloseReason::Unavailable, true), json!({}));
    case.open(hello("first", 3));
    case.input(4, json!({ "pending": 3 }));
    case.receive(welcome("second", "", 10), json!({ "inputs": [[2, "02"], [3, "03"], [4, "04"]] }));
    case.receive(update(48, 3), json!({ "pending": 1 }));
    case.input(5, json!({ "inputs": [[5, "05"]], "acknowledged": 2 }));
    case.open(hello("second", 4));
    case.receive(
        welcome("third", "", 10),
        json!({ "inputs": [[4, "04"], [5, "05"]], "lost_inputs": 0 }),
    );
    case
}

fn upgrade() -> Case {
    let mut case = Case::playing("an upgrade keeps the login, and sends no input again", 10);
    case.input(1, json!({ "inputs": [[1, "01"]] }));
    let rules = Some(v1::Rules { version: 2, tick_rate: 20, ..Default::default() });
    let upgrade = v1::Upgrade { rules, restarts_view: true, ..Default::default() };
    case.receive(notice(Kind::Upgrade(upgrade)), json!({ "pending": 1 }));
    case.input(2, json!({ "inputs": [[2, "02"]], "pending": 2 }));
    case.receive(update(50, 1), json!({ "pending": 1, "lost_inputs": 0 }));
    case.open(json!({ "resume_token": hex(b"first") }));
    case
}

fn expiry() -> Case {
    let name = "a login that ends unasked is followed by another of the same guest";
    let mut case = Case::new(json!({ "name": name, "guest": "Ada", "secret": "" }));
    let hello = |secret: &str, attempt: u32| {
        json!({
            "guest": "Ada", "secret": secret, "resume_token": "", "attempt": attempt,
            "bookmark": [0, 0, ""],
        })
    };
    case.open(hello("", 1));
    case.receive(welcome("first", "sesame", 10), json!({}));
    for seq in 1..=3 {
        case.input(seq, json!({ "inputs": [[seq, hex(&[seq])]] }));
    }
    case.receive(bookmarked(update(50, 1), 47, b"\x01\x09"), json!({ "pending": 2 }));
    case.open(json!({ "resume_token": hex(b"first") }));
    case.receive(welcome("second", "", 10), json!({ "inputs": [[2, "02"], [3, "03"]] }));
    case.after(25_000).open(json!({ "resume_token": hex(b"second") }));
    let end = bookmarked(close(CloseReason::LoggedOut, false), 48, b"");
    case.receive(end, json!({ "pending": 0, "lost_inputs": 2 }));
    case.open(hello("sesame", 4));
    case.receive(welcome("third", "sesame", 10), json!({}));
    case.input(4, json!({ "inputs": [[1, "04"]], "pending": 1 }));
    case.input(5, json!({ "inputs": [[2, "05"]], "pending": 2 }));
    case.receive(update(7, 1), json!({ "pending": 1, "lost_inputs": 2 }));
    case.open(json!({ "resume_token": hex(b"third"), "bookmark": [0, 0, ""] }));
    case.receive(welcome("fourth", "", 10), json!({ "inputs": [[2, "05"]] }));
    case
}

fn logout() -> Case {
    let name = "a logout is said again after a resume, and is final";
    let mut case = Case::new(json!({ "name": name, "guest": "Ada", "secret": "kept" }));
    case.open(json!({ "guest": "Ada", "secret": "kept" }));
    case.receive(welcome("first", "kept", 10), json!({}));
    case.input(1, json!({ "inputs": [[1, "01"]] }));
    case.step("logout", None, json!({ "logout": true }));
    case.receive(update(50, 0), json!({}));
    case.open(json!({ "resume_token": hex(b"first") }));
    case.receive(welcome("second", "", 10), json!({ "inputs": [[1, "01"]], "logout": true }));
    case.receive(close(CloseReason::LoggedOut, false), json!({ "ended": true }));
    case
}

fn clock() -> Case {
    let mut case = Case::playing("the clock follows the updates, and not their jitter", 10);
    let render =
        |tick: f64, slack: f64| json!({ "render_tick": range(tick - slack, tick + slack) });
    let pong = Some(v1::Pong { ping: 1, held_micros: 40_000 });
    let first = v1::ServerMessage { pong, ..update(100, 0) };
    case.after(190).receive(first, json!({ "round_trip_ms": range(149.9, 150.1) }));
    case.after(10).step(
        "wait",
        None,
        json!({ "render_tick": range(98.15, 98.25), "input_tick": 104 }),
    );
    let start_ms = case.now_ms - 10;
    for (tick, late_ms) in (101..).zip([0, 20, 0, 10, 150, 100, 50, 0, 25, 0]) {
        case.now_ms = start_ms + (tick - 100) * 50 + late_ms;
        case.receive(update(tick, 0), render(tick as f64 + late_ms as f64 / 50.0 - 2.0, 0.5));
    }
    // It stops soon after the updates do, and starts afresh after a pause or at a lower tick.
    case.after(3_000).step("wait", None, render(111.0, 3.0));
    case.receive(update(111, 0), render(109.0, 0.1));
    case.open(json!({}));
    case.receive(welcome("second", "", 10), json!({}));
    case.after(50).receive(update(60, 0), render(58.0, 0.1));
    case
}

impl Case {
    fn new(head: Value) -> Self {
        Self { head, steps: Vec::new(), now_ms: 1_000 }
    }

    fn playing(name: &str, acknowledge_every: u32) -> Self {
        let mut case = Self::new(json!({ "name": name, "token": "jwt" }));
        case.open(json!({ "token": "jwt", "attempt": 1, "bookmark": [0, 0, ""] }));
        case.receive(welcome("first", "", acknowledge_every), json!({}));
        case
    }

    fn after(&mut self, ms: u64) -> &mut Self {
        self.now_ms += ms;
        self
    }

    fn open(&mut self, expect: Value) {
        self.step("open", None, expect);
    }

    fn receive(&mut self, message: v1::ServerMessage, expect: Value) {
        self.step("receive", Some(&message.encode_to_vec()), expect);
    }

    fn input(&mut self, payload: u8, expect: Value) {
        self.step("input", Some(&[payload]), expect);
    }

    /// Unless a step says so, it sends no input and no logout, and does not end the session.
    fn step(&mut self, action: &str, bytes: Option<&[u8]>, mut expect: Value) {
        for (name, usual) in
            [("inputs", json!([])), ("logout", false.into()), ("ended", false.into())]
        {
            expect.as_object_mut().unwrap().entry(name).or_insert(usual);
        }
        let mut step = json!({ "at_ms": self.now_ms, "do": action, "expect": expect });
        if let Some(bytes) = bytes {
            step["bytes"] = hex(bytes).into();
        }
        self.steps.push(step);
    }
}

fn range<T: Into<Value>>(min: T, max: T) -> Value {
    json!({ "min": min.into(), "max": max.into() })
}

fn welcome(
    resume_token: &'static str,
    guest_secret: &str,
    acknowledge_every: u32,
) -> v1::ServerMessage {
    notice(Kind::Welcome(v1::Welcome {
        version: 1,
        entity_id: vec![1; 16].into(),
        resume_token: resume_token.into(),
        guest_secret: guest_secret.into(),
        rules: Some(v1::Rules { tick_rate: 20, ..Default::default() }),
        limits: Some(v1::Limits {
            acknowledge_every,
            max_message_bytes: 16_384,
            max_input_bytes: 1_024,
            max_inputs_per_second: 240,
            max_pending_inputs: 256,
        }),
        ..Default::default()
    }))
}

fn close(reason: CloseReason, retry: bool) -> v1::ServerMessage {
    notice(Kind::Close(v1::Close { reason: reason.into(), retry, ..Default::default() }))
}

fn notice(kind: Kind) -> v1::ServerMessage {
    v1::ServerMessage { notices: vec![v1::Notice { kind: Some(kind) }], ..Default::default() }
}

fn update(tick: u64, committed: u64) -> v1::ServerMessage {
    let update = v1::Update { tick, committed, ..Default::default() };
    v1::ServerMessage { update: Some(update), ..Default::default() }
}

fn bookmarked(
    message: v1::ServerMessage,
    tick: u64,
    subscriptions: &'static [u8],
) -> v1::ServerMessage {
    let bookmark = Some(v1::Bookmark { tick, index: 2, subscriptions: subscriptions.into() });
    v1::ServerMessage { bookmark, ..message }
}
