//! Random histories. [`Cluster`] checks the tree and the plan after every change.

use gamegrid_partition::{CellLoad, CellRect, LeafId, Settings};

use crate::cluster::{Cluster, Random, assert_sound};

#[test]
fn the_list_and_the_tree_agree_through_any_history() {
    let (mut splits, mut merges, mut shifts) = (0, 0, 0);
    for seed in 0..100 {
        let mut random = Random(seed);
        let mut cluster = random_cluster(&mut random);
        for _ in 0..30 {
            add_crowd(&mut cluster, &mut random);
            cluster.slots = random.within(0, 30) as usize;
            let leaves: Vec<_> = cluster.tree.leaves().collect();
            let chosen = leaves[random.within(0, leaves.len() as i32) as usize].id;
            cluster.silent.clear();
            match random.within(0, 4) {
                0 => cluster.silent.extend([chosen]),
                1 => drop(cluster.propose()),
                2 => {
                    cluster.tree.renew(chosen, LeafId(cluster.next_id));
                    cluster.next_id += 1;
                    assert_eq!(cluster.tree.leaf(chosen), None);
                    assert_sound(&cluster.tree);
                }
                _ => {}
            }
            for plan in cluster.run(random.within(500, 5_000) as u64) {
                splits += plan.splits;
                merges += plan.merges;
                shifts += plan.shifts;
            }
        }
    }
    assert!(splits.min(merges).min(shifts) > 100, "{splits}, {merges}, {shifts}");
}

#[test]
fn a_steady_load_comes_to_rest_and_an_empty_world_to_one_leaf() {
    for seed in 0..200 {
        let mut random = Random(seed);
        let mut cluster = random_cluster(&mut random);
        for _ in 0..10 {
            add_crowd(&mut cluster, &mut random);
            cluster.run(2_000);
        }
        cluster.run(15_000);
        assert_eq!(cluster.run(20_000), [], "seed {seed}");
        assert!(cluster.tree.len() > 1, "seed {seed}");

        cluster.cells.clear();
        cluster.run(3_500);
        assert_eq!(cluster.tree.len(), 1, "seed {seed}");
    }
}

#[test]
fn the_list_can_be_walked_from_both_ends_at_once() {
    let mut random = Random(1);
    let mut cluster = random_cluster(&mut random);
    (0..5).for_each(|_| add_crowd(&mut cluster, &mut random));
    cluster.run(2_000);
    let all: Vec<_> = cluster.tree.leaves().collect();
    assert!(all.len() > 2);
    for from_front in 0..=all.len() {
        let mut walk = cluster.tree.leaves();
        let front: Vec<_> = walk.by_ref().take(from_front).collect();
        let mut back: Vec<_> = walk.rev().collect();
        back.reverse();
        assert_eq!([front, back].concat(), all);
    }
}

#[test]
fn the_widest_world_splits_and_merges() {
    let bounds = CellRect { x0: i32::MIN, y0: i32::MIN, x1: i32::MAX, y1: i32::MAX };
    let mut cluster = Cluster::new(bounds, Settings::new(100.0, 2), 9);
    for x in [i32::MIN, 0, i32::MAX - 1] {
        let column = [i32::MIN, 0, i32::MAX - 1].map(|y| CellLoad::new(x, y, 90.0));
        cluster.cells.extend(column);
    }
    cluster.run(2_000);
    assert_eq!(cluster.tree.len(), 9);
    cluster.cells.clear();
    cluster.run(3_500);
    assert_eq!(cluster.tree.len(), 1);
}

fn random_cluster(random: &mut Random) -> Cluster {
    let (x0, y0) = (random.within(-50, 50), random.within(-50, 50));
    let bounds =
        CellRect { x0, y0, x1: x0 + random.within(24, 80), y1: y0 + random.within(24, 80) };
    let settings = Settings::new(40.0, random.within(0, 4));
    Cluster::new(bounds, settings, random.within(2, 30) as usize)
}

/// Adds a crowd, and lets the oldest players go.
fn add_crowd(cluster: &mut Cluster, random: &mut Random) {
    let bounds = cluster.tree.bounds();
    let spot = (random.within(bounds.x0, bounds.x1), random.within(bounds.y0, bounds.y1));
    let (radius, players) = (random.within(0, 15), random.within(20, 150));
    cluster.cells.extend((0..players).map(|_| random.player(bounds, spot, radius)));
    let leaving = cluster.cells.len().saturating_sub(400);
    cluster.cells.drain(..leaving);
}
