//! Drives a planner as the coordinator does, and checks every plan that it makes.

use std::collections::{BTreeMap, BTreeSet};

use gamegrid_partition::{
    CellLoad, CellRect, Leaf, LeafId, Outcome, Plan, Planner, Settings, Shape, Tree,
};

pub const WORLD: CellRect = CellRect { x0: 0, y0: 0, x1: 32, y1: 32 };

pub struct Cluster {
    pub planner: Planner,
    pub tree: Tree,
    pub cells: Vec<CellLoad>,
    pub silent: BTreeSet<LeafId>,
    pub slots: usize,
    pub now_ms: u64,
    pub next_id: u64,
}

impl Cluster {
    pub fn new(bounds: CellRect, settings: Settings, slots: usize) -> Cluster {
        Cluster {
            planner: Planner::new(settings),
            tree: Tree::new(bounds, LeafId(1)),
            cells: Vec::new(),
            silent: BTreeSet::new(),
            slots,
            now_ms: 0,
            next_id: 2,
        }
    }

    /// Plans without applying the plan, as when it is aborted.
    pub fn propose(&mut self) -> Outcome {
        let mut loads: BTreeMap<_, _> = self.tree.leaves().map(|leaf| (leaf.id, vec![])).collect();
        for cell in &self.cells {
            let leaf = self.tree.leaf_at(cell.x, cell.y).unwrap();
            loads.get_mut(&leaf.id).unwrap().push(*cell);
        }
        loads.retain(|id, _| !self.silent.contains(id));
        let next_id = LeafId(self.next_id);
        let outcome = self.planner.plan(self.now_ms, &self.tree, &loads, self.slots, next_id);
        if let Some(plan) = &outcome.plan {
            self.check(plan);
            self.next_id += plan.created.len() as u64;
        }
        outcome
    }

    pub fn apply(&mut self) -> Outcome {
        let outcome = self.propose();
        if let Some(plan) = &outcome.plan {
            self.tree = plan.tree.clone();
        }
        outcome
    }

    /// Plans twice a second, and returns the plans applied.
    pub fn run(&mut self, duration_ms: u64) -> Vec<Plan> {
        let step = |_| {
            self.now_ms += 500;
            self.apply().plan
        };
        (0..duration_ms / 500).filter_map(step).collect()
    }

    pub fn load_in(&self, rect: CellRect) -> f64 {
        let inside = self.cells.iter().filter(|cell| rect.contains(cell.x, cell.y));
        inside.fold(0.0, |sum, cell| sum + cell.load)
    }

    fn check(&self, plan: &Plan) {
        let (old, new) = (&self.tree, &plan.tree);
        assert_sound(new);
        assert_eq!(new.bounds(), old.bounds());
        assert!(new.len() <= self.slots.max(old.len()), "the plan outgrows its slots");
        assert_eq!(new.len() + plan.merges as usize, old.len() + plan.splits as usize);

        let only_in = |tree: &Tree, other: &Tree| -> Vec<Leaf> {
            tree.leaves().filter(|leaf| other.leaf(leaf.id) != Some(*leaf)).collect()
        };
        assert_eq!(plan.created, only_in(new, old));
        assert_eq!(plan.retired, Vec::from_iter(only_in(old, new).iter().map(|leaf| leaf.id)));
        assert!(plan.retired.iter().all(|id| !self.silent.contains(id)));

        let settings = self.planner.settings();
        for (leaf, id) in plan.created.iter().zip(self.next_id..) {
            let CellRect { x0, y0, x1, y1 } = leaf.rect;
            assert_eq!(leaf.id, LeafId(id));
            assert!(x1.abs_diff(x0).min(y1.abs_diff(y0)) >= settings.min_side_cells as u32);
        }
        let excess = |tree: &Tree| -> f64 {
            let loads = tree.leaves().map(|leaf| self.load_in(leaf.rect));
            loads.map(|load| (load - settings.split_above).max(0.0)).sum()
        };
        assert!(excess(new) <= excess(old) + 1e-9, "the plan adds overload");
    }
}

/// The list agrees with the tree from both ends, and the leaves tile the bounds.
pub fn assert_sound(tree: &Tree) {
    let leaves = in_order(&tree.shape());
    assert_eq!(tree.len(), leaves.len());
    assert!(tree.leaves().eq(leaves.iter().copied()));
    assert!(tree.leaves().rev().eq(leaves.iter().rev().copied()));
    assert_eq!(Tree::from_shape(&tree.shape()).as_ref(), Ok(tree));

    let area = |r: CellRect| u64::from(r.x1.abs_diff(r.x0)) * u64::from(r.y1.abs_diff(r.y0));
    assert_eq!(leaves.iter().map(|leaf| area(leaf.rect)).sum::<u64>(), area(tree.bounds()));
    for (index, leaf) in leaves.iter().enumerate() {
        let a = leaf.rect;
        assert_eq!(tree.leaf(leaf.id), Some(*leaf));
        assert_eq!(tree.leaf_at(a.x0, a.y0), Some(*leaf));
        assert_eq!(tree.leaf_at(a.x1 - 1, a.y1 - 1), Some(*leaf));
        for b in leaves[..index].iter().map(|other| other.rect) {
            assert!(a.x1 <= b.x0 || b.x1 <= a.x0 || a.y1 <= b.y0 || b.y1 <= a.y0);
        }
    }
}

fn in_order(shape: &Shape) -> Vec<Leaf> {
    match shape {
        Shape::Leaf(leaf) => vec![*leaf],
        Shape::Cut { low, high, .. } => [in_order(low), in_order(high)].concat(),
    }
}

/// A seeded linear congruential generator.
pub struct Random(pub u64);

impl Random {
    pub fn within(&mut self, start: i32, end: i32) -> i32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let offset = ((self.0 >> 32) * u64::from(end.abs_diff(start))) >> 32;
        start.wrapping_add_unsigned(offset as u32)
    }

    /// One player at most `radius` cells from a spot on each axis.
    pub fn player(&mut self, bounds: CellRect, (x, y): (i32, i32), radius: i32) -> CellLoad {
        let x = self.within((x - radius).max(bounds.x0), (x + radius + 1).min(bounds.x1));
        let y = self.within((y - radius).max(bounds.y0), (y + radius + 1).min(bounds.y1));
        CellLoad::new(x, y, 1.0)
    }
}
