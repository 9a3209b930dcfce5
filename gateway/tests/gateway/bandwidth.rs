//! Bytes: dead reckoning, tiers and the budget.

use std::f64::consts::TAU;

use gamegrid_client::Event;
use gamegrid_gateway::Settings;
use gamegrid_world::{Audience, DistanceTier, Pos};

use crate::{
    rig::{Rig, seen_as, settings},
    script::{Random, World, id, plain_view, view_of},
};

const HERE: Pos = Pos::new(10_000, 10_000);

#[test]
fn fifty_walkers_are_right_to_one_unit_in_under_1800_bytes_a_second() {
    let mut world = World::new(&[]);
    world.rules.view_radius = 10_000;
    let (mut rig, mut random) = (Rig::with(world, settings()), Random(1));
    let centre = Pos::new(20_000, 20_000);
    let mut ids = vec![rig.join("ada", centre)];
    ids.extend((0..50).map(id));
    ids[1..].iter().for_each(|id| rig.world.put(*id, centre, plain_view()));
    rig.run(5);
    let before = rig.players[0].session.stats(rig.now).payload_bytes;
    let mut walkers = vec![(20_000.0, 20_000.0, 0.0_f64); ids.len()];
    for tick in 0..400 {
        for (index, (x, y, heading)) in walkers.iter_mut().enumerate() {
            if (tick + index) % 20 == 0 {
                *heading = TAU * f64::from(random.below(10_000)) / 1e4;
            }
            (*x, *y) = (*x + 25.0 * heading.cos(), *y + 25.0 * heading.sin());
            rig.world.thing(ids[index]).pos = Pos::new(x.round() as i32, y.round() as i32);
        }
        rig.tick();
        for (index, id) in ids.iter().enumerate() {
            let tolerance = u32::from(index > 0);
            assert!(
                rig.players[0]
                    .position_of(*id)
                    .unwrap()
                    .within(tolerance, rig.world.thing(*id).pos)
            );
        }
    }
    let per_second = (rig.players[0].session.stats(rig.now).payload_bytes - before) / 20;
    println!("{per_second} bytes a second");
    assert!(per_second < 1_800, "{per_second} bytes a second");
}

#[test]
fn a_crowd_stays_within_budget_with_the_nearest_exact_and_none_starved() {
    let (mut rig, mut random) = (Rig::new(&[]), Random(2));
    let ada = rig.join("ada", HERE);
    let homes: Vec<_> =
        (0..1_000).map(|_| HERE.offset(random.around(1_300), random.around(1_300))).collect();
    (0..).zip(&homes).for_each(|(number, home)| rig.world.put(id(number), *home, plain_view()));
    let mut ids: Vec<_> = (0..1_000).map(id).collect();
    let mut updated_at = std::collections::BTreeMap::new();
    let before = rig.players[0].session.stats(rig.now).payload_bytes;
    for tick in 0..200 {
        for (number, home) in (0..).zip(&homes) {
            rig.world.thing(id(number)).pos = home.offset(random.around(30), random.around(30));
        }
        rig.tick();
        let centre = rig.world.thing(ada).pos;
        ids.sort_by_key(|id| centre.distance_squared(rig.world.things[id].pos));
        for id in &ids[..20] {
            assert!(rig.players[0].position_of(*id).unwrap().within(1, rig.world.things[id].pos));
        }
        for event in rig.players[0].events.drain(..) {
            if let Event::Entered(id) | Event::Updated(id) = event {
                updated_at.insert(id, tick);
            }
        }
        let oldest =
            ids.iter().map(|id| updated_at.get(&seen_as(*id)).unwrap_or(&0)).min().unwrap();
        assert!(tick - oldest < 40, "at tick {tick}");
    }
    let bytes = rig.players[0].session.stats(rig.now).payload_bytes - before;
    let (budget, envelopes) = (10 * u64::from(settings().bytes_per_second), 200 * 12);
    let saved = 4 * budget / 200;
    assert!((budget * 9 / 10..budget + saved + envelopes).contains(&bytes), "{bytes} bytes");
    assert!(rig.gateways[0].counters().deferred_records > 0);
}

const TICK_BYTES: u32 = 800;

/// A thousand walk, and each turns once a second, which the budget has room for.
fn walking_crowd() -> (Rig, impl FnMut(&mut Rig)) {
    let settings = Settings { bytes_per_second: 20 * TICK_BYTES, ..settings() };
    let (mut rig, mut random) = (Rig::with(World::new(&[]), settings), Random(3));
    rig.join("ada", HERE);
    for number in 0..1_000 {
        let home = HERE.offset(random.around(500), random.around(500));
        rig.world.put(id(number), home, plain_view());
    }
    let (mut strides, mut tick) = ([(0, 0); 1_000], 0);
    let walk = move |rig: &mut Rig| {
        tick += 1;
        for (number, stride) in (0..).zip(&mut strides) {
            if (tick + number) % 20 == 0 {
                *stride = (random.around(8), random.around(8));
            }
            rig.world.walk(id(number), stride.0, stride.1);
        }
        rig.tick();
    };
    (rig, walk)
}

