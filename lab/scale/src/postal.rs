//! A world that does nothing but mail: one real zone, in real time, on a real store.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Result, bail, ensure};
use gamegrid_contract::{
    append::Append,
    control::Anchor,
    layout::{MemberId, ZoneId},
    login::LoginRequest,
};
use gamegrid_store::{Appender, Mode, Store, open};
use gamegrid_timewarp::{Action, Zone};
use gamegrid_world::{Assets, Ctx, Error, Event, Game, Key, Pos, Rules, View, step::Model};

use crate::database::{ZONE_SIDE, start};

/// It stays in the world. Every other key parks once it has read its mail, unless it has a player.
pub const BANK: &str = "bank";
const SENDER: &str = "sender";
const SPAWNERS: u64 = 25;
/// In place of a number of keys.
const SPAWN: u64 = u64::MAX;
const PATIENCE: Duration = Duration::from_secs(300);

/// What a measurement can do and see while the zone runs.
pub struct World {
    pub store: Arc<dyn Store>,
    /// How long each append has taken.
    pub append_times: Mutex<Vec<Duration>>,
    /// The longest time for which the zone has been busy at once.
    pub longest_poll_micros: AtomicU64,
    /// In the last checkpoint.
    pub entities: AtomicU64,
    joins: Arc<AtomicU64>,
    logins: AtomicU64,
}

impl World {
    pub fn run<T>(url: &str, measure: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let (store, joins) = (open(url, Mode::Shared)?, Arc::<AtomicU64>::default());
        let rules = Rules::new("postal", ZONE_SIDE as u32, ZONE_SIDE as u32);
        store.order(store.lead()?, &start(1, rules.clone()), unix_ms())?;
        let model = Model::new(Postal { joins: joins.clone() }, rules)?;
        let (append_times, longest_poll_micros, entities, logins) = Default::default();
        let world = Self { store, append_times, longest_poll_micros, entities, joins, logins };
        let is_done = AtomicBool::new(false);
        thread::scope(|scope| {
            let zone = scope.spawn(|| world.run_zone(model, &is_done));
            let result = measure(&world);
            is_done.store(true, Relaxed);
            zone.join().expect("the zone does not panic").and(result)
        })
    }

    /// Posts so many letters in each tick, to the bank or else to so many keys in turn.
    pub fn post(&self, letters: u64, per_tick: u64, keys: Option<u64>) -> Result<()> {
        let order = format!("{letters} {per_tick} {}", keys.unwrap_or(0));
        Ok(self.store.send(&Key::new(SENDER)?, &order, unix_ms())?)
    }

    /// Fills the world with entities that sleep, within ten ticks.
    pub fn spawn(&self, entities: u64) -> Result<()> {
        for number in 0..SPAWNERS {
            let order = format!("{} 4000 {SPAWN}", entities / SPAWNERS);
            self.store.send(&Key::new(format!("spawner:{number}"))?, &order, unix_ms())?;
        }
        Ok(())
    }

    /// How long it takes until the key's entity has heard of a new login.
    pub fn log_in(&self, key: &str) -> Result<Duration> {
        let (number, began) = (self.logins.fetch_add(1, Relaxed) + 1, Instant::now());
        let (claims, secret) = (number.to_string(), u128::from(number).to_le_bytes());
        let login = LoginRequest::Login { key: Key::new(key)?, claims, secret, attempt: None };
        self.store.logins(MemberId(1), &[login], unix_ms())?;
        while self.joins.load(Relaxed) < number {
            ensure!(began.elapsed() < PATIENCE, "the login of {key} never ends");
            thread::sleep(Duration::from_millis(2));
        }
        Ok(began.elapsed())
    }

    pub fn released(&self) -> Result<u64> {
        Ok(self.store.reading()?.marks.released)
    }

    fn run_zone(&self, model: Arc<Model<Postal>>, is_done: &AtomicBool) -> Result<()> {
        let restore = self.store.restore(ZoneId(1), 1)?;
        let zone = Zone::restore(model, Default::default(), restore, Arc::default());
        let (mut zone, began) = (zone.map_err(anyhow::Error::msg)?, Instant::now());
        zone.set_anchor(Anchor { tick: 1, at: 0 });
        let appender = Appender::new(self.store.clone(), unix_ms)?;
        let ((appends, to_write), (answered, answers)) = (mpsc::channel(), mpsc::channel());
        thread::scope(|scope| {
            scope.spawn(move || {
                for append in to_write {
                    let began = Instant::now();
                    let answer = appender.append(&Arc::<Append>::new(append));
                    self.append_times.lock().expect("no holder panics").push(began.elapsed());
                    answered.send(answer).ok();
                }
            });
            let (appends, mut actions) = (appends, Vec::new());
            while !is_done.load(Relaxed) {
                let now = || began.elapsed().as_micros() as u64;
                let polled_at = now();
                let wake = zone.poll(polled_at, &mut actions);
                self.longest_poll_micros.fetch_max(now() - polled_at, Relaxed);
                for action in actions.drain(..) {
                    match action {
                        Action::Append(append) => {
                            for checkpoint in &append.checkpoints {
                                self.entities
                                    .store(checkpoint.entities.records().len() as u64, Relaxed);
                            }
                            appends.send(append)?;
                        }
                        Action::Advise(_) | Action::Send(_) => {}
                        other => bail!("the zone asks for {other:?}"),
                    }
                }
                zone.take_samples().for_each(drop);
                let patience = Duration::from_micros(wake).saturating_sub(began.elapsed());
                if let Ok(answer) = answers.recv_timeout(patience) {
                    zone.handle_answer(answer?);
                }
            }
            Ok(())
        })
    }
}

fn unix_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}

struct Postal {
    /// The highest number that a login's claims have had. No step reads it.
    joins: Arc<AtomicU64>,
}

impl Game for Postal {
    /// The letters that it has still to post, how many in a tick, and to how many keys. Last,
    /// whether it has a player.
    type State = (u64, u64, u64, bool);
    type Public = ();
    type Msg = u64;

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        Err(Error::new("this game is made by its measurement"))
    }

    fn create(&self, key: &Key) -> Option<(Pos, Self::State)> {
        let luck = gamegrid_world::digest::of(key);
        Some((Pos::new((luck as u16).into(), ((luck >> 16) as u16).into()), Default::default()))
    }

    fn step(&self, me: &mut Self::State, events: &[Event<u64>], cx: &mut Ctx<'_, Self>) {
        let (left, per_tick, keys, has_player) = me;
        for event in events {
            match event {
                Event::Admin { text, .. } => {
                    let mut numbers = text.split(' ').flat_map(str::parse);
                    [*left, *per_tick, *keys] = [(); 3].map(|()| numbers.next().unwrap_or(0));
                }
                Event::Joined { claims, .. } => {
                    *has_player = true;
                    self.joins.fetch_max(claims.parse().unwrap_or(0), Relaxed);
                }
                _ => {}
            }
        }
        for _ in 0..*left.min(per_tick) {
            *left -= 1;
            if *keys == SPAWN {
                cx.spawn(cx.pos(), Default::default());
                continue;
            }
            let to = left.checked_rem(*keys).map_or(BANK.into(), |number| format!("key:{number}"));
            cx.post(&Key::new(to).expect("it is a key"), *left);
        }
        if *left == 0 && !*has_player && cx.key().is_some_and(|key| key.as_str() != BANK) {
            cx.park();
        } else if *left == 0 {
            cx.sleep();
        }
    }

    fn public(&self, _: &Self::State) {}

    fn view(&self, _: &Self::State, _: &mut View) {}
}
