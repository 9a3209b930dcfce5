//! Runs every arm on every trace, and averages the scores.

use std::ops::Range;

use gamegrid_lab_report::{Spread, mean};

use crate::arms::Arm;
use crate::measure::{self, Measure, Score};
use crate::workload::Workload;

pub struct Results {
    pub arms: Vec<Arm>,
    seeds: Range<u64>,
    runs: Vec<Run>,
}

impl Results {
    pub fn gather(arms: Vec<Arm>, seeds: Range<u64>) -> Self {
        let mut runs = Vec::new();
        for workload in Workload::ALL {
            eprintln!("running {}", workload.name());
            for &players in workload.player_counts() {
                for seed in seeds.clone() {
                    let trace = workload.trace(players, seed);
                    for &arm in &arms {
                        let mut balancer = arm.balancer(players, seed);
                        let score = measure::play(&trace, &mut *balancer, workload.start_seconds());
                        runs.push(Run { workload, arm, players, seed, score });
                    }
                }
            }
        }
        Self { arms, seeds, runs }
    }

    /// Each seed counts once, with its mean over the player counts.
    pub fn spread(&self, workload: Workload, arm: Arm, measure: Measure) -> Spread {
        self.spread_where(measure, |run| (run.workload, run.arm) == (workload, arm))
    }

    pub fn spread_at(
        &self,
        workload: Workload,
        arm: Arm,
        players: usize,
        measure: Measure,
    ) -> Spread {
        self.spread_where(measure, |run| {
            (run.workload, run.arm, run.players) == (workload, arm, players)
        })
    }

    fn spread_where(&self, measure: Measure, counts: impl Fn(&Run) -> bool) -> Spread {
        let of_seed = |seed| {
            let runs = self.runs.iter().filter(|run| run.seed == seed && counts(run));
            mean(runs.map(|run| run.score.of(measure)))
        };
        Spread::of(&self.seeds.clone().map(of_seed).collect::<Vec<_>>())
    }
}

struct Run {
    workload: Workload,
    arm: Arm,
    players: usize,
    seed: u64,
    score: Score,
}
