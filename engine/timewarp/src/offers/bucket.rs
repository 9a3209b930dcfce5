//! The fixed time bucket, for inputs that name no tick.

use gamegrid_world::{Rules, RulesExt, Tick};

/// Maps one client's clock onto ticks.
///
/// The mapping moves only when an input would otherwise be late, or wait longer than the delay. So
/// while the jitter is less than the delay, inputs keep the spacing at which they were sent.
#[derive(Default)]
pub struct Bucket {
    offset_micros: Option<i64>,
}

impl Bucket {
    /// The tick for an input that comes before `head`.
    pub fn release(&mut self, sent_millis: u32, head: Tick, rules: &Rules) -> Tick {
        let (sent, tick_micros) = (i64::from(sent_millis) * 1_000, rules.tick_micros() as i64);
        let (earliest, latest) = (head as i64, head as i64 + i64::from(rules.input_delay_ticks));
        let spaced = self.offset_micros.map(|offset| (sent + offset).div_euclid(tick_micros));
        let due = spaced.unwrap_or(latest).clamp(earliest, latest);
        if spaced != Some(due) {
            // The middle of the tick, so that a sender's own unsteadiness changes no tick.
            self.offset_micros = Some(due * tick_micros + tick_micros / 2 - sent);
        }
        due as Tick
    }
}
