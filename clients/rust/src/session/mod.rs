//! One player's logins and connections, with no IO and no clock.

mod datagrams;
mod moves;
mod notices;
mod path;
mod prediction;

use std::{
    collections::VecDeque,
    fmt,
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use bytes::Bytes;
use gamegrid_proto::client::{
    VERSION,
    v1::{self, hello},
};
use prost::Message;

use crate::{
    Closed, Credential, Entity, EntityId, Error, Event, PauseReason, Position, Rules, Schema,
    Stats, Timing, View, clock::Clock, error::malformed, inputs::Inputs,
};

/// The client's side of the protocol.
///
/// Tell it when a WebSocket opens, what comes and when it ends. After each call, send what
/// [`poll_transmit`](Self::poll_transmit) gives and read [`poll_event`](Self::poll_event).
/// Times are microseconds on any monotonic clock.
pub struct Session {
    credential: Credential,
    /// With `attempts`, it keeps an abandoned login from replacing a later one.
    client_id: u64,
    attempts: u32,
    login: Option<Login>,
    /// With it, a resume goes on with the next publication.
    bookmark: Option<v1::Bookmark>,
    limits: v1::Limits,
    connection: Option<Connection>,
    follows_moves: bool,
    takes_datagrams: bool,
    logs_in_again: bool,
    /// How the last login ended, until the next has begun.
    expired: Option<Closed>,
    /// Why the login is over, once it is.
    ended: Option<Closed>,
    wants_logout: bool,
    inputs: Inputs,
    /// The tick after which the player's entity had applied `inputs.applied`. Datagrams can take the
    /// view beyond it.
    applied_at: u64,
    view: View,
    clock: Clock,
    pause: Option<PauseReason>,
    events: VecDeque<Event>,
    entity_events: bool,
    schema: Schema,
    stats: Stats,
    /// The highest tick so far, and when it came.
    advanced: Option<(u64, u64)>,
}

impl Session {
    /// The most events that wait to be read. Beyond it the oldest are dropped.
    pub const MAX_EVENTS: usize = 1 << 16;

    /// A session that has not connected yet.
    pub fn new(credential: Credential) -> Self {
        Self {
            credential,
            client_id: RandomState::new().hash_one(()).max(1),
            attempts: 0,
            login: None,
            bookmark: None,
            limits: LIMITS_BEFORE_WELCOME,
            connection: None,
            follows_moves: false,
            takes_datagrams: false,
            logs_in_again: false,
            expired: None,
            ended: None,
            wants_logout: false,
            inputs: Inputs::default(),
            applied_at: 0,
            view: View::default(),
            clock: Clock::default(),
            pause: None,
            events: VecDeque::new(),
            entity_events: true,
            schema: Schema::default(),
            stats: Stats::default(),
            advanced: None,
        }
    }

    /// Turns the events `Entered`, `Updated`, `Left` and `Emit` on or off. They start on.
    pub fn set_entity_events(&mut self, on: bool) {
        self.entity_events = on;
    }

    /// Has a login that ends unasked [expire](Event::Expired), and the next connection log in again.
    /// A kick, a refusal and a newer login still end the session. It starts off, and
    /// [`Client`](crate::Client) turns it on.
    pub fn set_log_in_again(&mut self, on: bool) {
        self.logs_in_again = on;
    }

    /// Whether the next connection logs in, as there is no login to resume.
    pub fn needs_credential(&self) -> bool {
        self.resume_token().is_none()
    }

    /// Replaces the credential of later logins, as by a fresh token.
    pub fn set_credential(&mut self, credential: Credential) {
        self.credential = credential;
    }

    /// Sets the types that the client was built with. Call it before the first connection.
    pub fn set_schema(&mut self, schema: Schema) {
        self.schema = schema;
    }

    /// The types that the client was built with.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// A new WebSocket is open, and replaces any earlier one. The session logs in or resumes.
    pub fn handle_open(&mut self) {
        self.connection = self.ended.is_none().then(Connection::default);
    }

    /// A binary message came. After an error, close the WebSocket with the code 4000.
    pub fn handle_message(&mut self, now_micros: u64, bytes: Bytes) -> Result<(), Error> {
        if self.connection.is_none() {
            return Ok(());
        }
        let message = self.decode(bytes)?;
        self.read(now_micros, message)
    }

    fn decode(&mut self, bytes: Bytes) -> Result<v1::ServerMessage, Error> {
        self.stats.payload_bytes += bytes.len() as u64;
        v1::ServerMessage::decode(bytes).map_err(|_| Error::Malformed("it is no ServerMessage"))
    }

    fn read(&mut self, now_micros: u64, message: v1::ServerMessage) -> Result<(), Error> {
        self.connection.iter_mut().for_each(|connection| connection.received += 1);
        // First, as a notice can end the login that it belongs to.
        if let Some(mut bookmark) = message.bookmark {
            if let Some(old) = self.bookmark.take().filter(|_| bookmark.subscriptions.is_empty()) {
                bookmark.subscriptions = old.subscriptions;
            }
            self.bookmark = Some(bookmark);
        }
        for kind in message.notices.into_iter().filter_map(|notice| notice.kind) {
            self.handle_notice(now_micros, kind)?;
        }
        self.abandon_move_if_overdue(now_micros);
        if let Some(pong) = message.pong {
            self.clock.note_pong(now_micros, pong);
        }
        message.update.map_or(Ok(()), |update| self.handle_update(now_micros, update))
    }

    /// The WebSocket ended.
    pub fn handle_disconnect(&mut self) {
        if self.connection.take().is_some_and(|connection| connection.welcomed) {
            push(&mut self.events, Event::Disconnected);
        }
    }

    /// The next binary message to send.
    pub fn poll_transmit(&mut self, now_micros: u64) -> Option<Vec<u8>> {
        let stamp = self.stamp(now_micros);
        let mut message = v1::ClientMessage::default();
        if self.connection.as_ref()?.sent_at.is_none() {
            message.hello = Some(v1::Hello { bookmark: self.bookmark.clone(), ..self.hello() });
        }
        let connection = self.connection.as_mut()?;
        if connection.welcomed {
            let flies = || !self.wants_logout && self.inputs.fit_datagram(datagrams::INPUT_BYTES);
            if !(self.inputs.all_sent() || connection.datagrams.is_some() && flies()) {
                message.inputs = self.inputs.take_unsent(&self.limits, stamp);
            }
            if std::mem::take(&mut connection.owes_bookmark) {
                message.bookmark = Some(self.bookmark.clone().unwrap_or_default());
            }
            let may_leave = self.inputs.all_sent() && connection.next.is_none();
            message.logout = self.wants_logout && !connection.sent_logout && may_leave;
            connection.sent_logout |= message.logout;
        }
        let unacknowledged = connection.received - connection.acknowledged;
        let quiet = connection.sent_at.is_none_or(|at| now_micros >= at + MAX_QUIET_MICROS);
        let acknowledge = unacknowledged >= self.limits.acknowledge_every.max(1).into()
            || unacknowledged > 0 && (quiet || connection.welcomed && connection.acknowledged == 0);
        let is_alone = connection.datagrams.is_none();
        if message == v1::ClientMessage::default() && !(acknowledge && is_alone) {
            return None;
        }
        if connection.welcomed && is_alone {
            message.ping = self.clock.ping(now_micros);
        }
        message.received = connection.received;
        connection.acknowledged = connection.received;
        connection.sent_at = Some(now_micros);
        Some(message.encode_to_vec())
    }

    /// The next thing that happened.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// Takes an input for as soon as possible, and returns its number. The player's entity gets it
    /// once, even if the connection breaks.
    pub fn input(&mut self, payload: impl Into<Bytes>) -> Result<u64, Error> {
        self.timed_input(payload, Timing::default())
    }

    /// Like [`input`](Self::input), for the ticks in `timing`.
    pub fn timed_input(&mut self, payload: impl Into<Bytes>, timing: Timing) -> Result<u64, Error> {
        self.superseding_input(0, payload, timing)
    }

    /// Like [`timed_input`](Self::timed_input), for an input that makes earlier ones of the same
    /// `kind` pointless, such as where the player aims. The world drops those that still wait when
    /// this one is due, back to the last ordinary input. Kind 0 is an ordinary input.
    pub fn superseding_input(
        &mut self,
        kind: u32,
        payload: impl Into<Bytes>,
        timing: Timing,
    ) -> Result<u64, Error> {
        match &self.ended {
            Some(closed) => Err(Error::Closed(closed.clone())),
            None => self.inputs.push(kind, payload.into(), timing, &self.limits),
        }
    }

    /// Asks to end the login, after the inputs so far. [`Event::Closed`] follows.
    pub fn logout(&mut self) {
        self.wants_logout = true;
        self.abandon_move_unless_greeted();
        let is_idle = self.ended.is_none() && self.pending_inputs() == 0;
        if let Some(closed) = self.expired.clone().filter(|_| is_idle) {
            (self.ended, self.connection) = (Some(closed.clone()), None);
            push(&mut self.events, Event::Closed(closed));
        } else if self.queue_position().is_some() {
            self.leave_queue();
        }
    }

    /// Where the login stands in the queue of a full world, while it waits there. 1 is the next.
    pub fn queue_position(&self) -> Option<u32> {
        self.connection.as_ref().filter(|it| !it.welcomed)?.queue_position
    }

    /// Why the login is over, if it is. Until then, answer each disconnect with a new connection.
    pub fn ended(&self) -> Option<&Closed> {
        self.ended.as_ref()
    }

    /// Whether a gateway has welcomed the present connection.
    pub fn is_connected(&self) -> bool {
        self.connection.as_ref().is_some_and(|connection| connection.welcomed)
    }

    /// The player's key, once logged in.
    pub fn key(&self) -> Option<&str> {
        self.login.as_ref().map(|login| login.key.as_str())
    }

    /// For a guest: what to store, to come back as a [`Credential::ReturningGuest`].
    pub fn guest_secret(&self) -> Option<&str> {
        match &self.credential {
            Credential::ReturningGuest { secret, .. } => Some(secret),
            _ => None,
        }
    }

    /// The id of the player's entity, once logged in.
    pub fn entity_id(&self) -> Option<EntityId> {
        self.login.as_ref().map(|login| login.entity)
    }

    /// The world's rules, once logged in.
    pub fn rules(&self) -> Option<&Rules> {
        self.login.as_ref().map(|login| &login.rules)
    }

    /// What the player sees.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// The player's entity, from the first update on. Its position is exact.
    pub fn me(&self) -> Option<Entity<'_>> {
        self.view.entity(self.entity_id()?)
    }

    /// Why the world stands still, if it does.
    pub fn pause(&self) -> Option<PauseReason> {
        self.pause
    }

    /// How many inputs are not committed yet.
    pub fn pending_inputs(&self) -> u64 {
        self.inputs.last - self.inputs.committed
    }

    /// The number of the last input that [`me`](Self::me) has applied, or that the world dropped.
    pub fn applied_input(&self) -> u64 {
        self.inputs.applied
    }

    /// The counts so far.
    pub fn stats(&self, now_micros: u64) -> Stats {
        let waiting = self.advanced.filter(|_| self.ended.is_none());
        let gap = Duration::from_micros(waiting.map_or(0, |(_, at)| now_micros.saturating_sub(at)));
        Stats {
            longest_gap: self.stats.longest_gap.max(gap),
            inputs_sent: self.inputs.last,
            inputs_committed: self.inputs.committed - self.stats.inputs_lost,
            ..self.stats
        }
    }

    /// Forgets the gaps that have ended, to measure from here on.
    pub fn reset_longest_gap(&mut self) {
        self.stats.longest_gap = Duration::ZERO;
    }

    fn input_delay(&self) -> u64 {
        self.rules().map_or(0, |rules| rules.input_delay_ticks.into())
    }

    /// For `Input.sent_millis`.
    fn stamp(&self, now: u64) -> u32 {
        if self.input_delay() > 0 { ((now / 1_000) as u32).max(1) } else { 0 }
    }

    fn hello(&mut self) -> v1::Hello {
        self.attempts = self.attempts.saturating_add(1);
        let moves = self.follows_moves.then_some(v1::Addition::Moves);
        let datagrams = self.takes_datagrams.then_some(v1::Addition::Datagrams);
        v1::Hello {
            version: VERSION,
            credential: Some(credential(&self.credential, self.resume_token())),
            client_id: self.client_id,
            attempt: self.attempts,
            schema: self.schema.bytes.clone(),
            additions: View::ADDITIONS
                .into_iter()
                .chain(moves)
                .chain(datagrams)
                .map(Into::into)
                .collect(),
            ..v1::Hello::default()
        }
    }

    fn resume_token(&self) -> Option<&[u8]> {
        self.login.as_ref().filter(|_| self.expired.is_none()).map(|it| &it.resume_token[..])
    }

    fn handle_update(&mut self, now: u64, update: v1::Update) -> Result<(), Error> {
        let Some(connection) = &mut self.connection else { return Ok(()) };
        if !connection.welcomed {
            return Err(Error::Malformed("an update came before the welcome"));
        }
        let first = !std::mem::replace(&mut connection.updated, true);
        let mut report = |event| {
            if self.entity_events {
                push(&mut self.events, event);
            }
        };
        let generations = connection.datagrams.as_mut().map(|it| &mut it.generations);
        let is_tick = first || generations.is_none();
        self.view.apply(&update, first, generations, &mut report).map_err(malformed)?;
        for v1::Emit { x, y, z, payload } in update.emits {
            let translated = self.view.translation.as_ref().and_then(|it| it.emit(&payload));
            let payload = translated.unwrap_or_else(|| payload.into());
            report(Event::Emit { position: Position { x, y, z }, payload });
        }
        self.inputs.acknowledge(update.applied, update.committed);
        if is_tick || update.applied.is_some() {
            self.applied_at = update.tick;
        }
        self.take_applied_of_datagram();
        if is_tick {
            self.note_tick(now, update.tick);
        }
        Ok(())
    }

    fn note_tick(&mut self, now: u64, tick: u64) {
        self.clock.note_update(now, tick);
        let datagrams = self.connection.as_ref().and_then(|it| it.datagrams.as_ref());
        self.pause.take_if(|_| datagrams.is_none_or(|it| tick > it.paused_after));
        if self.advanced.is_none_or(|(highest, _)| tick > highest) {
            self.stats.longest_gap = self.stats(now).longest_gap;
            self.stats.updates += 1;
            self.advanced = Some((tick, now));
        }
        push(&mut self.events, Event::Tick(tick));
    }
}

