//! The versions of every entity that a zone owns or mirrors, from the committed tick on.
//!
//! Each entity has a chain of versions, newest first, and gets a new one only in a tick that
//! touches it, so a sleeper has a single version and costs nothing. Versions are recycled.

mod index;
mod version;

use std::{collections::BTreeSet, num::NonZeroU32, ops::Index};

use gamegrid_world::{Cell, EntityId, Game, Rect, Tick, collections::Map, entity::Entity};

pub use index::Moment;
pub use version::{Body, Origin, Outcome, Summary, Version};

pub struct History<G: Game> {
    rect: Rect,
    cell_size: u32,
    chains: Vec<Chain>,
    free_slots: Vec<Slot>,
    slots: Map<EntityId, Slot>,
    versions: Vec<Version<G>>,
    free_versions: Vec<VersionId>,
    /// An entity is in each cell in which it has a version.
    cells: Map<Cell, Vec<Slot>>,
    /// The versions that sleep until a tick.
    alarms: BTreeSet<(Tick, VersionId)>,
}

/// An entity's place in the history. It is used again once the entity has no version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VersionId(NonZeroU32);

struct Chain {
    id: EntityId,
    newest: Option<VersionId>,
    /// The last pass that took the entity.
    pass: u64,
}

impl<G: Game> History<G> {
    pub fn new(rect: Rect, cell_size: u32) -> Self {
        Self {
            rect,
            cell_size,
            chains: Vec::new(),
            free_slots: Vec::new(),
            slots: Map::default(),
            versions: Vec::new(),
            free_versions: Vec::new(),
            cells: Map::default(),
            alarms: BTreeSet::new(),
        }
    }

    #[inline]
    pub fn find(&self, id: EntityId) -> Option<Slot> {
        self.slots.get(&id).copied()
    }

    /// The entity's slot, which is made if need be. See [`release`](Self::release).
    pub fn slot(&mut self, id: EntityId) -> Slot {
        *self.slots.entry(id).or_insert_with(|| {
            let chain = Chain { id, newest: None, pass: 0 };
            if let Some(slot) = self.free_slots.pop() {
                self.chains[slot.index()] = chain;
                return slot;
            }
            self.chains.push(chain);
            Slot(self.chains.len() as u32 - 1)
        })
    }

    /// Frees the slot if it has no version.
    pub fn release(&mut self, slot: Slot) {
        let chain = &self.chains[slot.index()];
        if chain.newest.is_none() && self.slots.get(&chain.id) == Some(&slot) {
            self.slots.remove(&chain.id);
            self.free_slots.push(slot);
        }
    }

    /// All slots, free ones included.
    pub fn slots(&self) -> impl ExactSizeIterator<Item = Slot> + use<G> {
        (0..self.chains.len() as u32).map(Slot)
    }

    #[inline]
    pub fn id(&self, slot: Slot) -> EntityId {
        self.chains[slot.index()].id
    }

    /// Returns true only the first time that it is asked about a slot in a pass.
    #[inline]
    pub fn take(&mut self, slot: Slot, pass: u64) -> bool {
        std::mem::replace(&mut self.chains[slot.index()].pass, pass) != pass
    }

    /// The version that holds at the start of `tick`.
    #[inline]
    pub fn at(&self, slot: Slot, tick: Tick) -> Option<&Version<G>> {
        self.locate(slot, tick).1.map(|id| &self[id])
    }

    /// The version that the tick before `from` made.
    #[inline]
    pub fn exactly(&self, slot: Slot, from: Tick) -> Option<&Version<G>> {
        self.at(slot, from).filter(|version| version.from == from)
    }

    #[inline]
    pub fn older(&self, version: &Version<G>) -> Option<&Version<G>> {
        version.older.map(|id| &self[id])
    }

    /// The entity's versions, newest first.
    pub fn versions(&self, slot: Slot) -> impl Iterator<Item = &Version<G>> {
        std::iter::successors(self.at(slot, Tick::MAX), |version| self.older(version))
    }

    #[inline]
    pub fn summary(&self, slot: Slot, tick: Tick) -> Summary {
        self.at(slot, tick).map(|version| version.outcome.body.summary()).unwrap_or_default()
    }

    #[inline]
    pub fn owned(&self, slot: Slot, tick: Tick) -> Option<&Entity<G>> {
        self.at(slot, tick)?.outcome.body.owned(self.rect)
    }

