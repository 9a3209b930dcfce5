//! Taking a running world over from another build.
//!
//! Only the build that wrote a journal can replay it, but a coordinator runs no game code. So a new
//! one can lead the old nodes, as their caretaker, until the world is its own. That takes an
//! [update](gamegrid_contract::update), or for some changes of the rules a stop and a start. It needs
//! nothing of the old coordinators, and any number of crashes on the way lose nothing.

use gamegrid_contract::{
    Micros,
    control::{Build, Overview},
    layout::Decision,
    update::{Update, rule_that_takes_a_stop},
};

use super::{
    checks::Checks,
    step::Step,
    succession::{Succession, Wait},
};
use crate::{
    machine::{Coordinator, EventKind, WorldState},
    notices::{NodeNotice, mark},
};

pub(super) struct Handover {
    is_enabled: bool,
    build: Build,
    succession: Succession,
    stage: Stage,
    /// The registry's latest word, until it is judged.
    nodes: Option<Vec<NodeNotice>>,
    wants_nodes: bool,
    logged_wait: Option<Wait>,
    /// How many of its updates were rejected, and when it may try again.
    rejections: u32,
    retry_at: Micros,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Idle,
    /// It leads the old nodes, until the world has passed the check and there are new ones.
    Waiting,
    /// The term proposes an update. `before` was the latest one when the world was checked.
    Updating {
        before: Option<Update>,
    },
    /// The world will start on this many nodes, if that is known.
    Stopping {
        nodes: Option<usize>,
        warn_at: Micros,
    },
    Starting,
    /// This build cannot read the world, and leads the old nodes until it is ended.
    Declined,
}

#[derive(PartialEq, Eq)]
pub(super) enum Progress {
    Pending,
    /// The world is saved, and this build can open it.
    Saved,
}

const STOP_PATIENCE_MICROS: Micros = 15_000_000;
/// Each costs players as much as a failover, so a build that fails at its first tick is given up.
const MAX_REJECTIONS: u32 = 3;
const RETRY_MICROS: Micros = 2_000_000;

impl Handover {
    pub fn new(build: &Build, is_enabled: bool) -> Self {
        Self {
            is_enabled,
            build: build.clone(),
            succession: Succession::new(mark(build)),
            stage: Stage::Idle,
            nodes: None,
            wants_nodes: false,
            logged_wait: None,
            rejections: 0,
            retry_at: 0,
        }
    }

    /// The other build of this game that is running the world, if there is one.
    pub fn incumbent(&self, overview: &Overview) -> Option<Build> {
        let runs = self.is_from_other_build(overview) && !overview.zones.is_empty();
        overview.build.as_ref().filter(|it| runs && it.rules.name == self.build.rules.name).cloned()
    }

    pub fn is_from_other_build(&self, overview: &Overview) -> bool {
        self.is_enabled && overview.build.as_ref().is_some_and(|stored| *stored != self.build)
    }

    /// Whether it has stopped the world, or is about to, and has not seen it run again.
    pub fn is_under_way(&self) -> bool {
        matches!(self.stage, Stage::Stopping { .. } | Stage::Starting)
    }

    pub fn wants_nodes(&self) -> bool {
        self.wants_nodes
    }

    pub fn handle_nodes(&mut self, nodes: Vec<NodeNotice>) {
        self.nodes = Some(nodes).filter(|_| self.wants_nodes);
    }

    pub fn handle_leaders_build(&mut self, leaders: u64) {
        if leaders == mark(&self.build) {
            self.settle();
        }
    }

    /// Says that the world is in the hands of this build.
    pub fn settle(&mut self) {
        self.succession.settle();
    }

    /// A term begins in which the old nodes are led.
    pub fn begin_caretaking(&mut self) {
        if matches!(self.stage, Stage::Idle | Stage::Updating { .. } | Stage::Starting) {
            self.stage = Stage::Waiting;
        }
    }

    /// A term of this build begins. Returns the number of nodes to expect, after a handover.
    pub fn finish(&mut self) -> Option<usize> {
        self.settle();
        let (stage, nodes) = match self.stage {
            Stage::Stopping { nodes, .. } => (Stage::Starting, nodes),
            Stage::Starting => (Stage::Starting, None),
            _ => (Stage::Idle, None),
        };
        (self.stage, self.wants_nodes) = (stage, false);
        nodes
    }

    pub fn abandon(&mut self) {
        (self.stage, self.nodes, self.wants_nodes) = (Stage::Idle, None, false);
    }

