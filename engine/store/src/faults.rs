//! Planted faults, which show that [`verify`](crate::verify) finds them.

use gamegrid_contract::{
    append::{Checkpoint, Committed},
    layout::ZoneId,
};
use gamegrid_world::{Tick, journal::TickJournal};

use crate::{
    MemoryStore,
    error::{Error, Result},
    format::{Decode, Encode},
    rows::CheckpointRow,
    table::{Place, Table},
    tx::{Access, Backend},
};

/// Each stores the changed record with a valid checksum.
impl MemoryStore {
    /// Changes what entered a zone in a tick, which may have been nothing.
    pub fn rewrite_journal(
        &self,
        zone: ZoneId,
        tick: Tick,
        change: impl FnOnce(&mut TickJournal),
    ) -> Result<(), Error> {
        self.rewrite(Table::Journal.at(tick, zone.0), Some(TickJournal::default()), change)
    }

    /// Changes the hash or the outputs of a tick that the zone has written.
    pub fn rewrite_committed(
        &self,
        zone: ZoneId,
        tick: Tick,
        change: impl FnOnce(&mut Committed),
    ) -> Result<(), Error> {
        self.rewrite(Table::Commits.at(tick, zone.0), None, change)
    }

    /// Changes a checkpoint that the zone has stored.
    pub fn rewrite_checkpoint(
        &self,
        zone: ZoneId,
        tick: Tick,
        change: impl FnOnce(&mut Checkpoint),
    ) -> Result<(), Error> {
        let place = Table::Checkpoints.at(tick, zone.0);
        let CheckpointRow { tick, full, entities, removed, messages } =
            self.transact(Access::Read, |tx| tx.require(place))?;
        let entities = entities.0.into_iter().collect();
        let mut checkpoint = Checkpoint { tick, full, entities, removed, messages };
        change(&mut checkpoint);
        self.transact(Access::Write, |tx| tx.put(place, &checkpoint))
    }

    fn rewrite<T: Encode + Decode>(
        &self,
        place: Place,
        absent: Option<T>,
        change: impl FnOnce(&mut T),
    ) -> Result<()> {
        let found = self.transact(Access::Read, |tx| tx.find(place))?;
        let mut value = found.or(absent).ok_or_else(|| place.missing())?;
        change(&mut value);
        self.transact(Access::Write, |tx| tx.put(place, &value))
    }
}
