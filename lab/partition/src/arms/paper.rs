//! The tree of Xue and Zhang (2009): split what is over the limit, merge light siblings, at once.
//!
//! They give no split criterion. This one halves the load across the longer side, and in a split
//! or a merge the heavier part keeps its server. It asks for the servers that its splits lack.

use gamegrid_partition::{Axis, CellRect};

use super::Balancer;
use crate::grid::{self, BOUNDS, Layout, Server, THRESHOLD};

pub struct Paper {
    root: Node,
    merge_below: f64,
    wanted: usize,
}

impl Paper {
    pub fn new(merge_below: f64) -> Self {
        Self { root: Node { rect: BOUNDS, halves: None }, merge_below, wanted: 1 }
    }
}

impl Balancer for Paper {
    fn decide(&mut self, _: u64, layout: &Layout, players: &[u32], ready: usize) -> Option<Layout> {
        let merge_below = self.merge_below;
        let run = |root: &mut Node, ready| {
            let mut round = Round { layout: layout.clone(), players, merge_below, ready };
            round.visit(root);
            round.layout
        };
        self.wanted = grid::servers(&run(&mut self.root.clone(), usize::MAX)).len();
        Some(run(&mut self.root, ready))
    }

    fn servers_wanted(&self) -> usize {
        self.wanted
    }
}

#[derive(Clone)]
struct Node {
    rect: CellRect,
    halves: Option<Box<[Node; 2]>>,
}

struct Round<'a> {
    layout: Layout,
    players: &'a [u32],
    merge_below: f64,
    ready: usize,
}

impl Round<'_> {
    /// Returns the node's load.
    fn visit(&mut self, node: &mut Node) -> u32 {
        if node.halves.is_none() {
            let load = self.load(node.rect);
            let Some(rects) = (load > THRESHOLD).then(|| self.halve(node.rect)).flatten() else {
                return load;
            };
            let used = grid::servers(&self.layout);
            if used.len() >= self.ready {
                return load;
            }
            let free = (0..used.len()).find(|&at| used[at] != at).unwrap_or(used.len());
            self.assign(rects[usize::from(self.load(rects[1]) < self.load(rects[0]))], free);
            node.halves = Some(Box::new(rects.map(|rect| Node { rect, halves: None })));
        }
        let halves = node.halves.as_mut().expect("a leaf has returned or split");
        let [low, high] = halves.each_mut().map(|half| self.visit(half));
        if f64::from(low + high) < self.merge_below {
            let kept = grid::cells_in(halves[usize::from(high > low)].rect).next();
            self.assign(node.rect, self.layout[kept.expect("no leaf is empty")]);
            node.halves = None;
        }
        low + high
    }

    fn halve(&self, rect: CellRect) -> Option<[CellRect; 2]> {
        let axis = if rect.x1 - rect.x0 >= rect.y1 - rect.y0 { Axis::X } else { Axis::Y };
        let cuts = rect.span(axis).skip(1).map(|at| rect.cut(axis, at));
        cuts.min_by_key(|&(low, high)| self.load(low).max(self.load(high))).map(Into::into)
    }

    fn load(&self, rect: CellRect) -> u32 {
        grid::cells_in(rect).map(|cell| self.players[cell]).sum()
    }

    fn assign(&mut self, rect: CellRect, server: Server) {
        grid::cells_in(rect).for_each(|cell| self.layout[cell] = server);
    }
}
