//! Installs the chart on the cluster that KUBECONFIG names, and puts a world through its paces.
//! `cargo xtask k8s-test` builds the game and runs this.

mod bots;
#[cfg(test)]
mod chart;
mod cluster;
mod images;
mod mistakes;
mod phases;
mod prometheus;
mod shell;
mod world;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

use crate::{cluster::Cluster, prometheus::Prometheus, shell::say, world::World};

/// Tests the Helm chart on the cluster that KUBECONFIG names, in a namespace of its own
#[derive(Parser)]
#[command(bin_name = "cargo xtask k8s-test")]
struct Options {
    /// Imports an image into the cluster, when IMAGE.tar is added. It is split on spaces
    #[arg(long, value_name = "CMD")]
    load: String,
    /// Runs only these phases. `dashboards` needs the data of `scale`
    #[arg(long, value_name = "PHASES", value_delimiter = ',')]
    only: Vec<Phase>,
    /// Leaves the namespace as it is at the end
    #[arg(long)]
    keep: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Phase {
    Values,
    Scale,
    Pods,
    Restart,
    Tolerance,
    Gateways,
    Regions,
    Upgrade,
    Dashboards,
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let cluster = Cluster::enter(options.keep)?;
    for archive in images::build()? {
        say(format!("loading {}", archive.display()));
        shell::output(shell::command(&options.load).arg(archive))?;
    }
    run_phases(&cluster, &options.only).inspect_err(|_| cluster.show_trouble())
}

fn run_phases(cluster: &Cluster, only: &[Phase]) -> Result<()> {
    let is_chosen = |phase: &Phase| only.is_empty() || only.contains(phase);
    if is_chosen(&Phase::Values) {
        phases::values::run(cluster).context("phase Values")?;
        say("ok: phase Values");
    }
    let phases: Vec<_> = Phase::value_variants()[1..].iter().copied().filter(is_chosen).collect();
    if phases.is_empty() {
        return Ok(());
    }
    let prometheus =
        is_chosen(&Phase::Dashboards).then(|| Prometheus::start(cluster)).transpose()?;
    let world = World::install(cluster)?;
    for phase in phases {
        match (phase, &prometheus) {
            (Phase::Scale, _) => phases::scale::zone_nodes(&world),
            (Phase::Pods, _) => phases::pods::delete(&world),
            (Phase::Restart, _) => phases::pods::restart(&world),
            (Phase::Upgrade, _) => phases::upgrade::run(&world),
            (Phase::Tolerance, _) => phases::scale::tolerance(&world),
            (Phase::Gateways, _) => phases::scale::gateways(&world),
            (Phase::Regions, _) => phases::regions::run(&world),
            (Phase::Dashboards, Some(prometheus)) => phases::dashboards::run(&world, prometheus),
            (Phase::Values | Phase::Dashboards, _) => unreachable!("both are seen to above"),
        }
        .with_context(|| format!("phase {phase:?}"))?;
        say(format!("ok: phase {phase:?}"));
    }
    Ok(())
}
