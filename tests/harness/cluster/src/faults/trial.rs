//! A game of walkers who count their inputs, and whose steps can be made slow or endless.

use std::{
    env,
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use gamegrid::{Assets, Audience, Ctx, Error, Event, Game, Key, Pos, Rules, View};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

pub const NAME: &str = "trial";
/// The side of the world.
pub const SIDE: i32 = 32_768;
/// Names a file. Steps strain only in a process that has it set, so `verify` stays quick.
pub const GATE_VARIABLE: &str = "TRIAL_GATE";
/// The part of a player's view that is its [`Count`].
pub const COUNT_PART: u8 = 1;
/// The part that is the number of letters that it has read.
pub const LETTERS_PART: u8 = 2;

pub struct Trial {
    gate: Option<PathBuf>,
}

/// An input. The bots of `trial bots` send only `x` and `y`.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub x: i32,
    pub y: i32,
    pub number: Option<u64>,
    #[serde(default)]
    pub strain: Strain,
}

/// An input for the far path.
#[derive(Serialize, Deserialize)]
pub enum Errand {
    Post(Key),
    Teleport(Pos),
}

/// What a player's steps do besides walking. It never changes their result.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub enum Strain {
    #[default]
    None,
    /// Uses this share of a tick in processor time.
    Burn(f32),
    /// Spins for this share of a tick by the clock, however little of a core it gets.
    Spin(f32),
    /// Does not return while the gate's file exists.
    Hang,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count {
    pub applied: u64,
    /// Numbered inputs that were not the next one.
    pub out_of_turn: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Walker {
    goal: Pos,
    count: Count,
    strain: Strain,
    /// Depends on the neighbors, so that a wrong mirror shows in `verify`.
    encounters: u64,
    letters: i32,
}

/// A key whose player starts at `home`.
pub fn key_at(name: &str, home: Pos) -> Key {
    Key::new(format!("{name}:{}:{}", home.x, home.y)).expect("the name is short and plain")
}

impl Game for Trial {
    type State = Walker;
    type Public = u64;
    type Msg = ();

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        let gate = env::var_os(GATE_VARIABLE).map(PathBuf::from);
        Ok((Self { gate }, Rules::new(NAME, SIDE as u32, SIDE as u32)))
    }

    fn create(&self, key: &Key) -> Option<(Pos, Walker)> {
        let goal = home(key).unwrap_or_else(|| {
            let [a, b, c, d, ..] = key.id().to_bytes();
            let along = |bytes| i32::from(u16::from_le_bytes(bytes)) % SIDE;
            Pos::new(along([a, b]), along([c, d]))
        });
        Some((
            goal,
            Walker {
                goal,
                count: Count::default(),
                strain: Strain::None,
                encounters: 0,
                letters: 0,
            },
        ))
    }

    fn step(&self, me: &mut Walker, events: &[Event<()>], cx: &mut Ctx<'_, Self>) {
        for event in events {
            match event {
                Event::Input(input) => match input.json() {
                    Some(Errand::Post(key)) => cx.post(&key, ()),
                    Some(Errand::Teleport(pos)) => {
                        me.goal = pos;
                        cx.teleport(pos);
                    }
                    None => input.json().into_iter().for_each(|order| me.obey(order)),
                },
                Event::Mail { .. } => me.letters += 1,
                Event::Left => cx.park(),
                _ => {}
            }
        }
        me.encounters += cx.near(SIGHT).count() as u64;
        cx.move_to(cx.pos().toward(me.goal, SPEED));
        self.strain(me.strain);
    }

    fn public(&self, me: &Walker) -> u64 {
        me.count.applied
    }

    fn view(&self, me: &Walker, out: &mut View) {
        out.bytes(0, Audience::Everyone, &[]);
        out.json(COUNT_PART, Audience::Owner, &me.count);
        out.numbers(LETTERS_PART, Audience::Owner, &[me.letters]);
    }
}

const SPEED: u32 = 40;
const SIGHT: u32 = 1_000;
const TICK: Duration = Duration::from_millis(50);

impl Trial {
    fn strain(&self, strain: Strain) {
        let Some(gate) = &self.gate else { return };
        match strain {
            Strain::None => {}
            Strain::Burn(share) => {
                let end = thread_time() + TICK.mul_f32(share);
                while thread_time() < end {}
            }
            Strain::Spin(share) => {
                let end = Instant::now() + TICK.mul_f32(share);
                while Instant::now() < end {}
            }
            Strain::Hang => {
                while gate.exists() {
                    thread::sleep(TICK);
                }
            }
        }
    }
}

impl Walker {
    fn obey(&mut self, order: Order) {
        (self.goal, self.strain) = (Pos::new(order.x, order.y), order.strain);
        self.count.applied += 1;
        self.count.out_of_turn += u64::from(order.number.is_some_and(|n| n != self.count.applied));
    }
}

fn home(key: &Key) -> Option<Pos> {
    let mut numbers = key.as_str().rsplit(':').map(|number| number.parse().ok());
    let (y, x) = (numbers.next()??, numbers.next()??);
    Some(Pos::new(x, y))
}

fn thread_time() -> Duration {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