    /// The entity after `tick`, if this zone owned, spawned or admitted it in that tick.
    #[inline]
    pub fn result(&self, slot: Slot, tick: Tick) -> Option<&Entity<G>> {
        let version = self.at(slot, tick + 1)?;
        if version.from <= tick {
            return version.outcome.body.owned(self.rect);
        }
        version.outcome.body.whole().filter(|_| version.outcome.origin.is_own())
    }

    /// The entities that have a version that sleeps until `tick`.
    pub fn alarms(&self, tick: Tick) -> impl Iterator<Item = Slot> {
        let all = (tick, VersionId(NonZeroU32::MIN))..=(tick, VersionId(NonZeroU32::MAX));
        self.alarms.range(all).map(|&(_, id)| self[id].slot)
    }

    /// Sets the version `from`, and returns its id and the outcome that it replaces.
    #[inline]
    pub fn put(
        &mut self,
        slot: Slot,
        from: Tick,
        outcome: Outcome<G>,
    ) -> (VersionId, Option<Outcome<G>>) {
        let (newer, current) = self.locate(slot, from);
        if let Some(id) = current.filter(|&id| self[id].from == from) {
            self.delist(id);
            let old = std::mem::replace(&mut self.version_mut(id).outcome, outcome);
            self.enlist(id);
            return (id, Some(old));
        }
        let version = Version { from, slot, older: current, near_border: false, outcome };
        let id = match self.free_versions.pop() {
            Some(id) => {
                *self.version_mut(id) = version;
                id
            }
            None => {
                self.versions.push(version);
                VersionId(NonZeroU32::new(self.versions.len() as u32).expect("under 2^32 versions"))
            }
        };
        *self.link(slot, newer) = Some(id);
        self.enlist(id);
        (id, None)
    }

    /// Takes the version `from` out of its chain, if there is one, and leaves it void.
    pub fn void(&mut self, slot: Slot, from: Tick) -> Option<(VersionId, Outcome<G>)> {
        let (newer, current) = self.locate(slot, from);
        let id = current.filter(|&id| self[id].from == from)?;
        self.delist(id);
        *self.link(slot, newer) = self.version_mut(id).older.take();
        let void = Outcome::new(Origin::Void, Body::Gone);
        Some((id, std::mem::replace(&mut self.version_mut(id).outcome, void)))
    }

    /// Frees what a version makes needless once it is final and no earlier tick can be repaired.
    #[inline]
    pub fn settle(&mut self, id: VersionId) {
        if let Some(older) = self[id].older {
            self.delist(older);
            self.version_mut(id).older = None;
            self.free(older);
        }
        let version = self.version_mut(id);
        version.outcome.effects = None;
        if matches!(version.outcome.body, Body::Gone) {
            let (slot, from) = (version.slot, version.from);
            if version.outcome.origin != Origin::Void {
                self.void(slot, from);
                self.release(slot);
            }
            self.free(id);
        }
    }

    /// Sets the version's `near_border`, and returns what it was.
    pub fn flag_near_border(&mut self, id: VersionId) -> bool {
        std::mem::replace(&mut self.version_mut(id).near_border, true)
    }

    /// The version that holds at `tick`, after the one that links to it.
    #[inline]
    fn locate(&self, slot: Slot, tick: Tick) -> (Option<VersionId>, Option<VersionId>) {
        let (mut newer, mut current) = (None, self.chains[slot.index()].newest);
        while let Some(id) = current.filter(|&id| self[id].from > tick) {
            (newer, current) = (current, self[id].older);
        }
        (newer, current)
    }

    #[inline]
    fn link(&mut self, slot: Slot, newer: Option<VersionId>) -> &mut Option<VersionId> {
        match newer {
            Some(newer) => &mut self.version_mut(newer).older,
            None => &mut self.chains[slot.index()].newest,
        }
    }

    #[inline]
    fn free(&mut self, id: VersionId) {
        self.version_mut(id).outcome = Outcome::new(Origin::Void, Body::Gone);
        self.free_versions.push(id);
    }

    #[inline]
    fn version_mut(&mut self, id: VersionId) -> &mut Version<G> {
        &mut self.versions[id.0.get() as usize - 1]
    }
}

impl<G: Game> Index<VersionId> for History<G> {
    type Output = Version<G>;

    #[inline]
    fn index(&self, id: VersionId) -> &Version<G> {
        &self.versions[id.0.get() as usize - 1]
    }
}

impl Slot {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
