//! What operators and couriers ask of the store.

use gamegrid_world::{EntityId, Key, entity::MAX_VALUE_BYTES, journal::Letter};

use super::writer::{WorldWriter, set_aside_place};
use crate::{
    Call, Holding, KeyInfo, KeyStatus, SetAside, Undeliverable,
    error::{Error, Result},
    rows::{KeyRow, NEVER, TimedPost},
    table::{Record, Table},
    tx::{Access, Backend, Lock, Tx},
};

/// The most records in a page of a list, and the most calls that are taken at once.
pub const MAX_PAGE: usize = 1_000;

pub(super) fn key(tx: &mut dyn Tx, key: &Key) -> Result<Option<KeyInfo>> {
    let Some(row) = tx.keys(&[key], Lock::None)?.pop() else { return Ok(None) };
    let state = match row.status {
        KeyStatus::Live | KeyStatus::Stateless => None,
        KeyStatus::SetAside => Some(tx.require::<SetAside>(set_aside_place(row.id))?.state),
        _ => Some(tx.require(Table::States.at(row.number, 0))?),
    };
    let (status, pos) = (row.status, row.pos);
    Ok(Some(KeyInfo { status, pos, state, unread: row.unread(), gateway: row.gateway() }))
}

pub(super) fn set_aside(
    tx: &mut dyn Tx,
    after: Option<EntityId>,
    limit: usize,
) -> Result<Vec<SetAside>> {
    let after = after.map_or(Table::SetAside.at(0, 0), set_aside_place);
    tx.page_after(after, limit.min(MAX_PAGE))?.iter().map(Record::read).collect()
}

pub(super) fn retry_set_aside(writer: &mut WorldWriter<'_>, id: EntityId) -> Result<bool> {
    let place = set_aside_place(id);
    let found = writer.tx.find::<SetAside>(place)?.filter(|record| record.id == id);
    let Some(SetAside { key, pos, state, .. }) = found else { return Ok(false) };
    if let Some(key) = key {
        let row = writer.row(&key)?;
        row.status = KeyStatus::Teleporting;
        let number = row.number;
        writer.tx.put(Table::States.at(number, 0), &state)?;
        writer.tx.delete(place.region())?;
    } else if writer.world.retried.len() >= MAX_RETRIED {
        return Err(Error::Unavailable(format!("{MAX_RETRIED} retried entities wait for a zone")));
    } else if !writer.world.retried.contains(&(id, pos)) {
        writer.world.retried.push((id, pos));
    }
    Ok(true)
}

pub(super) fn discard_set_aside(writer: &mut WorldWriter<'_>, id: EntityId) -> Result<bool> {
    let place = set_aside_place(id);
    let found = writer.tx.find::<SetAside>(place)?.filter(|record| record.id == id);
    let Some(SetAside { key, tick, .. }) = found else { return Ok(false) };
    if let Some(key) = key {
        // The audit would take the key's next entity for one that the store made up.
        if tick >= writer.world.kept_from.max(writer.world.started) {
            return Err(Error::refused(
                format!(
                    "the journal still holds the failure of `{key}`, and `verify` expects it back"
                ),
                "discard it after the next `admin stop` and start, or once that tick is pruned",
            ));
        }
        let row = writer.row(&key)?;
        row.status = KeyStatus::Stateless;
        row.generation += 1;
        writer.refuse(&key, "an operator discarded its entity")?;
    }
    writer.world.retried.retain(|(retried, _)| *retried != id);
    writer.tx.delete(place.region())?;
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
    writer.tx.delete(place.region())?;
    Ok(found)
}

pub(super) fn any_call_due(tx: &mut dyn Tx, unix_ms: u64) -> Result<bool> {
    Ok(!tx.scan(Table::Leases.majors(0..=unix_ms), 1)?.is_empty())
}

