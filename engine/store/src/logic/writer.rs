//! Changes to keys and their mailboxes, made under the world's lock.

use std::collections::{BTreeMap, BTreeSet};

use gamegrid_contract::{append::Birth, incident::Incident, login::LoginEnd};
use gamegrid_world::{
    Key, Pos, Stored, Tick, digest,
    journal::{Letter, Mail},
};

use super::{instances::Opener, passengers, queues::Before, stays, undo::UndoLog};
use crate::{
    Delivery, KeyStatus, Origin, SetAside, Undeliverable,
    error::Result,
    format::Encode,
    rows::{KeyRow, Stay, World, state_hash},
    table::{Place, Record, Table},
    tx::{Lock, Tx},
};

/// Reads each key once and writes it once, however often it changes.
pub(crate) struct WorldWriter<'a> {
    pub tx: &'a mut dyn Tx,
    pub world: World,
    pub unix_ms: u64,
    pub undo: UndoLog,
    /// The locked keys, with `None` for those that have no row.
    rows: BTreeMap<Key, Option<KeyRow>>,
    changed: BTreeSet<Key>,
    before: Before,
    deliveries: Vec<Delivery>,
}

impl<'a> WorldWriter<'a> {
    /// `tx` holds the lock of `world`.
    pub fn new(tx: &'a mut dyn Tx, world: World, unix_ms: u64) -> Self {
        let (undo, rows, changed, before, deliveries) = Default::default();
        Self { tx, world, unix_ms, undo, rows, changed, before, deliveries }
    }

    /// Runs `body` under the world's lock.
    pub fn run<T>(
        tx: &mut dyn Tx,
        unix_ms: u64,
        body: impl FnOnce(&mut WorldWriter<'_>) -> Result<T>,
    ) -> Result<T> {
        let world = tx.world(Lock::Wait)?;
        let mut writer = WorldWriter::new(tx, world, unix_ms);
        let result = body(&mut writer)?;
        writer.close()?;
        Ok(result)
    }

    pub fn close(mut self) -> Result<World> {
        self.file_deliveries()?;
        let mut opener = Opener::default();
        for key in &self.changed {
            let Some(row) = self.rows.get_mut(key).and_then(Option::as_mut) else { continue };
            let asked = row.pos.layer;
            opener.place(self.tx, &mut self.world, row)?;
            if row.pos.layer != asked {
                self.undo.note_record(
                    row.since,
                    Table::Instances.at(row.pos.layer.into(), 0),
                    None,
                );
            }
            passengers::set_deadline(self.tx, &mut self.world, row)?;
            self.before.stamp(&mut self.world, row);
            self.tx.put_key(row)?;
        }
        self.undo.file(self.tx, &mut self.world)?;
        self.before.count_mail(&mut self.world, &self.rows);
        self.tx.put_world(&self.world)?;
        Ok(self.world)
    }

    /// Locks and reads many keys in one round trip.
    pub fn load<'k>(&mut self, keys: impl IntoIterator<Item = &'k Key>) -> Result<()> {
        let mut wanted = Vec::new();
        for key in keys {
            if !self.rows.contains_key(key) {
                self.rows.insert(key.clone(), None);
                wanted.push(key);
            }
        }
        for row in self.tx.keys(&wanted, Lock::Wait)? {
            self.before.note(&row);
            self.rows.insert(row.key().clone(), Some(row));
        }
        Ok(())
    }

    pub fn peek(&mut self, key: &Key) -> Result<Option<&KeyRow>> {
        self.load([key])?;
        Ok(self.rows[key].as_ref())
    }

    /// The key's row, which is made if there is none.
    pub fn row(&mut self, key: &Key) -> Result<&mut KeyRow> {
        self.load([key])?;
        self.undo.note_key(self.world.released, key, self.rows[key].as_ref());
        self.row_without_undo(key)
    }

    /// Unless it has that of a later tick. Its entity knows its address at every tick, so this needs
    /// no entry in the undo log.
    pub fn set_address(&mut self, key: &Key, tick: Tick, pos: Pos) -> Result<()> {
        if self.peek(key)?.is_some_and(|row| row.addressed >= tick) {
            return Ok(());
        }
        self.row_without_undo(key).map(|row| (row.pos, row.addressed) = (pos, tick))
    }

    fn row_without_undo(&mut self, key: &Key) -> Result<&mut KeyRow> {
        self.load([key])?;
        self.changed.insert(key.clone());
        let new = || {
            let mut row = KeyRow::new(key.clone(), self.world.next_serial());
            (row.keyed.mail_seq, row.posted) =
                (self.world.erased.mail_seq, self.world.erased.mail_seq);
            row
        };
        Ok(self.rows.entry(key.clone()).or_default().get_or_insert_with(new))
    }

    /// Deletes the key's row and its copy.
    pub fn delete_row(&mut self, key: &Key) -> Result<()> {
        self.row(key)?;
        self.rows.insert(key.clone(), None);
        self.tx.delete_key(key.as_str().as_bytes())?;
        self.tx.delete(Table::KeyCopies.of(key.id()).region())
    }

