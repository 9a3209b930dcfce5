//! What clients hold of an entity.
//!
//! A picture never changes, and all clients that hold the same share it. So a client costs a pointer
//! for each entity in view, and the way from each picture to the latest is encoded once in a round.
//! One that falls behind keeps an older picture alive.

use std::{cell::Cell, rc::Rc};

use gamegrid_proto::client::{
    Track,
    nudges::{Edit, Nudge, Packed},
};
use gamegrid_world::{Angle, EntityId, Tick};
use smallvec::SmallVec;

use super::{
    Entity,
    parts::{Part, Viewer},
};

#[derive(Debug)]
pub struct Picture {
    pub track: Track,
    /// Only for a client that reads bodies.
    pub stance: Option<Box<Stance>>,
    /// See [`Motion::jumps`](super::motion::Motion::jumps).
    pub jumps: u8,
    /// In order of number.
    pub parts: SmallVec<[Part; 1]>,
    pub delta: Delta,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stance {
    /// The track and the heading count from this entity's.
    pub carrier: Option<EntityId>,
    pub heading: Angle,
}

/// The way from a picture to its entity's latest, as the first client to need it had it encoded.
#[derive(Debug, Default)]
pub struct Delta {
    /// The mirror's round and the update's tick for which it holds.
    pub made_for: Cell<(u64, Tick)>,
    pub nudge: Cell<Option<Packed>>,
    /// The second is for the usual form, with patches and no datagrams, and the first for any other.
    pub records: [Cell<Option<SharedRecord>>; 2],
}

/// Whether it is for clients with patches and with datagrams, and where the round's records hold it.
pub type SharedRecord = ([bool; 2], [u32; 2]);

impl Picture {
    /// `entity` on `track` as `viewer` sees it: one of `known` if that is the same.
    #[inline]
    pub fn of<'a>(
        entity: &Entity,
        viewer: Viewer<'_>,
        (track, stance): (Track, Stance),
        known: impl IntoIterator<Item = &'a Rc<Self>>,
    ) -> Option<Rc<Self>> {
        let (parts, jumps) = (entity.parts.seen_by(viewer), entity.motion.jumps);
        if !viewer.is_owner {
            parts.clone().next()?;
        }
        let same = known.into_iter().find(|known| {
            (known.track, known.jumps) == (track, jumps)
                && known.stance() == stance
                && parts.clone().eq(&known.parts)
        });
        let stance = || (stance != Stance::default()).then(|| Box::new(stance));
        let new = || {
            let (parts, delta) = (parts.cloned().collect(), Delta::default());
            Rc::new(Self { track, stance: stance(), jumps, parts, delta })
        };
        Some(same.map_or_else(new, Rc::clone))
    }

    /// Makes `latest` what everyone sees of the entity now, and says whether that is another picture.
    pub fn renew(latest: &mut Option<Rc<Self>>, entity: &Entity) -> bool {
        let free = (entity.motion.track, Stance::default());
        let new = Self::of(entity, Viewer::STRANGER, free, &*latest);
        let is_other = new.as_ref().map(Rc::as_ptr) != latest.as_ref().map(Rc::as_ptr);
        *latest = new;
        is_other
    }

    #[inline]
    pub fn stance(&self) -> Stance {
        self.stance.as_deref().copied().unwrap_or_default()
    }

    /// What turns this picture into `new` in the update of `tick`, if a nudge can.
    pub fn nudge_to(&self, new: &Self, tick: Tick) -> Option<Packed> {
        let mut nudge = Nudge::default();
        if self.jumps != new.jumps
            || self.stance != new.stance
            || self.parts.len() != new.parts.len()
        {
            return None;
        }
        if self.track != new.track {
            nudge.offset = self.track.offset_to(tick, new.track.origin);
            if nudge.offset == [0; 3] || self.track.nudged(tick, nudge.offset) != new.track {
                return None;
            }
        }
        for (old, new) in self.parts.iter().zip(&new.parts).filter(|(old, new)| old != new) {
            if old.number != new.number || nudge.edit.is_some() {
                return None;
            }
            let (at, after) = gamegrid_patch::common_ends(&old.bytes, &new.bytes);
            let (removed, end) = (old.bytes.len() - at - after, new.bytes.len() - after);
            nudge.edit = Some(Edit { part: new.number, at, removed, added: &new.bytes[at..end] });
        }
        nudge.pack()
    }
}
