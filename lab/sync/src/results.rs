//! Runs arms on workloads over seeds, and keeps the scores.

use std::{
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
};

use anyhow::{Context, Result};
use gamegrid_lab_report::Spread;

use crate::{
    arm::Arm,
    measure::{Measure, Score},
    models,
    run::run,
    workload::Workload,
};

pub struct Results {
    pub workloads: Vec<Workload>,
    /// In the order of the seeds.
    scores: Vec<Scored>,
}

struct Scored {
    workload: Workload,
    arm: Arm,
    seed: u64,
    score: Score,
}

impl Results {
    /// Runs `arms`, or each workload's own if there are none. Time is simulated, so the figures do
    /// not depend on how the runs share the cores.
    pub fn gather(workloads: Vec<Workload>, arms: &[Arm], seeds: Range<u64>) -> Result<Self> {
        let jobs: Vec<_> =
            workloads.iter().flat_map(|&it| seeds.clone().map(move |seed| (it, seed))).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            let mut scores = Vec::new();
            while let Some(&(workload, seed)) = jobs.get(next.fetch_add(1, Relaxed)) {
                if seed == seeds.start {
                    eprintln!("running {}", workload.name);
                }
                let arms = if arms.is_empty() { workload.arms } else { arms };
                let scored = score_arms(workload, arms, seed);
                scores.extend(scored.inspect_err(|_| next.store(jobs.len(), Relaxed))?);
            }
            Ok(scores)
        };
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let shares: Result<Vec<Vec<Scored>>> = thread::scope(|scope| {
            let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
            workers.into_iter().map(|worker| worker.join().expect("a run panicked")).collect()
        });
        let mut scores: Vec<_> = shares?.into_iter().flatten().collect();
        scores.sort_by_key(|scored| scored.seed);
        Ok(Self { workloads, scores })
    }

    /// The pairs of these workloads and arms that were run.
    pub fn pairs(&self, workloads: &[Workload], arms: &[Arm]) -> Vec<(Workload, Arm)> {
        let all = workloads.iter().flat_map(|&it| arms.iter().map(move |&arm| (it, arm)));
        all.filter(|&pair| self.scores.iter().any(|it| (it.workload, it.arm) == pair)).collect()
    }

    /// One for each seed, or none if the arm does not have the measure.
    pub fn values(&self, workload: Workload, arm: Arm, measure: Measure) -> Vec<f64> {
        let scores = self.scores.iter().filter(|it| (it.workload, it.arm) == (workload, arm));
        scores.filter_map(|it| it.score.get(&measure).copied()).collect()
    }

    pub fn spread(&self, workload: Workload, arm: Arm, measure: Measure) -> Option<Spread> {
        let values = self.values(workload, arm, measure);
        (!values.is_empty()).then(|| Spread::of(&values))
    }
}

fn score_arms(workload: Workload, arms: &[Arm], seed: u64) -> Result<Vec<Scored>> {
    let mut scores = Vec::new();
    for source in Arm::ALL.into_iter().filter(|&it| arms.iter().any(|arm| arm.source() == it)) {
        let failed = || format!("{} failed on {}, seed {seed}", source.name(), workload.name);
        let run = run(workload, source, seed).with_context(failed)?;
        for &arm in arms.iter().filter(|arm| arm.source() == source) {
            let score = models::score(arm, &run, workload, seed).with_context(failed)?;
            scores.push(Scored { workload, arm, seed, score });
        }
    }
    Ok(scores)
}