/// Leaves out the credential and the resume token.
impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Session");
        fields.field("key", &self.key()).field("tick", &self.view.tick()).finish_non_exhaustive()
    }
}

const MAX_QUIET_MICROS: u64 = 2_000_000;
/// A gateway's defaults, for inputs that are taken before it has named its own.
const LIMITS_BEFORE_WELCOME: v1::Limits = v1::Limits {
    acknowledge_every: 10,
    max_message_bytes: 16 * 1024,
    max_input_bytes: 1024,
    max_inputs_per_second: 240,
    max_pending_inputs: 256,
};

struct Login {
    key: String,
    entity: EntityId,
    resume_token: Vec<u8>,
    rules: Rules,
}

#[derive(Default)]
struct Connection {
    sent_at: Option<u64>,
    queue_position: Option<u32>,
    welcomed: bool,
    updated: bool,
    sent_logout: bool,
    received: u64,
    acknowledged: u64,
    /// The move away from it.
    next: Option<moves::Move>,
    /// It was reached by a move, and has sent nothing since the welcome.
    owes_bookmark: bool,
    datagrams: Option<Box<datagrams::Datagrams>>,
}

fn credential(credential: &Credential, resume_token: Option<&[u8]>) -> hello::Credential {
    let guest = |name: &str, secret: &str| {
        hello::Credential::Guest(v1::Guest { name: name.into(), secret: secret.into() })
    };
    match (resume_token, credential) {
        (Some(token), _) => hello::Credential::ResumeToken(Bytes::copy_from_slice(token)),
        (None, Credential::Guest(name)) => guest(name, ""),
        (None, Credential::ReturningGuest { name, secret }) => guest(name, secret),
        (None, Credential::Token(token)) => hello::Credential::Token(token.clone()),
    }
}

fn push(events: &mut VecDeque<Event>, event: Event) {
    if events.len() == Session::MAX_EVENTS {
        events.pop_front();
    }
    events.push_back(event);
}
