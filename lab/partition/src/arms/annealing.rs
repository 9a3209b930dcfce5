//! Simulated annealing from the present layout, on border traffic, excess load and players moved.

use fastrand::Rng;

use super::microcell::{Job, TRAFFIC_PER_PLAYER};
use crate::grid::{self, CELLS, Cell, Layout, Server};

pub fn anneal(job: &Job, random: &mut Rng) -> Layout {
    let home = job.ranked_layout();
    let mut layout = resized(job, home.clone());
    let mut loads = grid::loads(&layout, job.players);
    let neighbors = grid::neighbors();
    let excess = |load: u32| EXCESS_COST * (f64::from(load) - job.fill).max(0.0).powi(2);
    for sweep in 0..SWEEPS {
        let temperature = START_TEMPERATURE * COOLING.powi(sweep);
        for _ in 0..CELLS {
            let cell = random.usize(..CELLS);
            let around = &neighbors[cell];
            let (from, to) = (layout[cell], layout[around[random.usize(..around.len())]]);
            if from == to {
                continue;
            }
            let players = job.players[cell];
            let cost = |server: Server| {
                let parted = around.iter().filter(|&&other| layout[other] != server);
                let moved = if server == home[cell] { 0 } else { MOVE_COST * players };
                f64::from(moved + parted.map(|&other| job.traffic(cell, other)).sum::<u32>())
            };
            let before = cost(from) + excess(loads[from]) + excess(loads[to]);
            let after = cost(to) + excess(loads[from] - players) + excess(loads[to] + players);
            if after <= before || random.f64() < ((before - after) / temperature).exp() {
                layout[cell] = to;
                loads[from] -= players;
                loads[to] += players;
            }
        }
    }
    layout
}

const SWEEPS: i32 = 16;
const START_TEMPERATURE: f64 = 4.0 * TRAFFIC_PER_PLAYER as f64;
const COOLING: f64 = 0.75;
const EXCESS_COST: f64 = 0.5 * TRAFFIC_PER_PLAYER as f64;
const MOVE_COST: u32 = TRAFFIC_PER_PLAYER;

/// Dissolves the lightest servers into their neighbors, or halves the heaviest.
fn resized(job: &Job, mut layout: Layout) -> Layout {
    let present = grid::servers(&layout).len();
    while layout.iter().any(|&server| server >= job.servers) {
        let before = layout.clone();
        for cell in (0..CELLS).filter(|&cell| before[cell] >= job.servers) {
            let staying = grid::neighbors()[cell].iter().find(|&&it| before[it] < job.servers);
            layout[cell] = staying.map_or(before[cell], |&other| before[other]);
        }
    }
    for fresh in present..job.servers {
        halve_heaviest(job, &mut layout, fresh);
    }
    layout
}

fn halve_heaviest(job: &Job, layout: &mut Layout, fresh: Server) {
    let loads = grid::loads(layout, job.players);
    let heaviest = (0..loads.len()).max_by_key(|&server| loads[server]).unwrap_or(0);
    let mut cells: Vec<Cell> = (0..CELLS).filter(|&cell| layout[cell] == heaviest).collect();
    let extent = |along: fn(Cell) -> i32| {
        let coordinates = || cells.iter().map(|&cell| along(cell));
        coordinates().max().unwrap_or(0) - coordinates().min().unwrap_or(0)
    };
    if extent(|cell| grid::position(cell).0) > extent(|cell| grid::position(cell).1) {
        cells.sort_by_key(|&cell| grid::position(cell));
    }
    let mut given = 0;
    for cell in cells {
        if 2 * given >= loads[heaviest] {
            break;
        }
        given += job.players[cell];
        layout[cell] = fresh;
    }
}
