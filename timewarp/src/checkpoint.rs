//! Full and incremental checkpoints.

use gamegrid_contract::append::Checkpoint;
use gamegrid_world::{EntityId, Game, collections::Set, step::Model};

use crate::timeline::Timeline;

/// Remembers what changed since the zone's last checkpoint.
#[derive(Default)]
pub struct Checkpoints {
    /// `None` when the next checkpoint will be a full one: the first, and then whenever the
    /// differences since the last full one would outweigh it.
    touched: Option<Set<EntityId>>,
    /// How many more entities the differences may hold.
    budget: usize,
}

impl Checkpoints {
    #[inline]
    pub fn touch(&mut self, id: EntityId) {
        if let Some(touched) = &mut self.touched {
            touched.insert(id);
            // A busy zone stops paying for the bookkeeping within a tick or two.
            if touched.len() * 2 > self.budget {
                self.touched = None;
            }
        }
    }

    /// The checkpoint that follows the tick that was just committed.
    pub fn take<G: Game>(&mut self, model: &Model<G>, timeline: &Timeline<G>) -> Checkpoint {
        let (tick, history) = (timeline.committed(), &timeline.history);
        for version in timeline.made(tick).iter().map(|&id| &history[id]) {
            if version.outcome.origin.is_own() {
                self.touch(history.id(version.slot));
            }
        }
        let messages = timeline.messages_of(timeline.made(tick));
        let mut checkpoint = Checkpoint {
            tick: tick + 1,
            full: self.touched.is_none(),
            entities: Vec::new(),
            removed: Vec::new(),
            messages: messages.map(|message| model.message_record(message)).collect(),
        };
        match self.touched.replace(Set::default()) {
            Some(touched) => {
                self.budget =
                    self.budget.saturating_sub(touched.len().max(self.budget / MAX_CHAIN).max(1));
                for id in touched {
                    match history.find(id).and_then(|slot| history.result(slot, tick)) {
                        Some(entity) => checkpoint.entities.push(model.entity_record(entity)),
                        None => checkpoint.removed.push(id),
                    }
                }
                if self.budget == 0 {
                    self.touched = None;
                }
            }
            None => {
                let entities = history.slots().filter_map(|slot| history.result(slot, tick));
                checkpoint.entities.extend(entities.map(|entity| model.entity_record(entity)));
                self.budget = checkpoint.entities.len();
            }
        }
        checkpoint
    }
}

/// Each difference uses up at least this fraction of the budget, so that a still zone's chain ends too.
const MAX_CHAIN: usize = 32;
