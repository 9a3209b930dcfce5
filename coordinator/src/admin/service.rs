//! `gamegrid.admin.v1`, served from the machine and the store.

use std::{sync::Arc, time::Duration};

use gamegrid_link::unix_ms;
use gamegrid_proto::admin::v1::{
    BanRequest, BanResponse, DiscardRequest, DiscardResponse, DrainRequest, DrainResponse,
    EraseAwayRequest, EraseAwayResponse, EraseRequest, EraseResponse, ExportRequest,
    ExportResponse, GetEntityRequest, GetEntityResponse, KickRequest, KickResponse,
    ListBansRequest, ListBansResponse, ListFailuresRequest, ListFailuresResponse, ListKeysRequest,
    ListKeysResponse, ListValuesRequest, ListValuesResponse, PublishRequest, PublishResponse,
    PutRequest, PutResponse, RetryRequest, RetryResponse, SendRequest, SendResponse,
    SetValueRequest, SetValueResponse, StartRequest, StartResponse, StatusRequest, StatusResponse,
    StopRequest, StopResponse, UnbanRequest, UnbanResponse, WorldValue,
    admin_service_server::AdminService,
};
use gamegrid_store::{Command, KeyStatus, LetterStatus, MAX_PAGE, Outcome};
use gamegrid_world::{
    entity::MAX_VALUE_BYTES, globals::revision_delay, login::MAX_REASON_BYTES, view::MAX_NAME_BYTES,
};
use tonic::{Request, Response, Status};

use super::{
    access::{Access, parse_key},
    bans,
    commands::{apply, receipt, request_id, until_done},
    edits,
    failures::{self, FailureId},
    keys, values,
};
use crate::machine::WorldState;

pub(super) struct Service {
    pub access: Arc<Access>,
    /// For the log.
    pub via: &'static str,
}

#[tonic::async_trait]
impl AdminService for Service {
    async fn status(&self, _: Request<StatusRequest>) -> Reply<StatusResponse> {
        self.access.lead(|machine| Response::new(machine.status()))
    }

    async fn drain(&self, request: Request<DrainRequest>) -> Reply<DrainResponse> {
        let DrainRequest { node, request_id: id } = request.into_inner();
        self.log(&format!("drain {node:?}"))?;
        let missing = format!("no live node is named {node:?}; `admin status` lists them");
        let outcome = apply(&self.access, request_id(&id, &["drain", &node])?, |machine| {
            let nodes = machine.nodes_named(&node);
            (!nodes.is_empty()).then_some(Command::Drain(nodes)).ok_or(Status::not_found(missing))
        });
        answer(outcome.await?, Status::resource_exhausted(BACKLOG))
    }

    async fn stop(&self, request: Request<StopRequest>) -> Reply<StopResponse> {
        self.log("stop")?;
        let id = request_id(&request.get_ref().request_id, &["stop"])?;
        if apply(&self.access, id, |_| Ok(Command::Stop)).await? == Outcome::Declined {
            return Err(Status::resource_exhausted(BACKLOG));
        }
        Ok(Response::new(StopResponse { tick: until_done(&self.access, id).await? }))
    }

    async fn start(&self, request: Request<StartRequest>) -> Reply<StartResponse> {
        self.log("start")?;
        let stopping =
            || Status::failed_precondition("the world is stopping; wait until it has stopped");
        let id = request_id(&request.get_ref().request_id, &["start"])?;
        let outcome = apply(&self.access, id, |machine| {
            (machine.state() != WorldState::Stopping).then_some(Command::Start).ok_or_else(stopping)
        });
        answer(outcome.await?, stopping())
    }

    async fn kick(&self, request: Request<KickRequest>) -> Reply<KickResponse> {
        let KickRequest { key, reason, request_id: id } = request.into_inner();
        let id = request_id(&id, &["kick", &key, &reason])?;
        let key = parse_key(&key)?;
        check_size("reason", &reason, MAX_REASON_BYTES)?;
        self.log(&format!("kick {:?} {reason:?}", key.as_str()))?;
        let missing = Status::not_found(format!(
            "nobody is logged in as {:?}\nhelp: check the key with `admin get`",
            key.as_str()
        ));
        answer(apply(&self.access, id, |_| Ok(Command::Kick { key, reason })).await?, missing)
    }

