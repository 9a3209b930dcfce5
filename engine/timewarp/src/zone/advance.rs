//! Executing the next tick, exchanging frames, and committing.

use gamegrid_contract::{Micros, layout::ZoneId};
use gamegrid_world::{Borders, Game, RulesExt, Tick};

use super::Zone;
use crate::{
    Action,
    census::Census,
    frame::Frame,
    layout::Standing,
    timeline::{Stale, Steps},
};

/// How many windows a zone may run past the released tick. It bounds the store's outbox.
const RELEASE_WINDOWS: u64 = 10;
const MAX_REPAIRS_PER_TICK: u64 = 3;
/// Further lines that a zone's steps log in one tick are dropped, and counted.
const MAX_LOG_LINES_PER_TICK: usize = 1_000;

impl<G: Game> Zone<G> {
    /// When the head may be executed, or `None` if it waits for something other than time.
    pub(super) fn next_tick_at(&self) -> Option<Micros> {
        let (head, window) = (self.timeline.head(), self.settings.window_ticks);
        if self.has_ended()
            || self.layout.awaits_decision(head)
            || head > self.timeline.committed() + window
            || self.awaited_frame().is_some()
        {
            return None;
        }
        if self.is_replaying() {
            return Some(0);
        }
        self.pace.due(head).filter(|_| head <= self.ledger.released + RELEASE_WINDOWS * window)
    }

    /// The last executed tick, if the zone waits only for the time of the next, which is near.
    ///
    /// Until that tick or an answer of the store, it then has no use for inputs, subscriptions,
    /// commit marks, and frames of the tick that this returns or later.
    pub fn rests_after(&self, now: Micros) -> Option<Tick> {
        let executed = self.timeline.head() - 1;
        let keeps_up = self.timeline.committed() >= self.ledger.durable.min(executed);
        let ticks_soon = self.next_tick_at().is_some_and(|due| due <= now + self.pace.tick_micros);
        (keeps_up && ticks_soon).then_some(executed)
    }

    /// A zone whose frame must come before the head, since guessing it would be useless.
    pub(super) fn awaited_frame(&self) -> Option<ZoneId> {
        let tick = self.timeline.head() - 1;
        let never_guess = self.model.rules().borders == Borders::Lockstep || self.is_replaying();
        let mut missing =
            self.layout.senders(tick).filter(|peer| !self.timeline.has_frame(tick, peer.id));
        missing
            .find(|peer| never_guess || peer.rect.overlaps(self.layout.me.rect))
            .map(|peer| peer.id)
    }

    /// A zone whose frame must be final before the next tick can be committed.
    pub(super) fn unfinal_frame(&self) -> Option<ZoneId> {
        let tick = self.timeline.committed();
        self.layout.senders(tick).map(|peer| peer.id).find(|&peer| !self.links.is_final(peer, tick))
    }

    /// Repairs the past, and executes the head.
    pub(super) fn advance(&mut self, now: Micros, out: &mut Vec<Action>) {
        let (tick, replaying) = (self.timeline.head(), self.is_replaying());
        for peer in self.layout.senders(tick - 1) {
            if !self.timeline.has_frame(tick - 1, peer.id) {
                self.timeline.guess_frame(tick - 1, peer.id);
            }
        }
        let skipped = if replaying {
            self.timeline.repair(tick - 1);
            let journal = self.replay.take_journal(tick);
            journal.offers.into_iter().for_each(|offer| self.timeline.offer(tick, offer));
            journal.arrivals.iter().for_each(|arrival| self.timeline.admit(tick, arrival));
            journal.closings.iter().for_each(|&layer| self.timeline.close_instance(tick, layer));
            journal.skipped
        } else {
            let skipped = self.pace.start(tick, tick - 1 - self.timeline.committed(), now);
            if self.model.rules().rolls_back_inputs() {
                self.offers.place_late(&self.model, &mut self.timeline, self.ledger.sealed);
            }
            self.timeline.repair(tick - 1);
            if !skipped {
                self.quarantine.place(&mut self.timeline);
                self.offers.place(&mut self.timeline);
            }
            skipped
        };
        let changes = self.timeline.execute(skipped);
        self.repaired_at = now;
        self.links.send_marks(self.last_mark(), out);
        self.send_frames(tick, out);

        // Feeds cannot pause once they have begun, so they begin when no suspect is left to show.
        let is_unsafe = self.idle_feed_at.is_none() && self.quarantine.is_in_view(&self.timeline);
        if self.is_replaying() || is_unsafe || replaying && self.has_ended() {
            self.idle_feed_at = self.has_ended().then_some(now);
        } else {
            self.publisher.take_tick(&self.model, &self.timeline, changes);
            self.feed(now, true, out);
        }
    }

