//! The client behind the `admin` commands.

mod desk;

use std::{error::Error, time::Duration};

use gamegrid_link::random_id;
use gamegrid_proto::admin::v1::{
    Ban, BanRequest, DiscardRequest, DrainRequest, GetEntityRequest, GetEntityResponse,
    KickRequest, ListBansRequest, ListFailuresRequest, ListFailuresResponse, ListValuesRequest,
    PublishRequest, SetValueRequest, SetValueResponse, StartRequest, StatusRequest, StopRequest,
    UnbanRequest, WorldValue, admin_service_client::AdminServiceClient, ban_request,
};
use tokio::time::{Instant, sleep};
use tonic::{
    Code, Request, Response,
    metadata::AsciiMetadataValue,
    transport::{Channel, Endpoint},
};

use crate::machine::Status;

/// The answer to `admin get`.
pub type Entity = GetEntityResponse;
/// A page of the answer to `admin failures`.
pub type Failures = ListFailuresResponse;

/// Calls the admin API of whichever of its coordinators leads.
///
/// A command that changes something has an id, and applies once. If its outcome is unknown, it is
/// sent again, for up to 20 seconds.
#[derive(Clone)]
pub struct AdminClient {
    endpoints: Vec<(String, Endpoint)>,
    authorization: Option<AsciiMetadataValue>,
    request_id: Option<String>,
}

/// Each names the cause and the way out.
#[derive(Debug, thiserror::Error)]
pub enum AdminError {
    #[error("{0:?} is not an admin address\nhelp: write it as http://HOST:PORT")]
    BadAddress(String),
    #[error("the admin token holds a control character\nhelp: check GAMEGRID_ADMIN_TOKEN")]
    BadToken,
    /// With what each address answered.
    #[error(
        "no leading coordinator answers: {}\n\
         help: pass the --admin address of `dev` or of the leader, or those of all coordinators \
         with commas between them",
        .0.join("; ")
    )]
    NoLeader(Vec<String>),
    #[error("{0}\nhelp: set GAMEGRID_ADMIN_TOKEN to the token that the coordinator runs with")]
    Unauthenticated(String),
    #[error(
        "the command may or may not have applied: {}\n\
         help: repeat it with --request-id {request_id}, and it applies once in all",
        .answers.join("; ")
    )]
    Unknown { request_id: String, answers: Vec<String> },
    /// The leader understood the command, and declined it.
    #[error("{0}")]
    Declined(String),
}

impl AdminClient {
    /// `urls` is `http://HOST:PORT`, or several with commas between them. It connects on each call.
    pub fn new(urls: &str, token: Option<&str>) -> Result<Self, AdminError> {
        let endpoints = urls.split(',').map(str::trim).map(|url| {
            let endpoint = Endpoint::from_shared(url.to_owned()).ok();
            let endpoint = endpoint.filter(|it| it.uri().scheme_str() == Some("http"));
            endpoint.ok_or_else(|| AdminError::BadAddress(url.into()))
        });
        Self::at(endpoints.collect::<Result<_, _>>()?, token)
    }

    pub(crate) fn at(endpoints: Vec<Endpoint>, token: Option<&str>) -> Result<Self, AdminError> {
        let endpoints = endpoints.into_iter().map(|endpoint| {
            let url = endpoint.uri().to_string().trim_end_matches('/').to_owned();
            // The pings end a wait for a stop when the coordinator has vanished.
            let endpoint =
                endpoint.http2_keep_alive_interval(PATIENCE).keep_alive_timeout(PATIENCE);
            (url, endpoint.connect_timeout(PATIENCE))
        });
        let authorization = token.map(|token| format!("Bearer {token}").parse());
        Ok(Self {
            endpoints: endpoints.collect(),
            authorization: authorization.transpose().map_err(|_| AdminError::BadToken)?,
            request_id: None,
        })
    }

    /// Gives every command this id, in place of a fresh one.
    #[must_use]
    pub fn with_request_id(self, request_id: Option<String>) -> Self {
        Self { request_id, ..self }
    }

    pub async fn status(&self) -> Result<Status, AdminError> {
        self.call(StatusRequest {}, |mut client, it| async move { client.status(it).await }).await
    }

