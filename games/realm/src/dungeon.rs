//! The keeper of one party's dungeon, which is an instance.

use gamegrid::{Event, Tick};
use serde::{Deserialize, Serialize};

use crate::{Breed, Ctx, Fixture, Monster, Msg, SECOND, State, map::centre_of};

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

    pub(crate) fn step(&mut self, events: &[Event<Msg>], cx: &mut Ctx<'_>) {
        let layer = cx.pos().layer;
        if self.closes_at == 0 {
            self.open(layer, cx);
        }
        for event in events {
            if let Event::Mail { from: Some(player), msg: Msg::Enter, .. } = event {
                let at = centre_of(ENTRANCE).on_layer(layer);
                cx.post(player, Msg::Admit { at, until: self.closes_at });
            }
        }
        if cx.tick() < self.closes_at {
            return cx.sleep_until(self.closes_at);
        }
        // It goes at once, so that the next letter opens a new dungeon.
        cx.close_instance(layer);
        cx.despawn();
    }

    fn open(&mut self, layer: u32, cx: &mut Ctx<'_>) {
        self.closes_at = cx.tick() + Self::OPEN_TICKS;
        cx.spawn(centre_of(EXIT).on_layer(layer), State::Fixture(Fixture::Exit {}));
        for (breed, tile) in GUARDS {
            let home = centre_of(tile).on_layer(layer);
            cx.spawn(home, State::Monster(Monster::new(breed, home, None)));
        }
    }
}
