//! Drives a [`Session`] over WebSockets.

use std::{
    fmt,
    future::poll_fn,
    hash::{BuildHasher, RandomState},
    pin::Pin,
    sync::{Arc, Mutex, PoisonError},
    task::{Context, Poll, Waker, ready},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt, future::BoxFuture};
use gamegrid_proto::client::MAX_SERVER_MESSAGE_BYTES;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio::{
    net::TcpStream,
    time::{Instant, Sleep, sleep, timeout},
};
use tokio_tungstenite::{
    Connector, MaybeTlsStream, WebSocketStream, connect_async_tls_with_config,
    tungstenite::{Message, client::IntoClientRequest, protocol::WebSocketConfig},
};

use crate::{
    CloseReason, Credential, Error, Event, Schema, Session, Stats, Timing, tokens::TokenSource,
};

/// Where and how to connect. Start from [`Options::new`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The `ws://` or `wss://` addresses of the world's gateways. They are tried in turn.
    pub urls: Vec<String>,
    /// Who the player is.
    pub credential: Credential,
    /// How long to keep trying the first connection. Time in the queue does not count. Default 30 s.
    pub connect_timeout: Duration,
    /// How long to keep trying to resume or to log in again. By default there is no end, but a
    /// logout gives up after 60 s.
    pub resume_timeout: Duration,
    /// Whether a login that ends unasked is followed by another: see [`Event::Expired`]. Default true.
    pub log_in_again: bool,
    /// A connection on which nothing comes for this long is replaced. Default 5 s.
    pub silence_timeout: Duration,
    /// Whether to report `Entered`, `Updated`, `Left` and `Emit`. Default true.
    pub entity_events: bool,
    /// The game's types, for the gateway to compare with those that it runs. Default none.
    pub schema: Schema,
    /// Certificates in PEM to trust in place of the system's.
    pub root_certificates: Option<Vec<u8>>,
    tokens: Option<TokenSource>,
}

/// A logged-in player.
///
/// It has no task of its own: it reads, acknowledges and resumes only within [`next`](Self::next)
/// and [`try_next`](Self::try_next), so call one of them all the time. Dropping it is like a broken
/// connection, after which the login stands for a few seconds.
pub struct Client {
    session: Session,
    options: Options,
    connector: Option<Connector>,
    link: Link,
    /// The second connection of a move.
    next_link: Option<Link>,
    origin: Instant,
    heard_at: Instant,
    /// Set to the earliest time at which the socket can count as silent, and moved on only then.
    silence: Pin<Box<Sleep>>,
    /// Failures since the last welcome, and when the first was.
    failures: Option<(u32, Instant)>,
    next_url: usize,
    is_leaving: bool,
}

impl Options {
    /// The defaults, for these gateways and this player.
    pub fn new(urls: impl IntoIterator<Item = impl Into<String>>, credential: Credential) -> Self {
        Self {
            urls: urls.into_iter().map(Into::into).collect(),
            credential,
            connect_timeout: Duration::from_secs(30),
            resume_timeout: Duration::MAX,
            log_in_again: true,
            silence_timeout: Duration::from_secs(5),
            entity_events: true,
            schema: Schema::default(),
            root_certificates: None,
            tokens: None,
        }
    }

    /// The defaults, for a player whose token `fetch` gets afresh for each login. It is called once
    /// a gateway answers, and again if it fails or takes over 10 seconds.
    pub fn with_tokens<F, E>(
        urls: impl IntoIterator<Item = impl Into<String>>,
        fetch: impl Fn() -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
        E: fmt::Display,
    {
        let tokens = Some(TokenSource::new(fetch));
        Self { tokens, ..Self::new(urls, Credential::Token(String::new())) }
    }
}

impl Client {
    /// Logs in. It returns when a gateway has welcomed the player, which is before the first update,
    /// and in a full world after the wait in its queue.
    pub async fn connect(options: Options) -> Result<Self, Error> {
        let mut client = Self::start(options)?;
        while client.next().await? != Event::Joined {}
        Ok(client)
    }

