//! Keeps `clients/vectors.json`, which every client library is tested against.

mod bodies;
mod dense;
mod hearsay;
mod sessions;

use std::{env, fs};

use gamegrid_client::{Credential, Error, Position, Session, Timing};
use gamegrid_proto::client::{
    Correction,
    records::{Kind, PartsWriter, Record},
    v1,
};
use prost::Message;
use serde_json::{Map, Value, json};

#[test]
fn the_shared_vectors_are_current() {
    let streams: Vec<_> = streams().into_iter().map(|(name, steps)| decoded(name, steps)).collect();
    let malformed: Vec<_> = malformed()
        .into_iter()
        .map(|(name, entities)| json!({ "name": name, "entities": hex(&entities) }))
        .collect();
    let text = format!(
        "{:#}\n",
        json!({ "streams": streams, "malformed": malformed, "inputs": inputs() })
    );
    assert_current("vectors.json", &text);
}

fn assert_current(file: &str, text: &str) {
    let path = format!("{}/../{file}", env!("CARGO_MANIFEST_DIR"));
    if env::var_os("UPDATE_VECTORS").is_some() {
        fs::write(&path, text).unwrap();
    }
    let stored = fs::read_to_string(path).unwrap_or_default();
    assert!(stored == text, "run: UPDATE_VECTORS=1 cargo test -p gamegrid-client --test vectors");
}

#[test]
fn the_example_of_the_protocol_page_decodes_as_it_says() {
    let mut session = session();
    let positions: Vec<_> = example()
        .into_iter()
        .filter_map(|message| {
            session.handle_message(0, message.encode_to_vec().into()).unwrap();
            session.me().map(|me| me.position()).map(|Position { x, y, .. }| (x, y))
        })
        .collect();
    assert_eq!(positions, [(1000, 2000), (1100, 2000), (1100, 2025), (1100, 2050)]);
    assert_eq!(session.me().unwrap().part(7), Some(&b"hi"[..]));
}

#[test]
fn malformed_records_are_refused() {
    for (name, entities) in malformed() {
        let mut session = session();
        session.handle_message(0, welcome().encode_to_vec().into()).unwrap();
        let result = session.handle_message(0, update(1, &[entities]).encode_to_vec().into());
        assert!(matches!(result, Err(Error::Malformed(_))), "{name}: {result:?}");
    }
}

#[test]
fn mutated_messages_never_panic_the_decoder() {
    let mut seed = 1_u64;
    let mut random = move || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize
    };
    let (streams, mut refused, mut accepted) =
        ([streams(), dense::streams(), bodies::streams()].concat(), 0, 0);
    for round in 0..30_000 {
        let mut session = session();
        for message in &streams[round % streams.len()].1 {
            let mut bytes = message.encode_to_vec();
            if random() % 3 == 0 {
                for _ in 0..=random() % 3 {
                    let index = random() % bytes.len();
                    bytes[index] = [random() as u8, 0xff, 0][random() % 3];
                }
            }
            match session.handle_message(random() as u64, bytes.into()) {
                Ok(()) => accepted += 1,
                Err(_) => refused += 1,
            }
            let tick = session.render_tick(random() as u64);
            for entity in session.view().entities() {
                assert!(entity.position_at(tick).iter().all(|axis| axis.is_finite()));
            }
            assert_eq!(session.view().entities().count(), session.view().len());
            session.poll_transmit(random() as u64);
        }
    }
    assert!(refused > 10_000 && accepted > 10_000, "{refused} refused, {accepted} accepted");
}

fn example() -> Vec<v1::ServerMessage> {
    let enter = [&[0x00, 0x25][..], &[1; 16], b"\xd0\x0f\xa0\x1f\x80\x19\x00\x01\x07\x03hi"];
    let turn = b"\x00\x04\x31\x32\xff\x18\x80\x19".to_vec();
    vec![
        welcome(),
        update(100, &[enter.concat()]),
        update(104, &[]),
        update(105, &[turn]),
        update(106, &[]),
    ]
}

