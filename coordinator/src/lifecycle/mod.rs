//! A coordinator process's decisions around its terms, as a state machine.
//!
//! It accepts or refuses the stored world, stands by, and once elected takes the lead in the store.
//! Each term is a [`Coordinator`]. One election can span several: around the stop
//! that some handovers take, and after each new epoch.

mod calls;
mod checks;
mod handover;
mod lease;
mod step;
mod succession;

use gamegrid_contract::{
    Micros,
    control::{Build, Overview, Relocation},
    epoch::{StoreId, WorldId},
};

pub use self::step::{Call, Step};
use self::{
    calls::Calls,
    checks::Checks,
    handover::{Handover, Progress},
    lease::LeaseWatch,
};
use crate::{
    machine::{Action, Coordinator, EventKind, Halt, WorldState, compatibility},
    notices::NodeNotice,
    settings::Settings,
};

/// Where a coordinator process stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It has not accepted the stored world yet.
    Opening,
    /// Campaign, and call [`Lifecycle::handle_elected`]. If it was elected, resign first.
    Standby,
    /// It is elected, and between terms.
    Elected,
    Leading(WorldState),
    /// For good. With the cause and the way out.
    Refused(String),
}

pub struct Lifecycle {
    settings: Settings,
    build: Build,
    stage: Stage,
    calls: Calls,
    checks: Checks,
    handover: Handover,
    /// The latest change when this process started. A world that a later one stopped stays stopped.
    first_change: u64,
    /// Outlives a term, unlike the machine's own wish to stop.
    stop_wanted: bool,
}

enum Stage {
    Opening,
    Standby,
    Elected(LeaseWatch),
    /// The store is asked for a term.
    Claiming,
    /// It has this term, and decides which build to lead.
    Preparing(u64),
    Leading(Box<Term>),
    Refused(String),
}

struct Term {
    number: u64,
    machine: Coordinator,
    logged_event: u64,
    /// The one that the driver was last told of.
    build: Build,
}

impl Lifecycle {
    /// `name` is random. It becomes the world's id if that has none.
    pub fn new(settings: Settings, build: Build, name: WorldId) -> Self {
        Self {
            stage: Stage::Opening,
            calls: Calls::new(name),
            checks: Checks::default(),
            handover: Handover::new(&build, settings.handover),
            first_change: 0,
            stop_wanted: false,
            settings,
            build,
        }
    }

    /// It is elected, in the registry of this cluster.
    pub fn handle_elected(&mut self, cluster: u64) {
        self.handle_cluster(cluster);
        if matches!(self.stage, Stage::Standby) {
            self.checks.forget_running();
            self.enter(Stage::Elected(LeaseWatch::default()));
        }
    }

    /// Takes the cluster's id, which can change while it leads.
    pub(crate) fn handle_cluster(&mut self, cluster: u64) {
        self.calls.cluster = cluster;
    }

    /// Another coordinator is elected, or this one resigns.
    pub fn handle_lost(&mut self) {
        if !matches!(self.stage, Stage::Opening | Stage::Refused(_)) {
            self.calls.abandon();
            self.stand_by();
        }
    }

    /// Answers [`Call::Lead`].
    pub fn handle_term(&mut self, term: u64) {
        self.calls.abandon();
        self.enter(Stage::Preparing(term));
    }

    /// Answers [`Call::Refresh`].
    pub fn handle_overview(&mut self, now: Micros, overview: Overview) {
        // The ids of changes go back with the store.
        self.first_change = self.first_change.min(overview.latest_change_id());
        match &mut self.stage {
            Stage::Elected(watch) => watch.note(overview.lease),
            Stage::Leading(term) => term.machine.handle_overview(now, overview.clone()),
            _ => {}
        }
        self.calls.answered(overview);
    }

    /// Takes the entities to move when the world starts, or why this build must not run it.
    pub fn handle_check(&mut self, result: Result<Vec<Relocation>, String>) {
        self.checks.answered(result);
    }

    /// Whether it has a use for [`handle_nodes`](Self::handle_nodes) just now.
    pub fn wants_nodes(&self) -> bool {
        self.handover.wants_nodes()
    }

    /// Takes what the registry says of the nodes.
    pub fn handle_nodes(&mut self, nodes: Vec<NodeNotice>) {
        self.handover.handle_nodes(nodes);
    }

    /// Takes the mark of the build that another coordinator leads.
    pub(crate) fn handle_leaders_build(&mut self, mark: u64) {
        if matches!(self.stage, Stage::Standby) {
            self.handover.handle_leaders_build(mark);
        }
    }

    /// Stops the world, in this term and in every later one.
    pub fn stop_world(&mut self) {
        self.stop_wanted = true;
    }

    /// The present term.
    pub fn leader(&self) -> Option<&Coordinator> {
        match &self.stage {
            Stage::Leading(term) => Some(&term.machine),
            _ => None,
        }
    }

    pub fn leader_mut(&mut self) -> Option<&mut Coordinator> {
        match &mut self.stage {
            Stage::Leading(term) => Some(&mut term.machine),
            _ => None,
        }
    }

    pub fn phase(&self) -> Phase {
        match &self.stage {
            Stage::Opening => Phase::Opening,
            Stage::Standby => Phase::Standby,
            Stage::Elected(_) | Stage::Claiming | Stage::Preparing(_) => Phase::Elected,
            Stage::Leading(term) => Phase::Leading(term.machine.state()),
            Stage::Refused(reason) => Phase::Refused(reason.clone()),
        }
    }

