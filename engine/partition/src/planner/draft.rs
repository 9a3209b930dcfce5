//! A tree being changed, whose loads follow each change.

use std::collections::BTreeMap;

use super::Plan;
use super::load::{CellLoad, LeafLoad};
use crate::tree::Seam;
use crate::{Axis, CellRect, Leaf, LeafId, Tree};

/// Its ids are provisional until [`Draft::finish`]. Only leaves with a report may be changed.
pub(super) struct Draft<'a> {
    original: &'a Tree,
    tree: Tree,
    loads: BTreeMap<LeafId, LeafLoad<'a>>,
    first_fresh_id: u64,
    splits: u32,
    merges: u32,
    shifts: u32,
}

impl<'a> Draft<'a> {
    pub fn new(
        tree: &'a Tree,
        reports: &'a BTreeMap<LeafId, Vec<CellLoad>>,
        next_id: LeafId,
    ) -> Draft<'a> {
        let load_of =
            |leaf: Leaf| Some((leaf.id, LeafLoad::from_report(leaf.rect, reports.get(&leaf.id)?)));
        Draft {
            original: tree,
            tree: tree.clone(),
            loads: tree.leaves().filter_map(load_of).collect(),
            first_fresh_id: tree.leaves().map(|leaf| leaf.id.0 + 1).fold(next_id.0, u64::max),
            splits: 0,
            merges: 0,
            shifts: 0,
        }
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// `None` for a leaf that has no report, or is gone.
    pub fn load(&self, id: LeafId) -> Option<&LeafLoad<'a>> {
        self.loads.get(&id)
    }

    pub fn is_over(&self, id: LeafId, limit: f64) -> bool {
        self.load(id).is_some_and(|load| load.total() > limit)
    }

    /// The leaves that have a report, in the order of the list.
    pub fn reported(&self) -> impl Iterator<Item = (Leaf, &LeafLoad<'a>)> {
        self.tree.leaves().filter_map(|leaf| Some((leaf, self.load(leaf.id)?)))
    }

    /// Returns the halves and their loads.
    pub fn split(&mut self, id: LeafId, axis: Axis, at: i32) -> [(LeafId, f64); 2] {
        let high_id = LeafId(self.first_fresh_id + u64::from(self.splits));
        let [low, high] = self.loads[&id].cut(axis, at);
        let halves = [(id, low.total()), (high_id, high.total())];
        self.tree.split(id, axis, at, [id, high_id]);
        self.loads.extend([(id, low), (high_id, high)]);
        self.splits += 1;
        halves
    }

    /// Gives a leaf's cells to its sibling.
    pub fn remove(&mut self, id: LeafId) {
        let seam = self.tree.seams(id).next().expect("the only leaf is never removed");
        let load = self.loads.remove(&id).expect("the leaf has a report");
        self.tree.remove(id);
        self.hand_over(&seam, &load);
        self.merges += 1;
    }

    /// Makes one leaf, which is returned, of all those under an inner node.
    pub fn collapse(&mut self, region: CellRect) -> LeafId {
        let leaves: Vec<LeafId> = self.tree.leaves_under(region).map(|leaf| leaf.id).collect();
        for id in &leaves[1..] {
            let load = self.loads.remove(id).expect("the leaf has a report");
            self.tree.remove(*id);
            self.loads.get_mut(&leaves[0]).expect("the heir has a report").add_all(&load);
            self.merges += 1;
        }
        leaves[0]
    }

    /// Moves a cut into its near side.
    pub fn shift(&mut self, seam: &Seam, to: i32) {
        self.tree.shift(seam, to);
        for donor in &seam.near {
            let [low, high] = self.loads[&donor.id].cut(seam.axis, to);
            let (kept, given) = if seam.near_is_low { (low, high) } else { (high, low) };
            self.loads.insert(donor.id, kept);
            self.hand_over(seam, &given);
        }
        self.shifts += 1;
    }

    /// Gives a fresh id to exactly the leaves whose rectangle is new.
    pub fn finish(mut self) -> Option<Plan> {
        let mut unmatched: BTreeMap<CellRect, LeafId> =
            self.original.leaves().map(|leaf| (leaf.rect, leaf.id)).collect();
        let mut created = Vec::new();
        self.tree.relabel(|Leaf { rect, .. }| {
            unmatched.remove(&rect).unwrap_or_else(|| {
                let id = LeafId(self.first_fresh_id + created.len() as u64);
                created.push(Leaf { id, rect });
                id
            })
        });
        let retired = self.original.leaves().filter(|leaf| unmatched.contains_key(&leaf.rect));
        (!created.is_empty()).then(|| Plan {
            tree: self.tree,
            retired: retired.map(|leaf| leaf.id).collect(),
            created,
            splits: self.splits,
            merges: self.merges,
            shifts: self.shifts,
        })
    }

    fn hand_over(&mut self, seam: &Seam, given: &LeafLoad) {
        for heir in &seam.far {
            let load = self.loads.get_mut(&heir.id).expect("the heir has a report");
            if seam.far.len() == 1 {
                load.add_all(given);
            } else {
                facing(heir, seam, given).for_each(|cell| load.add(*cell));
            }
        }
    }
}

/// The most leaves that one shift or retirement replaces; a longer cut stays where it is.
pub(super) const MAX_LEAVES_ON_SEAM: usize = 8;

/// The cells of `load` that lie straight across `seam` from `heir`.
pub(super) fn facing<'a>(
    heir: &Leaf,
    seam: &Seam,
    load: &'a LeafLoad,
) -> impl Iterator<Item = &'a CellLoad> + use<'a> {
    let across = seam.axis.other();
    let span = heir.rect.span(across);
    load.cells().iter().filter(move |cell| span.contains(&cell.along(across)))
}
