use std::time::Duration;

use gamegrid::{Level, testing::LoginStatus};
use gamegrid_realm::{
    Breed, Player, SECOND, State,
    map::centre_of,
    values::{CLOSED, FEAST_UNTIL_MS, GOLD_PERCENT},
    wire::{CHAT, Channel, Command, Look},
};

use crate::scene::{Scene, World, field};

/// Returns the gold that the dragon drops.
fn slay_dragon(world: &mut World) -> u64 {
    let dropped = |world: &World| world.count("gold_dropped", &[("breed", "Dragon")]);
    let before = dropped(world);
    world.admin("realm/boss/0", "rise");
    world.run(3);
    world.edit("ada", |pos, state| {
        let State::Player(ada) = state else { unreachable!() };
        (*pos, ada.health) = (centre_of((57, 0)), 1_000);
    });
    world.visit("ada", |look| matches!(look, Look::Monster { breed: Breed::Dragon, .. }));
    world.run_until(20 * SECOND, |world| dropped(world) > before);
    world.run(SECOND);
    dropped(world) - before
}

#[test]
fn gold_follows_the_operators_rate_and_the_dragons_feast() {
    let mut world = field(&["ada"]);
    world.set_value(GOLD_PERCENT, &10_000);
    // A dragon drops from 30 to 110.
    let first = slay_dragon(&mut world);
    assert!((3_000..=11_000).contains(&first), "{first}");
    assert_eq!(world.audited().books.minted.gold, Player::PURSE.gold + first);
    assert!(world.value::<u64>(FEAST_UNTIL_MS) > Some(world.unix_ms()));
    let news = CHAT.decode(CHAT.name(), &world.retained(CHAT.name()).unwrap()).unwrap();
    assert_eq!(news.text, "The dragon is slain.");

    let second = |pause| {
        let mut world = field(&["ada"]);
        slay_dragon(&mut world);
        world.advance_clock(Duration::from_secs(pause));
        slay_dragon(&mut world)
    };
    assert_eq!(second(0), 2 * second(20));
}

#[test]
#[should_panic(expected = "realm has gold_percent")]
fn a_misspelt_value_is_refused() {
    field(&[]).set_value("gold_precent", &50);
}

#[test]
fn a_closed_realm_admits_only_staff() {
    let mut world = field(&[]);
    world.set_value(CLOSED, "Back at noon.");
    assert!(world.try_login("ada", "{}").unwrap_err().to_string().ends_with("Back at noon."));
    world.try_login("bob", r#"{"staff":true}"#).unwrap();
    world.set_value(CLOSED, &());
    world.login("ada");
}

#[test]
fn one_who_floods_the_chat_is_banned_for_five_minutes() {
    let mut world = field(&["ada"]);
    for _ in 0..210 {
        world.order("ada", Command::Say { channel: Channel::Global, text: "gold!".into() });
    }
    world.run(SECOND);
    assert_eq!(world.login_status("ada"), LoginStatus::Ended("You flooded the chat.".into()));
    assert_eq!(world.take_logs().iter().map(|line| line.level).collect::<Vec<_>>(), [Level::Warn]);
    assert!(world.try_login("ada", "{}").unwrap_err().to_string().ends_with("in 5 min."));
    assert!(!world.entity("ada").unwrap().live);
    world.advance_clock(Duration::from_secs(300));
    world.login("ada");
}

#[test]
fn a_hero_whose_connection_breaks_stands_still() {
    let mut world = field(&["ada"]);
    let goal = centre_of((25, 3));
    world.order("ada", Command::Go { x: goal.x, y: goal.y });
    world.run(3);
    world.disconnect("ada");
    world.run(2);
    let stop = world.pos("ada");
    world.run(SECOND);
    assert!(world.pos("ada") == stop && stop.x > centre_of((4, 3)).x && stop != goal);
}
