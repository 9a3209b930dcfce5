//! Deletes old history, in short transactions that hold up no append.

use gamegrid_world::Tick;

use super::{checkpoints::Chains, erasure::traces, globals, stays};
use crate::{
    error::Result,
    table::Table,
    tx::{Access, Backend, Lock, Tx},
};

pub(super) fn prune(backend: &impl Backend, keep_ticks: u64) -> Result<()> {
    traces::sweep(backend, 0)?;
    // Committed first, so that a reader is told of the pruning and does not find a hole.
    let kept_from = backend.transact(Access::Write, |tx| raise_horizon(tx, keep_ticks))?;
    let (base, known_change, revised, restore_tick) = backend.transact(Access::Read, |tx| {
        // Another leader may have pruned further since.
        let world = tx.world(Lock::None)?;
        let known = tx.zones(world.floor)?.into_iter().map(|zone| zone.known_change);
        let known = known.fold(world.committed_change, u64::min);
        let base = Chains::base(tx, world.kept_from)?;
        Ok((base, known, globals::base(tx, world.kept_from)?, world.restore_tick()))
    })?;
    let limits = [
        (Table::Journal, kept_from),
        (Table::Commits, kept_from),
        (Table::Deliveries, kept_from),
        (Table::Undo, kept_from),
        (Table::Stays, stays::major(kept_from)),
        (Table::Answers, kept_from),
        (Table::Checkpoints, base),
        (Table::Links, base),
        (Table::Interims, restore_tick),
        (Table::Changes, known_change),
        (Table::Revisions, revised),
    ];
    let mut is_done = true;
    for (table, keep_from) in limits {
        let delete = |_| backend.transact(Access::Write, |tx| delete_batch(tx, table, keep_from));
        is_done &=
            (0..MAX_BATCHES).map(delete).find(|more| *more != Ok(true)).transpose()?.is_some();
    }
    if is_done { traces::compact(backend, kept_from) } else { Ok(()) }
}

const TICKS_PER_BATCH: u64 = 256;
/// For each table in one call. What remains waits for the next.
const MAX_BATCHES: usize = 64;

fn raise_horizon(tx: &mut dyn Tx, keep_ticks: u64) -> Result<Tick> {
    let mut world = tx.world(Lock::Wait)?;
    let latest = world.floor.min((world.released + 1).saturating_sub(keep_ticks));
    if let Some(tick) = tx.last_major(Table::Links, latest)?.filter(|tick| *tick > world.kept_from)
    {
        world.kept_from = tick;
        tx.put_world(&world)?;
        tx.delete_zones_ended_before(tick)?;
    }
    Ok(world.kept_from)
}

/// Returns whether more may be left.
pub(crate) fn delete_batch(tx: &mut dyn Tx, table: Table, keep_from: u64) -> Result<bool> {
    let Some(last) = keep_from.checked_sub(1) else { return Ok(false) };
    let Some(oldest) = tx.scan(table.majors(0..=last), 1)?.pop() else { return Ok(false) };
    let through = last.min(oldest.place.major + TICKS_PER_BATCH - 1);
    tx.delete(table.majors(oldest.place.major..=through))?;
    Ok(through < last)
}
