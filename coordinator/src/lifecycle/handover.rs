//! Taking a running world over from another build.
//!
//! Only the build that wrote a journal can replay it, but a coordinator runs no game code. So a new
//! one can lead the old nodes, as their caretaker, until they have saved the world. It needs
//! nothing of the old coordinators, and any number of crashes on the way lose nothing.

use gamegrid_contract::{
    Micros,
    control::{Build, Overview},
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
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Idle,
    /// It leads the old nodes, until the world has passed the check and there are new ones.
    Waiting,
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
        if matches!(self.stage, Stage::Idle | Stage::Starting) {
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
        if self.stage == Stage::Waiting {
            let is_saved = overview.zones.is_empty();
            let nodes = if is_saved { None } else { self.ready_nodes(now, overview, checks, out)? };
            if is_saved || nodes.is_some() {
                let text = "stopping the world, to go on with this build";
                out.push(Step::Log(EventKind::World, text.into()));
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
