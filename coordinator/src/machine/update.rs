//! The leader's part in an [update](gamegrid_contract::update): it proposes one, gives up on one that
//! hangs, and follows the store to the new build. The store decides.

use gamegrid_contract::{
    Micros,
    control::{Build, Order, Overview},
    layout::Decision,
    update::{Candidate, NextRules, Update, rule_that_takes_a_stop},
};
use gamegrid_partition::Tree;
use gamegrid_world::{Rules, Tick};

use super::{Coordinator, EventKind, changes::renewal, placement::Capacity, world::World};

/// How long the zones on trial may take to vote, once the old ones have written their last tick.
const TRIAL_MICROS: Micros = 5_000_000;

impl Coordinator {
    /// Hands the running world to `build` as soon as that has nodes, or with `None` stops trying.
    pub fn update_to(&mut self, build: Option<Build>) {
        self.successor = build;
    }

    /// The build that the world runs.
    pub fn build(&self) -> &Build {
        &self.build
    }

    /// Whether an update is proposed and not decided.
    pub fn is_updating(&self) -> bool {
        self.world.as_ref().is_some_and(|world| undecided(&world.overview).is_some())
    }

    pub(super) fn order_update(&self, world: &World, tree: &Tree, tick: Tick) -> Option<Order> {
        let build = self.successor.as_ref()?;
        let nodes = self.members.staying_nodes_of(build.id());
        let capacity = Capacity::idle(nodes);
        if capacity.free_slots() < tree.len() && self.members.in_roll_call() {
            return None;
        }
        let plan = renewal(world, tree, tree.leaves().map(|leaf| leaf.id).collect());
        let mut proposal = self.proposal(world, plan, tick)?;
        proposal.nodes = capacity.place(world, &[], &proposal.change.created)?;
        Some(Order::Update { proposal, build: build.clone() })
    }

    /// Rejects an update whose zones neither vote nor die, as when a conversion never returns.
    pub(super) fn order_rejection(&self, world: &World) -> Option<Order> {
        let Update { change, tick, .. } = undecided(&world.overview)?;
        let is_overdue = world.overview_at >= world.gvt_since() + TRIAL_MICROS;
        (world.overview.released + 1 == tick && is_overdue).then_some(Order::Abort { change })
    }

    /// Call it before the overview is adopted.
    pub(super) fn follow_update(&mut self, overview: &Overview) {
        let (Some(update), Some(build)) = (overview.update, &overview.build) else { return };
        if self.settings.handover
            && !overview.zones.is_empty()
            && *build != self.build
            && rule_that_takes_a_stop(&self.build.rules, &build.rules).is_none()
        {
            self.directed_rules = directed(&build.rules);
            self.members.build = build.id();
            self.build = build.clone();
        }
        if self.world.as_ref().is_none_or(|world| world.overview.update == Some(update)) {
            return;
        }
        let name = |it: &Build| format!("build {} of version {}", it.id(), it.rules.version);
        let tick = update.tick;
        let (kind, text) = match &overview.candidate {
            None => (EventKind::World, format!("{} runs the world from tick {tick}", name(build))),
            Some(Candidate { build, rejection: None }) => {
                (EventKind::World, format!("the world goes to {} at tick {tick}", name(build)))
            }
            Some(Candidate { rejection: Some(why), .. }) => {
                (EventKind::Warning, format!("the update at tick {tick} is rejected: {why}"))
            }
        };
        self.events.push(kind, text);
    }
}

pub(super) fn next_rules(overview: &Overview) -> Option<NextRules> {
    let (update, candidate) = undecided(overview).zip(overview.candidate.as_ref())?;
    Some(NextRules { tick: update.tick, rules: directed(&candidate.build.rules) })
}

/// The tick from which an update gave the world to its build, if one did.
pub(super) fn updated_at(overview: &Overview) -> Option<Tick> {
    overview.update.filter(|it| it.decision == Some(Decision::Commit)).map(|it| it.tick)
}

/// Without the boot keys, which no member needs and which can be thousands.
pub(super) fn directed(rules: &Rules) -> Rules {
    let mut rules = rules.clone();
    rules.boot_keys = Vec::new();
    rules
}

fn undecided(overview: &Overview) -> Option<Update> {
    overview.update.filter(|update| update.decision.is_none())
}
