//! The arms that the product does not have. Each is worked out from a run of one that it has.

mod reckoning;
mod trailing;

use anyhow::Result;

use crate::{
    arm::Arm,
    measure::{Measure, Score},
    run::Run,
    workload::Workload,
};

/// The score of `arm`, from the run of its [source](Arm::source).
pub fn score(arm: Arm, run: &Run, workload: Workload, seed: u64) -> Result<Score> {
    let mut score = run.score.clone();
    match arm {
        Arm::DeadReckoning => return Ok(reckoning::score(run, workload.weather(), seed)),
        Arm::TrailingState => return trailing::score(run),
        Arm::CopyState => score.extend([(Measure::HistoryBytes, run.watch.copied_history_bytes())]),
        _ => {}
    }
    Ok(score)
}
