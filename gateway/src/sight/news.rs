//! What has changed in the mirror since a client's last update.

use super::Viewpoint;

pub struct News<'a> {
    pub changed_in: &'a [u64],
    rounds: [u64; 2],
    list: &'a mut NewsList,
}

/// Kept from one client to the next, as most had their last update in the same round.
#[derive(Debug, Default)]
pub struct NewsList {
    rounds: [u64; 2],
    slots: Vec<u32>,
}

impl<'a> News<'a> {
    #[inline]
    pub fn new(from: Viewpoint<'a>, list: &'a mut NewsList) -> Self {
        Self { changed_in: &from.mirror.changed_in, rounds: [from.since, from.mirror.round], list }
    }

    #[inline]
    pub fn has_changed(&self, slot: u32) -> bool {
        self.changed_in[slot as usize] >= self.rounds[0]
    }

    pub fn slots(&mut self) -> &[u32] {
        if std::mem::replace(&mut self.list.rounds, self.rounds) != self.rounds {
            let changed = (0..).zip(self.changed_in).filter(|(_, round)| **round >= self.rounds[0]);
            self.list.slots.clear();
            self.list.slots.extend(changed.map(|(slot, _)| slot));
        }
        &self.list.slots
    }
}
