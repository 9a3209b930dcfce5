//! Drives a [`Session`] over WebSocket and WebTransport.

use std::{
    cmp::Ordering,
    fmt,
    future::poll_fn,
    hash::{BuildHasher, RandomState},
    pin::Pin,
    sync::{Mutex, PoisonError},
    task::{Context, Poll, Waker, ready},
    time::Duration,
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use tokio::time::{Instant, Sleep, sleep, timeout};

use crate::{
    CloseReason, Credential, Error, Event, Options, Session, Stats, Timing,
    socket::{self, Incoming, Socket, Trust, host_of, is_as_secure},
};

/// A logged-in player.
///
/// It has no task of its own: it reads, acknowledges and resumes only within [`next`](Self::next)
/// and [`try_next`](Self::try_next), so call one of them all the time. Dropping it is like a broken
/// connection, after which the login stands for a few seconds.
pub struct Client {
    session: Session,
    options: Options,
    trust: Trust,
    link: Link,
    /// The second connection of a move.
    next_link: Option<Link>,
    /// The address of the last WebSocket.
    url: String,
    /// When WebTransport last broke.
    lost_datagrams_at: Option<Instant>,
    origin: Instant,
    heard_at: Instant,
    /// Set to the earliest time at which the socket can count as silent, and moved on only then.
    silence: Pin<Box<Sleep>>,
    /// Failures since the last welcome, and when the first was.
    failures: Option<(u32, Instant)>,
    next_url: usize,
    is_leaving: bool,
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
        options.check_urls()?;
        let trust = options
            .root_certificates
            .as_deref()
            .map(Trust::from_pem)
            .transpose()?
            .unwrap_or_default();
        let mut session = Session::new(options.credential.clone());
        session.set_entity_events(options.entity_events);
        session.set_schema(options.schema.clone());
        session.set_log_in_again(options.log_in_again);
        session.set_moves(true);
        session.set_datagrams(cfg!(feature = "webtransport") && options.webtransport);
        let (now, url) = (Instant::now(), options.urls[0].clone());
        Ok(Self {
            link: dial(url, Duration::ZERO, &options, &session, trust.clone()),
            next_link: None,
            session,
            silence: Box::pin(sleep(options.silence_timeout)),
            options,
            trust,
            url: String::new(),
            lost_datagrams_at: None,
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
            if !matches!(self.link, Link::Failed(_)) && self.poll_move(cx).is_ready() {
                continue;
            }
            let step = match &mut self.link {
                Link::Failed(error) => return Poll::Ready(Err(error.clone())),
                Link::Dialing(dialing) => {
                    ready!(poll_dial(dialing, cx)).map(|dialed| self.open(dialed))
                }
                Link::Open(..) => ready!(self.poll_socket(cx)),
            };
            if let Err(cause) = step {
                self.reconnect(cause, Duration::ZERO, None);
            }
        }
    }

    /// Takes one step of a move.
    fn poll_move(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(url) = self.session.move_url() else {
            self.next_link = None;
            return Poll::Pending;
        };
        if self.next_link.is_none() && !self.may_move_to(url) {
            self.session.abandon_move();
            return Poll::Ready(());
        }
        let start = || {
            let certificate_hash = self.session.move_certificate_hash().map(Vec::from);
            let trust = Trust { certificate_hash, ..self.trust.clone() };
            dial(
                url.replace("{host}", &host_of(&self.url).unwrap_or_default()),
                Duration::ZERO,
                &self.options,
                &self.session,
                trust,
            )
        };
        let step = match self.next_link.get_or_insert_with(start) {
            Link::Dialing(dialing) => ready!(poll_dial(dialing, cx)).and_then(|it| self.greet(it)),
            Link::Open(socket, _) => {
                // An error of the flush comes again with the read.
                let _ = socket.poll_flush(cx);
                ready!(socket.poll_receive(cx)).map(|incoming| self.read_next(incoming))
            }
            Link::Failed(error) => Err(error.to_string()),
        };
        if step.is_err() {
            self.session.abandon_move();
        }
        Poll::Ready(())
    }

    fn may_move_to(&self, url: &str) -> bool {
        let is_wary = self.lost_datagrams_at.is_some_and(|at| at.elapsed() < DATAGRAM_BACKOFF);
        is_as_secure(url, &self.url) && !(is_wary && url.starts_with("https://"))
    }

    fn greet(&mut self, Dialed { mut socket, url, .. }: Dialed) -> Result<(), String> {
        self.session.handle_move_open().map_or(Ok(()), |hello| socket.send(hello))?;
        self.next_link = Some(Link::Open(socket, url));
        Ok(())
    }

    fn read_next(&mut self, incoming: Incoming) {
        let Incoming::Message(bytes) = incoming else { return };
        match self.session.handle_move_message(self.now_micros(), bytes) {
            Ok(false) => {}
            Ok(true) => {
                let link = self.next_link.take().expect("it has just been read");
                self.take_link(link);
            }
            Err(error) => (self.link, self.next_link) = (Link::Failed(error), None),
        }
    }

    fn open(&mut self, Dialed { socket, url, token }: Dialed) {
        self.take_link(Link::Open(socket, url));
        if let Some(token) = token {
            self.session.set_credential(Credential::Token(token));
        }
        self.session.handle_open();
    }

    fn take_link(&mut self, link: Link) {
        if let Link::Open(_, url) = &link
            && host_of(url).is_some()
        {
            self.url.clone_from(url);
        }
        (self.link, self.heard_at) = (link, Instant::now());
        self.silence.as_mut().reset(self.heard_at);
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
        let Link::Open(socket, _) = &mut self.link else { return Poll::Ready(Ok(())) };
        let Poll::Ready(incoming) = socket.poll_receive(cx)? else {
            ready!(self.poll_silence(cx));
            return Poll::Ready(Err("the connection went silent".into()));
        };
        let came_at = Instant::now();
        let now = (came_at - self.origin).as_micros() as u64;
        let read = match incoming {
            Incoming::Message(bytes) => self.session.handle_message(now, bytes),
            Incoming::Datagram(bytes) => self.session.handle_datagram(now, bytes),
        };
        if !self.session.is_one_way() {
            self.heard_at = came_at;
        }
        if let Err(error) = read {
            self.link = Link::Failed(error);
        }
        Poll::Ready(Ok(()))
    }

    fn poll_silence(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let patience = if self.session.has_datagrams() {
            DATAGRAM_SILENCE
        } else {
            self.options.silence_timeout
        };
        let due = self.heard_at + patience - GRACE.min(patience);
        loop {
            ready!(self.silence.as_mut().poll(cx));
            let next = match self.silence.deadline().cmp(&due) {
                Ordering::Less => due,
                Ordering::Equal => Instant::now() + GRACE,
                Ordering::Greater => return Poll::Ready(()),
            };
            self.silence.as_mut().reset(next);
        }
    }

    /// While the socket is full, messages wait in the session, which bounds them.
    fn transmit(&mut self, cx: &mut Context<'_>) -> Result<(), String> {
        let now = self.now_micros();
        let Link::Open(socket, _) = &mut self.link else { return Ok(()) };
        while socket.poll_flush(cx)?.is_ready()
            && let Some(message) = self.session.poll_transmit(now)
        {
            socket.send(message)?;
        }
        if let Some(datagram) = self.session.poll_datagram(now) {
            socket.send_datagram(datagram);
        }
        Ok(())
    }

    /// Drops the socket without a close frame, which leaves the login standing.
    fn reconnect(&mut self, cause: String, at_least: Duration, redirect: Option<String>) {
        if self.session.has_datagrams() {
            self.lost_datagrams_at = Some(Instant::now());
        }
        self.session.handle_disconnect();
        self.next_link = None;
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
        self.link = dial(url, wait, &self.options, &self.session, self.trust.clone());
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("session", &self.session).finish_non_exhaustive()
    }
}

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(1);
const LOGOUT_TIMEOUT: Duration = Duration::from_secs(60);
/// The end of a silence has a timer of its own, so that a program that was busy first reads what has come.
const GRACE: Duration = Duration::from_millis(50);
const DATAGRAM_SILENCE: Duration = Duration::from_millis(800);
/// After a break of WebTransport, the client stays on WebSocket for this long.
const DATAGRAM_BACKOFF: Duration = Duration::from_secs(60);

struct Dialed {
    socket: Box<dyn Socket>,
    url: String,
    /// A fresh one, if the session needs it.
    token: Option<String>,
}

/// The mutex is never locked. It keeps the client `Sync`, which the game's future need not be.
type Dialing = Mutex<BoxFuture<'static, Result<Dialed, String>>>;

enum Link {
    Dialing(Dialing),
    /// With its address.
    Open(Box<dyn Socket>, String),
    Failed(Error),
}

fn dial(url: String, wait: Duration, options: &Options, session: &Session, trust: Trust) -> Link {
    let tokens = options.tokens.clone().filter(|_| session.needs_credential());
    let patience = options.silence_timeout;
    Link::Dialing(Mutex::new(Box::pin(async move {
        if !wait.is_zero() {
            sleep(wait).await;
        }
        let opened = timeout(patience, socket::open(&url, trust)).await;
        let opened = opened.map_err(|_| format!("{url} did not answer"))?;
        let socket = opened.map_err(|error| format!("{url}: {error}"))?;
        let token = match tokens {
            Some(tokens) => Some(tokens.fetch().await?),
            None => None,
        };
        Ok(Dialed { socket, url, token })
    })))
}

fn poll_dial(dialing: &mut Dialing, cx: &mut Context<'_>) -> Poll<Result<Dialed, String>> {
    dialing.get_mut().unwrap_or_else(PoisonError::into_inner).as_mut().poll(cx)
}
