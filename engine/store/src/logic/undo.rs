//! The undo log: what each key's row and each record outside the world held before it changed.
//!
//! An entry is filed under the tick that was released when the change was made, which for an output
//! is its own. So undoing all entries after a tick leaves the store as it last was at that tick.
//!
//! Three changes are left out, as the rest of the history tells them: a new or a read letter, a live
//! key's address, and an arrival, which ends a [stay](super::stays).

use std::collections::BTreeMap;

use bytes::Bytes;
use gamegrid_world::{Key, Tick};

use crate::{
    error::Result,
    rows::{KeyRow, Undo, World},
    table::{Place, Table},
    tx::Tx,
};

/// The entries of one transaction.
#[derive(Default)]
pub(crate) struct UndoLog {
    entries: BTreeMap<Tick, Vec<Undo>>,
    /// The tick of each key's last entry. One for a tick is enough.
    noted: BTreeMap<Key, Tick>,
}

const MAX_ENTRIES_PER_ROW: usize = 4_096;

impl UndoLog {
    /// `row` is `None` for a key that has none yet.
    pub fn note_key(&mut self, tick: Tick, key: &Key, row: Option<&KeyRow>) {
        if self.noted.insert(key.clone(), tick) != Some(tick) {
            let entry = Undo::Key { key: key.clone(), row: row.cloned().map(Box::new) };
            self.entries.entry(tick).or_default().push(entry);
        }
    }

    /// `blob` is `None` for a place that is empty.
    pub fn note_record(&mut self, tick: Tick, place: Place, blob: Option<Bytes>) {
        let Place { table, major, minor } = place;
        let entry = Undo::Record { table: table.name().into(), major, minor, blob };
        self.entries.entry(tick).or_default().push(entry);
    }

    pub fn file(self, tx: &mut dyn Tx, world: &mut World) -> Result<()> {
        for (tick, mut entries) in self.entries {
            while !entries.is_empty() {
                let rest = entries.split_off(entries.len().min(MAX_ENTRIES_PER_ROW));
                tx.put(Table::Undo.at(tick, world.next_serial()), &entries)?;
                entries = rest;
            }
        }
        Ok(())
    }
}
