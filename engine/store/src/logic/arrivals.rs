//! Brings entities from the store into a zone's sealed tick.

use std::collections::BTreeSet;

use gamegrid_world::{
    EntityId, Pos, Rect, Stored, Tick,
    entity::Keyed,
    journal::{Arrival, Mail},
};

use super::{
    instances,
    mailbox::Selection,
    operator::check_state,
    queues::{MAX_ARRIVALS, Search},
    writer::WorldWriter,
};
use crate::{
    KeyStatus, SetAside,
    error::Result,
    rows::{Geometry, KeyRow, Lane, Stay},
    table::Table,
    tx::{Lock, Tx},
};

/// A locked key that is due, with all that it brings.
pub(super) struct Arriving {
    row: KeyRow,
    /// Its place aboard, which it takes in place of the one where it left.
    berth: Option<Pos>,
    state: Stored,
    mail: Vec<Mail>,
    is_evicted: bool,
}

/// Locks the zone's due keys. `taken` has those of the other zones in the transaction, which its
/// locks do not keep apart.
pub(super) fn find_due(
    tx: &mut dyn Tx,
    geometry: Geometry,
    search: &Search,
    taken: &mut BTreeSet<EntityId>,
) -> Result<Vec<Arriving>> {
    let mut rows = Vec::new();
    for lane in Lane::BOTH {
        rows.extend(tx.queued(search.due(lane), Lock::Skip)?);
    }
    read(tx, geometry, rows, |_| None, taken)
}

/// Takes as many of the first of these locked rows as fit an answer.
pub(super) fn read(
    tx: &mut dyn Tx,
    geometry: Geometry,
    mut rows: Vec<KeyRow>,
    berth_of: impl Fn(&KeyRow) -> Option<Pos>,
    taken: &mut BTreeSet<EntityId>,
) -> Result<Vec<Arriving>> {
    rows.retain(|row| !taken.contains(&row.id));
    rows.truncate(MAX_ARRIVALS);
    let mailboxes = Selection::new(&rows, &[]).read(tx, &rows)?;
    rows.truncate(mailboxes.len());
    taken.extend(rows.iter().map(|row| row.id));
    let layer_of = |row: &KeyRow| berth_of(row).unwrap_or(row.pos).layer;
    let closed = instances::closed_among(tx, geometry, rows.iter().map(layer_of))?;
    let place = |row: &KeyRow| Table::States.at(row.number, 0);
    let regions: Vec<_> = rows.iter().map(|row| place(row).region()).collect();
    let mut arriving = Vec::new();
    for ((row, mail), found) in rows.into_iter().zip(mailboxes).zip(tx.scan_each(&regions, 1)?) {
        let state = check_state(&row, place(&row), found.first())?;
        let (berth, is_evicted) = (berth_of(&row), closed.contains(&layer_of(&row)));
        arriving.push(Arriving { row, berth, state, mail, is_evicted });
    }
    Ok(arriving)
}

impl Arriving {
    /// The row keeps its stamp, which takes the world's lock. If it has mail, the entity brings
    /// some along, and the release of that reading stamps it for the rest.
    pub fn make_live(self, tx: &mut dyn Tx, geometry: Geometry, tick: Tick) -> Result<Arrival> {
        let Self { mut row, berth, state, mail, is_evicted } = self;
        Stay::parked(&row, state.clone()).end(tx, tick)?;
        let pos = geometry.bounds.clamp(berth.unwrap_or(row.pos));
        (row.status, row.pos, row.keyed.address) = (KeyStatus::Live, pos, pos);
        (row.site, row.boards_by, row.addressed) = (geometry.site(pos), None, 0);
        tx.put_key(&row)?;
        tx.delete(Table::States.at(row.number, 0).region())?;
        let keyed = Some(Keyed { is_evicted, ..row.keyed });
        Ok(Arrival { id: row.id, pos, state, keyed, mail })
    }
}

/// Whether a retried entity without a key, which was set aside at `pos`, returns in `rect`.
pub(super) fn is_retried_in(geometry: Geometry, rect: Rect, pos: Pos) -> bool {
    rect.contains(geometry.sites().of(geometry.bounds.clamp(pos)))
}

/// Takes the retried entities in `rect` that have no key.
pub(super) fn take_retried(
    writer: &mut WorldWriter<'_>,
    rect: Rect,
    tick: Tick,
) -> Result<Vec<Arrival>> {
    let geometry = writer.world.geometry;
    let is_here = |(_, pos): &mut (EntityId, Pos)| is_retried_in(geometry, rect, *pos);
    let mut arrivals = Vec::new();
    for (id, pos) in writer.world.retried.extract_if(.., is_here).collect::<Vec<_>>() {
        let record = writer.tx.require_each(&[Table::SetAside.of(id)])?.remove(0);
        let SetAside { state, .. } = record.read()?;
        writer.remove_at(tick, record)?;
        let pos = geometry.bounds.clamp(pos);
        arrivals.push(Arrival { id, pos, state, keyed: None, mail: Vec::new() });
    }
    Ok(arrivals)
}
