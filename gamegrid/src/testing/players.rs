//! What a gateway does for players: logins, inputs and views.

use std::collections::{BTreeMap, VecDeque};

use gamegrid_contract::login::{LoginAnswer, LoginEnd, LoginRequest};
use gamegrid_store::{GatewayStore, OperatorStore};
use gamegrid_world::{
    Audience, EntityId, Error, Game, Input, Key, RulesExt, Tick, View,
    entity::Entity,
    journal::{Item, Offer},
    view::{self, ViewItem},
};
use serde::Serialize;

use super::{Seen, TestWorld, key_of, stored, zone::MEMBER};

pub(super) struct Login {
    number: u64,
    logged_out: bool,
    sent: u64,
    /// Offered in every tick, until the entity is seen to have applied them.
    inputs: VecDeque<(u64, Input)>,
}

/// A login takes a birth, an arrival and a step, and may queue behind those of the boot keys.
const MAX_LOGIN_DELIVERIES: u64 = 1_000;

/// Players.
impl<G: Game> TestWorld<G> {
    /// Logs a player in with no claims, and runs until its entity has had
    /// [`Joined`](crate::Event::Joined). It takes over from an earlier login of the key.
    ///
    /// # Panics
    /// If the login is refused.
    #[track_caller]
    pub fn login(&mut self, key: &str) -> EntityId {
        match self.try_login(key, "{}") {
            Ok(id) => id,
            Err(error) => panic!("{error}"),
        }
    }

    /// Like [`login`](Self::login), with a token's claims as a JSON object. The error says why
    /// the login was refused.
    #[track_caller]
    pub fn try_login(&mut self, key: &str, claims: &str) -> Result<EntityId, Error> {
        let key = key_of(key);
        if let Some(reason) = self.rules().login_refusal(&key) {
            return Err(refused(&reason));
        }
        self.login_count += 1;
        let secret = self.login_count.to_le_bytes();
        let request =
            LoginRequest::Login { key: key.clone(), claims: claims.into(), secret, attempt: None };
        let number = self.ask(request)?;
        let login = Login { number, logged_out: false, sent: 0, inputs: VecDeque::new() };
        self.logins.insert(key.clone(), login);
        for _ in 0..MAX_LOGIN_DELIVERIES.saturating_mul(self.delivery_ticks) {
            self.step();
            self.ask(LoginRequest::Check { key: key.clone(), connection: number })?;
            if stored(self.zone.store.key(&key)).is_some_and(|info| info.unread == 0)
                || self.player(&key).is_some()
            {
                return Ok(key.id());
            }
        }
        Err(Error::new(format!("the entity of {:?} never read its login", key.as_str())))
    }

    /// Ends a login, after its inputs so far. It runs no tick.
    #[track_caller]
    pub fn logout(&mut self, key: &str) {
        let login = self.login_of(key);
        login.logged_out = true;
        let request = LoginRequest::Logout { key: key_of(key), connection: login.number };
        stored(self.zone.store.logins(MEMBER, &[request], self.unix_ms()));
    }

    /// Sends an input, for the next tick in which the player's entity is live.
    #[track_caller]
    pub fn input(&mut self, key: &str, payload: impl Into<Vec<u8>>) {
        self.input_seen_at(key, payload, 0);
    }

    /// Sends an input that [`Input::json`] reads.
    #[track_caller]
    pub fn input_json<T: Serialize + ?Sized>(&mut self, key: &str, value: &T) {
        self.input(key, serde_json::to_vec(value).expect("the input cannot be written as JSON"));
    }

    /// Sends an input whose [`Input::seen_tick`] is `seen`.
    #[track_caller]
    pub fn input_seen_at(&mut self, key: &str, payload: impl Into<Vec<u8>>, seen: Tick) {
        let login = self.login_of(key);
        login.sent += 1;
        login.inputs.push_back((login.sent, Input::new(payload.into().into(), seen)));
    }

