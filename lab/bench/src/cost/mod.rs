//! What players, NPCs and sleepers cost on `bazaar` and `plaza`, beside other servers.

mod audit;
mod crowd;
mod gateways;
mod peers;
pub mod report;
pub mod rows;
mod runs;
mod series;
mod socket;
pub mod square;
mod world;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    rc::Rc,
    sync::Mutex,
    thread,
    time::Duration,
};

use clap::{Args, value_parser};
use gamegrid_lab_report::machine;
use tempfile::TempDir;

use self::{
    machine::{Cores, On},
    rows::Row,
    runs::Run,
    series::{Sample, Series},
    square::Square,
    world::Remains,
};
use crate::attempt;

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Costs")]
pub struct Flags {
    /// How often each figure is measured
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = value_parser!(u32).range(1..=20))]
    trials: u32,
    /// The length of a trial. A multiple of 5 holds the same number of checkpoints each time
    #[arg(long, value_name = "S", default_value_t = 5)]
    #[arg(value_parser = value_parser!(u64).range(5..=60))]
    seconds: u64,
    /// How many NPCs one core gets. Two nodes get 1.7 times as many
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    #[arg(value_parser = value_parser!(u32).range(1_000..=1_000_000))]
    npcs: u32,
    /// For tuning: one trial, with no peers and no verify
    #[arg(long, conflicts_with = "trials")]
    quick: bool,
}

#[derive(Default)]
pub struct Results {
    samples: BTreeMap<Run, Vec<Sample>>,
    failed: BTreeSet<Run>,
}

/// What all runs share.
pub struct Bench {
    /// It holds the games.
    folder: PathBuf,
    cores: Cores,
    trials: u32,
    window: Duration,
    npcs: u32,
    /// By the numbers of NPCs and sleepers.
    sown: RefCell<BTreeMap<(u32, u32), Rc<TempDir>>>,
}

/// A run that fails has printed why, and does not keep the others from theirs.
pub fn measure(rows: &[&Row], flags: &Flags, folder: PathBuf) -> Result<Results, String> {
    let mut runs: BTreeSet<_> = rows.iter().flat_map(|row| row.runs).copied().collect();
    runs.retain(|run| !(flags.quick && matches!(run, Run::Peer(..))));
    for run in &runs {
        if let Run::Peer(peer, ..) = run
            && !peer.needs().exists()
        {
            let path = peer.needs();
            return Err(format!("there is no {}\nhelp: run `cargo xtask bench`", path.display()));
        }
    }
    let open_files = rlimit::increase_nofile_limit(OPEN_FILES).unwrap_or(0);
    if open_files < OPEN_FILES {
        return Err(format!(
            "a process may open only {open_files} files\nhelp: run `ulimit -n {OPEN_FILES}` as root"
        ));
    }
    let bench = Bench {
        folder,
        cores: Cores::find()?,
        trials: if flags.quick { 1 } else { flags.trials },
        window: Duration::from_secs(flags.seconds),
        npcs: flags.npcs,
        sown: RefCell::default(),
    };

    let (long, short): (Vec<Run>, Vec<Run>) = runs.iter().partition(|run| run.holds_all_trials());
    let (mut results, mut ended) = (Results::default(), Vec::new());
    let round = |round| short.iter().filter(move |run| round == 0 || run.is_repeated());
    for &run in (0..bench.trials).flat_map(round).chain(&long) {
        bench.cores.enter(On::Clients);
        let Some((samples, remains)) = attempt(&run.to_string(), || run.perform(&bench)) else {
            results.failed.insert(run);
            continue;
        };
        for sample in &samples {
            let figures = sample.iter().map(|(name, value)| format!("{name} {value:.1}"));
            eprintln!("  {}", figures.collect::<Vec<_>>().join(", "));
        }
        let all = results.samples.entry(run).or_default();
        ended.extend(remains.filter(|_| !flags.quick).map(|remains| (run, all.len(), remains)));
        all.extend(samples);
    }
    bench.cores.enter(On::Any);
    Ok(verify(results, ended))
}

impl Results {
    pub fn has_failures(&self) -> bool {
        !self.failed.is_empty()
    }

    fn series(&self, run: Run, figure: &str) -> Series {
        let samples = self.samples.get(&run).into_iter().flatten();
        Series(samples.filter_map(|sample| sample.get(figure).copied()).collect())
    }
}

impl Bench {
    fn sown(&self, square: Square) -> Rc<TempDir> {
        let mut sown = self.sown.borrow_mut();
        sown.entry((square.npcs, square.sleepers))
            .or_insert_with(|| square.sow(self).0.into())
            .clone()
    }
}

const OPEN_FILES: u64 = 8_192;

/// After all measuring, so that both cores can do it. The largest worlds go first.
fn verify(results: Results, mut ended: Vec<(Run, usize, Remains)>) -> Results {
    ended.sort_by_key(|(_, _, remains)| remains.entities());
    let (ended, results) = (Mutex::new(ended), Mutex::new(results));
    let next = || ended.lock().expect("no holder panics").pop();
    let work = || {
        while let Some((run, trial, remains)) = next() {
            let checks = attempt(&format!("verify: {run}"), || remains.verify());
            let mut results = results.lock().expect("no holder panics");
            match checks {
                Some(checks) => results.samples.entry(run).or_default()[trial].extend(checks),
                None => _ = results.failed.insert(run),
            }
        }
    };
    thread::scope(|scope| {
        scope.spawn(work);
        work();
    });
    results.into_inner().expect("no holder panics")
}
