//! The step in which an entity reads an operator's edit or erasure.
//!
//! Such a letter is the only one of its step. An edit applies first, and the game then steps with the
//! new state. If that step fails, the edit is refused and the step runs as if there were none.

use std::sync::Arc;

use super::{Effects, Inbox, Reading, Stepped, Stepper};
use crate::{
    Game, Pos, Surroundings, Tick,
    edit::{Edit, Editor},
    entity::{Backlog, Entity, Keyed},
    journal::{Item, Letter, Mail},
    output::{Output, OutputKind},
    spatial::Transform,
};

impl<G: Game> Stepper<G> {
    #[cold]
    pub(super) fn intervene(
        &mut self,
        tick: Tick,
        me: &Entity<G>,
        inbox: &Inbox<'_, G>,
        world: &dyn Surroundings<G>,
        Mail { seq, letter, .. }: Mail,
    ) -> Stepped<G> {
        let before = me.keyed.as_deref().expect("only an entity with a key has mail");
        let keyed = Keyed { mail_seq: seq, ..before.clone() };
        let mut first = vec![OutputKind::Read { key: keyed.key.clone(), through: seq }];
        let mut stepped = if let Letter::Put(edit) = letter {
            let mut me = me.clone();
            let without_mail = |it: Box<Backlog<_>>| Box::new(Backlog { mail: Vec::new(), ..*it });
            (me.keyed, me.wake) = (Some(Arc::new(keyed)), 0);
            me.backlog = me.backlog.map(without_mail);
            let items = inbox.items.iter().filter(|item| !matches!(item, Item::Mail(_)));
            let inbox = Inbox { items: &items.cloned().collect::<Vec<_>>(), ..*inbox };
            let (stepped, refusal) = self.step_edited(tick, &me, &inbox, world, &edit);
            first.extend(refusal.map(|reason| OutputKind::Answer { seq, result: Err(reason) }));
            stepped
        } else {
            first.push(OutputKind::Despawned { keyed });
            Stepped { after: None, effects: None, reading: Reading::default() }
        };
        let effects = stepped.effects.get_or_insert_default();
        let rest = std::mem::take(&mut effects.outputs).into_iter().map(|output| output.kind);
        first.into_iter().chain(rest).for_each(|kind| effects.output(me.id, kind));
        stepped
    }

    /// Also returns why the edit was refused, if it was.
    fn step_edited(
        &mut self,
        tick: Tick,
        me: &Entity<G>,
        inbox: &Inbox<'_, G>,
        world: &dyn Surroundings<G>,
        edit: &Edit,
    ) -> (Stepped<G>, Option<String>) {
        let state = self.model.apply(edit, &self.model.stored(&me.state));
        let state = state.and_then(|state| self.model.read_state(&state));
        let mut step = |me: &Entity<G>| {
            let mut out = None;
            self.step_with_events(tick, me, inbox, world, &mut out);
            out.expect("it is awake")
        };
        let (reason, reading) = match state.map(|state| step(&Entity { state, ..me.clone() })) {
            Err(reason) => (reason, Reading::default()),
            Ok(mut stepped) => match last_output(&mut stepped.effects) {
                Some(OutputKind::SetAside { reason, .. }) => {
                    (format!("the game's step fails with it: {reason}"), stepped.reading)
                }
                _ => {
                    edit.pos.into_iter().for_each(|to| self.teleport(&mut stepped, to));
                    return (stepped, None);
                }
            },
        };
        let stepped = step(me);
        (Stepped { reading: stepped.reading.with(reading), ..stepped }, Some(reason))
    }

    /// One that has parked in this step is parked there.
    fn teleport(&self, stepped: &mut Stepped<G>, to: Pos) {
        if let Some(after) = stepped.after.take() {
            let (state, keyed) = (self.model.stored(&after.state), after.keyed.as_deref());
            let transform = Transform { plan: None, ..after.transform() }.boxed();
            let keyed = Keyed { transform, ..keyed.expect("it has kept its key").clone() };
            let parked = OutputKind::Parked { keyed, pos: to, state, teleport: true };
            stepped.effects.get_or_insert_default().output(after.id, parked);
        }
        if let Some(OutputKind::Parked { keyed, pos, .. }) = last_output(&mut stepped.effects) {
            *pos = to;
            keyed.displace(to);
        }
    }
}

/// A departure is a step's last output.
fn last_output<G: Game>(effects: &mut Option<Box<Effects<G>>>) -> Option<&mut OutputKind> {
    effects.as_mut()?.outputs.last_mut().map(|Output { kind, .. }| kind)
}
