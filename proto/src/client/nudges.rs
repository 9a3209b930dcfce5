//! `Update.nudges`: the usual change of an entity, in one to three bytes.
//!
//! A nudge moves an entity off its [track](super::Track::nudged), replaces up to three bytes of one
//! part, or both. It names neither the entity nor the part. A cursor runs through the handles from
//! 0, and edits go to the *place* that was last set, at first the start of part 0.
//!
//! ```text
//! 0exxxyyy  nudge by x and y, from -4 to 3. With e, the next byte replaces the one at the place.
//! 10nnnnnn  skip n + 1 handles
//! 110wrraa  nudge by the next byte's two halves, from -8 to 7, or with w by three signed varints.
//!           The a bytes after that replace r at the place.
//! 111ppppp  the place is in part p, at the offset of the next varint
//! ```

use super::{Malformed, records::MAX_HANDLES, varint};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Nudge<'a> {
    /// With zeros the track stays.
    pub offset: [i32; 3],
    pub edit: Option<Edit<'a>>,
}

/// Replaces `removed` bytes of a part by `added`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit<'a> {
    pub part: u8,
    pub at: usize,
    pub removed: usize,
    pub added: &'a [u8],
}

/// A nudge that is encoded once, for any client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packed {
    /// The offset and the part, or [`ANYWHERE`].
    place: u32,
    bytes: [u8; MAX_BYTES],
    length: u8,
}

/// Reads the nudges of one update, each with its handle.
pub struct Reader<'a> {
    rest: &'a [u8],
    handle: u32,
    place: (u8, usize),
}

impl Nudge<'_> {
    /// `None` if it takes a record.
    #[inline]
    pub fn pack(&self) -> Option<Packed> {
        let Edit { part, at, removed, added } =
            self.edit.unwrap_or(Edit { part: 0, at: 0, removed: 0, added: &[] });
        let fits = |bits: u32| move |axis: i32| (-1 << (bits - 1)..1 << (bits - 1)).contains(&axis);
        if part >= PARTS || at >= 1 << 24 || removed.max(added.len()) > 3 {
            return None;
        }
        let ([x, y, z], edit) = (self.offset, (removed << 2 | added.len()) as u8);
        let place = if edit == 0 { ANYWHERE } else { (at as u32) << 5 | u32::from(part) };
        let mut packed = Packed { place, bytes: [0; MAX_BYTES], length: 0 };
        if z == 0 && [x, y].into_iter().all(fits(3)) && matches!(edit, 0 | 0b0101) {
            packed.push(&[(edit & 1) << 6 | (x as u8 & 7) << 3 | y as u8 & 7]);
        } else if z == 0 && [x, y].into_iter().all(fits(4)) {
            packed.push(&[LONG | edit, (x as u8) << 4 | y as u8 & 15]);
        } else if self.offset.into_iter().all(fits(14)) {
            packed.push(&[LONG | WIDE | edit]);
            for zigzag in self.offset.map(|axis| (axis << 1) ^ (axis >> 31)) {
                match zigzag {
                    ..0x80 => packed.push(&[zigzag as u8]),
                    _ => packed.push(&[zigzag as u8 | 0x80, (zigzag >> 7) as u8]),
                }
            }
        } else {
            return None;
        }
        packed.push(added);
        Some(packed)
    }
}

impl Packed {
    /// Without what leads the cursor and the place to it.
    #[inline]
    pub fn size_bytes(&self) -> usize {
        self.length.into()
    }

    #[inline]
    fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.bytes[usize::from(self.length)] = byte;
            self.length += 1;
        }
    }
}

/// Appends the nudges of one update. Their handles must rise.
#[inline]
pub fn write(nudges: &[(u16, Packed)], out: &mut Vec<u8>) {
    let (mut cursor, mut place) = (0, 0);
    for (handle, nudge) in nudges {
        let mut skipped = u32::from(*handle) - cursor;
        cursor = u32::from(*handle) + 1;
        while skipped > MAX_SKIP {
            out.push(SKIP | (MAX_SKIP - 1) as u8);
            skipped -= MAX_SKIP;
        }
        if nudge.place != place && nudge.place != ANYWHERE {
            place = nudge.place;
            out.push(PLACE | place as u8 & (PARTS - 1));
            varint::write(out, place >> 5);
        }
        // Writing too much and cutting it off takes no branch, which would be hard to guess.
        out.push(SKIP | (skipped as u8).wrapping_sub(1));
        out.truncate(out.len() - usize::from(skipped == 0));
        out.extend_from_slice(&nudge.bytes);
        out.truncate(out.len() - (MAX_BYTES - nudge.size_bytes()));
    }
}

