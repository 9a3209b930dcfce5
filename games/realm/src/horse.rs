//! A mount. It takes one rider, and attaches to that.

use gamegrid::{EntityId, Event, Offset, Pos, Tick};
use serde::{Deserialize, Serialize};

use crate::{Ctx, Ferry, Msg, Public, SECOND};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Horse {
    pub rider: Option<EntityId>,
    stable: Pos,
    /// When it last got or lost a rider.
    since: Tick,
}

/// The longest move of any entity: that of a horse to its new rider.
pub(crate) const LEAP: u32 = 200;
/// A new rider hears of it a tick later, and shows it in the tick after.
const HANDSHAKE_TICKS: Tick = 3;
const HOMESICK_TICKS: Tick = 10 * SECOND;

impl Horse {
    pub(crate) fn new(stable: Pos) -> Self {
        Self { rider: None, stable, since: 0 }
    }

    pub(crate) fn step(&mut self, events: &[Event<Msg>], cx: &mut Ctx<'_>) {
        for event in events {
            if let Event::Message { from, msg: Msg::Mount, .. } = *event
                && self.rider.is_none()
                && cx.send(from, Msg::Seated)
            {
                (self.rider, self.since) = (Some(from), cx.tick());
            }
        }
        if let Some(rider) = self.rider {
            // Looking, where a farewell could be lost, covers every way in which a rider can go.
            let me = Some(cx.id());
            let seated = cx.get(rider).filter(
                |rider| matches!(rider.public, Public::Player { mount, .. } if *mount == me),
            );
            if let Some(rider) = seated {
                cx.attach(rider.id, Offset::default());
            } else if cx.tick() >= self.since + HANDSHAKE_TICKS {
                (self.rider, self.since) = (None, cx.tick());
                stay(cx);
            }
        } else if cx.pos() == self.stable {
            cx.sleep();
        } else if cx.tick() >= self.since + HOMESICK_TICKS {
            cx.teleport(self.stable);
        } else {
            cx.sleep_until(self.since + HOMESICK_TICKS);
        }
    }
}

/// Stands on the ground, or on the ferry that is under it.
fn stay(cx: &mut Ctx<'_>) {
    cx.detach();
    if let Some(ferry) = cx.near(Ferry::RADIUS).find(|it| matches!(it.public, Public::Ferry { .. }))
    {
        cx.attach(ferry.id, Ferry::on_deck(ferry.offset_of(cx.pos())));
    }
}
