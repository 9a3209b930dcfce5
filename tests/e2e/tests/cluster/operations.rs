use std::{thread, time::Duration};

use gamegrid::client::PauseReason;
use gamegrid_cluster::{
    Signal,
    faults::{Stage, list},
    http_get, number, recipe,
};
use gamegrid_servers::Postgres;

const BOTS: u32 = 12;
const SPLIT: &str = "--split-at 4";

#[test]
fn roles_wait_for_the_store_for_etcd_and_for_each_other() {
    let mut stage = Stage::empty(&crate::trial());
    stage.cluster.etcd.stop();
    stage.cluster.postgres.stop();
    stage.add_gateway();
    stage.add_nodes(1);
    stage.coordinators.push(stage.cluster.role("coordinator"));
    let wait_for_logs = |stage: &mut Stage, words: &str| {
        let members = stage.nodes.values_mut().chain(&mut stage.gateways);
        for role in members.chain(&mut stage.coordinators) {
            role.process.wait_for(words, |it| it.log().contains(words).then_some(()));
        }
    };
    wait_for_logs(&mut stage, "waiting for the store");
    stage.cluster.postgres.restart();
    wait_for_logs(&mut stage, "cannot use etcd");
    assert_eq!(http_get(&stage.gateways[0].admin, "/readyz").unwrap().0, 503);

    // The coordinator comes alone, and then last.
    stage.nodes.clear();
    stage.cluster.etcd.restart();
    stage.wait_for_holdup("no zone node is connected");
    stage.coordinators.remove(0).process.end_with(Signal::TERM).success();
    stage.add_nodes(1);
    stage.add_coordinator("");
    stage.finish(stage.admit(BOTS));
}

#[test]
fn a_stopped_world_opens_on_fewer_nodes_while_gateways_keep_their_sockets() {
    let mut stage = Stage::start(&crate::trial(), SPLIT, 3);
    let audience = stage.admit(BOTS);
    stage.wait_until_spread();
    let saved = number(&stage.admin("stop"), "/tick");
    audience.witnesses.wait_for_pause(PauseReason::Stopped);
    stage.verify();
    let nodes = std::mem::take(&mut stage.nodes).into_values();
    for mut role in nodes.chain(stage.coordinators.drain(..)) {
        role.process.end_with(Signal::TERM).success();
    }

    stage.add_nodes(2);
    stage.add_coordinator(SPLIT);
    let status = stage.status_when("the world to run", |status| status["state"] == "running");
    assert_eq!(number(&status, "/resumed_from"), saved);
    let played = stage.finish(audience);
    assert!(played.witnesses.iter().all(|seen| seen.stats.resumes == 0), "{:?}", played.witnesses);
}

#[test]
fn a_node_that_gets_sigterm_while_the_store_is_slow_waits_for_its_last_write() {
    let mut stage = Stage::start(&crate::trial(), "", 1);
    let url = stage.cluster.postgres.url();
    let name = stage.add_node(&format!("--drain-seconds 1 --store {url}?statement_timeout=600000"));
    stage.status_when("two nodes", |status| list(status, "nodes").len() == 2);
    stage.admin("drain node-1");
    let audience = stage.admit(BOTS);
    stage.wait_until_vacated("node-1");

    stage.cluster.postgres.pause();
    stage.wait_for_holdup(&format!("on node {name:?} waits for the store"));
    let mut node = stage.take_node(&name).process;
    node.signal(Signal::TERM);
    node.wait_for("it gave up", |it| it.log().contains("no node took these").then_some(()));
    thread::sleep(Duration::from_secs(1));
    assert!(node.is_running(), "it did not wait for its write");
    stage.cluster.postgres.resume();
    node.wait().success();
    stage.finish(audience);
}

#[test]
fn a_dump_of_a_running_world_restores_verifies_and_runs() {
    let mut stage = Stage::start(&crate::trial(), SPLIT, 2);
    let audience = stage.admit(BOTS);
    let before = stage.wait_until_spread();
    let postgres = &stage.cluster.postgres;
    let operator = stage
        .cluster
        .program
        .clone()
        .with("PGPORT", &postgres.port().to_string())
        .with("PGPASSWORD", Postgres::PASSWORD);
    let (url, folder) = (postgres.url(), stage.folder.path().to_owned());
    let run = |words| {
        let script = recipe("operations.md", words).replace("/world", "/postgres");
        let script = script.replace("@db/", "@127.0.0.1/").replace("=db ", "=127.0.0.1 ");
        operator.run_script(&script, &folder).success()
    };
    run("pg_dump");
    let after = number(&stage.status(), "/tick");
    stage.finish(audience);
    (stage.coordinators, stage.nodes, stage.gateways) = Default::default();

    run("pg_restore");
    let url = format!("{}/restored", url.rsplit_once('/').unwrap().0);
    stage.cluster.program = stage.cluster.program.clone().with("GAMEGRID_STORE", &url);
    let resumed_from = number(&stage.fill(SPLIT, 1), "/resumed_from");
    assert!((number(&before, "/gvt")..=after).contains(&resumed_from), "{resumed_from}");
    stage.status_when("the dump's players", |status| number(status, "/entities") >= BOTS.into());
    stage.finish(stage.admit_as("newcomer", BOTS));
}
