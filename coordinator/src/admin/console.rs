//! The console page, and the data that it polls.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use serde::Serialize;

use crate::{
    client::NOT_LEADING,
    machine::{Dots, Event, Status},
    shared::Shared,
};

pub(super) fn files() -> Router {
    FILES.into_iter().fold(Router::new(), |router, (path, content_type, bytes)| {
        let headers = [
            (header::CONTENT_TYPE, content_type),
            (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "no-referrer"),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get(async move || (headers, bytes)))
    })
}

pub(super) fn data(shared: Arc<Shared>, game_url: Option<String>) -> Router {
    Router::new().route("/console/view.json", get(async move || view(&shared, game_url)))
}

/// Not an interface: the page that reads it comes from the same binary.
#[derive(Serialize)]
struct View {
    status: Status,
    dots: Vec<Dots>,
    /// Newest first.
    events: Vec<Dated>,
    /// When this coordinator began to lead.
    leads_since_unix_ms: u64,
    /// The players at which a zone splits, if players count, and otherwise the load.
    split_players: Option<u32>,
    split_load: f64,
    game_url: Option<String>,
}

#[derive(Serialize)]
struct Dated {
    #[serde(flatten)]
    event: Event,
    unix_ms: u64,
}

fn view(shared: &Shared, game_url: Option<String>) -> Response {
    let view = shared.with_leader(|machine| {
        let (now, unix_now) = (gamegrid_link::now(), gamegrid_link::unix_ms());
        let unix_ms = |time| unix_now - now.saturating_sub(time) / 1_000;
        let dated = |event: &Event| Dated { unix_ms: unix_ms(event.at), event: event.clone() };
        machine.watch(now);
        View {
            status: machine.status(),
            dots: machine.dots(),
            events: machine.events().rev().take(MAX_EVENTS).map(dated).collect(),
            leads_since_unix_ms: unix_ms(machine.leads_since()),
            split_players: machine.settings().split_at,
            split_load: machine.settings().split_load,
            game_url,
        }
    });
    match view {
        Some(view) => (DATA_HEADERS, Json(view)).into_response(),
        None => (StatusCode::SERVICE_UNAVAILABLE, DATA_HEADERS, NOT_LEADING).into_response(),
    }
}

pub(super) const DATA_HEADERS: [(header::HeaderName, &str); 2] =
    [(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];

const MAX_EVENTS: usize = 30;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &[u8]); 15] = [
    ("/", "text/html; charset=utf-8", include_bytes!("../../console/index.html")),
    ("/console/style.css", "text/css; charset=utf-8", include_bytes!("../../console/style.css")),
    ("/console/icon.svg", "image/svg+xml", include_bytes!("../../console/icon.svg")),
    ("/console/api.js", SCRIPT, include_bytes!("../../console/api.js")),
    ("/console/ask.js", SCRIPT, include_bytes!("../../console/ask.js")),
    ("/console/character.js", SCRIPT, include_bytes!("../../console/character.js")),
    ("/console/failures.js", SCRIPT, include_bytes!("../../console/failures.js")),
    ("/console/past.js", SCRIPT, include_bytes!("../../console/past.js")),
    ("/console/search.js", SCRIPT, include_bytes!("../../console/search.js")),
    ("/console/tabs.js", SCRIPT, include_bytes!("../../console/tabs.js")),
    ("/console/main.js", SCRIPT, include_bytes!("../../console/main.js")),
    ("/console/map.js", SCRIPT, include_bytes!("../../console/map.js")),
    ("/console/panels.js", SCRIPT, include_bytes!("../../console/panels.js")),
    ("/console/tree.js", SCRIPT, include_bytes!("../../console/tree.js")),
    ("/console/view.js", SCRIPT, include_bytes!("../../console/view.js")),
];
