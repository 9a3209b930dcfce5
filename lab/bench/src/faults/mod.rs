//! Runs the fault scenarios at full size, and prints each figure beside its target.

pub mod catalog;
pub mod table;

use std::{path::Path, time::Duration};

use gamegrid_cluster::{
    Program,
    faults::scenarios::{Figures, Setup},
};

use self::catalog::Benchmark;

const CALM: Duration = Duration::from_secs(2);

/// `None` if one of the scenario's assertions failed.
pub fn run(benchmark: &Benchmark, folder: &Path, bots: u32) -> Option<Figures> {
    let game = Program::new(folder.join(benchmark.game));
    let fault = Duration::from_secs(benchmark.fault_seconds);
    let setup = Setup { game, bots, calm: CALM, fault };
    crate::attempt(benchmark.name, || (benchmark.run)(&setup))
}
