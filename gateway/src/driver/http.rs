//! From a TCP connection to a WebSocket, a file of the game's page, a health check or a refusal.
//!
//! A connection serves one request. hyper reads and answers it, and then gives the transport back,
//! so nothing of it stays under a WebSocket.

use std::{
    convert::Infallible,
    future::{poll_fn, ready},
    io,
    net::IpAddr,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use gamegrid_contract::Micros;
use gamegrid_link::{Certificates, now};
use http_body_util::Full;
use hyper::{
    HeaderMap, Method, StatusCode,
    body::Incoming,
    header::{self, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout, timeout_at},
};
use tokio_tungstenite::tungstenite::handshake::server::create_response;

use super::{
    Page,
    addresses::{Addresses, Counted, Crowded, read_proxy_header},
    metrics::note_refusal,
    process::thread_in,
    transport::Stream,
};
use crate::Settings;

pub struct HttpServer {
    pub tls: Option<Certificates>,
    pub page: Page,
    /// The WebSocket is also here, so that a proxy can tell gateways apart by the path.
    pub public_path: Option<String>,
    pub allowed_origins: Vec<String>,
    pub addresses: Addresses,
    /// One for each connection, from its first packet on.
    pub places: Arc<Semaphore>,
    pub settings: Settings,
    /// Whether the gateway can take logins.
    pub ready: Arc<AtomicBool>,
}

/// A connection that has become a WebSocket.
pub struct Opened {
    pub stream: Stream,
    /// What was read beyond the request.
    pub rest: Vec<u8>,
    pub accepted_at: Micros,
    /// The one that its URL names.
    pub thread: Option<u8>,
    /// Its places within the limits on connections.
    pub held: (OwnedSemaphorePermit, Option<Counted>),
}

/// How long a closing connection gets to take our last bytes, and then to end its side.
pub const LINGER: Duration = Duration::from_secs(1);
/// Connections beyond the limit that are still given a reason. Further ones are just closed.
const SPARE_CONNECTIONS: usize = 1024;
const MAX_REQUEST_BYTES: usize = 16 * 1024;
const MAX_DOWNLOAD: Duration = Duration::from_secs(60);

type Request = hyper::Request<()>;
type Response = hyper::Response<Full<Bytes>>;

/// Ends our side and reads on for a moment. Closing with bytes unread would reset the connection,
/// and the client might never see the reason.
pub async fn linger(mut stream: impl AsyncRead + AsyncWrite + Unpin) {
    let mut discarded = vec![0; 4096];
    let draining = async {
        stream.shutdown().await?;
        while stream.read(&mut discarded).await? > 0 {}
        io::Result::Ok(())
    };
    let _ = timeout(LINGER, draining).await;
}

impl HttpServer {
    pub fn places(settings: &Settings) -> Arc<Semaphore> {
        let most = settings.max_connections.saturating_add(SPARE_CONNECTIONS);
        Arc::new(Semaphore::new(most.min(Semaphore::MAX_PERMITS)))
    }

    pub fn take_place(&self) -> Option<OwnedSemaphorePermit> {
        self.places.clone().try_acquire_owned().inspect_err(|_| note_refusal("full")).ok()
    }

    /// A client that is no page sends no origin.
    pub fn admits_origin(&self, headers: &HeaderMap) -> bool {
        let Some(origin) = headers.get(header::ORIGIN) else { return true };
        let matches = |allowed: &String| {
            allowed.trim_end_matches('/').as_bytes().eq_ignore_ascii_case(origin.as_bytes())
        };
        self.allowed_origins.is_empty() || self.allowed_origins.iter().any(matches)
    }

    /// Serves the connection's request, and returns the WebSocket if it asked for one.
    pub async fn open(
        &self,
        mut tcp: TcpStream,
        peer: IpAddr,
        place: OwnedSemaphorePermit,
    ) -> Option<Opened> {
        let accepted_at = now();
        let deadline = Instant::now() + Duration::from_micros(self.settings.login_timeout_micros);
        tcp.set_nodelay(true).ok()?;
        let mut source = None;
        if self.addresses.is_proxy(peer) {
            source = timeout_at(deadline, read_proxy_header(&mut tcp)).await.ok()?.ok()?;
        }
        let is_proxied = self.addresses.is_proxy(source.unwrap_or(peer));
        let client = source.or(Some(peer).filter(|peer| !peer.to_canonical().is_loopback()));
        let counted =
            client.filter(|_| !is_proxied).map_or(Ok(None), |it| self.addresses.count(it));
        let stream = match &self.tls {
            None => Stream::Left(tcp),
            Some(tls) => match timeout_at(deadline, tls.acceptor().accept(tcp)).await {
                Ok(Ok(stream)) => Stream::Right(Box::new(stream)),
                // A load balancer's check only connects, and hangs up.
                Ok(Err(error)) if error.kind() != io::ErrorKind::InvalidData => return None,
                _ => {
                    note_refusal("tls");
                    return None;
                }
            },
        };
        let Ok(counted) = counted else { return CROWDED.send_unasked(stream).await };

        let (answered, forwarded, thread) = (OnceLock::new(), OnceLock::new(), OnceLock::new());
        let service = service_fn(|request: hyper::Request<Incoming>| {
            let client =
                is_proxied.then(|| self.addresses.forwarded_for(request.headers()).or(source));
            let admitted = match client.flatten() {
                Some(client) => self.addresses.count(client).map(|it| drop(forwarded.set(it))),
                None => Ok(()),
            };
            thread.get_or_init(|| thread_in(request.uri().query()));
            let response =
                admitted.map_err(|Crowded| CROWDED).and_then(|()| self.respond(&request.map(drop)));
            let response = response.unwrap_or_else(Refusal::response);
            answered.get_or_init(|| response.status());
            ready(Ok::<_, Infallible>(response))
        });
        let mut connection = http1::Builder::new()
            .max_buf_size(MAX_REQUEST_BYTES)
            .half_close(true)
            .writev(true)
            .serve_connection(TokioIo::new(stream), service);
        let mut serving = poll_fn(|cx| connection.poll_without_shutdown(cx));
        let served = match (timeout_at(deadline, &mut serving).await, answered.get().copied()) {
            (Ok(served), _) => served,
            (Err(_), None) => {
                return TOO_SLOW.send_unasked(connection.into_parts().io.into_inner()).await;
            }
            (Err(_), Some(StatusCode::SWITCHING_PROTOCOLS)) => return None,
            (Err(_), Some(_)) => timeout(MAX_DOWNLOAD, serving).await.ok()?,
        };
        let (stream, rest) = {
            let parts = connection.into_parts();
            (parts.io.into_inner(), parts.read_buf.to_vec())
        };
        match (served, answered.get().copied()) {
            (Ok(()), Some(StatusCode::SWITCHING_PROTOCOLS)) => {
                let held = (place, counted.or(forwarded.into_inner().flatten()));
                let thread = thread.into_inner().flatten();
                return Some(Opened { stream, rest, accepted_at, thread, held });
            }
            // hyper has answered by itself, with 400 or 431.
            (Err(error), None) if error.is_parse() => note_refusal("malformed"),
            _ => {}
        }
        linger(stream).await;
        None
    }

    fn respond(&self, request: &Request) -> Result<Response, Refusal> {
        let text = |status, text: &'static str| Ok(response(status, TEXT, text.into()));
        // An offer of any other protocol, such as `h2c`, is declined by ignoring it.
        let upgrade = request.headers().get(header::UPGRADE);
        if upgrade.is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket")) {
            return self.upgrade(request);
        }
        match (request.method(), request.uri().path()) {
            (&Method::GET | &Method::HEAD | &Method::OPTIONS, "/healthz") => {
                let is_trusted = self.tls.as_ref().is_none_or(Certificates::is_valid);
                match is_trusted && self.ready.load(Ordering::Relaxed) {
                    true => text(StatusCode::OK, "ok\n"),
                    false => {
                        text(StatusCode::SERVICE_UNAVAILABLE, "This gateway takes no logins now.\n")
                    }
                }
            }
            (&Method::GET | &Method::HEAD, path) => match self.page.file(path) {
                Some((kind, body)) => Ok(response(StatusCode::OK, kind, body)),
                None if path == "/" => {
                    text(StatusCode::OK, "This game has no page. Its WebSocket is here.\n")
                }
                None => Err(NOT_FOUND),
            },
            (&Method::OPTIONS, _) => text(StatusCode::OK, ""),
            _ => Err(WRONG_METHOD),
        }
    }

    fn upgrade(&self, request: &Request) -> Result<Response, Refusal> {
        let path = request.uri().path();
        if path != "/" && self.public_path.as_deref() != Some(path) {
            return Err(NOT_FOUND);
        }
        if !self.admits_origin(request.headers()) {
            return Err(FOREIGN);
        }
        Ok(create_response(request).map_err(|_| MALFORMED)?.map(|()| Full::default()))
    }
}

