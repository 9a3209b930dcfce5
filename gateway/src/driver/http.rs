//! From a TCP connection to a WebSocket, a file of the game's page, or a refusal.

use std::{cell::RefCell, collections::BTreeMap, io, net::IpAddr, rc::Rc, time::Duration};

use bytes::Bytes;
use gamegrid_link::now;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::spawn_local,
    time::{Instant, sleep, timeout, timeout_at},
};
use tokio_rustls::TlsAcceptor;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        handshake::{
            machine::TryParse,
            server::{Request, create_response, write_response},
        },
        http::{StatusCode, header},
        protocol::{Role, WebSocketConfig},
    },
};

use super::{
    metrics::note_refusal,
    sockets::Shared,
    wire::{Stream, Wire},
};
use crate::Settings;

/// The files of a game's page, by their paths without the first slash. `/` is `index.html`.
#[derive(Clone, Debug, Default)]
pub struct Page(BTreeMap<String, Bytes>);

pub struct Door {
    pub tls: Option<TlsAcceptor>,
    pub page: Page,
    pub allowed_origins: Vec<String>,
    pub max_connections_per_address: Option<usize>,
    pub settings: Settings,
}

/// How long a closing connection gets to take our last bytes, and then to end its side.
pub const LINGER: Duration = Duration::from_secs(1);
const MAX_REQUEST_BYTES: usize = 16 * 1024;
const READ_BUFFER_BYTES: usize = 512;
/// Connections beyond the limit that are still given a reason. Further ones are just closed.
const SPARE_CONNECTIONS: usize = 1024;
const MAX_DOWNLOAD: Duration = Duration::from_secs(60);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

impl<P: Into<String>, B: Into<Bytes>> FromIterator<(P, B)> for Page {
    fn from_iter<I: IntoIterator<Item = (P, B)>>(files: I) -> Self {
        Self(files.into_iter().map(|(path, bytes)| (path.into(), bytes.into())).collect())
    }
}

pub async fn accept(listener: TcpListener, door: Rc<Door>, shared: Rc<Shared>) {
    let census = Rc::new(RefCell::new(Census::default()));
    loop {
        let (tcp, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a client: check the limit on open files");
                sleep(ACCEPT_RETRY).await;
                continue;
            }
        };
        let (accepted_at, ticket) = (now(), Ticket::new(&census, peer.ip()));
        if census.borrow().total > door.settings.max_connections.saturating_add(SPARE_CONNECTIONS) {
            note_refusal("full");
            continue;
        }
        let limit = door.max_connections_per_address.filter(|_| !ticket.address.is_loopback());
        let crowded =
            limit.is_some_and(|limit| census.borrow().by_address[&ticket.address] > limit);
        let (door, shared) = (door.clone(), shared.clone());
        spawn_local(async move {
            // The boxes free what a handshake needs as soon as it is over.
            let opening = Box::pin(async {
                door.open(tcp, crowded).await.map(|stream| shared.adopt(stream, accepted_at))
            });
            if let Some(serving) = opening.await {
                serving.await;
            }
            drop(ticket);
        });
    }
}

/// Ends our side and reads on for a moment. Closing with bytes unread would reset the connection,
/// and the client might never see the reason.
pub async fn linger(mut stream: Wire) {
    let mut discarded = vec![0; 4096];
    let draining = async {
        stream.shutdown().await?;
        while stream.read(&mut discarded).await? > 0 {}
        io::Result::Ok(())
    };
    let _ = timeout(LINGER, draining).await;
}

impl Door {
    async fn open(&self, tcp: TcpStream, crowded: bool) -> Option<WebSocketStream<Wire>> {
        let deadline = Instant::now() + Duration::from_micros(self.settings.login_timeout_micros);
        tcp.set_nodelay(true).ok()?;
        let mut stream = match &self.tls {
            None => Wire::new(Stream::Plain(tcp)),
            Some(tls) => match timeout_at(deadline, tls.accept(tcp)).await {
                Ok(Ok(stream)) => Wire::new(Stream::Tls(Box::new(stream))),
                _ => {
                    note_refusal("tls");
                    return None;
                }
            },
        };
        let request = match crowded {
            true => Ok(Err(CROWDED)),
            false => timeout_at(deadline, read_request(&mut stream)).await,
        };
        let answer = request.unwrap_or(Err(TOO_SLOW)).and_then(|(request, rest)| {
            match request.headers().contains_key(header::UPGRADE) {
                true => self.upgrade(&request).map(|response| Answer::Upgrade(response, rest)),
                false => self.file(request.uri().path()),
            }
        });
        let (status, kind, body) = match answer {
            Ok(Answer::Upgrade(response, rest)) => {
                timeout_at(deadline, send(&mut stream, &[&response])).await.ok()?.ok()?;
                let limit = Some(self.settings.max_message_bytes as usize);
                let config = WebSocketConfig::default()
                    .read_buffer_size(READ_BUFFER_BYTES)
                    .max_message_size(limit)
                    .max_frame_size(limit);
                let role = Role::Server;
                return Some(
                    WebSocketStream::from_partially_read(stream, rest, role, Some(config)).await,
                );
            }
            Ok(Answer::File(kind, body)) => (StatusCode::OK, kind, body),
            Err(Refusal(status, label, text)) => {
                note_refusal(label);
                (status, TEXT, Bytes::from_static(text.as_bytes()))
            }
        };
        let head = format!(
            "HTTP/1.1 {status}\r\ncontent-type: {kind}\r\ncontent-length: {}\r\n\
             cache-control: no-cache\r\nx-content-type-options: nosniff\r\nconnection: close\r\n\r\n",
            body.len()
        );
        timeout(MAX_DOWNLOAD, send(&mut stream, &[head.as_bytes(), &body])).await.ok()?.ok()?;
        linger(stream).await;
        None
    }

