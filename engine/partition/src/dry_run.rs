//! The planner on a cluster that is only counted, to study a load without running it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::{Axis, CellLoad, CellRect, Leaf, LeafId, Plan, Planner, Settings, Tree};

/// Applies each plan at once. A server holds one zone, and is known by a small number.
#[derive(Clone, Debug)]
pub struct DryRun {
    planner: Planner,
    tree: Tree,
    servers: BTreeMap<LeafId, usize>,
    /// How many servers there are. At first there is no limit.
    pub slots: usize,
    /// As of the last step.
    pub slots_wanted: usize,
}

impl DryRun {
    /// Starts with one zone, on server 0.
    pub fn new(bounds: CellRect, settings: Settings) -> DryRun {
        DryRun {
            planner: Planner::new(settings),
            tree: Tree::new(bounds, LeafId(0)),
            servers: BTreeMap::from([(LeafId(0), 0)]),
            slots: usize::MAX,
            slots_wanted: 1,
        }
    }

    /// Each zone and its server, in the order of the list.
    pub fn zones(&self) -> impl Iterator<Item = (CellRect, usize)> {
        self.tree.leaves().map(|leaf| (leaf.rect, self.servers[&leaf.id]))
    }

    /// Plans for this load. If the layout changed, returns the load that changed server.
    pub fn step(&mut self, now_ms: u64, cells: impl IntoIterator<Item = CellLoad>) -> Option<f64> {
        let mut loads: BTreeMap<_, _> = self.tree.leaves().map(|it| (it.id, Vec::new())).collect();
        for cell in cells {
            if let Some(leaf) = self.tree.leaf_at(cell.x, cell.y) {
                loads.entry(leaf.id).or_default().push(cell);
            }
        }
        let outcome = self.planner.plan(now_ms, &self.tree, &loads, self.slots, LeafId(0));
        self.slots_wanted = outcome.slots_wanted;
        let plan = outcome.plan?;
        let servers = self.place(&plan);
        let mut moved = 0.0;
        for id in &plan.retired {
            let has_moved = |cell: &&CellLoad| {
                let heir = plan.tree.leaf_at(cell.x, cell.y);
                heir.is_some_and(|heir| servers[&heir.id] != self.servers[id])
            };
            moved += loads[id].iter().filter(has_moved).map(|cell| cell.load).sum::<f64>();
        }
        (self.tree, self.servers) = (plan.tree, servers);
        Some(moved)
    }

    /// The coordinator's rule: a zone stays with the predecessor that it overlaps most, if that
    /// server is still free.
    fn place(&self, plan: &Plan) -> BTreeMap<LeafId, usize> {
        let claim = |new: &Leaf| {
            let predecessors = plan.retired.iter().filter_map(|&id| self.tree.leaf(id));
            let overlaps =
                predecessors.map(|old| (overlap(old.rect, new.rect), self.servers[&old.id]));
            overlaps.max().map(|(area, server)| (Reverse(area), new.id, server))
        };
        let claims: BTreeSet<_> = plan.created.iter().filter_map(claim).collect();

        let mut servers = self.servers.clone();
        servers.retain(|&id, _| plan.tree.leaf(id).is_some());
        let mut taken: BTreeSet<usize> = servers.values().copied().collect();
        let (granted, refused): (Vec<_>, Vec<_>) =
            claims.into_iter().partition(|claim| taken.insert(claim.2));
        servers.extend(granted.into_iter().map(|(_, id, server)| (id, server)));
        let free = (0..).filter(|server| !taken.contains(server));
        servers.extend(refused.into_iter().map(|(_, id, _)| id).zip(free));
        servers
    }
}

fn overlap(a: CellRect, b: CellRect) -> u64 {
    let shared = |axis| {
        let (a, b) = (a.span(axis), b.span(axis));
        (a.start.max(b.start)..a.end.min(b.end)).len() as u64
    };
    shared(Axis::X) * shared(Axis::Y)
}
