//! The world that every arm divides, and the server that every arm gets.

use gamegrid_partition::{CellRect, Settings};

pub const SIDE: usize = 48;
pub const CELLS: usize = SIDE * SIDE;
pub const BOUNDS: CellRect = CellRect { x0: 0, y0: 0, x1: SIDE as i32, y1: SIDE as i32 };

/// The players that fill a server's whole tick.
pub const CAPACITY: u32 = 250;
/// The players at which every arm acts: the share of a tick at which the coordinator splits.
pub const THRESHOLD: u32 = 150;

pub type Cell = usize;
pub type Server = usize;
/// The server of each cell.
pub type Layout = Vec<Server>;

/// The coordinator's defaults. The rivals take their thresholds and waits from here too.
pub fn settings() -> Settings {
    Settings::new(THRESHOLD.into(), 1)
}

pub fn position(cell: Cell) -> (i32, i32) {
    ((cell % SIDE) as i32, (cell / SIDE) as i32)
}

pub fn cells_in(rect: CellRect) -> impl Iterator<Item = Cell> {
    (rect.y0..rect.y1)
        .flat_map(move |y| (rect.x0..rect.x1).map(move |x| y as usize * SIDE + x as usize))
}

/// For each cell, the cells that touch it by a side or a corner.
pub fn neighbors() -> &'static [Vec<Cell>] {
    static TABLE: std::sync::LazyLock<Vec<Vec<Cell>>> = std::sync::LazyLock::new(|| {
        let around = |cell| {
            let (x, y) = position(cell);
            let (x1, y1) = ((x + 2).min(BOUNDS.x1), (y + 2).min(BOUNDS.y1));
            let block = CellRect { x0: (x - 1).max(0), y0: (y - 1).max(0), x1, y1 };
            cells_in(block).filter(|&other| other != cell).collect()
        };
        (0..CELLS).map(around).collect()
    });
    &TABLE
}

/// The players on each server, by its number.
pub fn loads(layout: &Layout, players: &[u32]) -> Vec<u32> {
    let mut loads = Vec::new();
    for (&server, &count) in layout.iter().zip(players) {
        if server >= loads.len() {
            loads.resize(server + 1, 0);
        }
        loads[server] += count;
    }
    loads
}

/// The servers that own a cell, ascending.
pub fn servers(layout: &Layout) -> Vec<Server> {
    let cells = loads(layout, &[1; CELLS]);
    (0..cells.len()).filter(|&server| cells[server] > 0).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lab_runs_the_coordinators_defaults() {
        let defaults = gamegrid_coordinator::Settings::default();
        let share = defaults.split_load / defaults.overload_load;
        assert_eq!(f64::from(THRESHOLD), share * f64::from(CAPACITY));
        let by_players = gamegrid_coordinator::Settings { split_at: Some(THRESHOLD), ..defaults };
        assert_eq!(
            settings(),
            by_players.planner_settings(&gamegrid_world::Rules::new("lab", 1, 1))
        );
    }
}
