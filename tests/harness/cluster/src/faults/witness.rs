//! Clients in this process, which tell what the report of `bots` cannot: what each one was told,
//! and what became of its inputs.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, SystemTime},
};

use gamegrid::{
    Key, Pos,
    client::{Client, Credential, EntityId, Error, Event, Options, PauseReason, Stats},
};
use tokio::{runtime::Runtime, sync::watch, task::JoinHandle, time::timeout};

use super::{
    runtime,
    trial::{self, COUNT_PART, Count, Order, SIDE, Strain},
};
use crate::{Cluster, PATIENCE, wait_for};

/// How far along each axis a witness strays from its home.
pub const RANGE: i32 = 600;

/// Players who pace about their homes, and send five numbered inputs a second.
pub struct Witnesses {
    pub all: Vec<Arc<Witness>>,
    tasks: Vec<JoinHandle<()>>,
    leave: watch::Sender<bool>,
    runtime: Runtime,
}

pub struct Witness {
    pub key: Key,
    pub home: Pos,
    strain: Mutex<Strain>,
    seen: Mutex<Seen>,
}

/// What one witness has seen so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seen {
    pub stats: Stats,
    pub entity: Option<EntityId>,
    /// The pause that it is in.
    pub pause: Option<PauseReason>,
    /// What the game says of its inputs. Only `trial` says anything.
    pub count: Option<Count>,
}

/// The gateways.
#[derive(Clone)]
pub struct Door {
    pub urls: Vec<String>,
}

impl Witnesses {
    /// Logs in a player for each home, dealt out over the gateways, and waits until all play.
    pub fn enter(door: &Door, name: &str, homes: impl IntoIterator<Item = Pos>) -> Self {
        let (runtime, leave) = (runtime(), watch::Sender::new(false));
        let (mut all, mut tasks) = (Vec::new(), Vec::new());
        for (index, home) in homes.into_iter().enumerate() {
            let key = trial::key_at(name, home);
            let mut options = door.options(&key);
            options.urls.rotate_left(index % door.urls.len());
            let (strain, seen) = Default::default();
            let witness = Arc::new(Witness { key, home, strain, seen });
            tasks.push(runtime.spawn(witness.clone().play(options, leave.subscribe())));
            all.push(witness);
        }
        let witnesses = Self { all, tasks, leave, runtime };
        witnesses.wait_for_progress();
        witnesses
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.all.iter().map(|witness| witness.seen()).collect()
    }

    #[track_caller]
    pub fn wait_for_pause(&self, reason: PauseReason) {
        self.wait_for_all("each witness to hear of a pause", |_, seen| seen.pause == Some(reason));
    }

    /// Waits until each has had an input committed that it had not yet sent.
    #[track_caller]
    pub fn wait_for_progress(&self) {
        let before = self.seen();
        self.wait_for_all("a new input of each witness to commit", |index, seen| {
            seen.stats.inputs_committed > before[index].stats.inputs_sent && seen.pause.is_none()
        });
    }

    /// Logs all out. It fails if one was dropped, changed entity, or lost or doubled an input.
    pub fn leave(mut self) -> Vec<Seen> {
        self.leave.send_replace(true);
        for task in std::mem::take(&mut self.tasks) {
            let ended = self.runtime.block_on(async { timeout(PATIENCE, task).await });
            ended.expect("a witness's inputs commit").expect("a witness plays to the end");
        }
        self.seen()
    }

    #[track_caller]
    fn wait_for_all(&self, what: &str, holds: impl Fn(usize, Seen) -> bool) {
        wait_for(what, || {
            assert!(!self.tasks.iter().any(JoinHandle::is_finished), "a witness has failed");
            self.seen()
                .into_iter()
                .enumerate()
                .all(|(index, seen)| holds(index, seen))
                .then_some(())
        });
    }
}

impl Drop for Witnesses {
    fn drop(&mut self) {
        for witness in self.all.iter().filter(|_| thread::panicking()).take(MAX_SHOWN) {
            eprintln!("{} saw {:?}", witness.key, witness.seen());
        }
    }
}

