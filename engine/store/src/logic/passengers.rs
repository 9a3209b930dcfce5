//! Brings back the keys that are due aboard a carrier.
//!
//! The store does not know where a carrier is. So every answer lists the passengers that wait, and
//! the zone that has a place of theirs names it in its next append. One that no zone has claimed
//! after a while arrives where it left, and finds that its carrier is gone.

use std::{collections::BTreeSet, slice};

use gamegrid_contract::append::{Append, Cursor, Passenger};
use gamegrid_world::{EntityId, Tick};

use super::{
    arrivals::{self, Arriving},
    queues::{Page, Search},
};
use crate::{
    error::Result,
    rows::{KeyRow, Queue, World},
    tx::{Lock, Tx},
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

/// It locks none, as another zone may be about to take them.
pub(super) fn waiting(
    tx: &mut dyn Tx,
    world: &World,
    search: &Search,
    cursor: &mut Cursor,
) -> Result<Vec<Passenger>> {
    let page = Page::read(tx, search.passengers().as_slice())?;
    page.advance(slice::from_mut(cursor), page.rows.len(), world);
    let passenger =
        |row: KeyRow| Some(Passenger { attachment: row.keyed.boards()?, key: row.keyed.key });
    Ok(page.rows.into_iter().filter_map(passenger).collect())
}

/// Locks those for whom the append has a berth, and those of the zone that nobody has claimed.
pub(super) fn find(
    tx: &mut dyn Tx,
    world: &World,
    search: &Search,
    append: &Append,
    taken: &mut BTreeSet<EntityId>,
) -> Result<Vec<Arriving>> {
    let (geometry, own) = (world.geometry, search.areas.own);
    let is_overdue = |row: &KeyRow| {
        row.boards_by.is_some_and(|tick| world.released > tick) && own.contains(row.place())
    };
    let unclaimed = Page::read(tx, search.unclaimed().as_slice())?.rows;
    let mut keys: Vec<_> = append.berths.iter().map(|(passenger, _)| &passenger.key).collect();
    keys.extend(unclaimed.iter().filter(|row| is_overdue(row)).map(KeyRow::key));
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    keys.sort_unstable();
    keys.dedup();
    let berth_of = |row: &KeyRow| {
        let is_its =
            |it: &Passenger| it.key == *row.key() && Some(it.attachment) == row.keyed.boards();
        let berth = append.berths.iter().find(|(passenger, _)| is_its(passenger));
        berth.map(|(_, pos)| *pos).filter(|pos| own.contains(geometry.sites().of(*pos)))
    };
    let mut rows = tx.key_rows(&keys, Lock::Skip)?;
    rows.retain(|row| {
        row.queue() == Some(Queue::DueAboard) && (berth_of(row).is_some() || is_overdue(row))
    });
    arrivals::read(tx, geometry, rows, berth_of, taken)
}
