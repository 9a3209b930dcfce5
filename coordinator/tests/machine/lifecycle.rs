use gamegrid_contract::{
    control::Order,
    layout::{MemberId, ZoneGeometry},
};
use gamegrid_coordinator::{EventKind, Halt, Settings, WorldState};

use crate::cluster::{Cluster, SECOND, row};

#[test]
fn a_new_world_starts_as_one_zone_once_there_is_a_node() {
    let mut cluster = Cluster::new(0);
    cluster.run(3 * SECOND);
    assert_eq!(cluster.orders, []);
    assert_eq!(cluster.machine.state(), WorldState::Starting);
    assert!(!cluster.directive().stopped);

    cluster.members.insert(MemberId(1), Some(1));
    cluster.run(SECOND);
    let [Order::Start { proposal, .. }] = &cluster.orders[..] else {
        panic!("{:?}", cluster.orders)
    };
    let [span] = proposal.change.created[..] else { panic!("{proposal:?}") };
    assert_eq!((span.born, span.rect), (1, cluster.build.rules.extent()));
    assert_eq!(cluster.machine.state(), WorldState::Running);
}

#[test]
fn the_start_waits_for_expected_nodes_and_no_longer() {
    let mut cluster = Cluster::with(1, Settings { expected_nodes: Some(2), ..Settings::default() });
    cluster.run(SECOND / 2);
    assert_eq!(cluster.orders, []);
    cluster.members.insert(MemberId(2), Some(1));
    assert!(cluster.run_until(|it| !it.orders.is_empty()) <= SECOND / 10);
}

#[test]
fn a_stopped_world_stays_stopped_until_it_is_started() {
    let mut cluster = stopped(Cluster::settled(2, 2));
    cluster.run(5 * SECOND);
    assert!(cluster.directive().stopped && cluster.store.zones.is_empty());

    let floor = cluster.store.floor;
    cluster.machine.start();
    cluster.run_until(|it| it.machine.state() == WorldState::Running);
    assert!(!cluster.directive().stopped);
    assert!(cluster.store.zones.iter().all(|row| row.placement.span.born == floor));
}

#[test]
fn a_standby_from_before_the_stop_leaves_the_world_stopped() {
    let cluster = Cluster::settled(1, 1);
    let first_change = cluster.store.latest_change.as_ref().unwrap().id;
    let mut cluster = stopped(cluster);
    cluster.take_over();
    cluster.machine.running_since_change(first_change);
    cluster.run(5 * SECOND);
    assert_eq!(cluster.machine.state(), WorldState::Stopped);
}

#[test]
fn a_new_process_starts_the_stored_tree_with_fresh_ids_on_fewer_nodes() {
    let cluster = Cluster::settled(3, 3);
    let before = cluster.machine.status().zones;
    let mut cluster = stopped(cluster);
    cluster.members.retain(|id, _| id.0 != 2 && id.0 != 3);
    cluster.take_over();
    cluster.run_until(|it| it.machine.state() == WorldState::Running);

    let status = cluster.machine.status();
    assert_eq!(status.zones.len(), 3);
    for (new, old) in status.zones.iter().zip(&before) {
        assert!(new.rect == old.rect && new.node == "m1");
        assert!(before.iter().all(|old| old.id < new.id));
    }
    assert!(status.resumed_from > 200);
}

#[test]
fn a_stopped_world_of_another_size_starts_as_one_zone() {
    let mut cluster = stopped(Cluster::settled(2, 2));
    cluster.build.rules.width *= 2;
    cluster.take_over();
    cluster.run_until(|it| !it.store.zones.is_empty());
    let [row] = cluster.store.zones[..] else { panic!("{:?}", cluster.store.zones) };
    assert_eq!(row.placement.span.rect, cluster.build.rules.extent());
}

#[test]
fn a_process_that_starts_during_a_stop_finishes_it_and_starts_again() {
    let mut cluster = Cluster::settled(1, 1);
    cluster.machine.stop();
    cluster.run_until(|it| it.store.zones[0].placement.span.until.is_some());
    cluster.take_over();
    cluster.run_until(|it| it.machine.state() == WorldState::Running);
    assert!(matches!(cluster.orders[..], [Order::Propose(_), Order::Start { .. }]));
}

#[test]
fn a_stop_at_any_moment_of_a_start_and_a_split_ends_with_no_zones() {
    let mut after_a_split = 0;
    for moment in (0..4 * SECOND).step_by(30_000) {
        let mut cluster = Cluster::new(2);
        cluster.crowds = row(2);
        cluster.run(moment);
        let mut cluster = stopped(cluster);
        cluster.run(SECOND);
        assert!(cluster.store.zones.is_empty(), "stopped at {moment}");
        after_a_split += cluster.store.splits;
    }
    assert!(after_a_split > 0);
}

#[test]
fn an_aborted_stop_is_tried_again() {
    let mut cluster = Cluster::settled(1, 1);
    cluster.zones_promise = false;
    cluster.machine.stop();
    cluster.run_until(|it| matches!(it.orders.last(), Some(Order::Abort { .. })));
    cluster.step();
    assert_eq!(cluster.machine.state(), WorldState::Stopping);
    cluster.zones_promise = true;
    cluster.run_until(|it| it.machine.is_stopped());
    assert_eq!(cluster.proposals().len(), 2);
}

#[test]
fn an_unstopped_world_refuses_other_rules_assets_and_binaries() {
    let edits: [(fn(&mut Cluster), _); 3] = [
        (|it| it.build.rules.reach += 1, "other rules"),
        (|it| it.build.assets += 1, "other assets"),
        (|it| it.build.binary += 1, "another build"),
    ];
    for (edit, cause) in edits {
        let mut cluster = Cluster::settled(1, 1);
        edit(&mut cluster);
        let reason = refusal(cluster);
        assert!(reason.contains(cause) && reason.contains("admin stop"), "{reason}");
    }
}

#[test]
fn another_binary_alone_can_be_allowed_with_a_warning() {
    let mut cluster = Cluster::settled(1, 1);
    cluster.build.binary += 1;
    cluster.settings.allow_other_binary = true;
    cluster.take_over();
    cluster.run_until(|it| it.machine.state() == WorldState::Running);
    assert_eq!(cluster.machine.events().filter(|it| it.kind == EventKind::Warning).count(), 1);
    assert_eq!(cluster.store.build.as_ref(), Some(&cluster.build));

    cluster.build.assets += 1;
    assert!(refusal(cluster).contains("other assets"));
}

#[test]
fn another_game_is_refused_even_when_the_world_is_stopped() {
    let mut cluster = stopped(Cluster::settled(1, 1));
    cluster.build.rules.name = "chess".into();
    assert!(refusal(cluster).contains("belongs to the game \"test\""));
}

#[test]
fn a_damaged_tree_is_refused() {
    let mut cluster = Cluster::settled(1, 1);
    cluster.store.tree = vec![9].into();
    assert!(refusal(cluster).contains("damaged"));
}

fn stopped(mut cluster: Cluster) -> Cluster {
    cluster.machine.stop();
    cluster.run_until(|it| it.machine.is_stopped());
    assert!(cluster.store.zones.is_empty());
    cluster
}

/// Why a new coordinator refuses the world, which it must neither write to nor direct.
fn refusal(mut cluster: Cluster) -> String {
    let before = (cluster.orders.len(), cluster.directives.len());
    cluster.take_over();
    cluster.run(3 * SECOND);
    assert_eq!((cluster.orders.len(), cluster.directives.len()), before);
    match cluster.machine.halt() {
        Some(Halt::Refused(reason)) => reason.clone(),
        other => panic!("{other:?}"),
    }
}
