//! The support desk: `admin list`, `export`, `put`, `erase`, `send` and `retry`.

use std::{
    fs::File,
    io::{self, IsTerminal, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use clap::{ArgGroup, Args, value_parser};
use gamegrid_coordinator::{AdminClient, Entity, printable, render_keys};
use gamegrid_proto::admin::v1::{
    ExportRequest, KeySummary, ListKeysRequest, Position, PutRequest, PutResponse, SendResponse,
};
use gamegrid_world::Key;
use serde_json::{Value, json};

use super::output::{Lines, Progress};
use crate::cli::failure::Failure;

/// What a command prints: with `--json`, and without.
pub(super) type Answer = (Value, String);

#[derive(Args)]
pub(crate) struct List {
    /// Only keys that start with this
    #[arg(long, value_name = "P", default_value = "", hide_default_value = true)]
    prefix: String,
    /// Only keys with this status
    #[arg(long, value_name = "S")]
    #[arg(value_parser = ["live", "parked", "teleporting", "set-aside", "stateless"])]
    status: Option<String>,
    /// Only those whose name or key holds this text, in any case
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// Only players who have been away for this long, such as 30d, and are not banned
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    away: Option<Duration>,
    /// Go on from the last key of an earlier page
    #[arg(long, value_name = "KEY")]
    after: Option<Key>,
    /// The keys in a page
    #[arg(long, value_name = "N", default_value_t = 100)]
    #[arg(value_parser = value_parser!(u32).range(1..=1_000))]
    limit: u32,
}

#[derive(Args)]
pub(crate) struct Export {
    /// Only keys that start with this
    #[arg(long, value_name = "P", default_value = "", hide_default_value = true)]
    prefix: String,
    /// Go on from the last key of an export that broke off
    #[arg(long, value_name = "KEY")]
    after: Option<Key>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("change").args(["state", "pos"]).required(true).multiple(true)))]
pub(crate) struct Put {
    /// The key
    key: Key,
    /// The `state` that `get` prints, or all that it prints. - reads standard input
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Where it goes [default layer: 0]
    #[arg(long, value_name = "X,Y[,LAYER]", value_parser = parse_pos, allow_hyphen_values = true)]
    pos: Option<Position>,
    /// Change nothing unless its state is still that of this tick, as `get` printed it
    #[arg(long, value_name = "T")]
    if_tick: Option<u64>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("whom").args(["key", "guests_away"]).required(true)))]
pub(crate) struct Erase {
    /// The key
    key: Option<Key>,
    /// Erase all guests who have been away for this long, such as 30d, and are not banned
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    guests_away: Option<Duration>,
    /// Do not ask before erasing guests
    #[arg(long)]
    yes: bool,
}

#[derive(Args)]
pub(crate) struct SendText {
    /// The key
    key: Key,
    /// The text
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// How long to wait for the entity to read it and answer
    #[arg(long, value_name = "TIME", default_value = "3s")]
    #[arg(value_parser = humantime::parse_duration)]
    wait: Duration,
}

#[derive(Args)]
#[command(group(ArgGroup::new("what").args(["ids", "all"]).required(true)))]
pub(crate) struct Retry {
    /// As `failures` lists them
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// All that `failures` lists
    #[arg(long)]
    all: bool,
    /// With --all, only those whose reason holds this text
    #[arg(long, value_name = "TEXT", conflicts_with = "ids")]
    reason: Option<String>,
    /// Leave out the letter on which an entity failed. It becomes undeliverable
    #[arg(long)]
    without_letter: bool,
}

const GUESTS: &str = "guest:";
/// The guests that one transaction erases.
const GUESTS_AT_ONCE: u32 = 100;
const MAX_STATE_FILE_BYTES: u64 = 16 << 20;

pub(super) async fn list(client: &AdminClient, flags: List) -> Result<Answer, Failure> {
    let List { prefix, status, name, away, after, limit } = flags;
    let (page, away_millis) = (after.map(|key| key.to_string()), away.map(millis));
    let request = ListKeysRequest { prefix, status, page, limit, name, away_millis };
    let (keys, next_page) = full_page(client, request).await?;
    let text = render_keys(&keys, next_page.as_deref());
    Ok((json!({ "keys": keys, "next_page": next_page }), text))
}

/// Prints as it goes, a page at a time.
pub(super) async fn export(client: &AdminClient, flags: Export) -> Result<(), Failure> {
    let page = flags.after.map(|key| key.to_string());
    let mut request = ExportRequest { prefix: flags.prefix, page };
    let (mut out, mut progress) = (Lines::new(), Progress::new());
    loop {
        let page = client.export(request.clone()).await.map_err(|error| {
            let after = request.page.as_ref().map(|key| format!("go on with --after {key:?}"));
            Failure::new(error, after.unwrap_or("`admin status` shows the world's state".into()))
        })?;
        let mut lines = page.entities.into_iter().map(|it| entity_json(it).to_string());
        let flow = lines.try_for_each(|line| out.write(&line));
        out.flush()?;
        progress.tell(|| format!("exported {} so far", out.count));
        request.page = page.next_page;
        if flow.is_break() || request.page.is_none() {
            tracing::info!("exported {} keys in all", out.count);
            return Ok(());
        }
    }
}

