//! Which node gets a zone.

use std::{cmp::Reverse, collections::BTreeMap};

use gamegrid_contract::layout::{MemberId, Span, ZoneId};
use gamegrid_world::Rect;

use super::{members::Members, world::World};

/// The nodes that can take zones, and how full they are.
pub(super) struct Capacity(BTreeMap<MemberId, Usage>);

impl Capacity {
    /// Counts the settled zones, but for those in `leaving`. Draining nodes are a last resort.
    pub fn new(world: &World, members: &Members, leaving: &[ZoneId]) -> Self {
        let mut capacity = Self::idle(members.staying_nodes());
        if capacity.0.is_empty() {
            capacity = Self::idle(members.nodes());
        }
        for zone in world.settled().filter(|zone| !leaving.contains(&zone.placement.span.id)) {
            capacity.fill(zone.placement.node, zone.load());
        }
        capacity
    }

    /// Of nodes that hold nothing, given with their slots.
    pub fn idle(nodes: impl Iterator<Item = (MemberId, usize)>) -> Self {
        Self(nodes.map(|(id, slots)| (id, Usage { slots, zones: 0, load: 0.0 })).collect())
    }

    pub fn free_slots(&self) -> usize {
        self.0.values().map(|usage| usage.slots.saturating_sub(usage.zones)).sum()
    }

    /// The nodes that hold more zones than they have slots, and by how many.
    pub fn overfilled(&self) -> impl Iterator<Item = (MemberId, usize)> {
        let over = self.0.iter().filter(|(_, usage)| usage.zones > usage.slots);
        over.map(|(&id, usage)| (id, usage.zones - usage.slots))
    }

    /// The node with a free slot, or else any, that another zone would fill the least.
    pub fn least_loaded(&self) -> Option<MemberId> {
        let share = |usage: &Usage| (usage.zones + 1) as f64 / usage.slots as f64;
        let least = self
            .0
            .iter()
            .min_by(|(_, a), (_, b)| share(a).total_cmp(&share(b)).then(a.load.total_cmp(&b.load)));
        least.map(|(&id, _)| id)
    }

    pub fn fill(&mut self, node: MemberId, load: f64) {
        if let Some(usage) = self.0.get_mut(&node) {
            usage.zones += 1;
            usage.load += load;
        }
    }

    /// A node for each created zone, or `None` if there is no node. A zone stays with the
    /// predecessor that it overlaps most if a slot is free there, so fewer entities travel.
    pub fn place(
        mut self,
        world: &World,
        retired: &[ZoneId],
        created: &[Span],
    ) -> Option<Vec<MemberId>> {
        let mut claims = Vec::new();
        for (index, span) in created.iter().enumerate() {
            let predecessors = retired.iter().filter_map(|&id| world.zone(id));
            let overlaps = predecessors
                .map(|zone| (overlap(zone.placement.span.rect, span.rect), zone.placement.node));
            claims.extend(overlaps.max().map(|(area, node)| (Reverse(area), index, node)));
        }
        claims.sort();

        let mut nodes = vec![None; created.len()];
        for (_, index, node) in claims {
            if self.0.get(&node).is_some_and(|usage| usage.zones < usage.slots) {
                self.fill(node, 0.0);
                nodes[index] = Some(node);
            }
        }
        let mut elsewhere = || self.least_loaded().inspect(|&node| self.fill(node, 0.0));
        nodes.into_iter().map(|node| node.or_else(&mut elsewhere)).collect()
    }
}

struct Usage {
    slots: usize,
    zones: usize,
    load: f64,
}

fn overlap(a: Rect, b: Rect) -> u64 {
    let (x0, y0, x1, y1) = (a.x0.max(b.x0), a.y0.max(b.y0), a.x1.min(b.x1), a.y1.min(b.y1));
    if a.overlaps(b) { Rect { x0, y0, x1, y1 }.area() } else { 0 }
}
