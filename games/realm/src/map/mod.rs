//! The ground: a Tiled map on layer 0, and the dungeon on every other.

mod marking;
mod screen;
mod shape;
mod sites;
mod sprite;
mod tmx;

use std::collections::BTreeSet;

use gamegrid::{Assets, Error, Pos};

pub use sites::Site;

use crate::{season, wire::Chunk};

/// The side of a tile in units of [`Pos`], whatever its size in pixels.
pub const TILE: i32 = 100;
/// The side of the squares in which clients get the terrain.
pub const CHUNK_TILES: i32 = 16;
/// The most tiles of a map, as in 4,096 by 4,096.
pub const MAX_TILES: u64 = 1 << 24;

/// A column and a row.
pub type Tile = (i32, i32);

pub struct Map {
    grid: Grid,
    /// By [`Site`]. Only the docks can be none.
    sites: [Vec<Pos>; Site::ALL.len()],
    warnings: Warnings,
}

type Warnings = BTreeSet<String>;

pub fn tile_of(pos: Pos) -> Tile {
    (pos.x.div_euclid(TILE), pos.y.div_euclid(TILE))
}

pub fn centre_of((x, y): Tile) -> Pos {
    Pos::new(x * TILE + TILE / 2, y * TILE + TILE / 2)
}

impl Map {
    /// Loads the one `.tmx` file in `assets`, or the built-in map if there are no assets.
    pub fn load(assets: &Assets) -> Result<Self, Error> {
        let names: Vec<_> = assets.names().filter(|name| *name != season::FILE).collect();
        if names.is_empty() {
            let built_in = include_bytes!("../../assets/realm.tmx");
            return Self::load(&Assets::new().with("realm.tmx", built_in));
        }
        let name = choose(&names)?;
        let named = |cause| Error::new(format!("the map {name:?} cannot be used: {cause}"));
        let mut warnings = Warnings::new();
        let (grid, marks) = tmx::read(assets, name, &mut warnings).map_err(named)?;
        let sites = sites::place(&grid, &marks, &mut warnings).map_err(named)?;
        warnings.iter().for_each(|warning| tracing::warn!("in the map {name:?}, {warning}"));
        Ok(Self { grid, sites, warnings })
    }

    /// Where the map may play otherwise than its author meant. Loading has logged them.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.warnings.iter().map(String::as_str)
    }

    /// The width and height in units. A tiny map's world is larger, to hold the dungeon.
    pub fn world_size(&self) -> (u32, u32) {
        let side = |tiles: i32| (tiles.max(CHUNK_TILES) * TILE) as u32;
        (side(self.grid.width), side(self.grid.height))
    }

    /// Whether one can stand there.
    pub fn is_open(&self, pos: Pos) -> bool {
        self.flags(pos.layer, tile_of(pos)) & BLOCKED == 0
    }

    /// Where the sites of a kind are. There is at least one, unless it is a dock.
    pub fn sites(&self, site: Site) -> &[Pos] {
        &self.sites[site as usize]
    }

    pub(crate) fn nearest(&self, site: Site, to: Pos) -> Pos {
        self.sites(site).iter().copied().min_by_key(|pos| pos.distance_squared(to)).unwrap_or(to)
    }

    /// A place a short walk from the open place `pos`, picked by `random`.
    pub(crate) fn beside(&self, pos: Pos, random: u64) -> Pos {
        (0..8).fold(pos, |pos, step| {
            let (dx, dy) = [(1, 0), (0, 1), (-1, 0), (0, -1)][(random >> (2 * step) & 3) as usize];
            let next = pos.offset(dx * TILE * 2 / 3, dy * TILE * 2 / 3);
            if self.is_open(next) { next } else { pos }
        })
    }

    pub(crate) fn same_chunk(a: Pos, b: Pos) -> bool {
        a.layer == b.layer && chunk_of(a) == chunk_of(b)
    }

    /// A chunk keeps its slot while it is among the nine, so that a step into the next chunk
    /// changes only three.
    pub(crate) fn chunks_around(&self, pos: Pos) -> [Chunk; 9] {
        let in_slot = |slot: i32, middle: i32| middle - 1 + (slot - middle + 1).rem_euclid(3);
        let middle = chunk_of(pos);
        std::array::from_fn(|slot| {
            let (column, row) =
                (in_slot(slot as i32, middle.0), in_slot(slot as i32 / 3, middle.1));
            let strip = |index| self.strip(pos.layer, column, row * CHUNK_TILES + index as i32);
            Chunk { column, row, strips: std::array::from_fn(strip) }
        })
    }

    fn flags(&self, layer: u32, (x, y): Tile) -> u32 {
        self.strip(layer, x.div_euclid(CHUNK_TILES), y) >> (2 * x.rem_euclid(CHUNK_TILES)) & 3
    }

    fn strip(&self, layer: u32, column: i32, y: i32) -> u32 {
        if layer == 0 {
            return self.grid.strip(column, y);
        }
        let row = usize::try_from(y).ok().and_then(|y| DUNGEON.get(y));
        match row.filter(|_| column == 0) {
            Some(row) => row.bytes().rfold(0, |strip, tile| strip << 2 | u32::from(tile == b'#')),
            None => WALL,
        }
    }
}

