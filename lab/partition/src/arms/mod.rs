//! The algorithms under comparison.

mod annealing;
mod balanced;
mod clustering;
mod fixed;
mod gamegrid;
mod microcell;
mod paper;

use gamegrid_partition::Settings;

use crate::grid::{self, CELLS, Layout};
use microcell::Microcells;

pub trait Balancer {
    fn initial_layout(&self) -> Layout {
        vec![0; CELLS]
    }

    /// Called once a second with the players in each cell. A new layout is always adopted, and may
    /// use up to `ready` servers.
    fn decide(
        &mut self,
        now_ms: u64,
        layout: &Layout,
        players: &[u32],
        ready: usize,
    ) -> Option<Layout>;

    /// As of the last decision.
    fn servers_wanted(&self) -> usize;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arm {
    Static,
    Balanced,
    Clustering,
    Annealing,
    Paper,
    Gamegrid,
    RoomyBalanced,
    RoomyClustering,
    IncrementalBalanced,
    GamegridWithoutRepacking,
    GamegridWithoutForesight,
    GamegridWithoutSpares,
}

impl Arm {
    pub const MAIN: [Self; 6] = [
        Self::Static,
        Self::Balanced,
        Self::Clustering,
        Self::Annealing,
        Self::Paper,
        Self::Gamegrid,
    ];
    /// Other tunings, which show how much the result depends on the main ones.
    pub const VARIANTS: [Self; 6] = [
        Self::RoomyBalanced,
        Self::RoomyClustering,
        Self::IncrementalBalanced,
        Self::GamegridWithoutRepacking,
        Self::GamegridWithoutForesight,
        Self::GamegridWithoutSpares,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Static => "static",
            Self::Balanced => "balanced",
            Self::Clustering => "clustering",
            Self::Annealing => "annealing",
            Self::Paper => "paper",
            Self::Gamegrid => "gamegrid",
            Self::RoomyBalanced => "balanced, roomy",
            Self::RoomyClustering => "clustering, roomy",
            Self::IncrementalBalanced => "balanced, incremental",
            Self::GamegridWithoutRepacking => "gamegrid, no repacking",
            Self::GamegridWithoutForesight => "gamegrid, no trend",
            Self::GamegridWithoutSpares => "gamegrid, no spares",
        }
    }

    /// Only the static arm is told the peak, since it must be sized beforehand.
    pub fn balancer(self, peak_players: usize, seed: u64) -> Box<dyn Balancer> {
        let settings = grid::settings();
        let (fill, roomy) = (FILL * settings.split_above, ROOMY_FILL * settings.split_above);
        match self {
            Self::Static => Box::new(fixed::Fixed::new(peak_players as f64 / fill)),
            Self::Balanced => Microcells::boxed(fill, balanced::deal),
            Self::RoomyBalanced => Microcells::boxed(roomy, balanced::deal),
            Self::IncrementalBalanced => Microcells::boxed(fill, balanced::level),
            Self::Clustering => Microcells::boxed(fill, clustering::cluster),
            Self::RoomyClustering => Microcells::boxed(roomy, clustering::cluster),
            Self::Annealing => {
                let mut random = fastrand::Rng::with_seed(seed);
                Microcells::boxed(fill, move |job| annealing::anneal(job, &mut random))
            }
            Self::Paper => Box::new(paper::Paper::new(settings.merge_below)),
            Self::Gamegrid => Box::new(gamegrid::Gamegrid::new(settings)),
            Self::GamegridWithoutForesight => {
                Box::new(gamegrid::Gamegrid::new(Settings { foresight_ms: 0, ..settings }))
            }
            Self::GamegridWithoutSpares => {
                let provision_to = settings.split_above;
                let settings = Settings { provision_to, spare_share: 0.0, ..settings };
                Box::new(gamegrid::Gamegrid::new(settings))
            }
            Self::GamegridWithoutRepacking => {
                Box::new(gamegrid::Gamegrid::new(Settings { repack_to: 0.0, ..settings }))
            }
        }
    }
}

/// The mean load that the rivals size their servers for, as a share of the threshold.
const FILL: f64 = 0.85;
const ROOMY_FILL: f64 = 0.7;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grid::THRESHOLD;
    use crate::workload::Workload;

    #[test]
    fn every_dynamic_arm_cures_an_overload_rests_and_gives_its_servers_back() {
        let crowd = Workload::Hotspot.trace(1_000, 1).swap_remove(100).players;
        for arm in Arm::MAIN.into_iter().chain(Arm::VARIANTS).filter(|&arm| arm != Arm::Static) {
            let mut balancer = arm.balancer(1_000, 1);
            let mut layout = balancer.initial_layout();
            let mut run = |seconds: std::ops::Range<u64>, players: &[u32]| {
                for second in seconds {
                    let next = balancer.decide(second * 1_000, &layout, players, usize::MAX);
                    layout = next.unwrap_or_else(|| layout.clone());
                }
                layout.clone()
            };
            let settled = run(0..40, &crowd);
            assert!(grid::loads(&settled, &crowd).iter().all(|&load| load <= THRESHOLD), "{arm:?}");
            assert!(run(40..80, &crowd) == settled, "{arm:?}");
            assert_eq!(grid::servers(&run(80..100, &[0; CELLS])).len(), 1, "{arm:?}");
        }
    }
}
