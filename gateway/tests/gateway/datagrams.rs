//! Tracks and inputs by datagram, through loss.

use gamegrid_client::{CloseReason, Event};
use gamegrid_gateway::DatagramOffer;
use gamegrid_proto::client::{
    datagrams::{Chain, Entry},
    v1,
};
use gamegrid_world::{Audience, EntityId, Key, Pos};
use prost::Message;

use crate::{
    rig::{Rig, token},
    script::{Random, id, plain_view, view_of},
};

const HERE: Pos = Pos::new(10_000, 10_000);

/// One player, who has logged in over WebSocket and moved to WebTransport.
fn on_datagrams() -> (Rig, EntityId) {
    let mut rig = offering("https://0");
    rig.run(20);
    assert!(rig.players[0].session.has_datagrams());
    (rig, Key::new("ada").unwrap().id())
}

fn offering(url: &str) -> Rig {
    let mut rig = Rig::new(&[]);
    rig.gateways[0]
        .offer_datagrams(DatagramOffer { url: url.into(), certificate_hash: Default::default() });
    rig.add(0, token("ada"));
    rig.players[0].session.set_moves(true);
    rig.players[0].session.set_datagrams(true);
    rig
}

/// Those of other entities, in the datagrams since the last call.
fn take_entries(rig: &mut Rig) -> Vec<Entry> {
    let mut entries = Vec::new();
    for datagram in rig.players[0].datagrams.drain(..) {
        let (mut chain, mut rest) = (Chain::new(datagram.tick), &datagram.tracks[..]);
        while !rest.is_empty() {
            entries.push(chain.read(&mut rest).unwrap());
        }
    }
    entries.retain(|entry| entry.handle != 0);
    entries
}

/// Puts a thing elsewhere, where it then stands.
fn shift(rig: &mut Rig, thing: EntityId, dx: i32) {
    rig.world.walk(thing, dx, 0);
    rig.run(2);
}

#[test]
fn the_move_to_webtransport_shows_nothing_and_leaves_one_connection() {
    let (rig, _) = on_datagrams();
    let (player, gateway) = (&rig.players[0], &rig.gateways[0]);
    let is_unusual = |it: &Event| !matches!(it, Event::Tick(_) | Event::Updated(_));
    assert_eq!(player.count(is_unusual), 2, "the login and its entry: {:?}", player.events);
    assert!(player.session.stats(rig.now).longest_gap.as_millis() < 100);
    assert_eq!((gateway.connections(), gateway.players(), gateway.counters().moves), (1, 1, 0));
}

#[test]
fn a_nack_brings_the_newest_track_and_an_obsolete_one_is_never_sent_again() {
    let (mut rig, _) = on_datagrams();
    let [lost, replaced, left] = [1, 2, 3].map(id);
    for (thing, dy) in [(lost, 100), (replaced, 200), (left, 300)] {
        rig.world.put(thing, HERE.offset(0, dy), plain_view());
    }
    rig.run(5);
    rig.players[0].loses = [true, true];
    [lost, replaced, left].into_iter().for_each(|thing| shift(&mut rig, thing, 30));
    shift(&mut rig, lost, 30);
    // The client cannot report its losses before these have been made good.
    rig.players[0].loses = [false, true];
    rig.world.things.remove(&left);
    shift(&mut rig, replaced, 30);
    rig.run(20);
    assert_eq!(rig.players[0].position_of(lost), Some(HERE.offset(0, 100)));

    take_entries(&mut rig);
    rig.players[0].loses = [false, false];
    rig.run(40);
    let mut sent: Vec<_> =
        take_entries(&mut rig).iter().map(|it| (it.track.origin, it.track.is_still())).collect();
    sent.dedup();
    assert_eq!(sent, [([HERE.x + 60, HERE.y + 100, 0], true)]);
    assert_eq!(rig.players[0].position_of(lost), Some(HERE.offset(60, 100)));
    let counters = rig.gateways[0].counters();
    assert_eq!((counters.nacks, counters.lost_datagrams, counters.repaired_tracks), (1, 8, 1));
}

#[test]
fn after_a_loss_each_change_goes_twice_so_that_the_next_loss_needs_no_nack() {
    let (mut rig, _) = on_datagrams();
    rig.world.put(id(1), HERE, plain_view());
    rig.run(5);
    let mut copies = Vec::new();
    for loses in [false, true] {
        rig.players[0].loses[0] = loses;
        rig.tick();
        rig.players[0].loses[0] = false;
        rig.run(3);
        take_entries(&mut rig);
        shift(&mut rig, id(1), 30);
        rig.run(5);
        copies.push(take_entries(&mut rig).iter().filter(|it| it.track.is_still()).count());
    }
    assert_eq!((copies, rig.gateways[0].counters().repaired_tracks), (vec![1, 2], 0));
}

