//! One attempt at a call: an HTTP POST on a connection of its own, or a function of the program.
//!
//! A POST goes to the operator's address and nowhere else: no redirect is followed, no proxy is used.

use std::{error::Error, str::FromStr, sync::Arc};

use bytes::Bytes;
use gamegrid_store::Call;
use gamegrid_world::{entity::MAX_VALUE_BYTES, view::MAX_NAME_BYTES};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::{Request, StatusCode, Uri, client::conn::http1, header};
use hyper_util::rt::TokioIo;
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, ServerName},
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    task::spawn_blocking,
};
use tokio_rustls::TlsConnector;

use super::machine::Outcome;

/// A name that games can call, and who answers. One with an address is written `NAME=URL`.
#[derive(Clone)]
pub struct Service {
    name: String,
    backend: Backend,
}

#[derive(Clone)]
enum Backend {
    Http(Endpoint),
    Local(Arc<Handler>),
}

#[derive(Clone)]
struct Endpoint {
    url: Uri,
}

type Handler = dyn Fn(&[u8]) -> Result<Vec<u8>, String> + Send + Sync;

impl FromStr for Service {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, url) = text.split_once('=').ok_or("it must be NAME=URL")?;
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || name.contains("://") {
            return Err(format!("it must be NAME=URL, with a name of 1 to {MAX_NAME_BYTES} bytes"));
        }
        let url: Uri = url.parse().map_err(|error| format!("its URL is malformed: {error}"))?;
        let authority = url.authority().filter(|it| !it.host().is_empty());
        let (Some("http" | "https"), Some(authority)) = (url.scheme_str(), authority) else {
            return Err("its URL must start with http://HOST or https://HOST".into());
        };
        if authority.as_str().contains('@') {
            Err("its URL cannot hold a user or password: put a secret in the query".into())
        } else if authority.as_str() != authority.host() && authority.port().is_none() {
            Err("its URL has an invalid port".into())
        } else {
            Ok(Self { name: name.into(), backend: Backend::Http(Endpoint { url }) })
        }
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

    pub(super) fn uses_tls(&self) -> bool {
        matches!(&self.backend, Backend::Http(endpoint) if endpoint.uses_tls())
    }

    pub(super) async fn post(&self, tls: &TlsConnector, call: &Call) -> Outcome {
        match &self.backend {
            Backend::Http(endpoint) => endpoint.post(tls, call).await,
            Backend::Local(handler) => run(handler.clone(), call.payload.clone()).await,
        }
    }
}

impl Endpoint {
    fn uses_tls(&self) -> bool {
        self.url.scheme_str() == Some("https")
    }

    /// The texts never hold the URL, which may hold a secret, and which the game may show.
    async fn post(&self, tls: &TlsConnector, call: &Call) -> Outcome {
        let attempt = async {
            let host = self.url.host().unwrap_or_default().trim_matches(['[', ']']);
            let port = self.url.port_u16().unwrap_or(if self.uses_tls() { 443 } else { 80 });
            let stream = TcpStream::connect((host, port)).await?;
            stream.set_nodelay(true)?;
            if self.uses_tls() {
                let name = ServerName::try_from(host.to_owned())?;
                exchange(tls.connect(name, stream).await?, self.request(call)?).await
            } else {
                exchange(stream, self.request(call)?).await
            }
        };
        attempt.await.unwrap_or_else(|error| Outcome::Failed(format!("cannot be reached: {error}")))
    }

    fn request(&self, call: &Call) -> Result<Request<Full<Bytes>>, Cause> {
        let is_json = matches!(call.payload.trim_ascii_start().first(), Some(b'{' | b'['))
            && serde_json::from_slice::<serde_json::Value>(&call.payload).is_ok();
        let query = self.url.query().map(|query| format!("?{query}")).unwrap_or_default();
        Ok(Request::post(format!("{}{query}", self.url.path()))
            .header(header::HOST, self.url.authority().map_or("", |it| it.as_str()))
            .header(header::USER_AGENT, concat!("gamegrid/", env!("CARGO_PKG_VERSION")))
            .header(header::CONNECTION, "close")
            .header(header::CONTENT_LENGTH, call.payload.len())
            .header(
                header::CONTENT_TYPE,
                if is_json { "application/json" } else { "application/octet-stream" },
            )
            .header("idempotency-key", call.call.to_string())
            .body(Full::new(call.payload.clone()))?)
    }
}

#[allow(deprecated, reason = "the whole workspace uses ring")]
pub(super) fn connector(authorities: Vec<CertificateDer<'static>>) -> TlsConnector {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    let config =
        ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions");
    Arc::new(config.with_root_certificates(roots).with_no_client_auth()).into()
}

type Cause = Box<dyn Error + Send + Sync>;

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

async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    request: Request<Full<Bytes>>,
) -> Result<Outcome, Cause> {
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    let answer = async move {
        let (head, body) = sender.send_request(request).await?.into_parts();
        let body = Limited::new(body, MAX_VALUE_BYTES).collect().await;
        judge(head.status, body.map(|body| body.to_bytes()))
    };
    // The connection has to be driven, and its errors also reach `answer`.
    let drive = async {
        let _ = connection.await;
        std::future::pending().await
    };
    tokio::select! {
        outcome = answer => outcome,
        never = drive => never,
    }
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
