//! When a tick is due, how loaded the zone is, and when it must skip.
//!
//! Ticks are due by the coordinator's anchor. After a pause of the whole world that anchor lies far
//! in the past, until the coordinator sets it back, and there may be no coordinator. So a zone that
//! is far behind catches up only with its neighbors, and goes on from there at the tick rate.

use gamegrid_contract::{Micros, control::Anchor};
use gamegrid_world::Tick;

pub struct Pace {
    pub anchor: Option<Anchor>,
    pub tick_micros: u64,
    /// Stands in for `anchor` while that is far ahead of it.
    own_anchor: Option<Anchor>,
    /// The latest tick that a neighbor is known to have executed.
    furthest_frame: Tick,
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
/// A zone that is this far behind does not make up for the lost time.
const GIVE_UP_TICKS: Tick = 20;
/// It follows the coordinator again once that is this near. The coordinator lets the furthest zone
/// fall ten ticks behind.
const FOLLOW_WITHIN_TICKS: Tick = 14;
/// The weight of the latest tick in `load`.
const SMOOTHING: f64 = 0.1;

impl Pace {
    pub fn new(tick_micros: u64) -> Self {
        Self {
            anchor: None,
            tick_micros,
            own_anchor: None,
            furthest_frame: 0,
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
        Some(self.standing_in().or(self.anchor)?.due(tick, self.tick_micros))
    }

    /// The latest tick that is due at `now`.
    pub fn tick_at(&self, now: Micros) -> Option<Tick> {
        Some(self.standing_in().or(self.anchor)?.tick_at(now, self.tick_micros))
    }

    /// A tick that a neighbor has executed is due, whatever this zone's own anchor says.
    pub fn note_frame(&mut self, now: Micros, tick: Tick) {
        self.furthest_frame = self.furthest_frame.max(tick);
        if self.own_anchor.is_some_and(|own| own.due(tick, self.tick_micros) > now) {
            self.own_anchor = Some(Anchor { tick, at: now });
        }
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
        let furthest = tick.max(self.furthest_frame);
        if self.is_due(furthest + GIVE_UP_TICKS, now) {
            self.own_anchor = Some(Anchor { tick: furthest, at: now });
        }
        self.own_anchor = self.standing_in();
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

    fn standing_in(&self) -> Option<Anchor> {
        let anchor = self.anchor?;
        self.own_anchor
            .filter(|own| anchor.tick_at(own.at, self.tick_micros) > own.tick + FOLLOW_WITHIN_TICKS)
    }
}
