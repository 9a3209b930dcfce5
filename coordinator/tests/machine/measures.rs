use gamegrid_coordinator::Measures;
use gamegrid_world::Pos;

use crate::cluster::{Cluster, SECOND, row};

fn measures(cluster: &Cluster) -> Measures {
    cluster.machine.measures().unwrap()
}

#[test]
fn a_rebalance_moves_only_the_players_whose_node_changes() {
    let mut cluster = Cluster::settled(3, 1);
    assert_eq!(measures(&cluster), Measures { nodes_in_use: 1, ..Measures::default() });

    cluster.crowds = row(2);
    cluster.run(8 * SECOND);
    let split = measures(&cluster);
    assert_eq!((split.nodes_in_use, split.rebalances, split.moved_players), (2, 1, 80));

    cluster.drain("m1");
    cluster.run(8 * SECOND);
    let drained = measures(&cluster);
    assert_eq!((drained.nodes_in_use, drained.rebalances, drained.moved_players), (2, 2, 160));
}

#[test]
fn an_aborted_change_moves_nobody() {
    let mut cluster = Cluster::settled(2, 1);
    (cluster.crowds, cluster.zones_promise) = (row(2), false);
    cluster.run_until(|it| measures(it).aborted_changes == 1);
    assert_eq!((measures(&cluster).rebalances, measures(&cluster).moved_players), (0, 0));
}

#[test]
fn border_players_are_those_within_reach_of_another_node() {
    let mut cluster = Cluster::settled(2, 2);
    let cut = cluster.machine.status().zones[0].rect.unwrap().x1;
    let far = measures(&cluster).border_players;
    cluster.crowds.extend([(Pos::new(cut - 1, 9_000), 3), (Pos::new(cut, 9_000), 4)]);
    cluster.crowds.push((Pos::new(60_000, 9_000), 5));
    cluster.run(SECOND);
    assert_eq!(measures(&cluster).border_players, far + 7);
}
