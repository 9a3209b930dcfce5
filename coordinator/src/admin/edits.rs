//! `admin put` and `admin erase`, and the wait for an entity to read an operator's letter.

use std::time::Duration;

use gamegrid_link::unix_ms;
use gamegrid_proto::admin::v1::{EraseResponse, Position, PutRequest, PutResponse};
use gamegrid_store::{Command, KeyInfo, KeyStatus, LetterStatus, Outcome, Replacement, RequestId};
use gamegrid_world::{
    Key, Pos, RulesExt, Stored, Tick,
    edit::{Base, Edit, Editor},
    sites::NEW_INSTANCE,
};
use tokio::time::{Instant, sleep};
use tonic::Status;

use super::{
    access::{Access, parse_key},
    commands::{apply, receipt, request_id},
    entities::status_name,
};
use crate::machine::WorldState;

/// The longest that a call waits for ticks.
pub(super) const TICK_PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(25);

pub(super) async fn put(access: &Access, request: PutRequest) -> Result<PutResponse, Status> {
    let words = PutRequest { request_id: String::new(), ..request.clone() };
    let words = serde_json::to_string(&words).unwrap_or_default();
    let (id, key) = (request_id(&request.request_id, &["put", &words])?, parse_key(&request.key)?);
    // What the request says of the entity need not hold once it has applied.
    let (outcome, before) = match receipt(access, id).await? {
        Some(receipt) => (receipt.outcome, None),
        None => {
            // So that no tick which `admin get` has printed gets another state afterwards.
            let shown = access.store(|store| store.overview()).await?.released;
            await_tick(access, shown + 1).await?;
            let before = access.key(&key).await?;
            let command = draft(access, &key, before.as_ref(), &request).await?;
            (apply(access, id, |_| Ok(command)).await?, Some(before))
        }
    };
    let tick = match outcome {
        Outcome::Done { released } => Some(released),
        Outcome::Mailed { released, seq, .. } => {
            match await_letter(access, &key, seq, released, TICK_PATIENCE).await? {
                LetterStatus::Read { tick, .. } => Some(tick),
                LetterStatus::Unread(_) => None,
                LetterStatus::Refused(cause) => return Err(unchanged(&key, &cause)),
                LetterStatus::Erased => return Err(unchanged(&key, "it has been erased")),
            }
        }
        _ => return Err(unchanged(&key, "it was changed or erased meanwhile")),
    };
    let status_of = |info: Option<KeyInfo>| info.map_or(KeyStatus::Stateless, |it| it.status);
    let is_new = before.is_some_and(|before| status_of(before) == KeyStatus::Stateless);
    Ok(PutResponse { tick, status: status_name(status_of(access.key(&key).await?)), is_new })
}

pub(super) async fn erase(
    access: &Access,
    id: RequestId,
    key: Key,
) -> Result<EraseResponse, Status> {
    let outcome = apply(access, id, |machine| match machine.rules().boot_keys.contains(&key) {
        false => Ok(Command::Erase(key.clone())),
        true => Err(Status::failed_precondition(format!(
            "{:?} is a boot key, which each start creates\nhelp: take it out of the rules first",
            key.as_str()
        ))),
    });
    let is_done = match outcome.await? {
        Outcome::Declined => {
            return Err(Status::not_found(format!(
                "the key {:?} is unknown\nhelp: `admin list` finds keys by prefix or by name",
                key.as_str()
            )));
        }
        Outcome::Mailed { released, seq, .. } => {
            let letter = await_letter(access, &key, seq, released, TICK_PATIENCE).await?;
            !matches!(letter, LetterStatus::Unread(_))
        }
        _ => true,
    };
    access.store(|store| store.sweep_erased(unix_ms())).await?;
    Ok(EraseResponse { is_done })
}

/// Returns early if nothing can read the letter for now.
pub(super) async fn await_letter(
    access: &Access,
    key: &Key,
    seq: u64,
    released: Tick,
    patience: Duration,
) -> Result<LetterStatus, Status> {
    let deadline = Instant::now() + patience;
    loop {
        let asked = key.clone();
        let status = access.store(move |store| store.letter_status(&asked, seq, released)).await?;
        let waits = matches!(status, LetterStatus::Unread(it) if it != KeyStatus::SetAside);
        if !waits || !pause(access, deadline).await? {
            return Ok(status);
        }
    }
}

