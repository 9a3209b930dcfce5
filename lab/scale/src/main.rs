//! Shows how the work of a zone changes as the world grows, and what one PostgreSQL takes.

mod database;
mod live;
mod postal;
mod regions;
mod release;
mod simulated;

use anyhow::Result;
use clap::{Parser, ValueEnum, value_parser};
use gamegrid_lab_report::{markdown, short, write_docs};
use serde_json::{Map, Value, json};

/// Runs ever larger worlds of one density in the simulation, and loads a real PostgreSQL.
#[derive(Parser)]
#[command(bin_name = "cargo xtask lab scale")]
struct Flags {
    /// Which part to run [default: all]
    part: Option<Part>,
    /// The zones of the largest world. The worlds have 4, 16, 64 zones and so on
    #[arg(long, value_name = "N", default_value_t = 256)]
    #[arg(value_parser = value_parser!(u32).range(4..=1_024))]
    zones: u32,
    /// The percentage of the entities that move. The others sleep
    #[arg(long, value_name = "PERCENT", default_value_t = 10)]
    #[arg(value_parser = value_parser!(u32).range(1..=100))]
    moving: u32,
    /// The keys that get a gift, and the letters that flood one key
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    #[arg(value_parser = value_parser!(u64).range(1_000..=1_000_000))]
    letters: u64,
    /// The sleepers in the first checkpoint
    #[arg(long, value_name = "N", default_value_t = 1_000_000)]
    #[arg(value_parser = value_parser!(u64).range(1_000..=1_000_000))]
    sleepers: u64,
    /// For how long the snapshot is held
    #[arg(long, value_name = "SECONDS", default_value_t = 270)]
    #[arg(value_parser = value_parser!(u64).range(6..=3_600))]
    hold: u64,
    /// Print one JSON object in place of the Markdown tables
    #[arg(long)]
    json: bool,
    /// Also replace the tables in docs/scale.md
    #[arg(long)]
    write_docs: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    Simulation,
    Gateways,
    Postgres,
    Release,
    Latency,
    Mail,
    Snapshot,
    Checkpoint,
}

/// One run: a column of its table.
struct Column {
    workload: &'static str,
    arm: String,
    /// Each with its key in the JSON, and its title in the table.
    measures: Vec<(&'static str, &'static str, f64)>,
}

fn main() -> Result<()> {
    let flags = Flags::parse();
    let sizes = (1..).map(|power| 4_u32.pow(power)).take_while(|&zones| zones <= flags.zones);
    let mut parts = Vec::new();
    let runs = |part| flags.part.is_none_or(|chosen| chosen == part);
    if runs(Part::Simulation) {
        let columns = sizes.clone().map(|zones| simulated::run(zones, flags.moving));
        parts.push(("simulation", columns.collect::<Result<Vec<_>>>()?));
    }
    if runs(Part::Gateways) {
        let arms = [
            (4, 3_000, false),
            (16, 12_000, false),
            (4, 3_000, true),
            (16, 12_000, true),
            (64, 50_000, true),
        ];
        let arms = arms.into_iter().filter(|(gateways, ..)| *gateways <= flags.zones);
        let columns =
            arms.map(|(gateways, players, regions)| regions::run(gateways, players, regions));
        parts.push(("gateways", columns.collect::<Result<_>>()?));
    }
    if runs(Part::Postgres) {
        let loads = sizes.map(|zones| (zones, 0)).chain([4, 32].map(|zones| (zones, 3_000)));
        let columns = loads.map(|(zones, players)| database::run(zones, players));
        parts.push(("postgres", columns.collect::<Result<_>>()?));
    }
    if runs(Part::Release) {
        parts.push(("release", [1, 4, 16].into_iter().map(release::run).collect::<Result<_>>()?));
    }
    if runs(Part::Latency) {
        parts.push(("latency", [0, 5, 20].into_iter().map(live::latency).collect::<Result<_>>()?));
    }
    if runs(Part::Mail) {
        parts.push(("mail", live::mail(flags.letters)?));
    }
    if runs(Part::Snapshot) {
        parts.push(("snapshot", live::snapshot(flags.hold)?));
    }
    if runs(Part::Checkpoint) {
        parts.push(("checkpoint", vec![live::checkpoint(flags.sleepers)?]));
    }

    let tables: Vec<_> = parts.iter().map(|(name, columns)| (*name, table(columns))).collect();
    if flags.json {
        let rows = parts.iter().flat_map(|(_, columns)| columns).map(json_row);
        println!("{}", json!({ "rows": rows.collect::<Value>() }));
    } else {
        tables.iter().for_each(|(_, table)| println!("{table}"));
    }
    if flags.write_docs { write_docs("scale.md", &tables, &[]) } else { Ok(()) }
}

fn table(columns: &[Column]) -> String {
    let arms = columns.iter().map(|column| column.arm.clone());
    let mut text = markdown::header([String::new()].into_iter().chain(arms).collect());
    for (index, (_, title, _)) in columns[0].measures.iter().enumerate() {
        let cells = columns.iter().map(|column| short(column.measures[index].2));
        text += &markdown::row([title.to_string()].into_iter().chain(cells).collect());
    }
    text
}

fn json_row(Column { workload, arm, measures }: &Column) -> Value {
    let names = [("workload", json!(workload)), ("arm", json!(arm))];
    let measures = measures.iter().map(|&(key, _, value)| (key, json!(value)));
    let fields = names.into_iter().chain(measures).map(|(key, value)| (key.to_owned(), value));
    fields.collect::<Map<_, _>>().into()
}
