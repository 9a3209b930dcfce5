//! Sending beyond `reach`.

use super::{Ctx, or_panic};
use crate::{Game, Pos, RulesExt, entity::MessageHead, route::Route};

/// Messages that go as far as [`long_range`](crate::Rules::long_range), on this entity's layer. They
/// are near actions, which can be rolled back.
impl<G: Game> Ctx<'_, G> {
    /// Sends a message for the next tick to every other entity whose position is then within `radius`
    /// of `centre`, and whose [collider](Game::collider) has a kind in `mask`. With
    /// [`Collider::ANY`](crate::Collider::ANY) it needs no collider.
    ///
    /// None gets it that is further from here than both `reach` and `long_range`.
    #[track_caller]
    pub fn broadcast(&mut self, centre: Pos, radius: u32, mask: u32, msg: G::Msg) {
        self.route(Route::Area { centre: centre.on_layer(self.me.pos.layer), radius, mask }, msg);
    }

    /// Sends a message to the first other entity on the straight line from here to `to`, whose
    /// [collider](Game::collider) has a kind in `mask`. The line is cut down to `long_range`.
    ///
    /// It meets entities where they are in the next tick, if their position is within `long_range`
    /// and less than `reach` from the line. In the second tick this entity gets
    /// [`Hit`](crate::Event::Hit), and in the third the other gets the message. A miss brings no
    /// event. The shot is lost if this entity has left the world by the second tick.
    ///
    /// # Panics
    /// If the rules have no `long_range`.
    #[track_caller]
    pub fn shoot(&mut self, to: Pos, mask: u32, msg: G::Msg) {
        let rules = self.model.rules();
        assert!(rules.long_range > 0, "a shot needs a range: set `Rules::long_range`");
        self.route(Route::Ray { to: self.me.pos.toward(to, rules.range()), mask }, msg);
    }

    #[track_caller]
    fn route(&mut self, route: Route, msg: G::Msg) {
        let (me, at) = (self.me.id, self.me.pos);
        let head = MessageHead { to: me, at, from: me, n: self.next_action() };
        let message = or_panic(self.model.message(head, msg, Some(route)));
        self.effects.get_or_insert_default().messages.push(message);
    }
}
