use std::fs;

use gamegrid_cluster::{Dev, Program, Signal, alone, http_get, number};

use crate::{arena, assert_nothing_lost, files, scratch, zones};

#[test]
fn a_crowd_splits_the_world_which_merges_back_once_it_has_left() {
    let (_alone, (_folder, data)) = (alone(), scratch());
    let mut dev = Dev::start(&arena(), &data, "--nodes 4 --split-at 150");
    let mut bots = dev.bots("--count 500 --pattern crowd --seconds 20");
    assert_nothing_lost(&bots.wait().json(), 500);

    let merged = dev.status_when("the zones merged", |it| zones(it) == 1 && it["players"] == 0);
    assert!(number(&merged, "/totals/splits") >= 3, "{merged}");
    assert!(number(&merged, "/totals/merges") >= 3, "{merged}");
    assert!(number(&merged, "/totals/crossings") > 0, "{merged}");
    arena().verify(&data);
    dev.process.end_with(Signal::TERM).success();
    assert!(number(&arena().verify(&data), "/ticks") >= number(&merged, "/gvt"));
}

#[test]
fn after_kill_9_the_next_start_has_every_committed_tick() {
    let (_alone, (_folder, data)) = (alone(), scratch());
    let mut dev = Dev::start(&arena(), &data, "--bots 100 --pattern roam");
    let before =
        dev.status_when("a split and a checkpoint", |it| zones(it) > 1 && number(it, "/gvt") > 130);
    assert_eq!(dev.process.end_with(Signal::KILL).code, None);
    let committed = number(&before, "/gvt");
    assert!(number(&arena().verify(&data), "/ticks") >= committed);

    let mut dev = Dev::start(&arena(), &data, "--nodes 2");
    let after =
        dev.status_when("new ticks", |it| number(it, "/gvt") > number(it, "/resumed_from") + 20);
    assert!(number(&after, "/resumed_from") >= committed, "{before}\n{after}");
    assert_nothing_lost(&dev.bots("--count 10 --seconds 1").wait().json(), 10);
    dev.process.end_with(Signal::TERM).success();
    assert!(number(&arena().verify(&data), "/ticks") >= number(&after, "/gvt"));
}

#[test]
fn ctrl_c_logs_the_players_out_and_the_next_start_goes_on_from_there() {
    let (_alone, (_folder, data)) = (alone(), scratch());
    let mut dev = Dev::start(&arena(), &data, "--split-at 10");
    let bots = dev.bots("--count 30");
    let before = dev.status_when("a split", |it| zones(it) > 1 && number(it, "/players") > 0);
    dev.process.end_with(Signal::INT).success();
    drop(bots);
    let saved = number(&arena().verify(&data), "/ticks");
    assert!(saved > number(&before, "/gvt"));

    let mut dev = Dev::start(&arena(), &data, "--nodes 1");
    let after = dev.status_when("the entities", |it| number(it, "/entities") > 0);
    assert_eq!((number(&after, "/resumed_from"), number(&after, "/players")), (saved, 0));
    dev.process.end_with(Signal::INT).success();
    assert_eq!(number(&arena().verify(&data), "/first_tick"), saved + 1);
}

#[test]
fn dev_serves_its_pages_and_metrics_and_obeys_admin() {
    let (_alone, (_folder, data)) = (alone(), scratch());
    let arena = arena().with("GAMEGRID_TOKEN_SECRET", "a secret that signs the bots' tokens");
    let mut dev = Dev::start(&arena, &data, "--nodes 2");
    assert_nothing_lost(&dev.bots("--count 3 --seconds 1").wait().json(), 3);
    assert_eq!(arena.run("token ada").success().output.split('.').count(), 3);
    for (address, path, expected) in [
        (&dev.listen, "/", "<canvas"),
        (&dev.admin, "/", "<canvas"),
        (&dev.admin, "/healthz", "ok"),
        (&dev.admin, "/readyz", "ready"),
        (&dev.admin, "/metrics", "gamegrid_node_append_seconds_bucket{zone_node=\"node-"),
    ] {
        let (status, body) = http_get(address, path).unwrap();
        assert!(status == 200 && body.contains(expected), "{path}: {status} {body}");
    }

    let arena = arena.with("GAMEGRID_ADMIN", &dev.admin);
    let node = dev.status_when("a zone", |it| zones(it) == 1)["zones"][0]["node"].clone();
    arena.run("admin drain nobody").failure("nobody");
    arena.run(&format!("admin drain {}", node.as_str().unwrap())).success();
    dev.status_when("the zone moved", |it| zones(it) == 1 && it["zones"][0]["node"] != node);
    let stopped = number(&arena.run("admin stop --json").json(), "/tick");
    assert_eq!(number(&arena.verify(&data), "/ticks"), stopped);
    arena.run("admin start").success();
    dev.status_when("new ticks", |it| number(it, "/gvt") > stopped);
    dev.process.end_with(Signal::TERM).success();
}

#[test]
fn another_version_opens_a_saved_world_only_if_it_can_read_it() {
    let (_alone, (_folder, data), (assets, _)) = (alone(), scratch(), scratch());
    let tally = Program::new(env!("CARGO_BIN_EXE_e2e-tally"));
    tally.run(&Dev::line(&data, "")).failure("no file named \"version\"");
    let tally = tally.with("GAMEGRID_ASSETS", assets.path().to_str().unwrap());
    let write = |name, text| fs::write(assets.path().join(name), text).unwrap();
    let run_and_save = || {
        let mut dev = Dev::start(&tally, &data, "");
        dev.status_when("the counter", |it| it["entities"] == 1);
        dev.process.end_with(Signal::INT).success();
    };
    write("version", "2");
    run_and_save();

    let saved = files(&data);
    write("version", "1");
    tally.run(&Dev::line(&data, "")).failure("saved by game version 2");
    write("version", "3");
    tally.run(&Dev::line(&data, "")).failure("`counter`");
    arena().run(&Dev::line(&data, "")).failure("belongs to the game \"tally\"");
    assert!(files(&data) == saved);

    write("upgrade", "");
    run_and_save();
    tally.verify(&data);
}
