use std::f64::consts::TAU;

use gamegrid::bots::{Bot, Turn};

const TURN_MS: i32 = 200;

/// Takes a new heading every 0.5 to 1.5 s: any heading if it roams, or else one toward its goal.
#[derive(Debug, Default)]
pub struct Stroller {
    wait_ms: i32,
}

impl Stroller {
    /// The input for a heading in radians.
    pub fn input(heading: f64) -> [u8; 2] {
        [heading.cos(), heading.sin()].map(|part| (part * 127.0).round() as i8 as u8)
    }
}

impl Bot for Stroller {
    fn play(&mut self, turn: &mut Turn<'_>) {
        self.wait_ms -= TURN_MS;
        if self.wait_ms > 0 {
            return;
        }
        self.wait_ms += turn.random_in(500..1_501);
        let heading = if turn.is_roaming() {
            f64::from(turn.random_in(0..3_600)) / 3_600.0 * TAU
        } else {
            let (pos, goal) = (turn.pos(), turn.goal());
            f64::from(goal.y - pos.y).atan2(f64::from(goal.x - pos.x))
        };
        turn.send(Self::input(heading));
    }
}
