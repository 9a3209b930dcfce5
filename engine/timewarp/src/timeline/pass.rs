//! A pass over one tick: its first execution, or a repair.

use std::mem;

use gamegrid_world::{
    Cell, Game, Pos, Tick,
    entity::Message,
    spatial::Spatial,
    step::{Effects, Stepped},
};

use super::{HeadChanges, Stale, TickLog, Timeline, areas::find_passengers, stepping::Stage};
use crate::{
    Cause, Sample,
    history::{Body, Origin, Outcome, Slot, Summary, VersionId},
};

/// Buffers that passes share.
pub struct Scratch<G: Game> {
    work: Vec<Work>,
    /// Work on entities that the zone does not own. It waits until the tick's spawns are known.
    unowned: Vec<Work>,
    found: Vec<Slot>,
    /// What the tick's steps saw of the entities that have changed since.
    seen_before: Vec<Summary>,
    /// What came of a batch of `work`.
    outcomes: Vec<Option<Stepped<G>>>,
    /// When the steps were last put in order of place, and how many there were.
    sorted: (Tick, usize),
}

#[derive(Clone, Copy)]
pub(super) struct Work {
    slot: Slot,
    /// The entity's version at the start of the tick, which the pass does not change.
    pub start: Option<VersionId>,
    /// An index into `seen_before`.
    changed: Option<u32>,
}

/// A lone thread runs this many steps, and then writes their versions, so that the cache misses of
/// those writes overlap.
const BATCH: usize = 64;
/// Fewer steps than this are not worth waking other threads for.
const MIN_SHARED: usize = 16;
/// The versions of fewer steps than this fit the cache in any order.
const MIN_SORTED_STEPS: usize = 2_048;
const SORT_EVERY_TICKS: Tick = 128;
/// Steps run from west to east in stripes of 2 to the power of this many cells.
const STRIPE_SHIFT: u32 = 3;

impl<G: Game> Scratch<G> {
    pub fn new() -> Self {
        let (work, unowned, found, seen_before, outcomes, sorted) = Default::default();
        Self { work, unowned, found, seen_before, outcomes, sorted }
    }
}

impl<G: Game> Timeline<G> {
    /// Executes the head, which must be repaired.
    pub fn execute(&mut self, skipped: bool) -> HeadChanges {
        assert!(!self.logs.iter().rev().skip(1).any(TickLog::needs_pass), "the past is repaired");
        let tick = self.head();
        // The next tick will have about as many inputs.
        let (mut next, offers) = (TickLog::new(), self.log(tick).offers.len());
        next.offers.reserve(offers + offers / 8);
        next.items.reserve(self.log(tick).items.len());
        self.logs.push_back(next);
        let made = Vec::with_capacity(self.log(tick - 1).made.len());
        let log = self.log_mut(tick);
        (log.skipped, log.stale, log.made, log.cause) = (skipped, Stale::Border, made, None);
        let changed = mem::take(&mut log.changed);
        self.spread(tick, &[]);

        self.begin_pass();
        let mut due = mem::take(&mut self.due);
        due.extend(self.history.alarms(tick));
        for (id, _) in changed {
            self.head_changes.repaired.push(id);
            due.extend(self.history.find(id));
        }
        due.retain(|&slot| self.history.newest(slot).is_some() && self.history.take(slot));
        if skipped {
            // A new pass, so that those of them with messages can be taken again.
            self.begin_pass();
            self.counters.skipped_ticks += 1;
        } else {
            let work = |slot| Work { slot, start: self.history.newest(slot), changed: None };
            self.pass.work.extend(due.drain(..).map(work));
            self.sort_work(tick);
        }
        self.due = due;
        for slot in self.history.driven(tick) {
            self.enqueue(slot, tick, None);
        }
        self.counters.steps += self.finish_pass(tick, true);
        mem::take(&mut self.head_changes)
    }

    /// Now and then, orders the steps by place, so that what one reads is in the cache from those
    /// before it. The ticks that follow inherit the order.
    fn sort_work(&mut self, tick: Tick) {
        let Scratch { work, sorted: (at, count), .. } = &mut self.pass;
        if work.len() < MIN_SORTED_STEPS || tick < *at + SORT_EVERY_TICKS && work.len() < *count * 2
        {
            return;
        }
        (*at, *count) = (tick, work.len());
        let cell_size = self.model.rules().cell_size;
        work.sort_by_cached_key(|each| {
            let pos = self.history.owned_version(each.start)?.pos;
            Some((pos.layer, Cell::of(pos, cell_size).y >> STRIPE_SHIFT, pos.x))
        });
    }

