//! One attempt at a call: an HTTP POST on a connection of its own, or a function of the program.
//!
//! A POST goes to the operator's address and nowhere else: no redirect is followed, no proxy is used.

use std::{str::FromStr, sync::Arc};

use bytes::Bytes;
use gamegrid_link::web::{self, Cause, Trust};
use gamegrid_store::Call;
use gamegrid_world::{entity::MAX_VALUE_BYTES, view::MAX_NAME_BYTES};
use http_body_util::LengthLimitError;
use hyper::{Request, StatusCode, Uri, header};
use tokio::task::spawn_blocking;

use super::machine::Outcome;

/// A name that games can call, and who answers. One with an address is written `NAME=URL`.
#[derive(Clone)]
pub struct Service {
    name: String,
    backend: Backend,
}

#[derive(Clone)]
enum Backend {
    Http(Uri),
    Local(Arc<Handler>),
}

type Handler = dyn Fn(&[u8]) -> Result<Vec<u8>, String> + Send + Sync;

impl FromStr for Service {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, url) = text.split_once('=').ok_or("it must be NAME=URL")?;
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || name.contains("://") {
            return Err(format!("it must be NAME=URL, with a name of 1 to {MAX_NAME_BYTES} bytes"));
        }
        Ok(Self { name: name.into(), backend: Backend::Http(web::parse_url(url)?) })
    }
}

impl Service {
    /// A service that `handler` answers in this process. Its error is a refusal.
    pub fn local(
        name: &str,
        handler: impl Fn(&[u8]) -> Result<Vec<u8>, String> + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), backend: Backend::Local(Arc::new(handler)) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The texts never hold the URL, which may hold a secret, and which the game may show.
    pub(super) async fn post(&self, trust: &Trust, call: &Call) -> Outcome {
        let unreachable = |error| Outcome::Failed(format!("cannot be reached: {error}"));
        match &self.backend {
            Backend::Http(url) => post(url, trust, call).await.unwrap_or_else(unreachable),
            Backend::Local(handler) => run(handler.clone(), call.payload.clone()).await,
        }
    }
}

const MAX_QUOTED_CHARS: usize = 200;

async fn run(handler: Arc<Handler>, payload: Bytes) -> Outcome {
    match spawn_blocking(move || handler(&payload)).await {
        Ok(Ok(body)) if body.len() > MAX_VALUE_BYTES => too_long(),
        Ok(Ok(body)) => Outcome::Answered(body),
        Ok(Err(why)) => Outcome::Refused(format!("refused: {:?}", quote(&why))),
        Err(_) => Outcome::Refused("panicked".into()),
    }
}

fn too_long() -> Outcome {
    Outcome::Refused(format!("answered with more than {MAX_VALUE_BYTES} bytes"))
}

fn quote(text: &str) -> String {
    text.chars().take(MAX_QUOTED_CHARS).collect()
}

async fn post(url: &Uri, trust: &Trust, call: &Call) -> Result<Outcome, Cause> {
    let is_json = matches!(call.payload.trim_ascii_start().first(), Some(b'{' | b'['))
        && serde_json::from_slice::<serde_json::Value>(&call.payload).is_ok();
    let kind = if is_json { "application/json" } else { "application/octet-stream" };
    let request = Request::post(url)
        .header(header::CONTENT_LENGTH, call.payload.len())
        .header(header::CONTENT_TYPE, kind)
        .header("idempotency-key", call.call.to_string())
        .body(call.payload.clone())?;
    let response = web::send(request, trust, MAX_VALUE_BYTES).await?;
    judge(response.status(), response.into_body())
}

fn judge(status: StatusCode, body: Result<Bytes, Cause>) -> Result<Outcome, Cause> {
    if status.is_success() {
        return match body {
            Err(error) if error.is::<LengthLimitError>() => Ok(too_long()),
            body => Ok(Outcome::Answered(body?.into())),
        };
    }
    let body = body.unwrap_or_default();
    let cause = format!("answered {status}: {:?}", quote(&String::from_utf8_lossy(&body)));
    let may_pass = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
    Ok(if may_pass || status.is_server_error() {
        Outcome::Failed(cause)
    } else {
        Outcome::Refused(cause)
    })
}
