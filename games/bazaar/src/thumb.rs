use std::{f64::consts::TAU, ops::Range};

use gamegrid::bots::{Bot, Turn};

/// A thumb on a stick. Every 0.5 to 1.5 s it takes a new push, of a half to all, and a new rate of
/// circling, of up to 2.5 radians a second either way.
#[derive(Debug, Default)]
pub struct Thumb {
    angle: Option<f64>,
    radians_per_ms: f64,
    push: f64,
    wait_ms: i32,
}

impl Thumb {
    /// The input after another `elapsed_ms`.
    pub fn input(&mut self, elapsed_ms: i32, mut random: impl FnMut(Range<i32>) -> i32) -> [u8; 2] {
        self.wait_ms -= elapsed_ms;
        if self.wait_ms <= 0 {
            self.wait_ms += random(500..1_501);
            self.radians_per_ms = f64::from(random(-2_500..2_501)) / 1e6;
            self.push = f64::from(random(64..128));
        }
        let angle = self.angle.get_or_insert_with(|| f64::from(random(0..360)) / 360.0 * TAU);
        *angle += self.radians_per_ms * f64::from(elapsed_ms);
        [angle.cos(), angle.sin()].map(|part| (part * self.push).round() as i8 as u8)
    }
}

/// A bot has five turns a second. The benchmarks' clients send in every tick.
impl Bot for Thumb {
    fn play(&mut self, turn: &mut Turn<'_>) {
        let input = self.input(200, |range| turn.random_in(range));
        turn.send(input);
    }
}