    async fn ban(&self, request: Request<BanRequest>) -> Reply<BanResponse> {
        let BanRequest { key, reason, request_id: id, end } = request.into_inner();
        let id = request_id(&id, &["ban", &key, &reason, &format!("{end:?}")])?;
        let (key, end) = (parse_key(&key)?, end.map(bans::end_of).transpose()?);
        check_size("reason", &reason, MAX_REASON_BYTES)?;
        self.log(&format!("ban {:?} {reason:?} {}", key.as_str(), bans::describe(end)))?;
        let is_unknown = self.access.key(&key).await?.is_none();
        let past = "the end of the ban has passed\nhelp: give a later one, or use `admin unban`";
        let outcome = apply(&self.access, id, |_| Ok(Command::Ban { key, reason, end })).await?;
        answer::<()>(outcome, Status::invalid_argument(past))?;
        Ok(Response::new(BanResponse { is_unknown }))
    }

    async fn unban(&self, request: Request<UnbanRequest>) -> Reply<UnbanResponse> {
        let UnbanRequest { key, request_id: id } = request.into_inner();
        let (id, key) = (request_id(&id, &["unban", &key])?, parse_key(&key)?);
        self.log(&format!("unban {:?}", key.as_str()))?;
        let missing = format!("{:?} is not banned\nhelp: `admin bans` lists who is", key.as_str());
        answer(
            apply(&self.access, id, |_| Ok(Command::Unban(key))).await?,
            Status::not_found(missing),
        )
    }

    async fn list_bans(&self, request: Request<ListBansRequest>) -> Reply<ListBansResponse> {
        let after = request.into_inner().page.as_deref().map(parse_key).transpose()?;
        self.log("bans")?;
        self.access.store(move |store| bans::list(store, after)).await.map(Response::new)
    }

    async fn set_value(&self, request: Request<SetValueRequest>) -> Reply<SetValueResponse> {
        let SetValueRequest { name, json, request_id: id } = request.into_inner();
        let id = request_id(&id, &["set", &name, &json])?;
        check_size("name", &name, MAX_NAME_BYTES)?;
        check_size("value", &json, MAX_VALUE_BYTES)?;
        self.log(&format!("set {name:?} {:?}", excerpt(&json)))?;
        let json = values::check(&name, &json, self.access.game.check_value.as_ref())?;
        let delay_ticks = self.access.lead(|machine| revision_delay(machine.rules()))?;
        let tick = match apply(&self.access, id, |_| Ok(Command::Set { name, json })).await? {
            Outcome::Done { released } => released + delay_ticks + 1,
            _ => return Err(unexpected()),
        };
        let holds = edits::await_tick(&self.access, tick).await?;
        Ok(Response::new(SetValueResponse { tick, holds }))
    }

    async fn list_values(&self, _: Request<ListValuesRequest>) -> Reply<ListValuesResponse> {
        self.log("values")?;
        let values = self.access.store(|store| store.latest_globals()).await?.to_vec();
        let values = values.into_iter().map(|(name, json)| WorldValue { name, json }).collect();
        Ok(Response::new(ListValuesResponse { values }))
    }

