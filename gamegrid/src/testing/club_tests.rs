//! Logins, the globals, logs and the timing of inputs.

use std::time::Duration;

use super::{LoginStatus, TestWorld};
use crate::{Assets, Ctx, Error, Event, Game, Key, Level, Login, Pos, Rules, View, WorldValue};

/// Does what inputs say, and notes the rest of what happens to a player.
struct Club;

impl Game for Club {
    type State = Vec<String>;
    type Public = ();
    type Msg = ();

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        let mut rules = Rules::new("club", 10_000, 10_000);
        rules.connection_events = true;
        Ok((Self, rules))
    }

    fn create(&self, _: &Key) -> Option<(Pos, Vec<String>)> {
        Some((Pos::default(), Vec::new()))
    }

    fn admit(&self, login: &Login<'_, Self>) -> Result<(), String> {
        assert_eq!(login.claim::<bool>("cursed"), None);
        if login.state().is_some_and(|notes| notes.iter().any(|note| note == "rude")) {
            return Err("you were rude".into());
        }
        match login.claim("age").unwrap_or(99) < login.value("age").copied().unwrap_or(0_u32) {
            true => Err("too young".into()),
            false => Ok(()),
        }
    }

    fn check_value(&self, _: &str, value: &WorldValue) -> Result<(), Error> {
        value.decode::<u32>().map(drop)
    }

    fn step(&self, notes: &mut Vec<String>, events: &[Event<()>], cx: &mut Ctx<'_, Self>) {
        for event in events {
            match event {
                Event::Input(input) => obey(str::from_utf8(input.bytes()).unwrap(), notes, cx),
                Event::Joined { .. } => notes.push("joined".into()),
                Event::Disconnected => notes.push("away".into()),
                Event::Resumed => notes.push("back".into()),
                Event::Left => cx.park(),
                _ => {}
            }
        }
    }

    fn public(&self, _: &Vec<String>) {}

    fn view(&self, _: &Vec<String>, _: &mut View) {}
}

fn obey(order: &str, notes: &mut Vec<String>, cx: &mut Ctx<'_, Club>) {
    match order.split(' ').collect::<Vec<_>>()[..] {
        ["set", age] => cx.set_value("age", &age.parse::<u32>().ok()),
        ["read"] => notes.push(format!("{:?}", cx.value::<u32>("age"))),
        ["time"] => notes.push(cx.unix_ms().to_string()),
        ["kick"] => cx.kick("out"),
        ["pin", text] => cx.publish_retained("board", text),
        ["buy", drink] => {
            cx.log(Level::Info, format_args!("one {drink}"));
            cx.count("drinks", &[("kind", drink)], 1);
            assert_ne!(drink, "poison");
        }
        _ => notes.push(order.into()),
    }
}

fn with_ada(adjust: impl FnOnce(&mut Rules)) -> TestWorld<Club> {
    let (game, mut rules) = Club::load(&Assets::default()).unwrap();
    adjust(&mut rules);
    let mut world = TestWorld::with(game, rules).unwrap();
    world.login("ada");
    world
}

fn say(world: &mut TestWorld<Club>, order: &str) -> String {
    world.input("ada", order);
    world.run(1);
    world.state("ada").pop().unwrap()
}

fn refusal(world: &mut TestWorld<Club>, key: &str, claims: &str) -> String {
    world.try_login(key, claims).unwrap_err().to_string()
}

#[test]
fn a_value_is_read_ten_ticks_after_it_was_set() {
    let mut world = with_ada(|_| {});
    say(&mut world, "set 18");
    world.run(8);
    assert_eq!([(); 2].map(|()| say(&mut world, "read")), ["None", "Some(18)"]);
    world.set_value("age", &21);
    assert_eq!((world.value("age"), say(&mut world, "read")), (Some(21), "Some(21)".into()));
    say(&mut world, "set none");
    world.run(9);
    assert_eq!(say(&mut world, "read"), "None");
}

#[test]
#[should_panic(expected = "expected u32")]
fn the_game_checks_an_operators_value() {
    with_ada(|_| {}).set_value("age", "old");
}

#[test]
fn a_step_reads_the_tests_clock() {
    let mut world = with_ada(|_| {});
    world.advance_clock(Duration::from_secs(86_400));
    assert_eq!(say(&mut world, "time"), world.unix_ms().to_string());
}

