//! When to propose a layout change, and which: a start, a stop, an update, a move, or the planner's.

use gamegrid_contract::{
    Micros,
    control::{Holdup, Order},
    encode,
    layout::{Change, Decision, Proposal, Span, ZoneGeometry, ZoneId},
};
use gamegrid_partition::{Leaf, LeafId, Plan, Tree};
use gamegrid_world::Tick;

use super::{
    Coordinator,
    placement::Capacity,
    world::{World, Zone, cell_extent, rect_of},
};
use crate::settings::Settings;

/// Slows down after aborts, which are a sign that the cluster cannot keep up.
#[derive(Default)]
pub(super) struct Backoff {
    aborts_in_a_row: u64,
    until: Micros,
}

impl Backoff {
    pub fn note(&mut self, now: Micros, decision: Option<Decision>, settings: &Settings) {
        match decision {
            Some(Decision::Commit) => *self = Self::default(),
            Some(Decision::Abort) => {
                self.until = now + settings.abort_backoff_micros * self.factor(settings);
                self.aborts_in_a_row += 1;
            }
            None => {}
        }
    }

    fn factor(&self, settings: &Settings) -> u64 {
        (self.aborts_in_a_row + 1).min(settings.max_backoff_factor.max(1))
    }
}

impl Coordinator {
    pub(super) fn order_change(&self, world: &World, plan: Option<Plan>) -> Option<Order> {
        if world.is_empty() {
            return self.order_start(world);
        }
        let tree = world.tree.as_ref().filter(|_| self.can_change(world))?;
        let lead_ticks = self.settings.change_lead_ticks * self.backoff.factor(&self.settings);
        let tick = self.present_tick(world) + lead_ticks;
        let plan = if self.intent.wants_stop() {
            let retired = tree.leaves().map(|leaf| leaf.id).collect();
            Plan { retired, ..unchanged(tree) }
        } else if let Some(update) = self.order_update(world, tree, tick) {
            return Some(update);
        } else if let Some(moves) = self.moves_off_draining(world, tree) {
            moves
        } else if self.is_healthy(world) {
            plan.or_else(|| self.moves_off_overfilled(world, tree))?
        } else {
            return None;
        };
        self.proposal(world, plan, tick).map(Order::Propose)
    }

    /// The furthest tick that is executed or due.
    pub(super) fn present_tick(&self, world: &World) -> Tick {
        // After a pause of the whole world, the anchor is far ahead until it is set back.
        let executed = world.furthest_executed();
        self.pace.due(self.now).clamp(executed, executed + 2 * self.settings.max_lag_ticks)
    }

    fn order_start(&self, world: &World) -> Option<Order> {
        let awaits_nodes = self.settings.expected_nodes.is_some() && self.members.in_roll_call();
        if awaits_nodes || !self.intent.may_start(world) {
            return None;
        }
        let bounds = cell_extent(&self.build.rules);
        let min_side = self.balancer.min_side_cells();
        let is_wide = |Leaf { rect, .. }| {
            rect.x1 - rect.x0 >= min_side.min(bounds.x1)
                && rect.y1 - rect.y0 >= min_side.min(bounds.y1)
        };
        let fits = |tree: &&Tree| tree.bounds() == bounds && tree.leaves().all(is_wide);
        let plan = match world.tree.as_ref().filter(fits) {
            Some(tree) => {
                let all = tree.leaves().map(|leaf| leaf.id).collect();
                Plan { retired: Vec::new(), ..renewal(world, tree, all) }
            }
            None => {
                let tree = Tree::new(bounds, LeafId(world.overview.next_zone.0));
                Plan { created: tree.leaves().collect(), ..unchanged(&tree) }
            }
        };
        let proposal = self.proposal(world, plan, world.overview.floor)?;
        Some(Order::Start { proposal, build: self.build.clone(), relocations: Vec::new() })
    }

