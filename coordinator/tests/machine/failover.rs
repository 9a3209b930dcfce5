use gamegrid_contract::{control::Order, layout::MemberId};
use gamegrid_coordinator::Halt;

use crate::cluster::{Cluster, GATEWAY, SECOND, row};

#[test]
fn a_broken_stream_moves_the_zone_to_the_idle_node_at_once() {
    let mut cluster = Cluster::settled(3, 2);
    cluster.kill(MemberId(1));
    assert!(cluster.run_until(|it| !it.orders.is_empty()) <= 20_000);
    cluster.run(5 * SECOND);
    assert!(matches!(
        cluster.orders[..],
        [Order::Assign { incarnation: 1, node: MemberId(3), .. }]
    ));
    assert_eq!(cluster.machine.status().totals.unwrap().failovers, 1);
}

#[test]
fn a_silent_node_is_replaced_by_overfilling_and_gets_a_zone_when_it_is_back() {
    let mut cluster = Cluster::settled(2, 2);
    cluster.members.remove(&MemberId(2));
    let wait = cluster.run_until(|it| it.holders() == [MemberId(1); 2]);
    assert!((SECOND..=SECOND + SECOND / 10).contains(&wait), "{wait}");
    cluster.run(SECOND);
    assert!(cluster.machine.status().nodes_wanted >= 2);

    cluster.members.insert(MemberId(2), Some(1));
    cluster.run_until(|it| it.holders() == [MemberId(1), MemberId(2)]);
}

#[test]
fn a_retired_zone_that_is_still_listed_fails_over_too() {
    let mut cluster = Cluster::settled(2, 1);
    cluster.drain("m1");
    cluster.run_until(|it| it.store.zones[0].placement.span.until.is_some());
    let retired = cluster.store.zones[0].placement.span.id;
    cluster.kill(MemberId(1));
    cluster.run(SECOND / 10);
    let assign = Order::Assign { zone: retired, incarnation: 1, node: MemberId(2) };
    assert_eq!(cluster.orders.last(), Some(&assign));
}

#[test]
fn a_change_that_loses_a_new_zones_node_is_aborted() {
    let mut cluster = Cluster::settled(2, 1);
    (cluster.crowds, cluster.zones_promise) = (row(2), false);
    cluster.run_until(|it| it.holders().contains(&MemberId(2)));
    cluster.kill(MemberId(2));
    cluster.run(SECOND / 10);
    assert!(matches!(cluster.orders[..], [Order::Propose(_), Order::Abort { .. }]));
}

#[test]
fn a_new_leader_directs_only_once_it_knows_every_running_member() {
    for late in [MemberId(2), GATEWAY] {
        let mut cluster = Cluster::settled(2, 2);
        let slots = cluster.members.remove(&late).unwrap();
        cluster.take_over();
        cluster.run(SECOND + SECOND / 2);
        assert_eq!(cluster.directive().serial.0, 1);
        cluster.members.insert(late, slots);
        assert!(cluster.run_until(|it| it.directive().serial.0 == 2) <= SECOND / 10);
        assert_eq!(cluster.directive().members.len(), 3);
        cluster.run(5 * SECOND);
        assert_eq!(cluster.orders, []);
    }
}

#[test]
fn a_node_that_misses_the_roll_call_is_replaced() {
    let mut cluster = Cluster::settled(3, 2);
    cluster.members.remove(&MemberId(2));
    cluster.take_over();
    assert_eq!(cluster.run_until(|it| !it.orders.is_empty()), cluster.settings.roll_call_micros);
    assert!(matches!(cluster.orders[..], [Order::Assign { node: MemberId(3), .. }]));
}

#[test]
fn a_node_that_died_with_the_leader_is_replaced_without_waiting_out_the_roll_call() {
    for zones in [1, 2] {
        let mut cluster = Cluster::settled(3, zones);
        let node = cluster.holders()[0];
        cluster.kill(node);
        cluster.take_over();
        let wait = cluster.run_until(|it| {
            it.directive().serial.0 == 2 && it.directive().zones.iter().all(|it| it.node != node)
        });
        assert!(wait <= SECOND / 2, "{wait}");
        assert!(matches!(cluster.orders[..], [Order::Assign { .. }]));
    }
}

#[test]
fn a_leader_that_was_frozen_kills_only_those_that_stay_silent() {
    let mut cluster = Cluster::settled(4, 2);
    cluster.freeze_coordinator(20 * SECOND);
    // The idle node 3 is heard first, and could take every zone.
    let members = cluster.members.clone();
    [1, 2, 4, GATEWAY.0].into_iter().for_each(|id| cluster.kill(MemberId(id)));
    cluster.run(SECOND);
    cluster.members = members;
    cluster.members.remove(&MemberId(2));
    assert_eq!(cluster.orders, []);
    cluster.run(2 * SECOND);
    assert!(matches!(cluster.orders[..], [Order::Assign { .. }]));
    assert!(cluster.holders().contains(&MemberId(1)));
}

#[test]
fn a_gateway_is_reaped_only_after_it_has_been_dead_for_the_whole_grace() {
    let mut cluster = Cluster::settled(1, 1);
    cluster.kill(GATEWAY);
    cluster.run(10 * SECOND);
    assert!(cluster.directive().members.iter().any(|it| it.member == GATEWAY));
    cluster.members.insert(GATEWAY, None);
    cluster.run(SECOND);
    cluster.kill(GATEWAY);
    assert!(cluster.run_until(|it| !it.orders.is_empty()) >= cluster.settings.reap_micros);
    cluster.run(SECOND);
    assert_eq!(cluster.orders, [Order::Reap { gateway: GATEWAY }]);
}

#[test]
fn while_the_store_is_away_directives_go_on_and_no_order_is_doubled() {
    let mut cluster = Cluster::settled(2, 1);
    cluster.run(SECOND / 20);
    cluster.store_away = true;
    cluster.kill(MemberId(1));
    cluster.run(SECOND / 10);
    cluster.directives.clear();
    cluster.run(20 * SECOND);
    assert!(cluster.directives.windows(2).all(|pair| {
        pair[0].serial < pair[1].serial && pair[1].sent - pair[0].sent <= SECOND / 10
    }));
    assert!((200..250).contains(&cluster.directives.len()));
    cluster.store_away = false;
    cluster.run(SECOND);
    assert!(matches!(cluster.orders[..], [Order::Assign { .. }]));
}

#[test]
fn a_higher_term_deposes_and_silences_the_leader() {
    let mut cluster = Cluster::settled(2, 1);
    cluster.store.term += 1;
    cluster.run_until(|it| it.machine.halt() == Some(&Halt::Deposed));
    let directives = cluster.directives.len();
    cluster.kill(MemberId(1));
    cluster.run(3 * SECOND);
    assert_eq!((cluster.orders.len(), cluster.directives.len()), (0, directives));
}
