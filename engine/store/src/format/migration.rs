//! Brings a stopped world of an earlier format to today's, in one transaction.
//!
//! It is part of [`lead`](crate::CoordinatorStore::lead), which a coordinator calls only once it
//! has accepted the world and won the election. Until then the world can be read and not written,
//! so a refused start leaves it to the release that wrote it. Every write of that release begins
//! with the world's row, which it cannot read afterwards, so its processes are fenced.

use gamegrid_contract::control::Build;
use gamegrid_world::{Key, Stored, journal::Mail};

use super::{Decode, Encode, FORMAT_VERSION};
use crate::{
    Call, SetAside, Undeliverable,
    error::{Error, Result},
    logic::{Chains, delete_batch},
    rows::{ChangeRow, CheckpointRow, NEVER, TimedPost, World},
    table::Table,
    tx::{Lock, Tx},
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
    rewrite_keys(tx)?;
    rewrite::<Stored>(tx, Table::States)?;
    rewrite::<Mail>(tx, Table::Mail)?;
    rewrite::<Key>(tx, Table::Logins)?;
    rewrite::<TimedPost>(tx, Table::Timed)?;
    rewrite::<Call>(tx, Table::Calls)?;
    rewrite::<()>(tx, Table::Leases)?;
    rewrite::<SetAside>(tx, Table::SetAside)?;
    rewrite::<Undeliverable>(tx, Table::Undeliverable)
}

const KEYS_PER_READ: usize = 256;

fn rewrite<T: Encode + Decode>(tx: &mut dyn Tx, table: Table) -> Result<()> {
    tx.each_record(table, |tx, record| tx.put(record.place, &record.read::<T>()?))
}

fn rewrite_keys(tx: &mut dyn Tx) -> Result<()> {
    let mut after = None;
    loop {
        let rows = tx.keys_after(after.as_ref(), KEYS_PER_READ)?;
        rows.iter().try_for_each(|row| tx.put_key(row))?;
        let Some(last) = rows.last() else { return Ok(()) };
        after = Some(last.key().clone());
    }
}
