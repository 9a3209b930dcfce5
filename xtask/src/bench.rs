//! Builds the benchmarks and their games in release, and runs them.

use crate::{
    shell::{self, Outcome, cargo, run},
    tools,
};

pub(crate) fn bench(arguments: &[&str]) -> Outcome {
    tools::install_packages(tools::FOR_CLUSTER)?;
    run(&mut cargo("build --release --package gamegrid-e2e --bin e2e-arena --bin e2e-trial"))?;
    shell::replace_with(cargo("run --release --package gamegrid-bench --").args(arguments))
}
