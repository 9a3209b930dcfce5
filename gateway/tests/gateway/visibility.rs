//! Ranges, priorities, and the room in a view.

use gamegrid_world::{Angle, Attachment, Audience, Offset, Pos, Visibility, spatial::Transform};

use crate::{
    rig::{Rig, seen_as, settings},
    script::{Random, World, id, plain_view, view_of},
};

const HERE: Pos = Pos::new(10_000, 10_000);

#[test]
fn a_landmark_is_seen_from_afar_and_nothing_around_it_is_mirrored() {
    let mut world = World::new(&[20_480]);
    world.rules.far_view_radius = 16_000;
    let mut rig = Rig::with(world, settings());
    let ranges = [(1, 15_000, 16_000), (2, 15_000, 0), (3, 16_500, 99_000), (4, 600, 500)];
    for (number, dx, range) in ranges {
        rig.world.put(id(number), HERE.offset(dx, 0), plain_view());
        if range > 0 {
            rig.world.thing(id(number)).visibility = Visibility::within(range);
        }
    }
    let ada = rig.join("ada", HERE);
    let seen = |rig: &Rig| [1, 2, 3, 4].map(|it| rig.players[0].position_of(id(it)).is_some());
    assert_eq!((seen(&rig), rig.gateways[0].entities()), ([true, false, false, false], 4));
    for _ in 0..5 {
        rig.world.walk(ada, 100, 0);
        rig.tick();
    }
    assert_eq!(seen(&rig), [true, false, true, true]);
    rig.world.thing(id(1)).visibility = Visibility::default();
    rig.world.thing(id(2)).visibility = Visibility::within(15_000);
    rig.tick();
    assert_eq!(rig.players[0].position_of(id(2)), Some(HERE.offset(15_000, 0)));
    rig.run(3);
    assert_eq!(seen(&rig), [false, true, true, true]);
}

#[test]
fn a_rider_who_is_seen_from_afar_comes_with_a_horse_and_its_ship_that_are_not() {
    let mut world = World::new(&[]);
    world.rules.far_view_radius = 16_000;
    let (mut rig, [rider, horse, ship]) = (Rig::with(world, settings()), [1, 2, 3].map(id));
    let bodies = [(rider, Some(horse)), (horse, Some(ship)), (ship, None)];
    for (each, carrier) in bodies {
        let attachment = carrier.map(|it| Attachment::new(it, Offset::new(1, 0), Angle::ZERO));
        rig.world.put(each, HERE.offset(15_000, 0), plain_view());
        rig.world.thing(each).transform = Some(Transform { attachment, ..Transform::default() });
    }
    rig.world.thing(rider).visibility = Visibility::within(16_000);
    rig.join("ada", HERE);
    rig.run(10);
    for (each, carrier) in bodies {
        let seen = rig.players[0].session.view().entity(seen_as(each)).unwrap();
        assert_eq!(seen.attachment().map(|it| it.carrier), carrier.map(seen_as));
    }
}

#[test]
fn entities_that_a_player_may_not_see_take_neither_room_nor_bytes() {
    let (mut rig, mut random) = (Rig::new(&[]), Random(1));
    let hidden = [Audience::Owner, Audience::Topic("spies"), Audience::Within(5)];
    for number in 1..7_000 {
        let view = view_of(|view| view.bytes(0, hidden[number as usize % 3], b"hidden"));
        rig.world.put(id(number), HERE.offset(10 + random.below(200), random.around(200)), view);
    }
    rig.world.put(id(0), HERE.offset(1_990, 0), plain_view());
    rig.join("ada", HERE);
    rig.players[0].raw.clear();
    for _ in 0..10 {
        (1..7_000).for_each(|number| rig.world.walk(id(number), random.below(9), random.around(9)));
        rig.tick();
    }
    assert!(rig.players[0].position_of(id(0)).is_some());
    assert!(rig.players[0].raw.iter().all(|message| message.len() < 16));
}

#[test]
fn a_full_view_gives_way_by_priority_and_then_by_distance() {
    let (mut rig, mut random) = (Rig::new(&[]), Random(3));
    for number in 3..5_000 {
        rig.world.put(
            id(number),
            HERE.offset(random.around(900), random.around(900)),
            plain_view(),
        );
    }
    rig.join("ada", HERE);
    rig.run(90);
    assert_eq!(rig.players[0].session.view().len(), 4_096);
    for (number, dx) in [(0, 50), (1, 1_900), (2, 1_900)] {
        rig.world.put(id(number), HERE.offset(dx, 0), plain_view());
    }
    rig.world.thing(id(2)).visibility = Visibility::default().with_priority(1);
    rig.run(9);
    let (player, leaves) = (&rig.players[0], rig.players[0].leaves());
    assert_eq!([0, 1, 2].map(|it| player.position_of(id(it)).is_some()), [true, false, true]);
    assert_eq!(player.session.view().len(), 4_096);
    rig.run(20);
    assert_eq!(rig.players[0].leaves(), leaves, "a full view that stands still does not flicker");
}