    /// Starts to move all zones off the node of this name.
    pub async fn drain(&self, node: &str) -> Result<(), AdminError> {
        let request = |request_id| DrainRequest { node: node.into(), request_id };
        self.command(request, |mut client, it| async move { client.drain(it).await })
            .await
            .map(drop)
    }

    /// Waits until the world is saved, and returns its last tick.
    pub async fn stop(&self) -> Result<u64, AdminError> {
        let request = |request_id| StopRequest { request_id };
        let stopped = self.command(request, |mut client, it| async move { client.stop(it).await });
        Ok(stopped.await?.tick)
    }

    /// Lets a stopped world start again.
    pub async fn start(&self) -> Result<(), AdminError> {
        let request = |request_id| StartRequest { request_id };
        self.command(request, |mut client, it| async move { client.start(it).await })
            .await
            .map(drop)
    }

    /// Ends the login of a key.
    pub async fn kick(&self, key: &str, reason: &str) -> Result<(), AdminError> {
        let request =
            |request_id| KickRequest { key: key.into(), reason: reason.into(), request_id };
        self.command(request, |mut client, it| async move { client.kick(it).await }).await.map(drop)
    }

    /// Ends the login of a key, and refuses further ones until `end`, or for good. Returns whether
    /// the key is unknown.
    pub async fn ban(
        &self,
        key: &str,
        reason: &str,
        end: Option<ban_request::End>,
    ) -> Result<bool, AdminError> {
        let request =
            |request_id| BanRequest { key: key.into(), reason: reason.into(), request_id, end };
        self.command(request, |mut client, it| async move { client.ban(it).await })
            .await
            .map(|it| it.is_unknown)
    }

    pub async fn unban(&self, key: &str) -> Result<(), AdminError> {
        let request = |request_id| UnbanRequest { key: key.into(), request_id };
        self.command(request, |mut client, it| async move { client.unban(it).await })
            .await
            .map(drop)
    }

    /// All bans that are in force, by key.
    pub async fn bans(&self) -> Result<Vec<Ban>, AdminError> {
        let (mut bans, mut page) = (Vec::new(), None);
        loop {
            let request = ListBansRequest { page };
            let list =
                self.call(request, |mut client, it| async move { client.list_bans(it).await });
            let mut list = list.await?;
            bans.append(&mut list.bans);
            page = list.next_page;
            if page.is_none() {
                bans.sort_by(|a, b| a.key.cmp(&b.key));
                return Ok(bans);
            }
        }
    }

    /// Sets a world-wide value, and waits until every step reads it.
    pub async fn set_value(&self, name: &str, json: &str) -> Result<SetValueResponse, AdminError> {
        let request =
            |request_id| SetValueRequest { name: name.into(), json: json.into(), request_id };
        self.command(request, |mut client, it| async move { client.set_value(it).await }).await
    }

    pub async fn values(&self) -> Result<Vec<WorldValue>, AdminError> {
        let request = ListValuesRequest {};
        let list = self.call(request, |mut client, it| async move { client.list_values(it).await });
        Ok(list.await?.values)
    }

    /// Mails a text to a key.
    pub async fn send(&self, key: &str, text: &str) -> Result<(), AdminError> {
        self.ask_entity(key, text, Duration::ZERO).await.map(drop)
    }

    /// The committed state of the entity with this key or id.
    pub async fn entity(&self, name: &str) -> Result<Entity, AdminError> {
        let request = GetEntityRequest { name: name.into() };
        self.call(request, |mut client, it| async move { client.get_entity(it).await }).await
    }

    /// Sends a text to the subscribers of a topic.
    pub async fn publish(&self, topic: &str, text: &str) -> Result<(), AdminError> {
        let request =
            |request_id| PublishRequest { topic: topic.into(), text: text.into(), request_id };
        self.command(request, |mut client, it| async move { client.publish(it).await })
            .await
            .map(drop)
    }

    /// `page` is the `next_page` of the page before.
    pub async fn failures(&self, page: Option<String>) -> Result<Failures, AdminError> {
        let request = ListFailuresRequest { page };
        self.call(request, |mut client, it| async move { client.list_failures(it).await }).await
    }

