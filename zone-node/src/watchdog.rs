//! Decides when game code that has not returned is given up on.

use gamegrid_contract::{Micros, control::HEARTBEAT_MICROS};
use gamegrid_timewarp::Running;
use gamegrid_world::journal::Runaway;

/// Watches one zone. Show it the zone's probe at every heartbeat.
pub struct Watchdog {
    limit_micros: Micros,
    watched: Option<Watched>,
}

/// On a call that is worth telling an operator of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub micros: Micros,
    /// It is time to give up on it.
    pub runaway: Option<Runaway>,
}

struct Watched {
    running: Running,
    seen_at: Micros,
    micros: Micros,
    first_resident_bytes: u64,
}

const SLOW_MICROS: Micros = 500_000;
/// A longer gap between heartbeats means that the whole process stood still, as under a debugger.
const MAX_GAP_MICROS: Micros = 3 * HEARTBEAT_MICROS;
/// A loop that allocates would get the process killed long before the time is up, with no report.
const MAX_GROWTH_BYTES: u64 = 512 << 20;
/// One bug often has many entities. After the first, each gets this share of the time.
const REPEAT_DIVISOR: Micros = 5;

impl Watchdog {
    pub fn new(limit_micros: Micros) -> Self {
        Self { limit_micros, watched: None }
    }

    /// `is_repeat` says that code has lately run away in this zone. `resident_bytes` gives the
    /// memory of the process.
    pub fn observe(
        &mut self,
        now: Micros,
        running: Option<Running>,
        is_repeat: bool,
        resident_bytes: impl FnOnce() -> u64,
    ) -> Option<Verdict> {
        self.watched.take_if(|watched| Some(watched.running) != running);
        let (running, resident_bytes) = (running?, resident_bytes());
        let first =
            Watched { running, seen_at: now, micros: 0, first_resident_bytes: resident_bytes };
        let watched = self.watched.get_or_insert(first);
        watched.micros += (now - std::mem::replace(&mut watched.seen_at, now)).min(MAX_GAP_MICROS);
        let (micros, limit) =
            (watched.micros, self.limit_micros / if is_repeat { REPEAT_DIVISOR } else { 1 });
        let is_growing = resident_bytes > watched.first_resident_bytes + MAX_GROWTH_BYTES;
        let runaway =
            (micros >= limit).then_some(Runaway::Hang).or(is_growing.then_some(Runaway::Memory));
        (micros >= SLOW_MICROS || runaway.is_some()).then_some(Verdict { micros, runaway })
    }
}

#[cfg(test)]
mod tests {
    use gamegrid_world::EntityId;

    use super::*;

    const LIMIT: Micros = 100 * HEARTBEAT_MICROS;

    fn call(call: u64) -> Option<Running> {
        Some(Running { entity: EntityId::from_bytes([1; 16]), tick: 5, call })
    }

    #[test]
    fn a_call_is_first_named_and_then_given_up_and_a_repeat_sooner() {
        for (is_repeat, beats) in [(false, 100), (true, 20)] {
            let mut watchdog = Watchdog::new(LIMIT);
            let observe =
                |beat| watchdog.observe(beat * HEARTBEAT_MICROS, call(1), is_repeat, || 0);
            let verdicts: Vec<_> = (0..=beats).map(observe).collect();
            assert_eq!(
                verdicts[4..6],
                [None, Some(Verdict { micros: SLOW_MICROS, runaway: None })]
            );
            assert_eq!(
                verdicts
                    .iter()
                    .position(|it| it.is_some_and(|it| it.runaway == Some(Runaway::Hang))),
                Some(beats as usize)
            );
        }
    }

    #[test]
    fn many_calls_or_a_paused_process_are_no_hang() {
        let mut watchdog = Watchdog::new(LIMIT);
        for beat in 0..1_000 {
            assert_eq!(
                watchdog.observe(beat * HEARTBEAT_MICROS, call(beat), false, || beat << 30),
                None
            );
        }
        assert_eq!(watchdog.observe(100 * LIMIT, call(999), false, || 0), None);
    }

    #[test]
    fn a_call_that_takes_ever_more_memory_is_given_up_at_once() {
        let mut watchdog = Watchdog::new(LIMIT);
        let observe =
            |beat| watchdog.observe(beat * HEARTBEAT_MICROS, call(1), false, || (9 + beat) << 28);
        let memory = Some(Verdict { micros: 3 * HEARTBEAT_MICROS, runaway: Some(Runaway::Memory) });
        assert!((0..4).map(observe).eq([None, None, None, memory]));
    }
}
