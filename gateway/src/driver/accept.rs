//! Accepts TCP connections, within the limit on their number.

use std::{cell::Cell, rc::Rc, time::Duration};

use gamegrid_link::now;
use tokio::{net::TcpListener, task::spawn_local, time::sleep};

use super::{http::HttpServer, metrics::note_refusal, sockets::Shared};

/// Connections beyond the limit that are still given a reason. Further ones are just closed.
const SPARE_CONNECTIONS: usize = 1024;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub async fn accept(listener: TcpListener, http: Rc<HttpServer>, shared: Rc<Shared>) {
    let open = Rc::new(Cell::new(0));
    loop {
        let (tcp, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a client: check the limit on open files");
                sleep(ACCEPT_RETRY).await;
                continue;
            }
        };
        if open.get() >= http.settings.max_connections.saturating_add(SPARE_CONNECTIONS) {
            note_refusal("full");
            continue;
        }
        open.update(|count| count + 1);
        let (accepted_at, http, shared, open) = (now(), http.clone(), shared.clone(), open.clone());
        spawn_local(async move {
            // The boxes free what a handshake needs as soon as it is over.
            let opening = Box::pin(async {
                let (stream, counted) = http.open(tcp, peer.ip()).await?;
                Some((shared.adopt(stream, accepted_at), counted))
            });
            if let Some((serving, _counted)) = opening.await {
                serving.await;
            }
            open.update(|count| count - 1);
        });
    }
}
