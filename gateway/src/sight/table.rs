//! The other entities in one client's view, by handle.

use std::rc::Rc;

use crate::mirror::picture::Picture;

#[derive(Debug, Default)]
pub struct Table {
    /// Both from handle 1 on, and without free handles at their end. Every update reads all of
    /// `slots`, and `known` only for what has changed.
    slots: Vec<Watched>,
    known: Vec<Option<Known>>,
    count: usize,
    /// No lower index is free.
    first_free: usize,
    behind: usize,
}

/// What a client has been told of an entity.
#[derive(Debug)]
pub struct Known {
    pub picture: Rc<Picture>,
    /// That of its slot when it entered.
    pub generation: u32,
    /// The count of updates when it was last in one.
    pub sent_in: u32,
}

/// That of the player's own entity.
pub const OWN_HANDLE: u16 = 0;
/// So many entities cost little to consider, however few of them an update has room for.
const MIN_ROOM: usize = 64;

impl Table {
    pub fn len(&self) -> usize {
        self.count
    }

    /// Takes the lowest free handle, which keeps the skips between nudges short.
    pub fn insert(&mut self, slot: u32, known: Known) -> u16 {
        assert!(slot < Watched::PASSED, "a gateway mirrors under 2^24 entities");
        let is_taken = |watched: &&Watched| !watched.is_free();
        let index =
            self.first_free + self.slots[self.first_free..].iter().take_while(is_taken).count();
        if index == self.slots.len() {
            // Doubling would waste a third of a client's memory.
            if index == self.known.capacity() {
                self.known.reserve_exact(8 + index / 8);
            }
            self.slots.push(Watched::FREE);
            self.known.push(None);
        }
        (self.slots[index], self.known[index]) = (Watched(slot | Watched::RIM), Some(known));
        (self.count, self.first_free) = (self.count + 1, index + 1);
        handle(index)
    }

    pub fn remove(&mut self, handle: u16) {
        self.set_behind(handle, false);
        let index = index(handle);
        (self.slots[index], self.known[index]) = (Watched::FREE, None);
        while self.slots.pop_if(|last| last.is_free()).is_some() {
            self.known.pop();
        }
        self.count -= 1;
        self.first_free = self.first_free.min(index).min(self.slots.len());
    }

    /// The entity's slot and what is known of it, unless the handle is free.
    #[inline]
    pub fn entry(&mut self, handle: u16) -> Option<(u32, &mut Known)> {
        let known = self.known.get_mut(index(handle))?.as_mut()?;
        Some((self.slots[index(handle)].slot(), known))
    }

    /// That of a free handle is 0.
    #[inline]
    pub fn slot(&self, handle: u16) -> u32 {
        self.slots.get(index(handle)).map_or(0, |watched| watched.slot())
    }

    /// Says whether the client lacks a change of the entity. It is then listed even if it changes no more.
    #[inline]
    pub fn set_behind(&mut self, handle: u16, is_behind: bool) {
        let watched = &mut self.slots[index(handle)];
        self.behind =
            self.behind + usize::from(is_behind) - usize::from(watched.has(Watched::BEHIND));
        watched.set(Watched::BEHIND, is_behind);
        watched.0 &= !(Watched::MOST_PASSED * u32::from(!is_behind));
    }

    #[inline]
    pub fn is_behind(&self, handle: u16) -> bool {
        self.slots[index(handle)].has(Watched::BEHIND)
    }

    /// Notes that the entity has a change, and is not to be considered for this update.
    #[inline]
    pub fn pass_over(&mut self, handle: u16) {
        self.set_behind(handle, true);
        let counts = self.times_passed_over(handle).is_some();
        self.slots[index(handle)].0 += Watched::PASSED * u32::from(counts);
    }

    /// Since the client last had its latest picture. `None` if that is more than is counted.
    #[inline]
    pub fn times_passed_over(&self, handle: u16) -> Option<u32> {
        let times = self.slots[index(handle)].0 & Watched::MOST_PASSED;
        (times != Watched::MOST_PASSED).then_some(times / Watched::PASSED)
    }

