use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use gamegrid_coordinator::{AdminClient, AdminError, Error, render_status};
use metrics_exporter_prometheus::PrometheusBuilder;

use crate::rig::{Rig, soon, until};

#[tokio::test]
async fn an_operator_stops_starts_and_drains() {
    let rig = Rig::new();
    let coordinator = rig.coordinator(|_| {}).await;
    rig.node("al\u{1b}pha").await;
    soon(coordinator.handle.running()).await.unwrap();
    assert!(coordinator.handle.ready());
    let client = coordinator.client(None);

    let saved = soon(client.stop()).await.unwrap();
    let overview = rig.store.overview().unwrap();
    assert_eq!((overview.zones.len(), overview.floor), (0, saved + 1));
    assert_eq!(client.status().await.unwrap().state, "stopped");

    client.start().await.unwrap();
    soon(coordinator.handle.running()).await.unwrap();
    assert!(matches!(client.drain("beta").await, Err(AdminError::Declined(_))));
    client.drain("al\u{1b}pha").await.unwrap();
    let status = client.status().await.unwrap();
    assert!(status.gvt > saved);
    let text = render_status(&status);
    assert!(text.contains("\nal\u{fffd}pha  1      1      draining\n"), "{text}");
}

#[tokio::test]
async fn a_standby_declines_until_the_leader_resigns() {
    let rig = Rig::new();
    let leader = rig.coordinator(|_| {}).await;
    rig.node("alpha").await;
    soon(leader.handle.running()).await.unwrap();
    let standby = rig.coordinator(|_| {}).await;
    until(async || standby.handle.ready()).await;
    let refusal = standby.client(None).status().await.unwrap_err().to_string();
    assert!(refusal.contains("is not the leader"), "{refusal}");
    let urls = format!("http://{},http://{}", standby.admin, leader.admin);
    let gvt = AdminClient::new(&urls, None).unwrap().status().await.unwrap().gvt;

    leader.stop.cancel();
    assert_eq!(soon(leader.handle.finished()).await, Ok(()));
    soon(standby.handle.running()).await.unwrap();
    assert!(standby.client(None).status().await.unwrap().resumed_from >= gvt);
    soon(standby.handle.stop_world()).await.unwrap();
    assert_eq!(rig.store.overview().unwrap().zones, []);
}

#[tokio::test]
async fn a_deposed_leader_campaigns_again_and_leaves_a_stopped_world_stopped() {
    let rig = Rig::new();
    let coordinator = rig.coordinator(|_| {}).await;
    rig.node("alpha").await;
    soon(coordinator.handle.running()).await.unwrap();
    let client = coordinator.client(None);
    soon(client.stop()).await.unwrap();

    let usurper = rig.store.lead().unwrap();
    until(async || rig.store.overview().unwrap().term > usurper).await;
    let has_node = async || client.status().await.is_ok_and(|it| it.gvt > 0 && it.nodes.len() == 1);
    until(has_node).await;
    assert_eq!(client.status().await.unwrap().state, "stopped");
}

#[tokio::test]
async fn another_build_is_refused_before_it_writes_anything() {
    let rig = Rig::new();
    let old = rig.coordinator(|_| {}).await;
    rig.node("alpha").await;
    soon(old.handle.running()).await.unwrap();
    let early = rig.coordinator(|config| config.build.binary = 2).await;
    let result = soon(early.handle.finished()).await;
    assert!(
        matches!(&result, Err(Error::Refused(why)) if why.contains("admin stop")),
        "{result:?}"
    );

    soon(old.handle.stop_world()).await.unwrap();
    old.stop.cancel();
    soon(old.handle.finished()).await.unwrap();
    let before = rig.store.overview().unwrap();
    let new = rig.coordinator(|config| {
        config.build.binary = 2;
        config.check_upgrade = Some(Arc::new(|old| Err(format!("not from {}", old.binary))));
    });
    let new = new.await;
    assert_eq!(soon(new.handle.running()).await, Err(Error::Refused("not from 1".into())));
    assert!(!new.handle.ready());
    assert_eq!(rig.store.overview().unwrap(), before);
}

#[tokio::test]
async fn a_standby_checks_a_world_that_ran_again_before_it_writes_anything() {
    let rig = Rig::new();
    let old = rig.coordinator(|_| {}).await;
    rig.node("alpha").await;
    soon(old.handle.running()).await.unwrap();
    soon(old.client(None).stop()).await.unwrap();
    let new = rig.coordinator(|config| {
        let checks = AtomicU32::new(0);
        config.build.binary = 2;
        config.check_upgrade = Some(Arc::new(move |_| match checks.fetch_add(1, Relaxed) {
            0 => Ok(Default::default()),
            _ => Err("no longer".into()),
        }));
    });
    let new = new.await;
    until(async || new.handle.ready()).await;

    old.client(None).start().await.unwrap();
    soon(old.handle.running()).await.unwrap();
    soon(old.client(None).stop()).await.unwrap();
    let term = rig.store.overview().unwrap().term;
    old.stop.cancel();
    assert_eq!(soon(new.handle.finished()).await, Err(Error::Refused("no longer".into())));
    assert_eq!(rig.store.overview().unwrap().term, term);
}

#[tokio::test]
async fn only_a_leader_exports_a_wish_for_nodes() {
    // The test's runtime has one thread, so this recorder hears this coordinator alone.
    let recorder = PrometheusBuilder::new().build_recorder();
    let _installed = metrics::set_default_local_recorder(&recorder);
    let exports = |line: &str| recorder.handle().render().lines().any(|it| it == line);
    let rig = Rig::new();
    let coordinator = rig.coordinator(|_| {}).await;
    rig.node("alpha").await;
    soon(coordinator.handle.running()).await.unwrap();
    for line in [
        "gamegrid_nodes_wanted 2",
        "gamegrid_zones 1",
        "gamegrid_coordinator_leader 1",
        "gamegrid_world_state{state=\"running\"} 1",
    ] {
        until(async || exports(line)).await;
    }
    coordinator.stop.cancel();
    soon(coordinator.handle.finished()).await.unwrap();
    assert!(exports("gamegrid_nodes_wanted 0") && exports("gamegrid_coordinator_leader 0"));
    assert!(exports("gamegrid_world_state{state=\"running\"} 0"));
}
