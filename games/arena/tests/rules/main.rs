//! The rules of the game, on the single-threaded simulator.

mod world;

use std::collections::BTreeSet;

use gamegrid::{Game, Stored, testing::TestWorld};
use gamegrid_arena::{
    Arena, Public, State, map,
    wire::{COMMAND, Command, Controls, NOTICE, Reason, SPEECH},
};
use gamegrid_world::{Pos, Tick, journal::Letter};
use world::{World, joined, key};

const STILL: (i8, i8) = (0, 0);
const EAST: (i8, i8) = (1, 0);
/// The first row of the map is free.
const OPEN: Pos = Pos::new(1_000, 128);
const GEM: (&str, Pos) = ("pickup/3968,896", Pos::new(3_968, 896));
const SHIELD_TICKS: u64 = 60;

/// Ann, and Bob far to her east, both past their shields.
fn duel() -> World {
    let mut world = World::new();
    world.join(&[("ann", OPEN), ("bob", OPEN.offset(1_500, 0))]);
    world.run(SHIELD_TICKS);
    world
}

fn notice(world: &TestWorld<Arena>, name: &str) -> Option<Reason> {
    world.view(name)[&key(name).id()].get(NOTICE).map(|notice| notice.reason)
}

#[test]
fn a_held_direction_moves_at_one_speed_and_an_idle_player_sleeps() {
    let mut world = duel();
    assert_eq!(world.entity("ann").wake, Tick::MAX);
    world.hold("ann", EAST, EAST, false);
    world.run(1);
    let state = world.entity("ann").state_hash;
    world.run(9);
    assert_eq!(world.entity("ann").pos, OPEN.offset(480, 0));
    assert_eq!(world.entity("ann").state_hash, state);
}

#[test]
fn a_player_slides_along_a_wall() {
    let mut world = World::new();
    world.join(&[("ann", Pos::new(520, 440))]);
    world.hold("ann", (1, 1), EAST, false);
    world.run(10);
    assert_eq!(world.entity("ann").pos, Pos::new(860, 511 - map::BODY));
}

/// The page's tests read the same file, which keeps its prediction equal to the server.
#[test]
fn walking_ends_where_the_shared_cases_say() {
    let cases: Vec<[i32; 7]> = serde_json::from_str(include_str!("../walks.json")).unwrap();
    for [x, y, dx, dy, ticks, end_x, end_y] in cases {
        let end = (0..ticks).fold(Pos::new(x, y), |pos, _| map::walk(pos, (dx as i8, dy as i8)));
        assert_eq!(end, Pos::new(end_x, end_y), "from {x},{y} toward {dx},{dy}");
    }
}

#[test]
fn a_click_within_one_tick_fires_one_bullet_that_hurts_only_its_target() {
    let mut world = duel();
    world.hold("ann", STILL, EAST, true);
    world.hold("ann", STILL, EAST, false);
    world.run(1);
    assert_eq!(world.bullets(), 1);
    world.run(20);
    assert_eq!((world.player("ann").health, world.player("bob").health), (100, 75));
    assert_eq!(world.bullets(), 0);
}

#[test]
fn a_wall_stops_bullets() {
    let mut world = World::new();
    world.join(&[("ann", Pos::new(200, 640)), ("bob", Pos::new(1_500, 640))]);
    world.run(SHIELD_TICKS);
    world.hold("ann", STILL, EAST, true);
    world.run_until(|world| world.bullets() > 0);
    world.run(40);
    assert_eq!(world.player("bob").health, 100);
}

#[test]
fn a_kill_beyond_reach_scores_once_and_the_victim_returns_with_a_shield() {
    let mut world = duel();
    assert!(!world.entity("ann").pos.within(world.model.rules().reach, world.entity("bob").pos));
    world.hold("ann", STILL, EAST, true);
    world.run_until(|world| !world.player("bob").is_alive());
    world.run_until(|world| world.player("bob").is_alive());
    world.run(SHIELD_TICKS - 2);
    let (ann, bob) = (world.player("ann"), world.player("bob"));
    assert_eq!((ann.kills, ann.points, bob.deaths, bob.health), (1, 100, 1, 100));
    world.run_until(|world| world.player("bob").health < 100);
}

