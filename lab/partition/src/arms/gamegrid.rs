//! The production planner, with the coordinator's rule for placing zones.

use gamegrid_partition::{CellLoad, DryRun, Settings};

use super::Balancer;
use crate::grid::{self, BOUNDS, CELLS, Layout};

pub struct Gamegrid(DryRun);

impl Gamegrid {
    pub fn new(settings: Settings) -> Self {
        Self(DryRun::new(BOUNDS, settings))
    }
}

impl Balancer for Gamegrid {
    fn decide(&mut self, now_ms: u64, _: &Layout, players: &[u32], ready: usize) -> Option<Layout> {
        self.0.slots = ready;
        let cells = (0..CELLS).filter(|&cell| players[cell] > 0).map(|cell| {
            let (x, y) = grid::position(cell);
            CellLoad::new(x, y, players[cell].into())
        });
        self.0.step(now_ms, cells)?;
        let mut layout = vec![0; CELLS];
        for (rect, server) in self.0.zones() {
            grid::cells_in(rect).for_each(|cell| layout[cell] = server);
        }
        Some(layout)
    }

    fn servers_wanted(&self) -> usize {
        self.0.slots_wanted
    }
}