    async fn send(&self, request: Request<SendRequest>) -> Reply<SendResponse> {
        let SendRequest { key, text, request_id: id, wait_millis } = request.into_inner();
        let id = request_id(&id, &["send", &key, &text])?;
        let key = parse_key(&key)?;
        check_size("text", &text, MAX_VALUE_BYTES)?;
        // A request that only waits for an earlier one is not logged again.
        if wait_millis == 0 || receipt(&self.access, id).await?.is_none() {
            self.log(&format!("send {:?} {:?}", key.as_str(), excerpt(&text)))?;
        }
        let outcome = apply(&self.access, id, |_| Ok(Command::Send { key: key.clone(), text }));
        let Outcome::Mailed { released, seq, is_new } = outcome.await? else {
            return Err(unexpected());
        };
        let mut status = LetterStatus::Unread(KeyStatus::Live);
        if wait_millis > 0 {
            let patience = Duration::from_millis(wait_millis.into()).min(MAX_WAIT);
            status = edits::await_letter(&self.access, &key, seq, released, patience).await?;
        }
        let (outcome, answer, refusal) = match status {
            LetterStatus::Unread(KeyStatus::SetAside) => ("set-aside", None, None),
            LetterStatus::Unread(_) => ("unread", None, None),
            LetterStatus::Read { answer, .. } => ("read", answer, None),
            LetterStatus::Refused(why) => ("undeliverable", None, Some(why)),
            LetterStatus::Erased => ("erased", None, None),
        };
        Ok(Response::new(SendResponse { is_new, outcome: outcome.into(), answer, refusal }))
    }

    async fn get_entity(&self, request: Request<GetEntityRequest>) -> Reply<GetEntityResponse> {
        let name = parse_key(&request.into_inner().name)?;
        self.log(&format!("get {:?}", name.as_str()))?;
        self.access.entity(name).await.map(Response::new)
    }

    async fn list_keys(&self, request: Request<ListKeysRequest>) -> Reply<ListKeysResponse> {
        let ListKeysRequest { prefix, name, page, .. } = request.get_ref();
        let named = name.as_ref().map(|name| format!(" named {:?}", excerpt(name)));
        self.log_first(page, &format!("list {:?}{}", excerpt(prefix), named.unwrap_or_default()))?;
        keys::list(&self.access, request.into_inner()).await.map(Response::new)
    }

    async fn export(&self, request: Request<ExportRequest>) -> Reply<ExportResponse> {
        let ExportRequest { prefix, page } = request.get_ref();
        self.log_first(page, &format!("export {:?}", excerpt(prefix)))?;
        keys::export(&self.access, request.into_inner()).await.map(Response::new)
    }

    async fn put(&self, request: Request<PutRequest>) -> Reply<PutResponse> {
        let PutRequest { key, state_json, pos, .. } = request.get_ref();
        let pos = pos.map(|it| format!(" at {},{},{}", it.x, it.y, it.layer)).unwrap_or_default();
        let state = state_json.as_ref().map(|it| format!(" {:?}", excerpt(it))).unwrap_or_default();
        self.log(&format!("put {:?}{pos}{state}", parse_key(key)?.as_str()))?;
        edits::put(&self.access, request.into_inner()).await.map(Response::new)
    }

    async fn erase(&self, request: Request<EraseRequest>) -> Reply<EraseResponse> {
        let EraseRequest { key, request_id: id } = request.into_inner();
        let (id, key) = (request_id(&id, &["erase", &key])?, parse_key(&key)?);
        self.log(&format!("erase {:?}", key.as_str()))?;
        edits::erase(&self.access, id, key).await.map(Response::new)
    }

    async fn erase_away(&self, request: Request<EraseAwayRequest>) -> Reply<EraseAwayResponse> {
        let EraseAwayRequest { keys, away_millis, request_id: id } = request.into_inner();
        if keys.len() > MAX_PAGE {
            return Err(Status::invalid_argument(format!(
                "at most {MAX_PAGE} keys are taken at once"
            )));
        }
        let id = request_id(&id, &["erase", &keys.join("\n"), &away_millis.to_string()])?;
        let keys = keys.iter().map(|key| parse_key(key)).collect::<Result<Vec<_>, _>>()?;
        let away = humantime::format_duration(Duration::from_millis(away_millis));
        self.log(&format!("erase {} keys if away for {away}", keys.len()))?;
        let command =
            Command::EraseAway { keys, since_unix_ms: unix_ms().saturating_sub(away_millis) };
        match apply(&self.access, id, |_| Ok(command)).await? {
            Outcome::Counted { count } => Ok(Response::new(EraseAwayResponse { count })),
            _ => Err(unexpected()),
        }
    }

