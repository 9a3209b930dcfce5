//! The leader's anchor, on this process's clock.

use std::collections::VecDeque;

use gamegrid_contract::{
    Micros,
    control::{Anchor, Directive},
};

/// Learns from the arrival of directives how this process's clock lies to the leader's.
#[derive(Debug, Default)]
pub struct LeaderClock {
    term: u64,
    /// Arrival time minus `sent`, of this leader's recent directives. The least had the least delay.
    offsets: VecDeque<i64>,
}

impl LeaderClock {
    /// The anchor of a directive that has just come.
    pub fn anchor(&mut self, now: Micros, directive: &Directive) -> Anchor {
        if std::mem::replace(&mut self.term, directive.serial.0) != self.term {
            self.offsets.clear();
        }
        let offset = now.wrapping_sub(directive.sent) as i64;
        if self.offsets.len() == OFFSET_SAMPLES {
            self.offsets.pop_front();
        }
        self.offsets.push_back(offset);
        let least = self.offsets.iter().copied().fold(offset, i64::min);
        Anchor { at: directive.anchor.at.saturating_add_signed(least), ..directive.anchor }
    }
}

/// About ten seconds of directives: enough to hold a quick one, and few enough to follow drift.
/// They are counted, not timed, so that a backlog after a freeze cannot displace them all.
const OFFSET_SAMPLES: usize = 100;
