//! Chooses what goes into one client's update.
//!
//! Nothing is queued. Each update compares the pictures that the client holds with the mirror's, so
//! whatever a slow client or a full budget leaves out is sent later in its latest form. An entity
//! that the client may not see is never more than a candidate, and takes neither room nor bytes.

mod bodies;
mod budget;
mod change;
mod news;
mod own;
mod range;
mod room;
mod shortlist;
mod sizes;
mod table;
mod viewpoint;

use std::{hint::black_box, mem, rc::Rc};

use gamegrid_proto::client::v1;
use gamegrid_world::Pos;

use self::{
    bodies::Bodies,
    budget::{Budget, Due},
    news::{News, NewsList},
    own::Own,
    range::{Marks, Range},
    room::{MAX_OTHERS, Room, rank},
    shortlist::{Cut, Shortlist},
    table::{Known, Table},
};
pub use self::{
    budget::NEAREST,
    change::{Additions, Changes, ENTRY_BYTES, TrackChange},
    table::OWN_HANDLE,
    viewpoint::Viewpoint,
};

#[derive(Debug, Default)]
pub struct Sight {
    own: Own,
    table: Table,
    range: Range,
    room: Room,
    budget: Budget,
    /// The mirror's round at the last look.
    pub round: u64,
    updates: u32,
    /// The last update after which no entity waited to enter.
    filled_in: u32,
    last_emit: Option<u64>,
    /// Zones are known to have answered the subscription of its cells.
    pub is_answered: bool,
    complete: bool,
}

/// What [`Sight::look`] wrote, and the buffers that all clients share.
#[derive(Debug, Default)]
pub struct Scratch {
    pub changes: Changes,
    pub emits: Vec<v1::Emit>,
    pub complete: bool,
    /// Entities that the budget put off.
    pub deferred: usize,
    /// The handles that need more than a glance.
    listed: Vec<u16>,
    news: NewsList,
    shortlist: Shortlist,
    due: Vec<Due>,
    order: Vec<u64>,
    marks: Marks,
    bodies: Bodies,
}

/// A view is called complete within this many updates. The first few are too early, unless
/// zones are known to have answered.
const COMPLETE_UPDATES: std::ops::Range<u32> = 6..100;
const EMIT_OVERHEAD_BYTES: usize = 16;

impl Sight {
    /// For a client that has just moved here. It shows old tracks until its view has entered again.
    pub fn after_move() -> Self {
        Self { budget: Budget::rested(), ..Self::default() }
    }

    pub fn look(&mut self, from: Viewpoint<'_>, scratch: &mut Scratch) {
        let mirror = from.mirror;
        self.budget.refill(from.tick, from.settings.bytes_per_second, mirror.rules.tick_rate);
        (self.updates, self.round) = (self.updates.wrapping_add(1), mirror.round);
        scratch.changes.start(mirror.round, from.additions);
        scratch.emits.clear();

        self.hear(from, &mut scratch.emits);
        if self.own.enters(from) {
            self.range.start_over();
        }
        if self.range.advance(from) {
            self.table.mark_rim(|slot| from.is_on_rim(slot));
        }
        let Cut { passed_over, is_saturated } = self.list(from, scratch);
        scratch.bodies.find(from, &mut self.table, &scratch.listed);
        self.drop_departed(from, scratch);
        self.budget.charge(self.own.write(from, &scratch.bodies, &mut scratch.changes));
        self.range.renew(from, &self.table, &mut scratch.marks);
        self.admit_carriers(from, scratch);
        let is_cut = self.admit(from, scratch);
        if !is_saturated {
            self.keep_up(from, scratch);
        }
        self.review(from, scratch);
        let is_filled = self.spend(from, scratch) && !is_cut;
        scratch.deferred += passed_over;
        if is_filled {
            self.filled_in = self.updates;
        }
        self.budget.charge(scratch.changes.finish());

        scratch.complete = !self.complete
            && (self.is_answered || self.updates >= COMPLETE_UPDATES.start)
            && (self.updates >= COMPLETE_UPDATES.end || is_filled);
        self.complete |= scratch.complete;
    }

    /// What the last look has left of the budget.
    pub fn spare_bytes(&self) -> usize {
        self.budget.left()
    }

    /// Counts bytes that were sent beside those of the last look.
    pub fn charge(&mut self, bytes: usize) {
        self.budget.charge(bytes);
    }

    /// Reads from each cache line that a look at a usual view starts with.
    #[inline]
    pub fn touch(&self) -> u64 {
        self.own.touch() ^ u64::from(self.table.touch() ^ self.range.touch())
    }