/// Loses the datagram of an input 20 ms before a tick, and returns how many pass without a repeat.
fn ticks_until_repeat(rig: &mut Rig) -> usize {
    rig.pass(30_000);
    rig.players[0].loses[1] = true;
    let seq = rig.players[0].session.input(vec![1]).unwrap();
    rig.pass(20_000);
    rig.players[0].loses[1] = false;
    rig.players[0].sent_datagrams.clear();
    let is_repeated = |_: &usize| {
        rig.tick();
        let mut sent = rig.players[0].sent_datagrams.iter().flat_map(|it| &it.inputs);
        sent.any(|input| input.seq == seq)
    };
    let ticks = (0..20).find(is_repeated).unwrap();
    rig.run(3);
    ticks
}

#[test]
fn inputs_are_repeated_early_only_for_ten_seconds_after_a_loss_in_either_direction() {
    let (mut rig, _) = on_datagrams();
    assert_eq!([ticks_until_repeat(&mut rig), ticks_until_repeat(&mut rig)], [1, 0]);
    rig.run(200);
    assert_eq!(ticks_until_repeat(&mut rig), 1);

    rig.run(200);
    rig.players[0].loses[0] = true;
    rig.tick();
    rig.players[0].loses[0] = false;
    rig.run(5);
    assert_eq!((ticks_until_repeat(&mut rig), rig.world.applied.len()), (0, 4));
}

#[test]
fn a_track_that_overtakes_the_stream_waits_for_its_entity_and_leaves_the_handles_last_one_alone() {
    let (mut rig, _) = on_datagrams();
    rig.world.put(id(1), HERE.offset(0, 500), plain_view());
    rig.run(5);
    shift(&mut rig, id(1), 30);
    let old = take_entries(&mut rig)[0];

    rig.players[0].reading = false;
    rig.world.things.remove(&id(1));
    rig.run(5);
    rig.world.put(id(2), HERE.offset(0, -500), plain_view());
    rig.run(2);
    shift(&mut rig, id(2), 40);
    let new = take_entries(&mut rig)[0];
    assert!(new.handle == old.handle && new.generation > old.generation, "{old:?} {new:?}");
    assert_eq!(rig.players[0].session.view().tick(), rig.world.tick);
    assert_eq!(rig.players[0].position_of(id(1)), Some(HERE.offset(30, 500)));

    rig.players[0].reading = true;
    rig.pass(0);
    let seen = [1, 2].map(|number| rig.players[0].position_of(id(number)));
    assert_eq!(seen, [None, Some(HERE.offset(40, -500))]);
}

#[test]
fn applied_waits_for_the_players_own_parts_and_prediction_starts_from_its_tick() {
    let (mut rig, ada) = on_datagrams();
    let step = |rig: &mut Rig| {
        rig.world.walk(ada, 20, 0);
        rig.tick();
    };
    (0..5).for_each(|_| step(&mut rig));
    let (known, x) = (rig.world.tick, rig.world.things[&ada].pos.x);
    rig.players[0].reading = false;
    rig.world.thing(ada).view = view_of(|view| view.bytes(0, Audience::Owner, b"sword"));
    rig.players[0].session.input(vec![1]).unwrap();
    (0..5).for_each(|_| step(&mut rig));

    let session = &rig.players[0].session;
    assert_eq!((rig.world.applied.len(), session.view().tick()), (1, known + 5));
    assert_eq!(
        (session.applied_input(), session.me().unwrap().part(0) == Some(b"sword")),
        (0, false)
    );
    let start = |me: gamegrid_client::Entity<'_>| (me.position().x, 0);
    assert_eq!(session.predict_through(known + 7, start, |it, _| it.1 += 1), Some((x, 7)));

    rig.players[0].reading = true;
    rig.pass(0);
    let session = &rig.players[0].session;
    assert_eq!((session.applied_input(), session.me().unwrap().part(0)), (1, Some(&b"sword"[..])));
    assert_eq!(session.predict_through(known + 7, start, |it, _| it.1 += 1), Some((x + 100, 2)));
}

#[test]
fn a_datagram_from_before_a_pause_does_not_end_it_and_a_pause_that_is_over_does_not_begin() {
    let (mut rig, _) = on_datagrams();
    rig.players[0].loses[0] = true;
    rig.tick();
    rig.world.zones[0].dead = true;
    rig.run(12);
    let before = rig.players[0].session.view().tick();
    rig.players[0].loses[0] = false;
    rig.run(4);
    let session = &rig.players[0].session;
    assert!(session.view().tick() == before + 1 && session.pause().is_some());

    let (mut rig, _) = on_datagrams();
    (rig.players[0].reading, rig.world.zones[0].dead) = (false, true);
    rig.run(12);
    rig.world.zones[0].fail_over();
    rig.run(5);
    assert!(!rig.players[0].unread.is_empty(), "the pause is on the stream");
    rig.players[0].reading = true;
    rig.pass(0);
    assert_eq!(rig.players[0].session.pause(), None);
}

