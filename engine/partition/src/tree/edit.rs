//! Changes to the tree, each of which keeps the list in step.
//!
//! A leaf that is stretched here keeps its id; the planner hands out fresh ids once, at the end.

use super::{Cut, Kind, Leaf, LeafId, Links, Node, NodeIndex, Tree};
use crate::Axis;

/// A cut seen from one leaf, with all the leaves that touch it.
pub(crate) struct Seam {
    pub axis: Axis,
    pub at: i32,
    /// Whether that leaf lies below the cut.
    pub near_is_low: bool,
    /// The leaves on that leaf's side, itself included.
    pub near: Vec<Leaf>,
    pub far: Vec<Leaf>,
    node: NodeIndex,
}

impl Tree {
    /// The cuts that bound a leaf, its parent's first.
    pub(crate) fn seams(&self, id: LeafId) -> impl Iterator<Item = Seam> {
        let rect = self.nodes[self.by_id[&id]].rect;
        self.ancestors(id).filter_map(move |node| {
            let Cut { axis, at, low, high } = self.cut(node);
            rect.has_edge(axis, at).then(|| {
                let near_is_low = rect.span(axis).end == at;
                let sides = if near_is_low { [low, high] } else { [high, low] };
                let [near, far] = sides.map(|side| {
                    let mut leaves = Vec::new();
                    self.collect_touching(side, axis, at, &mut leaves);
                    leaves
                });
                Seam { axis, at, near_is_low, near, far, node }
            })
        })
    }

    /// Cuts a leaf strictly inside its rectangle. The new ids must be unused, or the leaf's own.
    pub(crate) fn split(&mut self, id: LeafId, axis: Axis, at: i32, ids: [LeafId; 2]) {
        let index = self.by_id[&id];
        self.by_id.remove(&id);
        let Links { previous, next, .. } = self.links(index);
        let (low_rect, high_rect) = self.nodes[index].rect.cut(axis, at);
        let low = self.add_leaf(index, Leaf { id: ids[0], rect: low_rect });
        let high = self.add_leaf(index, Leaf { id: ids[1], rect: high_rect });
        self.nodes[index].kind = Kind::Cut(Cut { axis, at, low, high });
        self.link(previous, Some(low));
        self.link(Some(low), Some(high));
        self.link(Some(high), next);
    }

    /// Removes a leaf and stretches its sibling, leaf or subtree, over its rectangle.
    pub(crate) fn remove(&mut self, id: LeafId) {
        let index = self.by_id[&id];
        let parent = self.nodes[index].parent.expect("the only leaf is never removed");
        let Cut { axis, at, low, high } = self.cut(parent);
        let span = self.nodes[index].rect.span(axis);
        let (sibling, edge) = if index == low { (high, span.start) } else { (low, span.end) };
        self.stretch(sibling, axis, at, edge);

        let grandparent = self.nodes[parent].parent;
        self.nodes[sibling].parent = grandparent;
        match grandparent {
            None => self.root = sibling,
            Some(above) => {
                let mut cut = self.cut(above);
                let child = if cut.low == parent { &mut cut.low } else { &mut cut.high };
                *child = sibling;
                self.nodes[above].kind = Kind::Cut(cut);
            }
        }

        let Links { previous, next, .. } = self.links(index);
        self.link(previous, next);
        self.by_id.remove(&id);
        self.vacant.extend([index, parent]);
    }

    /// Moves a cut, which must leave a cell in each leaf that touches it.
    pub(crate) fn shift(&mut self, seam: &Seam, to: i32) {
        let cut = self.cut(seam.node);
        self.stretch(cut.low, cut.axis, cut.at, to);
        self.stretch(cut.high, cut.axis, cut.at, to);
        self.nodes[seam.node].kind = Kind::Cut(Cut { at: to, ..cut });
    }

    /// Replaces every id, in the order of the list.
    pub(crate) fn relabel(&mut self, mut label: impl FnMut(Leaf) -> LeafId) {
        self.by_id.clear();
        let mut cursor = Some(self.first);
        while let Some(index) = cursor {
            let id = label(self.leaf_in(index));
            self.links_mut(index).id = id;
            self.by_id.insert(id, index);
            cursor = self.links(index).next;
        }
    }

    fn cut(&self, index: NodeIndex) -> Cut {
        match self.nodes[index].kind {
            Kind::Cut(cut) => cut,
            Kind::Leaf(_) => unreachable!("a parent is always a cut"),
        }
    }

    fn collect_touching(&self, index: NodeIndex, axis: Axis, at: i32, leaves: &mut Vec<Leaf>) {
        if !self.nodes[index].rect.has_edge(axis, at) {
            return;
        }
        match self.nodes[index].kind {
            Kind::Leaf(_) => leaves.push(self.leaf_in(index)),
            Kind::Cut(cut) => {
                self.collect_touching(cut.low, axis, at, leaves);
                self.collect_touching(cut.high, axis, at, leaves);
            }
        }
    }

    /// Moves every edge in a subtree that lies at `from`.
    fn stretch(&mut self, index: NodeIndex, axis: Axis, from: i32, to: i32) {
        let node = &mut self.nodes[index];
        let span = node.rect.span(axis);
        let moved = if span.start == from {
            to..span.end
        } else if span.end == from {
            span.start..to
        } else {
            return;
        };
        node.rect = node.rect.with_span(axis, moved);
        if let Kind::Cut(cut) = node.kind {
            self.stretch(cut.low, axis, from, to);
            self.stretch(cut.high, axis, from, to);
        }
    }

    fn add_leaf(&mut self, parent: NodeIndex, Leaf { id, rect }: Leaf) -> NodeIndex {
        let kind = Kind::Leaf(Links { id, previous: None, next: None });
        let node = Node { rect, parent: Some(parent), kind };
        let index = if let Some(index) = self.vacant.pop() {
            self.nodes[index] = node;
            index
        } else {
            self.nodes.push(node);
            self.nodes.len() - 1
        };
        self.by_id.insert(id, index);
        index
    }

    /// Makes two leaves adjacent in the list; `None` stands for an end of it.
    fn link(&mut self, before: Option<NodeIndex>, after: Option<NodeIndex>) {
        match before {
            Some(before) => self.links_mut(before).next = after,
            None => self.first = after.expect("the list is never empty"),
        }
        match after {
            Some(after) => self.links_mut(after).previous = before,
            None => self.last = before.expect("the list is never empty"),
        }
    }
}
