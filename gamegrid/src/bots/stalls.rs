//! A bot's waits for an update, without those for its own teleports.
//!
//! No zone has an entity that is teleporting, so its client waits however well the world runs.

use std::time::{Duration, Instant};

use gamegrid_world::{Pos, Tick};

#[derive(Default)]
pub(super) struct Stalls {
    pub longest: Duration,
    last: Option<(Instant, Tick, Pos)>,
}

impl Stalls {
    pub fn note_update(&mut self, now: Instant, tick: Tick, pos: Pos, max_step: u32) {
        if let Some((then, before, from)) = self.last.replace((now, tick, pos)) {
            let walk = tick.saturating_sub(before).max(1) * u64::from(max_step);
            if from.within(walk.try_into().unwrap_or(u32::MAX), pos) {
                self.longest = self.longest.max(now - then);
            }
        }
    }

    pub fn note_logout(&mut self) {
        self.last = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_counts_unless_it_ends_where_the_bot_could_not_have_walked() {
        let (mut stalls, start) = (Stalls::default(), Instant::now());
        let far = Pos::new(900, 0);
        let updates = [
            (0, 1, Pos::new(0, 0)),
            (120, 3, Pos::new(20, 0)),
            (500, 9, far),
            (900, 17, far.on_layer(1)),
        ];
        for (millis, tick, pos) in updates {
            stalls.note_update(start + Duration::from_millis(millis), tick, pos, 10);
        }
        assert_eq!(stalls.longest, Duration::from_millis(120));
    }
}
