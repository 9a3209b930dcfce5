//! What is measured. `docs/synchronisation.md` defines each.

use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    WorldSpeed,
    TicksOnTime,
    InputDelay,
    Response,
    InputsLate,
    InputsDropped,
    LateThatMatter,
    Rollbacks,
    StepsRerun,
    Bytes,
    JournalBytes,
    HistoryBytes,
    Corrections,
    OwnCorrections,
    Diverged,
    TimeClose,
}

/// A measure that an arm does not have is absent.
pub type Score = BTreeMap<Measure, f64>;

impl Measure {
    pub const ALL: [Self; 16] = [
        Self::WorldSpeed,
        Self::TicksOnTime,
        Self::InputDelay,
        Self::Response,
        Self::InputsLate,
        Self::InputsDropped,
        Self::LateThatMatter,
        Self::Rollbacks,
        Self::StepsRerun,
        Self::Bytes,
        Self::JournalBytes,
        Self::HistoryBytes,
        Self::Corrections,
        Self::OwnCorrections,
        Self::Diverged,
        Self::TimeClose,
    ];

    /// Its key in JSON, and its heading in tables and plots.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::WorldSpeed => ("world_speed", "world speed"),
            Self::TicksOnTime => ("ticks_on_time_percent", "ticks on time, %"),
            Self::InputDelay => ("input_delay_ms", "input delay, ms"),
            Self::Response => ("response_ms", "response, ms"),
            Self::InputsLate => ("inputs_late_percent", "inputs late, %"),
            Self::InputsDropped => ("inputs_dropped_percent", "dropped, %"),
            Self::LateThatMatter => ("late_inputs_that_matter", "late and matter"),
            Self::Rollbacks => ("rollbacks", "rollbacks"),
            Self::StepsRerun => ("steps_rerun", "steps re-run"),
            Self::Bytes => ("bytes", "border bytes"),
            Self::JournalBytes => ("journal_bytes", "journal bytes"),
            Self::HistoryBytes => ("history_bytes", "history bytes"),
            Self::Corrections => ("corrections", "corrections"),
            Self::OwnCorrections => ("own_corrections", "own corrections"),
            Self::Diverged => ("entities_diverged", "diverged"),
            Self::TimeClose => ("time_close_percent", "time close, %"),
        }
    }

    pub fn heading(self) -> String {
        self.names().1.into()
    }
}

pub fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole as f64
}
