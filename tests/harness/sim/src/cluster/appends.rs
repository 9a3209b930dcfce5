//! A node's appends, which to a remote store go together, with the releases apart from them.

use std::{mem, rc::Rc};

use gamegrid_contract::{
    append::{Answer, Append},
    layout::MemberId,
};
use gamegrid_store::{Appended, Error, OperatorStore, ReleaseTurn, ZoneStore};
use gamegrid_world::{Game, Reference, entity::Keyed, journal::Item, telemetry::Telemetry};

use super::Cluster;
use crate::plan::MILLI;

#[derive(Default)]
pub(super) struct Appends {
    queue: Vec<(Rc<Append>, Telemetry)>,
    is_releasing: bool,
    /// It came during a release.
    turn: Option<ReleaseTurn>,
}

impl<G: Game> Cluster<G> {
    pub(super) fn append(&mut self, node: MemberId, append: Append, telemetry: Telemetry) {
        // What an earlier epoch commits may rest on a future that the store has lost.
        if self.is_in_epoch(append.incarnation)
            && let Err(failure) = self.oracle.sent(&append, self.nodes[&node].build.binary)
        {
            return self.fail(failure);
        }
        for checkpoint in &append.checkpoints {
            self.tally
                .add(if checkpoint.full { "full checkpoints" } else { "partial checkpoints" }, 1);
        }
        let offers = append.journal.iter().flat_map(|(_, journal)| &journal.offers);
        let skips = offers.filter(|offer| offer.item == Item::Skip).count();
        self.tally.add("steps skipped for a full mailbox", skips as u64);

        let append = Rc::new(append);
        if self.plan.is_store_remote {
            return self.queue_append(node, append, telemetry);
        }
        let sent = append.clone();
        let call = move |cluster: &mut Self| {
            let answer = cluster.store.append(&sent, cluster.unix_ms())?;
            cluster.oracle.stored(&sent, &answer);
            Ok(answer)
        };
        self.call_store(node, call, move |it, answer| it.answer(node, &append, telemetry, answer));
    }

    fn queue_append(&mut self, node: MemberId, append: Rc<Append>, telemetry: Telemetry) {
        let queue = &mut self.node(node).appends.queue;
        queue.push((append, telemetry));
        if queue.len() == 1 {
            let time = self.now + self.random.range(1..5 * MILLI);
            self.on(node, time, move |cluster| cluster.append_together(node));
        }
    }

    fn append_together(&mut self, node: MemberId) {
        let queue = mem::take(&mut self.node(node).appends.queue);
        let sent: Vec<_> = queue.iter().map(|(append, _)| append.clone()).collect();
        self.tally.add("appends that shared a transaction", sent.len() as u64 - 1);
        let call = move |cluster: &mut Self| {
            let appends: Vec<_> = sent.iter().map(Rc::as_ref).collect();
            let results = cluster.store.append_each(&appends, cluster.unix_ms());
            for (append, result) in appends.into_iter().zip(&results) {
                result.iter().for_each(|it| cluster.oracle.stored(append, &it.answer));
            }
            Ok(results)
        };
        self.call_store(node, call, move |cluster, results| {
            for ((append, telemetry), result) in queue.into_iter().zip(results.unwrap_or_default())
            {
                match result {
                    Ok(Appended { answer, turn, moved }) => {
                        cluster.tally.add("addresses moved by an append", moved as u64);
                        cluster.answer(node, &append, telemetry, Some(answer));
                        cluster.release(node, turn);
                    }
                    Err(Error::Fenced) => cluster.answer(node, &append, telemetry, None),
                    Err(Error::Unavailable(_)) => {
                        cluster.tally.add("writes that waited for an epoch", 1);
                        let retry = cluster.now + 100 * MILLI;
                        cluster.on(node, retry, move |it| it.queue_append(node, append, telemetry));
                    }
                    Err(error) => cluster.fail(format!("the store failed: {error}")),
                }
            }
        });
    }

    fn release(&mut self, node: MemberId, turn: Option<ReleaseTurn>) {
        let appends = &mut self.node(node).appends;
        appends.turn = appends.turn.into_iter().chain(turn).reduce(ReleaseTurn::and);
        let Some(turn) = appends.turn.take_if(|_| !appends.is_releasing) else { return };
        appends.is_releasing = true;
        self.tally.add("releases apart from an append", 1);
        let call = move |cluster: &mut Self| cluster.store.release(turn, cluster.unix_ms());
        self.call_store(node, call, move |cluster, next| {
            cluster.node(node).appends.is_releasing = false;
            cluster.release(node, next.flatten());
        });
    }

    /// The store of a stopped world must have the last address of each live key.
    pub(super) fn check_addresses(&self, world: &Reference<G>) -> Result<(), String> {
        for keyed in world.entities().filter_map(|entity| entity.keyed.as_deref()) {
            let stored = self.store.key(&keyed.key).map_err(|error| error.to_string())?;
            let (stored, Keyed { key, address, .. }) = (stored.map(|it| it.pos), keyed);
            if stored != Some(*address) {
                return Err(format!("{key} has the address {address:?}, and the store {stored:?}"));
            }
        }
        Ok(())
    }

    /// Without an answer, the zone is fenced.
    fn answer(
        &mut self,
        node: MemberId,
        append: &Append,
        telemetry: Telemetry,
        answer: Option<Answer>,
    ) {
        let &Append { zone, incarnation, sealed, .. } = append;
        let Some(answer) = answer else {
            self.tally.add("fenced zombies", (!append.committed.is_empty()).into());
            return self.end_zone(node, zone, incarnation);
        };
        self.oracle.released.append(telemetry);
        if self.hosts(node, zone, incarnation) {
            self.membership(node).handle_sealed(zone, incarnation, sealed);
            self.hand_zone(node, zone, |inbox, _| inbox.put_answer(answer));
        }
    }
}
