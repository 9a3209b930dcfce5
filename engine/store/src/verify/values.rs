//! Checks the journaled world-wide values against those that the replay's entities set.

use std::collections::BTreeMap;

use gamegrid_world::{
    Rules, Tick,
    globals::{Assignment, Globals, Revision, revision_delay},
    output::Output,
};

use super::Mismatch;
use crate::TickRecord;

pub(super) struct ValueAudit {
    first_tick: Tick,
    delay_ticks: Tick,
    /// By the tick from which they must be read.
    pending: BTreeMap<Tick, Vec<Assignment>>,
}

impl ValueAudit {
    pub fn new(rules: &Rules, first_tick: Tick) -> Self {
        Self { first_tick, delay_ticks: revision_delay(rules), pending: BTreeMap::new() }
    }

    pub fn note(&mut self, tick: Tick, outputs: &[Output]) {
        self.pending.insert(tick + self.delay_ticks, Assignment::among(outputs));
    }

    /// `before` are the globals of the tick before. What was set before the first tick is let pass.
    pub fn check(&mut self, record: &TickRecord, before: &Globals) -> Result<(), Mismatch> {
        let (tick, none) = (record.tick, Revision::default());
        let revision = record.revision.as_ref().unwrap_or(&none);
        let wrong = |what| Err(Mismatch::new(tick, what).at("values"));
        if tick > self.first_tick && revision.base.as_ref().is_some_and(|it| *it != before.to_vec())
        {
            return wrong("the journal's copy of all values is not what its revisions come to");
        }
        let Some(mut expected) = self.pending.remove(&tick) else { return Ok(()) };
        let (set, by_operator): (Vec<_>, _) =
            revision.assignments.iter().cloned().partition(|it| it.by.is_some());
        if !expected.is_empty() {
            let mut globals = before.clone();
            globals.revise(&Revision { assignments: by_operator, ..Revision::default() });
            expected.retain(|assignment| globals.try_assign(assignment).is_ok());
        }
        if set == expected {
            Ok(())
        } else {
            wrong("the journal's values are not those that were set")
        }
    }
}
