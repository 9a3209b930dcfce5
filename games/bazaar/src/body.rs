//! Steering: a body turns toward its stick, gathers speed, and moves by fractions of a centimetre.

use std::f32::consts::{PI, TAU};

use gamegrid::Pos;
use serde::{Deserialize, Serialize};

/// 5 m/s at 20 ticks a second.
const TOP_SPEED: f32 = 25.0;
/// A step can take along the fractions of both axes.
pub(crate) const LONGEST_STEP: u32 = 27;
/// In a tick.
const ACCELERATION: f32 = 1.5;
const TURN_RADIANS: f32 = 0.2;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Body {
    pub stick: [i8; 2],
    /// From 0 to a full turn.
    heading: f32,
    speed: f32,
    /// What a position in whole centimetres leaves out.
    fraction: [f32; 2],
}

impl Body {
    /// Where it goes from `pos`, and whether `wall` is in its way. It then slides along that.
    pub fn advance(&mut self, pos: Pos, wall: Option<Pos>) -> (Pos, bool) {
        // Unlike those of `f32`, libm's functions are the same on every machine.
        let [x, y] = self.stick.map(|axis| f32::from(axis) / 127.0);
        let push = (x * x + y * y).sqrt().min(1.0);
        if push > 0.0 {
            let turn = (libm::atan2f(y, x) - self.heading + PI).rem_euclid(TAU) - PI;
            self.heading = (self.heading + turn.clamp(-TURN_RADIANS, TURN_RADIANS)).rem_euclid(TAU);
        }
        self.speed += (push * TOP_SPEED - self.speed).clamp(-ACCELERATION, ACCELERATION);
        let (sin, cos) = libm::sincosf(self.heading);
        let mut way = [cos * self.speed, sin * self.speed];

        let [dx, dy] =
            wall.map_or([0.0; 2], |wall| [wall.x - pos.x, wall.y - pos.y].map(|it| it as f32));
        let toward = way[0] * dx + way[1] * dy;
        if toward > 0.0 {
            let share = toward / (dx * dx + dy * dy);
            way = [way[0] - share * dx, way[1] - share * dy];
        }
        let exact = [way[0] + self.fraction[0], way[1] + self.fraction[1]];
        let whole = exact.map(f32::round);
        self.fraction = [exact[0] - whole[0], exact[1] - whole[1]];
        (pos.offset(whole[0] as i32, whole[1] as i32), toward > 0.0)
    }

    pub fn heading_byte(&self) -> u8 {
        (self.heading / TAU * 256.0) as u8
    }

    /// Standing, walking or running.
    pub fn animation(&self) -> u8 {
        u8::from(self.speed > 0.0) + u8::from(self.speed > TOP_SPEED * 0.7)
    }
}
