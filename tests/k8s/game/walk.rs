//! The game on the test's cluster: players walk and greet whom they meet, and any entity counts the
//! letters that it gets from operators. Its versions have counts of different types, in `State`,
//! `Public` and `Msg`, and different inputs.

use std::{env, marker::PhantomData, process::ExitCode};

use gamegrid::{
    App, Assets, Audience, Ctx, Data, Declarations, Error, Event, Game, InputType, Key, PartType,
    Pos, Rules, Stored, View,
    bots::{Bot, Turn},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub fn main<R: Release>() -> ExitCode {
    App::<Walk<R>>::new().bots::<Walker<R>>().run()
}

/// What differs between the versions.
pub trait Release: Send + Sync + 'static {
    const VERSION: u32;

    type Count: Data + Default;
    type Goal: Serialize + DeserializeOwned + 'static;

    fn order(x: i32, y: i32) -> Self::Goal;
    fn place(goal: Self::Goal) -> (i32, i32);
    fn add(count: &mut Self::Count);
    fn total(count: &Self::Count) -> u64;
    fn from_first_version(count: u64) -> Self::Count;
}

struct Walk<R>(PhantomData<R>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct State<C> {
    goal: Option<(i32, i32)>,
    /// Grows with every neighbor that it sees, and every greeting.
    meetings: u64,
    letters: C,
}

const MEETINGS: PartType<u64> = PartType::new(0, "meetings");

impl<R: Release> Walk<R> {
    const GOAL: InputType<R::Goal> = InputType::new(0, "goal");
}

impl<R: Release> Game for Walk<R> {
    type State = State<R::Count>;
    type Public = R::Count;
    type Msg = R::Count;

    const SCHEMA: Declarations = &[&MEETINGS, &Self::GOAL];

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        let mut rules = Rules::new("walk", 32_768, 32_768);
        rules.version = R::VERSION;
        Ok((Self(PhantomData), rules))
    }

    fn create(&self, key: &Key) -> Option<(Pos, Self::State)> {
        let [x, y, ..] = key.id().to_bytes().map(i32::from);
        Some((Pos::new(x * 128, y * 128), State::default()))
    }

    fn step(&self, me: &mut Self::State, events: &[Event<R::Count>], cx: &mut Ctx<'_, Self>) {
        for event in events {
            match event {
                Event::Input(input) => me.goal = input.get(Self::GOAL).map(R::place),
                Event::Message { msg, .. } => me.meetings += 1 + R::total(msg),
                Event::Admin { .. } => R::add(&mut me.letters),
                Event::Left => cx.park(),
                _ => {}
            }
        }
        if let Some((x, y)) = me.goal {
            cx.move_to(Pos::new(x, y));
        }
        for other in cx.near(1_000) {
            me.meetings += 1 + R::total(other.public);
            cx.send(other.id, me.letters.clone());
        }
    }

    fn public(&self, me: &Self::State) -> R::Count {
        me.letters.clone()
    }

    fn view(&self, me: &Self::State, out: &mut View) {
        out.put(MEETINGS, Audience::Owner, &me.meetings);
    }

    fn upgrade_state(&self, old: &Stored) -> Result<Self::State, Error> {
        let State::<u64> { goal, meetings, letters } = old.decode()?;
        Ok(State { goal, meetings, letters: R::from_first_version(letters) })
    }

    fn upgrade_msg(&self, old: &Stored) -> Result<R::Count, Error> {
        old.decode().map(R::from_first_version)
    }
}

/// With WALK_GAIT=still it stays where it is, so that the load does not change.
struct Walker<R>(PhantomData<R>);

impl<R> Default for Walker<R> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<R: Release> Bot for Walker<R> {
    fn play(&mut self, turn: &mut Turn<'_>) {
        let is_still = env::var("WALK_GAIT").is_ok_and(|gait| gait == "still");
        let Pos { x, y, .. } = if is_still { turn.pos() } else { turn.goal() };
        turn.send(Walk::<R>::GOAL.encode(&R::order(x, y)));
    }
}
