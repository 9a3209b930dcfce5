//! Chooses what goes into one client's update.
//!
//! Nothing is queued. Each update compares what the client was told with the mirror, so whatever
//! a slow client or a full budget leaves out is sent later in its latest form.

mod known;
mod range;

use std::{cmp::Reverse, hint::black_box};

use gamegrid_proto::client::{
    records::{Kind, PartsWriter, Record},
    v1,
};
use gamegrid_world::{Pos, Tick};

use self::{
    known::{Known, Need},
    range::{Marks, Range},
};
use crate::{
    Settings,
    mirror::{Mirror, grid::WatchedCells, parts::Viewer},
};

#[derive(Debug, Default)]
pub struct Sight {
    /// The entities in range. `known` runs beside it, and is read only for those that changed.
    watched: Vec<Watched>,
    known: Vec<Known>,
    handles: Handles,
    range: Range,
    /// The mirror's round at the last look.
    pub round: u64,
    /// How much less than the view radius it sees, to stay under [`MAX_IN_VIEW`].
    narrowed_by: u32,
    updates: u32,
    last_emit: Option<u64>,
    /// Bytes left for the nearest entities and for the others. A large record runs one into debt.
    near_credit: i64,
    far_credit: i64,
    complete: bool,
}

/// Who is looking, and when.
#[derive(Clone, Copy)]
pub struct Eye<'a> {
    pub mirror: &'a Mirror,
    pub settings: &'a Settings,
    pub own_slot: u32,
    pub centre: Pos,
    /// The first round whose changes the client has not been looked at for.
    pub since: u64,
    pub cells: &'a WatchedCells,
    pub topics: &'a [String],
    pub tick: Tick,
}

/// What [`Sight::look`] wrote, and the buffers that all clients share.
#[derive(Debug, Default)]
pub struct Scratch {
    pub records: Vec<u8>,
    pub emits: Vec<v1::Emit>,
    pub complete: bool,
    /// Records that the budget put off.
    pub deferred: usize,
    parts: PartsWriter,
    /// Indices of `watched` that need more than a glance.
    changed: Vec<usize>,
    due: Vec<Due>,
    marks: Marks,
    entering: Vec<u32>,
}

const MAX_IN_VIEW: usize = 4096;
/// So many of the nearest changes go before all others.
const NEAREST: usize = 20;
/// A view is called complete within this many updates. The first few are too early, as zones have
/// yet to answer the subscription.
const COMPLETE_UPDATES: std::ops::Range<u32> = 6..100;
/// Beyond its budget an update holds at most three views and an emit, so it stays under 3 MiB.
const MAX_BUDGET_BYTES: i64 = 1 << 20;
const MAX_DEBT_BYTES: i64 = 16 * 1024;
const EMIT_OVERHEAD_BYTES: i64 = 16;

impl Sight {
    pub fn look(&mut self, eye: Eye<'_>, scratch: &mut Scratch) {
        let budget = i64::from(eye.settings.bytes_per_second / eye.mirror.rules.tick_rate);
        let budget = budget.clamp(4, MAX_BUDGET_BYTES);
        let refill = |credit: i64, share: i64| (credit.max(-MAX_DEBT_BYTES) + share).min(share);
        self.near_credit = refill(self.near_credit, budget - budget / 4);
        self.far_credit = refill(self.far_credit, budget / 4);
        self.updates = self.updates.wrapping_add(1);
        scratch.records.clear();
        scratch.emits.clear();
        scratch.due.clear();
        self.round = eye.mirror.round;

        let radius = self.narrow(eye.mirror.rules.view_radius);
        self.glance(eye, radius + radius / 20, scratch);
        self.admit(eye, radius, scratch);
        self.hear(eye, radius, scratch, budget / 2);
        self.review(eye, scratch);
        self.near_credit -= scratch.records.len() as i64;
        let mut due = std::mem::take(&mut scratch.due);
        let sent = self.spend(eye, &mut due, scratch);
        scratch.deferred = due.len() - sent;
        scratch.complete = !self.complete
            && self.updates >= COMPLETE_UPDATES.start
            && (self.updates >= COMPLETE_UPDATES.end
                || due[sent..].iter().all(|due| self.known[due.index].handle.is_some()));
        self.complete |= scratch.complete;
        scratch.due = due;
    }

    /// Reads from each cache line that a look at a usual view starts with.
    #[inline]
    pub fn touch(&self) -> u64 {
        let slot = |index: usize| self.watched.get(index).map_or(0, |watched| watched.0);
        let own = self.known.first().map_or(0, Known::touch);
        own ^ u64::from(slot(0) ^ slot(16) ^ slot(32) ^ slot(48) ^ self.range.touch())
    }

