//! What operators use: the admin API, its client, and the console page.

mod client;
mod console;
mod entities;
mod failures;
mod guard;
mod relay;
mod render;
mod service;

use std::sync::Arc;

use axum::{Router, middleware};
use gamegrid_proto::admin::v1::admin_service_server::{AdminServiceServer, SERVICE_NAME};

use crate::{Config, driver::Shared};

pub use client::{AdminClient, AdminError, Entity, Failures};
pub(crate) use relay::Relay;
pub use render::{render_failures, render_status};

pub(crate) fn router(shared: Arc<Shared>, relay: Arc<Relay>, config: &Config) -> Router {
    let service =
        AdminServiceServer::new(service::Service::new(shared.clone(), config.store.clone()))
            .max_decoding_message_size(MAX_REQUEST_BYTES);
    let token = config.admin_token.as_deref().map(Arc::from);
    let mut guarded = Router::new()
        .route_service(&format!("/{SERVICE_NAME}/{{method}}"), service)
        .merge(console::data(shared, config.game_url.clone()));
    if config.settings.forward_admin {
        guarded = guarded.route_layer(middleware::from_fn_with_state(relay, relay::forward));
    }
    guarded.route_layer(middleware::from_fn_with_state(token, guard::admit)).merge(console::files())
}

/// A larger request fails with OUT_OF_RANGE.
const MAX_REQUEST_BYTES: usize = 1 << 20;
const NOT_LEADING: &str = "this coordinator is not the leader";
