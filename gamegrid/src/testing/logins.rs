//! What a gateway does for logins: their start, their wait, their connection and their end.

use std::collections::BTreeMap;

use gamegrid_contract::login::{LoginAnswer, LoginEnd, LoginRequest, ResumeSecret};
use gamegrid_store::{GatewayStore, OperatorStore};
use gamegrid_world::{EntityId, Error, Game, Key, RulesExt};

use super::{LoginStatus, TestWorld, inputs::Inputs, key_of, stored, zone::MEMBER};

#[derive(Default)]
pub(super) struct Logins {
    pub held: BTreeMap<Key, Login>,
    /// A key's latest login, if it is later than the one that is held: its request while it waits,
    /// and then why it was refused.
    newer: BTreeMap<Key, Result<LoginRequest, String>>,
    count: u128,
}

pub(super) struct Login {
    pub number: u64,
    pub logged_out: bool,
    pub is_disconnected: bool,
    pub inputs: Inputs,
    secret: ResumeSecret,
    connection: u64,
}

/// A login takes a birth, an arrival and a step, and may queue behind those of the boot keys.
const MAX_LOGIN_DELIVERIES: u64 = 1_000;

/// Logins.
impl<G: Game> TestWorld<G> {
    /// Logs a player in with no claims, and runs until its entity has had
    /// [`Joined`](crate::Event::Joined). It takes over from an earlier login of the key.
    ///
    /// # Panics
    /// If the login is refused, or the world is full.
    #[track_caller]
    pub fn login(&mut self, key: &str) -> EntityId {
        match self.try_login(key, "{}") {
            Ok(id) => id,
            Err(error) => panic!("{error}"),
        }
    }

    /// Like [`login`](Self::login), with a token's claims as a JSON object. The error says why
    /// the login was refused, or that it waits in the queue.
    #[track_caller]
    pub fn try_login(&mut self, key: &str, claims: &str) -> Result<EntityId, Error> {
        self.begin_login(key, claims);
        let (name, key) = (key, key_of(key));
        for _ in 0..MAX_LOGIN_DELIVERIES.saturating_mul(self.delivery_ticks) {
            match self.login_status(name) {
                LoginStatus::Ended(why) => {
                    return Err(Error::new(format!("the login was refused: {why}")));
                }
                LoginStatus::Waiting { position: position @ 1.. } => {
                    let full =
                        format!("the world is full: the login is number {position} in the queue");
                    return Err(Error::new(full));
                }
                LoginStatus::LoggedIn if self.has_read_login(&key) => return Ok(key.id()),
                _ => self.step(),
            }
        }
        Err(Error::new(format!("the entity of {name:?} never read its login")))
    }

    /// Starts a login, and runs no tick. [`login_status`](Self::login_status) follows it.
    #[track_caller]
    pub fn begin_login(&mut self, key: &str, claims: &str) {
        let key = key_of(key);
        if let Some(reason) = self.rules().login_refusal(&key) {
            self.logins.newer.insert(key, Err(reason));
            return;
        }
        self.logins.count += 1;
        let secret = self.logins.count.to_le_bytes();
        self.apply(LoginRequest::Login { key, claims: claims.into(), secret, attempt: None });
        self.follow_waiting_logins();
    }

    /// What the client of a key's latest login knows of it.
    #[track_caller]
    pub fn login_status(&self, key: &str) -> LoginStatus {
        let key = key_of(key);
        let request = match (self.logins.newer.get(&key), self.logins.held.get(&key)) {
            (Some(Err(why)), _) => return LoginStatus::Ended(why.clone()),
            (Some(Ok(request)), _) => request.clone(),
            (None, Some(login)) => LoginRequest::Check { key, connection: login.connection },
            (None, None) => panic!("{:?} has never tried to log in", key.as_str()),
        };
        match self.ask(request) {
            LoginAnswer::Held { .. } => LoginStatus::LoggedIn,
            LoginAnswer::Ended(end) => LoginStatus::Ended(words(end)),
            LoginAnswer::Waiting { ticket } => {
                let waiting = stored(self.zone.store.waiting(self.unix_ms()));
                LoginStatus::Waiting { position: waiting.position(ticket).unwrap_or(0) }
            }
        }
    }

