//! What a transaction has read ahead. Any write voids it.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;

use super::{Query, Row, queries::LETTERS_AHEAD};
use crate::table::{Place, Record, Region, Table};

#[derive(Default)]
pub(super) struct Ahead {
    pub results: HashMap<Query, Vec<Row>>,
    /// Of due keys. They hold only for those that were locked before they were read.
    pub belongings: BTreeMap<Place, Bytes>,
}

impl Ahead {
    pub fn add_belongings(&mut self, rows: Vec<Row>) {
        for Row(major, minor, blob, _) in rows {
            let table = if minor == 0 { Table::States } else { Table::Mail };
            self.belongings.insert(table.at(major as u64, minor as u64), blob);
        }
    }

    /// The region's records, if there is one at each of its places.
    pub fn records(&self, Region { table, majors, minors }: &Region) -> Option<Vec<Record>> {
        let major = Some(*majors.start()).filter(|first| first == majors.end())?;
        minors.end().checked_sub(*minors.start()).filter(|more| *more < LETTERS_AHEAD)?;
        let record = |place| Some(Record { place, blob: self.belongings.get(&place)?.clone() });
        minors.clone().map(|minor| record(table.at(major, minor))).collect()
    }
}
