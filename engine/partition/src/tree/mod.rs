//! The binary partition tree and its doubly linked list of leaves.

mod edit;
mod shape;

use std::collections::BTreeMap;
use std::{fmt, iter};

use serde::{Deserialize, Serialize};

use crate::{Axis, CellRect};

pub(crate) use edit::Seam;
pub use shape::{Shape, ShapeError};

/// The most cuts above any leaf; a leaf this deep is not split.
///
/// It keeps a [`Shape`] within the 128 levels of nesting that JSON parsers accept.
pub const MAX_DEPTH: usize = 56;

/// Names a leaf. A leaf whose rectangle changes gets a new id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LeafId(pub u64);

/// The rectangle of one zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Leaf {
    pub id: LeafId,
    pub rect: CellRect,
}

/// A rectangle cut into leaves that tile it exactly.
///
/// The leaves are linked in the tree's order, low side first. Two leaves that follow each other in
/// that list need not touch.
#[derive(Clone)]
pub struct Tree {
    nodes: Vec<Node>,
    vacant: Vec<NodeIndex>,
    by_id: BTreeMap<LeafId, NodeIndex>,
    root: NodeIndex,
    first: NodeIndex,
    last: NodeIndex,
}

impl Tree {
    /// A tree of one leaf.
    ///
    /// # Panics
    /// If `bounds` holds no cell.
    pub fn new(bounds: CellRect, id: LeafId) -> Tree {
        assert!(!bounds.is_empty(), "the bounds {bounds} hold no cell");
        let links = Links { id, previous: None, next: None };
        Tree {
            nodes: vec![Node { rect: bounds, parent: None, kind: Kind::Leaf(links) }],
            vacant: Vec::new(),
            by_id: BTreeMap::from([(id, 0)]),
            root: 0,
            first: 0,
            last: 0,
        }
    }

    pub fn bounds(&self) -> CellRect {
        self.nodes[self.root].rect
    }

    /// The number of leaves.
    #[expect(clippy::len_without_is_empty, reason = "a tree always has a leaf")]
    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    /// Walks the list of leaves, from either end.
    pub fn leaves(&self) -> impl DoubleEndedIterator<Item = Leaf> {
        Leaves { tree: self, ends: Some((self.first, self.last)) }
    }

    pub fn leaf(&self, id: LeafId) -> Option<Leaf> {
        self.by_id.get(&id).map(|&index| self.leaf_in(index))
    }

    /// The leaf that holds a cell, or `None` outside the bounds.
    pub fn leaf_at(&self, x: i32, y: i32) -> Option<Leaf> {
        if !self.bounds().contains(x, y) {
            return None;
        }
        let mut index = self.root;
        while let Kind::Cut(cut) = self.nodes[index].kind {
            index = if cut.axis.pick(x, y) < cut.at { cut.low } else { cut.high };
        }
        Some(self.leaf_in(index))
    }

    /// Gives a leaf a new id and keeps its rectangle, as moving a zone requires.
    ///
    /// # Panics
    /// If `leaf` is not in the tree, or `fresh` already is.
    pub fn renew(&mut self, leaf: LeafId, fresh: LeafId) {
        assert!(!self.by_id.contains_key(&fresh), "leaf {fresh} is already in the tree");
        let Some(index) = self.by_id.remove(&leaf) else {
            panic!("leaf {leaf} is not in the tree");
        };
        self.links_mut(index).id = fresh;
        self.by_id.insert(fresh, index);
    }

    pub(crate) fn leaf_after(&self, id: LeafId) -> Option<Leaf> {
        let next = self.links(self.by_id[&id]).next?;
        Some(self.leaf_in(next))
    }

    /// The leaves under the node that covers `region`. They follow each other in the list.
    pub(crate) fn leaves_under(&self, region: CellRect) -> impl Iterator<Item = Leaf> {
        iter::successors(self.leaf_at(region.x0, region.y0), |leaf| self.leaf_after(leaf.id))
            .take_while(move |leaf| region.contains(leaf.rect.x0, leaf.rect.y0))
    }

    /// The rectangles of the inner nodes above a leaf, nearest first.
    pub(crate) fn regions_around(&self, id: LeafId) -> impl Iterator<Item = CellRect> {
        self.ancestors(id).map(|index| self.nodes[index].rect)
    }

    pub(crate) fn depth(&self, id: LeafId) -> usize {
        self.ancestors(id).count()
    }

    /// The other child of a leaf's parent, if that is a leaf too: always a neighbour in the list.
    pub(crate) fn sibling(&self, id: LeafId) -> Option<Leaf> {
        let index = self.by_id[&id];
        let Links { previous, next, .. } = self.links(index);
        [previous, next]
            .into_iter()
            .flatten()
            .find(|&other| self.nodes[other].parent == self.nodes[index].parent)
            .map(|other| self.leaf_in(other))
    }

    fn ancestors(&self, id: LeafId) -> impl Iterator<Item = NodeIndex> {
        let parent = |index: &NodeIndex| self.nodes[*index].parent;
        iter::successors(parent(&self.by_id[&id]), parent)
    }

    fn leaf_in(&self, index: NodeIndex) -> Leaf {
        Leaf { id: self.links(index).id, rect: self.nodes[index].rect }
    }

    fn links(&self, index: NodeIndex) -> Links {
        match self.nodes[index].kind {
            Kind::Leaf(links) => links,
            Kind::Cut(_) => unreachable!("the list holds only leaves"),
        }
    }

    fn links_mut(&mut self, index: NodeIndex) -> &mut Links {
        match &mut self.nodes[index].kind {
            Kind::Leaf(links) => links,
            Kind::Cut(_) => unreachable!("the list holds only leaves"),
        }
    }
}

impl PartialEq for Tree {
    fn eq(&self, other: &Tree) -> bool {
        self.shape() == other.shape()
    }
}

impl Eq for Tree {}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shape().fmt(f)
    }
}

impl fmt::Display for LeafId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

type NodeIndex = usize;

#[derive(Clone, Copy)]
struct Node {
    rect: CellRect,
    parent: Option<NodeIndex>,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Leaf(Links),
    Cut(Cut),
}

#[derive(Clone, Copy)]
struct Links {
    id: LeafId,
    previous: Option<NodeIndex>,
    next: Option<NodeIndex>,
}

#[derive(Clone, Copy)]
struct Cut {
    axis: Axis,
    at: i32,
    low: NodeIndex,
    high: NodeIndex,
}

struct Leaves<'a> {
    tree: &'a Tree,
    /// The first and last leaf not yet visited.
    ends: Option<(NodeIndex, NodeIndex)>,
}

impl Iterator for Leaves<'_> {
    type Item = Leaf;

    fn next(&mut self) -> Option<Leaf> {
        let (front, back) = self.ends?;
        let next = self.tree.links(front).next.filter(|_| front != back);
        self.ends = next.map(|next| (next, back));
        Some(self.tree.leaf_in(front))
    }
}

impl DoubleEndedIterator for Leaves<'_> {
    fn next_back(&mut self) -> Option<Leaf> {
        let (front, back) = self.ends?;
        let previous = self.tree.links(back).previous.filter(|_| front != back);
        self.ends = previous.map(|previous| (front, previous));
        Some(self.tree.leaf_in(back))
    }
}
