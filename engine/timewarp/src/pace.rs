//! When a tick is due, how loaded the zone is, and when it must skip.

use gamegrid_contract::{Micros, control::Anchor};
use gamegrid_world::Tick;

pub struct Pace {
    pub anchor: Option<Anchor>,
    pub tick_micros: u64,
    /// The busy time of a stepped tick, as a share of its length.
    pub load: f64,
    busy_micros: u64,
    /// Whether the last tick was stepped, live, so that the busy time since says what one costs.
    measuring: bool,
    /// The start of a stepped tick whose length is not judged yet, and whether it started late.
    started: Option<(Micros, bool)>,
    /// How many stepped ticks in a row have taken too long.
    slow_ticks: u32,
    skipping: bool,
    /// The ticks since the last stepped one that were skipped only to let commit catch up.
    rested_ticks: u32,
}

/// A single slow tick, such as one with a checkpoint, is made up for and not skipped over.
const OVERLOAD_AFTER_TICKS: u32 = 3;
/// How far behind an overloaded zone falls before it skips to catch up.
const SKIP_AFTER_TICKS: Tick = 4;
/// An overloaded zone rests until this few ticks are uncommitted, or for at most that many.
const REST_UNTIL_TICKS: u64 = 5;
const MAX_REST_TICKS: u32 = 3;
/// The weight of the latest tick in `load`.
const SMOOTHING: f64 = 0.1;

impl Pace {
    pub fn new(tick_micros: u64) -> Self {
        Self {
            anchor: None,
            tick_micros,
            load: 0.0,
            busy_micros: 0,
            measuring: false,
            started: None,
            slow_ticks: 0,
            skipping: false,
            rested_ticks: 0,
        }
    }

    pub fn due(&self, tick: Tick) -> Option<Micros> {
        Some(self.anchor?.due(tick, self.tick_micros))
    }

    pub fn is_due(&self, tick: Tick, now: Micros) -> bool {
        self.due(tick).is_some_and(|due| due <= now)
    }

    pub fn is_overloaded(&self) -> bool {
        self.slow_ticks >= OVERLOAD_AFTER_TICKS
    }

    pub fn note_busy(&mut self, micros: u64) {
        self.busy_micros += micros;
    }

    /// Judges the last stepped tick by the time at which the zone is next polled. That also
    /// notices a zone that is starved of its core, which its busy time would not.
    /// The time says nothing if the zone is `blocked` by others.
    pub fn observe(&mut self, now: Micros, blocked: bool) {
        if let Some((start, late)) = self.started.take().filter(|_| !blocked) {
            // A zone that is on time is polled a whole tick later, give or take.
            let allowed = if late { self.tick_micros } else { self.tick_micros * 3 / 2 };
            self.slow_ticks =
                if now - start > allowed { self.slow_ticks.saturating_add(1) } else { 0 };
        }
    }

    /// Starts a tick that is not a replay, and returns whether to skip it.
    pub fn start(&mut self, tick: Tick, uncommitted_ticks: u64, now: Micros) -> bool {
        let busy = std::mem::take(&mut self.busy_micros) as f64 / self.tick_micros as f64;
        if self.measuring {
            // An overloaded zone steps seldom, so each of its ticks must count for more.
            self.load += (busy - self.load) * if self.is_overloaded() { 0.5 } else { SMOOTHING };
        }
        let late = self.is_due(tick + 1, now);
        let behind = self.is_due(tick + SKIP_AFTER_TICKS, now) || self.skipping && late;
        // Commit needs a message each way for each tick, and a long step answers none. Unless the
        // zone rests until commit has caught up, the whole world runs into its window.
        let resting =
            !behind && uncommitted_ticks > REST_UNTIL_TICKS && self.rested_ticks < MAX_REST_TICKS;
        self.skipping = self.is_overloaded() && (behind || resting);
        self.rested_ticks = if self.skipping { self.rested_ticks + u32::from(resting) } else { 0 };
        self.measuring = !self.skipping;
        self.started = self.measuring.then_some((now, late));
        self.skipping
    }
}
