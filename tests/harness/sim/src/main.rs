//! `cargo xtask sim`: runs seeds on every core, and exits 0 only if all of them hold.

use std::{
    ops::Range,
    panic,
    process::ExitCode,
    sync::{Mutex, PoisonError},
    thread,
};

use clap::Parser;
use gamegrid_sim::{Options, run, tally::Tally};

/// Runs the seeded cluster simulation.
#[derive(Parser)]
struct Arguments {
    /// The seeds, as A..B without B, or one seed.
    #[arg(long, value_parser = parse_seeds, default_value = "0..100")]
    seeds: Range<u64>,
    /// Only delay, jitter and spikes: nothing crashes, and nothing is lost.
    #[arg(long)]
    no_faults: bool,
}

/// A batch of this many seeds must go through everything that the simulation is meant to cover.
const COVERING_SEEDS: u64 = 100;

fn main() -> ExitCode {
    let Arguments { seeds, no_faults } = Arguments::parse();
    let (total, options) = (seeds.end - seeds.start, Options { faults: !no_faults, planted: None });
    let (seeds, results) = (Mutex::new(seeds), Mutex::new((0, 0, Tally::default())));
    let next_seed = || seeds.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || {
        while let Some(seed) = next_seed() {
            let result = panic::catch_unwind(|| run(seed, options))
                .unwrap_or_else(|_| Err("it panicked".into()));
            let (passed, failed, tally) =
                &mut *results.lock().unwrap_or_else(PoisonError::into_inner);
            match result {
                Ok(seen) => {
                    *passed += 1;
                    tally.merge(&seen);
                }
                Err(failure) => {
                    *failed += 1;
                    eprintln!("seed {seed} failed: {failure}");
                }
            }
            if (*passed + *failed) % 250 == 0 {
                eprintln!("{} of {total} seeds", *passed + *failed);
            }
        }
    };
    thread::scope(|scope| {
        (0..thread::available_parallelism().map_or(1, usize::from))
            .for_each(|_| drop(scope.spawn(work)));
    });

    let (passed, failed, tally) = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    println!("{tally}{passed} passed, {failed} failed");
    let missing = if total >= COVERING_SEEDS { tally.missing(options.faults) } else { Vec::new() };
    if !missing.is_empty() {
        eprintln!("error: no seed had any {}", missing.join(", "));
    }
    if failed == 0 && missing.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn parse_seeds(text: &str) -> Result<Range<u64>, String> {
    let number =
        |text: &str| text.parse::<u64>().map_err(|_| format!("{text:?} is no whole number"));
    let seeds = match text.split_once("..") {
        Some((start, end)) => number(start)?..number(end)?,
        None => number(text).map(|seed| seed..seed.saturating_add(1))?,
    };
    if seeds.is_empty() { Err("the range holds no seed".into()) } else { Ok(seeds) }
}
