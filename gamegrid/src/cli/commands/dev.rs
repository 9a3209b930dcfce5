//! Every role in one process, joined by the same gRPC streams as in a cluster.

use std::{
    net::SocketAddr,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use gamegrid_contract::control::{Order, Overview};
use gamegrid_coordinator::Handle;
use gamegrid_link::{MemberConfig, Registry, Security};
use gamegrid_store::{Mode, Store, past::Debugger};
use gamegrid_world::{Assets, Game};
use secrecy::SecretString;
use tokio::{
    net::TcpListener,
    sync::mpsc,
    task::{JoinHandle, JoinSet},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::roles::{self, SECOND};
use crate::{
    App,
    app::RunBots,
    bots::Options,
    cli::{
        content::{self, Loaded},
        failure::Failure,
        flags,
        monitor::Monitor,
        network::{listen, listen_for_datagrams, local_address},
        process::{Hangup, print, stop_signal},
        restart,
        secrets::ADMIN_TOKEN,
        upgrade,
    },
};

pub(crate) async fn run<G: Game>(app: &App<G>, flags: flags::Dev) -> Result<(), Failure> {
    // All that can be wrong comes before the data folder is touched.
    let stop = stop_signal(Hangup::Stop)?;
    let assets = content::read(&flags.content)?;
    let token_keys = roles::token_keys()?;
    // After a restart it keeps the ports that were picked for it.
    let picked = restart::recall();
    let picked = picked.as_deref().and_then(|addresses| addresses.split_once(' '));
    let (clients, admin) = picked.unwrap_or((&flags.listen, &flags.admin));
    let (clients, admin) = (listen("--listen", clients).await?, listen("--admin", admin).await?);
    let udp = listen_for_datagrams(&clients, &flags.listen, &flags.limits)?;
    restart::prepare(&format!("{} {}", clients.local_addr()?, admin.local_addr()?))?;
    let (play_address, console_address) = (local_address(&clients)?, local_address(&admin)?);
    let admin_token = admin_token(admin.local_addr()?);
    let monitor = Monitor::serve(admin)?;
    let (store, game) = open::<G>(&flags.data, assets).await?;

    restart::deliver_report(store.clone()).await?;

    let (registry, security) = (Registry::memory(), Security::random());
    let (on_nondeterminism, mut findings) = mpsc::channel(1);
    let wiring = Wiring {
        on_nondeterminism,
        game,
        store,
        registry,
        security,
        end_coordinator: CancellationToken::new(),
        end_nodes: CancellationToken::new(),
    };
    let game_url = (!app.page.is_empty()).then(|| format!("http://{play_address}"));
    let coordinator = wiring.coordinator(&flags, admin_token, game_url.clone()).await?;
    let mut nodes = JoinSet::new();
    for number in 1..=flags.nodes {
        let (node, stop) =
            (gamegrid_zone_node::run(wiring.node(&flags, number).await?), stop.clone());
        nodes.spawn(async move { node.await.map_err(|error| restart::if_runaway(error, &stop)) });
    }
    let mut gateway = wiring.gateway(clients).await?;
    roles::furnish(&mut gateway, app, flags.limits);
    (gateway.udp, gateway.settings.token_keys) = (udp, token_keys);
    let (ready, close_gateway) = (gateway.ready.clone(), gateway.stop.clone());
    let (asked, open) = (coordinator.clone(), ready);
    monitor.attach(coordinator.router(), move || asked.ready() && open.load(Relaxed));
    let mut world = World { coordinator, nodes, gateway: None, close_gateway };

    let mut finding = None;
    if let Some(started) = stop.run_until_cancelled(world.started(gateway)).await {
        started?;
        let play = game_url.unwrap_or_else(|| format!("ws://{play_address}"));
        let (name, data) = (&wiring.game.build.rules.name, &flags.data);
        print(format_args!(
            "\n  {name} is running. Ctrl-C saves it in {data}.\n\n  \
             play     {play}\n  console  http://{console_address}\n"
        ))?;
        let mut bots = Options::new(vec![format!("ws://{play_address}")], flags.bots as usize);
        bots.pattern = flags.pattern;
        let bots = start_bots(app.run_bots, bots, stop.clone());
        // Such a game could not replay its journal, so it gets a checkpoint to go on from.
        finding = world.unless_failed(stop.run_until_cancelled(findings.recv())).await?.flatten();
        stop.cancel();
        tracing::info!("saving the world; a second Ctrl-C exits at once");
        let _ = world.unless_failed(timeout(LOGOUT_PATIENCE, bots)).await?;
    }
    world.save(wiring.store.clone()).await?;
    // The coordinator goes first, or it would take the nodes for lost.
    wiring.end_coordinator.cancel();
    world.coordinator.finished().await?;
    wiring.end_nodes.cancel();
    world.join().await?;
    finding.map_or(Ok(()), |finding| Err(Failure::or_help(finding, "see docs/determinism.md")))
}

/// With fewer players than this in a zone, a split shows nothing.
const MIN_SPLIT_AT: u32 = 5;
const LOGOUT_PATIENCE: Duration = Duration::from_secs(10);
const SAVE_PATIENCE: Duration = Duration::from_secs(60);
const READY_POLL: Duration = Duration::from_millis(10);

/// What the roles share.
struct Wiring<G: Game> {
    game: Loaded<G>,
    store: Arc<dyn Store>,
    registry: Registry,
    security: Security,
    on_nondeterminism: mpsc::Sender<String>,
    end_coordinator: CancellationToken,
    end_nodes: CancellationToken,
}

/// The running roles.
struct World {
    coordinator: Handle,
    nodes: JoinSet<Result<(), Failure>>,
    gateway: Option<JoinHandle<Result<(), gamegrid_gateway::Error>>>,
    close_gateway: CancellationToken,
}

impl<G: Game> Wiring<G> {
    async fn coordinator(
        &self,
        flags: &flags::Dev,
        admin_token: Option<SecretString>,
        game_url: Option<String>,
    ) -> Result<Handle, Failure> {
        let mut settings = gamegrid_coordinator::Settings {
            expected_nodes: Some(flags.nodes as usize),
            // A developer rebuilds after a crash, and has no old build to go back to.
            allow_other_binary: true,
            // No role here can die alone, so silence only means a busy machine.
            silence_micros: 10 * SECOND,
            ..roles::coordinator_settings(&flags.world)
        };
        if !flags.data.contains("://") {
            // The folder's lock shows that nobody else runs the world.
            settings.lease_micros = 0;
        }
        if flags.bots > 0 && settings.split_at.is_none() {
            // This is a demonstration. Cuts that follow the crowd would never split or merge.
            settings.split_at = Some((flags.bots * 3 / 10).max(MIN_SPLIT_AT));
            let mut planner = settings.planner_settings(&self.game.build.rules);
            planner.shift = false;
            settings.planner = Some(planner);
        }
        let (listener, advertise) = link().await?;
        Ok(gamegrid_coordinator::start(gamegrid_coordinator::Config {
            settings,
            build: self.game.build.clone(),
            store: self.store.clone(),
            registry: self.registry.clone(),
            security: self.security.clone(),
            listener,
            advertise,
            admin_advertise: None,
            admin_token,
            editor: Some(self.game.model.clone()),
            game_url,
            check_value: roles::value_check(&self.game.model),
            past: Some(Arc::new(Debugger::new(self.store.clone(), self.game.model.clone()))),
            check_upgrade: Some(upgrade::check_with_replay(
                self.game.model.clone(),
                self.store.clone(),
            )),
            stop: self.end_coordinator.clone(),
        }))
    }

    async fn node(
        &self,
        flags: &flags::Dev,
        number: u32,
    ) -> Result<gamegrid_zone_node::Config<G>, Failure> {
        let (listener, advertise) = link().await?;
        Ok(gamegrid_zone_node::Config {
            name: format!("node-{number}"),
            handover: false,
            slots: 1,
            model: self.game.model.clone(),
            build: self.game.build.clone(),
            // No other process takes over a zone, so nobody waits for a replay.
            settings: gamegrid_zone_node::Settings {
                check: flags.check,
                max_replay_micros: u64::MAX,
                ..Default::default()
            },
            step_limit: Duration::from_secs(flags.steps.step_seconds.into()),
            on_nondeterminism: Some(self.on_nondeterminism.clone()),
            services: flags.services.service.clone(),
            store: self.store.clone(),
            registry: self.registry.clone(),
            security: self.security.clone(),
            listener,
            advertise,
            ready: Arc::default(),
            drain: CancellationToken::new(),
            drain_timeout: Duration::ZERO,
            stop: self.end_nodes.clone(),
        })
    }

    async fn gateway(&self, clients: TcpListener) -> Result<gamegrid_gateway::Config, Failure> {
        let (listener, advertise) = link().await?;
        let (registry, security) = (self.registry.clone(), self.security.clone());
        let id = gamegrid_link::random_member();
        let member = MemberConfig { id, registry, security, listener, advertise, build: None };
        let (store, stop) = (self.store.clone(), CancellationToken::new());
        let mut config = gamegrid_gateway::Config::new(clients, member, store, stop);
        config.settings.allow_guests = true;
        Ok(config)
    }
}

impl World {
    /// The gateway starts last. Its thread would keep the store open past the exit of a process
    /// that refuses the world, which must leave the folder as it was.
    async fn started(&mut self, gateway: gamegrid_gateway::Config) -> Result<(), Failure> {
        let (coordinator, ready) = (self.coordinator.clone(), gateway.ready.clone());
        self.unless_failed(coordinator.running()).await??;
        self.gateway = Some(tokio::spawn(gamegrid_gateway::run(gateway)));
        let opening = async {
            while !ready.load(Relaxed) {
                sleep(READY_POLL).await;
            }
        };
        self.unless_failed(opening).await
    }

    /// Logs the players out, and stops the world into a checkpoint.
    async fn save(&mut self, store: Arc<dyn Store>) -> Result<(), Failure> {
        self.close_gateway.cancel();
        if let Some(gateway) = self.gateway.take()
            && let Ok(closed) = self.unless_failed(timeout(LOGOUT_PATIENCE, gateway)).await?
        {
            closed??;
        }
        if let Err(error) = tokio::task::spawn_blocking(move || end_logins(&*store)).await? {
            tracing::warn!("players stay logged in until shortly after the next start: {error}");
        }
        let coordinator = self.coordinator.clone();
        let stopped = self.unless_failed(timeout(SAVE_PATIENCE, coordinator.stop_world())).await?;
        Ok(stopped.map_err(|_| {
            Failure::new(
                format!("the world did not stop within {} seconds", SAVE_PATIENCE.as_secs()),
                "every committed tick is safe, and the next start goes on from there",
            )
        })??)
    }

    async fn join(mut self) -> Result<(), Failure> {
        while let Some(ended) = self.nodes.join_next().await {
            ended??;
        }
        Ok(())
    }

    /// Waits for `work`, or for a role to end before its time.
    async fn unless_failed<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Failure> {
        let gateway = async { Some(self.gateway.as_mut()?.await) };
        tokio::select! {
            biased;
            ended = self.coordinator.finished() => ended?,
            Some(ended) = self.nodes.join_next() => ended??,
            Some(ended) = gateway => ended??,
            done = work => return Ok(done),
        }
        Err(Failure::new("a role ended without a reason", "report this bug, with the log above"))
    }
}

/// The game needs the world's secret to load, and one that does not load must create no folder.
async fn open<G: Game>(data: &str, assets: Assets) -> Result<(Arc<dyn Store>, Loaded<G>), Failure> {
    let unusable =
        |error| Failure::or_help(error, "check the disk, or choose another folder with --data");
    let (location, secret) = (SecretString::from(data), gamegrid_store::draw_secret());
    let opening = roles::open_store_with(&location, Mode::Exclusive, secret);
    if gamegrid_store::is_new_folder(data) {
        roles::adopt(&secret).map_err(unusable)?;
        let game = content::load(assets)?;
        Ok((opening.await.map_err(unusable)?, game))
    } else {
        Ok((opening.await.map_err(unusable)?, content::load(assets)?))
    }
}

async fn link() -> Result<(TcpListener, String), Failure> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?.to_string();
    Ok((listener, address))
}

/// A gateway that closes leaves its logins to be resumed on another, and here there is none.
fn end_logins(store: &dyn Store) -> Result<(), gamegrid_store::Error> {
    let Overview { term, gateways, .. } = store.overview()?;
    let reap = |gateway| store.order(term, &Order::Reap { gateway }, gamegrid_link::unix_ms());
    gateways.into_iter().try_for_each(reap)
}

/// On loopback the admin API needs no token.
fn admin_token(admin: SocketAddr) -> Option<SecretString> {
    if admin.ip().is_loopback() {
        return None;
    }
    ADMIN_TOKEN.find().or_else(|| {
        tracing::warn!("whoever reaches {admin} can stop the world: set GAMEGRID_ADMIN_TOKEN");
        None
    })
}

/// The bots get a runtime of their own, so that they cannot delay the roles' streams.
fn start_bots(run_bots: RunBots, options: Options, stop: CancellationToken) -> JoinHandle<()> {
    tokio::task::spawn_blocking(move || {
        if options.count == 0 {
            return;
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        match runtime.map(|runtime| runtime.block_on(run_bots(options, stop.clone()))) {
            Ok(Err(error)) if !stop.is_cancelled() => tracing::warn!("no bot got in: {error}"),
            Ok(_) => {}
            Err(error) => tracing::warn!("the bots cannot start: {error}"),
        }
    })
}
