//! The zone's events, and the order in which it acts on them.

mod advance;
mod report;
mod screening;

use std::sync::Arc;

use gamegrid_contract::{
    Micros,
    append::{Answer, Append, Birth, Passenger, Restore},
    control::Anchor,
    feed::FromGateway,
    layout::{GatewayId, ZoneId},
    peer::PeerMessage,
};
use gamegrid_world::{Game, Pos, RulesExt, step::Model};

use crate::{
    Action, Clock, Probe, Sample, Settings, StepThreads,
    census::Census,
    check_budget::CheckBudget,
    checkpoint::Checkpoints,
    incidents::Incidents,
    layout::{Layout, Standing},
    ledger::{Due, Ledger},
    links::{Links, Retry},
    offers::Offers,
    pace::Pace,
    profile::{Profile, StepTimer},
    publications::Publications,
    publisher::{Publisher, Status},
    quarantine::Quarantine,
    replay::Replay,
    timeline::Timeline,
    trial::Trial,
};

/// One incarnation of a zone. Hand it events, and then [`poll`](Self::poll) it.
pub struct Zone<G: Game> {
    model: Arc<Model<G>>,
    settings: Settings,
    timeline: Timeline<G>,
    layout: Layout,
    trial: Trial,
    links: Links,
    retry: Retry,
    ledger: Ledger,
    offers: Offers,
    /// From the store's last answer.
    passengers: Vec<Passenger>,
    checkpoints: Checkpoints,
    census: Census,
    profile: Profile,
    check_budget: CheckBudget,
    publisher: Publisher,
    incidents: Incidents,
    publications: Publications,
    pace: Pace,
    replay: Replay,
    quarantine: Quarantine,
    /// When to send feeds if no tick does. `None` while there is nothing to show.
    idle_feed_at: Option<Micros>,
    repaired_at: Micros,
    cells_due_at: Micros,
    finished: bool,
}

/// How many tick lengths without a tick make a pause, and then pass between its feeds.
const IDLE_FEED_TICKS: u64 = 4;

impl<G: Game> Zone<G> {
    /// Fails if the stored state does not decode.
    pub fn restore(
        model: Arc<Model<G>>,
        settings: Settings,
        mut restore: Restore,
        probe: Arc<Probe>,
    ) -> Result<Self, String> {
        let model = model.under(&restore.secret);
        let rules = model.rules();
        let (span, incarnation) = (restore.span, restore.incarnation);
        let (layout, ledger) = (Layout::new(rules, &restore), Ledger::new(&restore));
        probe.begin(&restore);
        let (quarantine, replay) = (Quarantine::new(&restore), Replay::new(&mut restore));
        let head = span.born.max(restore.floor);
        let has_ended = span.until.is_some_and(|until| until <= head);
        assert!(has_ended || head <= restore.sealed + 1, "the floor waits for a zone that runs");
        let mut timeline = Timeline::new(model.clone(), settings.clone(), probe, span.rect, head);
        timeline.load(restore.snapshot)?;
        timeline.revise_globals(&restore.revisions);
        Ok(Self {
            timeline,
            layout,
            trial: Trial::default(),
            ledger,
            links: Links::new(span.id, incarnation),
            retry: Retry::default(),
            offers: Offers::default(),
            passengers: Vec::new(),
            checkpoints: Checkpoints::default(),
            census: Census::new(rules),
            profile: Profile::default(),
            check_budget: CheckBudget::new(),
            publisher: Publisher::new(span.id, incarnation),
            incidents: Incidents::default(),
            publications: Publications::new(head),
            pace: Pace::new(rules.tick_micros()),
            replay,
            quarantine,
            idle_feed_at: None,
            repaired_at: 0,
            cells_due_at: 0,
            finished: false,
            model,
            settings,
        })
    }

    /// Sets the pace, on the clock that `poll` is given. Until then the zone only replays.
    pub fn set_anchor(&mut self, anchor: Anchor) {
        self.pace.anchor = Some(anchor);
    }

    pub fn set_threads(&mut self, threads: Arc<dyn StepThreads>) {
        self.timeline.set_threads(threads);
    }