    /// Says whether the entity could walk out of range before the next [`mark_rim`](Self::mark_rim).
    #[inline]
    pub fn set_on_rim(&mut self, handle: u16, is_on_rim: bool) {
        self.slots[index(handle)].set(Watched::RIM, is_on_rim);
    }

    #[inline(never)]
    pub fn mark_rim(&mut self, is_on_rim: impl Fn(u32) -> bool) {
        for watched in &mut self.slots {
            watched.set(Watched::RIM, is_on_rim(watched.slot()));
        }
    }

    /// Each handle that is in use, with its slot.
    pub fn iter(&self) -> impl Iterator<Item = (u16, u32)> {
        let taken = self.slots.iter().enumerate().filter(|(_, watched)| !watched.is_free());
        taken.map(|(index, watched)| (handle(index), watched.slot()))
    }

    pub fn has_any_behind(&self) -> bool {
        self.behind > 0
    }

    /// Has the next list take the entities that are behind. They take turns by `update` if they are
    /// many times the `room` that it has.
    pub fn recall_behind(&mut self, update: u32, room: usize) {
        let turns = (self.behind / (2 * room.max(MIN_ROOM))).next_power_of_two();
        for watched in self.slots.iter_mut().skip(update as usize % turns).step_by(turns) {
            // Whoever looks at a listed entity works out anew whether it is on the rim.
            watched.set(Watched::RIM, watched.has(Watched::BEHIND | Watched::RIM));
        }
    }

    /// Lists the entities that are on the rim, or changed in the round `since` or later.
    ///
    /// Only this loop goes through a whole view in every update.
    #[inline(never)]
    pub fn list_news(&self, changed_in: &[u64], since: u64, listed: &mut Vec<u16>) {
        listed.clear();
        for (block, slots) in self.slots.chunks(u64::BITS as usize).enumerate() {
            let mut found = slots.iter().rev().fold(0_u64, |found, watched| {
                let has_changed = changed_in[watched.slot() as usize] >= since;
                found << 1 | u64::from(has_changed | watched.has(Watched::RIM))
            });
            while found != 0 {
                let offset = found.trailing_zeros() as usize;
                if !slots[offset].is_free() {
                    listed.push(handle(block * u64::BITS as usize + offset));
                }
                found &= found - 1;
            }
        }
    }

    /// Reads from each cache line that a look at a usual view starts with.
    #[inline]
    pub fn touch(&self) -> u32 {
        let slot = |index: usize| self.slots.get(index).map_or(0, |watched| watched.0);
        slot(0) ^ slot(16) ^ slot(32) ^ slot(48)
    }

    /// Brings what is known of these into the cache. A loop with no other work waits for all at once.
    #[inline]
    pub fn fetch(&self, handles: &[u16]) -> usize {
        handles.iter().filter(|handle| self.known[index(**handle)].is_some()).count()
    }
}

/// A slot of the mirror, how often it was passed over, and three flags.
#[derive(Clone, Copy, Debug)]
struct Watched(u32);

impl Watched {
    const BEHIND: u32 = 1 << 31;
    const RIM: u32 = 1 << 30;
    const FREE: Self = Self(1 << 29);
    const PASSED: u32 = 1 << 24;
    const MOST_PASSED: u32 = Self::FREE.0 - Self::PASSED;

    #[inline]
    fn slot(self) -> u32 {
        self.0 & (Self::PASSED - 1)
    }

    #[inline]
    fn has(self, flags: u32) -> bool {
        self.0 & flags != 0
    }

    #[inline]
    fn is_free(self) -> bool {
        self.has(Self::FREE.0)
    }

    #[inline]
    fn set(&mut self, flag: u32, on: bool) {
        self.0 = self.0 & !flag | (flag * u32::from(on));
    }
}

#[inline]
fn handle(index: usize) -> u16 {
    index as u16 + 1
}

#[inline]
fn index(handle: u16) -> usize {
    usize::from(handle) - 1
}
