//! Planted faults, which show that [`verify`](crate::verify) finds them.

use gamegrid_contract::{
    append::{Checkpoint, Committed},
    layout::ZoneId,
};
use gamegrid_world::{Tick, journal::TickJournal};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    MemoryStore,
    error::{Error, Result},
    tx::{Access, Backend, Place, Table},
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
        self.rewrite(Table::Checkpoints.at(tick, zone.0), None, change)
    }

    fn rewrite<T: Serialize + DeserializeOwned>(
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
