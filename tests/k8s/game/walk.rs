//! The game on the test's cluster: players walk and count whom they meet, and any entity counts the
//! letters that it gets from operators. Its versions store that count in different ways.

use std::{env, marker::PhantomData, process::ExitCode};

use gamegrid::{
    App, Assets, Audience, Ctx, Data, Error, Event, Game, Key, Pos, Rules, Stored, View,
    bots::{Bot, Turn},
};
use serde::{Deserialize, Serialize};

pub fn main<L: Letters>() -> ExitCode {
    App::<Walk<L>>::new().bots::<Walker>().run()
}

/// How one version of the game counts letters.
pub trait Letters: Data + Default {
    const VERSION: u32;

    fn count(&mut self);
    fn from_first_version(count: u64) -> Self;
}

struct Walk<L>(PhantomData<L>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct State<L> {
    goal: Option<Goal>,
    meetings: u64,
    letters: L,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Goal {
    x: i32,
    y: i32,
}

impl<L: Letters> Game for Walk<L> {
    type State = State<L>;
    type Public = ();
    type Msg = ();

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        let mut rules = Rules::new("walk", 32_768, 32_768);
        rules.version = L::VERSION;
        Ok((Self(PhantomData), rules))
    }

    fn create(&self, key: &Key) -> Option<(Pos, State<L>)> {
        let [x, y, ..] = key.id().to_bytes().map(i32::from);
        Some((Pos::new(x * 128, y * 128), State::default()))
    }

    fn step(&self, me: &mut State<L>, events: &[Event<()>], cx: &mut Ctx<'_, Self>) {
        for event in events {
            match event {
                Event::Input(input) => me.goal = input.json(),
                Event::Admin { .. } => me.letters.count(),
                Event::Left => cx.park(),
                _ => {}
            }
        }
        if let Some(goal) = me.goal {
            cx.move_to(Pos::new(goal.x, goal.y));
        }
        me.meetings += cx.near(1_000).count() as u64;
    }

    fn public(&self, _: &State<L>) {}

    fn view(&self, me: &State<L>, out: &mut View) {
        out.json(0, Audience::Owner, &me.meetings);
    }

    fn upgrade_state(&self, old: &Stored) -> Result<State<L>, Error> {
        let State::<u64> { goal, meetings, letters } = old.decode()?;
        Ok(State { goal, meetings, letters: L::from_first_version(letters) })
    }
}

/// With WALK_GAIT=still it stays where it is, so that the load does not change.
#[derive(Default)]
struct Walker;

impl Bot for Walker {
    fn play(&mut self, turn: &mut Turn<'_>) {
        let is_still = env::var("WALK_GAIT").is_ok_and(|gait| gait == "still");
        let Pos { x, y, .. } = if is_still { turn.pos() } else { turn.goal() };
        turn.send(serde_json::json!({ "x": x, "y": y }).to_string());
    }
}
