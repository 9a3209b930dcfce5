//! What a player costs a server on each transport.

use std::{path::Path, thread::sleep, time::Duration};

use anyhow::{Error, Result, ensure};
use gamegrid_cluster::{Program, Signal, free_port, number};
use gamegrid_lab_report::machine::{Cores, On, Usage};
use tempfile::TempDir;

use crate::path::{self, Namespace};

/// The clients' core must also relay all of their packets.
pub const PLAYERS: u64 = 300;
/// Each of them then sees about 50 others.
const SIDE_METRES: &str = "191";
/// For every player's move.
const SETTLING: Duration = Duration::from_secs(4);
const WINDOW: Duration = Duration::from_secs(4);

/// The CPU of a whole `dev`, in µs for each player and tick. It has one core, and the bots the other.
/// They play over the delayed path, without loss, or else over loopback.
pub fn measure(game: &Path, has_datagrams: bool, path: Option<&[Namespace; 2]>) -> Result<f64> {
    let (cores, data) = (Cores::find().map_err(Error::msg)?, TempDir::new()?);
    let start = |side: usize, line: String| {
        let (program, line) = match path {
            Some(both) => {
                ("ip".as_ref(), format!("netns exec {} {} {line}", both[side].name, game.display()))
            }
            None => (game, line),
        };
        Program::new(program)
            .with("PLAZA_SIDE", SIDE_METRES)
            .with("BAZAAR_SIDE", SIDE_METRES)
            .start(&line)
    };
    let address =
        format!("{}:{}", path.map_or("127.0.0.1".into(), |_| path::address(0)), free_port());
    let (data, flag) = (data.path().display(), if has_datagrams { "--webtransport" } else { "" });
    let line = format!("dev --nodes 1 --data {data} --listen {address} --admin 127.0.0.1:0 {flag}");
    let mut dev = cores.start(On::Server, || start(0, line));
    let mut bots = start(1, format!("bots --json --count {PLAYERS} --url ws://{address}"));
    cores.enter(On::Any);
    bots.wait_for("all were in", |bots| bots.log().contains("bots are in").then_some(()));
    sleep(SETTLING);
    let before = Usage::of(dev.id());
    sleep(WINDOW);
    let after = Usage::of(dev.id());
    let report = bots.end_with(Signal::INT).json();
    dev.end_with(Signal::TERM).success();
    let rate = report["updates_per_second"].as_f64().unwrap_or_default();
    let is_as_asked = number(&report, "/webtransport") == if has_datagrams { PLAYERS } else { 0 };
    ensure!(
        is_as_asked && rate > 19.5 && number(&report, "/resumes") == 0,
        "the bots say {report}"
    );
    let ticks = (after.at - before.at).as_secs_f64() * 20.0;
    Ok((after.cpu_seconds - before.cpu_seconds) * 1e6 / ticks / PLAYERS as f64)
}
