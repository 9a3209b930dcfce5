//! Compares WebTransport with WebSocket: what loss does to a player, and what a player costs.

mod cost;
mod path;
mod probes;

use std::{env, process::Command, time::Duration};

use anyhow::{Error, Result, ensure};
use clap::{Parser, ValueEnum, value_parser};
use gamegrid_cluster::{Program, Signal};
use gamegrid_lab_report::{
    Spread,
    machine::{Cores, On},
    markdown, short,
    svg::{self, Line},
    write_docs,
};
use serde_json::json;
use tempfile::TempDir;

use crate::{
    path::{LOSS_PERCENTS, Namespace},
    probes::Figures,
};

/// Plays plaza over both transports at once, between two network namespaces. It needs root.
#[derive(Parser)]
#[command(bin_name = "cargo xtask lab loss")]
struct Flags {
    /// Which part to run [default: both]
    part: Option<Part>,
    /// For how long the delays are measured
    #[arg(long, value_name = "S", default_value_t = 60)]
    #[arg(value_parser = value_parser!(u64).range(5..=600))]
    seconds: u64,
    /// How often each cost is measured
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = value_parser!(u32).range(1..=20))]
    trials: u32,
    /// How many bots a cost is measured with. Their core must also relay all of their packets
    #[arg(long, value_name = "N", default_value_t = 300)]
    #[arg(value_parser = value_parser!(u64).range(10..=2_000))]
    bots: u64,
    /// Print one JSON object in place of the Markdown tables
    #[arg(long)]
    json: bool,
    /// Also replace the tables and the plot of docs/webtransport.md
    #[arg(long)]
    write_docs: bool,
    /// Be the clients, in their namespace
    #[arg(long, hide = true)]
    probe: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    Delays,
    Cpu,
}

/// The server has a namespace to itself.
const PORT: u16 = 7777;
const TRANSPORTS: [(bool, &str, &str); 2] =
    [(false, "WebSocket", svg::ORANGE), (true, "WebTransport", svg::BLUE)];
