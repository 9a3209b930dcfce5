use gamegrid::{Offset, Pos};
use gamegrid_realm::{
    Ferry, SECOND, State,
    map::Site,
    wire::{Command, Look},
};

use crate::scene::{Scene, World, id};

const FERRY: &str = "realm/dock/0";
const HORSE: &str = "realm/stable/0";

fn is_docked(world: &World) -> bool {
    matches!(world.state(FERRY), State::Ferry(ferry) if ferry.is_docked)
}

/// It asserts that the entity stands where its offset says.
#[track_caller]
fn offset(world: &World, name: &str) -> Offset {
    let (me, ferry) = (world.entity(name).unwrap(), world.entity(FERRY).unwrap());
    let aboard = me.attachment.filter(|it| it.carrier == ferry.id).expect("it is aboard");
    let (dx, dy) = ferry.heading.rotate(aboard.offset.x, aboard.offset.y);
    assert_eq!(me.pos, ferry.pos.offset(dx, dy), "{name}");
    aboard.offset
}

fn go(world: &mut World, name: &str, Pos { x, y, .. }: Pos) {
    world.order(name, Command::Go { x, y });
}

/// The built-in map's ferry has just left, with ada on foot and bob on a horse.
fn crossing() -> (World, [Pos; 2]) {
    let mut world = World::new();
    let docks = world.game().map.sites(Site::Dock).try_into().unwrap();
    let [dock, _]: [Pos; 2] = docks;
    for name in ["ada", "bob"] {
        world.login(name);
        world.put(name, dock.offset(-300, 0));
    }
    world.put(HORSE, dock.offset(-300, -100));
    world.visit("bob", |look| *look == Look::Horse { ridden: false });
    world.run(5);
    for name in ["ada", "bob"] {
        world.visit(name, |look| *look == Look::Ferry { docked: true });
    }
    world.run_until(Ferry::WAIT_TICKS, |world| !is_docked(world));
    (world, docks)
}

#[test]
fn the_ferry_takes_a_walker_and_a_rider_over_the_water() {
    let (mut world, [_, far_dock]) = crossing();
    let (boarded_at, mut was_on_water) = (offset(&world, "ada"), false);
    for name in ["ada", "bob"] {
        let bow = world.pos(FERRY).offset(150, 0);
        go(&mut world, name, bow);
    }
    world.run_until(20 * SECOND, |world| {
        let _ = ["ada", "bob"].map(|name| offset(world, name));
        assert_eq!(world.pos(HORSE), world.pos("bob"));
        was_on_water |= !world.game().map.is_open(world.pos("ada"));
        is_docked(world)
    });
    assert!(was_on_water && world.pos(FERRY) == far_dock);
    assert!(boarded_at.x < 0 && offset(&world, "ada").x > 100 && offset(&world, "bob").x > 100);

    let shore = far_dock.offset(-200, -200);
    for name in ["ada", "bob"] {
        go(&mut world, name, shore);
    }
    world.run_until(3 * SECOND, |world| {
        ["ada", "bob", HORSE].map(|name| world.pos(name)) == [shore; 3]
    });
    assert_eq!(world.entity("ada").unwrap().attachment, None);
    assert_eq!(world.player("bob").mount, Some(id(HORSE)));
}

#[test]
fn nobody_goes_overboard_and_one_who_logs_out_comes_back_aboard() {
    let (mut world, [dock, _]) = crossing();
    let place = offset(&world, "ada");
    go(&mut world, "ada", dock.offset(-1_000, 0));
    world.order("bob", Command::Dismount);
    world.run(SECOND);
    assert_eq!(world.notices("ada"), ["The ferry is under way."]);
    world.logout("ada");
    world.run(2 * SECOND);
    assert!(!world.entity("ada").unwrap().live && !world.pos("ada").within(600, world.pos(FERRY)));
    world.login("ada");
    assert_eq!(offset(&world, "ada"), place);
    assert!(offset(&world, HORSE).x < 0, "the horse that lost its rider stays on deck");
}
