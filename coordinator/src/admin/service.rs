//! `gamegrid.admin.v1`, served from the machine and the store.

use gamegrid_proto::admin::v1::{
    BanRequest, BanResponse, DiscardRequest, DiscardResponse, DrainRequest, DrainResponse,
    GetEntityRequest, GetEntityResponse, KickRequest, KickResponse, ListBansRequest,
    ListBansResponse, ListFailuresRequest, ListFailuresResponse, ListValuesRequest,
    ListValuesResponse, PublishRequest, PublishResponse, RetryRequest, RetryResponse, SendRequest,
    SendResponse, SetValueRequest, SetValueResponse, StartRequest, StartResponse, StatusRequest,
    StatusResponse, StopRequest, StopResponse, UnbanRequest, UnbanResponse, WorldValue,
    admin_service_server::AdminService,
};
use gamegrid_store::{Command, Outcome};
use gamegrid_world::{
    Key, entity::MAX_VALUE_BYTES, globals::revision_delay, login::MAX_REASON_BYTES,
    view::MAX_NAME_BYTES,
};
use tonic::{Request, Response, Status};

use super::{
    access::{Access, parse_id},
    bans,
    commands::{apply, request_id, until_done},
    failures::{self, FailureId},
    values::{self, ValueCheck},
};
use crate::machine::WorldState;

pub(super) struct Service(pub Access, pub Option<ValueCheck>);

#[tonic::async_trait]
impl AdminService for Service {
    async fn status(&self, _: Request<StatusRequest>) -> Reply<StatusResponse> {
        self.0.lead(|machine| Response::new(machine.status()))
    }

    async fn drain(&self, request: Request<DrainRequest>) -> Reply<DrainResponse> {
        let DrainRequest { node, request_id: id } = request.into_inner();
        self.log(&format!("drain {node:?}"))?;
        let missing = format!("no live node is named {node:?}; `admin status` lists them");
        let outcome = apply(&self.0, request_id(&id, &["drain", &node])?, |machine| {
            let nodes = machine.nodes_named(&node);
            (!nodes.is_empty()).then_some(Command::Drain(nodes)).ok_or(Status::not_found(missing))
        });
        answer(outcome.await?, Status::resource_exhausted(BACKLOG))
    }

    async fn stop(&self, request: Request<StopRequest>) -> Reply<StopResponse> {
        self.log("stop")?;
        let id = request_id(&request.get_ref().request_id, &["stop"])?;
        if apply(&self.0, id, |_| Ok(Command::Stop)).await? == Outcome::Declined {
            return Err(Status::resource_exhausted(BACKLOG));
        }
        Ok(Response::new(StopResponse { tick: until_done(&self.0, id).await? }))
    }