    /// Returns how far the client sees.
    fn narrow(&mut self, view_radius: u32) -> u32 {
        if self.watched.len() >= MAX_IN_VIEW {
            self.narrowed_by += (view_radius - self.narrowed_by) / 8;
        } else if self.watched.len() < MAX_IN_VIEW * 3 / 4 {
            self.narrowed_by = self.narrowed_by.saturating_sub(view_radius.div_ceil(64));
        }
        view_radius - self.narrowed_by
    }

    /// Drops the entities that have vanished or are beyond `radius`, and lists the changed ones.
    fn glance(&mut self, eye: Eye<'_>, radius: u32, scratch: &mut Scratch) {
        let (glances, mut changed) =
            (&eye.mirror.glances[..], std::mem::take(&mut scratch.changed));
        changed.resize(self.watched.len(), 0);
        let mut count = 0;
        for (index, watched) in self.watched.iter().enumerate() {
            let glance = &glances[watched.slot() as usize];
            let is_news = watched.is_flagged() | (glance.changed_in >= eye.since);
            changed[count] = index;
            count += usize::from(is_news | !glance.is_within(radius, eye.centre));
        }
        changed.truncate(count);
        // These are rarely in the cache. A loop with no other work waits for all of them at once.
        black_box(changed.iter().fold(0, |sum, index| sum ^ self.known[*index].touch()));
        // From the back, so that an entity that fills a gap has been dealt with.
        for position in (0..count).rev() {
            let index = changed[position];
            let slot = self.watched[index].slot();
            let glance = &glances[slot as usize];
            let generations = glance.generation.wrapping_sub(self.known[index].generation);
            if generations == 0 && glance.is_within(radius, eye.centre) {
                continue;
            }
            let gone = generations == 1 && glance.previous_is_gone;
            self.forget(index, if gone { Kind::Gone } else { Kind::Leave }, scratch);
            self.watched.swap_remove(index);
            self.known.swap_remove(index);
            self.range.keep_in_mind(slot);
            // If the filler is listed, it is the last, and takes over this entry.
            if index < self.watched.len() && changed.last() == Some(&self.watched.len()) {
                changed.pop();
            } else {
                changed.remove(position);
            }
        }
        scratch.changed = changed;
    }

    /// Watches the entities that have come within `radius`, and the player's own in any case.
    fn admit(&mut self, eye: Eye<'_>, radius: u32, scratch: &mut Scratch) {
        if !scratch.changed.iter().any(|index| self.watched[*index].slot() == eye.own_slot) {
            self.watch(eye, eye.own_slot, scratch);
            self.range.start_over();
        }
        let watched = self.watched.iter().map(|watched| watched.slot());
        self.range.find(eye, radius, watched, (&mut scratch.marks, &mut scratch.entering));
        for index in 0..scratch.entering.len() {
            self.watch(eye, scratch.entering[index], scratch);
        }
    }

    fn watch(&mut self, eye: Eye<'_>, slot: u32, scratch: &mut Scratch) {
        scratch.changed.push(self.watched.len());
        self.watched.push(Watched(slot));
        // Doubling would waste a third of a client's memory.
        if self.known.len() == self.known.capacity() {
            self.known.reserve_exact(8 + self.known.len() / 8);
        }
        self.known.push(Known::new(eye.mirror.glances[slot as usize].generation, self.updates));
    }

    /// Takes the new emits within `radius`.
    fn hear(&mut self, eye: Eye<'_>, radius: u32, scratch: &mut Scratch, reserved_credit: i64) {
        let grid = &eye.mirror.grid;
        let last_emit = self.last_emit.replace(grid.last_emit);
        let Some(last_emit) = last_emit.filter(|last| *last < grid.last_emit) else { return };
        for square in grid.watched(eye.cells) {
            for emit in square.emits.iter().rev().take_while(|emit| emit.serial > last_emit) {
                if self.near_credit > reserved_credit && eye.centre.within(radius, emit.pos) {
                    self.near_credit -= emit.payload.len() as i64 + EMIT_OVERHEAD_BYTES;
                    let Pos { x, y, z, .. } = emit.pos;
                    scratch.emits.push(v1::Emit { x, y, z, payload: emit.payload.clone() });
                }
            }
        }
        scratch.emits.reverse();
    }

