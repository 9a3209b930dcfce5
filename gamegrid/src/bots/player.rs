//! One bot, from its login to its logout.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use gamegrid_client::{Client, Error, Event, Options, Position, Stats};
use gamegrid_world::Pos;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::{
    Bot, Pattern, Turn,
    pattern::{Ground, March, Route},
    random::Random,
    report::Tally,
    stalls::Stalls,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// The bots that are in play, and nothing is measured yet.
    Joining,
    Measuring,
    /// Bots wait this long at most for their inputs to commit, and log out.
    Leaving(Duration),
}

/// What the bots of a run share.
pub(super) struct Crowd {
    pub pattern: Pattern,
    pub joined: AtomicUsize,
    /// Those whose first login waits in the queue of a full world.
    pub queued: AtomicUsize,
    pub ground: OnceLock<Ground>,
    /// By bot, while it plays.
    pub places: Vec<Mutex<Option<Pos>>>,
    pub march: Mutex<March>,
}

const TURNS_PER_SECOND: u32 = 5;
/// Spacing the logins keeps them within a listener's backlog and a gateway's login rate.
const LOGIN_SPACING: Duration = Duration::from_millis(1);
const ENTRY_TIMEOUT: Duration = Duration::from_secs(30);
const LOGOUT_TIMEOUT: Duration = Duration::from_secs(5);

