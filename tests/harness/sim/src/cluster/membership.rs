//! What `link` does for nodes and gateways: it reads their store, and picks the directives to obey.

use std::sync::Arc;

use gamegrid_contract::{control::Directive, layout::MemberId};
use gamegrid_link::{Membership, READING_MICROS, Verdict};
use gamegrid_store::StoreIdentity;
use gamegrid_world::Game;

use super::Cluster;
use crate::plan::MILLI;

impl<G: Game> Cluster<G> {
    pub(super) fn membership(&mut self, id: MemberId) -> &mut Membership {
        &mut self.hosts.get_mut(&id).expect("it is alive").membership
    }

    pub(super) fn keep_reading_store(&mut self, id: MemberId) {
        let read = |cluster: &mut Self| cluster.store.reading();
        self.call_store(id, read, move |cluster, reading| {
            let now = cluster.clock(id);
            let membership = cluster.membership(id);
            membership.handle_reading(now, reading.expect("a reading is never fenced"));
            let pause = if membership.is_accepted() { READING_MICROS } else { 50 * MILLI };
            cluster.on(id, cluster.now + pause, move |cluster| cluster.keep_reading_store(id));
        });
    }

    pub(super) fn hand_directive(&mut self, id: MemberId, directive: Arc<Directive>) {
        let now = self.clock(id);
        match self.membership(id).handle_directive(now, &directive) {
            Verdict::Obey(_) => {}
            Verdict::Ignore => return,
            Verdict::Stranger(why) => return self.fail(format!("{id:?} was refused: {why}")),
        }
        self.hosts.get_mut(&id).expect("it is alive").directive = Some(directive.clone());
        if self.nodes.contains_key(&id) {
            self.direct_node(id, &directive);
        } else {
            self.direct_gateway(id, &directive);
        }
    }
}
