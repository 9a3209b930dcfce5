//! Pages of keys, for `admin list` and `admin export`.

use gamegrid_world::{Key, Stored};

use super::{MAX_PAGE, operator};
use crate::{
    KeyPage, KeyQuery, KeyStatus, SetAside,
    error::Result,
    rows::{KeyRow, Queue},
    table::Table,
    tx::{Lock, Turn, Tx},
};

/// The most rows that a call reads in search of those that match.
const MAX_SCANNED: usize = 4_096;

pub(super) fn page(tx: &mut dyn Tx, query: &KeyQuery) -> Result<KeyPage> {
    let (world, limit) = (tx.world(Lock::None)?, query.limit.clamp(1, MAX_PAGE));
    let (mut rows, mut next) = match indexed(tx, query.status)? {
        Some(rows) => (rows, None),
        None if query.status.is_some() || query.away_since_unix_ms.is_some() => {
            scan(tx, query, MAX_SCANNED)?
        }
        None => scan(tx, query, limit + 1)?,
    };
    rows.retain(|row| {
        row.key().as_str().starts_with(&query.prefix)
            && Some(row.key()) > query.after.as_ref()
            && query.status.is_none_or(|status| row.status == status)
            && query.away_since_unix_ms.is_none_or(|since| row.is_away_since(since, &world))
    });
    rows.sort_unstable_by(|a, b| a.key().cmp(b.key()));
    if rows.len() > limit {
        rows.truncate(limit);
        next = rows.last().map(|row| row.key().clone());
    }
    if query.away_since_unix_ms.is_some() && world.counts.bans > 0 {
        let bans: Vec<_> = rows.iter().map(|row| Table::Bans.of(row.id).region()).collect();
        let mut bans = tx.scan_each(&bans, 1)?.into_iter();
        rows.retain(|_| bans.next().is_some_and(|found| found.is_empty()));
    }
    let mut states = if query.with_states { states(tx, &rows)? } else { Vec::new() }.into_iter();
    let keys = rows.iter().map(|row| (row.key().clone(), row.info(states.next().flatten())));
    Ok(KeyPage { tick: world.released, keys: keys.collect(), next })
}

/// All rows that may have the status, if they can be found without reading the others.
fn indexed(tx: &mut dyn Tx, status: Option<KeyStatus>) -> Result<Option<Vec<KeyRow>>> {
    let queues = match status {
        Some(KeyStatus::Live) => [Queue::LiveWithMail, Queue::LiveWithoutMail],
        Some(KeyStatus::Teleporting) => [Queue::Due, Queue::DueAboard],
        Some(KeyStatus::SetAside) => {
            let mut keys = Vec::new();
            tx.each_record(Table::SetAside, |_, record| {
                record.read().map(|entity: SetAside| keys.extend(entity.key))
            })?;
            return tx.keys(&keys.iter().collect::<Vec<_>>(), Lock::None).map(Some);
        }
        _ => return Ok(None),
    };
    let mut rows = Vec::new();
    for queue in queues {
        let all = Turn::all(queue);
        rows.extend(tx.queued(all, Lock::None)?);
    }
    Ok(Some(rows))
}

/// The rows from the start of the query's range on, and the last if more of that range may follow.
fn scan(tx: &mut dyn Tx, query: &KeyQuery, count: usize) -> Result<(Vec<KeyRow>, Option<Key>)> {
    let after = query.after.as_ref().map_or("", Key::as_str);
    let mut rows = match Key::new(&query.prefix) {
        Ok(first) if after < first.as_str() => tx.keys(&[&first], Lock::None)?,
        _ => Vec::new(),
    };
    let page = tx.keys_after(after.max(&query.prefix).as_bytes(), count)?;
    let is_full = page.len() == count;
    for (_, row) in page {
        rows.push(row?);
    }
    let last = rows.last().map(KeyRow::key);
    let next = last.filter(|key| is_full && key.as_str().starts_with(&query.prefix)).cloned();
    Ok((rows, next))
}

fn states(tx: &mut dyn Tx, rows: &[KeyRow]) -> Result<Vec<Option<Stored>>> {
    let place = |row: &KeyRow| Table::States.at(row.number, 0);
    let found = tx.scan_each(&rows.iter().map(|row| place(row).region()).collect::<Vec<_>>(), 1)?;
    let state = |(row, found): (&KeyRow, Vec<_>)| match row.is_parked() {
        true => operator::check_state(row, place(row), found.first()).map(Some),
        false => operator::stored_state(tx, row),
    };
    rows.iter().zip(found).map(state).collect()
}
