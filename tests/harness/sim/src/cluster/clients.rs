//! Players, each with the real client's session. The player with index N has the key `player:N`.

use std::any::type_name;

use gamegrid_client::{CloseReason, Credential, Event, Schema, Session, Timing};
use gamegrid_contract::{Micros, layout::MemberId};
use gamegrid_world::{Game, Key, LateInput};

use super::{Cluster, gateways::TOKEN_SECRET, sockets::Socket};
use crate::{
    chaos::{
        Chaos, POISON,
        operations::{DENIAL, KICK},
    },
    checks::Inbox,
    numbered::{EARLIER_SCHEMA, KINDS, Latest, MALFORMED},
    plan::{MILLI, SECOND},
};

/// How often a player does what, as one turn in so many. 0 is never.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Habits {
    input: u64,
    disconnect: u64,
    log_out: u64,
    log_in: u64,
}

impl Habits {
    /// Does only what a test tells it to.
    pub const STILL: Self = Self { input: 0, disconnect: 0, log_out: 0, log_in: 0 };
    pub const RESTLESS: Self = Self { input: 4, disconnect: 200, log_out: 300, log_in: 20 };
}

pub struct Player {
    pub(super) session: Session,
    habits: Habits,
    /// Its place on the network.
    pub(super) address: MemberId,
    pub(super) socket: Option<Socket>,
    /// The second one of a move.
    pub(super) next_socket: Option<Socket>,
    pub(super) heard_at: Micros,
    /// That of its latest login, among the cluster's.
    inbox: Option<usize>,
    leaving: bool,
    sent: Latest,
    /// The cluster's count when its session began. A later purge may end its login.
    login_purges: u64,
    /// The store has gone back to before it had this login, so that only its gateway knew of it.
    may_be_forgotten: bool,
}

const TURN: Micros = 50 * MILLI;
/// As in the real client.
const SILENCE: Micros = 5 * SECOND;
const DATAGRAM_SILENCE: Micros = 800 * MILLI;

impl<G: Game> Cluster<G> {
    pub fn add_client(&mut self, habits: Habits) -> usize {
        let (client, address) = (self.clients.len(), MemberId(self.next_serial()));
        let session = self.new_session(client, habits);
        self.clients.push(Player {
            session,
            habits,
            address,
            socket: None,
            next_socket: None,
            inbox: None,
            heard_at: 0,
            leaving: false,
            sent: Latest::default(),
            login_purges: self.login_purges,
            may_be_forgotten: false,
        });
        let first_turn = self.now + self.random.range(0..TURN);
        self.at(first_turn, move |cluster| cluster.take_turn(client));
        client
    }

    pub fn session(&self, client: usize) -> &Session {
        &self.clients[client].session
    }

