//! Keeps `clients/dense.json`: the vectors of nudges and patches.

use gamegrid_client::{Error, Position};
use gamegrid_proto::client::{
    Correction,
    nudges::{self, Edit, Nudge},
    records::{Kind, PartsWriter, Record},
    v1,
};
use prost::Message;
use serde_json::json;

use crate::{assert_current, decoded, encoded, hex, session, update, welcome};

#[test]
fn the_dense_vectors_are_current() {
    let streams: Vec<_> = streams().into_iter().map(|(name, steps)| decoded(name, steps)).collect();
    let malformed = malformed().into_iter().map(|(name, messages)| {
        let messages: Vec<_> = messages.iter().map(|it| hex(&it.encode_to_vec())).collect();
        json!({ "name": name, "messages": messages })
    });
    let vectors = json!({ "streams": streams, "malformed": malformed.collect::<Vec<_>>() });
    assert_current("dense.json", &format!("{vectors:#}\n"));
}

#[test]
fn the_examples_of_the_protocol_page_decode_as_it_says() {
    let mut session = session();
    let seen: Vec<_> = (example().into_iter())
        .filter_map(|message| {
            session.handle_message(0, message.encode_to_vec().into()).unwrap();
            let Position { x, y, .. } = session.me()?.position();
            Some((x, y, String::from_utf8(session.me()?.part(7)?.into()).unwrap()))
        })
        .collect();
    let expected = [(1000, 2000, "hi"), (1024, 2003, "ho"), (1048, 2006, "hello")];
    assert_eq!(seen, expected.map(|(x, y, text)| (x, y, text.to_owned())));
}

#[test]
fn malformed_nudges_and_patches_are_refused() {
    for (name, messages) in malformed() {
        let mut session = session();
        let mut results =
            messages.iter().map(|it| session.handle_message(0, it.encode_to_vec().into()));
        assert!(results.by_ref().take(messages.len() - 1).all(|result| result.is_ok()), "{name}");
        assert!(matches!(results.next(), Some(Err(Error::Malformed(_)))), "{name}");
    }
}

pub fn streams() -> Vec<(&'static str, Vec<v1::ServerMessage>)> {
    let by = |handle, offset| (handle, Nudge { offset, edit: None });
    let edit = |handle, offset, part, at, removed, added| {
        (handle, Nudge { offset, edit: Some(Edit { part, at, removed, added }) })
    };
    let late = (1 << 40) - 2;
    vec![
        ("the examples", example()),
        (
            "a drift takes its velocity from the track's start, and a turn from the last tick",
            vec![
                welcome(),
                update(10, &[enter(0, [100, 100, 0], [70, -70, 0]), enter(1, [5, 5, 5], [0; 3])]),
                nudged(17, &[by(0, [-2, 1, 0]), by(1, [2, -2, 0])]),
                update(30, &[]),
                nudged(31, &[by(0, [3, -4, 0]), by(1, [-8, 7, 0])]),
                update(40, &[]),
                nudged(43, &[by(0, [0, 0, -1]), by(1, [8_191, -8_192, 64])]),
                update(400, &[]),
            ],
        ),
        (
            "skips, and a place that holds until the next or the update's end",
            vec![
                welcome(),
                update(1, &[0, 1, 3, 68, 300].map(|handle| enter(handle, [0; 3], [0; 3]))),
                nudged(
                    2,
                    &[
                        edit(1, [0; 3], 31, 2, 1, &b"x"[..]),
                        by(3, [1, 0, 0]),
                        edit(68, [1, 1, 0], 31, 2, 3, b""),
                        edit(300, [9, 0, 0], 0, 5, 0, b"end"),
                    ],
                ),
                nudged(3, &[edit(0, [0; 3], 0, 0, 2, b"a")]),
            ],
        ),
        (
            "nudges near the numbers' width",
            vec![
                welcome(),
                update(late, &[enter(0, [i32::MAX, i32::MIN, 0], [64, i32::MAX, i32::MIN])]),
                nudged(late + 3, &[by(0, [2, -2, 0])]),
                nudged(late + 4, &[by(0, [500, 500, 0])]),
                nudged(late + (1 << 21), &[by(0, [1, 0, 0])]),
                update(late + (1 << 22), &[]),
            ],
        ),
        (
            "patches keep, add, skip and go back, beside whole parts",
            vec![
                welcome(),
                update(1, &[enter(0, [0; 3], [0; 3])]),
                patched(2, 0, b"\x01\x02--\x02", Some((31, b"set"))),
                patched(3, 0, b"\x00\x00\x08\x02\x01!\x0b\x01\x00\x0a", None),
                patched(4, 31, b"", None),
            ],
        ),
    ]
}

