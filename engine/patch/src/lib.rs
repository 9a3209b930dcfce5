//! Turns one byte string into another, in about as many bytes as have changed.
//!
//! A patch is a run of edits, which move a cursor through the old bytes from their start:
//!
//! ```text
//! edit: keep varint, length varint, that many bytes, skip svarint
//! ```
//!
//! An edit copies `keep` old bytes, adds its own, and moves the cursor by `skip`, which can lead
//! back. What lies beyond the cursor at the end is kept. The format knows nothing of the bytes, so
//! it serves every encoding that a game may choose.

mod search;

use search::{Match, Search};

/// No patch makes more bytes than this.
pub const MAX_BYTES: usize = 1 << 20;

/// Appends the patch that turns `old` into `new`. Both have at most [`MAX_BYTES`].
pub fn write(old: &[u8], new: &[u8], out: &mut Vec<u8>) {
    let (prefix, suffix) = common_ends(old, new);
    let end = Match { old: old.len() - suffix, new: new.len() - suffix, length: suffix };
    let mut search = Search::new(old, new, prefix, end);
    let (mut last, start) = (Match { old: 0, new: 0, length: prefix }, out.len());
    loop {
        let (old_from, new_from) = (last.old + last.length, last.new + last.length);
        let next = search.next(old_from, new_from, out.len() - start).unwrap_or(end);
        let edit = (last.length, &new[new_from..next.new], next.old as i32 - old_from as i32);
        postcard::to_io(&edit, &mut *out).expect("a Vec takes every write");
        if next == end {
            return;
        }
        last = next;
    }
}

/// Appends what `patch` makes of `old`, or returns `None` if it is no patch for these bytes.
pub fn apply(old: &[u8], mut patch: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let (mut cursor, limit) = (0_usize, out.len() + MAX_BYTES);
    let mut add = |bytes| fits(out, bytes, limit).then(|| out.extend_from_slice(bytes));
    while !patch.is_empty() {
        let (keep, bytes, skip): (u32, &[u8], i32);
        ((keep, bytes, skip), patch) = postcard::take_from_bytes(patch).ok()?;
        add(old.get(cursor..)?.get(..keep as usize)?)?;
        add(bytes)?;
        cursor = (cursor + keep as usize).checked_add_signed(skip as isize)?;
    }
    add(old.get(cursor..)?)
}

/// How many bytes both have in common at their start, and then at their end.
#[inline]
pub fn common_ends(old: &[u8], new: &[u8]) -> (usize, usize) {
    let prefix = common_prefix(old, new);
    (prefix, common_suffix(&old[prefix..], &new[prefix..]))
}

/// Long runs are compared in blocks of this size.
const BLOCK: usize = 32;

fn fits(out: &[u8], bytes: &[u8], limit: usize) -> bool {
    out.len() + bytes.len() <= limit
}

#[inline]
fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let blocks = BLOCK * equal_run(a.as_chunks::<BLOCK>().0, b.as_chunks::<BLOCK>().0);
    blocks + equal_run(&a[blocks..], &b[blocks..])
}

#[inline]
fn common_suffix(a: &[u8], b: &[u8]) -> usize {
    let [ours, theirs] = [a, b].map(|bytes| bytes.as_rchunks::<BLOCK>().1.iter().rev());
    let blocks = BLOCK * equal_run(ours, theirs);
    let [ours, theirs] = [a, b].map(|bytes| bytes[..bytes.len() - blocks].iter().rev());
    blocks + equal_run(ours, theirs)
}

#[inline]
fn equal_run<I: IntoIterator<Item: PartialEq>>(a: I, b: I) -> usize {
    a.into_iter().zip(b).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests;
