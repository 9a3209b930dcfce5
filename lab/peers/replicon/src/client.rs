//! N - 1 renet drains that acknowledge like replicon does, and one real replicon client as a witness.
use crate::*;
use bevy_replicon_renet::{
    RenetClient,
    netcode::{ClientAuthentication, NetcodeClientTransport},
};
use std::{f32::consts::TAU, net::UdpSocket};

const UPDATES: u8 = 0;
const MUTATIONS: u8 = 1;
const ACKS: u8 = 0;
const HEADINGS: u8 = 1;

fn connect(client_id: u64) -> NetcodeClientTransport {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let auth = ClientAuthentication::Unsecure {
        client_id,
        protocol_id: 0,
        server_addr: address(),
        user_data: None,
    };
    NetcodeClientTransport::new(now(), auth, socket).unwrap()
}

pub fn run() {
    let n: u64 = setting("N");
    let (mut witness, config) = plaza_app();
    witness.insert_resource(RenetClient::new(config.clone())).insert_resource(connect(0));
    witness.finish();
    witness.cleanup();
    let mut positions = witness.world_mut().query::<Ref<Position>>();
    let mut drains = Vec::new();
    let (mut bytes, mut msgs, mut moves) = (0, 0, 0);
    every(TICK, |tick| {
        for id in (drains.len() as u64 + 1..n).take(25) {
            drains.push((RenetClient::new(config.clone()), connect(id), 0));
        }
        for (client, transport, next_turn) in &mut drains {
            client.update(TICK);
            transport.update(TICK, client).unwrap();
            if !client.is_connected() {
                continue;
            }
            while let Some(message) = client.receive_message(UPDATES) {
                bytes += message.len() as u64;
            }
            let mut acks = Vec::new();
            while let Some(message) = client.receive_message(MUTATIONS) {
                acks.extend_from_slice(&message[1..3]); // a flags byte, then the u16 to acknowledge
                bytes += message.len() as u64;
                msgs += 1;
            }
            if !acks.is_empty() {
                client.send_message(ACKS, acks);
            }
            if tick >= *next_turn {
                client.send_message(HEADINGS, (random() * TAU).to_le_bytes().to_vec());
                *next_turn = tick + 10 + (random() * 21.0) as u64;
            }
            transport.send_packets(client).unwrap();
        }
        if tick % 20 == 0 && witness.world().resource::<RenetClient>().is_connected() {
            witness.world_mut().write_message(Heading(random() * TAU));
        }
        let before = witness.world().read_change_tick();
        witness.update();
        let world = witness.world();
        let after = world.read_change_tick();
        moves +=
            positions.iter(world).filter(|p| p.last_changed().is_newer_than(before, after)).count();
        if tick % 20 == 0 {
            let sees = positions.iter(world).count();
            let (bytes, msgs) = (bytes * n / (n - 1), msgs * n / (n - 1));
            println!(r#"STAT {{"bytes":{bytes},"msgs":{msgs},"sees":{sees},"moves":{moves}}}"#);
        }
    });
}
