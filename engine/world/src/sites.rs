//! Which zone owns a position.
//!
//! Usually it is the one whose rectangle holds it. An instance belongs whole to the zone that holds
//! its *site*, a point that follows from its layer. So instances with the same coordinates spread
//! over the zones, the planner moves them as it does any load, and none has a border.

use std::ops::Range;

use crate::{Pos, Rect};

/// In a world whose rules have instances.
pub const INSTANCE_LAYERS: Range<u32> = 1 << 31..NEW_INSTANCE;
/// Stands for the layer that the store will choose.
pub const NEW_INSTANCE: u32 = u32::MAX - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sites {
    /// How many of [`INSTANCE_LAYERS`] are instances: all or none.
    instances: u32,
    width: u32,
    height: u32,
}

/// The positions that a zone owns, or those within a margin of it.
#[derive(Clone, Copy, Debug)]
pub struct Territory {
    rect: Rect,
    with_margin: Rect,
    sites: Sites,
}

/// The R2 sequence, in 2^32nds: the sites of any run of layers lie evenly over the world.
const STRIDES: (u32, u32) = (0xc13f_a9a9, 0x91e1_0da5);

impl Sites {
    #[inline]
    pub fn new(bounds: Rect, has_instances: bool) -> Self {
        let instances = if has_instances { INSTANCE_LAYERS.len() as u32 } else { 0 };
        Self { instances, width: bounds.x1 as u32, height: bounds.y1 as u32 }
    }

    #[inline]
    pub fn is_instance(self, layer: u32) -> bool {
        layer.wrapping_sub(INSTANCE_LAYERS.start) < self.instances
    }

    /// The point whose zone owns `pos`.
    #[inline]
    pub fn of(self, pos: Pos) -> Pos {
        if self.is_instance(pos.layer) { self.of_instance(pos.layer) } else { pos }
    }

    pub fn of_instance(self, layer: u32) -> Pos {
        let along = |stride: u32, side: u32| {
            ((u64::from(layer.wrapping_mul(stride)) * u64::from(side)) >> 32) as i32
        };
        Pos::new(along(STRIDES.0, self.width), along(STRIDES.1, self.height)).on_layer(layer)
    }

    #[inline]
    pub fn territory(self, rect: Rect) -> Territory {
        Territory { rect, with_margin: rect, sites: self }
    }
}

impl Territory {
    /// Nothing is near an instance, so this adds none.
    #[must_use]
    #[inline]
    pub fn grown(self, margin: u32) -> Self {
        Self { with_margin: self.with_margin.grown(margin), ..self }
    }

    #[inline]
    pub fn contains(&self, pos: Pos) -> bool {
        match self.sites.is_instance(pos.layer) {
            true => self.has_instance(pos.layer),
            false => self.with_margin.contains(pos),
        }
    }

    pub fn overlaps(&self, layer: u32, area: Rect) -> bool {
        match self.sites.is_instance(layer) {
            true => self.has_instance(layer),
            false => self.with_margin.overlaps(area),
        }
    }

    #[inline(never)]
    fn has_instance(&self, layer: u32) -> bool {
        self.rect.contains(self.sites.of_instance(layer))
    }
}
