//! What a client gets to see.

use std::collections::BTreeMap;

use gamegrid_client::{CloseReason, Event};
use gamegrid_world::{Audience, Pos};

use crate::{
    rig::{Rig, seen_as, settings},
    script::{Random, World, id, plain_view, view_of},
};

const HERE: Pos = Pos::new(10_000, 10_000);

#[test]
fn what_is_not_for_a_client_is_never_in_its_bytes() {
    let mut rig = Rig::new(&[]);
    let (ada, bob) = (rig.join("ada", HERE), rig.join("bob", HERE));
    rig.world.thing(bob).view = view_of(|view| {
        view.bytes(1, Audience::Owner, b"bob's purse");
        view.bytes(1, Audience::Everyone, b"a closed purse");
        view.bytes(2, Audience::Topic("guild"), b"guild mark");
        view.subscribe("guild");
    });
    rig.world.put(id(1), HERE, view_of(|_| {}));
    rig.world.put(id(2), HERE, view_of(|view| view.bytes(0, Audience::Owner, b"nobody's")));
    let trap = view_of(|view| view.bytes(0, Audience::Within(100), b"a trap"));
    rig.world.put(id(3), HERE.offset(101, 0), trap);
    rig.world.put(id(4), HERE.on_layer(1), plain_view());
    rig.world.put(id(5), HERE.offset(2_001, 0), plain_view());
    rig.run(10);

    let [as_ada, as_bob] = &rig.players[..] else { panic!() };
    assert_eq!(as_ada.part_of(bob, 1), Some(&b"a closed purse"[..]));
    assert_eq!(as_bob.part_of(bob, 1), Some(&b"bob's purse"[..]));
    assert!(as_bob.was_sent(b"guild mark") && as_ada.was_sent(&bob.to_bytes()));
    for secret in ["bob's purse", "guild", "nobody's", "a trap"] {
        assert!(!as_ada.was_sent(secret.as_bytes()), "{secret}");
    }
    assert!((1..=5).all(|number| !as_ada.was_sent(&id(number).to_bytes())));

    rig.world.walk(ada, 1, 0);
    rig.tick();
    assert_eq!(rig.players[0].part_of(id(3), 0), Some(&b"a trap"[..]));
    rig.world.walk(ada, -1, 0);
    rig.tick();
    assert_eq!(rig.players[0].position_of(id(3)), None);
}

#[test]
fn a_part_is_sent_only_when_it_changes() {
    let mut rig = Rig::new(&[]);
    rig.join("ada", HERE);
    let view = |health| {
        view_of(|view| {
            view.json(0, Audience::Everyone, "a long name");
            view.numbers(1, Audience::Everyone, &[health, -70_000]);
        })
    };
    rig.world.put(id(1), HERE, view(5));
    rig.tick();
    rig.players[0].raw.clear();
    rig.world.thing(id(1)).view = view(4);
    rig.tick();
    let seen = rig.players[0].session.view().entity(seen_as(id(1))).unwrap();
    assert_eq!(seen.json::<String>(0).unwrap(), "a long name");
    assert_eq!(seen.numbers(1).collect::<Vec<_>>(), [4, -70_000]);
    assert!(
        !rig.players[0].was_sent(b"a long name") && !rig.players[0].was_sent(&id(1).to_bytes())
    );
}

#[test]
fn pacing_at_the_edge_of_view_does_not_flicker() {
    let mut rig = Rig::new(&[]);
    rig.join("ada", HERE);
    rig.world.put(id(1), HERE.offset(1_970, 0), plain_view());
    for step in [60, -60].repeat(20) {
        rig.tick();
        rig.world.walk(id(1), step, 0);
    }
    assert!(rig.players[0].position_of(id(1)).is_some() && rig.players[0].leaves() == 0);
    rig.world.walk(id(1), 200, 0);
    rig.tick();
    assert_eq!(rig.players[0].leaves(), 1);
}

