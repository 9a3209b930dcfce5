//! The choices in [`Rules`](crate::Rules) that trade delay against work. None of them changes what
//! a journal means.

use serde::{Deserialize, Serialize};

/// What a zone does when a tick is due and a neighbor's frame has not come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Borders {
    /// It guesses the frame, and rolls back if the guess was wrong.
    #[default]
    TimeWarp,
    /// It waits.
    Lockstep,
}

/// What happens to an input that comes after the tick that it was meant for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum LateInput {
    /// It is applied in the next tick.
    ApplyNow,
    /// The game never gets it. Its client sees it as applied and committed.
    Drop,
    /// The zone rolls back and applies it as near to its tick as is still open.
    #[default]
    RollBack,
    /// `RollBack` if the input matters by the [rings](crate::Rules::perception_rings), and
    /// otherwise `ApplyNow`.
    Perceived,
}

/// Under [`LateInput::Perceived`], an input of at least this influence matters if another player
/// is this near.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ring {
    /// The distance from the player who sent the input. At most `reach`.
    pub within: u32,
    /// The least [influence](crate::Game::influence) that is noticed at that distance.
    pub min_influence: u32,
}

impl Ring {
    /// A ring with these fields.
    pub const fn new(within: u32, min_influence: u32) -> Self {
        Self { within, min_influence }
    }
}

/// A client is updated less often on the entities beyond a distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DistanceTier {
    /// The distance from the client's own entity. Below `view_radius`.
    pub beyond: u32,
    /// The least number of ticks between two updates, from 1 to 100.
    pub every_ticks: u32,
}

impl DistanceTier {
    /// A tier with these fields.
    pub const fn new(beyond: u32, every_ticks: u32) -> Self {
        Self { beyond, every_ticks }
    }
}
