//! From a Tiled map to a grid and its marked sites. Errors are causes, without the file's name.

use std::{
    cell::RefCell,
    collections::{BTreeMap, btree_map::Entry},
    io::{self, Cursor},
    path::Path,
};

use gamegrid::Assets;
use tiled::{Layer, LayerType, Loader, Object, ObjectShape, Orientation, TileLayer};

use super::{
    BLOCKED, CHUNK_TILES, DECORATED, Grid, MAX_TILES, Site, Tile, Warnings,
    marking::{HOW, is_wall},
    screen::screen,
    shape::{self, Outline, Point},
    sprite::Sprite,
};

pub(super) fn read(
    assets: &Assets,
    name: &str,
    warnings: &mut Warnings,
) -> Result<(Grid, Vec<(Site, Tile)>), String> {
    let map = parse(assets, name, warnings)?;
    if map.orientation != Orientation::Orthogonal {
        return Err(format!("it is {}, and only orthogonal maps can be played", map.orientation));
    } else if map.tile_width == 0 || map.tile_height == 0 {
        return Err("it is malformed: its tiles have no size".into());
    }
    let cell = [map.tile_width, map.tile_height].map(f64::from);
    let mut layers = Vec::new();
    flatten(
        map.layers(),
        Inherited { offset: [0.0; 2], is_visible: true, is_wall: None },
        warnings,
        &mut layers,
    );
    let (origin, grid) = lay_out(&map, &layers, cell)?;
    let mut canvas = Canvas { grid, origin, cell, warnings, work: 0, has_walls: false };

    let (mut marks, mut has_ground) = (Vec::new(), false);
    for (layer, inherited) in &layers {
        if let Some(tiles) = layer.as_tile_layer() {
            let is_scenery = inherited.is_visible && inherited.is_wall != Some(true);
            let decorates = is_scenery && std::mem::replace(&mut has_ground, true);
            canvas.paint_tiles(&tiles, inherited, decorates)?;
        }
        for object in layer.as_object_layer().into_iter().flat_map(|layer| layer.objects()) {
            marks.extend(canvas.paint_object(&object, inherited)?);
        }
    }
    if !canvas.has_walls {
        canvas.warnings.insert(format!("no wall was found, so all of it can be walked: {HOW}"));
    }
    Ok((canvas.grid, marks))
}

/// Keeps a position within what the engine can hold.
const MAX_SIDE_TILES: u64 = 1 << 20;
/// Tiles that are marked and edges that are looked at, for the whole map.
const MAX_WORK: u64 = 16 * MAX_TILES;
/// How far from its cell a tile's picture counts, in tiles.
const MAX_SPRITE_REACH: i32 = 1 << 10;

fn parse(assets: &Assets, name: &str, warnings: &mut Warnings) -> Result<tiled::Map, String> {
    let map = RefCell::new(Some(screen(assets, name, true, warnings)?));
    let warnings = RefCell::new(warnings);
    // The screen has turned each path into `/` and the name of an asset.
    let open = |path: &Path| {
        let name = path.to_string_lossy();
        let other =
            || screen(assets, name.trim_start_matches('/'), false, &mut warnings.borrow_mut());
        map.take().map_or_else(other, Ok).map(Cursor::new).map_err(io::Error::other)
    };
    Loader::with_reader(open)
        .load_tmx_map(name)
        .map_err(|error| format!("it is malformed: {error}"))
}

/// What a layer has of its own and of the groups around it.
#[derive(Clone, Copy)]
struct Inherited {
    offset: Point,
    is_visible: bool,
    is_wall: Option<bool>,
}

/// Lists the layers of all groups, from the bottom up.
fn flatten<'a>(
    layers: impl Iterator<Item = Layer<'a>>,
    outer: Inherited,
    warnings: &mut Warnings,
    out: &mut Vec<(Layer<'a>, Inherited)>,
) {
    for layer in layers {
        let own = is_wall([&layer.name, &layer.user_type], &layer.properties, warnings);
        let inherited = Inherited {
            offset: add(outer.offset, [layer.offset_x, layer.offset_y].map(f64::from)),
            is_visible: outer.is_visible && layer.visible,
            is_wall: own.or(outer.is_wall),
        };
        match layer.layer_type() {
            LayerType::Group(group) => flatten(group.layers(), inherited, warnings, out),
            _ => out.push((layer, inherited)),
        }
    }
}