pub(super) fn entity_json(entity: Entity) -> Value {
    let Entity { id, key, status, tick, pos, heading, attachment, version, state_json } = entity;
    let state = serde_json::from_str(&state_json).unwrap_or(Value::String(state_json));
    json!({
        "id": id, "key": key, "status": status, "tick": tick, "pos": pos, "heading": heading,
        "attachment": attachment, "version": version, "state": state,
    })
}

pub(super) async fn put(client: &AdminClient, flags: Put) -> Result<Answer, Failure> {
    let Put { key, state, pos, if_tick } = flags;
    let mut request = PutRequest { key: key.to_string(), pos, if_tick, ..PutRequest::default() };
    if let Some(mut state) = state.as_deref().map(read_json).transpose()? {
        let is_whole =
            ["id", "status", "tick", "version", "state"].map(|it| state.get(it).is_some());
        if is_whole == [true; 5] {
            request.version = serde_json::from_value(state["version"].take()).ok();
            // Another key's line is a template, and a mistyped key must not come of it.
            let is_own = state["key"] == key.as_str();
            if !is_own {
                tracing::warn!("the file is of {}, whose state is copied to {key}", state["key"]);
            }
            request.pos_if_new =
                serde_json::from_value(state["pos"].take()).ok().filter(|_| is_own);
            state = state["state"].take();
        }
        request.state_json = Some(state.to_string());
    }
    let PutResponse { tick, status, is_new } = client.put(request).await.map_err(declined)?;
    let text = match tick {
        None => format!("the change waits in the mailbox of {key}, until its entity next steps"),
        Some(_) if is_new => format!("{key} had no entity, and has a new one"),
        Some(_) if status == "set-aside" => {
            format!("{key} is changed, and stays set aside until `admin retry`")
        }
        Some(tick) => format!("{key} is changed by tick {tick}"),
    };
    let applied = tick.is_some();
    Ok((
        json!({ "key": key, "applied": applied, "tick": tick, "status": status, "created": is_new }),
        text,
    ))
}

pub(super) async fn erase(client: &AdminClient, flags: Erase) -> Result<Answer, Failure> {
    let Some(key) = flags.key else {
        let count =
            erase_guests(client, flags.guests_away.unwrap_or(Duration::MAX), flags.yes).await?;
        return Ok((json!({ "erased": count }), format!("guests erased: {count}")));
    };
    let is_done = client.erase(key.as_str()).await.map_err(declined)?;
    let text = match is_done {
        true => format!("{key} is erased, and leaves the journal with the retention time"),
        false => {
            format!("the login of {key} has ended, and it is erased when its entity next steps")
        }
    };
    Ok((json!({ "key": key, "erased": u8::from(is_done) }), text))
}

pub(super) async fn send(client: &AdminClient, flags: SendText) -> Result<Answer, Failure> {
    let SendText { key, text, wait } = flags;
    let sent = client.ask_entity(key.as_str(), &text, wait).await.map_err(declined)?;
    let SendResponse { is_new, outcome, answer, refusal } = sent;
    let mut lines = Vec::new();
    if is_new && refusal.is_none() {
        lines.push(format!(
            "{key} had no entity, so this creates a new character. If the key is mistyped, \
             `admin erase` removes it"
        ));
    }
    match (&answer, &refusal, outcome.as_str()) {
        (Some(answer), ..) => lines.extend(answer.lines().map(String::from)),
        (_, Some(why), _) => lines.push(format!("the text is undeliverable to {key}: {why}")),
        (.., "read") => lines.push(format!("{key} has read the text, and gave no answer")),
        (.., "set-aside") => lines.push(format!("{key} is set aside: see `admin failures`")),
        _ => lines.push(format!("the text is in the mailbox of {key}")),
    }
    let json = json!({
        "key": key, "created": is_new && refusal.is_none(), "outcome": outcome, "answer": answer,
        "refusal": refusal,
    });
    Ok((json, printable(&lines)))
}

/// One that fails does not keep the others from being tried.
pub(super) async fn retry(client: &AdminClient, flags: Retry) -> Result<Answer, Failure> {
    let Retry { mut ids, all, reason, without_letter } = flags;
    if let [id] = &ids[..] {
        client.retry_with(id, without_letter).await.map_err(declined)?;
        return Ok((json!({ "id": id, "ids": ids }), format!("{id} is on its way back")));
    } else if all {
        ids = failures(client, &reason.unwrap_or_default()).await?;
    }
    let (mut failed, mut progress) = (0, Progress::new());
    for (count, id) in ids.iter().enumerate() {
        progress.tell(|| format!("tried {count} of {}", ids.len()));
        match client.part(id).retry_with(id, without_letter).await {
            Err(gamegrid_coordinator::AdminError::Declined(why)) => {
                tracing::warn!("{id} is not retried: {}", why.lines().next().unwrap_or_default());
                failed += 1;
            }
            result => result?,
        }
    }
    if failed > 0 {
        let cause = format!("{failed} of {} could not be retried, and the others were", ids.len());
        return Err(Failure::new(cause, "`admin failures` lists what is left"));
    }
    Ok((json!({ "ids": ids }), format!("on their way back: {}", ids.len())))
}

