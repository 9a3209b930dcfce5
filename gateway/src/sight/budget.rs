//! Shares a client's bytes among the entities that have news for it.
//!
//! The nearest go first. The others have a share of their own and go by how long they have waited,
//! so none starves.

use std::{cmp::Reverse, rc::Rc};

use gamegrid_proto::client::nudges::Packed;

use crate::mirror::picture::Picture;

/// Bytes left for the nearest entities and for the others. A large record runs one into debt.
#[derive(Debug, Default)]
pub struct Budget {
    per_update: i64,
    near: i64,
    far: i64,
}

/// An entity that the client is to be told of.
#[derive(Debug)]
pub struct Due {
    pub slot: u32,
    /// `None` if it enters.
    pub handle: Option<u16>,
    pub picture: Rc<Picture>,
    pub nudge: Option<Packed>,
    pub distance_squared: u64,
    /// In updates.
    pub waited: u32,
    pub priority: u8,
}

/// So many of the nearest changes go before all others.
const NEAREST: usize = 20;
/// Beyond its budget an update holds at most three views and an emit, so it stays under 3 MiB.
const MAX_BUDGET_BYTES: i64 = 1 << 20;
const MAX_DEBT_BYTES: i64 = 16 * 1024;
/// What a nudge is reckoned to take before it is known, and the least that most changes do.
const USUAL_BYTES: i64 = 4;

impl Budget {
    #[inline]
    pub fn refill(&mut self, bytes: u32) {
        let refill = |credit: i64, share: i64| (credit.max(-MAX_DEBT_BYTES) + share).min(share);
        self.per_update = i64::from(bytes).clamp(USUAL_BYTES, MAX_BUDGET_BYTES);
        self.near = refill(self.near, self.per_update - self.per_update / 4);
        self.far = refill(self.far, self.per_update / 4);
    }

    /// For what is sent whatever the budget.
    #[inline]
    pub fn charge(&mut self, bytes: usize) {
        self.near -= bytes as i64;
    }

    /// Whether half is left, for the nearest entities. Emits and unsorted records take no more.
    #[inline]
    pub fn has_spare(&self) -> bool {
        self.near > self.per_update / 2
    }

    /// Whether so many nudges can go with no choice among them.
    #[inline]
    pub fn covers(&self, nudges: usize) -> bool {
        nudges as i64 * USUAL_BYTES <= self.near
    }

    /// Sends from the front of `due` as it orders it, and returns how many. `send` returns the bytes.
    pub fn spend(
        &mut self,
        due: &mut [Due],
        view_radius: u32,
        mut send: impl FnMut(&Due) -> usize,
    ) -> usize {
        if due.is_empty() {
            return 0;
        }
        let nearest = sort_front(due, NEAREST, |due| due.distance_squared);
        let mut sent = 0;
        while sent < nearest && self.near > 0 {
            self.near -= send(&due[sent]) as i64;
            sent += 1;
        }
        self.far += self.near.max(0);
        self.near = self.near.min(0);
        let radius_squared = u64::from(view_radius).pow(2);
        let urgency = |due: &Due| {
            let halvings = [1, 4, 16].map(|part| due.distance_squared <= radius_squared / part);
            let weight = 1 + halvings.into_iter().filter(|within| *within).count() as u64;
            Reverse((u64::from(due.waited) + 1) * weight * (u64::from(due.priority) + 1))
        };
        while sent < due.len() && self.far > 0 {
            let end =
                sent + sort_front(&mut due[sent..], (self.far / USUAL_BYTES) as usize + 1, urgency);
            while sent < end && self.far > 0 {
                self.far -= send(&due[sent]) as i64;
                sent += 1;
            }
        }
        sent
    }
}

/// Puts the `count` least items first, in order, and returns how many there are.
fn sort_front<K: Ord>(items: &mut [Due], count: usize, key: impl Fn(&Due) -> K) -> usize {
    if count < items.len() {
        items.select_nth_unstable_by_key(count, &key);
    }
    let count = count.min(items.len());
    items[..count].sort_unstable_by_key(key);
    count
}