    /// Takes the new emits within the view radius.
    fn hear(&mut self, from: Viewpoint<'_>, emits: &mut Vec<v1::Emit>) {
        let (grid, radius) = (&from.mirror.grid, from.mirror.rules.view_radius);
        let last_emit = self.last_emit.replace(grid.last_emit);
        let Some(last_emit) = last_emit.filter(|last| *last < grid.last_emit) else { return };
        for square in grid.watched(from.cells, false) {
            for emit in square.emits.iter().rev().take_while(|emit| emit.serial > last_emit) {
                if self.budget.has_spare() && from.centre.within(radius, emit.pos) {
                    self.budget.charge(emit.payload.len() + EMIT_OVERHEAD_BYTES);
                    let Pos { x, y, z, .. } = emit.pos;
                    emits.push(v1::Emit { x, y, z, payload: emit.payload.clone() });
                }
            }
        }
        emits.reverse();
    }

    /// Lists the entities in view that this update has to look at.
    #[inline]
    fn list(
        &mut self,
        from: Viewpoint<'_>,
        Scratch { listed, news, shortlist, .. }: &mut Scratch,
    ) -> Cut {
        let room = self.budget.records_beside(0);
        self.table.list(News::new(from, news), (self.updates, room), listed);
        let is_long = listed.len() > room
            && (self.table.count_behind() > 0 || !self.budget.covers_nudges(listed.len()));
        let cut = is_long.then(|| shortlist.cut(from, &self.budget, &mut self.table, listed));
        black_box(self.table.fetch(listed));
        cut.unwrap_or_default()
    }

    /// Drops the listed entities that have vanished or are out of range.
    fn drop_departed(&mut self, from: Viewpoint<'_>, scratch: &mut Scratch) {
        for &handle in &scratch.listed {
            let Some((slot, known)) = self.table.entry(handle) else { continue };
            let glance = &from.mirror.glances[slot as usize];
            let stays = glance.stays_in_view(from.centre) || scratch.bodies.pins(slot);
            if glance.generation != known.generation || !stays {
                self.leave(from, handle, &mut scratch.changes);
            } else {
                self.table.set_on_rim(handle, from.is_on_rim(slot));
            }
        }
    }

    /// Makes the carriers of what is in view due, ahead of all else that enters.
    #[inline]
    fn admit_carriers(&mut self, from: Viewpoint<'_>, Scratch { bodies, due, .. }: &mut Scratch) {
        for slot in bodies.missing().take(MAX_OTHERS - self.table.len()) {
            if let Some(picture) = from.picture(slot, None, bodies) {
                self.range.forget(slot);
                let (handle, priority) = (None, u8::MAX);
                due.push(Due { slot, handle, picture, distance_squared: 0, waited: 0, priority });
            }
        }
    }

    /// Makes the entities due that are in range, that the client may see, and that there is room for.
    /// Returns whether there were too many to consider.
    fn admit(&mut self, from: Viewpoint<'_>, scratch: &mut Scratch) -> bool {
        self.room.start(self.updates);
        if self.room.is_closed(self.table.len()) {
            return false;
        }
        let cut = self.range.cut(from, &mut scratch.marks);
        let (room, waited) = (&self.room, self.updates.wrapping_sub(self.filled_in));
        let places = if room.is_reviewed() { MAX_OTHERS - self.table.len() } else { usize::MAX };
        self.range.offer(from, |slot| {
            let glance = &from.mirror.glances[slot as usize];
            let (distance_squared, priority) =
                (glance.distance_squared(from.centre), glance.priority);
            let rank = rank(glance, distance_squared, false);
            let fits = scratch.due.len() < places
                && room.admits(rank)
                && cut.is_none_or(|cut| rank <= cut);
            let Some(picture) = fits.then(|| from.picture(slot, None, &scratch.bodies)).flatten()
            else {
                return false;
            };
            let handle = None;
            scratch.due.push(Due { slot, handle, picture, distance_squared, waited, priority });
            true
        });
        if self.table.len() + scratch.due.len() > MAX_OTHERS {
            self.make_room(from, scratch);
        }
        cut.is_some()
    }

    #[cold]
    fn make_room(&mut self, from: Viewpoint<'_>, scratch: &mut Scratch) {
        let ranked = |slot: u32, is_in_view| {
            let glance = &from.mirror.glances[slot as usize];
            rank(glance, glance.distance_squared(from.centre), is_in_view)
        };
        let in_view = self.table.iter().map(|(handle, slot)| (ranked(slot, true), Err(handle)));
        let entering =
            scratch.due.iter().enumerate().map(|(index, due)| (ranked(due.slot, false), Ok(index)));
        let mut all: Vec<_> = in_view.chain(entering).collect();
        self.room.review(self.updates, &mut all);
        let mut refused = Vec::new();
        for &(_, loser) in &all[MAX_OTHERS..] {
            match loser {
                Ok(index) => refused.push(index),
                Err(handle) => self.leave(from, handle, &mut scratch.changes),
            }
        }
        refused.sort_unstable();
        for index in refused.into_iter().rev() {
            self.range.keep_in_mind(scratch.due.swap_remove(index).slot);
        }
    }

