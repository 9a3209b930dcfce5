//! The entities of each cell that has any.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use gamegrid_world::Cell;
use hashbrown::HashTable;
use smallvec::SmallVec;

use super::Slot;

#[derive(Default)]
pub(super) struct Cells(HashTable<(Cell, SmallVec<[Slot; 5]>)>);

impl Cells {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn in_use(&self) -> impl Iterator<Item = Cell> {
        self.0.iter().map(|(cell, _)| *cell)
    }

    #[inline]
    pub fn slots(&self, cell: Cell) -> &[Slot] {
        self.0.find(hash(cell), |(each, _)| *each == cell).map_or(&[], |(_, slots)| slots)
    }

    /// The cell must not list `slot` yet.
    pub fn add(&mut self, cell: Cell, slot: Slot) {
        let entry = self.0.entry(hash(cell), |(each, _)| *each == cell, |(each, _)| hash(*each));
        entry.or_insert_with(|| (cell, SmallVec::new())).get_mut().1.push(slot);
    }

    pub fn remove(&mut self, cell: Cell, slot: Slot) {
        let entry = self.0.find_entry(hash(cell), |(each, _)| *each == cell);
        let mut entry = entry.expect("a version's cell exists");
        let slots = &mut entry.get_mut().1;
        let index = slots.iter().position(|&each| each == slot);
        slots.swap_remove(index.expect("a version is in its cell"));
        if slots.is_empty() {
            entry.remove();
        }
    }
}

/// Puts eight cells of a row side by side in the table, as steps run from west to east. The table
/// takes a place from the lowest bits, and a tag from the highest.
#[inline]
fn hash(Cell { layer, x, y }: Cell) -> u64 {
    let (run, place) = (FixedState::default().hash_one((layer, x >> 3, y)), (x & 7) as u64);
    (run & !7 | place) ^ place << 61
}
