use gamegrid::{Audience, Ctx, EntityId, Pos, Tick, View};
use serde::{Deserialize, Serialize};

use crate::{
    Arena, Msg, Public, Shooter, State, map,
    wire::{SHOT, Shot},
};

pub(crate) const SPEED: u32 = 150;
/// A little more than a body, which forgives a player for aiming at a picture of the past.
pub(crate) const HIT_RADIUS: u32 = 76;
const FLIGHT_TICKS: Tick = 12;

/// It flies straight at one speed, so its state never changes and clients need no news of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bullet {
    shooter: Shooter,
    shooter_id: EntityId,
    hue: u16,
    velocity: (i32, i32),
    spent_at: Tick,
}

impl Bullet {
    /// Spawns a bullet of the stepping entity at `muzzle`.
    pub(crate) fn fire(
        shooter: Shooter,
        hue: u16,
        muzzle: Pos,
        aim: (i8, i8),
        cx: &mut Ctx<'_, Arena>,
    ) {
        let far = Pos::new(i32::from(aim.0) << 16, i32::from(aim.1) << 16);
        let Pos { x, y, .. } = Pos::new(0, 0).toward(far, SPEED);
        let spent_at = cx.tick() + FLIGHT_TICKS;
        let bullet = Self { shooter, shooter_id: cx.id(), hue, velocity: (x, y), spent_at };
        cx.spawn(muzzle, State::Bullet(bullet));
    }

    pub(crate) fn step(&self, cx: &mut Ctx<'_, Arena>) {
        let from = cx.pos();
        let to = from.offset(self.velocity.0, self.velocity.1);
        let victim = cx.near(SPEED + HIT_RADIUS).find(|other| {
            *other.public == Public::Target
                && other.id != self.shooter_id
                && self.closest_point(from, other.pos).within(HIT_RADIUS, other.pos)
        });
        if let Some(victim) = victim {
            cx.send(victim.id, Msg::Hit(self.shooter.clone()));
            cx.despawn();
        } else if map::is_wall(to) || cx.tick() >= self.spent_at {
            cx.despawn();
        } else {
            cx.move_to(to);
        }
    }

    pub(crate) fn view(&self, out: &mut View) {
        out.put(SHOT, Audience::Everyone, &Shot { hue: self.hue, velocity: self.velocity });
    }

    /// The point of this tick's flight that is closest to `target`. Testing only the flight's
    /// ends would let a bullet jump over the edge of a player.
    fn closest_point(&self, from: Pos, target: Pos) -> Pos {
        let (x, y) = self.velocity;
        let whole = x * x + y * y;
        let share = ((target.x - from.x) * x + (target.y - from.y) * y).clamp(0, whole);
        from.offset(x * share / whole, y * share / whole)
    }
}
