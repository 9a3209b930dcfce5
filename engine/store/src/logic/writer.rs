//! Changes to keys and their mailboxes, made under the world's lock.

use std::collections::{BTreeMap, BTreeSet};

use gamegrid_contract::{append::Birth, login::LoginEnd};
use gamegrid_world::{
    EntityId, Key, Pos, digest,
    entity::Keyed,
    journal::{Letter, Mail},
};

use crate::{
    Delivery, KeyStatus, Origin, Undeliverable,
    error::Result,
    rows::{KeyRow, NEVER, World},
    table::{Place, Table},
    tx::{Lock, Tx},
};

/// Reads each key once and writes it once, however often it changes.
pub(super) struct WorldWriter<'a> {
    pub tx: &'a mut dyn Tx,
    pub world: World,
    pub unix_ms: u64,
    /// The locked keys, with `None` for those that have no row.
    rows: BTreeMap<Key, Option<KeyRow>>,
    changed: BTreeSet<Key>,
    deliveries: Vec<Delivery>,
}

impl<'a> WorldWriter<'a> {
    /// `tx` holds the lock of `world`.
    pub fn new(tx: &'a mut dyn Tx, world: World, unix_ms: u64) -> Self {
        let (rows, changed, deliveries) = Default::default();
        Self { tx, world, unix_ms, rows, changed, deliveries }
    }

    pub fn close(mut self) -> Result<World> {
        self.file_deliveries()?;
        for row in self.changed.iter().filter_map(|key| self.rows[key].as_ref()) {
            self.tx.put_key(row)?;
        }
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
        self.changed.insert(key.clone());
        Ok(self.rows.entry(key.clone()).or_default().get_or_insert_with(|| KeyRow {
            keyed: Keyed::new(key.clone()),
            id: key.id(),
            number: self.world.next_serial(),
            status: KeyStatus::Stateless,
            pos: Pos::default(),
            generation: 0,
            posted: 0,
            login: None,
        }))
    }

    pub fn post(&mut self, to: &Key, letter: Letter, origin: Option<Origin>) -> Result<()> {
        let row = self.row(to)?;
        row.posted += 1;
        let (to, number, seq) = (row.id, row.number, row.posted);
        if matches!(letter, Letter::Post { .. }) {
            self.deliveries.push(Delivery { to, seq, letter_hash: digest::of(&letter), origin });
        }
        self.tx.put(Table::Mail.at(number, seq), &Mail { seq, unix_ms: self.unix_ms, letter })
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
        let region = Table::Mail.majors(row.number..=row.number).minors(letters);
        self.tx.delete(region)
    }

    pub fn file_undeliverable(&mut self, key: &Key, mail: Mail, reason: &str) -> Result<()> {
        let id = self.world.next_serial();
        let record = Undeliverable { id, key: key.clone(), mail, reason: reason.into() };
        self.tx.put(Table::Undeliverable.at(id, 0), &record)
    }

    /// Returns whether the key had a login to end.
    pub fn end_login(&mut self, key: &Key, end: LoginEnd) -> Result<bool> {
        if self.peek(key)?.and_then(KeyRow::gateway).is_none() {
            return Ok(false);
        }
        let row = self.row(key)?;
        let Some(held) = &mut row.login else { return Ok(false) };
        held.end = Some(end);
        let (login, place) = (held.login, Table::Logins.at(held.gateway.0, row.number));
        self.tx.delete(place.region())?;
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
                (row.status, row.pos) = (KeyStatus::Parked, *pos);
                let place = Table::States.at(row.number, 0);
                self.tx.put(place, state)
            }
            Err(reason) => self.refuse(key, reason),
        }
    }

    /// Empties the mailbox and counts it as read, so that a later entity finds no gap.
    pub fn refuse(&mut self, key: &Key, reason: &str) -> Result<()> {
        self.end_login(key, LoginEnd::Refused(reason.into()))?;
        let row = self.row(key)?;
        row.keyed.joined = false;
        let (number, posted) = (row.number, row.posted);
        for mail in self.tx.read_all::<Mail>(Table::Mail.majors(number..=number))? {
            // A login that has ended must not come back with a retry.
            let of_login = matches!(
                mail.letter,
                Letter::Joined { .. } | Letter::Resumed { .. } | Letter::Left { .. }
            );
            if !of_login {
                self.file_undeliverable(key, mail, reason)?;
            }
        }
        self.mark_read(key, posted)
    }
}

pub(super) fn set_aside_place(id: EntityId) -> Place {
    let bits = u128::from_be_bytes(id.to_bytes());
    Table::SetAside.at((bits >> 65) as u64, bits as u64 & NEVER)
}
