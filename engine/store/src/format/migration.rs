//! Brings a stopped world of an earlier format to today's, in one transaction.
//!
//! It is part of [`lead`](crate::CoordinatorStore::lead), which a coordinator calls only once it
//! has accepted the world and won the election. Until then the world can be read and not written,
//! so a refused start leaves it to the release that wrote it. Every write of that release begins
//! with the world's row, which it cannot read afterwards, so its processes are fenced.

use bytes::Bytes;
use gamegrid_contract::control::Build;
use gamegrid_world::{Key, Secret, Stored, entity::MAX_VALUE_BYTES, journal::Mail};

use super::{Decode, Encode, FORMAT_VERSION};
use crate::{
    Call, KeyStatus, SetAside, TimedPost, Undeliverable,
    error::{Error, Result},
    logic::{Chains, WorldWriter, damage, delete_batch, draw_secret},
    rows::{CallLease, ChangeRow, CheckpointRow, KeyRow, NEVER, World, state_hash},
    table::Table,
    tx::{Lock, NO_LIMIT, Tx},
};

/// A journal can be replayed only by the release that wrote it, so that one must stop the world.
pub(crate) fn check_stopped(tx: &mut dyn Tx) -> Result<()> {
    let format = tx.format();
    if format == FORMAT_VERSION {
        return Ok(());
    }
    let floor = tx.world(Lock::None)?.floor;
    if tx.zones(floor)?.is_empty() { Ok(()) } else { Err(Error::NotStopped { format }) }
}

/// `tx` holds the lock of `world`, which the caller writes.
pub(crate) fn migrate(tx: &mut dyn Tx, world: &mut World) -> Result<()> {
    check_stopped(tx)?;
    tracing::info!("migrating the world from format {} to {FORMAT_VERSION}", tx.format());
    if tx.format() == 1 {
        world.secret = Secret { salts_ids: false, ..draw_secret() };
    }
    tx.raise_format()?;

    // Of the history only the last checkpoint is of use: the next start begins a new journal.
    let base = Chains::base(tx, world.floor)?;
    world.kept_from = world.floor;
    tx.delete_zones_ended_before(world.floor)?;
    for (table, keep_from) in [
        (Table::Journal, NEVER),
        (Table::Commits, NEVER),
        (Table::Deliveries, NEVER),
        (Table::Checkpoints, base),
        (Table::Links, base),
        (Table::Changes, world.committed_change),
    ] {
        while delete_batch(tx, table, keep_from)? {}
    }

    for zone in tx.zones(0)? {
        tx.put_zone(&zone)?;
    }
    rewrite::<Build>(tx, Table::Build)?;
    rewrite::<ChangeRow>(tx, Table::Changes)?;
    rewrite::<CheckpointRow>(tx, Table::Checkpoints)?;
    rewrite::<bool>(tx, Table::Links)?;
    rewrite::<Stored>(tx, Table::States)?;
    rewrite::<Mail>(tx, Table::Mail)?;
    rewrite::<Key>(tx, Table::Logins)?;
    rewrite::<TimedPost>(tx, Table::Timed)?;
    rewrite::<Call>(tx, Table::Calls)?;
    rewrite::<CallLease>(tx, Table::Leases)?;
    rewrite::<SetAside>(tx, Table::SetAside)?;
    rewrite::<Undeliverable>(tx, Table::Undeliverable)?;
    for table in Table::COUNTED {
        *world.counts.of(table) = tx.count(table, NO_LIMIT)?;
    }
    let mut writer = WorldWriter::new(tx, world.clone(), 0);
    rewrite_keys(&mut writer)?;
    *world = writer.close()?;
    Ok(())
}

const KEYS_PER_READ: usize = 256;

/// A damaged row of a character or a letter stays as it is, and is set aside when it is needed.
fn rewrite<T: Encode + Decode>(tx: &mut dyn Tx, table: Table) -> Result<()> {
    tx.each_record(table, |tx, record| match record.read::<T>() {
        Err(Error::DamagedRow(_)) => Ok(()),
        value => tx.put(record.place, &value?),
    })
}

/// Each gets its copy, its stamp, and the hash of its state.
fn rewrite_keys(writer: &mut WorldWriter<'_>) -> Result<()> {
    let mut after = Bytes::new();
    loop {
        let (page, mut rows) = (writer.tx.keys_after(&after, KEYS_PER_READ)?, Vec::new());
        let Some((last, _)) = page.last() else { return Ok(()) };
        after = last.clone();
        for (_, row) in page {
            match row {
                Err(Error::DamagedRow(row)) => damage::log(damage::set_aside(writer, &row)?),
                row => rows.push(row?),
            }
        }
        let region = |row: &KeyRow| match row.status {
            KeyStatus::SetAside => Table::SetAside.of(row.id).region(),
            _ => Table::States.at(row.number, 0).region(),
        };
        let states = writer.tx.scan_each(&rows.iter().map(region).collect::<Vec<_>>(), 1)?;
        for (mut row, mut found) in rows.into_iter().zip(states) {
            let state = found.pop().and_then(|record| match row.status {
                KeyStatus::SetAside => record.read().ok().map(|it: SetAside| it.state),
                _ => record.read().ok(),
            });
            row.state_hash = row.state_hash.or(state.as_ref().map(state_hash));
            row.stamp = writer.world.next_serial();
            row.note_letter_size(MAX_VALUE_BYTES as u64);
            writer.world.unread_letters += row.unread();
            writer.tx.put_key(&row)?;
        }
    }
}
