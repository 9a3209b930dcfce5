//! Players behind the lossy path, and a witness on the clear one, all on one clock.

use std::{collections::BTreeMap, f64::consts::TAU, ops::Range, time::Duration};

use anyhow::{Result, ensure};
use gamegrid_client::{Client, Credential, EntityId, Event, Options, Position};
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Barrier, OnceCell},
    task::JoinSet,
    time::{Instant, sleep_until},
};

use crate::path::{CLEAR, LOSS_PERCENTS, address};

/// The median and the 99th percentile of each, in milliseconds.
#[derive(Serialize, Deserialize)]
pub struct Figures {
    pub has_datagrams: bool,
    pub loss_percent: u8,
    /// Since the last tick for which a client had the true position of another player.
    pub age: [f64; 2],
    /// From sending an input to the tick that applied it, and until its sender saw that.
    pub input_delay: [f64; 2],
    pub input_echo: [f64; 2],
    pub resumes: u64,
}

#[derive(Default)]
struct Record {
    updates: Vec<Update>,
    /// When each input was sent, by its number.
    inputs: BTreeMap<u64, Instant>,
    resumes: u64,
}

struct Update {
    at: Instant,
    tick: u64,
    applied: u64,
    others: BTreeMap<EntityId, Position>,
}

const PLAYERS_PER_ARM: usize = 8;
const PLAYERS: usize = 2 * LOSS_PERCENTS.len() * PLAYERS_PER_ARM;
const TURN_MILLIS: Range<u64> = 50..150;
const FRAME: Duration = Duration::from_millis(7);
/// Before and after the time that counts, so that what is late at its edges is in it.
const MARGIN: Duration = Duration::from_secs(4);
/// Two clients can each be a centimetre off.
const TOLERANCE: u32 = 2;

static ALL_IN: std::sync::LazyLock<Barrier> =
    std::sync::LazyLock::new(|| Barrier::new(PLAYERS + 1));
static START: OnceCell<Instant> = OnceCell::const_new();

pub async fn run(port: u16, time: Duration) -> Result<Vec<Figures>> {
    let witness = tokio::spawn(play(CLEAR, port, false, time));
    let mut arms = Vec::new();
    for has_datagrams in [false, true] {
        for loss in LOSS_PERCENTS {
            let players = (0..PLAYERS_PER_ARM).map(|_| play(loss, port, has_datagrams, time));
            arms.push((has_datagrams, loss, players.collect::<JoinSet<_>>()));
        }
    }
    let truth = witness.await??;
    let truth: BTreeMap<_, _> = truth.updates.iter().map(|update| (update.tick, update)).collect();
    let start = *START.get().expect("the witness has played") + MARGIN;
    let mut figures = Vec::new();
    for (has_datagrams, loss_percent, players) in arms {
        let records = players.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
        let ages = records.iter().flat_map(|it| it.ages(&truth, start..start + time));
        let inputs = records.iter().flat_map(|it| it.input_delays(&truth, start..start + time));
        let (delays, echoes) = inputs.unzip();
        figures.push(Figures {
            has_datagrams,
            loss_percent,
            age: percentiles(ages.collect())?,
            input_delay: percentiles(delays)?,
            input_echo: percentiles(echoes)?,
            resumes: records.iter().map(|it| it.resumes).sum(),
        });
    }
    Ok(figures)
}

async fn play(host: u8, port: u16, has_datagrams: bool, time: Duration) -> Result<Record> {
    let mut options =
        Options::new([format!("ws://{}:{port}", address(host))], Credential::Guest(String::new()));
    (options.webtransport, options.entity_events) = (has_datagrams, false);
    let mut client = Client::connect(options).await?;
    while client.session().me().is_none() || client.session().has_datagrams() != has_datagrams {
        client.next().await?;
    }
    let mut waiting = std::pin::pin!(ALL_IN.wait());
    loop {
        tokio::select! {
            _ = &mut waiting => break,
            event = client.next() => drop(event?),
        }
    }
    let start = *START.get_or_init(async || Instant::now()).await;
    let (mut record, mut turn_at, resumes) = (Record::default(), start, client.stats().resumes);
    while turn_at < start + time + 2 * MARGIN {
        tokio::select! {
            event = client.next() => if let Event::Tick(tick) = event? {
                let (session, at) = (client.session(), Instant::now());
                let others = session.view().entities().filter(|it| Some(it.id()) != session.entity_id());
                let others = others.map(|it| (it.id(), it.position())).collect();
                record.updates.push(Update { at, tick, applied: session.applied_input(), others });
            },
            () = sleep_until(turn_at) => {
                turn_at += Duration::from_millis(fastrand::u64(TURN_MILLIS));
                let (y, x) = (fastrand::f64() * TAU).sin_cos();
                let seq = client.input([x, y].map(|it| (it * 127.0) as i8 as u8).to_vec())?;
                record.inputs.insert(seq, Instant::now());
            }
        }
    }
    record.resumes = client.stats().resumes - resumes;
    Ok(record)
}

/// By tick. The witness gets each as soon as the gateway sends it.
type Truth<'a> = BTreeMap<u64, &'a Update>;

impl Record {
    /// In each frame, of each other player.
    fn ages(&self, truth: &Truth<'_>, time: Range<Instant>) -> Vec<Duration> {
        let (mut ages, mut right_at) = (Vec::new(), BTreeMap::new());
        let mut updates = self.updates.iter().peekable();
        let frames = (0..).map(|frame| time.start + FRAME * frame);
        for frame in frames.take_while(|frame| *frame < time.end) {
            while let Some(update) = updates.next_if(|update| update.at <= frame) {
                let Some(truth) = truth.get(&update.tick) else { continue };
                for (id, seen) in &update.others {
                    let is_it = |it: &Position| {
                        it.x.abs_diff(seen.x).max(it.y.abs_diff(seen.y)) <= TOLERANCE
                    };
                    if truth.others.get(id).is_some_and(is_it) {
                        right_at.insert(*id, truth.at);
                    }
                }
            }
            ages.extend(right_at.values().map(|at| frame - *at));
        }
        ages
    }

    /// A lost update makes the first look longer than it was, and never shorter.
    fn input_delays(&self, truth: &Truth<'_>, time: Range<Instant>) -> Vec<(Duration, Duration)> {
        let delays =
            self.inputs.iter().filter(|(_, sent)| time.contains(sent)).map(|(&seq, &sent)| {
                let shown = self.updates.iter().find(|update| update.applied >= seq);
                let tick = shown.and_then(|shown| Some(truth.range(shown.tick..).next()?.1.at));
                let never = time.end + MARGIN;
                (tick.unwrap_or(never) - sent, shown.map_or(never, |shown| shown.at) - sent)
            });
        delays.collect()
    }
}

fn percentiles(mut times: Vec<Duration>) -> Result<[f64; 2]> {
    ensure!(times.len() >= 100, "only {} samples were taken", times.len());
    times.sort_unstable();
    Ok([50, 99].map(|percent| times[times.len() * percent / 100].as_secs_f64() * 1e3))
}
