//! The support desk, from the command line.

use std::fs;

use gamegrid_cluster::{alone, number};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::rig::{Player, build, finish, path, start};

#[test]
fn characters_are_listed_exported_edited_erased_and_restored() {
    let (_alone, data, files) = (alone(), TempDir::new().unwrap(), TempDir::new().unwrap());
    let (dev, admin) = start(&build("first"), &data, "");
    let file = |text: &str| {
        fs::write(files.path().join("state.json"), text).unwrap();
        format!("--state {}/state.json", path(&files))
    };
    let ada = Player::join(&admin.0, &dev.listen, "ada");
    let sent = admin.run("send ada balance");
    assert_eq!((&sent["created"], &sent["answer"]), (&json!(false), &json!("0 coins")));
    let typo = admin.attempt("send bob park").success().output;
    assert!(typo.contains("creates a new character"), "{typo}");
    assert_eq!(admin.run("send nobody hello")["outcome"], "undeliverable");
    let page = admin.run("list --limit 1 --after ada");
    assert_eq!((&page["keys"][0]["status"], &page["next_page"]), (&json!("parked"), &json!("bob")));
    assert_eq!(admin.run("list --status live --name AD")["keys"][0]["online"], true);

    for (key, status) in [("ada", "live"), ("bob", "parked")] {
        let seen = number(&admin.run(&format!("get {key}")), "/tick");
        let put = format!("put {key} --if-tick {seen} {}", file("\u{feff}{\"coins\": 7}"));
        // A repeat is answered as the first was, although the state is another by then.
        for _ in 0..2 {
            assert_eq!(admin.run(&format!("{put} --request-id {key}"))["applied"], true);
        }
        admin.attempt(&put).failure("has changed since");
        admin.run(&format!("put {key} --pos 30,40"));
        let entity = admin.until(&format!("get {key}"), "/status", status);
        assert_eq!((number(&entity, "/state/coins"), number(&entity, "/pos/y")), (7, 40));
    }
    for (state, words) in [
        (r#"{"coins": -1}"#, "state.coins: invalid value"),
        (r#"{"coins": 1, "conis": 2}"#, "state.conis: the game has no such field"),
        ("{coins", "cannot be read as JSON"),
    ] {
        admin.attempt(&format!("put ada {}", file(state))).failure(words);
    }
    admin.attempt("put ada --pos 4000,0").failure("outside the world");
    admin.attempt(&format!("put adda {}", file(r#"{"coins": 1}"#))).failure("has no entity");

    let export = admin.attempt("export").success();
    let lines: Vec<Value> = export.output.lines().map(|it| it.parse().unwrap()).collect();
    assert!(lines.len() == 2 && export.log.contains("exported 2 keys"), "{export:?}");
    for line in &lines {
        let key = line["key"].as_str().unwrap();
        let mut entity = admin.run(&format!("get {key}"));
        entity["tick"] = line["tick"].clone();
        assert_eq!((&entity, &entity["heading"]), (line, &json!(0)));
        assert_eq!(admin.run(&format!("erase {key}"))["erased"], 1);
    }
    assert!(ada.hear().starts_with("closed: "));
    admin.run("erase nobody");
    admin.attempt("erase bob").failure("is unknown");
    assert_eq!(
        (&admin.run("list")["keys"], &admin.run("failures")["undeliverable"]),
        (&json!([]), &json!([]))
    );
    assert_eq!(admin.run(&format!("put bob {}", file(&lines[1].to_string())))["created"], true);
    assert_eq!(admin.run("send bob balance")["answer"], "7 coins");
    finish((dev, admin), &data);
}

#[test]
fn failures_are_retried_at_once_and_guests_who_are_away_are_cleared() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (dev, admin) = start(&build("first"), &data, "");
    let guests = ["guest:1", "guest:2"].map(|key| Player::join(&admin.0, &dev.listen, key));
    admin.run("kick guest:1");
    for key in ["ada", "bob"] {
        assert_eq!(admin.run(&format!("send {key} spoil"))["outcome"], "set-aside");
        admin.run(&format!("send {key} earn:2"));
    }
    assert_eq!(admin.run("retry --all --reason elsewhere")["ids"], json!([]));
    admin.run("retry --all --without-letter");
    admin.until("get ada", "/state/coins", 2);
    admin.until("get bob", "/state/coins", 2);
    assert_eq!(admin.run("failures")["undeliverable"].as_array().unwrap().len(), 2);

    assert_eq!(admin.run("erase --guests-away 1h")["erased"], 0);
    admin.attempt("erase --guests-away 0s").failure("nothing is erased");
    assert_eq!(admin.run("erase --guests-away 0s --yes")["erased"], 1);
    admin.until("list --prefix guest:", "/keys/0/key", "guest:2");

    assert_eq!(admin.run("ban eve --for 1h")["unknown"], true);
    assert_eq!(admin.run("ban ada")["unknown"], false);
    let set = admin.run("set wage 3");
    assert!(
        set["holds"] == true && number(&admin.run("get ada"), "/tick") >= number(&set, "/tick")
    );
    let log = dev.process.log();
    assert!(log.contains(r#"player" until 2"#) && !log.contains("Some("), "{log}");
    drop(guests);
    finish((dev, admin), &data);
}
