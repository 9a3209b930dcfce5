//! The one thing that is read from Kubernetes: how to recognise its aggregator.

use std::{fs, path::PathBuf, time::Duration};

use axum::http::{Request, header};
use bytes::Bytes;
use gamegrid_link::web::{self, Cause, Trust};
use serde_json::Value;
use tokio::time::timeout;

use super::tls::{Aggregator, authorities};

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

    async fn fetch(&self) -> Result<Value, Cause> {
        let (host, port) = &self.api_server;
        let host = if host.contains(':') { format!("[{host}]") } else { host.clone() };
        let url = format!("https://{host}:{port}/api/v1/namespaces/kube-system/configmaps/{MAP}");
        let request = Request::get(url)
            .header(header::AUTHORIZATION, format!("Bearer {}", self.read("token")?))
            .body(Bytes::new())?;
        let trust = Trust::Only(authorities(&self.read("ca.crt")?)?);
        let response = web::send(request, &trust, MAX_MAP_BYTES).await?;
        if !response.status().is_success() {
            return Err(format!("the API server answers {}", response.status()).into());
        }
        Ok(serde_json::from_slice(&response.into_body()?)?)
    }
}

const MAP: &str = "extension-apiserver-authentication";
const MAX_MAP_BYTES: usize = 2 << 20;
const PATIENCE: Duration = Duration::from_secs(10);
