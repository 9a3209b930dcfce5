//! Builds of the game, the rollout of their nodes, and kills that aim at each stage of an update.

use std::sync::Arc;

use gamegrid_contract::{
    Micros,
    control::{Build, Overview},
    layout::{Decision, MemberId},
    update::Update,
};
use gamegrid_world::{Game, step::Model};

use super::Cluster;
use crate::plan::MILLI;

/// A build's number is its `binary`. The cluster's `model` is build 0.
pub struct Builds<G: Game> {
    later: Vec<Arc<Model<G>>>,
    /// Makes a build from the one before. The flag asks for rules that take a stop.
    pub release: Option<Release<G>>,
    /// The last decision that was counted.
    counted: Option<Update>,
    /// Further kills may be aimed.
    pub(super) is_aiming: bool,
}

type Release<G> = fn(&Model<G>, bool) -> Arc<Model<G>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    OldNode,
    NewNode,
    Coordinator,
    Gateway,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The new build runs, and has proposed nothing.
    Waiting,
    Proposed,
    /// The change has committed, and its tick is still to come.
    Committed,
    /// An old zone has ended, and the update is not decided.
    OnTrial,
    Accepted,
}

/// Whom to kill when, and the name under which that is counted.
pub type Aim = (Role, Stage, &'static str);

macro_rules! aims {
    ($($role:ident $name:literal),*) => {
        [$(
            (Role::$role, Stage::Waiting, concat!($name, " killed before an update")),
            (Role::$role, Stage::Proposed, concat!($name, " killed with an update proposed")),
            (Role::$role, Stage::Committed, concat!($name, " killed with an update committed")),
            (Role::$role, Stage::OnTrial, concat!($name, " killed with an update on trial")),
            (Role::$role, Stage::Accepted, concat!($name, " killed with an update just accepted")),
        )*]
    };
}

pub const AIMS: [Aim; 20] = aims![
    OldNode "old nodes", NewNode "new nodes", Coordinator "coordinators", Gateway "gateways"
];

const ROLLOUT_MICROS: Micros = 400 * MILLI;
/// Less than any stage lasts.
const AIM_MICROS: Micros = 2 * MILLI;
/// For so many ticks an update counts as just accepted.
const FRESH_TICKS: u64 = 10;

impl<G: Game> Default for Builds<G> {
    fn default() -> Self {
        Self { later: Vec::new(), release: None, counted: None, is_aiming: false }
    }
}

impl<G: Game> Cluster<G> {
    /// That of any coordinator that starts.
    pub fn build(&self) -> Build {
        self.build_of(self.newest_binary())
    }

    /// The build that the store has the world with.
    pub fn worlds_build(&self) -> Build {
        self.build_of(self.worlds_binary())
    }

    pub fn worlds_model(&self) -> &Arc<Model<G>> {
        self.model_of(self.worlds_binary())
    }

    /// Starts nodes of a new build, and replaces the coordinator by one that takes the world over.
    pub fn update_to(&mut self, model: Arc<Model<G>>) {
        self.builds.later.push(if self.plan.screens_logins {
            model
        } else {
            model.admitting_all()
        });
        if self.newest_binary() == 1 {
            self.at(self.now + ROLLOUT_MICROS, Self::keep_rolling_out);
        }
        self.roll_out();
        self.leader().into_iter().for_each(|leader| self.kill(leader));
        self.start_coordinator();
    }

    /// The same with the game's next release, or else with another executable of the same game.
    pub fn update(&mut self, takes_a_stop: bool) {
        let newest = self.model_of(self.newest_binary()).clone();
        let next = self.builds.release.map(|release| release(&newest, takes_a_stop));
        self.update_to(next.unwrap_or(newest));
    }

    /// Kills one process at a stage of the newest build's update, and starts another a while later.
    /// If that stage goes by unseen, it tries with a further build.
    pub fn aim(&mut self, aim: Aim) {
        self.builds.is_aiming = true;
        self.at(self.now + 20 * AIM_MICROS, move |cluster| cluster.keep_aiming(aim));
    }

    /// How far the newest build is. `None` once it has had the world for a while.
    pub fn update_stage(&self) -> Option<Stage> {
        let Overview { build, update, candidate, latest_change, zones, released, .. } =
            self.overview();
        let is_newest = |build: &Build| build.binary == self.newest_binary();
        if build.as_ref().is_some_and(is_newest) {
            return update.filter(|it| released < it.tick + FRESH_TICKS).map(|_| Stage::Accepted);
        }
        let is_ours = candidate.is_some_and(|it| is_newest(&it.build) && it.rejection.is_none());
        let Some(Update { tick, .. }) = update.filter(|_| is_ours) else {
            return Some(Stage::Waiting);
        };
        Some(if latest_change.is_some_and(|change| change.decision.is_none()) {
            Stage::Proposed
        } else if zones.iter().any(|it| it.placement.span.born < tick && it.sealed + 1 == tick) {
            Stage::OnTrial
        } else {
            Stage::Committed
        })
    }

    pub(super) fn model_of(&self, binary: u64) -> &Arc<Model<G>> {
        binary.checked_sub(1).map_or(&self.model, |index| &self.builds.later[index as usize])
    }

    pub(super) fn build_of(&self, binary: u64) -> Build {
        Build { binary, assets: 1, rules: self.model_of(binary).rules().clone() }
    }

    pub(super) fn worlds_binary(&self) -> u64 {
        self.overview().build.map_or(self.newest_binary(), |build| build.binary)
    }

    /// Takes what the store held before a leader's orders, if it had any, and after them.
    pub(super) fn count_updates(&mut self, before: Option<&Overview>, after: &Overview) {
        let is_new_build = |it: &Overview| it.build.is_some() && it.build != after.build;
        let has_restarted = before.is_some_and(|it| it.zones.is_empty() && is_new_build(it));
        self.tally.add("handovers with a stop", has_restarted.into());
        if let Some(update @ Update { decision: Some(decision), .. }) = after.update
            && self.builds.counted.replace(update) != Some(update)
        {
            let is_accepted = decision == Decision::Commit;
            self.tally.add(if is_accepted { "updates accepted" } else { "updates rejected" }, 1);
        }
    }

    fn newest_binary(&self) -> u64 {
        self.builds.later.len() as u64
    }

    fn nodes_of(&self, binary: u64) -> Vec<MemberId> {
        self.nodes.iter().filter(|(_, node)| node.build.binary == binary).map(|it| *it.0).collect()
    }

    fn keep_rolling_out(&mut self) {
        self.roll_out();
        self.at(self.now + ROLLOUT_MICROS, Self::keep_rolling_out);
    }

    /// Keeps nodes of the world's build and of the newest, and kills all others at once.
    fn roll_out(&mut self) {
        let wanted = [self.worlds_binary(), self.newest_binary()];
        for binary in 0..=self.newest_binary() {
            if !wanted.contains(&binary) {
                self.nodes_of(binary).into_iter().for_each(|node| self.kill(node));
            } else if self.nodes_of(binary).is_empty() {
                (0..self.plan.nodes).for_each(|_| self.start_node_of(binary));
            }
        }
    }

    fn keep_aiming(&mut self, aim @ (role, stage, name): Aim) {
        if !self.builds.is_aiming {
            return;
        }
        let reached = self.update_stage();
        if let Some(victim) = (reached == Some(stage)).then(|| self.victim(role)).flatten() {
            self.tally.add(name, 1);
            let binary = self.nodes.get(&victim).map(|node| node.build.binary);
            self.kill(victim);
            let back = self.now + self.random.range(100 * MILLI..1_500 * MILLI);
            self.faults_end = self.faults_end.max(back);
            return self.at(back, move |cluster| match binary {
                Some(binary) => cluster.start_node_of(binary),
                None if role == Role::Gateway => cluster.start_gateway(),
                None => cluster.start_coordinator(),
            });
        } else if reached.is_none() {
            self.update(false);
        }
        self.at(self.now + AIM_MICROS, move |cluster| cluster.keep_aiming(aim));
    }

    /// One with zones or clients, if there is such.
    fn victim(&self, role: Role) -> Option<MemberId> {
        let busiest_node = |is_new: bool| {
            let nodes = self.nodes.iter();
            let nodes = nodes.filter(|it| (it.1.build.binary == self.newest_binary()) == is_new);
            let busy = self.busy_nodes();
            nodes.map(|(&id, _)| id).max_by_key(|id| busy.contains(id))
        };
        match role {
            Role::OldNode => busiest_node(false),
            Role::NewNode => busiest_node(true),
            Role::Coordinator => self.leader(),
            Role::Gateway => {
                self.gateways.iter().max_by_key(|(_, it)| it.machine.connections()).map(|it| *it.0)
            }
        }
    }
}
