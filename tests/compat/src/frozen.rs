//! The game of the recorded world and exchange. It obeys inputs and operators' texts.

use std::collections::BTreeMap;

use gamegrid::{Assets, Audience, Ctx, EntityId, Error, Event, Game, Key, Pos, Rules, View};
use serde::{Deserialize, Serialize};

/// When a timed post is due: the start of 2200.
pub const FAR_FUTURE_UNIX_MS: u64 = 7_258_118_400_000;
/// When another is: the start of 2025. Worlds are recorded on a clock that is set before it.
pub const PAST_UNIX_MS: u64 = 1_735_689_600_000;

pub struct Frozen {
    /// With a file of this name in the assets, "break" does not panic.
    mended: bool,
}

/// It holds each of the engine's types that a game can store.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    gold: u64,
    /// The coins that it has posted to the bank, and sent to its child.
    paid: u64,
    paying: bool,
    goal: Option<Pos>,
    child: Option<EntityId>,
    payer: Option<Key>,
    bag: BTreeMap<String, f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Msg {
    Coins { count: u64 },
    Alarm,
}

impl Game for Frozen {
    type State = State;
    type Public = u64;
    type Msg = Msg;

    fn load(assets: &Assets) -> Result<(Self, Rules), Error> {
        let mut rules = Rules::new("frozen", 4_096, 4_096);
        rules.version -= u32::from(assets.read("older").is_ok());
        Ok((Self { mended: assets.read("mended").is_ok() }, rules))
    }

    fn create(&self, key: &Key) -> Option<(Pos, State)> {
        (key.as_str() != "nobody").then(|| (Pos::new(500, 500), State::default()))
    }

    fn step(&self, me: &mut State, events: &[Event<Msg>], cx: &mut Ctx<'_, Self>) {
        if let Some(child) = me.child.filter(|_| me.paying) {
            me.paid += 1;
            cx.send(child, Msg::Coins { count: 1 });
            cx.post(&key("bank"), Msg::Coins { count: 1 });
        }
        for event in events {
            match event {
                Event::Admin { text, .. } => self.obey(me, text.as_bytes(), cx),
                Event::Input(input) => self.obey(me, input.bytes(), cx),
                Event::Message { msg: Msg::Coins { count }, .. } => me.gold += count,
                Event::Mail { from, msg: Msg::Coins { count }, .. } => {
                    (me.gold, me.payer) = (me.gold + count, from.clone());
                }
                Event::Reply { result: Ok(body), .. } => me.gold += body.len() as u64,
                _ => {}
            }
        }
        if let Some(goal) = me.goal {
            cx.move_to(goal);
        }
    }

    fn public(&self, me: &State) -> u64 {
        me.gold
    }

    fn view(&self, me: &State, out: &mut View) {
        out.numbers(0, Audience::Everyone, &[me.gold as i32, -300]);
        out.json(1, Audience::Owner, &me.bag);
        out.subscribe("news");
    }
}

impl Frozen {
    fn obey(&self, me: &mut State, command: &[u8], cx: &mut Ctx<'_, Self>) {
        match command {
            b"earn" => me.gold += 7,
            b"pack" => drop(me.bag.insert("rope".into(), 2.5)),
            b"walk" => me.goal = Some(Pos::new(1_300, 90)),
            b"spawn" => me.child = Some(cx.spawn(cx.pos().offset(40, 0), State::default())),
            b"pay" => me.paying = true,
            b"rest" => me.paying = false,
            b"shout" => {
                cx.emit("bang");
                cx.publish("news", "hello");
            }
            b"write" => {
                cx.post_at(&key("bank"), FAR_FUTURE_UNIX_MS, Msg::Alarm);
                cx.post(&key("nobody"), Msg::Coins { count: 3 });
            }
            b"buy" => {
                cx.call("shop", "sword");
                cx.post_at(&key("buyer"), PAST_UNIX_MS, Msg::Coins { count: 100 });
            }
            b"park" => cx.park(),
            b"break" => assert!(self.mended, "it broke"),
            _ => {}
        }
    }
}

fn key(name: &str) -> Key {
    Key::new(name).expect("it is a key")
}
