//! A ferry, which goes to and fro between two docks. It is a carrier, and knows nothing of who is aboard.

use gamegrid::{Angle, Offset, Pos, Tick};
use serde::{Deserialize, Serialize};

use crate::{Ctx, SECOND, map::Map};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ferry {
    pub is_docked: bool,
    /// The one that it is at or has left, and the other.
    docks: [Pos; 2],
    leaves_at: Tick,
}

const SPEED: u32 = 20;
const TURN: Angle = Angle::from_degrees(4);
/// From the middle of the deck to its ends, and to its sides.
const DECK: (i32, i32) = (230, 130);

impl Ferry {
    /// How long it lies at a dock.
    pub const WAIT_TICKS: Tick = 8 * SECOND;
    /// The deck lies within this.
    pub(crate) const RADIUS: u32 = 280;

    pub(crate) fn new(map: &Map, docks: [Pos; 2]) -> Self {
        // A carrier keeps its radius from the world's edge, and would never get to a dock there.
        let ((width, height), margin) = (map.world_size(), Self::RADIUS as i32 + 10);
        let inside = |at: i32, side: u32| at.clamp(margin, side as i32 - margin);
        let docks = docks.map(|dock| Pos::new(inside(dock.x, width), inside(dock.y, height)));
        Self { is_docked: false, docks: [docks[1], docks[0]], leaves_at: 0 }
    }

    pub(crate) fn step(&mut self, cx: &mut Ctx<'_>) {
        let [from, to] = self.docks;
        if cx.pos() == to {
            *self = Self {
                is_docked: true,
                docks: [to, from],
                leaves_at: cx.tick() + Self::WAIT_TICKS,
            };
        }
        if cx.tick() < self.leaves_at {
            return cx.sleep_until(self.leaves_at);
        }
        self.is_docked = false;
        cx.turn_to(cx.heading().toward(Angle::of(to.x - from.x, to.y - from.y), TURN));
        cx.move_to(cx.origin().toward(to, SPEED));
    }

    /// The nearest place to `offset` that is on deck.
    pub(crate) fn on_deck(offset: Offset) -> Offset {
        Offset::new(offset.x.clamp(-DECK.0, DECK.0), offset.y.clamp(-DECK.1, DECK.1))
    }
}
