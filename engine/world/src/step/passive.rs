//! What the engine does for an entity without the game's code, even while it sleeps or its zone skips.

use super::{
    Inbox, Reading, Stepped, Stepper, events,
    motion::{Motion, Moved},
};
use crate::{
    Game, Pos, Surroundings, Tick,
    ctx::MAX_ACTIONS,
    entity::Entity,
    guard::guarded,
    route::{self, Sorted},
    spatial::{Spatial, Transform},
};

impl<G: Game> Stepper<G> {
    /// Where the tick takes an entity whose step does not move it. `None` if it moves as one
    /// without a transform does.
    pub(super) fn look_ahead(
        &self,
        pos: Pos,
        spatial: &Spatial,
        world: &dyn Surroundings<G>,
    ) -> Option<Moved> {
        let Spatial { radius, transform, .. } = *spatial;
        let motion = Motion { rules: self.model.rules(), world, reader: Some(pos) };
        (radius.is_some() || transform != Transform::default())
            .then(|| motion.advance(pos, radius, transform))
    }

    /// Moves an entity that the game has not stepped, on top of what `stepped` has done to it.
    #[inline]
    pub(super) fn carry(
        &self,
        me: &Entity<G>,
        ahead: Option<&Moved>,
        stepped: Option<Stepped<G>>,
    ) -> Option<Stepped<G>> {
        let Some(&Moved { pos, mut transform, lost }) = ahead else { return stepped };
        if lost.is_some() {
            // Its next step finds the loss again, and tells the game.
            let before = me.transform();
            transform.attachment = transform.attachment.or(before.attachment);
            transform.plan = before.plan;
        }
        if (pos, transform) == (me.pos, me.transform()) {
            return stepped;
        }
        let mut stepped = stepped.unwrap_or_else(|| unchanged(me));
        let mut after = stepped.after.take()?;
        let spatial = me.spatial.as_deref().copied().unwrap_or_default();
        if transform != spatial.transform {
            after.spatial = Spatial { transform, ..spatial }.shared();
        }
        after.pos = pos;
        if let Some(moved) = self.update_address(&mut after.keyed, pos) {
            stepped.effects.get_or_insert_default().output(me.id, moved);
        }
        Some(Stepped { after: Some(after.with_hash()), ..stepped })
    }

    /// Answers rays and echoes, and steps with the other messages.
    #[inline(never)]
    pub(super) fn step_with_routes(
        &mut self,
        tick: Tick,
        me: &Entity<G>,
        inbox: &Inbox<'_, G>,
        world: &dyn Surroundings<G>,
        out: &mut Option<Stepped<G>>,
    ) {
        let (model, messages) = (&self.model, events::in_order(tick, inbox.messages));
        let Sorted { kept, replies } =
            route::sort(me, model.rules(), messages, MAX_ACTIONS, |head, msg, route| {
                guarded(|| model.message(head, msg.clone(), Some(route))).ok()
            });
        self.step_with_events(tick, me, &Inbox { messages: &kept, ..*inbox }, world, out);
        if !replies.is_empty() {
            let stepped = out.get_or_insert_with(|| unchanged(me));
            stepped.effects.get_or_insert_default().messages.extend(replies);
        }
    }
}

pub(super) fn unchanged<G: Game>(me: &Entity<G>) -> Stepped<G> {
    Stepped { after: Some(me.clone()), effects: None, reading: Reading::default() }
}
