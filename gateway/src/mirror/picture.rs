//! What clients hold of an entity.
//!
//! A picture never changes, and all clients that hold the same share it. So a client that keeps up
//! costs a pointer for each entity in view, and the nudge that takes it to the next picture is
//! encoded once. One that falls behind keeps an older picture alive, and is sent the difference
//! from that.

use std::{cell::OnceCell, rc::Rc};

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
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stance {
    /// The track and the heading count from this entity's.
    pub carrier: Option<EntityId>,
    pub heading: Angle,
}

/// The picture of an entity that is for everyone, and the way to it from the one before.
#[derive(Debug, Default)]
pub struct Latest {
    /// `None` if no part is for everyone.
    pub picture: Option<Rc<Picture>>,
    previous: Option<Rc<Picture>>,
    nudge: Option<Packed>,
    /// The only tick in which the way holds, if it moves the entity.
    tick: Option<Tick>,
    /// The record without its handle, once a client has needed it: without patches, and with them.
    pub records: [OnceCell<SmallVec<[u8; 16]>>; 2],
}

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
        let new =
            || Rc::new(Self { track, stance: stance(), jumps, parts: parts.cloned().collect() });
        Some(same.map_or_else(new, Rc::clone))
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

impl Latest {
    /// Takes the entity as it is now, and says whether that is another picture.
    pub fn renew(&mut self, entity: &Entity) -> bool {
        let track = entity.motion.track;
        let picture =
            Picture::of(entity, Viewer::STRANGER, (track, Stance::default()), &self.picture);
        if picture.as_ref().map(Rc::as_ptr) == self.picture.as_ref().map(Rc::as_ptr) {
            return false;
        }
        self.previous = std::mem::replace(&mut self.picture, picture);
        let both = self.previous.as_ref().zip(self.picture.as_ref());
        self.nudge = both.and_then(|(old, new)| old.nudge_to(new, track.tick));
        self.tick = both.filter(|(old, _)| old.track != track).map(|_| track.tick);
        self.records = Default::default();
        true
    }

    /// If a client that holds `held` keeps up: its next picture, and the nudge to that if there is one.
    #[inline]
    pub fn after(&self, held: &Rc<Picture>, tick: Tick) -> Option<(&Rc<Picture>, Option<Packed>)> {
        let keeps_up = Rc::ptr_eq(self.previous.as_ref()?, held);
        let holds = keeps_up && self.tick.is_none_or(|only| only == tick);
        Some((self.picture.as_ref().filter(|_| holds)?, self.nudge))
    }
}
