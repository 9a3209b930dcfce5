//! The keeper of one party's dungeon, which has a layer to itself.

use gamegrid::{Event, Tick};
use serde::{Deserialize, Serialize};

use crate::{Breed, Ctx, Fixture, Monster, Msg, SECOND, State, map::Map};

/// All that it spawns ends at `closes_at` by itself, so nothing has to be swept up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Dungeon {
    closes_at: Tick,
}

const ENTRANCE: (i32, i32) = (7, 13);
const EXIT: (i32, i32) = (8, 14);
const GUARDS: [(Breed, (i32, i32)); 3] =
    [(Breed::Skeleton, (3, 7)), (Breed::Skeleton, (12, 7)), (Breed::Warden, (8, 2))];

impl Dungeon {
    /// From the first entry. Whoever is still inside then is put out.
    pub const OPEN_TICKS: Tick = 120 * SECOND;

    pub(crate) fn step(&mut self, map: &Map, events: &[Event<Msg>], cx: &mut Ctx<'_>) {
        for event in events {
            if let Event::Mail { from: Some(player), msg: Msg::Enter, .. } = event {
                if cx.tick() >= self.closes_at {
                    self.open(map, cx);
                }
                let at = map.in_dungeon(cx.pos().layer, ENTRANCE);
                cx.post(player, Msg::Admit { at, until: self.closes_at });
            }
        }
        if cx.tick() >= self.closes_at { cx.despawn() } else { cx.sleep_until(self.closes_at) }
    }

    fn open(&mut self, map: &Map, cx: &mut Ctx<'_>) {
        let (layer, until) = (cx.pos().layer, cx.tick() + Self::OPEN_TICKS);
        self.closes_at = until;
        cx.spawn(map.in_dungeon(layer, EXIT), State::Fixture(Fixture::Exit { until }));
        for (breed, tile) in GUARDS {
            let home = map.in_dungeon(layer, tile);
            cx.spawn(home, State::Monster(Monster::new(breed, home, None).ending_at(until)));
        }
    }
}