#[test]
fn the_dead_neither_move_nor_shoot() {
    let mut world = duel();
    world.hold("ann", STILL, EAST, true);
    world.run_until(|world| !world.player("bob").is_alive());
    let fell_at = world.entity("bob").pos;
    world.hold("ann", STILL, EAST, false);
    world.hold("bob", EAST, EAST, true);
    world.run(30);
    assert_eq!((world.entity("bob").pos, world.bullets()), (fell_at, 0));
}

#[test]
fn a_player_who_left_keeps_the_score_of_a_kill_still_in_flight() {
    let mut world = duel();
    world.hold("ann", STILL, EAST, true);
    world.run(13);
    world.mail("ann", Letter::Left { login: 1 });
    world.run(1);
    assert!(world.is_parked("ann") && world.player("bob").is_alive());
    world.run(20);
    assert!(world.is_parked("ann") && !world.player("bob").is_alive());
    world.mail("ann", joined(2));
    world.run(5);
    assert_eq!((world.player("ann").kills, world.bullets()), (1, 0));
}

#[test]
fn a_player_who_seeks_is_taken_to_where_someone_fell() {
    let mut world = duel();
    let far = OPEN.offset(20_000, 0);
    world.join(&[("cat", far)]);
    world.hold("ann", STILL, EAST, true);
    world.run_until(|world| !world.player("bob").is_alive());
    world.run(5);
    assert_eq!(world.entity("cat").pos, far);
    world.input("cat", COMMAND.encode(&Command::Seek));
    world.run(10);
    assert_eq!(world.entity("cat").pos, map::across_from(world.entity("bob").pos));
}

#[test]
fn a_seeker_finds_a_player_who_never_fell_or_is_told_that_there_is_none() {
    let mut world = TestWorld::<Arena>::new();
    let seek = |world: &mut TestWorld<Arena>| {
        world.input("ann@0", COMMAND.encode(&Command::Seek));
        world.run(20);
    };
    world.login("ann@0");
    seek(&mut world);
    assert_eq!(notice(&world, "ann@0"), Some(Reason::NobodyToFight));

    world.login("bob@9000");
    world.login("cat@5000");
    // Bob leaves while the question is on its way to him.
    world.input("ann@0", COMMAND.encode(&Command::Seek));
    world.run(1);
    world.logout("bob@9000");
    world.run(20);
    let (ann, cat) = (world.pos("ann@0"), world.pos("cat@5000"));
    assert!(ann.within(600, cat) && !ann.within(2 * map::BODY as u32, cat), "{ann:?}, {cat:?}");
    seek(&mut world);
    assert!(matches!(notice(&world, "ann@0"), Some(Reason::SoughtTooSoon { .. })));
}

#[test]
fn exactly_one_of_two_players_gets_a_pickup_each_time_that_it_is_there() {
    let (gem, pos) = GEM;
    let mut world = World::new();
    world.create(gem, None, Letter::Boot);
    world.join(&[("ann", pos.offset(-50, 0)), ("bob", pos.offset(50, 0))]);
    let points = |world: &World| world.player("ann").points + world.player("bob").points;
    world.run(100);
    assert_eq!(points(&world), 25);
    assert_eq!(world.entity(gem).public, Public::Nothing);
    assert!(world.entity(gem).wake > 200);
    world.run(200);
    assert_eq!(points(&world), 50);
}

#[test]
fn every_boot_key_makes_a_pickup_and_no_other_place_does() {
    let model = World::new().model;
    let keys = &model.rules().boot_keys;
    assert!(keys.contains(&key(GEM.0)));
    assert!(keys.iter().all(|key| map::prize_at(model.create(key).unwrap().0).is_some()));
    assert!(model.create(&key("pickup/1,1")).is_err());
}