pub(super) fn take_calls(
    writer: &mut WorldWriter<'_>,
    limit: usize,
    lease_ms: u64,
) -> Result<Vec<Call>> {
    let (tx, now) = (&mut *writer.tx, writer.unix_ms);
    let leases = tx.scan(Table::Leases.majors(0..=now), MAX_PAGE)?;
    let mut calls = Vec::new();
    for lease in leases {
        if calls.len() == limit {
            break;
        }
        let place = Table::Calls.at(lease.place.minor, 0);
        tx.delete(lease.place.region())?;
        if let Some(mut call) = tx.find::<Call>(place)? {
            call.attempts = call.attempts.saturating_add(1);
            tx.put(place, &call)?;
            tx.put(Table::Leases.at(now.saturating_add(lease_ms).min(NEVER), call.ticket), &())?;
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
    writer.tx.delete(place.region())?;
    writer.post(&key, Letter::Reply { call, result }, None)?;
    Ok(true)
}

pub(super) fn check_size(what: &str, size_bytes: usize) -> Result<()> {
    oversize(what, size_bytes).map_or(Ok(()), |cause| Err(Error::Invalid(cause)))
}

pub(super) fn holdings(backend: &impl Backend, visit: &mut dyn FnMut(Holding)) -> Result<()> {
    let mut after = None;
    loop {
        let (rows, states) = backend.transact(Access::Read, |tx| keys_page(tx, after.as_ref()))?;
        for (row, state) in rows.iter().zip(states) {
            if let Some(record) = state.first() {
                let (keyed, pos) = (row.keyed.clone(), row.pos);
                visit(Holding::Parked { keyed, pos, state: record.read()? });
            }
            let mut next = row.keyed.mail_seq + 1;
            while next <= row.posted {
                let last = next + HOLDINGS_PER_READ as u64 - 1;
                let letters = Table::Mail.majors(row.number..=row.number).minors(next..=last);
                for mail in backend.transact(Access::Read, |tx| tx.read_all(letters))? {
                    visit(Holding::Mail { to: row.key().clone(), mail });
                }
                next = last + 1;
            }
        }
        let Some(last) = rows.last() else { break };
        after = Some(last.key().clone());
    }
    each_record(backend, Table::Timed, |record| {
        let TimedPost { to, msg, at_unix_ms, .. } = record.read()?;
        visit(Holding::Timed { to, at_unix_ms, msg });
        Ok(())
    })?;
    each_record(backend, Table::SetAside, |each| {
        each.read().map(Holding::SetAside).map(&mut *visit)
    })?;
    each_record(backend, Table::Undeliverable, |each| {
        each.read().map(Holding::Undeliverable).map(&mut *visit)
    })
}

/// The most entities without a key that wait for a zone. A further retry is told to wait.
const MAX_RETRIED: usize = 256;
const HOLDINGS_PER_READ: usize = 256;

fn oversize(what: &str, size_bytes: usize) -> Option<String> {
    (size_bytes > MAX_VALUE_BYTES)
        .then(|| format!("the {what} has {size_bytes} bytes, and the limit is {MAX_VALUE_BYTES}"))
}

/// Some keys, and the parked state of each that has one.
fn keys_page(tx: &mut dyn Tx, after: Option<&Key>) -> Result<(Vec<KeyRow>, Vec<Vec<Record>>)> {
    let rows = tx.keys_after(after, HOLDINGS_PER_READ)?;
    let regions: Vec<_> = rows.iter().map(|row| Table::States.at(row.number, 0).region()).collect();
    Ok((rows, tx.scan_each(&regions, 1)?))
}

fn each_record(
    backend: &impl Backend,
    table: Table,
    mut visit: impl FnMut(&Record) -> Result<()>,
) -> Result<()> {
    let mut after = table.at(0, 0);
    loop {
        let page = backend.transact(Access::Read, |tx| tx.page_after(after, HOLDINGS_PER_READ))?;
        page.iter().try_for_each(&mut visit)?;
        let Some(last) = page.last() else { return Ok(()) };
        after = last.place;
    }
}
