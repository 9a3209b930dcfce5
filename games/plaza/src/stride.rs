//! Walking, for players and NPCs alike.

use gamegrid::Pos;
use serde::{Deserialize, Serialize};

/// 5 m/s at 20 ticks a second.
const LENGTH: f64 = 25.0;
/// Rounding to whole centimetres can lengthen a stride.
pub(crate) const LONGEST: u32 = 26;

/// The way that a walker goes in one tick.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stride {
    x: i8,
    y: i8,
}

impl Stride {
    /// A stride in the direction of (`x`, `y`), or east if that is none.
    pub(crate) fn along(x: i32, y: i32) -> Self {
        let (x, y) = if (x, y) == (0, 0) { (1.0, 0.0) } else { (f64::from(x), f64::from(y)) };
        // Unlike sines, a square root is the same on every machine.
        let scale = LENGTH / (x * x + y * y).sqrt();
        Self { x: (x * scale).round() as i8, y: (y * scale).round() as i8 }
    }

    /// Where the stride leads from `pos`. The walls of the square reflect it.
    pub(crate) fn take(&mut self, pos: Pos, side: i32) -> Pos {
        for (at, by) in [(pos.x, &mut self.x), (pos.y, &mut self.y)] {
            if !(0..side).contains(&(at + i32::from(*by))) {
                *by = -*by;
            }
        }
        pos.offset(self.x.into(), self.y.into())
    }
}
