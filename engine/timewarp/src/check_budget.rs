//! When a zone can afford to run a sample of its steps again.
//!
//! A check is charged the whole of the poll that it was in, which is never less than it cost. So
//! the share holds whatever a game's steps and states cost.

pub struct CheckBudget {
    credit_nanos: i64,
    /// The next busy time includes a check.
    has_checked: bool,
}

/// What each microsecond of other work earns: 1.5%.
const NANOS_PER_BUSY_MICRO: i64 = 15;
/// What each tick earns besides, so that a small world is checked too. It is under 1% of what the
/// roles spend on an empty tick.
const NANOS_PER_TICK: i64 = 2_000;
/// What a zone starts with, and the most that it saves.
const MAX_CREDIT_NANOS: i64 = 5_000_000;

impl CheckBudget {
    pub fn new() -> Self {
        Self { credit_nanos: MAX_CREDIT_NANOS, has_checked: false }
    }

    /// Whether to check the tick that is about to commit. Half of the credit is kept for ticks
    /// with events, since rare code runs in those.
    pub fn allows(&mut self, has_events: bool) -> bool {
        self.earn(NANOS_PER_TICK);
        let reserve = if has_events { 0 } else { MAX_CREDIT_NANOS / 2 };
        !self.has_checked && self.credit_nanos > reserve
    }

    pub fn note_check(&mut self) {
        self.has_checked = true;
    }

    pub fn note_busy(&mut self, micros: u64) {
        let rate =
            if std::mem::take(&mut self.has_checked) { -1_000 } else { NANOS_PER_BUSY_MICRO };
        self.earn(micros as i64 * rate);
    }

    fn earn(&mut self, nanos: i64) {
        self.credit_nanos = (self.credit_nanos + nanos).min(MAX_CREDIT_NANOS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether each tick is checked, if a tick takes `tick_micros` and a check as much again.
    fn run(budget: &mut CheckBudget, ticks: usize, tick_micros: u64, events: bool) -> Vec<bool> {
        let tick = |_| {
            let checks = budget.allows(events);
            if checks {
                budget.note_check();
            }
            budget.note_busy(tick_micros * (1 + u64::from(checks)));
            checks
        };
        (0..ticks).map(tick).collect()
    }

    #[test]
    fn checks_go_on_for_ever_and_take_under_a_fiftieth_of_the_time() {
        for tick_micros in [400, 5_000, 45_000] {
            let checks = run(&mut CheckBudget::new(), 20_000, tick_micros, true);
            assert!(checks.iter().filter(|&&it| it).count() < checks.len() / 50, "{tick_micros}");
            assert!(checks[19_000..].contains(&true), "{tick_micros}");
        }
    }

    #[test]
    fn a_rare_event_is_checked_however_many_plain_ticks_came_before() {
        for ticks in 1_000..1_200 {
            let mut budget = CheckBudget::new();
            run(&mut budget, ticks, 400, false);
            assert!(budget.allows(true));
        }
    }
}
