//! A client that misbehaves is closed with a reason, and alone.

use bytes::Bytes;
use gamegrid_client::{CloseReason, Credential, Event};
use gamegrid_contract::{
    control::Announcement,
    login::{LoginAnswer, Waiting},
};
use gamegrid_gateway::Settings;
use gamegrid_proto::client::{
    MAX_SERVER_MESSAGE_BYTES,
    v1::{ClientMessage, Guest, Hello, Input, hello},
};
use gamegrid_world::{Audience, Pos, view::MAX_VIEW_BYTES};
use prost::Message;

use crate::{
    rig::{Rig, settings, token},
    script::{Random, World, id, view_of},
};

const HERE: Pos = Pos::new(10_000, 10_000);

#[test]
fn each_breach_of_the_protocol_has_its_reason() {
    let encoded = |message: ClientMessage| vec![message.encode_to_vec()];
    let cases = [
        ("garbage", vec![vec![0xff; 9]], CloseReason::Malformed),
        ("a second hello", encoded(guest_hello(1)), CloseReason::Malformed),
        ("input 0", encoded(inputs(0..1, 1)), CloseReason::Malformed),
        (
            "a false count",
            encoded(ClientMessage { received: 999, ..Default::default() }),
            CloseReason::Malformed,
        ),
        ("a large input", encoded(inputs(1..2, 1_025)), CloseReason::Limit),
        ("a large message", encoded(inputs(1..20, 1_000)), CloseReason::Limit),
        ("too many inputs", encoded(inputs(1..258, 1)), CloseReason::Limit),
        ("a flood", vec![Vec::new(); 1_100], CloseReason::Limit),
    ];
    for (name, messages, reason) in cases {
        let mut rig = Rig::new(&[]);
        rig.join("rude", HERE);
        rig.join("honest", HERE);
        messages.into_iter().for_each(|bytes| rig.send_bytes(0, bytes));
        rig.tick();
        assert_eq!(rig.players[0].verdict(), Some((reason, false)), "{name}");
        assert_eq!(rig.players[1].session.view().tick(), rig.world.tick, "{name}");
    }
}

#[test]
fn inputs_pass_at_the_rate_limit_and_not_above() {
    for (per_tick, verdict) in [(12, None), (24, Some((CloseReason::Limit, false)))] {
        let mut rig = Rig::new(&[]);
        rig.join("ada", HERE);
        for _ in 0..100 {
            (0..per_tick).for_each(|_| _ = rig.players[0].session.input(vec![0]));
            rig.tick();
        }
        assert_eq!(rig.players[0].verdict(), verdict);
    }
}

#[test]
fn the_queue_leaves_a_tenth_of_the_connections_of_all_threads_to_resumes() {
    for (others, is_queued) in [(8, true), (9, false)] {
        let mut rig = Rig::with(World::new(&[]), Settings { max_connections: 10, ..settings() });
        rig.store_is_up = false;
        rig.gateways[0].set_other_connections(others);
        rig.add(0, token("ada"));
        rig.pass(0);
        rig.gateways[0].handle_login_answers(rig.now, vec![LoginAnswer::Waiting { ticket: 1 }]);
        let waiting = Waiting { queue: vec![1], free_places: 0, screened: Vec::new() };
        rig.gateways[0].handle_waiting(rig.now, &waiting);
        assert_eq!(rig.gateways[0].connections(), usize::from(is_queued), "beside {others}");
    }
}

#[test]
fn an_input_cannot_be_backdated_beyond_a_second() {
    let mut rig = Rig::new(&[]);
    rig.join("ada", HERE);
    let (tick, mut message) = (rig.world.tick, inputs(1..3, 1));
    (message.inputs[0].tick, message.inputs[0].seen_tick) = (1, 1);
    (message.inputs[1].tick, message.inputs[1].seen_tick) = (0, u64::MAX);
    rig.send(0, message);
    rig.await_batch();
    rig.tick();
    let named: Vec<_> =
        rig.world.applied.iter().map(|each| (each.tick, each.input.seen_tick())).collect();
    assert_eq!(named, [(tick - 20, tick - 20), (0, tick)]);
}

#[test]
fn a_hello_that_is_late_or_of_another_version_is_refused() {
    let mut rig = Rig::new(&[]);
    for _ in 0..2 {
        let player = rig.add(0, token("unused"));
        rig.players[player].session.poll_transmit(rig.now);
    }
    rig.send(0, guest_hello(2));
    rig.run(195);
    assert_eq!(rig.players[0].verdict(), Some((CloseReason::UnsupportedVersion, false)));
    assert_eq!(rig.players[1].verdict(), None);
    rig.run(10);
    assert_eq!(rig.players[1].verdict(), Some((CloseReason::Timeout, true)));
}

#[test]
fn a_client_that_stops_reading_gets_no_queue_and_then_a_close() {
    let mut rig = Rig::new(&[]);
    rig.join("ada", HERE);
    rig.players[0].reading = false;
    rig.run(210);
    assert!(rig.players[0].unread.len() <= 41, "twice the 20 of an acknowledgement, and the close");
    rig.players[0].reading = true;
    rig.tick();
    assert_eq!(rig.players[0].verdict(), Some((CloseReason::Timeout, true)));
}

