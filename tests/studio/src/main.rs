//! A game that does as it is told, in several builds. `STUDIO_BUILD` picks one:
//!
//! | Build | State | Version |
//! |---|---|---|
//! | `first` | `{ coins }` | 1 |
//! | `generous` | as `first`, and each step earns a coin | 1 |
//! | `fickle` | as `first`, and each step iterates a `HashSet` | 1 |
//! | `added` | `{ coins, title }` | 1 |
//! | `wrapped` | as `first`, with `coins` in a `Shared`, and two fields that are stored once they are set | 1 |
//! | `changed` | `{ purse: { gold } }` | 2, with an upgrade hook |
//! | `careless` | the same | 2, without one |
//! | `renamed` | `{ coins, rank }` | 1 |
//! | `trimmed` | `{ coins }` | 2 |
//! | `cramped`, `moved` | as `first`, on a smaller map, which only the second relocates to | 1 |
//! | `hoarding` | as `first`, and its owner sees a byte for each coin | 1 |

use std::{
    collections::HashSet, env, hint::black_box, marker::PhantomData, process::ExitCode,
    sync::Mutex, time::SystemTime,
};

use gamegrid::{
    App, Assets, Audience, Ctx, Data, EntityId, Error, Event, Game, Key, Level, Pos, Rules, Shared,
    Stored, View, WorldValue,
};
use serde::{Deserialize, Serialize};

fn main() -> ExitCode {
    match build().as_str() {
        "added" => gamegrid::main::<Studio<Added>>(),
        "wrapped" => gamegrid::main::<Studio<Wrapped>>(),
        "renamed" => gamegrid::main::<Studio<Renamed>>(),
        "changed" | "careless" => gamegrid::main::<Studio<Changed>>(),
        _ => App::<Studio<First>>::new().command("add", "Add up numbers", add).run(),
    }
}

fn add(numbers: Vec<String>) -> Result<ExitCode, Box<dyn std::error::Error>> {
    println!("{}", numbers.iter().map(|it| it.parse::<i64>()).sum::<Result<i64, _>>()?);
    Ok(ExitCode::SUCCESS)
}

fn build() -> String {
    env::var("STUDIO_BUILD").unwrap_or_default()
}

struct Studio<S> {
    build: String,
    ada: EntityId,
    shape: PhantomData<S>,
}

impl<S: Shape> Game for Studio<S> {
    type State = S;
    type Public = ();
    type Msg = u64;

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        let mut rules = Rules::new("studio", 4_000, 4_000);
        rules.version = S::VERSION;
        match build().as_str() {
            "trimmed" => rules.version = 2,
            "cramped" | "moved" => rules.width = 400,
            _ => {}
        }
        let ada = Key::new("ada").map_err(Error::new)?.id();
        Ok((Self { build: build(), ada, shape: PhantomData }, rules))
    }

    fn create(&self, key: &Key) -> Option<(Pos, S)> {
        if key.as_str() == "bottomless" {
            recurse(0);
        }
        (key.as_str() != "nobody").then(|| (Pos::new(500, 500), S::default()))
    }

    fn step(&self, me: &mut S, events: &[Event<u64>], cx: &mut Ctx<'_, Self>) {
        for event in events {
            match event {
                Event::Admin { text, command, .. } if text == "balance" => {
                    cx.answer(*command, format!("{} coins", me.coins()));
                }
                Event::Admin { text, .. } => self.obey(me, text, cx),
                Event::Input(input) => self.obey(me, &String::from_utf8_lossy(input.bytes()), cx),
                Event::Mail { msg, .. } => *me.coins() += msg,
                Event::Reply { result: Ok(body), .. } => cx.publish("news", body.clone()),
                Event::Reply { result: Err(why), .. } => {
                    cx.publish("news", format!("error: {why}"))
                }
                _ => {}
            }
        }
        match self.build.as_str() {
            "generous" => *me.coins() += 1,
            "fickle" => self.obey(me, "shuffle", cx),
            _ => {}
        }
    }

    fn public(&self, _: &S) {}

    fn view(&self, me: &S, out: &mut View) {
        let coins = *me.clone().coins() as usize;
        out.subscribe("news");
        if coins == DAZZLING {
            recurse(0);
        }
        if self.build == "hoarding" {
            assert_ne!(coins % 100, 13, "an unlucky view");
            out.bytes(7, Audience::Owner, &vec![b'$'; coins]);
        }
        out.json(0, Audience::Everyone, me);
    }

    fn check_value(&self, _: &str, value: &WorldValue) -> Result<(), Error> {
        value.decode::<u64>().map(drop)
    }

    fn relocate(&self, _: &S, pos: Pos) -> Option<Pos> {
        (self.build == "moved").then_some(Pos::new(pos.x / 10, 3_000))
    }

    fn upgrade_state(&self, old: &Stored) -> Result<S, Error> {
        if self.build != "changed" {
            return old.decode();
        }
        let mut state = S::default();
        *state.coins() = old.decode::<First>()?.coins;
        Ok(state)
    }
}

