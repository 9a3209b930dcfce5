//! One two-way gRPC stream on a connection of its own, so that no stream can block another.

use std::{error::Error, future::Future, net::SocketAddr, sync::Arc, time::Duration};

use futures_util::{StreamExt, stream::BoxStream};
use gamegrid_proto::cluster::{
    Batch, Envelope,
    envelope::Body,
    link_client::LinkClient,
    link_server::{Link, LinkServer},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    net::TcpListener,
    sync::{Semaphore, mpsc},
    time::{Instant, timeout},
};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{
    Request, Response, Status, Streaming,
    service::Routes,
    transport::{Server, server::TcpIncoming},
};

use crate::Security;

pub(crate) struct Stream {
    pub(crate) sender: Sender,
    pub(crate) receiver: Receiver,
}

pub(crate) struct Sender(pub(crate) mpsc::Sender<Envelope>);

pub(crate) struct Receiver(Streaming<Envelope>);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// The two sides do not belong to one cluster. Trying again will not help.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Broken(String),
}

/// The growing pause between attempts to connect.
pub(crate) struct Backoff {
    next_pause: Duration,
    failing_since: Option<Instant>,
    has_logged: bool,
}

impl Stream {
    pub(crate) async fn dial(address: &str, security: &Security) -> Result<Self, Failure> {
        let endpoint = security.endpoint(address).map_err(Failure::broken)?;
        let endpoint = endpoint
            .tcp_nodelay(true)
            .connect_timeout(PING_TIMEOUT)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT);
        let channel = endpoint.connect().await.map_err(Failure::broken)?;
        let mut client = LinkClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let (sender, outgoing) = mpsc::channel(1);
        let response = client.open(ReceiverStream::new(outgoing)).await.map_err(Failure::broken)?;
        Ok(Self { sender: Sender(sender), receiver: Receiver(response.into_inner()) })
    }
}

/// Runs `session` on each stream that is opened, until `stop`. `others` gets all other requests.
pub(crate) fn serve<F>(
    listener: TcpListener,
    security: &Security,
    others: Routes,
    stop: CancellationToken,
    session: impl Fn(Stream, String) -> F + Send + Sync + 'static,
) where
    F: Future<Output = ()> + Send + 'static,
{
    let streams = Arc::new(Semaphore::new(MAX_STREAMS));
    let service = LinkServer::new(Service { session, streams, stop: stop.clone() });
    let router = Server::builder()
        .http2_keepalive_interval(Some(PING_INTERVAL))
        .http2_keepalive_timeout(Some(PING_TIMEOUT))
        .max_concurrent_streams(1)
        .add_routes(others.add_service(service.max_decoding_message_size(MAX_MESSAGE_BYTES)));
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    let certificates = security.certificates().cloned();
    tokio::spawn(async move {
        let served = match certificates {
            None => router.serve_with_incoming_shutdown(incoming, stop.cancelled()).await,
            // tonic's own TLS would keep the certificates that it began with.
            Some(certificates) => {
                let handshakes = incoming.map(move |tcp| {
                    let acceptor = certificates.acceptor();
                    async move { timeout(TLS_TIMEOUT, acceptor.accept(tcp?)).await? }
                });
                let secured = handshakes.buffer_unordered(MAX_HANDSHAKES).filter(|result| {
                    let failure = result.as_ref().err();
                    failure.inspect(|error| tracing::debug!("no TLS with a caller: {error}"));
                    std::future::ready(result.is_ok())
                });
                router.serve_with_incoming_shutdown(secured, stop.cancelled()).await
            }
        };
        if let Err(error) = served {
            tracing::error!("the listener for other roles failed: {}", causes(&error));
        }
    });
}

impl Sender {
    pub(crate) async fn send(&self, body: Body) -> Result<(), Failure> {
        self.0.send(Envelope { body: Some(body) }).await.map_err(|_| Failure::closed())
    }

    pub(crate) async fn send_message(&self, message: &impl Serialize) -> Result<(), Failure> {
        let pieces = vec![gamegrid_contract::encode(message).into()];
        self.send(Body::Batch(Batch { pieces, continued: false })).await
    }
}

