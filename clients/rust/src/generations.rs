//! Matches the tracks in datagrams to the entities on the stream, which they overtake.

use std::collections::BTreeMap;

use gamegrid_proto::client::datagrams::Entry;

/// Those of one connection's handles.
#[derive(Debug, Default)]
pub(crate) struct Generations {
    by_handle: Vec<u32>,
    /// The latest entry of each handle that is ahead of the stream, with its datagram's tick.
    early: BTreeMap<u32, (u64, Entry)>,
}

const OWN_HANDLE: u32 = 0;

impl Generations {
    /// Whether the entry is for the entity that has its handle now. One for a later entity is kept.
    pub fn admit(&mut self, tick: u64, entry: Entry) -> bool {
        let current = self.by_handle.get(entry.handle as usize).copied().unwrap_or(0);
        if entry.generation > current {
            self.early.insert(entry.handle, (tick, entry));
        }
        entry.generation == current
    }

    /// Whether the stream has yet to bring what a datagram has said of the player's own entity.
    pub fn is_own_behind(&self) -> bool {
        self.early.contains_key(&OWN_HANDLE)
    }

    /// The stream has given the handle a track. Returns a newer one, if that has already come.
    pub fn raise(&mut self, handle: u32) -> Option<(u64, Entry)> {
        self.by_handle.resize(self.by_handle.len().max(handle as usize + 1), 0);
        let current = &mut self.by_handle[handle as usize];
        *current = current.wrapping_add(1);
        self.early.get(&handle).filter(|(_, entry)| entry.generation == *current)?;
        self.early.remove(&handle)
    }
}
