//! Lets a coordinator that does not lead answer for the one that does, so that one address can
//! stand for them all.
//!
//! What it passes on holds the admin token. So with TLS between roles, a leader also serves the admin
//! API to its members' listener, and names that as its address.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use axum::{
    body::Body,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, Version, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use gamegrid_link::{Registry, Security};
use secrecy::{ExposeSecret, SecretString};
use tonic::{codegen::Service, transport::Endpoint};

use crate::{client::AdminClient, machine::Status, notices::LeaderNotice, shared::Shared};

pub(crate) struct Relay {
    shared: Arc<Shared>,
    registry: Registry,
    security: Security,
    token: Option<SecretString>,
    /// The leader's admin address as last read. It serves while etcd is away.
    known: Mutex<Option<String>>,
}

impl Relay {
    pub fn new(
        shared: Arc<Shared>,
        registry: Registry,
        security: Security,
        token: Option<SecretString>,
    ) -> Self {
        Self { shared, registry, security, token, known: Mutex::default() }
    }

    /// The leader's status, wherever it is.
    pub async fn status(&self) -> Option<Status> {
        if let Some(status) = self.shared.with_leader(|machine| machine.status()) {
            return Some(status);
        }
        let token = self.token.as_ref().map(ExposeSecret::expose_secret);
        AdminClient::at(vec![self.leader().await?], token).ok()?.status().await.ok()
    }

    async fn leader(&self) -> Option<Endpoint> {
        let read = LeaderNotice::read(&self.registry).await;
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(notice) = read {
            *known = notice.admin;
        }
        self.security.endpoint(known.as_ref()?).ok()
    }
}

pub(crate) async fn forward(
    State(relay): State<Arc<Relay>>,
    request: Request,
    next: Next,
) -> Response {
    let is_ours = relay.shared.with_leader(|_| ()).is_some();
    if is_ours || request.headers().contains_key(FORWARDED) {
        return next.run(request).await;
    }
    let Some(leader) = relay.leader().await else { return next.run(request).await };
    // gRPC clients read this status as UNAVAILABLE, as they do a standby's own answer.
    let unreachable = (StatusCode::SERVICE_UNAVAILABLE, "the leading coordinator does not answer");
    send(leader, request).await.unwrap_or_else(|| unreachable.into_response())
}

/// Marks a request that has been forwarded once, so that it cannot go round during an election.
const FORWARDED: &str = "gamegrid-forwarded";
const PATIENCE: Duration = Duration::from_secs(3);

async fn send(leader: Endpoint, request: Request) -> Option<Response> {
    let endpoint = leader.connect_timeout(PATIENCE);
    let endpoint = endpoint.http2_keep_alive_interval(PATIENCE).keep_alive_timeout(PATIENCE);
    let mut channel = endpoint.connect().await.ok()?;
    let mut request = request.map(tonic::body::Body::new);
    *request.version_mut() = Version::HTTP_2;
    request.headers_mut().remove(header::HOST);
    request.headers_mut().insert(FORWARDED, HeaderValue::from_static("1"));
    std::future::poll_fn(|context| channel.poll_ready(context)).await.ok()?;
    Some(channel.call(request).await.ok()?.map(Body::new))
}
