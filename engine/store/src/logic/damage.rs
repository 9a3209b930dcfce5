//! Sets aside the character or the letter of a damaged row, so that nobody else suffers.
//!
//! A transaction that meets such a row fails with [`Error::DamagedRow`]. Another then keeps the
//! row's bytes, and leaves a failure for an operator in its place, and the first is run again.

use std::collections::BTreeSet;

use bytes::Bytes;
use gamegrid_contract::{append::Committed, login::LoginEnd};
use gamegrid_world::{
    Key, Stored, Tick,
    entity::Keyed,
    journal::{Letter, Mail},
    output::OutputKind,
};

use super::{checkpoints::Chains, operator::parked_state, writer::WorldWriter};
use crate::{
    Call, Damage, DamageRecord, KeyStatus, SetAside,
    error::{DamagedRow, Error, Result},
    rows::{CallLease, KeyRow, NEVER, Queue},
    table::{Place, Record, Table},
    tx::{Access, Backend, KeyColumns, Lock, NO_LIMIT, Turn, Tx},
};

/// Runs `body` in a transaction, and again after each damaged row that it meets.
pub(super) fn transact<T>(
    backend: &impl Backend,
    access: Access,
    unix_ms: u64,
    mut body: impl FnMut(&mut dyn Tx) -> Result<T>,
) -> Result<T> {
    // Setting one aside can meet another.
    let mut pending: Vec<Box<Damage>> = Vec::new();
    for _ in 0..MAX_TRANSACTIONS {
        let failure = match pending.last() {
            None => match backend.transact(access, &mut body) {
                Ok(value) => return Ok(value),
                Err(error) => error,
            },
            Some(damage) => match set_aside_alone(backend, damage, unix_ms) {
                Ok(()) => {
                    pending.pop();
                    continue;
                }
                // The store is open for reading only.
                Err(Error::Refused { .. }) => return Err(Error::DamagedRow(damage.clone())),
                Err(error) => error,
            },
        };
        match failure {
            Error::DamagedRow(damage) if !pending.contains(&damage) => pending.push(damage),
            error => return Err(error),
        }
    }
    Err(Error::Unavailable("it is setting many damaged rows aside".into()))
}

/// Does nothing if the row is whole by now. Returns what to log once the transaction has committed.
pub(crate) fn set_aside(writer: &mut WorldWriter<'_>, damage: &Damage) -> Result<Option<String>> {
    let place = match &damage.row {
        DamagedRow::Key(columns) => return key_row(writer, damage, columns),
        DamagedRow::Record(place) => *place,
    };
    match (place.table, &damage.owner) {
        (Table::States, Some(key)) => state(writer, key),
        (Table::Mail, Some(key)) => letter(writer, key, place),
        (Table::SetAside, owner) => set_aside_record(writer, place, owner.clone()),
        (Table::Logins, _) => login(writer, place),
        (Table::Timed | Table::Calls | Table::Undeliverable | Table::Bans | Table::Retained, _) => {
            let Some(record) = writer.tx.scan(place.region(), 1)?.pop() else { return Ok(None) };
            writer.remove(place)?;
            let reason = keep(writer, damage, record.blob)?;
            let caller =
                if place.table == Table::Calls { fail_call(writer, place.major)? } else { None };
            writer.file_loss(caller.as_ref(), reason)
        }
        _ => Err(Error::Damaged(damage.to_string())),
    }
}

/// Nothing reads a row that is gone, so a start counts them, and tells the operator of a loss once.
/// It also gives a call that has lost its lease a new one.
pub(super) fn recount(writer: &mut WorldWriter<'_>) -> Result<()> {
    for table in Table::COUNTED {
        let expected = *writer.world.counts.of(table);
        let found = writer.tx.count(table, MAX_RECOUNTED_ROWS)?;
        if found != expected.min(MAX_RECOUNTED_ROWS as u64) && found < MAX_RECOUNTED_ROWS as u64 {
            *writer.world.counts.of(table) = found;
            let reason = table.miscount(found, expected);
            log(writer.file_loss(None, reason)?);
        }
    }
    let letters = writer.tx.count(Table::Mail, MAX_RECOUNTED_ROWS)?;
    if letters < MAX_RECOUNTED_ROWS as u64 || letters > writer.world.unread_letters {
        writer.world.unread_letters = letters;
    }
    writer.world.leases_from = 0;
    let leases = writer.tx.scan(Table::Leases.majors(0..=NEVER), NO_LIMIT)?;
    let leased: BTreeSet<_> = leases.iter().map(|lease| lease.place.minor).collect();
    writer.tx.each_record(Table::Calls, |tx, record| {
        if leased.contains(&record.place.major) {
            return Ok(());
        }
        let lease =
            record.read::<Call>().map_or(CallLease { caller: None }, |call| CallLease::of(&call));
        tx.put(Table::Leases.at(0, record.place.major), &lease)
    })
}

