//! A tile's picture as Tiled draws it: sized, flipped, aligned and shifted by its tileset.

use tiled::{LayerTile, ObjectAlignment, ObjectShape, ObjectTile, Tile, TileRenderSize, Tileset};

use super::shape::{self, Outline, Point};

pub(super) struct Sprite<'a> {
    pub tileset: &'a Tileset,
    /// `None` if the tileset says nothing of this tile.
    pub tile: Option<Tile<'a>>,
    /// The size of the picture in the tileset, and on the map.
    natural: Point,
    drawn: Point,
    /// Where the top left corner is drawn, but for the tileset's offset.
    corner: Point,
    flips: [bool; 2],
    is_transposed: bool,
}

impl<'a> Sprite<'a> {
    /// In a cell whose top left corner is the origin. A larger picture extends up and to the right.
    pub fn in_cell(tile: &LayerTile<'a>, cell: Point) -> Self {
        let (tileset, flips) = (tile.get_tileset(), [tile.flip_h, tile.flip_v]);
        let natural = natural_size(tileset, tile.get_tile(), cell);
        let drawn = match tileset.tile_render_size {
            TileRenderSize::Grid => cell,
            TileRenderSize::Tile if tile.flip_d => [natural[1], natural[0]],
            TileRenderSize::Tile => natural,
        };
        let (corner, is_transposed) = ([0.0, cell[1] - drawn[1]], tile.flip_d);
        Self { tileset, tile: tile.get_tile(), natural, drawn, corner, flips, is_transposed }
    }

    /// As an object that is not yet [placed](shape::place).
    pub fn of_object(tile: &ObjectTile<'a>, shape: &ObjectShape, cell: Point) -> Self {
        let (tileset, flips) = (tile.get_tileset(), [tile.flip_h, tile.flip_v]);
        let natural = natural_size(tileset, tile.get_tile(), cell);
        let drawn = match *shape {
            ObjectShape::Rect { width, height } => or_else([width, height].map(f64::from), natural),
            _ => natural,
        };
        let anchor = match tileset.object_alignment {
            ObjectAlignment::TopLeft => [0.0, 0.0],
            ObjectAlignment::Top => [0.5, 0.0],
            ObjectAlignment::TopRight => [1.0, 0.0],
            ObjectAlignment::Left => [0.0, 0.5],
            ObjectAlignment::Center => [0.5, 0.5],
            ObjectAlignment::Right => [1.0, 0.5],
            ObjectAlignment::BottomLeft | ObjectAlignment::Unspecified => [0.0, 1.0],
            ObjectAlignment::Bottom => [0.5, 1.0],
            ObjectAlignment::BottomRight => [1.0, 1.0],
        };
        let corner = [0, 1].map(|axis| -anchor[axis] * drawn[axis]);
        Self { tileset, tile: tile.get_tile(), natural, drawn, corner, flips, is_transposed: false }
    }

    /// The edge of the whole picture.
    pub fn frame(&self) -> Outline {
        shape::rectangle(self.natural).into_iter().map(|point| self.draw(point)).collect()
    }

    /// What Tiled's collision editor has drawn on the tile.
    pub fn collision_shapes(&self) -> Vec<Outline> {
        let layer = self.tile.as_ref().and_then(|tile| tile.collision.as_ref());
        let objects = layer.into_iter().flat_map(|layer| layer.object_data());
        let drawn = objects.flat_map(|object| {
            let draw = move |point| self.draw(shape::place(object, point));
            shape::outlines(&object.shape)
                .into_iter()
                .map(move |it| it.into_iter().map(draw).collect())
        });
        drawn.collect()
    }

    fn draw(&self, point: Point) -> Point {
        let offset = [self.tileset.offset_x, self.tileset.offset_y].map(f64::from);
        [0, 1].map(|axis| {
            let source = axis ^ usize::from(self.is_transposed);
            let share = point[source] / self.natural[source];
            let share = if self.flips[axis] { 1.0 - share } else { share };
            self.corner[axis] + (share + offset[axis] / self.natural[source]) * self.drawn[axis]
        })
    }
}

/// A tileset that was not read has no size.
fn natural_size(tileset: &Tileset, tile: Option<Tile<'_>>, cell: Point) -> Point {
    let own = tile.and_then(|tile| tile.image_rect).map(|it| [it.width, it.height].map(f64::from));
    let common = or_else([tileset.tile_width, tileset.tile_height].map(f64::from), cell);
    or_else(own.unwrap_or_default(), common)
}

fn or_else(size: Point, default: Point) -> Point {
    [0, 1].map(|axis| if size[axis] > 0.0 { size[axis] } else { default[axis] })
}
