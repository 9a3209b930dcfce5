//! Runs the scripts in `tests/cases`. A line that starts with `>` is the expected output.
//!
//! | Command | Does |
//! |---|---|
//! | `case NAME…` | Starts afresh: 32 by 32 cells, 8 slots, a split above 100, a border of 2 |
//! | `layout CUTS…` | Sets the tree in prefix order: `x16 . .` is a cut at x = 16 and two leaves |
//! | `cell X Y LOAD` | Sets the load of a cell |
//! | `fill X0 X1 Y0 Y1 LOAD` | Sets the load of each cell in a rectangle |
//! | `slots N`, `silent IDS…`, `off shift\|retire\|repack` | Sets slots, unreported leaves, a switch |
//! | `plan MS`, `abort MS` | Plans at that time, and applies or discards the result |

use gamegrid_partition::{Axis, CellLoad, CellRect, Leaf, LeafId, Planner, Settings, Shape, Tree};

use crate::cluster::{Cluster, WORLD};

#[test]
fn overloaded_leaves_split() {
    run(include_str!("../cases/split.txt"));
}

#[test]
fn light_siblings_merge() {
    run(include_str!("../cases/merge.txt"));
}

#[test]
fn cuts_shift_away_from_overload() {
    run(include_str!("../cases/shift.txt"));
}

#[test]
fn light_leaves_retire_into_subtrees() {
    run(include_str!("../cases/retire.txt"));
}

#[test]
fn half_empty_regions_are_repacked() {
    run(include_str!("../cases/repack.txt"));
}

#[test]
fn scarce_slots_go_where_they_help() {
    run(include_str!("../cases/slots.txt"));
}

fn run(script: &str) {
    let cases: Vec<&str> = script.split("case ").skip(1).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let mut cluster = Cluster::new(WORLD, Settings::new(100.0, 2), 8);
        let mut lines = case.lines().filter(|line| !line.is_empty()).peekable();
        let name = lines.next().unwrap();
        while let Some(command) = lines.next() {
            let mut expected = Vec::new();
            while let Some(line) = lines.next_if(|line| line.starts_with("> ")) {
                expected.push(&line[2..]);
            }
            assert_eq!(execute(&mut cluster, command), expected, "`{command}` in: {name}");
        }
    }
}

fn execute(cluster: &mut Cluster, command: &str) -> Vec<String> {
    let words: Vec<&str> = command.split_whitespace().collect();
    let numbers: Vec<i32> = words.iter().filter_map(|word| word.parse().ok()).collect();
    match (words[0], &numbers[..]) {
        ("layout", []) => {
            cluster.next_id = 1;
            let shape = parse(&mut words[1..].iter().copied(), WORLD, &mut cluster.next_id);
            cluster.tree = Tree::from_shape(&shape).unwrap();
        }
        ("cell", &[x, y, load]) => {
            fill(cluster, CellRect { x0: x, y0: y, x1: x + 1, y1: y + 1 }, load)
        }
        ("fill", &[x0, x1, y0, y1, load]) => fill(cluster, CellRect { x0, y0, x1, y1 }, load),
        ("slots", &[slots]) => cluster.slots = slots as usize,
        ("silent", ids) => cluster.silent = ids.iter().map(|&id| LeafId(id as u64)).collect(),
        ("off", []) => {
            let mut settings = cluster.planner.settings().clone();
            settings.shift &= words[1] != "shift";
            settings.retire &= words[1] != "retire";
            if words[1] == "repack" {
                settings.repack_to = 0.0;
            }
            cluster.planner = Planner::new(settings);
        }
        ("plan" | "abort", &[now_ms]) => {
            cluster.now_ms = now_ms as u64;
            return plan(cluster, words[0] == "plan");
        }
        _ => panic!("unknown command `{command}`"),
    }
    Vec::new()
}

fn plan(cluster: &mut Cluster, apply: bool) -> Vec<String> {
    let outcome = if apply { cluster.apply() } else { cluster.propose() };
    let wanted = outcome.slots_wanted;
    let Some(plan) = outcome.plan else {
        return vec![format!("no change, wants {wanted}")];
    };
    let counts = [(plan.merges, "merge"), (plan.shifts, "shift"), (plan.splits, "split")];
    let summary: String = (counts.iter().filter(|(count, _)| *count > 0))
        .map(|(count, name)| format!("{count} {name}, "))
        .collect();
    let describe = |Leaf { id, rect }| format!("#{id} {rect} load {}", cluster.load_in(rect));
    let heading = format!("{summary}wants {wanted}");
    [heading].into_iter().chain(plan.tree.leaves().map(describe)).collect()
}

fn fill(cluster: &mut Cluster, rect: CellRect, load: i32) {
    cluster.cells.retain(|cell| !rect.contains(cell.x, cell.y));
    for x in rect.x0..rect.x1 {
        cluster.cells.extend((rect.y0..rect.y1).map(|y| CellLoad::new(x, y, load.into())));
    }
}

fn parse<'a>(
    words: &mut impl Iterator<Item = &'a str>,
    rect: CellRect,
    next_id: &mut u64,
) -> Shape {
    let (axis, at) = match words.next().unwrap().split_at(1) {
        ("x", at) => (Axis::X, at.parse().unwrap()),
        ("y", at) => (Axis::Y, at.parse().unwrap()),
        _ => {
            *next_id += 1;
            return Shape::Leaf(Leaf { id: LeafId(*next_id - 1), rect });
        }
    };
    let (low, high) = rect.cut(axis, at);
    let [low, high] = [low, high].map(|side| Box::new(parse(words, side, next_id)));
    Shape::Cut { axis, at, low, high }
}