pub(crate) fn log(reason: Option<String>) {
    if let Some(reason) = reason {
        tracing::error!(reason, "a damaged row was set aside");
    }
}

/// For one call. It then fails as unavailable, and its repeat goes on with the rows that are left.
const MAX_TRANSACTIONS: usize = 256;
/// A larger table is left to `verify`, so that counting it cannot hold up a start.
const MAX_RECOUNTED_ROWS: usize = 1_000_000;

fn set_aside_alone(backend: &impl Backend, damage: &Damage, unix_ms: u64) -> Result<()> {
    let reason = backend.transact(Access::Write, |tx| {
        WorldWriter::run(tx, unix_ms, |writer| set_aside(writer, damage))
    });
    reason.map(log)
}

/// The row comes back from its copy. A character at rest then waits for an operator, and a live one
/// plays on, since the store cannot take it out of the world.
fn key_row(
    writer: &mut WorldWriter<'_>,
    damage: &Damage,
    columns: &KeyColumns,
) -> Result<Option<String>> {
    let Some(key) = &damage.owner else {
        // Its name is no key. The key that it was is now missing, and comes back in its turn.
        writer.tx.delete_key(&columns.name)?;
        let reason = keep(writer, damage, columns.body.clone())?;
        return writer.file_loss(None, reason);
    };
    let Some(damage) = damage_in(writer.tx.keys(&[key], Lock::Wait))? else { return Ok(None) };
    let DamagedRow::Key(columns) = &damage.row else { return Err(Error::DamagedRow(damage)) };
    let reason = keep(writer, &damage, columns.body.clone())?;
    let copy = writer.tx.scan(Table::KeyCopies.of(key.id()).region(), 1)?.pop();
    match copy.and_then(|copy| copy.read::<KeyRow>().ok()) {
        // While it was missing, the zones may have gone past its stamp.
        Some(copy) => writer.tx.put_key(&KeyRow { stamp: writer.world.next_serial(), ..copy })?,
        None => return key_without_copy(writer, key, columns, reason),
    }
    let row = writer.row(key)?.clone();
    if !row.is_parked() {
        return writer.file_loss(Some(key), reason);
    }
    let state = match parked_state(writer.tx, &row) {
        Ok(state) => state,
        // It is set aside in its turn.
        Err(Error::DamagedRow(_)) => return writer.file_loss(Some(key), reason),
        Err(error) => return Err(error),
    };
    writer.tx.delete(Table::States.at(row.number, 0).region())?;
    character(writer, key, Some(state), reason)
}

/// Its number is lost, and with it its parked state and its letters, whose rows stay where they are.
fn key_without_copy(
    writer: &mut WorldWriter<'_>,
    key: &Key,
    columns: &KeyColumns,
    reason: String,
) -> Result<Option<String>> {
    let mut row = KeyRow::new(key.clone(), writer.world.next_serial());
    let is_live = [Queue::LiveWithMail, Queue::LiveWithoutMail].map(|queue| queue as i64);
    if !is_live.contains(&columns.queue) {
        writer.tx.put_key(&row)?;
        return character(writer, key, None, reason);
    }
    (row.keyed, row.addressed) = counters_in_the_world(writer, key)?;
    (row.status, row.pos, row.posted) = (KeyStatus::Live, row.keyed.address, row.keyed.mail_seq);
    row.site = writer.world.geometry.site(row.pos);
    writer.tx.put_key(&row)?;
    if row.keyed.joined {
        writer.post(key, Letter::Left { login: row.keyed.login }, None)?;
    }
    writer.file_loss(Some(key), reason)
}

