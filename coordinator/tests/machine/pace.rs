use gamegrid_contract::layout::MemberId;

use crate::cluster::{Cluster, SECOND, TICK, row};

#[test]
fn the_anchor_stays_put_through_splits_and_merges() {
    let mut cluster = Cluster::settled(4, 1);
    let (anchor, executed) = (cluster.directive().anchor, cluster.executed);
    cluster.directives.clear();
    cluster.crowds = row(4);
    cluster.run(10 * SECOND);
    cluster.crowds.clear();
    cluster.run(10 * SECOND);
    assert_eq!((cluster.store.splits, cluster.store.merges), (3, 3));
    assert!(cluster.directives.iter().all(|directive| directive.anchor == anchor));
    assert_eq!(cluster.executed - executed, 400);
}

#[test]
fn a_takeover_keeps_the_pace_within_a_tick() {
    for phase in 0..10 {
        let mut cluster = Cluster::settled(2, 2);
        cluster.run(phase * 10_000);
        let before = cluster.directive().anchor;
        cluster.take_over();
        cluster.directives.drain(..cluster.directives.len() - 1);
        cluster.run(3 * SECOND);
        assert_eq!(cluster.directive().serial.0, 2);
        for directive in &cluster.directives {
            assert!(directive.anchor.due(1_000, TICK).abs_diff(before.due(1_000, TICK)) < TICK);
        }
    }
}

#[test]
fn with_no_zone_running_the_tick_after_the_sealed_one_stays_due() {
    let mut cluster = Cluster::settled(1, 1);
    cluster.kill(MemberId(1));
    cluster.take_over();
    cluster.run(30 * SECOND);
    let directive = cluster.directive();
    assert_eq!(directive.anchor.tick_at(directive.sent, TICK), cluster.store.zones[0].sealed + 1);
}

#[test]
fn the_ticks_that_a_lost_zone_had_not_sealed_are_due_at_once() {
    let mut cluster = Cluster::settled(1, 1);
    let executed = cluster.executed;
    cluster.kill(MemberId(1));
    cluster.run(5 * SECOND);
    let directive = cluster.directive();
    let (due, sealed) =
        (directive.anchor.tick_at(directive.sent, TICK), cluster.store.zones[0].sealed);
    assert!(sealed < executed && (executed + 1..=executed + 2).contains(&due), "{executed} {due}");
}

#[test]
fn after_a_pause_the_world_goes_on_without_racing() {
    let mut cluster = Cluster::settled(2, 2);
    cluster.store_away = true;
    cluster.run(20 * SECOND);
    cluster.store_away = false;
    let executed = cluster.executed;
    cluster.run(2 * SECOND);
    let ticks = cluster.executed - executed;
    assert!((40..=42 + cluster.settings.max_lag_ticks).contains(&ticks), "{ticks}");
}

#[test]
fn stale_reports_do_not_set_the_clock_of_a_thawed_leader_back() {
    let mut cluster = Cluster::settled(1, 1);
    let (stale, anchor) = (cluster.report(MemberId(1)), cluster.directive().anchor);
    cluster.store_away = true;
    cluster.step();
    cluster.freeze_coordinator(10 * SECOND);
    cluster.machine.handle_report(cluster.now, stale, Default::default());
    cluster.step();
    assert_eq!(cluster.directive().sent, cluster.now);
    assert_eq!(cluster.directive().anchor, anchor);
}
