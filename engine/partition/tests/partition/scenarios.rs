//! Whole workloads, and reports that are wrong.

use std::collections::BTreeMap;

use gamegrid_partition::{CellLoad, CellRect, DryRun, LeafId, MAX_DEPTH, Planner, Settings, Tree};

use crate::cluster::{Cluster, Random, WORLD};

#[test]
fn five_hundred_players_at_a_few_spots_fill_four_slots() {
    for seed in 0..300 {
        for arrivals_per_call in [500, 25, 5] {
            let mut random = Random(seed);
            let count = random.within(4, 6) as usize;
            let spots = spots(&mut random, count);
            let radius = random.within(1, 4);
            let mut cluster = Cluster::new(WORLD, Settings::new(150.0, 2), 4);
            for player in 0..500 {
                cluster.cells.push(random.player(WORLD, spots[player % count], radius));
                if player % arrivals_per_call == 0 {
                    cluster.run(500);
                }
            }
            cluster.run(2_000);
            assert_eq!(cluster.tree.len(), 4, "seed {seed}, {arrivals_per_call} at a time");
        }
    }
}

#[test]
fn a_load_that_wavers_around_the_threshold_splits_once() {
    let mut random = Random(7);
    let mut cluster = Cluster::new(WORLD, Settings::new(0.7, 2), 8);
    let mut plans = 0;
    for _ in 0..1_000 {
        let load = f64::from(random.within(25, 45)) / 100.0;
        cluster.cells = [4, 27].map(|x| CellLoad::new(x, 9, load)).to_vec();
        plans += cluster.run(500).len();
    }
    assert_eq!((plans, cluster.tree.len()), (1, 2));
}

#[test]
fn a_steady_rise_asks_for_slots_ahead_and_a_jump_or_noise_does_not() {
    let most_wanted = |load_at: &mut dyn FnMut(i32) -> i32| {
        let mut cluster = Cluster::new(WORLD, Settings::new(150.0, 2), 1);
        let wanted = |call| {
            cluster.now_ms += 100;
            cluster.cells = vec![CellLoad::new(9, 9, load_at(call).into())];
            cluster.apply().slots_wanted
        };
        (0..100).map(wanted).max()
    };
    let mut random = Random(5);
    assert_eq!(most_wanted(&mut |call| 1 + call), Some(4), "10 a second fill two more in 30 s");
    assert_eq!(most_wanted(&mut |call| if call < 50 { 1 } else { 100 }), Some(2));
    assert_eq!(most_wanted(&mut |_| random.within(96, 105)), Some(2));
}

#[test]
fn a_marching_crowd_leaves_no_trail_of_zones() {
    let bounds = CellRect { x0: 0, y0: 0, x1: 400, y1: 32 };
    let mut random = Random(3);
    let mut cluster = Cluster::new(bounds, Settings::new(150.0, 2), 64);
    cluster.cells.extend((0..600).map(|_| random.player(bounds, (16, 16), 15)));
    for _ in 0..360 {
        cluster.cells.iter_mut().for_each(|cell| cell.x += 1);
        cluster.run(2_000);
        assert!((4..=10).contains(&cluster.tree.len()), "{:?}", cluster.tree);
    }
}

#[test]
fn a_dry_run_counts_the_load_that_changes_server() {
    let crowds = |near, far| [(2, near), (12, far)].map(|(x, load)| CellLoad::new(x, 9, load));
    let mut run = DryRun::new(WORLD, Settings::new(100.0, 2));
    assert_eq!(run.step(0, crowds(50.0, 70.0)), None);
    assert_eq!(run.step(1_000, crowds(50.0, 70.0)), Some(50.0));
    assert_eq!(Vec::from_iter(run.zones().map(|(_, server)| server)), [1, 0]);
    assert_eq!(run.step(2_000, crowds(5.0, 7.0)), None);
    assert_eq!(run.step(5_000, crowds(5.0, 7.0)), Some(5.0));
    assert_eq!(Vec::from_iter(run.zones()), [(WORLD, 0)]);
}

#[test]
fn the_deepest_tree_still_fits_in_json() {
    let bounds = CellRect { x0: 0, y0: 0, x1: 1_000, y1: 8 };
    let mut cluster = Cluster::new(bounds, Settings::new(100.0, 2), 100);
    for index in 0..80 {
        cluster.cells.push(CellLoad::new(10 * index, 4, 90.0));
        cluster.run(1_500);
    }
    assert_eq!(cluster.tree.len(), MAX_DEPTH + 1);
    let text = serde_json::to_string(&cluster.tree.shape()).unwrap();
    assert_eq!(Tree::from_shape(&serde_json::from_str(&text).unwrap()), Ok(cluster.tree));
}

#[test]
fn impossible_cells_and_unknown_leaves_are_ignored() {
    let good = [4, 27].map(|x| CellLoad::new(x, 9, 60.0));
    let bad = [f64::NAN, f64::INFINITY, -500.0].map(|load| CellLoad::new(9, 9, load));
    let outside = [CellLoad::new(32, -1, 500.0)];
    let outcome = |loads: BTreeMap<LeafId, Vec<CellLoad>>| {
        let mut planner = Planner::new(Settings { split_after_ms: 0, ..Settings::new(100.0, 2) });
        planner.plan(0, &Tree::new(WORLD, LeafId(1)), &loads, 8, LeafId(2))
    };
    let clean = outcome([(LeafId(1), good.to_vec())].into());
    let noisy = [(LeafId(1), [&good[..], &bad, &outside].concat()), (LeafId(9), good.to_vec())];
    assert!(clean.plan.is_some());
    assert_eq!(outcome(noisy.into()), clean);
}

/// Random spots, at least five cells apart.
fn spots(random: &mut Random, count: usize) -> Vec<(i32, i32)> {
    let mut spots: Vec<(i32, i32)> = Vec::new();
    while spots.len() < count {
        let (x, y) = (random.within(2, 30), random.within(2, 30));
        if spots.iter().all(|spot| (spot.0 - x).abs().max((spot.1 - y).abs()) >= 5) {
            spots.push((x, y));
        }
    }
    spots
}
