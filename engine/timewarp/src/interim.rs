//! When a zone wants [interim checkpoints](Interim), and when it takes one.
//!
//! A replayed tick costs about what a live one does, so the load says how long a replay would take.
//! A checkpoint of what moves costs about as much again. One in ten ticks is therefore the most.

use gamegrid_contract::append::Interim;
use gamegrid_world::Tick;

use crate::{Settings, pace::Pace};

#[derive(Default)]
pub struct Interims {
    /// From the store's last answer.
    pub every_ticks: Option<Tick>,
    /// For the next append.
    pub pending: Interim,
}

/// The parts into which the time between two regular checkpoints can be cut.
const PARTS: [Tick; 3] = [2, 5, 10];
/// A zone with more load needs its time to keep its pace.
const MAX_LOAD: f64 = 0.75;

impl Interims {
    /// Notes what the zone wants now, and returns whether to take one at the start of `tick`.
    pub fn is_due(&mut self, tick: Tick, pace: &Pace, settings: &Settings) -> bool {
        let has_time = pace.load < MAX_LOAD;
        let tick_micros = (pace.load * pace.tick_micros as f64) as u64;
        self.pending.wanted_ticks = wanted_ticks(tick_micros, settings).filter(|_| has_time);
        has_time && self.every_ticks.is_some_and(|every| tick.is_multiple_of(every))
    }

    pub fn take(&mut self) -> Interim {
        Interim { checkpoint: self.pending.checkpoint.take(), ..self.pending }
    }
}

/// The longest interval whose replay is short enough, or else the shortest that there is.
fn wanted_ticks(tick_micros: u64, settings: &Settings) -> Option<Tick> {
    let is_short = |ticks: &Tick| ticks * tick_micros < settings.max_replay_micros;
    let intervals = PARTS.map(|parts| settings.checkpoint_ticks.div_ceil(parts));
    let wanted = intervals.into_iter().find(is_short).or(intervals.last().copied());
    wanted.filter(|_| !is_short(&settings.checkpoint_ticks))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busier_zone_wants_them_more_often_until_it_has_no_time_to_spare() {
        let at_load = |load| {
            let (mut interims, mut pace) = (Interims::default(), Pace::new(50_000));
            (interims.every_ticks, pace.load) = (Some(10), load);
            (interims.is_due(30, &pace, &Settings::default()), interims.take().wanted_ticks)
        };
        assert_eq!(at_load(0.04), (true, None), "it takes them for the others");
        assert_eq!(at_load(0.06), (true, Some(50)));
        assert_eq!(at_load(0.2), (true, Some(20)));
        assert_eq!(at_load(0.7), (true, Some(10)));
        assert_eq!(at_load(0.8), (false, None));
    }
}
