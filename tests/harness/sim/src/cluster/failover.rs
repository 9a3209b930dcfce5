//! The store's server is restarted, or replaced by a replica that may lag.

use std::sync::Arc;

use gamegrid_contract::{
    Micros,
    control::Overview,
    epoch::{Epoch, Server, WorldId},
};
use gamegrid_store::{MemoryStore, StoreIdentity};
use gamegrid_world::Game;

use super::Cluster;
use crate::checks::Inbox;

impl<G: Game> Cluster<G> {
    pub fn restart_store(&mut self) {
        let server = Server { run: self.next_serial(), ..self.overview().server };
        self.tally.add("store restarts", 1);
        self.replace_store(self.store.copy(server));
    }

    /// In `lag` from now, the store goes back to what it holds now. So does the oracle, which
    /// thereby checks that nothing of the time between shows in the world.
    pub fn promote_replica(&mut self, lag: Micros) {
        let name = self.next_serial();
        let replica = self.store.copy(Server { database: name, run: name });
        if lag == 0 {
            self.tally.add("promotions of a synchronous replica", 1);
            return self.replace_store(replica);
        }
        self.go_back_to(replica, lag, "promotions of a lagging replica");
    }

    /// The same with the server unchanged, so that only what the roles remember can show it.
    pub fn roll_back_tables(&mut self, lag: Micros) {
        self.go_back_to(self.store.copy(self.overview().server), lag, "tables rolled back");
    }

    fn go_back_to(&mut self, replica: MemoryStore, lag: Micros, counted: &'static str) {
        let oracle = self.oracle.clone();
        // A login of a past that is lost already may have heard of it, even if its welcome came later.
        let heard = |inbox: &Inbox| match inbox.login_purges < self.login_purges {
            true => inbox.before_loss.unwrap_or(0),
            false => inbox.payloads.len(),
        };
        let heard: Vec<_> = self.inboxes.iter().map(heard).collect();
        self.at(self.now + lag, move |cluster| {
            cluster.tally.add(counted, 1);
            cluster.oracle = oracle;
            cluster.forget_logins_after(heard.len());
            for (index, inbox) in cluster.inboxes.iter_mut().enumerate() {
                let heard = heard.get(index).copied().unwrap_or(0);
                inbox.before_loss = Some(inbox.before_loss.unwrap_or(heard).min(heard));
            }
            cluster.replace_store(replica);
        });
    }

    /// Whether this incarnation is of the store's epoch, and that epoch goes on.
    pub(super) fn is_in_epoch(&self, incarnation: u64) -> bool {
        let reading = self.store.reading().expect("the memory store is always there");
        incarnation >= reading.marks.epoch && !self.awaits_epoch
    }

    /// Call it after the leader's orders, with the epoch from before them.
    pub(super) fn note_epoch(&mut self, before: Epoch, after: &Overview) {
        let epoch = after.epoch;
        if epoch.number != before.number {
            self.awaits_epoch = false;
            self.login_purges += u64::from(epoch.logins_since == epoch.number);
            self.tally.add("rewinds noticed", (epoch.rewind != before.rewind).into());
            self.tally.add("epochs that kept logins", (epoch.logins_since < epoch.number).into());
        }
    }

    fn replace_store(&mut self, store: MemoryStore) {
        self.store = Arc::new(store);
        self.store_connections += 1;
        self.awaits_epoch = self.overview().epoch.store.world != WorldId::default();
    }
}