#[test]
fn a_refused_login_creates_nothing_and_replaces_nobody() {
    let mut world = with_ada(|_| {});
    world.set_value("age", &18);
    assert!(refusal(&mut world, "kid", r#"{"age":9}"#).ends_with("too young"));
    assert!(refusal(&mut world, "kid", r#"{"cursed":true}"#).contains("panicked"));
    assert_eq!(world.entity("kid"), None);

    say(&mut world, "rude");
    assert!(refusal(&mut world, "ada", "{}").ends_with("you were rude"));
    say(&mut world, "still here");
    world.logout("ada");
    world.run_until(5, |world| !world.entity("ada").unwrap().live);
    assert!(refusal(&mut world, "ada", "{}").ends_with("you were rude"));
    assert_eq!(world.state("ada"), ["joined", "rude", "still here"]);
}

#[test]
fn a_kick_ends_a_login_and_a_ban_bars_the_next_until_it_ends() {
    let mut world = with_ada(|_| {});
    say(&mut world, "kick");
    assert_eq!(world.login_status("ada"), LoginStatus::Ended("out".into()));
    world.login("ada");
    world.ban("ada", "cool off", Some(Duration::from_secs(60)));
    assert_eq!(world.login_status("ada"), LoginStatus::Ended("cool off".into()));
    assert!(refusal(&mut world, "ada", "{}").ends_with("cool off"));
    world.advance_clock(Duration::from_secs(60));
    world.login("ada");

    world.ban("bob", "never again", None);
    assert!(refusal(&mut world, "bob", "{}").ends_with("never again"));
    assert_eq!([world.unban("bob"), world.unban("bob"), world.unban("ada")], [true, false, false]);
    world.login("bob");
}

#[test]
fn a_full_world_lets_the_first_of_its_queue_in() {
    let mut world = with_ada(|_| {});
    world.set_max_players(Some(1));
    ["bob", "cat"].into_iter().for_each(|key| world.begin_login(key, "{}"));
    world.disconnect("ada");
    world.run(5);
    world.resume("ada");
    world.run(5);
    assert_eq!(world.state("ada"), ["joined", "away", "back"]);
    assert_eq!(world.login_status("cat"), LoginStatus::Waiting { position: 2 });

    world.advance_clock(Duration::from_secs(600));
    world.logout("ada");
    world.run(10);
    assert_eq!(world.state("bob"), ["joined"]);
    assert_eq!(world.login_status("cat"), LoginStatus::Waiting { position: 1 });
    assert_eq!(world.entity("cat"), None);
}

#[test]
fn a_game_that_does_not_ask_hears_of_no_connection() {
    let mut world = with_ada(|rules| rules.connection_events = false);
    world.disconnect("ada");
    world.resume("ada");
    world.run(5);
    assert_eq!(world.state("ada"), ["joined"]);
}

#[test]
fn a_step_that_fails_logs_and_counts_nothing() {
    let mut world = with_ada(|_| {});
    world.allow_failures();
    for drink in ["tea", "poison", "tea", "ale"] {
        world.input("ada", format!("buy {drink}"));
    }
    world.run(2);
    let lines: Vec<_> = world.take_logs().into_iter().map(|line| line.text).collect();
    assert_eq!(lines, ["one tea", "one tea", "one ale"]);
    assert_eq!((world.count("drinks", &[]), world.count("drinks", &[("kind", "tea")])), (3, 2));
}

#[test]
fn a_topic_retains_its_last_message() {
    let mut world = with_ada(|_| {});
    ["pin one", "pin two"].into_iter().for_each(|order| _ = say(&mut world, order));
    assert_eq!((world.retained("board"), world.take_publications().len()), (Some("two".into()), 2));
    say(&mut world, "pin ");
    assert_eq!(world.retained("board"), None);
}

#[test]
fn an_input_waits_out_the_delay_and_comes_before_a_logout() {
    let mut world = with_ada(|rules| rules.input_delay_ticks = 3);
    world.input("ada", "late");
    world.logout("ada");
    world.run(3);
    assert_eq!(world.state("ada"), ["joined"]);
    world.run(1);
    assert_eq!(world.state("ada"), ["joined", "late"]);
    world.run_until(5, |world| !world.entity("ada").unwrap().live);
}

#[test]
fn an_input_supersedes_those_of_its_kind_back_to_an_ordinary_one() {
    let mut world = with_ada(|_| {});
    for (kind, text) in [(1, "a"), (0, "fire"), (1, "b"), (2, "c"), (1, "d")] {
        world.superseding_input("ada", kind, text);
    }
    world.run(1);
    assert_eq!(world.state("ada"), ["joined", "a", "fire", "c", "d"]);
}
