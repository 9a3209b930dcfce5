//! Reads what the store held outside the world at an earlier tick.
//!
//! It reads today's rows a page at a time, and lays the [undo log](super::undo) over them. Each
//! page's transaction first reads the log to its end, so the world may run meanwhile and no snapshot
//! is held open. Memory grows with what has changed since the tick, and not with the world.

use std::{
    collections::BTreeMap,
    ops::Bound::{self, Excluded, Included, Unbounded},
};

use bytes::Bytes;
use gamegrid_world::{EntityId, Tick, sites::NEW_INSTANCE};

use super::{history::check_kept, stays};
use crate::{
    KeyStatus,
    error::{Error, Result},
    rows::{KeyRow, NEVER, Stay, Undo},
    table::{Place, Record, Region, Table},
    tx::{Lock, NO_LIMIT, Tx},
};

pub(crate) struct Rewound {
    tick: Tick,
    /// All that is filed under an earlier tick has been read.
    unread_from: Tick,
    /// How many rows the log has under `tick` itself, to which a stopped world can still add.
    rows_of_tick: Option<usize>,
    /// The first entry after the tick for each key's name and each record, with its place in the log.
    keys: BTreeMap<Bytes, (Place, Option<Box<KeyRow>>)>,
    records: BTreeMap<Place, (Place, Option<Bytes>)>,
    /// Those that cover the tick, and have ended.
    stays: BTreeMap<EntityId, Stay>,
}

pub(crate) struct KeysPage {
    /// Each with its stay, if its entity was outside the world and its state is whole.
    pub rows: Vec<(KeyRow, Option<Stay>)>,
    /// The name after which the next page begins.
    pub next: Option<Bytes>,
}

const ROWS_PER_READ: usize = 256;

impl Rewound {
    pub fn to(tick: Tick) -> Self {
        let (rows_of_tick, keys, records, stays) = Default::default();
        Self { tick, unread_from: tick, rows_of_tick, keys, records, stays }
    }

    /// Some of the keys whose names follow `after`, in order.
    pub fn keys(&mut self, tx: &mut dyn Tx, after: &Bytes) -> Result<KeysPage> {
        self.catch_up(tx)?;
        let today = tx.keys_after(after, ROWS_PER_READ)?;
        let next = today.get(ROWS_PER_READ - 1).map(|(name, _)| name.clone());
        let mut rows: BTreeMap<_, _> = today.into_iter().collect();
        for (name, (_, row)) in self.keys.range(page(after.clone(), next.clone())) {
            match row {
                Some(row) => rows.insert(name.clone(), Ok(KeyRow::clone(row))),
                None => rows.remove(name),
            };
        }
        let rows = rows.into_values().collect::<Result<Vec<_>>>()?;
        let open = stays::of_rows(tx, &rows.iter().collect::<Vec<_>>())?;
        let with_stay = |(mut row, open): (KeyRow, Option<Stay>)| {
            let stay = self.stays.get(&row.id).cloned().or(open);
            // It has arrived since, which is not in the log, or its instance was not yet chosen.
            if let Some(Stay { keyed: Some(keyed), status, pos, .. }) = &stay
                && (row.status == KeyStatus::Live || row.pos.layer == NEW_INSTANCE)
            {
                (row.status, row.pos, row.keyed) = (*status, *pos, keyed.clone());
            }
            (row, stay)
        };
        Ok(KeysPage { rows: rows.into_iter().zip(open).map(with_stay).collect(), next })
    }

    /// Some of the records that follow `after` in its table, and the place after which there are more.
    pub fn records_after(
        &mut self,
        tx: &mut dyn Tx,
        after: Place,
    ) -> Result<(Vec<Record>, Option<Place>)> {
        self.catch_up(tx)?;
        let today = tx.page_after(after, ROWS_PER_READ)?;
        let next = today.get(ROWS_PER_READ - 1).map(|record| record.place);
        let last = next.unwrap_or(after.table.at(NEVER, NEVER));
        Ok((self.overlay(today, page(after, Some(last))), next))
    }

    /// All records of regions that each have one major number, or all minor ones.
    pub fn records(&mut self, tx: &mut dyn Tx, regions: &[Region]) -> Result<Vec<Record>> {
        self.catch_up(tx)?;
        let found = regions.iter().zip(tx.scan_each(regions, NO_LIMIT)?);
        let then = found.flat_map(|(Region { table, majors, minors }, today)| {
            let first = table.at(*majors.start(), *minors.start());
            self.overlay(today, (Included(first), Included(table.at(*majors.end(), *minors.end()))))
        });
        Ok(then.collect())
    }

    fn overlay(&self, today: Vec<Record>, places: (Bound<Place>, Bound<Place>)) -> Vec<Record> {
        let mut blobs: BTreeMap<_, _> =
            today.into_iter().map(|it| (it.place, Some(it.blob))).collect();
        blobs.extend(self.records.range(places).map(|(place, (_, blob))| (*place, blob.clone())));
        blobs.into_iter().filter_map(|(place, blob)| Some(Record { place, blob: blob? })).collect()
    }

    fn catch_up(&mut self, tx: &mut dyn Tx) -> Result<()> {
        let (world, tick, from) = (tx.world(Lock::None)?, self.tick, self.unread_from);
        check_kept(&world, from.max(tick + 1))?;
        if from == tick {
            let rows = tx.scan(Table::Undo.majors(tick..=tick), NO_LIMIT)?.len();
            if *self.rows_of_tick.get_or_insert(rows) != rows {
                return Err(Error::refused(
                    format!("the world stands at tick {tick}, and was changed while it was read"),
                    "try again, or take the tick before",
                ));
            }
        }
        each_from(tx, Table::Undo, from.max(tick + 1), |record| {
            record.read::<Vec<Undo>>()?.into_iter().try_for_each(|it| self.note(record.place, it))
        })?;
        each_from(tx, Table::Stays, stays::major(from), |record| {
            let stay = Some(record.read::<Stay>()?).filter(|stay| stay.covers(tick));
            self.stays.extend(stay.map(|stay| (stay.id, stay)));
            Ok(())
        })?;
        self.unread_from = world.released;
        Ok(())
    }

    fn note(&mut self, filed: Place, entry: Undo) -> Result<()> {
        match entry {
            Undo::Key { key, row } => {
                keep_first(&mut self.keys, Bytes::from(key.to_string()), (filed, row));
            }
            Undo::Record { table, major, minor, blob } => {
                let known = Table::ALL.iter().find(|it| it.name() == table);
                let known =
                    known.ok_or_else(|| filed.damaged(format!("there is no table {table}")))?;
                keep_first(&mut self.records, known.at(major, minor), (filed, blob));
            }
        }
        Ok(())
    }
}

fn keep_first<K: Ord, V>(map: &mut BTreeMap<K, (Place, V)>, key: K, entry: (Place, V)) {
    if map.get(&key).is_none_or(|(filed, _)| entry.0 < *filed) {
        map.insert(key, entry);
    }
}

fn page<T>(after: T, last: Option<T>) -> (Bound<T>, Bound<T>) {
    (Excluded(after), last.map_or(Unbounded, Included))
}

fn each_from(
    tx: &mut dyn Tx,
    table: Table,
    major: u64,
    mut visit: impl FnMut(&Record) -> Result<()>,
) -> Result<()> {
    let mut records = tx.scan(table.majors(major..=NEVER), ROWS_PER_READ)?;
    loop {
        records.iter().try_for_each(&mut visit)?;
        let Some(last) = records.get(ROWS_PER_READ - 1) else { return Ok(()) };
        records = tx.page_after(last.place, ROWS_PER_READ)?;
    }
}
