//! What a player costs a server on each transport, over loopback.

use std::{path::Path, thread::sleep, time::Duration};

use anyhow::{Error, Result, ensure};
use gamegrid_cluster::{Dev, Program, Signal, number};
use gamegrid_lab_report::machine::{Cores, On, Usage};
use tempfile::TempDir;

pub const PLAYERS: u64 = 500;
/// Each of them then sees about 50 others.
const SIDE_METRES: &str = "255";
/// For every player's move.
const SETTLING: Duration = Duration::from_secs(5);
const WINDOW: Duration = Duration::from_secs(5);

/// The CPU of a whole `dev`, in µs for each player and tick. It has one core, and the bots the other.
pub fn measure(game: &Path, has_datagrams: bool) -> Result<f64> {
    let (cores, data) = (Cores::find().map_err(Error::msg)?, TempDir::new()?);
    let program =
        Program::new(game).with("PLAZA_SIDE", SIDE_METRES).with("BAZAAR_SIDE", SIDE_METRES);
    let flags = if has_datagrams { "--nodes 1 --webtransport" } else { "--nodes 1" };
    let mut dev =
        cores.start(On::Server, || Dev::start(&program, &data.path().display().to_string(), flags));
    let mut bots = dev.bots(&format!("--count {PLAYERS}"));
    cores.enter(On::Any);
    dev.status_when("all bots to be in", |status| number(status, "/players") == PLAYERS);
    sleep(SETTLING);
    let before = Usage::of(dev.process.id());
    sleep(WINDOW);
    let after = Usage::of(dev.process.id());
    let report = bots.end_with(Signal::INT).json();
    dev.process.end_with(Signal::TERM).success();
    let rate = report["updates_per_second"].as_f64().unwrap_or_default();
    let is_as_asked = number(&report, "/webtransport") == if has_datagrams { PLAYERS } else { 0 };
    ensure!(
        is_as_asked && rate > 19.5 && number(&report, "/resumes") == 0,
        "the bots say {report}"
    );
    let ticks = (after.at - before.at).as_secs_f64() * 20.0;
    Ok((after.cpu_seconds - before.cpu_seconds) * 1e6 / ticks / PLAYERS as f64)
}
