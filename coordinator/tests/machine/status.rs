use gamegrid_contract::{control::Holdup, layout::MemberId};
use serde_json::json;

use crate::cluster::{Cluster, SECOND, row};

#[test]
fn players_are_counted_once_at_every_moment_of_splits_merges_and_moves() {
    let mut cluster = Cluster::settled(4, 1);
    let mut run = |crowds: usize, size: u32, drain: &str| {
        cluster.crowds = row(crowds).into_iter().map(|(pos, _)| (pos, size)).collect();
        cluster.drain(drain);
        cluster.run(SECOND / 5);
        let players = u64::from(size) * crowds as u64;
        for _ in 0..800 {
            cluster.step();
            let status = cluster.machine.status();
            assert_eq!((status.players, status.entities), (players, 2 * players));
            assert_eq!(status.zones.iter().map(|zone| zone.players).sum::<u64>(), players);
        }
        cluster.machine.status().zones.len()
    };
    assert_eq!([run(3, 80, ""), run(3, 80, "m1"), run(3, 10, "")], [3, 3, 1]);
}

#[test]
fn totals_count_each_incarnation_once_and_no_zombie() {
    let mut cluster = Cluster::settled(2, 1);
    let crossings = |cluster: &Cluster| cluster.machine.status().totals.unwrap().crossings;
    let early = cluster.report(MemberId(1));
    cluster.counters.crossings = 50;
    cluster.run(SECOND);
    cluster.machine.handle_report(cluster.now, early, Default::default());
    assert_eq!(crossings(&cluster), 50);

    let zombie = cluster.report(MemberId(1));
    cluster.kill(MemberId(1));
    cluster.counters.crossings = 7;
    cluster.run(SECOND);
    cluster.machine.handle_report(cluster.now, zombie, Default::default());
    assert_eq!(crossings(&cluster), 57);
}

#[test]
fn the_status_says_who_holds_up_commit_and_why() {
    let mut cluster = Cluster::settled(1, 1);
    assert_eq!(cluster.machine.status().holdups, [""; 0]);
    cluster.store_away = true;
    cluster.holdup = Some(Holdup::Step { entity: "c0ffee".into(), millis: 2_500 });
    cluster.run(3 * SECOND + SECOND / 2);
    let status = cluster.machine.status();
    assert_eq!(status.state, "paused");
    assert_eq!(
        status.holdups,
        [
            "the store has not answered the coordinator for 3 s",
            "zone 1 on node \"m1\" hangs in game code: the step of entity c0ffee has run for 2500 ms"
        ]
    );
}

#[test]
fn the_json_has_the_documented_fields_as_numbers() {
    let cluster = Cluster::settled(1, 1);
    let json = serde_json::to_value(cluster.machine.status()).unwrap();
    for field in ["tick", "gvt", "resumed_from", "players", "entities", "nodes_wanted"] {
        assert!(json[field].is_u64(), "{field}");
    }
    for field in ["splits", "merges", "crossings", "rollbacks", "failovers", "skipped_ticks"] {
        assert!(json["totals"][field].is_u64(), "{field}");
    }
    assert_eq!(
        json["nodes"],
        json!([{ "name": "m1", "slots": 1, "draining": false, "drained": false }])
    );
    let rect = json!({ "x0": 0, "y0": 0, "x1": 65_536, "y1": 65_536 });
    assert_eq!(
        json["zones"],
        json!([{ "id": 1, "node": "m1", "rect": rect, "players": 80, "entities": 160, "load": 0.08 }])
    );
}

#[test]
fn dots_are_asked_for_only_while_somebody_watches() {
    let mut cluster = Cluster::settled(1, 1);
    assert!(!cluster.directive().want_dots);
    cluster.machine.watch(cluster.now);
    cluster.step();
    assert!(cluster.directive().want_dots);
    cluster.run(cluster.settings.dots_micros);
    assert!(!cluster.directive().want_dots);
}