    /// Begins to log in, and returns at once. [`next`](Self::next) then gives any
    /// [`Queued`](Event::Queued), and [`Joined`](Event::Joined). Call it within a runtime.
    pub fn start(options: Options) -> Result<Self, Error> {
        check_urls(&options.urls)?;
        let connector = options.root_certificates.as_deref().map(connector).transpose()?;
        let mut session = Session::new(options.credential.clone());
        session.set_entity_events(options.entity_events);
        session.set_schema(options.schema.clone());
        session.set_log_in_again(options.log_in_again);
        session.set_moves(true);
        let (now, url) = (Instant::now(), options.urls[0].clone());
        Ok(Self {
            link: dial(url, Duration::ZERO, &options, &session, connector.clone()),
            next_link: None,
            session,
            silence: Box::pin(sleep(options.silence_timeout)),
            options,
            connector,
            origin: now,
            heard_at: now,
            failures: None,
            next_url: 1,
            is_leaving: false,
        })
    }

    /// Waits for the next event. An error is final. It is safe to cancel, as in `select!`.
    pub async fn next(&mut self) -> Result<Event, Error> {
        poll_fn(|cx| self.poll_next(cx)).await
    }

    /// The next event if there is one now, for a loop that draws frames. Call it within a runtime.
    pub fn try_next(&mut self) -> Result<Option<Event>, Error> {
        match self.poll_next(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => result.map(Some),
            Poll::Pending => Ok(None),
        }
    }

    /// Sends an input for as soon as possible, and returns its number. The player's entity gets it
    /// once, even if the connection breaks.
    pub fn input(&mut self, payload: impl Into<Bytes>) -> Result<u64, Error> {
        self.timed_input(payload, Timing::default())
    }

    /// Like [`input`](Self::input), for the ticks in `timing`, which [`Session::timing`] suggests.
    pub fn timed_input(&mut self, payload: impl Into<Bytes>, timing: Timing) -> Result<u64, Error> {
        self.superseding_input(0, payload, timing)
    }

    /// Sends an input that makes earlier ones of its `kind` pointless: see
    /// [`Session::superseding_input`].
    pub fn superseding_input(
        &mut self,
        kind: u32,
        payload: impl Into<Bytes>,
        timing: Timing,
    ) -> Result<u64, Error> {
        let seq = self.session.superseding_input(kind, payload, timing)?;
        if let Err(cause) = self.transmit(&mut Context::from_waker(Waker::noop())) {
            self.reconnect(cause, Duration::ZERO, None);
        }
        Ok(seq)
    }

    /// Ends the login, and waits until the gateway confirms it.
    pub async fn logout(&mut self) -> Result<(), Error> {
        self.is_leaving = true;
        self.session.logout();
        loop {
            match self.next().await {
                Err(Error::Closed(closed)) if closed.reason == CloseReason::LoggedOut => {
                    return Ok(());
                }
                result => result?,
            };
        }
    }

    /// The view, the rules, the clock and prediction.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The time to give to the [`session`](Self::session)'s methods.
    pub fn now_micros(&self) -> u64 {
        self.origin.elapsed().as_micros() as u64
    }

    /// The counts so far.
    pub fn stats(&self) -> Stats {
        self.session.stats(self.now_micros())
    }

