//! Which part of the world each gateway serves.
//!
//! Regions only save work. Any gateway can serve any player, so nothing depends on their being
//! right or agreed on.

use gamegrid_world::{Rect, Rules};
use serde::{Deserialize, Serialize};

use crate::layout::GatewayId;

/// A gateway thread that players can be sent to. The regions of a directive's homes tile the world.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Home {
    pub gateway: GatewayId,
    pub url: String,
    pub region: Rect,
    /// If it has far more clients than the others: about how many of them to pass to its neighbors.
    pub surplus: u32,
    /// It has fewer clients than the average.
    pub has_room: bool,
}

/// A gateway thread that is ready, has a public address, and does not drain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HomeReport {
    pub thread: u8,
    pub url: String,
    pub clients: u32,
    /// Its index among the last directive's homes, and its region, for a new leader to go on from.
    pub held: Option<(u32, Rect)>,
}

impl Home {
    /// Where its players may be. The margin keeps one that walks along a cut from changing sides
    /// all the time, and lets the homes around a cell share a crowd in it.
    pub fn reach(&self, rules: &Rules) -> Rect {
        self.region.grown(rules.cell_size)
    }
}
