//! A whole world in a plain unit test: no sockets, threads, files or real time.
//!
//! ```
//! use gamegrid::{Assets, Audience, Ctx, Error, Event, Game, Key, Pos, Rules, View};
//! use gamegrid::testing::TestWorld;
//!
//! /// Counts each player's inputs, and shows the count to that player alone.
//! struct Clicker;
//!
//! impl Game for Clicker {
//!     type State = u32;
//!     type Public = ();
//!     type Msg = ();
//!
//!     fn load(_: &Assets) -> Result<(Self, Rules), Error> {
//!         Ok((Self, Rules::new("clicker", 1_000, 1_000)))
//!     }
//!     fn create(&self, _: &Key) -> Option<(Pos, u32)> {
//!         Some((Pos::new(500, 500), 0))
//!     }
//!     fn step(&self, clicks: &mut u32, events: &[Event<()>], _: &mut Ctx<'_, Self>) {
//!         *clicks += events.iter().filter(|event| matches!(event, Event::Input(_))).count() as u32;
//!     }
//!     fn public(&self, _: &u32) {}
//!     fn view(&self, clicks: &u32, out: &mut View) {
//!         out.json(0, Audience::Owner, clicks);
//!     }
//! }
//!
//! let mut world = TestWorld::<Clicker>::new();
//! let ada = world.login("ada");
//! world.login("bob");
//! world.input("ada", "click");
//! world.run(1);
//! assert_eq!(world.state("ada"), 1);
//! assert_eq!(world.view("ada")[&ada].json(0), Some(1));
//! assert!(!world.view("bob").contains_key(&ada));
//! ```

#[cfg(test)]
mod club_tests;
mod inputs;
mod inspect;
mod logins;
mod operator;
mod players;
mod records;
mod zone;

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use gamegrid_contract::publication::Publication as Published;
use gamegrid_store::{CourierStore, MAX_PAGE};
use gamegrid_world::{
    Assets, Error, Game, Incident, Key, Pos, Rules, RulesExt, Tick, step::Model, telemetry::Series,
};

pub use gamegrid_world::telemetry::LogLine;
pub use records::{Call, Emit, Entity, Failure, LoginStatus, Publication, Seen};

/// One world, which moves only when the test runs it.
///
/// It has the step function and the store of a cluster, so mail, teleports, parking, logins and
/// calls follow the same rules. The same calls always give the same world.
///
/// Keys are given as text. Methods panic, with the reason, on a text that is no [`Key`] and on
/// other mistakes of the test. Running panics if game code fails or mail cannot be delivered,
/// unless [`allow_failures`](Self::allow_failures) was called.
pub struct TestWorld<G: Game> {
    zone: zone::Zone<G>,
    logins: logins::Logins,
    unix_micros: u64,
    delivery_ticks: u64,
    failures_allowed: bool,
    dropped_inputs: VecDeque<Failure>,
    emits: VecDeque<Emit>,
    publications: VecDeque<Publication>,
    logs: VecDeque<LogLine>,
    counts: BTreeMap<Series, u64>,
}

/// The wall clock of a new world: the start of 2030, in UTC.
const START_UNIX_MS: u64 = 1_893_456_000_000;
/// The most emits, publications, log lines and dropped inputs that are kept. The oldest make way.
const MAX_KEPT: usize = 65_536;

/// Making and running.
impl<G: Game> TestWorld<G> {
    /// A new world of the game, loaded without assets.
    #[track_caller]
    pub fn new() -> Self {
        match Self::load(&Assets::new()) {
            Ok(world) => world,
            Err(error) => panic!("the game does not load: {error}"),
        }
    }

    /// A new world of the game, loaded from `assets`.
    pub fn load(assets: &Assets) -> Result<Self, Error> {
        let (game, rules) = G::load(assets)?;
        Self::with(game, rules)
    }

    /// A new world of a game that the test has made itself, or under rules such as another seed.
    pub fn with(game: G, rules: Rules) -> Result<Self, Error> {
        Ok(Self {
            zone: zone::Zone::start(Model::new(game, rules)?, START_UNIX_MS),
            logins: logins::Logins::default(),
            unix_micros: START_UNIX_MS * 1_000,
            delivery_ticks: 1,
            failures_allowed: false,
            dropped_inputs: VecDeque::new(),
            emits: VecDeque::new(),
            publications: VecDeque::new(),
            logs: VecDeque::new(),
            counts: BTreeMap::new(),
        })
    }

    /// Runs this many ticks. Each moves the wall clock on by its length.
    #[track_caller]
    pub fn run(&mut self, ticks: u64) {
        for _ in 0..ticks {
            self.step();
        }
    }

    /// Runs until `condition` holds, and returns how many ticks that took.
    ///
    /// # Panics
    /// If it does not hold within `max_ticks`.
    #[track_caller]
    pub fn run_until(&mut self, max_ticks: u64, mut condition: impl FnMut(&Self) -> bool) -> u64 {
        let mut ticks = 0;
        while !condition(self) {
            assert!(ticks < max_ticks, "the condition did not hold within {max_ticks} ticks");
            self.step();
            ticks += 1;
        }
        ticks
    }

