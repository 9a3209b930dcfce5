//! Full and incremental checkpoints.

use fixedbitset::FixedBitSet;
use gamegrid_contract::append::{Checkpoint, MAX_CHAIN};
use gamegrid_world::{EntityId, Game, step::Model};

use crate::timeline::{OwnedChanges, Timeline};

/// Remembers what changed since the zone's last checkpoint.
#[derive(Default)]
pub struct Checkpoints {
    touched: FixedBitSet,
    /// Entities that ended or crossed out. Some may have come back.
    left: Vec<EntityId>,
    /// How many checkpoints there are from the last full one on.
    chain: usize,
}

/// Each difference also holds every `MAX_CHAIN`th run of this many slots, in turn. So a zone of
/// sleepers never stops to write them all.
const SWEEP_RUN: usize = 64;

impl Checkpoints {
    /// Takes in a committed tick.
    pub fn note(&mut self, changes: &OwnedChanges) {
        changes.touched.iter().for_each(|slot| self.touched.grow_and_insert(slot.index()));
        self.left.extend(&changes.left);
    }

    /// The checkpoint that follows the tick that was just committed.
    pub fn take<G: Game>(&mut self, model: &Model<G>, timeline: &Timeline<G>) -> Checkpoint {
        let (tick, history) = (timeline.committed(), timeline.history());
        let made = timeline.made(tick).iter().map(|&id| &history[id]);
        let made = made.filter(|version| version.outcome.origin.is_own());
        let mut stepped = FixedBitSet::with_capacity(history.slots().len());
        for version in made.clone() {
            stepped.insert(version.slot.index());
            if version.outcome.body.whole().is_none() {
                self.left.push(history.id(version.slot));
            }
        }
        self.touched.union_with(&stepped);
        // A full one is due once the differences that a restore reads would outweigh it.
        let chain_weight = self.touched.count_ones(..) * (self.chain + 1).min(MAX_CHAIN);
        let full = self.chain == 0 || chain_weight > history.slots().len();
        let turn = self.chain % MAX_CHAIN;
        let wanted = history.slots().filter(|slot| {
            let index = slot.index();
            !stepped.contains(index)
                && (full || self.touched.contains(index) || index / SWEEP_RUN % MAX_CHAIN == turn)
        });
        // What the tick made lies in order in memory, and is much quicker to reach than by slot.
        let entities = made.filter_map(|version| version.outcome.body.whole());
        let entities = entities.chain(wanted.filter_map(|slot| history.result(slot, tick)));
        let entities = entities.map(|entity| model.entity_record(entity)).collect();

        let mut removed = std::mem::take(&mut self.left);
        let is_back =
            |id| history.find(id).is_some_and(|slot| history.result(slot, tick).is_some());
        removed.retain(|&id| !full && !is_back(id));
        removed.sort_unstable();
        removed.dedup();

        self.touched.clear();
        self.chain = if full { 1 } else { self.chain + 1 };
        let messages = timeline.messages_of(timeline.made(tick));
        let messages = messages.map(|message| model.message_record(message)).collect();
        Checkpoint { tick: tick + 1, full, entities, removed, messages }
    }
}
