use std::time::Duration;

use gamegrid::Pos;
use gamegrid_realm::{
    Breed, Deed, Lair, Player, SECOND, Spawner, State,
    map::{Site, centre_of},
    wire::{BLOW, Blow, CHAT, COMMAND, Command, Look},
};

use crate::scene::{Scene, World, field, id};

const DEN: Pos = Pos::new(3_250, 650);

fn is_monster(look: &Look) -> bool {
    matches!(look, Look::Monster { .. })
}

fn count(world: &World, breed: Breed) -> u32 {
    world.monsters().iter().filter(|it| it.2.breed == breed).count() as u32
}

/// Has ada kill the first wolf, before the second is there.
fn slay_a_wolf(world: &mut World) {
    world.put("ada", DEN);
    let wolf = world.visit("ada", is_monster);
    world.run_until(3 * SECOND, |world| world.live(wolf).is_none());
}

#[test]
fn a_wolf_goes_around_a_wall_to_bite() {
    let mut world = field(&["ada"]);
    let (wolf, start, _) = world.monsters().remove(0);
    assert!(start.x > 3_100);
    world.put("ada", Pos::new(2_950, 650));
    world.run_until(10 * SECOND, |world| {
        assert!(world.game().map.is_open(world.live(wolf).unwrap().pos));
        world.player("ada").health < Player::MAX_HEALTH
    });
    assert!(world.monsters().iter().any(|(_, pos, _)| pos.x < 3_000));
    let emit = world.take_emits().remove(0);
    assert_eq!(BLOW.decode(&emit.payload), Some(Blow { damage: 6 }));
}

#[test]
fn a_wolf_chases_far_and_then_goes_home() {
    let mut world = field(&["ada"]);
    let (wolf, home, _) = world.monsters().remove(0);
    world.put("ada", home.offset(300, 0));
    world.run(SECOND);
    world.order("ada", Command::Go { x: 5_950, y: 1_150 });
    world.run_until(10 * SECOND, |world| !world.live(wolf).unwrap().pos.within(2_000, home));
    world.run_until(15 * SECOND, |world| world.live(wolf).unwrap().pos == home);
}

#[test]
fn a_spawner_replaces_the_dead_and_no_more() {
    let mut world = field(&["ada"]);
    slay_a_wolf(&mut world);
    assert_eq!(count(&world, Breed::Wolf), 0);
    world.logout("ada");
    world.run(20 * SECOND);
    assert_eq!(count(&world, Breed::Wolf), Spawner::PACK);
}

#[test]
fn of_players_who_claim_loot_in_one_tick_exactly_one_gets_it() {
    let names = ["ada", "bob", "cy", "di"];
    let mut world = field(&names);
    slay_a_wolf(&mut world);
    let loot = world.entities().into_iter().find(|it| matches!(it.state, State::Loot(_))).unwrap();
    for name in names {
        world.put(name, loot.pos);
        world.order(name, Command::Use { target: loot.id, x: 0, y: 0 });
    }
    world.run(10);
    assert_eq!(names.iter().filter(|name| world.player(name).goods != Player::PURSE).count(), 1);
    assert!(world.live(loot.id).is_none());
    assert_eq!(world.audited().count(Deed::Looted), 1);
}

#[test]
fn loot_reaches_a_winner_who_has_logged_out() {
    let mut world = field(&["ada"]);
    slay_a_wolf(&mut world);
    world.visit("ada", |look| *look == Look::Loot);
    world.logout("ada");
    world.run(10);
    assert!(!world.entity("ada").unwrap().live);
    assert!(world.player("ada").goods.gold > Player::PURSE.gold);
}

#[test]
fn loot_that_nobody_takes_is_burned() {
    let mut world = field(&["ada"]);
    slay_a_wolf(&mut world);
    world.logout("ada");
    world.run(31 * SECOND);
    let sum = world.audited();
    assert_eq!((sum.held, sum.count(Deed::LootRotted)), (Player::PURSE, 1));
}

#[test]
fn a_cleave_hits_a_wolf_where_the_player_saw_it_but_not_long_ago() {
    let health_after_cleave = |lag: u64, age: u64| {
        let mut world = field(&["ada", "bait"]);
        let (wolf, home, _) = world.monsters().remove(0);
        world.put("bait", home.offset(490, 0));
        world.run_until(SECOND, |world| world.live(wolf).unwrap().pos != home);
        let (seen, at) = (world.tick(), world.live(wolf).unwrap().pos);
        world.run(age);
        world.put("ada", at.offset(-190, 0));
        let cleave = COMMAND.encode(&Command::Cleave);
        world.input_seen_at("ada", cleave, seen + age - lag);
        world.run(2);
        world.monsters().into_iter().find(|it| it.0 == wolf).unwrap().2.health
    };
    assert_eq!(health_after_cleave(6, 6), 20);
    assert_eq!(health_after_cleave(0, 6), 30);
    assert_eq!(health_after_cleave(13, 13), 30);
}

#[test]
fn the_dead_revive_at_a_start_and_a_potion_heals() {
    let mut world = field(&["ada"]);
    world.put("ada", DEN);
    world.run_until(20 * SECOND, |world| world.player("ada").health < 40);
    world.order("ada", Command::Drink);
    world.run(1);
    assert!(world.player("ada").health > 60 && world.audited().books.burned.potions == 1);
    world.run_until(20 * SECOND, |world| world.player("ada").health == 0);
    world.run_until(4 * SECOND, |world| world.player("ada").health == Player::MAX_HEALTH);
    assert!(world.pos("ada").within(600, world.game().map.sites(Site::Start)[0]));
    assert_eq!(world.audited().count(Deed::Death), 1);
}

#[test]
fn monsters_ignore_a_hidden_player_until_it_strikes() {
    let mut world = field(&["ada"]);
    world.order("ada", Command::Hide { on: true });
    world.run(1);
    world.put("ada", DEN);
    world.run(3 * SECOND);
    assert!(world.monsters().iter().all(|it| it.2.prey.is_none()));
    world.visit("ada", is_monster);
    world.run_until(SECOND, |world| world.monsters().iter().any(|it| it.2.prey == Some(id("ada"))));
}

#[test]
fn the_boss_rises_by_the_wall_clock_and_only_when_it_is_dead() {
    let mut world = field(&["ada"]);
    let period = Duration::from_millis(Lair::PERIOD_MS);
    world.run_until(31 * SECOND, |world| count(world, Breed::Dragon) == 1);
    assert!(world.unix_ms() % Lair::PERIOD_MS <= 50);
    let news = world.take_publications().remove(0);
    assert_eq!(CHAT.decode(&news.topic, &news.payload).unwrap().text, "The dragon has risen.");
    world.advance_clock(period * 10);
    world.run(10);
    assert_eq!(count(&world, Breed::Dragon), 1);

    world.edit("ada", |pos, state| {
        let State::Player(ada) = state else { unreachable!() };
        (*pos, ada.health) = (centre_of((57, 0)), 1_000);
    });
    world.visit("ada", is_monster);
    world.run_until(20 * SECOND, |world| count(world, Breed::Dragon) == 0);
    world.run(10);
    assert_eq!(count(&world, Breed::Dragon), 0);
    world.advance_clock(period);
    world.run(3);
    let sum = world.audited();
    assert_eq!((sum.count(Deed::BossSlain), sum.count(Deed::BossRisen)), (1, 2));
}
