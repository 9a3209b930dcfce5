//! Where in a zone the players and the work are, as of its committed ticks.

use std::collections::{BTreeMap, VecDeque};

use gamegrid_contract::control::CellReport;
use gamegrid_world::{Cell, Pos, Rules, RulesExt, Sites, Tick, collections::Map};

use crate::timeline::{Occupant, OwnedChanges};

pub struct Census {
    pub entities: u64,
    pub players: u64,
    /// The players and entities at each of the last committed ticks, oldest first.
    pub recent: VecDeque<(u64, u64)>,
    cell_size: u32,
    sites: Sites,
    players_by_cell: Map<Square, u32>,
    /// Counted work, which fades with each report.
    work_by_cell: Map<Square, f32>,
}

/// A cell through all layers, and whether it stands for the instances whose sites it has.
type Square = (i32, i32, bool);

/// The work of a step, in units of one neighbor read.
const STEP_WORK: f32 = 10.0;
/// What a player adds to that: inputs, mail and a client's view.
const PLAYER_WORK: f32 = 30.0;
/// A prime, so that sampling does not fall in step with a game's timers.
const SAMPLE_TICKS: Tick = 7;
/// More than the reports of healthy zones lie apart.
const RECENT_TICKS: usize = 16;

impl Census {
    pub fn new(rules: &Rules) -> Self {
        Self {
            entities: 0,
            players: 0,
            recent: VecDeque::new(),
            cell_size: rules.cell_size,
            sites: rules.sites(),
            players_by_cell: Map::default(),
            work_by_cell: Map::default(),
        }
    }

    /// Whether the steps of `tick` are counted.
    pub fn samples(tick: Tick) -> bool {
        tick.is_multiple_of(SAMPLE_TICKS)
    }

    /// Takes in a committed tick.
    pub fn note(&mut self, changes: &OwnedChanges) {
        changes.replaced.iter().for_each(|&[before, after]| self.replace(before, after));
        if self.recent.len() == RECENT_TICKS {
            self.recent.pop_front();
        }
        self.recent.push_back((self.players, self.entities));
        for &(Occupant { pos, is_player }, neighbors) in &changes.steps {
            let player = if is_player { PLAYER_WORK } else { 0.0 };
            *self.work_by_cell.entry(self.cell(pos)).or_default() +=
                STEP_WORK + player + f32::from(neighbors);
        }
    }

    fn replace(&mut self, before: Option<Occupant>, after: Option<Occupant>) {
        self.entities = self.entities + u64::from(after.is_some()) - u64::from(before.is_some());
        let [before, after] = [before, after]
            .map(|entity| entity.filter(|each| each.is_player).map(|each| self.cell(each.pos)));
        if before == after {
            return;
        }
        if let Some(cell) = before {
            self.players -= 1;
            let count = self.players_by_cell.entry(cell).or_default();
            *count -= 1;
            if *count == 0 {
                self.players_by_cell.remove(&cell);
            }
        }
        if let Some(cell) = after {
            self.players += 1;
            *self.players_by_cell.entry(cell).or_default() += 1;
        }
    }

    /// Shares the zone's measured `load` among its cells by their counted work.
    pub fn report(&mut self, load: f64) -> Vec<CellReport> {
        let total: f32 = self.work_by_cell.values().sum();
        let mut cells = BTreeMap::new();
        let empty = |(x, y, in_instances)| CellReport { x, y, players: 0, load: 0.0, in_instances };
        for (&square, &work) in &self.work_by_cell {
            cells.insert(square, CellReport { load: load as f32 * work / total, ..empty(square) });
        }
        for (&square, &players) in &self.players_by_cell {
            cells.entry(square).or_insert(empty(square)).players = players;
        }
        self.work_by_cell.retain(|_, work| {
            *work /= 2.0;
            *work >= 1.0
        });
        cells.into_values().collect()
    }

    #[inline]
    fn cell(&self, pos: Pos) -> Square {
        let Cell { x, y, .. } = Cell::of(self.sites.of(pos), self.cell_size);
        (x, y, self.sites.is_instance(pos.layer))
    }
}
