//! Compares the partition planner with its rivals. `docs/partitioning.md` gives the method.

mod arms;
mod fleet;
mod grid;
mod measure;
mod plots;
mod results;
mod tables;
mod workload;

use anyhow::Result;
use clap::Parser;

use arms::Arm;
use results::Results;

/// Compares the partition planner with its rivals.
#[derive(Parser)]
#[command(bin_name = "cargo xtask lab partition")]
struct Options {
    /// Print one JSON object, with a row for each workload and arm
    #[arg(long)]
    json: bool,
    /// Also run other tunings of the arms
    #[arg(long)]
    variants: bool,
    /// Remake the plots and tables of docs/partitioning.md
    #[arg(long)]
    docs: bool,
    /// How many seeds to run
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    seeds: u32,
    /// The first seed. Tune on other seeds than the published ones
    #[arg(long, default_value_t = 0)]
    first_seed: u32,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let mut arms = Arm::MAIN.to_vec();
    if options.variants || options.docs {
        arms.extend(Arm::VARIANTS);
    }
    let first_seed = u64::from(options.first_seed);
    let results = Results::gather(arms, first_seed..first_seed + u64::from(options.seeds));
    if options.docs {
        write_docs(&results)?;
    }
    if options.json {
        println!("{}", tables::json(&results));
    } else {
        print!("{}\n{}", tables::measures(&results, &results.arms), tables::goals(&results));
    }
    Ok(())
}

fn write_docs(results: &Results) -> Result<()> {
    let tables = [
        ("goals", tables::goals(results)),
        ("measures", tables::measures(results, &Arm::MAIN)),
        ("variants", tables::measures(results, &Arm::VARIANTS)),
        ("growth", tables::growth(results)),
    ];
    let plots = [
        ("partition-overview", plots::overview(results)),
        ("partition-growth", plots::growth(results)),
    ];
    gamegrid_lab_report::write_docs("partitioning.md", &tables, &plots)
}
