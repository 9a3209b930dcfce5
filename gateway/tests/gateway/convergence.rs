//! Whatever happens on the way, each client's view ends equal to the server's.

use std::collections::BTreeMap;

use gamegrid_gateway::Settings;
use gamegrid_world::{
    Audience, EntityId, Key, Pos, Visibility,
    view::{ViewItem, items},
};

use crate::{
    rig::{Player, Rig, settings, token},
    script::{Random, World, id, view_of},
};

const CENTRE: Pos = Pos::new(10_240, 10_240);
const PLAYERS: usize = 4;
const THINGS: i32 = 60;

#[test]
fn every_view_converges_through_resumes_rollbacks_and_slow_reading() {
    let (mut resumes, mut missed_feeds, mut deferred, mut compared) = (0, 0, 0, 0);
    for seed in 0..150 {
        let (rig, sent) = run(seed);
        for (index, player) in rig.players.iter().enumerate() {
            compared += compare(&rig.world, player, player_id(index), seed);
            let stats = player.session.stats(rig.now);
            let applied = rig.world.applied.iter().filter(|input| input.player == player_id(index));
            let applied: Vec<_> = applied.map(|input| input.input.bytes().to_vec()).collect();
            assert_eq!(
                (&applied, stats.inputs_committed),
                (&sent[index], stats.inputs_sent),
                "seed {seed}"
            );
            resumes += stats.resumes;
        }
        missed_feeds += rig.gateways[0].counters().missed_feeds;
        deferred += rig.gateways[0].counters().deferred_records;
    }
    assert!(resumes > 300 && missed_feeds > 300 && deferred > 300 && compared > 3_000);
}

/// Returns the rig at rest, and each player's inputs.
fn run(seed: u64) -> (Rig, Vec<Vec<Vec<u8>>>) {
    let mut random = Random(seed);
    let bytes_per_second = if seed.is_multiple_of(3) { 2_000 } else { 32_000 };
    let mut world = World::new(&[CENTRE.x]);
    world.rules.far_view_radius = if seed.is_multiple_of(2) { 5_000 } else { 0 };
    let mut rig = Rig::with(world, Settings { bytes_per_second, ..settings() });
    (0..PLAYERS).for_each(|index| _ = rig.add(index % 2, token(&format!("player:{index}"))));
    rig.players[0].is_plain = true;
    rig.run(2);
    let (mut courses, mut sent) = (BTreeMap::new(), vec![Vec::new(); PLAYERS]);
    for tick in 0..200_u8 {
        for (id, thing) in &mut rig.world.things {
            let course = courses.entry(*id).or_insert((0, 0, 0));
            if random.below(15) == 0 {
                *course = (random.around(70), random.around(70), random.around(3));
            }
            thing.pos = Pos { z: thing.pos.z + course.2, ..thing.pos.offset(course.0, course.1) };
            if random.below(40) == 0 {
                thing.view = random_view(&mut random);
            }
            if random.below(100) == 0 {
                thing.visibility =
                    Visibility::within([900, 2_000, 4_000][random.below(3) as usize]);
            }
            if random.below(300) == 0 || !thing.pos.on_layer(0).within(6_000, CENTRE) {
                thing.pos = random_pos(&mut random);
            }
        }
        let player = random.below(PLAYERS as i32) as usize;
        if rig.players[player].session.input(vec![tick]).is_ok() {
            sent[player].push(vec![tick]);
        }
        upset(&mut rig, &mut random);
        rig.tick_with(|feeds| {
            let count = feeds.len() as i32;
            for index in 1..feeds.len() {
                feeds.swap(index, random.below(index as i32 + 1) as usize);
            }
            match random.below(30) {
                0 => _ = feeds.pop(),
                1 if count > 0 => feeds.push(feeds[random.below(count) as usize].clone()),
                _ => {}
            }
        });
    }
    rig.lose_parcels = 0;
    for zone in &mut rig.world.zones {
        zone.wrong.clear();
        if zone.dead {
            zone.fail_over();
        }
    }
    rig.players.iter_mut().for_each(|player| player.reading = true);
    rig.tick();
    for player in 0..PLAYERS {
        if rig.players[player].link.is_none() {
            rig.connect(player, 0);
        }
    }
    rig.run(110);
    (rig, sent)
}