type Measure = (&'static str, fn(&Figures) -> [f64; 2]);
const MEASURES: [Measure; 3] = [
    ("Age of a position", |it| it.age),
    ("An input, until it is applied", |it| it.input_delay),
    ("An input, until that is seen", |it| it.input_echo),
];

fn main() -> Result<()> {
    let flags = Flags::parse();
    ensure!(cfg!(feature = "webtransport"), "it was built without the feature `webtransport`");
    if flags.probe {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let figures = runtime.block_on(probes::run(PORT, Duration::from_secs(flags.seconds)))?;
        println!("{}", json!(figures));
        return Ok(());
    }
    let (mut tables, mut plots, mut all) = (Vec::new(), Vec::new(), json!({}));
    let (folder, cores) = (TempDir::new()?, Cores::find().map_err(Error::msg)?);
    let path = cores.start(On::Clients, || path::connect(folder.path()))?;
    cores.enter(On::Any);
    if flags.part != Some(Part::Cpu) {
        let figures = delays(flags.seconds, &path)?;
        tables.push(("delays", delay_table(&figures)));
        plots.push(("loss", plot(&figures)));
        all["delays"] = json!(figures);
    }
    if flags.part != Some(Part::Delays) {
        let titles = [
            "CPU for a player and tick",
            "Round trip",
            "WebSocket, µs",
            "WebTransport, µs",
            "Times",
        ];
        let mut table = markdown::header(titles.map(String::from).into());
        for (game, is_far) in
            [("plaza", true), ("bazaar", true), ("plaza", false), ("bazaar", false)]
        {
            let program = env::current_exe()?.with_file_name(game);
            let measure =
                |has_datagrams| cost::measure(&program, flags.bots, has_datagrams, &path, is_far);
            let pairs = (0..flags.trials).map(|_| Ok([measure(false)?, measure(true)?]));
            let pairs = pairs.collect::<Result<Vec<_>>>()?;
            let cell =
                |of: fn(&[f64; 2]) -> f64| Spread::of(&Vec::from_iter(pairs.iter().map(of))).cell();
            let (name, trip) = (
                format!("{} bots of `{game}`", flags.bots),
                if is_far { "100 ms" } else { "Loopback" },
            );
            table += &markdown::row(vec![
                name,
                trip.into(),
                cell(|it| it[0]),
                cell(|it| it[1]),
                cell(|it| it[1] / it[0]),
            ]);
            all["cpu_micros"][game][trip] = json!(pairs);
        }
        tables.push(("cpu", table));
    }
    match flags.json {
        true => println!("{all}"),
        false => tables.iter().for_each(|(_, table)| println!("{table}")),
    }
    if flags.write_docs { write_docs("webtransport.md", &tables, &plots) } else { Ok(()) }
}

fn delays(seconds: u64, [server, clients]: &[Namespace; 2]) -> Result<Vec<Figures>> {
    let (folder, own) = (TempDir::new()?, env::current_exe()?);
    let (plaza, data) = (own.with_file_name("plaza"), folder.path().join("world"));
    // The square's diagonal is shorter than the view radius.
    let mut dev = Program::new("ip").with("PLAZA_SIDE", "35").start(&format!(
        "netns exec {} {} dev --nodes 1 --webtransport --listen 0.0.0.0:{PORT} --data {}",
        server.name,
        plaza.display(),
        data.display()
    ));
    dev.wait_for("it printed its addresses", |dev| dev.output().contains("://").then_some(()));
    let mut probe = Command::new("timeout");
    probe.args([&(seconds + 120).to_string(), "ip", "netns", "exec", &clients.name]).arg(&own);
    let ended = probe.args(["--probe", "--seconds", &seconds.to_string()]).output()?;
    ensure!(
        ended.status.success(),
        "the clients failed: {}",
        String::from_utf8_lossy(&ended.stderr)
    );
    dev.end_with(Signal::TERM).success();
    Ok(serde_json::from_slice(&ended.stdout)?)
}

/// In the order of the losses.
fn arm(figures: &[Figures], has_datagrams: bool) -> impl Iterator<Item = &Figures> {
    figures.iter().filter(move |it| it.has_datagrams == has_datagrams)
}

fn delay_table(figures: &[Figures]) -> String {
    let losses = LOSS_PERCENTS.map(|loss| format!("{loss}% loss"));
    let mut table = markdown::header(
        [&["Median / 99th percentile, ms".into(), String::new()], &losses[..]].concat(),
    );
    let mut row = |name: &str, side: &str, cells: Vec<String>| {
        table += &markdown::row([vec![name.into(), side.into()], cells].concat());
    };
    for (name, measure) in MEASURES {
        for (has_datagrams, transport, _) in TRANSPORTS {
            let cells = arm(figures, has_datagrams)
                .map(|it| measure(it).map(|ms| short(ms.round())).join(" / "));
            row(if has_datagrams { "" } else { name }, transport, cells.collect());
        }
        let pairs = arm(figures, true).zip(arm(figures, false));
        let ratios = pairs.map(|(with, without)| short(measure(with)[1] / measure(without)[1]));
        row("", "Ratio of the 99th", ratios.collect());
    }
    let pairs = arm(figures, false).zip(arm(figures, true));
    row(
        "Connections that broke",
        "WebSocket, WebTransport",
        pairs.map(|(a, b)| format!("{}, {}", a.resumes, b.resumes)).collect(),
    );
    table
}

fn plot(figures: &[Figures]) -> String {
    let panels = MEASURES.map(|(name, measure)| {
        let lines = TRANSPORTS.map(|(has_datagrams, name, color)| {
            let spreads = arm(figures, has_datagrams).map(|it| Spread::of(&measure(it)[1..]));
            Line { name, color, spreads: spreads.collect() }
        });
        (format!("{name}, ms"), lines.into())
    });
    let title = "The 99th percentiles at a round trip of 100 ms";
    svg::line_chart(title, "Loss in each direction, %", &LOSS_PERCENTS.map(f64::from), &panels)
}
