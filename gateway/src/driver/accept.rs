//! Accepts TCP connections, within the limit on their number, and deals WebSockets to the threads.

use std::{rc::Rc, sync::Arc, time::Duration};

use tokio::{net::TcpListener, task::spawn_local, time::sleep};

use super::{http::HttpServer, process::Process, sockets::Shared};

const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub async fn accept(listener: TcpListener, http: Arc<HttpServer>, process: Arc<Process>) {
    loop {
        let (tcp, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a client: check the limit on open files");
                sleep(ACCEPT_RETRY).await;
                continue;
            }
        };
        let Some(place) = http.take_place() else { continue };
        let (http, process) = (http.clone(), process.clone());
        tokio::spawn(async move {
            if let Some(opened) = http.open(tcp, peer.ip(), place).await {
                let thread = opened.thread;
                let adoption = move |shared: Rc<Shared>| match shared.adopt(opened, &http.settings)
                {
                    Ok(serving) => drop(spawn_local(serving)),
                    Err(error) => {
                        tracing::warn!(%error, "cannot take a client: check the limit on open files")
                    }
                };
                process.deal(thread, Box::new(adoption));
            }
        });
    }
}
