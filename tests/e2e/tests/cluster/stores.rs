//! Stores that are not the one that a cluster has run on.

use gamegrid_cluster::{
    Signal,
    faults::{Stage, list},
    number,
};

#[test]
fn when_a_lagging_replica_is_promoted_every_role_says_so_and_the_world_goes_on() {
    let mut stage = Stage::start(&crate::trial(), "--split-at 4", 2);
    let mut bots = stage.start_bots(12);
    stage.wait_until_spread();
    stage.go_back(
        |stage| stage.cluster.postgres.copy_to_replica(),
        |stage| {
            stage.cluster.postgres.switch_to_replica();
            let words = "read-only standby";
            let log = &mut stage.coordinators[0].process;
            log.wait_for(words, |it| it.log().contains(words).then_some(()));
            stage.cluster.postgres.sql("SELECT pg_promote()");
        },
    );
    let report = bots.end_with(Signal::TERM);
    let report: serde_json::Value = serde_json::from_str(&report.output).unwrap();
    assert_eq!(number(&report, "/dropped"), 12, "{report}");
}

#[test]
fn roles_of_another_store_or_another_cluster_are_refused_by_name_and_harm_nobody() {
    let mut stage = Stage::start(&crate::trial(), "", 1);
    let audience = stage.admit(4);
    let before = stage.status();
    let (url, world) = (stage.cluster.postgres.url(), before["world_id"].as_str().unwrap());
    let beside = |name| format!("{}/{name}", url.rsplit_once('/').unwrap().0);
    stage.cluster.postgres.sql("CREATE DATABASE other");
    stage.cluster.postgres.sql("CREATE DATABASE copy");
    stage.cluster.postgres.dump_into(&beside("copy"));

    let strangers = [
        (format!("zone-node --store {}", beside("copy")), "another copy of the world"),
        (format!("gateway --store {}", beside("copy")), "another copy of the world"),
        (format!("zone-node --store {}", beside("other")), "holds no world"),
        (format!("coordinator --store {}", beside("other")), "the etcd prefix is in use"),
        ("coordinator --etcd-prefix elsewhere".into(), "another cluster"),
    ];
    for (mut role, words) in strangers.map(|(line, words)| (stage.cluster.role(&line), words)) {
        let ended = role.process.wait();
        assert_eq!(ended.code, Some(1), "{}", ended.log);
        assert!(ended.log.contains(words) && ended.log.contains(world), "{}", ended.log);
    }
    let after = stage.status();
    assert_eq!((list(&after, "nodes").len(), &after["resumed_from"]), (1, &before["resumed_from"]));
    stage.finish(audience);
}
