//! `gamegrid.admin.v1`, served from the machine and the store.

use std::sync::Arc;

use gamegrid_link::{now, unix_ms};
use gamegrid_proto::admin::v1::{
    DiscardRequest, DiscardResponse, DrainRequest, DrainResponse, GetEntityRequest,
    GetEntityResponse, KickRequest, KickResponse, ListFailuresRequest, ListFailuresResponse,
    PublishRequest, PublishResponse, RetryRequest, RetryResponse, SendRequest, SendResponse,
    StartRequest, StartResponse, StatusRequest, StatusResponse, StopRequest, StopResponse,
    admin_service_server::AdminService,
};
use gamegrid_store::{Error, OperatorStore};
use gamegrid_world::{EntityId, Key, entity::MAX_VALUE_BYTES, view::MAX_NAME_BYTES};
use tokio::sync::Semaphore;
use tonic::{Request, Response, Status};

use super::{
    NOT_LEADING,
    failures::{self, FailureId},
};
use crate::{
    Coordinator, WorldState,
    driver::{Phase, Shared},
};

pub(super) struct Service {
    pub shared: Arc<Shared>,
    store: Arc<dyn OperatorStore>,
    store_turns: Arc<Semaphore>,
}

#[tonic::async_trait]
impl AdminService for Service {
    async fn status(&self, _: Request<StatusRequest>) -> Reply<StatusResponse> {
        self.lead(|machine| Response::new(machine.status()))
    }

    async fn drain(&self, request: Request<DrainRequest>) -> Reply<DrainResponse> {
        let node = request.into_inner().node;
        if self.command(&format!("drain {node:?}"), |machine| machine.drain(&node))? {
            Ok(Response::new(DrainResponse {}))
        } else {
            Err(Status::not_found(format!(
                "no live node is named {node:?}; `admin status` lists them"
            )))
        }
    }

    async fn stop(&self, _: Request<StopRequest>) -> Reply<StopResponse> {
        self.command("stop", Coordinator::stop)?;
        // A start is refused while the world is stopping, so any other state means it was saved.
        let phase = self.shared.phase_when(|it| *it != Phase::Leading(WorldState::Stopping)).await;
        let tick = self.shared.with_machine(|machine| machine.status().gvt);
        match (phase, tick) {
            (Phase::Leading(_), Some(tick)) => Ok(Response::new(StopResponse { tick })),
            _ => Err(Status::unavailable(
                "this coordinator ceased to lead before it saw the world saved",
            )),
        }
    }

    async fn start(&self, _: Request<StartRequest>) -> Reply<StartResponse> {
        self.command("start", |machine| {
            if machine.state() == WorldState::Stopping {
                return Err(Status::failed_precondition(
                    "the world is stopping; wait until it has stopped",
                ));
            }
            machine.start();
            Ok(Response::new(StartResponse {}))
        })?
    }

    async fn kick(&self, request: Request<KickRequest>) -> Reply<KickResponse> {
        let KickRequest { key, reason } = request.into_inner();
        let key = parse_key(&key)?;
        check_size("reason", &reason, MAX_REASON_BYTES)?;
        self.log(&format!("kick {:?} {reason:?}", key.as_str()))?;
        let missing = Status::not_found(format!(
            "nobody is logged in as {:?}\nhelp: check the key with `admin get`",
            key.as_str()
        ));
        let kicked = self.store(move |store| store.kick(&key, &reason, unix_ms())).await?;
        kicked.then(|| Response::new(KickResponse {})).ok_or(missing)
    }

    async fn send(&self, request: Request<SendRequest>) -> Reply<SendResponse> {
        let SendRequest { key, text } = request.into_inner();
        let key = parse_key(&key)?;
        check_size("text", &text, MAX_VALUE_BYTES)?;
        self.log(&format!("send {:?} {:?}", key.as_str(), excerpt(&text)))?;
        self.store(move |store| store.send(&key, &text, unix_ms())).await?;
        Ok(Response::new(SendResponse {}))
    }

    async fn get_entity(&self, request: Request<GetEntityRequest>) -> Reply<GetEntityResponse> {
        let key = parse_key(&request.into_inner().name)?;
        self.log(&format!("get {:?}", key.as_str()))?;
        let asked = key.clone();
        let entity = match parse_id(key.as_str()) {
            Some(id) if self.store(move |store| store.key(&asked)).await?.is_none() => {
                self.entity_by_id(id).await
            }
            _ => self.entity_by_key(key).await,
        };
        entity.map(Response::new)
    }