/// A status, a label for the metric, and a text for the client.
struct Refusal(StatusCode, &'static str, &'static str);

const MALFORMED: Refusal =
    Refusal(StatusCode::BAD_REQUEST, "malformed", "This is no valid WebSocket request.\n");
const WRONG_METHOD: Refusal = Refusal(
    StatusCode::METHOD_NOT_ALLOWED,
    "malformed",
    "This port takes GET and WebSocket requests.\n",
);
const NOT_FOUND: Refusal =
    Refusal(StatusCode::NOT_FOUND, "not_found", "There is no such file. The WebSocket is at /.\n");
const FOREIGN: Refusal =
    Refusal(StatusCode::FORBIDDEN, "origin", "Pages of this origin may not connect.\n");
const TOO_SLOW: Refusal =
    Refusal(StatusCode::REQUEST_TIMEOUT, "timeout", "The request did not come in time.\n");
const CROWDED: Refusal =
    Refusal(StatusCode::TOO_MANY_REQUESTS, "address", "This address has too many connections.\n");
const TEXT: &str = "text/plain; charset=utf-8";

impl Refusal {
    fn response(self) -> Response {
        let Self(status, label, text) = self;
        note_refusal(label);
        response(status, TEXT, text.into())
    }

    /// Ends a connection whose request has not been read, which hyper cannot answer.
    async fn send_unasked<T>(self, mut stream: Stream) -> Option<T> {
        let Self(status, label, text) = self;
        note_refusal(label);
        let length = text.len();
        let response = format!(
            "HTTP/1.1 {status}\r\ncontent-type: {TEXT}\r\ncontent-length: {length}\r\n\
             connection: close\r\n\r\n{text}"
        );
        timeout(LINGER, stream.write_all(response.as_bytes())).await.ok()?.ok()?;
        linger(stream).await;
        None
    }
}

fn response(status: StatusCode, content_type: &'static str, body: Bytes) -> Response {
    let mut response = Response::new(Full::new(body));
    *response.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::ALLOW, "GET, HEAD, OPTIONS"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONNECTION, "close"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
