//! Runs the machine on tokio: election, the store, and the members' streams.

mod config;
mod kind_metrics;
mod metrics;
mod prefix;
mod process;
mod store;

use std::sync::Arc;

use gamegrid_contract::epoch::WorldId;
use tokio::sync::watch;

pub use self::config::{Config, Error, UpgradeCheck};
use crate::{
    admin,
    autoscaler::Autoscaler,
    lifecycle::{Lifecycle, Phase},
    machine::WorldState,
    relay::Relay,
    shared::Shared,
};

/// A running coordinator, leader or standby.
#[derive(Clone)]
pub struct Handle {
    shared: Arc<Shared>,
    relay: Arc<Relay>,
    router: axum::Router,
    result: watch::Receiver<Option<Result<(), Error>>>,
}

/// Starts a coordinator. Call it inside a tokio runtime.
pub fn start(config: Config) -> Handle {
    let name = WorldId(gamegrid_link::random_id());
    let lifecycle = Lifecycle::new(config.settings.clone(), config.build.clone(), name);
    let shared = Arc::new(Shared::new(lifecycle));
    let (registry, security) = (config.registry.clone(), config.security.clone());
    let relay = Relay::new(shared.clone(), registry, security, config.admin_token.clone());
    let relay = Arc::new(relay);
    let router = admin::router(admin::Config {
        shared: shared.clone(),
        store: config.store.clone(),
        relay: config.settings.forward_admin.then(|| relay.clone()),
        token: config.admin_token.clone(),
        game_url: config.game_url.clone(),
        game: admin::GameCode {
            check_value: config.check_value.clone(),
            editor: config.editor.clone(),
            past: config.past.clone(),
        },
    });
    let (finish, result) = watch::channel(None);
    let handle = Handle { shared: shared.clone(), relay, router: router.clone(), result };
    tokio::spawn(async move {
        // A task of its own, so that even a panic wakes those who wait.
        let result = tokio::spawn(process::run(config, shared.clone(), router)).await;
        shared.with(Lifecycle::handle_lost);
        finish.send_replace(Some(result.unwrap_or(Err(Error::Ended))));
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
        let has_opened = !matches!(*self.shared.phase.borrow(), Phase::Opening | Phase::Refused(_));
        has_opened && self.result.borrow().is_none()
    }

    /// Waits until this coordinator leads a world that commits ticks.
    pub async fn running(&self) -> Result<(), Error> {
        self.reach(WorldState::Running).await
    }

    /// Stops the world, and waits until it is saved. On a standby it first waits to lead.
    pub async fn stop_world(&self) -> Result<(), Error> {
        self.shared.tell(Lifecycle::stop_world);
        self.reach(WorldState::Stopped).await
    }

    /// Waits until the world is stopped, by whomever.
    pub async fn stopped(&self) -> Result<(), Error> {
        self.reach(WorldState::Stopped).await
    }

    /// Waits until the coordinator has resigned after [`Config::stop`], or has failed.
    pub async fn finished(&self) -> Result<(), Error> {
        let mut result = self.result.clone();
        let result = result.wait_for(Option::is_some).await.map(|result| result.clone());
        result.ok().flatten().unwrap_or(Err(Error::Ended))
    }

    async fn reach(&self, state: WorldState) -> Result<(), Error> {
        let mut phases = self.shared.phase.subscribe();
        let reached = async { phases.wait_for(|it| *it == Phase::Leading(state)).await.is_ok() };
        tokio::select! {
            true = reached => Ok(()),
            result = self.finished() => result.and(Err(Error::Ended)),
        }
    }
}
