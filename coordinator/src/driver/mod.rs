//! Runs the machine on tokio: election, the store, and the members' streams.

mod handover;
mod leader;
mod metrics;
mod refresh;

use std::sync::{
    Arc, Mutex, MutexGuard,
    atomic::{AtomicBool, Ordering},
};

use gamegrid_contract::control::Build;
use gamegrid_link::{Registry, Security};
use gamegrid_store::CoordinatorStore;
use tokio::{
    net::TcpListener,
    sync::{Notify, watch},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Autoscaler, Coordinator, Settings, WorldState,
    admin::{self, Relay},
};

/// What a coordinator runs with.
pub struct Config {
    pub settings: Settings,
    pub build: Build,
    pub store: Arc<dyn CoordinatorStore>,
    pub registry: Registry,
    pub security: Security,
    /// Takes the members' streams.
    pub listener: TcpListener,
    /// The address at which members reach `listener`.
    pub advertise: String,
    /// The address at which other coordinators reach [`Handle::router`].
    pub admin_advertise: Option<String>,
    /// Guards the admin API and the console's data. Without one they answer whoever can connect,
    /// except another site's page in a browser.
    pub admin_token: Option<String>,
    /// The game's page, for the console to link to.
    pub game_url: Option<String>,
    pub check_upgrade: Option<UpgradeCheck>,
    /// Makes the coordinator resign and finish. It does not stop the world.
    pub stop: CancellationToken,
}

/// Runs before this build takes over a world that the given other build wrote, and can refuse with
/// a reason. It may block.
pub type UpgradeCheck = Arc<dyn Fn(&Build) -> Result<(), String> + Send + Sync>;

/// A running coordinator, leader or standby.
#[derive(Clone)]
pub struct Handle {
    shared: Arc<Shared>,
    relay: Arc<Relay>,
    router: axum::Router,
}

/// Why a coordinator finished early, or did not do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// This build must not run the stored world.
    #[error("{0}")]
    Refused(String),
    /// The store failed in a way that retrying does not cure.
    #[error("{0}")]
    Store(String),
    #[error("the coordinator has ended")]
    Ended,
    #[error("cannot listen for nodes and gateways: {0}")]
    Listener(String),
}

impl Error {
    fn listener(cause: std::io::Error) -> Self {
        Self::Listener(cause.to_string())
    }
}

/// Starts a coordinator. Call it inside a tokio runtime.
pub fn start(config: Config) -> Handle {
    let shared = Arc::new(Shared {
        machine: Mutex::default(),
        wake: Notify::new(),
        phase: watch::Sender::new(Phase::Opening),
        stop_world: AtomicBool::new(false),
        is_handing_over: watch::Sender::new(false),
    });
    let relay = Relay::new(shared.clone(), config.registry.clone(), config.admin_token.clone());
    let relay = Arc::new(relay);
    let router = admin::router(shared.clone(), relay.clone(), &config);
    let handle = Handle { shared: shared.clone(), relay, router };
    tokio::spawn(async move {
        // A task of its own, so that even a panic ends in a phase that wakes those who wait.
        let result = tokio::spawn(leader::run(config, shared.clone())).await;
        shared.step_down(Phase::Finished(result.unwrap_or(Err(Error::Ended))));
    });
    handle
}

impl Handle {
    /// The admin API and the console. It has no fallback, so it merges with other routes.
    pub fn router(&self) -> axum::Router {
        self.router.clone()
    }

    /// Serves Kubernetes' external metrics API from now on. The error is the cause.
    pub fn serve_autoscaler(&self, autoscaler: Autoscaler) -> Result<(), String> {
        autoscaler.start(self.relay.clone())
    }

    /// It has read the store and accepted its world, and leads or stands by. If another build runs
    /// that world, there are also nodes of this one to take it over.
    pub fn ready(&self) -> bool {
        matches!(*self.shared.phase.borrow(), Phase::Standby | Phase::Leading(_))
    }

    /// Waits until this coordinator leads a world that commits ticks.
    pub async fn running(&self) -> Result<(), Error> {
        self.reach(WorldState::Running).await
    }

    /// Stops the world, and waits until it is saved. On a standby it first waits to lead.
    pub async fn stop_world(&self) -> Result<(), Error> {
        self.shared.stop_world.store(true, Ordering::SeqCst);
        self.shared.command(Coordinator::stop);
        self.reach(WorldState::Stopped).await
    }

    /// Waits until the world is stopped, by whomever.
    pub async fn stopped(&self) -> Result<(), Error> {
        self.reach(WorldState::Stopped).await
    }

    /// Waits until the coordinator has resigned after [`Config::stop`], or has failed.
    pub async fn finished(&self) -> Result<(), Error> {
        match self.shared.phase_when(|_| false).await {
            Phase::Finished(result) => result,
            _ => Ok(()),
        }
    }

    async fn reach(&self, state: WorldState) -> Result<(), Error> {
        match self.shared.phase_when(|phase| *phase == Phase::Leading(state)).await {
            Phase::Finished(result) => result.and(Err(Error::Ended)),
            _ => Ok(()),
        }
    }
}

/// What the driver shares with the admin API.
pub(crate) struct Shared {
    /// `None` unless this coordinator leads.
    machine: Mutex<Option<Coordinator>>,
    wake: Notify,
    /// Changes with `machine`, under its lock.
    phase: watch::Sender<Phase>,
    /// Outlives a term, unlike the machine's own wish to stop.
    stop_world: AtomicBool,
    /// This coordinator has stopped the world for its own build, and has not started it yet.
    is_handing_over: watch::Sender<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Opening,
    Standby,
    Leading(WorldState),
    Finished(Result<(), Error>),
}

impl Shared {
    /// Acts on the machine, and has the driver poll it. `None` unless this coordinator leads.
    pub fn command<T>(&self, act: impl FnOnce(&mut Coordinator) -> T) -> Option<T> {
        let result = self.with_machine(act);
        self.wake.notify_one();
        result
    }

    pub fn with_machine<T>(&self, act: impl FnOnce(&mut Coordinator) -> T) -> Option<T> {
        let mut machine = self.lock();
        let machine = machine.as_mut()?;
        let result = act(machine);
        let phase = Phase::Leading(machine.state());
        self.phase.send_if_modified(|old| std::mem::replace(old, phase.clone()) != phase);
        Some(result)
    }

    /// Waits for a phase that is `wanted`, or the last.
    pub async fn phase_when(&self, wanted: impl Fn(&Phase) -> bool) -> Phase {
        let mut phases = self.phase.subscribe();
        let phase = phases.wait_for(|it| wanted(it) || matches!(it, Phase::Finished(_))).await;
        phase.expect("this struct holds the sender").clone()
    }

    fn take_office(&self, mut machine: Coordinator) {
        let mut seat = self.lock();
        if self.stop_world.load(Ordering::SeqCst) {
            machine.stop();
        }
        *seat = Some(machine);
    }

    fn step_down(&self, phase: Phase) {
        let mut seat = self.lock();
        *seat = None;
        self.phase.send_replace(phase);
    }

    /// A machine that panicked is dropped by `step_down`, so poison is of no concern.
    fn lock(&self) -> MutexGuard<'_, Option<Coordinator>> {
        self.machine.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}