    /// The world is on its way to another build, and would wait for a leader if something failed.
    pub fn is_handing_over(&self) -> bool {
        self.handover.is_under_way() || self.leader().is_some_and(Coordinator::is_updating)
    }

    /// Call it after every batch of other calls. Returns when to call it again.
    pub fn poll(&mut self, now: Micros, out: &mut Vec<Step>) -> Micros {
        if let Err(reason) = self.advance(now, out) {
            self.stage = Stage::Refused(reason);
        }
        let wake = self.poll_term(now, out);
        match self.stage {
            Stage::Opening | Stage::Elected(_) => self.calls.read_if_due(now, None, out),
            Stage::Claiming => self.calls.lead(out),
            Stage::Preparing(term) => self.calls.read_if_due(now, Some(term), out),
            Stage::Standby | Stage::Leading(_) | Stage::Refused(_) => {}
        }
        wake.unwrap_or(now + self.settings.heartbeat_micros)
    }

    /// Stages change only between calls, so that each answer meets the stage that asked for it.
    fn advance(&mut self, now: Micros, out: &mut Vec<Step>) -> Result<(), String> {
        let Some(overview) = self.calls.settled_overview() else { return Ok(()) };
        let (checks, handover) = (&mut self.checks, &mut self.handover);
        match &mut self.stage {
            Stage::Opening => {
                if handover.incumbent(overview).is_some() {
                    if handover.ready_nodes(now, overview, checks, out)?.is_none() {
                        return Ok(());
                    }
                    let text = "ready to take the world over, once this coordinator is elected";
                    out.push(Step::Log(EventKind::World, text.into()));
                } else {
                    compatibility::check(&self.settings, &self.build, overview)?;
                    if !checks.may_open(&self.build, overview, out)? {
                        return Ok(());
                    }
                    handover.settle();
                }
                self.first_change = overview.latest_change_id();
                self.stand_by();
            }
            Stage::Elected(watch) => {
                // A claim can migrate the world, which may have changed since it was opened.
                if watch.may_lead(self.calls.cluster, overview, &self.settings, out)?
                    && (handover.incumbent(overview).is_some()
                        || checks.may_open(&self.build, overview, out)?)
                {
                    self.enter(Stage::Claiming);
                }
            }
            &mut Stage::Preparing(term) if overview.term > term => self.stand_by(),
            Stage::Preparing(_) if overview.epoch.store.world == WorldId::default() => {
                self.enter(Stage::Claiming);
            }
            &mut Stage::Preparing(number) => {
                let (mut settings, mut start_through) = (self.settings.clone(), self.first_change);
                let build = match handover.incumbent(overview) {
                    Some(incumbent) => {
                        handover.begin_caretaking();
                        incumbent
                    }
                    None if !checks.may_open(&self.build, overview, out)? => return Ok(()),
                    None => {
                        // A world that another build saved is started, whoever stopped it and when.
                        if handover.is_from_other_build(overview) {
                            start_through = overview.latest_change_id();
                        }
                        settings.expected_nodes = handover.finish().or(settings.expected_nodes);
                        self.build.clone()
                    }
                };
                let store = StoreId { server: overview.server, ..overview.epoch.store };
                out.push(Step::Log(EventKind::World, format!("leading, in term {number}")));
                out.push(Step::Admit(build.clone(), store));
                let mut machine =
                    Coordinator::new(settings, build.clone(), number, overview.epoch, now);
                machine.running_since_change(start_through);
                self.enter(Stage::Leading(Box::new(Term {
                    number,
                    machine,
                    logged_event: 0,
                    build,
                })));
            }
            Stage::Leading(term) => {
                if term.build != *term.machine.build() {
                    term.build = term.machine.build().clone();
                    out.push(Step::Expect(term.build.clone()));
                }
                let progress = handover.poll(now, &mut term.machine, overview, checks, out);
                // Members ignore a new machine's directives unless their term is new too.
                if progress == Progress::Saved {
                    self.enter(Stage::Claiming);
                }
            }
            Stage::Standby | Stage::Claiming | Stage::Refused(_) => {}
        }
        Ok(())
    }

    fn poll_term(&mut self, now: Micros, out: &mut Vec<Step>) -> Option<Micros> {
        let Stage::Leading(term) = &mut self.stage else { return None };
        if self.stop_wanted {
            term.machine.stop();
        }
        let mut actions = Vec::new();
        let wake = term.machine.poll(now, &mut actions);
        for action in actions {
            match action {
                Action::Direct(directive) => out.push(Step::Direct(directive)),
                Action::Refresh(mut orders) => {
                    orders.iter_mut().for_each(|order| self.checks.complete(order));
                    self.calls.refresh(now, term.number, orders, out);
                }
            }
        }
        let news = term.machine.events().rev().take_while(|it| it.serial > term.logged_event);
        for event in news.collect::<Vec<_>>().into_iter().rev() {
            term.logged_event = event.serial;
            out.push(Step::Log(event.kind, event.text.clone()));
        }
        match term.machine.halt().cloned() {
            None => {}
            Some(Halt::Deposed) => self.stand_by(),
            Some(Halt::NewEpoch) => self.enter(Stage::Claiming),
            Some(Halt::Refused(reason)) => self.stage = Stage::Refused(reason),
        }
        Some(wake)
    }

    fn stand_by(&mut self) {
        self.handover.abandon();
        self.enter(Stage::Standby);
    }

    fn enter(&mut self, stage: Stage) {
        self.calls.forget_overview();
        self.stage = stage;
    }
}