#[test]
fn no_message_is_larger_than_stated_whatever_the_game_and_the_operator_send() {
    for bytes_per_second in [settings().bytes_per_second, u32::MAX] {
        let mut rig = Rig::with(World::new(&[]), Settings { bytes_per_second, ..settings() });
        let ada = rig.join("ada", HERE);
        let full = |byte| {
            view_of(|view| {
                view.subscribe("chat");
                view.bytes(0, Audience::Everyone, &vec![byte; MAX_VIEW_BYTES]);
            })
        };
        rig.world.thing(ada).view = full(1);
        rig.run(2);
        // All that can wait for a client has piled up when it takes messages again.
        let (_, connection) = rig.players[0].link.unwrap();
        rig.gateways[0].handle_writable(rig.now, connection, false);
        let payload = Bytes::from(vec![7; 64 << 10]);
        let announce = |serial| {
            let (topic, payload) = ("chat".into(), payload.slice(..4 << 10));
            Announcement { serial: (1, serial), topic, payload }
        };
        rig.world.announcements = (1..=1_200).map(announce).collect();
        (0..80).for_each(|_| rig.world.publish(0, id(0), "chat", payload.to_vec()));
        (0..12).for_each(|number| rig.world.put(id(number), HERE, full(number as u8)));
        rig.run(2);
        rig.world.announcements.clear();
        rig.world.thing(ada).view = full(2);
        rig.world.zones[0].emits = vec![(HERE, payload); 80];
        rig.gateways[0].handle_writable(rig.now, connection, true);
        rig.run(150);

        let player = &rig.players[0];
        let largest = player.raw.iter().map(Bytes::len).max().unwrap();
        assert!((1 << 20..=MAX_SERVER_MESSAGE_BYTES).contains(&largest), "{largest}");
        assert!((0..12).all(|number| player.part_of(id(number), 0).is_some()));
        let is_large = |event: &Event| matches!(event, Event::Published { payload, .. } if payload.len() == 64 << 10);
        assert_eq!((player.count(is_large), player.count(|event| *event == Event::Gap)), (80, 1));
    }
}

#[test]
fn connections_and_logins_beyond_the_limits_are_told_to_retry() {
    let few_connections = Settings { max_connections: 8, ..settings() };
    let few_logins = Settings { logins_per_second: 2, ..settings() };
    for settings in [few_connections, few_logins] {
        let mut rig = Rig::with(World::new(&[]), settings);
        (0..10).for_each(|_| _ = rig.add(0, Credential::Guest(String::new())));
        rig.tick();
        let verdicts: Vec<_> = rig.players.iter().filter_map(|player| player.verdict()).collect();
        assert_eq!(verdicts, [(CloseReason::Unavailable, true); 2]);
    }
}

#[test]
fn the_defaults_admit_3000_logins_at_once() {
    let mut rig = Rig::new(&[]);
    rig.world.spawn = None;
    (0..3_000).for_each(|_| _ = rig.add(0, Credential::Guest(String::new())));
    rig.tick();
    assert!(rig.players.iter().all(|player| player.session.is_connected()));
}

#[test]
fn mutated_messages_never_panic_the_gateway() {
    let (mut rig, mut random) = (Rig::new(&[]), Random(7));
    rig.join("honest", HERE);
    let mut closed = 0;
    for _ in 0..40 {
        rig.players.truncate(1);
        (0..200).for_each(|_| _ = rig.add(0, Credential::Guest(String::new())));
        for first_seq in [0, 1, 3] {
            for player in 1..rig.players.len() {
                let mut message = inputs(first_seq..first_seq + 2, 3);
                (message.ping, message.inputs[0].tick, message.inputs[1].seen_tick) =
                    (9, u64::MAX, 5);
                let mut bytes =
                    if first_seq == 0 { guest_hello(1) } else { message }.encode_to_vec();
                for _ in 0..random.below(3) {
                    let index = random.below(bytes.len() as i32) as usize;
                    bytes[index] = random.below(256) as u8;
                }
                if first_seq == 0 {
                    rig.players[player].session.poll_transmit(rig.now);
                }
                rig.send_bytes(player, bytes);
            }
            rig.tick();
        }
        for player in 1..rig.players.len() {
            match rig.players[player].link {
                Some(_) => rig.disconnect(player, true),
                None => closed += 1,
            }
        }
        rig.world.logins.retain(|key, login| key.as_str() == "honest" || login.end.is_none());
        rig.world.things.retain(|_, thing| {
            thing.player.is_some_and(|player| player.input_seq == 0 && player.joined)
        });
    }
    assert!(closed > 2_000 && rig.world.applied.len() > 2_000, "{closed} closed");
    assert_eq!(rig.players[0].session.view().tick(), rig.world.tick);
}

fn guest_hello(version: u32) -> ClientMessage {
    let credential =
        Some(hello::Credential::Guest(Guest { name: "Ada".into(), ..Default::default() }));
    ClientMessage {
        hello: Some(Hello { version, credential, ..Default::default() }),
        ..Default::default()
    }
}

fn inputs(seqs: std::ops::Range<u64>, bytes: usize) -> ClientMessage {
    let input = |seq| Input { seq, payload: vec![0; bytes].into(), ..Default::default() };
    ClientMessage { inputs: seqs.map(input).collect(), ..Default::default() }
}
