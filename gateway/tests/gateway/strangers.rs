//! Clients that send anything at all, beside an honest one. `tests/fuzz/` runs [`play`] too.

use gamegrid_client::Credential;
use gamegrid_gateway::Counters;
use gamegrid_proto::client::v1::{self, hello};
use jsonwebtoken::{EncodingKey, Header};
use prost::Message;
use serde_json::json;

use crate::rig::{Rig, SECRET, UNIX_SECONDS};

/// `script` is a run of steps: a byte for the action and the stranger, a length, and that many
/// bytes. Whatever it holds, the honest player plays on and the strangers get valid messages.
pub fn play(mut script: &[u8]) -> Counters {
    let mut rig = Rig::new(&[10_100]);
    let [honest, first, second] = [(); 3].map(|()| rig.add(0, Credential::Guest(String::new())));
    // One stranger starts before its hello, and the other logged in.
    rig.players[first].reading = false;
    rig.run(3);
    rig.players[second].reading = false;

    for _ in 0..MAX_STEPS {
        let [action, length, rest @ ..] = script else { break };
        let bytes;
        (bytes, script) = rest.split_at(rest.len().min(usize::from(*length)));
        act(&mut rig, if action & 1 == 0 { first } else { second }, action >> 1, bytes);
    }

    rig.players[honest].session.input(&b"still here"[..]).unwrap();
    rig.run(3);
    let player = &rig.players[honest];
    assert!(player.closed().is_none() && player.session.me().is_some());
    assert_eq!(player.session.pending_inputs(), 0);
    for bytes in rig.players[first].raw.iter().chain(&rig.players[second].raw) {
        v1::ServerMessage::decode(&bytes[..]).unwrap();
    }
    rig.gateways[0].counters()
}

const MAX_STEPS: usize = 32;

fn act(rig: &mut Rig, stranger: usize, action: u8, bytes: &[u8]) {
    let link = rig.players[stranger].link;
    match action % 16 {
        0 => rig.tick(),
        1 => rig.connect(stranger, 0),
        2 if link.is_some() => rig.disconnect(stranger, bytes.is_empty()),
        3 => {
            if let Some((gateway, connection)) = link {
                rig.gateways[gateway].handle_writable(rig.now, connection, bytes.is_empty());
            }
        }
        // No mutation finds a signature or a secret, so these three start from real ones.
        4 => greet(rig, stranger, hello::Credential::Token(signed(bytes))),
        5 => {
            let token = damaged(signed(b"\x01\x00key").as_bytes(), bytes);
            let token = String::from_utf8_lossy(&token).into();
            greet(rig, stranger, hello::Credential::Token(token));
        }
        6 => {
            let token = damaged(&resume_token(rig, stranger), bytes);
            rig.connect(stranger, 0);
            greet(rig, stranger, hello::Credential::ResumeToken(token.into()));
        }
        7 => {
            let connection = rig.gateways[0].handle_open_with_datagrams(rig.now, rig.now);
            rig.attach(stranger, (0, connection));
            greet(rig, stranger, hello::Credential::Guest(Default::default()));
            rig.tick();
        }
        8 | 9 => {
            if let Some((gateway, connection)) = link {
                rig.gateways[gateway].handle_datagram(rig.now, connection, bytes.to_vec().into());
            }
        }
        _ => rig.send_bytes(stranger, bytes.to_vec()),
    }
}

fn greet(rig: &mut Rig, stranger: usize, credential: hello::Credential) {
    let hello = Some(v1::Hello { version: 1, credential: Some(credential), ..Default::default() });
    rig.send(stranger, v1::ClientMessage { hello, ..Default::default() });
}

/// The first two bytes choose the token's times, and the others are its subject.
fn signed(bytes: &[u8]) -> String {
    let time = |index: usize| {
        let times = [json!(0), json!(UNIX_SECONDS), json!(u64::MAX), json!(-1), json!(1e300)];
        times.get(usize::from(*bytes.get(index)?)).cloned()
    };
    let subject = String::from_utf8_lossy(bytes.get(2..).unwrap_or_default());
    let claims = json!({ "sub": subject, "exp": time(0), "nbf": time(1) });
    let key = EncodingKey::from_secret(SECRET).unwrap();
    jsonwebtoken::encode(&Header::default(), &claims, &key).unwrap()
}

/// The first byte of `patch` says where the others go.
fn damaged(original: &[u8], patch: &[u8]) -> Vec<u8> {
    let [at, patch @ ..] = patch else { return original.to_vec() };
    let (head, tail) = original.split_at(original.len().min(usize::from(*at)));
    [head, patch, tail.get(patch.len()..).unwrap_or_default()].concat()
}

fn resume_token(rig: &Rig, stranger: usize) -> Vec<u8> {
    let messages = rig.players[stranger].raw.iter().rev();
    let mut notices = messages.flat_map(|it| v1::ServerMessage::decode(&it[..]).unwrap().notices);
    let token = notices.find_map(|notice| match notice.kind? {
        v1::notice::Kind::Welcome(welcome) => Some(welcome.resume_token.to_vec()),
        _ => None,
    });
    token.unwrap_or_default()
}

#[test]
fn whatever_strangers_send_an_honest_player_plays_on() {
    let mut random = crate::script::Random(1);
    let input = v1::Input { seq: 1, tick: u64::MAX, seen_tick: 1, ..Default::default() };
    let input = v1::ClientMessage { inputs: vec![input], ..Default::default() }.encode_to_vec();
    let (mut logins, mut resumes, mut inputs) = (0, 0, 0);
    for _ in 0..500 {
        let mut script = Vec::new();
        for _ in 0..12 {
            let noise: Vec<_> = (0..random.below(4)).map(|_| random.below(256) as u8).collect();
            let original: &[u8] = [&input[..], b"\x01\x00key", b""][random.below(3) as usize];
            let bytes = damaged(original, &noise);
            script.extend([random.below(24) as u8, bytes.len() as u8]);
            script.extend(bytes);
        }
        let counters = play(&script);
        logins += counters.logins - 2;
        resumes += counters.resumes;
        inputs += counters.inputs - 1;
    }
    assert!(logins > 0 && resumes > 0 && inputs > 0, "{logins} {resumes} {inputs}");
}
