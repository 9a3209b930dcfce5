//! The records in `Update.entities`.
//!
//! ```text
//! record: handle varint, flags u8, then in this order
//!   kind 1 (flags & 3)  id: 16 bytes
//!   0x04 MOVE           dx, dy, dvx, dvy: signed varints
//!   0x08 HEIGHT         dz, dvz: signed varints
//!   0x10 AGE            age: signed varint
//!   0x20 PARTS          count varint, then each: number u8, 0 to remove or length + 1 varint, bytes
//!                       The count is that of whole parts plus 512 times that of patches, which follow.
//!   0x40 JUMP           nothing
//!   0x80 EXTRA          length varint, and so many bytes, of which the first says what they are:
//!                       1 heading varint; 2 heading varint, carrier 16 bytes; 3 heading varint, and
//!                       it has no carrier now. Others are skipped.
//! ```

use super::{Correction, Malformed, varint};

/// Every handle is below this.
pub const MAX_HANDLES: u32 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    pub handle: u32,
    pub kind: Kind,
    pub correction: Option<Correction>,
    /// The entity did not travel to its new position.
    pub jump: bool,
    pub parts: Parts<'a>,
    pub bearing: Option<Bearing>,
}

/// How an entity is turned, and what its track counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bearing {
    /// In 65,536ths of a circle, from its carrier's heading if it has one.
    pub heading: u16,
    pub carrier: CarrierChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CarrierChange {
    Keep,
    Attach([u8; 16]),
    Detach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Change,
    /// The handle names this entity from now on.
    Enter([u8; 16]),
    /// The entity is out of view, and its handle is free.
    Leave,
    /// The entity left the world, and its handle is free.
    Gone,
}

/// Changes to parts: those that are set or removed, and then those that are patched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parts<'a> {
    count: u32,
    encoded: &'a [u8],
}

/// Collects [`Parts`], and can be used again without allocating.
#[derive(Debug, Default)]
pub struct PartsWriter {
    count: u32,
    encoded: Vec<u8>,
    /// Where the patches begin.
    whole_bytes: usize,
}

