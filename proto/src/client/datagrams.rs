//! The entries in `ServerDatagram.tracks`, and a client's record of the datagrams that it has read.
//!
//! ```text
//! entry: generation varint, and a record of the kind Change with a correction and perhaps a heading
//! ```
//!
//! A correction counts from a track that stands at the origin of the entry before, or at zero.

use super::{
    Malformed, Track,
    records::{Bearing, CarrierChange, Kind, Record},
    varint,
};

/// No datagram is larger, so each fits the smallest packet that QUIC allows.
pub const MAX_BYTES: usize = 1_100;

/// All that a datagram says of one entity. It builds on no other datagram.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub handle: u32,
    /// How often the stream has given the handle a track.
    pub generation: u32,
    pub track: Track,
    pub heading: u16,
}

/// Writes or reads the entries of one datagram.
#[derive(Clone, Copy, Debug)]
pub struct Chain {
    tick: u64,
    last: Track,
}

/// Which datagrams a client has read: `ClientDatagram.latest` and `missing`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Receipt {
    pub latest: u64,
    pub missing: u64,
}

impl Chain {
    pub fn new(tick: u64) -> Self {
        Self { tick, last: Track::default() }
    }

    pub fn write(&mut self, entry: &Entry, out: &mut Vec<u8>) {
        let correction = self.last.correction_to(self.tick, &entry.track);
        let bearing = Bearing { heading: entry.heading, carrier: CarrierChange::Keep };
        varint::write(out, entry.generation);
        Record {
            correction: Some(correction),
            bearing: (entry.heading != 0).then_some(bearing),
            ..Record::new(entry.handle, Kind::Change)
        }
        .write(out);
        self.last.origin = self.last.corrected(self.tick, &correction).origin;
    }

    /// Takes one entry off the front of `rest`.
    pub fn read(&mut self, rest: &mut &[u8]) -> Result<Entry, Malformed> {
        let (generation, record) = (varint::read(rest)?, Record::read(rest)?);
        let is_plain = record.kind == Kind::Change
            && !record.jump
            && record.parts.is_empty()
            && record.bearing.is_none_or(|bearing| bearing.carrier == CarrierChange::Keep);
        let correction = record.correction.filter(|_| is_plain);
        let correction =
            correction.ok_or(Malformed("a datagram's record is more or less than a track"))?;
        let track = self.last.corrected(self.tick, &correction);
        self.last.origin = track.origin;
        let heading = record.bearing.map_or(0, |bearing| bearing.heading);
        Ok(Entry { handle: record.handle, generation, track, heading })
    }
}

impl Receipt {
    /// Notes a datagram, and returns how many were skipped. One that is late or a repeat gets `None`,
    /// and must not be read.
    pub fn note(&mut self, number: u64) -> Option<u64> {
        let skipped = number.checked_sub(self.latest)?.checked_sub(1)?;
        let shift = u32::try_from(skipped).unwrap_or(u32::MAX);
        self.missing = (self.missing << 1).unbounded_shl(shift) | !u64::MAX.unbounded_shl(shift);
        self.latest = number;
        Some(skipped)
    }

    /// Whether it vouches for the datagram, which it cannot for one that is too old.
    pub fn has(&self, number: u64) -> bool {
        match self.latest.checked_sub(number) {
            Some(0) => true,
            Some(age @ ..=64) => self.missing >> (age - 1) & 1 == 0,
            _ => false,
        }
    }
}
