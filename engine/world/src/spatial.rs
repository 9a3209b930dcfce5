//! What an entity is in space, besides its position: its heading, its collider, what it is
//! attached to, and how far out it carries others. Most entities have none of these.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Angle, Collider, EntityId, Pos, Solid};

/// A place on a carrier: `x` ahead of its position, `y` a quarter turn on from that, and `z` above.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Offset {
    /// Along the carrier's heading.
    pub x: i32,
    /// Across it.
    pub y: i32,
    /// Above it.
    pub z: i32,
}

/// Where an entity is on its carrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attachment {
    /// What it is attached to.
    pub carrier: EntityId,
    /// Its place there.
    pub offset: Offset,
    /// Its heading, less the carrier's.
    pub turn: Angle,
}

/// Other entities can read all of it, so zones mirror it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spatial {
    /// Both follow from the state, and are not stored.
    pub collider: Option<Collider>,
    pub radius: Option<u32>,
    pub transform: Transform,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transform {
    pub heading: Angle,
    pub attachment: Option<Attachment>,
    /// Where the engine takes the entity, as fast as `max_step` allows, until it is there.
    pub plan: Option<Plan>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Plan {
    Free { to: Pos, heading: Angle },
    Attached(Attachment),
}

/// A position and a heading, from which offsets count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pose {
    pub pos: Pos,
    pub heading: Angle,
}

/// Rounding a turned offset moves it by less than this.
pub const ROUNDING: u32 = 2;

impl Offset {
    /// An offset at the carrier's own height.
    pub const fn new(x: i32, y: i32) -> Self {
        Self { x, y, z: 0 }
    }

    /// The offset `dx` and `dy` further on.
    #[must_use]
    pub const fn offset(self, dx: i32, dy: i32) -> Self {
        Self { x: self.x.saturating_add(dx), y: self.y.saturating_add(dy), ..self }
    }

    /// The offset on the way to `target` that is at most `distance` from this one.
    #[must_use]
    pub fn toward(self, target: Self, distance: u32) -> Self {
        let place = |Self { x, y, z }| Pos { layer: 0, x, y, z };
        let Pos { x, y, z, .. } = place(self).toward(place(target), distance);
        Self { x, y, z }
    }
}

impl Attachment {
    #[doc(hidden)]
    pub const fn new(carrier: EntityId, offset: Offset, turn: Angle) -> Self {
        Self { carrier, offset, turn }
    }
}

impl Spatial {
    /// From how far other entities can read it. All that a carrier carries can.
    #[inline]
    pub fn sight(spatial: Option<&Self>, reach: u32) -> u32 {
        spatial.and_then(|it| it.radius).map_or(reach, |radius| reach.max(radius + ROUNDING))
    }

    /// What clients may need of it, which is nothing unless it carries, rides or has turned.
    pub fn shown(&self) -> Option<Transform> {
        let shown = Transform { plan: None, ..self.transform };
        (self.radius.is_some() || shown != Transform::default()).then_some(shown)
    }

    /// As an entity holds it: not at all, if it says nothing.
    pub fn shared(self) -> Option<Arc<Self>> {
        (self != Self::default()).then(|| Arc::new(self))
    }

    pub(crate) fn solid(&self, pos: Pos, mask: u32) -> Option<Solid> {
        let collider = self.collider.filter(|collider| collider.matches(mask))?;
        Some(collider.shape.at(pos).turned(self.transform.heading))
    }
}

impl Transform {
    /// Whether the engine may move the entity in a tick in which the game does not step it.
    #[inline]
    pub fn is_driven(&self) -> bool {
        self.attachment.is_some() || self.plan.is_some()
    }

    /// The attachment that it has or is on its way to.
    pub(crate) fn wanted_attachment(&self) -> Option<Attachment> {
        match self.plan {
            Some(Plan::Attached(goal)) => Some(goal),
            Some(Plan::Free { .. }) => None,
            None => self.attachment,
        }
    }

    /// As it is stored: not at all, if it says nothing.
    pub(crate) fn boxed(self) -> Option<Box<Self>> {
        (self != Self::default()).then(|| Box::new(self))
    }
}

impl Pose {
    pub fn pos_at(self, offset: Offset) -> Pos {
        let (dx, dy) = self.heading.rotate(offset.x, offset.y);
        Pos { z: self.pos.z.saturating_add(offset.z), ..self.pos.offset(dx, dy) }
    }

    pub fn offset_of(self, pos: Pos) -> Offset {
        let Pos { x, y, z, .. } = self.pos;
        let (x, y) = (-self.heading).rotate(pos.x.saturating_sub(x), pos.y.saturating_sub(y));
        Offset { x, y, z: pos.z.saturating_sub(z) }
    }
}
