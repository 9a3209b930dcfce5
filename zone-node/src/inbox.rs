//! What waits for a zone's next poll, and whether it is worth waking the zone for.

use std::collections::VecDeque;

use gamegrid_contract::{
    Micros,
    append::Answer,
    control::Anchor,
    feed::FromGateway,
    peer::{Parcel, PeerMessage},
};
use gamegrid_timewarp::Zone;
use gamegrid_world::{Cell, Game, Tick};

#[derive(Default)]
pub struct Inbox {
    /// Each with the time when it came.
    parcels: VecDeque<(Micros, Parcel)>,
    size_bytes: usize,
    answer: Option<Answer>,
    anchor: Option<Anchor>,
    rests_after: Option<Tick>,
    has_urgent_parcel: bool,
}

impl Inbox {
    /// Returns how many older parcels were dropped to make room.
    pub fn put_parcel(&mut self, now: Micros, parcel: Parcel) -> u64 {
        let mut dropped = 0;
        self.size_bytes += size_bytes(&parcel);
        while self.size_bytes > MAX_INBOX_BYTES
            && let Some((_, oldest)) = self.parcels.pop_front()
        {
            self.size_bytes -= size_bytes(&oldest);
            dropped += 1;
        }
        self.has_urgent_parcel |= self.is_urgent(&parcel);
        self.parcels.push_back((now, parcel));
        dropped
    }

    pub fn put_answer(&mut self, answer: Answer) {
        self.answer = Some(answer);
    }

    pub fn put_anchor(&mut self, anchor: Anchor) {
        self.anchor = Some(anchor);
    }

    /// Takes what [`Zone::rests_after`] says after a poll.
    pub fn rest(&mut self, rests_after: Option<Tick>) {
        self.rests_after = rests_after;
        self.has_urgent_parcel = self.parcels.iter().any(|(_, parcel)| self.is_urgent(parcel));
    }

    /// Whether the zone needs the contents before the time that its last poll gave.
    pub fn wakes_zone(&self) -> bool {
        self.has_urgent_parcel || self.answer.is_some() || self.anchor.is_some()
    }

    /// Hands the zone everything, just before a poll.
    pub fn deliver<G: Game>(self, zone: &mut Zone<G>) {
        if let Some(anchor) = self.anchor {
            zone.set_anchor(anchor);
        }
        if let Some(answer) = self.answer {
            zone.handle_answer(answer);
        }
        for (arrived, parcel) in self.parcels {
            match parcel {
                Parcel::Peer { from, message, .. } => zone.handle_peer(arrived, from, message),
                Parcel::Gateway { from, message, .. } => {
                    zone.handle_gateway(arrived, from, message)
                }
                Parcel::Feed { .. } | Parcel::Relay { .. } => {}
            }
        }
    }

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
            let cells = wanted.cells.len() + wanted.far_cells.len();
            cells * size_of::<Cell>() + size_of_val(&wanted.seek[..])
        }
        Parcel::Gateway { message: FromGateway::Inputs(inputs), .. } => {
            inputs.iter().map(|each| size_of_val(each) + each.input.bytes().len()).sum()
        }
        Parcel::Gateway { message: FromGateway::Traffic(sent), .. } => size_of_val(&sent[..]),
        Parcel::Feed { .. } | Parcel::Relay { .. } => 0,
    };
    size_of_val(parcel) + contents
}

#[cfg(test)]
mod tests {
    use gamegrid_contract::layout::ZoneId;

    use super::*;

    fn frame(tick: Tick, size_bytes: usize) -> Parcel {
        let message =
            PeerMessage::Frame { tick, revision: (1, 0), bytes: vec![0; size_bytes].into() };
        Parcel::Peer { from: ZoneId(1), to: ZoneId(2), message }
    }

    #[test]
    fn a_full_inbox_drops_its_oldest_parcels_and_nothing_else() {
        let large = |tick| frame(tick, MAX_INBOX_BYTES * 2 / 5);
        let mut inbox = Inbox::default();
        inbox.put_answer(Answer::default());
        assert_eq!([1, 2, 3].map(|tick| inbox.put_parcel(0, large(tick))), [0, 0, 1]);
        assert!(inbox.answer.is_some());
        assert!(inbox.parcels.into_iter().map(|(_, parcel)| parcel).eq([large(2), large(3)]));
    }

    #[test]
    fn a_resting_zone_wakes_for_a_straggler_or_a_backlog_and_not_for_a_frame_on_time() {
        for urgent in [frame(6, 0), frame(7, MAX_RESTING_BYTES)] {
            let mut inbox = Inbox::default();
            inbox.put_parcel(0, frame(7, 0));
            assert!(inbox.wakes_zone());
            inbox.rest(Some(7));
            inbox.put_parcel(0, frame(8, 0));
            assert!(!inbox.wakes_zone());
            inbox.put_parcel(0, urgent);
            assert!(inbox.wakes_zone());
        }
    }
}
