//! What operators use: the admin API and the console page.

mod access;
mod bans;
mod commands;
mod console;
mod entities;
mod failures;
mod guard;
mod render;
mod service;
mod values;

use std::sync::Arc;

use axum::{Router, middleware};
use gamegrid_proto::admin::v1::admin_service_server::{AdminServiceServer, SERVICE_NAME};
use gamegrid_store::OperatorStore;
use secrecy::SecretString;

use self::{access::Access, service::Service};
pub use self::{
    render::{render_bans, render_failures, render_status, render_time, render_top, render_values},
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
    pub check_value: Option<ValueCheck>,
}

pub(crate) fn router(config: Config) -> Router {
    let Config { shared, store, relay, token, game_url, check_value } = config;
    let service = AdminServiceServer::new(Service(Access::new(shared.clone(), store), check_value))
        .max_decoding_message_size(MAX_REQUEST_BYTES);
    let mut guarded = Router::new()
        .route_service(&format!("/{SERVICE_NAME}/{{method}}"), service)
        .merge(console::data(shared, game_url));
    if let Some(relay) = relay {
        guarded = guarded.route_layer(middleware::from_fn_with_state(relay, relay::forward));
    }
    guarded.route_layer(middleware::from_fn_with_state(token, guard::admit)).merge(console::files())
}

/// A larger request fails with OUT_OF_RANGE.
const MAX_REQUEST_BYTES: usize = 1 << 20;