    /// Makes the listed entities due of which the client lacks a change.
    #[inline]
    fn review(&mut self, from: Viewpoint<'_>, scratch: &mut Scratch) {
        for &handle in &scratch.listed {
            let Some((slot, known)) = self.table.entry(handle) else { continue };
            let Some(picture) = from.picture(slot, Some(&known.picture), &scratch.bodies) else {
                self.leave(from, handle, &mut scratch.changes);
                continue;
            };
            let glance = &from.mirror.glances[slot as usize];
            let (distance_squared, priority) =
                (glance.distance_squared(from.centre), glance.priority);
            let waited = self.updates.wrapping_sub(known.sent_in);
            let is_behind = !Rc::ptr_eq(&picture, &known.picture);
            if is_behind && from.is_tier_due(distance_squared, waited) {
                let handle = Some(handle);
                scratch.due.push(Due { slot, handle, picture, distance_squared, waited, priority });
            }
            self.table.set_behind(handle, is_behind);
        }
    }

    /// Sends the listed entities' changes that are the same for all clients, and leaves the others listed.
    ///
    /// It is all that most entities in most updates need.
    #[inline(never)]
    fn keep_up(&mut self, from: Viewpoint<'_>, Scratch { listed, changes, .. }: &mut Scratch) {
        let Viewpoint { mirror, tick, additions, .. } = from;
        let has_tiers = !mirror.rules.distance_tiers.is_empty();
        let is_filling = self.updates.wrapping_sub(self.filled_in) > 1;
        listed.retain(|&handle| {
            let Some((slot, known)) = self.table.entry(handle) else { return false };
            let glance = &mirror.glances[slot as usize];
            let Some(latest) = from.public(slot).filter(|_| !glance.is_conditional) else {
                return true;
            };
            if !Rc::ptr_eq(latest, &known.picture) {
                let waited = self.updates.wrapping_sub(known.sent_in);
                let is_early = || !from.is_tier_due(glance.distance_squared(from.centre), waited);
                if has_tiers && is_early() || !self.budget.covers_nudges(1) {
                    return true;
                }
                let pictures = [&*known.picture, latest];
                let allows = |bytes| self.budget.spares(bytes, is_filling);
                let Some(bytes) = changes.catch_up(handle, pictures, (tick, additions), allows)
                else {
                    return true;
                };
                self.budget.charge(bytes);
                (known.picture, known.sent_in) = (latest.clone(), self.updates);
            }
            self.table.set_behind(handle, false);
            false
        });
    }

    /// Sends as much of what is due as the budget allows, and says whether all have entered.
    fn spend(&mut self, from: Viewpoint<'_>, scratch: &mut Scratch) -> bool {
        let Scratch { due, order, changes, .. } = scratch;
        let (table, sent_in) = (&mut self.table, self.updates);
        self.budget.spend(due, order, from.mirror.rules.view_radius, |due| {
            let (picture, slot) = (due.picture.clone(), due.slot as usize);
            let Some(handle) = due.handle else {
                let generation = from.mirror.glances[slot].generation;
                let handle = table.insert(due.slot, Known { picture, generation, sent_in });
                return changes.enter(
                    handle,
                    from.mirror.entities[slot].id,
                    &due.picture,
                    from.tick,
                );
            };
            table.set_behind(handle, false);
            let (_, known) = table.entry(handle).expect("what is due is in view");
            let old = mem::replace(known, Known { picture, sent_in, ..*known }).picture;
            if from.public(due.slot).is_some_and(|latest| Rc::ptr_eq(latest, &due.picture)) {
                let update = (from.tick, from.additions);
                return changes
                    .catch_up(handle, [&old, &due.picture], update, |_| true)
                    .unwrap_or(0);
            }
            match from.nudge(&old, &due.picture) {
                Some(nudge) => changes.nudge(handle, nudge),
                None => changes.change(handle, [&old, &due.picture], from.tick, from.additions),
            }
        });
        scratch.deferred = due.len();
        let mut is_filled = true;
        for waiting in due.drain(..).filter(|due| due.handle.is_none()) {
            self.range.keep_in_mind(waiting.slot);
            is_filled = false;
        }
        is_filled
    }

    fn leave(&mut self, from: Viewpoint<'_>, handle: u16, changes: &mut Changes) {
        let (slot, known) = self.table.entry(handle).expect("only what is in view leaves");
        self.budget.charge(changes.leave(handle, from.is_gone(slot, known.generation)));
        self.table.remove(handle);
        self.range.keep_in_mind(slot);
    }
}
