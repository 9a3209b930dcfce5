//! Compares what nodes have logged and counted with what `Reference` does.

use gamegrid_world::{
    Game,
    telemetry::{LogLine, Telemetry},
};

use super::Cluster;
use crate::plan::SECOND;

impl<G: Game> Cluster<G> {
    /// Nothing may be released twice, or for a step that was not committed. A fault can lose some.
    pub(super) fn check_telemetry(&mut self, mut expected: Telemetry) -> Result<(), String> {
        if expected != Telemetry::default() {
            // The answers to the last appends are on their way.
            self.run_for(SECOND)?;
        }
        let mut released = self.oracle.released.clone();
        for lines in [&mut expected.lines, &mut released.lines] {
            lines.sort_by_key(|&LogLine { tick, entity, .. }| (tick, entity));
        }
        let mut unmatched = expected.lines.iter();
        if let Some(line) = released.lines.iter().find(|&line| !unmatched.any(|it| it == line)) {
            return Err(format!("{line:?} was logged twice, or by no committed step"));
        }
        for (series, count) in &released.counts {
            if expected.counts.get(series).is_none_or(|due| count > due) {
                return Err(format!("{series:?} was counted too often"));
            }
        }
        self.tally.add("log lines released", released.lines.len() as u64);
        self.tally.add("counts released", released.counts.values().sum());
        self.tally.add("runs that lost a log line or a count", (released != expected).into());
        Ok(())
    }
}
