//! The fixed map: one district, drawn in `map.txt` and repeated over the world.
//!
//! `page/src/map.ts` reads the same file and has the same [`walk`], to predict movement.

use gamegrid::Pos;

use crate::pickup::Prize;

/// The side of the world.
pub const SIDE: i32 = TILES * TILE;
/// Half the side of a player's body.
pub const BODY: i32 = 56;
/// The side of one character of the map.
pub const TILE: i32 = 256;

const SPEED: i32 = 48;
const DIAGONAL_SPEED: i32 = 34;
/// The end of such a walk is on the screen of a phone, too.
const ACROSS_TICKS: u32 = 12;
const TILES: i32 = 4 * DISTRICT_TILES;
const DISTRICT_TILES: i32 = 32;
const DISTRICT: &[u8] = include_bytes!("../map.txt");

/// Whether `pos` is in a wall or outside the world.
pub fn is_wall(pos: Pos) -> bool {
    tile_at(pos) == b'#'
}

/// What lies on the tile of `pos`, when nobody has taken it.
pub fn prize_at(pos: Pos) -> Option<Prize> {
    match tile_at(pos) {
        b'+' => Some(Prize::Medkit),
        b'*' => Some(Prize::Gem),
        b'!' => Some(Prize::Overdrive),
        _ => None,
    }
}

/// The centre of every tile, row by row.
pub fn tiles() -> impl Iterator<Item = Pos> {
    (0..TILES * TILES).map(centre)
}

/// A free tile, anywhere in the world, chosen by `hash`.
pub fn free_tile(hash: u32) -> Pos {
    let mut index = (hash % (TILES * TILES) as u32) as i32;
    // The last tile is free, so this ends inside the world.
    while is_wall(centre(index)) {
        index += 1;
    }
    centre(index)
}

/// Where a player is after one tick in the direction `(dx, dy)`, each -1, 0 or 1.
/// The axes move in turn, so that a player slides along a wall.
pub fn walk(from: Pos, (dx, dy): (i8, i8)) -> Pos {
    let speed = if dx != 0 && dy != 0 { DIAGONAL_SPEED } else { SPEED };
    let x = advance(from.x, i32::from(dx) * speed, |x| fits(Pos::new(x, from.y)));
    let y = advance(from.y, i32::from(dy) * speed, |y| fits(Pos::new(x, y)));
    Pos::new(x, y)
}

/// A free place a short, straight walk from the free place `pos`.
pub fn across_from(pos: Pos) -> Pos {
    let ends = [(1, 0), (0, 1), (-1, 0), (0, -1)]
        .map(|direction| (0..ACROSS_TICKS).fold(pos, |pos, _| walk(pos, direction)));
    ends.into_iter().max_by_key(|end| pos.distance_squared(*end)).unwrap_or(pos)
}

/// Takes the whole step if it fits, and otherwise goes up to the edge of the tile.
fn advance(from: i32, step: i32, fits: impl Fn(i32) -> bool) -> i32 {
    if step == 0 || fits(from + step) {
        return from + step;
    }
    let edge = from / TILE * TILE;
    if step > 0 { edge + TILE - 1 - BODY } else { edge + BODY }
}

fn fits(pos: Pos) -> bool {
    let corners = [(-BODY, -BODY), (BODY, -BODY), (-BODY, BODY), (BODY, BODY)];
    corners.into_iter().all(|(dx, dy)| !is_wall(pos.offset(dx, dy)))
}

fn centre(index: i32) -> Pos {
    Pos::new(index % TILES * TILE + TILE / 2, index / TILES * TILE + TILE / 2)
}

fn tile_at(pos: Pos) -> u8 {
    if !(0..SIDE).contains(&pos.x) || !(0..SIDE).contains(&pos.y) {
        return b'#';
    }
    let (column, row) = (pos.x / TILE % DISTRICT_TILES, pos.y / TILE % DISTRICT_TILES);
    let row_bytes = DISTRICT.len() / DISTRICT_TILES as usize;
    DISTRICT[row as usize * row_bytes + column as usize]
}
