//! Writes what takes a client from one picture of an entity to another.

use std::ops::Range;

use gamegrid_proto::client::{
    Track,
    nudges::{self, Packed},
    records::{Bearing, CarrierChange, Kind, PartsWriter, Record},
    v1::Addition,
    varint,
};
use gamegrid_world::{EntityId, SmallBytes, Tick, collections::Map};

use super::OWN_HANDLE;
use crate::mirror::{
    parts::Part,
    picture::{Picture, Stance},
};

/// The denser forms that a client reads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Additions {
    pub nudges: bool,
    pub patches: bool,
    pub bodies: bool,
    /// Its tracks go by datagram.
    pub datagrams: bool,
}

/// The entities of one update.
#[derive(Debug, Default)]
pub struct Changes {
    pub records: Vec<u8>,
    /// Filled by [`finish`](Self::finish).
    pub nudges: Vec<u8>,
    /// For a client whose tracks go by datagram, and otherwise empty.
    pub tracks: Vec<(u16, TrackChange)>,
    has_datagrams: bool,
    nudged: Vec<(u16, Packed)>,
    nudged_bytes: usize,
    parts: PartsWriter,
    round: u64,
    /// The round's records that any client may need, without their handles.
    shared: Vec<u8>,
    patches: Patches,
}

/// With a heading.
#[derive(Clone, Copy, Debug)]
pub enum TrackChange {
    /// A record has it, and begins a generation of the handle.
    InRecord(Track, u16),
    /// It is left to a datagram.
    Loose(Track, u16),
    Left,
}

/// The patches of one round, as most clients need the same.
#[derive(Debug, Default)]
struct Patches {
    /// By the addresses of the old and the new bytes, which stay theirs while they are held here.
    made: Map<[usize; 2], ([SmallBytes; 2], Range<usize>)>,
    bytes: Vec<u8>,
}

/// What an entry of a datagram is reckoned to take.
pub const ENTRY_BYTES: usize = 12;
/// A shorter part is sent whole.
const MIN_PATCHED_BYTES: usize = 6;

impl Additions {
    pub fn new(named: &[i32], datagrams: bool) -> Self {
        let has = |addition: Addition| named.contains(&addition.into());
        Self {
            datagrams,
            nudges: has(Addition::Nudges) && !datagrams,
            patches: has(Addition::Patches),
            bodies: has(Addition::Bodies),
        }
    }
}

impl Changes {
    pub fn start(&mut self, round: u64, additions: Additions) {
        self.has_datagrams = additions.datagrams;
        self.tracks.clear();
        self.records.clear();
        self.nudges.clear();
        self.nudged.clear();
        self.nudged_bytes = 0;
        if std::mem::replace(&mut self.round, round) != round {
            self.shared.clear();
            self.patches.made.clear();
            self.patches.bytes.clear();
        }
    }

    /// Returns about its size.
    #[inline]
    pub fn nudge(&mut self, handle: u16, nudge: Packed) -> usize {
        self.nudged.push((handle, nudge));
        self.nudged_bytes += nudge.size_bytes();
        nudge.size_bytes()
    }

    pub fn leave(&mut self, handle: u16, is_gone: bool) -> usize {
        self.parts.clear();
        self.tracks.extend(self.has_datagrams.then_some((handle, TrackChange::Left)));
        self.write(Record::new(handle.into(), if is_gone { Kind::Gone } else { Kind::Leave }))
    }

    pub fn enter(&mut self, handle: u16, id: EntityId, new: &Picture, tick: Tick) -> usize {
        self.list_parts(&[], &new.parts, false);
        let correction = Some(Track::default().correction_to(tick, &new.track));
        let bearing = bearing(Stance::default(), new.stance());
        if self.has_datagrams {
            self.tracks.push((handle, TrackChange::InRecord(new.track, new.stance().heading.0)));
        }
        self.write(Record {
            correction,
            bearing,
            ..Record::new(handle.into(), Kind::Enter(id.to_bytes()))
        })
    }

    pub fn change(
        &mut self,
        handle: u16,
        [old, new]: [&Picture; 2],
        tick: Tick,
        additions: Additions,
    ) -> usize {
        self.list_parts(&old.parts, &new.parts, additions.patches);
        let has_own_parts = handle == OWN_HANDLE && !self.parts.parts().is_empty();
        let track = self.track_change([old, new], has_own_parts);
        self.tracks.extend(track.map(|track| (handle, track)));
        self.write_change(handle, [old, new], tick, track) + entry_bytes(track)
    }

    /// Writes the way from `old` to its entity's latest picture, which is the same for all clients.
    /// It writes nothing if that is a record, and `allows` refuses its size.
    #[inline]
    pub fn catch_up(
        &mut self,
        handle: u16,
        [old, latest]: [&Picture; 2],
        (tick, additions): (Tick, Additions),
        allows: impl FnOnce(usize) -> bool,
    ) -> Option<usize> {
        let delta = &old.delta;
        if delta.made_for.replace((self.round, tick)) != (self.round, tick) {
            delta.nudge.set(old.nudge_to(latest, tick));
            delta.records.iter().for_each(|record| record.set(None));
        }
        if let Some(nudge) = delta.nudge.get().filter(|_| additions.nudges) {
            return Some(self.nudge(handle, nudge));
        }
        let (start, track) = (self.records.len(), self.track_change([old, latest], false));
        let form = [additions.patches, additions.datagrams];
        let record = &delta.records[usize::from(form == [true, false])];
        let (_, place) = record.get().filter(|(held, _)| *held == form).unwrap_or_else(|| {
            let first = self.shared.len() as u32;
            self.list_parts(&old.parts, &latest.parts, additions.patches);
            self.write_change(0, [old, latest], tick, track);
            self.shared.extend(self.records.drain(start..).skip(1));
            (form, [first, self.shared.len() as u32])
        });
        record.set(Some((form, place)));
        let bytes = &self.shared[place[0] as usize..place[1] as usize];
        allows(bytes.len() + entry_bytes(track)).then(|| {
            if !bytes.is_empty() {
                varint::write(&mut self.records, handle.into());
                self.records.extend_from_slice(bytes);
            }
            self.tracks.extend(track.map(|track| (handle, track)));
            self.records.len() - start + entry_bytes(track)
        })
    }

