use gamegrid_cluster::{alone, number};
use serde_json::json;
use tempfile::TempDir;

use crate::rig::{Player, build, finish, start};

#[test]
fn get_shows_live_parked_and_saved_entities_by_key_and_by_id() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (dev, admin) = start(&build("first"), &data, "");
    let ada = Player::join(&admin.0, &dev.listen, "ada");
    admin.run("send ada earn:5");
    let before = number(&admin.run("status"), "/gvt");
    let live = admin.until("get ada", "/state", json!({ "coins": 5 }));
    assert_eq!((&live["status"], &live["pos"]["x"]), (&json!("live"), &json!(500)));
    assert!(number(&live, "/tick") >= before, "{live}");

    admin.run("send ada spawn");
    let child = admin.run(&format!("get {}", ada.hear()));
    assert_eq!((&child["key"], &child["state"]), (&json!(null), &live["state"]));

    admin.run("send bob earn:2");
    admin.run("send bob park");
    let parked = admin.until("get bob", "/status", "parked");
    assert_eq!(parked["state"]["coins"], 2);
    admin.attempt("get eve").failure("never had a login");

    let last = admin.run("stop")["tick"].clone();
    let saved = admin.run("get ada");
    assert_eq!((&saved["tick"], &saved["state"]), (&last, &live["state"]));
    assert_eq!(admin.run(&format!("get {}", parked["id"].as_str().unwrap()))["key"], "bob");
    admin.attempt(&format!("get {:032}", 0)).failure("nor has the store");
    finish((dev, admin), &data);
}

#[test]
fn a_publication_comes_once_a_kick_ends_the_login_and_both_are_logged() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (dev, admin) = start(&build("first"), &data, "");
    let ada = Player::join(&admin.0, &dev.listen, "ada");
    admin.run("publish gossip unheard");
    // The directive that brings each also carries those before it.
    for text in ["one", "one", "two"] {
        admin.run(&format!("publish news {text}"));
        assert_eq!(ada.hear(), text);
    }
    admin.run("kick ada cheating");
    assert_eq!(ada.hear(), "closed: cheating");
    admin.attempt("kick ada").failure("nobody is logged in");
    for words in [r#"publish "news" "two""#, r#"kick "ada" "cheating""#] {
        assert!(dev.process.log().contains(&format!("admin command: {words}")), "{words}");
    }
    finish((dev, admin), &data);
}

#[test]
fn undeliverable_mail_is_counted_paged_retried_and_discarded() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (dev, admin) = start(&build("first"), &data, "");
    admin.run("send ada flood:101");
    admin.until("status", "/undeliverable", 101);
    let first = admin.run("failures");
    assert_eq!(first["undeliverable"].as_array().unwrap().len(), 100);
    let rest = format!("failures --after {}", first["next_page"].as_str().unwrap());
    let text = admin.attempt(&rest).success().output;
    assert!(text.contains("letters 1\n") && text.contains(r#"{"from":"ada","msg":100}"#), "{text}");

    let id = |index: usize| first["undeliverable"][index]["id"].as_str().unwrap();
    admin.run(&format!("retry {}", id(0)));
    admin.until(&rest, "/undeliverable/1/contents", r#"{"from":"ada","msg":0}"#);
    admin.run(&format!("discard {}", id(1)));
    admin.attempt(&format!("discard {}", id(1))).failure("no set-aside entity or undeliverable");
    admin.until("status", "/undeliverable", 100);
    finish((dev, admin), &data);
}

#[test]
fn a_set_aside_entity_is_retried_after_a_fix_or_discarded() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (dev, admin) = start(&build("first"), &data, "");
    let [ada, bob] = ["ada", "bob"].map(|key| {
        admin.run(&format!("send {key} earn:3"));
        admin.until(&format!("get {key}"), "/state/coins", 3);
        admin.run(&format!("send {key} break"));
        let entity = admin.until(&format!("get {key}"), "/status", "set-aside");
        entity["id"].as_str().unwrap().to_owned()
    });
    admin.until("status", "/set_aside", 2);
    let text = admin.attempt("failures").success().output;
    assert!(text.contains(&ada) && text.contains("only the added build has the fix"), "{text}");
    admin.run(&format!("discard {bob}"));
    admin.run("send bob earn:1");
    admin.until("get bob", "/state/coins", 1);
    admin.run("send ada earn:4");
    finish((dev, admin), &data);

    let (dev, admin) = start(&build("added"), &data, "");
    admin.run(&format!("retry {ada}"));
    admin.until("get ada", "/state/coins", 7);
    admin.until("status", "/set_aside", 0);
    assert_eq!(admin.run("failures")["undeliverable"][0]["key"], "bob");
    finish((dev, admin), &data);
}

#[test]
fn the_number_that_a_player_is_told_leads_to_the_panic() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (dev, admin) = start(&build("first"), &data, "");
    let ada = Player::join(&admin.0, &dev.listen, "ada");
    admin.run("send ada break");
    let told = ada.hear();
    let incident = told.strip_prefix("closed: the game failed on this player: incident ").unwrap();
    assert_eq!(admin.run("failures")["set_aside"][0]["incident"], incident);
    let has_both = |line: &str| line.contains(incident) && line.contains("has the fix");
    assert!(admin.attempt("failures").success().output.lines().any(has_both));
    assert!(dev.process.log().lines().any(has_both));
    finish((dev, admin), &data);
}