impl<'a> Reader<'a> {
    pub fn new(nudges: &'a [u8]) -> Self {
        Self { rest: nudges, handle: 0, place: (0, 0) }
    }

    /// The next nudge, or `None` at the end.
    #[inline]
    pub fn read(&mut self) -> Result<Option<(u32, Nudge<'a>)>, Malformed> {
        while let Some(&code) = self.rest.split_off_first() {
            if self.handle >= MAX_HANDLES {
                return Err(Malformed("a handle is too large"));
            }
            match code {
                SKIP..LONG => self.handle += u32::from(code - SKIP) + 1,
                PLACE.. => self.place = (code - PLACE, varint::read(&mut self.rest)? as usize),
                _ => {
                    self.handle += 1;
                    return Ok(Some((self.handle - 1, self.read_nudge(code)?)));
                }
            }
        }
        Ok(None)
    }

    #[inline]
    fn read_nudge(&mut self, code: u8) -> Result<Nudge<'a>, Malformed> {
        let signed = |byte: u8, shift: u8, bits: u8| i32::from((byte << shift) as i8 >> (8 - bits));
        let (offset, edit) = if code < SKIP {
            ([signed(code, 2, 3), signed(code, 5, 3), 0], (code >> 6) * 0b0101)
        } else if code & WIDE == 0 {
            let halves = self.take(1)?[0];
            ([signed(halves, 0, 4), signed(halves, 4, 4), 0], code & 15)
        } else {
            let mut number = || varint::read_signed(&mut self.rest);
            ([number()?, number()?, number()?], code & 15)
        };
        let ((part, at), added) = (self.place, self.take(usize::from(edit & 3))?);
        let edit = (edit != 0).then_some(Edit { part, at, removed: usize::from(edit >> 2), added });
        Ok(Nudge { offset, edit })
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], Malformed> {
        self.rest.split_off(..length).ok_or(Malformed("a nudge is cut short"))
    }
}

const SKIP: u8 = 0b1000_0000;
const LONG: u8 = 0b1100_0000;
const WIDE: u8 = 0b0001_0000;
const PLACE: u8 = 0b1110_0000;
const MAX_SKIP: u32 = 64;
/// A place is in one of so many parts.
const PARTS: u8 = 32;
const ANYWHERE: u32 = u32::MAX;
const MAX_BYTES: usize = 11;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nudges_of_every_form_read_back_with_their_handles() {
        let mut nudges = Vec::new();
        for (index, x) in (0_usize..).zip([0, 3, -4, 4, -8, 7, 8, -9, 63, 64, -8_192, 8_191]) {
            for (y, z) in [(0, 0), (-3, 0), (x, 0), (1, x)] {
                for (removed, added) in [(0, &[][..]), (1, &[9]), (3, &[]), (0, &[1, 2, 3])] {
                    let (part, at) = ([0, 31][index % 2], index / 3 * 70);
                    let edit = Some(Edit { part, at, removed, added });
                    let edit = edit.filter(|_| removed + added.len() > 0);
                    nudges.push(Nudge { offset: [x, y, z], edit });
                }
            }
        }
        let gaps = [1, 1, 2, 33, 65, 66, 200].into_iter().cycle();
        let handles = gaps.scan(0, |next, gap| Some(std::mem::replace(next, *next + gap)));
        let numbered: Vec<(u32, _)> = handles.zip(nudges).collect();
        let packed = numbered.iter().map(|(handle, nudge)| (*handle as u16, nudge.pack().unwrap()));
        let mut bytes = Vec::new();
        write(&packed.collect::<Vec<_>>(), &mut bytes);
        let mut reader = Reader::new(&bytes);
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| reader.read().unwrap())), numbered);
    }

    #[test]
    fn what_is_too_large_for_a_nudge_is_not_packed() {
        let edit = |part, removed| Some(Edit { part, at: 0, removed, added: &[] });
        for (offset, edit) in [([8_192, 0, 0], None), ([0; 3], edit(32, 1)), ([0; 3], edit(0, 4))] {
            assert_eq!(Nudge { offset, edit }.pack(), None);
        }
    }
}
