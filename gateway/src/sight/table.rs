//! The other entities in one client's view, by handle.

use std::rc::Rc;

use smallvec::SmallVec;

use super::news::News;
use crate::mirror::picture::Picture;

#[derive(Debug, Default)]
pub struct Table {
    /// Both from handle 1 on, and without free handles at their end. An update reads `known` only
    /// for what has changed.
    slots: Vec<Watched>,
    known: Vec<Option<Known>>,
    /// One for every 64 of `slots`.
    blocks: SmallVec<[Block; 2]>,
    /// By slot, if the view holds much of the mirror: the handle, or else [`OWN_HANDLE`].
    handles: Vec<u16>,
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
/// So many entities cost little to consider, however few of them an update has room for.
const MIN_ROOM: usize = 64;
/// A smaller view is quicker to go through than the mirror's news.
const MIN_INDEXED: usize = 256;

impl Table {
    pub fn len(&self) -> usize {
        self.count
    }

    /// Takes the lowest free handle, which keeps the skips between nudges short.
    pub fn insert(&mut self, slot: u32, known: Known) -> u16 {
        assert!(slot < Watched::PASSED, "a gateway mirrors under 2^27 entities");
        let is_taken = |known: &&Option<Known>| known.is_some();
        let index =
            self.first_free + self.known[self.first_free..].iter().take_while(is_taken).count();
        if index == self.slots.len() {
            // Doubling would waste a third of a client's memory.
            if index == self.known.capacity() {
                self.known.reserve_exact(8 + index / 8);
            }
            self.slots.push(Watched(0));
            self.known.push(None);
            self.blocks.resize(self.slots.len().div_ceil(BLOCK), Block::default());
        }
        (self.slots[index], self.known[index]) = (Watched(slot), Some(known));
        (self.count, self.first_free) = (self.count + 1, index + 1);
        let (block, bit) = self.block(handle(index));
        (block.taken, block.on_rim) = (block.taken | bit, block.on_rim | bit);
        self.note_handle(slot, handle(index));
        handle(index)
    }

    pub fn remove(&mut self, handle: u16) {
        self.set_behind(handle, false);
        self.note_handle(self.slot(handle), OWN_HANDLE);
        let (block, bit) = self.block(handle);
        block.taken &= !bit;
        let index = index(handle);
        (self.slots[index], self.known[index]) = (Watched(0), None);
        while self.known.pop_if(|last| last.is_none()).is_some() {
            self.slots.pop();
        }
        self.blocks.truncate(self.slots.len().div_ceil(BLOCK));
        self.count -= 1;
        self.first_free = self.first_free.min(index).min(self.slots.len());
    }

    /// The entity's slot and what is known of it, unless the handle is free.
    #[inline]
    pub fn entry(&mut self, handle: u16) -> Option<(u32, &mut Known)> {
        let known = self.known.get_mut(index(handle))?.as_mut()?;
        Some((self.slots[index(handle)].slot(), known))
    }

    #[inline]
    pub fn slot(&self, handle: u16) -> u32 {
        self.slots[index(handle)].slot()
    }

    /// Says whether the client lacks a change of the entity. It is then listed even if it changes no more.
    #[inline]
    pub fn set_behind(&mut self, handle: u16, is_behind: bool) {
        let (block, bit) = self.block(handle);
        if is_behind {
            block.behind |= bit;
        } else if block.behind & bit != 0 {
            block.behind &= !bit;
            self.slots[index(handle)].0 %= Watched::PASSED;
        }
    }

    #[inline]
    pub fn is_behind(&self, handle: u16) -> bool {
        self.blocks[index(handle) / BLOCK].behind >> (index(handle) % BLOCK) & 1 == 1
    }

    pub fn count_behind(&self) -> usize {
        let blocks = self.blocks.iter().filter(|block| block.behind != 0);
        blocks.map(|block| block.behind.count_ones() as usize).sum()
    }

    /// Notes that the entity has a change, and is not to be considered for this update.
    #[inline]
    pub fn pass_over(&mut self, handle: u16) {
        self.set_behind(handle, true);
        let watched = &mut self.slots[index(handle)].0;
        *watched = watched.checked_add(Watched::PASSED).unwrap_or(*watched);
    }

    /// Since the client last had its latest picture. `None` if that is more than is counted.
    #[inline]
    pub fn times_passed_over(&self, handle: u16) -> Option<u32> {
        let watched = self.slots[index(handle)].0;
        watched.checked_add(Watched::PASSED).map(|_| watched / Watched::PASSED)
    }