    /// Forgets the gaps that have ended, to measure from here on.
    pub fn reset_longest_gap(&mut self) {
        self.session.reset_longest_gap();
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Result<Event, Error>> {
        loop {
            if let Some(event) = self.session.poll_event() {
                self.note(&event);
                return Poll::Ready(Ok(event));
            }
            if self.poll_move(cx).is_ready() {
                continue;
            }
            let step = match &mut self.link {
                Link::Failed(error) => return Poll::Ready(Err(error.clone())),
                Link::Dialing(dialing) => {
                    let dialing = dialing.get_mut().unwrap_or_else(PoisonError::into_inner);
                    ready!(dialing.as_mut().poll(cx)).map(|dialed| self.open(dialed))
                }
                Link::Open(_) => ready!(self.poll_socket(cx)),
            };
            if let Err(cause) = step {
                self.reconnect(cause, Duration::ZERO, None);
            }
        }
    }

    /// Takes one step of a move.
    fn poll_move(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let now = self.now_micros();
        let Self { session, options, connector, next_link, .. } = self;
        let Some(url) = session.move_url() else {
            *next_link = None;
            return Poll::Pending;
        };
        let start = || dial(url.into(), Duration::ZERO, options, session, connector.clone());
        match next_link.get_or_insert_with(start) {
            Link::Dialing(dialing) => {
                let dialing = dialing.get_mut().unwrap_or_else(PoisonError::into_inner);
                let greeted = ready!(dialing.as_mut().poll(cx)).ok().and_then(|(mut socket, _)| {
                    socket.start_send_unpin(Message::binary(session.handle_move_open()?)).ok()?;
                    Some(Link::Open(socket))
                });
                *next_link = greeted;
            }
            Link::Open(socket) => {
                // An error of the flush comes again with the read.
                let _ = socket.poll_flush_unpin(cx);
                match ready!(socket.poll_next_unpin(cx)) {
                    Some(Ok(Message::Binary(bytes))) => {
                        match session.handle_move_message(now, bytes) {
                            Ok(false) => {}
                            Ok(true) => {
                                self.link = next_link.take().expect("it is open");
                                self.heard_at = Instant::now();
                                return Poll::Ready(());
                            }
                            Err(error) => (self.link, *next_link) = (Link::Failed(error), None),
                        }
                    }
                    None | Some(Ok(Message::Close(_)) | Err(_)) => *next_link = None,
                    Some(Ok(_)) => {}
                }
            }
            Link::Failed(_) => *next_link = None,
        }
        if next_link.is_none() {
            session.abandon_move();
        }
        Poll::Ready(())
    }

    fn open(&mut self, (socket, token): Dialed) {
        self.link = Link::Open(socket);
        self.heard_at = Instant::now();
        if let Some(token) = token {
            self.session.set_credential(Credential::Token(token));
        }
        self.session.handle_open();
    }

    fn note(&mut self, event: &Event) {
        match event {
            Event::Joined | Event::Resumed | Event::Queued { .. } => self.failures = None,
            Event::Closed(closed) => match closed.retry_after {
                Some(wait) => {
                    self.reconnect(closed.message.clone(), wait, closed.redirect_url.clone());
                }
                None => self.link = Link::Failed(Error::Closed(closed.clone())),
            },
            _ => {}
        }
    }

    /// Sends what is due, and handles one message.
    fn poll_socket(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), String>> {
        self.transmit(cx)?;
        let Link::Open(socket) = &mut self.link else { return Poll::Ready(Ok(())) };
        let Poll::Ready(message) = socket.poll_next_unpin(cx) else {
            return self.poll_silence(cx).map(|()| Err("the connection went silent".into()));
        };
        self.heard_at = Instant::now();
        Poll::Ready(match message {
            Some(Ok(Message::Binary(bytes))) => {
                let now = (self.heard_at - self.origin).as_micros() as u64;
                if let Err(error) = self.session.handle_message(now, bytes) {
                    self.link = Link::Failed(error);
                }
                Ok(())
            }
            None | Some(Ok(Message::Close(_))) => Err("the connection was closed".into()),
            Some(Ok(_)) => Ok(()),
            Some(Err(error)) => Err(error.to_string()),
        })
    }

    fn poll_silence(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let deadline = self.heard_at + self.options.silence_timeout;
        loop {
            ready!(self.silence.as_mut().poll(cx));
            if self.silence.deadline() >= deadline {
                return Poll::Ready(());
            }
            self.silence.as_mut().reset(deadline);
        }
    }

    /// While the socket is full, messages wait in the session, which bounds them.
    fn transmit(&mut self, cx: &mut Context<'_>) -> Result<(), String> {
        let now = self.now_micros();
        let Link::Open(socket) = &mut self.link else { return Ok(()) };
        while socket.poll_flush_unpin(cx).map_err(|error| error.to_string())?.is_ready()
            && let Some(message) = self.session.poll_transmit(now)
        {
            socket.start_send_unpin(Message::binary(message)).map_err(|error| error.to_string())?;
        }
        Ok(())
    }

    /// Drops the socket without a close frame, which leaves the login standing.
    fn reconnect(&mut self, cause: String, at_least: Duration, redirect: Option<String>) {
        self.session.handle_disconnect();
        let (failures, since) = self.failures.unwrap_or((0, Instant::now()));
        self.failures = Some((failures + 1, since));
        let patience = match self.session.key() {
            Some(_) if self.is_leaving => self.options.resume_timeout.min(LOGOUT_TIMEOUT),
            Some(_) => self.options.resume_timeout,
            None => self.options.connect_timeout,
        };
        if since.elapsed() >= patience {
            self.link = Link::Failed(Error::Unreachable(cause));
            return;
        }
        let urls = &self.options.urls;
        let url = redirect.unwrap_or_else(|| urls[self.next_url % urls.len()].clone());
        self.next_url += 1;
        let rounds = failures / urls.len() as u32;
        let backoff = FIRST_BACKOFF.saturating_mul((1 << rounds.min(16)) - 1).min(MAX_BACKOFF);
        // The jitter keeps the clients of a failed gateway from coming back in waves.
        let jitter = 0.5 + (RandomState::new().hash_one(()) % 512) as f64 / 1024.0;
        let wait = at_least + backoff.mul_f64(jitter);
        self.link = dial(url, wait, &self.options, &self.session, self.connector.clone());
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("session", &self.session).finish_non_exhaustive()
    }
}

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(1);
const READ_BUFFER_BYTES: usize = 2048;
const LOGOUT_TIMEOUT: Duration = Duration::from_secs(60);

type Socket = Box<WebSocketStream<MaybeTlsStream<TcpStream>>>;
/// With a fresh token, if the session needs one.
type Dialed = (Socket, Option<String>);

enum Link {
    /// The mutex is never locked. It keeps the client `Sync`, which the game's future need not be.
    Dialing(Mutex<BoxFuture<'static, Result<Dialed, String>>>),
    Open(Socket),
    Failed(Error),
}

fn dial(
    url: String,
    wait: Duration,
    options: &Options,
    session: &Session,
    connector: Option<Connector>,
) -> Link {
    let tokens = options.tokens.clone().filter(|_| session.needs_credential());
    let patience = options.silence_timeout;
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_message_size(Some(MAX_SERVER_MESSAGE_BYTES));
    Link::Dialing(Mutex::new(Box::pin(async move {
        if !wait.is_zero() {
            sleep(wait).await;
        }
        let opening = connect_async_tls_with_config(url.as_str(), Some(config), true, connector);
        let opened =
            timeout(patience, opening).await.map_err(|_| format!("{url} did not answer"))?;
        let socket = Box::new(opened.map_err(|error| format!("{url}: {error}"))?.0);
        match tokens {
            Some(tokens) => Ok((socket, Some(tokens.fetch().await?))),
            None => Ok((socket, None)),
        }
    })))
}

fn check_urls(urls: &[String]) -> Result<(), Error> {
    let usable = |url: &str| {
        (url.starts_with("ws://") || url.starts_with("wss://")) && url.into_client_request().is_ok()
    };
    let problem = match urls.iter().find(|url| !usable(url)) {
        Some(url) => format!("`{url}` is no gateway address"),
        None if urls.is_empty() => "no gateway address is given".into(),
        None => return Ok(()),
    };
    Err(Error::Options(format!("{problem}: write ws://HOST:PORT or wss://HOST:PORT")))
}

fn connector(pem: &[u8]) -> Result<Connector, Error> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem).flatten());
    if roots.is_empty() {
        return Err(Error::Options("`root_certificates` holds no certificate in PEM".into()));
    }
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but needs only a C compiler"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| Error::Options(error.to_string()))?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Connector::Rustls(Arc::new(config)))
}
