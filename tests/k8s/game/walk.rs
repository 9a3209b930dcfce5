//! The game on the test's cluster: players walk and count whom they meet, and any entity counts the
//! letters that it gets from operators. Its versions store that count in different ways.

use std::marker::PhantomData;

use gamegrid::{Assets, Audience, Ctx, Data, Error, Event, Game, Key, Pos, Rules, Stored, View};
use serde::{Deserialize, Serialize};

pub struct Walk<L>(PhantomData<L>);

/// How one version of the game counts letters.
pub trait Letters: Data + Default {
    const VERSION: u32;

    fn count(&mut self);
    fn from_first_version(count: u64) -> Self;
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State<L> {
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
