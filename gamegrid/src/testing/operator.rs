//! What an operator does to a world, and reads of it.

use std::time::Duration;

use gamegrid_store::{BanEnd, Command, OperatorStore, Outcome, ReadStore, RequestId};
use gamegrid_world::{Game, globals::revision_delay};
use serde::{Serialize, de::DeserializeOwned};

use super::{LogLine, TestWorld, key_of, stored};

/// Operating.
impl<G: Game> TestWorld<G> {
    /// Mails an operator's text to a key, as `admin send` does.
    #[track_caller]
    pub fn admin(&mut self, key: &str, text: &str) {
        stored(self.zone.store.send(&key_of(key), text, self.unix_ms()));
    }

    /// Sets a world-wide value as `admin set` does, and runs until the next tick is the first that
    /// reads it.
    ///
    /// # Panics
    /// If [`Game::check_value`] refuses it.
    #[track_caller]
    pub fn set_value<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) {
        let json = serde_json::to_string(value).expect("the value cannot be written as JSON");
        if let Err(cause) = self.zone.model.check_value(name, &json) {
            panic!("{name:?} cannot be set: {cause}");
        }
        self.command(&Command::Set { name: name.into(), json });
        self.run(revision_delay(self.rules()));
    }

    /// A world-wide value as the next tick reads it, or `None` if it is not set or is no `T`.
    pub fn value<T>(&self, name: &str) -> Option<T>
    where
        T: Clone + DeserializeOwned + Send + Sync + 'static,
    {
        self.zone.world.globals().value(name).cloned()
    }

    /// Ends a key's login and refuses further ones, as `admin ban` does, for this long on the wall
    /// clock or for good. It runs no tick.
    #[track_caller]
    pub fn ban(&mut self, key: &str, reason: &str, length: Option<Duration>) {
        let millis = length.map(|length| length.as_millis().try_into().unwrap_or(u64::MAX));
        let end = millis.map(|millis| BanEnd::After { millis });
        self.command(&Command::Ban { key: key_of(key), reason: reason.into(), end });
    }

    /// Lifts a ban, and returns whether one was in force.
    #[track_caller]
    pub fn unban(&mut self, key: &str) -> bool {
        self.command(&Command::Unban(key_of(key))) != Outcome::Declined
    }

    /// Limits the logins, as `--max-players` does. Those beyond it wait in the queue.
    pub fn set_max_players(&mut self, max_players: Option<u32>) {
        self.zone.set_login_policy(max_players);
        self.follow_waiting_logins();
    }

    /// What was [logged](crate::Ctx::log) since the last call, up to the latest 65,536 lines.
    pub fn take_logs(&mut self) -> Vec<LogLine> {
        self.logs.drain(..).collect()
    }

    /// The sum of all that was [counted](crate::Ctx::count) under this name with at least these
    /// labels.
    pub fn count(&self, name: &str, labels: &[(&str, &str)]) -> u64 {
        let matching = self.counts.iter().filter(|(series, _)| {
            let has = |&(name, value): &(&str, &str)| {
                series.labels.iter().any(|label| label.0 == name && label.1 == value)
            };
            series.name == name && labels.iter().all(has)
        });
        matching.map(|(_, count)| count).sum()
    }

    #[track_caller]
    fn command(&mut self, command: &Command) -> Outcome {
        let id = RequestId::new(&stored(self.zone.store.overview()).commands.to_string(), &[]);
        let outcome = stored(self.zone.store.command(id, command, self.unix_ms())).outcome;
        self.follow_waiting_logins();
        outcome
    }
}