    /// Moves the wall clock on without a tick, as while a world is stopped.
    pub fn advance_clock(&mut self, time: Duration) {
        let micros = time.as_micros().try_into().unwrap_or(u64::MAX);
        self.unix_micros = self.unix_micros.saturating_add(micros);
    }

    /// Delivers mail, teleports and logins only in every `ticks`th tick. The default is 1.
    ///
    /// In a cluster they take several ticks, and longer after a failure, so a game must not
    /// depend on how long.
    pub fn deliver_every(&mut self, ticks: u64) {
        self.delivery_ticks = ticks.max(1);
    }

    /// Lets the world run on after a [failure](Self::failures), as a cluster does.
    pub fn allow_failures(&mut self) {
        self.failures_allowed = true;
    }

    /// Changes a live entity between ticks and wakes it, to set a scene. `change` gets its
    /// position and its state. A passenger that it moves is no longer attached.
    #[track_caller]
    pub fn edit(&mut self, key: &str, change: impl FnOnce(&mut Pos, &mut G::State)) {
        let edited = self.zone.edit(key_of(key).id(), change);
        assert!(edited, "{key:?} has no live entity to edit");
    }

    /// The game's content.
    pub fn game(&self) -> &G {
        self.zone.model.game()
    }

    /// The game's rules.
    pub fn rules(&self) -> &Rules {
        self.zone.model.rules()
    }

    /// The last tick that was run, or 0.
    pub fn tick(&self) -> Tick {
        self.zone.world.tick() - 1
    }

    /// The wall clock, in milliseconds since 1970. It starts at the start of 2030.
    pub fn unix_ms(&self) -> u64 {
        self.unix_micros / 1_000
    }
}

/// What leaves the world.
impl<G: Game> TestWorld<G> {
    /// What was [emitted](crate::Ctx::emit) since the last call, up to the latest 65,536.
    pub fn take_emits(&mut self) -> Vec<Emit> {
        self.emits.drain(..).collect()
    }

    /// What was [published](crate::Ctx::publish) since the last call, up to the latest 65,536.
    pub fn take_publications(&mut self) -> Vec<Publication> {
        self.publications.drain(..).collect()
    }

    /// The [calls](crate::Ctx::call) since the last time. Each waits for [`reply`](Self::reply).
    pub fn take_calls(&mut self) -> Vec<Call> {
        let page = || stored(self.zone.store.take_calls(MAX_PAGE, u64::MAX, self.unix_ms()));
        let pages = std::iter::repeat_with(page).take_while(|calls| !calls.is_empty());
        pages.flatten().map(Call::new).collect()
    }

    /// Answers a call with a body, or with why there is none. A second answer is ignored.
    pub fn reply(&mut self, call: &Call, result: Result<&[u8], &str>) {
        let result = result.map(<[u8]>::to_vec).map_err(str::to_owned);
        stored(self.zone.store.reply(call.ticket, &result, self.unix_ms()));
    }
}

impl<G: Game> Default for TestWorld<G> {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

impl<G: Game> TestWorld<G> {
    #[track_caller]
    fn step(&mut self) {
        self.unix_micros = self.unix_micros.saturating_add(self.rules().tick_micros());
        self.follow_logouts();
        let (tick, inputs) = (self.tick() + 1, self.due_inputs());
        let deliver = tick.is_multiple_of(self.delivery_ticks);
        let stepped = self.zone.step(inputs, deliver, self.unix_ms());
        for (pos, payload) in self.zone.world.emits() {
            keep(&mut self.emits, Emit { tick, pos: *pos, payload: payload.to_vec() });
        }
        for Published { topic, payload, .. } in stepped.published {
            let (receivers, payload) = (self.subscribers(&topic), payload.to_vec());
            keep(&mut self.publications, Publication { tick, topic, payload, receivers });
        }
        let telemetry = self.zone.world.telemetry();
        telemetry.lines.iter().for_each(|line| keep(&mut self.logs, line.clone()));
        for (series, count) in &telemetry.counts {
            let total = self.counts.entry(series.clone()).or_default();
            *total = total.saturating_add(*count);
        }
        self.follow_waiting_logins();
        for (key, incident) in self.zone.world.incidents() {
            if let Some(key) = key.clone()
                && let Incident::FailedInput { input, reason }
                | Incident::MalformedInput { input, reason } = incident
            {
                let (payload, reason) = (input.bytes().to_vec(), reason.clone());
                keep(&mut self.dropped_inputs, Failure::DroppedInput { key, payload, reason });
            }
        }
        if (stepped.may_have_failed || !self.dropped_inputs.is_empty())
            && !self.failures_allowed
            && let Some(failure) = self.failures().first()
        {
            panic!("in tick {tick}, {failure}\nhelp: if that is meant, call `allow_failures`");
        }
    }
}

fn keep<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == MAX_KEPT {
        queue.pop_front();
    }
    queue.push_back(item);
}

#[track_caller]
fn key_of(name: &str) -> Key {
    match Key::new(name) {
        Ok(key) => key,
        Err(error) => panic!("{name:?} is no key: {error}"),
    }
}

#[track_caller]
fn stored<T>(result: Result<T, gamegrid_store::Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("the test world's store refused: {error}"),
    }
}

#[cfg(test)]
mod tests;
#[cfg(test)]
mod typed_tests;