/// What the last checkpoint and the outputs since then tell of a live key, and the tick of its last move.
fn counters_in_the_world(writer: &mut WorldWriter<'_>, key: &Key) -> Result<(Keyed, Tick)> {
    let (id, floor) = (key.id(), writer.world.floor);
    let entities = Chains::read(writer.tx, floor, |_| true)?.unpack()?.entities;
    let found = entities.into_iter().find(|entity| entity.id == id).and_then(|it| it.keyed);
    let mut counters = found.unwrap_or_else(|| Keyed::new(key.clone()));
    let ticks: Vec<Committed> = writer.tx.read_all(Table::Commits.majors(floor..=NEVER))?;
    let dated = |it: Committed| it.outputs.into_iter().map(move |output| (it.tick, output));
    let mut addressed = 0;
    for (tick, output) in ticks.into_iter().flat_map(dated).filter(|(_, it)| it.from == id) {
        match output.kind {
            OutputKind::Read { through, .. } => counters.mail_seq = through,
            OutputKind::Moved { pos, .. } => (counters.address, addressed) = (pos, tick),
            OutputKind::Parked { keyed, pos, .. } => counters = Keyed { address: pos, ..keyed },
            _ => {}
        }
    }
    Ok((counters, addressed))
}

/// The row stays, so that an operator can put its body back from a backup and retry.
fn state(writer: &mut WorldWriter<'_>, key: &Key) -> Result<Option<String>> {
    let Some(row) = writer.peek(key)?.filter(|row| row.is_parked()).cloned() else {
        return Ok(None);
    };
    let Some(damage) = damage_in(parked_state(writer.tx, &row))? else { return Ok(None) };
    let bytes = bytes_at(writer, Table::States.at(row.number, 0))?;
    let reason = keep(writer, &damage, bytes)?;
    character(writer, key, None, reason)
}

/// A letter that says nothing takes its place, since an entity reads no letter after a gap.
fn letter(writer: &mut WorldWriter<'_>, key: &Key, place: Place) -> Result<Option<String>> {
    let seq = place.minor;
    let is_unread = |row: &&KeyRow| (row.keyed.mail_seq + 1..=row.posted).contains(&seq);
    let row = writer.peek(key)?.filter(is_unread);
    let Some(login) = row.map(|row| row.login.clone()) else { return Ok(None) };
    let Some(damage) = damage_in(writer.tx.require::<Mail>(place))? else { return Ok(None) };
    let bytes = bytes_at(writer, place)?;
    let reason = keep(writer, &damage.of(key), bytes)?;
    writer.tx.put(place, &Mail { seq, unix_ms: writer.unix_ms, letter: Letter::Boot })?;
    // The entity never hears of that login, or of its end. Its client can log in afresh.
    if let Some(login) = login.filter(|login| login.letter_seq == seq)
        && !writer.end_login(key, LoginEnd::Left)?
    {
        writer.post(key, Letter::Left { login: login.login }, None)?;
    }
    writer.file_loss(Some(key), reason)
}

fn set_aside_record(
    writer: &mut WorldWriter<'_>,
    place: Place,
    owner: Option<Key>,
) -> Result<Option<String>> {
    let Some(damage) = damage_in(writer.tx.require::<SetAside>(place))? else { return Ok(None) };
    let copy = writer.tx.scan(Table::KeyCopies.at(place.major, place.minor).region(), 1)?.pop();
    let row = copy.and_then(|copy| copy.read::<KeyRow>().ok());
    let key = owner.or(row.map(|row| row.keyed.key));
    let bytes = bytes_at(writer, place)?;
    writer.tx.delete(place.region())?;
    // A start may have counted it as missing already.
    writer.world.counts.set_aside = writer.tx.count(Table::SetAside, NO_LIMIT)?;
    let retried = writer.world.retried.len();
    writer.world.retried.retain(|(id, _)| Table::SetAside.of(*id) != place);
    let status = key.as_ref().map(|key| Ok::<_, Error>(writer.peek(key)?.map(|row| row.status)));
    let is_set_aside = status.transpose()?.flatten() == Some(KeyStatus::SetAside);
    let Some(key) = key.filter(|_| is_set_aside) else {
        if bytes.is_empty() && writer.world.retried.len() == retried {
            return Ok(None);
        }
        let reason = keep(writer, &damage, bytes)?;
        return writer.file_loss(None, reason);
    };
    let reason = keep(writer, &damage.of(&key), bytes)?;
    character(writer, &key, None, reason)
}

