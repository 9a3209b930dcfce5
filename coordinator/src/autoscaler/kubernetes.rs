//! The one thing that is read from Kubernetes: how to recognise its aggregator.

use std::{error::Error, fs, path::PathBuf, sync::Arc, time::Duration};

use axum::body::{Body, to_bytes};
use hyper::{Request, client::conn::http1, header};
use hyper_util::rt::TokioIo;
use rustls::{ClientConfig, pki_types::ServerName};
use serde_json::Value;
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::TlsConnector;

use super::tls::{Aggregator, authorities, provider};

/// The pod's service account.
pub(super) struct Account {
    pub api_server: (String, u16),
    pub folder: PathBuf,
}

impl Account {
    pub fn read(&self, name: &str) -> Result<String, String> {
        let path = self.folder.join(name);
        let text = fs::read_to_string(&path).map(|text| text.trim().to_owned());
        text.map_err(|error| format!("cannot read {}: {error}", path.display()))
    }

    pub async fn aggregator(&self) -> Result<Aggregator, String> {
        let fetched = timeout(PATIENCE, self.fetch()).await;
        let map = fetched.unwrap_or_else(|_| Err("the API server does not answer".into()));
        let map = map.map_err(|cause| format!("cannot read the ConfigMap {MAP}: {cause}"))?;
        let field = |key| map["data"][key].as_str().ok_or_else(|| format!("{MAP} has no {key}"));
        let names = match field("requestheader-allowed-names") {
            Ok(list) => serde_json::from_str(list)
                .map_err(|error| format!("the allowed names in {MAP} are malformed: {error}"))?,
            Err(_) => Vec::new(),
        };
        Ok(Aggregator { authority: field("requestheader-client-ca-file")?.to_owned(), names })
    }

    async fn fetch(&self) -> Result<Value, Box<dyn Error + Send + Sync>> {
        let (host, port) = &self.api_server;
        let config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(authorities(&self.read("ca.crt")?)?)
            .with_no_client_auth();
        let stream = TcpStream::connect((host.as_str(), *port)).await?;
        let name = ServerName::try_from(host.clone())?;
        let stream = TlsConnector::from(Arc::new(config)).connect(name, stream).await?;
        let request = Request::get(format!("/api/v1/namespaces/kube-system/configmaps/{MAP}"))
            .header(header::HOST, "kubernetes.default.svc")
            .header(header::AUTHORIZATION, format!("Bearer {}", self.read("token")?))
            .body(Body::empty())?;
        let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        // It ends when `sender` is dropped.
        tokio::spawn(connection);
        let (head, body) = sender.send_request(request).await?.into_parts();
        if !head.status.is_success() {
            return Err(format!("the API server answers {}", head.status).into());
        }
        Ok(serde_json::from_slice(&to_bytes(Body::new(body), MAX_MAP_BYTES).await?)?)
    }
}

const MAP: &str = "extension-apiserver-authentication";
const MAX_MAP_BYTES: usize = 2 << 20;
const PATIENCE: Duration = Duration::from_secs(10);
