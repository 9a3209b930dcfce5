//! Plays `realm` faster than real time, and then times the commands that read its past.

mod players;
mod world;

use std::{
    env,
    process::{Command, ExitCode},
    time::Instant,
};

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use gamegrid_lab_report::{markdown, short, write_docs};
use gamegrid_realm::Realm;
use serde_json::Value;

#[derive(Parser)]
#[command(bin_name = "cargo xtask lab past")]
struct Flags {
    /// How many play
    #[arg(long, default_value_t = 500, value_parser = value_parser!(u32).range(2..=10_000))]
    players: u32,
    /// For how long, by the world's clock. The default passes the default retention
    #[arg(long, default_value_t = 3_660, value_parser = value_parser!(u64).range(30..=86_400))]
    seconds: u64,
    /// Also replace the table in docs/past.md
    #[arg(long)]
    write_docs: bool,
}

/// With this variable the program is `realm` itself, so each command is timed as a whole process.
const AS_GAME: &str = "LAB_PAST_AS_GAME";
const INSPECTIONS: u64 = 20;

fn main() -> Result<ExitCode> {
    if env::var_os(AS_GAME).is_some() {
        return Ok(gamegrid::main::<Realm>());
    }
    let (flags, folder) = (Flags::parse(), tempfile::tempdir()?);
    let path = |name| folder.path().join(name).to_string_lossy().into_owned();
    let played = world::play(&path("world"), flags.players, flags.seconds)?;
    let (first, last) = (played.kept.first, played.kept.last);
    let run = |line: String| -> Result<(f64, String)> {
        let mut command = Command::new(env::current_exe()?);
        command.env(AS_GAME, "1").args(line.split(' ')).args(["--json", "--store", &path("world")]);
        let (began, output) = (Instant::now(), command.output()?);
        ensure!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        Ok((began.elapsed().as_secs_f64(), String::from_utf8(output.stdout)?))
    };

    let (mut live, mut parked) = (Vec::new(), Vec::new());
    for index in 0..INSPECTIONS {
        // The last tick that does not end at a checkpoint takes the longest replay.
        let tick = (first + (last - first) * index / INSPECTIONS) / 100 * 100 + 98;
        for name in [players::name(index as u32 % flags.players), players::ABSENTEE.into()] {
            let (seconds, json) = run(format!("inspect {name} --tick {}", tick.min(last)))?;
            let is_live = serde_json::from_str::<Value>(&json)?["status"] == "live";
            if is_live { &mut live } else { &mut parked }.push(seconds);
        }
    }
    ensure!(!live.is_empty() && !parked.is_empty(), "no player was live, or none was parked");
    let slowest = |times: &[f64]| times.iter().copied().fold(0.0, f64::max) * 1e3;
    let minute = last.saturating_sub(1_200).max(first);
    let replay = run(format!("replay {} --ticks {minute}..{last}", players::name(0)))?.0;
    let restore = run(format!("restore --tick {} --into {}", first + 98, path("restored")))?.0;

    let rows = [
        ("Players", f64::from(flags.players)),
        ("Entities at the end", played.entities as f64),
        ("Seconds that the store keeps", (last + 1 - first) as f64 / 20.0),
        ("Size of the store, MB", std::fs::metadata(path("world/world.db"))?.len() as f64 / 1e6),
        ("Slowest `inspect` of a live player, ms", slowest(&live)),
        ("Slowest `inspect` of a parked one, ms", slowest(&parked)),
        ("`replay` of the last minute, s", replay),
        ("`restore` to the oldest ticks, with `verify`, s", restore),
        ("Sampling for `admin top`, % of the zone's time", played.sampling_share * 100.0),
    ];
    let mut table = markdown::header(vec![String::new(), "`realm`, one zone, SQLite".into()]);
    table.extend(rows.map(|(title, value)| markdown::row(vec![title.into(), short(value)])));
    println!("{table}");
    if flags.write_docs {
        write_docs("past.md", &[("past", table)], &[])?;
    }
    Ok(ExitCode::SUCCESS)
}
