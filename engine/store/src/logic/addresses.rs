//! The addresses of live keys, which each zone's append moves itself.
//!
//! Every keyed entity that walks has such outputs, so they grow with the world whatever its game
//! does. They need no order between keys, and may take effect before their tick is released: the key
//! stays live at least until then. So appends write them side by side, under the key's lock alone. A
//! row has the tick of its address, and of two moves the later one wins, whichever comes first.
//!
//! A move is left to [release](super::release) if another transaction holds its key, or if the key has
//! mail. That needs a new [stamp](super::queues), for the zones to which it comes near.

use std::collections::{BTreeMap, BTreeSet};

use gamegrid_contract::append::Append;
use gamegrid_world::{Key, Pos, Tick, output::OutputKind};

use crate::{
    error::Result,
    rows::{Geometry, KeyRow, Queue, Zone},
    tx::{Lock, Read, Tx},
};

/// Further moves of one append are left to release.
const MAX_MOVES: usize = 1_024;

/// The rows of the keys that move in one transaction.
#[derive(Default)]
pub(super) struct Addresses {
    rows: BTreeMap<Key, KeyRow>,
    moved: BTreeSet<Key>,
}

impl Addresses {
    /// What [`lock`](Self::lock) reads.
    pub fn reads(append: &Append) -> impl Iterator<Item = Read> {
        keys(append).map(|key| Read::Key(key.clone(), Lock::Skip))
    }

    pub fn lock<'a>(tx: &mut dyn Tx, appends: impl Iterator<Item = &'a Append>) -> Result<Self> {
        let keys = Vec::from_iter(appends.flat_map(keys).collect::<BTreeSet<_>>());
        let rows = tx.key_rows(&keys, Lock::Skip)?.into_iter().map(|row| (row.key().clone(), row));
        Ok(Self { rows: rows.collect(), moved: BTreeSet::new() })
    }

    /// Makes the moves of the ticks that `zone` has not yet written, and notes in it those that are
    /// left. Returns how many it made.
    pub fn take(&mut self, geometry: Geometry, zone: &mut Zone, append: &Append) -> usize {
        let mut count = 0;
        for (tick, key, pos) in moves(append).filter(|(tick, ..)| *tick > zone.written) {
            match self.rows.get_mut(key) {
                Some(row) if row.addressed >= tick => {}
                Some(row) if row.queue() == Some(Queue::LiveWithoutMail) => {
                    (row.pos, row.site, row.addressed) = (pos, geometry.site(pos), tick);
                    self.moved.insert(key.clone());
                    count += 1;
                }
                _ => zone.moves_left.push(tick),
            }
        }
        zone.moves_left.dedup();
        count
    }

    pub fn write(self, tx: &mut dyn Tx) -> Result<()> {
        self.moved.iter().try_for_each(|key| tx.put_key(&self.rows[key]))
    }
}

fn keys(append: &Append) -> impl Iterator<Item = &Key> {
    moves(append).take(MAX_MOVES).map(|(_, key, _)| key)
}

fn moves(append: &Append) -> impl Iterator<Item = (Tick, &Key, Pos)> {
    append.committed.iter().flat_map(|committed| {
        committed.outputs.iter().filter_map(|output| match &output.kind {
            OutputKind::Moved { key, pos } => Some((committed.tick, key, *pos)),
            _ => None,
        })
    })
}
