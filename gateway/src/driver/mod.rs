//! Runs a [`Gateway`] with sockets, the cluster's link and the store.
//!
//! The machine and all of its sockets live on one thread. So a tick's writes go straight into the
//! sockets, with no lock, queue or wake-up for each client. More cores take more gateways.

mod accept;
mod event_loop;
mod http;
mod metrics;
mod page;

mod sockets;
mod store_calls;
mod transport;

use std::{
    io,
    sync::{Arc, atomic::AtomicBool},
};

use gamegrid_contract::peer::Parcel;
use gamegrid_link::{Member, MemberConfig, Refusal};
use gamegrid_store::GatewayStore;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio::{
    net::TcpListener,
    runtime::{Builder, Handle},
    sync::{mpsc, oneshot},
    task::LocalSet,
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

pub use self::page::Page;
use self::{event_loop::EventLoop, http::HttpServer};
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
    pub tls: Option<Tls>,
    /// The origins, such as `https://play.example.com`, whose pages may connect. With none, all may.
    /// A client that is no page sends no origin, and is always let in.
    pub allowed_origins: Vec<String>,
    /// Loopback is exempt. Leave it unset behind a proxy, where all clients have one address.
    pub max_connections_per_address: Option<usize>,
    /// Kept equal to whether it can take logins.
    pub ready: Arc<AtomicBool>,
    /// Drains the gateway, and then [`run`] returns.
    pub stop: CancellationToken,
}

/// The certificate for `wss://` and `https://`.
#[derive(Clone)]
pub struct Tls(TlsAcceptor);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the gateway cannot start: {0}")]
    Start(#[from] io::Error),
    #[error("the gateway's TLS certificate or key cannot be used: {0}")]
    Tls(String),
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
            ready: Arc::default(),
            stop,
        }
    }
}

impl Tls {
    pub fn from_pem(certificate_chain: &[u8], private_key: &[u8]) -> Result<Self, Error> {
        let unusable = |error: &dyn std::error::Error| Error::Tls(error.to_string());
        let chain = CertificateDer::pem_slice_iter(certificate_chain).collect::<Result<_, _>>();
        let key = PrivateKeyDer::from_pem_slice(private_key).map_err(|error| unusable(&error))?;
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but needs only a C compiler"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| unusable(&error))?
            .with_no_client_auth()
            .with_single_cert(chain.map_err(|error| unusable(&error))?, key)
            .map_err(|error| unusable(&error))?;
        Ok(Self(Arc::new(config).into()))
    }
}

/// Serves clients until `config.stop` is cancelled and they have been sent away.
pub async fn run(mut config: Config) -> Result<(), Error> {
    config.settings.bookmark_key = config.member.security.derive_key("bookmarks");
    let listener = config.listener.into_std()?;
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|error| io::Error::other(error.to_string()))?;
    let (feed_sender, feeds) = mpsc::channel(MAX_QUEUED_FEEDS);
    let deliver = Arc::new(move |parcel| {
        if let Parcel::Feed { feed, .. } = parcel {
            let _ = feed_sender.try_send(feed);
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
        tls: config.tls.map(|tls| tls.0),
        page: config.page,
        allowed_origins: config.allowed_origins,
        max_connections_per_address: config.max_connections_per_address,
        settings: config.settings.clone(),
        ready: config.ready.clone(),
    };
    let (id, settings) = (member.id(), config.settings);
    let event_loop = EventLoop {
        name: config.name,
        member,
        feeds,
        store: config.store,
        blocking: Handle::current(),
        ready: config.ready,
        stop,
    };
    let (finish, finished) = oneshot::channel();
    std::thread::Builder::new().name("gateway".into()).spawn(move || {
        let serve = || {
            let gateway = Gateway::new(id, settings, seed);
            let runtime = Builder::new_current_thread().enable_all().build()?;
            LocalSet::new().block_on(&runtime, async {
                event_loop.run(gateway, TcpListener::from_std(listener)?, http).await
            })
        };
        let _ = finish.send(serve());
    })?;
    finished.await.map_err(|_| Error::Panicked)?
}
