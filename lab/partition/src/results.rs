//! Runs every arm on every trace, and averages the scores.

use std::ops::Range;

use crate::arms::Arm;
use crate::measure::{self, Measure, Score};
use crate::workload::Workload;

pub struct Results {
    pub arms: Vec<Arm>,
    seeds: Range<u64>,
    runs: Vec<Run>,
}

/// A measure over the seeds.
#[derive(Clone, Copy)]
pub struct Spread {
    pub mean: f64,
    pub deviation: f64,
    pub least: f64,
    pub most: f64,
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
                        let score = measure::play(&trace, &mut *arm.balancer(players, seed));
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
        let values: Vec<f64> = self.seeds.clone().map(of_seed).collect();
        let middle = mean(values.iter().copied());
        Spread {
            mean: middle,
            deviation: mean(values.iter().map(|value| (value - middle).powi(2))).sqrt(),
            least: values.iter().copied().fold(f64::INFINITY, f64::min),
            most: values.iter().copied().fold(0.0, f64::max),
        }
    }
}

struct Run {
    workload: Workload,
    arm: Arm,
    players: usize,
    seed: u64,
    score: Score,
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
