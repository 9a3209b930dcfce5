//! Keeps a pack of wolves alive.

use gamegrid::{Event, Tick};
use serde::{Deserialize, Serialize};

use crate::{Breed, Ctx, Monster, Msg, SECOND, State, map::Map};

/// It counts by mail, as a wolf can die far out of reach.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spawner {
    alive: u32,
    next_at: Tick,
}

const INTERVAL_TICKS: Tick = 4 * SECOND;

impl Spawner {
    pub const PACK: u32 = 2;

    pub(crate) fn step(&mut self, map: &Map, events: &[Event<Msg>], cx: &mut Ctx<'_>) {
        for event in events {
            if let Event::Mail { msg: Msg::Slain, .. } = event {
                self.alive = self.alive.saturating_sub(1);
                self.next_at = cx.tick() + INTERVAL_TICKS;
            }
        }
        if self.alive < Self::PACK && cx.tick() >= self.next_at {
            let home = map.beside(cx.pos(), cx.random());
            cx.spawn(home, State::Monster(Monster::new(Breed::Wolf, home, cx.key().cloned())));
            (self.alive, self.next_at) = (self.alive + 1, cx.tick() + INTERVAL_TICKS);
        }
        if self.alive < Self::PACK { cx.sleep_until(self.next_at) } else { cx.sleep() }
    }
}
