//! Election and discovery.
//!
//! Winning an election fences nothing: the store's term does that. The registry only keeps
//! coordinators from taking turns needlessly, and tells members where to connect.

mod board;
#[cfg(feature = "etcd")]
mod election;
#[cfg(feature = "etcd")]
mod etcd;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

#[cfg(feature = "etcd")]
pub use etcd::EtcdConfig;
use gamegrid_contract::{epoch::WorldId, layout::MemberId};
use tokio::{sync::watch, task::JoinHandle};
use tokio_util::sync::CancellationToken;

/// Where coordinators are elected and found.
#[derive(Clone)]
pub struct Registry {
    seat: watch::Sender<Seat>,
    /// The cluster's id as last read, or the one that this process would give it.
    cluster: Arc<AtomicU64>,
    backend: Backend,
}

/// The standing of the elected coordinator. Dropping it resigns in the background.
pub struct Leadership {
    lost: CancellationToken,
    resigned: CancellationToken,
    layout: watch::Sender<Option<Arc<str>>>,
    holder: JoinHandle<()>,
}

impl Registry {
    /// A registry that only its clones share.
    pub fn memory() -> Self {
        Self {
            seat: watch::Sender::new(Seat::Vacant),
            cluster: Arc::new(crate::random_id().into()),
            backend: Backend::Memory(board::Board::default()),
        }
    }

    /// A registry in etcd, which need not be up yet. Call it inside a tokio runtime.
    #[cfg(feature = "etcd")]
    pub fn etcd(config: EtcdConfig) -> Result<Self, crate::ConfigError> {
        let etcd = Arc::new(etcd::Etcd::new(config)?);
        let seat = watch::Sender::new(Seat::Unknown);
        let stop = CancellationToken::new();
        let observer = election::observe(etcd.clone(), seat.clone());
        tokio::spawn(stop.clone().run_until_cancelled_owned(observer));
        let backend = Backend::Etcd { etcd, _observer: Arc::new(stop.drop_guard()) };
        Ok(Self { seat, cluster: Arc::new(crate::random_id().into()), backend })
    }

    /// The same for all who share this registry, and for nobody else. `None` while etcd is away.
    /// If etcd has lost it, a process that knew it puts it back.
    pub async fn cluster(&self) -> Option<u64> {
        #[cfg(feature = "etcd")]
        if let Backend::Etcd { etcd, .. } = &self.backend {
            self.cluster.store(etcd.cluster(self.cluster.load(Relaxed)).await?, Relaxed);
        }
        Some(self.cluster.load(Relaxed))
    }

    /// Whether it is known that nobody leads.
    pub fn is_vacant(&self) -> bool {
        *self.seat.borrow() == Seat::Vacant
    }

    /// The world and the address of each member that a leader has accepted. `None` while etcd is away.
    pub async fn claims(&self) -> Option<Vec<(WorldId, String)>> {
        let parse = |text: &String| {
            let (world, address) = text.split_once(' ')?;
            Some((WorldId(u64::from_str_radix(world, 16).ok()?), address.to_owned()))
        };
        Some(self.notices("worlds/").await?.iter().filter_map(parse).collect())
    }

    /// Resolves when the coordinator that members reach at `address` is elected.
    pub async fn campaign(&self, address: &str) -> Leadership {
        let (lost, resigned) = (CancellationToken::new(), CancellationToken::new());
        let layout = watch::Sender::new(None);
        let holder = match &self.backend {
            Backend::Memory(_) => {
                while !self.take_seat(address) {
                    let _ = self.seat.subscribe().wait_for(|seat| *seat == Seat::Vacant).await;
                }
                let (seat, resigned) = (self.seat.clone(), resigned.clone());
                tokio::spawn(async move {
                    resigned.cancelled().await;
                    seat.send_replace(Seat::Vacant);
                })
            }
            #[cfg(feature = "etcd")]
            Backend::Etcd { etcd, .. } => {
                let mut candidate = election::Candidate::new(etcd.clone(), address);
                candidate.win(self.seat.subscribe()).await;
                tokio::spawn(candidate.hold(layout.subscribe(), lost.clone(), resigned.clone()))
            }
        };
        Leadership { lost, resigned, layout, holder }
    }

    /// Waits for a leader whose address is not `known`.
    pub(crate) async fn leader_after(&self, known: Option<&str>) -> String {
        let mut seat = self.seat.subscribe();
        loop {
            if let Seat::Held(address) = &*seat.borrow_and_update()
                && known != Some(address)
            {
                return address.clone();
            }
            seat.changed().await.expect("this registry holds the sender");
        }
    }

    /// Lists a member for operators and their tools, until `stop`.
    pub(crate) fn enlist(&self, member: MemberId, address: &str, stop: &CancellationToken) {
        self.post(&format!("members/{:016x}", member.0), address.to_owned(), stop);
    }

    /// Says that the registry is in use for this world, until `stop`.
    pub(crate) fn claim(
        &self,
        member: MemberId,
        address: &str,
        world: WorldId,
        stop: &CancellationToken,
    ) {
        self.post(&format!("worlds/{:016x}", member.0), format!("{world} {address}"), stop);
    }

    fn take_seat(&self, address: &str) -> bool {
        self.seat.send_if_modified(|seat| {
            let is_vacant = *seat == Seat::Vacant;
            if is_vacant {
                *seat = Seat::Held(address.to_owned());
            }
            is_vacant
        })
    }
}

impl Leadership {
    /// Resolves when another coordinator is known to lead, and never merely because etcd is away.
    pub async fn lost(&mut self) {
        self.lost.cancelled().await;
    }

    /// Writes the layout to etcd in the background, for operators and their tools.
    pub fn publish_layout(&self, json: String) {
        self.layout.send_if_modified(|layout| {
            let is_news = layout.as_deref() != Some(&json);
            *layout = Some(json.into());
            is_news
        });
    }

    /// Frees the seat at once, so that a standby need not wait for a lease to expire.
    pub async fn resign(mut self) {
        self.resigned.cancel();
        let _ = (&mut self.holder).await;
    }
}

impl Drop for Leadership {
    fn drop(&mut self) {
        self.resigned.cancel();
    }
}

/// What this process last learned of the leader's seat.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Seat {
    /// etcd is away, or has only just come back without a leader.
    #[cfg(feature = "etcd")]
    Unknown,
    Vacant,
    /// By the coordinator at this address.
    Held(String),
}

#[derive(Clone)]
enum Backend {
    Memory(board::Board),
    #[cfg(feature = "etcd")]
    Etcd {
        etcd: Arc<etcd::Etcd>,
        _observer: Arc<tokio_util::sync::DropGuard>,
    },
}
