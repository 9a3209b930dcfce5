//! What operators use: the admin API and the console page.

mod access;
mod actions;
mod bans;
mod commands;
mod console;
mod edits;
mod entities;
mod failures;
mod guard;
mod keys;
mod past;
mod render;
mod service;
mod values;

use std::sync::Arc;

use axum::{Router, middleware};
use gamegrid_proto::admin::v1::admin_service_server::{AdminServiceServer, SERVICE_NAME};
use gamegrid_store::OperatorStore;
use secrecy::SecretString;

pub(crate) use self::access::GameCode;
use self::{access::Access, service::Service};
pub use self::{
    render::{
        printable, render_bans, render_failures, render_keys, render_status, render_time,
        render_top, render_values,
    },
    values::ValueCheck,
};
use crate::{
    relay::{self, Relay},
    shared::Shared,
};

pub(crate) struct Config {
    pub shared: Arc<Shared>,
    pub store: Arc<dyn OperatorStore>,
    /// With one, a standby passes requests on to the leader.
    pub relay: Option<Arc<Relay>>,
    pub token: Option<SecretString>,
    pub game_url: Option<String>,
    pub game: GameCode,
}

pub(crate) fn router(config: Config) -> Router {
    let Config { shared, store, relay, token, game_url, game } = config;
    let access = Arc::new(Access::new(shared.clone(), store, game));
    let service = AdminServiceServer::new(Service { access: access.clone(), via: "api" })
        .max_decoding_message_size(MAX_REQUEST_BYTES);
    let mut guarded = Router::new()
        .route_service(&format!("/{SERVICE_NAME}/{{method}}"), service)
        .merge(actions::routes(Service { access, via: "console" }))
        .merge(console::data(shared, game_url));
    if let Some(relay) = relay {
        guarded = guarded.route_layer(middleware::from_fn_with_state(relay, relay::forward));
    }
    guarded.route_layer(middleware::from_fn_with_state(token, guard::admit)).merge(console::files())
}

/// A larger request fails with OUT_OF_RANGE.
const MAX_REQUEST_BYTES: usize = 2 << 20;
