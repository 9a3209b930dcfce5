//! Runs the game's step, and runs it again if it fails.

use std::{cell::Cell, sync::Arc};

use super::{Reading, Stepped, Stepper, events::Post, measure, motion::Moved};
use crate::{
    Ctx, Event, Game, Incident, Surroundings, Tick,
    ctx::Fate,
    entity::{Entity, Keyed},
    guard::guarded,
    output::OutputKind,
};

/// All that the attempts at one step share.
pub(super) struct Setting<'a, G: Game> {
    pub stepper: &'a Stepper<G>,
    pub tick: Tick,
    pub me: &'a Entity<G>,
    pub world: &'a dyn Surroundings<G>,
    pub ahead: Option<&'a Moved>,
    pub post: &'a Post,
    pub reading: &'a Cell<Reading>,
}

impl<G: Game> Setting<'_, G> {
    /// Sets the entity and the effects of `out`, unless it fails.
    #[inline(always)]
    pub fn attempt(&self, events: &[Event<G::Msg>], out: &mut Stepped<G>) -> Result<(), String> {
        guarded(
            #[inline(always)]
            || self.run(events, out),
        )
    }

    /// Runs a step that failed for `reason` again, without the inputs that make it fail. One that
    /// fails even without inputs is the entity's failure.
    #[cold]
    pub fn recover(&self, events: &[Event<G::Msg>], reason: String, out: &mut Stepped<G>) {
        match without_failing_inputs(events, reason, &mut |events| self.attempt(events, out)) {
            Ok(incidents) => out.effects.get_or_insert_default().incidents = incidents,
            Err(reason) => {
                let letter = self.failing_letter(events);
                out.effects = Some(self.stepper.set_aside(self.me, reason, letter));
            }
        }
    }

    /// The first letter with which a step fails that succeeds with those before it. The end of a
    /// login is never named, since it cannot be left out.
    fn failing_letter(&self, events: &[Event<G::Msg>]) -> Option<u64> {
        let letters = Some(&self.post.letters).filter(|letters| !letters.is_empty())?;
        let events = events.iter().filter(|event| !matches!(event, Event::Input(_)));
        let mut events: Vec<_> = events.cloned().collect();
        let closing = events.pop_if(|event| matches!(event, Event::InstanceClosed));
        let first = events.len() - letters.len();
        let fails = |count: &usize| {
            let events = [&events[..first + count], closing.as_slice()].concat();
            let mut out = Stepped { after: None, effects: None, reading: Reading::default() };
            self.attempt(&events, &mut out).is_err()
        };
        let index = (0..=letters.len()).find(fails)?.checked_sub(1)?;
        (!matches!(events[first + index], Event::Left)).then_some(letters[index])
    }

    #[inline(always)]
    fn run(&self, events: &[Event<G::Msg>], out: &mut Stepped<G>) -> Result<(), String> {
        let Self { stepper, tick, me, world, ahead, post, reading } = *self;
        let model = &*stepper.model;
        let mut cx = Ctx::new(model, world, me, tick, reading);
        if let Some(ahead) = ahead {
            cx.begin_motion(ahead);
        }
        let mut state = me.state.clone();
        if let Some(keyed) = &post.keyed {
            (cx.joined, cx.login) = (keyed.joined, keyed.login);
        }
        if events.is_empty() && me.wake > tick {
            // Only its counters change, so it sleeps on.
            cx.wake = me.wake;
        } else {
            model.game().step(&mut state, events, &mut cx);
        }

        let mut keyed = post.keyed.clone().or_else(|| me.keyed.clone());
        cx.end_motion();
        if matches!(events.last(), Some(Event::InstanceClosed)) {
            cx.evict(keyed.as_deref());
        }
        for kind in &post.outputs {
            cx.record(kind.clone());
        }
        if let Fate::Stay = cx.fate {
            if let Some(moved) = stepper.update_address(&mut keyed, cx.next_pos) {
                cx.record(moved);
            }
            let spatial = (cx.transform, &me.spatial);
            let after = out.after.insert(model.unhashed(me.id, cx.next_pos, state, spatial)?);
            (after.wake, after.fresh, after.keyed) = (cx.wake, false, keyed);
            after.rehash();
        } else {
            self.leave(&mut cx, keyed.map(Arc::unwrap_or_clone), &state)?;
            out.after = None;
        }
        out.effects = cx.effects;
        Ok(())
    }

    #[inline(never)]
    fn leave(
        &self,
        cx: &mut Ctx<'_, G>,
        keyed: Option<Keyed>,
        state: &G::State,
    ) -> Result<(), String> {
        if let Fate::Despawn = cx.fate {
            if let Some(keyed) = keyed {
                let keyed = Keyed { exit: None, is_evicted: false, ..keyed };
                cx.record(OutputKind::Despawned { keyed });
            }
            return Ok(());
        }
        measure("state", state)?;
        let state = self.stepper.model.store("state", state)?;
        let mut keyed = keyed.expect("only keyed entities can ask to park");
        let (pos, teleport) = (cx.depart(&mut keyed), matches!(cx.fate, Fate::Teleport));
        cx.record(OutputKind::Parked { keyed, pos, state, teleport });
        Ok(())
    }
}

/// Starts from no input, and keeps each next one with which the step still succeeds. That is one run
/// for each input, and one more. Returns what it left out.
fn without_failing_inputs<M: Clone>(
    events: &[Event<M>],
    reason: String,
    attempt: &mut Attempt<'_, M>,
) -> Result<Vec<Incident>, String> {
    let is_input = |event: &Event<M>| matches!(event, Event::Input(_));
    // A step's inputs lie together.
    let Some(mut next) = events.iter().position(is_input) else { return Err(reason) };
    let mut kept: Vec<_> = events.iter().filter(|event| !is_input(event)).cloned().collect();
    attempt(&kept)?;
    let mut incidents = Vec::new();
    for event in events {
        let Event::Input(input) = event else { continue };
        kept.insert(next, event.clone());
        match attempt(&kept) {
            Ok(()) => next += 1,
            Err(reason) => {
                kept.remove(next);
                incidents.push(Incident::FailedInput { input: input.clone(), reason });
            }
        }
    }
    Ok(incidents)
}

type Attempt<'a, M> = dyn FnMut(&[Event<M>]) -> Result<(), String> + 'a;
