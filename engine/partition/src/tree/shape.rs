//! The form in which a tree is stored and displayed.

use serde::{Deserialize, Serialize};

use super::{Kind, Leaf, LeafId, MAX_DEPTH, NodeIndex, Tree};
use crate::{Axis, CellRect};

/// A tree as plain nested data.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Leaf(Leaf),
    /// `low` holds the cells whose coordinate on `axis` is below `at`, and `high` the rest.
    Cut {
        axis: Axis,
        at: i32,
        low: Box<Shape>,
        high: Box<Shape>,
    },
}

/// Why a [`Shape`] is not a partition.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ShapeError {
    #[error("the layout's bounds, {0}, hold no cell")]
    EmptyBounds(CellRect),
    #[error("the layout's cut at {axis:?} = {at} is not inside the region it divides, {region}")]
    CutOutside { axis: Axis, at: i32, region: CellRect },
    #[error("the layout's leaf {} covers {}, but its cuts give it {expected}", leaf.id, leaf.rect)]
    WrongRect { leaf: Leaf, expected: CellRect },
    #[error("the layout has two leaves with the id {0}")]
    DuplicateId(LeafId),
    #[error("the layout is more than {MAX_DEPTH} cuts deep")]
    TooDeep,
}

impl Tree {
    /// Rebuilds a tree, checking that the leaves have distinct ids and tile a rectangle.
    pub fn from_shape(shape: &Shape) -> Result<Tree, ShapeError> {
        let (first, last) = (shape.first_leaf(), shape.last_leaf());
        let bounds = CellRect { x1: last.rect.x1, y1: last.rect.y1, ..first.rect };
        if bounds.is_empty() {
            return Err(ShapeError::EmptyBounds(bounds));
        }
        let mut tree = Tree::new(bounds, first.id);
        tree.grow(shape, bounds, 0)?;
        Ok(tree)
    }

    pub fn shape(&self) -> Shape {
        self.shape_of(self.root)
    }

    /// Expands the leaf that covers `region`, which bears the id of the shape's first leaf.
    fn grow(&mut self, shape: &Shape, region: CellRect, depth: usize) -> Result<(), ShapeError> {
        match *shape {
            Shape::Leaf(leaf) if leaf.rect == region => Ok(()),
            Shape::Leaf(leaf) => Err(ShapeError::WrongRect { leaf, expected: region }),
            Shape::Cut { .. } if depth == MAX_DEPTH => Err(ShapeError::TooDeep),
            Shape::Cut { axis, at, ref low, ref high } => {
                let (low_region, high_region) = region.cut(axis, at);
                if low_region.is_empty() || high_region.is_empty() {
                    return Err(ShapeError::CutOutside { axis, at, region });
                }
                let ids = [low.first_leaf().id, high.first_leaf().id];
                if self.leaf(ids[1]).is_some() {
                    return Err(ShapeError::DuplicateId(ids[1]));
                }
                self.split(ids[0], axis, at, ids);
                self.grow(low, low_region, depth + 1)?;
                self.grow(high, high_region, depth + 1)
            }
        }
    }

    fn shape_of(&self, index: NodeIndex) -> Shape {
        match self.nodes[index].kind {
            Kind::Leaf(_) => Shape::Leaf(self.leaf_in(index)),
            Kind::Cut(cut) => Shape::Cut {
                axis: cut.axis,
                at: cut.at,
                low: Box::new(self.shape_of(cut.low)),
                high: Box::new(self.shape_of(cut.high)),
            },
        }
    }
}

impl Shape {
    fn first_leaf(&self) -> Leaf {
        self.descend(|low, _| low)
    }

    fn last_leaf(&self) -> Leaf {
        self.descend(|_, high| high)
    }

    fn descend(&self, side: impl for<'a> Fn(&'a Shape, &'a Shape) -> &'a Shape) -> Leaf {
        let mut shape = self;
        loop {
            match shape {
                Shape::Leaf(leaf) => return *leaf,
                Shape::Cut { low, high, .. } => shape = side(low, high),
            }
        }
    }
}
