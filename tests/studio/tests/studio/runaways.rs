//! Game code that never returns costs its entity, and needs no operator.

use gamegrid_cluster::{Cluster, alone, wait_for};
use tempfile::TempDir;

use crate::rig::{Operator, Player, build, finish, start};

#[test]
fn dev_sets_aside_an_entity_whose_code_runs_away_and_goes_on_at_the_same_addresses() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (dev, admin) = start(&build("first"), &data, "--step-seconds 5");
    admin.run("send bob earn:2");
    let cases = [
        ("overflow", "overflowed the stack"),
        ("hang", "did not return"),
        ("abort", "aborted"),
        ("dazzle", "overflowed the stack"),
    ];
    for (verb, words) in cases {
        admin.run(&format!("send {verb} earn:1"));
        admin.until(&format!("get {verb}"), "/state/coins", 1);
        let player = Player::join(&admin.0, &dev.listen, verb);
        player.say(verb);
        admin.until(&format!("get {verb}"), "/status", "set-aside");
        assert!(reason(&admin, verb).contains(words), "{verb}");
    }
    assert_eq!(dev.process.log().matches("has started afresh").count(), cases.len());

    admin.run(&format!("retry {}", admin.run("get hang")["id"].as_str().unwrap()));
    admin.run("send hang earn:1");
    admin.run("send bob earn:1");
    admin.until("get hang", "/state/coins", 2);
    admin.until("get bob", "/state/coins", 3);
    finish((dev, admin), &data);
}

#[test]
fn a_key_for_which_create_runs_away_is_refused() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (dev, admin) = start(&build("first"), &data, "");
    admin.attempt("send bottomless earn:1");
    admin.until("failures", "/undeliverable/0/key", "bottomless");
    assert!(dev.process.log().contains("has started afresh"));
    admin.run("send bob earn:1");
    admin.until("get bob", "/state/coins", 1);
    finish((dev, admin), &data);
}

#[test]
fn a_cluster_outlives_a_hang_and_an_overflow_with_no_process_restarted_for_it() {
    let _alone = alone();
    let mut cluster = Cluster::start(&build("first"));
    let roles =
        ["coordinator", "zone-node --step-seconds 5", "zone-node --step-seconds 5", "gateway"];
    let mut roles = roles.map(|role| cluster.role(role));
    roles.iter_mut().for_each(|role| role.wait_until_ready());
    let admin = Operator(cluster.program.clone().with("GAMEGRID_ADMIN", &cluster.admin()));
    let bystander = Player::join(&cluster.program, &roles[3].listen, "bob");
    for verb in ["hang", "overflow"] {
        let player = Player::join(&cluster.program, &roles[3].listen, verb);
        player.say(verb);
        admin.until(&format!("get {verb}"), "/status", "set-aside");
    }
    bystander.say("earn:4");
    admin.until("get bob", "/state/coins", 4);
    assert!(roles.iter_mut().all(|role| role.process.is_running()));
    wait_for("both restarts to be logged", || {
        let log: String = roles.iter().map(|role| role.process.log()).collect();
        (log.contains("did not return") && log.contains("overflowed the stack")).then_some(())
    });
    cluster.program.verify(&cluster.postgres.url());
}

fn reason(admin: &Operator, key: &str) -> String {
    let failures = admin.run("failures");
    let mut entities = failures["set_aside"].as_array().unwrap().iter();
    entities.find(|each| each["key"] == key).unwrap()["reason"].to_string()
}