/// Returns whether the tick is committed.
pub(super) async fn await_tick(access: &Access, tick: Tick) -> Result<bool, Status> {
    let deadline = Instant::now() + TICK_PATIENCE;
    loop {
        let is_committed = access.store(move |it| Ok(it.overview()?.released >= tick)).await?;
        if is_committed || !pause(access, deadline).await? {
            return Ok(is_committed);
        }
    }
}

/// Waits a little, unless the time is up or no tick is about to come.
async fn pause(access: &Access, deadline: Instant) -> Result<bool, Status> {
    let may_tick =
        |it: &mut crate::Coordinator| it.state() != WorldState::Stopped && it.has_nodes();
    let waits = Instant::now() < deadline && access.lead(may_tick)?;
    if waits {
        sleep(POLL).await;
    }
    Ok(waits)
}

async fn draft(
    access: &Access,
    key: &Key,
    info: Option<&KeyInfo>,
    request: &PutRequest,
) -> Result<Command, Status> {
    let editor = access.game.editor.clone().ok_or(Status::unimplemented("it has no game"))?;
    let is_new = info.is_none_or(|info| info.status == KeyStatus::Stateless);
    let pos = request.pos.or(request.pos_if_new.filter(|_| is_new));
    if request.state_json.is_none() && pos.is_none() {
        return Err(Status::invalid_argument("nothing is to change\nhelp: give --state or --pos"));
    } else if is_new && (pos.is_none() || request.state_json.is_none()) {
        return Err(Status::not_found(format!(
            "the key {:?} has no entity\nhelp: check it with `admin list`, or create one with both \
             --state and --pos",
            key.as_str()
        )));
    }
    let (worlds, bounds) = access.lead(|it| (it.rules().version, it.rules().bounds()))?;
    let version = editor.version();
    // During an update the leader is ahead of the nodes, which could not read what it writes.
    if version > worlds {
        return Err(Status::failed_precondition(format!(
            "the world runs version {worlds}, and this coordinator has version {version}\n\
             help: wait for the update, or go back to the world's build"
        )));
    }
    let pos = pos.map(|Position { layer, x, y, z }| Pos { layer, x, y, z });
    if pos.is_some_and(|pos| !bounds.contains(pos) || pos.layer == NEW_INSTANCE) {
        return Err(Status::invalid_argument(format!(
            "the position is outside the world\nhelp: x is from 0 to {}, and y from 0 to {}",
            bounds.x1 - 1,
            bounds.y1 - 1
        )));
    }
    let then = match request.if_tick {
        Some(tick) => Some(access.state_at(key, tick).await?),
        None => None,
    };
    let (key, request) = (key.clone(), request.clone());
    let old = info.and_then(|info| info.state.clone());
    // Game code runs here, which must not hold up the leader's runtime.
    let draft = tokio::task::spawn_blocking(move || {
        let printed = old.as_ref().map_or(version, Stored::version);
        let parse = |json: &str| {
            let first = editor.parse_state(json, request.version.unwrap_or(printed));
            first.or_else(|_| editor.parse_state(json, request.version.unwrap_or(version)))
        };
        let state = request.state_json.as_deref().map(parse).transpose().map_err(|cause| {
            let help = "start from the `state` that `admin get` prints";
            Status::invalid_argument(format!(
                "the game cannot take this state: {cause}\nhelp: {help}"
            ))
        })?;
        let refused = |cause: String| unchanged(&key, &cause);
        let base = match then {
            Some((json, version)) => {
                Some(Base::Whole(editor.parse_state(&json, version).map_err(refused)?))
            }
            // A state that does not decode can only be replaced whole.
            None => request.base_json.as_deref().and_then(|it| parse(it).ok()).map(Base::Fields),
        };
        let edit = Box::new(Edit { state, pos, base });
        let replacement = replacement(&*editor, &edit, old, is_new).map_err(refused)?;
        Ok(Command::Put { key, edit, replacement })
    });
    draft.await.map_err(|error| Status::internal(error.to_string()))?
}

fn replacement(
    editor: &dyn Editor,
    edit: &Edit,
    old: Option<Stored>,
    is_new: bool,
) -> Result<Option<Replacement>, String> {
    let new = match &old {
        Some(old) => Some(editor.apply(edit, old)?),
        None if is_new && edit.base.is_some() => return Err("it has no entity any more".into()),
        None => edit.state.clone().filter(|_| is_new),
    };
    Ok(new.map(|new| Replacement { old, new }))
}

fn unchanged(key: &Key, cause: &str) -> Status {
    Status::failed_precondition(format!(
        "{:?} is left as it was: {cause}\nhelp: read it again with `admin get`",
        key.as_str()
    ))
}
