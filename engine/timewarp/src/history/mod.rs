//! The versions of every entity that a zone owns or mirrors, from the committed tick on.
//!
//! Each entity has a chain of versions, newest first, and gets a new one only in a tick that
//! touches it, so a sleeper has a single version and costs nothing. Versions are recycled.

mod audit;
mod cells;
mod globals;
mod index;
mod names;
mod pool;
mod version;

use std::{collections::BTreeSet, mem::needs_drop, ops::Index};

use fixedbitset::FixedBitSet;
use gamegrid_world::{Cell, EntityId, Game, Rules, Territory, Tick, entity::Entity};

use cells::Cells;
pub use globals::GlobalsHistory;
pub use index::Moment;
use names::Names;
pub use names::Slot;
use pool::Pool;
pub use pool::VersionId;
pub use version::{Body, Origin, Outcome, Summary, Version};

pub struct History<G: Game> {
    pub globals: GlobalsHistory,
    territory: Territory,
    cell_size: u32,
    names: Names,
    /// By slot.
    chains: Vec<Chain>,
    versions: Pool<Version<G>>,
    /// An entity is in each cell in which it has a version.
    cells: Cells,
    /// The slots of at least the entities that are seen from beyond `view_radius`.
    far: FixedBitSet,
    view_radius: u32,
    /// The versions that sleep until a tick.
    alarms: BTreeSet<(Tick, VersionId)>,
    /// By slot: at least the entities with a version that the engine may move while it sleeps.
    driven: FixedBitSet,
    pass: u32,
}

#[derive(Clone, Copy, Default)]
struct Chain {
    newest: Option<VersionId>,
    /// The last pass that took the entity.
    pass: u32,
}

impl<G: Game> History<G> {
    pub fn new(territory: Territory, rules: &Rules) -> Self {
        Self {
            globals: GlobalsHistory::default(),
            territory,
            cell_size: rules.cell_size,
            names: Names::default(),
            chains: Vec::new(),
            versions: Pool::new(),
            cells: Cells::default(),
            far: FixedBitSet::new(),
            view_radius: rules.view_radius,
            alarms: BTreeSet::new(),
            driven: FixedBitSet::new(),
            pass: 0,
        }
    }

    /// Makes room at once, since tables that grow by steps leave holes in the heap.
    pub fn reserve(&mut self, entities: usize) {
        self.names.reserve(entities);
        self.chains.reserve(entities);
        self.versions.reserve(entities);
    }

    #[inline]
    pub fn find(&self, id: EntityId) -> Option<Slot> {
        self.names.find(id)
    }

    /// The entity's slot, which is made if need be. See [`release`](Self::release).
    pub fn slot(&mut self, id: EntityId) -> Slot {
        let slot = self.names.find_or_insert(id);
        if slot.index() == self.chains.len() {
            self.chains.push(Chain::default());
        }
        slot
    }

    /// Frees the slot if it has no version.
    pub fn release(&mut self, slot: Slot) {
        let chain = &mut self.chains[slot.index()];
        if chain.newest.is_none() {
            chain.pass = 0;
            self.names.release(slot);
            if self.far.contains(slot.index()) {
                self.far.remove(slot.index());
            }
        }
    }

    /// All slots, free ones included.
    pub fn slots(&self) -> impl ExactSizeIterator<Item = Slot> + use<G> {
        (0..self.chains.len() as u32).map(Slot)
    }

    #[inline]
    pub fn id(&self, slot: Slot) -> EntityId {
        self.names.id(slot)
    }

    /// Lets every slot be [taken](Self::take) again.
    pub fn begin_pass(&mut self) {
        self.pass = self.pass.checked_add(1).unwrap_or_else(|| {
            self.chains.iter_mut().for_each(|chain| chain.pass = 0);
            1
        });
    }

    /// Returns true only the first time that it is asked about a slot in a pass.
    #[inline]
    pub fn take(&mut self, slot: Slot) -> bool {
        std::mem::replace(&mut self.chains[slot.index()].pass, self.pass) != self.pass
    }

    /// Of any tick.
    #[inline]
    pub fn newest(&self, slot: Slot) -> Option<VersionId> {
        self.chains[slot.index()].newest
    }

    /// The id of the version that holds at the start of `tick`.
    #[inline]
    pub fn id_at(&self, slot: Slot, tick: Tick) -> Option<VersionId> {
        self.locate(slot, tick).1
    }

    #[inline]
    pub fn owned_version(&self, id: Option<VersionId>) -> Option<&Entity<G>> {
        self[id?].outcome.body.owned(&self.territory)
    }