    /// Lists the entities that need a record. The player's own is written whatever the budget.
    fn review(&mut self, eye: Eye<'_>, scratch: &mut Scratch) {
        let changed = std::mem::take(&mut scratch.changed);
        for &index in &changed {
            let slot = self.watched[index].slot();
            let (viewer, known) = (eye.viewer(slot), &mut self.known[index]);
            let need = known.need(&eye.mirror.entities[slot as usize], viewer, eye.tick);
            self.watched[index].flag(need == Need::Record || viewer.is_owner);
            match need {
                Need::Record if viewer.is_owner => _ = self.write(eye, index, scratch),
                Need::Record => {
                    let waited = self.updates.wrapping_sub(known.sent_in);
                    let distance_squared = viewer.distance_squared;
                    if known.handle.is_none() || eye.is_tier_due(distance_squared, waited) {
                        scratch.due.push(Due { index, distance_squared, waited });
                    }
                }
                Need::Hiding => self.forget(index, Kind::Leave, scratch),
                Need::Nothing => {}
            }
        }
        scratch.changed = changed;
    }

    /// Writes records from the front of `due` as it orders it, and returns how many.
    ///
    /// The others have a share of their own and go by how long they have waited, so none starves.
    fn spend(&mut self, eye: Eye<'_>, due: &mut [Due], scratch: &mut Scratch) -> usize {
        let nearest = sort_front(due, NEAREST, |due| due.distance_squared);
        let mut sent = 0;
        while sent < nearest && self.near_credit > 0 {
            self.near_credit -= self.write(eye, due[sent].index, scratch);
            sent += 1;
        }
        self.far_credit += self.near_credit.max(0);
        self.near_credit = self.near_credit.min(0);
        if sent == due.len() {
            return sent;
        }
        let radius_squared = u64::from(eye.mirror.rules.view_radius).pow(2);
        let urgency = |due: &Due| {
            let halvings = [1, 4, 16].map(|part| due.distance_squared * part <= radius_squared);
            let weight = 1 + halvings.into_iter().filter(|within| *within).count() as u64;
            Reverse((u64::from(due.waited) + 1) * weight)
        };
        // No record has fewer than four bytes.
        let end =
            sent + sort_front(&mut due[sent..], self.far_credit.max(0) as usize / 4 + 1, urgency);
        while sent < end && self.far_credit > 0 {
            self.far_credit -= self.write(eye, due[sent].index, scratch);
            sent += 1;
        }
        sent
    }

    /// Returns the size of the record.
    fn write(&mut self, eye: Eye<'_>, index: usize, scratch: &mut Scratch) -> i64 {
        let (watched, known) = (&mut self.watched[index], &mut self.known[index]);
        let (slot, start) = (watched.slot(), scratch.records.len());
        let (entity, buffers) =
            (&eye.mirror.entities[slot as usize], (&mut scratch.parts, &mut scratch.records));
        known.write(entity, eye.viewer(slot), eye.tick, || self.handles.take(), buffers);
        known.sent_in = self.updates;
        watched.flag(slot == eye.own_slot);
        (scratch.records.len() - start) as i64
    }

    fn forget(&mut self, index: usize, kind: Kind, scratch: &mut Scratch) {
        let blank = Known::new(self.known[index].generation, self.updates);
        if let Some(handle) = std::mem::replace(&mut self.known[index], blank).handle {
            Record::new(handle.into(), kind).write(&mut scratch.records);
            self.handles.free.push(handle);
        }
    }
}

/// An entity's slot, flagged if it must be reviewed even without a change: the player's own
/// entity, and one whose record is put off.
#[derive(Clone, Copy, Debug)]
struct Watched(u32);

impl Watched {
    const FLAG: u32 = 1 << 31;

    fn slot(self) -> u32 {
        self.0 & !Self::FLAG
    }

    fn is_flagged(self) -> bool {
        self.0 & Self::FLAG != 0
    }

    fn flag(&mut self, on: bool) {
        self.0 = self.slot() | if on { Self::FLAG } else { 0 };
    }
}

#[derive(Clone, Copy, Debug)]
struct Due {
    index: usize,
    distance_squared: u64,
    waited: u32,
}

#[derive(Debug, Default)]
struct Handles {
    free: Vec<u16>,
    count: u16,
}

impl Handles {
    fn take(&mut self) -> u16 {
        self.free.pop().unwrap_or_else(|| {
            self.count += 1;
            self.count - 1
        })
    }
}

impl<'a> Eye<'a> {
    #[inline]
    fn viewer(self, slot: u32) -> Viewer<'a> {
        Viewer {
            is_owner: slot == self.own_slot,
            distance_squared: self.centre.distance_squared(self.mirror.glances[slot as usize].pos),
            topics: self.topics,
        }
    }

    fn is_tier_due(self, distance_squared: u64, waited: u32) -> bool {
        (self.mirror.rules.distance_tiers.iter()).all(|tier| {
            distance_squared <= u64::from(tier.beyond).pow(2) || waited >= tier.every_ticks
        })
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
