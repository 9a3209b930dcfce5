//! Each scenario starts a cluster, asserts that its fault happened and that nothing was lost, and
//! returns what it measured. None asserts a time.

mod control;
mod errands;
mod nodes;
mod outages;
mod overload;
mod update;

use std::{thread, time::Duration};

pub use control::{kill_gateway, kill_leader_and_node, kill_leader_during_split, merge, split};
pub use errands::{mail, teleport};
pub use nodes::{cut_link, drain_node, freeze_node, kill_node, kill_node_late};
pub use outages::{Outage, lose_etcd, lose_store};
pub use overload::overload;
pub use update::{next_season, update};

use super::{Audience, Played, Stage};
use crate::Program;

/// How large a scenario is.
#[derive(Clone)]
pub struct Setup {
    pub game: Program,
    pub bots: u32,
    /// How long the bots play undisturbed, before the fault and after it.
    pub calm: Duration,
    /// How long a fault lasts at least, if it is one that lasts.
    pub fault: Duration,
}

/// Figures, by names that end in their units.
pub type Figures = Vec<(&'static str, f64)>;

const NODES: usize = 4;

impl Setup {
    /// Enough of a crowd to fill every node, and to keep it from merging.
    fn split_flag(&self) -> String {
        format!("--split-at {}", (self.bots / 5).max(1))
    }

    /// A world that is spread over all its nodes, with two gateways and its audience.
    fn spread_world(&self) -> (Stage, Audience) {
        let mut stage = Stage::start(&self.game, &self.split_flag(), NODES);
        let audience = self.admit(&mut stage);
        (stage, audience)
    }

    fn admit(&self, stage: &mut Stage) -> Audience {
        stage.add_gateway();
        stage.gateways.iter_mut().for_each(|gateway| gateway.wait_until_ready());
        let audience = stage.admit(self.bots);
        stage.wait_until_spread();
        thread::sleep(self.calm);
        audience
    }

    fn finish(&self, stage: &Stage, audience: Audience) -> Figures {
        figures(&self.play_out(stage, audience))
    }

    fn play_out(&self, stage: &Stage, audience: Audience) -> Played {
        audience.witnesses.wait_for_progress();
        thread::sleep(self.calm);
        stage.finish(audience)
    }
}

fn figures(played: &Played) -> Figures {
    vec![
        ("longest_gap_ms", played.bots.longest_gap_ms as f64),
        ("updates_per_second", played.bots.updates_per_second),
        ("inputs_committed", played.bots.inputs_committed as f64),
    ]
}

fn millis(duration: Duration) -> f64 {
    duration.as_millis() as f64
}
