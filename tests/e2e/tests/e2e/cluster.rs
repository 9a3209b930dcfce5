//! The roles as separate processes, on real etcd and PostgreSQL.

use std::{fs, process::Command};

use gamegrid_cluster::{
    Cluster, Process, Program, Signal, alone, faults::metric, number, wait_for,
};
use gamegrid_servers::Certificates;

use crate::{
    arena, assert_nothing_lost,
    monitoring::{assert_exports_the_promised_metrics, assert_is_json},
    scratch, zones,
};

#[test]
fn roles_start_in_any_order_over_tls_and_a_node_drains_on_sigterm() {
    let (_alone, certificates) = (alone(), Certificates::generate());
    let arena = arena()
        .with("GAMEGRID_LOG_FORMAT", "json")
        .with("GAMEGRID_LINK_CA", certificates.authority().to_str().unwrap())
        .with("GAMEGRID_LINK_CERT", certificates.certificate().to_str().unwrap())
        .with("GAMEGRID_LINK_KEY", certificates.key().to_str().unwrap());
    let mut cluster = Cluster::start(&arena);
    cluster.etcd.stop();
    cluster.postgres.stop();
    let mut gateway = cluster.role("gateway");
    let mut first = cluster.role("zone-node --name first");
    let mut coordinator = cluster.role("coordinator");
    let waits = |it: &Process| it.log().contains("waiting for the store").then_some(());
    coordinator.process.wait_for("it missed the store", waits);
    cluster.postgres.restart();
    cluster.etcd.restart();
    gateway.wait_until_ready();

    let line = format!("bots --json --count 20 --url ws://{}", gateway.listen);
    let mut bots = cluster.program.start(&line);
    cluster.status_when("the players", |it| number(it, "/players") > 0);
    bots.wait_for("all were in", |it| it.log().contains("20 bots are in").then_some(()));
    let has_ages = || metric(&first, "gamegrid_node_input_age_seconds_count") > 0.0;
    wait_for("the age of an input", || has_ages().then_some(()));
    let mut second = cluster.role("zone-node --name second");
    second.wait_until_ready();
    // The second node has had no zone, so its series are those that exist from the start.
    assert_exports_the_promised_metrics(&second, "zone-node");
    assert_exports_the_promised_metrics(&first, "zone-node");
    assert_exports_the_promised_metrics(&gateway, "gateway");
    assert_exports_the_promised_metrics(&coordinator, "coordinator");
    assert!(first.process.end_with(Signal::TERM).success().log.contains("is drained"));
    let status = cluster.status_when("a status", |it| zones(it) == 1);
    assert!(status["zones"][0]["node"] == "second" && status["totals"]["failovers"] == 0);
    assert_nothing_lost(&bots.end_with(Signal::INT).json(), 20);

    cluster.program.run(&format!("admin stop --admin {}", cluster.admin())).success();
    for role in [&mut gateway, &mut second, &mut coordinator] {
        assert_is_json(&role.process.end_with(Signal::TERM).success().log);
    }
    let failed = cluster.program.run("zone-node --assets /dev/null/assets");
    assert!(failed.code == Some(1) && failed.log.contains("help: "), "{failed:?}");
    assert_is_json(&failed.log);
    cluster.program.verify(&cluster.postgres.url());
}

#[test]
fn a_node_that_differs_is_refused_and_both_sides_say_why() {
    let (_alone, (folder, assets)) = (alone(), scratch());
    fs::create_dir(&assets).unwrap();
    fs::write(format!("{assets}/map"), "another").unwrap();
    let other_build = folder.path().join("arena");
    let copy = "cp \"$0\" \"$1\" && echo >> \"$1\"";
    let original = env!("CARGO_BIN_EXE_e2e-arena");
    Process::start(Command::new("sh").args(["-c", copy, original]).arg(&other_build))
        .wait()
        .success();

    let mut cluster = Cluster::start(&arena());
    let mut coordinator = cluster.role("coordinator");
    let other_build = Program::new(other_build).with("GAMEGRID_CLUSTER_SECRET", Cluster::SECRET);
    let other_secret = cluster.program.clone().with("GAMEGRID_CLUSTER_SECRET", "wrong");
    let node =
        format!("zone-node --etcd {} --store {}", cluster.etcd.url(), cluster.postgres.url());
    for (program, line, words) in [
        (&other_build, node.as_str(), "differ in build"),
        (&cluster.program, &format!("zone-node --assets {assets}"), "differ in assets"),
        (&other_secret, "zone-node", "differ in the cluster secret"),
        (&other_secret, "gateway --listen 127.0.0.1:0", "differ in the cluster secret"),
    ] {
        program.run(line).failure(words);
        coordinator.process.wait_for(words, |it| it.log().contains(words).then_some(()));
    }
}