fn example() -> Vec<v1::ServerMessage> {
    let enter = [&[0x00, 0x25][..], &[1; 16], b"\xd0\x0f\xa0\x1f\x80\x19\x00\x01\x07\x03hi"];
    let patch = b"\x00\x20\x80\x04\x07\x07\x01\x03ell\x00".to_vec();
    vec![
        welcome(),
        update(100, &[enter.concat()]),
        raw(101, b"\xe7\x01\x7bo"),
        update(102, &[patch]),
    ]
}

fn malformed() -> Vec<(&'static str, Vec<v1::ServerMessage>)> {
    let cases = [
        ("a nudge of a free handle", raw(2, b"\x80\x01")),
        ("a short nudge", raw(2, b"\xd0\x01\x01")),
        ("an edit without its byte", raw(2, b"\x40")),
        ("an edit of a part that is not there", raw(2, b"\xe1\x00\x40x")),
        ("an edit beyond its part", raw(2, b"\xe0\x05\x40x")),
        ("a patch of a part that is not there", patched(2, 1, b"", None)),
        ("a patch that keeps too much", patched(2, 0, b"\x06\x00\x00", None)),
        ("a patch that skips before the start", patched(2, 0, b"\x01\x00\x03", None)),
        ("a patch that skips beyond the end", patched(2, 0, b"\x01\x00\x0a", None)),
        ("a short patch", patched(2, 0, b"\x01\x02x", None)),
    ];
    let before = [welcome(), update(1, &[enter(0, [0; 3], [0; 3])])];
    cases.map(|(name, last)| (name, [&before[..], &[last]].concat())).into()
}

/// It has the parts 0 and 31.
fn enter(handle: u32, offset: [i32; 3], velocity_change: [i32; 3]) -> Vec<u8> {
    let mut parts = PartsWriter::default();
    [0, 31].into_iter().for_each(|number| parts.push(number, Some(b"first")));
    let (correction, parts) = (Some(Correction { age: 0, offset, velocity_change }), parts.parts());
    encoded(Record {
        correction,
        parts,
        ..Record::new(handle, Kind::Enter([(handle + 1) as u8; 16]))
    })
}

fn nudged(tick: u64, all: &[(u16, Nudge<'_>)]) -> v1::ServerMessage {
    let packed: Vec<_> = all.iter().map(|(handle, it)| (*handle, it.pack().unwrap())).collect();
    let mut bytes = Vec::new();
    nudges::write(&packed, &mut bytes);
    raw(tick, &bytes)
}

fn raw(tick: u64, nudges: &[u8]) -> v1::ServerMessage {
    let update = v1::Update { tick, nudges: nudges.to_vec().into(), ..Default::default() };
    v1::ServerMessage { update: Some(update), ..Default::default() }
}

fn patched(tick: u64, part: u8, patch: &[u8], set: Option<(u8, &[u8])>) -> v1::ServerMessage {
    let mut parts = PartsWriter::default();
    parts.push_patch(part, patch);
    set.into_iter().for_each(|(number, bytes)| parts.push(number, Some(bytes)));
    update(tick, &[encoded(Record { parts: parts.parts(), ..Record::new(0, Kind::Change) })])
}