impl Door {
    /// Why a login is refused, after a second of trying.
    pub fn refusal(&self) -> Option<String> {
        let mut options = self.options(&trial::key_at("visitor", Pos::new(0, 0)));
        options.connect_timeout = Duration::from_secs(1);
        let connected = runtime().block_on(async { Client::connect(options).await.map(drop) });
        connected.err().map(|error| error.to_string())
    }

    pub(super) fn options(&self, key: &Key) -> Options {
        let expiry = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + TOKEN_LIFE;
        let token = gamegrid_gateway::sign_token(Cluster::SECRET.as_bytes(), key, expiry.as_secs());
        let token = token.expect("the secret can sign");
        let mut options = Options::new(&self.urls, Credential::Token(token));
        (options.entity_events, options.connect_timeout) = (false, PATIENCE);
        // A login that ends is what the tests look for.
        options.log_in_again = false;
        options
    }
}

/// Homes that cover the world evenly.
pub fn spread(count: u32) -> impl Iterator<Item = Pos> {
    // Steps by the two powers of the plastic number never line up.
    let along = |n: u32, step: f64| {
        RANGE + ((f64::from(n) * step).fract() * f64::from(SIDE - 2 * RANGE)) as i32
    };
    (1..=count).map(move |n| Pos::new(along(n, 0.754_877_666), along(n, 0.569_840_291)))
}

impl Witness {
    pub fn seen(&self) -> Seen {
        *lock(&self.seen)
    }

    /// It takes effect with the next input.
    pub fn set_strain(&self, strain: Strain) {
        *lock(&self.strain) = strain;
    }

    async fn play(self: Arc<Self>, options: Options, leave: watch::Receiver<bool>) {
        if let Err(error) = self.try_play(options, leave).await {
            panic!("{} was dropped: {error}", self.key);
        }
    }

    async fn try_play(
        &self,
        options: Options,
        mut leave: watch::Receiver<bool>,
    ) -> Result<(), Error> {
        let mut client = Client::connect(options).await?;
        let mut turns = tokio::time::interval(TURN);
        loop {
            tokio::select! {
                _ = leave.changed() => break,
                event = client.next() => drop(event?),
                // By the clock, so that inputs also pile up while the world stands still.
                _ = turns.tick() => self.take_turn(&mut client)?,
            }
            self.note(&client);
        }
        let sent = client.stats().inputs_sent;
        while client.session().pending_inputs() > 0 || client.session().applied_input() < sent {
            client.next().await?;
            self.note(&client);
        }
        while !matches!(client.next().await?, Event::Tick(_)) {}
        self.note(&client);
        let expected = Count { applied: sent, out_of_turn: 0 };
        assert_eq!(self.seen().count, is_trial(&client).then_some(expected), "{}", self.key);
        client.logout().await
    }

    fn take_turn(&self, client: &mut Client) -> Result<(), Error> {
        let number = client.stats().inputs_sent + 1;
        let offset = if (number / TURNS_PER_LEG).is_multiple_of(2) { RANGE } else { -RANGE };
        let Pos { x, y, .. } = self.home.offset(offset, offset);
        let order = Order { x, y, number: Some(number), strain: *lock(&self.strain) };
        match client.input(serde_json::to_vec(&order).expect("an order is plain data")) {
            Ok(_) | Err(Error::Backlog) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn note(&self, client: &Client) {
        let (session, mut seen) = (client.session(), lock(&self.seen));
        let entity = session.entity_id().or(seen.entity);
        assert!(seen.entity.is_none() || seen.entity == entity, "{} changed entity", self.key);
        let count = session.me().filter(|_| is_trial(client)).and_then(|me| me.json(COUNT_PART));
        let count = count.or(seen.count);
        *seen = Seen { stats: client.stats(), entity, pause: session.pause(), count };
    }
}

const TURN: Duration = Duration::from_millis(200);
const MAX_SHOWN: usize = 20;
const TURNS_PER_LEG: u64 = 10;
const TOKEN_LIFE: Duration = Duration::from_secs(3_600);

fn is_trial(client: &Client) -> bool {
    client.session().rules().is_some_and(|rules| rules.name == trial::NAME)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
