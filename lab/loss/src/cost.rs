//! What a player costs a server on each transport.

use std::{path::Path, thread::sleep, time::Duration};

use anyhow::{Error, Result, ensure};
use gamegrid_cluster::{Program, Signal, number};
use gamegrid_lab_report::machine::{Cores, On, Usage};
use tempfile::TempDir;

use crate::{
    PORT,
    path::{self, Namespace},
};

/// Each player then sees about 50 others.
const SPACING_METRES: f64 = 11.0;
/// For every player's move.
const SETTLING: Duration = Duration::from_secs(4);
const WINDOW: Duration = Duration::from_secs(4);

/// The CPU of a whole `dev`, in µs for each player and tick. It has one core, and the bots the other.
/// They play over the `far` path, without loss, or else over loopback.
pub fn measure(
    game: &Path,
    players: u64,
    has_datagrams: bool,
    path: &[Namespace; 2],
    far: bool,
) -> Result<f64> {
    let (cores, data) = (Cores::find().map_err(Error::msg)?, TempDir::new()?);
    let metres = format!("{:.0}", (players as f64).sqrt() * SPACING_METRES);
    let start = |side: usize, line: String| {
        Program::new("ip").with("PLAZA_SIDE", &metres).with("BAZAAR_SIDE", &metres).start(&format!(
            "netns exec {} {} {line}",
            path[side].name,
            game.display()
        ))
    };
    let address = format!("{}:{PORT}", if far { path::address(0) } else { "127.0.0.1".into() });
    let (data, flag) = (data.path().display(), if has_datagrams { "--webtransport" } else { "" });
    let line = format!("dev --nodes 1 --data {data} --listen {address} --admin 127.0.0.1:0 {flag}");
    let mut dev = cores.start(On::Server, || start(0, line));
    let mut bots = start(far.into(), format!("bots --json --count {players} --url ws://{address}"));
    cores.enter(On::Any);
    bots.wait_for("all were in", |bots| bots.log().contains("bots are in").then_some(()));
    sleep(SETTLING);
    let before = Usage::of(dev.id());
    sleep(WINDOW);
    let after = Usage::of(dev.id());
    let report = bots.end_with(Signal::INT).json();
    dev.end_with(Signal::TERM).success();
    let rate = report["updates_per_second"].as_f64().unwrap_or_default();
    let is_as_asked = number(&report, "/webtransport") == if has_datagrams { players } else { 0 };
    ensure!(
        is_as_asked && rate > 19.5 && number(&report, "/resumes") == 0,
        "the bots say {report}"
    );
    let ticks = (after.at - before.at).as_secs_f64() * 20.0;
    Ok((after.cpu_seconds - before.cpu_seconds) * 1e6 / ticks / players as f64)
}