fn misplaced(rig: &Rig) -> usize {
    let is_right = |id| {
        rig.players[0].position_of(id).is_some_and(|pos| pos.within(1, rig.world.things[&id].pos))
    };
    (0..1_000).filter(|number| !is_right(id(*number))).count()
}

#[test]
fn a_client_that_has_fallen_behind_a_whole_crowd_catches_up_while_it_walks_on() {
    let (mut rig, mut walk) = walking_crowd();
    (0..70).for_each(|_| walk(&mut rig));
    assert_eq!(misplaced(&rig), 0);
    let connection = rig.players[0].link.unwrap().1;
    rig.gateways[0].handle_writable(rig.now, connection, false);
    (0..30).for_each(|_| walk(&mut rig));
    let dressed = view_of(|view| view.bytes(0, Audience::Everyone, &[7; 4]));
    (0..1_000).for_each(|number| rig.world.thing(id(number)).view = dressed.clone());
    rig.gateways[0].handle_writable(rig.now, connection, true);
    let before = rig.gateways[0].counters().deferred_records;
    (0..30).for_each(|_| walk(&mut rig));
    assert_eq!(misplaced(&rig), 0);
    assert!(rig.gateways[0].counters().deferred_records > before);
}

#[test]
fn a_large_view_follows_entities_that_vanish_and_others_that_take_their_place() {
    let (mut rig, mut walk) = walking_crowd();
    (0..70).for_each(|_| walk(&mut rig));
    for number in 1_000..1_040 {
        rig.world.put(id(number), HERE, plain_view());
        (0..2).for_each(|_| walk(&mut rig));
        rig.world.walk(id(number), 7, 0);
        walk(&mut rig);
        assert_eq!(rig.players[0].position_of(id(number)), Some(HERE.offset(7, 0)));
        rig.world.things.remove(&id(number));
    }
    (0..5).for_each(|_| walk(&mut rig));
    assert_eq!((misplaced(&rig), rig.players[0].leaves()), (0, 40));
}

#[test]
fn an_update_that_stands_for_five_ticks_has_the_bytes_of_all() {
    let (mut rig, mut walk) = walking_crowd();
    (0..70).for_each(|_| walk(&mut rig));
    let connection = rig.players[0].link.unwrap().1;
    for _ in 0..10 {
        rig.gateways[0].handle_writable(rig.now, connection, false);
        (0..4).for_each(|_| walk(&mut rig));
        rig.gateways[0].handle_writable(rig.now, connection, true);
        rig.players[0].raw.clear();
        walk(&mut rig);
        let bytes: usize = rig.players[0].raw.iter().map(|message| message.len()).sum();
        assert!(bytes > TICK_BYTES as usize, "{bytes} bytes");
        assert_eq!(misplaced(&rig), 0);
    }
}

#[test]
fn a_burst_of_changes_has_the_bytes_that_the_last_few_ticks_left() {
    let (mut rig, mut walk) = walking_crowd();
    (0..70).for_each(|_| walk(&mut rig));
    rig.run(20);
    let jolt = |rig: &mut Rig, count| {
        (0..count).for_each(|number| rig.world.walk(id(number), 20, -20));
        rig.players[0].raw.clear();
        rig.tick();
        let bytes: usize = rig.players[0].raw.iter().map(|message| message.len()).sum();
        (bytes / TICK_BYTES as usize, misplaced(rig))
    };
    let (budgets, wrong) = jolt(&mut rig, 500);
    assert!(budgets >= 1 && wrong == 0, "{budgets} ticks' bytes, and {wrong} are wrong");
    rig.run(200);
    let large = view_of(|view| view.bytes(0, Audience::Everyone, &[7; 50]));
    (0..1_000).for_each(|number| rig.world.thing(id(number)).view = large.clone());
    assert!((4..=5).contains(&jolt(&mut rig, 0).0));
}

#[test]
fn views_larger_than_a_ticks_budget_take_turns() {
    let mut rig = Rig::new(&[]);
    rig.join("ada", HERE);
    for tick in 0..200_u8 {
        let view = view_of(|view| view.bytes(0, Audience::Everyone, &[tick; 4_000]));
        (0..5).for_each(|number| {
            rig.world.put(id(number), HERE.offset(number as i32 * 400, 0), view.clone())
        });
        rig.tick();
    }
    assert!((0..5).all(|number| rig.players[0].part_of(id(number), 0).unwrap()[0] > 100));
    assert!(rig.players[0].session.stats(rig.now).payload_bytes < 11 * 32 * 1024);
}

#[test]
fn an_outer_tier_is_updated_less_often() {
    let mut world = World::new(&[]);
    world.rules.distance_tiers.push(DistanceTier::new(1_000, 4));
    let mut rig = Rig::with(world, settings());
    rig.world.put(id(1), HERE.offset(500, 0), plain_view());
    rig.world.put(id(2), HERE.offset(1_500, 0), plain_view());
    rig.join("ada", HERE);
    for step in [20, -20].repeat(20) {
        (1..=2).for_each(|number| rig.world.walk(id(number), step, 0));
        rig.tick();
    }
    let updates =
        |number| rig.players[0].count(|event| *event == Event::Updated(seen_as(id(number))));
    assert_eq!([1, 2].map(updates), [40, 10]);
}
