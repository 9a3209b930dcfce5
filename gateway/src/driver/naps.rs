//! Lets a busy gateway read its sockets in rounds.
//!
//! Waking for each message costs more than reading it, and inputs wait for their batch anyway. So
//! with many messages coming the thread sleeps through them, and only a feed wakes it early.

use std::{thread, time::Duration};

use gamegrid_contract::Micros;

#[derive(Default)]
pub struct Naps {
    /// When the present period began, and how often sockets had been read by then.
    period: (Micros, u64),
    reads_per_second: u64,
}

const PERIOD_MICROS: Micros = 250_000;
/// It adds to the round trip that clients measure.
const MAX_NAP_MICROS: Micros = 12_500;
/// With fewer messages in a nap, waking for each is as cheap.
const MIN_READS_PER_NAP: u64 = 4;

impl Naps {
    /// Sleeps for at most `slack` and until `wake_at`, if that is worth it, and says whether it was.
    pub fn take(&mut self, now: Micros, wake_at: Micros, slack: Micros, reads: u64) -> bool {
        let (began, earlier) = self.period;
        if now >= began + PERIOD_MICROS {
            self.reads_per_second = (reads - earlier) * 1_000_000 / (now - began);
            self.period = (now, reads);
        }
        let longest = slack.min(MAX_NAP_MICROS);
        let is_worth_it = self.reads_per_second * longest >= MIN_READS_PER_NAP * 1_000_000;
        if is_worth_it {
            thread::park_timeout(Duration::from_micros(longest.min(wake_at.saturating_sub(now))));
        }
        is_worth_it
    }
}
