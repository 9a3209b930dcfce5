//! The steps of a tick that is sampled for the [profile](crate::profile).

use gamegrid_world::{
    Game,
    step::{Stepped, Stepper},
};

use super::{pass::Work, stepping::Stage};
use crate::{probe::ThreadProbe, profile::StepTimer};

impl<G: Game> Stage<'_, G> {
    /// As `step_each`. It reads the clock only where the kind changes from one step to the next.
    #[cold]
    pub fn time_each(
        &self,
        timer: &StepTimer<G>,
        stepper: &mut Stepper<G>,
        probe: &ThreadProbe,
        work: &[Work],
        outcomes: &mut [Option<Stepped<G>>],
    ) {
        let kind = |each: &Work| {
            let entity = self.history.owned_version(each.start)?;
            probe.enter(entity.id, self.tick);
            Some(timer.kind(entity))
        };
        let kinds: Vec<_> = work.iter().map(kind).collect();
        let (untimed, mut runs) = (Self { timer: None, ..*self }, Vec::with_capacity(work.len()));
        let (mut first, mut began) = (0, (timer.clock)());
        for run in kinds.chunk_by(|a, b| a == b) {
            let span = first..first + run.len();
            untimed.step_each(stepper, probe, &work[span.clone()], &mut outcomes[span.clone()]);
            let (ended, steps) = ((timer.clock)(), outcomes[span.clone()].iter().flatten().count());
            runs.extend(run[0].map(|kind| (kind, steps as u64, ended.saturating_sub(began))));
            (first, began) = (span.end, ended);
        }
        timer.add(&runs);
    }
}
