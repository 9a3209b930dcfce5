//! Full and incremental checkpoints.

use fixedbitset::FixedBitSet;
use gamegrid_contract::append::{Checkpoint, MAX_CHAIN, Packer};
use gamegrid_world::{EntityId, Game, Tick, step::Model};

use crate::{
    history::Version,
    timeline::{OwnedChanges, Timeline},
};

/// Remembers what changed since the zone's last checkpoint.
#[derive(Default)]
pub struct Checkpoints {
    touched: FixedBitSet,
    /// Entities that ended or crossed out. Some may have come back.
    left: Vec<EntityId>,
    /// How many checkpoints there are from the last full one on.
    chain: usize,
    prepared: Prepared,
}

/// Sleepers that were encoded in the ticks before a checkpoint, so that no one tick pays for all.
#[derive(Default)]
struct Prepared {
    packer: Packer,
    /// For each slot that has been visited: where the packer's bytes ended after it.
    ends: Vec<usize>,
    /// Those that were encoded, and have not changed since.
    are_current: FixedBitSet,
}

impl Prepared {
    fn record(&self, index: usize) -> Option<&[u8]> {
        let start = || index.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.are_current.contains(index).then(|| &self.packer.bytes()[start()..self.ends[index]])
    }
}

/// Each difference also holds every `MAX_CHAIN`th run of this many slots, in turn. So a zone of
/// sleepers never stops to write them all.
const SWEEP_RUN: usize = 64;
/// Sleepers are encoded during this many ticks before their checkpoint.
const PREPARE_TICKS: Tick = 32;
/// None are for an interim checkpoint, so one that would hold more is left out.
const MAX_INTERIM_SLEEPERS: usize = 65_536;

impl Checkpoints {
    /// Takes in a committed tick.
    pub fn note(&mut self, changes: &OwnedChanges) {
        changes.touched.iter().for_each(|slot| self.touched.grow_and_insert(slot.index()));
        self.left.extend(&changes.left);
        let visited = self.prepared.are_current.len();
        if visited > 0 {
            let changed = changes.touched.iter().map(|slot| slot.index());
            changed
                .filter(|index| *index < visited)
                .for_each(|it| self.prepared.are_current.remove(it));
        }
    }

    /// Encodes this tick's share of the sleepers that the checkpoint of the tick `next` will hold,
    /// and returns how many those are.
    pub fn prepare<G: Game>(
        &mut self,
        model: &Model<G>,
        timeline: &Timeline<G>,
        next: Tick,
    ) -> u64 {
        let (tick, history) = (timeline.committed(), timeline.history());
        let (ticks_left, first) = (next - 1 - tick, self.prepared.ends.len());
        if ticks_left > PREPARE_TICKS {
            return 0;
        }
        let (slots, mut count) = (history.slots(), 0);
        let share = slots.len().saturating_sub(first).div_ceil(ticks_left as usize);
        let full = self.is_full(slots.len());
        for slot in slots.skip(first).take(share) {
            let entity = self.holds(slot.index(), full).then(|| history.result(slot, tick));
            if let Some(sleeper) = entity.flatten().filter(|entity| entity.wake >= next) {
                self.prepared.packer.push(model.entity_record(sleeper));
                self.prepared.are_current.grow_and_insert(slot.index());
                count += 1;
            }
            self.prepared.ends.push(self.prepared.packer.bytes().len());
        }
        count
    }

    /// A full one is due once the differences that a restore reads would outweigh it.
    fn is_full(&self, slots: usize) -> bool {
        self.chain == 0 || self.touched.count_ones(..) * (self.chain + 1).min(MAX_CHAIN) > slots
    }

    fn holds(&self, index: usize, full: bool) -> bool {
        full || self.touched.contains(index)
            || index / SWEEP_RUN % MAX_CHAIN == self.chain % MAX_CHAIN
    }

    /// The checkpoint that follows the tick that was just committed.
    pub fn take<G: Game>(&mut self, model: &Model<G>, timeline: &Timeline<G>) -> Checkpoint {
        let stepped = stepped(timeline);
        self.touched.union_with(&stepped);
        let full = self.is_full(timeline.history().slots().len());
        let checkpoint = self.encode(model, timeline, &stepped, full, |it| self.holds(it, full));
        self.touched.clear();
        self.left.clear();
        self.prepared = Prepared::default();
        self.chain = if full { 1 } else { self.chain + 1 };
        checkpoint
    }

    /// The same as a difference from the last, if there is one. The next does not rest on it.
    pub fn take_interim<G: Game>(
        &self,
        model: &Model<G>,
        timeline: &Timeline<G>,
    ) -> Option<Checkpoint> {
        let stepped = stepped(timeline);
        (self.chain > 0 && self.touched.difference(&stepped).count() <= MAX_INTERIM_SLEEPERS)
            .then(|| self.encode(model, timeline, &stepped, false, |it| self.touched.contains(it)))
    }

    /// Takes what the committed tick made, and the other slots that it `holds`.
    fn encode<G: Game>(
        &self,
        model: &Model<G>,
        timeline: &Timeline<G>,
        stepped: &FixedBitSet,
        full: bool,
        holds: impl Fn(usize) -> bool,
    ) -> Checkpoint {
        let (tick, history) = (timeline.committed(), timeline.history());
        let (mut packer, mut removed) = (Packer::default(), self.left.clone());
        // What the tick made lies in order in memory, and is much quicker to reach than by slot.
        for version in own_versions(timeline) {
            match version.outcome.body.whole() {
                Some(entity) => packer.push(model.entity_record(entity)),
                None => removed.push(history.id(version.slot)),
            }
        }
        let is_wanted = |index| !stepped.contains(index) && holds(index);
        for slot in history.slots().filter(|slot| is_wanted(slot.index())) {
            match (history.result(slot, tick), self.prepared.record(slot.index())) {
                (Some(_), Some(record)) => packer.push_packed(record),
                (Some(entity), None) => packer.push(model.entity_record(entity)),
                (None, _) => {}
            }
        }
        let is_back =
            |id| history.find(id).is_some_and(|slot| history.result(slot, tick).is_some());
        removed.retain(|&id| !full && !is_back(id));
        removed.sort_unstable();
        removed.dedup();

        let messages = timeline.messages_of(timeline.made(tick));
        let messages = messages.map(|message| model.message_record(message)).collect();
        Checkpoint { tick: tick + 1, full, entities: packer.finish(), removed, messages }
    }
}

/// What the zone itself made in the committed tick.
fn own_versions<G: Game>(timeline: &Timeline<G>) -> impl Iterator<Item = &Version<G>> {
    let made = timeline.made(timeline.committed()).iter().map(|&id| &timeline.history()[id]);
    made.filter(|version| version.outcome.origin.is_own())
}

fn stepped<G: Game>(timeline: &Timeline<G>) -> FixedBitSet {
    let mut stepped = FixedBitSet::with_capacity(timeline.history().slots().len());
    own_versions(timeline).for_each(|version| stepped.insert(version.slot.index()));
    stepped
}
