//! From a Tiled file to a grid and its marked sites. Errors are causes, without the file's name.

use std::{
    io::{self, Cursor},
    path::{Component, Path},
};

use gamegrid::Assets;
use tiled::{Layer, LayerType, Loader, ObjectShape, Orientation, TileLayer};

use super::{BLOCKED, CHUNK_TILES, DECORATED, Grid, MAX_TILES, Site, Tile, screen::screen};

/// Keeps a position within what the engine can hold.
const MAX_SIDE_TILES: u64 = 1 << 20;

pub(super) fn read(assets: &Assets, name: &str) -> Result<(Grid, Vec<(Site, Tile)>), String> {
    let map = parse(assets, name)?;
    if map.orientation != Orientation::Orthogonal {
        return Err(format!("it is {}, and only orthogonal maps can be played", map.orientation));
    }
    let mut layers = Vec::new();
    flatten(map.layers(), (0.0, 0.0), &mut layers);
    let tile_layers = || layers.iter().filter_map(|(it, _)| Some((*it, it.as_tile_layer()?)));

    let chunks: Vec<_> = tile_layers().flat_map(|(_, tiles)| chunk_corners(&tiles)).collect();
    let span = |along: fn(&Tile) -> i32, declared: u32| {
        let ends = chunks.iter().map(along).min().zip(chunks.iter().map(along).max());
        ends.map_or((0, u64::from(declared)), |(low, high)| {
            (low, u64::from(high.abs_diff(low)) + CHUNK_TILES as u64)
        })
    };
    let ((left, width), (top, height)) = (span(|at| at.0, map.width), span(|at| at.1, map.height));
    if width == 0 || height == 0 {
        return Err(format!("it is empty: it has {width} by {height} tiles"));
    } else if width.max(height) > MAX_SIDE_TILES || width * height > MAX_TILES {
        return Err(format!(
            "it is too large: it has {width} by {height} tiles, and the limit is {MAX_TILES} \
             in all and {MAX_SIDE_TILES} on a side"
        ));
    }

    let (mut grid, mut has_ground) = (Grid::new(width as i32, height as i32), false);
    for (layer, tiles) in tile_layers() {
        let is_collision = layer.name.trim().eq_ignore_ascii_case("collision");
        if is_collision || std::mem::replace(&mut has_ground, true) {
            let flag = if is_collision { BLOCKED } else { DECORATED };
            each_tile(&tiles, |(x, y)| grid.mark((x - left, y - top), flag));
        }
    }
    let marks = layers.iter().flat_map(|(layer, offset)| marks(&map, layer, *offset));
    let shifted = |(x, y): Tile| (x.saturating_sub(left), y.saturating_sub(top));
    Ok((grid, marks.map(|(site, tile)| (site, shifted(tile))).collect()))
}

/// The screen leaves no other file to ask for than objects' templates, which may be missing.
fn parse(assets: &Assets, name: &str) -> Result<tiled::Map, String> {
    let map = screen(assets.read(name).map_err(|error| error.to_string())?, true)?;
    let map = std::cell::Cell::new(Some(map));
    let open = |path: &Path| {
        let template = || {
            let bytes = assets.read(&asset_name(path));
            screen(bytes.unwrap_or(b"<template><object/></template>"), false)
        };
        map.take().map_or_else(template, Ok).map(Cursor::new).map_err(io::Error::other)
    };
    Loader::with_reader(open)
        .load_tmx_map(name)
        .map_err(|error| format!("it is malformed: {error}"))
}

fn asset_name(path: &Path) -> String {
    let mut parts = Vec::new();
    for component in path.components() {
        match component {
            Component::Normal(part) => parts.push(part.to_string_lossy()),
            Component::ParentDir => drop(parts.pop()),
            _ => {}
        }
    }
    parts.join("/")
}

type Pixels = (f32, f32);

/// Lists the layers of all groups, from the bottom up, with their offsets.
fn flatten<'a>(
    layers: impl Iterator<Item = Layer<'a>>,
    (x, y): Pixels,
    out: &mut Vec<(Layer<'a>, Pixels)>,
) {
    for layer in layers {
        let offset = (x + layer.offset_x, y + layer.offset_y);
        match layer.layer_type() {
            LayerType::Group(group) => flatten(group.layers(), offset, out),
            _ => out.push((layer, offset)),
        }
    }
}

fn chunk_corners(layer: &TileLayer<'_>) -> Vec<Tile> {
    let TileLayer::Infinite(layer) = layer else { return Vec::new() };
    let (width, height) = (tiled::ChunkData::WIDTH as i32, tiled::ChunkData::HEIGHT as i32);
    layer.chunks().map(|((x, y), _)| (x * width, y * height)).collect()
}

fn each_tile(layer: &TileLayer<'_>, mut visit: impl FnMut(Tile)) {
    let (corners, (width, height)) = match layer.width().zip(layer.height()) {
        Some(size) => (vec![(0, 0)], size),
        None => (chunk_corners(layer), (tiled::ChunkData::WIDTH, tiled::ChunkData::HEIGHT)),
    };
    for (left, top) in corners {
        for y in top..top + height as i32 {
            let filled = (left..left + width as i32).filter(|&x| layer.get_tile(x, y).is_some());
            filled.for_each(|x| visit((x, y)));
        }
    }
}

fn marks(map: &tiled::Map, layer: &Layer<'_>, offset: Pixels) -> Vec<(Site, Tile)> {
    let objects = layer.as_object_layer().into_iter().flat_map(|layer| layer.objects());
    let mark = |object: tiled::Object<'_>| {
        let site = Site::named(&object.user_type).or_else(|| Site::named(&object.name))?;
        let (width, height) = match object.shape {
            // Tiled anchors a tile object at its bottom edge.
            ObjectShape::Rect { width, height } if object.tile_data().is_some() => (width, -height),
            ObjectShape::Rect { width, height } | ObjectShape::Ellipse { width, height } => {
                (width, height)
            }
            _ => (0.0, 0.0),
        };
        let x = (offset.0 + object.x + width / 2.0) / map.tile_width.max(1) as f32;
        let y = (offset.1 + object.y + height / 2.0) / map.tile_height.max(1) as f32;
        Some((site, (x.floor() as i32, y.floor() as i32)))
    };
    objects.filter_map(mark).collect()
}
