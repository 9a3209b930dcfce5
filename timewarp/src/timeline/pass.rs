//! A pass over one tick: its first execution, or a repair.

use std::mem;

use gamegrid_world::{
    Game, Tick,
    step::{Effects, Inbox},
};

use super::{Stale, TickLog, Timeline};
use crate::{
    Cause, Fault, Sample,
    history::{Body, Moment, Origin, Outcome, Slot, Summary},
};

/// Buffers that passes share.
#[derive(Default)]
pub struct Scratch {
    number: u64,
    work: Vec<Work>,
    /// Work on entities that the zone does not own. It waits until the tick's spawns are known.
    unowned: Vec<Work>,
    found: Vec<Slot>,
    /// What the tick's steps saw of the entities that have changed since.
    seen_before: Vec<Summary>,
}

#[derive(Clone, Copy)]
struct Work {
    slot: Slot,
    /// An index into `seen_before`.
    changed: Option<u32>,
}

impl<G: Game> Timeline<G> {
    /// Executes the head, which must be repaired.
    pub fn execute(&mut self, skipped: bool) {
        let tick = self.head();
        self.logs.push_back(TickLog::new());
        let made = Vec::with_capacity(self.log(tick - 1).made.len());
        let log = self.log_mut(tick);
        (log.skipped, log.stale, log.made, log.cause) = (skipped, Stale::Border, made, None);
        let changed = mem::take(&mut log.changed);

        self.begin_pass();
        let mut due = mem::take(&mut self.overdue);
        let awake = self.log(tick - 1).made.iter().map(|&id| &self.history[id]);
        let awake = awake.filter(|version| {
            version.outcome.body.whole().is_some_and(|entity| entity.wake <= tick)
        });
        due.extend(awake.map(|version| version.slot).chain(self.history.alarms(tick)));
        for (id, _) in changed {
            self.repaired.push(id);
            due.extend(self.history.find(id));
        }
        due.retain(|&slot| self.history.take(slot, self.pass.number));
        if skipped {
            // A new pass, so that those of them with messages can be taken again.
            self.begin_pass();
            self.counters.skipped_ticks += 1;
        } else {
            self.pass.work.extend(due.drain(..).map(|slot| Work { slot, changed: None }));
        }
        self.overdue = due;
        self.counters.steps += self.finish_pass(tick, true);
    }

    /// Works out again all that has changed in the executed ticks through `last`.
    pub fn repair(&mut self, last: Tick) {
        let (mut steps, mut rollback) = (0, None);
        for tick in self.committed..=last {
            let log = self.log_mut(tick);
            let cause = log.cause.take().unwrap_or(Cause::Frame);
            if !log.needs_pass() {
                continue;
            }
            let changed = mem::take(&mut log.changed);
            self.begin_pass();
            // An entity that changed twice is listed twice, and the steps saw the first.
            for (id, before) in changed {
                let slot = self.history.slot(id);
                if self.history.take(slot, self.pass.number) {
                    self.pass
                        .work
                        .push(Work { slot, changed: Some(self.pass.seen_before.len() as u32) });
                    self.pass.seen_before.push(before);
                }
            }
            if self.settings.whole_zone_rollback && tick > self.committed {
                let owned =
                    self.history.slots().filter(|&slot| self.history.owned(slot, tick).is_some());
                self.pass.found.extend(owned);
            } else if self.settings.fault != Some(Fault::SkippedRollback) {
                self.find_readers(tick);
            }
            while let Some(slot) = self.pass.found.pop() {
                self.enqueue(slot);
            }
            steps += self.finish_pass(tick, false);
            if steps > 0 {
                rollback.get_or_insert(Sample::Rollback { cause, depth_ticks: self.head() - tick });
            }
            self.log_mut(tick + 1).blame(cause);
        }
        self.counters.steps_redone += steps;
        if let Some(rollback) = rollback {
            self.counters.rollbacks += 1;
            self.samples.push(rollback);
        }
    }

    /// Whether a repair could change what the zone has already sent.
    pub fn has_stragglers(&self) -> bool {
        self.logs.iter().rev().skip(2).any(TickLog::needs_pass)
    }

    fn begin_pass(&mut self) {
        self.pass.number += 1;
        self.pass.seen_before.clear();
    }

    fn enqueue(&mut self, slot: Slot) {
        if self.history.take(slot, self.pass.number) {
            self.pass.work.push(Work { slot, changed: None });
        }
    }

    fn enqueue_dirty(&mut self, tick: Tick) {
        while let Some(id) = self.log_mut(tick).dirty.pop() {
            let slot = self.history.slot(id);
            self.enqueue(slot);
        }
    }

    /// Finds the entities whose steps could have seen a changed one.
    ///
    /// Both positions count: an entity that left a scanned region alters the answer as much as
    /// one that entered it.
    fn find_readers(&mut self, tick: Tick) {
        let Some(range) = self.log(tick).range else { return };
        let (history, reach) = (&self.history, self.model.rules().reach);
        let Scratch { work, found, seen_before, .. } = &mut self.pass;
        for (work, before) in work.iter().zip(seen_before.iter()) {
            let (before, now) = (before.seen, history.summary(work.slot, tick).seen);
            if before == now {
                continue;
            }
            let [before, now] = [before, now].map(|seen| seen.map(|(pos, _)| pos));
            let id = history.id(work.slot);
            for pos in before.into_iter().chain(now.filter(|_| now != before)) {
                history.around(pos, range, tick, |reader, from| {
                    let step = history.exactly(reader, tick + 1);
                    if step.is_some_and(|step| step.outcome.reading.covers(from, reach, id, pos)) {
                        found.push(reader);
                    }
                });
            }
        }
    }

