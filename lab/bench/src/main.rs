//! Runs the fault scenarios at full size, and prints each figure beside its target.

mod catalog;
mod table;

use std::{
    env,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, Instant},
};

use catalog::{BENCHMARKS, Benchmark};
use clap::{Parser, builder::PossibleValuesParser, value_parser};
use gamegrid_e2e::{
    Program,
    faults::scenarios::{Figures, Setup},
};

/// Measures what clients see when parts of a cluster on loopback fail.
///
/// It exits 1 if a scenario drops a client, loses an input or fails `verify`. A missed target is
/// only marked, since times depend on the machine.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Flags {
    /// The benchmarks to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(BENCHMARKS.iter().map(|it| it.name)))]
    names: Vec<String>,
    /// Print one JSON object in place of the Markdown table
    #[arg(long)]
    json: bool,
    /// How many bots play
    #[arg(long, value_name = "N", default_value_t = 500)]
    #[arg(value_parser = value_parser!(u32).range(20..=5_000))]
    bots: u32,
    /// The folder that holds e2e-arena and e2e-trial [default: that of this program]
    #[arg(long, value_name = "DIR")]
    binaries: Option<PathBuf>,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    let own_folder = || Some(env::current_exe().ok()?.parent()?.to_owned());
    let folder = flags.binaries.or_else(own_folder).unwrap_or_default();
    let is_chosen =
        |it: &&Benchmark| flags.names.is_empty() || flags.names.iter().any(|name| name == it.name);
    let chosen: Vec<_> = BENCHMARKS.iter().filter(is_chosen).collect();
    if let Some(missing) = chosen.iter().map(|it| folder.join(it.game)).find(|it| !it.is_file()) {
        eprintln!(
            "error: there is no {}\nhelp: run `cargo xtask bench`, or build the package \
             gamegrid-e2e and give --binaries its folder",
            missing.display()
        );
        return ExitCode::FAILURE;
    }

    let results: Vec<_> = chosen.into_iter().map(|it| (it, run(it, &folder, flags.bots))).collect();
    if flags.json {
        println!("{}", table::json(&results, flags.bots));
    } else {
        print!("{}", table::markdown(&results));
    }
    ExitCode::from(u8::from(results.iter().any(|(_, figures)| figures.is_none())))
}

const CALM: Duration = Duration::from_secs(2);

/// `None` if one of the scenario's assertions failed, which has then printed why.
fn run(benchmark: &Benchmark, folder: &Path, bots: u32) -> Option<Figures> {
    eprintln!("{}: {}", benchmark.name, benchmark.what);
    let (game, began) = (Program::new(folder.join(benchmark.game)), Instant::now());
    let fault = Duration::from_secs(benchmark.fault_seconds);
    let setup = Setup { game, bots, calm: CALM, fault };
    let figures = catch_unwind(AssertUnwindSafe(|| (benchmark.run)(&setup))).ok();
    eprintln!("  took {} s", began.elapsed().as_secs());
    figures
}
