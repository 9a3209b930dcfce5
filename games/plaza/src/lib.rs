//! A square in which everybody walks at 5 m/s and sees 50 m: the workload of the benchmarks.
//!
//! Lengths are in centimetres. An input is a direction, as two signed bytes.

mod bot;
mod sower;
mod stride;
#[cfg(test)]
mod tests;

use std::{env, ops::RangeInclusive};

use gamegrid::{
    Assets, Audience, Ctx, Error, Event, Game, Key, Pos, Rules, Tick, View, Visibility,
};
use serde::{Deserialize, Serialize};

pub use bot::Stroller;
use sower::{Crop, Sower};
use stride::Stride;

/// How near another entity must be for an NPC to turn away from it.
const ELBOW_ROOM: u32 = 500;
const STEER_EVERY_TICKS: Tick = 10;

/// The game. Its content is the size of the square and of its populations.
#[derive(Clone, Copy, Debug)]
pub struct Plaza {
    side: i32,
    npcs: u32,
    sleepers: u32,
    view_radius: u32,
    landmark_range: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum State {
    Player(Stride),
    /// It steers in the ticks that leave the remainder `phase`, so that not all do at once.
    Npc {
        stride: Stride,
        phase: u8,
    },
    Sleeper,
    Sower(Sower),
    /// One sleeper in 500.
    Landmark,
}

impl Plaza {
    /// A square of `side_metres`, with these numbers of NPCs and sleepers spread evenly over it.
    pub fn new(side_metres: f64, npcs: u32, sleepers: u32) -> Self {
        let side = (side_metres * 100.0).round() as i32;
        Self { side, npcs, sleepers, view_radius: 5_000, landmark_range: 5_000 }
    }

    /// The same square, with other distances from which things and landmarks are seen.
    #[must_use]
    pub fn seen_from(self, view_metres: u32, landmark_metres: u32) -> Self {
        Self { view_radius: view_metres * 100, landmark_range: landmark_metres * 100, ..self }
    }

    pub fn rules(&self) -> Result<Rules, Error> {
        let mut rules = Rules::new("plaza", self.side as u32, self.side as u32);
        rules.max_step = stride::LONGEST;
        rules.reach = ELBOW_ROOM;
        rules.view_radius = self.view_radius;
        if self.landmark_range > self.view_radius {
            rules.far_view_radius = self.landmark_range;
        }
        rules.position_tolerance = 1;
        rules.cell_size = (self.view_radius / 3).next_power_of_two();
        rules.boot_keys = Sower::keys(self).collect::<Result<_, _>>().map_err(Error::new)?;
        rules.reserved_key_prefixes.push(sower::KEY_PREFIX.into());
        Ok(rules)
    }

    fn population(&self, crop: Crop) -> u32 {
        match crop {
            Crop::Npcs => self.npcs,
            Crop::Sleepers => self.sleepers,
        }
    }
}

impl Game for Plaza {
    type State = State;
    type Public = ();
    type Msg = ();

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        let plaza = Self::new(
            variable("PLAZA_SIDE", 374.0, 1.0..=100_000.0)?,
            variable("PLAZA_NPCS", 0, 0..=4_000_000)?,
            variable("PLAZA_SLEEPERS", 0, 0..=4_000_000)?,
        );
        let view = variable("PLAZA_VIEW", 50, 10..=10_000)?;
        let plaza = plaza.seen_from(view, variable("PLAZA_LANDMARKS", view, 10..=100_000)?);
        Ok((plaza, plaza.rules()?))
    }

    fn create(&self, key: &Key) -> Option<(Pos, State)> {
        if key.as_str().starts_with(sower::KEY_PREFIX) {
            return Sower::create(self, key).map(|(pos, sower)| (pos, State::Sower(sower)));
        }
        let luck = u128::from_le_bytes(key.id().to_bytes());
        let place = |luck: u128| (luck as u32 % self.side as u32) as i32;
        let stride = Stride::along(i32::from((luck >> 64) as i8), i32::from((luck >> 72) as i8));
        Some((Pos::new(place(luck), place(luck >> 32)), State::Player(stride)))
    }

    fn step(&self, me: &mut State, events: &[Event<()>], cx: &mut Ctx<'_, Self>) {
        match me {
            State::Player(stride) => {
                for event in events {
                    if let Event::Input(input) = event
                        && let &[x, y] = input.bytes()
                    {
                        *stride = Stride::along(i32::from(x as i8), i32::from(y as i8));
                    }
                }
                cx.move_to(stride.take(cx.pos(), self.side));
                if !cx.is_joined() {
                    cx.park();
                }
            }
            State::Npc { stride, phase } => {
                let pos = cx.pos();
                if cx.tick() % STEER_EVERY_TICKS == Tick::from(*phase)
                    && let Some(nearest) = cx.near(ELBOW_ROOM).next()
                {
                    *stride = Stride::along(pos.x - nearest.pos.x, pos.y - nearest.pos.y);
                }
                cx.move_to(stride.take(pos, self.side));
            }
            State::Sleeper | State::Landmark => cx.sleep(),
            State::Sower(sower) => sower.step(self, cx),
        }
    }

    fn public(&self, _: &State) {}

    /// Part 0 is the kind: 0 for a player, 1 for an NPC, 2 for a sleeper, 3 for a landmark.
    fn view(&self, me: &State, out: &mut View) {
        let kind = match me {
            State::Player(_) => 0,
            State::Npc { .. } => 1,
            State::Sleeper => 2,
            State::Landmark => 3,
            State::Sower(_) => return,
        };
        out.bytes(0, Audience::Everyone, &[kind]);
    }

    fn visibility(&self, me: &State) -> Visibility {
        match me {
            State::Landmark => Visibility::within(self.landmark_range),
            _ => Visibility::default(),
        }
    }
}

fn variable<T>(name: &str, default: T, range: RangeInclusive<T>) -> Result<T, Error>
where
    T: std::str::FromStr + std::fmt::Display + PartialOrd,
{
    let Some(text) = env::var_os(name) else { return Ok(default) };
    let value = text.to_str().and_then(|text| text.parse().ok());
    value.filter(|value| range.contains(value)).ok_or_else(|| {
        let (least, most) = (range.start(), range.end());
        Error::new(format!("{name} is {text:?}, and must be a number from {least} to {most}"))
    })
}
