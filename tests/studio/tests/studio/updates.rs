use std::{collections::BTreeMap, fs};

use gamegrid_cluster::{Cluster, Dev, Signal, alone, http_get, number};
use serde_json::json;
use tempfile::TempDir;

use crate::rig::{Operator, Player, build, finish, path, start};

#[test]
fn an_added_field_just_works() {
    let (_alone, data) = (alone(), saved_by_the_first_build());
    let (dev, admin) = start(&build("added"), &data, "");
    admin.until("get ada", "/state", json!({ "title": null, "coins": 6 }));
    admin.run("send bob earn:1");
    admin.until("get bob", "/state", json!({ "title": null, "coins": 3 }));
    finish((dev, admin), &data);
}

#[test]
fn a_changed_field_needs_the_hook_and_bars_the_older_version() {
    let (_alone, data) = (alone(), saved_by_the_first_build());
    assert_refused(
        "careless",
        &data,
        "cannot read 2 of the stored world's values, such as one of `ada`",
    );

    let forecast = build("changed").run(&format!("check-upgrade --store {}", path(&data)));
    assert!(forecast.success().output.contains("the world is stopped"));

    let (dev, admin) = start(&build("changed"), &data, "");
    assert_eq!(admin.until("get ada", "/state/purse/gold", 6)["version"], 2);
    assert_eq!(admin.run("get bob")["version"], 1);
    admin.run("send bob earn:1");
    admin.until("get bob", "/state/purse/gold", 3);
    finish((dev, admin), &data);
    assert_refused("first", &data, "saved by game version 2, and this binary is version 1");
}

#[test]
fn a_build_that_would_drop_a_field_is_refused_unless_it_raises_the_version() {
    let _alone = alone();
    for (command, status) in [("earn:1", "live"), ("park", "parked"), ("spoil", "set-aside")] {
        let data = TempDir::new().unwrap();
        let (dev, admin) = start(&build("added"), &data, "");
        admin.run(&format!("send ada {command}"));
        admin.until("get ada", "/status", status);
        finish((dev, admin), &data);
        for name in ["first", "renamed"] {
            assert_refused(name, &data, "would drop stored fields: `state.title` (of `ada`)");
        }
        finish(start(&build("trimmed"), &data, ""), &data);
    }
}

#[test]
fn a_crash_does_not_let_a_build_drop_a_field() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (mut dev, admin) = start(&build("added"), &data, "");
    admin.run("send ada earn:1");
    admin.until("get ada", "/state/coins", 1);
    dev.process.end_with(Signal::KILL);
    build("first").run(&Dev::line(path(&data), "")).failure("`state.title` (of `ada`)");
}

#[test]
fn a_smaller_map_is_refused_with_a_count_unless_the_game_relocates() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (dev, admin) = start(&build("first"), &data, "");
    let cast = [("ada", "spawn", "live"), ("bob", "park", "parked"), ("cy", "spoil", "set-aside")];
    for (key, command, status) in cast {
        admin.run(&format!("send {key} {command}"));
        admin.until(&format!("get {key}"), "/status", status);
    }
    finish((dev, admin), &data);
    assert_refused("cramped", &data, "to 400 by 4000, and 4 of its entities would lie outside");

    let (dev, admin) = start(&build("moved"), &data, "");
    for (key, _, status) in cast {
        let entity = admin.until(&format!("get {key}"), "/status", status);
        assert_eq!([number(&entity, "/pos/x"), number(&entity, "/pos/y")], [50, 3_000], "{key}");
    }
    for key in ["ada", "bob"] {
        admin.run(&format!("send {key} earn:1"));
        assert_eq!(admin.until(&format!("get {key}"), "/state/coins", 1)["pos"]["x"], 50);
    }
    finish((dev, admin), &data);
}