const BLOCKED: u32 = 1;
/// A tile layer above the lowest has something there, such as a road, or water if it is blocked.
const DECORATED: u32 = 2;
/// A strip of blocked tiles.
const WALL: u32 = 0x5555_5555;

const DUNGEON: [&str; CHUNK_TILES as usize] = [
    "################",
    "####........####",
    "####........####",
    "####..#..#..####",
    "#######..#######",
    "#....##..##....#",
    "#....##..##....#",
    "#..............#",
    "#....##..##....#",
    "#....##..##....#",
    "#######..#######",
    "#####......#####",
    "#####......#####",
    "#####......#####",
    "#####......#####",
    "################",
];

/// The flags of a map's tiles, in *strips*: the 16 tiles of one row of a chunk, two bits each.
struct Grid {
    width: i32,
    height: i32,
    columns: i32,
    strips: Vec<u32>,
}

impl Grid {
    fn new(width: i32, height: i32) -> Self {
        let columns = (width + CHUNK_TILES - 1) / CHUNK_TILES;
        let mut strips = vec![0; (columns * height) as usize];
        let beyond = WALL.unbounded_shl(2 * (width - (columns - 1) * CHUNK_TILES) as u32);
        strips.chunks_mut(columns as usize).for_each(|row| row[row.len() - 1] = beyond);
        Self { width, height, columns, strips }
    }

    /// Returns whether the tile is on the map.
    fn mark(&mut self, (x, y): Tile, flag: u32) -> bool {
        let is_inside = (0..self.width).contains(&x) && (0..self.height).contains(&y);
        if is_inside {
            self.strips[(y * self.columns + x / CHUNK_TILES) as usize] |= flag << (x % 16 * 2);
        }
        is_inside
    }

    fn is_open(&self, (x, y): Tile) -> bool {
        self.strip(x.div_euclid(CHUNK_TILES), y) >> (2 * x.rem_euclid(CHUNK_TILES)) & BLOCKED == 0
    }

    fn strip(&self, column: i32, y: i32) -> u32 {
        let inside = (0..self.columns).contains(&column) && (0..self.height).contains(&y);
        if inside { self.strips[(y * self.columns + column) as usize] } else { WALL }
    }
}

fn chunk_of(pos: Pos) -> (i32, i32) {
    let (x, y) = tile_of(pos);
    (x.div_euclid(CHUNK_TILES), y.div_euclid(CHUNK_TILES))
}

fn choose<'a>(names: &[&'a str]) -> Result<&'a str, Error> {
    let is_map = |name: &&str| name.to_ascii_lowercase().ends_with(".tmx");
    let maps: Vec<_> = names.iter().copied().filter(is_map).collect();
    match maps[..] {
        [name] => Ok(name),
        [] => Err(Error::new(format!(
            "the map is missing: the assets folder has no .tmx file, only others such as {:?}; \
             add one, or leave out --assets to play the built-in map",
            names[0]
        ))),
        [first, second, ..] => Err(Error::new(format!(
            "the assets folder has several maps, such as {first:?} and {second:?}: keep one"
        ))),
    }
}
