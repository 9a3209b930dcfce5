//! Compares the partition planner with its rivals. `docs/partitioning.md` gives the method.

mod arms;
mod grid;
mod measure;
mod plots;
mod results;
mod tables;
mod workload;

use std::{fs, path::Path};

use anyhow::{Context, Result};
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
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let write = |name: &str, text: String| {
        fs::write(docs.join(name), text).with_context(|| format!("cannot write docs/{name}"))
    };
    let mut page = fs::read_to_string(docs.join("partitioning.md"))
        .context("cannot read docs/partitioning.md")?;
    for (name, table) in [
        ("goals", tables::goals(results)),
        ("measures", tables::measures(results, &Arm::MAIN)),
        ("variants", tables::measures(results, &Arm::VARIANTS)),
        ("growth", tables::growth(results)),
    ] {
        page = with_table(&page, name, &table).with_context(|| {
            format!("docs/partitioning.md needs the lines `<!-- {name} -->` and `<!-- end -->`")
        })?;
    }
    write("partitioning.md", page)?;
    write("plots/partition-overview.svg", plots::overview(results))?;
    write("plots/partition-growth.svg", plots::growth(results))
}

fn with_table(page: &str, name: &str, table: &str) -> Option<String> {
    let (start, end) = (format!("<!-- {name} -->"), "<!-- end -->");
    let (before, rest) = page.split_once(&start)?;
    let (_, after) = rest.split_once(end)?;
    Some(format!("{before}{start}\n\n{table}\n{end}{after}"))
}
