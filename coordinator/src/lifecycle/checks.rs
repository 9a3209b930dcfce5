//! Asking the game whether it can take over what another build wrote. That reads the whole world,
//! so the answer is kept.

use gamegrid_contract::control::{Build, Order, Overview, Relocation};

use super::step::Step;

#[derive(Default)]
pub(super) struct Checks {
    /// What was last asked about: the stored build, and the change that stopped its world if one did.
    subject: Option<(Build, Option<u64>)>,
    /// `None` while the check runs.
    result: Option<Result<Vec<Relocation>, String>>,
}

impl Checks {
    pub fn answered(&mut self, result: Result<Vec<Relocation>, String>) {
        self.result = Some(result);
    }

    /// Adds the game's relocations to the order that starts the world which they are for.
    pub fn complete(&self, order: &mut Order) {
        if let Order::Start { proposal, relocations, .. } = order
            && let (Some((_, Some(stopped_by))), Some(Ok(checked))) = (&self.subject, &self.result)
            && proposal.change.id == stopped_by + 1
        {
            relocations.clone_from(checked);
        }
    }

    /// A running world has changed since it was checked.
    pub fn forget_running(&mut self) {
        if self.result.is_some() {
            self.subject.take_if(|(_, stopped_by)| stopped_by.is_none());
        }
    }

    /// Like [`passes`](Self::passes), but only a world that another build wrote needs the check.
    pub fn may_open(
        &mut self,
        own: &Build,
        overview: &Overview,
        out: &mut Vec<Step>,
    ) -> Result<bool, String> {
        if overview.build.as_ref() == Some(own) { Ok(true) } else { self.passes(overview, out) }
    }

    /// Whether the world's latest checkpoint has passed. It is false until that is known.
    pub fn passes(&mut self, overview: &Overview, out: &mut Vec<Step>) -> Result<bool, String> {
        let Some(build) = &overview.build else { return Ok(true) };
        let stopped_by = overview.zones.is_empty().then(|| overview.latest_change_id());
        match (&self.subject, &self.result) {
            (Some(_), None) => Ok(false),
            (Some(subject), Some(result)) if (&subject.0, subject.1) == (build, stopped_by) => {
                result.as_ref().map(|_| true).map_err(String::clone)
            }
            _ => {
                (self.subject, self.result) = (Some((build.clone(), stopped_by)), None);
                out.push(Step::Check(build.clone()));
                Ok(false)
            }
        }
    }
}
