//! One HTTP request to a server outside the cluster, on a connection of its own.
//!
//! It goes to the given address and nowhere else: no redirect is followed, and no proxy is used.

use std::{
    error::Error,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::{Request, Response, Uri, client::conn::http1, header, http::HeaderValue};
use hyper_util::rt::TokioIo;
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, ServerName},
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    sync::watch,
};
use tokio_rustls::TlsConnector;

use crate::{crypto, reloads};

/// It never holds the URL, whose query may hold a secret.
pub type Cause = Box<dyn Error + Send + Sync>;

/// Whose certificates are taken at an `https://` URL.
#[derive(Clone)]
pub enum Trust {
    /// The system's authorities, or those in `SSL_CERT_FILE`. They are read again each minute.
    System,
    Only(Vec<CertificateDer<'static>>),
}

/// Reads an `http://` or `https://` URL. The error is the cause, and does not repeat it.
pub fn parse_url(text: &str) -> Result<Uri, String> {
    let url: Uri = text.parse().map_err(|error| format!("its URL is malformed: {error}"))?;
    let authority = url.authority().filter(|it| !it.host().is_empty());
    let (Some("http" | "https"), Some(authority)) = (url.scheme_str(), authority) else {
        return Err("its URL must start with http://HOST or https://HOST".into());
    };
    if authority.as_str().contains('@') {
        Err("its URL cannot hold a user or password: put a secret in the query".into())
    } else if authority.as_str() != authority.host() && authority.port().is_none() {
        Err("its URL has an invalid port".into())
    } else {
        Ok(url)
    }
}

/// Sends a request whose URI is a whole URL. The answer's body can fail by itself, and does with a
/// `LengthLimitError` beyond `max_bytes`.
pub async fn send(
    request: Request<Bytes>,
    trust: &Trust,
    max_bytes: usize,
) -> Result<Response<Result<Bytes, Cause>>, Cause> {
    let (mut request, url) = (request.clone().map(Full::new), request.uri());
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    *request.uri_mut() = format!("{}{query}", url.path()).parse()?;
    let authority = url.authority().ok_or("the URL has no host")?;
    request.headers_mut().extend([
        (header::HOST, authority.as_str().parse()?),
        (header::USER_AGENT, HeaderValue::from_static(USER_AGENT)),
        (header::CONNECTION, HeaderValue::from_static("close")),
    ]);
    let (host, uses_tls) =
        (authority.host().trim_matches(['[', ']']), url.scheme_str() != Some("http"));
    let port = url.port_u16().unwrap_or(if uses_tls { 443 } else { 80 });
    let stream = TcpStream::connect((host, port)).await?;
    stream.set_nodelay(true)?;
    if !uses_tls {
        return exchange(stream, request, max_bytes).await;
    }
    let connector = match trust {
        Trust::System => system_connector(),
        Trust::Only(authorities) => connector(authorities.clone()),
    };
    let stream = connector.connect(ServerName::try_from(host.to_owned())?, stream).await?;
    exchange(stream, request, max_bytes).await
}

const USER_AGENT: &str = concat!("gamegrid/", env!("CARGO_PKG_VERSION"));
const SYSTEM_READ_INTERVAL: Duration = Duration::from_secs(60);

fn system_connector() -> TlsConnector {
    static LAST: Mutex<Option<(TlsConnector, Instant, watch::Receiver<()>)>> = Mutex::new(None);
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    last.take_if(|(_, read_at, reloads)| {
        read_at.elapsed() > SYSTEM_READ_INTERVAL || reloads.has_changed().unwrap_or(true)
    });
    let read = || {
        let authorities = rustls_native_certs::load_native_certs().certs;
        if authorities.is_empty() {
            tracing::warn!("https:// needs trusted certificates: set SSL_CERT_FILE");
        }
        (connector(authorities), Instant::now(), reloads())
    };
    last.get_or_insert_with(read).0.clone()
}

fn connector(authorities: Vec<CertificateDer<'static>>) -> TlsConnector {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    let config = ClientConfig::builder_with_provider(crypto())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions");
    Arc::new(config.with_root_certificates(roots).with_no_client_auth()).into()
}

async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    request: Request<Full<Bytes>>,
    max_bytes: usize,
) -> Result<Response<Result<Bytes, Cause>>, Cause> {
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    let answer = async move {
        let (head, body) = sender.send_request(request).await?.into_parts();
        let body = Limited::new(body, max_bytes).collect().await;
        Ok(Response::from_parts(head, body.map(|body| body.to_bytes())))
    };
    // The connection has to be driven, and its errors also reach `answer`.
    let drive = async {
        let _ = connection.await;
        std::future::pending().await
    };
    tokio::select! {
        answer = answer => answer,
        never = drive => never,
    }
}
