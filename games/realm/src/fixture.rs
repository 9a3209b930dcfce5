//! Things that stand still, for players to use.

use gamegrid::{Pos, Tick};
use serde::{Deserialize, Serialize};

use crate::{Ctx, wire::Look};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fixture {
    Shop,
    Portal {
        to: Pos,
    },
    /// The way into a dungeon.
    Gate,
    /// The way out of one, which ends with it.
    Exit {
        until: Tick,
    },
}

impl Fixture {
    pub(crate) fn step(self, cx: &mut Ctx<'_>) {
        match self {
            Self::Exit { until } if cx.tick() >= until => cx.despawn(),
            Self::Exit { until } => cx.sleep_until(until),
            _ => cx.sleep(),
        }
    }

    pub(crate) fn look(self) -> Look {
        match self {
            Self::Shop => Look::Shop,
            Self::Portal { .. } => Look::Portal,
            Self::Gate => Look::Gate,
            Self::Exit { .. } => Look::Exit,
        }
    }
}