    /// The last change is over, and every zone that a new one could concern is there to promise.
    fn can_change(&self, world: &World) -> bool {
        let is_over = |change: &Change| !change.is_stop() && world.overview.released >= change.tick;
        let runs = |zone: &Zone| {
            self.members.is_alive(zone.placement.node)
                && zone.report().is_some_and(|report| report.holdup != Some(Holdup::Restoring))
        };
        self.directive.is_some()
            && self.now >= self.backoff.until
            && world.open_change().is_none()
            && world.committed_change().is_none_or(is_over)
            && world.overview.update.is_none_or(|update| update.tick <= world.overview.floor)
            && world.settled().all(runs)
    }

    /// Nothing holds up commit but what balancing is there to cure. Zones that wait for each other
    /// count as that if one is overloaded, or if commit goes on and merely trails.
    fn is_healthy(&self, world: &World) -> bool {
        let holdups = || world.settled().filter_map(Zone::holdup);
        let is_slow = holdups().any(|holdup| *holdup == Holdup::Overload)
            || world.released_at.is_some_and(|at| self.now < at + self.settings.paused_micros);
        holdups().all(|holdup| is_slow && matches!(holdup, Holdup::Overload | Holdup::Neighbor(_)))
    }

    fn moves_off_draining(&self, world: &World, tree: &Tree) -> Option<Plan> {
        self.members.staying_nodes().next()?;
        let leaving = world.settled().filter(|zone| self.members.is_draining(zone.placement.node));
        let leaving: Vec<_> = leaving.map(leaf_id).collect();
        (!leaving.is_empty()).then(|| renewal(world, tree, leaving))
    }

    fn moves_off_overfilled(&self, world: &World, tree: &Tree) -> Option<Plan> {
        let capacity = Capacity::new(world, &self.members, &[]);
        let mut leaving = Vec::new();
        for (node, excess) in capacity.overfilled() {
            let mut zones: Vec<_> =
                world.settled().filter(|it| it.placement.node == node).collect();
            zones.sort_by_key(|zone| zone.report().map(|report| report.entities));
            leaving.extend(zones.into_iter().take(excess).map(leaf_id));
        }
        leaving.truncate(capacity.free_slots());
        (!leaving.is_empty()).then(|| renewal(world, tree, leaving))
    }

    /// `None` if there is no node for a created zone.
    pub(super) fn proposal(&self, world: &World, plan: Plan, tick: Tick) -> Option<Proposal> {
        let rules = &self.build.rules;
        let span = |leaf: &Leaf| Span {
            id: ZoneId(leaf.id.0),
            rect: rect_of(leaf.rect, rules),
            born: tick,
            until: None,
        };
        let created: Vec<_> = plan.created.iter().map(span).collect();
        let retired: Vec<_> = plan.retired.iter().map(|leaf| ZoneId(leaf.0)).collect();
        let nodes =
            Capacity::new(world, &self.members, &retired).place(world, &retired, &created)?;

        let settled = || world.settled().map(|zone| zone.placement.span);
        let leaving: Vec<_> = settled().filter(|span| retired.contains(&span.id)).collect();
        let concerned = settled()
            .filter(|span| leaving.iter().any(|old| rules.are_neighbors(old.rect, span.rect)));
        let participants = concerned.chain(created.iter().copied()).map(|span| span.id).collect();
        let id = world.overview.latest_change_id() + 1;
        Some(Proposal {
            change: Change { id, tick, retired, created, participants, decision: None },
            nodes,
            tree: encode(&plan.tree.shape()).into(),
            splits: plan.splits.into(),
            merges: plan.merges.into(),
        })
    }
}

fn unchanged(tree: &Tree) -> Plan {
    let (retired, created) = (Vec::new(), Vec::new());
    Plan { tree: tree.clone(), retired, created, splits: 0, merges: 0, shifts: 0 }
}

/// Replaces each leaf by one of the same rectangle and a fresh id.
pub(super) fn renewal(world: &World, tree: &Tree, leaves: Vec<LeafId>) -> Plan {
    let mut plan = unchanged(tree);
    for (&leaf, fresh) in leaves.iter().zip((world.overview.next_zone.0..).map(LeafId)) {
        plan.tree.renew(leaf, fresh);
        plan.created.extend(plan.tree.leaf(fresh));
    }
    Plan { retired: leaves, ..plan }
}

fn leaf_id(zone: &Zone) -> LeafId {
    LeafId(zone.placement.span.id.0)
}
