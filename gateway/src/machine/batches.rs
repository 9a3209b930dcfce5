//! When the gateway speaks to zones.
//!
//! A zone acts on inputs and subscriptions only when it ticks, and a message costs both processes far
//! more than its bytes. So all of them travel in two batches for each tick, timed by the world's pace.

use gamegrid_contract::{Micros, control::Anchor};

/// A batch leaves when one in so many parts of a tick is left. The first bears a slow link or a busy
/// machine, and the second brings what has come since.
const PARTS_LEFT: [Micros; 2] = [3, 12];

/// The time of the first batch after `now`.
pub fn next_after(now: Micros, anchor: Anchor, tick_micros: Micros) -> Micros {
    let wait = |parts: Micros| {
        let phase = (anchor.at % tick_micros + tick_micros - tick_micros / parts) % tick_micros;
        tick_micros - (now + tick_micros - phase) % tick_micros
    };
    now + wait(PARTS_LEFT[0]).min(wait(PARTS_LEFT[1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_batches_precede_each_tick_whether_the_anchor_is_past_or_to_come() {
        for at in [7_000, 607_000, 6_007_000] {
            let next = |now: &Micros| Some(next_after(*now, Anchor { tick: 9, at }, 60_000));
            let times: Vec<_> =
                std::iter::successors(Some(607_000), next).skip(1).take(4).collect();
            assert_eq!(times, [647_000, 662_000, 707_000, 722_000]);
        }
    }
}