#[test]
fn an_entity_that_stops_or_despawns_does_so_for_the_client() {
    let mut rig = Rig::new(&[]);
    rig.join("ada", HERE);
    rig.world.put(id(1), HERE, plain_view());
    for _ in 0..10 {
        rig.world.walk(id(1), 30, 0);
        rig.tick();
    }
    for _ in 0..10 {
        rig.tick();
        assert_eq!(rig.players[0].position_of(id(1)), Some(HERE.offset(300, 0)));
    }
    rig.world.things.remove(&id(1));
    rig.run(3);
    assert_eq!(rig.players[0].count(|event| matches!(event, Event::Left { gone: true, .. })), 1);
}

#[test]
fn a_teleported_player_is_found_again() {
    let mut rig = Rig::new(&[20_480]);
    let there = Pos::new(35_000, 3_000).on_layer(7);
    rig.world.put(id(1), HERE, plain_view());
    rig.world.put(id(2), there, plain_view());
    let ada = rig.join("ada", HERE);
    rig.world.thing(ada).pos = there;
    rig.run(6);
    let seen = [ada, id(1), id(2)].map(|id| rig.players[0].position_of(id));
    assert_eq!(seen, [Some(there), None, Some(there)]);
}

#[test]
fn emits_go_to_those_in_sight_and_publications_to_subscribers() {
    let mut rig = Rig::new(&[]);
    let ada = rig.join("ada", HERE);
    rig.join("bob", HERE.offset(3_000, 0));
    rig.world.thing(ada).view = view_of(|view| view.subscribe("chat"));
    rig.tick();
    rig.world.zones[0].emits.push((HERE.offset(2_500, 0), "bang".into()));
    rig.world.publish(0, id(0), "chat", "hello".into());
    rig.tick_with(|feeds| feeds.extend(feeds.clone()));
    rig.run(3);
    let got = rig.players.iter().map(|player| {
        let emits = player
            .count(|event| matches!(event, Event::Emit { payload, .. } if payload == b"bang"));
        (
            emits,
            player
                .count(|event| matches!(event, Event::Published { topic, .. } if topic == "chat")),
        )
    });
    assert_eq!(got.collect::<Vec<_>>(), [(0, 1), (1, 0)]);
}

#[test]
fn a_client_that_does_not_read_its_topics_is_closed() {
    let mut rig = Rig::new(&[]);
    let ada = rig.join("ada", HERE);
    rig.world.thing(ada).view = view_of(|view| view.subscribe("chat"));
    rig.gateways[0].handle_writable(rig.now, rig.players[0].link.unwrap().1, false);
    for _ in 0..210 {
        rig.world.publish(0, id(0), "chat", vec![0; 10_000]);
        rig.tick();
    }
    assert_eq!(rig.players[0].verdict(), Some((CloseReason::Timeout, true)));
}

#[test]
fn ticks_and_inputs_pass_the_widths_of_32_bit_numbers() {
    for first_tick in [(1 << 31) - 20, (1 << 32) - 20, (1 << 53) - 20] {
        let mut world = World::new(&[]);
        world.tick = first_tick;
        let mut rig = Rig::with(world, settings());
        rig.world.put(id(1), HERE, plain_view());
        let ada = rig.join("ada", HERE);
        for _ in 0..30 {
            rig.world.walk(id(1), 7, -3);
            rig.tick();
            assert_eq!(rig.players[0].session.view().tick(), rig.world.tick);
            assert_eq!(rig.players[0].position_of(id(1)), Some(rig.world.thing(id(1)).pos));
        }
        rig.world.thing(ada).player.as_mut().unwrap().input_seq = first_tick + 19;
        rig.connect(0, 1);
        rig.run(3);
        let input = |seq| gamegrid_proto::client::v1::Input { seq, ..Default::default() };
        let inputs = (first_tick + 20..first_tick + 23).map(input).collect();
        rig.send(0, gamegrid_proto::client::v1::ClientMessage { inputs, ..Default::default() });
        rig.run(2);
        assert_eq!(rig.players[0].session.applied_input(), first_tick + 22);
    }
}