    fn upgrade(&self, request: &Request) -> Result<Vec<u8>, Refusal> {
        if request.uri().path() != "/" {
            return Err(NOT_FOUND);
        }
        if let Some(origin) = request.headers().get(header::ORIGIN) {
            let matches = |allowed: &String| {
                allowed.trim_end_matches('/').as_bytes().eq_ignore_ascii_case(origin.as_bytes())
            };
            if !self.allowed_origins.is_empty() && !self.allowed_origins.iter().any(matches) {
                return Err(FOREIGN);
            }
        }
        let mut bytes = Vec::new();
        let written =
            create_response(request).and_then(|response| write_response(&mut bytes, &response));
        written.map(|()| bytes).map_err(|_| MALFORMED)
    }

    fn file(&self, path: &str) -> Result<Answer, Refusal> {
        let name = Some(path.trim_start_matches('/')).filter(|name| !name.is_empty());
        let name = name.unwrap_or("index.html");
        let body = self.page.0.get(name).ok_or(NOT_FOUND)?;
        Ok(Answer::File(content_type(name), body.clone()))
    }
}

enum Answer {
    /// The response, and the bytes that came after the request.
    Upgrade(Vec<u8>, Vec<u8>),
    File(&'static str, Bytes),
}

/// A status, a label for the metric, and a text for the client.
struct Refusal(StatusCode, &'static str, &'static str);

const MALFORMED: Refusal =
    Refusal(StatusCode::BAD_REQUEST, "malformed", "This port takes GET and WebSocket requests.\n");
const NOT_FOUND: Refusal =
    Refusal(StatusCode::NOT_FOUND, "not_found", "There is no such file. The WebSocket is at /.\n");
const FOREIGN: Refusal =
    Refusal(StatusCode::FORBIDDEN, "origin", "Pages of this origin may not connect.\n");
const TOO_SLOW: Refusal =
    Refusal(StatusCode::REQUEST_TIMEOUT, "timeout", "The request did not come in time.\n");
const CROWDED: Refusal =
    Refusal(StatusCode::TOO_MANY_REQUESTS, "address", "This address has too many connections.\n");
const TEXT: &str = "text/plain; charset=utf-8";

#[derive(Default)]
struct Census {
    total: usize,
    by_address: BTreeMap<IpAddr, usize>,
}

/// Counts a connection for as long as it lives.
struct Ticket {
    census: Rc<RefCell<Census>>,
    address: IpAddr,
}

impl Ticket {
    fn new(census: &Rc<RefCell<Census>>, address: IpAddr) -> Self {
        let address = match address.to_canonical() {
            // One host has a whole /64.
            IpAddr::V6(v6) if !v6.is_loopback() => IpAddr::V6((v6.to_bits() >> 64 << 64).into()),
            address => address,
        };
        let mut counts = census.borrow_mut();
        counts.total += 1;
        *counts.by_address.entry(address).or_default() += 1;
        Self { census: census.clone(), address }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut counts = self.census.borrow_mut();
        counts.total -= 1;
        if let Some(count @ 2..) = counts.by_address.remove(&self.address) {
            counts.by_address.insert(self.address, count - 1);
        }
    }
}

async fn read_request(stream: &mut Wire) -> Result<(Request, Vec<u8>), Refusal> {
    let mut bytes = Vec::with_capacity(READ_BUFFER_BYTES);
    while bytes.len() < MAX_REQUEST_BYTES {
        let count =
            stream.read_buf(&mut bytes).await.ok().filter(|count| *count > 0).ok_or(MALFORMED)?;
        // Parsing again for each byte of a trickle would cost the square of its length.
        let worth_parsing = count == bytes.len() || bytes[bytes.len() - count..].contains(&b'\n');
        if worth_parsing
            && let Some((length, request)) = Request::try_parse(&bytes).map_err(|_| MALFORMED)?
        {
            return Ok((request, bytes.split_off(length)));
        }
    }
    Err(MALFORMED)
}

async fn send(stream: &mut Wire, pieces: &[&[u8]]) -> io::Result<()> {
    for piece in pieces {
        stream.write_all(piece).await?;
    }
    stream.flush().await
}

fn content_type(name: &str) -> &'static str {
    match name.rsplit('.').next().unwrap_or_default() {
        "html" => "text/html; charset=utf-8",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "json" | "map" => "application/json",
        "wasm" => "application/wasm",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "webp" => "image/webp",
        "ico" => "image/x-icon",
        "woff2" => "font/woff2",
        "txt" => TEXT,
        _ => "application/octet-stream",
    }
}