    async fn start(&self, request: Request<StartRequest>) -> Reply<StartResponse> {
        self.log("start")?;
        let stopping =
            || Status::failed_precondition("the world is stopping; wait until it has stopped");
        let id = request_id(&request.get_ref().request_id, &["start"])?;
        let outcome = apply(&self.0, id, |machine| {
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
        answer(apply(&self.0, id, |_| Ok(Command::Kick { key, reason })).await?, missing)
    }

    async fn ban(&self, request: Request<BanRequest>) -> Reply<BanResponse> {
        let BanRequest { key, reason, request_id: id, end } = request.into_inner();
        let id = request_id(&id, &["ban", &key, &reason, &format!("{end:?}")])?;
        let (key, end) = (parse_key(&key)?, end.map(bans::end_of).transpose()?);
        check_size("reason", &reason, MAX_REASON_BYTES)?;
        self.log(&format!("ban {:?} {reason:?} {end:?}", key.as_str()))?;
        let past = "the end of the ban has passed\nhelp: give a later one, or use `admin unban`";
        let outcome = apply(&self.0, id, |_| Ok(Command::Ban { key, reason, end })).await?;
        answer(outcome, Status::invalid_argument(past))
    }

    async fn unban(&self, request: Request<UnbanRequest>) -> Reply<UnbanResponse> {
        let UnbanRequest { key, request_id: id } = request.into_inner();
        let (id, key) = (request_id(&id, &["unban", &key])?, parse_key(&key)?);
        self.log(&format!("unban {:?}", key.as_str()))?;
        let missing = format!("{:?} is not banned\nhelp: `admin bans` lists who is", key.as_str());
        answer(apply(&self.0, id, |_| Ok(Command::Unban(key))).await?, Status::not_found(missing))
    }

    async fn list_bans(&self, request: Request<ListBansRequest>) -> Reply<ListBansResponse> {
        let after = request.into_inner().page.as_deref().map(parse_key).transpose()?;
        self.log("bans")?;
        self.0.store(move |store| bans::list(store, after)).await.map(Response::new)
    }

    async fn set_value(&self, request: Request<SetValueRequest>) -> Reply<SetValueResponse> {
        let SetValueRequest { name, json, request_id: id } = request.into_inner();
        let id = request_id(&id, &["set", &name, &json])?;
        check_size("name", &name, MAX_NAME_BYTES)?;
        check_size("value", &json, MAX_VALUE_BYTES)?;
        self.log(&format!("set {name:?} {:?}", excerpt(&json)))?;
        let json = values::check(&name, &json, self.1.as_ref())?;
        let delay_ticks = self.0.lead(|machine| revision_delay(machine.rules()))?;
        let tick = match apply(&self.0, id, |_| Ok(Command::Set { name, json })).await? {
            Outcome::Done { released } => released + delay_ticks + 1,
            outcome => return Err(Status::internal(format!("the store answered {outcome:?}"))),
        };
        Ok(Response::new(SetValueResponse { tick }))
    }

    async fn list_values(&self, _: Request<ListValuesRequest>) -> Reply<ListValuesResponse> {
        self.log("values")?;
        let values = self.0.store(|store| store.latest_globals()).await?.to_vec();
        let values = values.into_iter().map(|(name, json)| WorldValue { name, json }).collect();
        Ok(Response::new(ListValuesResponse { values }))
    }

    async fn send(&self, request: Request<SendRequest>) -> Reply<SendResponse> {
        let SendRequest { key, text, request_id: id } = request.into_inner();
        let id = request_id(&id, &["send", &key, &text])?;
        let key = parse_key(&key)?;
        check_size("text", &text, MAX_VALUE_BYTES)?;
        self.log(&format!("send {:?} {:?}", key.as_str(), excerpt(&text)))?;
        apply(&self.0, id, |_| Ok(Command::Send { key, text })).await?;
        Ok(Response::new(SendResponse {}))
    }

    async fn get_entity(&self, request: Request<GetEntityRequest>) -> Reply<GetEntityResponse> {
        let key = parse_key(&request.into_inner().name)?;
        self.log(&format!("get {:?}", key.as_str()))?;
        let asked = key.clone();
        let entity = match parse_id(key.as_str()) {
            Some(id) if self.0.store(move |store| store.key(&asked)).await?.is_none() => {
                self.0.entity_by_id(id).await
            }
            _ => self.0.entity_by_key(key).await,
        };
        entity.map(Response::new)
    }

    async fn publish(&self, request: Request<PublishRequest>) -> Reply<PublishResponse> {
        let PublishRequest { topic, text, request_id: id } = request.into_inner();
        let id = request_id(&id, &["publish", &topic, &text])?;
        check_size("topic", &topic, MAX_NAME_BYTES)?;
        check_size("text", &text, MAX_PUBLICATION_BYTES)?;
        self.log(&format!("publish {topic:?} {:?}", excerpt(&text)))?;
        let outcome = apply(&self.0, id, |_| Ok(Command::Publish { topic, text })).await?;
        let busy = "too many publications are under way\nhelp: try again in a few seconds";
        answer(outcome, Status::resource_exhausted(busy))
    }

    async fn list_failures(
        &self,
        request: Request<ListFailuresRequest>,
    ) -> Reply<ListFailuresResponse> {
        let after = request.into_inner().page.as_deref().map(FailureId::parse).transpose()?;
        self.log("failures")?;
        self.0.store(move |store| failures::list(store, after)).await.map(Response::new)
    }

    async fn retry(&self, request: Request<RetryRequest>) -> Reply<RetryResponse> {
        let RetryRequest { id, request_id } = request.into_inner();
        self.settle(&request_id, "retry", &id, FailureId::retry).await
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
        command: fn(FailureId) -> Command,
    ) -> Reply<T> {
        let command = command(FailureId::parse(name)?);
        self.log(&format!("{verb} {name}"))?;
        let missing = format!(
            "{name} is no set-aside entity or undeliverable letter\nhelp: `admin failures` lists them"
        );
        let outcome = apply(&self.0, request_id(id, &[verb, name])?, |_| Ok(command)).await?;
        answer(outcome, Status::not_found(missing))
    }

    /// Fails unless this coordinator leads.
    fn log(&self, words: &str) -> Result<(), Status> {
        let leads = self.0.lead(|_| ());
        tracing::info!(leading = leads.is_ok(), "admin command: {words}");
        leads
    }
}

fn answer<T: Default>(outcome: Outcome, declined: Status) -> Reply<T> {
    if outcome == Outcome::Declined { Err(declined) } else { Ok(Response::new(T::default())) }
}

type Reply<T> = Result<Response<T>, Status>;

const BACKLOG: &str = "too many commands are not done yet\nhelp: `admin status` says what waits";
const MAX_PUBLICATION_BYTES: usize = 4 << 10;
const MAX_LOGGED_BYTES: usize = 500;

fn parse_key(name: &str) -> Result<Key, Status> {
    Key::new(name).map_err(|error| Status::invalid_argument(error.to_string()))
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
