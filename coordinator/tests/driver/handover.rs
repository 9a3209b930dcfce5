use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::SeqCst},
};

use gamegrid_contract::control::{Build, Relocation};
use gamegrid_coordinator::{Error, UpgradeCheck};
use gamegrid_world::{Key, Pos};

use crate::rig::{Rig, Running, soon, until};

async fn coordinator(rig: &Rig, binary: u64, check: Option<UpgradeCheck>) -> Running {
    rig.coordinator(|config| {
        (config.build, config.check_upgrade) = (build(rig, binary), check);
        (config.settings.handover, config.settings.forward_admin) = (true, true);
        config.admin_token = Some(TOKEN.into());
    })
    .await
}

const TOKEN: &str = "sesame";
/// A build whose world is narrower, which takes a stop.
const NARROW: u64 = 3;

fn build(rig: &Rig, binary: u64) -> Build {
    let mut build = Build { binary, ..rig.build.clone() };
    build.rules.width -= u32::from(binary == NARROW);
    build
}

async fn running_world() -> (Rig, Running) {
    let rig = Rig::new();
    let old = coordinator(&rig, 1, None).await;
    rig.patient_node("one", build(&rig, 1));
    soon(old.handle.running()).await.unwrap();
    (rig, old)
}

/// The build that runs the world, and how many layout changes it has seen.
fn standing(rig: &Rig) -> (u64, u64) {
    let overview = rig.store.overview().unwrap();
    (overview.build.unwrap().binary, overview.latest_change.unwrap().id)
}

async fn runs_on(coordinator: &Running, node: &str) {
    until(async || {
        let status = coordinator.client(Some(TOKEN)).status().await;
        status.is_ok_and(|it| it.state == "running" && it.zones.iter().all(|it| it.node == node))
    })
    .await;
}

#[tokio::test]
async fn the_world_goes_to_a_new_build_when_the_old_leader_leaves_and_back_again() {
    let (rig, old) = running_world().await;
    let new = coordinator(&rig, 2, None).await;
    runs_on(&new, "one").await;
    assert!(!new.handle.ready(), "it has no node yet");
    rig.patient_node("two", build(&rig, 2));
    until(async || new.handle.ready()).await;
    assert_eq!(standing(&rig), (1, 1));

    old.stop.cancel();
    runs_on(&new, "two").await;
    assert_eq!(standing(&rig), (2, 2), "one change, and no stop");

    let back = coordinator(&rig, 1, None).await;
    until(async || back.handle.ready()).await;
    new.stop.cancel();
    runs_on(&back, "one").await;
    assert_eq!(standing(&rig), (1, 3));
}

#[tokio::test]
async fn a_handover_moves_the_entities_that_the_new_build_relocates() {
    let (rig, old) = running_world().await;
    let (key, to) = (Key::new("ada").unwrap(), Pos::new(7, 7));
    rig.store.send(&key, "hello", 0).unwrap();
    let relocation = Relocation { id: key.id(), key: Some(key.clone()), to };
    let new =
        coordinator(&rig, NARROW, Some(Arc::new(move |_| Ok(vec![relocation.clone()])))).await;
    rig.patient_node("two", build(&rig, NARROW));
    until(async || new.handle.ready()).await;
    let place = || rig.store.key(&key).unwrap().unwrap().pos;
    assert_ne!(place(), to);
    old.stop.cancel();
    runs_on(&new, "two").await;
    assert_eq!(place(), to);
}

#[tokio::test]
async fn the_same_build_takes_the_lead_with_no_stop() {
    let (rig, old) = running_world().await;
    let new = coordinator(&rig, 1, None).await;
    until(async || new.handle.ready()).await;
    old.stop.cancel();
    soon(new.handle.running()).await.unwrap();
    assert_eq!(standing(&rig), (1, 1));
}

#[tokio::test]
async fn a_build_that_cannot_read_the_world_never_stops_it() {
    let (rig, _old) = running_world().await;
    rig.patient_node("two", build(&rig, 2));
    let new = coordinator(&rig, 2, Some(Arc::new(|_| Err("unreadable".into())))).await;
    assert_eq!(soon(new.handle.finished()).await, Err(Error::Refused("unreadable".into())));
    assert_eq!(standing(&rig), (1, 1));
}

#[tokio::test]
async fn a_store_that_is_away_during_the_check_is_waited_for() {
    let (rig, _old) = running_world().await;
    rig.patient_node("two", build(&rig, 2));
    let (runs, away) = (AtomicU32::new(0), gamegrid_store::Error::Unavailable("failover".into()));
    let check = move |_: &_| match runs.fetch_add(1, SeqCst) {
        0 => Err(away.to_string()),
        _ => Ok(Vec::new()),
    };
    let new = coordinator(&rig, 2, Some(Arc::new(check))).await;
    until(async || new.handle.ready()).await;
}

#[tokio::test]
async fn a_world_that_proves_unreadable_once_saved_goes_on_with_the_old_nodes() {
    let (rig, old) = running_world().await;
    rig.patient_node("two", build(&rig, NARROW));
    let (store, refusals) = (rig.store.clone(), Arc::new(AtomicU32::new(0)));
    let counted = refusals.clone();
    let check = Arc::new(move |_: &_| {
        let is_saved = store.overview().unwrap().zones.is_empty();
        counted.fetch_add(is_saved.into(), SeqCst);
        if is_saved { Err("unreadable".into()) } else { Ok(Vec::new()) }
    });
    let new = coordinator(&rig, NARROW, Some(check)).await;
    until(async || new.handle.ready()).await;
    old.stop.cancel();
    until(async || standing(&rig) == (1, 3)).await;
    runs_on(&new, "one").await;
    assert_eq!(refusals.load(SeqCst), 1);
}

#[tokio::test]
async fn a_standby_that_forwards_still_asks_for_the_token() {
    let (rig, _leader) = running_world().await;
    let standby = coordinator(&rig, 1, None).await;
    let view = "GET /console/view.json";
    assert!(standby.http(view, "host: ops.test\r\n").await.starts_with("HTTP/1.1 401"));
    let answer = standby.http(view, "host: ops.test\r\nauthorization: Bearer sesame\r\n").await;
    assert!(answer.contains("\"game\":\"test\""), "{answer}");
    soon(standby.client(Some(TOKEN)).stop()).await.unwrap();
    assert_eq!(rig.store.overview().unwrap().zones, []);
}
