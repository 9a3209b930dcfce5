//! Judges the path of a connection's datagrams, by their gaps and by how inputs are acknowledged.

#[derive(Default)]
pub(super) struct Path {
    /// The last input that has left, and when it first did.
    newest: (u64, u64),
    /// The same for the one whose acknowledgement is timed.
    timed: (u64, u64),
    acknowledged: u64,
    /// So many datagrams in a row have found that overdue, and acknowledged nothing new.
    overdue: u32,
    lossy_until: u64,
}

const LOSSY_MICROS: u64 = 10_000_000;
/// An acknowledgement that takes so much longer than a round trip shows a loss.
const OVERDUE_MICROS: u64 = 40_000;

impl Path {
    pub fn note_sent(&mut self, now: u64, seq: u64) {
        if seq > self.newest.0 {
            self.newest = (seq, now);
        }
    }

    pub fn note_loss(&mut self, now: u64) {
        self.lossy_until = now + LOSSY_MICROS;
    }

    /// Call it for each datagram.
    pub fn note_acknowledged(&mut self, now: u64, seq: u64, round_trip: u64) {
        if std::mem::replace(&mut self.acknowledged, seq) < seq {
            self.overdue = 0;
        }
        if self.timed.0 <= seq {
            self.timed = self.newest;
        }
        if seq < self.timed.0 && self.timed.1 + round_trip + OVERDUE_MICROS <= now {
            self.overdue = self.overdue.saturating_add(1);
            self.note_loss(now);
        }
    }

    pub fn is_lossy(&self, now: u64) -> bool {
        now < self.lossy_until
    }

    /// One overdue datagram does not show it, as it may only have been read late.
    pub fn is_one_way(&self) -> bool {
        self.overdue > 1
    }
}
