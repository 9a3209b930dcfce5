//! A gateway that sends anything at all over WebTransport. `tests/fuzz/` runs [`play`] too.

use bytes::Bytes;
use gamegrid_client::{Credential, Session};
use gamegrid_proto::client::{
    datagrams::{Chain, MAX_BYTES},
    v1::{self, notice::Kind},
};
use prost::Message;

/// `script` is a run of steps: a byte for the kind, a length, and that many bytes. Returns how many
/// were read without an error.
pub fn play(mut script: &[u8]) -> usize {
    let mut session = on_datagrams();
    session.input(vec![1]).unwrap();
    let mut read = 0;
    while let [kind, length, rest @ ..] = script {
        let bytes;
        (bytes, script) = rest.split_at(rest.len().min(usize::from(*length)));
        check_round_trip(bytes);
        let (number, bytes) = (read as u64 + 1, Bytes::copy_from_slice(bytes));
        let result = match kind % 3 {
            0 => session.handle_datagram(number, bytes),
            1 => {
                let datagram = v1::ServerDatagram {
                    number,
                    tick: number,
                    tracks: bytes,
                    ..Default::default()
                };
                session.handle_datagram(number, datagram.encode_to_vec().into())
            }
            _ => {
                let update =
                    Some(v1::Update { tick: number, entities: bytes, ..Default::default() });
                session.handle_message(
                    number,
                    v1::ServerMessage { update, ..Default::default() }.encode_to_vec().into(),
                )
            }
        };
        if result.is_err() {
            break;
        }
        read += 1;
        assert!(session.poll_datagram(number).is_none_or(|answer| answer.len() <= MAX_BYTES));
        session.view().entities().for_each(|it| _ = it.position_at(session.render_tick(number)));
    }
    read
}

/// Whatever can be read as entries is read the same once it has been written again.
fn check_round_trip(mut bytes: &[u8]) {
    let [mut reader, mut writer, mut rereader] = [Chain::new(1 << 40); 3];
    while let Ok(entry) = reader.read(&mut bytes) {
        let mut written = Vec::new();
        writer.write(&entry, &mut written);
        let mut again = rereader.read(&mut &written[..]).unwrap();
        if entry.track.is_still() {
            again.track.tick = entry.track.tick;
        }
        assert_eq!(again, entry);
    }
}

fn on_datagrams() -> Session {
    let message = |kind| {
        let notices = vec![v1::Notice { kind: Some(kind) }];
        Bytes::from(v1::ServerMessage { notices, ..Default::default() }.encode_to_vec())
    };
    let welcome = message(Kind::Welcome(v1::Welcome {
        entity_id: vec![0; 16].into(),
        rules: Some(Default::default()),
        limits: Some(v1::Limits {
            max_input_bytes: 1,
            max_pending_inputs: 1,
            ..Default::default()
        }),
        ..Default::default()
    }));
    let mut session = Session::new(Credential::Guest(String::new()));
    session.set_moves(true);
    session.handle_open();
    session.handle_message(0, welcome.clone()).unwrap();
    let offer = v1::Move { url: "https://gateway".into(), ..Default::default() };
    session.handle_message(0, message(Kind::Move(offer))).unwrap();
    assert!(session.handle_move_message(0, welcome).unwrap() && session.has_datagrams());
    session
}

#[test]
fn no_datagram_makes_the_client_panic() {
    let enter = [&[2, 18, 1, 1][..], &[7; 16]].concat();
    let track = [1, 7, 1, 1, 4, 2, 2, 2, 2];
    let script = [&enter[..], &track, &track].concat();
    assert_eq!(play(&script), 3);
    let damaged = (0..script.len()).flat_map(|at| (0..=u8::MAX).map(move |byte| (at, byte)));
    let whole = damaged
        .filter(|&(at, byte)| play(&[&script[..at], &[byte], &script[at + 1..]].concat()) == 3);
    assert!((256..256 * script.len() - 256).contains(&whole.count()));
}

#[test]
fn a_receipt_names_what_was_skipped_and_vouches_for_nothing_old() {
    let mut receipt = gamegrid_proto::client::datagrams::Receipt::default();
    let noted = [1, 2, 5, 4, 5, 7].map(|number| receipt.note(number));
    assert_eq!(noted, [Some(0), Some(0), Some(2), None, None, Some(1)]);
    assert!((1..=8).filter(|number| receipt.has(*number)).eq([1, 2, 5, 7]));
    receipt.note(71);
    assert!((1..=71).filter(|number| receipt.has(*number)).eq([7, 71]));
    receipt.note(u64::MAX);
    assert_eq!(receipt.missing, u64::MAX);
}