    /// Encodes the nudges, and returns how many more bytes they take than [`nudge`](Self::nudge) said.
    pub fn finish(&mut self) -> usize {
        if !self.nudged.is_sorted_by_key(|(handle, _)| *handle) {
            // Most are in order, which the stable sort makes use of.
            self.nudged.sort_by_key(|(handle, _)| *handle);
        }
        nudges::write(&self.nudged, &mut self.nudges);
        self.nudges.len() - self.nudged_bytes
    }

    /// Each nudge's handle, and its share of the finished bytes.
    pub fn nudge_sizes(&self) -> impl Iterator<Item = (u16, f32)> {
        let scale = self.nudges.len() as f32 / self.nudged_bytes.max(1) as f32;
        self.nudged.iter().map(move |(handle, nudge)| (*handle, nudge.size_bytes() as f32 * scale))
    }

    /// For a client with datagrams. A track goes into a record only if the earlier ones must not be mixed
    /// with it, or if it is the player's own, whose parts must not lag behind `applied`.
    #[inline]
    fn track_change(&self, [old, new]: [&Picture; 2], has_own_parts: bool) -> Option<TrackChange> {
        if !self.has_datagrams {
            return None;
        }
        let (before, stance) = (old.stance(), new.stance());
        if old.jumps != new.jumps || has_own_parts || before.carrier != stance.carrier {
            return Some(TrackChange::InRecord(new.track, stance.heading.0));
        }
        let has_moved = (old.track, before) != (new.track, stance);
        has_moved.then_some(TrackChange::Loose(new.track, stance.heading.0))
    }

    /// Writes the listed parts, and what else has changed and is not left to a datagram.
    fn write_change(
        &mut self,
        handle: u16,
        [old, new]: [&Picture; 2],
        tick: Tick,
        track: Option<TrackChange>,
    ) -> usize {
        let record = Record::new(handle.into(), Kind::Change);
        let (correction, before) = match track {
            _ if !self.has_datagrams => {
                let has_moved = old.track != new.track;
                (has_moved.then(|| old.track.correction_to(tick, &new.track)), old.stance())
            }
            Some(TrackChange::InRecord(..)) => {
                let correction = Track::default().correction_to(tick, &new.track);
                (Some(correction), Stance { heading: Default::default(), ..old.stance() })
            }
            _ if self.parts.parts().is_empty() => return 0,
            _ => return self.write(record),
        };
        let (jump, bearing) = (old.jumps != new.jumps, bearing(before, new.stance()));
        self.write(Record { correction, jump, bearing, ..record })
    }

    fn write(&mut self, record: Record<'_>) -> usize {
        let start = self.records.len();
        Record { parts: self.parts.parts(), ..record }.write(&mut self.records);
        self.records.len() - start
    }

    fn list_parts(&mut self, old: &[Part], new: &[Part], reads_patches: bool) {
        self.parts.clear();
        let mut old = old.iter().peekable();
        for part in new {
            while let Some(removed) = old.next_if(|old| old.number < part.number) {
                self.parts.push(removed.number, None);
            }
            let before = old.next_if(|old| old.number == part.number);
            if before == Some(part) {
                continue;
            }
            let base = before.filter(|_| reads_patches && part.bytes.len() >= MIN_PATCHED_BYTES);
            match base.map(|base| self.patches.between(&base.bytes, &part.bytes)) {
                Some(patch) if patch.len() + 1 < part.bytes.len() => {
                    self.parts.push_patch(part.number, patch);
                }
                _ => self.parts.push(part.number, Some(&part.bytes)),
            }
        }
        old.for_each(|removed| self.parts.push(removed.number, None));
    }
}

#[inline]
fn entry_bytes(track: Option<TrackChange>) -> usize {
    if matches!(track, Some(TrackChange::Loose(..))) { ENTRY_BYTES } else { 0 }
}

fn bearing(old: Stance, new: Stance) -> Option<Bearing> {
    let carrier = match new.carrier {
        same if same == old.carrier => CarrierChange::Keep,
        Some(carrier) => CarrierChange::Attach(carrier.to_bytes()),
        None => CarrierChange::Detach,
    };
    (old != new).then_some(Bearing { heading: new.heading.0, carrier })
}

impl Patches {
    fn between(&mut self, old: &SmallBytes, new: &SmallBytes) -> &[u8] {
        let mut write = || {
            let start = self.bytes.len();
            gamegrid_patch::write(old, new, &mut self.bytes);
            start..self.bytes.len()
        };
        let place = match old.shared_address().zip(new.shared_address()) {
            Some(addresses) => {
                let made = self.made.entry(addresses.into());
                made.or_insert_with(|| ([old.clone(), new.clone()], write())).1.clone()
            }
            None => write(),
        };
        &self.bytes[place]
    }
}
