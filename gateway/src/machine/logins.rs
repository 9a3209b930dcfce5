//! Requests to the store about logins. They go in batches, one at a time, so answers keep their
//! order.

use gamegrid_contract::{Micros, login::LoginRequest};

use super::{
    Action, CloseReason, ConnectionId,
    clients::{Client, Clients},
    close::Close,
    credentials::Greeting,
    output::Output,
    player::Leaving,
    queue::Wait,
};
use crate::topics::Subscriber;

#[derive(Default)]
pub struct Logins {
    /// The gateway is shutting down, and leaves the logins of broken connections standing.
    pub draining: bool,
    /// The world is stopped, so no input commits and no entity turns up.
    pub stopped: bool,
    has_requests: bool,
    /// Counts the requests, so that they reach the store in the order in which they were made.
    made: u64,
    /// The batch that the store has not answered.
    asked: Vec<(ConnectionId, LoginRequest)>,
}

/// One client's part in the exchange.
pub struct LoginState {
    /// For its welcome.
    deadline: Micros,
    /// Its hello was accepted.
    greeted: bool,
    /// From its hello to its welcome.
    pub greeting: Option<Box<Greeting>>,
    /// Where its topics start, from its hello to its welcome.
    pub subscriber: Option<Box<Subscriber>>,
    /// While it waits in the store.
    pub wait: Option<Box<Wait>>,
    /// For the next batch, with its number.
    request: Option<(u64, LoginRequest)>,
    /// How often the store was told that its client has gone or come back.
    presence_changes: u32,
    /// It has a request in the batch that is under way.
    asking: bool,
}

/// The most requests in one call to the store. The others wait for the next.
const MAX_BATCH: usize = 512;
/// A resume waits for the store much longer than a login, as its player has more to lose.
const RESUME_TIMEOUT_MICROS: Micros = 60_000_000;
/// How long a logout waits for the player's last inputs to commit. It outlasts a failover.
const LOGOUT_WAIT_MICROS: Micros = 30_000_000;
/// The same, when the gateway must exit or the world is stopped.
const SHORT_LOGOUT_WAIT_MICROS: Micros = 2_000_000;
const CHECK_MICROS: Micros = 3_000_000;
/// A client that has acknowledged nothing for this long counts as disconnected. In a paused world
/// it may take three seconds.
const SILENCE_MICROS: Micros = 4_000_000;

impl Logins {
    /// Asks for the login or the resume of an accepted hello.
    pub fn begin(
        &mut self,
        now: Micros,
        login: &mut LoginState,
        request: LoginRequest,
        out: &mut Output,
    ) {
        login.greeted = true;
        if matches!(request, LoginRequest::Resume { .. }) {
            login.deadline = now + RESUME_TIMEOUT_MICROS;
        }
        self.ask(now, login, request, out);
    }

    /// Asks now and then whether the login of a lost player still stands.
    pub fn check_if_lost(&mut self, now: Micros, client: &mut Client, out: &mut Output) {
        if let Some(player) = &mut client.player
            && let Some(lost) = player.lost.as_mut().filter(|lost| lost.check_at <= now)
            && matches!(player.leaving, Leaving::No | Leaving::Since(_))
            && !self.stopped
            && !client.login.has_request()
        {
            lost.check_at = now + CHECK_MICROS;
            let (key, connection) = (player.key.clone(), player.connection);
            self.ask(now, &mut client.login, LoginRequest::Check { key, connection }, out);
        }
    }

    /// Tells the store when a player's connection has broken or fallen silent, and when it is back.
    pub fn report_presence(&mut self, now: Micros, client: &mut Client, out: &mut Output) {
        let Client { player: Some(player), channel, login, .. } = client else { return };
        let is_silent = |since| since + SILENCE_MICROS <= now;
        let is_away = channel.as_ref().is_none_or(|it| it.stalled_since().is_some_and(is_silent));
        if is_away != (login.presence_changes % 2 == 1)
            && matches!(player.leaving, Leaving::No | Leaving::UnlessResumedBy(_))
            && !login.has_request()
        {
            login.presence_changes += 1;
            let (key, connection) = (player.key.clone(), player.connection);
            let changes = login.presence_changes;
            self.ask(now, login, LoginRequest::Presence { key, connection, changes }, out);
        }
    }

