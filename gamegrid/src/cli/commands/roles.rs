//! From flags to the settings of the roles.

use std::sync::Arc;

use gamegrid_contract::Micros;
use gamegrid_coordinator::ValueCheck;
use gamegrid_gateway::TokenKeys;
use gamegrid_store::{Error, Mode, Store, draw_secret};
use gamegrid_world::{Game, Secret, step::Model};
use secrecy::{ExposeSecret, SecretString};

use crate::{
    App,
    cli::{failure::Failure, flags, process::cores, secrets::TOKEN_SECRET, values::ANY_ORIGIN},
};

pub(super) const SECOND: Micros = 1_000_000;

/// Opens a world, and makes `Key::id` give its ids. So it comes before the game is loaded.
pub(super) async fn open_store(
    location: &SecretString,
    mode: Mode,
) -> Result<Arc<dyn Store>, Error> {
    open_store_with(location, mode, draw_secret()).await
}

/// The same, with the secret for the world if it is new.
pub(super) async fn open_store_with(
    location: &SecretString,
    mode: Mode,
    secret: Secret,
) -> Result<Arc<dyn Store>, Error> {
    let location = location.clone();
    let open = move || {
        let store = gamegrid_store::open(location.expose_secret(), mode)?;
        if mode != Mode::ReadOnly {
            store.give_secret(&secret)?;
        }
        adopt(&store.secret()?)?;
        Ok(store)
    };
    let opened = tokio::task::spawn_blocking(open).await;
    opened.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

pub(super) fn adopt(secret: &Secret) -> Result<(), Error> {
    let help = "call it no earlier than in `Game::load`".into();
    secret.adopt().map_err(|cause| Error::Refused { cause: cause.to_string(), help })
}

pub(super) fn coordinator_settings(world: &flags::World) -> gamegrid_coordinator::Settings {
    gamegrid_coordinator::Settings {
        split_at: world.split_at,
        max_players: world.max_players,
        retention_micros: Micros::from(world.retention_seconds) * SECOND,
        ..Default::default()
    }
}

pub(super) fn value_check<G: Game>(model: &Arc<Model<G>>) -> Option<ValueCheck> {
    let model = model.clone();
    Some(Arc::new(move |name, json| model.check_value(name, json)))
}

/// Accepts tokens signed with the token secret, if there is one.
pub(super) fn token_keys() -> Result<TokenKeys, Failure> {
    let mut keys = TokenKeys::default();
    if let Some(secret) = TOKEN_SECRET.find() {
        keys.add_secret(secret.expose_secret().as_bytes()).map_err(Failure::of_setting)?;
    }
    Ok(keys)
}

/// Gives a gateway the game's page and the limits on clients.
pub(super) fn furnish<G: gamegrid_world::Game>(
    gateway: &mut gamegrid_gateway::Config,
    app: &App<G>,
    limits: flags::Limits,
) {
    gateway.page = app.page.iter().cloned().collect();
    if !limits.allowed_origins.iter().any(|origin| origin == ANY_ORIGIN) {
        gateway.allowed_origins = limits.allowed_origins;
    }
    gateway.max_connections_per_address = limits.max_connections_per_address.map(|n| n as usize);
    gateway.trusted_proxies = limits.trusted_proxies;
    gateway.udp_url = limits.webtransport_url;
    gateway.threads = limits.threads.map_or_else(cores, usize::from);
    let settings = &mut gateway.settings;
    settings.max_connections = limits.max_connections as usize;
    settings.logins_per_second = limits.logins_per_second;
    settings.inputs_per_second = limits.inputs_per_second;
    settings.max_input_bytes = limits.max_input_bytes;
    settings.max_message_bytes = settings.max_message_bytes.max(2 * limits.max_input_bytes);
    // A hello has room for a client's schema, which may be larger than the game's, and for its token.
    let schema = gamegrid_schema::Schema::trace(G::SCHEMA).unwrap_or_default().to_bytes();
    settings.max_message_bytes = settings.max_message_bytes.max(2 * schema.len() as u32 + 8_192);
    settings.bytes_per_second = limits.client_bytes_per_second;
    settings.grace_micros = Micros::from(limits.grace_seconds) * SECOND;
}
