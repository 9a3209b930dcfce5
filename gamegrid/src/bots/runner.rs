//! Starts the bots, times the run and gathers the report.

use std::{
    fmt,
    future::ready,
    hash::{BuildHasher, RandomState},
    panic::resume_unwind,
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
    time::{Duration, SystemTime},
};

use gamegrid_client::{Credential, Error};
use gamegrid_world::{Key, Pos};
use tokio::{
    sync::watch,
    task::{JoinError, JoinSet},
    time::{Instant, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::{
    Bot, Pattern, Report,
    player::{self, Crowd, Phase, lock},
    report::Tally,
};

/// What to run. Start from [`Options::new`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The gateways. Bots are dealt out over them, and resume through any.
    pub urls: Vec<String>,
    /// How many bots.
    pub count: usize,
    /// How long to play once all are in. `None`, the default, is until the run is cancelled.
    pub seconds: Option<u64>,
    /// Where they go.
    pub pattern: Pattern,
    /// The secret with which to sign login tokens. Without it, bots log in as guests.
    pub token_secret: Option<String>,
    /// The `aud` of those tokens, for gateways that require one.
    pub token_audience: Option<String>,
    /// The game's types.
    pub schema: gamegrid_client::Schema,
}

impl Options {
    /// The defaults, for this many bots on these gateways.
    pub fn new(urls: Vec<String>, count: usize) -> Self {
        Self {
            urls,
            count,
            seconds: None,
            pattern: Pattern::default(),
            token_secret: None,
            token_audience: None,
            schema: gamegrid_client::Schema::default(),
        }
    }
}

/// Plays until the time is up or `stop` is cancelled, waits for the last inputs to commit, and
/// logs out. It fails only if no bot got in, with the first bot's reason. Progress is logged.
///
/// # Panics
/// If the game's bot does.
pub async fn run<B: Bot>(options: Options, stop: CancellationToken) -> Result<Report, Error> {
    let mut run = Run::start::<B>(&options);
    let mut measuring_since = None;
    let mut progress_due = Instant::now() + PROGRESS_INTERVAL;
    while !stop.is_cancelled() && !run.bots.is_empty() {
        let now = Instant::now();
        let (joined, queued) = (run.joined(), run.crowd.queued.load(Relaxed));
        if measuring_since.is_none() && joined + queued + run.refusals.len() == options.count {
            tracing::info!("{joined} bots are in");
            if queued > 0 {
                tracing::info!("the world is full, and {queued} bots wait in its queue");
            }
            run.phase.send_replace(Phase::Measuring);
            measuring_since = Some(now);
        }
        let played = measuring_since.map(|since| now - since);
        let left = played.zip(options.seconds);
        let left = left.map(|(played, all)| Duration::from_secs(all).saturating_sub(played));
        if left == Some(Duration::ZERO) {
            break;
        }
        if now >= progress_due {
            progress_due = now + PROGRESS_INTERVAL;
            run.log_progress(played.is_some(), left);
        }
        run.lead_march();
        let wake = now + left.map_or(LOOK_INTERVAL, |left| left.min(LOOK_INTERVAL));
        stop.run_until_cancelled(sleep_until(wake)).await;
        while let Some(ended) = run.bots.try_join_next() {
            run.note(ended);
        }
    }
    let measured = measuring_since.unwrap_or(run.started).elapsed();
    run.finish(stop.is_cancelled()).await?;
    Ok(Report::new(&run.tallies, measured))
}

/// Leaves out the secret.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Options");
        fields.field("urls", &self.urls).field("count", &self.count);
        fields.field("seconds", &self.seconds).field("pattern", &self.pattern);
        fields.finish_non_exhaustive()
    }
}

const LOOK_INTERVAL: Duration = Duration::from_millis(100);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);
const COMMIT_PATIENCE: Duration = Duration::from_secs(30);
const CANCELLED_COMMIT_PATIENCE: Duration = Duration::from_secs(10);
/// After so long without a gateway a bot ends, so that a run ends with its world.
const RESUME_TIMEOUT: Duration = Duration::from_secs(60);
const TOKEN_LIFE: Duration = Duration::from_secs(600);

struct Run {
    started: Instant,
    crowd: Arc<Crowd>,
    phase: watch::Sender<Phase>,
    bots: JoinSet<Result<Tally, Error>>,
    tallies: Vec<Tally>,
    /// Why bots did not get in.
    refusals: Vec<Error>,
}