/// All are listed before any is retried, as what fails again is listed again.
async fn failures(client: &AdminClient, reason: &str) -> Result<Vec<String>, Failure> {
    let (mut ids, mut page) = (Vec::new(), None);
    loop {
        let found = client.failures(page).await.map_err(declined)?;
        let entities = found.set_aside.into_iter().map(|it| (it.id, it.reason));
        // The note of a damaged row holds no letter.
        let letters = found.undeliverable.into_iter().filter(|it| it.contents != "null");
        let all = entities.chain(letters.map(|it| (it.id, it.reason)));
        ids.extend(all.filter(|it| it.1.contains(reason)).map(|it| it.0));
        page = found.next_page;
        if page.is_none() {
            return Ok(ids);
        }
    }
}

async fn erase_guests(client: &AdminClient, away: Duration, yes: bool) -> Result<u64, Failure> {
    let guests = |limit, page| ListKeysRequest {
        prefix: GUESTS.into(),
        away_millis: Some(millis(away)),
        limit,
        page,
        ..ListKeysRequest::default()
    };
    if !yes {
        let (mut count, mut page) = (0, Some(None));
        while let Some(after) = page {
            let found = client.keys(guests(1_000, after)).await.map_err(declined)?;
            (count, page) = (count + found.keys.len(), found.next_page.map(Some));
        }
        if count == 0 {
            return Ok(0);
        }
        confirm(&format!(
            "guests who have been away for {}: {count}",
            humantime::format_duration(away)
        ))?;
    }
    let (mut count, mut progress, mut page) = (0, Progress::new(), Some(None));
    while let Some(after) = page {
        let (keys, next) = full_page(client, guests(GUESTS_AT_ONCE, after)).await?;
        let keys: Vec<_> = keys.into_iter().map(|it| it.key).collect();
        if !keys.is_empty() {
            let part = client.part(&keys.concat());
            count += part.erase_away(keys, millis(away)).await.map_err(declined)?;
            progress.tell(|| format!("erased {count} so far"));
        }
        page = next.map(Some);
    }
    Ok(count)
}

fn confirm(what: &str) -> Result<(), Failure> {
    let mut reply = String::new();
    if io::stdin().is_terminal() {
        write!(io::stderr(), "{what}\nErase them for good? [y/N] ")?;
        io::stdin().read_line(&mut reply)?;
    }
    let is_yes = matches!(reply.trim().to_lowercase().as_str(), "y" | "yes");
    let help =
        "answer y, or give --yes. `admin list --prefix guest: --away TIME` shows who they are";
    is_yes.then_some(()).ok_or_else(|| Failure::new(format!("nothing is erased; {what}"), help))
}

/// Asks until the page is full, or is the last.
async fn full_page(
    client: &AdminClient,
    mut request: ListKeysRequest,
) -> Result<(Vec<KeySummary>, Option<String>), Failure> {
    let mut keys = Vec::new();
    loop {
        let page = client.keys(request.clone()).await.map_err(declined)?;
        request.limit = request.limit.saturating_sub(page.keys.len() as u32);
        keys.extend(page.keys);
        if request.limit == 0 || page.next_page.is_none() {
            return Ok((keys, page.next_page));
        }
        request.page = page.next_page;
    }
}

/// Takes what an editor or a shell on Windows writes too: UTF-8 or UTF-16, with a byte order mark.
fn read_json(path: &Path) -> Result<Value, Failure> {
    let unusable = |cause: &dyn std::fmt::Display| {
        let help = "give --state a file with the `state` that `admin get` prints";
        Failure::usage(format!("{} cannot be read as JSON: {cause}", path.display()), help)
    };
    let mut text = String::new();
    let mut read = |source: &mut dyn Read| {
        let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
        let decoder = decoder.utf8_passthru(true).strip_bom(true);
        decoder.build(source.take(MAX_STATE_FILE_BYTES)).read_to_string(&mut text)
    };
    let read = match path.to_str() {
        Some("-") => read(&mut io::stdin()),
        _ => File::open(path).and_then(|mut file| read(&mut file)),
    };
    read.map_err(|error| unusable(&error))?;
    serde_json::from_str(&text).map_err(|error| unusable(&error))
}

fn parse_pos(text: &str) -> Result<Position, &'static str> {
    let parts: Vec<_> = text.split(',').map(str::trim).collect();
    let parse = || match parts[..] {
        [x, y, ref layer @ ..] if layer.len() <= 1 => {
            let layer = layer.first().map_or(Ok(0), |layer| layer.parse()).ok()?;
            Some(Position { x: x.parse().ok()?, y: y.parse().ok()?, layer, z: 0 })
        }
        _ => None,
    };
    parse().ok_or("it must be whole numbers, as X,Y or X,Y,LAYER")
}

pub(super) fn millis(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}

pub(super) fn declined(error: gamegrid_coordinator::AdminError) -> Failure {
    Failure::or_help(error, "`admin status` shows the nodes and the state")
}