#[test]
fn rendering_interpolates_through_a_turn() {
    let mut rig = Rig::new(&[]);
    rig.world.put(id(1), HERE, plain_view());
    rig.join("ada", HERE);
    for (dx, dy) in [(20, 0), (20, 0), (20, 0), (0, 20), (0, 20)] {
        rig.world.walk(id(1), dx, dy);
        rig.tick();
    }
    let (session, tick) = (&rig.players[0].session, rig.world.tick as f64);
    let seen = session.view().entity(seen_as(id(1))).unwrap();
    assert_eq!(seen.position_at(tick - 2.5), [10_050.0, 10_000.0, 0.0]);
    assert_eq!(seen.position_at(tick - 1.5), [10_060.0, 10_010.0, 0.0]);
    assert_eq!(seen.position_at(tick + 0.5), [10_060.0, 10_050.0, 0.0]);
    assert!((session.render_tick(rig.now) - (tick - 1.0)).abs() < 0.1);
    assert_eq!(session.round_trip(), Some(std::time::Duration::ZERO));
}

#[test]
fn prediction_replays_the_inputs_that_are_not_applied() {
    let mut rig = Rig::new(&[]);
    let ada = rig.join("ada", HERE);
    let predicted = |rig: &Rig| {
        let session = &rig.players[0].session;
        session.predict(|me| me.position().x, |x, input| *x += i32::from(input[0])).unwrap()
    };
    rig.players[0].session.input(vec![30]).unwrap();
    assert_eq!(predicted(&rig), 10_030);
    rig.await_batch();
    // The server lets the first move go only a third of the way, and has not got the second.
    rig.lose_parcels = 100;
    rig.players[0].session.input(vec![5]).unwrap();
    rig.world.walk(ada, 10, 0);
    rig.tick();
    assert_eq!(predicted(&rig), 10_015);

    let session = &mut rig.players[0].session;
    let mut timing = session.timing(rig.now);
    timing.tick = rig.world.tick + 3;
    session.timed_input(vec![1], timing).unwrap();
    let steer = |(x, speed): &mut (i32, u8), inputs: &[&[u8]]| {
        *speed = inputs.last().map_or(*speed, |input| input[0]);
        *x += i32::from(*speed);
    };
    let ahead = session.predict_through(rig.world.tick + 4, |me| (me.position().x, 0), steer);
    assert_eq!(ahead, Some((10_010 + 5 + 5 + 1 + 1, 1)));
}

#[test]
fn whatever_walks_jumps_or_is_born_into_range_enters_in_that_tick() {
    // Slow walkers make surveys rare, and fast ones use up all of their margin.
    for (seed, pace) in [(1, 10), (2, 40), (3, 70), (4, 70)] {
        let (mut rig, mut random) = (Rig::new(&[HERE.x + 240]), Random(seed));
        let ada = rig.join("ada", HERE);
        let (mut courses, mut entries) = (BTreeMap::new(), 0);
        for tick in 0..300 {
            for _ in 0..if tick == 0 { 300 } else { random.below(2) } {
                let pos = HERE.offset(random.around(3_500), random.around(3_500));
                rig.world.put(id(random.below(400) as u32), pos, plain_view());
            }
            for (id, thing) in &mut rig.world.things {
                let course = courses.entry(*id).or_insert((pace, pace));
                if random.below(40) == 0 || *id == ada && !thing.pos.within(1_000, HERE) {
                    let home = |from: i32, to: i32| (to - from).signum() * pace;
                    *course = (home(thing.pos.x, HERE.x), home(thing.pos.y, HERE.y));
                }
                thing.pos = thing.pos.offset(course.0, course.1);
            }
            // A client that misses updates has more to catch up with.
            let (connection, is_reading) = (rig.players[0].link.unwrap().1, tick % 30 < 27);
            rig.gateways[0].handle_writable(rig.now, connection, is_reading);
            rig.tick();
            let centre = rig.world.things[&ada].pos;
            for (id, thing) in rig.world.things.iter().filter(|_| is_reading) {
                let is_seen = rig.players[0].position_of(*id).is_some();
                assert!(is_seen || !centre.within(2_000, thing.pos), "seed {seed}, tick {tick}");
            }
            entries += rig.players[0].count(|event| matches!(event, Event::Entered(_)));
            rig.players[0].events.clear();
        }
        assert!(entries > 150, "{entries} entries");
    }
}
