use std::time::Duration;

use super::{Failure, TestWorld};
use crate::{Assets, Audience, Ctx, Error, Event, Game, Key, Pos, Rules, View};

/// Does what inputs and operators say, and notes all else that happens.
struct Puppet;

impl Game for Puppet {
    type State = Vec<String>;
    type Public = ();
    type Msg = String;

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        let mut rules = Rules::new("puppet", 10_000, 10_000);
        rules.boot_keys.push(key("boot"));
        Ok((Self, rules))
    }

    fn create(&self, key: &Key) -> Option<(Pos, Vec<String>)> {
        (key.as_str() != "nobody").then_some((Pos::default(), Vec::new()))
    }

    fn step(&self, notes: &mut Vec<String>, events: &[Event<String>], cx: &mut Ctx<'_, Self>) {
        for event in events {
            match event {
                Event::Input(input) => obey(str::from_utf8(input.bytes()).unwrap(), notes, cx),
                Event::Admin { text, .. } => obey(text, notes, cx),
                Event::Mail { msg, .. } => notes.push(msg.clone()),
                Event::Reply { result, .. } => notes.push(format!("{result:?}")),
                Event::Joined { claims, .. } => notes.push(claims.clone()),
                Event::Left => cx.park(),
                _ => {}
            }
        }
    }

    fn public(&self, _: &Vec<String>) {}

    fn view(&self, notes: &Vec<String>, out: &mut View) {
        out.numbers(0, Audience::Owner, &[-1, 300, i32::MIN]);
        out.numbers(0, Audience::Within(100), &[2]);
        out.numbers(1, Audience::Topic("club"), &[3]);
        if notes.iter().any(|note| note == "member") {
            out.subscribe("club");
        }
    }
}

fn obey(order: &str, notes: &mut Vec<String>, cx: &mut Ctx<'_, Puppet>) {
    match order.split(' ').collect::<Vec<_>>()[..] {
        ["post", to] => cx.post(&key(to), "letter".into()),
        ["alarm", at] => cx.post_at(cx.key().unwrap(), at.parse().unwrap(), "ring".into()),
        ["teleport"] => cx.teleport(Pos::new(9_000, 9_000).on_layer(7)),
        ["call"] => drop(cx.call("bank", "balance")),
        ["shout"] => {
            cx.emit("bang");
            cx.publish("club", "news");
        }
        ["panic"] => panic!("as ordered"),
        _ => notes.push(order.into()),
    }
}

fn key(name: &str) -> Key {
    Key::new(name).unwrap()
}

fn with_players(names: &[&str]) -> TestWorld<Puppet> {
    let mut world = TestWorld::new();
    for name in names {
        world.login(name);
    }
    world
}

