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
        for &slot in self.cells.slots(cell) {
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
        let visit = |cell: Cell| {
            self.in_cell(cell, tick, |slot, _| {
                self.owned(slot, tick).into_iter().for_each(|it| found(slot, it))
            });
        };
        if area.grown(size).area() / u64::from(size).pow(2) < self.cells.len() as u64 {
            Cell::covering(layer, area, size).for_each(visit);
        } else {
            let is_inside = |cell: &Cell| cell.layer == layer && area.overlaps(cell.rect(size));
            self.cells.in_use().filter(is_inside).for_each(visit);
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
        if let Some(cell) = self.cell_apart(id, self[id].older) {
            // The cell's list is read anyway, and the entity's other versions are out of the cache.
            let slot = self[id].slot;
            let is_only = self[id].older.is_none() && self.newest(slot) == Some(id);
            if is_only || !self.cells.slots(cell).contains(&slot) {
                self.cells.add(cell, slot);
            }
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
        if let Some(cell) = self.cell_apart(id, sibling) {
            let slot = self[id].slot;
            let mut chain = std::iter::successors(self.newest(slot), |&each| self[each].older);
            if !chain.any(|other| other != id && self.cell_of(other) == Some(cell)) {
                self.cells.remove(cell, slot);
            }
        }
        if let Some(wake) = self.alarm(id) {
            self.alarms.remove(&(wake, id));
        }
    }

    /// The version's cell, unless `sibling`, another version of the entity, is there too.
    #[inline(always)]
    fn cell_apart(&self, id: VersionId, sibling: Option<VersionId>) -> Option<Cell> {
        self.cell_of(id).filter(|&cell| sibling.and_then(|it| self.cell_of(it)) != Some(cell))
    }

    #[inline(always)]
    fn cell_of(&self, id: VersionId) -> Option<Cell> {
        self[id].outcome.body.pos().map(|pos| Cell::of(pos, self.cell_size))
    }

    #[inline]
    pub(super) fn alarm(&self, id: VersionId) -> Option<Tick> {
        let version = &self[id];
        let wake = version.outcome.body.whole()?.wake;
        (wake > version.from && wake != Tick::MAX).then_some(wake)
    }
}

impl<G: Game> Moment<'_, G> {
    /// For an entity whose version was just read. The list of ids is not in the cache.
    #[inline]
    fn id(&self, slot: Slot) -> EntityId {
        let whole = self.history.at(slot, self.tick).and_then(|it| it.outcome.body.whole());
        whole.map_or_else(|| self.history.id(slot), |entity| entity.id)
    }

    #[inline]
    fn neighbor(&self, slot: Slot) -> Option<Neighbor<'_, G>> {
        let body = &self.history.at(slot, self.tick)?.outcome.body;
        let (pos, public, _) = body.seen()?;
        let neighbor = Neighbor::new(self.id(slot), pos, public);
        Some(neighbor.with_spatial(body.spatial().map(|it| &**it)))
    }
}

impl<G: Game> Surroundings<G> for Moment<'_, G> {
    fn scan(&self, centre: Pos, radius: u32, found: &mut dyn FnMut(u32, EntityId, Pos)) {
        self.history
            .around(centre, radius, self.tick, |slot, pos| found(slot.0, self.id(slot), pos));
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
