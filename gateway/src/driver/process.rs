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
    sync::{mpsc, oneshot},
    task::LocalSet,
};
use tokio_util::sync::CancellationToken;

use super::{
    Error,
    event_loop::EventLoop,
    metrics::Metrics,
    threads::{Inlet, Standing, Threads},
};
use crate::{Gateway, Settings};

pub struct Process {
    pub name: String,
    pub public_url: Option<String>,
    pub member: Member,
    pub store: Arc<dyn GatewayStore>,
    pub settings: Settings,
    pub threads: Arc<Threads>,
    pub max_threads: usize,
    /// Gets, for each thread that starts, what will tell how it has ended.
    pub endings: mpsc::UnboundedSender<oneshot::Receiver<Result<(), Error>>>,
    /// Makes the store's calls, so that one that hangs cannot keep a thread from ending.
    pub runtime: Handle,
    pub metrics: Metrics,
    pub ready: Arc<AtomicBool>,
    pub stop: CancellationToken,
}

/// Parcels that wait for one thread.
const MAX_QUEUED_PARCELS: usize = 4096;
/// In the query of a WebSocket's URL.
pub const THREAD_PARAMETER: &str = "thread=";

impl Process {
    /// Starts a thread, if there is need of one.
    pub fn grow(self: &Arc<Self>) -> io::Result<()> {
        match self.stop.is_cancelled() {
            true => Ok(()),
            false => self.threads.grow(self.max_threads, |index| self.clone().start_thread(index)),
        }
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
            let joint = if url.contains('?') { '&' } else { '?' };
            let url = format!("{url}{joint}{THREAD_PARAMETER}{thread}");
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
        let endings = self.endings.clone();
        let serve = move || {
            let id = GatewayId { member: self.member.id(), thread: index };
            let gateway = Gateway::new(id, self.settings.clone(), seed);
            let runtime = Builder::new_current_thread().enable_all().build()?;
            LocalSet::new().block_on(&runtime, async {
                let inlet = introduced.await.map_err(|_| Error::Panicked)?;
                EventLoop { process: self, index, inlet, parcels, sockets }.run(gateway).await
            })
        };
        let thread = std::thread::Builder::new().name("gateway".into());
        let thread = thread.spawn(move || drop(finish.send(serve())))?.thread().clone();
        let (connections, standing) = (AtomicUsize::new(0), Default::default());
        let inlet =
            Inlet { parcels: parcel_sender, sockets: socket_sender, thread, connections, standing };
        let inlet = Arc::new(inlet);
        let _ = (introduce.send(inlet.clone()), endings.send(finished));
        Ok(inlet)
    }
}
