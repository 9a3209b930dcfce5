//! From a hello to a welcome, and from a close to a logout.

use gamegrid_contract::{
    Micros,
    login::{Attempt, LoginAnswer, LoginEnd, LoginRequest, ResumeSecret},
};
use gamegrid_proto::client::{
    VERSION,
    v1::{self, hello::Credential, notice},
};
use gamegrid_world::{Key, RulesExt};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{
    Action, CloseReason, ConnectionId, Gateway,
    player::{Leaving, Player},
    socket::Farewell,
};

/// The most requests in one call to the store. The others wait for the next.
const MAX_BATCH: usize = 512;
const MAX_GUEST_NAME_BYTES: u32 = 64;
/// A resume waits for the store much longer than a login, as its player has more to lose.
const RESUME_TIMEOUT_MICROS: Micros = 60_000_000;
/// How long a logout waits for the player's last inputs to commit.
const LOGOUT_WAIT_MICROS: Micros = 2_000_000;

impl Gateway {
    /// Takes the store's answers to the last [`Action::Logins`], in the same order.
    pub fn handle_login_answers(&mut self, now: Micros, answers: Vec<LoginAnswer>) {
        for ((id, request), answer) in std::mem::take(&mut self.asked).into_iter().zip(answers) {
            let Some(slot) = self.slot_of(id) else { continue };
            self.clients[slot].asking = false;
            match (request, answer) {
                (LoginRequest::Logout { .. }, _) => {
                    self.end(now, slot, ended(LoginEnd::Left, false))
                }
                (request, LoginAnswer::Ended(end)) => {
                    self.end(now, slot, ended(end, matches!(request, LoginRequest::Check { .. })));
                }
                (LoginRequest::Check { .. }, LoginAnswer::Held { .. }) => {}
                (
                    LoginRequest::Login { key, secret, .. },
                    LoginAnswer::Held { login, connection },
                ) => {
                    self.admit(now, slot, Player::new(now, key, login, connection, false), secret);
                }
                (LoginRequest::Resume { key, secret }, LoginAnswer::Held { login, connection }) => {
                    self.admit(now, slot, Player::new(now, key, login, connection, true), secret);
                }
            }
        }
        self.wake_by(now);
    }

    pub(super) fn handle_hello(
        &mut self,
        now: Micros,
        slot: u32,
        hello: v1::Hello,
    ) -> Result<(), Farewell> {
        if hello.version != VERSION {
            let message = format!("this gateway speaks version {VERSION}, not {}", hello.version);
            return Err(Farewell::fatal(CloseReason::UnsupportedVersion, message));
        }
        let credential =
            hello.credential.ok_or(Farewell::malformed("the hello has no credential"))?;
        let resumes = matches!(credential, Credential::ResumeToken(_));
        let unavailable = |why: &str| Err(Farewell::retry(CloseReason::Unavailable, why));
        let rate = self.settings.logins_per_second;
        match &self.refuse_logins {
            _ if self.mirror.is_none() => return unavailable("the world is not running yet"),
            Some(reason) if !resumes => return unavailable(reason),
            _ if !self.login_rate.allow(now, rate, rate.saturating_mul(4)) => {
                return unavailable("too many players are logging in");
            }
            _ => {}
        }
        let attempt = Attempt { client: hello.client_id, number: hello.attempt };
        let request =
            self.authenticate(now, credential, (attempt.client != 0).then_some(attempt))?;
        let client = &mut self.clients[slot];
        client.greeted = true;
        if resumes {
            client.login_deadline = now + RESUME_TIMEOUT_MICROS;
        }
        self.ask(now, slot, request);
        Ok(())
    }

    pub(super) fn ask(&mut self, now: Micros, slot: u32, request: LoginRequest) {
        self.clients[slot].request = Some(request);
        self.has_requests = true;
        if self.asked.is_empty() {
            self.wake_by(now);
        }
    }

    pub(super) fn send_requests(&mut self) {
        if !self.asked.is_empty() || !self.has_requests {
            return;
        }
        let waiting = self.clients.values_mut().filter_map(|client| {
            let request = client.request.take()?;
            client.asking = true;
            Some((client.id, request))
        });
        self.asked = waiting.take(MAX_BATCH).collect::<Vec<(ConnectionId, _)>>();
        self.has_requests = self.asked.len() == MAX_BATCH;
        if !self.asked.is_empty() {
            let requests = self.asked.iter().map(|(_, request)| request.clone()).collect();
            self.out.actions.push(Action::Logins(requests));
        }
    }

    /// Starts a logout, unless one is under way.
    pub(super) fn leave(&mut self, now: Micros, slot: u32) {
        if let Some(player) = &mut self.clients[slot].player
            && matches!(player.leaving, Leaving::No | Leaving::UnlessResumedBy(_))
        {
            player.leaving = Leaving::By(now + LOGOUT_WAIT_MICROS);
            self.log_out_if_ready(now, slot);
        }
    }

    pub(super) fn log_out_if_ready(&mut self, now: Micros, slot: u32) {
        let Some(player) = &mut self.clients[slot].player else { return };
        let ready = match player.leaving {
            Leaving::UnlessResumedBy(deadline) => deadline <= now && !self.draining,
            Leaving::By(deadline) => deadline <= now || player.inputs.is_empty(),
            Leaving::No | Leaving::Asked => false,
        };
        if ready {
            player.leaving = Leaving::Asked;
            let (key, connection) = (player.key.clone(), player.connection);
            self.ask(now, slot, LoginRequest::Logout { key, connection });
        }
    }

