//! The memory of the versions.

use std::{
    num::NonZeroU32,
    ops::{Index, IndexMut},
};

use fixedbitset::FixedBitSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VersionId(NonZeroU32);

impl VersionId {
    pub(super) const MIN: Self = Self(NonZeroU32::MIN);
    pub(super) const MAX: Self = Self(NonZeroU32::MAX);

    #[inline]
    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// Hands out free places in rising order, round and round. What one tick makes therefore lies in
/// memory in the order of its steps, and every later walk over it is sequential.
pub(super) struct Pool<T> {
    items: Vec<T>,
    free: FixedBitSet,
    free_count: usize,
    /// The block of `free` at which the search goes on.
    cursor: usize,
}

impl<T> Pool<T> {
    pub fn new() -> Self {
        Self { items: Vec::new(), free: FixedBitSet::new(), free_count: 0, cursor: 0 }
    }

    pub fn reserve(&mut self, more: usize) {
        self.items.reserve(more);
    }

    #[inline]
    pub fn insert(&mut self, item: T) -> VersionId {
        let index = if self.free_count == 0 {
            self.items.push(item);
            self.items.len() - 1
        } else {
            let index = self.take_free();
            self.items[index] = item;
            index
        };
        VersionId(u32::try_from(index + 1).ok().and_then(NonZeroU32::new).expect("under 2^32"))
    }

    /// The item stays until its place is used again.
    #[inline]
    pub fn free(&mut self, id: VersionId) {
        assert!(!self.is_free(id), "a version is freed once");
        self.free.grow_and_insert(id.index());
        self.free_count += 1;
    }

    #[inline]
    pub fn is_free(&self, id: VersionId) -> bool {
        self.free.contains(id.index())
    }

    #[inline]
    fn take_free(&mut self) -> usize {
        let blocks = self.free.as_mut_slice();
        while blocks[self.cursor] == 0 {
            self.cursor = (self.cursor + 1) % blocks.len();
        }
        let block = &mut blocks[self.cursor];
        let bit = block.trailing_zeros();
        *block &= *block - 1;
        self.free_count -= 1;
        self.cursor * usize::BITS as usize + bit as usize
    }
}

impl<T> Index<VersionId> for Pool<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: VersionId) -> &T {
        &self.items[id.index()]
    }
}

impl<T> IndexMut<VersionId> for Pool<T> {
    #[inline]
    fn index_mut(&mut self, id: VersionId) -> &mut T {
        &mut self.items[id.index()]
    }
}