/// An empty grid, and the tile of the map at its corner. An infinite map spans its chunks.
fn lay_out(
    map: &tiled::Map,
    layers: &[(Layer<'_>, Inherited)],
    cell: Point,
) -> Result<([i64; 2], Grid), String> {
    let mut corners = Vec::new();
    for (layer, Inherited { offset, .. }) in layers {
        let shift = [0, 1].map(|axis| i64::from((offset[axis] / cell[axis] - 0.5).ceil() as i32));
        let own = layer.as_tile_layer().into_iter().flat_map(|tiles| chunk_corners(&tiles));
        corners.extend(own.map(|(x, y)| [i64::from(x) + shift[0], i64::from(y) + shift[1]]));
    }
    let span = |axis: usize, declared: u32| {
        let along = || corners.iter().map(|corner| corner[axis]);
        along().min().zip(along().max()).map_or((0, u64::from(declared)), |(low, high)| {
            (low, high.abs_diff(low) + CHUNK_TILES as u64)
        })
    };
    let ((left, width), (top, height)) = (span(0, map.width), span(1, map.height));
    if width == 0 || height == 0 {
        return Err(format!("it is empty: it has {width} by {height} tiles"));
    } else if width.max(height) > MAX_SIDE_TILES || width * height > MAX_TILES {
        return Err(format!(
            "it is too large: it has {width} by {height} tiles, and the limit is {MAX_TILES} \
             in all and {MAX_SIDE_TILES} on a side"
        ));
    }
    Ok(([left, top], Grid::new(width as i32, height as i32)))
}

struct Canvas<'a> {
    grid: Grid,
    origin: [i64; 2],
    /// The size of a tile in pixels.
    cell: Point,
    warnings: &'a mut Warnings,
    work: u64,
    has_walls: bool,
}

impl Canvas<'_> {
    fn paint_tiles(
        &mut self,
        layer: &TileLayer<'_>,
        inherited: &Inherited,
        decorates: bool,
    ) -> Result<(), String> {
        // Whole tiles of the offset move a stamp, and only the rest shapes it.
        let whole = [0, 1].map(|axis| (inherited.offset[axis] / self.cell[axis]).floor());
        let rest = [0, 1].map(|axis| inherited.offset[axis] - whole[axis] * self.cell[axis]);
        let shift = [0, 1].map(|axis| i64::from(whole[axis] as i32) - self.origin[axis]);
        let mut stamps = BTreeMap::new();
        for (x, y) in cells(layer) {
            let Some(tile) = layer.get_tile(x, y) else { continue };
            let kind = (tile.tileset_index(), tile.id(), tile.flip_h, tile.flip_v, tile.flip_d);
            let stamp = match stamps.entry(kind) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    let sprite = Sprite::in_cell(&tile, self.cell);
                    entry.insert(self.stamp(&sprite, rest, inherited.is_wall, decorates)?)
                }
            };
            self.spend(stamp.len() as u64)?;
            for &((dx, dy), flag) in &*stamp {
                let along =
                    |at: i32, by: i32, shift| i32::try_from(i64::from(at) + i64::from(by) + shift);
                if let (Ok(x), Ok(y)) = (along(x, dx, shift[0]), along(y, dy, shift[1])) {
                    self.has_walls |= self.grid.mark((x, y), flag) && flag == BLOCKED;
                }
            }
        }
        Ok(())
    }

    /// The flags that a tile in the cell (0, 0) sets.
    fn stamp(
        &mut self,
        sprite: &Sprite<'_>,
        offset: Point,
        layer_is_wall: Option<bool>,
        decorates: bool,
    ) -> Result<Vec<(Tile, u32)>, String> {
        let walls = self.walls_of(sprite, layer_is_wall).into_iter().map(|it| (it, BLOCKED));
        let reach = [-MAX_SPRITE_REACH, MAX_SPRITE_REACH].map(|it| (it, it));
        let mut stamp = Vec::new();
        for (outline, flag) in walls.chain(decorates.then(|| (sprite.frame(), DECORATED))) {
            let outline = self.in_tiles(outline, |point| add(point, offset))?;
            let work = shape::cover(&outline, reach, |tile| stamp.push((tile, flag)));
            // What is kept costs memory too.
            self.spend(work * 16)?;
        }
        stamp.sort_unstable();
        stamp.dedup();
        Ok(stamp)
    }

    /// Paints a wall, or returns a site.
    fn paint_object(
        &mut self,
        object: &Object<'_>,
        inherited: &Inherited,
    ) -> Result<Option<(Site, Tile)>, String> {
        let sprite =
            object.get_tile().map(|tile| Sprite::of_object(&tile, &object.shape, self.cell));
        let origin = [0, 1].map(|axis| -self.origin[axis] as f64 * self.cell[axis]);
        let place = |point| add(shape::place(object, point), add(inherited.offset, origin));

        let tile = sprite.as_ref().and_then(|sprite| sprite.tile.as_ref());
        let of_tile = tile.map(|tile| &tile.user_type).filter(|_| object.user_type.is_empty());
        let labels = [of_tile.unwrap_or(&object.user_type), &object.name];
        if let Some(site) = labels.into_iter().find_map(|label| Site::named(label.trim())) {
            let points = match (&sprite, &object.shape) {
                (Some(sprite), _) => sprite.frame(),
                (_, &ObjectShape::Text { width, height, .. }) => {
                    shape::rectangle([width, height].map(f64::from))
                }
                (_, other) => shape::outlines(other).concat(),
            };
            let [x, y] = self.in_tiles(vec![shape::centre(&points)], place)?[0];
            return Ok(Some((site, (x.floor() as i32, y.floor() as i32))));
        }

        let own = is_wall([&object.name, &object.user_type], &object.properties, self.warnings);
        let walls = match (&sprite, own.or(inherited.is_wall)) {
            (Some(sprite), stated) => self.walls_of(sprite, stated),
            (None, Some(true)) => shape::outlines(&object.shape),
            (None, _) => Vec::new(),
        };
        let corners = [(0, 0), (self.grid.width, self.grid.height)];
        for outline in walls {
            let outline = self.in_tiles(outline, place)?;
            let block = |tile| self.has_walls |= self.grid.mark(tile, BLOCKED);
            let work = shape::cover(&outline, corners, block);
            self.spend(work)?;
        }
        Ok(None)
    }

    /// What the layer or object states comes first, then the tile, then its tileset.
    fn walls_of(&mut self, sprite: &Sprite<'_>, stated: Option<bool>) -> Vec<Outline> {
        let (tileset, shapes) = (sprite.tileset, sprite.collision_shapes());
        let of_tile = || {
            let tile = sprite.tile.as_ref();
            let own =
                tile.and_then(|it| is_wall(["", &it.user_type], &it.properties, self.warnings));
            own.or_else(|| is_wall(["", &tileset.user_type], &tileset.properties, self.warnings))
        };
        match stated.or_else(of_tile) {
            Some(false) => Vec::new(),
            Some(true) if stated.is_some() || shapes.is_empty() => vec![sprite.frame()],
            _ => shapes,
        }
    }

    /// Rounded a little, so that a quarter turn keeps an edge on the line that it was meant for.
    fn in_tiles(
        &self,
        outline: Outline,
        place: impl Fn(Point) -> Point,
    ) -> Result<Outline, String> {
        const PARTS: f64 = 65_536.0;
        let scale =
            |at: Point| [0, 1].map(|axis| (at[axis] / self.cell[axis] * PARTS).round() / PARTS);
        let outline: Outline = outline.into_iter().map(place).map(scale).collect();
        let is_finite = outline.as_flattened().iter().all(|it| it.is_finite());
        is_finite
            .then_some(outline)
            .ok_or_else(|| "it is malformed: a place or size is no number".into())
    }

    fn spend(&mut self, work: u64) -> Result<(), String> {
        self.work += work;
        let error = || format!("it is too large: its tiles and shapes cover over {MAX_WORK} tiles");
        (self.work <= MAX_WORK).then_some(()).ok_or_else(error)
    }
}

fn add(a: Point, b: Point) -> Point {
    [a[0] + b[0], a[1] + b[1]]
}

fn chunk_corners(layer: &TileLayer<'_>) -> Vec<Tile> {
    let TileLayer::Infinite(layer) = layer else { return Vec::new() };
    let (width, height) = (tiled::ChunkData::WIDTH as i32, tiled::ChunkData::HEIGHT as i32);
    layer.chunks().map(|((x, y), _)| (x * width, y * height)).collect()
}

fn cells(layer: &TileLayer<'_>) -> impl Iterator<Item = Tile> + use<> {
    let (corners, (width, height)) = match layer.width().zip(layer.height()) {
        Some(size) => (vec![(0, 0)], size),
        None => (chunk_corners(layer), (tiled::ChunkData::WIDTH, tiled::ChunkData::HEIGHT)),
    };
    corners.into_iter().flat_map(move |(left, top)| {
        let row = move |y| (left..left + width as i32).map(move |x| (x, y));
        (top..top + height as i32).flat_map(row)
    })
}
