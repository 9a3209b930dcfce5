//! Shares a client's bytes among the entities that have news for it.
//!
//! The nearest go first. The others have a share of their own and go by how long they have waited,
//! so none starves.

use std::rc::Rc;

use gamegrid_world::Tick;

use crate::mirror::picture::Picture;

/// Bytes left for the nearest entities and for the others. A large record runs one into debt.
#[derive(Debug, Default)]
pub struct Budget {
    /// That of the last update.
    tick: Option<Tick>,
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

    pub distance_squared: u64,
    /// In updates.
    pub waited: u32,
    pub priority: u8,
}

/// So many of the nearest changes go before all others.
pub const NEAREST: usize = 20;
/// Beyond its budget an update holds at most three views and an emit, so it stays under 3 MiB.
const MAX_BUDGET_BYTES: i64 = 1 << 20;
const MAX_SAVED_TICKS: i64 = 4;
const MAX_DEBT_BYTES: i64 = 16 * 1024;
/// What a nudge is reckoned to take before it is known, and the least that most changes do.
const USUAL_BYTES: i64 = 4;
/// The same for a record that changes a track.
const USUAL_RECORD_BYTES: i64 = 12;
/// A longer record waits for its turn.
const MAX_UNSORTED_BYTES: usize = 128;

impl Budget {
    /// It starts with all that it could have saved.
    pub fn rested() -> Self {
        Self { far: MAX_BUDGET_BYTES, ..Self::default() }
    }

    /// An update that stands for several ticks has the bytes of all, up to half a second's. It also
    /// has some that earlier ones left, as changes come in bursts.
    #[inline]
    pub fn refill(&mut self, tick: Tick, bytes_per_second: u32, tick_rate: u32) {
        let ticks = self.tick.replace(tick).map_or(1, |last| tick.saturating_sub(last));
        let ticks = ticks.clamp(1, u64::from(tick_rate.div_ceil(2))) as i64;
        let per_tick = i64::from(bytes_per_second / tick_rate);
        let saved = (self.near.max(0) + self.far.max(0)).min(per_tick * MAX_SAVED_TICKS);
        let bytes = per_tick * ticks + saved;
        let refill = |credit: i64, share: i64| (credit.max(-MAX_DEBT_BYTES) + share).min(share);
        self.per_update = bytes.clamp(USUAL_BYTES, MAX_BUDGET_BYTES);
        self.near = refill(self.near, self.per_update - self.per_update / 4);
        self.far = refill(self.far, self.per_update / 4);
    }

    /// For what is sent whatever the budget.
    #[inline]
    pub fn charge(&mut self, bytes: usize) {
        self.near -= bytes as i64;
    }

    #[inline]
    pub fn left(&self) -> usize {
        (self.near + self.far).max(0) as usize
    }

    /// Whether half is left, for the nearest entities. Emits take no more.
    #[inline]
    pub fn has_spare(&self) -> bool {
        self.near > self.per_update / 2
    }

    /// Whether a record can go out of turn. It leaves half, or if no entity waits to enter, as much
    /// for each of the nearest.
    #[inline]
    pub fn spares(&self, bytes: usize, is_filling: bool) -> bool {
        let leaves_enough = !is_filling && self.near > (NEAREST * bytes) as i64;
        bytes <= MAX_UNSORTED_BYTES && (self.has_spare() || leaves_enough)
    }

    /// Whether so many nudges can go with no choice among them.
    #[inline]
    pub fn covers_nudges(&self, nudges: usize) -> bool {
        nudges as i64 * USUAL_BYTES <= self.near
    }

    /// About how many records fit beside so many nudges.
    #[inline]
    pub fn records_beside(&self, nudges: usize) -> usize {
        let left = (self.near - nudges as i64 * USUAL_BYTES).max(0) + self.far.max(0);
        (left / USUAL_RECORD_BYTES) as usize + 1
    }

    /// Sends as many of `due` as there are bytes for, and leaves the others there. `send` returns
    /// the bytes that one took.
    pub fn spend(
        &mut self,
        due: &mut Vec<Due>,
        order: &mut Vec<u64>,
        view_radius: u32,
        mut send: impl FnMut(&Due) -> usize,
    ) {
        let mut take = |count: usize, credit: &mut i64, key: &dyn Fn(&Due) -> u64| {
            order.clear();
            order.extend((0..).zip(&*due).map(|(index, due)| key(due) << INDEX_BITS | index));
            if count < order.len() {
                order.select_nth_unstable(count);
                order.truncate(count);
            }
            order.sort_unstable();
            order.iter_mut().for_each(|entry| *entry &= (1 << INDEX_BITS) - 1);
            order.retain(|index| {
                let has_credit = *credit > 0;
                *credit -= if has_credit { send(&due[*index as usize]) as i64 } else { 0 };
                has_credit
            });
            order.sort_unstable();
            order.iter().rev().for_each(|index| drop(due.swap_remove(*index as usize)));
            due.is_empty()
        };
        let is_done = take(NEAREST, &mut self.near, &|due| due.distance_squared.min(MAX_KEY));
        self.far += self.near.max(0);
        self.near = self.near.min(0);
        let patience = |due: &Due| {
            MAX_KEY.saturating_sub(patience(
                due.waited,
                due.distance_squared,
                due.priority,
                view_radius,
            ))
        };
        let batch = |credit: i64| (credit / USUAL_BYTES) as usize + 1;
        while !is_done && self.far > 0 && !take(batch(self.far), &mut self.far, &patience) {}
    }
}

/// The higher goes first.
#[inline]
pub fn patience(waited: u32, distance_squared: u64, priority: u8, view_radius: u32) -> u64 {
    let halvings = [1, 4, 16].map(|part| distance_squared <= u64::from(view_radius).pow(2) / part);
    let weight = 1 + halvings.into_iter().filter(|within| *within).count() as u64;
    (u64::from(waited) + 1) * weight * (u64::from(priority) + 1)
}

/// What is sorted is a key with an index below it.
const INDEX_BITS: u32 = 22;
const MAX_KEY: u64 = u64::MAX >> INDEX_BITS;
