//! The cells that clients watch, and what is in them.
//!
//! Entities that are seen from afar are filed on a level of larger cells. So however far that is, a
//! client watches few cells, and nothing else in them is mirrored.

use bytes::Bytes;
use gamegrid_contract::Micros;
use gamegrid_world::{Cell, Pos, Rect, Rules, RulesExt, collections::Map};
use slab::Slab;

#[derive(Debug)]
pub struct Grid {
    /// The near one, and the far one if the game has it.
    levels: Vec<Level>,
    bounds: Rect,
    slots: Map<(bool, Cell), u32>,
    squares: Slab<Square>,
    /// The squares that hold emits.
    emitting: Vec<u32>,
    pub last_emit: u64,
    /// The latest `stirred_in` of any square.
    pub stirred_in: u64,
    /// The subscribed cells have changed.
    pub changed: bool,
    /// Of the next subscription.
    version: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub is_far: bool,
    /// How far beyond a client's view the gateway subscribes, as a zone takes a while to answer.
    pub margin: u32,
    /// With the margin.
    pub radius: u32,
    cell_size: u32,
}

#[derive(Debug)]
pub struct Square {
    cell: (bool, Cell),
    watchers: u32,
    /// The version of the first subscription that has it.
    subscribed_in: Option<u64>,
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
pub struct WatchedCells([Watch; 2]);

/// On one level.
#[derive(Debug, Default)]
struct Watch {
    corners: Option<(Cell, Cell)>,
    squares: Vec<u32>,
}

/// Emits beyond this many in a cell are dropped until older ones expire.
const MAX_EMITS_PER_CELL: usize = 256;

impl Grid {
    pub fn new(rules: &Rules) -> Self {
        let level = |is_far, view: u32, cell_size| {
            let margin = view / 20 + (4 * rules.max_step).min(view);
            (view > 0).then_some(Level { is_far, margin, radius: view + margin, cell_size })
        };
        let near = level(false, rules.view_radius, rules.cell_size);
        let far = level(true, rules.far_view_radius, rules.far_cell_size());
        Self {
            levels: near.into_iter().chain(far).collect(),
            bounds: rules.bounds(),
            slots: Map::default(),
            squares: Slab::default(),
            emitting: Vec::new(),
            last_emit: 0,
            stirred_in: 0,
            changed: false,
            version: 1,
        }
    }

    #[inline]
    pub fn levels(&self) -> &[Level] {
        &self.levels
    }

    /// Whether two positions are filed in the same place.
    #[inline]
    pub fn is_same_cell(&self, is_far: bool, from: Pos, to: Pos) -> bool {
        self.cell(is_far, from) == self.cell(is_far, to)
    }

    /// Moves `cells` to those that a client at `centre` needs.
    #[inline]
    pub fn watch(&mut self, cells: &mut WatchedCells, centre: Pos) {
        for (index, watch) in cells.0.iter_mut().enumerate().take(self.levels.len()) {
            let Level { is_far, radius, cell_size, .. } = self.levels[index];
            let corner = |by| Cell::of(self.bounds.clamp(centre.offset(by, by)), cell_size);
            let (low, high) = (corner(-(radius as i32)), corner(radius as i32));
            if watch.corners != Some((low, high)) {
                self.watch_between(watch, is_far, low, high);
            }
        }
    }

    fn watch_between(&mut self, watch: &mut Watch, is_far: bool, low: Cell, high: Cell) {
        self.release(watch);
        watch.corners = Some((low, high));
        for y in low.y..=high.y {
            for x in low.x..=high.x {
                let slot = self.slot((is_far, Cell { layer: low.layer, x, y }));
                let square = &mut self.squares[slot as usize];
                self.changed |= square.subscribed_in.is_none();
                square.subscribed_in.get_or_insert(self.version);
                square.idle = false;
                square.watchers += 1;
                watch.squares.push(slot);
            }
        }
    }

    pub fn unwatch(&mut self, cells: &mut WatchedCells) {
        cells.0.iter_mut().for_each(|watch| self.release(watch));
    }

    fn release(&mut self, watch: &mut Watch) {
        watch.corners = None;
        for slot in watch.squares.drain(..) {
            self.squares[slot as usize].watchers -= 1;
        }
    }

    #[inline]
    pub fn watched<'a>(
        &'a self,
        cells: &'a WatchedCells,
        is_far: bool,
    ) -> impl Iterator<Item = &'a Square> {
        cells.0[usize::from(is_far)].squares.iter().map(|slot| &self.squares[*slot as usize])
    }

    /// The cells of a client, each with whether it is far, and the first subscription that has it.
    pub fn versions<'a>(
        &'a self,
        cells: &'a WatchedCells,
    ) -> impl Iterator<Item = ((bool, Cell), u64)> {
        let squares = self.watched(cells, false).chain(self.watched(cells, true));
        squares.filter_map(|square| Some((square.cell, square.subscribed_in?)))
    }

    /// The version of a new subscription, and its near and far cells.
    pub fn take_subscribed(&mut self) -> (u64, [Vec<Cell>; 2]) {
        let cells = [false, true].map(|is_far| {
            let squares = self.squares.iter().map(|(_, square)| square);
            let subscribed = squares.filter(|it| it.subscribed_in.is_some() && it.cell.0 == is_far);
            subscribed.map(|square| square.cell.1).collect()
        });
        (self.changed, self.version) = (false, self.version + 1);
        (self.version - 1, cells)
    }

    /// Gives up the cells that nobody has watched since the previous call. The delay keeps a client
    /// that walks along a cell's edge from changing the subscription all the time.
    pub fn trim(&mut self) {
        self.slots.retain(|_, slot| {
            let square = &mut self.squares[*slot as usize];
            if square.idle {
                self.changed |= square.subscribed_in.take().is_some();
            }
            square.idle = square.watchers == 0;
            let keep = square.subscribed_in.is_some()
                || !square.members.is_empty()
                || !square.emits.is_empty();
            keep || self.squares.try_remove(*slot as usize).is_none()
        });
    }

    /// Files an entity that has only walked since the round `arrived_in`.
    pub fn insert(&mut self, entity: u32, is_far: bool, pos: Pos, arrived_in: u64) -> Place {
        let slot = self.slot(self.cell(is_far, pos));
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
        let Some(&slot) = self.slots.get(&self.cell(false, pos)) else { return };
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

    #[inline]
    fn cell(&self, is_far: bool, pos: Pos) -> (bool, Cell) {
        (is_far, Cell::of(pos, self.levels[usize::from(is_far)].cell_size))
    }

    fn slot(&mut self, cell: (bool, Cell)) -> u32 {
        *self.slots.entry(cell).or_insert_with(|| {
            self.squares.insert(Square {
                cell,
                watchers: 0,
                subscribed_in: None,
                idle: false,
                stirred_in: 0,
                members: Vec::new(),
                emits: Vec::new(),
            }) as u32
        })
    }
}
