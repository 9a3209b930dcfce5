//! Handing a running world to another build at one tick.
//!
//! An update is a layout change that replaces every zone by one with the same rectangle, on a node
//! of the *candidate* build. The old zones end with a checkpoint, and their last frames carry whole
//! records, also of the mirrored band, so the candidate needs only to read stored states and messages.
//!
//! The new zones begin *on trial*: they step, and clients see that, but they seal no tick and so
//! write nothing. Each votes once it has read the final frames and has stepped. The store decides:
//!
//! - It *accepts* with the last vote, if the old zones' checkpoints are stored. The candidate becomes
//!   the world's build and the floor rises to the tick, so no old node is needed again.
//! - It *rejects* on one vote against, or when the leader aborts for a zone that died or hangs. The
//!   same zones then start on the old nodes, from the same frames, so only their ids have changed.

use gamegrid_world::{Rules, Tick};
use serde::{Deserialize, Serialize};

use crate::{
    control::Build,
    layout::{Decision, Span},
};

/// The latest update, from its proposal on. One whose layout change is aborted is forgotten.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Update {
    pub change: u64,
    pub tick: Tick,
    /// That of its zones while they are on trial.
    pub incarnation: u64,
    /// Whether it is accepted. Written once, after the change has committed.
    pub decision: Option<Decision>,
}

/// The build of an update that has not been accepted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    pub build: Build,
    /// Why it was rejected, if it was.
    pub rejection: Option<String>,
}

/// What the zones on trial run with. They are those that are born at `tick`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NextRules {
    pub tick: Tick,
    pub rules: Rules,
}

impl Update {
    pub fn is_on_trial(self, zone: Span) -> bool {
        self.decision.is_none() && zone.born == self.tick
    }

    /// Whether this incarnation of the zone ran a build that was rejected. Nothing of it counts.
    pub fn has_rejected(self, zone: Span, incarnation: u64) -> bool {
        self.decision == Some(Decision::Abort)
            && (zone.born, incarnation) == (self.tick, self.incarnation)
    }
}

/// A rule that differs between the two, and that cannot change while the world runs. Zones, frames,
/// the store's indexes and the gateways' grids are laid out by these.
pub fn rule_that_takes_a_stop(old: &Rules, new: &Rules) -> Option<&'static str> {
    macro_rules! first_unequal {
        ($($rule:ident),*) => {
            [$((old.$rule != new.$rule).then_some(stringify!($rule))),*].into_iter().flatten().next()
        };
    }
    first_unequal!(
        name,
        width,
        height,
        tick_rate,
        cell_size,
        reach,
        long_range,
        max_step,
        instances,
        view_radius,
        far_view_radius
    )
}
