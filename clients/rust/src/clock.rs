//! Relates the local clock to the world's ticks.

use gamegrid_proto::client::v1::Pong;

/// Rendering trails the newest tick by this much, so that there is an update on either side.
pub(crate) const RENDER_DELAY_TICKS: f64 = 2.0;
const PING_EVERY_MICROS: u64 = 2_000_000;
/// The estimate runs at most this far past the last update, and so stops in a pause.
const MAX_LEAD_TICKS: f64 = 4.0;
/// An update that is further from the estimate starts it afresh.
const MAX_ERROR_TICKS: f64 = 8.0;

#[derive(Debug, Default)]
pub(crate) struct Clock {
    tick_micros: f64,
    /// The last update's tick, and when it would have come without jitter.
    latest: Option<(u64, f64)>,
    round_trip_micros: Option<u64>,
    ping: u32,
    pinged_at: Option<u64>,
}

impl Clock {
    /// Starts on a new connection.
    pub fn start(&mut self, tick_rate: u32) {
        self.tick_micros = 1e6 / f64::from(tick_rate.max(1));
        self.pinged_at = None;
    }

    pub fn note_update(&mut self, now: u64, tick: u64) {
        let mut due = now as f64;
        if let Some((last_tick, last_due)) = self.latest {
            let expected = last_due + tick.wrapping_sub(last_tick) as i64 as f64 * self.tick_micros;
            let error = due - expected;
            if error.abs() < MAX_ERROR_TICKS * self.tick_micros {
                // Jitter only delays, so an early update says more than a late one.
                due = expected + error / if error < 0.0 { 8.0 } else { 32.0 };
            }
        }
        self.latest = Some((tick, due));
    }

    /// The number of the ping to send now, or 0.
    pub fn ping(&mut self, now: u64) -> u32 {
        if self.pinged_at.is_some_and(|at| now.saturating_sub(at) < PING_EVERY_MICROS) {
            return 0;
        }
        self.pinged_at = Some(now);
        self.ping = self.ping.checked_add(1).unwrap_or(1);
        self.ping
    }

    pub fn note_pong(&mut self, now: u64, pong: Pong) {
        let Some(at) = self.pinged_at.filter(|_| pong.ping == self.ping) else { return };
        let sample = now.saturating_sub(at).saturating_sub(pong.held_micros.into());
        let smooth = |before: u64| before - before / 4 + sample / 4;
        self.round_trip_micros = Some(self.round_trip_micros.map_or(sample, smooth));
    }

    pub fn round_trip_micros(&self) -> Option<u64> {
        self.round_trip_micros
    }

    /// The tick whose update is arriving about now.
    pub fn newest_tick(&self, now: u64) -> Option<f64> {
        let (tick, due) = self.latest?;
        Some(tick as f64 + ((now as f64 - due) / self.tick_micros).min(MAX_LEAD_TICKS))
    }

    /// The first tick that an input sent now can reach.
    pub fn input_tick(&self, now: u64) -> Option<u64> {
        let travel = self.round_trip_micros.unwrap_or(0) as f64 / self.tick_micros;
        Some((self.newest_tick(now)? + travel + 1.0) as u64)
    }
}