    fn authenticate(
        &mut self,
        now: Micros,
        credential: Credential,
        attempt: Option<Attempt>,
    ) -> Result<LoginRequest, Farewell> {
        let unauthorized = |why| Farewell::fatal(CloseReason::Unauthorized, why);
        let (key, claims) = match credential {
            Credential::ResumeToken(token) => {
                return read_resume_token(&token)
                    .ok_or(unauthorized("the resume token is malformed"));
            }
            Credential::Token(token) => {
                let unix_ms = (now / 1000).wrapping_add(self.unix_offset_ms);
                self.settings.token_keys.verify(&token, unix_ms).map_err(unauthorized)?
            }
            Credential::Guest(_) if !self.settings.allow_guests => {
                return Err(unauthorized("this gateway takes no guests: log in with a token"));
            }
            Credential::Guest(guest) if guest.name.len() > MAX_GUEST_NAME_BYTES as usize => {
                return Err(Farewell::limit("the bytes of a name", MAX_GUEST_NAME_BYTES));
            }
            Credential::Guest(guest) => {
                let key = format!("guest:{:016x}", u128::from_le_bytes(self.random()) as u64);
                let key = Key::new(key).expect("it is short and printable");
                (key, json!({ "guest": true, "name": guest.name }).to_string())
            }
        };
        if let Some(reason) = self.mirror.as_ref().and_then(|it| it.rules.login_refusal(&key)) {
            return Err(ended(LoginEnd::Refused(reason), false));
        }
        Ok(LoginRequest::Login { key, claims, secret: self.random(), attempt })
    }

    /// SHA-256 in counter mode: one secret says nothing of the next.
    fn random(&mut self) -> ResumeSecret {
        self.draws += 1;
        let hash =
            Sha256::new_with_prefix(self.seed).chain_update(self.draws.to_le_bytes()).finalize();
        std::array::from_fn(|index| hash[index])
    }

    fn admit(&mut self, now: Micros, slot: u32, player: Player, secret: ResumeSecret) {
        // The store answers in order, so whoever holds the key here came before.
        if let Some(&earlier) = self.players.get(&player.entity) {
            let same_login = |other: &Player| other.login == player.login;
            let resumed = self.clients[earlier].player.as_ref().is_some_and(same_login);
            self.end(now, earlier, ended(LoginEnd::Replaced, resumed));
        }
        let welcome = self.welcome(&player, secret);
        let is_new = player.login == player.connection;
        self.out.counters.logins += u64::from(is_new);
        self.out.counters.resumes += u64::from(!is_new);
        self.players.insert(player.entity, slot);
        self.seek(now, player.entity, true);
        let client = &mut self.clients[slot];
        let player = client.player.insert(player);
        match &mut client.socket {
            Some(socket) => {
                socket.notify(notice::Kind::Welcome(welcome));
                if socket.can_send(self.acknowledge_every) {
                    socket.send(now, client.id, None, &mut self.out);
                }
            }
            // Nobody has the resume token.
            None if is_new => self.leave(now, slot),
            None => player.leaving = Leaving::UnlessResumedBy(now + self.settings.grace_micros),
        }
    }

    fn welcome(&self, player: &Player, secret: ResumeSecret) -> v1::Welcome {
        let rules = self.mirror.as_ref().map(|mirror| &mirror.rules).map(|rules| v1::Rules {
            name: rules.name.clone(),
            version: rules.version,
            width: rules.width,
            height: rules.height,
            tick_rate: rules.tick_rate,
            view_radius: rules.view_radius,
            position_tolerance: rules.position_tolerance,
            max_step: rules.max_step,
            input_delay_ticks: rules.input_delay_ticks,
        });
        let limits = v1::Limits {
            acknowledge_every: self.acknowledge_every,
            max_message_bytes: self.settings.max_message_bytes,
            max_input_bytes: self.settings.max_input_bytes,
            max_inputs_per_second: self.settings.inputs_per_second,
            max_pending_inputs: self.settings.max_pending_inputs,
        };
        v1::Welcome {
            version: VERSION,
            entity_id: player.entity.to_bytes().to_vec().into(),
            key: player.key.to_string(),
            resume_token: [&secret[..], player.key.as_str().as_bytes()].concat().into(),
            rules,
            limits: Some(limits),
        }
    }
}

/// `may_stand` is for a login that may only have moved to another connection. That can be a stale
/// attempt of the same client, so it is told to try again, and the store has the last word.
pub(super) fn ended(end: LoginEnd, may_stand: bool) -> Farewell {
    match end {
        LoginEnd::Left => Farewell::fatal(CloseReason::LoggedOut, "the login has ended"),
        LoginEnd::Replaced if may_stand => {
            Farewell::retry(CloseReason::Replaced, "another connection has taken over")
        }
        LoginEnd::Replaced => {
            Farewell::fatal(CloseReason::Replaced, "a newer login holds this player")
        }
        LoginEnd::Kicked(reason) => Farewell::fatal(CloseReason::Kicked, reason),
        LoginEnd::Refused(reason) => Farewell::fatal(CloseReason::Refused, reason),
    }
}

fn read_resume_token(token: &[u8]) -> Option<LoginRequest> {
    let (secret, key) = token.split_first_chunk()?;
    Some(LoginRequest::Resume { key: Key::new(str::from_utf8(key).ok()?).ok()?, secret: *secret })
}