    /// The number of this build's nodes, if it could take the running world over now.
    pub fn ready_nodes(
        &mut self,
        now: Micros,
        overview: &Overview,
        checks: &mut Checks,
        out: &mut Vec<Step>,
    ) -> Result<Option<usize>, String> {
        self.wants_nodes = checks.passes(overview, out)?;
        let Some(nodes) = self.nodes.take().filter(|_| self.wants_nodes) else { return Ok(None) };
        let zones = overview.zones.iter().filter(|row| row.placement.span.until.is_none());
        let verdict = self.succession.judge(now, &nodes, zones.count());
        if let Err(wait) = verdict
            && self.logged_wait.replace(wait) != Some(wait)
        {
            out.push(Step::Log(EventKind::World, format!("another build runs the world: {wait}")));
        }
        self.wants_nodes = verdict.is_err();
        Ok(verdict.ok())
    }

    /// Call it throughout a term.
    pub fn poll(
        &mut self,
        now: Micros,
        machine: &mut Coordinator,
        overview: &Overview,
        checks: &mut Checks,
        out: &mut Vec<Step>,
    ) -> Progress {
        self.advance(now, machine, overview, checks, out).unwrap_or_else(|reason| {
            let text = format!("the world goes on with the build that ran it: {reason}");
            out.push(Step::Log(EventKind::Warning, text));
            if self.is_under_way() {
                machine.start();
            }
            (self.stage, self.wants_nodes) = (Stage::Declined, false);
            Progress::Pending
        })
    }

    fn advance(
        &mut self,
        now: Micros,
        machine: &mut Coordinator,
        overview: &Overview,
        checks: &mut Checks,
        out: &mut Vec<Step>,
    ) -> Result<Progress, String> {
        let is_saved = overview.zones.is_empty();
        if let Stage::Updating { before } = self.stage {
            let decision =
                overview.update.filter(|it| Some(*it) != before).and_then(|it| it.decision);
            if decision.is_some() || is_saved {
                machine.update_to(None);
                checks.forget_running();
                self.stage = Stage::Waiting;
            }
            if decision == Some(Decision::Abort) {
                (self.rejections, self.retry_at) = (self.rejections + 1, now + RETRY_MICROS);
            }
        }
        // Whoever proposed it, an update that is accepted changes the build that this term leads.
        let is_ours = *machine.build() == self.build;
        match self.stage {
            Stage::Waiting | Stage::Declined if is_ours => drop(self.finish()),
            Stage::Idle if !is_ours => self.stage = Stage::Waiting,
            _ => {}
        }
        if self.stage == Stage::Waiting && self.rejections >= MAX_REJECTIONS {
            return Err(format!(
                "{MAX_REJECTIONS} updates were rejected\n\
                 help: read the new nodes' logs; to try again, start this coordinator anew"
            ));
        }
        // A check reads the floor, where what the last update failed on must be by then.
        let is_due =
            now >= self.retry_at && overview.update.is_none_or(|it| it.tick <= overview.floor);
        if self.stage == Stage::Waiting && is_due {
            let nodes = if is_saved { None } else { self.ready_nodes(now, overview, checks, out)? };
            let rule = rule_that_takes_a_stop(machine.rules(), &self.build.rules);
            if nodes.is_some() && rule.is_none() {
                machine.update_to(Some(self.build.clone()));
                self.stage = Stage::Updating { before: overview.update };
            } else if is_saved || nodes.is_some() {
                let why = rule.map(|it| format!(", as `{it}` changes")).unwrap_or_default();
                let text = format!("stopping the world to go on with this build{why}");
                out.push(Step::Log(EventKind::World, text));
                self.stage = Stage::Stopping { nodes, warn_at: now + STOP_PATIENCE_MICROS };
            }
        }
        match &mut self.stage {
            Stage::Stopping { warn_at, .. } => {
                machine.stop();
                if machine.is_stopped() {
                    let passes = checks.passes(overview, out)?;
                    return Ok(if passes { Progress::Saved } else { Progress::Pending });
                } else if now >= *warn_at {
                    *warn_at = now + STOP_PATIENCE_MICROS;
                    let text = "the world has not stopped yet; only nodes of the build that ran it \
                                can save it, so start some if there are none";
                    out.push(Step::Log(EventKind::Warning, text.into()));
                }
            }
            Stage::Starting if machine.state() == WorldState::Running => self.stage = Stage::Idle,
            _ => {}
        }
        Ok(Progress::Pending)
    }
}
