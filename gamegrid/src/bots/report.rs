use std::{fmt, time::Duration};

use serde::Serialize;

/// What a run of bots came to. The gap, the view and the rates cover the time from when all bots
/// were in until they stopped playing.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Report {
    /// Bots that logged in and saw their entity.
    pub connected: u64,
    /// Those of them that lost their connection and could not resume.
    pub dropped: u64,
    /// Connections on which a login went on after a break.
    pub resumes: u64,
    /// Times that a bot went to another gateway or transport with no break.
    pub moves: u64,
    /// The bots that were on WebTransport when they stopped playing.
    pub webtransport: u64,
    /// Each input counts once, however often it was sent.
    pub inputs_sent: u64,
    /// Inputs that became durable.
    pub inputs_committed: u64,
    /// The longest that any bot waited for an update.
    pub longest_gap_ms: u64,
    /// The same, of the waits that were not for a teleport of its own.
    pub longest_stall_ms: u64,
    /// The entities that a bot had in view, its own included.
    pub in_view: f64,
    /// The messages to one bot that advanced the tick.
    pub updates_per_second: f64,
    /// The payload that came to one bot.
    pub bytes_per_second: f64,
}

/// What one connected bot saw.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub dropped: bool,
    pub resumes: u64,
    pub moves: u64,
    pub has_datagrams: bool,
    pub inputs_sent: u64,
    pub inputs_committed: u64,
    pub longest_gap: Duration,
    pub longest_stall: Duration,
    pub in_view: f64,
    pub updates: u64,
    pub bytes: u64,
}

impl Report {
    /// A bot that was away for a part of `measured` lowers the rates.
    pub(super) fn new(tallies: &[Tally], measured: Duration) -> Self {
        let sum = |field: fn(&Tally) -> u64| tallies.iter().map(field).sum::<u64>();
        let bots = tallies.len() as f64;
        let share = |total: f64, among: f64| if among > 0.0 { total / among } else { 0.0 };
        let rate = |total: u64| share(total as f64, bots * measured.as_secs_f64());
        let longest = |field: fn(&Tally) -> Duration| {
            tallies.iter().map(field).max().unwrap_or_default().as_millis() as u64
        };
        Self {
            connected: tallies.len() as u64,
            dropped: sum(|tally| tally.dropped.into()),
            resumes: sum(|tally| tally.resumes),
            moves: sum(|tally| tally.moves),
            webtransport: sum(|tally| tally.has_datagrams.into()),
            inputs_sent: sum(|tally| tally.inputs_sent),
            inputs_committed: sum(|tally| tally.inputs_committed),
            longest_gap_ms: longest(|tally| tally.longest_gap),
            longest_stall_ms: longest(|tally| tally.longest_stall),
            in_view: share(tallies.iter().map(|tally| tally.in_view).sum(), bots),
            updates_per_second: rate(sum(|tally| tally.updates)),
            bytes_per_second: rate(sum(|tally| tally.bytes)),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "bots         {} connected, {} dropped", self.connected, self.dropped)?;
        let Self { moves, resumes, webtransport, .. } = self;
        writeln!(
            f,
            "connections  {moves} moves, {resumes} resumes, {webtransport} on WebTransport"
        )?;
        writeln!(f, "inputs       {} sent, {} committed", self.inputs_sent, self.inputs_committed)?;
        let (gap, stall) = (self.longest_gap_ms, self.longest_stall_ms);
        writeln!(f, "longest gap  {gap} ms, and {stall} ms without teleports")?;
        write!(
            f,
            "per bot      {:.1} entities in view, {:.1} updates/s, {:.0} bytes/s",
            self.in_view, self.updates_per_second, self.bytes_per_second
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_add_up_rates_are_per_bot_and_the_gap_is_the_worst() {
        let steady = Tally {
            inputs_sent: 10,
            inputs_committed: 10,
            longest_gap: Duration::from_millis(60),
            longest_stall: Duration::from_millis(55),
            in_view: 8.0,
            updates: 200,
            bytes: 9_000,
            dropped: false,
            resumes: 1,
            moves: 3,
            has_datagrams: true,
        };
        let longest_gap = Duration::from_secs(5);
        let lost =
            Tally { dropped: true, inputs_committed: 7, updates: 100, longest_gap, ..steady };
        let expected = Report {
            connected: 2,
            dropped: 1,
            resumes: 2,
            moves: 6,
            webtransport: 2,
            inputs_sent: 20,
            inputs_committed: 17,
            longest_gap_ms: 5_000,
            longest_stall_ms: 55,
            in_view: 8.0,
            updates_per_second: 15.0,
            bytes_per_second: 900.0,
        };
        assert_eq!(Report::new(&[steady, lost], Duration::from_secs(10)), expected);
    }

    #[test]
    fn an_empty_run_has_zero_rates() {
        assert_eq!(Report::new(&[], Duration::ZERO), Report::default());
    }
}