    /// Repairs between ticks, a few times at most, and returns when it wants to next.
    ///
    /// A change that bounces across a border gains one tick with each repair. With one repair a
    /// tick it would trail the head for ever.
    pub(super) fn repair_stragglers(
        &mut self,
        now: Micros,
        out: &mut Vec<Action>,
    ) -> Option<Micros> {
        if self.pace.is_overloaded() || !self.timeline.has_stragglers() {
            return None;
        }
        let allowed = self.repaired_at + self.pace.tick_micros / MAX_REPAIRS_PER_TICK;
        if now < allowed {
            return Some(allowed);
        }
        let executed = self.timeline.head() - 1;
        self.timeline.repair(executed);
        self.send_frames(executed, out);
        self.repaired_at = now;
        None
    }

    /// Hands the timeline the new and revised frames of executed ticks.
    pub(super) fn read_frames(&mut self, out: &mut Vec<Action>) {
        let executed = self.timeline.committed()..self.timeline.head();
        let territory = self.model.rules().sites().territory(self.layout.me.rect);
        for peer in &self.layout.peers {
            for (tick, bytes) in
                self.links.unread(peer.id, self.layout.frames_from(peer, executed.clone()))
            {
                let frame = Frame::decode(&self.model, territory, &bytes);
                let is_handed_over = self.layout.trial().is_some_and(|it| tick < it.tick);
                if is_handed_over {
                    let read = frame.as_ref().map(|_| bytes).map_err(String::clone);
                    self.trial.note_frame(peer.id, read);
                }
                match frame {
                    Ok(frame) => self.timeline.set_frame(tick, peer.id, frame),
                    Err(_) if is_handed_over => {}
                    Err(reason) => {
                        self.links.reject(peer.id, tick);
                        out.push(Action::Warn(format!(
                            "tick {tick} cannot commit, as the frame from zone {} cannot be read ({reason}); \
                             the game's types must deserialise from what they serialise",
                            peer.id
                        )));
                    }
                }
            }
        }
    }

    /// Votes on the zone's update, once it has the old zones' final frames and has stepped them.
    pub(super) fn judge_update(&mut self, out: &mut Vec<Action>) {
        let Some(update) = self.layout.trial().filter(|_| self.trial.vote.is_none()) else {
            return;
        };
        let has_tried = self.timeline.head() > update.tick || self.trial.has_unreadable_frame();
        if has_tried
            && self.layout.standing == Standing::Confirmed
            && self.unfinal_frame().is_none()
        {
            out.extend(self.trial.judge(&self.model, update.change).err().map(Action::Rejected));
        }
    }

    /// Commits every tick that can be.
    pub(super) fn commit(&mut self, now: Micros, out: &mut Vec<Action>) {
        let first = self.timeline.committed() + 1;
        let last = self.ledger.durable.min(self.timeline.head() - 1);
        for tick in first..=last {
            if self.unfinal_frame().is_some() {
                break;
            }
            // Only this far: a run of commits must not repair the later ticks again and again.
            self.timeline.repair(tick);
            self.send_frames(tick, out);
            if tick > self.ledger.written && self.timeline.rests_on_guessed_globals(tick) {
                break;
            }
            self.check_next(out);
            self.commit_next(now, tick);
            if self.replay.diverged.is_some() {
                return out.push(Action::Diverged(tick));
            }
        }
        let committed = self.timeline.committed();
        if committed >= first {
            self.links.mark(first..committed + 1);
            self.retry.reset(now + self.pace.tick_micros);
        }
        // While commit keeps up, a neighbor needs the marks only after its next append. They can
        // then travel with the next frames, which halves the messages between zones.
        if self.rests_after(now).is_none() {
            self.links.send_marks(self.last_mark(), out);
        }
    }