    /// Says whether the entity could walk out of range before the next [`mark_rim`](Self::mark_rim).
    #[inline]
    pub fn set_on_rim(&mut self, handle: u16, is_on_rim: bool) {
        let (block, bit) = self.block(handle);
        block.on_rim = block.on_rim & !bit | (bit * u64::from(is_on_rim));
    }

    #[inline(never)]
    pub fn mark_rim(&mut self, is_on_rim: impl Fn(u32) -> bool) {
        for (block, slots) in self.blocks.iter_mut().zip(self.slots.chunks(BLOCK)) {
            block.on_rim = bits(slots, &is_on_rim);
        }
    }

    /// Each handle that is in use, with its slot.
    pub fn iter(&self) -> impl Iterator<Item = (u16, u32)> {
        let blocks = self.blocks.iter().enumerate();
        let indexes = blocks.flat_map(|(number, block)| ones(number, block.taken));
        indexes.map(|index| (handle(index), self.slots[index].slot()))
    }

    /// Lists the entities that have changed, are on the rim, or are behind. The last take turns by
    /// `update` if they are many times the `room` that it has.
    #[inline(never)]
    pub fn list(
        &mut self,
        mut news: News<'_>,
        (update, room): (u32, usize),
        listed: &mut Vec<u16>,
    ) {
        self.review_index(news.changed_in.len());
        if self.handles.is_empty() {
            for (block, slots) in self.blocks.iter_mut().zip(self.slots.chunks(BLOCK)) {
                block.changed = bits(slots, |slot| news.has_changed(slot));
            }
        } else {
            self.blocks.iter_mut().for_each(|block| block.changed = 0);
            for &slot in news.slots() {
                let handle = self.handles.get(slot as usize).filter(|it| **it != OWN_HANDLE);
                if let Some((block, bit)) = handle.copied().map(|handle| self.block(handle)) {
                    block.changed |= bit;
                }
            }
        }
        let turns = (2 * self.count_behind() / (3 * room.max(MIN_ROOM))).max(1);
        listed.clear();
        for (number, block) in self.blocks.iter().enumerate() {
            let has_turn = turns == 1 || number % turns == update as usize % turns;
            let behind = if has_turn { block.behind } else { 0 };
            let wanted = (block.changed | block.on_rim | behind) & block.taken;
            ones(number, wanted).for_each(|index| listed.push(handle(index)));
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
        let is_there =
            |index: usize| self.known[index].is_some() as usize + self.slots[index].0 as usize;
        handles.iter().map(|handle| is_there(index(*handle))).sum()
    }

    /// Keeps `handles` for as long as it is no larger than the rest of the table.
    fn review_index(&mut self, mirrored: usize) {
        if self.count < MIN_INDEXED / 2 || mirrored > 8 * self.count {
            self.handles = Vec::new();
        } else if self.handles.is_empty() && self.count >= MIN_INDEXED && mirrored <= 4 * self.count
        {
            let mut handles = vec![OWN_HANDLE; mirrored];
            self.iter().for_each(|(handle, slot)| handles[slot as usize] = handle);
            self.handles = handles;
        }
    }

    fn note_handle(&mut self, slot: u32, handle: u16) {
        if !self.handles.is_empty() {
            self.handles.resize(self.handles.len().max(slot as usize + 1), OWN_HANDLE);
            self.handles[slot as usize] = handle;
        }
    }

    #[inline]
    fn block(&mut self, handle: u16) -> (&mut Block, u64) {
        (&mut self.blocks[index(handle) / BLOCK], 1 << (index(handle) % BLOCK))
    }
}

/// A slot of the mirror, and above it how often its entity was passed over. A free handle has 0.
#[derive(Clone, Copy, Debug)]
struct Watched(u32);

impl Watched {
    const PASSED: u32 = 1 << 27;

    #[inline]
    fn slot(self) -> u32 {
        self.0 % Self::PASSED
    }
}

/// A bit for each of 64 handles.
#[derive(Clone, Copy, Debug, Default)]
struct Block {
    taken: u64,
    behind: u64,
    on_rim: u64,
    changed: u64,
}

const BLOCK: usize = u64::BITS as usize;

/// No branch in it depends on an entity.
#[inline]
fn bits(block: &[Watched], is_set: impl Fn(u32) -> bool) -> u64 {
    block.iter().rev().fold(0, |bits, watched| bits << 1 | u64::from(is_set(watched.slot())))
}

/// The indexes that the bits of a block stand for.
#[inline]
fn ones(block: usize, mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let offset = (bits != 0).then(|| bits.trailing_zeros())?;
        bits &= bits - 1;
        Some(block * BLOCK + offset as usize)
    })
}

#[inline]
fn handle(index: usize) -> u16 {
    index as u16 + 1
}

#[inline]
fn index(handle: u16) -> usize {
    usize::from(handle) - 1
}