    /// Has a sample of the steps timed, for the zone's reports. The clock decides nothing.
    pub fn time_steps(&mut self, clock: Clock) {
        self.timeline.timer = Some(StepTimer::new(self.model.clone(), clock));
    }

    pub fn handle_peer(&mut self, now: Micros, from: ZoneId, message: PeerMessage) {
        if let PeerMessage::Frame { revision: (incarnation, _), .. } = message
            && self.layout.is_rejected(from, incarnation)
        {
            return;
        }
        if let PeerMessage::Frame { tick, .. } = message
            && let Some(due) = self.pace.due(tick).filter(|_| !self.is_replaying())
        {
            self.timeline.samples.push(Sample::FrameAge { micros: now.saturating_sub(due) });
        }
        if let PeerMessage::Frame { tick, .. } = message {
            self.pace.note_frame(now, tick);
        }
        self.links.receive(from, message, self.timeline.committed());
    }

    pub fn handle_gateway(&mut self, now: Micros, from: GatewayId, message: FromGateway) {
        match message {
            FromGateway::Subscribe(subscription) => {
                self.publisher.subscribe(now, from, subscription)
            }
            FromGateway::Traffic(sent) => {
                self.profile.note_traffic(self.model.game(), &self.timeline, &sent)
            }
            FromGateway::Inputs(inputs) => {
                let head = self.timeline.head();
                for input in inputs.into_iter().filter(|it| !self.quarantine.holds(it.player, head))
                {
                    let seen = Some(input.input.seen_tick()).filter(|&tick| tick != 0);
                    let age = seen
                        .and_then(|tick| self.pace.due(tick))
                        .map(|due| now.saturating_sub(due));
                    if let Some(committed) =
                        self.offers.hold(from, input, age, &self.model, &mut self.timeline)
                    {
                        self.publisher.inputs_committed(from, committed);
                    }
                }
            }
        }
    }

    /// Takes the store's answer to the append in flight.
    pub fn handle_answer(&mut self, mut answer: Answer) {
        // The answer to a zone's own vote can tell of its rejection, and it is fenced from then on.
        let (me, incarnation) = (self.layout.me, self.ledger.incarnation);
        if !answer.update.is_some_and(|update| update.has_rejected(me, incarnation)) {
            self.layout.update = answer.update;
        }
        if self.layout.trial().is_some() {
            // The store asks again, of whichever build has the world then.
            (answer.unborn, answer.screenings) = Default::default();
        }
        for arrival in &answer.arrivals {
            self.timeline.admit(self.ledger.sealed, arrival);
        }
        for layer in answer.closings {
            self.timeline.close_instance(self.ledger.sealed, layer);
        }
        (self.offers.mail.fetched, self.passengers) = (answer.mail, answer.passengers);
        self.offers.backpressure.full_mailboxes = answer.full_mailboxes;
        self.ledger.cursors = answer.cursors;
        self.ledger.interims.every_ticks = answer.interim_ticks;
        for unborn in answer.unborn {
            let (id, create) = (unborn.key.id(), || self.model.create(&unborn.key));
            let result = match self.quarantine.cause(id) {
                Some(cause) => Err(cause.reason().into()),
                None => self.timeline.probe().watch(id, self.timeline.head(), create),
            };
            self.ledger.births.push(Birth { result, unborn });
        }
        self.timeline.revise_globals(&answer.revisions);
        for screening in &answer.screenings {
            self.ledger.verdicts.extend(self.screen(screening));
        }
        for change in &answer.changes {
            self.layout.learn(self.model.rules(), change);
        }
        self.ledger.answered(answer.floor, answer.released);
        self.layout.prune(self.ledger.floor);
        self.links.prune(self.timeline.committed(), self.ledger.floor);
    }

    /// Says how long the zone was busy with the last events and `poll`.
    pub fn note_busy(&mut self, micros: u64) {
        self.pace.note_busy(micros);
        self.check_budget.note_busy(micros);
    }

