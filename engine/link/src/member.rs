//! A zone node's or gateway's end of all its streams.

use std::{
    convert::Infallible,
    sync::{Arc, PoisonError, RwLock},
    time::Duration,
};

use gamegrid_contract::{
    control::{Build, Directive, Report},
    decode,
    layout::MemberId,
    peer::Parcel,
};
use tokio::{net::TcpListener, sync::watch};
use tokio_util::sync::CancellationToken;

use crate::{
    Registry, Security,
    handshake::{Credentials, Introduction},
    lane::count_dropped,
    now,
    queue::Assembler,
    routes::Routes,
    stream::{self, Backoff, Failure, Receiver, Sender, Stream},
};

pub struct MemberConfig {
    pub id: MemberId,
    pub registry: Registry,
    pub security: Security,
    /// Takes parcels from other members.
    pub listener: TcpListener,
    /// The `host:port` at which others reach `listener`.
    pub advertise: String,
    /// `None` for a gateway.
    pub build: Option<Build>,
}

/// Follows the leading coordinator, and routes parcels by its latest directive.
///
/// Routes and open streams stay as they are while there is no leader.
#[derive(Clone)]
pub struct Member(Arc<Shared>);

impl Member {
    /// Runs until `stop`. `deliver` gets each parcel for this member, and must not block.
    pub fn join(
        config: MemberConfig,
        deliver: Arc<dyn Fn(Parcel) + Send + Sync>,
        stop: CancellationToken,
    ) -> Self {
        let MemberConfig { id, registry, security, listener, advertise, build } = config;
        registry.enlist(id, &advertise, &stop);
        let introduction = Introduction { member: Some(id), build };
        let shared = Arc::new(Shared {
            id,
            address: advertise,
            credentials: Arc::new(Credentials { security: security.clone(), introduction }),
            deliver,
            routes: RwLock::default(),
            report: watch::Sender::new(None),
            directive: watch::Sender::new(None),
            refusal: watch::Sender::new(None),
            stop: stop.clone(),
        });
        tokio::spawn(stop.clone().run_until_cancelled_owned(shared.clone().follow(registry)));
        let member = Self(shared.clone());
        stream::serve(listener, &security, stop, move |stream, from| {
            shared.clone().attend(stream, from)
        });
        member
    }

    pub fn id(&self) -> MemberId {
        self.0.id
    }

    pub fn address(&self) -> &str {
        &self.0.address
    }

    /// Sends a heartbeat to the leader, in place of any that has not gone out. It never blocks.
    pub fn report(&self, report: Report) {
        self.0.report.send_replace(Some(Arc::new(report)));
    }

    /// Queues a parcel, from any thread. One for this member is delivered before this returns.
    pub fn send(&self, parcel: Parcel) {
        self.send_all([parcel]);
    }

    /// Like [`send`](Self::send), but the parcels for one member travel in one message.
    pub fn send_all(&self, parcels: impl IntoIterator<Item = Parcel>) {
        let mut peers = Vec::new();
        for parcel in parcels {
            let routes = self.0.routes.read().unwrap_or_else(PoisonError::into_inner);
            let to = routes.destination(&parcel);
            let peer = to.and_then(|to| routes.peer(to));
            drop(routes);
            match peer {
                Some(peer) => {
                    peer.push(&parcel);
                    peers.push(peer);
                }
                None if to == Some(self.0.id) => (self.0.deliver)(parcel),
                None => count_dropped("no_route", 1),
            }
        }
        peers.iter().for_each(|peer| peer.wake());
    }

    /// The latest directive. Its routes are in force by the time that it shows here.
    pub fn directives(&self) -> watch::Receiver<Option<Arc<Directive>>> {
        self.0.directive.subscribe()
    }

    /// Resolves, with the reason, if the leader refuses this member. It then stops trying.
    pub async fn refused(&self) -> String {
        let mut refusal = self.0.refusal.subscribe();
        let reason = refusal.wait_for(Option::is_some).await.map(|reason| reason.clone());
        reason.ok().flatten().expect("this member holds the sender")
    }
}

/// An orderly change of leader takes less than this, and needs no warning.
const QUIET: Duration = Duration::from_millis(500);

struct Shared {
    id: MemberId,
    address: String,
    credentials: Arc<Credentials>,
    deliver: Arc<dyn Fn(Parcel) + Send + Sync>,
    routes: RwLock<Routes>,
    report: watch::Sender<Option<Arc<Report>>>,
    directive: watch::Sender<Option<Arc<Directive>>>,
    refusal: watch::Sender<Option<String>>,
    stop: CancellationToken,
}

impl Shared {
    async fn follow(self: Arc<Self>, registry: Registry) {
        let mut leader = registry.leader_after(None).await;
        loop {
            tokio::select! {
                next = registry.leader_after(Some(&leader)) => leader = next,
                reason = self.serve_leader(&leader) => {
                    let reason = format!("refused by the coordinator at {leader}: {reason}");
                    self.refusal.send_replace(Some(reason));
                    return;
                }
            }
        }
    }

    /// Keeps a stream open to the coordinator at `address`. It returns only a refusal.
    async fn serve_leader(&self, address: &str) -> String {
        let mut backoff = Backoff::new();
        loop {
            let cause = match self.credentials.dial(address, None).await {
                Ok(mut stream) => {
                    backoff = Backoff::new();
                    tracing::debug!("joined the coordinator at {address}");
                    tokio::select! {
                        Err(cause) = self.write_reports(&stream.sender) => cause,
                        Err(cause) = self.read_directives(&mut stream.receiver) => cause,
                    }
                }
                Err(Failure::Refused(reason)) => return reason,
                Err(cause) => cause,
            };
            if backoff.is_worth_logging(QUIET) && !self.stop.is_cancelled() {
                tracing::warn!("cannot reach the coordinator at {address}: {cause}");
            }
            backoff.pause().await;
        }
    }

    async fn write_reports(&self, sender: &Sender) -> Result<Infallible, Failure> {
        let mut reports = self.report.subscribe();
        loop {
            let latest = reports.borrow_and_update().clone();
            if let Some(report) = latest {
                sender.send_message(&*report).await?;
            }
            reports.changed().await.map_err(Failure::broken)?;
        }
    }

    async fn read_directives(&self, receiver: &mut Receiver) -> Result<Infallible, Failure> {
        loop {
            let directive: Directive = receiver.next_message().await?;
            let last = self.directive.borrow().as_ref().map(|last| last.serial);
            if last.is_none_or(|last| last < directive.serial) {
                let mut routes = self.routes.write().unwrap_or_else(PoisonError::into_inner);
                routes.update(now(), &directive, &self.credentials, &self.stop);
                self.directive.send_replace(Some(Arc::new(directive)));
            }
        }
    }

    async fn attend(self: Arc<Self>, mut stream: Stream, from: String) {
        if self.credentials.admit(&mut stream, &from).await.is_some() {
            let Err(cause) = self.read_parcels(&mut stream.receiver).await;
            tracing::debug!("the stream from the member at {from} ended: {cause}");
        }
    }

    async fn read_parcels(&self, receiver: &mut Receiver) -> Result<Infallible, Failure> {
        let mut assembler = Assembler::default();
        loop {
            for bytes in assembler.add(receiver.next_batch().await?).map_err(Failure::broken)? {
                (self.deliver)(decode(&bytes).map_err(Failure::broken)?);
            }
        }
    }
}
