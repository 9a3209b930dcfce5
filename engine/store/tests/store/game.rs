//! A game whose entities do what an operator's text says.

use std::sync::Arc;

use gamegrid_contract::control::Build;
use gamegrid_world::{Assets, Ctx, Error, Event, Game, Key, Pos, Rules, View, step::Model};
use serde::{Deserialize, Serialize};

pub struct Errands;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub gold: u32,
    pub letters: Vec<u32>,
    pub replies: u32,
    /// It fails in a step at this tick.
    pub fuse: u64,
}

impl Game for Errands {
    type State = State;
    type Public = ();
    type Msg = u32;

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        Ok((Self, rules()))
    }

    fn create(&self, key: &Key) -> Option<(Pos, State)> {
        (!key.as_str().starts_with("bad")).then(|| (Pos::new(100, 100), State::default()))
    }

    fn step(&self, me: &mut State, events: &[Event<u32>], cx: &mut Ctx<'_, Self>) {
        assert_ne!(me.fuse, cx.tick(), "the fuse burned down");
        for event in events {
            match event {
                Event::Mail { msg, .. } => me.letters.push(*msg),
                Event::Reply { .. } => me.replies += 1,
                Event::Admin { text, .. } => obey(me, text, cx),
                _ => {}
            }
        }
    }

    fn public(&self, _: &State) {}

    fn view(&self, _: &State, _: &mut View) {}
}

pub fn rules() -> Rules {
    Rules::new("errands", 32_768, 32_768)
}

pub fn model() -> Arc<Model<Errands>> {
    Model::new(Errands, rules()).unwrap()
}

pub fn build() -> Build {
    Build { binary: 1, assets: 2, rules: rules() }
}

pub fn key(name: &str) -> Key {
    Key::new(name).unwrap()
}

fn obey(me: &mut State, text: &str, cx: &mut Ctx<'_, Errands>) {
    match text.split(' ').collect::<Vec<_>>()[..] {
        ["earn"] => me.gold += 1,
        ["park"] => cx.park(),
        ["despawn"] => cx.despawn(),
        ["teleport", x] => cx.teleport(Pos::new(x.parse().unwrap(), 5)),
        ["post", to, n] => cx.post(&key(to), n.parse().unwrap()),
        ["post", to, n, at] => cx.post_at(&key(to), at.parse().unwrap(), n.parse().unwrap()),
        ["call"] => drop(cx.call("shop", "sword")),
        ["publish"] => cx.publish("news", "hello"),
        ["pin", text] => cx.publish_retained("news", text),
        ["retain"] => {
            let name = cx.key().unwrap().as_str();
            cx.publish_retained(name, name);
        }
        ["light"] => me.fuse = cx.tick() + 2,
        ["throw"] => drop(cx.spawn(cx.pos(), State { fuse: cx.tick() + 2, ..State::default() })),
        _ => panic!("no such errand: {text}"),
    }
}
