//! Accepts TCP connections, within the limit on their number, and deals WebSockets to the threads.

use std::{sync::Arc, time::Duration};

use tokio::{net::TcpListener, sync::Semaphore, time::sleep};

use super::{http::HttpServer, metrics::note_refusal, process::Process};

/// Connections beyond the limit that are still given a reason. Further ones are just closed.
const SPARE_CONNECTIONS: usize = 1024;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub async fn accept(listener: TcpListener, http: Arc<HttpServer>, process: Arc<Process>) {
    let most = http.settings.max_connections.saturating_add(SPARE_CONNECTIONS);
    let places = Arc::new(Semaphore::new(most.min(Semaphore::MAX_PERMITS)));
    loop {
        let (tcp, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a client: check the limit on open files");
                sleep(ACCEPT_RETRY).await;
                continue;
            }
        };
        let Ok(place) = places.clone().try_acquire_owned() else {
            note_refusal("full");
            continue;
        };
        let (http, process) = (http.clone(), process.clone());
        tokio::spawn(async move {
            if let Some(opened) = http.open(tcp, peer.ip(), place).await {
                if let Err(error) = process.grow() {
                    tracing::warn!(%error, "cannot start another thread");
                }
                process.threads.deal(opened);
            }
        });
    }
}
