//! Shows how the work of a zone changes as the world grows, and what one PostgreSQL takes.

mod database;
mod simulated;

use anyhow::Result;
use clap::{Parser, ValueEnum, value_parser};
use gamegrid_lab_report::{markdown, short, write_docs};
use serde_json::{Map, Value, json};

/// Runs ever larger worlds of one density in the simulation, and loads a real PostgreSQL.
#[derive(Parser)]
#[command(bin_name = "cargo xtask lab scale")]
struct Flags {
    /// Which part to run [default: both]
    part: Option<Part>,
    /// The zones of the largest world. The worlds have 4, 16, 64 zones and so on
    #[arg(long, value_name = "N", default_value_t = 256)]
    #[arg(value_parser = value_parser!(u32).range(4..=1_024))]
    zones: u32,
    /// The percentage of the entities that move. The others sleep
    #[arg(long, value_name = "PERCENT", default_value_t = 10)]
    #[arg(value_parser = value_parser!(u32).range(1..=100))]
    moving: u32,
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
    Postgres,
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
    if flags.part != Some(Part::Postgres) {
        let columns = sizes.clone().map(|zones| simulated::run(zones, flags.moving));
        parts.push(("simulation", columns.collect::<Result<Vec<_>>>()?));
    }
    if flags.part != Some(Part::Simulation) {
        let loads = sizes.map(|zones| (zones, 0)).chain([4, 32].map(|zones| (zones, 3_000)));
        let columns = loads.map(|(zones, players)| database::run(zones, players));
        parts.push(("postgres", columns.collect::<Result<_>>()?));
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
