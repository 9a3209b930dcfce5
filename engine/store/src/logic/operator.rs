//! What operators and couriers ask of the store.

use gamegrid_world::{EntityId, Key, Stored, entity::MAX_VALUE_BYTES, journal::Letter};

use super::writer::WorldWriter;
use crate::{
    Call, KeyInfo, KeyStatus, SetAside, Undeliverable,
    error::{Error, Result},
    rows::{CallLease, KeyRow, NEVER, state_hash},
    table::{Place, Record, Table},
    tx::{Lock, Tx},
};

/// The most records in a page of a list, and the most calls that are taken at once.
pub const MAX_PAGE: usize = 1_000;

pub(super) fn key(tx: &mut dyn Tx, key: &Key) -> Result<Option<KeyInfo>> {
    let Some(row) = tx.keys(&[key], Lock::None)?.pop() else { return Ok(None) };
    Ok(Some(row.info(stored_state(tx, &row)?)))
}

/// That of a parked or set-aside entity.
pub(super) fn stored_state(tx: &mut dyn Tx, row: &KeyRow) -> Result<Option<Stored>> {
    match row.status {
        KeyStatus::Live | KeyStatus::Stateless => Ok(None),
        KeyStatus::SetAside => {
            let record = tx.require::<SetAside>(Table::SetAside.of(row.id));
            Ok(Some(record.map_err(|error| error.of(row.key()))?.state))
        }
        _ => parked_state(tx, row).map(Some),
    }
}

pub(super) fn set_aside(
    tx: &mut dyn Tx,
    after: Option<EntityId>,
    limit: usize,
) -> Result<Vec<SetAside>> {
    let after = after.map_or(Table::SetAside.at(0, 0), |id| Table::SetAside.of(id));
    tx.page_after(after, limit.min(MAX_PAGE))?.iter().map(Record::read).collect()
}

pub(super) fn retry_set_aside(writer: &mut WorldWriter<'_>, id: EntityId) -> Result<bool> {
    let place = Table::SetAside.of(id);
    let found = writer.tx.find::<SetAside>(place)?.filter(|record| record.id == id);
    let Some(SetAside { key, pos, mut state, is_lost, .. }) = found else { return Ok(false) };
    if let Some(key) = key {
        if is_lost {
            let place = Table::States.at(writer.row(&key)?.number, 0);
            let restored = writer.tx.scan(place.region(), 1)?.pop().and_then(|it| it.read().ok());
            state = restored.ok_or_else(|| {
                Error::refused(
                    format!("the state of {:?} is lost: {place} is not whole", key.as_str()),
                    "put that row back from a backup and retry, or give the entity up with \
                     `admin discard`",
                )
            })?;
        }
        writer.park(&key, KeyStatus::Teleporting, &state)?;
        writer.remove(place)?;
    } else if writer.world.retried.len() >= MAX_RETRIED {
        return Err(Error::Unavailable(format!("{MAX_RETRIED} retried entities wait for a zone")));
    } else if !writer.world.retried.contains(&(id, pos)) {
        writer.world.retried.push((id, pos));
    }
    Ok(true)
}

pub(super) fn discard_set_aside(writer: &mut WorldWriter<'_>, id: EntityId) -> Result<bool> {
    let place = Table::SetAside.of(id);
    let found = writer.tx.find::<SetAside>(place)?.filter(|record| record.id == id);
    let Some(SetAside { key, .. }) = found else { return Ok(false) };
    if let Some(key) = key {
        let row = writer.row(&key)?;
        row.status = KeyStatus::Stateless;
        row.generation += 1;
        let state = Table::States.at(row.number, 0);
        writer.tx.delete(state.region())?;
        writer.refuse(&key, "an operator discarded its entity")?;
    }
    writer.world.retried.retain(|(retried, _)| *retried != id);
    writer.remove(place)?;
    Ok(true)
}

pub(super) fn undeliverable(
    tx: &mut dyn Tx,
    after: u64,
    limit: usize,
) -> Result<Vec<Undeliverable>> {
    let page = tx.page_after(Table::Undeliverable.at(after, 0), limit.min(MAX_PAGE))?;
    page.iter().map(Record::read).collect()
}