    /// Works out again all that has changed in the executed ticks through `last`.
    pub fn repair(&mut self, last: Tick) {
        assert!(last < self.head(), "only executed ticks are repaired");
        let (mut steps, mut rollback) = (0, None);
        for tick in self.committed..=last {
            let log = self.log_mut(tick);
            let cause = log.cause.take().unwrap_or(Cause::Frame);
            if !log.needs_pass() {
                continue;
            }
            let changed = mem::take(&mut log.changed);
            self.spread(tick, &changed);
            self.begin_pass();
            // An entity that changed twice is listed twice, and the steps saw the first.
            for (id, before) in changed {
                let slot = self.history.slot(id);
                if self.enqueue(slot, tick, Some(self.pass.seen_before.len() as u32)) {
                    self.pass.seen_before.push(before);
                }
            }
            if self.settings.whole_zone_rollback && self.concerns_steps(tick) {
                let owned =
                    self.history.slots().filter(|&slot| self.history.owned(slot, tick).is_some());
                self.pass.found.extend(owned);
            } else {
                self.find_readers(tick);
            }
            while let Some(slot) = self.pass.found.pop() {
                self.enqueue(slot, tick, None);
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

    /// Whether the pass that has begun could change any step of `tick`.
    fn concerns_steps(&self, tick: Tick) -> bool {
        let is_owned = |&id| self.history.find(id).and_then(|slot| self.history.owned(slot, tick));
        tick > self.committed
            && (!self.pass.seen_before.is_empty()
                || self.log(tick).dirty.iter().any(|id| is_owned(id).is_some()))
    }

    fn begin_pass(&mut self) {
        self.history.begin_pass();
        self.pass.seen_before.clear();
    }

    /// Returns false if the pass already has the entity.
    fn enqueue(&mut self, slot: Slot, tick: Tick, changed: Option<u32>) -> bool {
        let is_new = self.history.take(slot);
        if is_new {
            self.pass.work.push(Work { slot, start: self.history.id_at(slot, tick), changed });
        }
        is_new
    }

    fn enqueue_dirty(&mut self, tick: Tick) {
        while let Some(id) = self.log_mut(tick).dirty.pop() {
            let slot = self.history.slot(id);
            self.enqueue(slot, tick, None);
        }
    }

    /// Finds the entities whose steps could have seen a changed one.
    ///
    /// Both positions count: an entity that left a scanned region alters the answer as much as
    /// one that entered it.
    fn find_readers(&mut self, tick: Tick) {
        #[cfg(feature = "planted-faults")]
        if self.settings.fault == Some(crate::Fault::SkippedRollback) {
            return;
        }
        let range = self.log(tick).range;
        let (history, reach) = (&self.history, self.model.rules().reach);
        let Scratch { work, found, seen_before, .. } = &mut self.pass;
        for (work, before) in work.iter().zip(seen_before.iter()) {
            let both = [*before, history.summary(work.slot, tick)];
            if both[0].seen == both[1].seen {
                continue;
            }
            for carrier in both.iter().filter_map(|it| Some((it.seen?.0, it.radius?))) {
                find_passengers(history, tick, carrier, reach, found);
            }
            let Some(range) = range else { continue };
            let [before, now] = both.map(|it| it.seen.map(|(pos, _)| pos));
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
        let steps = self.step_owned(tick, first);

        self.enqueue_dirty(tick);
        let mut unowned = mem::take(&mut self.pass.unowned);
        let spawned = self.pass.work.drain(..);
        unowned.extend(spawned.filter(|each| self.history.owned_version(each.start).is_none()));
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

    /// Steps the queued entities that the zone owns, and sets the others aside.
    fn step_owned(&mut self, tick: Tick, first: bool) -> u64 {
        let (mut work, mut outcomes) =
            (mem::take(&mut self.pass.work), mem::take(&mut self.pass.outcomes));
        if tick == self.committed {
            // Its steps are final, and some have let go of the version that they started from.
            work.retain(|each| {
                let made = self.history.exactly(each.slot, tick + 1);
                self.history.owned_version(each.start).is_none()
                    && made.is_none_or(|version| version.outcome.origin != Origin::Step)
            });
        }
        let threads = self.threads.clone().filter(|it| it.count() > 1 && work.len() >= MIN_SHARED);
        let size = if threads.is_some() { work.len() } else { BATCH };
        outcomes.resize_with(size.max(outcomes.len()), || None);

        let mut steps = 0;
        for batch in work.chunks(size) {
            let log = &self.logs[(tick - self.committed) as usize];
            let timer = self.timer.as_ref().filter(|timer| timer.samples(tick));
            let stage = Stage { history: &self.history, log, tick, timer };
            match &threads {
                Some(threads) => {
                    stage.share(&**threads, (&self.model, &self.probe), batch, &mut outcomes)
                }
                None => {
                    stage.step_each(&mut self.stepper, self.probe.thread(0), batch, &mut outcomes)
                }
            }
            for (&each, outcome) in batch.iter().zip(&mut outcomes) {
                steps += u64::from(outcome.is_some());
                self.write_step(each, tick, outcome.take().map(Outcome::from), first);
            }
        }
        work.clear();
        assert!(steps == 0 || tick > self.committed, "a committed step never runs again");
        (self.pass.work, self.pass.outcomes) = (work, outcomes);
        steps
    }

    #[inline(always)]
    fn write_step(&mut self, work: Work, tick: Tick, outcome: Option<Outcome<G>>, first: bool) {
        let effects = outcome.as_ref().and_then(|outcome| outcome.effects.as_deref());
        if effects.is_some() || !first {
            self.revise_effects(work.slot, tick, effects);
        }
        if let Some(outcome) = &outcome {
            let range = outcome.reading.range(self.model.rules().reach);
            let log = self.log_mut(tick);
            log.range = log.range.max(range);
            log.reads_globals |= outcome.reading.globals;
        } else if self.history.owned_version(work.start).is_none() {
            return self.pass.unowned.push(work);
        }
        self.write(work, tick, outcome, first);
    }

    /// Sets what `tick` makes of an entity (`None`: nothing).
    #[inline(always)]
    fn write(&mut self, work: Work, tick: Tick, outcome: Option<Outcome<G>>, first: bool) {
        match outcome {
            Some(outcome) if first => {
                let version = self.history.push(work.slot, work.start, tick + 1, outcome);
                self.log_mut(tick).made.push(version);
                self.note_version(work, tick, version);
            }
            None if first => {}
            outcome => self.rewrite(work, tick, outcome),
        }
    }

    /// Replaces what `tick` made of an entity, and passes on what that changes.
    fn rewrite(&mut self, work: Work, tick: Tick, outcome: Option<Outcome<G>>) {
        let start = work.start.map(|id| self.history[id].outcome.body.summary());
        let start = start.unwrap_or_default();
        let after = outcome.as_ref().map_or(start, |outcome| outcome.body.summary());
        let (version, old) = match outcome {
            Some(outcome) => {
                let (version, old) = self.history.put(work.slot, tick + 1, outcome);
                if old.is_none() {
                    self.log_mut(tick).made.push(version);
                }
                self.note_version(work, tick, version);
                (Some(version), old)
            }
            None => self.history.void(work.slot, tick + 1).unzip(),
        };

        let seen = work.changed.map_or(start, |index| self.pass.seen_before[index as usize]);
        let before = old.as_ref().map_or(seen, |old| old.body.summary());
        if before != after {
            let id = self.history.id(work.slot);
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

    /// Lists a version that was just written if it is awake at the head, and if it may concern a
    /// neighbor.
    #[inline(always)]
    fn note_version(&mut self, work: Work, tick: Tick, version: VersionId) {
        let outcome = &self.history[version].outcome;
        if outcome.body.whole().is_some_and(|entity| entity.wake <= tick + 1)
            && tick + 1 == self.head()
        {
            self.due.push(work.slot);
        }
        let actor = match outcome.origin {
            Origin::Step => work.start.map(|start| &self.history[start].outcome.body),
            Origin::Birth => Some(&outcome.body),
            Origin::Foreign | Origin::Void => None,
        };
        let Some((actor, pos)) = actor.and_then(|actor| Some((actor, actor.pos()?))) else {
            return;
        };
        let is_plain =
            outcome.effects.is_none() && actor.spatial().or(outcome.body.spatial()).is_none();
        if (!self.interior.contains(pos)
            || !is_plain && self.acts_beyond_reach(actor, pos, outcome))
            && !self.history.flag_near_border(version)
        {
            self.log_mut(tick).border.push(version);
        }
    }

    /// Whether the entity is or was a wide carrier, or has sent anything but to a neighbor.
    fn acts_beyond_reach(&self, actor: &Body<G>, pos: Pos, outcome: &Outcome<G>) -> bool {
        let reach = self.model.rules().reach;
        let is_wide =
            |body: &Body<G>| Spatial::sight(body.spatial().map(|it| &**it), reach) > reach;
        let goes_far = |it: &Message<G::Msg>| it.route.is_some() || !pos.within(reach, it.head.at);
        let mut messages = outcome.effects.iter().flat_map(|effects| &effects.messages);
        is_wide(actor) || is_wide(&outcome.body) || messages.any(goes_far)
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

        self.logs[index + 1].revise(
            &old.messages,
            &new.messages,
            self.territory,
            self.model.rules(),
        );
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
            self.head_changes.emits.extend(unseen.map(|emit| (entity.pos, emit.clone())));
        }
    }
}