    /// Stores the state of a key that is parked or teleporting.
    pub fn park(&mut self, key: &Key, status: KeyStatus, state: &Stored) -> Result<()> {
        self.end_stay(key)?;
        self.begin_stay(key, status, state)
    }

    /// The same, for a key whose last stay has been ended.
    pub fn begin_stay(&mut self, key: &Key, status: KeyStatus, state: &Stored) -> Result<()> {
        let (since, row) = (self.world.released, self.row(key)?);
        let has_none = matches!(row.status, KeyStatus::Live | KeyStatus::Stateless);
        (row.status, row.state_hash, row.since) = (status, Some(state_hash(state)), since);
        let record = Table::States.at(row.number, 0).holding(state);
        if has_none { self.tx.add_record(record) } else { self.tx.put_record(record) }
    }

    /// Keeps the key's parked state for the past, before it is replaced or deleted.
    pub fn end_stay(&mut self, key: &Key) -> Result<()> {
        let Some(row) = self.peek(key)?.filter(|row| row.is_parked()).cloned() else {
            return Ok(());
        };
        let stay = stays::of_rows(self.tx, &[&row])?.pop().flatten();
        stay.map_or(Ok(()), |stay| stay.end(self.tx, self.world.released))
    }

    /// Files the record, and ends the login of its key.
    pub fn set_aside(&mut self, record: &SetAside) -> Result<()> {
        if let Some(key) = &record.key {
            let row = self.row(key)?;
            (row.status, row.pos) = (KeyStatus::SetAside, record.pos);
            row.state_hash = Some(state_hash(&record.state));
            self.end_login(key, LoginEnd::Refused(record.reason.clone()))?;
        }
        self.insert(Table::SetAside.of(record.id), record)
    }

    /// Adds a row to one of the [counted](Table::COUNTED) tables.
    pub fn insert(&mut self, place: Place, value: &impl Encode) -> Result<()> {
        self.insert_at(self.world.released, place, value)
    }

    /// The same, for a change that belongs to another tick than the released one.
    pub fn insert_at(&mut self, tick: Tick, place: Place, value: &impl Encode) -> Result<()> {
        *self.world.counts.of(place.table) += 1;
        self.undo.note_record(tick, place, None);
        self.tx.put(place, value)
    }

    /// Deletes a row that one of the [counted](Table::COUNTED) tables has.
    pub fn remove(&mut self, place: Place) -> Result<()> {
        let found = self.tx.scan(place.region(), 1)?.pop();
        found.map_or(Ok(()), |record| self.remove_record(record))
    }

    /// The same, with no round trip to read it.
    pub fn remove_record(&mut self, record: Record) -> Result<()> {
        self.remove_at(self.world.released, record)
    }

    /// The same, for a change that belongs to another tick than the released one.
    pub fn remove_at(&mut self, tick: Tick, record: Record) -> Result<()> {
        let count = self.world.counts.of(record.place.table);
        *count = count.saturating_sub(1);
        if record.place.table == Table::SetAside
            && let Ok(entity) = record.read::<SetAside>()
        {
            let row = entity.key.as_ref().and_then(|key| self.rows.get(key)?.as_ref());
            Stay::set_aside(entity, row).end(self.tx, tick)?;
        }
        self.undo.note_record(tick, record.place, Some(record.blob));
        self.tx.delete(record.place.region())
    }

    /// Deletes a row of a table that is not counted, and keeps it in the undo log.
    pub fn delete(&mut self, Record { place, blob }: Record) -> Result<()> {
        self.undo.note_record(self.world.released, place, Some(blob));
        self.tx.delete(place.region())
    }

    /// Writes a row, and keeps what it held in the undo log.
    pub fn rewrite(&mut self, place: Place, value: &impl Encode) -> Result<()> {
        let old = self.tx.scan(place.region(), 1)?.pop().map(|record| record.blob);
        self.undo.note_record(self.world.released, place, old);
        self.tx.put(place, value)
    }

    pub fn post(&mut self, key: &Key, letter: Letter, origin: Option<Origin>) -> Result<()> {
        let row = self.row(key)?;
        row.posted += 1;
        if let Some(login) = row.login.as_mut().filter(|_| is_of_login(&letter)) {
            login.letter_seq = row.posted;
            if matches!(letter, Letter::Joined { .. }) {
                login.joined_seq = row.posted;
            }
        }
        let (to, number, seq) = (row.id, row.number, row.posted);
        if matches!(letter, Letter::Post { .. }) {
            let letter_hash = digest::of(&letter);
            self.deliveries.push(Delivery::Post { to, seq, letter_hash, origin });
        }
        let record =
            Table::Mail.at(number, seq).holding(&Mail { seq, unix_ms: self.unix_ms, letter });
        self.row_without_undo(key)?.note_letter_size(record.blob.len() as u64);
        self.tx.put_record(record)
    }

