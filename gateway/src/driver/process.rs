//! What the threads of a gateway have in common, and its reports to the leader.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use gamegrid_contract::{
    control::{Report, RoleReport},
    layout::GatewayId,
    region::HomeReport,
};
use gamegrid_link::Member;
use gamegrid_store::GatewayStore;
use tokio::{
    runtime::{Builder, Handle},
    sync::{mpsc, oneshot, watch},
    task::LocalSet,
};
use tokio_util::sync::CancellationToken;

use super::{
    Error,
    event_loop::EventLoop,
    metrics::Metrics,
    threads::{Adoption, Inlet, Standing, Threads},
};
use crate::{DatagramOffer, Gateway, Settings};

pub struct Process {
    pub name: String,
    pub public_url: Option<String>,
    pub datagram_offer: watch::Sender<Option<DatagramOffer>>,
    pub member: Member,
    pub store: Arc<dyn GatewayStore>,
    pub settings: Settings,
    pub threads: Arc<Threads>,
    /// Gets, for each thread that starts, what will tell how it has ended.
    pub endings: mpsc::UnboundedSender<oneshot::Receiver<Result<(), Error>>>,
    /// Makes the store's calls, so that one that hangs cannot keep a thread from ending.
    pub runtime: Handle,
    pub metrics: Metrics,
    pub ready: Arc<AtomicBool>,
    pub stop: CancellationToken,
    /// All threads have drained.
    pub ended: CancellationToken,
}

/// Parcels that wait for one thread.
const MAX_QUEUED_PARCELS: usize = 4096;
const THREAD_PARAMETER: &str = "thread=";

/// The thread that the query of a connection's URL asks for.
pub fn thread_in(query: Option<&str>) -> Option<u8> {
    query?.split('&').find_map(|it| it.strip_prefix(THREAD_PARAMETER)?.parse().ok())
}

fn with_thread(url: &str, thread: u8) -> String {
    let joint = if url.contains('?') { '&' } else { '?' };
    format!("{url}{joint}{THREAD_PARAMETER}{thread}")
}

impl Process {
    /// Starts a thread, if there is need of one.
    pub fn grow(self: &Arc<Self>) -> io::Result<()> {
        match self.stop.is_cancelled() {
            true => Ok(()),
            false => self.threads.grow(|index| self.clone().start_thread(index)),
        }
    }

    pub fn deal(self: &Arc<Self>, thread: Option<u8>, adoption: Adoption) {
        if let Err(error) = self.grow() {
            tracing::warn!(%error, "cannot start another thread");
        }
        self.threads.deal(thread, adoption);
    }

    /// A client stays with its thread only if that has a region.
    pub fn datagram_offer(&self, thread: u8) -> Option<DatagramOffer> {
        let mut offer = self.datagram_offer.borrow().clone()?;
        if self.public_url.is_some() {
            offer.url = with_thread(&offer.url, thread);
        }
        Some(offer)
    }

    /// Reports to the leader, if every thread has renewed its standing.
    pub fn report(&self) {
        let Some(standings) = self.threads.take_standings() else { return };
        let draining = self.stop.is_cancelled();
        // A later thread may only be waiting for its first directive.
        self.ready.store(standings[0].is_ready, Ordering::Relaxed);
        self.metrics.record(&standings);
        let home = |(thread, standing): (u8, &Standing)| {
            let url = self.public_url.as_ref().filter(|_| standing.is_ready && !draining)?;
            let url = with_thread(url, thread);
            let clients = standing.connections as u32;
            Some(HomeReport { thread, url, clients, held: standing.held_region })
        };
        let homes = (0..=u8::MAX).zip(&standings).filter_map(home).collect();
        let clients = standings.iter().map(|it| it.connections as u32).sum();
        self.member.report(Report {
            member: self.member.id(),
            name: self.name.clone(),
            address: self.member.address().into(),
            draining,
            role: RoleReport::Gateway { clients, homes },
        });
    }

    fn start_thread(self: Arc<Self>, index: u8) -> io::Result<Arc<Inlet>> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|error| io::Error::other(error.to_string()))?;
        let (parcel_sender, parcels) = mpsc::channel(MAX_QUEUED_PARCELS);
        let (socket_sender, sockets) = mpsc::unbounded_channel();
        let ((finish, finished), (introduce, introduced)) =
            (oneshot::channel(), oneshot::channel());
        let (endings, ended) = (self.endings.clone(), self.ended.clone());
        let serve = move || {
            let runtime = match Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime,
                Err(error) => return drop(finish.send(Err(error.into()))),
            };
            let id = GatewayId { member: self.member.id(), thread: index };
            let gateway = Gateway::new(id, self.settings.clone(), seed);
            let ending = LocalSet::new().block_on(&runtime, async {
                let inlet = introduced.await.map_err(|_| Error::Panicked)?;
                EventLoop { process: self, index, inlet, parcels, sockets }.run(gateway).await
            });
            let _ = finish.send(ending);
            // It may still drive the QUIC connections of another thread's clients.
            runtime.block_on(ended.cancelled());
        };
        let thread =
            std::thread::Builder::new().name("gateway".into()).spawn(serve)?.thread().clone();
        let (connections, standing) = (AtomicUsize::new(0), Default::default());
        let inlet =
            Inlet { parcels: parcel_sender, sockets: socket_sender, thread, connections, standing };
        let inlet = Arc::new(inlet);
        let _ = (introduce.send(inlet.clone()), endings.send(finished));
        Ok(inlet)
    }
}