    /// Works out the queued entities, and returns how many steps that took.
    fn finish_pass(&mut self, tick: Tick, first: bool) -> u64 {
        self.enqueue_dirty(tick);
        let mut steps = 0;
        let mut work = mem::take(&mut self.pass.work);
        for each in work.drain(..) {
            if self.history.owned(each.slot, tick).is_none() {
                self.revise_effects(each.slot, tick, None);
                self.pass.unowned.push(each);
            } else if tick > self.committed {
                let outcome = self.step(each.slot, tick);
                let effects = outcome.as_ref().and_then(|outcome| outcome.effects.as_deref());
                if effects.is_some() || !first {
                    self.revise_effects(each.slot, tick, effects);
                }
                steps += u64::from(outcome.is_some());
                self.write(each, tick, outcome, first);
            }
        }
        self.probe.leave();
        self.pass.work = work;

        self.enqueue_dirty(tick);
        let mut unowned = mem::take(&mut self.pass.unowned);
        let spawned = self.pass.work.drain(..);
        unowned.extend(spawned.filter(|each| self.history.owned(each.slot, tick).is_none()));
        for &each in &unowned {
            let outcome = self.claimed(each.slot, tick);
            self.write(each, tick, outcome, first);
        }
        for each in unowned.drain(..) {
            self.history.release(each.slot);
        }
        self.pass.unowned = unowned;
        steps
    }

    #[inline]
    fn step(&mut self, slot: Slot, tick: Tick) -> Option<Outcome<G>> {
        let entity = self.history.owned(slot, tick)?;
        let log = &mut self.logs[(tick - self.committed) as usize];
        let inbox = Inbox {
            messages: log.inbox.get(&entity.id).map_or(&[], Vec::as_slice),
            items: if entity.keyed.is_some() {
                log.items.get(&entity.id).map_or(&[], Vec::as_slice)
            } else {
                &[]
            },
            skipped: log.skipped,
        };
        self.probe.enter(entity.id);
        let stepped =
            self.stepper.step(tick, entity, &inbox, &Moment { history: &self.history, tick })?;
        log.range = log.range.max(stepped.reading.range(self.model.rules().reach));
        let body = stepped.after.map_or(Body::Gone, Body::Whole);
        Some(Outcome {
            origin: Origin::Step,
            body,
            reading: stepped.reading,
            effects: stepped.effects,
        })
    }

    /// Sets what `tick` makes of an entity (`None`: nothing), and passes on what that changes.
    #[inline]
    fn write(
        &mut self,
        Work { slot, changed }: Work,
        tick: Tick,
        outcome: Option<Outcome<G>>,
        first: bool,
    ) {
        let start = self.history.at(slot, tick).map(|version| &version.outcome.body);
        let (start_pos, start) =
            (start.and_then(Body::pos), start.map(Body::summary).unwrap_or_default());
        let after = outcome.as_ref().map_or(start, |outcome| outcome.body.summary());
        let id = self.history.id(slot);

        let near_border = outcome.as_ref().is_some_and(|outcome| match outcome.origin {
            Origin::Step => start_pos.is_some_and(|pos| !self.interior.contains(pos)),
            Origin::Birth => outcome.body.pos().is_some_and(|pos| !self.interior.contains(pos)),
            Origin::Foreign | Origin::Void => false,
        });
        let (version, old) = match outcome {
            Some(outcome) => {
                let (version, old) = self.history.put(slot, tick + 1, outcome);
                if old.is_none() {
                    self.log_mut(tick).made.push(version);
                }
                (Some(version), old)
            }
            None => self.history.void(slot, tick + 1).unzip(),
        };
        if let Some(version) = version
            && near_border
            && !self.history.flag_near_border(version)
        {
            self.log_mut(tick).border.push(version);
        }
        if first {
            return;
        }

        let seen = changed.map_or(start, |index| self.pass.seen_before[index as usize]);
        let before = old.as_ref().map_or(seen, |old| old.body.summary());
        if before != after {
            self.log_mut(tick + 1).changed.push((id, before));
        }
        let stale = if version.is_some_and(|version| self.history[version].near_border) {
            Stale::Border
        } else if [seen, start, before, after].iter().any(|summary| summary.whole.is_some()) {
            Stale::Interior
        } else {
            Stale::Nothing
        };
        let log = self.log_mut(tick);
        log.stale = log.stale.max(stale);
    }

    /// Replaces the effects of an entity's step, before its version is replaced.
    fn revise_effects(&mut self, slot: Slot, tick: Tick, new: Option<&Effects<G>>) {
        let old = self
            .history
            .exactly(slot, tick + 1)
            .and_then(|version| version.outcome.effects.as_deref());
        if old.is_none() && new.is_none() {
            return;
        }
        let none = Effects::default();
        let (old, new) = (old.unwrap_or(&none), new.unwrap_or(&none));
        let index = (tick - self.committed) as usize;

        let area = self.rect.grown(self.model.rules().max_step);
        self.logs[index + 1].revise(&old.messages, &new.messages, area);
        if !old.spawns.iter().map(|child| child.hash).eq(new.spawns.iter().map(|child| child.hash))
        {
            let log = &mut self.logs[index];
            for child in &old.spawns {
                log.births.remove(&child.id);
                log.dirty.push(child.id);
            }
            for child in &new.spawns {
                log.births.insert(child.id, child.clone());
                log.dirty.push(child.id);
            }
        }
        if let Some(entity) = self.history.owned(slot, tick) {
            let unseen = new.emits.iter().filter(|emit| !old.emits.contains(emit));
            self.emits.extend(unseen.map(|emit| (entity.pos, emit.clone())));
        }
    }
}
