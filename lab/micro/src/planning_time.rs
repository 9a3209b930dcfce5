//! Times one call of the planner on 1,024 leaves and a million players, each in a cell of its own.

use std::collections::BTreeMap;
use std::time::Instant;

use gamegrid_partition::{CellLoad, CellRect, LeafId, Planner, Settings, Tree};

const SIDE_CELLS: i32 = 1_024;
const LEAVES: usize = 1_024;
const RUNS: usize = 9;

pub fn run() {
    let bounds = CellRect { x0: 0, y0: 0, x1: SIDE_CELLS, y1: SIDE_CELLS };
    let settings = Settings {
        split_after_ms: 0,
        merge_after_ms: 0,
        repack_after_ms: 0,
        ..Settings::new(1_500.0, 2)
    };
    let seed = Tree::new(bounds, LeafId(0));
    let only_splits = Settings { retire: false, shift: false, ..settings.clone() };
    let grown = Planner::new(only_splits).plan(0, &seed, &loads(&seed, |_| 1.0), LEAVES, LeafId(1));
    let tree = grown.plan.expect("a million players overload one leaf").tree;
    assert_eq!(tree.len(), LEAVES);

    println!("{:<28} median ms  splits  merges  shifts", "load");
    let measure = |name: &str, slots: usize, load_per_cell: fn(u64) -> f64| {
        let loads = loads(&tree, load_per_cell);
        let mut planner = Planner::new(settings.clone());
        let mut runs = [(); RUNS].map(|()| {
            let start = Instant::now();
            let plan = planner.plan(0, &tree, &loads, slots, LeafId(10_000)).plan;
            (start.elapsed(), plan.map_or((0, 0, 0), |p| (p.splits, p.merges, p.shifts)))
        });
        runs.sort();
        let (median, (splits, merges, shifts)) = runs[RUNS / 2];
        let median_ms = median.as_secs_f64() * 1e3;
        println!("{name:<28} {median_ms:>9.1} {splits:>7} {merges:>7} {shifts:>7}");
    };
    measure("steady", LEAVES, |_| 1.0);
    measure("one leaf in ten overloaded", 2 * LEAVES, |id| if id % 10 == 0 { 1.6 } else { 0.9 });
    measure("every other leaf overloaded", 2 * LEAVES, |id| if id % 2 == 0 { 1.6 } else { 0.4 });
    measure("all overloaded", 2 * LEAVES, |_| 2.0);
    measure("all overloaded, no slot", LEAVES, |_| 2.0);
    measure("all half empty", LEAVES, |_| 0.7);
    measure("all merge into one", LEAVES, |_| 0.0001);
}

fn loads(tree: &Tree, load_per_cell: fn(u64) -> f64) -> BTreeMap<LeafId, Vec<CellLoad>> {
    let cells = |rect: CellRect, load: f64| {
        let row = move |y| (rect.x0..rect.x1).map(move |x| CellLoad::new(x, y, load));
        (rect.y0..rect.y1).flat_map(row).collect()
    };
    tree.leaves().map(|leaf| (leaf.id, cells(leaf.rect, load_per_cell(leaf.id.0)))).collect()
}
