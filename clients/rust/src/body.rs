//! Headings, and tracks that count from a carrier.

use std::{collections::VecDeque, f64::consts::TAU};

use gamegrid_proto::client::records::{Bearing, CarrierChange};

use crate::{EntityId, Position};

/// Where an entity is on its carrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attachment {
    /// What it is attached to.
    pub carrier: EntityId,
    /// Ahead of the carrier, a quarter turn on from that, and above it.
    pub offset: Position,
}

/// What an entity has once a record has given it a heading or a carrier.
#[derive(Debug)]
pub(crate) struct Body {
    /// The newest first, each with the first tick for which it counts.
    stances: VecDeque<(u64, Stance)>,
    /// After the last update. It stays there while its carrier is not in view.
    pub last: Pose,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stance {
    pub carrier: Option<EntityId>,
    pub heading: u16,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pose {
    pub at: [i32; 3],
    pub heading: u16,
}

/// Updates that were put off can make a ring of carriers for a moment, so a chain ends here.
pub(crate) const MAX_CARRIERS: u32 = 16;
const KEPT_STANCES: usize = 6;

impl Body {
    pub fn new(last: Pose) -> Self {
        Self { stances: [(0, Stance::default())].into(), last }
    }

    pub fn stance(&self, tick: u64) -> Stance {
        let current = self.stances.iter().find(|(since, _)| *since <= tick);
        current.or(self.stances.back()).map(|(_, stance)| *stance).unwrap_or_default()
    }

    pub fn turn(&mut self, tick: u64, Bearing { heading, carrier }: Bearing) {
        let carrier = match carrier {
            CarrierChange::Keep => self.stance(u64::MAX).carrier,
            CarrierChange::Attach(id) => Some(EntityId::from_bytes(id)),
            CarrierChange::Detach => None,
        };
        self.stances.truncate(KEPT_STANCES - 1);
        self.stances.push_front((tick, Stance { carrier, heading }));
    }

    pub fn forget_the_past(&mut self) {
        self.stances.truncate(1);
    }
}

impl Pose {
    /// The pose in the world of what has `local` on this one.
    pub fn carry(self, local: Self) -> Self {
        let ((sin, cos), [x, y, _]) = (radians(self.heading).sin_cos(), local.at.map(f64::from));
        let [dx, dy] = [x * cos - y * sin, x * sin + y * cos].map(|it| (it + 0.5).floor() as i32);
        let way = [dx, dy, local.at[2]];
        let at = std::array::from_fn(|axis| self.at[axis].wrapping_add(way[axis]));
        Self { at, heading: self.heading.wrapping_add(local.heading) }
    }
}

pub(crate) fn radians(heading: u16) -> f64 {
    f64::from(heading) * TAU / 65_536.0
}
