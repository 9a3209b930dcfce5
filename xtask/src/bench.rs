//! Builds the benchmarks, their games and their peers in release, and runs them.

use crate::{
    shell::{self, Outcome, cargo, command, root, run},
    tools,
};

pub(crate) fn bench(arguments: &[&str]) -> Outcome {
    tools::install_packages(tools::FOR_CLUSTER)?;
    if !root().join("lab/peers/colyseus/node_modules").exists() {
        tools::install_packages(&[("node", "nodejs"), ("npm", "npm")])?;
        let install = "npm ci --prefix lab/peers/colyseus --ignore-scripts --no-audit --no-fund";
        // Standard output is for the results.
        run(command(install).stdout(std::io::stderr()))?;
    }
    for peer in ["floor", "replicon"].into_iter().filter(|peer| arguments.contains(peer)) {
        let mut build = cargo("build --release --locked --target-dir target");
        run(build.current_dir(root().join("lab/peers").join(peer)))?;
    }
    // One build, so that cargo compiles the engine with one set of features.
    run(&mut cargo(
        "build --release --package gamegrid-bench --package gamegrid-e2e --package gamegrid-plaza \
         --features gamegrid-plaza/etcd --bin gamegrid-bench --bin e2e-arena --bin e2e-trial \
         --bin plaza",
    ))?;
    shell::replace_with(cargo("run --release --package gamegrid-bench --").args(arguments))
}