    /// Does what is due, with at most one new tick, and returns when to call again.
    pub fn poll(&mut self, now: Micros, out: &mut Vec<Action>) -> Micros {
        let needless = self.layout.standing == Standing::Aborted
            || self.layout.me.until.is_some_and(|until| until <= self.ledger.floor);
        if needless {
            if !std::mem::replace(&mut self.finished, true) {
                out.push(Action::Finished);
            }
            return now + self.pace.tick_micros;
        }
        if self.replay.diverged.is_some() {
            return now + self.pace.tick_micros;
        }
        self.read_frames(out);
        self.pace.observe(now, self.next_tick_at().is_none());
        if self.next_tick_at().is_some_and(|due| due <= now) {
            self.advance(now, out);
            self.read_frames(out);
        }
        self.judge_update(out);
        self.commit(now, out);
        if self.replay.diverged.is_some() {
            return now;
        }
        let repair_at = self.repair_stragglers(now, out);
        self.links.answer(self.last_mark(), out);
        if self.retry.is_due(now) {
            self.ask_for_frames(now, out);
        }
        if self.replay.agrees() {
            self.append(now, out);
        }
        if self.idle_feed_at.is_some_and(|due| due <= now) {
            self.feed(now, false, out);
        }
        let append_at = self.ledger.deadline().filter(|_| self.replay.agrees());
        let deadlines = [self.next_tick_at(), repair_at, append_at, self.idle_feed_at];
        deadlines.into_iter().flatten().fold(self.retry.at, Micros::min)
    }

    fn is_replaying(&self) -> bool {
        self.timeline.head() <= self.replay.through
    }

    fn has_ended(&self) -> bool {
        !self.layout.me.executes(self.timeline.head())
    }

    fn append(&mut self, now: Micros, out: &mut Vec<Action>) {
        let executed = self.timeline.head() - 1;
        let furthest = executed.max(self.ledger.sealed);
        let takes_late_input = self.model.rules().rolls_back_inputs()
            && !self.has_ended()
            && !self.pace.is_overloaded();
        let me = self.layout.me;
        let keeps_time =
            me.rect.contains(Pos::default()) && me.executes(executed) && !self.has_ended();
        let open_ticks = if takes_late_input { self.settings.open_ticks } else { 0 };
        let (sealable, vote) = match self.layout.trial() {
            Some(_) => (self.ledger.sealed, self.trial.vote),
            None => (executed.saturating_sub(open_ticks), None),
        };
        let admits = !self.ledger.in_flight && sealable > self.ledger.sealed;
        let berth =
            |it: &Passenger| Some((it.clone(), self.timeline.berth(sealable, it.attachment)?));
        let committed = self.timeline.committed();
        let due = Due {
            sealable,
            berths: self.passengers.iter().filter(|_| admits).filter_map(berth).collect(),
            progress: committed,
            vote: self.layout.vote(furthest, self.pace.is_due(furthest + 1, now)).or(vote),
            known_change: self.layout.known_change,
            known_globals: self.timeline.known_globals(),
            clock: self.pace.tick_at(now).filter(|_| keeps_time),
            is_awaited: self.last_mark() < committed
                || self.ledger.stored < committed && self.layout.hands_over_at(committed + 1),
            is_deciding: vote.is_some(),
        };
        let append =
            self.ledger.append(now, self.pace.tick_micros, due, |tick| self.timeline.journal(tick));
        let mail_read = || self.offers.mail.read_marks(&self.timeline);
        out.extend(append.map(|it| Action::Append(Append { mail_read: mail_read(), ..it })));
    }

    fn feed(&mut self, now: Micros, advanced: bool, out: &mut Vec<Action>) {
        let ended = self.has_ended();
        // An ended zone's entities are shown by its successors.
        if advanced || !ended {
            self.publisher.take_subscriptions(&self.model, &self.timeline);
        }
        let status = Status { tick: self.timeline.head() - 1, paused: !advanced && !ended, ended };
        self.publisher.flush(now, status, &self.publications.take(), out);
        for report in self.publisher.take_failed_views() {
            self.incidents.add(now, report, &mut self.timeline.counters);
        }
        self.idle_feed_at =
            Some(now + self.pace.tick_micros * if ended { 1 } else { IDLE_FEED_TICKS });
    }
}
