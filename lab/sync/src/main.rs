//! Compares the ways to keep zones and inputs in step. `docs/synchronisation.md` gives the method.

mod arm;
mod bot;
mod game;
mod measure;
mod models;
mod page;
mod results;
mod run;
mod story;
mod tables;
#[cfg(test)]
mod tests;
mod watch;
mod workload;
mod world;

use anyhow::Result;
use clap::{Parser, builder::PossibleValuesParser};

use arm::Arm;
use measure::Measure;
use results::Results;
use workload::Workload;

/// Compares the ways to keep zones and inputs in step.
#[derive(Parser)]
#[command(bin_name = "cargo xtask lab sync")]
struct Options {
    /// Print one JSON object, with a row for each workload and arm
    #[arg(long)]
    json: bool,
    /// Remake the plots and tables of docs/synchronisation.md
    #[arg(long, conflicts_with_all = ["workload", "arm"])]
    docs: bool,
    /// Run only these workloads
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Workload::all().iter().map(|it| it.name)))]
    workload: Vec<String>,
    /// Run these arms, and not each workload's usual ones
    #[arg(long, value_delimiter = ',', value_parser = Arm::ALL.map(Arm::name))]
    arm: Vec<String>,
    /// How many seeds to run
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=1_000))]
    seeds: u32,
    /// The first seed. Tune on other seeds than the published ones
    #[arg(long, default_value_t = 0)]
    first_seed: u32,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let is_named = |names: &[String], name| names.iter().any(|it| it == name);
    let (mut workloads, mut arms) = (Workload::all(), Arm::ALL.to_vec());
    workloads.retain(|it| options.workload.is_empty() || is_named(&options.workload, it.name));
    arms.retain(|arm| is_named(&options.arm, arm.name()));
    let first_seed = u64::from(options.first_seed);
    let seeds = first_seed..first_seed + u64::from(options.seeds);

    let results = Results::gather(workloads, &arms, seeds)?;
    if options.docs {
        page::write(&results)?;
    }
    if options.json {
        println!("{}", tables::json(&results));
    } else {
        print!("{}", tables::measures(&results, &results.workloads, &Arm::ALL, &Measure::ALL));
        if options.arm.is_empty() {
            print!("\n{}", tables::perceived(&results, &results.workloads));
        }
    }
    Ok(())
}