    pub(crate) fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.clients.iter().map(|player| &player.session)
    }

    /// Lets a script use the client's session, and sends what comes of it.
    pub fn act<T>(&mut self, client: usize, script: impl FnOnce(&mut Session) -> T) -> T {
        let result = script(&mut self.clients[client].session);
        self.transmit(client);
        result
    }

    pub fn gateway_of(&self, client: usize) -> Option<MemberId> {
        self.clients[client].socket.map(|socket| socket.gateway)
    }

    /// Gives the client a round trip of `round_trip`, give or take up to `jitter`.
    pub fn move_away(&mut self, client: usize, round_trip: Micros, jitter: Micros) {
        let each_way = ((round_trip - jitter) / 2, jitter);
        self.network.distant.insert(self.clients[client].address, each_way);
    }

    /// Sends an input as a game that predicts does: for the first tick that it can reach.
    pub fn timed_input(&mut self, client: usize, payload: Vec<u8>) {
        let session = &mut self.clients[client].session;
        session.timed_input(payload, session.timing(self.now)).expect("the session takes inputs");
        self.transmit(client);
    }

    /// Sends a numbered input, meant for a tick that may be past.
    pub fn input(&mut self, client: usize) {
        self.input_of_kind(client, 0);
    }

    fn input_of_kind(&mut self, client: usize, kind: usize) {
        let is_earlier = Self::is_earlier(client);
        let Player { session, sent, .. } = &mut self.clients[client];
        let mut timing = session.timing(self.now);
        timing = match self.random.range(0..3) {
            0 => Timing::default(),
            1 => timing,
            _ => {
                timing.tick = timing.tick.saturating_sub(self.random.range(1..6));
                timing
            }
        };
        let sure = timing.tick == 0 || self.model.rules().late_input != LateInput::Drop;
        let mut latest = *sent;
        let payload = latest.send(session.stats(self.now).inputs_sent + 1, kind, sure, is_earlier);
        if session.superseding_input(kind as u32, payload, timing).is_ok() {
            *sent = latest;
            self.tally.add("inputs", 1);
            self.tally.add("inputs of an earlier release", is_earlier.into());
            self.transmit(client);
        }
    }

    pub fn log_out(&mut self, client: usize) {
        self.clients[client].leaving = true;
        self.clients[client].session.logout();
        self.transmit(client);
    }

    pub fn log_in(&mut self, client: usize) {
        self.disconnect(client);
        (self.clients[client].session, self.clients[client].leaving) =
            (self.new_session(client, self.clients[client].habits), false);
        self.clients[client].sent = Latest::default();
        self.clients[client].login_purges = self.login_purges;
        self.clients[client].may_be_forgotten = false;
    }

    /// Has the players do nothing new, and waits until each has left or has its inputs committed.
    pub fn settle_clients(&mut self) -> Result<(), String> {
        self.clients.iter_mut().for_each(|player| player.habits = Habits::STILL);
        let is_settled = |Player { session, leaving, .. }: &Player| {
            let playing = !leaving && session.is_connected() && session.me().is_some();
            session.ended().is_some() || playing && session.pending_inputs() == 0
        };
        self.run_until("every input to commit", |cluster| cluster.clients.iter().all(is_settled))
    }

    /// Call it as the store goes back to when there were so many `logins`.
    pub(super) fn forget_logins_after(&mut self, logins: usize) {
        for player in &mut self.clients {
            player.may_be_forgotten |=
                player.inbox.is_none_or(|at| at >= logins || self.inboxes[at].has_ended);
        }
    }

    fn may_have_lost_login(&self, client: usize) -> bool {
        let player = &self.clients[client];
        player.may_be_forgotten || player.login_purges < self.login_purges
    }

    pub(super) fn describe_clients(&self) -> impl Iterator<Item = String> {
        self.clients.iter().map(|Player { session, socket, leaving, .. }| {
            let (pending, ended) = (session.pending_inputs(), session.ended());
            format!(
                "{session:?} on {socket:?}: {pending} pending, leaving {leaving}, ended {ended:?}\n"
            )
        })
    }

    fn new_session(&self, client: usize, habits: Habits) -> Session {
        let key = key_of(client);
        let expiry = self.unix_ms() / 1_000 + 600;
        let token = match self.plan.has_provider && client.is_multiple_of(5) {
            true => self.providers_token(&key, expiry),
            false => gamegrid_gateway::sign_token(TOKEN_SECRET, &key, expiry).expect("it is long"),
        };
        let mut session = Session::new(Credential::Token(token));
        session.set_log_in_again(habits.log_in != 0 && client.is_multiple_of(2));
        // One client of the chaotic game stays where it is, as those of the first release do.
        session.set_moves(type_name::<G>() != type_name::<Chaos>() || client != 3);
        session.set_datagrams(client != 2);
        if Self::is_earlier(client) {
            session.set_schema(Schema::new(EARLIER_SCHEMA).expect("its types are plain"));
        }
        session
    }

    /// Whether the client is a release behind the game.
    fn is_earlier(client: usize) -> bool {
        type_name::<G>() == type_name::<Chaos>() && client % 3 == 1
    }

    fn take_turn(&mut self, client: usize) {
        self.at(self.now + TURN, move |cluster| cluster.take_turn(client));
        let Player { ref session, habits, socket, next_socket, heard_at, leaving, .. } =
            self.clients[client];
        if session.ended().is_some() {
            if self.random.one_in(habits.log_in) {
                self.log_in(client);
            }
        } else if socket.is_none() {
            self.connect(client);
        } else if session.has_datagrams() && self.now > heard_at + DATAGRAM_SILENCE {
            self.tally.add("fallbacks to WebSocket", 1);
            self.disconnect(client);
        } else if self.now > heard_at + SILENCE || self.random.one_in(habits.disconnect) {
            self.disconnect(client);
        } else if next_socket.is_some() && self.random.one_in(habits.disconnect / 10) {
            self.break_next_socket(client);
        } else if !leaving && session.is_connected() && self.random.one_in(habits.log_out) {
            self.log_out(client);
        } else if !leaving && self.random.one_in(habits.input) {
            for _ in 0..self.random.pick(&[1, 1, 1, 2, 4]) {
                let kind = self.random.range(0..KINDS as u64) as usize;
                self.input_of_kind(client, kind);
                let bad = if kind == 0 { MALFORMED } else { POISON };
                if self.random.one_in(40) && self.clients[client].session.input(bad).is_ok() {
                    self.transmit(client);
                }
            }
        }
    }

    /// Checks and counts what the client's session has to tell.
    pub(super) fn take_events(&mut self, client: usize) {
        while let Some(event) = self.clients[client].session.poll_event() {
            if event == Event::Joined {
                let login_purges = self.clients[client].login_purges;
                self.clients[client].inbox = Some(self.inboxes.len());
                self.inboxes.push(Inbox::new(client, login_purges));
            }
            if let Some(inbox) = self.clients[client].inbox {
                self.inboxes[inbox].note(&event);
            }
            match event {
                Event::Joined => self.tally.add("logins", 1),
                Event::Queued { .. } => self.tally.add("positions in the queue", 1),
                Event::Upgraded => self.tally.add("upgrades heard by clients", 1),
                Event::Resumed => self.tally.add("resumes", 1),
                Event::Expired { .. } if self.may_have_lost_login(client) => {
                    let player = &mut self.clients[client];
                    (player.sent, player.login_purges) = (Latest::default(), self.login_purges);
                    player.may_be_forgotten = false;
                    self.tally.add("logins renewed by their clients", 1);
                }
                Event::Expired { .. } => self.fail(format!("the login of client {client} ended")),
                Event::Left { .. } => self.tally.add("entities that left a view", 1),
                Event::Closed(closed) if closed.ban.is_some() => {
                    let was_on = closed.reason == CloseReason::Kicked;
                    self.tally
                        .add(if was_on { "logins ended by a ban" } else { "banned logins" }, 1);
                }
                Event::Closed(closed) if closed.message == KICK => self.tally.add("kicks", 1),
                Event::Closed(closed) if closed.message == gamegrid_store::ERASED => {
                    self.tally.add("logins that met an erasure", 1);
                }
                Event::Closed(closed) if closed.message == DENIAL => {
                    self.tally.add("logins that the game refused", 1);
                }
                Event::Closed(closed)
                    if self.clients[client].may_be_forgotten
                        && closed.reason == CloseReason::LoggedOut => {}
                Event::Closed(closed) if self.clients[client].login_purges < self.login_purges => {
                    self.tally.add("logins ended by an epoch", closed.retry_after.is_none().into());
                }
                Event::Closed(closed)
                    if self.allows_refusals && closed.reason == CloseReason::Refused => {}
                Event::Closed(closed)
                    if closed.retry_after.is_none() && !self.clients[client].leaving =>
                {
                    self.fail(format!("client {client} was dropped: {closed:?}"));
                }
                _ => {}
            }
        }
    }
}

pub(super) fn key_of(client: usize) -> Key {
    Key::new(format!("player:{client}")).expect("the key is short and plain")
}
