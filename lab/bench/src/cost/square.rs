//! The worlds that are measured.

use std::{f64::consts::PI, path::Path};

use gamegrid_bazaar::Form;
use gamegrid_cluster::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Workload {
    Bazaar(Form),
    Plaza,
}

/// A game, its size, and what is in it besides players. Only plaza has more than a size.
#[derive(Clone, Copy)]
pub struct Square {
    pub game: Workload,
    pub side_metres: f64,
    pub npcs: u32,
    pub sleepers: u32,
    pub view_metres: u32,
    pub landmark_metres: u32,
}

impl Workload {
    pub fn name(self) -> &'static str {
        if self == Self::Plaza { "plaza" } else { "bazaar" }
    }
}

impl Square {
    /// The plaza in which each of `count` sees 50 others on average, counting those near a wall.
    pub fn for_crowd(count: u32) -> Self {
        let seen = |side: f64| {
            let radius = 50.0 / side;
            let share = PI * radius.powi(2) - 8.0 / 3.0 * radius.powi(3) + radius.powi(4) / 2.0;
            f64::from(count - 1) * share
        };
        let side_metres =
            (50..).map(f64::from).find(|&side| seen(side) <= 50.0).unwrap_or_default();
        let game = Workload::Plaza;
        Self { game, side_metres, npcs: 0, sleepers: 0, view_metres: 50, landmark_metres: 50 }
    }

    pub fn of_npcs(npcs: u32) -> Self {
        Self { npcs, ..Self::for_crowd(npcs) }
    }

    pub fn of_sleepers(sleepers: u32) -> Self {
        Self { sleepers, ..Self::for_crowd(sleepers) }
    }

    pub fn population(self) -> u64 {
        (self.npcs + self.sleepers).into()
    }

    pub fn program(self, folder: &Path) -> Program {
        let (program, side) =
            (Program::new(folder.join(self.game.name())), self.side_metres.to_string());
        match self.game {
            Workload::Bazaar(form) => {
                program.with("BAZAAR_SIDE", &side).with("BAZAAR_FORM", form.name())
            }
            Workload::Plaza => program
                .with("PLAZA_SIDE", &side)
                .with("PLAZA_NPCS", &self.npcs.to_string())
                .with("PLAZA_SLEEPERS", &self.sleepers.to_string())
                .with("PLAZA_VIEW", &self.view_metres.to_string())
                .with("PLAZA_LANDMARKS", &self.landmark_metres.to_string()),
        }
    }
}
