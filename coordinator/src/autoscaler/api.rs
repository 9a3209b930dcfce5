//! The routes of `external.metrics.k8s.io/v1beta1`.

use std::{sync::Arc, time::SystemTime};

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use serde::Deserialize;
use serde_json::{Value, json};
use x509_cert::der::DateTime;

use crate::{demand, machine::Status, relay::Relay};

pub(super) fn router(namespace: String, relay: Arc<Relay>) -> Router {
    Router::new()
        .route(&format!("/apis/{VERSION}"), get(async || Json(discovery())))
        .route(&format!("/apis/{VERSION}/namespaces/{{namespace}}/{{metric}}"), get(values))
        // The API server would log an error every minute without these.
        .route("/openapi/v2", get(async || Json(no_schemas())))
        .route("/openapi/v3", get(async || Json(json!({ "paths": {} }))))
        .fallback(async || not_found())
        .with_state((Arc::from(namespace), relay))
}

const VERSION: &str = "external.metrics.k8s.io/v1beta1";

/// A name, and where its value comes from.
type Metric = (&'static str, fn(&Status) -> Option<u64>);

const METRICS: [Metric; 2] = [
    ("gamegrid_nodes_requested", demand::nodes_requested),
    ("gamegrid_gateway_connections", demand::connections),
];

#[derive(Deserialize)]
struct Filter {
    #[serde(default, rename = "labelSelector")]
    selector: String,
}

fn discovery() -> Value {
    let resources = METRICS.map(|(name, _)| {
        json!({
            "name": name,
            "singularName": "",
            "namespaced": true,
            "kind": "ExternalMetricValueList",
            "verbs": ["get"],
        })
    });
    json!({
        "kind": "APIResourceList",
        "apiVersion": "v1",
        "groupVersion": VERSION,
        "resources": resources,
    })
}

fn no_schemas() -> Value {
    json!({ "swagger": "2.0", "info": { "title": "gamegrid", "version": VERSION }, "paths": {} })
}

/// The API server has authorised the caller for the namespace in the path, so no other is served.
async fn values(
    State((own_namespace, relay)): State<(Arc<str>, Arc<Relay>)>,
    Path((namespace, name)): Path<(String, String)>,
    Query(filter): Query<Filter>,
) -> Response {
    let metric = METRICS.iter().find(|(known, _)| *known == name && namespace == *own_namespace);
    let Some((_, read)) = metric else { return not_found() };
    if !filter.selector.is_empty() {
        let message = "gamegrid's metrics have no labels: leave the selector out";
        return failure(StatusCode::BAD_REQUEST, "BadRequest", message);
    }
    let Some(value) = relay.status().await.as_ref().and_then(read) else {
        let message = "no coordinator leads a running world at the moment";
        return failure(StatusCode::SERVICE_UNAVAILABLE, "ServiceUnavailable", message);
    };
    let timestamp = DateTime::from_system_time(SystemTime::now()).ok().map(|it| it.to_string());
    let item = json!({
        "metricName": name,
        "metricLabels": {},
        "timestamp": timestamp,
        "value": value.to_string(),
    });
    let kind = "ExternalMetricValueList";
    Json(json!({ "kind": kind, "apiVersion": VERSION, "metadata": {}, "items": [item] }))
        .into_response()
}

fn not_found() -> Response {
    failure(StatusCode::NOT_FOUND, "NotFound", "gamegrid has no such metric in this namespace")
}

fn failure(code: StatusCode, reason: &str, message: &str) -> Response {
    let status = json!({
        "kind": "Status",
        "apiVersion": "v1",
        "status": "Failure",
        "code": code.as_u16(),
        "reason": reason,
        "message": message,
    });
    (code, Json(status)).into_response()
}
