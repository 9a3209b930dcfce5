//! Runs a [`Gateway`] with sockets, the cluster's link and the store.
//!
//! The machine and all of its sockets live on one thread. So a tick's writes go straight into the
//! sockets, with no lock, queue or wake-up for each client. More cores take more gateways.

mod accept;
mod addresses;
mod event_loop;
mod http;
mod keys;
mod metrics;
mod naps;
mod page;
mod sockets;
mod store_calls;
mod transport;

use std::{
    io,
    sync::{Arc, OnceLock, atomic::AtomicBool},
    thread::Thread,
};

use gamegrid_contract::peer::Parcel;
use gamegrid_link::{Certificates, Member, MemberConfig, Refusal};
use gamegrid_store::GatewayStore;
use ipnet::IpNet;
use tokio::{
    net::TcpListener,
    runtime::{Builder, Handle},
    sync::{mpsc, oneshot},
    task::LocalSet,
};
use tokio_util::sync::CancellationToken;

pub use self::page::Page;
use self::{addresses::Addresses, event_loop::EventLoop, http::HttpServer};
use crate::{Gateway, Settings};

pub struct Config {
    /// Takes the clients.
    pub listener: TcpListener,
    /// What operators call this gateway.
    pub name: String,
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
    #[error("the gateway's thread panicked")]
    Panicked,
}

/// Feeds that wait for the gateway's thread. Beyond it they are dropped, and streams start anew.
const MAX_QUEUED_FEEDS: usize = 4096;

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
    let listener = config.listener.into_std()?;
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|error| io::Error::other(error.to_string()))?;
    let (feed_sender, feeds) = mpsc::channel(MAX_QUEUED_FEEDS);
    let thread = Arc::new(OnceLock::<Thread>::new());
    let napper = thread.clone();
    let deliver = Arc::new(move |parcel| {
        if let Parcel::Feed { feed, .. } = parcel {
            let _ = feed_sender.try_send(feed);
            napper.get().inspect(|thread| thread.unpark());
        }
    });
    // The link outlives `stop`, as the last inputs and logouts of a drain still need it.
    let link_stop = CancellationToken::new();
    let _leave = link_stop.clone().drop_guard();
    let store = config.store.clone();
    let read_store = Arc::new(move || store.reading().ok());
    let member = Member::join(config.member, read_store, deliver, link_stop);
    let stop = config.stop.child_token();
    let _drain_if_dropped = stop.clone().drop_guard();
    let http = HttpServer {
        tls: config.tls,
        page: config.page,
        allowed_origins: config.allowed_origins,
        addresses: Addresses::new(config.trusted_proxies, config.max_connections_per_address),
        settings: config.settings.clone(),
        ready: config.ready.clone(),
    };
    let (id, settings) = (member.id(), config.settings);
    let event_loop = EventLoop {
        name: config.name,
        member: member.clone(),
        feeds,
        store: config.store,
        blocking: Handle::current(),
        ready: config.ready,
        stop,
    };
    let (finish, finished) = oneshot::channel();
    std::thread::Builder::new().name("gateway".into()).spawn(move || {
        thread.get_or_init(std::thread::current);
        let serve = || {
            let gateway = Gateway::new(id, settings, seed);
            let runtime = Builder::new_current_thread().enable_all().build()?;
            LocalSet::new().block_on(&runtime, async {
                event_loop.run(gateway, TcpListener::from_std(listener)?, http).await
            })
        };
        let _ = finish.send(serve());
    })?;
    finished.await.map_err(|_| Error::Panicked)??;
    member.leave().await;
    Ok(())
}
