//! Times single parts of the engine. They share one program, so that a build links only one.

mod append_time;
mod desk;
mod planning_time;
mod update_cost;

use clap::{Parser, value_parser};

#[derive(Parser)]
#[command(bin_name = "cargo xtask lab")]
enum Measurement {
    /// Times the appends of an idle zone, in memory, on SQLite and on PostgreSQL
    AppendTime,
    /// Times `admin list` and `admin export` over many parked characters, with their peak memory
    Desk {
        /// How many there are in the second row. The first has a tenth
        #[arg(default_value_t = 100_000, value_parser = value_parser!(u32).range(100..))]
        characters: u32,
        /// The game's program
        #[arg(long, value_name = "FILE", default_value = "target/release/realm")]
        program: String,
        /// Also replace the table in docs/support.md
        #[arg(long)]
        write_docs: bool,
    },
    /// Times one call of the partition planner on 1,024 zones
    PlanningTime,
    /// Times what a gateway spends on a client in a tick, without sockets
    UpdateCost {
        /// How many players walk
        #[arg(default_value_t = 3_000, value_parser = value_parser!(u32).range(100..=100_000))]
        players: u32,
    },
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    match Measurement::parse() {
        Measurement::AppendTime => append_time::run()?,
        Measurement::Desk { characters, program, write_docs } => {
            desk::run(&program, characters, write_docs)?
        }
        Measurement::PlanningTime => planning_time::run(),
        Measurement::UpdateCost { players } => update_cost::run(players),
    }
    Ok(())
}
