//! `Reference` at a kept tick, held to the stored hashes.

use std::{collections::VecDeque, fmt::Display, sync::Arc};

use gamegrid_world::{EntityId, Game, Reference, Tick, step::Model};

use super::read;
use crate::{
    ReadStore, TickRecord,
    error::{Error, Result},
    recover::agrees,
    table::Table,
    tx::Lock,
};

pub(super) struct Cursor<'a, G: Game> {
    pub world: Reference<G>,
    store: &'a dyn ReadStore,
    model: &'a Arc<Model<G>>,
    /// The checkpoint that it began with.
    loaded: Tick,
    /// The records of the next ticks, none of them after `last`.
    ahead: VecDeque<TickRecord>,
    last: Tick,
}

const TICKS_PER_READ: u64 = 32;

/// The last checkpoint at or before the start of `tick`. The empty world of tick 1 counts as one.
pub(super) fn checkpoint_before(store: &dyn ReadStore, tick: Tick) -> Result<Tick> {
    Ok(read(store, |tx| tx.last_major(Table::Links, tick))?.unwrap_or(1))
}

impl<'a, G: Game> Cursor<'a, G> {
    /// Begins at the checkpoint `loaded`, and can go on through the released tick `last`.
    pub fn open(
        store: &'a dyn ReadStore,
        model: &'a Arc<Model<G>>,
        loaded: Tick,
        last: Tick,
    ) -> Result<Self> {
        let world = Reference::new(model.clone(), loaded, &store.world_at(loaded)?);
        let world = world.map_err(|error| cannot_replay(store, loaded, loaded, error))?;
        Ok(Self { world, store, model, loaded, ahead: VecDeque::new(), last })
    }

    /// Goes on to the start of `tick`, by way of a checkpoint if one lies between.
    pub fn seek(&mut self, tick: Tick) -> Result<()> {
        if self.world.tick() < tick {
            let checkpoint = checkpoint_before(self.store, tick)?;
            if checkpoint > self.world.tick() {
                *self = Self::open(self.store, self.model, checkpoint, self.last)?;
            }
        }
        while self.world.tick() < tick {
            self.step(None)?;
        }
        Ok(())
    }

    /// Computes the next tick, with a trace of `watched`.
    pub fn step(&mut self, watched: Option<EntityId>) -> Result<()> {
        let tick = self.world.tick();
        if self.ahead.is_empty() {
            self.ahead =
                self.store.history(tick..=self.last.min(tick + TICKS_PER_READ - 1))?.into();
        }
        let record = self.ahead.pop_front().expect("no cursor goes past its last tick");
        self.world.watch(watched);
        let cause = match record.replay(&mut self.world) {
            Ok(result) if agrees(&record, &result) => return Ok(()),
            Ok(_) => "it computes another world than the stored one".into(),
            Err(error) => error.to_string(),
        };
        // A start can change the world between two ticks, as when it relocates entities.
        let checkpoint = checkpoint_before(self.store, tick)?;
        if checkpoint == self.loaded {
            return Err(cannot_replay(self.store, checkpoint, tick, cause));
        }
        *self = Self::open(self.store, self.model, checkpoint, self.last)?;
        self.seek(tick)?;
        self.step(watched)
    }
}

fn cannot_replay(
    store: &dyn ReadStore,
    checkpoint: Tick,
    tick: Tick,
    cause: impl Display,
) -> Error {
    let started = match read(store, |tx| tx.world(Lock::None)) {
        Ok(world) => world.started,
        Err(error) => return error,
    };
    let writer = match tick < started {
        true => {
            format!("Another build may have written it: the last one took over at tick {started}")
        }
        false => format!("It was written by the build that took over at tick {started}"),
    };
    let any_build =
        format!(". Any build can inspect or export tick {}, a checkpoint", checkpoint - 1);
    Error::refused(
        format!("this build cannot replay tick {tick}: {cause}. {writer}"),
        format!(
            "use the executable and the assets that ran the world at that tick{}",
            if checkpoint > 1 { &any_build } else { "" }
        ),
    )
}
