//! Small numbers for entities' ids.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use gamegrid_world::EntityId;
use hashbrown::{HashTable, hash_table::Entry};

/// An entity's place in the history. It is used again once the entity has no version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub(super) u32);

impl Slot {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Holds each id once: the table has only slots, and finds their ids in the list.
#[derive(Default)]
pub(super) struct Names {
    ids: Vec<EntityId>,
    slots: HashTable<Slot>,
    free: Vec<Slot>,
}

impl Names {
    pub fn reserve(&mut self, more: usize) {
        self.ids.reserve(more);
        self.slots.reserve(more, |slot| hash(self.ids[slot.index()]));
    }

    #[inline]
    pub fn id(&self, slot: Slot) -> EntityId {
        self.ids[slot.index()]
    }

    #[inline]
    pub fn find(&self, id: EntityId) -> Option<Slot> {
        self.slots.find(hash(id), |&slot| self.id(slot) == id).copied()
    }

    pub fn find_or_insert(&mut self, id: EntityId) -> Slot {
        let Self { ids, slots, free } = self;
        match slots.entry(hash(id), |slot| ids[slot.index()] == id, |slot| hash(ids[slot.index()]))
        {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(vacant) => {
                let slot = free.pop().unwrap_or_else(|| {
                    ids.push(id);
                    Slot(ids.len() as u32 - 1)
                });
                ids[slot.index()] = id;
                *vacant.insert(slot).get()
            }
        }
    }

    /// Does nothing to a slot that is free.
    pub fn release(&mut self, slot: Slot) {
        if let Ok(entry) = self.slots.find_entry(hash(self.id(slot)), |&each| each == slot) {
            entry.remove();
            self.free.push(slot);
        }
    }
}

#[inline]
fn hash(id: EntityId) -> u64 {
    FixedState::default().hash_one(id)
}
