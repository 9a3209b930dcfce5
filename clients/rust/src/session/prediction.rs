//! The world's clock, and the player's own entity ahead of it.

use std::time::Duration;

use super::Session;
use crate::{Entity, Timing, clock::RENDER_DELAY_TICKS};

const MAX_PREDICTED_TICKS: usize = 120;

impl Session {
    /// The smoothed time to the gateway and back, once it is measured.
    pub fn round_trip(&self) -> Option<Duration> {
        self.clock.round_trip_micros().map(Duration::from_micros)
    }

    /// The tick at which to draw other entities, with [`Entity::position_at`].
    pub fn render_tick(&self, now_micros: u64) -> f64 {
        self.clock.newest_tick(now_micros).map_or(0.0, |tick| (tick - RENDER_DELAY_TICKS).max(0.0))
    }

    /// The first tick that an input sent now can reach, and the tick that the player is looking at.
    pub fn timing(&self, now_micros: u64) -> Timing {
        let tick = self.clock.input_tick(now_micros).unwrap_or(0);
        Timing { tick, seen_tick: self.render_tick(now_micros) as u64 }
    }

    /// Predicts the player in a game where each input moves it: `start` reads its state from the
    /// last update, and `step`, the game's movement function, runs on each input since.
    ///
    /// Every call starts from the server's word, so a wrong prediction ends with the next update.
    pub fn predict<S>(
        &self,
        start: impl FnOnce(Entity<'_>) -> S,
        mut step: impl FnMut(&mut S, &[u8]),
    ) -> Option<S> {
        let mut state = start(self.me()?.as_of(self.applied_at));
        self.inputs.unapplied().for_each(|input| step(&mut state, &input.payload));
        Some(state)
    }

    /// Predicts the player in a game where it moves each tick: `step` runs for each tick after the
    /// view's through `tick`, at most 120 times, with the inputs that are due in it. An input is
    /// due [`input_delay_ticks`](Rules::input_delay_ticks) after the tick that it names.
    pub fn predict_through<S>(
        &self,
        tick: u64,
        start: impl FnOnce(Entity<'_>) -> S,
        mut step: impl FnMut(&mut S, &[&[u8]]),
    ) -> Option<S> {
        let mut state = start(self.me()?.as_of(self.applied_at));
        let mut waiting = self.inputs.unapplied().peekable();
        let (mut due, delay) = (Vec::new(), self.input_delay());
        for tick in (self.applied_at..tick).take(MAX_PREDICTED_TICKS).map(|before| before + 1) {
            due.clear();
            while let Some(input) =
                waiting.next_if(|input| input.tick <= tick.saturating_sub(delay))
            {
                due.push(&input.payload[..]);
            }
            step(&mut state, &due);
        }
        Some(state)
    }
}
