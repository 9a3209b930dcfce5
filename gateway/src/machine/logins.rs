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
};
use crate::topics::Subscriber;

#[derive(Default)]
pub struct Logins {
    /// The gateway is shutting down, and leaves the logins of broken connections standing.
    pub draining: bool,
    /// The world is stopped, so no input commits and no entity turns up.
    pub stopped: bool,
    has_requests: bool,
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
    /// For the next batch.
    request: Option<LoginRequest>,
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
            && !client.login.asking
        {
            lost.check_at = now + CHECK_MICROS;
            let (key, connection) = (player.key.clone(), player.connection);
            self.ask(now, &mut client.login, LoginRequest::Check { key, connection }, out);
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
            let request = client.login.request.take()?;
            client.login.asking = true;
            Some((id, request))
        });
        self.asked = waiting.take(MAX_BATCH).collect();
        self.has_requests = self.asked.len() == MAX_BATCH;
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

    fn ask(
        &mut self,
        now: Micros,
        login: &mut LoginState,
        request: LoginRequest,
        out: &mut Output,
    ) {
        login.request = Some(request);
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
            request: None,
            asking: false,
        }
    }

    pub fn is_greeted(&self) -> bool {
        self.greeted
    }

    pub fn is_asking(&self) -> bool {
        self.asking
    }

    /// For a client that has no welcome: why it is closed, once its time is up.
    pub fn timeout(&self, now: Micros) -> Option<Close> {
        (self.deadline <= now).then(|| match self.greeted {
            true => Close::retry(CloseReason::Unavailable, "the store does not answer"),
            false => Close::retry(CloseReason::Timeout, "no hello came in time"),
        })
    }
}
