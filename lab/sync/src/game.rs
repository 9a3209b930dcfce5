//! The game that every arm plays: fencers, herds of hares that flee them, and rocks that sleep.

use gamegrid_world::{
    Assets, Audience, Ctx, EntityId, Error, Event, Game, Input, Key, Pos, Rect, Rules, Tick, View,
    digest,
};
use serde::{Deserialize, Serialize};

/// Lengths are centimetres.
pub const SIDE: i32 = 16_384;
pub const CELL: i32 = 1_024;
pub const REACH: u32 = 600;
pub const VIEW: u32 = 2_000;
/// A fencer's move in a tick: 5 m/s.
pub const SPEED: i32 = 25;
pub const BLADE: u32 = 150;
pub const SWING_INFLUENCE: u32 = 10;
pub const TICK_MICROS: u64 = 50_000;

const HARES: usize = 48;
const HERD: usize = 6;
const ROCKS: usize = 120;
/// Whatever is this near to a fencer or a hare pushes it away, by so much in a tick.
const BODY: u32 = 100;
const PUSH: u32 = 10;
const STUN_TICKS: Tick = 4;
const HARE_SPEED: u32 = 20;
const HARE_SIGHT: u32 = 400;

pub struct Meadow {
    /// Where each player starts.
    pub starts: Vec<Pos>,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Fencer,
    Hare,
    Rock,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Actor {
    pub kind: Kind,
    heading: (i32, i32),
    stunned_until: Tick,
    pub hits: u32,
    pub wounds: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// Keep moving by this much in each tick.
    Steer(i8, i8),
    /// Strike the nearest fencer or hare within [`BLADE`], which stuns it.
    Swing,
}

impl Command {
    pub fn encode(self) -> Vec<u8> {
        match self {
            Self::Steer(dx, dy) => vec![dx as u8, dy as u8],
            Self::Swing => vec![0],
        }
    }

    pub fn input(self) -> Input {
        Input::new(self.encode().into(), 0)
    }

    fn decode(input: &Input) -> Self {
        match *input.bytes() {
            [dx, dy] => Self::Steer(dx as i8, dy as i8),
            _ => Self::Swing,
        }
    }
}

pub fn rules(seed: u64) -> Rules {
    let mut rules = Rules::new("meadow", SIDE as u32, SIDE as u32);
    (rules.cell_size, rules.reach, rules.view_radius) = (CELL as u32, REACH, VIEW);
    (rules.max_step, rules.seed) = (40, seed);
    rules.tick_rate = (1_000_000 / TICK_MICROS) as u32;
    for (name, count) in [("hare", HARES), ("rock", ROCKS)] {
        rules.boot_keys.extend((0..count).map(|number| key(name, number)));
    }
    rules
}

/// The four zones.
pub fn quarters() -> [Rect; 4] {
    let half = SIDE / 2;
    [(0, 0), (half, 0), (0, half), (half, half)].map(|(x0, y0)| Rect {
        x0,
        y0,
        x1: x0 + half,
        y1: y0 + half,
    })
}

/// Moves every other place onto one of the borders.
pub fn on_border_by_turns(turn: usize, pos: Pos) -> Pos {
    match turn % 4 {
        0 => Pos::new(SIDE / 2, pos.y),
        2 => Pos::new(pos.x, SIDE / 2),
        _ => pos,
    }
}

pub fn player_id(player: usize) -> EntityId {
    key("player", player).id()
}

fn key(name: &str, number: usize) -> Key {
    Key::new(format!("{name}:{number}")).expect("the key is short and plain")
}

impl Game for Meadow {
    type State = Actor;
    type Public = Kind;
    /// A hit.
    type Msg = ();

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        Err(Error::new("the meadow is made by the lab"))
    }

    fn create(&self, key: &Key) -> Option<(Pos, Actor)> {
        let (name, number) = key.as_str().split_once(':')?;
        let number: usize = number.parse().ok()?;
        Some(match name {
            "player" => (*self.starts.get(number)?, Actor::new(Kind::Fencer)),
            "hare" => (
                self.warren(number / HERD).offset(50 * (number % HERD) as i32, 0),
                Actor::new(Kind::Hare),
            ),
            _ => (self.anywhere(Kind::Rock, number), Actor::new(Kind::Rock)),
        })
    }

    fn step(&self, me: &mut Actor, events: &[Event<()>], cx: &mut Ctx<'_, Self>) {
        for event in events {
            match event {
                Event::Message { .. } => {
                    (me.wounds, me.stunned_until) = (me.wounds + 1, cx.tick() + STUN_TICKS);
                }
                Event::Input(input) => me.obey(Command::decode(input), cx),
                _ => {}
            }
        }
        match me.kind {
            Kind::Rock => return cx.sleep(),
            Kind::Hare => me.graze(cx),
            Kind::Fencer => {}
        }
        let (dx, dy) = if cx.tick() >= me.stunned_until { me.heading } else { (0, 0) };
        let (push_x, push_y) =
            cx.near(BODY).next().map_or((0, 0), |it| away(cx.pos(), it.pos, PUSH));
        cx.move_to(cx.pos().offset(dx + push_x, dy + push_y));
    }

    fn public(&self, me: &Actor) -> Kind {
        me.kind
    }

    fn view(&self, me: &Actor, out: &mut View) {
        out.numbers(0, Audience::Everyone, &[me.kind as i32, me.wounds as i32]);
    }

    fn influence(&self, _: &Actor, input: &Input) -> u32 {
        match Command::decode(input) {
            Command::Steer(..) => 1,
            Command::Swing => SWING_INFLUENCE,
        }
    }
}

impl Meadow {
    fn warren(&self, herd: usize) -> Pos {
        on_border_by_turns(herd, self.anywhere(Kind::Hare, herd))
    }

    fn anywhere(&self, kind: Kind, number: usize) -> Pos {
        let draw = |axis| digest::words(&[self.seed, kind as u64, number as u64, axis]);
        let [x, y] = [0, 1].map(|axis| 500 + (draw(axis) % (SIDE as u64 - 1_000)) as i32);
        Pos::new(x, y)
    }
}

impl Actor {
    fn new(kind: Kind) -> Self {
        Self { kind, heading: (0, 0), stunned_until: 0, hits: 0, wounds: 0 }
    }

    fn obey(&mut self, command: Command, cx: &mut Ctx<'_, Meadow>) {
        match command {
            Command::Steer(dx, dy) => self.heading = (dx.into(), dy.into()),
            Command::Swing if cx.tick() >= self.stunned_until => {
                if let Some(target) = cx.near(BLADE).find(|other| *other.public != Kind::Rock) {
                    self.hits += u32::from(cx.send(target.id, ()));
                }
            }
            Command::Swing => {}
        }
    }

    fn graze(&mut self, cx: &mut Ctx<'_, Meadow>) {
        if let Some(threat) = cx.near(HARE_SIGHT).find(|it| *it.public == Kind::Fencer) {
            self.heading = away(cx.pos(), threat.pos, HARE_SPEED);
        } else if cx.random_in(0..10) == 0 {
            let mate = cx.near(HARE_SIGHT).filter(|it| *it.public == Kind::Hare).last();
            let (dx, dy) = mate.map_or((0, 0), |mate| away(cx.pos(), mate.pos, 5));
            self.heading = (cx.random_in(-8..9) - dx, cx.random_in(-8..9) - dy);
        }
    }
}

/// A move of `length` from `here`, straight away from `other`.
fn away(here: Pos, other: Pos, length: u32) -> (i32, i32) {
    let closer = here.toward(other, length);
    (here.x - closer.x, here.y - closer.y)
}
