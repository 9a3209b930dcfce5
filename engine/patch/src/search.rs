//! Finds where the new bytes go on as the old ones did.
//!
//! After a changed value they mostly do so at the same distance from the start, or from the end.
//! Only when that gives a long patch are the old bytes indexed, which finds what has moved.

use crate::common_prefix;

/// `length` bytes are the same from these two places on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Match {
    pub old: usize,
    pub new: usize,
    pub length: usize,
}

pub(crate) struct Search<'a> {
    /// Both without their common end.
    old: &'a [u8],
    new: &'a [u8],
    /// The length of their common start.
    prefix: usize,
    /// By the hash of a word, a place where it stands in `old`.
    index: Vec<u32>,
}

/// A shorter match saves less than its edit costs.
const MIN_MATCH: usize = 6;
/// So many changed bytes are tried at each shift, for a value that has changed its length.
const NEAR: usize = 4;
/// The old bytes are indexed once the patch is longer than this.
const SHORT_PATCH_BYTES: usize = 24;
/// A match that is shorter may be by chance, such as of a field's name in another slot.
const SURE_MATCH: usize = 64;
/// The search speeds up by one place for this many without a match, which bounds its time.
const PATIENCE: usize = 32;

type Word = [u8; 8];

impl<'a> Search<'a> {
    pub fn new(old: &'a [u8], new: &'a [u8], prefix: usize, end: Match) -> Self {
        Self { old: &old[..end.old], new: &new[..end.new], prefix, index: Vec::new() }
    }

    /// The next match after the one that ended at these places, with the patch at `written` bytes.
    pub fn next(&mut self, old_from: usize, new_from: usize, written: usize) -> Option<Match> {
        let mut new = new_from;
        while new + MIN_MATCH <= self.new.len() {
            let added = new - new_from;
            let shifted = (added <= NEAR).then_some(old_from..=old_from + NEAR);
            let from_end = (self.old.len() + new).checked_sub(self.new.len());
            let guesses = [old_from + added].into_iter().chain(from_end);
            let mut best = self.longest(guesses.chain(shifted.into_iter().flatten()), new);
            if best.length < SURE_MATCH && written + added > SHORT_PATCH_BYTES {
                let moved = self.look_up(new);
                best = self.longest([best.old].into_iter().chain(moved), new);
            }
            if best.length >= MIN_MATCH {
                return Some(best);
            }
            new += 1 + added / PATIENCE;
        }
        None
    }

    /// Of equally long ones, the first.
    fn longest(&self, places: impl Iterator<Item = usize>, new: usize) -> Match {
        places.fold(Match { old: 0, new, length: 0 }, |best, old| {
            let length = common_prefix(self.old.get(old..).unwrap_or_default(), &self.new[new..]);
            if length > best.length { Match { old, new, length } } else { best }
        })
    }

    fn look_up(&mut self, new: usize) -> Option<usize> {
        if self.index.is_empty() {
            let changed = &self.old[self.prefix..];
            self.index.resize(changed.len().next_power_of_two() * 2, 0);
            for (place, word) in (self.prefix..).zip(changed.array_windows()) {
                let bucket = self.bucket(word);
                self.index[bucket] = place as u32;
            }
        }
        Some(self.index[self.bucket(self.new[new..].first_chunk()?)] as usize)
    }

    #[inline]
    fn bucket(&self, word: &Word) -> usize {
        let hash = u64::from_le_bytes(*word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (hash >> (u64::BITS - self.index.len().ilog2())) as usize
    }
}
