//! An operator, whose commands go through the store as those of `admin` do.

use gamegrid_contract::layout::MemberId;
use gamegrid_store::{BanEnd, Command, OperatorStore, Outcome, RequestId};
use gamegrid_world::Game;

use super::{Cluster, clients::key_of};
use crate::{chaos::operations::VALUES, plan::MILLI};

/// Its place on the network. No fault ends or freezes it.
pub(super) const OPERATOR: MemberId = MemberId(u64::MAX >> 1);

impl<G: Game> Cluster<G> {
    /// Sends the command until it is answered. One that is declined is given again, as a new request.
    pub fn operate(&mut self, command: Command) {
        let (id, given) = (RequestId::new(&self.next_serial().to_string(), &[]), command.clone());
        self.open_commands += 1;
        let call = move |cluster: &mut Self| {
            let (known, commands) = (cluster.store.receipt(id)?, cluster.overview().commands);
            let receipt = cluster.store.command(id, &given, cluster.unix_ms())?;
            if known.is_some_and(|it| (it, commands) != (receipt, cluster.overview().commands)) {
                cluster.fail(format!("a repeat of {given:?} applied again"));
            }
            cluster.tally.add("repeated commands", known.is_some().into());
            Ok(receipt)
        };
        // As when its first connection is cut after the request has gone out.
        if self.random.one_in(2) {
            let call = call.clone();
            self.at(self.now, move |cluster| drop(call(cluster)));
        }
        self.call_store(OPERATOR, call, move |cluster, receipt| {
            let is_declined = receipt.expect("it is never fenced").outcome == Outcome::Declined;
            cluster.at(cluster.now + 200 * MILLI, move |cluster| {
                cluster.open_commands -= 1;
                if is_declined {
                    cluster.operate(command);
                }
            });
        });
    }

    /// Sets values, and bans and unbans players, until [`open_doors`](Self::open_doors).
    pub(crate) fn govern(&mut self) {
        self.is_governed = true;
        let next = self.now + self.random.range(200 * MILLI..2_500 * MILLI);
        self.at(next, |cluster| {
            if cluster.is_governed {
                cluster.give_any_command();
                cluster.govern();
            }
        });
    }

    /// Lifts the limit on players, so that all who wait get in.
    pub(crate) fn open_doors(&mut self) -> Result<(), String> {
        self.is_governed = false;
        if self.plan.coordinator.max_players.take().is_some() {
            self.leader().into_iter().for_each(|leader| self.kill(leader));
            self.start_coordinator();
        }
        self.run_until("the limit to go", |it| it.overview().login_policy.max_players.is_none())
    }

    fn give_any_command(&mut self) {
        let key = key_of(self.random.range(0..self.clients.len() as u64) as usize);
        let banned = self.store.bans(None, 1).unwrap_or_default().pop();
        let command = match (self.random.range(0..4), banned) {
            (0 | 1, Some(ban)) => Command::Unban(ban.key),
            (0, None) => {
                let end = self.random.pick(&[None, Some(BanEnd::After { millis: 1_500 })]);
                Command::Ban { key, reason: "banned".into(), end }
            }
            _ => {
                let (name, json) = (self.random.pick(&VALUES), self.random.draw());
                Command::Set { name: name.into(), json: json.to_string() }
            }
        };
        // One that the store does not take for now is dropped.
        let id = RequestId::new(&self.next_serial().to_string(), &[]);
        let outcome = self.store.command(id, &command, self.unix_ms()).map(|it| it.outcome);
        let is_done = matches!(outcome, Ok(Outcome::Done { .. }));
        self.tally.add("bans lifted", (is_done && matches!(command, Command::Unban(_))).into());
    }

    /// Has the world run again, if a start was lost with the store's future or with a leader.
    pub(super) fn start_world(&mut self) -> Result<(), String> {
        self.run_until("the operator's commands", |cluster| cluster.open_commands == 0)?;
        self.operate(Command::Start);
        self.run_until("the operator's start", |cluster| {
            cluster.open_commands == 0 && cluster.overview().instructions.is_empty()
        })
    }
}
