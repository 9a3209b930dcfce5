//! Times single parts of the engine. They share one program, so that a build links only one.

mod append_time;
mod planning_time;
mod update_cost;

use clap::{Parser, value_parser};

#[derive(Parser)]
#[command(bin_name = "cargo xtask lab")]
enum Measurement {
    /// Times the appends of an idle zone, in memory, on SQLite and on PostgreSQL
    AppendTime,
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
        Measurement::PlanningTime => planning_time::run(),
        Measurement::UpdateCost { players } => update_cost::run(players),
    }
    Ok(())
}
