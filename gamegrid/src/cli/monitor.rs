//! What every role serves at `--admin`: `/metrics`, `/healthz` and `/readyz`.

use std::{
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::Duration,
};

use axum::{
    Router,
    extract::Request,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
    serve::ListenerExt,
};
use gamegrid_link::Certificates;
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder};
use tokio::net::TcpListener;
use tonic::codegen::Service;

use super::failure::Failure;

/// It answers from the start, while the role may still be waiting for its store.
pub(crate) struct Monitor {
    role: Arc<OnceLock<Role>>,
    certificates: Arc<Mutex<Vec<Certificates>>>,
}

impl Monitor {
    /// Call it before any role starts, as a metric that is made earlier records nothing.
    pub(crate) fn serve(listener: TcpListener) -> Result<Self, Failure> {
        let metrics = PrometheusBuilder::new()
            .set_buckets(&BUCKETS_SECONDS)?
            .set_buckets_for_metric(Matcher::Suffix("_ticks".into()), &BUCKETS_TICKS)?
            .install_recorder();
        let metrics = metrics.map_err(|error| {
            Failure::new(
                format!("cannot collect metrics: {error}"),
                "install no `metrics` recorder in the game; its metrics are served with gamegrid's",
            )
        })?;
        metrics::describe_gauge!("gamegrid_build_info", "The version of gamegrid, as a label.");
        metrics::gauge!("gamegrid_build_info", "version" => env!("CARGO_PKG_VERSION")).set(1);
        gamegrid_link::describe_metrics();
        let upkeep = metrics.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(UPKEEP_INTERVAL).await;
                upkeep.run_upkeep();
            }
        });

        let role = Arc::new(OnceLock::new());
        let certificates = Arc::<Mutex<Vec<_>>>::default();
        let (asked, forwarded, shown) = (role.clone(), role.clone(), certificates.clone());
        let content_type = [(header::CONTENT_TYPE, "text/plain; version=0.0.4")];
        let router = Router::new()
            .route("/metrics", get(async move || (content_type, metrics.render())))
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(async move || readiness(asked.get(), &shown)))
            .fallback(async move |request| forward(forwarded.get(), request).await);
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        tokio::spawn(axum::serve(listener, router).into_future());
        Ok(Self { role, certificates })
    }

    /// The role is not ready while these are out of date.
    pub(crate) fn require(&self, certificates: Option<&Certificates>) {
        self.certificates
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(certificates.cloned());
    }

    /// Says that the role has started. `routes` gets all other requests.
    pub(crate) fn attach(
        &self,
        routes: Router,
        is_ready: impl Fn() -> bool + Send + Sync + 'static,
    ) {
        self.role.get_or_init(|| Role { routes, is_ready: Box::new(is_ready) });
    }
}

const BUCKETS_SECONDS: [f64; 16] = [
    0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1.0,
    2.5, 5.0,
];
const BUCKETS_TICKS: [f64; 10] = [1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0, 40.0];
/// Samples pile up until they are sorted into the buckets.
const UPKEEP_INTERVAL: Duration = Duration::from_secs(5);

struct Role {
    routes: Router,
    is_ready: Box<dyn Fn() -> bool + Send + Sync>,
}

fn readiness(
    role: Option<&Role>,
    certificates: &Mutex<Vec<Certificates>>,
) -> (StatusCode, &'static str) {
    if !certificates
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .iter()
        .all(Certificates::is_valid)
    {
        (StatusCode::SERVICE_UNAVAILABLE, "a certificate has expired, or is not valid yet\n")
    } else if role.is_some_and(|role| (role.is_ready)()) {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "not ready\n")
    }
}

async fn forward(role: Option<&Role>, request: Request) -> Response {
    match role {
        Some(role) => role.routes.clone().call(request).await.into_response(),
        None => (StatusCode::SERVICE_UNAVAILABLE, "waiting for the store\n").into_response(),
    }
}
