//! Turns parcels into batches of bounded size, and back.

use std::collections::VecDeque;

use bytes::Bytes;
use gamegrid_proto::cluster::Batch;

/// The largest encoded parcel. A larger one is dropped, with an error in the log.
pub const MAX_PARCEL_BYTES: usize = 256 << 20;
/// The most that one message on a stream carries.
pub(crate) const BATCH_BYTES: usize = 256 << 10;

/// Encoded parcels that wait for a stream. On overflow the oldest are dropped.
pub(crate) struct Queue {
    parcels: VecDeque<Bytes>,
    size_bytes: usize,
    limit_bytes: usize,
    /// What is left of a parcel whose start has gone out.
    rest: Option<Bytes>,
}

/// Joins the pieces that come on one stream.
#[derive(Default)]
pub(crate) struct Assembler {
    start: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
#[error("a parcel has more than {MAX_PARCEL_BYTES} bytes")]
pub(crate) struct TooLarge;

impl Queue {
    pub(crate) fn new(limit_bytes: usize) -> Self {
        Self { parcels: VecDeque::new(), size_bytes: 0, limit_bytes, rest: None }
    }

    /// Returns how many parcels were dropped. The new one stays, even if it alone is too much.
    pub(crate) fn push(&mut self, parcel: Bytes) -> u64 {
        let mut dropped = 0;
        while self.size_bytes + parcel.len() > self.limit_bytes && self.pop().is_some() {
            dropped += 1;
        }
        self.size_bytes += parcel.len();
        self.parcels.push_back(parcel);
        dropped
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.parcels.is_empty() && self.rest.is_none()
    }

    pub(crate) fn take_batch(&mut self) -> Batch {
        let mut batch = Batch::default();
        let mut room = BATCH_BYTES;
        while room > 0
            && let Some(mut piece) = self.rest.take().or_else(|| self.pop())
        {
            if piece.len() > room {
                self.rest = Some(piece.split_off(room));
                batch.continued = true;
            }
            room -= piece.len();
            batch.pieces.push(piece);
        }
        batch
    }

    /// Forgets a parcel whose start went out on a stream that has broken.
    pub(crate) fn abandon_rest(&mut self) {
        self.rest = None;
    }

    fn pop(&mut self) -> Option<Bytes> {
        self.parcels.pop_front().inspect(|parcel| self.size_bytes -= parcel.len())
    }
}

impl Assembler {
    /// The parcels that `batch` completes.
    pub(crate) fn add(&mut self, batch: Batch) -> Result<Vec<Bytes>, TooLarge> {
        let Batch { mut pieces, continued } = batch;
        let unfinished = if continued { pieces.pop() } else { None };
        if let Some(first) = pieces.first_mut().filter(|_| !self.start.is_empty()) {
            self.extend(first)?;
            *first = std::mem::take(&mut self.start).into();
        }
        self.extend(&unfinished.unwrap_or_default())?;
        Ok(pieces)
    }

    fn extend(&mut self, piece: &[u8]) -> Result<(), TooLarge> {
        if self.start.len() + piece.len() > MAX_PARCEL_BYTES {
            return Err(TooLarge);
        }
        self.start.extend_from_slice(piece);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parcel(length: usize) -> Bytes {
        (0..length).map(|index| (index % 251 + length) as u8).collect()
    }

    fn drain(queue: &mut Queue) -> Vec<Bytes> {
        let (mut assembler, mut parcels) = (Assembler::default(), Vec::new());
        while !queue.is_empty() {
            let batch = queue.take_batch();
            assert!(batch.pieces.iter().map(Bytes::len).sum::<usize>() <= BATCH_BYTES);
            parcels.extend(assembler.add(batch).unwrap());
        }
        parcels
    }

    #[test]
    fn parcels_of_any_size_come_out_whole_and_in_order() {
        let lengths = [1, BATCH_BYTES - 1, BATCH_BYTES, 7, 3 * BATCH_BYTES + 1, BATCH_BYTES + 1, 2];
        let parcels = lengths.map(parcel);
        let mut queue = Queue::new(MAX_PARCEL_BYTES);
        for parcel in &parcels {
            assert_eq!(queue.push(parcel.clone()), 0);
        }
        assert!(drain(&mut queue) == parcels);
    }

    #[test]
    fn overflow_drops_the_oldest() {
        let mut queue = Queue::new(100);
        assert_eq!([40, 41, 42].map(|length| queue.push(parcel(length))), [0, 0, 1]);
        assert_eq!(drain(&mut queue), [parcel(41), parcel(42)]);
    }

    #[test]
    fn a_new_stream_never_starts_in_the_middle_of_a_parcel() {
        let mut queue = Queue::new(MAX_PARCEL_BYTES);
        queue.push(parcel(BATCH_BYTES + 5));
        queue.push(parcel(9));
        assert!(queue.take_batch().continued);
        queue.abandon_rest();
        assert_eq!(drain(&mut queue), [parcel(9)]);
    }
}
