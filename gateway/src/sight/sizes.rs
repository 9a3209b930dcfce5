//! Whose the bytes of an update are.

use std::iter::from_fn;

use gamegrid_proto::client::records::{Kind, Record};

use super::{Changes, ENTRY_BYTES, OWN_HANDLE, Sight, TrackChange};

impl Sight {
    /// The mirror's slot of each entity that the last look wrote of, with its bytes. Those that left
    /// have no handle any more, and are left out.
    pub fn sizes(&self, own_slot: u32, changes: &Changes) -> impl Iterator<Item = (u32, f32)> {
        let mut rest = &changes.records[..];
        let records = from_fn(move || {
            let (length, record) = (rest.len(), Record::read(&mut rest).ok()?);
            let stays = !matches!(record.kind, Kind::Leave | Kind::Gone);
            Some(stays.then_some((record.handle as u16, (length - rest.len()) as f32)))
        });
        let slot =
            move |handle| if handle == OWN_HANDLE { own_slot } else { self.table.slot(handle) };
        let loose = changes.tracks.iter().filter(|(_, it)| matches!(it, TrackChange::Loose(..)));
        records
            .flatten()
            .chain(loose.map(|(handle, _)| (*handle, ENTRY_BYTES as f32)))
            .chain(changes.nudge_sizes())
            .map(move |(handle, bytes)| (slot(handle), bytes))
    }
}
