//! What one client has been told of one entity.

use gamegrid_proto::client::{
    Track,
    records::{Kind, PartsWriter, Record},
};
use gamegrid_world::Tick;

use crate::mirror::{
    Entity,
    motion::axes,
    parts::{Stamps, Viewer},
};

#[derive(Debug, Default)]
#[repr(align(64))]
pub struct Known {
    /// That of the slot when the entity came into range.
    pub generation: u32,
    /// `None` until the client learns of the entity.
    pub handle: Option<u16>,
    /// The count of updates when its last record went out.
    pub sent_in: u32,
    track: Track,
    track_version: u32,
    jumps: u8,
    parts_version: u32,
    parts: Option<Stamps>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Nothing,
    Record,
    /// The client is in the audience of no part.
    Hiding,
}

impl Known {
    pub fn new(generation: u32, updates: u32) -> Self {
        Self { generation, sent_in: updates, ..Self::default() }
    }

    #[inline]
    pub fn touch(&self) -> u64 {
        self.track.tick
    }

    #[inline]
    pub fn need(&mut self, entity: &Entity, viewer: Viewer<'_>, tick: Tick) -> Need {
        if self.handle.is_none() || self.parts_may_differ(entity) {
            let mut parts = entity.parts.stamps(viewer).peekable();
            if parts.peek().is_none() && !viewer.is_owner {
                return Need::Hiding;
            }
            let told = self.told_parts().iter().copied();
            if self.handle.is_none() || !parts.eq(told) {
                return Need::Record;
            }
            self.parts_version = entity.parts.version;
        }
        if self.is_off_track(entity, viewer, tick) { Need::Record } else { Need::Nothing }
    }

    /// Writes the record that brings the client up to date. `handle` is used if it has none yet.
    pub fn write(
        &mut self,
        entity: &Entity,
        viewer: Viewer<'_>,
        tick: Tick,
        handle: impl FnOnce() -> u16,
        (parts, out): (&mut PartsWriter, &mut Vec<u8>),
    ) {
        let enters = self.handle.is_none();
        let kind = if enters { Kind::Enter(entity.id.to_bytes()) } else { Kind::Change };
        let mut record = Record::new((*self.handle.get_or_insert_with(handle)).into(), kind);
        if enters || self.is_off_track(entity, viewer, tick) {
            let shared = entity.motion.track;
            let exact = Track { tick, origin: axes(entity.pos), ..shared };
            let correction =
                self.track.correction_to(tick, if viewer.is_owner { &exact } else { &shared });
            self.track = self.track.corrected(tick, &correction);
            record.correction = Some(correction);
            record.jump = !enters && self.jumps != entity.motion.jumps;
            (self.track_version, self.jumps) = (entity.track_version, entity.motion.jumps);
        }
        parts.clear();
        if enters || self.parts_may_differ(entity) {
            self.write_parts(entity, viewer, parts);
        }
        Record { parts: parts.parts(), ..record }.write(out);
    }

    #[inline]
    fn parts_may_differ(&self, entity: &Entity) -> bool {
        entity.parts.conditional || self.parts_version != entity.parts.version
    }

    /// A player's own position has no tolerance, as prediction starts from it.
    #[inline]
    fn is_off_track(&self, entity: &Entity, viewer: Viewer<'_>, tick: Tick) -> bool {
        if viewer.is_owner {
            self.track.at(tick) != axes(entity.pos)
        } else {
            self.track_version != entity.track_version
        }
    }

    fn told_parts(&self) -> &[(u8, u32)] {
        self.parts.as_deref().map_or(&[], Vec::as_slice)
    }

    fn write_parts(&mut self, entity: &Entity, viewer: Viewer<'_>, writer: &mut PartsWriter) {
        let mut told = self.told_parts().iter().peekable();
        for part in entity.parts.seen_by(viewer) {
            while let Some((number, _)) = told.next_if(|(number, _)| *number < part.number) {
                writer.push(*number, None);
            }
            let before = told.next_if(|(number, _)| *number == part.number);
            if before.is_none_or(|(_, stamp)| *stamp != part.stamp) {
                writer.push(part.number, Some(&part.bytes));
            }
        }
        told.for_each(|(number, _)| writer.push(*number, None));
        self.parts = Some(entity.parts.stamps_for(viewer));
        self.parts_version = entity.parts.version;
    }
}
