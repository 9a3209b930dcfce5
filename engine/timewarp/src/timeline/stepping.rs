//! Running steps, on one thread or on several.
//!
//! A step reads only the versions at the start of its tick, and a pass writes only those after it.
//! So the steps of a pass can run in any order, or at once.

use std::sync::{Arc, Mutex, PoisonError};

use gamegrid_world::{
    Game, Tick,
    entity::Entity,
    step::{Inbox, Model, Stepped, Stepper},
};

use super::{TickLog, pass::Work};
use crate::{
    Probe, StepThreads,
    history::{History, Moment},
    probe::ThreadProbe,
    profile::StepTimer,
};

/// All that the steps of one tick read.
pub(super) struct Stage<'a, G: Game> {
    pub history: &'a History<G>,
    pub log: &'a TickLog<G>,
    pub tick: Tick,
    /// Only in a tick that is sampled.
    pub timer: Option<&'a StepTimer<G>>,
}

/// Threads take their steps in batches, so that one that is slow holds up little.
const BATCHES_PER_THREAD: usize = 16;

impl<G: Game> Stage<'_, G> {
    /// Steps the owned entities of `work`, and leaves each outcome at the same index of `outcomes`.
    pub fn step_each(
        &self,
        stepper: &mut Stepper<G>,
        probe: &ThreadProbe,
        work: &[Work],
        outcomes: &mut [Option<Stepped<G>>],
    ) {
        if let Some(timer) = self.timer {
            return self.time_each(timer, stepper, probe, work, outcomes);
        }
        for (each, outcome) in work.iter().zip(outcomes) {
            if let Some(entity) = self.history.owned_version(each.start) {
                probe.enter(entity.id, self.tick);
                self.step(stepper, entity, outcome);
            }
        }
        probe.leave();
    }

    /// The same, on all of `threads`.
    pub fn share(
        &self,
        threads: &dyn StepThreads,
        (model, probe): (&Arc<Model<G>>, &Probe),
        work: &[Work],
        outcomes: &mut [Option<Stepped<G>>],
    ) {
        let size = work.len().div_ceil(threads.count() * BATCHES_PER_THREAD);
        let batches = Mutex::new(work.chunks(size).zip(outcomes.chunks_mut(size)));
        let next_batch = || batches.lock().unwrap_or_else(PoisonError::into_inner).next();
        threads.run(&|number| {
            let mut stepper = Stepper::new(model.clone());
            while let Some((work, outcomes)) = next_batch() {
                self.step_each(&mut stepper, probe.thread(number), work, outcomes);
            }
        });
    }

    #[inline]
    fn step(&self, stepper: &mut Stepper<G>, entity: &Entity<G>, out: &mut Option<Stepped<G>>) {
        let Self { history, log, tick, .. } = *self;
        let inbox = Inbox {
            messages: log.inbox.get(&entity.id).map_or(&[], Vec::as_slice),
            items: if entity.keyed.is_some() || log.has_items_for_any {
                log.items.get(&entity.id).map_or(&[], |items| items)
            } else {
                &[]
            },
            skipped: log.skipped,
            closing: log.areas.closes(entity.pos.layer),
        };
        stepper.step_into(tick, entity, &inbox, &Moment { history, tick }, out);
    }
}