fn upset(rig: &mut Rig, random: &mut Random) {
    let thing = id(random.below(THINGS) as u32);
    let player = random.below(PLAYERS as i32) as usize;
    let zone = random.below(rig.world.zones.len() as i32) as usize;
    match random.below(60) {
        0..25 => rig.world.put(thing, random_pos(random), random_view(random)),
        25..29 => _ = rig.world.things.remove(&thing),
        29..33 => {
            let guess = (random.below(2) == 0).then(|| random_pos(random));
            rig.world.zones[zone].wrong.insert(thing, guess);
        }
        33..37 => rig.world.zones[zone].wrong.clear(),
        37..40 => rig.players[player].reading ^= true,
        40..42 => rig.connect(player, random.below(2) as usize),
        42 => rig.world.zones[zone].dead = true,
        43..46 => rig.world.zones[zone].fail_over(),
        46 => rig.lose_parcels = 3,
        47 if rig.world.zones.iter().all(|zone| zone.placement.span.born <= rig.world.tick) => {
            let cuts = [&[][..], &[CENTRE.x], &[9_216, 11_264]][random.below(3) as usize];
            rig.world.replace_zones(rig.world.tick + 2 + random.below(3) as u64, cuts);
        }
        48 => {
            let tick = rig.world.tick;
            rig.world
                .zones
                .retain(|zone| zone.placement.span.until.is_none_or(|until| until > tick));
        }
        _ => {}
    }
    // Retired zones do not stay listed for good.
    if random.below(10) == 0 {
        let tick = rig.world.tick;
        rig.world
            .zones
            .retain(|zone| zone.placement.span.until.is_none_or(|until| until + 20 > tick));
    }
}

/// Returns how many entities are in view.
fn compare(world: &World, player: &Player, own: EntityId, seed: u64) -> usize {
    let (me, view) = (&world.things[&own], player.session.view());
    assert_eq!((view.tick(), player.position_of(own)), (world.tick, Some(me.pos)), "seed {seed}");
    let mut in_view = 0;
    for (id, thing) in &world.things {
        let mut parts = BTreeMap::new();
        for item in items(&thing.view) {
            let ViewItem::Part { id: number, audience, bytes } = item else { continue };
            let allowed = match audience {
                Audience::Within(distance) => me.pos.within(distance, thing.pos),
                Audience::Owner => *id == own,
                Audience::Topic(topic) => {
                    items(&me.view).any(|item| item == ViewItem::Subscription(topic))
                }
                _ => true,
            };
            if allowed {
                parts.entry(number).or_insert(bytes);
            }
        }
        let (visible, range) =
            (!parts.is_empty() || *id == own, thing.visibility.range(&world.rules));
        let Some(seen) = player.position_of(*id) else {
            assert!(!(visible && me.pos.within(range, thing.pos)), "seed {seed}: {id} is missing");
            continue;
        };
        in_view += 1;
        assert!(
            visible && me.pos.within(range + range / 20, thing.pos),
            "seed {seed}: {id} must not be seen"
        );
        assert!(
            seen.within(1, thing.pos) && seen.z.abs_diff(thing.pos.z) <= 1,
            "seed {seed}: {id}"
        );
        for number in 0..4 {
            assert_eq!(
                player.part_of(*id, number),
                parts.get(&number).copied(),
                "seed {seed}: {id}"
            );
        }
    }
    assert_eq!(view.len(), in_view, "seed {seed}: something that is gone is in view");
    in_view
}

fn player_id(index: usize) -> EntityId {
    Key::new(format!("player:{index}")).unwrap().id()
}

fn random_pos(random: &mut Random) -> Pos {
    CENTRE
        .offset(random.around(2_500), random.around(1_500))
        .on_layer((random.below(10) == 0).into())
}

fn random_view(random: &mut Random) -> bytes::Bytes {
    view_of(|view| {
        let audiences =
            [Audience::Everyone, Audience::Within(1_200), Audience::Owner, Audience::Topic("red")];
        for _ in 0..random.below(7) {
            let audience = audiences[random.below(4) as usize];
            let numbers = [random.below(3), 1, 2, 3, 4, 5, 6, 7, 8, 9, random.below(3) * 70];
            view.numbers(
                random.below(4) as u8,
                audience,
                &numbers[..[1, 11][random.below(2) as usize]],
            );
        }
        if random.below(2) == 0 {
            view.subscribe("red");
        }
    })
}
