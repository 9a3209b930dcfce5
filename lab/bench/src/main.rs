//! The benchmarks: what a world costs, and what clients see when its parts fail.

mod cost;
mod faults;

use std::{
    env,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    process::ExitCode,
    time::Instant,
};

use clap::{Parser, builder::PossibleValuesParser, value_parser};
use cost::{report, rows::ROWS};
use faults::{catalog::BENCHMARKS, table};
use gamegrid_lab_report::write_docs;
use serde_json::json;

/// Measures what a world costs beside other servers, and what clients see when its parts fail.
///
/// It exits 1 if a run drops a client, loses an input or fails `verify`. A missed target is only
/// marked, since times depend on the machine.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Flags {
    /// Rows, or the groups `costs` and `faults`. `floor` is in neither
    #[arg(value_parser = PossibleValuesParser::new(names()), default_values = [COSTS, FAULTS])]
    names: Vec<String>,
    /// Print one JSON object in place of the Markdown tables
    #[arg(long)]
    json: bool,
    /// Also replace the tables in docs/performance.md
    #[arg(long, conflicts_with = "quick")]
    write_docs: bool,
    /// The folder that holds bazaar, plaza, realm, e2e-arena and e2e-trial [default: that of this program]
    #[arg(long, value_name = "DIR")]
    binaries: Option<PathBuf>,
    /// How many bots play
    #[arg(long, value_name = "N", default_value_t = 500, help_heading = "Faults")]
    #[arg(value_parser = value_parser!(u32).range(20..=5_000))]
    bots: u32,
    #[command(flatten)]
    cost: cost::Flags,
}

fn main() -> ExitCode {
    run(Flags::parse()).unwrap_or_else(|message| {
        eprintln!("error: {message}");
        ExitCode::FAILURE
    })
}

const COSTS: &str = "costs";
const FAULTS: &str = "faults";

fn names() -> impl Iterator<Item = &'static str> {
    let rows = ROWS.iter().map(|row| row.name).chain(BENCHMARKS.iter().map(|it| it.name));
    [COSTS, FAULTS].into_iter().chain(rows)
}

fn run(flags: Flags) -> Result<ExitCode, String> {
    let own_folder = || Some(env::current_exe().ok()?.parent()?.to_owned());
    let folder = flags.binaries.or_else(own_folder).unwrap_or_default();
    let is_named = |wanted| flags.names.iter().any(|name| name == wanted);
    let rows = ROWS.iter().filter(|it| is_named(it.name) || is_named(COSTS) && !it.is_optional);
    let rows: Vec<_> = rows.collect();
    let faults = BENCHMARKS.iter().filter(|it| is_named(it.name) || is_named(FAULTS));
    let runs = rows.iter().flat_map(|row| row.runs);
    let games = faults.clone().map(|it| it.game).chain(runs.map(|run| run.game().name()));
    if let Some(missing) = games.map(|game| folder.join(game)).find(|it| !it.is_file()) {
        return Err(format!(
            "there is no {}\nhelp: run `cargo xtask bench`, or build the packages \
             gamegrid-bazaar, gamegrid-plaza, gamegrid-realm and gamegrid-e2e and give --binaries their folder",
            missing.display()
        ));
    }

    let costs = match rows.as_slice() {
        [] => cost::Results::default(),
        rows => cost::measure(rows, &flags.cost, folder.clone())?,
    };
    if !flags.json && !rows.is_empty() {
        println!("{}", report::markdown(&rows, &costs));
    }
    if flags.write_docs && !rows.is_empty() {
        let tables = [("costs", report::markdown(&rows, &costs))];
        write_docs("performance.md", &tables, &[]).map_err(|error| format!("{error:#}"))?;
    }
    let faults: Vec<_> = faults.map(|it| (it, faults::run(it, &folder, flags.bots))).collect();
    if flags.write_docs && !faults.is_empty() {
        write_docs("performance.md", &[("faults", table::markdown(&faults))], &[])
            .map_err(|error| format!("{error:#}"))?;
    }
    if flags.json {
        let rows = [report::json_rows(&rows, &costs), table::json_rows(&faults)].concat();
        let runs = report::json_runs(&costs);
        println!("{}", json!({ "bots": flags.bots, "rows": rows, "runs": runs }));
    } else if !faults.is_empty() {
        print!("{}", table::markdown(&faults));
    }
    let has_failures = costs.has_failures() || faults.iter().any(|(_, figures)| figures.is_none());
    Ok(ExitCode::from(u8::from(has_failures)))
}

/// `None` if an assertion failed, which has then printed why.
fn attempt<T>(what: &str, work: impl FnOnce() -> T) -> Option<T> {
    eprintln!("{what}");
    let began = Instant::now();
    let outcome = catch_unwind(AssertUnwindSafe(work)).ok();
    eprintln!("  {what}: took {} s", began.elapsed().as_secs());
    outcome
}