    /// What a player's client holds, with ranges and audiences applied. It is empty
    /// while the player is logged out or its entity is not live.
    #[track_caller]
    pub fn view(&self, key: &str) -> BTreeMap<EntityId, Seen> {
        let Some(me) = self.player(&key_of(key)) else { return BTreeMap::new() };
        let own = self.view_of(me);
        let mut all = BTreeMap::new();
        let range = |other: &Entity<G>| other.visibility().range(self.rules());
        for other in self.zone.world.entities().filter(|it| me.pos.within(range(it), it.pos)) {
            let mut parts = BTreeMap::new();
            for item in view::items(view::encoded(&self.view_of(other))) {
                let ViewItem::Part { id, audience, bytes } = item else { continue };
                let admitted = match audience {
                    Audience::Everyone => true,
                    Audience::Within(distance) => me.pos.within(distance, other.pos),
                    Audience::Owner => other.id == me.id,
                    Audience::Topic(topic) => subscribes(&own, topic),
                    _ => false,
                };
                if admitted {
                    parts.entry(id).or_insert_with(|| bytes.to_vec());
                }
            }
            if !parts.is_empty() || other.id == me.id {
                all.insert(other.id, Seen { pos: other.pos, parts });
            }
        }
        all
    }
}

impl<G: Game> TestWorld<G> {
    pub(super) fn waiting_inputs(&mut self) -> Vec<Offer> {
        let mut offers = Vec::new();
        for (key, login) in self.logins.iter_mut().filter(|(_, login)| !login.inputs.is_empty()) {
            let to = key.id();
            let Some(keyed) = self.zone.world.entity(to).and_then(|each| each.keyed.as_deref())
            else {
                continue;
            };
            if keyed.login == login.number {
                login.inputs.retain(|(seq, _)| keyed.joined && *seq > keyed.input_seq);
            }
            offers.extend(login.inputs.iter().cloned().map(|(seq, input)| Offer {
                to,
                item: Item::Input { login: login.number, seq, input },
            }));
        }
        offers
    }

    pub(super) fn subscribers(&self, topic: &str) -> Vec<Key> {
        let hears =
            |key: &&Key| self.player(key).is_some_and(|me| subscribes(&self.view_of(me), topic));
        self.logins.keys().filter(hears).cloned().collect()
    }

    /// The live entity of a login that stands.
    fn player(&self, key: &Key) -> Option<&Entity<G>> {
        let login = self.logins.get(key).filter(|login| !login.logged_out)?;
        let entity = self.zone.world.entity(key.id())?;
        entity.keyed.as_ref().is_some_and(|keyed| keyed.login == login.number).then_some(entity)
    }

    #[track_caller]
    fn login_of(&mut self, key: &str) -> &mut Login {
        match self.logins.get_mut(&key_of(key)).filter(|login| !login.logged_out) {
            Some(login) => login,
            None => panic!("{key:?} is not logged in"),
        }
    }

    #[track_caller]
    fn view_of(&self, entity: &Entity<G>) -> View {
        let mut view = View::default();
        if let Err(reason) = self.zone.model.view(&entity.state, &mut view) {
            assert!(self.failures_allowed, "the view of {} failed: {reason}", entity.id);
        }
        view
    }

    /// Returns the number of the login, if it stands.
    fn ask(&self, request: LoginRequest) -> Result<u64, Error> {
        match stored(self.zone.store.logins(MEMBER, &[request], self.unix_ms())).remove(0) {
            LoginAnswer::Held { login, .. } => Ok(login),
            LoginAnswer::Ended(LoginEnd::Refused(reason)) => Err(refused(&reason)),
            LoginAnswer::Ended(end) => Err(Error::new(format!("the login ended: {end:?}"))),
        }
    }
}

fn refused(reason: &str) -> Error {
    Error::new(format!("the login was refused: {reason}"))
}

fn subscribes(view: &View, topic: &str) -> bool {
    view::items(view::encoded(view)).any(|item| item == ViewItem::Subscription(topic))
}