    async fn publish(&self, request: Request<PublishRequest>) -> Reply<PublishResponse> {
        let PublishRequest { topic, text } = request.into_inner();
        check_size("topic", &topic, MAX_NAME_BYTES)?;
        check_size("text", &text, MAX_PUBLICATION_BYTES)?;
        let words = format!("publish {topic:?} {:?}", excerpt(&text));
        let taken = self.command(&words, |machine| machine.publish(now(), topic, text.into()))?;
        let busy = "too many publications are under way\nhelp: try again in a few seconds";
        taken.then(|| Response::new(PublishResponse {})).ok_or(Status::resource_exhausted(busy))
    }

    async fn list_failures(
        &self,
        request: Request<ListFailuresRequest>,
    ) -> Reply<ListFailuresResponse> {
        let after = request.into_inner().page.as_deref().map(FailureId::parse).transpose()?;
        self.log("failures")?;
        self.store(move |store| failures::list(store, after)).await.map(Response::new)
    }

    async fn retry(&self, request: Request<RetryRequest>) -> Reply<RetryResponse> {
        self.settle("retry", &request.get_ref().id, FailureId::retry).await?;
        Ok(Response::new(RetryResponse {}))
    }

    async fn discard(&self, request: Request<DiscardRequest>) -> Reply<DiscardResponse> {
        self.settle("discard", &request.get_ref().id, FailureId::discard).await?;
        Ok(Response::new(DiscardResponse {}))
    }
}

impl Service {
    pub fn new(shared: Arc<Shared>, store: Arc<dyn OperatorStore>) -> Self {
        Self { shared, store, store_turns: Arc::new(Semaphore::new(MAX_STORE_CALLS)) }
    }

    pub fn lead<T>(&self, read: impl FnOnce(&mut Coordinator) -> T) -> Result<T, Status> {
        self.shared.with_machine(read).ok_or_else(not_leading)
    }

    /// A call is made once, as a repeat could mail a text twice.
    pub async fn store<T: Send + 'static>(
        &self,
        call: impl FnOnce(&dyn OperatorStore) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Status> {
        let (store, turn) = (self.store.clone(), self.store_turns.clone().acquire_owned().await);
        let result = tokio::task::spawn_blocking(move || (call(&*store), turn)).await;
        let (result, _) = result.map_err(|error| Status::internal(error.to_string()))?;
        result.map_err(|error| match error {
            Error::Unavailable(_) => Status::aborted(format!(
                "{error}\nhelp: the command may have taken effect, so look before you repeat it"
            )),
            _ => Status::failed_precondition(error.to_string()),
        })
    }

    async fn settle(
        &self,
        verb: &str,
        name: &str,
        act: fn(FailureId, &dyn OperatorStore) -> Result<bool, Error>,
    ) -> Result<(), Status> {
        let id = FailureId::parse(name)?;
        self.log(&format!("{verb} {name}"))?;
        let missing = format!(
            "{name} is no set-aside entity or undeliverable letter\nhelp: `admin failures` lists them"
        );
        self.store(move |store| act(id, store))
            .await?
            .then_some(())
            .ok_or(Status::not_found(missing))
    }

    fn log(&self, words: &str) -> Result<(), Status> {
        self.command(words, |_| ())
    }

    fn command<T>(
        &self,
        words: &str,
        act: impl FnOnce(&mut Coordinator) -> T,
    ) -> Result<T, Status> {
        let result = self.shared.command(act);
        tracing::info!(leading = result.is_some(), "admin command: {words}");
        result.ok_or_else(not_leading)
    }
}

pub(super) fn not_leading() -> Status {
    Status::unavailable(NOT_LEADING)
}

/// An id is written with all of its 32 digits.
pub(super) fn parse_id(text: &str) -> Option<EntityId> {
    text.parse().ok().filter(|id: &EntityId| id.to_string().eq_ignore_ascii_case(text))
}

type Reply<T> = Result<Response<T>, Status>;

/// Further commands wait, so that operators cannot take the threads that the leader needs.
const MAX_STORE_CALLS: usize = 2;
const MAX_REASON_BYTES: usize = 500;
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
