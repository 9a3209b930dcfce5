//! Turns a hello into a request to the store, and a login into a welcome.

use bytes::Bytes;
use gamegrid_contract::{
    Micros,
    login::{Attempt, LoginRequest, ResumeSecret},
};
use gamegrid_proto::client::{
    VERSION,
    v1::{self, hello::Credential},
};
use gamegrid_schema::Agreement;
use gamegrid_world::{Key, Pos, Rules, RulesExt};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{
    CloseReason,
    channel::acknowledge_every,
    close::Close,
    guests,
    moves::read_ticket,
    resume::{Origin, ResumeToken},
    schemas,
};
use crate::{Settings, rate::Rate};

pub struct Authenticator {
    seed: [u8; 32],
    draws: u64,
    /// The wall clock less the monotonic one, wrapping.
    unix_offset_ms: u64,
    rate: Rate,
}

/// What a hello brings for the answer to its request.
#[derive(Default)]
pub struct Greeting {
    /// Empty unless it is a guest's.
    pub guest_secret: String,
    /// Of its resume token.
    pub origin: Option<Origin>,
    /// Where its ticket says that it is, if it moves.
    pub ticket: Option<Pos>,
    pub schema: Bytes,
    /// If its schema is not the game's.
    pub agreement: Option<Agreement>,
}

const MAX_GUEST_NAME_BYTES: u32 = 64;

impl Authenticator {
    pub fn new(seed: [u8; 32]) -> Self {
        Self { seed, draws: 0, unix_offset_ms: 0, rate: Rate::default() }
    }

    pub fn set_wall_clock(&mut self, now: Micros, unix_ms: u64) {
        self.unix_offset_ms = unix_ms.wrapping_sub(now / 1000);
    }

    /// `rules` is `None` before the first directive. A `refusal` holds for all but resumes.
    pub fn read_hello(
        &mut self,
        now: Micros,
        hello: v1::Hello,
        rules: Option<&Rules>,
        refusal: Option<&str>,
        settings: &Settings,
    ) -> Result<(LoginRequest, Greeting), Close> {
        if hello.version != VERSION {
            let message = format!("this gateway speaks version {VERSION}, not {}", hello.version);
            return Err(Close::fatal(CloseReason::UnsupportedVersion, message));
        }
        let credential = hello.credential.ok_or(Close::malformed("the hello has no credential"))?;
        let unavailable = |why: &str| Err(Close::retry(CloseReason::Unavailable, why));
        let Some(rules) = rules else { return unavailable("the world is not running yet") };
        if let Some(why) = refusal.filter(|_| !matches!(credential, Credential::ResumeToken(_))) {
            return unavailable(why);
        }
        let rate = settings.logins_per_second;
        if !self.rate.allow(now, rate, rate.saturating_mul(4)) {
            return unavailable("too many players are logging in");
        }

        let unauthorized = |why| Close::fatal(CloseReason::Unauthorized, why);
        let agreement = schemas::agree(&hello.schema, rules)?;
        // The hello's own bytes are a part of its socket's buffer.
        let is_games = hello.schema == rules.schema;
        let schema = if is_games { rules.schema.clone() } else { hello.schema.to_vec().into() };
        let mut greeting = Greeting { schema, agreement, ..Greeting::default() };
        let (key, claims) = match credential {
            Credential::ResumeToken(token) => {
                let ResumeToken { secret, origin, key } = ResumeToken::read(&token)
                    .ok_or(unauthorized("the resume token is malformed"))?;
                check_reserved(&key, rules)?;
                greeting.origin = Some(origin);
                let (connection, is_move) = (origin.connection, !hello.ticket.is_empty());
                if is_move {
                    let pos = read_ticket(&hello.ticket)
                        .ok_or(Close::malformed("the ticket is malformed"))?;
                    greeting.ticket = Some(rules.bounds().clamp(pos));
                }
                return Ok((LoginRequest::Resume { key, secret, connection, is_move }, greeting));
            }
            Credential::Token(token) => {
                let unix_ms = (now / 1000).wrapping_add(self.unix_offset_ms);
                settings.token_keys.verify(&token, unix_ms).map_err(unauthorized)?
            }
            Credential::Guest(_) if !settings.allow_guests => {
                return Err(unauthorized("this gateway takes no guests: log in with a token"));
            }
            Credential::Guest(guest) if guest.name.len() > MAX_GUEST_NAME_BYTES as usize => {
                return Err(Close::limit("the bytes of a name", MAX_GUEST_NAME_BYTES));
            }
            Credential::Guest(guest) => {
                greeting.guest_secret = match guest.secret.is_empty() {
                    true => guests::new_secret(self.random()),
                    false => guest.secret,
                };
                let damaged = "the guest's secret is damaged: log in without it, as a new guest";
                let key = guests::key_of(&greeting.guest_secret).ok_or(unauthorized(damaged))?;
                (key, json!({ "guest": true, "name": guest.name }).to_string())
            }
        };
        check_reserved(&key, rules)?;
        let attempt = Attempt { client: hello.client_id, number: hello.attempt };
        let attempt = (attempt.client != 0).then_some(attempt);
        Ok((LoginRequest::Login { key, claims, secret: self.random(), attempt }, greeting))
    }

    /// SHA-256 in counter mode: one secret says nothing of the next.
    fn random(&mut self) -> ResumeSecret {
        self.draws += 1;
        let hash =
            Sha256::new_with_prefix(self.seed).chain_update(self.draws.to_le_bytes()).finalize();
        std::array::from_fn(|index| hash[index])
    }
}

pub fn welcome(
    token: &ResumeToken,
    greeting: Greeting,
    rules: &Rules,
    settings: &Settings,
) -> v1::Welcome {
    v1::Welcome {
        version: VERSION,
        entity_id: token.key.id().to_bytes().to_vec().into(),
        key: token.key.to_string(),
        resume_token: token.write(),
        guest_secret: greeting.guest_secret,
        translation: greeting.agreement.map(|it| it.for_client.into()).unwrap_or_default(),
        rules: Some(wire_rules(rules)),
        limits: Some(v1::Limits {
            acknowledge_every: acknowledge_every(rules),
            max_message_bytes: settings.max_message_bytes,
            max_input_bytes: settings.max_input_bytes,
            max_inputs_per_second: settings.inputs_per_second,
            max_pending_inputs: settings.max_pending_inputs,
        }),
    }
}

pub fn wire_rules(rules: &Rules) -> v1::Rules {
    v1::Rules {
        name: rules.name.clone(),
        version: rules.version,
        width: rules.width,
        height: rules.height,
        tick_rate: rules.tick_rate,
        view_radius: rules.view_radius,
        position_tolerance: rules.position_tolerance,
        max_step: rules.max_step,
        input_delay_ticks: rules.input_delay_ticks,
    }
}

/// The store refuses boot keys.
fn check_reserved(key: &Key, rules: &Rules) -> Result<(), Close> {
    rules.login_refusal(key).map_or(Ok(()), |why| Err(Close::fatal(CloseReason::Refused, why)))
}
