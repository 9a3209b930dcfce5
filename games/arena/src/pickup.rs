use gamegrid::{Audience, Ctx, Event, Key, KeyError, Pos, Tick, View};
use serde::{Deserialize, Serialize};

use crate::{Arena, Msg, Public, map, wire::PRIZE};

pub(crate) const KEY_PREFIX: &str = "pickup/";
const GRAB_RADIUS: u32 = map::TILE as u32 / 2;
const RESPAWN_TICKS: Tick = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Prize {
    /// Full health.
    Medkit,
    /// Points.
    Gem,
    /// Faster fire, for a while.
    Overdrive,
}

/// A prize on the map. It sleeps, at no cost, until it is claimed or due back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pickup {
    prize: Prize,
    back_at: Option<Tick>,
}

impl Pickup {
    pub fn is_on_offer(&self) -> bool {
        self.back_at.is_none()
    }

    /// One key for each prize on the map. It names the place, as in `pickup/1408,1152`.
    pub(crate) fn keys() -> impl Iterator<Item = Result<Key, KeyError>> {
        let places = map::tiles().filter(|&pos| map::prize_at(pos).is_some());
        places.map(|Pos { x, y, .. }| Key::new(format!("{KEY_PREFIX}{x},{y}")))
    }

    pub(crate) fn create(place: &str) -> Option<(Pos, Self)> {
        let (x, y) = place.split_once(',')?;
        let pos = Pos::new(x.parse().ok()?, y.parse().ok()?);
        Some((pos, Self { prize: map::prize_at(pos)?, back_at: None }))
    }

    /// Has the stepping player ask for the pickup that it stands on, if any. It cannot just take
    /// it: another player, perhaps on another machine, may see the same pickup in the same tick.
    pub(crate) fn claim(cx: &mut Ctx<'_, Arena>) {
        // Asking the map first keeps most steps from reading, and so from being rolled back.
        if map::prize_at(cx.pos()).is_some()
            && let Some(pickup) = cx.near(GRAB_RADIUS).find(|it| *it.public == Public::OnOffer)
        {
            cx.send(pickup.id, Msg::Claim);
        }
    }

    pub(crate) fn step(&mut self, events: &[Event<Msg>], cx: &mut Ctx<'_, Arena>) {
        self.back_at.take_if(|tick| *tick <= cx.tick());
        for event in events {
            if let Event::Message { from, msg: Msg::Claim, .. } = event
                && self.is_on_offer()
                && cx.send(*from, Msg::Grant(self.prize))
            {
                self.back_at = Some(cx.tick() + RESPAWN_TICKS);
            }
        }
        match self.back_at {
            Some(tick) => cx.sleep_until(tick),
            None => cx.sleep(),
        }
    }

    pub(crate) fn view(&self, out: &mut View) {
        if self.is_on_offer() {
            out.put(PRIZE, Audience::Everyone, &self.prize);
        }
    }
}