pub(super) fn take_undeliverable(
    writer: &mut WorldWriter<'_>,
    id: u64,
) -> Result<Option<Undeliverable>> {
    let place = Table::Undeliverable.at(id, 0);
    let found = writer.tx.find(place)?;
    if found.is_some() {
        writer.remove(place)?;
    }
    Ok(found)
}

pub(super) fn retry_undeliverable(writer: &mut WorldWriter<'_>, id: u64) -> Result<bool> {
    let Some(Undeliverable { key, mail, .. }) = take_undeliverable(writer, id)? else {
        return Ok(false);
    };
    let Some((key, mail)) = key.zip(mail) else {
        let cause = format!("{id} stands for a damaged row, and holds no letter to send");
        return Err(Error::refused(cause, "once you have seen to the loss, `admin discard` it"));
    };
    // A login that has ended must not come back with a retry.
    if !super::writer::is_of_login(&mail.letter) {
        writer.post(&key, mail.letter, None)?;
    }
    Ok(true)
}

pub(super) fn any_call_due(tx: &mut dyn Tx, unix_ms: u64) -> Result<bool> {
    let from = tx.world(Lock::None)?.leases_from;
    Ok(!tx.scan(Table::Leases.majors(from..=unix_ms.max(from)), 1)?.is_empty())
}

pub(super) fn take_calls(
    writer: &mut WorldWriter<'_>,
    limit: usize,
    lease_ms: u64,
) -> Result<Vec<Call>> {
    let (tx, from) = (&mut *writer.tx, writer.world.leases_from);
    let now = writer.unix_ms.max(from);
    let leases = tx.scan(Table::Leases.majors(from..=now), MAX_PAGE)?;
    writer.world.leases_from = leases.get(MAX_PAGE - 1).map_or(now, |last| last.place.major);
    let mut calls = Vec::new();
    for lease in leases {
        if calls.len() == limit {
            writer.world.leases_from = lease.place.major;
            break;
        }
        let place = Table::Calls.at(lease.place.minor, 0);
        tx.delete(lease.place.region())?;
        if let Some(mut call) = tx.find::<Call>(place)? {
            call.attempts = call.attempts.saturating_add(1);
            tx.put(place, &call)?;
            tx.put(
                Table::Leases.at(now.saturating_add(lease_ms).min(NEVER), call.ticket),
                &CallLease::of(&call),
            )?;
            calls.push(call);
        }
    }
    Ok(calls)
}

/// An answer over the size limit reaches the game as an error.
pub(super) fn reply(
    writer: &mut WorldWriter<'_>,
    ticket: u64,
    result: &Result<Vec<u8>, String>,
) -> Result<bool> {
    let place = Table::Calls.at(ticket, 0);
    let Some(Call { call, key, .. }) = writer.tx.find(place)? else { return Ok(false) };
    let size_bytes = result.as_ref().map_or_else(String::len, Vec::len);
    let result = oversize("reply", size_bytes).map_or_else(|| result.clone(), Err);
    writer.remove(place)?;
    if !super::erasure::outdates(writer, &key, ticket)? {
        writer.post(&key, Letter::Reply { call, result }, None)?;
    }
    Ok(true)
}

pub(super) fn check_size(what: &str, size_bytes: usize) -> Result<()> {
    oversize(what, size_bytes).map_or(Ok(()), |cause| Err(Error::Invalid(cause)))
}

pub(super) fn parked_state(tx: &mut dyn Tx, row: &KeyRow) -> Result<Stored> {
    let place = Table::States.at(row.number, 0);
    check_state(row, place, tx.scan(place.region(), 1)?.first())
}

/// The parked state of `row`, if `found` at its `place` holds it.
pub(super) fn check_state(row: &KeyRow, place: Place, found: Option<&Record>) -> Result<Stored> {
    let state = found.ok_or_else(|| place.missing()).and_then(Record::read);
    let state = state.map_err(|error| error.of(row.key()))?;
    if row.state_hash.is_some_and(|hash| hash != state_hash(&state)) {
        return Err(place.damaged("it is not the state that was parked last".into()).of(row.key()));
    }
    Ok(state)
}

/// The most entities without a key that wait for a zone. A further retry is told to wait.
const MAX_RETRIED: usize = 256;

fn oversize(what: &str, size_bytes: usize) -> Option<String> {
    (size_bytes > MAX_VALUE_BYTES)
        .then(|| format!("the {what} has {size_bytes} bytes, and the limit is {MAX_VALUE_BYTES}"))
}