fn streams() -> Vec<(&'static str, Vec<v1::ServerMessage>)> {
    let moved = |handle, kind, age, offset, velocity_change| {
        let correction = Some(Correction { age, offset, velocity_change });
        encoded(Record { correction, ..Record::new(handle, kind) })
    };
    let enter =
        |handle, id, offset, velocity| moved(handle, Kind::Enter([id; 16]), 0, offset, velocity);
    let plain = |handle, kind| encoded(Record::new(handle, kind));
    let parts = |changes: &[(u8, Option<&[u8]>)]| {
        let mut writer = PartsWriter::default();
        changes.iter().for_each(|(number, bytes)| writer.push(*number, *bytes));
        encoded(Record { parts: writer.parts(), ..Record::new(0, Kind::Change) })
    };
    let mut complete = update(9, &[]);
    complete.update.as_mut().unwrap().complete = true;
    let late = (1 << 32) - 2;
    let stream = |name, updates: Vec<_>| (name, [vec![welcome()], updates].concat());
    vec![
        ("the example", example()),
        stream(
            "halves round up, in both directions",
            vec![
                update(10, &[enter(0, 1, [50, 50, 0], [32, -32, -33])]),
                update(11, &[]),
                update(13, &[]),
                update(1000, &[]),
            ],
        ),
        stream(
            "tracks that start before and after the update",
            vec![
                update(10, &[moved(0, Kind::Enter([1; 16]), 7, [5, 6, 7], [100, -90, 3])]),
                update(11, &[moved(0, Kind::Change, -2, [1, 1, 0], [640, 0, 0])]),
                update(12, &[]),
                update(15, &[moved(0, Kind::Change, 1, [0, -1, 9], [0, 1, -64])]),
            ],
        ),
        stream(
            "parts are set, emptied and removed",
            vec![
                update(1, &[plain(0, Kind::Enter([1; 16]))]),
                update(2, &[parts(&[(255, Some(b"last")), (0, Some(&[0xab; 130]))])]),
                update(3, &[parts(&[(0, Some(b"")), (9, None)])]),
                update(4, &[parts(&[(255, None)])]),
            ],
        ),
        stream(
            "a handle is used again in the same update",
            vec![
                update(
                    1,
                    &[enter(0, 1, [1, 1, 0], [0; 3]), enter(65_535, 2, [2, 2, 0], [64, 0, 0])],
                ),
                update(2, &[plain(65_535, Kind::Gone), enter(65_535, 3, [3, 3, 0], [0; 3])]),
                update(3, &[plain(65_535, Kind::Leave)]),
            ],
        ),
        stream(
            "numbers near their width",
            vec![
                update(late, &[enter(0, 1, [i32::MAX, i32::MIN, -1], [64, i32::MAX, i32::MIN])]),
                update(late + 3, &[]),
                update(late + 4, &[moved(0, Kind::Change, 0, [i32::MIN, 0, 1], [0, 1, -1])]),
                update(1 << 52, &[]),
            ],
        ),
        stream(
            "a jump, and reserved bytes",
            vec![
                update(1, &[enter(0, 1, [1, 1, 0], [0; 3])]),
                update(
                    2,
                    &[
                        b"\x00\xc4\x10\x10\x00\x00\x02\xff\xff".to_vec(),
                        enter(1, 2, [4, 4, 0], [0; 3]),
                    ],
                ),
            ],
        ),
        stream(
            "a resume keeps entities until an update is complete",
            vec![
                update(
                    7,
                    &[
                        enter(0, 1, [1, 1, 0], [0; 3]),
                        enter(1, 2, [2, 2, 0], [0; 3]),
                        parts(&[(1, Some(b"old"))]),
                    ],
                ),
                welcome(),
                update(8, &[enter(1, 1, [9, 9, 0], [64, 0, 0])]),
                complete,
            ],
        ),
    ]
}