#[test]
fn a_parked_player_keeps_its_state_and_is_woken_by_mail() {
    let mut world = with_players(&["ada", "bob"]);
    world.input("ada", "last words");
    world.logout("ada");
    world.input("bob", "post ada");
    world.run(1);
    assert!(!world.entity("ada").unwrap().live);
    assert_eq!(world.mail(), [(key("ada"), "letter".to_owned())]);
    let live = |world: &TestWorld<Puppet>| world.entities().iter().filter(|it| it.live).count();
    assert_eq!((world.entities().len(), live(&world)), (3, 2));
    world.run_until(5, |world| world.mail().is_empty());
    world.try_login("ada", r#"{"a":1}"#).unwrap();
    world.input("ada", "back");
    world.run(1);
    assert_eq!(world.state("ada"), ["{}", "last words", "letter", r#"{"a":1}"#, "back"]);
}

#[test]
fn inputs_wait_through_a_slow_teleport_and_apply_once() {
    let mut world = with_players(&["ada"]);
    world.deliver_every(10);
    world.input("ada", "teleport");
    world.run(1);
    world.input("ada", "there");
    assert!(world.run_until(20, |world| world.entity("ada").unwrap().live) > 1);
    world.run(20);
    assert_eq!(world.pos("ada"), Pos::new(9_000, 9_000).on_layer(7));
    assert_eq!(world.state("ada"), ["{}", "there"]);
}

#[test]
fn a_timed_post_follows_the_wall_clock() {
    let mut world = with_players(&[]);
    world.admin("boot", &format!("alarm {}", world.unix_ms() + 3_600_000));
    world.run(100);
    assert_eq!((world.state("boot").len(), world.mail().len()), (0, 1));
    world.advance_clock(Duration::from_secs(3_595));
    world.run(1);
    assert_eq!(world.state("boot"), ["ring"]);
}

#[test]
fn a_call_is_taken_once_and_answered_once() {
    let mut world = with_players(&["ada"]);
    world.input("ada", "call");
    world.run(1);
    let call = world.take_calls().remove(0);
    assert_eq!((&*call.service, &*call.payload), ("bank", &b"balance"[..]));
    assert_eq!(world.take_calls(), []);
    world.reply(&call, Err("closed"));
    world.reply(&call, Ok(b"7"));
    world.run(3);
    assert_eq!(world.state("ada"), ["{}", r#"Err("closed")"#]);
}

#[test]
fn views_and_publications_reach_only_their_audiences() {
    let mut world = with_players(&["ada", "bob"]);
    let (ada, bob) = (key("ada").id(), key("bob").id());
    assert_eq!(world.view("ada")[&ada].numbers(0), [-1, 300, i32::MIN]);
    assert_eq!(world.view("bob")[&ada].numbers(0), [2]);
    world.edit("bob", |pos, _| pos.x = 101);
    world.input("ada", "member");
    world.input("bob", "shout");
    world.run(1);
    assert!(!world.view("bob").contains_key(&ada));
    assert_eq!(world.view("ada")[&bob].parts.keys().collect::<Vec<_>>(), [&1]);
    assert_eq!(world.take_publications()[0].receivers, [key("ada")]);
    assert_eq!(world.take_emits()[0].pos, Pos::new(101, 0));
    world.edit("bob", |pos, _| pos.x = 2_001);
    assert!(!world.view("ada").contains_key(&bob));
}

#[test]
#[should_panic(expected = r#"the entity of "ada" was set aside"#)]
fn a_panic_in_game_code_fails_the_test() {
    let mut world = with_players(&["ada"]);
    world.admin("ada", "panic");
    world.run(1);
}

#[test]
#[should_panic(expected = r#"the input "panic" of "ada" was dropped: panicked at"#)]
fn a_panic_on_an_input_fails_the_test() {
    let mut world = with_players(&["ada"]);
    world.input("ada", "panic");
    world.run(1);
}

#[test]
fn an_allowed_panic_on_an_input_is_listed_and_the_player_goes_on() {
    let mut world = with_players(&["ada"]);
    world.allow_failures();
    ["before", "panic", "after"].into_iter().for_each(|text| world.input("ada", text));
    world.run(5);
    assert_eq!(world.state("ada"), ["{}", "before", "after"]);
    let failures = world.failures();
    assert!(
        matches!(&failures[..], [Failure::DroppedInput { payload, .. }] if payload == b"panic")
    );
}

#[test]
#[should_panic(expected = r#"mail to "nobody" is undeliverable"#)]
fn mail_to_a_refused_key_fails_the_test() {
    let mut world = with_players(&["ada"]);
    world.input("ada", "post nobody");
    world.run(5);
}

#[test]
fn allowed_failures_are_listed_and_refuse_logins() {
    let mut world = with_players(&["ada"]);
    assert!(world.try_login("nobody", "{}").unwrap_err().to_string().contains("no such key"));
    world.allow_failures();
    world.admin("ada", "panic");
    world.run(1);
    assert!(
        matches!(world.failures()[..], [Failure::SetAside { id, .. }] if id == key("ada").id())
    );
    assert_eq!(world.entity("ada"), None);
    assert!(world.try_login("ada", "{}").unwrap_err().to_string().contains("as ordered"));
}

#[test]
#[should_panic(expected = "did not hold within 3 ticks")]
fn a_condition_that_never_holds_fails_the_test() {
    with_players(&[]).run_until(3, |world| world.tick() == 4);
}
