//! Planted faults, which show that [`verify`](crate::verify) finds them.

use bytes::Bytes;
use gamegrid_contract::{
    append::{Checkpoint, Committed},
    layout::ZoneId,
};
use gamegrid_world::{
    Key, Stored, Tick,
    globals::Revision,
    journal::{Mail, TickJournal},
};

use crate::{
    Call, MemoryStore, TimedPost,
    error::{Error, Result},
    format::{Decode, Encode},
    rows::{CheckpointRow, KeyRow, NEVER, RevisionRow, state_hash},
    table::{Place, Record, Table},
    tx::{Access, Backend, Lock},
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

    /// Changes the revision of the globals that a tick has.
    pub fn rewrite_revision(
        &self,
        tick: Tick,
        change: impl FnOnce(&mut Revision),
    ) -> Result<(), Error> {
        let change = |row: &mut RevisionRow| change(&mut row.revision);
        self.rewrite(Table::Revisions.at(tick, 0), None, change)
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

    /// Changes a parked state, and its hash in the key's row.
    pub fn rewrite_state(&self, key: &Key, state: &Stored) -> Result<(), Error> {
        let row = KeyRow { state_hash: Some(state_hash(state)), ..self.key_row(key)? };
        self.transact(Access::Write, |tx| {
            tx.put(Table::States.at(row.number, 0), state)?;
            tx.put_key(&row)
        })
    }

    /// Changes the last letter of a key.
    pub fn rewrite_letter(&self, key: &Key, change: impl FnOnce(&mut Mail)) -> Result<(), Error> {
        let row = self.key_row(key)?;
        self.rewrite(Table::Mail.at(row.number, row.posted), None, change)
    }

    /// Changes the timed post that is due first.
    pub fn rewrite_timed(&self, change: impl FnOnce(&mut TimedPost)) -> Result<(), Error> {
        self.rewrite(self.first(Table::Timed)?, None, change)
    }

    /// Changes the oldest open call.
    pub fn rewrite_call(&self, change: impl FnOnce(&mut Call)) -> Result<(), Error> {
        self.rewrite(self.first(Table::Calls)?, None, change)
    }

    fn key_row(&self, key: &Key) -> Result<KeyRow> {
        let row = self.transact(Access::Read, |tx| tx.keys(&[key], Lock::None))?.pop();
        row.ok_or_else(|| Error::Invalid(format!("{key} has no row")))
    }

    fn first(&self, table: Table) -> Result<Place> {
        let first = self.transact(Access::Read, |tx| tx.scan(table.majors(0..=NEVER), 1))?.pop();
        Ok(first.ok_or_else(|| table.at(0, 0).missing())?.place)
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

/// A row as it was before it was damaged.
pub struct Backup(Record);

/// Each damages a row as a disk would.
impl MemoryStore {
    /// Fails if the key has no parked state.
    pub fn damage_state(&self, key: &Key) -> Result<Backup, Error> {
        self.damage(Table::States.at(self.key_row(key)?.number, 0))
    }

    /// Damages the key's last letter. Fails if that has been read.
    pub fn damage_letter(&self, key: &Key) -> Result<Backup, Error> {
        let row = self.key_row(key)?;
        self.damage(Table::Mail.at(row.number, row.posted))
    }

    /// Puts the row back, as an operator would.
    pub fn put_back(&self, Backup(record): Backup) -> Result<(), Error> {
        self.transact(Access::Write, |tx| tx.put_record(record))
    }

    fn damage(&self, place: Place) -> Result<Backup> {
        self.transact(Access::Write, |tx| {
            let whole = tx.scan(place.region(), 1)?.pop().ok_or_else(|| place.missing())?;
            tx.put_record(Record { place, blob: Bytes::copy_from_slice(&whole.blob[1..]) })?;
            Ok(Backup(whole))
        })
    }
}