/// What becomes of a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartChange<'a> {
    Set(&'a [u8]),
    Removed,
    /// See the crate `gamegrid-patch`.
    Patched(&'a [u8]),
}

impl<'a> Record<'a> {
    /// A record that says nothing more than its kind.
    #[inline]
    pub fn new(handle: u32, kind: Kind) -> Self {
        Self { handle, kind, correction: None, jump: false, parts: Parts::default(), bearing: None }
    }

    #[inline]
    pub fn write(&self, out: &mut Vec<u8>) {
        varint::write(out, self.handle);
        let flags_at = out.len();
        out.push(0);
        let mut flags = match self.kind {
            Kind::Change => 0,
            Kind::Enter(id) => {
                out.extend_from_slice(&id);
                1
            }
            Kind::Leave => 2,
            Kind::Gone => 3,
        };
        if let Some(Correction { age, offset, velocity_change }) = self.correction {
            flags |= MOVE;
            for number in [offset[0], offset[1], velocity_change[0], velocity_change[1]] {
                varint::write_signed(out, number);
            }
            if offset[2] != 0 || velocity_change[2] != 0 {
                flags |= HEIGHT;
                varint::write_signed(out, offset[2]);
                varint::write_signed(out, velocity_change[2]);
            }
            if age != 0 {
                flags |= AGE;
                varint::write_signed(out, age);
            }
        }
        if !self.parts.is_empty() {
            flags |= PARTS;
            varint::write(out, self.parts.count);
            out.extend_from_slice(self.parts.encoded);
        }
        if let Some(bearing) = &self.bearing {
            flags |= EXTRA;
            bearing.write(out);
        }
        out[flags_at] = if self.jump { flags | JUMP } else { flags };
    }

    /// Takes one record off the front of `rest`.
    #[inline]
    pub fn read(rest: &mut &'a [u8]) -> Result<Self, Malformed> {
        let handle = varint::read(rest)?;
        if handle >= MAX_HANDLES {
            return Err(Malformed("a handle is too large"));
        }
        let flags = take(rest, 1)?[0];
        let kind = match flags & KIND {
            0 => Kind::Change,
            1 => Kind::Enter(take(rest, 16)?.try_into().map_err(|_| CUT_SHORT)?),
            2 => Kind::Leave,
            _ => Kind::Gone,
        };
        let mut record = Self { jump: flags & JUMP != 0, ..Self::new(handle, kind) };
        if flags & (MOVE | HEIGHT | AGE) != 0 {
            let mut number =
                |flag| if flags & flag == 0 { Ok(0) } else { varint::read_signed(rest) };
            let (x, y, vx, vy) = (number(MOVE)?, number(MOVE)?, number(MOVE)?, number(MOVE)?);
            let (z, vz, age) = (number(HEIGHT)?, number(HEIGHT)?, number(AGE)?);
            record.correction =
                Some(Correction { age, offset: [x, y, z], velocity_change: [vx, vy, vz] });
        }
        if flags & PARTS != 0 {
            let count = varint::read(rest)?;
            let start = *rest;
            for _ in 0..count % PATCH + count / PATCH {
                read_part(rest)?;
            }
            record.parts = Parts { count, encoded: &start[..start.len() - rest.len()] };
        }
        if flags & EXTRA != 0 {
            let length = varint::read(rest)?;
            record.bearing = Bearing::read(take(rest, length)?)?;
        }
        Ok(record)
    }
}

impl Bearing {
    fn write(&self, out: &mut Vec<u8>) {
        let (tag, carrier): (u8, &[u8]) = match &self.carrier {
            CarrierChange::Keep => (1, &[]),
            CarrierChange::Attach(id) => (2, id),
            CarrierChange::Detach => (3, &[]),
        };
        let length_at = out.len();
        out.extend([0, tag]);
        varint::write(out, self.heading.into());
        out.extend_from_slice(carrier);
        out[length_at] = (out.len() - length_at - 1) as u8;
    }

    fn read(mut rest: &[u8]) -> Result<Option<Self>, Malformed> {
        let Some(&tag @ 1..=3) = rest.split_off_first() else { return Ok(None) };
        let heading = varint::read(&mut rest)? as u16;
        let carrier = match tag {
            1 => CarrierChange::Keep,
            2 => CarrierChange::Attach(*rest.first_chunk().ok_or(CUT_SHORT)?),
            _ => CarrierChange::Detach,
        };
        Ok(Some(Self { heading, carrier }))
    }
}

impl<'a> Parts<'a> {
    #[inline]
    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    pub fn iter(self) -> impl Iterator<Item = (u8, PartChange<'a>)> {
        let (mut rest, whole) = (self.encoded, self.count % PATCH);
        (0..whole + self.count / PATCH).map_while(move |index| {
            let (number, bytes) = read_part(&mut rest).ok()?;
            let change = if index < whole { PartChange::Set } else { PartChange::Patched };
            Some((number, bytes.map_or(PartChange::Removed, change)))
        })
    }
}

impl PartsWriter {
    #[inline]
    pub fn clear(&mut self) {
        (self.count, self.whole_bytes) = (0, 0);
        self.encoded.clear();
    }

    /// Sets a part, or removes it.
    pub fn push(&mut self, number: u8, bytes: Option<&[u8]>) {
        let start = self.encoded.len();
        self.append(number, bytes);
        let length = self.encoded.len() - start;
        self.encoded[self.whole_bytes..].rotate_right(length);
        self.whole_bytes += length;
        self.count += 1;
    }

    pub fn push_patch(&mut self, number: u8, patch: &[u8]) {
        self.append(number, Some(patch));
        self.count += PATCH;
    }

    fn append(&mut self, number: u8, bytes: Option<&[u8]>) {
        self.encoded.push(number);
        varint::write(&mut self.encoded, bytes.map_or(0, |bytes| bytes.len() as u32 + 1));
        self.encoded.extend_from_slice(bytes.unwrap_or_default());
    }

    #[inline]
    pub fn parts(&self) -> Parts<'_> {
        Parts { count: self.count, encoded: &self.encoded }
    }
}

const KIND: u8 = 0x03;
const MOVE: u8 = 0x04;
const HEIGHT: u8 = 0x08;
const AGE: u8 = 0x10;
const PARTS: u8 = 0x20;
const JUMP: u8 = 0x40;
const EXTRA: u8 = 0x80;
/// What a patch adds to the count of parts.
const PATCH: u32 = 512;
const CUT_SHORT: Malformed = Malformed("a record is cut short");

fn read_part<'a>(rest: &mut &'a [u8]) -> Result<(u8, Option<&'a [u8]>), Malformed> {
    let number = take(rest, 1)?[0];
    let length = varint::read(rest)?.checked_sub(1);
    Ok((number, length.map(|length| take(rest, length)).transpose()?))
}

#[inline]
fn take<'a>(rest: &mut &'a [u8], length: u32) -> Result<&'a [u8], Malformed> {
    rest.split_off(..length as usize).ok_or(CUT_SHORT)
}
