//! The game of the cluster tests.

use std::process::ExitCode;

fn main() -> ExitCode {
    gamegrid::main::<gamegrid_cluster::faults::trial::Trial>()
}