fn malformed() -> Vec<(&'static str, Vec<u8>)> {
    let enter = |id| encoded(Record::new(0, Kind::Enter([id; 16])));
    let after_enter = |rest: &[u8]| [&enter(1), rest].concat();
    vec![
        ("no flags", vec![0]),
        ("a short id", vec![0, 1, 1, 2, 3]),
        ("a change of a free handle", vec![5, 0]),
        ("a leave of a free handle", vec![5, 2]),
        ("an enter on a handle in use", after_enter(&enter(2))),
        ("a handle of 65,536", encoded(Record::new(65_536, Kind::Enter([1; 16])))),
        ("a number of 33 bits", after_enter(b"\x00\x04\xff\xff\xff\xff\x1f\x00\x00\x00")),
        ("a short move", after_enter(b"\x00\x04\x01\x01\x80")),
        ("a short part", after_enter(b"\x00\x20\x01\x07\x09hi")),
        ("more parts than bytes", after_enter(b"\x00\x20\xff\xff\xff\xff\x0f")),
        ("short reserved bytes", after_enter(b"\x00\x80\x05\x01")),
    ]
}

fn inputs() -> Value {
    let cases: [(&[u8], u32); 4] = [(b"fire", 0), (b"aim", 1), (b"", 300), (b"\xff", u32::MAX)];
    let mut session = session();
    for (payload, kind) in cases {
        session.superseding_input(kind, payload, Timing::default()).unwrap();
    }
    session.handle_message(0, welcome().encode_to_vec().into()).unwrap();
    let messages = std::iter::from_fn(|| session.poll_transmit(0));
    let sent = messages.flat_map(|bytes| v1::ClientMessage::decode(&bytes[..]).unwrap().inputs);
    Value::from_iter(cases.into_iter().zip(sent).map(|((payload, kind), input)| {
        json!({ "payload": hex(payload), "kind": kind, "encoded": hex(&input.encode_to_vec()) })
    }))
}

fn decoded(name: &str, messages: Vec<v1::ServerMessage>) -> Value {
    let mut session = session();
    let steps = messages.into_iter().map(|message| {
        let bytes = message.encode_to_vec();
        session.handle_message(0, bytes.clone().into()).unwrap();
        let mut entities: Vec<_> = session.view().entities().collect();
        entities.sort_by_key(|entity| entity.id());
        let entities = entities.into_iter().map(|entity| {
            let Position { x, y, z } = entity.position();
            let parts: Map<_, _> = entity
                .parts()
                .map(|(number, bytes)| (number.to_string(), hex(bytes).into()))
                .collect();
            json!({ "id": entity.id().to_string(), "position": [x, y, z], "parts": parts })
        });
        let (tick, entities) = (session.view().tick().to_string(), Value::from_iter(entities));
        json!({ "message": hex(&bytes), "tick": tick, "entities": entities })
    });
    json!({ "name": name, "steps": Value::from_iter(steps) })
}

fn session() -> Session {
    let mut session = Session::new(Credential::Guest("Ada".into()));
    session.handle_open();
    session
}

fn welcome() -> v1::ServerMessage {
    let welcome = v1::Welcome {
        version: 1,
        entity_id: vec![1; 16].into(),
        key: "ada".into(),
        resume_token: "token".into(),
        rules: Some(v1::Rules { name: "vectors".into(), tick_rate: 20, ..Default::default() }),
        limits: Some(v1::Limits { acknowledge_every: 10, ..Default::default() }),
        ..Default::default()
    };
    let notice = v1::Notice { kind: Some(v1::notice::Kind::Welcome(welcome)) };
    v1::ServerMessage { notices: vec![notice], ..Default::default() }
}

fn update(tick: u64, records: &[Vec<u8>]) -> v1::ServerMessage {
    let update = v1::Update { tick, entities: records.concat().into(), ..Default::default() };
    v1::ServerMessage { update: Some(update), ..Default::default() }
}

fn encoded(record: Record<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    record.write(&mut bytes);
    bytes
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
