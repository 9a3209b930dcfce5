//! Slows the entities that keep posting to a full mailbox, by skipping their steps.
//!
//! Each such post uses up one tick of its sender's time, so a sender averages one letter a tick
//! until the mailbox has room again. An entity whose own mailbox is full is never slowed, as it must
//! read. The skips are journaled, so the choice may go by whatever the zone has heard.

use std::collections::BTreeMap;

use gamegrid_world::{
    EntityId, Game, Tick,
    journal::{Item, Offer},
    output::{Output, OutputKind},
};

use crate::timeline::Timeline;

#[derive(Default)]
pub struct Backpressure {
    /// From the store's last answer, in order.
    pub full_mailboxes: Vec<EntityId>,
    /// For each sender: the last full mailbox that it posted to, and the tick that it has used up.
    senders: BTreeMap<EntityId, (EntityId, Tick)>,
}

/// A sender may have this many ticks in hand, so that a few letters at once cost it none.
const BURST_TICKS: Tick = 32;

impl Backpressure {
    /// Takes in the outputs of a committed tick.
    pub fn note(&mut self, outputs: &[Output], head: Tick) {
        if self.full_mailboxes.is_empty() {
            return;
        }
        for output in outputs {
            let OutputKind::Post { to, .. } = &output.kind else { continue };
            let to = to.id();
            if self.full_mailboxes.binary_search(&to).is_ok() {
                let used = self.senders.get(&output.from).map_or(0, |&(_, used)| used);
                let used = used.max(head.saturating_sub(BURST_TICKS)) + 1;
                self.senders.insert(output.from, (to, used));
            }
        }
    }

    pub fn place<G: Game>(&mut self, timeline: &mut Timeline<G>) {
        let head = timeline.head();
        let is_full = |id: &EntityId| self.full_mailboxes.binary_search(id).is_ok();
        self.senders.retain(|sender, (mailbox, used)| {
            is_full(mailbox) && !is_full(sender) && *used + BURST_TICKS > head
        });
        for (&to, _) in self.senders.iter().filter(|(_, (_, used))| *used > head) {
            let history = timeline.history();
            if history.find(to).is_some_and(|slot| history.owned(slot, head).is_some()) {
                timeline.offer(head, Offer { to, item: Item::Skip });
            }
        }
    }
}
