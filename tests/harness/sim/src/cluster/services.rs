//! Those outside the cluster who keep a game going: a service, and an operator.

use gamegrid_store::{Command, CourierStore, OperatorStore, RequestId, SetAside};
use gamegrid_world::Game;

use super::{Cluster, desk::STRAY};
use crate::{Tamper, plan::MILLI};

const LEASE_MS: u64 = 300;

impl<G: Game> Cluster<G> {
    /// Answers each call with its payload. Some attempts are lost, and some answered twice.
    pub fn echo_calls(&mut self) {
        self.at(self.now + 100 * MILLI, Self::echo_calls);
        // A store that takes no writes for now is asked again.
        for call in self.store.take_calls(64, LEASE_MS, self.unix_ms()).unwrap_or_default() {
            let kept = self.tamper == Some(Tamper::EmptyReply);
            let reply = Ok(if kept { Vec::new() } else { call.payload.to_vec() });
            for _ in 0..self.random.pick(&[0, 1, 1, 1, 2]) {
                let is_first = self.store.reply(call.ticket, &reply, self.unix_ms());
                self.tally.add("replies", is_first.unwrap_or(false).into());
            }
        }
    }

    /// Retries, now and then, the set-aside entities that have a key.
    pub fn retry_failures(&mut self) {
        let next = self.now + self.random.range(100 * MILLI..1_500 * MILLI);
        self.at(next, Self::retry_failures);
        if !self.retries_failures {
            return;
        }
        for entity in self.failed_keys() {
            // Any other letter can hold coins.
            if entity.key.as_ref().is_some_and(|key| key.as_str().starts_with(STRAY)) {
                let id = RequestId::new(&self.next_serial().to_string(), &[]);
                let retry = Command::RetryWithoutLetter(entity.id);
                let is_done = self.store.command(id, &retry, self.unix_ms()).is_ok();
                self.tally.add("letters left out", (is_done && entity.letter.is_some()).into());
                continue;
            }
            let found = self.store.retry_set_aside(entity.id);
            self.tally.add("retried keys", found.unwrap_or(false).into());
        }
    }

    pub fn failed_keys(&self) -> Vec<SetAside> {
        let mut all =
            self.store.set_aside(None, usize::MAX).expect("the memory store is always there");
        all.retain(|entity| entity.key.is_some());
        all
    }
}
