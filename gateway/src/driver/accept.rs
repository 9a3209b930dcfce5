//! Accepts TCP connections, within the limits on their number.

use std::{cell::RefCell, collections::BTreeMap, net::IpAddr, rc::Rc, time::Duration};

use gamegrid_link::now;
use tokio::{net::TcpListener, task::spawn_local, time::sleep};

use super::{http::HttpServer, metrics::note_refusal, sockets::Shared};

/// Connections beyond the limit that are still given a reason. Further ones are just closed.
const SPARE_CONNECTIONS: usize = 1024;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub async fn accept(listener: TcpListener, http: Rc<HttpServer>, shared: Rc<Shared>) {
    let counts = Rc::new(RefCell::new(Counts::default()));
    loop {
        let (tcp, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a client: check the limit on open files");
                sleep(ACCEPT_RETRY).await;
                continue;
            }
        };
        let (accepted_at, guard) = (now(), CountGuard::new(&counts, peer.ip()));
        if counts.borrow().total > http.settings.max_connections.saturating_add(SPARE_CONNECTIONS) {
            note_refusal("full");
            continue;
        }
        let limit = http.max_connections_per_address.filter(|_| !guard.address.is_loopback());
        let crowded = limit.is_some_and(|limit| counts.borrow().by_address[&guard.address] > limit);
        let (http, shared) = (http.clone(), shared.clone());
        spawn_local(async move {
            // The boxes free what a handshake needs as soon as it is over.
            let opening = Box::pin(async {
                http.open(tcp, crowded).await.map(|stream| shared.adopt(stream, accepted_at))
            });
            if let Some(serving) = opening.await {
                serving.await;
            }
            drop(guard);
        });
    }
}

#[derive(Default)]
struct Counts {
    total: usize,
    by_address: BTreeMap<IpAddr, usize>,
}

/// Counts a connection for as long as it lives.
struct CountGuard {
    counts: Rc<RefCell<Counts>>,
    address: IpAddr,
}

impl CountGuard {
    fn new(counts: &Rc<RefCell<Counts>>, address: IpAddr) -> Self {
        let address = match address.to_canonical() {
            // One host has a whole /64.
            IpAddr::V6(v6) if !v6.is_loopback() => IpAddr::V6((v6.to_bits() >> 64 << 64).into()),
            address => address,
        };
        let Counts { total, by_address } = &mut *counts.borrow_mut();
        *total += 1;
        *by_address.entry(address).or_default() += 1;
        Self { counts: counts.clone(), address }
    }
}

impl Drop for CountGuard {
    fn drop(&mut self) {
        let mut counts = self.counts.borrow_mut();
        counts.total -= 1;
        if let Some(count @ 2..) = counts.by_address.remove(&self.address) {
            counts.by_address.insert(self.address, count - 1);
        }
    }
}