    async fn publish(&self, request: Request<PublishRequest>) -> Reply<PublishResponse> {
        let PublishRequest { topic, text, request_id: id } = request.into_inner();
        let id = request_id(&id, &["publish", &topic, &text])?;
        check_size("topic", &topic, MAX_NAME_BYTES)?;
        check_size("text", &text, MAX_PUBLICATION_BYTES)?;
        self.log(&format!("publish {topic:?} {:?}", excerpt(&text)))?;
        let outcome = apply(&self.access, id, |_| Ok(Command::Publish { topic, text })).await?;
        let busy = "too many publications are under way\nhelp: try again in a few seconds";
        answer(outcome, Status::resource_exhausted(busy))
    }

    async fn list_failures(
        &self,
        request: Request<ListFailuresRequest>,
    ) -> Reply<ListFailuresResponse> {
        let after = request.into_inner().page.as_deref().map(FailureId::parse).transpose()?;
        self.log("failures")?;
        self.access.store(move |store| failures::list(store, after)).await.map(Response::new)
    }

    async fn retry(&self, request: Request<RetryRequest>) -> Reply<RetryResponse> {
        let RetryRequest { id, request_id, without_letter } = request.into_inner();
        let verb = if without_letter { "retry --without-letter" } else { "retry" };
        self.settle(&request_id, verb, &id, |failure| failure.retry(without_letter)).await
    }

    async fn discard(&self, request: Request<DiscardRequest>) -> Reply<DiscardResponse> {
        let DiscardRequest { id, request_id } = request.into_inner();
        self.settle(&request_id, "discard", &id, FailureId::discard).await
    }
}

impl Service {
    async fn settle<T: Default>(
        &self,
        id: &str,
        verb: &str,
        name: &str,
        command: impl FnOnce(FailureId) -> Command,
    ) -> Reply<T> {
        let command = command(FailureId::parse(name)?);
        self.log(&format!("{verb} {name}"))?;
        let missing = format!(
            "{name} is no set-aside entity or undeliverable letter\nhelp: `admin failures` lists them"
        );
        let outcome = apply(&self.access, request_id(id, &[verb, name])?, |_| Ok(command)).await?;
        answer(outcome, Status::not_found(missing))
    }

    /// Of the pages of one list, only the first is logged.
    fn log_first(&self, page: &Option<String>, words: &str) -> Result<(), Status> {
        if page.is_none() { self.log(words) } else { self.access.lead(|_| ()) }
    }

    /// Fails unless this coordinator leads.
    pub fn log(&self, words: &str) -> Result<(), Status> {
        let leads = self.access.lead(|_| ());
        tracing::info!(leading = leads.is_ok(), via = self.via, "admin command: {words}");
        leads
    }
}

fn answer<T: Default>(outcome: Outcome, declined: Status) -> Reply<T> {
    if outcome == Outcome::Declined { Err(declined) } else { Ok(Response::new(T::default())) }
}

type Reply<T> = Result<Response<T>, Status>;

const BACKLOG: &str = "too many commands are not done yet\nhelp: `admin status` says what waits";
const MAX_PUBLICATION_BYTES: usize = 4 << 10;
const MAX_WAIT: Duration = Duration::from_secs(60);
const MAX_LOGGED_BYTES: usize = 500;

fn unexpected() -> Status {
    Status::internal("the store's receipt is that of another kind of command")
}

fn check_size(what: &str, text: &str, max_bytes: usize) -> Result<(), Status> {
    if text.len() <= max_bytes {
        return Ok(());
    }
    Err(Status::invalid_argument(format!(
        "the {what} has {} bytes, and the limit is {max_bytes}\nhelp: shorten it",
        text.len()
    )))
}

fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_LOGGED_BYTES)]
}
