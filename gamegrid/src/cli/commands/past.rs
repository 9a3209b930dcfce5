//! `inspect`, `replay`, `export` and `restore`: the kept past of a world or of a backup.

use std::{
    ops::RangeInclusive,
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use clap::Args;
use gamegrid_coordinator::render_time;
use gamegrid_store::{
    Error, Mode, Store,
    past::{Change, Debugger, Past, Query, Restoration, Step},
    verify::verify,
};
use gamegrid_world::{Game, Key, Tick};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::{
    output::{Lines, Progress},
    roles::open_store,
};
use crate::cli::{
    content::{self, Loaded},
    failure::Failure,
    flags::Content,
    process::{print, print_json},
    values::parse_store,
};

#[derive(Args)]
pub(crate) struct Inspect {
    /// The entity's key or id
    #[arg(value_name = "KEY|ID")]
    name: Key,
    #[command(flatten)]
    moment: Moment,
    #[command(flatten)]
    source: Source,
}

#[derive(Args)]
pub(crate) struct Replay {
    /// The entity's key or id
    #[arg(value_name = "KEY|ID")]
    name: Key,
    /// The ticks from A through B. Either may be left out [default: all that are kept]
    #[arg(long, value_name = "A..B", value_parser = parse_ticks)]
    ticks: Option<RangeInclusive<Tick>>,
    /// Begin at a time, such as 2026-01-31T18:00:00Z, or so long ago, such as 5min
    #[arg(long, value_name = "TIME", value_parser = parse_time, conflicts_with = "ticks")]
    since: Option<u64>,
    /// Only the steps that change its state or its status
    #[arg(long)]
    changes: bool,
    /// Only the steps that change this field, such as bag or state.bag[2]
    #[arg(long, value_name = "PATH")]
    field: Option<String>,
    #[command(flatten)]
    source: Source,
}

#[derive(Args)]
pub(crate) struct Export {
    /// Only the keys that start with this
    #[arg(long, value_name = "P")]
    prefix: Option<String>,
    #[command(flatten)]
    moment: Moment,
    #[command(flatten)]
    source: Source,
}

#[derive(Args)]
pub(crate) struct Restore {
    /// A new folder, or the postgres:// URL of an empty database
    #[arg(long, value_name = "URL", value_parser = parse_store)]
    into: SecretString,
    #[command(flatten)]
    moment: Moment,
    #[command(flatten)]
    source: Source,
}

#[derive(Args)]
struct Moment {
    /// The tick after which to take it [default: the last committed one]
    #[arg(long, value_name = "T")]
    tick: Option<Tick>,
    /// Or a time, such as 2026-01-31T18:00:00Z, or so long ago, such as 5min
    #[arg(long, value_name = "TIME", value_parser = parse_time, conflicts_with = "tick")]
    at: Option<u64>,
}

#[derive(Args)]
struct Source {
    /// A postgres:// URL, the folder that was given to `dev --data`, or the file of a backup
    #[arg(long, value_name = "URL", default_value = "./gamegrid-data", value_parser = parse_store)]
    store: SecretString,
    /// Print each result as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    content: Content,
}

pub(crate) async fn inspect<G: Game>(flags: Inspect) -> Result<(), Failure> {
    let Opened { debugger, .. } = flags.source.open::<G>().await?;
    let inspect = || debugger.inspect(flags.name.as_str(), flags.moment.tick(&debugger)?);
    let entity = json!(block_in_place(inspect).map_err(unusable)?);
    if flags.source.json { print_json(&entity) } else { print(format_args!("{entity:#}")) }
}

pub(crate) async fn replay<G: Game>(flags: Replay) -> Result<(), Failure> {
    let Opened { debugger, .. } = flags.source.open::<G>().await?;
    let kept = block_in_place(|| debugger.kept()).map_err(unusable)?;
    let since = match flags.since.map(|unix_ms| block_in_place(|| debugger.tick_at(unix_ms))) {
        Some(Err(Error::Refused { .. })) => {
            tracing::warn!("the store keeps less than that, so this begins at tick {}", kept.first);
            kept.first
        }
        since => since.transpose().map_err(unusable)?.unwrap_or(kept.first),
    };
    let (mut first, last) = flags.ticks.unwrap_or(since..=Tick::MAX).into_inner();
    if (1..kept.first).contains(&first) || (kept.last + 1..Tick::MAX).contains(&last) {
        tracing::warn!("the store keeps only the ticks {}..{}", kept.first, kept.last);
    }
    // A running world would never let it end.
    let last = if first <= kept.last { last.min(kept.last) } else { last };
    let (mut lines, mut progress) = (Lines::new(), Progress::new());
    loop {
        let (only_changes, field) = (flags.changes, flags.field.clone());
        let query = Query { only_changes, field, ..Query::new(first..=last) };
        let page =
            block_in_place(|| debugger.replay(flags.name.as_str(), &query)).map_err(unusable)?;
        let line = |step| if flags.source.json { json!(step).to_string() } else { render(step) };
        let _ = page.steps.iter().try_for_each(|step| lines.write(&line(step)));
        lines.flush()?;
        match page.next.filter(|_| lines.error.is_none()) {
            Some(next) => first = next,
            None => break,
        }
        progress.tell(|| format!("replayed to tick {first} of {last}"));
    }
    if lines.count == 0 {
        let name = flags.name.as_str();
        tracing::warn!(
            "{name:?} has no such step in those ticks: `inspect` shows whether it exists, and its fields"
        );
    }
    Ok(())
}

pub(crate) async fn export<G: Game>(flags: Export) -> Result<(), Failure> {
    let Opened { debugger, .. } = flags.source.open::<G>().await?;
    let (mut lines, mut progress) = (Lines::new(), Progress::new());
    let exported = block_in_place(|| {
        let (prefix, tick) = (flags.prefix.unwrap_or_default(), flags.moment.tick(&debugger)?);
        debugger.export(&prefix, tick, &mut |entity| {
            progress.tell(|| format!("exported {} keys", lines.count));
            lines.write(&json!(entity).to_string())
        })
    });
    lines.flush()?;
    exported.map_err(unusable)?;
    tracing::info!("exported {} keys", lines.count);
    Ok(())
}

pub(crate) async fn restore<G: Game>(flags: Restore) -> Result<(), Failure> {
    let Opened { store, game, debugger } = flags.source.open::<G>().await?;
    let mut progress = Progress::new();
    let (tick, verdict) = block_in_place(|| {
        let tick =
            flags.moment.tick(&debugger)?.map_or_else(|| debugger.kept().map(|it| it.last), Ok)?;
        let restoration = Restoration::prepare(&*store, &game.model, &game.build, tick)?;
        let target = gamegrid_store::open(flags.into.expose_secret(), Mode::Exclusive)?;
        let mut progress = |keys| progress.tell(|| format!("restored {keys} keys"));
        restoration.write(&*target, gamegrid_link::unix_ms(), &mut progress)?;
        Ok((tick, verify(&*target, game.model.clone(), &mut |_, _| {})?))
    })
    .map_err(|error: Error| {
        Failure::or_help(error, "check --store and --into, and that they are up")
    })?;
    if let Some(mismatch) = &verdict.first_mismatch {
        return Err(Failure::new(
            format!("the world is restored to tick {tick}, and fails `verify` at {mismatch}"),
            "`verify` the original. A row that was damaged there is damaged here too",
        ));
    }
    if flags.source.json {
        return print_json(&json!({ "tick": tick, "audited": verdict.audited }));
    }
    print(format_args!(
        "The world is restored as it was after tick {tick}, and passes `verify`. It is stopped, and \
         goes on once `dev` or a cluster opens it.\n{}",
        verdict.coverage()
    ))
}

struct Opened<G: Game> {
    store: Arc<dyn Store>,
    game: Loaded<G>,
    debugger: Debugger<G>,
}

impl Source {
    async fn open<G: Game>(&self) -> Result<Opened<G>, Failure> {
        let assets = content::read(&self.content)?;
        let store = open_store(&self.store, Mode::ReadOnly).await.map_err(unusable)?;
        let game = content::load::<G>(assets)?;
        let (stored, ours) = (block_in_place(|| store.overview()), &game.build.rules.name);
        let theirs = stored.map_err(unusable)?.build.map(|build| build.rules.name);
        if let Some(theirs) = theirs.filter(|theirs| theirs != ours) {
            let cause = format!("the store holds a world of {theirs:?}, and this game is {ours:?}");
            return Err(Failure::new(cause, "use that game's executable, or another --store"));
        }
        Ok(Opened { debugger: Debugger::new(store.clone(), game.model.clone()), store, game })
    }
}

impl Moment {
    fn tick(&self, past: &dyn Past) -> Result<Option<Tick>, Error> {
        self.at.map_or(Ok(self.tick), |unix_ms| past.tick_at(unix_ms).map(Some))
    }
}

fn unusable(error: Error) -> Failure {
    Failure::or_help(error, "check --store, and that it is up")
}

/// The tick, its time, `<` before each event, the changes, and `>` before each thing that was sent.
fn render(Step { tick, unix_ms, events, changes, sent, .. }: &Step) -> String {
    let item = |sign: char, item: &Value| {
        let fields = item.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let words = fields.map(|(name, value)| match value.as_str() {
            Some(text) if name == "type" => text.into(),
            _ => format!("{name}={value}"),
        });
        format!("{sign} {}", words.collect::<Vec<_>>().join(" "))
    };
    let change = |Change { field, from, to }: &Change| {
        let [from, to] =
            [from, to].map(|it| it.as_ref().map_or("nothing".into(), Value::to_string));
        format!("{field}: {from} -> {to}")
    };
    let mut parts = vec![tick.to_string(), render_time(*unix_ms)];
    parts.extend(events.iter().map(|it| item('<', it)));
    parts.extend(changes.iter().map(change));
    parts.extend(sent.iter().map(|it| item('>', it)));
    // Texts come from players, and must not steer the terminal.
    parts.join("  ").replace(char::is_control, "\u{fffd}")
}

fn parse_ticks(text: &str) -> Result<RangeInclusive<Tick>, &'static str> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let parse = |text: &str, open| if text.is_empty() { Some(open) } else { text.parse().ok() };
    let ticks = parse(first, 0).zip(parse(last.trim_start_matches('='), Tick::MAX));
    let ticks = ticks.map(|(first, last)| first..=last).filter(|ticks| !ticks.is_empty());
    ticks.ok_or("write the first and the last tick, as 1200..1300")
}

/// In milliseconds since 1970.
fn parse_time(text: &str) -> Result<u64, &'static str> {
    let ago = || SystemTime::now().checked_sub(humantime::parse_duration(text).ok()?);
    let time = humantime::parse_rfc3339(text).ok().or_else(ago);
    let time =
        time.ok_or("write a time in UTC, as 2026-01-31T18:00:00Z, or how long ago, as 5min")?;
    if time > SystemTime::now() + Duration::from_secs(60) {
        return Err("that time is still to come. It is read as UTC");
    }
    Ok(time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64)
}
