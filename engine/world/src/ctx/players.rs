use super::{Ctx, or_panic, payload_of};
use crate::{
    Game,
    login::{MAX_REASON_BYTES, shortened},
    output::OutputKind,
    view::check_name,
};

/// Far actions that concern clients and operators.
impl<G: Game> Ctx<'_, G> {
    /// Ends the login of this entity's player, if it has one, and tells its client the reason, of
    /// up to 500 bytes. [`Left`](crate::Event::Left) follows a few ticks later, and inputs can come
    /// until then.
    ///
    /// It does not bar the next login: [`Game::admit`] can.
    #[track_caller]
    pub fn kick(&mut self, reason: impl Into<String>) {
        if let Some(key) = self.key().filter(|_| self.joined).cloned() {
            let reason = shortened(reason.into(), MAX_REASON_BYTES);
            self.output(OutputKind::Kick { key, login: self.login, reason });
        }
    }

    /// Answers the `command` of an [`Event::Admin`](crate::Event::Admin), with up to 64 KiB. `admin
    /// send` prints the last answer that the step which reads the command gives.
    #[track_caller]
    pub fn answer(&mut self, command: u64, text: impl Into<String>) {
        let result = Ok(shortened(text.into(), crate::entity::MAX_VALUE_BYTES));
        self.output(OutputKind::Answer { seq: command, result });
    }

    /// [Publishes](Self::publish), and has the topic retain the message in place of its last. A client
    /// that subscribes later gets it first. An empty one leaves the topic with none.
    #[track_caller]
    pub fn publish_retained(&mut self, topic: &str, payload: impl Into<Vec<u8>>) {
        or_panic(check_name("topic", topic));
        self.output(OutputKind::Retain { topic: topic.to_owned(), payload: payload_of(payload) });
    }
}
