//! Stays: the spans of ticks for which an entity was outside the world, with one state.
//!
//! A stay that goes on is a key's row with its parked state, or a set-aside record. One that has
//! ended is kept for as long as the journal. Those are filed by the hundred ticks in which they
//! ended and then by entity, so an entity's are found by one look-up for each hundred.

use std::ops::RangeInclusive;

use gamegrid_world::{EntityId, Stored, Tick, entity::Keyed};

use super::operator::check_state;
use crate::{
    KeyStatus, SetAside,
    error::Result,
    rows::{KeyRow, NEVER, Stay},
    table::{Record, Table},
    tx::{NO_LIMIT, Tx},
};

const TICKS_PER_MAJOR: Tick = 100;
/// The low bits of a minor number hold the rest of the tick.
const TICK_BITS: u32 = 7;
const MAJORS_PER_READ: usize = 512;

impl Stay {
    pub fn parked(row: &KeyRow, state: Stored) -> Self {
        let KeyRow { id, status, pos, since, .. } = *row;
        Self { id, keyed: Some(row.keyed.clone()), status, pos, state, since, until: NEVER }
    }

    /// `row` is that of its key, if it is at hand.
    pub fn set_aside(record: SetAside, row: Option<&KeyRow>) -> Self {
        let SetAside { id, key, tick: since, pos, state, .. } = record;
        let keyed = row.map(|row| row.keyed.clone()).or(key.map(Keyed::new));
        Self { id, keyed, status: KeyStatus::SetAside, pos, state, since, until: NEVER }
    }

    /// Whether the entity is outside the world after `tick`, with this state.
    pub fn covers(&self, tick: Tick) -> bool {
        (self.since..self.until).contains(&tick)
    }

    pub fn end(self, tx: &mut dyn Tx, until: Tick) -> Result<()> {
        if until <= self.since {
            return Ok(());
        }
        let place = Table::Stays.at(major(until), first_minor(self.id) + until % TICKS_PER_MAJOR);
        tx.put(place, &Self { until, ..self })
    }
}

/// Of the stays that end in `tick`.
pub(crate) fn major(tick: Tick) -> u64 {
    tick / TICKS_PER_MAJOR
}

/// Deletes those that ended before `tick` in its own hundred, which pruning leaves for later.
pub(super) fn delete_before(tx: &mut dyn Tx, tick: Tick) -> Result<()> {
    for record in tx.scan(Table::Stays.majors(major(tick)..=major(tick)), NO_LIMIT)? {
        if record.place.minor % (1 << TICK_BITS) < tick % TICKS_PER_MAJOR {
            tx.delete(record.place.region())?;
        }
    }
    Ok(())
}

/// The entity's stays that cover any of `ticks`, in order.
pub(crate) fn of(tx: &mut dyn Tx, id: EntityId, ticks: RangeInclusive<Tick>) -> Result<Vec<Stay>> {
    let (first, last) = ticks.into_inner();
    let row: Option<KeyRow> = tx.find(Table::KeyCopies.of(id))?;
    let open = match &row {
        Some(row) => of_rows(tx, &[row])?.pop().flatten(),
        None => tx.find(Table::SetAside.of(id))?.map(|record| Stay::set_aside(record, None)),
    };
    let mut stays: Vec<Stay> = Vec::new();
    if open.as_ref().is_none_or(|open| open.since > first) {
        let minors = first_minor(id)..=first_minor(id) + TICKS_PER_MAJOR - 1;
        let region = |major| Table::Stays.majors(major..=major).minors(minors.clone());
        let mut regions =
            (major(first)..=tx.last_major(Table::Stays, NEVER)?.unwrap_or(0)).map(region);
        while stays.last().is_none_or(|stay| stay.until <= last) {
            let regions: Vec<_> = regions.by_ref().take(MAJORS_PER_READ).collect();
            if regions.is_empty() {
                break;
            }
            for record in tx.scan_each(&regions, NO_LIMIT)?.iter().flatten() {
                stays.extend(Some(record.read::<Stay>()?).filter(|stay| stay.id == id));
            }
        }
    }
    stays.extend(open);
    stays.retain(|stay| stay.since <= last && first < stay.until);
    Ok(stays)
}

/// The stay that each row is in. A row whose state is not in the store, or is damaged, has none.
pub(super) fn of_rows(tx: &mut dyn Tx, rows: &[&KeyRow]) -> Result<Vec<Option<Stay>>> {
    let place = |row: &KeyRow| match row.status {
        KeyStatus::SetAside => Table::SetAside.of(row.id),
        _ => Table::States.at(row.number, 0),
    };
    let regions: Vec<_> = rows.iter().map(|row| place(row).region()).collect();
    let stay = |(row, found): (&&KeyRow, Vec<Record>)| match row.status {
        KeyStatus::SetAside => Some(Stay::set_aside(found.first()?.read().ok()?, Some(row))),
        KeyStatus::Parked | KeyStatus::Teleporting => {
            Some(Stay::parked(row, check_state(row, place(row), found.first()).ok()?))
        }
        KeyStatus::Live | KeyStatus::Stateless => None,
    };
    Ok(rows.iter().zip(tx.scan_each(&regions, 1)?).map(stay).collect())
}

fn first_minor(id: EntityId) -> u64 {
    Table::Stays.of(id).minor >> TICK_BITS << TICK_BITS
}