impl Run {
    fn start<B: Bot>(options: &Options) -> Self {
        let crowd = Arc::new(Crowd {
            pattern: options.pattern,
            joined: 0.into(),
            queued: 0.into(),
            ground: Default::default(),
            places: (0..options.count).map(|_| Mutex::default()).collect(),
            march: Mutex::default(),
        });
        let (phase, mut bots) = (watch::Sender::new(Phase::Joining), JoinSet::new());
        // Two runs on one world must not log each other out.
        let batch = RandomState::new().hash_one(());
        for index in 0..options.count {
            let client = client_options(options, batch, index);
            let (crowd, phase) = (crowd.clone(), phase.subscribe());
            bots.spawn(async move { player::play::<B>(index, client?, crowd, phase).await });
        }
        let started = Instant::now();
        Self { started, crowd, phase, bots, tallies: Vec::new(), refusals: Vec::new() }
    }

    fn joined(&self) -> usize {
        self.crowd.joined.load(Relaxed)
    }

    fn lead_march(&self) {
        let Some(&ground) = self.crowd.ground.get() else { return };
        let places = self.crowd.places.iter().filter_map(|place| *lock(place));
        let (count, x, y) = places.fold((0, 0, 0), |(count, x, y), pos| {
            (count + 1, x + i64::from(pos.x), y + i64::from(pos.y))
        });
        if count > 0 {
            let centre = Pos::new((x / count) as i32, (y / count) as i32);
            lock(&self.crowd.march).lead(centre, ground, LOOK_INTERVAL);
        }
    }

    fn log_progress(&self, all_in: bool, left: Option<Duration>) {
        if !all_in && self.joined() == 0 {
            tracing::info!("no bot is in yet: `admin status` shows whether the world runs");
        } else if !all_in {
            tracing::info!("{} of {} bots are in", self.joined(), self.crowd.places.len());
        } else if let Some(left) = left {
            tracing::info!("{} bots play, {:.0} s to go", self.bots.len(), left.as_secs_f64());
        }
    }

    fn note(&mut self, ended: Result<Result<Tally, Error>, JoinError>) {
        match ended {
            Ok(Ok(tally)) => self.tallies.push(tally),
            Ok(Err(refusal)) => self.refusals.push(refusal),
            Err(error) if error.is_panic() => resume_unwind(error.into_panic()),
            // Only the end of the runtime cancels a bot.
            Err(_) => {}
        }
    }

    async fn finish(&mut self, cancelled: bool) -> Result<(), Error> {
        let refused = self.refusals.len();
        let patience = if cancelled { CANCELLED_COMMIT_PATIENCE } else { COMMIT_PATIENCE };
        self.phase.send_replace(Phase::Leaving(patience));
        while let Some(ended) = self.bots.join_next().await {
            self.note(ended);
        }
        match self.refusals[..refused].first() {
            Some(reason) if self.tallies.is_empty() => return Err(reason.clone()),
            Some(reason) => tracing::warn!("{refused} bots did not get in: {reason}"),
            None => {}
        }
        Ok(())
    }
}

fn client_options(
    options: &Options,
    batch: u64,
    index: usize,
) -> Result<gamegrid_client::Options, Error> {
    let mut client = match options.token_secret.clone() {
        Some(secret) => {
            let (name, audience) =
                (format!("bot:{batch:x}-{index}"), options.token_audience.clone());
            let token = move || sign(&name, &secret, audience.as_deref());
            // The client would try again for as long as the secret cannot sign.
            token()?;
            gamegrid_client::Options::with_tokens(&options.urls, move || ready(token()))
        }
        None => {
            gamegrid_client::Options::new(&options.urls, Credential::Guest(format!("bot {index}")))
        }
    };
    client.resume_timeout = RESUME_TIMEOUT;
    client.urls.rotate_left(index % options.urls.len().max(1));
    client.entity_events = false;
    client.schema = options.schema.clone();
    Ok(client)
}

fn sign(name: &str, secret: &str, audience: Option<&str>) -> Result<String, Error> {
    let key = Key::new(name).expect("a bot's key is short and plain");
    let expiry = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + TOKEN_LIFE;
    gamegrid_gateway::sign_token_for(audience, secret.as_bytes(), &key, expiry.as_secs())
        .map_err(|error| Error::Options(error.to_string()))
}
