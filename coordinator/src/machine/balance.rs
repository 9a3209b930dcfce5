//! Load against capacity: the planner's input, the wish for nodes, and the refusal of logins.

use gamegrid_contract::control::{CellReport, Holdup};
use gamegrid_partition::{CellLoad, LeafId, Plan};

use super::{
    Coordinator,
    placement::Capacity,
    world::{World, Zone},
};

impl Coordinator {
    /// Runs the planner once for each overview, even when its plan cannot be used, so that its
    /// clocks and the wish for nodes stay current.
    pub(super) fn plan(&mut self) -> Option<Plan> {
        if !std::mem::take(&mut self.plan_due) {
            return None;
        }
        let world = self.world.as_ref()?;
        let tree = world.tree.as_ref().filter(|_| !world.is_empty())?;
        let by_players = self.settings.split_at.is_some();
        let cell_load = |&CellReport { x, y, players, load }: &CellReport| CellLoad {
            x,
            y,
            load: if by_players { players.into() } else { load.into() },
        };
        let loads = world.settled().filter_map(|zone| {
            let cells = zone.cells.as_ref()?.iter().map(cell_load).collect();
            Some((LeafId(zone.placement.span.id.0), cells))
        });
        let (slots, next_id) = (self.slots(), LeafId(world.overview.next_zone.0));
        let outcome =
            self.planner.plan(self.now / 1_000, tree, &loads.collect(), slots.max(1), next_id);
        self.slots_wanted = outcome.slots_wanted;
        // During the roll call the idle nodes may not have reported, and their slots would be missed.
        let is_premature = self.members.in_roll_call() && tree.len() > slots;
        outcome.plan.filter(|_| slots > 0 && !is_premature)
    }

    pub(super) fn nodes_wanted(&self, world: &World) -> usize {
        let (nodes, slots) = self.members.nodes().fold((0, 0), |sum, it| (sum.0 + 1, sum.1 + it.1));
        let slots_wanted = self.slots_wanted.max(world.settled().count());
        let for_load = (slots_wanted * usize::max(nodes, 1)).div_ceil(slots.max(1));
        let capacity = Capacity::new(world, &self.members, &[]);
        let is_short = capacity.overfilled().next().is_some() && capacity.free_slots() == 0;
        for_load.max(if is_short { self.members.staying_nodes().count() + 1 } else { 1 })
    }

    pub(super) fn track_overload(&mut self) {
        let is_overloaded = |zone: &Zone| {
            zone.load() > self.settings.overload_load || zone.holdup() == Some(&Holdup::Overload)
        };
        let is_hopeless = self.world.as_ref().is_some_and(|world| {
            world.settled().count() >= self.slots() && world.settled().any(is_overloaded)
        });
        self.overloaded_since = is_hopeless.then(|| self.overloaded_since.unwrap_or(self.now));
    }

    pub(super) fn login_refusal(&self) -> Option<String> {
        let since = self.overloaded_since?;
        (self.now >= since + self.settings.refuse_logins_after_micros)
            .then(|| "the world is full: its servers are overloaded; try again later".into())
    }

    fn slots(&self) -> usize {
        self.members.staying_nodes().map(|(_, slots)| slots).sum()
    }
}
