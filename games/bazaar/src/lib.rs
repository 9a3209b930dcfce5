//! A market in which everybody steers all the time and carries a full bag: the main workload of the
//! benchmarks.
//!
//! Lengths are in centimetres. An input is an analog stick, as two signed bytes.

mod body;
mod goods;
#[cfg(test)]
mod tests;
mod thumb;

use std::env;

use gamegrid::{Assets, Audience, Ctx, Error, Event, Game, Key, Pos, Rules, Tick, View};
use serde::{Deserialize, Serialize};

use body::Body;
pub use goods::Form;
use goods::Goods;
pub use thumb::Thumb;

/// How near a wall stops a player.
const ELBOW_ROOM: u32 = 125;
const TRADE_EVERY_TICKS: Tick = 40;
const FULL_HEALTH: u8 = 100;

/// The part that everyone in view gets.
const LOOK: u8 = 0;

/// The game. Its content is the size of the square, and the form that new players keep their goods in.
#[derive(Clone, Copy, Debug)]
pub struct Bazaar {
    side: i32,
    form: Form,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum State {
    Player(Player),
    /// Each player brings one into the world. Clients are not sent walls.
    Wall,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Player {
    body: Body,
    health: u8,
    gear: [u8; 4],
    /// It trades in the ticks that leave this remainder, so that not all do at once.
    phase: u8,
    has_built: bool,
    goods: Goods,
}

#[derive(Serialize)]
struct Look {
    heading: u8,
    health: u8,
    animation: u8,
    gear: [u8; 4],
}

impl Bazaar {
    pub fn new(side_metres: f64, form: Form) -> Self {
        Self { side: (side_metres * 100.0).round() as i32, form }
    }

    pub fn rules(&self) -> Rules {
        let mut rules = Rules::new("bazaar", self.side as u32, self.side as u32);
        rules.max_step = body::LONGEST_STEP;
        rules.reach = 500;
        rules.view_radius = 5_000;
        rules.cell_size = 2_048;
        rules
    }
}

impl Game for Bazaar {
    type State = State;
    /// Whether it is a wall.
    type Public = bool;
    type Msg = ();

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        let variable = |name, default: &str| env::var(name).unwrap_or_else(|_| default.into());
        let (side, form) = (variable("BAZAAR_SIDE", "374"), variable("BAZAAR_FORM", "shared"));
        let metres = side.parse().ok().filter(|metres| (1.0..=100_000.0).contains(metres));
        let metres = metres.ok_or_else(|| {
            Error::new(format!("BAZAAR_SIDE is {side:?}, and must be a number from 1 to 100000"))
        })?;
        let form = Form::ALL.into_iter().find(|it| it.name() == form).ok_or_else(|| {
            Error::new(format!("BAZAAR_FORM is {form:?}, and must be shared, packed or plain"))
        })?;
        let bazaar = Self::new(metres, form);
        Ok((bazaar, bazaar.rules()))
    }

    fn create(&self, key: &Key) -> Option<(Pos, State)> {
        let luck = u128::from_le_bytes(key.id().to_bytes());
        let place = |luck: u128| (luck as u32 % self.side as u32) as i32;
        let player = Player {
            body: Body::default(),
            health: FULL_HEALTH,
            gear: ((luck >> 64) as u32).to_le_bytes(),
            phase: ((luck >> 96) as Tick % TRADE_EVERY_TICKS) as u8,
            has_built: false,
            goods: Goods::new(self.form, luck as u64),
        };
        Some((Pos::new(place(luck), place(luck >> 32)), State::Player(player)))
    }

    fn step(&self, me: &mut State, events: &[Event<()>], cx: &mut Ctx<'_, Self>) {
        let State::Player(me) = me else { return cx.sleep() };
        for event in events {
            if let Event::Input(input) = event
                && let &[x, y] = input.bytes()
            {
                me.body.stick = [x as i8, y as i8];
            }
        }
        if !std::mem::replace(&mut me.has_built, true) {
            cx.spawn(cx.pos().offset(300, 300), State::Wall);
        }
        let wall = cx.near(ELBOW_ROOM).find(|other| *other.public).map(|wall| wall.pos);
        let (target, is_blocked) = me.body.advance(cx.pos(), wall);
        cx.move_to(target);
        me.health = me.health.saturating_sub(is_blocked.into());
        if cx.tick() % TRADE_EVERY_TICKS == Tick::from(me.phase) {
            me.goods.trade(cx.random());
            me.health = FULL_HEALTH.min(me.health + 5);
        }
        if !cx.is_joined() {
            cx.park();
        }
    }

    fn public(&self, me: &State) -> bool {
        matches!(me, State::Wall)
    }

    fn view(&self, me: &State, out: &mut View) {
        let State::Player(Player { body, health, gear, goods, .. }) = me else { return };
        let (heading, animation) = (body.heading_byte(), body.animation());
        if goods.form() == Form::Plain {
            out.json(
                LOOK,
                Audience::Everyone,
                &Look { heading, health: *health, animation, gear: *gear },
            );
        } else {
            let [head, chest, legs, hand] = *gear;
            let look = [heading, *health, animation, head, chest, legs, hand];
            out.numbers(LOOK, Audience::Everyone, &look.map(i32::from));
        }
        goods.show(out);
    }
}