impl Receiver {
    pub(crate) async fn next(&mut self) -> Result<Body, Failure> {
        let envelope = self.0.message().await.map_err(Failure::broken)?;
        match envelope.and_then(|envelope| envelope.body) {
            Some(Body::Refusal(reason)) => {
                let printable = reason.chars().filter(|each| !each.is_control());
                Err(Failure::Refused(printable.take(MAX_REASON_CHARS).collect()))
            }
            Some(body) => Ok(body),
            None => Err(Failure::closed()),
        }
    }

    pub(crate) async fn next_batch(&mut self) -> Result<Batch, Failure> {
        match self.next().await? {
            Body::Batch(batch) => Ok(batch),
            _ => Err(Failure::out_of_turn()),
        }
    }

    pub(crate) async fn next_message<T: DeserializeOwned>(&mut self) -> Result<T, Failure> {
        match self.next_batch().await?.pieces.as_slice() {
            [piece] => gamegrid_contract::decode(piece).map_err(Failure::broken),
            _ => Err(Failure::out_of_turn()),
        }
    }
}

impl Failure {
    pub(crate) fn broken(error: impl Error) -> Self {
        Self::Broken(causes(&error))
    }

    pub(crate) fn closed() -> Self {
        Self::Broken("the stream was closed".into())
    }

    pub(crate) fn out_of_turn() -> Self {
        Self::Broken("a message came out of turn".into())
    }
}

impl Backoff {
    pub(crate) fn new() -> Self {
        Self { next_pause: FIRST_PAUSE, failing_since: None, has_logged: false }
    }

    /// True once in a series of failures, when it has lasted for `quiet`.
    pub(crate) fn is_worth_logging(&mut self, quiet: Duration) -> bool {
        let has_lasted = self.failing_since.get_or_insert_with(Instant::now).elapsed() >= quiet;
        has_lasted && !std::mem::replace(&mut self.has_logged, true)
    }

    pub(crate) async fn pause(&mut self) {
        let pause = self.next_pause;
        self.next_pause = (pause * 2).min(LONGEST_PAUSE);
        tokio::time::sleep(pause).await;
    }
}

/// The innermost cause of an error, since the outer ones only say "transport error".
pub(crate) fn causes(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

/// A link that is cut without being closed is noticed after at most the sum of these two.
const PING_INTERVAL: Duration = Duration::from_millis(500);
const PING_TIMEOUT: Duration = Duration::from_millis(1_500);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// A larger report or directive breaks the stream. Parcels are cut into smaller pieces.
const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// More streams to one listener are turned away.
const MAX_STREAMS: usize = 8_192;
/// Further connections wait in the kernel's backlog.
const MAX_HANDSHAKES: usize = 1_024;
const TLS_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_REASON_CHARS: usize = 300;

struct Service<S> {
    session: S,
    streams: Arc<Semaphore>,
    stop: CancellationToken,
}

#[tonic::async_trait]
impl<S, F> Link for Service<S>
where
    S: Fn(Stream, String) -> F + Send + Sync + 'static,
    F: Future<Output = ()> + Send + 'static,
{
    type OpenStream = BoxStream<'static, Result<Envelope, Status>>;

    async fn open(
        &self,
        request: Request<Streaming<Envelope>>,
    ) -> Result<Response<Self::OpenStream>, Status> {
        let permit = self.streams.clone().try_acquire_owned();
        let permit = permit.map_err(|_| Status::resource_exhausted("too many streams"))?;
        let from = request.remote_addr().as_ref().map(SocketAddr::to_string).unwrap_or_default();
        let (sender, outgoing) = mpsc::channel(1);
        let stream = Stream { sender: Sender(sender), receiver: Receiver(request.into_inner()) };
        let session = self.stop.clone().run_until_cancelled_owned((self.session)(stream, from));
        tokio::spawn(async move {
            session.await;
            drop(permit);
        });
        Ok(Response::new(ReceiverStream::new(outgoing).map(Ok).boxed()))
    }
}