    /// Gives up the login that waits.
    pub fn withdraw(&mut self, now: Micros, login: &mut LoginState, out: &mut Output) {
        if let Some(wait) = login.wait.take() {
            self.ask(now, login, wait.withdrawal(), out);
        }
    }

    pub fn log_out_if_ready(&mut self, now: Micros, client: &mut Client, out: &mut Output) {
        let Some(player) = &mut client.player else { return };
        let ready = match player.leaving {
            Leaving::UnlessResumedBy(deadline) => deadline <= now && !self.draining,
            Leaving::Since(since) => {
                let short = self.draining || self.stopped;
                let wait = if short { SHORT_LOGOUT_WAIT_MICROS } else { LOGOUT_WAIT_MICROS };
                // It hears what its last inputs published, if it is there to listen.
                let is_done = player.inputs.is_empty()
                    && (client.channel.is_none() || player.subscriber.finish());
                is_done || since + wait <= now
            }
            Leaving::No | Leaving::Asked => false,
        };
        if ready {
            player.leaving = Leaving::Asked;
            let (key, connection) = (player.key.clone(), player.connection);
            self.ask(now, &mut client.login, LoginRequest::Logout { key, connection }, out);
        }
    }

    pub fn send_batch(&mut self, clients: &mut Clients, out: &mut Output) {
        if !self.asked.is_empty() || !self.has_requests {
            return;
        }
        let waiting = clients.iter_mut().filter_map(|(id, client)| {
            Some((client.login.request.as_ref()?.0, id, &mut client.login))
        });
        let mut waiting: Vec<_> = waiting.collect();
        waiting.sort_unstable_by_key(|(number, ..)| *number);
        self.has_requests = waiting.len() > MAX_BATCH;
        for (_, id, login) in waiting.into_iter().take(MAX_BATCH) {
            login.asking = true;
            self.asked.extend(login.request.take().map(|(_, request)| (id, request)));
        }
        if !self.asked.is_empty() {
            let requests = self.asked.iter().map(|(_, request)| request.clone()).collect();
            out.push(Action::Logins(requests));
        }
    }

    /// Ends the batch that is under way, and returns it.
    pub fn finish_batch(&mut self, clients: &mut Clients) -> Vec<(ConnectionId, LoginRequest)> {
        for (id, _) in &self.asked {
            if let Some(slot) = clients.slot_of(*id) {
                clients[slot].login.asking = false;
            }
        }
        std::mem::take(&mut self.asked)
    }

    pub fn ask(
        &mut self,
        now: Micros,
        login: &mut LoginState,
        request: LoginRequest,
        out: &mut Output,
    ) {
        self.made += 1;
        login.request = Some((self.made, request));
        self.has_requests = true;
        if self.asked.is_empty() {
            out.wake_by(now);
        }
    }
}

impl LoginState {
    pub fn new(deadline: Micros) -> Self {
        Self {
            deadline,
            greeted: false,
            greeting: None,
            subscriber: None,
            wait: None,
            request: None,
            presence_changes: 0,
            asking: false,
        }
    }

    pub fn is_greeted(&self) -> bool {
        self.greeted
    }

    pub fn is_asking(&self) -> bool {
        self.asking
    }

    /// In the batch that is under way, or for the next.
    pub fn has_request(&self) -> bool {
        self.asking || self.request.is_some()
    }

    /// For a client that has no welcome: why it is closed, once its time is up.
    pub fn timeout(&self, now: Micros) -> Option<Close> {
        (self.deadline <= now && self.wait.is_none()).then(|| match self.greeted {
            true => Close::retry(CloseReason::Unavailable, "the store does not answer"),
            false => Close::retry(CloseReason::Timeout, "no hello came in time"),
        })
    }
}