    /// Adds a receipt for the audit.
    pub fn note(&mut self, delivery: Delivery) {
        self.deliveries.push(delivery);
    }

    /// Files the receipts so far under the released tick.
    pub fn file_deliveries(&mut self) -> Result<()> {
        if self.deliveries.is_empty() {
            return Ok(());
        }
        let serial = self.world.next_serial();
        let deliveries = std::mem::take(&mut self.deliveries);
        self.tx.put(Table::Deliveries.at(self.world.released, serial), &deliveries)
    }

    pub fn mark_read(&mut self, key: &Key, through: u64) -> Result<()> {
        let row = self.row(key)?;
        let letters = row.keyed.mail_seq + 1..=through;
        row.keyed.mail_seq = row.keyed.mail_seq.max(through);
        // A row that was made anew may not know of the last letters that its entity was offered.
        row.posted = row.posted.max(through);
        let region = Table::Mail.majors(row.number..=row.number).minors(letters);
        self.tx.delete(region)
    }

    pub fn file_undeliverable(&mut self, key: &Key, mail: Mail, reason: &str) -> Result<()> {
        let id = self.world.next_serial();
        let (key, mail) = (Some(key.clone()), Some(mail));
        self.insert(
            Table::Undeliverable.at(id, 0),
            &Undeliverable { id, key, mail, reason: reason.into() },
        )
    }

    /// Lists a damaged row among the undeliverable mail, and returns the reason for the log.
    pub fn file_loss(&mut self, key: Option<&Key>, reason: String) -> Result<Option<String>> {
        let note =
            Undeliverable { id: self.world.next_serial(), key: key.cloned(), mail: None, reason };
        self.insert(Table::Undeliverable.at(note.id, 0), &note)?;
        Ok(Some(note.reason))
    }

    /// Returns whether the key had a login to end.
    pub fn end_login(&mut self, key: &Key, end: LoginEnd) -> Result<bool> {
        if self.peek(key)?.and_then(KeyRow::gateway).is_none() {
            return Ok(false);
        }
        let (unix_ms, row) = (self.unix_ms, self.row(key)?);
        let Some(held) = &mut row.login else { return Ok(false) };
        // A transaction that only mends the store has no time.
        (held.end, held.seen_unix_ms) = (Some(end), held.seen_unix_ms.max(Some(unix_ms)));
        let (login, place) = (held.login, Table::Logins.at(held.gateway.0, row.number));
        self.tx.delete(place.region())?;
        self.world.players = self.world.players.saturating_sub(1);
        self.post(key, Letter::Left { login }, None)?;
        Ok(true)
    }

    pub fn give_birth(&mut self, Birth { unborn, result }: &Birth) -> Result<()> {
        let key = &unborn.key;
        let current = |row: &KeyRow| {
            row.status == KeyStatus::Stateless && row.generation == unborn.generation
        };
        if !self.peek(key)?.is_some_and(current) {
            return Ok(());
        }
        let row = self.row(key)?;
        row.generation += 1;
        match result {
            Ok((pos, state)) => {
                row.pos = *pos;
                self.park(key, KeyStatus::Parked, state)
            }
            Err(reason) => self.refuse(key, reason),
        }
    }

    /// Empties the mailbox and counts it as read, so that a later entity finds no gap.
    pub fn refuse(&mut self, key: &Key, reason: &str) -> Result<()> {
        let had_login = self.end_login(key, LoginEnd::Refused(reason.into()))?;
        let row = self.row(key)?;
        row.keyed.joined = false;
        let (number, posted) = (row.number, row.posted);
        let mailbox = self.tx.read_all::<Mail>(Table::Mail.majors(number..=number));
        let mailbox = mailbox.map_err(|error| error.of(key))?;
        for mail in &mailbox {
            let Record { place, blob } = Table::Mail.at(number, mail.seq).holding(mail);
            self.undo.note_record(self.world.released, place, Some(blob));
        }
        let (of_logins, mut kept): (Vec<_>, Vec<_>) =
            mailbox.into_iter().partition(|it| is_of_login(&it.letter));
        // The player is told an incident's number, which the operator must find among the failures.
        if kept.is_empty() && had_login && Incident::of(key, reason).is_some() {
            kept.extend(of_logins.into_iter().next());
        }
        for mail in
            kept.iter().filter(|it| matches!(it.letter, Letter::Admin { .. } | Letter::Put(_)))
        {
            super::edits::file_answer(self, (key.id(), mail.seq), &Err(reason.into()))?;
        }
        kept.into_iter().try_for_each(|mail| self.file_undeliverable(key, mail, reason))?;
        self.deliveries.push(Delivery::Cleared { to: key.id(), through: posted });
        self.mark_read(key, posted)
    }
}

pub(super) fn is_of_login(letter: &Letter) -> bool {
    use Letter::{Disconnected, Joined, Left, Moved, Resumed};
    matches!(
        letter,
        Joined { .. } | Disconnected { .. } | Resumed { .. } | Moved { .. } | Left { .. }
    )
}
