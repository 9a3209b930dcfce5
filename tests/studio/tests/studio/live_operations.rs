use std::time::SystemTime;

use gamegrid::client::{Client, CloseReason, Error, Event};
use gamegrid_cluster::{PATIENCE, alone, http_get, number, wait_for};
use serde_json::json;
use tempfile::TempDir;
use tokio::{runtime::Runtime, time::timeout};

use crate::rig::{Player, build, finish, options_of, start};

#[test]
fn values_bans_and_retained_messages_outlast_a_restart_and_a_log_line_comes_once() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (dev, admin) = start(&build("first"), &data, "");
    admin.attempt("set wage plenty").failure("expected u64");
    admin.run("set wage 7");
    admin.run("send ada pin:welcome");
    admin.run("ban eve cheating --for 1h");

    let ada = Player::join(&admin.0, &dev.listen, "ada");
    let words: Vec<_> = (0..120).map(|word| word.to_string()).collect();
    ada.say(&format!("note:{}", words.join(",")));
    ada.say("note:a\nb");
    wait_for("the last log line", || dev.process.log().contains("noted a\\nb").then_some(()));
    assert_eq!(dev.process.log().matches("noted 0,1,").count(), 1);
    let (_, page) = http_get(&dev.admin, "/metrics").unwrap();
    let series: Vec<_> = page.lines().filter(|it| it.starts_with("game_notes_total{")).collect();
    let count = |line: &&str| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap();
    assert_eq!((series.len(), series.iter().map(count).sum::<u64>()), (101, 2 * 121));
    drop(ada);
    finish((dev, admin), &data);

    let (dev, admin) = start(&build("first"), &data, "");
    assert_eq!(admin.run("values")["values"], json!({ "wage": 7 }));
    assert_eq!(admin.run("bans")["bans"][0]["reason"], "cheating");
    admin.run("send bob wage");
    admin.until("get bob", "/state/coins", 7);
    let before = unix_ms();
    admin.run("send bob date");
    let coins = || Some(number(&admin.run("get bob"), "/state/coins")).filter(|&it| it != 7);
    assert!((before - 60_000..unix_ms() + 60_000).contains(&wait_for("the date", coins)));
    let first_message = patiently(async {
        let mut cat = Client::connect(options_of(&admin.0, &dev.listen, "cat")).await.unwrap();
        loop {
            if let Event::Published { payload, .. } = cat.next().await.unwrap() {
                break payload;
            }
        }
    });
    assert_eq!(first_message, b"welcome");
    finish((dev, admin), &data);
}

#[test]
fn a_queued_player_gets_the_place_of_a_banned_one() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (dev, admin) = start(&build("first"), &data, "--max-players 1");
    let bots = dev.bots("--count 3 --seconds 0").wait();
    assert!(bots.log.contains("2 bots wait in its queue"), "{}", bots.log);
    let ada = Player::join(&admin.0, &dev.listen, "ada");
    let options = |key| options_of(&admin.0, &dev.listen, key);
    patiently(async {
        let mut bob = Client::start(options("bob")).unwrap();
        while !matches!(bob.next().await.unwrap(), Event::Queued { position: 1, .. }) {}
        admin.until("status", "/queued", 1);
        admin.run("ban ada cheating --until 2999-01-01T00:00:00Z");
        assert_eq!(ada.hear(), "closed: cheating");
        while bob.next().await.unwrap() != Event::Joined {}

        let Err(Error::Closed(closed)) = Client::connect(options("ada")).await else {
            panic!("a banned player got in");
        };
        assert_eq!(closed.reason, CloseReason::Refused);
        assert_eq!(closed.ban.unwrap().until_unix_ms, Some(32_472_144_000_000));
        admin.run("unban ada");
        admin.attempt("unban ada").failure("is not banned");
        let mut ada = Client::start(options("ada")).unwrap();
        while !matches!(ada.next().await.unwrap(), Event::Queued { .. }) {}
        ada.logout().await.unwrap();
        admin.until("status", "/queued", 0);
    });
    finish((dev, admin), &data);
}

#[test]
fn a_command_of_the_games_own_is_listed_and_gets_its_arguments() {
    let studio = build("first");
    assert_eq!(studio.run("add 50 -8").success().output, "42\n");
    let failed = studio.run("add 1 --help");
    assert_eq!((failed.code, &*failed.log), (Some(1), "error: invalid digit found in string\n"));
    studio.run("--log debug add 1").failure("put it before");
    assert!(studio.run("--help").success().output.contains("Add up numbers"));
}

fn patiently<T>(play: impl Future<Output = T>) -> T {
    Runtime::new().unwrap().block_on(async { timeout(PATIENCE, play).await.unwrap() })
}

fn unix_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64
}
