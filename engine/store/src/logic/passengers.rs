//! Brings back the keys that are due aboard a carrier.
//!
//! The store does not know where a carrier is. So every answer lists the passengers that wait, and
//! the zone that has a place of theirs names it in its next append. One that no zone has claimed
//! after a while arrives where it left, and finds that its carrier is gone.

use gamegrid_contract::append::{Append, Passenger};
use gamegrid_world::{Rect, Tick, journal::Arrival};

use super::mailbox::{MAX_ARRIVALS, make_live, turn};
use crate::{
    error::Result,
    rows::{KeyRow, Queue, World},
    tx::{EVERYWHERE, Lock, Tx},
};

/// More than a zone can run ahead of its last append, so that each has had its turn by then.
const SEARCH_TICKS: Tick = 60;

/// Starts the search for the carrier of a row that has become due.
pub(super) fn set_deadline(tx: &mut dyn Tx, world: &mut World, row: &mut KeyRow) -> Result<()> {
    if row.queue() != Some(Queue::DueAboard) {
        row.boards_by = None;
    } else if row.boards_by.is_none() {
        let sealed = tx.zones(world.floor)?.into_iter().filter(|it| it.decided).map(|it| it.sealed);
        row.boards_by = Some(sealed.fold(world.released, Tick::max) + SEARCH_TICKS);
        world.has_passengers = true;
    }
    Ok(())
}

pub(super) fn waiting(tx: &mut dyn Tx, world: &World, seq: u64) -> Result<Vec<Passenger>> {
    let passenger =
        |row: KeyRow| Some(Passenger { attachment: row.keyed.boards()?, key: row.keyed.key });
    Ok(due(tx, world, EVERYWHERE, seq)?.into_iter().filter_map(passenger).collect())
}

/// Makes those live for whom the append has a berth, and those in `rect` that nobody has claimed.
pub(super) fn take(
    tx: &mut dyn Tx,
    world: &World,
    rect: Rect,
    append: &Append,
) -> Result<Vec<Arrival>> {
    let geometry = world.geometry;
    let is_overdue = |row: &KeyRow| {
        row.boards_by.is_some_and(|tick| world.released > tick)
            && geometry.catchment(rect).contains(row.place())
    };
    let unclaimed = due(tx, world, geometry.catchment(rect), append.seq)?;
    let mut keys: Vec<_> = append.berths.iter().map(|(passenger, _)| &passenger.key).collect();
    keys.extend(unclaimed.iter().filter(|row| is_overdue(row)).map(KeyRow::key));
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    keys.sort_unstable();
    keys.dedup();
    let mut rows = tx.key_rows(&keys, Lock::Skip)?;
    let parked_at: Vec<_> = rows.iter().map(|row| (row.id, row.pos)).collect();
    rows.retain_mut(|row| {
        let is_its =
            |it: &Passenger| it.key == *row.key() && Some(it.attachment) == row.keyed.boards();
        let berth = append.berths.iter().find(|(passenger, _)| is_its(passenger));
        let berth =
            berth.map(|(_, pos)| *pos).filter(|pos| rect.contains(geometry.sites().of(*pos)));
        let arrives = row.queue() == Some(Queue::DueAboard) && (berth.is_some() || is_overdue(row));
        row.pos = berth.unwrap_or(row.pos);
        arrives
    });
    rows.truncate(MAX_ARRIVALS);
    make_live(tx, geometry, rows, append.sealed, &parked_at)
}

/// It locks none, as another zone may be about to take them.
fn due(tx: &mut dyn Tx, world: &World, area: Rect, seq: u64) -> Result<Vec<KeyRow>> {
    if !world.has_passengers {
        return Ok(Vec::new());
    }
    tx.queued(turn(Queue::DueAboard, area, seq, MAX_ARRIVALS), Lock::None)
}
