//! What the console asks for and does. Most routes are calls of the admin API, as JSON.
//!
//! All are POSTs of `application/json`, which no other site can send without asking first.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::post,
};
use gamegrid_proto::admin::v1::{
    GetEntityResponse, KeySummary, PutRequest, PutResponse, admin_service_server::AdminService,
};
use gamegrid_world::{Pos, Tick};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tonic::{Code, Request, Status};

use super::{
    access::parse_key,
    console::DATA_HEADERS,
    keys::{self, NAME_DEPTH},
    past::{self, Steps, StepsRequest},
    service::Service,
};

pub(super) fn routes(service: Service) -> Router {
    macro_rules! routes {
        (api: $($method:ident),*; own: $($function:ident),*) => {
            Router::new()
            $(.route(
                concat!("/console/api/", stringify!($method)),
                post(async |State(service): State<Arc<Service>>, Json(request)| {
                    answer(service.$method(Request::new(request)).await.map(|it| it.into_inner()))
                }),
            ))*
            $(.route(
                concat!("/console/api/", stringify!($function)),
                post(async |State(service): State<Arc<Service>>, Json(request)| {
                    answer($function(&service, request).await)
                }),
            ))*
        };
    }
    let router = routes! {
        api: list_keys, put, erase, send, kick, ban, unban, drain, list_failures, retry, discard;
        own: pick, entity, steps, state_at, put_back
    };
    router.with_state(Arc::new(service))
}

fn answer(result: Result<impl Serialize, Status>) -> Response {
    let failure = match result {
        Ok(value) => return (DATA_HEADERS, Json(value)).into_response(),
        Err(failure) => failure,
    };
    let code = match failure.code() {
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::InvalidArgument => StatusCode::BAD_REQUEST,
        // The page sends these again, with the same request id.
        Code::Unavailable | Code::Aborted => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::CONFLICT,
    };
    (code, DATA_HEADERS, failure.message().to_owned()).into_response()
}

#[derive(Deserialize)]
struct Click {
    x: i32,
    y: i32,
    radius: u32,
}

/// The id of the nearest player on the map.
async fn pick(service: &Service, Click { x, y, radius }: Click) -> Result<Option<String>, Status> {
    let id = service.access.lead(|machine| machine.player_near(Pos::new(x, y), radius))?;
    Ok(id.map(|id| id.to_string()))
}

#[derive(Deserialize)]
struct Look {
    name: String,
    /// The page shows it already, so this is not logged again.
    is_refresh: bool,
}

#[derive(Serialize)]
struct Card {
    /// With its state indented.
    entity: GetEntityResponse,
    summary: Option<KeySummary>,
    name: Option<String>,
}

async fn entity(service: &Service, Look { name, is_refresh }: Look) -> Result<Card, Status> {
    let name = parse_key(&name)?;
    if !is_refresh {
        service.log(&format!("get {:?}", name.as_str()))?;
    }
    let entity = service.access.entity(name).await?;
    let mut summary = None;
    if let Some(key) = entity.key.as_deref().map(parse_key).transpose()? {
        summary = service.access.key(&key).await?.map(|info| keys::summary(&(key, info)));
    }
    let state = parse_json(&entity.state_json)?;
    let name = keys::name_in(&state, NAME_DEPTH).map(String::from);
    let name = name.or_else(|| summary.as_ref()?.name.clone());
    Ok(Card {
        entity: GetEntityResponse { state_json: format!("{state:#}"), ..entity },
        summary,
        name,
    })
}

async fn steps(service: &Service, request: StepsRequest) -> Result<Steps, Status> {
    service.log(&format!("replay {:?}", parse_key(&request.name)?.as_str()))?;
    service.access.past(move |past| past::steps(past, &request)).await
}

#[derive(Deserialize)]
struct Moment {
    name: String,
    tick: Tick,
}

async fn state_at(service: &Service, Moment { name, tick }: Moment) -> Result<String, Status> {
    let name = parse_key(&name)?;
    service.log(&format!("inspect {:?} at tick {tick}", name.as_str()))?;
    let (json, _) = service.access.state_at(&name, tick).await?;
    Ok(format!("{:#}", parse_json(&json)?))
}

#[derive(Deserialize)]
struct PutBack {
    key: String,
    /// The state that the page shows.
    base_json: String,
    field: String,
    /// `None` removes the field.
    json: Option<String>,
    request_id: String,
}

async fn put_back(service: &Service, request: PutBack) -> Result<PutResponse, Status> {
    let PutBack { key, base_json, field, json, request_id } = request;
    let (mut state, value) =
        (parse_json(&base_json)?, json.as_deref().map(parse_json).transpose()?);
    field.strip_prefix("state").and_then(|it| past::set_field(&mut state, it, value)).ok_or_else(
        || {
            Status::not_found(format!(
                "the state has no place for {field}\nhelp: edit the whole state"
            ))
        },
    )?;
    let (state_json, base_json) = (Some(state.to_string()), Some(base_json));
    let request = PutRequest { key, state_json, base_json, request_id, ..PutRequest::default() };
    service.put(Request::new(request)).await.map(|response| response.into_inner())
}

fn parse_json(text: &str) -> Result<Value, Status> {
    serde_json::from_str(text)
        .map_err(|error| Status::invalid_argument(format!("no JSON: {error}")))
}
