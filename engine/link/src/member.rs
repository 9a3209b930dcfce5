//! A zone node's or gateway's end of all its streams.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard},
    time::Duration,
};

use gamegrid_contract::{
    control::{Build, Directive, Report},
    decode,
    epoch::{Marks, Reading, Witness},
    layout::{MemberId, ZoneId},
    peer::Parcel,
};
use tokio::{
    net::TcpListener,
    sync::watch,
    task::spawn_blocking,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    EditionReader, Membership, READING_MICROS, Registry, Security, Verdict,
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
    /// The build that its leader and its peers must have, if any.
    pub build: Option<Build>,
}

/// Why a member has given up on its leader. Each completes "this member was".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The build, the protocol or the cluster secret differs.
    #[error("{0}")]
    Handshake(String),
    /// The leader uses another store.
    #[error("{0}")]
    Store(String),
}

/// Follows the leading coordinator, and routes parcels by its latest directive.
///
/// Routes and open streams stay as they are while there is no leader.
#[derive(Clone)]
pub struct Member(Arc<Shared>);

impl Member {
    /// Runs until `stop`. `deliver` gets each parcel for this member, and must not block.
    /// `read_store` may block, and gives `None` while the store is away.
    pub fn join(
        config: MemberConfig,
        read_store: Arc<dyn Fn() -> Option<Reading> + Send + Sync>,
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
            registry,
            membership: Mutex::default(),
            routes: RwLock::default(),
            report: watch::Sender::new(None),
            directive: watch::Sender::new(None),
            refusal: watch::Sender::new(None),
            leaving: CancellationToken::new(),
            has_left: CancellationToken::new(),
            stop: stop.clone(),
        });
        tokio::spawn(stop.clone().run_until_cancelled_owned(shared.clone().follow()));
        tokio::spawn(stop.clone().run_until_cancelled_owned(shared.clone().watch(read_store)));
        let member = Self(shared.clone());
        stream::serve(listener, &security, Default::default(), stop, move |stream, from| {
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
    /// The member's [`Witness`] goes with it.
    pub fn report(&self, report: Report) {
        self.0.report.send_replace(Some(Arc::new(report)));
    }

    /// Ends the stream to the leader once that has read the latest report. A member that just
    /// stopped could be taken for lost, although it had said that it drains.
    pub async fn leave(&self) {
        self.0.leaving.cancel();
        let _ = timeout(QUIET, self.0.has_left.cancelled()).await;
    }

    /// Notes what the store held after some logins, so that their loss would be noticed.
    pub fn note_marks(&self, marks: Marks) {
        self.0.membership().handle_marks(marks);
    }

    /// Notes an append that the store has answered, so that its loss would be noticed.
    pub fn note_sealed(&self, zone: ZoneId, incarnation: u64, sealed: u64) {
        self.0.membership().handle_sealed(zone, incarnation, sealed);
    }

    /// Queues a parcel, from any thread. One for this member is delivered before this returns.
    pub fn send(&self, parcel: Parcel) {
        self.send_all([parcel]);
    }

    /// Like [`send`](Self::send), but the parcels for one member travel in one message.
    pub fn send_all(&self, parcels: impl IntoIterator<Item = Parcel>) {
        self.send_as(u64::MAX, parcels);
    }

    /// The same for a zone. If its incarnation is of an earlier epoch, nothing is sent.
    pub fn send_as(&self, incarnation: u64, parcels: impl IntoIterator<Item = Parcel>) {
        let routes = self.0.routes();
        if incarnation < routes.epoch {
            return;
        }
        let mut peers = Vec::new();
        for parcel in parcels {
            let to = routes.destination(&parcel);
            match to.and_then(|to| routes.peer(to)) {
                Some(peer) => {
                    peer.push(routes.epoch, &parcel);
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
    pub async fn refused(&self) -> Refusal {
        let mut refusal = self.0.refusal.subscribe();
        let reason = refusal.wait_for(Option::is_some).await.map(|reason| reason.clone());
        reason.ok().flatten().expect("this member holds the sender")
    }
}

/// An orderly change of leader takes less than this, and needs no warning.
const QUIET: Duration = Duration::from_millis(500);
/// Longer than an election takes.
const LEADERLESS: Duration = Duration::from_secs(10);
/// The time between readings of the store while the member waits to be accepted.
const EAGER_READING: Duration = Duration::from_millis(50);

struct Shared {
    id: MemberId,
    address: String,
    credentials: Arc<Credentials>,
    deliver: Arc<dyn Fn(Parcel) + Send + Sync>,
    registry: Registry,
    membership: Mutex<Membership>,
    routes: RwLock<Routes>,
    report: watch::Sender<Option<Arc<Report>>>,
    directive: watch::Sender<Option<Arc<Directive>>>,
    refusal: watch::Sender<Option<Refusal>>,
    leaving: CancellationToken,
    /// It has stopped following leaders.
    has_left: CancellationToken,
    stop: CancellationToken,
}

impl Shared {
    async fn follow(self: Arc<Self>) {
        let _has_left = self.has_left.clone().drop_guard();
        if timeout(LEADERLESS, self.registry.leader_after(None)).await.is_err() {
            tracing::warn!("waiting for a coordinator: none leads under this etcd prefix");
        }
        let mut leader = self.registry.leader_after(None).await;
        loop {
            tokio::select! {
                next = self.registry.leader_after(Some(&leader)) => leader = next,
                refusal = self.serve_leader(&leader) => {
                    self.refusal.send_replace(refusal);
                    return;
                }
            }
        }
    }

    async fn watch(self: Arc<Self>, read_store: Arc<dyn Fn() -> Option<Reading> + Send + Sync>) {
        loop {
            let read_store = read_store.clone();
            let reading = spawn_blocking(move || read_store()).await.ok().flatten();
            if let Some(news) = reading.and_then(|it| self.membership().handle_reading(now(), it)) {
                tracing::warn!("{news}");
            }
            let is_eager = reading.is_some() && !self.membership().is_accepted();
            sleep(if is_eager { EAGER_READING } else { Duration::from_micros(READING_MICROS) })
                .await;
        }
    }

    /// Keeps a stream open to the coordinator at `address`. It returns a refusal, or has left.
    async fn serve_leader(&self, address: &str) -> Option<Refusal> {
        let refused = |reason| format!("refused by the coordinator at {address}: {reason}");
        let mut backoff = Backoff::new();
        loop {
            let cause = match self.credentials.dial(address, None).await {
                Ok(Stream { sender, mut receiver }) => {
                    backoff = Backoff::new();
                    tracing::debug!("joined the coordinator at {address}");
                    tokio::select! {
                        Err(cause) = self.write_reports(sender) => cause,
                        ended = self.read_directives(&mut receiver) => match ended {
                            Ok(reason) => return Some(Refusal::Store(refused(reason))),
                            Err(cause) => cause,
                        },
                    }
                }
                Err(Failure::Refused(reason)) => return Some(Refusal::Handshake(refused(reason))),
                Err(cause) => cause,
            };
            if self.leaving.is_cancelled() {
                return None;
            } else if backoff.is_worth_logging(QUIET) && !self.stop.is_cancelled() {
                tracing::warn!("cannot reach the coordinator at {address}: {cause}");
            }
            backoff.pause().await;
        }
    }

    async fn write_reports(&self, sender: Sender) -> Result<Infallible, Failure> {
        let mut reports = self.report.subscribe();
        loop {
            let (is_last, latest) =
                (self.leaving.is_cancelled(), reports.borrow_and_update().clone());
            if let Some(report) = latest {
                sender.send_message(&(&*report, self.witness().await)).await?;
            }
            if is_last {
                // The leader reads to the end, and then closes its side.
                drop(sender);
                return std::future::pending().await;
            }
            self.leaving.run_until_cancelled(reports.changed()).await;
        }
    }

    /// Waits for the first reading of the store.
    async fn witness(&self) -> Witness {
        loop {
            if let Some(witness) = self.membership().witness() {
                return witness;
            }
            sleep(EAGER_READING).await;
        }
    }

    /// Returns why this member is a stranger to the leader, if that turns out.
    async fn read_directives(&self, receiver: &mut Receiver) -> Result<String, Failure> {
        self.witness().await;
        let mut editions = EditionReader::default();
        loop {
            let directive =
                editions.read(receiver.next_message().await?).map_err(Failure::Broken)?;
            let verdict = self.membership().handle_directive(now(), &directive);
            match verdict {
                Verdict::Obey(news) => {
                    if let Some(news) = news {
                        tracing::warn!("{news}");
                    }
                    self.obey(directive);
                }
                Verdict::Ignore => {}
                Verdict::Stranger(reason) => return Ok(reason),
            }
        }
    }

    fn obey(&self, directive: Directive) {
        if self.directive.borrow().is_none() {
            self.registry.claim(self.id, &self.address, directive.epoch.store.world, &self.stop);
        }
        let mut routes = self.routes.write().unwrap_or_else(PoisonError::into_inner);
        routes.update(now(), &directive, &self.credentials, &self.stop);
        self.directive.send_replace(Some(Arc::new(directive)));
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
                let (epoch, parcel): (u64, Parcel) = decode(&bytes).map_err(Failure::broken)?;
                // Under the lock, so that no zone of a later epoch can start in between.
                let routes = self.routes();
                if epoch == routes.epoch {
                    (self.deliver)(parcel);
                }
            }
        }
    }

    fn routes(&self) -> RwLockReadGuard<'_, Routes> {
        self.routes.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn membership(&self) -> MutexGuard<'_, Membership> {
        self.membership.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