    /// The version that holds at the start of `tick`.
    #[inline]
    pub fn at(&self, slot: Slot, tick: Tick) -> Option<&Version<G>> {
        self.id_at(slot, tick).map(|id| &self[id])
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
        self.at(slot, tick)?.outcome.body.owned(&self.territory)
    }

    /// The entity after `tick`, if this zone owned, spawned or admitted it in that tick.
    #[inline]
    pub fn result(&self, slot: Slot, tick: Tick) -> Option<&Entity<G>> {
        let version = self.at(slot, tick + 1)?;
        if version.from <= tick {
            return version.outcome.body.owned(&self.territory);
        }
        version.outcome.body.whole().filter(|_| version.outcome.origin.is_own())
    }

    /// The entities that have a version that sleeps until `tick`.
    pub fn alarms(&self, tick: Tick) -> impl Iterator<Item = Slot> {
        let all = (tick, VersionId::MIN)..=(tick, VersionId::MAX);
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
            self.delist(id, None);
            let old = std::mem::replace(&mut self.versions[id].outcome, outcome);
            self.enlist(id);
            return (id, Some(old));
        }
        let version = Version { from, slot, older: current, near_border: false, outcome };
        let id = self.versions.insert(version);
        *self.link(slot, newer) = Some(id);
        self.enlist(id);
        (id, None)
    }

    /// Adds a version in front of the entity's newest, which is `older`.
    #[inline]
    pub fn push(
        &mut self,
        slot: Slot,
        older: Option<VersionId>,
        from: Tick,
        outcome: Outcome<G>,
    ) -> VersionId {
        assert_eq!(older, self.newest(slot), "a first execution builds on the newest version");
        debug_assert!(older.is_none_or(|id| self[id].from < from), "a chain runs back in time");
        let id = self.versions.insert(Version { from, slot, older, near_border: false, outcome });
        self.chains[slot.index()].newest = Some(id);
        self.enlist(id);
        id
    }

    /// Takes the version `from` out of its chain, if there is one, and leaves it void.
    pub fn void(&mut self, slot: Slot, from: Tick) -> Option<(VersionId, Outcome<G>)> {
        let (newer, current) = self.locate(slot, from);
        let id = current.filter(|&id| self[id].from == from)?;
        self.delist(id, None);
        *self.link(slot, newer) = self.versions[id].older.take();
        let void = Outcome::new(Origin::Void, Body::Gone);
        Some((id, std::mem::replace(&mut self.versions[id].outcome, void)))
    }

    /// Frees what a version makes needless once it is final and no earlier tick can be repaired.
    #[inline]
    pub fn settle(&mut self, id: VersionId) {
        if let Some(older) = self[id].older {
            assert!(self[older].older.is_none(), "ticks settle in order");
            self.delist(older, Some(id));
            self.versions[id].older = None;
            self.free(older);
        }
        let version = &mut self.versions[id];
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

    /// Whether nothing needs the version before a step once the step has committed: it is not a
    /// keyed entity's, and no index lists it apart from the version after.
    #[inline]
    pub fn is_plain_step(&self, before: &Entity<G>, after: &Entity<G>, step: &Outcome<G>) -> bool {
        before.keyed.is_none()
            && before.wake == 0
            && step.effects.is_none()
            && Cell::of(before.pos, self.cell_size) == Cell::of(after.pos, self.cell_size)
    }

    /// Takes the place of `settle`, a tick sooner.
    #[inline]
    pub fn settle_plain_step(&mut self, id: VersionId) {
        if let Some(older) = self.versions[id].older.take() {
            debug_assert!(self[older].older.is_none(), "ticks settle in order");
            self.free(older);
        }
    }

    /// Sets the version's `near_border`, and returns what it was.
    pub fn flag_near_border(&mut self, id: VersionId) -> bool {
        std::mem::replace(&mut self.versions[id].near_border, true)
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
            Some(newer) => &mut self.versions[newer].older,
            None => &mut self.chains[slot.index()].newest,
        }
    }

    #[inline]
    fn free(&mut self, id: VersionId) {
        // A body without the game's heap memory can stay, which spares a write to a cold cache line.
        if needs_drop::<(G::State, G::Public)>() {
            self.versions[id].outcome.body = Body::Gone;
        }
        self.versions.free(id);
    }
}

impl<G: Game> Index<VersionId> for History<G> {
    type Output = Version<G>;

    #[inline]
    fn index(&self, id: VersionId) -> &Version<G> {
        &self.versions[id]
    }
}
