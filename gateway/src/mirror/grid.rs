//! The cells that clients watch, and what is in them.

use bytes::Bytes;
use gamegrid_contract::Micros;
use gamegrid_world::{Cell, Pos, Rect, Rules, RulesExt, collections::Map};
use slab::Slab;

#[derive(Debug)]
pub struct Grid {
    cell_size: u32,
    bounds: Rect,
    slots: Map<Cell, u32>,
    squares: Slab<Square>,
    /// The squares that hold emits.
    emitting: Vec<u32>,
    pub last_emit: u64,
    /// The latest `stirred_in` of any square.
    pub stirred_in: u64,
    /// The subscribed cells have changed.
    pub changed: bool,
}

#[derive(Debug)]
pub struct Square {
    cell: Cell,
    watchers: u32,
    subscribed: bool,
    /// It had no watcher at the last trim.
    idle: bool,
    /// The last round in which one of its members got to its place by other means than walking.
    pub stirred_in: u64,
    /// Slots of entities.
    pub members: Vec<u32>,
    pub emits: Vec<Emit>,
}

#[derive(Debug)]
pub struct Emit {
    pub serial: u64,
    pub pos: Pos,
    pub payload: Bytes,
    at: Micros,
}

/// Where an entity is filed.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    square: u32,
    index: u32,
}

/// The cells of one client. Give it back with [`Grid::unwatch`].
#[derive(Debug, Default)]
pub struct WatchedCells {
    corners: Option<(Cell, Cell)>,
    squares: Vec<u32>,
}

/// Emits beyond this many in a cell are dropped until older ones expire.
const MAX_EMITS_PER_CELL: usize = 256;

impl Grid {
    pub fn new(rules: &Rules) -> Self {
        Self {
            cell_size: rules.cell_size,
            bounds: rules.bounds(),
            slots: Map::default(),
            squares: Slab::default(),
            emitting: Vec::new(),
            last_emit: 0,
            stirred_in: 0,
            changed: false,
        }
    }

    /// Moves `cells` to the cells within `radius` of `centre`.
    #[inline]
    pub fn watch(&mut self, cells: &mut WatchedCells, centre: Pos, radius: u32) {
        let corner = |by| Cell::of(self.bounds.clamp(centre.offset(by, by)), self.cell_size);
        let (low, high) = (corner(-(radius as i32)), corner(radius as i32));
        if cells.corners != Some((low, high)) {
            self.watch_between(cells, low, high);
        }
    }

    fn watch_between(&mut self, cells: &mut WatchedCells, low: Cell, high: Cell) {
        self.unwatch(cells);
        cells.corners = Some((low, high));
        for y in low.y..=high.y {
            for x in low.x..=high.x {
                let slot = self.slot(Cell { layer: low.layer, x, y });
                let square = &mut self.squares[slot as usize];
                self.changed |= !square.subscribed;
                (square.subscribed, square.idle) = (true, false);
                square.watchers += 1;
                cells.squares.push(slot);
            }
        }
    }

    pub fn unwatch(&mut self, cells: &mut WatchedCells) {
        cells.corners = None;
        for slot in cells.squares.drain(..) {
            self.squares[slot as usize].watchers -= 1;
        }
    }

    #[inline]
    pub fn watched<'a>(&'a self, cells: &'a WatchedCells) -> impl Iterator<Item = &'a Square> {
        cells.squares.iter().map(|slot| &self.squares[*slot as usize])
    }

    pub fn subscribed(&self) -> impl Iterator<Item = Cell> {
        self.squares.iter().filter(|(_, square)| square.subscribed).map(|(_, square)| square.cell)
    }

    /// Gives up the cells that nobody has watched since the previous call. The delay keeps a client
    /// that walks along a cell's edge from changing the subscription all the time.
    pub fn trim(&mut self) {
        self.slots.retain(|_, slot| {
            let square = &mut self.squares[*slot as usize];
            if square.idle {
                self.changed |= std::mem::take(&mut square.subscribed);
            }
            square.idle = square.watchers == 0;
            let keep = square.subscribed || !square.members.is_empty() || !square.emits.is_empty();
            keep || self.squares.try_remove(*slot as usize).is_none()
        });
    }

    /// Files an entity that has only walked since the round `arrived_in`.
    pub fn insert(&mut self, entity: u32, pos: Pos, arrived_in: u64) -> Place {
        let slot = self.slot(Cell::of(pos, self.cell_size));
        let square = &mut self.squares[slot as usize];
        square.stirred_in = square.stirred_in.max(arrived_in);
        self.stirred_in = self.stirred_in.max(arrived_in);
        square.members.push(entity);
        Place { square: slot, index: square.members.len() as u32 - 1 }
    }

    /// Returns the entity, if any, that is filed at `place` from now on.
    pub fn remove(&mut self, place: Place) -> Option<u32> {
        let members = &mut self.squares[place.square as usize].members;
        members.swap_remove(place.index as usize);
        members.get(place.index as usize).copied()
    }

    pub fn emit(&mut self, now: Micros, pos: Pos, payload: Bytes) {
        let Some(&slot) = self.slots.get(&Cell::of(pos, self.cell_size)) else { return };
        let emits = &mut self.squares[slot as usize].emits;
        if emits.is_empty() {
            self.emitting.push(slot);
        }
        if emits.len() < MAX_EMITS_PER_CELL {
            self.last_emit += 1;
            emits.push(Emit { serial: self.last_emit, pos, payload, at: now });
        }
    }

    pub fn expire_emits(&mut self, before: Micros) {
        self.emitting.retain(|slot| {
            let emits = &mut self.squares[*slot as usize].emits;
            emits.retain(|emit| emit.at >= before);
            !emits.is_empty()
        });
    }

    fn slot(&mut self, cell: Cell) -> u32 {
        *self.slots.entry(cell).or_insert_with(|| {
            self.squares.insert(Square {
                cell,
                watchers: 0,
                subscribed: false,
                idle: false,
                stirred_in: 0,
                members: Vec::new(),
                emits: Vec::new(),
            }) as u32
        })
    }
}
