//! Runs a [`Gateway`] with sockets, the cluster's link and the store.
//!
//! A machine and all of its sockets live on one thread. So a tick's writes go straight into the
//! sockets, with no lock, queue or wake-up for each client. More cores take more machines. TLS
//! handshakes and HTTP run on the caller's runtime, where they hold up no round.

mod accept;
mod addresses;
mod event_loop;
mod http;
mod keys;
mod metrics;
mod naps;
mod page;
mod process;
mod sockets;
mod store_calls;
mod threads;
mod transport;
#[cfg(feature = "webtransport")]
mod webtransport;

use std::{
    io,
    net::UdpSocket,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use gamegrid_link::{Certificates, Member, MemberConfig, Refusal};
use gamegrid_store::GatewayStore;
use hyper::Uri;
use ipnet::IpNet;
use tokio::{net::TcpListener, runtime::Handle, sync::mpsc, time::interval};
use tokio_util::sync::CancellationToken;

pub use self::page::Page;
use self::{
    addresses::Addresses, http::HttpServer, metrics::Metrics, process::Process, threads::Threads,
};
use crate::Settings;

pub struct Config {
    /// Takes the clients.
    pub listener: TcpListener,
    /// What operators call this gateway.
    pub name: String,
    /// Where clients reach this very gateway. With it, each of its threads gets a region.
    pub public_url: Option<Uri>,
    /// The most threads that hold clients.
    pub threads: usize,
    /// A thread with so many has enough to do, however idle their players are now.
    pub connections_per_thread: usize,
    /// Takes WebTransport, which needs the feature `webtransport`.
    pub udp: Option<UdpSocket>,
    /// Where clients reach `udp`, if not at the host of their WebSocket.
    pub udp_url: Option<Uri>,
    pub member: MemberConfig,
    pub store: Arc<dyn GatewayStore>,
    pub settings: Settings,
    /// Served to plain GETs on `listener`.
    pub page: Page,
    /// For `wss://` and `https://`.
    pub tls: Option<Certificates>,
    /// The origins, such as `https://play.example.com`, whose pages may connect. With none, all may.
    /// A client that is no page sends no origin, and is always let in.
    pub allowed_origins: Vec<String>,
    /// Connections straight from loopback or from a trusted proxy are exempt.
    pub max_connections_per_address: Option<usize>,
    /// They name their clients, by `X-Forwarded-For` or the PROXY protocol.
    pub trusted_proxies: Vec<IpNet>,
    /// Kept equal to whether it can take logins.
    pub ready: Arc<AtomicBool>,
    /// Drains the gateway, and then [`run`] returns.
    pub stop: CancellationToken,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the gateway cannot start: {0}")]
    Start(#[from] io::Error),
    #[error("the coordinator refused this gateway: {0}")]
    Refused(Refusal),
    #[error("the gateway cannot use the store: {0}")]
    Store(String),
    #[error("a thread of the gateway panicked")]
    Panicked,
}

/// How often a gateway with regions considers another thread, which takes clients from the others.
const GROWTH_INTERVAL: Duration = Duration::from_secs(1);

impl Config {
    /// A gateway with default settings, no page and no TLS.
    pub fn new(
        listener: TcpListener,
        member: MemberConfig,
        store: Arc<dyn GatewayStore>,
        stop: CancellationToken,
    ) -> Self {
        Self {
            listener,
            name: "gateway".into(),
            public_url: None,
            threads: 1,
            connections_per_thread: 1_000,
            udp: None,
            udp_url: None,
            member,
            store,
            settings: Settings::default(),
            page: Page::default(),
            tls: None,
            allowed_origins: Vec::new(),
            max_connections_per_address: None,
            trusted_proxies: Vec::new(),
            ready: Arc::default(),
            stop,
        }
    }
}

/// Serves clients until `config.stop` is cancelled and they have been sent away.
pub async fn run(mut config: Config) -> Result<(), Error> {
    config.settings.bookmark_key = config.member.security.derive_key("bookmarks");
    let threads = Arc::new(Threads::new(config.threads.max(1), config.connections_per_thread));
    let recipients = threads.clone();
    let deliver = Arc::new(move |parcel| recipients.deliver(parcel));
    // The link outlives `stop`, as the last inputs and logouts of a drain still need it.
    let link_stop = CancellationToken::new();
    let _leave = link_stop.clone().drop_guard();
    let store = config.store.clone();
    let read_store = Arc::new(move || store.reading().ok());
    let member = Member::join(config.member, read_store, deliver, link_stop.clone());
    let stop = config.stop.child_token();
    let _drain_if_dropped = stop.clone().drop_guard();
    let http = Arc::new(HttpServer {
        tls: config.tls,
        page: config.page,
        public_path: config.public_url.as_ref().map(|url| url.path().into()),
        allowed_origins: config.allowed_origins,
        addresses: Addresses::new(config.trusted_proxies, config.max_connections_per_address),
        places: HttpServer::places(&config.settings),
        settings: config.settings.clone(),
        ready: config.ready.clone(),
    });
    let (endings, mut started) = mpsc::unbounded_channel();
    let process = Arc::new(Process {
        name: config.name,
        public_url: config.public_url.as_ref().map(Uri::to_string),
        datagram_offer: Default::default(),
        member: member.clone(),
        store: config.store,
        settings: config.settings,
        threads,
        endings,
        runtime: Handle::current(),
        metrics: Metrics::new(),
        ready: config.ready,
        stop: stop.clone(),
        ended: link_stop,
    });
    #[cfg(feature = "webtransport")]
    if let Some(udp) = config.udp {
        webtransport::listen(udp, config.udp_url, http.clone(), process.clone())?;
    }
    process.grow()?;
    let accepting = accept::accept(config.listener, http, process.clone());
    tokio::spawn(stop.run_until_cancelled_owned(accepting));
    let (mut running, mut growth) = (FuturesUnordered::new(), interval(GROWTH_INTERVAL));
    while !(running.is_empty() && started.is_empty()) {
        tokio::select! {
            Some(ending) = started.recv() => running.push(ending),
            Some(ended) = running.next() => ended.map_err(|_| Error::Panicked)??,
            reason = member.refused() => return Err(Error::Refused(reason)),
            _ = growth.tick(), if config.public_url.is_some() => drop(process.grow()),
        }
    }
    member.leave().await;
    Ok(())
}
