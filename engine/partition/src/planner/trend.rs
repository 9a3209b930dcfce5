//! Notices a load that keeps rising, so that nodes are asked for before it needs them.

use std::collections::VecDeque;

/// The world's load over the last few seconds.
#[derive(Clone, Debug, Default)]
pub(super) struct Trend {
    /// Each with its time, oldest first.
    samples: VecDeque<(u64, f64)>,
}

/// The load must have risen in each of the last two spans of this length: a jump is no trend.
const SPAN_MS: u64 = 2_000;
/// A rise by less than this share of the load in a span is noise.
const NOISE: f64 = 0.02;
/// Calls that come faster than this add no sample.
const SAMPLE_MS: u64 = 50;

impl Trend {
    pub fn observe(&mut self, now_ms: u64, load: f64) {
        while self.samples.back().is_some_and(|&(at_ms, _)| at_ms > now_ms) {
            self.samples.pop_back();
        }
        if self.samples.back().is_none_or(|&(at_ms, _)| at_ms + SAMPLE_MS <= now_ms) {
            self.samples.push_back((now_ms, load));
        }
        while self.samples.get(1).is_some_and(|&(at_ms, _)| at_ms + 2 * SPAN_MS <= now_ms) {
            self.samples.pop_front();
        }
    }

    /// How much more load there will be in `ahead_ms`, at the slower of the two spans' rates.
    pub fn rise(&self, ahead_ms: u64) -> f64 {
        let before = |(later_ms, _): (u64, f64)| {
            self.samples.iter().copied().rfind(|(at_ms, _)| at_ms + SPAN_MS <= later_ms)
        };
        let rate = |from: (u64, f64), to: (u64, f64)| {
            (to.1 - from.1 - NOISE * to.1) / (to.0 - from.0) as f64
        };
        let slower_rate = || {
            let last = *self.samples.back()?;
            let (middle, first) = (before(last)?, *self.samples.front()?);
            (first.0 + SPAN_MS / 2 <= middle.0).then(|| rate(first, middle).min(rate(middle, last)))
        };
        slower_rate().map_or(0.0, |rate| rate.max(0.0) * ahead_ms as f64)
    }
}