#[test]
fn new_players_start_outside_walls_all_over_the_world() {
    let model = World::new().model;
    let starts = (0..500).map(|n| model.create(&key(&format!("bot-{n}"))).unwrap().0);
    let districts = starts.map(|pos| {
        assert!(!map::is_wall(pos));
        (pos.x * 4 / map::SIDE, pos.y * 4 / map::SIDE)
    });
    assert_eq!(districts.collect::<BTreeSet<_>>().len(), 16);
}

#[test]
fn a_forged_input_gains_nothing() {
    let mut world = duel();
    let name = world.player("ann").name.clone();
    for bytes in [vec![], vec![9], vec![0, 1], COMMAND.encode(&Command::Rename("a\nb".into()))] {
        world.input("ann", bytes);
    }
    world.hold("ann", (127, 0), (0, 0), true);
    world.run(3);
    assert_eq!(world.entity("ann").pos, OPEN.offset(3 * 48, 0));
    assert_eq!((&world.player("ann").name, world.bullets()), (&name, 1));

    world.input("ann", COMMAND.encode(&Command::Rename("é".repeat(100))));
    world.run(1);
    assert_eq!(*world.player("ann").name, "é".repeat(16));
}

#[test]
fn quick_lines_are_all_heard_until_they_fade_and_one_too_many_comes_back() {
    let mut world = TestWorld::<Arena>::new();
    let (ann, _) = (world.login("ann@0"), world.login("bob@1"));
    let texts: Vec<_> = (0..13).map(|number| number.to_string()).collect();
    for text in &texts {
        world.input("ann@0", COMMAND.encode(&Command::Say(text.clone())));
    }
    world.run(1);
    let heard = |world: &TestWorld<Arena>| {
        let lines = world.view("bob@1")[&ann].get(SPEECH);
        lines.into_iter().flatten().map(|line| line.text.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(heard(&world), texts[..12]);
    assert_eq!(notice(&world, "ann@0"), Some(Reason::TooFast { unsaid: "12".into() }));
    world.run(100);
    assert_eq!((heard(&world), notice(&world, "ann@0")), (vec![], None));
}

/// Tests check for overflow, as the release build does, and fail on any panic.
#[test]
fn no_input_makes_a_step_panic() {
    let mut world = TestWorld::<Arena>::new();
    for name in ["ann", "bob"] {
        world.login(name);
        world.edit(name, |pos, _| *pos = OPEN);
    }
    let extremes = [0, 1, i8::MAX, i8::MIN, -1];
    for (a, b) in extremes.into_iter().flat_map(|a| extremes.map(|b| (a, b))) {
        let controls = Controls { walk: (a, b), aim: (b, a), fire: true };
        world.input("ann", COMMAND.encode(&Command::Hold(controls)));
        world.run(5);
        let text = char::from(b as u8).to_string().repeat(a.unsigned_abs().into());
        for command in [Command::Rename(text.clone()), Command::Say(text), Command::Seek] {
            world.input("bob", COMMAND.encode(&command));
        }
    }
    assert_eq!(world.failures(), []);
}

#[test]
fn a_player_and_the_beacon_of_version_1_are_read() {
    let read = |value| Arena.upgrade_state(&Stored::encode(1, &value).unwrap()).unwrap();
    let player = read(serde_json::json!({"Player": {
        "name": "Ann", "health": 75, "points": 125, "kills": 1, "deaths": 0, "hue": 30, "online": true,
        "controls": {"walk": [0, 0], "aim": [1, 0], "fire": false},
        "loaded_at": 0, "may_seek_at": 0, "speech": [109, "hello"],
    }}));
    assert!(matches!(player, State::Player(ann) if ann.points == 125));
    assert!(matches!(read(serde_json::json!({"Beacon": {"last_fight": OPEN}})), State::Beacon(_)));
}

#[test]
fn the_pages_generated_types_are_current() {
    let mut check = std::process::Command::new(env!("CARGO_BIN_EXE_arena"));
    check.args("schema --lang typescript --out page/src/generated --frozen".split(' '));
    let ended = check.output().unwrap();
    assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
}