/// Plays bot number `index`. The error is why it never got in.
pub(super) async fn play<B: Bot>(
    index: usize,
    options: Options,
    crowd: Arc<Crowd>,
    mut phase: watch::Receiver<Phase>,
) -> Result<Tally, Error> {
    let mut is_queued = false;
    let note_queued = || {
        crowd.queued.fetch_add((!std::mem::replace(&mut is_queued, true)).into(), Relaxed);
    };
    let entered = tokio::select! {
        client = enter(LOGIN_SPACING * index as u32, options.clone(), note_queued) => client,
        () = leaving(&mut phase) => Err(Error::Unreachable("the run ended before the login".into())),
    };
    crowd.queued.fetch_sub(is_queued.into(), Relaxed);
    let client = entered?;
    crowd.joined.fetch_add(1, Relaxed);
    let mut player = Player::<B>::new(index, client, options, crowd);
    let played = player.play(&mut phase).await;
    *lock(&player.crowd.places[index]) = None;
    let measured = player.tally();
    let ending = match played {
        Ok(patience) => leave(&mut player.client, patience).await,
        Err(error) => Err(error),
    };
    if let Err(error) = &ending {
        tracing::debug!("bot {index} was dropped: {error}");
    }
    let Stats { inputs_sent, inputs_committed, resumes, moves, .. } = player.stats();
    Ok(Tally {
        dropped: player.was_dropped || ending.is_err(),
        resumes,
        moves,
        inputs_sent,
        inputs_committed,
        ..measured
    })
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Player<B> {
    index: usize,
    bot: B,
    client: Client,
    options: Options,
    /// It has asked to log out and in, and is not in again yet.
    logging_out: bool,
    /// The world has ended one of its logins.
    was_dropped: bool,
    /// The counts of its earlier logins.
    earlier: Stats,
    crowd: Arc<Crowd>,
    route: Route,
    random: Random,
    updates: u32,
    /// The counts when measuring began.
    baseline: Stats,
    /// The sum of the view's sizes since then, and how many went into it.
    views: (u64, u64),
    stalls: Stalls,
}

impl<B: Bot> Player<B> {
    fn new(index: usize, client: Client, options: Options, crowd: Arc<Crowd>) -> Self {
        let seed = 2 * index as u64;
        Self {
            index,
            bot: B::default(),
            baseline: client.stats(),
            client,
            options,
            logging_out: false,
            was_dropped: false,
            earlier: Stats::default(),
            route: Route::new(crowd.pattern, seed),
            random: Random::new(seed + 1),
            crowd,
            // Bots take their turns in different ticks.
            updates: index as u32,
            views: (0, 0),
            stalls: Stalls::default(),
        }
    }

    /// Plays until it is time to leave, and returns the patience for that.
    async fn play(&mut self, phase: &mut watch::Receiver<Phase>) -> Result<Duration, Error> {
        loop {
            let current = *phase.borrow_and_update();
            if let Phase::Leaving(patience) = current {
                return Ok(patience);
            }
            self.client.reset_longest_gap();
            (self.earlier.longest_gap, self.stalls.longest) = Default::default();
            (self.baseline, self.views) = (self.stats(), (0, 0));
            tokio::select! {
                error = self.follow() => return Err(error),
                changed = phase.changed() => if changed.is_err() {
                    return Ok(Duration::ZERO);
                },
            }
        }
    }

    async fn follow(&mut self) -> Error {
        loop {
            if self.logging_out
                && let Err(error) = self.log_out_and_in().await
            {
                return error;
            }
            match self.client.next().await {
                Ok(Event::Tick(_)) => self.handle_update(),
                Ok(Event::Expired { .. }) => self.was_dropped = true,
                Ok(_) => {}
                Err(error) => return error,
            }
        }
    }

    /// If it is cancelled, it can start again from the top.
    async fn log_out_and_in(&mut self) -> Result<(), Error> {
        if self.client.session().ended().is_none() {
            leave(&mut self.client, ENTRY_TIMEOUT).await?;
        }
        let (stats, options) = (self.stats(), self.options.clone());
        self.client = enter(Duration::ZERO, options, || {}).await?;
        (self.earlier, self.logging_out) = (stats, false);
        self.stalls.note_logout();
        Ok(())
    }

    /// Over all its logins.
    fn stats(&self) -> Stats {
        let (mut sum, earlier) = (self.client.stats(), self.earlier);
        sum.payload_bytes += earlier.payload_bytes;
        sum.updates += earlier.updates;
        sum.resumes += earlier.resumes;
        sum.moves += earlier.moves;
        sum.inputs_sent += earlier.inputs_sent;
        sum.inputs_committed += earlier.inputs_committed;
        sum.longest_gap = sum.longest_gap.max(earlier.longest_gap);
        sum
    }

    fn handle_update(&mut self) {
        let session = self.client.session();
        self.views = (self.views.0 + session.view().len() as u64, self.views.1 + 1);
        self.updates = self.updates.wrapping_add(1);
        let Some(rules) = session.rules() else { return };
        let Some(Position { x, y, z }) = session.me().map(|me| me.position()) else { return };
        let pos = Pos { layer: session.view().layer(), x, y, z };
        self.stalls.note_update(Instant::now(), session.view().tick(), pos, rules.max_step);
        if !self.updates.is_multiple_of((rules.tick_rate / TURNS_PER_SECOND).max(1)) {
            return;
        }
        let ground = *self.crowd.ground.get_or_init(|| Ground {
            width: rules.width as i32,
            height: rules.height as i32,
            view_radius: rules.view_radius as i32,
        });
        *lock(&self.crowd.places[self.index]) = Some(pos);
        let goal = self.route.goal(pos, ground, *lock(&self.crowd.march));
        let pattern = self.crowd.pattern;
        let Self { bot, client, random, logging_out, .. } = self;
        bot.play(&mut Turn { client, random, pos, goal, pattern, logging_out });
    }

    fn tally(&self) -> Tally {
        let stats = self.stats();
        Tally {
            has_datagrams: self.client.session().has_datagrams(),
            longest_gap: stats.longest_gap,
            longest_stall: self.stalls.longest,
            in_view: self.views.0 as f64 / self.views.1.max(1) as f64,
            updates: stats.updates - self.baseline.updates,
            bytes: stats.payload_bytes - self.baseline.payload_bytes,
            ..Tally::default()
        }
    }
}

async fn leaving(phase: &mut watch::Receiver<Phase>) {
    // An error means that the run itself is gone, which is as good a reason to leave.
    let _ = phase.wait_for(|phase| matches!(phase, Phase::Leaving(_))).await;
}

/// Logs in, and waits until the bot sees its entity.
async fn enter(
    delay: Duration,
    options: Options,
    mut note_queued: impl FnMut(),
) -> Result<Client, Error> {
    sleep(delay).await;
    let mut client = Client::start(options)?;
    loop {
        match client.next().await? {
            Event::Queued { .. } => note_queued(),
            Event::Joined => break,
            _ => {}
        }
    }
    let appearing = async {
        while client.session().me().is_none() {
            client.next().await?;
        }
        Ok(())
    };
    let late = "the login succeeded, but the world did not show the player: is a zone running?";
    timeout(ENTRY_TIMEOUT, appearing).await.unwrap_or(Err(Error::Unreachable(late.into())))?;
    Ok(client)
}

/// Fails if the login was lost. A world that is merely slow shows as inputs that did not commit.
async fn leave(client: &mut Client, patience: Duration) -> Result<(), Error> {
    let committing = async {
        while client.session().pending_inputs() > 0 {
            if let Event::Expired { .. } = client.next().await? {
                return Err(Error::Unreachable("its login ended before its logout".into()));
            }
        }
        Ok(())
    };
    timeout(patience, committing).await.unwrap_or(Ok(()))?;
    match timeout(LOGOUT_TIMEOUT, client.logout()).await {
        Ok(result) => result,
        Err(_) if client.session().is_connected() => Ok(()),
        Err(_) => Err(Error::Unreachable("it had not resumed when the run ended".into())),
    }
}