impl<S: Shape> Studio<S> {
    fn obey(&self, me: &mut S, command: &str, cx: &mut Ctx<'_, Self>) {
        let (verb, rest) = command.split_once(':').unwrap_or((command, ""));
        match verb {
            "earn" => *me.coins() += rest.parse().unwrap_or(0),
            "flood" => {
                let key = Key::new("nobody").expect("it is a key");
                (0..rest.parse().unwrap_or(0)).for_each(|coins| cx.post(&key, coins));
            }
            "spawn" => {
                let child = cx.spawn(cx.pos(), me.clone());
                cx.publish("news", child.to_string());
            }
            "call" => drop(cx.call(rest, "one sword")),
            "wage" => *me.coins() += cx.value("wage").copied().unwrap_or(0),
            "date" => *me.coins() = cx.unix_ms(),
            "pin" => cx.publish_retained("news", rest),
            "note" => {
                cx.log(Level::Warn, format_args!("noted {rest}"));
                rest.split(',').for_each(|word| cx.count("notes", &[("word", word)], 2));
            }
            "park" => cx.park(),
            "roll" => *me.coins() = cx.random() | 1,
            "greet" => {
                let is_ada = cx.id() == self.ada && cx.key().map(Key::id) == Some(self.ada);
                cx.publish("news", if is_ada { self.ada.to_string() } else { "a stranger".into() });
            }
            "break" => assert_eq!(self.build, "added", "only the added build has the fix"),
            "hang" => loop {
                std::thread::park();
            },
            "overflow" => *me.coins() = recurse(0),
            "abort" => std::process::abort(),
            "dazzle" => *me.coins() = DAZZLING as u64,
            "spoil" => panic!("no build has the fix"),
            "clock" => {
                *me.coins() =
                    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |it| it.as_micros() as u64);
            }
            "shuffle" => {
                let order = (0..64).collect::<HashSet<u64>>().into_iter();
                *me.coins() = order.fold(0, |sum, each| sum.wrapping_mul(67).wrapping_add(each));
            }
            other => me.obey(other),
        }
    }
}

/// The view of so many coins overflows the stack.
const DAZZLING: usize = 777_777_777;

fn recurse(depth: u64) -> u64 {
    let held = black_box(vec![depth; 8]);
    if black_box(true) { recurse(depth + 1) + held[0] } else { 0 }
}

trait Shape: Data + Default {
    const VERSION: u32 = 1;

    fn coins(&mut self) -> &mut u64;

    fn obey(&mut self, _: &str) {}
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct First {
    coins: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Added {
    title: Option<String>,
    coins: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Renamed {
    rank: Option<String>,
    coins: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Changed {
    purse: Purse,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Purse {
    gold: u64,
}

impl Shape for First {
    fn coins(&mut self) -> &mut u64 {
        &mut self.coins
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Wrapped {
    coins: Shared<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tally: Option<Shared<Mutex<u64>>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    bag: Vec<u16>,
}

impl Shape for Wrapped {
    fn coins(&mut self) -> &mut u64 {
        &mut self.coins
    }

    fn obey(&mut self, verb: &str) {
        match verb {
            "tally" => *self.tally.get_or_insert_default().lock().expect("nobody panicked") += 1,
            "stock" => self.bag = (0..1_000).collect(),
            _ => {}
        }
    }
}

impl Shape for Added {
    fn coins(&mut self) -> &mut u64 {
        &mut self.coins
    }
}

impl Shape for Renamed {
    fn coins(&mut self) -> &mut u64 {
        &mut self.coins
    }
}

impl Shape for Changed {
    const VERSION: u32 = 2;

    fn coins(&mut self) -> &mut u64 {
        &mut self.purse.gold
    }
}
