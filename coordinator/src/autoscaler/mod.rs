//! Kubernetes' external metrics API, from which the HorizontalPodAutoscaler learns how many nodes
//! and gateways to run. Every coordinator serves the leader's figures.

mod api;
mod kubernetes;
mod tls;

use std::{path::PathBuf, sync::Arc, time::Duration};

use gamegrid_link::Certificates;
use tokio::{net::TcpListener, sync::watch, time::sleep};

use self::{kubernetes::Account, tls::Gate};
use crate::relay::Relay;

/// What the external metrics API is served with. The files are read again as they change.
pub struct Autoscaler {
    pub listener: TcpListener,
    /// What the API server is shown.
    pub certificates: Certificates,
    /// The host and port of Kubernetes' API server.
    pub api_server: (String, u16),
    /// The folder with the pod's `token`, `ca.crt` and `namespace`.
    pub account: PathBuf,
}

impl Autoscaler {
    /// Fails with the cause if a file is unusable. While the API server is away it turns all
    /// callers away, and the world is not held up.
    pub(crate) fn start(self, relay: Arc<Relay>) -> Result<(), String> {
        let account = Account { api_server: self.api_server, folder: self.account };
        let router = api::router(account.read("namespace")?, relay);
        let (gate, gates) = watch::channel(None);
        tokio::spawn(tls::serve(self.listener, gates, router));
        tokio::spawn(async move {
            let mut last_cause = None;
            loop {
                let aggregator = account.aggregator().await;
                match aggregator
                    .and_then(|aggregator| Gate::new(self.certificates.clone(), aggregator))
                {
                    Ok(fresh) => {
                        last_cause = None;
                        gate.send_replace(Some(fresh));
                        sleep(RELOAD_INTERVAL).await;
                    }
                    Err(cause) => {
                        if last_cause.replace(cause.clone()).as_ref() != Some(&cause) {
                            tracing::warn!("the autoscaler's API keeps what it had: {cause}");
                        }
                        sleep(RETRY_PAUSE).await;
                    }
                }
            }
        });
        Ok(())
    }
}

const RELOAD_INTERVAL: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_secs(2);
