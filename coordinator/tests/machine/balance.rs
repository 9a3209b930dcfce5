use gamegrid_contract::{
    control::{Holdup, Order},
    layout::{MemberId, ZoneId},
};
use gamegrid_coordinator::Settings;
use gamegrid_world::Pos;

use crate::cluster::{Cluster, SECOND, row};

#[test]
fn crowds_split_the_world_over_the_nodes_and_it_merges_when_they_leave() {
    let mut cluster = Cluster::settled(4, 4);
    let mut holders = cluster.holders();
    holders.sort();
    assert_eq!(holders, [1, 2, 3, 4].map(MemberId));
    cluster.crowds.clear();
    cluster.run_until(|it| it.store.zones.len() == 1);
    assert_eq!((cluster.store.splits, cluster.store.merges), (3, 3));
}

#[test]
fn without_split_at_the_measured_load_decides() {
    let mut cluster = Cluster::with(2, Settings::default());
    cluster.crowds = row(2);
    cluster.run(10 * SECOND);
    assert_eq!(cluster.store.splits, 0);
    cluster.load_per_player = 0.005;
    cluster.run_until(|it| it.store.splits == 1);
}

#[test]
fn a_split_lies_ahead_asks_only_neighbors_and_keeps_the_larger_part_on_its_node() {
    let mut cluster = Cluster::settled(5, 4);
    let zones = cluster.machine.status().zones;
    cluster.crowds.push((Pos::new(5_000, 50_000), 80));
    cluster.run_until(|it| !it.proposals().is_empty());

    let proposal = cluster.proposals()[0];
    let change = &proposal.change;
    assert!((20..=22).contains(&(change.tick - cluster.executed)));
    assert_eq!(change.retired, [ZoneId(zones[0].id)]);
    let [larger, smaller] = change.created[..] else { panic!("{change:?}") };
    assert!(larger.rect.area() > smaller.rect.area());
    assert_eq!(format!("m{}", proposal.nodes[0].0), zones[0].node);
    assert_eq!(proposal.nodes[1], MemberId(5));
    let mut participants = change.participants.clone();
    participants.sort();
    assert_eq!(participants, [ZoneId(zones[0].id), ZoneId(zones[1].id), larger.id, smaller.id]);
}

#[test]
fn a_change_waits_until_the_tick_of_the_last_is_committed() {
    let mut cluster = Cluster::settled(3, 1);
    cluster.drain("m1");
    cluster.run_until(|it| it.proposals().len() == 1);
    assert_eq!(cluster.proposals()[0].nodes, [MemberId(2)]);
    cluster.drain("m2");
    cluster.run_until(|it| it.proposals().len() == 2);
    assert!(cluster.store.released >= cluster.proposals()[0].change.tick);
}

#[test]
fn while_commit_stands_only_overload_lets_a_split_go_ahead() {
    for holdup in [Holdup::Store, Holdup::Restoring, Holdup::Neighbor(ZoneId(9))] {
        let mut cluster = Cluster::settled(2, 1);
        cluster.commit_stands = true;
        cluster.run(2 * SECOND);
        (cluster.crowds, cluster.holdup) = (row(2), Some(holdup));
        cluster.run(5 * SECOND);
        assert_eq!(cluster.orders, []);
        cluster.holdup = Some(Holdup::Overload);
        cluster.run_until(|it| it.store.splits == 1);
    }
}

#[test]
fn zones_that_wait_for_each_other_still_split_while_commit_goes_on() {
    let mut cluster = Cluster::settled(2, 1);
    (cluster.crowds, cluster.holdup) = (row(2), Some(Holdup::Neighbor(ZoneId(9))));
    cluster.run_until(|it| it.store.splits == 1);
}

#[test]
fn undecided_changes_are_aborted_at_their_tick_and_retried_ever_later() {
    let mut cluster = Cluster::settled(2, 1);
    (cluster.crowds, cluster.zones_promise) = (row(2), false);
    cluster.run_until(|it| it.proposals().len() == 1);
    let mut waits = Vec::new();
    for attempt in 1..=3 {
        cluster.run_until(|it| matches!(it.orders.last(), Some(Order::Abort { .. })));
        assert!(cluster.proposals()[attempt - 1].change.tick.abs_diff(cluster.executed) <= 1);
        waits.push(cluster.run_until(|it| it.proposals().len() > attempt));
    }
    assert!(SECOND / 2 <= waits[0] && waits[0] < waits[1] && waits[1] < waits[2], "{waits:?}");
}

#[test]
fn a_drained_node_is_emptied_even_into_a_full_cluster() {
    let mut cluster = Cluster::settled(2, 2);
    assert!(!cluster.drain("m100"), "a gateway is not a node");
    assert!(cluster.drain("m2"));
    cluster.step();
    assert_eq!(cluster.directive().drain, [MemberId(2)]);
    assert_eq!(cluster.proposals().len(), 1);
    cluster.run_until(|it| it.holders() == [MemberId(1); 2]);
}

#[test]
fn the_last_node_keeps_its_zone_while_it_drains() {
    let mut cluster = Cluster::settled(1, 1);
    assert!(cluster.drain("m1"));
    cluster.run(5 * SECOND);
    assert_eq!(cluster.orders, []);
    cluster.members.insert(MemberId(2), Some(1));
    cluster.run_until(|it| it.holders() == [MemberId(2)]);
}

#[test]
fn the_wish_for_nodes_counts_unmet_load_spare_capacity_and_slots() {
    let mut cluster = Cluster::settled(1, 1);
    assert_eq!(cluster.machine.status().nodes_wanted, 2);
    cluster.crowds = row(4);
    cluster.run(3 * SECOND);
    assert_eq!((cluster.store.splits, cluster.machine.status().nodes_wanted), (0, 5));
    cluster.members.insert(MemberId(1), Some(4));
    cluster.run(10 * SECOND);
    assert_eq!((cluster.store.splits, cluster.machine.status().nodes_wanted), (3, 2));
}

#[test]
fn a_full_and_overloaded_cluster_refuses_logins_until_it_has_room() {
    let mut cluster = Cluster::settled(1, 1);
    cluster.load_per_player = 0.02;
    let wait = cluster.run_until(|it| it.directive().refuse_logins.is_some());
    assert!(wait >= cluster.settings.refuse_logins_after_micros);
    cluster.members.insert(MemberId(2), Some(1));
    cluster.run(SECOND);
    assert_eq!(cluster.directive().refuse_logins, None);
}
