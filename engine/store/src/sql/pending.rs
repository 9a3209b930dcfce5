//! A transaction's writes since its last read, so that each table takes its own in one statement.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

use super::{Session, Value, number, queries::Queries, schema::Shape};
use crate::{
    error::Result,
    table::{Place, Record, Region},
};

/// Only the last write of each row is kept.
#[derive(Default)]
pub(super) struct Pending {
    pub world: Option<Bytes>,
    pub zones: BTreeMap<u64, Vec<Value>>,
    pub zone_ends: BTreeMap<u64, Vec<Value>>,
    pub keys: BTreeMap<Bytes, Vec<Value>>,
    /// These come before all of `records`.
    deletes: Vec<Region>,
    records: BTreeMap<Place, Bytes>,
    /// Places that the database does not have, once `deletes` are done.
    empty: BTreeSet<Place>,
    record_bytes: usize,
}

/// Beyond either, the writes are sent without waiting for a read.
const MAX_ROWS: usize = 8_192;
const MAX_BYTES: usize = 8 << 20;

impl Pending {
    pub fn put(&mut self, Record { place, blob }: Record) {
        self.record_bytes += blob.len();
        self.records.insert(place, blob);
    }

    pub fn add(&mut self, record: Record) {
        if !self.records.contains_key(&record.place) {
            self.empty.insert(record.place);
        }
        self.put(record);
    }

    pub fn delete(&mut self, region: Region) {
        let Region { table, majors, minors } = &region;
        if majors.is_empty() || minors.is_empty() {
            return;
        }
        let places =
            table.at(*majors.start(), *minors.start())..=table.at(*majors.end(), *minors.end());
        self.records.extract_if(places, |place, _| minors.contains(&place.minor)).for_each(drop);
        self.deletes.push(region);
    }

    pub fn is_full(&self) -> bool {
        self.records.len() + self.deletes.len() + self.keys.len() >= MAX_ROWS
            || self.record_bytes >= MAX_BYTES
    }

    pub fn send<S: Session>(self, session: &mut S, queries: &Queries<S>) -> Result<()> {
        let mut deletes = BTreeMap::<_, Vec<_>>::new();
        for region in &self.deletes {
            let (from, values) = queries.rows_in(region);
            deletes.entry((region.table, from)).or_default().push(values);
        }
        for ((table, from), rows) in deletes {
            session.delete_each(table.name(), &from, rows)?;
        }
        let [mut added, mut tables] = [(); 2].map(|()| BTreeMap::<_, Vec<_>>::new());
        for (place @ Place { table, major, minor }, blob) in self.records {
            let rows = if self.empty.contains(&place) { &mut added } else { &mut tables };
            rows.entry(table).or_default().push(vec![
                number(major),
                number(minor),
                Value::Blob(blob),
            ]);
        }
        for (table, rows) in added {
            session.add_each(&Shape::of(table), rows)?;
        }
        let others = [
            (Shape::KEYS, Vec::from_iter(self.keys.into_values())),
            (Shape::ZONES, Vec::from_iter(self.zones.into_values())),
            (Shape::ZONE_ENDS, Vec::from_iter(self.zone_ends.into_values())),
        ];
        let tables = tables.into_iter().map(|(table, rows)| (Shape::of(table), rows));
        for (shape, rows) in tables.chain(others).filter(|(_, rows)| !rows.is_empty()) {
            session.put_each(&shape, rows)?;
        }
        self.world.map_or(Ok(()), |body| session.execute(S::UPDATE_WORLD, vec![Value::Blob(body)]))
    }
}
