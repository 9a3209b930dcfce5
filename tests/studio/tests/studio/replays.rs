//! After a crash, a build goes on only if it computes the past that is stored.

use std::process::Command;

use gamegrid_cluster::{Cluster, Dev, Program, Signal, alone, number, wait_for};
use tempfile::TempDir;

use crate::rig::{Operator, build, finish, path, start};

const DIFFERS: &str = "differs from the stored past";

#[test]
fn a_rebuilt_dev_goes_on_if_it_agrees_and_otherwise_leaves_the_past_alone_until_recover() {
    let (_alone, data, folder) = (alone(), TempDir::new().unwrap(), TempDir::new().unwrap());
    let rebuilt = folder.path().join("rebuilt");
    let mut copy = Command::new("sh");
    copy.args(["-c", "cp \"$0\" \"$1\" && echo >> \"$1\"", env!("CARGO_BIN_EXE_studio")]);
    assert!(copy.arg(&rebuilt).status().unwrap().success());
    let rebuilt = |name| Program::new(&rebuilt).with("STUDIO_BUILD", name);
    let play_and_crash = |program: &Program, coins: u64| {
        let (mut dev, admin) = start(program, &data, "");
        admin.run("send ada flood:1");
        admin.run("send ada earn:1");
        admin.until("get ada", "/state/coins", coins);
        wait_for("the post", || (undeliverable(&admin) == coins).then_some(()));
        dev.process.end_with(Signal::KILL);
    };
    play_and_crash(&build("first"), 1);
    play_and_crash(&rebuilt("first"), 2);

    // The coordinator finds out about another executable, and the zone about the same one.
    let before = build("first").verify(path(&data));
    for program in [rebuilt("generous"), build("generous")] {
        program.run(&Dev::line(path(&data), "")).failure(DIFFERS).failure("`recover --store");
        assert_eq!(build("first").verify(path(&data)), before);
    }

    let recovered = build("generous").run(&format!("recover --json --store {}", path(&data)));
    assert!(recovered.log.contains("has replaced the stored past"));
    assert!(number(&recovered.json(), "/first_difference") > 0);
    let (dev, admin) = start(&build("generous"), &data, "");
    wait_for("the new build's coins", || {
        (number(&admin.run("get ada"), "/state/coins") > 20).then_some(())
    });
    assert_eq!(undeliverable(&admin), 2);
    finish((dev, admin), &data);
}

#[test]
fn a_cluster_names_a_game_that_is_not_deterministic_and_goes_on_after_recover() {
    let _alone = alone();
    let mut cluster = Cluster::start(&build("fickle"));
    let [_coordinator, mut node] = ["coordinator", "zone-node"].map(|role| cluster.role(role));
    node.wait_until_ready();
    let admin = Operator(cluster.program.clone().with("GAMEGRID_ADMIN", &cluster.admin()));
    admin.run("send ada flood:1");
    node.process.wait_for("the entity's name", |it| it.log().find("`ada` (id "));
    node.wait_for_metric("gamegrid_node_nondeterministic_steps_total");
    wait_for("the post", || (undeliverable(&admin) == 1).then_some(()));

    node.process.end_with(Signal::KILL);
    let mut node = cluster.role("zone-node");
    node.wait_for_metric("gamegrid_node_diverged_zones");
    assert!(node.process.log().contains(DIFFERS));
    let stuck =
        cluster.status_when("the holdup", |it| it["holdups"].to_string().contains("replays tick"));

    cluster.program.run(&format!("recover --store {}", cluster.postgres.url())).success();
    admin.until("status", "/state", "stopped");
    admin.run("start");
    let tick = number(&stuck, "/tick");
    cluster.status_when("the world to go on", |it| it["tick"].as_u64() > Some(tick + 100));
    assert_eq!(undeliverable(&admin), 1);
}

fn undeliverable(admin: &Operator) -> u64 {
    admin.run("failures")["undeliverable"].as_array().unwrap().len() as u64
}