    /// Ends a login, after its inputs so far. It runs no tick.
    #[track_caller]
    pub fn logout(&mut self, key: &str) {
        self.login_of(key).logged_out = true;
        self.log_out_if_ready(&key_of(key));
    }

    /// Breaks a player's connection. Its login stands until [`resume`](Self::resume) or
    /// [`logout`](Self::logout), however long that takes. It runs no tick.
    #[track_caller]
    pub fn disconnect(&mut self, key: &str) {
        let login = self.login_of(key);
        login.is_disconnected = true;
        let connection = login.connection;
        self.ask(LoginRequest::Presence { key: key_of(key), connection, changes: 1 });
    }

    /// Gives a login a new connection. It runs no tick.
    #[track_caller]
    pub fn resume(&mut self, key: &str) {
        let login = self.login_of(key);
        let (secret, connection) = (login.secret, login.connection);
        match self.ask(LoginRequest::Resume {
            key: key_of(key),
            secret,
            connection,
            is_move: false,
        }) {
            LoginAnswer::Held { connection, .. } => {
                let login = self.login_of(key);
                (login.connection, login.is_disconnected) = (connection, false);
            }
            answer => panic!("{key:?} cannot resume: {answer:?}"),
        }
    }
}

impl<G: Game> TestWorld<G> {
    /// Call it before each tick.
    pub(super) fn follow_logouts(&mut self) {
        let leaving =
            self.logins.held.iter().filter(|(_, it)| it.logged_out && !it.inputs.is_empty());
        let leaving: Vec<_> = leaving.map(|(key, _)| key.clone()).collect();
        leaving.iter().for_each(|key| self.log_out_if_ready(key));
    }

    pub(super) fn follow_waiting_logins(&mut self) {
        let requests: Vec<_> = self.logins.newer.values().flatten().cloned().collect();
        if !requests.is_empty() {
            stored(self.zone.store.waiting(self.unix_ms()));
            requests.into_iter().for_each(|request| self.apply(request));
        }
    }

    #[track_caller]
    pub(super) fn login_of(&mut self, key: &str) -> &mut Login {
        match self.logins.held.get_mut(&key_of(key)).filter(|login| !login.logged_out) {
            Some(login) => login,
            None => panic!("{key:?} is not logged in"),
        }
    }

    /// The store hears of a logout once the last input is due, so that the entity gets that first.
    fn log_out_if_ready(&mut self, key: &Key) {
        let login = &self.logins.held[key];
        if login.inputs.are_due_by(self.tick() + 1) {
            self.ask(LoginRequest::Logout { key: key.clone(), connection: login.connection });
            self.follow_waiting_logins();
        }
    }

    fn apply(&mut self, request: LoginRequest) {
        let LoginRequest::Login { key, secret, .. } = request.clone() else { return };
        match self.ask(request.clone()) {
            LoginAnswer::Held { login: number, connection, .. } => {
                let (logged_out, is_disconnected, inputs) = Default::default();
                let login =
                    Login { number, logged_out, is_disconnected, inputs, secret, connection };
                self.logins.newer.remove(&key);
                self.logins.held.insert(key, login);
            }
            LoginAnswer::Waiting { .. } => drop(self.logins.newer.insert(key, Ok(request))),
            LoginAnswer::Ended(end) => drop(self.logins.newer.insert(key, Err(words(end)))),
        }
    }

    fn has_read_login(&self, key: &Key) -> bool {
        self.player(key).is_some()
            || stored(self.zone.store.key(key)).is_some_and(|info| info.unread == 0)
    }

    fn ask(&self, request: LoginRequest) -> LoginAnswer {
        stored(self.zone.store.logins(MEMBER, &[request], self.unix_ms())).remove(0)
    }
}

fn words(end: LoginEnd) -> String {
    match end {
        LoginEnd::Kicked(text) | LoginEnd::Refused(text) | LoginEnd::Denied(text) => text,
        LoginEnd::Banned(ban) => ban.reason,
        LoginEnd::Left => "logged out".into(),
        LoginEnd::Replaced => "a newer login holds the key".into(),
        LoginEnd::Full => "the world's queue is full".into(),
    }
}
