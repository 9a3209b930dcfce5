//! An operator, whose commands go through the store as those of `admin` do.

use gamegrid_contract::layout::MemberId;
use gamegrid_store::{Command, OperatorStore, Outcome, RequestId};
use gamegrid_world::Game;

use super::Cluster;
use crate::plan::MILLI;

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

    /// Has the world run again, if a start was lost with the store's future or with a leader.
    pub(super) fn start_world(&mut self) -> Result<(), String> {
        self.run_until("the operator's commands", |cluster| cluster.open_commands == 0)?;
        self.operate(Command::Start);
        self.run_until("the operator's start", |cluster| {
            cluster.open_commands == 0 && cluster.overview().instructions.is_empty()
        })
    }
}
