//! The player's own entity. It is in every update that it has changed for, whatever the budget, and
//! its position has no tolerance, as prediction starts from it.

use std::rc::Rc;

use gamegrid_proto::client::Track;

use super::{Viewpoint, bodies::Bodies, change::Changes, table::OWN_HANDLE};
use crate::mirror::{motion::axes, parts::Viewer, picture::Picture};

#[derive(Debug, Default)]
pub struct Own {
    /// `None` before the first update.
    picture: Option<Rc<Picture>>,
    /// The slot and its generation.
    source: (u32, u32),
    parts_version: u32,
}

impl Own {
    /// Whether the next update brings it anew, as it had vanished.
    #[inline]
    pub fn enters(&self, from: Viewpoint<'_>) -> bool {
        self.picture.is_none() || self.source != source(from)
    }

    #[inline]
    pub fn touch(&self) -> u64 {
        // The counts of their holders lie in front of the parts' bytes.
        let parts = self.picture.iter().flat_map(|picture| &picture.parts).take(4);
        parts.filter_map(|part| part.bytes.first()).map(|byte| u64::from(*byte)).sum()
    }

    /// Returns the bytes that it takes.
    #[inline]
    pub fn write(&mut self, from: Viewpoint<'_>, bodies: &Bodies, out: &mut Changes) -> usize {
        let (entity, tick) = (&from.mirror.entities[from.own_slot as usize], from.tick);
        let mut bytes = 0;
        if self.enters(from) && self.picture.take().is_some() {
            let (slot, generation) = self.source;
            bytes += out.leave(OWN_HANDLE, from.is_gone(slot, generation));
        }
        let has_same_parts =
            self.parts_version == entity.parts.version && !entity.parts.conditional;
        let (on_deck, stance) = bodies.stance(from, entity);
        let told = self.picture.as_ref().filter(|told| told.stance().carrier.is_none());
        let track = match (on_deck, told) {
            (Some(track), _) => track,
            (_, Some(told)) if told.track.at(tick) != axes(entity.pos) => {
                entity.motion.fit(told.track, tick)
            }
            (_, Some(told)) if has_same_parts && told.stance() == stance => return 0,
            (_, Some(told)) => told.track,
            (_, None) => Track { tick, origin: axes(entity.pos), ..entity.motion.track },
        };
        let viewer = Viewer { is_owner: true, distance_squared: 0, topics: from.topics };
        let new = Picture::of(entity, viewer, (track, stance), &self.picture)
            .expect("an owner has a picture");
        bytes += match &self.picture {
            None => out.enter(OWN_HANDLE, entity.id, &new, tick),
            Some(old) if Rc::ptr_eq(old, &new) => 0,
            Some(old) => match from.nudge(old, &new) {
                Some(nudge) => out.nudge(OWN_HANDLE, nudge),
                None => out.change(OWN_HANDLE, [old, &new], tick, from.additions),
            },
        };
        *self =
            Self { picture: Some(new), source: source(from), parts_version: entity.parts.version };
        bytes
    }
}

#[inline]
fn source(from: Viewpoint<'_>) -> (u32, u32) {
    (from.own_slot, from.mirror.glances[from.own_slot as usize].generation)
}
