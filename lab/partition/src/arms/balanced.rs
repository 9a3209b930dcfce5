//! Balanced microcells: even loads, with no regard for which cells touch.

use std::cmp::Reverse;

use super::microcell::Job;
use crate::grid::{self, CELLS, Cell, Layout, Server};

/// Gives each cell, heaviest first, to the lightest server. A tie leaves the cell where it is.
pub fn deal(job: &Job) -> Layout {
    let mut layout = job.ranked_layout();
    let mut loads = vec![0; job.servers];
    for cell in heaviest_first(job.players) {
        let (present, lightest) = (layout[cell], lightest(&loads));
        if job.players[cell] == 0 {
            // Spread evenly, empty land shares out whoever walks into it.
            layout[cell] = cell % job.servers;
        } else if loads.get(present) != Some(&loads[lightest]) {
            layout[cell] = lightest;
        }
        loads[layout[cell]] += job.players[cell];
    }
    layout
}

/// Moves only the cells that take a server above the mean, or whose server is going away.
pub fn level(job: &Job) -> Layout {
    let mut layout = job.ranked_layout();
    let mut loads = grid::loads(&layout, job.players);
    loads.resize(loads.len().max(job.servers), 0);
    let mean = loads.iter().sum::<u32>().div_ceil(job.servers as u32);
    for cell in heaviest_first(job.players) {
        let (players, from, to) =
            (job.players[cell], layout[cell], lightest(&loads[..job.servers]));
        if players == 0 {
            layout[cell] = cell % job.servers;
        } else if from >= job.servers
            || (loads[from] >= mean + players && loads[to] + players <= mean)
        {
            layout[cell] = to;
            loads[from] -= players;
            loads[to] += players;
        }
    }
    layout
}

fn heaviest_first(players: &[u32]) -> Vec<Cell> {
    let mut cells: Vec<Cell> = (0..CELLS).collect();
    cells.sort_by_key(|&cell| Reverse(players[cell]));
    cells
}

fn lightest(loads: &[u32]) -> Server {
    (0..loads.len()).min_by_key(|&server| loads[server]).expect("there is always a server")
}
