use std::fs;

use gamegrid_cluster::{Cluster, Signal, alone, http_get, number};
use gamegrid_servers::Certificates;

use crate::{arena, assert_nothing_lost, scratch};

#[test]
fn a_new_build_takes_the_world_over_even_if_the_old_leader_crashes() {
    let (_alone, (assets, _)) = (alone(), scratch());
    fs::write(assets.path().join("map"), "another").unwrap();
    let new_build = format!("--handover --assets {}", assets.path().display());
    let mut cluster = Cluster::start(&arena());
    let mut old_leader = cluster.role("coordinator --handover");
    let mut old_node = cluster.role("zone-node --handover --name old");
    let gateway = cluster.role("gateway");
    let mut bots =
        cluster.program.start(&format!("bots --json --count 5 --url ws://{}", gateway.listen));
    bots.wait_for("all were in", |it| it.log().contains("5 bots are in").then_some(()));

    let mut heir = cluster.role(&format!("coordinator --forward-admin {new_build}"));
    let mut new_node = cluster.role(&format!("zone-node --name new {new_build}"));
    heir.wait_until_ready();
    assert_eq!(http_get(&new_node.admin, "/readyz").map_or(503, |(code, _)| code), 503);
    let before = cluster.program.status(&heir.admin).expect("the heir forwards to the leader");
    assert_eq!(before["zones"][0]["node"], "old");
    cluster.status_when("the new node to wait", |it| it["waiting_nodes"] == 1);

    old_leader.process.end_with(Signal::KILL);
    let after = cluster.status_when("the new build", |it| {
        it["state"] == "running" && it["zones"][0]["node"] == "new" && it["players"] == 5
    });
    assert!(number(&after, "/resumed_from") >= number(&before, "/gvt"));
    new_node.wait_until_ready();
    assert_nothing_lost(&bots.end_with(Signal::INT).json(), 5);
    assert!(old_node.process.end_with(Signal::TERM).success().log.contains("differ in assets"));
    let verdict = cluster.program.verify(&format!(
        "{} --assets {}",
        cluster.postgres.url(),
        assets.path().display()
    ));
    assert!(number(&verdict, "/first_tick") > number(&before, "/gvt"));
}

#[test]
fn the_autoscaler_needs_a_certificate_and_a_pod() {
    let (_folder, data) = scratch();
    let arena = arena()
        .with("GAMEGRID_CLUSTER_SECRET", "secret")
        .with("GAMEGRID_ADMIN_TOKEN", "secret")
        .with("KUBERNETES_SERVICE_PORT", "");
    let line = format!(
        "coordinator --store {data} --etcd http://127.0.0.1:{} --admin 127.0.0.1:0 \
         --autoscaler 127.0.0.1:0",
        gamegrid_cluster::free_port()
    );
    arena.run(&line).failure("--autoscaler-cert");
    arena.run(&format!("{line} --autoscaler-cert a --autoscaler-key b")).failure("cannot use a");
    let files = Certificates::generate();
    let [certificate, key] = [files.certificate(), files.key()].map(|it| it.display().to_string());
    let line = format!("{line} --autoscaler-cert {certificate} --autoscaler-key {key}");
    arena.run(&line).failure("Kubernetes pod");
}
