//! Putting logins to the game. Only a login that it admits enters the journal.

use gamegrid_contract::login::{Screening, Subject, Verdict};
use gamegrid_world::{Game, step::Refusal};

use super::Zone;

impl<G: Game> Zone<G> {
    /// Judges by the committed tick. `None` if the key's entity is live, and not here.
    pub(super) fn screen(&self, screening: &Screening) -> Option<Verdict> {
        let Screening { id, applicant, subject } = screening;
        let (history, tick) = (self.timeline.history(), self.timeline.committed());
        let entity = applicant.key.id();
        let live = match subject {
            // What a zone that has ended holds is out of date.
            Subject::Live if !self.layout.me.executes(tick + 1) => return None,
            Subject::Live => Some(&history.result(history.find(entity)?, tick)?.state),
            Subject::None | Subject::Parked(_) => None,
        };
        let judge = || screening.judge(&self.model, live, history.globals.at(tick));
        Some(match self.quarantine.cause(entity) {
            Some(cause) => Verdict { id: *id, result: Err(Refusal::Failed(cause.reason().into())) },
            None => self.timeline.probe().watch(entity, self.timeline.head(), judge),
        })
    }
}
