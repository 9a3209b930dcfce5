//! The ways to synchronise that are compared.

use gamegrid_timewarp::Settings;
use gamegrid_world::{Borders, LateInput, Ring, Rules};

use crate::game::{REACH, SWING_INFLUENCE};

/// Steering matters this near to another player: a little more than a blade.
const STEERING_RING: u32 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arm {
    ApplyNow,
    Drop,
    RollBack,
    Perceived,
    /// Perceived, for a game that gives no rings.
    PerceivedPlain,
    ShortBucket,
    LongBucket,
    Superseding,
    Lockstep,
    WholeZone,
    CopyState,
    DeadReckoning,
    TrailingState,
}

impl Arm {
    pub const ALL: [Self; 13] = [
        Self::ApplyNow,
        Self::Drop,
        Self::RollBack,
        Self::Perceived,
        Self::PerceivedPlain,
        Self::ShortBucket,
        Self::LongBucket,
        Self::Superseding,
        Self::Lockstep,
        Self::WholeZone,
        Self::CopyState,
        Self::DeadReckoning,
        Self::TrailingState,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::ApplyNow => "apply-now",
            Self::Drop => "drop",
            Self::RollBack => "roll-back",
            Self::Perceived => "perceived",
            Self::PerceivedPlain => "perceived-plain",
            Self::ShortBucket => "bucket-1",
            Self::LongBucket => "bucket-3",
            Self::Superseding => "superseding",
            Self::Lockstep => "lockstep",
            Self::WholeZone => "whole-zone",
            Self::CopyState => "copy-state",
            Self::DeadReckoning => "dead-reckoning",
            Self::TrailingState => "trailing-state",
        }
    }

    /// The arm whose run of the cluster this one is worked out from: itself, unless it is a model.
    pub fn source(self) -> Self {
        match self {
            Self::CopyState => Self::RollBack,
            Self::DeadReckoning | Self::TrailingState => Self::ApplyNow,
            _ => self,
        }
    }

    pub fn configure(self, rules: &mut Rules, zone: &mut Settings) {
        rules.late_input = match self {
            Self::ApplyNow | Self::Lockstep => LateInput::ApplyNow,
            Self::Drop => LateInput::Drop,
            Self::Perceived | Self::PerceivedPlain => LateInput::Perceived,
            _ => LateInput::RollBack,
        };
        rules.borders = if self == Self::Lockstep { Borders::Lockstep } else { Borders::TimeWarp };
        rules.input_delay_ticks = match self {
            Self::ShortBucket => 1,
            Self::LongBucket => 3,
            _ => 0,
        };
        if self == Self::Perceived {
            rules.perception_rings =
                vec![Ring::new(STEERING_RING, 1), Ring::new(REACH, SWING_INFLUENCE)];
        }
        zone.whole_zone_rollback = self == Self::WholeZone;
    }
}
