//! Goods on the ground. The loot itself picks its one winner.

use gamegrid::{Event, Tick};
use serde::{Deserialize, Serialize};

use crate::{Books, Ctx, Deed, Goods, Msg, SECOND};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loot {
    pub goods: Goods,
    rots_at: Tick,
}

const LIFE_TICKS: Tick = 30 * SECOND;

impl Loot {
    pub(crate) fn new(goods: Goods, now: Tick) -> Self {
        Self { goods, rots_at: now + LIFE_TICKS }
    }

    pub(crate) fn step(&self, events: &[Event<Msg>], cx: &mut Ctx<'_>) {
        let winner = events.iter().find_map(|event| match event {
            Event::Message { msg: Msg::Claim(player), .. } => Some(player),
            _ => None,
        });
        if let Some(winner) = winner {
            cx.post(winner, Msg::Looted(self.goods));
            cx.despawn();
        } else if cx.tick() >= self.rots_at || matches!(events.last(), Some(Event::InstanceClosed))
        {
            Books { burned: self.goods, ..Books::of(Deed::LootRotted) }.file(cx);
            cx.despawn();
        } else {
            cx.sleep_until(self.rots_at);
        }
    }
}
