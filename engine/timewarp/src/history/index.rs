//! Finding entities by place, at any uncommitted tick.

use gamegrid_world::{
    Cell, EntityId, Game, Neighbor, Pos, Rect, Surroundings, Tick, entity::Entity, globals::Globals,
};

use super::{History, Slot, Version, VersionId};

/// The history at the start of one tick.
pub struct Moment<'a, G: Game> {
    pub history: &'a History<G>,
    pub tick: Tick,
}

impl<G: Game> History<G> {
    /// Calls `found` with each entity that is in `cell` at `tick`.
    #[inline]
    pub fn in_cell(&self, cell: Cell, tick: Tick, mut found: impl FnMut(Slot, Pos)) {
        for &slot in self.cells.get(&cell).into_iter().flatten() {
            if let Some(pos) = self.at(slot, tick).and_then(|version| version.outcome.body.pos())
                && Cell::of(pos, self.cell_size) == cell
            {
                found(slot, pos);
            }
        }
    }

    /// Calls `found` with each entity that is within `radius` of `centre` at `tick`.
    #[inline]
    pub fn around(&self, centre: Pos, radius: u32, tick: Tick, mut found: impl FnMut(Slot, Pos)) {
        for cell in Cell::around(centre, radius, self.cell_size) {
            self.in_cell(cell, tick, |slot, pos| {
                if centre.within(radius, pos) {
                    found(slot, pos);
                }
            });
        }
    }

    /// At least the entities that are seen from afar.
    pub fn far(&self) -> impl Iterator<Item = Slot> {
        self.far.ones().map(|index| Slot(index as u32))
    }

    /// Calls `found` with each owned entity that is in `area` at `tick`, and with some around it.
    /// However large that is, it takes no longer than a walk through the cells in use.
    pub fn owned_in(
        &self,
        layer: u32,
        area: Rect,
        tick: Tick,
        mut found: impl FnMut(Slot, &Entity<G>),
    ) {
        let size = self.cell_size;
        let mut visit = |cell: Cell| {
            self.in_cell(cell, tick, |slot, _| {
                self.owned(slot, tick).into_iter().for_each(|it| found(slot, it))
            });
        };
        if area.grown(size).area() / u64::from(size).pow(2) < self.cells.len() as u64 {
            Cell::covering(layer, area, size).for_each(visit);
        } else {
            let is_inside = |cell: &&Cell| cell.layer == layer && area.overlaps(cell.rect(size));
            self.cells.keys().filter(is_inside).for_each(|&cell| visit(cell));
        }
    }

    /// The owned entities that the engine may move in `tick`, awake or not.
    pub fn driven(&mut self, tick: Tick) -> Vec<Slot> {
        let is_driven =
            |version: &Version<G>| version.outcome.body.whole().is_some_and(Entity::is_driven);
        let (mut driven, mut found) = (std::mem::take(&mut self.driven), Vec::new());
        for slot in driven.ones().map(|index| Slot(index as u32)).collect::<Vec<_>>() {
            if self.owned(slot, tick).is_some_and(Entity::is_driven) {
                found.push(slot);
            } else if !self.versions(slot).any(is_driven) {
                driven.remove(slot.index());
            }
        }
        self.driven = driven;
        found
    }

    /// Adds a version that is in its chain to the indexes.
    #[inline]
    pub(super) fn enlist(&mut self, id: VersionId) {
        if self[id].outcome.body.whole().is_some_and(Entity::is_driven) {
            self.driven.grow_and_insert(self[id].slot.index());
        }
        if let Some(cell) = self.cell_of_no_other(id, self[id].older) {
            let slot = self[id].slot;
            self.cells.entry(cell).or_default().push(slot);
        }
        if let Some(wake) = self.alarm(id) {
            self.alarms.insert((wake, id));
        }
        let whole = self[id].outcome.body.whole();
        if whole.is_some_and(|entity| entity.visibility().exceeds(self.view_radius)) {
            self.far.grow_and_insert(self[id].slot.index());
        }
    }

    /// Undoes `enlist`, while the version is still in its chain.
    #[inline]
    pub(super) fn delist(&mut self, id: VersionId, sibling: Option<VersionId>) {
        if let Some(cell) = self.cell_of_no_other(id, sibling) {
            let slot = self[id].slot;
            let slots = self.cells.get_mut(&cell).expect("a version's cell exists");
            let index = slots.iter().position(|&each| each == slot);
            slots.swap_remove(index.expect("a version is in its cell"));
            if slots.is_empty() {
                self.cells.remove(&cell);
            }
        }
        if let Some(wake) = self.alarm(id) {
            self.alarms.remove(&(wake, id));
        }
    }

    /// The version's cell, unless another version of the entity is there too.
    /// `sibling` is one that probably is, and is in the cache.
    #[inline]
    fn cell_of_no_other(&self, id: VersionId, sibling: Option<VersionId>) -> Option<Cell> {
        let cell_of =
            |id: VersionId| self[id].outcome.body.pos().map(|pos| Cell::of(pos, self.cell_size));
        let cell = cell_of(id)?;
        if sibling.and_then(cell_of) == Some(cell) {
            return None;
        }
        let mut chain = std::iter::successors(self.newest(self[id].slot), |&each| self[each].older);
        (!chain.any(|other| other != id && cell_of(other) == Some(cell))).then_some(cell)
    }

    #[inline]
    pub(super) fn alarm(&self, id: VersionId) -> Option<Tick> {
        let version = &self[id];
        let wake = version.outcome.body.whole()?.wake;
        (wake > version.from && wake != Tick::MAX).then_some(wake)
    }
}

impl<G: Game> Moment<'_, G> {
    #[inline]
    fn neighbor(&self, slot: Slot) -> Option<Neighbor<'_, G>> {
        let body = &self.history.at(slot, self.tick)?.outcome.body;
        let (pos, public, _) = body.seen()?;
        let neighbor = Neighbor::new(self.history.id(slot), pos, public);
        Some(neighbor.with_spatial(body.spatial().map(|it| &**it)))
    }
}

impl<G: Game> Surroundings<G> for Moment<'_, G> {
    fn scan(&self, centre: Pos, radius: u32, found: &mut dyn FnMut(u32, EntityId, Pos)) {
        self.history.around(centre, radius, self.tick, |slot, pos| {
            found(slot.0, self.history.id(slot), pos)
        });
    }

    fn resolve(&self, handle: u32) -> Neighbor<'_, G> {
        self.neighbor(Slot(handle)).expect("a scan found the entity")
    }

    fn find(&self, id: EntityId) -> Option<Neighbor<'_, G>> {
        self.neighbor(self.history.find(id)?)
    }

    fn globals(&self) -> &Globals {
        self.history.globals.at(self.tick)
    }
}
