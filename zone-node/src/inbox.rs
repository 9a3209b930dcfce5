//! What waits for a zone's thread.

use std::{
    collections::VecDeque,
    mem,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use gamegrid_contract::{
    Micros,
    append::Answer,
    control::Anchor,
    feed::FromGateway,
    peer::{Parcel, PeerMessage},
};
use gamegrid_link::now;
use gamegrid_world::Tick;

#[derive(Default)]
pub(crate) struct Inbox {
    contents: Mutex<Contents>,
    filled: Condvar,
    closed: Condvar,
}

#[derive(Default)]
pub(crate) struct Contents {
    /// Each with the time when it came.
    pub(crate) parcels: VecDeque<(Micros, Parcel)>,
    pub(crate) answer: Option<Answer>,
    pub(crate) anchor: Option<Anchor>,
    size_bytes: usize,
    is_closed: bool,
    /// What the waiting thread has said of its zone.
    rests_after: Option<Tick>,
}

impl Inbox {
    /// Returns how many older parcels were dropped to make room.
    pub(crate) fn put_parcel(&self, parcel: Parcel) -> u64 {
        let (mut contents, mut dropped) = (self.lock(), 0);
        contents.size_bytes += size_bytes(&parcel);
        while contents.size_bytes > MAX_INBOX_BYTES
            && let Some((_, oldest)) = contents.parcels.pop_front()
        {
            contents.size_bytes -= size_bytes(&oldest);
            dropped += 1;
        }
        let wakes = contents.is_urgent(&parcel);
        contents.parcels.push_back((now(), parcel));
        drop(contents);
        if wakes {
            self.filled.notify_one();
        }
        dropped
    }

    pub(crate) fn put_answer(&self, answer: Answer) {
        self.fill(|contents| contents.answer = Some(answer));
    }

    pub(crate) fn put_anchor(&self, anchor: Anchor) {
        self.fill(|contents| contents.anchor = Some(anchor));
    }

    pub(crate) fn close(&self) {
        self.fill(|contents| *contents = Contents { is_closed: true, ..Contents::default() });
        self.closed.notify_all();
    }

    /// Takes everything, after waiting up to `patience` for anything that a zone needs which
    /// [rests](gamegrid_timewarp::Zone::rests_after) as given. `None` once it is closed.
    pub(crate) fn take(&self, patience: Duration, rests_after: Option<Tick>) -> Option<Contents> {
        let mut contents = self.lock();
        contents.rests_after = rests_after;
        let waited = self.filled.wait_timeout_while(contents, patience, |contents| {
            let Contents { parcels, answer, anchor, is_closed, .. } = &*contents;
            let has_news = parcels.iter().any(|(_, parcel)| contents.is_urgent(parcel));
            !has_news && answer.is_none() && anchor.is_none() && !*is_closed
        });
        let (mut contents, _) = waited.unwrap_or_else(PoisonError::into_inner);
        (!contents.is_closed).then(|| mem::take(&mut *contents))
    }

    /// Sleeps for `pause`, and returns whether the inbox is still open.
    pub(crate) fn stays_open_for(&self, pause: Duration) -> bool {
        let waited = self.closed.wait_timeout_while(self.lock(), pause, |it| !it.is_closed);
        !waited.unwrap_or_else(PoisonError::into_inner).0.is_closed
    }

    fn fill(&self, put: impl FnOnce(&mut Contents)) {
        put(&mut self.lock());
        self.filled.notify_one();
    }

    fn lock(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Contents {
    fn is_urgent(&self, parcel: &Parcel) -> bool {
        let Some(executed) = self.rests_after else { return true };
        self.size_bytes > MAX_RESTING_BYTES
            || match parcel {
                Parcel::Peer { message: PeerMessage::Frame { tick, .. }, .. } => *tick < executed,
                Parcel::Peer { message: PeerMessage::Resend { .. }, .. } => true,
                _ => false,
            }
    }
}

/// More is read at once, so that reading it does not delay the next tick.
const MAX_RESTING_BYTES: usize = 64 << 10;
/// Beyond this the oldest parcels are dropped. The newest stays, whatever its size.
const MAX_INBOX_BYTES: usize = 64 << 20;

/// Roughly the memory that a parcel holds.
fn size_bytes(parcel: &Parcel) -> usize {
    let contents = match parcel {
        Parcel::Peer { message: PeerMessage::Frame { bytes, .. }, .. } => bytes.len(),
        Parcel::Peer { message: PeerMessage::Commit { hashes, .. }, .. } => {
            size_of_val(&hashes[..])
        }
        Parcel::Peer { message: PeerMessage::Resend { held, .. }, .. } => size_of_val(&held[..]),
        Parcel::Gateway { message: FromGateway::Subscribe(wanted), .. } => {
            size_of_val(&wanted.cells[..]) + size_of_val(&wanted.seek[..])
        }
        Parcel::Gateway { message: FromGateway::Inputs(inputs), .. } => {
            inputs.iter().map(|each| size_of_val(each) + each.input.bytes().len()).sum()
        }
        Parcel::Feed { .. } => 0,
    };
    size_of_val(parcel) + contents
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use gamegrid_contract::layout::ZoneId;

    use super::*;

    #[test]
    fn a_full_inbox_drops_its_oldest_parcels_and_nothing_else() {
        let bytes = Bytes::from(vec![0; MAX_INBOX_BYTES * 2 / 5]);
        let frame = |tick| {
            let message = PeerMessage::Frame { tick, revision: (1, 0), bytes: bytes.clone() };
            Parcel::Peer { from: ZoneId(1), to: ZoneId(2), message }
        };
        let inbox = Inbox::default();
        inbox.put_answer(Answer::default());
        assert_eq!([1, 2, 3].map(|tick| inbox.put_parcel(frame(tick))), [0, 0, 1]);
        let contents = inbox.take(Duration::ZERO, None).unwrap();
        assert!(contents.answer.is_some());
        assert!(contents.parcels.into_iter().map(|(_, parcel)| parcel).eq([frame(2), frame(3)]));
        assert_eq!(inbox.put_parcel(frame(4)), 0);
    }

    #[test]
    fn a_resting_zone_wakes_for_a_straggler_and_not_for_a_frame_on_time() {
        let frame = |tick| {
            let message = PeerMessage::Frame { tick, revision: (1, 0), bytes: Bytes::new() };
            Parcel::Peer { from: ZoneId(1), to: ZoneId(2), message }
        };
        let (inbox, hour) = (Inbox::default(), Duration::from_secs(3_600));
        inbox.put_parcel(frame(7));
        std::thread::scope(|scope| {
            let taken = scope.spawn(|| inbox.take(hour, Some(7)).unwrap().parcels.len());
            while inbox.lock().rests_after.is_none() && !taken.is_finished() {
                std::thread::yield_now();
            }
            inbox.put_parcel(frame(6));
            assert_eq!(taken.join().unwrap(), 2);
        });
    }

    #[test]
    fn closing_ends_every_wait() {
        let (inbox, hour) = (Inbox::default(), Duration::from_secs(3_600));
        std::thread::scope(|scope| {
            let taken = scope.spawn(|| inbox.take(hour, None).is_some());
            let slept = scope.spawn(|| inbox.stays_open_for(hour));
            inbox.close();
            assert!(!taken.join().unwrap() && !slept.join().unwrap());
        });
    }
}
