use gamegrid::testing::TestWorld;

use super::*;

fn world(plaza: Plaza) -> TestWorld<Plaza> {
    TestWorld::with(plaza, plaza.rules().unwrap()).unwrap()
}

#[test]
fn a_player_walks_five_metres_a_second_and_bounces_off_the_wall() {
    let mut world = world(Plaza::new(20.0, 0, 0));
    world.login("ada");
    world.edit("ada", |pos, _| *pos = Pos::new(1_000, 500));
    world.input("ada", [-30_i8 as u8, 40]);
    world.run(20);
    assert_eq!(world.pos("ada"), Pos::new(700, 900));
    world.run(56);
    assert_eq!(world.pos("ada"), Pos::new(160, 1_940));
}

#[test]
fn sowers_leave_exactly_the_populations_spread_over_the_square() {
    let mut world = world(Plaza::new(400.0, 150, 1_100));
    let sowing = |world: &TestWorld<Plaza>| {
        world.entities().iter().any(|entity| matches!(entity.state, State::Sower(_)))
    };
    world.run_until(20, sowing);
    world.run_until(300, |world| !sowing(world));
    let (mut npcs, mut quarters) = (0, [0; 4]);
    for entity in world.entities() {
        match entity.state {
            State::Npc { .. } => npcs += 1,
            _ => quarters[(entity.pos.y / 20_000 * 2 + entity.pos.x / 20_000) as usize] += 1,
        }
    }
    assert_eq!((npcs, quarters.iter().sum()), (150, 1_100));
    assert!(quarters.iter().all(|count| (250..300).contains(count)), "{quarters:?}");
}

#[test]
fn an_npc_turns_away_from_a_neighbor_in_its_own_tick() {
    let mut world = world(Plaza::new(100.0, 0, 0));
    let north = State::Npc { stride: Stride::along(0, -1), phase: 3 };
    for (key, x, state) in [("npc", 5_100, north), ("post", 5_000, State::Sleeper)] {
        world.login(key);
        world.edit(key, |pos, me| (*pos, *me) = (Pos::new(x, 5_000), state));
    }
    world.run_until(10, |world| world.pos("npc").x > 5_100);
    assert_eq!(world.tick() % STEER_EVERY_TICKS, 3);
}

#[test]
fn no_direction_makes_a_step_panic_or_leads_out_of_the_square() {
    let mut world = world(Plaza::new(1.0, 0, 0));
    world.login("ada");
    let extremes = [0, 1, 127, 128, 255];
    for direction in extremes.into_iter().flat_map(|x| extremes.map(|y| [x, y])) {
        world.input("ada", direction);
        world.run(10);
        let Pos { x, y, .. } = world.pos("ada");
        assert!((0..100).contains(&x) && (0..100).contains(&y));
    }
}