/// Returns the caller, if the call's lease still names it.
fn fail_call(writer: &mut WorldWriter<'_>, ticket: u64) -> Result<Option<Key>> {
    let lease = writer.tx.scan(Table::Leases.majors(0..=NEVER).minors(ticket..=ticket), 1)?.pop();
    let caller = lease.and_then(|lease| lease.read::<CallLease>().ok()?.caller);
    let Some((key, call)) = caller else { return Ok(None) };
    let result = Err("the store's record of the call was damaged".into());
    writer.post(&key, Letter::Reply { call, result }, None)?;
    Ok(Some(key))
}

/// The row only indexes what its key's row holds, so it is written again.
fn login(writer: &mut WorldWriter<'_>, place: Place) -> Result<Option<String>> {
    let Some(record) = writer.tx.scan(place.region(), 1)?.pop() else { return Ok(None) };
    let Some(mut damage) = damage_in(record.read::<Key>())? else { return Ok(None) };
    writer.tx.delete(place.region())?;
    // A key with a login is in a queue.
    for queue in
        [Queue::Due, Queue::DueAboard, Queue::Unborn, Queue::LiveWithMail, Queue::LiveWithoutMail]
    {
        let all = Turn::all(queue);
        let rows = writer.tx.queued(all, Lock::None)?;
        if let Some(row) = rows.into_iter().find(|row| row.number == place.minor) {
            writer.tx.put(place, row.key())?;
            damage.owner = Some(row.keyed.key);
        }
    }
    let reason = keep(writer, &damage, record.blob)?;
    writer.file_loss(damage.owner.as_ref(), reason)
}

fn character(
    writer: &mut WorldWriter<'_>,
    key: &Key,
    state: Option<Stored>,
    reason: String,
) -> Result<Option<String>> {
    let (tick, is_lost) = (writer.world.released, state.is_none());
    let state = state.unwrap_or_else(|| Stored::encode(0, &()).expect("nothing can be stored"));
    let (id, pos) = (key.id(), writer.row(key)?.pos);
    writer.set_aside(&SetAside {
        id,
        key: Some(key.clone()),
        tick,
        pos,
        state,
        is_lost,
        letter: None,
        reason: reason.clone(),
    })?;
    Ok(Some(reason))
}

/// Keeps the bytes for good, and returns what to tell the operator.
fn keep(writer: &mut WorldWriter<'_>, damage: &Damage, bytes: Bytes) -> Result<String> {
    let (table, major, minor) = match damage.row {
        DamagedRow::Key(_) => ("keys", 0, 0),
        DamagedRow::Record(Place { table, major, minor }) => (table.name(), major, minor),
    };
    let (key, tick, id) = (damage.owner.clone(), writer.world.released, writer.world.next_serial());
    let record = DamageRecord { table: table.into(), major, minor, key, tick };
    writer.tx.put(Table::Damaged.at(id, 0), &record)?;
    if bytes.is_empty() {
        return Ok(damage.to_string());
    }
    writer.tx.put_record(Record { place: Table::Damaged.at(id, 1), blob: bytes })?;
    Ok(format!("{damage}; its bytes are kept as {}", Table::Damaged.at(id, 1)))
}

fn bytes_at(writer: &mut WorldWriter<'_>, place: Place) -> Result<Bytes> {
    Ok(writer.tx.scan(place.region(), 1)?.pop().map(|record| record.blob).unwrap_or_default())
}

fn damage_in<T>(read: Result<T>) -> Result<Option<Box<Damage>>> {
    match read {
        Ok(_) => Ok(None),
        Err(Error::DamagedRow(damage)) => Ok(Some(damage)),
        Err(error) => Err(error),
    }
}
