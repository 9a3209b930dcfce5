//! What becomes of a dead node's zones, and of a change that cannot finish.

use gamegrid_contract::control::{Order, Placement};

use super::{Coordinator, placement::Capacity, world::World};

impl Coordinator {
    pub(super) fn order_failover(&self, world: &World, orders: &mut Vec<Order>) {
        let (proposed, mut orphans): (Vec<_>, Vec<_>) = world
            .placements()
            .filter(|placement| self.members.is_dead(placement.node))
            .partition(|placement| world.is_proposed(placement.span.id));

        // If the change commits before the abort, the next overview shows its zones as orphans.
        if let Some(change) = world.open_change()
            && (!proposed.is_empty() || self.present_tick(world) >= change.tick)
        {
            orders.push(Order::Abort { change: change.id });
        }
        // A zone on trial gets no node: by then, the store may have given the world to its build.
        if let Some(update) = world.overview.update
            && orphans.extract_if(.., |orphan| update.is_on_trial(orphan.span)).count() > 0
        {
            orders.push(Order::Abort { change: update.change });
        }
        if orphans.is_empty() {
            return;
        }
        let mut capacity = Capacity::new(world, &self.members, &[]);
        for Placement { span, incarnation, .. } in orphans {
            let Some(node) = capacity.least_loaded() else { return };
            if span.until.is_none() {
                capacity.fill(node, world.zone(span.id).map_or(0.0, |zone| zone.load()));
            }
            orders.push(Order::Assign { zone: span.id, incarnation, node });
        }
    }
}
