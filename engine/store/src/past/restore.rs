//! A whole world, as it was after a kept tick, in a store of its own.

use std::sync::Arc;

use gamegrid_contract::control::Build;
use gamegrid_world::{Game, Tick, step::Model};

use super::{
    Kept, Transaction,
    cursor::{Cursor, checkpoint_before},
    read,
};
use crate::{
    ReadStore, RecoveryStore, Stretch,
    error::Result,
    logic::restoration::{self, Replayed},
    table::Table,
    verify::check_rules,
};

/// A world that has been replayed, and is ready to be written.
pub struct Restoration<'a> {
    source: &'a dyn ReadStore,
    replayed: Replayed,
}

impl<'a> Restoration<'a> {
    /// Replays `source` through `tick`. `build` is that of `model`.
    pub fn prepare<G: Game>(
        source: &'a dyn ReadStore,
        model: &Model<G>,
        build: &Build,
        tick: Tick,
    ) -> Result<Self> {
        let writer = read(source, |tx| {
            let kept = Kept::read(tx)?;
            if kept.check(Some(tick))? < Kept::first_replayable(tx)? {
                return Err(kept.lacks(&format!("the journal of tick {tick}")));
            }
            if tick >= kept.started {
                return tx.find::<Build>(Table::Build.at(0, 0));
            }
            let stretches: Vec<Stretch> = tx.read_all(Table::Build.majors(tick..=kept.started))?;
            Ok(stretches.into_iter().find(|it| it.first <= tick).map(|it| it.build))
        })?;
        // The store names no build from before a stop. This one stands for it, if it computes the same.
        let build = writer.unwrap_or_else(|| build.clone());
        let model: &Arc<Model<G>> = &model.under(&source.secret()?);
        let first = checkpoint_before(source, tick)?;
        let mut cursor = Cursor::open(source, model, first, tick)?;
        (first..=tick).try_for_each(|_| cursor.step(None))?;
        check_rules(&build.rules, model.rules())?;
        let snapshot = cursor.world.snapshot();
        Ok(Self { source, replayed: Replayed { first, tick, snapshot, build } })
    }

    /// Makes the empty `target` a stopped world, or leaves it empty. `progress` gets the number of keys
    /// that are written.
    pub fn write(
        &self,
        target: &dyn RecoveryStore,
        unix_ms: u64,
        progress: &mut dyn FnMut(u64),
    ) -> Result<()> {
        target.write_with(&mut |Transaction(tx)| {
            restoration::write(self.source, tx, &self.replayed, unix_ms, progress)
        })
    }
}