    /// The last tick that neighbors may know to be committed. Of a replayed one they hear only once
    /// it is stored, since until then the store may [amend](gamegrid_contract::runaway) it.
    pub(super) fn last_mark(&self) -> Tick {
        let (committed, stored) = (self.timeline.committed(), self.ledger.stored);
        if stored < self.replay.through { committed.min(stored) } else { committed }
    }

    pub(super) fn ask_for_frames(&mut self, now: Micros, out: &mut Vec<Action>) {
        let (committed, head) = (self.timeline.committed(), self.timeline.head());
        let unborn = head == self.layout.me.born && !self.is_replaying();
        if unborn && !self.pace.is_due(head + 1, now) {
            self.retry.reset(now);
            return;
        }
        for peer in &self.layout.peers {
            let wanted =
                self.layout.frames_from(peer, committed..head.max(self.replay.through + 1));
            self.links.ask(peer.id, wanted, out);
        }
    }

    /// Runs steps of the next tick to commit again, if it is their turn.
    fn check_next(&mut self, out: &mut Vec<Action>) {
        let steps = if self.settings.check {
            Steps::All
        } else if self.check_budget.allows(self.timeline.next_has_events()) {
            Steps::Sample
        } else {
            return;
        };
        let (checked, had_advice) =
            (self.timeline.counters.steps_checked, self.timeline.advice.is_some());
        out.extend(self.timeline.check(steps).err().map(Action::NotDeterministic));
        if !had_advice {
            out.extend(self.timeline.advice.clone().map(Action::Advise));
        }
        if self.timeline.counters.steps_checked > checked {
            self.check_budget.note_check();
        }
    }

    fn commit_next(&mut self, now: Micros, tick: Tick) {
        let commit = self.timeline.commit(Census::samples(tick));
        self.timeline.counters.ticks_replayed += u64::from(self.replay.compare(&commit.committed));
        self.census.note(&commit.changes);
        self.checkpoints.note(&commit.changes);
        self.publications.note(&commit.committed);
        self.offers.backpressure.note(&commit.committed.outputs, self.timeline.head());
        for inputs in commit.inputs {
            if let Some(gateway) = self.offers.commit(inputs) {
                self.publisher.inputs_committed(gateway, inputs);
            }
        }
        if tick > self.ledger.written {
            self.quarantine.release(&commit.committed.outputs);
            let mut telemetry = commit.telemetry;
            let dropped = telemetry.lines.len().saturating_sub(MAX_LOG_LINES_PER_TICK);
            telemetry.lines.truncate(MAX_LOG_LINES_PER_TICK);
            self.timeline.counters.dropped_log_lines += dropped as u64;
            self.ledger.write(commit.committed, telemetry);
            for report in commit.incidents {
                self.incidents.add(now, report, &mut self.timeline.counters);
            }
        }
        if (tick + 1).is_multiple_of(self.settings.checkpoint_ticks)
            || self.layout.stops_at(tick + 1)
            || self.layout.hands_over_at(tick + 1)
        {
            self.ledger.checkpoints.push(self.checkpoints.take(&self.model, &self.timeline));
        } else {
            if self.ledger.interims.is_due(tick + 1, &self.pace, &self.settings) {
                self.ledger.interims.pending.checkpoint =
                    self.checkpoints.take_interim(&self.model, &self.timeline);
            }
            let next = (tick + 1).next_multiple_of(self.settings.checkpoint_ticks);
            self.timeline.counters.sleepers_prepared +=
                self.checkpoints.prepare(&self.model, &self.timeline, next);
        }
    }

    /// Sends the frames that are new or have changed, of the repaired ticks through `last`.
    fn send_frames(&mut self, last: Tick, out: &mut Vec<Action>) {
        for tick in self.timeline.committed() + 1..=last {
            let stale = self.timeline.take_stale(tick);
            for peer in self.layout.receivers(tick) {
                if stale < if peer.born == tick + 1 { Stale::Interior } else { Stale::Border } {
                    continue;
                }
                let bytes =
                    self.timeline.frame_for(tick, peer, self.layout.hands_over_at(tick + 1));
                let size = bytes.len() as u64;
                if let Some(revised) = self.links.send(peer.id, tick, bytes, out) {
                    self.timeline.counters.frame_bytes += size;
                    self.timeline.counters.revised_frames += u64::from(revised);
                }
            }
        }
    }
}