#[test]
fn inputs_of_any_size_are_applied_once_and_in_order_whatever_is_lost() {
    for seed in 0..10 {
        let (mut rig, _) = on_datagrams();
        let (mut random, mut sent) = (Random(seed), Vec::new());
        for _ in 0..100 {
            rig.players[0].loses = [(); 2].map(|()| random.below(3) == 0);
            for _ in 0..random.below(4) {
                sent.push(vec![
                    sent.len() as u8;
                    [1, 1, 1, 1, 300, 1_024][random.below(6) as usize]
                ]);
                rig.players[0].session.input(sent.last().unwrap().clone()).unwrap();
            }
            rig.tick();
        }
        rig.players[0].session.logout();
        rig.run(10);
        assert!(rig.world.applied.iter().map(|it| it.input.bytes()).eq(&sent), "{seed}");
        assert_eq!(rig.gateways[0].counters().inputs, sent.len() as u64);
        assert_eq!(rig.players[0].verdict(), Some((CloseReason::LoggedOut, false)));
    }
}

#[test]
fn a_crowd_keeps_to_the_byte_budget_and_comes_right_through_loss() {
    let (mut rig, _) = on_datagrams();
    let (mut random, things) = (Random(1), Vec::from_iter((0..600).map(id)));
    for &thing in &things {
        rig.world.put(thing, HERE.offset(random.around(700), random.around(700)), plain_view());
    }
    rig.run(40);
    let before = rig.gateways[0].counters();
    for number in 0..100 {
        rig.players[0].loses = [(); 2].map(|()| random.below(5) == 0);
        things
            .iter()
            .for_each(|&thing| rig.world.walk(thing, random.around(20), random.around(20)));
        rig.world.thing(things[number]).view =
            view_of(|view| view.bytes(0, Audience::Everyone, b"new"));
        rig.tick();
    }
    let after = rig.gateways[0].counters();
    let per_second = (after.sent_bytes - before.sent_bytes) / 5;
    assert!((20_000..38_000).contains(&per_second), "{per_second}");
    assert!(after.datagrams - before.datagrams > 100 && after.repaired_tracks > 0, "{after:?}");

    rig.players[0].loses = [false; 2];
    rig.run(60);
    for (number, thing) in things.iter().enumerate() {
        let (seen, pos) =
            (rig.players[0].position_of(*thing).unwrap(), rig.world.things[thing].pos);
        assert!(seen.within(rig.world.rules.position_tolerance, pos), "{seen:?} {pos:?}");
        assert_eq!(rig.players[0].part_of(*thing, 0) == Some(b"new"), number < 100);
    }
}

#[test]
fn datagrams_go_on_while_the_world_stands_still() {
    let (mut rig, _) = on_datagrams();
    rig.world.zones[0].dead = true;
    rig.players[0].datagrams.clear();
    rig.run(400);
    assert!(rig.players[0].datagrams.len() > 150);
    assert!(rig.players[0].session.pause().is_some() && rig.players[0].closed().is_none());
}

#[test]
fn an_offer_that_cannot_be_taken_costs_nothing_and_does_not_hold_up_a_logout() {
    let mut rig = offering("https://nowhere");
    rig.run(20);
    assert!(rig.players[0].session.move_url().is_some());
    rig.players[0].session.logout();
    rig.run(2);
    assert_eq!(rig.players[0].verdict(), Some((CloseReason::LoggedOut, false)));
}

#[test]
fn the_websocket_goes_on_committing_inputs_when_a_move_fails_after_its_hello() {
    let mut rig = offering("https://0");
    while rig.players[0].session.me().is_none() {
        rig.tick();
    }
    rig.store_is_up = false;
    while rig.gateways[0].connections() < 2 {
        rig.tick();
    }
    rig.players[0].session.abandon_move();
    rig.store_is_up = true;
    for _ in 0..80 {
        for _ in 0..4 {
            rig.players[0].session.input(vec![1]).unwrap();
        }
        rig.tick();
    }
    rig.run(4);
    let session = &rig.players[0].session;
    assert_eq!((rig.gateways[0].players(), session.has_datagrams()), (1, false));
    assert!(rig.world.logins.values().all(|login| login.state.connection == 2));
    assert_eq!((rig.world.applied.len(), session.pending_inputs()), (320, 0));
}

#[test]
fn datagrams_have_the_limits_of_messages() {
    let report = |latest| v1::ClientDatagram { latest, ..Default::default() }.encode_to_vec();
    let inputs = vec![v1::Input { seq: 1, payload: vec![0; 1_025].into(), ..Default::default() }];
    let large_input = v1::ClientDatagram { inputs, ..Default::default() }.encode_to_vec();
    for (datagrams, reason) in [
        (vec![vec![0xff]], CloseReason::Malformed),
        (vec![report(1_000)], CloseReason::Malformed),
        (vec![vec![0; 1_101]], CloseReason::Limit),
        (vec![large_input], CloseReason::Limit),
        (vec![report(1); 2_000], CloseReason::Limit),
    ] {
        let (mut rig, _) = on_datagrams();
        let (_, connection) = rig.players[0].link.unwrap();
        for datagram in datagrams {
            rig.gateways[0].handle_datagram(rig.now, connection, datagram.into());
        }
        rig.tick();
        assert_eq!(rig.players[0].verdict(), Some((reason, false)));
    }

    let (mut rig, _) = on_datagrams();
    rig.players[0].loses[1] = true;
    rig.run(210);
    assert_eq!(rig.players[0].verdict(), Some((CloseReason::Timeout, true)));
}
