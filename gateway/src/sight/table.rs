//! The other entities in one client's view, by handle.

use std::rc::Rc;

use crate::mirror::{Glance, picture::Picture};

#[derive(Debug, Default)]
pub struct Table {
    /// Both from handle 1 on, and without free handles at their end. Every update reads all of
    /// `slots`, and `known` only for what has changed.
    slots: Vec<Watched>,
    known: Vec<Option<Known>>,
    count: usize,
    /// No lower index is free.
    first_free: usize,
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

impl Table {
    pub fn len(&self) -> usize {
        self.count
    }

    /// Takes the lowest free handle, which keeps the skips between nudges short.
    pub fn insert(&mut self, slot: u32, known: Known) -> u16 {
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
        self.slots[index(handle)].set(Watched::BEHIND, is_behind);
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

    /// Lists the entities that are behind, on the rim, or changed in the round `since` or later.
    ///
    /// Only this loop goes through a whole view in every update. No branch in it depends on an entity.
    #[inline(never)]
    pub fn list_news(&self, glances: &[Glance], since: u64, listed: &mut Vec<u16>) {
        listed.resize(self.slots.len(), 0);
        let (mut count, places) = (0, &mut listed[..]);
        for (index, watched) in self.slots.iter().enumerate() {
            let has_changed = glances[watched.slot() as usize].changed_in >= since;
            places[count] = handle(index);
            count += usize::from(
                (has_changed | watched.has(Watched::BEHIND | Watched::RIM)) & !watched.is_free(),
            );
        }
        listed.truncate(count);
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

/// A slot of the mirror, and three flags.
#[derive(Clone, Copy, Debug)]
struct Watched(u32);

impl Watched {
    const BEHIND: u32 = 1 << 31;
    const RIM: u32 = 1 << 30;
    const FREE: Self = Self(1 << 29);

    #[inline]
    fn slot(self) -> u32 {
        self.0 & (Self::FREE.0 - 1)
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
