//! What a zone knows of the layout around it, and its part in changing it.

use std::ops::Range;

use gamegrid_contract::{
    append::Restore,
    layout::{Change, Decision, Span, Vote, ZoneGeometry, ZoneId},
    update::Update,
};
use gamegrid_world::{Rules, Tick};

pub struct Layout {
    pub me: Span,
    pub standing: Standing,
    pub known_change: u64,
    pub update: Option<Update>,
    /// Past, present and future neighbors, with the zones that this one replaces or is replaced by.
    pub peers: Vec<Span>,
    /// The undecided change, if it needs this zone's promise.
    open: Option<Change>,
    /// The first tick whose frames the zone needs. Before it, the checkpoint holds the world.
    first_frame: Tick,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The change that creates the zone is undecided.
    Proposed,
    Confirmed,
    Aborted,
}

impl Layout {
    pub fn new(rules: &Rules, restore: &Restore) -> Self {
        let me = restore.span;
        let first_frame = if me.born <= restore.floor { restore.floor } else { me.born - 1 };
        let (standing, known_change) = (Standing::Proposed, restore.known_change);
        let update = restore.update;
        let mut layout =
            Self { me, standing, known_change, update, peers: Vec::new(), open: None, first_frame };
        for &span in &restore.layout {
            layout.add(rules, span);
        }
        if let Some(change) = &restore.open_change {
            layout.learn(rules, change);
        }
        layout
    }

    /// Takes in the next change, as the store has it.
    pub fn learn(&mut self, rules: &Rules, change: &Change) {
        if change.id <= self.known_change {
            return;
        }
        let Some(decision) = change.decision else {
            self.open = change.participants.contains(&self.me.id).then(|| change.clone());
            return;
        };
        (self.known_change, self.open) = (change.id, None);
        if decision == Decision::Abort {
            if change.created.iter().any(|span| span.id == self.me.id) {
                self.standing = Standing::Aborted;
            }
            return;
        }
        for span in self.peers.iter_mut().chain([&mut self.me]) {
            if change.retired.contains(&span.id) {
                span.until = Some(change.tick);
            }
        }
        for &span in &change.created {
            self.add(rules, span);
        }
    }

    /// `furthest` is the last tick that the zone has executed or sealed, in any incarnation whose
    /// work can count, and `next_is_due` says that it wants to execute another.
    pub fn vote(&self, furthest: Tick, next_is_due: bool) -> Option<Vote> {
        let change = self.open.as_ref()?;
        let wanted = furthest + Tick::from(next_is_due);
        let in_time = self.standing == Standing::Proposed || wanted < change.tick - 1;
        Some(if in_time {
            Vote::Promise { change: change.id }
        } else {
            Vote::Abort { change: change.id }
        })
    }

    /// Whether the zone has to learn a decision before it can execute `tick`.
    pub fn awaits_decision(&self, tick: Tick) -> bool {
        self.standing != Standing::Confirmed
            || self.open.as_ref().is_some_and(|change| change.tick - 1 == tick)
    }

    /// Whether the world stops at `tick`: the zone ends there, and nothing replaces it.
    pub fn stops_at(&self, tick: Tick) -> bool {
        self.me.until == Some(tick) && !self.peers.iter().any(|peer| peer.born == tick)
    }

    /// Whether the zone ends at `tick` for an update, whatever becomes of that.
    pub fn hands_over_at(&self, tick: Tick) -> bool {
        self.me.until == Some(tick) && self.update.is_some_and(|update| update.tick == tick)
    }

    /// The update by which the zone is on trial. Until that is accepted it may write nothing.
    pub fn trial(&self) -> Option<Update> {
        self.update.filter(|update| update.is_on_trial(self.me))
    }

    /// Whether this incarnation of a neighbor ran a build that was rejected.
    pub fn is_rejected(&self, peer: ZoneId, incarnation: u64) -> bool {
        self.update.is_some_and(|update| {
            self.peers.iter().any(|it| it.id == peer && update.has_rejected(*it, incarnation))
        })
    }

    /// The zones that get a frame of `tick`.
    pub fn receivers(&self, tick: Tick) -> impl Iterator<Item = &Span> {
        self.peers.iter().filter(move |peer| peer.executes(tick + 1))
    }

    /// The zones whose frames of `tick` this one needs.
    pub fn senders(&self, tick: Tick) -> impl Iterator<Item = &Span> {
        self.peers.iter().filter(move |peer| !self.frames_from(peer, tick..tick + 1).is_empty())
    }

    /// Those of `ticks` for which this zone needs a frame from `peer`.
    pub fn frames_from(&self, peer: &Span, ticks: Range<Tick>) -> Range<Tick> {
        let end =
            peer.until.unwrap_or(Tick::MAX).min(self.me.until.map_or(Tick::MAX, |until| until - 1));
        ticks.start.max(peer.born).max(self.first_frame)..ticks.end.min(end)
    }

    pub fn prune(&mut self, floor: Tick) {
        self.peers.retain(|peer| peer.until.is_none_or(|until| until > floor));
    }

    fn add(&mut self, rules: &Rules, span: Span) {
        if span.id == self.me.id {
            (self.me, self.standing) = (span, Standing::Confirmed);
        } else if rules.are_neighbors(self.me.rect, span.rect) {
            self.peers.push(span);
        }
    }
}