#[test]
fn a_cluster_is_updated_while_its_gateway_keeps_the_socket() {
    let _alone = alone();
    let mut cluster = Cluster::start(&build("first"));
    let mut gateway = cluster.role("gateway");
    let old = ["coordinator", "zone-node"].map(|role| cluster.role(role));
    gateway.wait_until_ready();
    let ada = Player::join(&cluster.program, &gateway.listen, "ada");
    let admin = Operator(cluster.program.clone().with("GAMEGRID_ADMIN", &cluster.admin()));
    admin.run("send ada earn:5");
    admin.run("publish news updating");
    assert_eq!(ada.hear(), "updating");
    let last = number(&admin.run("stop"), "/tick");
    for mut role in old {
        role.process.end_with(Signal::TERM).success();
    }

    cluster.program = cluster.program.clone().with("STUDIO_BUILD", "added");
    let _new = ["coordinator", "zone-node"].map(|role| cluster.role(role));
    let admin = Operator(cluster.program.clone().with("GAMEGRID_ADMIN", &cluster.admin()));
    assert_eq!(admin.until("status", "/players", 1)["resumed_from"], last);
    admin.until("get ada", "/state", json!({ "title": null, "coins": 5 }));
    admin.until("status", "/gateways/0/clients", 1);
    admin.run("publish news updated");
    assert_eq!(ada.hear(), "updated");
    cluster.program.verify(&cluster.postgres.url());
}

#[test]
fn a_handover_adds_a_field_and_refuses_the_way_back() {
    let _alone = alone();
    let mut cluster = Cluster::start(&build("first"));
    let roles = ["coordinator --handover", "zone-node --handover"];
    let mut old = roles.map(|role| cluster.role(role));
    old[1].wait_until_ready();
    let admin = Operator(cluster.program.clone().with("GAMEGRID_ADMIN", &old[0].admin));
    admin.until("status", "/state", "running");
    admin.run("send ada earn:5");
    admin.until("get ada", "/state/coins", 5);

    let narrower = cluster.program.clone().with("STUDIO_BUILD", "moved");
    assert_eq!(narrower.run("check-upgrade --json").json()["stops_for"], "width");

    // It computes other hashes than the running build, and need not replay that one's journal.
    let first = cluster.program.clone();
    cluster.program = first.clone().with("STUDIO_BUILD", "added");
    let mut new = roles.map(|role| cluster.role(role));
    let mut gateway = cluster.role("gateway --handover");
    new[0].wait_until_ready();
    admin.until("status", "/gateways/0/clients", 0);
    assert_eq!(http_get(&gateway.admin, "/readyz").unwrap().0, 503, "its page is the new build's");
    old[0].process.end_with(Signal::TERM).success();
    let admin = Operator(cluster.program.clone().with("GAMEGRID_ADMIN", &new[0].admin));
    admin.until("get ada", "/state", json!({ "title": null, "coins": 5 }));
    gateway.wait_until_ready();
    admin.run("send ada park");
    admin.until("get ada", "/status", "parked");

    cluster.program = first;
    cluster.role(roles[0]).process.wait().failure("would drop stored fields: `state.title`");
    admin.run("send ada earn:1");
    admin.until("get ada", "/state", json!({ "title": null, "coins": 6 }));
}

/// Ada is live with 5 coins and has 1 in the mail. Bob is parked with 2.
fn saved_by_the_first_build() -> TempDir {
    let data = TempDir::new().unwrap();
    let (dev, admin) = start(&build("first"), &data, "");
    for command in ["ada earn:5", "bob earn:2", "bob park"] {
        admin.run(&format!("send {command}"));
    }
    admin.until("get ada", "/state/coins", 5);
    admin.until("get bob", "/status", "parked");
    admin.run("stop");
    admin.run("send ada earn:1");
    finish((dev, admin), &data);
    data
}

#[track_caller]
fn assert_refused(name: &str, data: &TempDir, words: &str) {
    // SQLite's index of its log is scratch space, and an empty log holds nothing.
    let files = || {
        let paths = fs::read_dir(data).unwrap().map(|entry| entry.unwrap().path());
        let paths = paths.filter(|path| !path.to_string_lossy().ends_with("-shm"));
        let files = paths.map(|path| (path.clone(), fs::read(path).unwrap()));
        files.filter(|(_, bytes)| !bytes.is_empty()).collect::<BTreeMap<_, _>>()
    };
    let before = files();
    build(name).run(&format!("check-upgrade --store {}", path(data))).failure(words);
    build(name).run(&Dev::line(path(data), "")).failure(words);
    assert!(!before.is_empty() && files() == before, "the refused start wrote to the world");
}