    /// Returns a set-aside entity to the world, or mails an undeliverable letter again.
    pub async fn retry(&self, id: &str) -> Result<(), AdminError> {
        self.retry_with(id, false).await
    }

    /// Deletes a set-aside entity or an undeliverable letter.
    pub async fn discard(&self, id: &str) -> Result<(), AdminError> {
        let request = |request_id| DiscardRequest { id: id.into(), request_id };
        self.command(request, |mut client, it| async move { client.discard(it).await })
            .await
            .map(drop)
    }

    async fn command<M: Clone, T, F: Future<Output = Result<Response<T>, tonic::Status>>>(
        &self,
        message: impl FnOnce(String) -> M,
        send: impl Fn(AdminServiceClient<Channel>, Request<M>) -> F,
    ) -> Result<T, AdminError> {
        let fresh = || format!("{:016x}{:016x}", random_id(), random_id());
        let request_id = self.request_id.clone().unwrap_or_else(fresh);
        let (message, mut deadline) = (message(request_id.clone()), None);
        loop {
            let Unanswered { answers, may_have_applied } = match self.ask(&message, &send).await {
                Ok(result) => return result,
                Err(unanswered) => unanswered,
            };
            if deadline.is_none() && !may_have_applied {
                return Err(AdminError::NoLeader(answers));
            } else if Instant::now() >= *deadline.get_or_insert(Instant::now() + REPEAT_FOR) {
                return Err(AdminError::Unknown { request_id, answers });
            }
            sleep(REPEAT_PAUSE).await;
        }
    }

    async fn call<M: Clone, T, F: Future<Output = Result<Response<T>, tonic::Status>>>(
        &self,
        message: M,
        send: impl Fn(AdminServiceClient<Channel>, Request<M>) -> F,
    ) -> Result<T, AdminError> {
        let result = self.ask(&message, &send).await;
        result.unwrap_or_else(|Unanswered { answers, .. }| Err(AdminError::NoLeader(answers)))
    }

    /// Asks each address once, until one has the last word.
    async fn ask<M: Clone, T, F: Future<Output = Result<Response<T>, tonic::Status>>>(
        &self,
        message: &M,
        send: &impl Fn(AdminServiceClient<Channel>, Request<M>) -> F,
    ) -> Result<Result<T, AdminError>, Unanswered> {
        let (mut answers, mut may_have_applied) = (Vec::new(), false);
        for (url, endpoint) in &self.endpoints {
            let mut request = Request::new(message.clone());
            if let Some(authorization) = &self.authorization {
                request.metadata_mut().insert("authorization", authorization.clone());
            }
            let channel = match endpoint.connect().await {
                Ok(channel) => channel,
                Err(error) => {
                    answers.push(format!("{url}: {}", root_cause(&error)));
                    continue;
                }
            };
            let status = match send(AdminServiceClient::new(channel), request).await {
                Ok(response) => return Ok(Ok(response.into_inner())),
                Err(status) => status,
            };
            let cause = status.source().map_or_else(|| status.message().into(), root_cause);
            match status.code() {
                Code::Unauthenticated => return Ok(Err(AdminError::Unauthenticated(cause))),
                Code::NotFound
                | Code::FailedPrecondition
                | Code::PermissionDenied
                | Code::InvalidArgument
                | Code::OutOfRange
                | Code::ResourceExhausted => return Ok(Err(AdminError::Declined(cause))),
                Code::Unimplemented => answers.push(format!("{url}: it serves no admin API")),
                _ => {
                    may_have_applied |= cause != NOT_LEADING;
                    answers.push(format!("{url}: {cause}"));
                }
            }
        }
        Err(Unanswered { answers, may_have_applied })
    }
}

/// What a standby says, before it has done anything.
pub(crate) const NOT_LEADING: &str = "this coordinator is not the leader";
const PATIENCE: Duration = Duration::from_secs(5);
const REPEAT_FOR: Duration = Duration::from_secs(20);
const REPEAT_PAUSE: Duration = Duration::from_millis(250);

struct Unanswered {
    answers: Vec<String>,
    may_have_applied: bool,
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&cause| cause.source());
    causes.last().unwrap_or(error).to_string()
}
