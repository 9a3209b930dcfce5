use gamegrid::{Pos, testing::Failure};
use gamegrid_realm::{
    Deed, Dungeon, SECOND,
    map::{Site, centre_of, tile_of},
    wire::{self, Command, Landmark, Look},
};

use crate::scene::{Scene, World, field, id};

const HORSE: &str = "realm/stable/0";

fn walk(world: &mut World, to: Pos) {
    world.order("ada", Command::Go { x: to.x, y: to.y });
    world.run(1);
    world.run_until(30 * SECOND, |world| {
        assert!(world.game().map.is_open(world.pos("ada")));
        !world.sheet("ada").busy
    });
}

fn enter_dungeon(world: &mut World, name: &str) -> u32 {
    world.visit(name, |look| *look == Look::Gate { open_ticks: Dungeon::OPEN_TICKS });
    world.run_until(3 * SECOND, |world| world.pos(name).layer != 0);
    world.run(2);
    world.pos(name).layer
}

#[test]
fn a_walk_ends_at_its_goal_or_as_near_as_walls_allow() {
    let mut world = field(&["ada"]);
    walk(&mut world, Pos::new(2_133, 1_177));
    assert_eq!(world.pos("ada"), Pos::new(2_133, 1_177));
    walk(&mut world, centre_of((19, 10)));
    assert_eq!(tile_of(world.pos("ada")), (21, 10));
    walk(&mut world, Pos::new(i32::MIN, i32::MIN));
    assert_eq!(tile_of(world.pos("ada")), (0, 0));
}

#[test]
fn a_portal_leads_to_the_next_and_the_terrain_follows() {
    let mut world = field(&["ada"]);
    let chunk = |world: &World| world.view("ada")[&id("ada")].get(wire::TERRAIN).unwrap()[1];
    assert_eq!((chunk(&world).column, chunk(&world).row), (1, 0));
    assert_eq!(chunk(&world).strips[10], 0b01_00_01 << 4, "the walls at columns 18 and 20");
    let to = world.game().map.sites(Site::Portal)[1];
    world.visit("ada", |look| *look == Look::Portal { to, near: Landmark::Lair });
    world.run(SECOND);
    assert!(world.pos("ada").within(600, world.game().map.sites(Site::Portal)[1]));
    assert_eq!(chunk(&world).column, if world.pos("ada").x < 4_800 { 1 } else { 4 });
}

#[test]
fn a_party_shares_a_dungeon_that_others_do_not_see() {
    let mut world = field(&["ada", "bob", "cy"]);
    world.party_up("owls", &["ada", "bob"]);
    let layers = ["ada", "bob", "cy"].map(|name| enter_dungeon(&mut world, name));
    assert!(layers[0] == layers[1] && layers[0] != layers[2]);
    let view = world.view("ada");
    assert!(view.contains_key(&id("bob")) && !view.contains_key(&id("cy")));
    let guards: Vec<_> = world.monsters().into_iter().filter(|it| it.1.layer != 0).collect();
    assert_eq!(guards.len(), 6);
    assert!(guards.iter().all(|it| world.game().map.is_open(it.1)));
    assert_eq!(world.pos("cy").on_layer(0), world.pos("bob").on_layer(0));

    world.visit("ada", |look| *look == Look::Exit);
    world.run_until(SECOND, |world| world.pos("ada").layer == 0);
    assert!(world.pos("ada").within(200, world.game().map.sites(Site::Dungeon)[0]));
}

#[test]
fn a_dungeon_that_closes_leaves_nothing_and_puts_everybody_out() {
    let mut world = field(&["ada", "bob"]);
    let layers = ["ada", "bob"].map(|name| enter_dungeon(&mut world, name));
    world.order("ada", Command::Hide { on: true });
    world.logout("bob");
    let closes_at = world.sheet("ada").dungeon_closes_at.unwrap();
    world.run(closes_at - 1 - world.tick());
    assert_eq!(world.pos("ada").layer, layers[0]);
    world.run(3 * SECOND);
    assert_eq!(world.notices("ada"), ["The dungeon has closed."]);
    assert_eq!((world.pos("ada").layer, world.pos("bob").layer), (0, layers[1]));
    world.login("bob");
    assert!(world.entities().iter().all(|it| !layers.contains(&it.pos.layer)));
    assert_eq!(world.audited().count(Deed::DungeonLeft), 2);
}

#[test]
fn a_horse_takes_one_rider_and_is_under_it_at_every_tick() {
    let mut world = field(&["ada", "bob"]);
    let stable = world.pos(HORSE);
    for name in ["ada", "bob"] {
        world.put(name, stable.offset(100, 0));
        world.order(name, Command::Use { target: id(HORSE), x: 0, y: 0 });
    }
    world.run(5);
    let riders = ["ada", "bob"].into_iter().filter(|name| world.player(name).mount.is_some());
    let [rider] = riders.collect::<Vec<_>>()[..] else { panic!("there is not one rider") };

    world.order(rider, Command::Go { x: 2_400, y: 150 });
    let ticks = world.run_until(10 * SECOND, |world| {
        assert_eq!(world.pos(HORSE), world.pos(rider));
        world.pos(rider) == Pos::new(2_400, 150)
    });
    assert!(ticks < 2_050 / 30, "it took {ticks} ticks, which is no faster than walking");
    world.logout(rider);
    world.run_until(11 * SECOND, |world| world.pos(HORSE) == stable);
}

#[test]
fn bad_inputs_change_nothing() {
    let mut world = field(&["ada"]);
    let before = (world.pos("ada"), world.sheet("ada"));
    world.allow_failures();
    let go = wire::COMMAND.encode(&Command::Go { x: 900, y: 900 });
    world.input("ada", [0xff, 0, 1]);
    world.input("ada", &go[..go.len() - 1]);
    world.order("ada", Command::Party { name: Some("a\0b".into()) });
    world.run(5);
    assert_eq!((world.pos("ada"), world.sheet("ada")), before);
    assert!(matches!(
        world.failures()[..],
        [Failure::DroppedInput { .. }, Failure::DroppedInput { .. }]
    ));
}
