//! Things that stand still, for players to use.

use gamegrid::Pos;
use serde::{Deserialize, Serialize};

use crate::{
    Dungeon,
    map::{Map, Site},
    wire::{Landmark, Look},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fixture {
    Shop,
    Portal {
        to: Pos,
    },
    /// The way into a dungeon.
    Gate,
    /// The way out of one. Version 1 stored it with a field.
    Exit {},
}

impl Fixture {
    pub(crate) fn look(self, map: &Map) -> Look {
        match self {
            Self::Shop => Look::Shop,
            Self::Portal { to } => {
                let away = |site| map.nearest(site, to).distance_squared(to);
                let is_lair = away(Site::Boss) < away(Site::Start);
                let near = if is_lair { Landmark::Lair } else { Landmark::Town };
                Look::Portal { to, near }
            }
            Self::Gate => Look::Gate { open_ticks: Dungeon::OPEN_TICKS },
            Self::Exit { .. } => Look::Exit,
        }
    }
}
