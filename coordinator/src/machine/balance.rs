//! Load against capacity: the planner's input, the wish for nodes, and the refusal of logins.

use gamegrid_contract::{
    Micros,
    control::{CellReport, Holdup},
};
use gamegrid_partition::{CellLoad, LeafId, Plan, Planner};
use gamegrid_world::Rules;

use super::{
    members::Members,
    placement::Capacity,
    world::{World, Zone},
};
use crate::settings::Settings;

pub(super) struct Balancer {
    planner: Planner,
    /// The planner has not run since the last overview.
    plan_due: bool,
    slots_wanted: usize,
    overloaded_since: Option<Micros>,
    settings: Settings,
}

impl Balancer {
    pub fn new(settings: &Settings, rules: &Rules) -> Self {
        Self {
            planner: Planner::new(settings.planner_settings(rules)),
            plan_due: false,
            slots_wanted: 1,
            overloaded_since: None,
            settings: settings.clone(),
        }
    }

    pub fn min_side_cells(&self) -> i32 {
        self.planner.settings().min_side_cells
    }

    pub fn note_overview(&mut self) {
        self.plan_due = true;
    }

    /// The coordinator itself was frozen, so it cannot say how long an overload has lasted.
    pub fn thaw(&mut self) {
        self.overloaded_since = None;
    }

    /// Runs the planner once for each overview, even when its plan cannot be used, so that its
    /// clocks and the wish for nodes stay current.
    pub fn plan(&mut self, now: Micros, world: &World, members: &Members) -> Option<Plan> {
        if !std::mem::take(&mut self.plan_due) {
            return None;
        }
        let tree = world.tree.as_ref().filter(|_| !world.is_empty())?;
        let by_players = self.settings.split_at.is_some();
        let cell_load = |&CellReport { x, y, players, load, in_instances }: &CellReport| CellLoad {
            x,
            y,
            load: if by_players { players.into() } else { load.into() },
            is_enclosed: in_instances,
        };
        let loads = world.settled().filter_map(|zone| {
            let cells = zone.cells.as_ref()?.iter().map(cell_load).collect();
            Some((LeafId(zone.placement.span.id.0), cells))
        });
        let (slots, next_id) = (slots(members), LeafId(world.overview.next_zone.0));
        let outcome = self.planner.plan(now / 1_000, tree, &loads.collect(), slots.max(1), next_id);
        self.slots_wanted = outcome.slots_wanted;
        // During the roll call the idle nodes may not have reported, and their slots would be missed.
        let is_premature = members.in_roll_call() && tree.len() > slots;
        outcome.plan.filter(|_| slots > 0 && !is_premature)
    }

    pub fn nodes_wanted(&self, world: &World, members: &Members) -> usize {
        let (nodes, slots) = members.nodes().fold((0, 0), |sum, it| (sum.0 + 1, sum.1 + it.1));
        let slots_wanted = self.slots_wanted.max(world.settled().count());
        let for_load = (slots_wanted * usize::max(nodes, 1)).div_ceil(slots.max(1));
        let capacity = Capacity::new(world, members, &[]);
        let is_short = capacity.overfilled().next().is_some() && capacity.free_slots() == 0;
        for_load.max(if is_short { members.staying_nodes().count() + 1 } else { 1 })
    }

    pub fn track_overload(&mut self, now: Micros, world: &World, members: &Members) {
        let is_overloaded = |zone: &Zone| {
            zone.load() > self.settings.overload_load || zone.holdup() == Some(&Holdup::Overload)
        };
        let is_hopeless =
            world.settled().count() >= slots(members) && world.settled().any(is_overloaded);
        self.overloaded_since = is_hopeless.then(|| self.overloaded_since.unwrap_or(now));
    }

    pub fn login_refusal(&self, now: Micros) -> Option<String> {
        let since = self.overloaded_since?;
        (now >= since + self.settings.refuse_logins_after_micros)
            .then(|| "the world is full: its servers are overloaded; try again later".into())
    }
}

fn slots(members: &Members) -> usize {
    members.staying_nodes().map(|(_, slots)| slots).sum()
}
