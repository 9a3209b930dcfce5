//! Real clients, over real sockets, that play a game: for load tests, and for company.
//!
//! A game says how its bots play by implementing [`Bot`]. Where they go is set by `--pattern`.

mod pattern;
mod player;
mod random;
mod report;
mod runner;
mod stalls;

use std::ops::Range;

use gamegrid_client::{Client, Session, Timing};
use gamegrid_world::{InputType, Pos};

pub(crate) use pattern::Pattern;
pub(crate) use report::Report;
pub(crate) use runner::{Options, run};

/// How a game's bots play. Each bot starts from [`Default`].
pub trait Bot: Default + Send + 'static {
    /// Looks at the world and sends inputs. It is called about five times a second, and must not
    /// block, as thousands of bots share a thread.
    fn play(&mut self, turn: &mut Turn<'_>);
}

/// What a bot knows and can do in one turn.
pub struct Turn<'a> {
    client: &'a mut Client,
    random: &'a mut random::Random,
    pos: Pos,
    goal: Pos,
    pattern: Pattern,
    logging_out: &'a mut bool,
}

impl Turn<'_> {
    /// The bot's own entity, its view and the world's rules.
    pub fn session(&self) -> &Session {
        self.client.session()
    }

    /// Where the bot is.
    pub fn pos(&self) -> Pos {
        self.pos
    }

    /// Where the pattern wants the bot. It can change in any turn, and can lie in a wall.
    pub fn goal(&self) -> Pos {
        self.goal
    }

    /// Whether the pattern is `roam`, which a bot also satisfies by wandering in a way of its own.
    pub fn is_roaming(&self) -> bool {
        self.pattern == Pattern::Roam
    }

    /// A random number in `range`, or its start if it is empty. The bot's number is the seed.
    pub fn random_in(&mut self, range: Range<i32>) -> i32 {
        self.random.within(range)
    }

    /// Sends an input, and returns whether it was taken. It is not if it is too large, or if too
    /// many wait to be committed.
    pub fn send(&mut self, payload: impl Into<Vec<u8>>) -> bool {
        self.client.timed_input(payload.into(), self.timing()).is_ok()
    }

    /// Like [`send`](Self::send), for an input that makes earlier ones of its `kind` pointless: see
    /// [`Session::superseding_input`](crate::client::Session::superseding_input).
    pub fn send_superseding(&mut self, kind: u32, payload: impl Into<Vec<u8>>) -> bool {
        self.client.superseding_input(kind, payload.into(), self.timing()).is_ok()
    }

    /// After this turn, waits for its inputs to commit, logs out, and logs in again. A bot with a
    /// token comes back as the same player, and a guest as a new one.
    pub fn log_out_and_in(&mut self) {
        *self.logging_out = true;
    }

    /// As soon as possible, and with the tick in view, by which zones measure an input's age.
    fn timing(&self) -> Timing {
        let mut timing = self.session().timing(self.client.now_micros());
        timing.tick = 0;
        timing
    }
}

/// The bot of a game that has none. In each turn it sends its goal: as the game's first
/// [`InputType`] that is a struct of just the `i32`s `x` and `y`, or else as JSON, as in
/// `{"x":1200,"y":300}`. So it moves only in a game that reads one of these.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Wanderer;

impl Bot for Wanderer {
    fn play(&mut self, turn: &mut Turn<'_>) {
        let Pos { x, y, .. } = turn.goal();
        turn.send(match turn.session().schema().point_input() {
            Some(number) => InputType::new(number, "goal").encode(&(x, y)),
            None => format!(r#"{{"x":{x},"y":{y}}}"#).into_bytes(),
        });
    }
}
