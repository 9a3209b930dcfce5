//! The roles of a cluster, each in a process of its own.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::Router;
use gamegrid_coordinator::NodeNotice;
use gamegrid_gateway::{KeySource, TokenKeys};
use gamegrid_link::{Certificates, MemberConfig, Refusal, Registry, Security};
use gamegrid_store::{Mode, Store, past::Debugger};
use gamegrid_world::Game;
use secrecy::{ExposeSecret, SecretString};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::roles;
use crate::{
    App,
    cli::{
        advertise::advertised,
        content,
        failure::Failure,
        flags,
        kubernetes::autoscaler,
        monitor::Monitor,
        network::{listen, listen_for_datagrams},
        process::{Hangup, cores, stop_signal},
        restart,
        secrets::{ADMIN_TOKEN, CLUSTER_SECRET, TOKEN_SECRET, watch_certificates},
        upgrade,
    },
};

pub(crate) async fn coordinator<G: Game>(flags: flags::Coordinator) -> Result<(), Failure> {
    let role = Role::prepare(&flags.cluster, ("--listen", &flags.listen), &flags.admin).await?;
    let Some(role) = role else { return Ok(()) };
    let admin_token = Some(ADMIN_TOKEN.require_strong()?);
    let assets = content::read(&flags.content)?;
    let autoscaler = autoscaler(&flags).await?;
    role.monitor.require(autoscaler.as_ref().map(|it| &it.certificates));
    let Some(store) = role.wait_for_store(&flags.cluster.store, flags.handover).await? else {
        return Ok(());
    };
    let game = content::load::<G>(assets)?;
    let mut settings = roles::coordinator_settings(&flags.world);
    (settings.handover, settings.forward_admin) = (flags.handover, flags.forward_admin);
    let host = role.advertise.rsplit_once(':').map(|(host, _)| host);
    let admin_advertise = host.map(|host| format!("{host}:{}", role.admin_port));
    let coordinator = gamegrid_coordinator::start(gamegrid_coordinator::Config {
        settings,
        editor: Some(game.model.clone()),
        build: game.build,
        check_value: roles::value_check(&game.model),
        past: Some(Arc::new(Debugger::new(store.clone(), game.model.clone()))),
        check_upgrade: Some(upgrade::check(game.model, store.clone())),
        store,
        registry: role.registry,
        security: role.security,
        listener: role.listener,
        advertise: role.advertise,
        admin_advertise,
        admin_token,
        game_url: flags.game_url,
        stop: role.stop,
    });
    if let Some(autoscaler) = autoscaler {
        let help = "check that the pod mounts its service account's token";
        coordinator.serve_autoscaler(autoscaler).map_err(|cause| Failure::new(cause, help))?;
    }
    let asked = coordinator.clone();
    role.monitor.attach(coordinator.router(), move || asked.ready());
    Ok(coordinator.finished().await?)
}

pub(crate) async fn zone_node<G: Game>(flags: flags::ZoneNode) -> Result<(), Failure> {
    let role = Role::prepare(&flags.cluster, ("--listen", &flags.listen), &flags.admin).await?;
    let Some(role) = role else { return Ok(()) };
    let assets = content::read(&flags.content)?;
    let Some(store) = role.wait_for_store(&flags.cluster.store, flags.handover).await? else {
        return Ok(());
    };
    let game = content::load::<G>(assets)?;
    restart::prepare("")?;
    restart::deliver_report(store.clone()).await?;
    let (slots, ready) = (flags.slots.unwrap_or(cores() as u32), role.readiness());
    if flags.handover {
        NodeNotice::new(&game.build, slots).post(&role.registry, &role.stop);
    }
    let listener = role.listener.into_std()?;
    let mut last_refusal = None;
    loop {
        let config = gamegrid_zone_node::Config {
            name: flags.name.clone().unwrap_or_else(|| role.advertise.clone()),
            slots,
            model: game.model.clone(),
            build: game.build.clone(),
            handover: flags.handover,
            settings: Default::default(),
            step_limit: Duration::from_secs(flags.steps.step_seconds.into()),
            on_nondeterminism: None,
            services: flags.services.service.clone(),
            store: store.clone(),
            ready: ready.clone(),
            registry: role.registry.clone(),
            security: role.security.clone(),
            listener: TcpListener::from_std(listener.try_clone()?)?,
            advertise: role.advertise.clone(),
            drain: role.stop.clone(),
            drain_timeout: Duration::from_secs(flags.drain_seconds.into()),
            stop: CancellationToken::new(),
        };
        match gamegrid_zone_node::run(config).await {
            Err(gamegrid_zone_node::Error::Refused(reason)) if flags.handover => {
                if last_refusal.replace(reason.clone()).as_ref() != Some(&reason) {
                    tracing::info!("this node waits for a leader that takes it: it was {reason}");
                }
            }
            ended => return ended.map_err(|error| restart::if_runaway(error, &role.stop)),
        }
        if role.stop.run_until_cancelled(tokio::time::sleep(REFUSAL_PAUSE)).await.is_none() {
            return Ok(());
        }
    }
}

pub(crate) async fn gateway<G: Game>(app: &App<G>, flags: flags::Gateway) -> Result<(), Failure> {
    let host = flags.listen.rsplit_once(':').map_or("", |(host, _)| host);
    let link = flags.link.clone().unwrap_or_else(|| format!("{host}:0"));
    // The fixed port first, so that no free one can happen to be it.
    let clients = listen("--listen", &flags.listen).await?;
    let udp = listen_for_datagrams(&clients, &flags.listen, &flags.limits)?;
    let role = Role::prepare(&flags.cluster, ("--link", &link), &flags.admin).await?;
    let Some(role) = role else { return Ok(()) };
    let token_keys = token_keys(&flags)?;
    let tls = watch_certificates("clients", "tls", (&flags.tls_cert, &flags.tls_key), None)?;
    role.monitor.require(tls.as_ref());
    let scheme = if tls.is_some() { "wss" } else { "ws" };
    tracing::info!("clients connect to {scheme}://{}", clients.local_addr()?);
    if let Some(url) = &flags.public_url {
        tracing::info!("players of this gateway's region are moved to {url}");
    }
    let Some(store) = role.wait_for_store(&flags.cluster.store, true).await? else { return Ok(()) };

    let (name, ready) = (flags.name.unwrap_or_else(|| role.advertise.clone()), role.readiness());
    let Role { registry, security, listener, advertise, stop, .. } = role;
    let id = gamegrid_link::random_member();
    let member = MemberConfig { id, registry, security, listener, advertise, build: None };
    let defaults = gamegrid_gateway::Config::new(clients, member, store, stop);
    let mut config = gamegrid_gateway::Config { name, udp, tls, ready, ..defaults };
    roles::furnish(&mut config, app, flags.limits);
    config.public_url = flags.public_url;
    config.settings.allow_guests = flags.allow_guests;
    config.settings.token_keys = token_keys;
    config.settings.awaited_binary = flags.handover.then(content::binary::<G>).transpose()?;
    config.settings.redirect_url = flags.redirect_url;
    gamegrid_gateway::run(config).await.map_err(|error| match error {
        gamegrid_gateway::Error::Refused(Refusal::Store(reason)) => Failure::new(
            format!("this gateway was {reason}"),
            "give it the cluster's --store, or its own --etcd-prefix",
        ),
        gamegrid_gateway::Error::Refused(reason) => Failure::new(
            format!("this gateway was {reason}"),
            "give every role the same release of gamegrid and GAMEGRID_CLUSTER_SECRET",
        ),
        other => other.into(),
    })
}

/// A leader of another release of gamegrid refuses even a node that may be of any build.
const REFUSAL_PAUSE: Duration = Duration::from_secs(2);
const STORE_RETRY_PAUSE: Duration = Duration::from_millis(500);

/// What every role starts from.
struct Role {
    registry: Registry,
    security: Security,
    /// Takes the streams of other roles.
    listener: TcpListener,
    advertise: String,
    admin_port: u16,
    monitor: Monitor,
    stop: CancellationToken,
}

impl Role {
    /// `link` is the flag and the address at which other roles connect. `None` if the process is
    /// told to stop first.
    async fn prepare(
        flags: &flags::Cluster,
        link: (&str, &str),
        admin: &str,
    ) -> Result<Option<Self>, Failure> {
        let stop = stop_signal(Hangup::Reload)?;
        let etcd_files = (&flags.etcd_cert, &flags.etcd_key);
        let etcd_tls = watch_certificates("etcd", "etcd", etcd_files, Some(&flags.etcd_ca))?;
        let (registry, security) = (registry(flags, etcd_tls.clone())?, security(flags)?);
        let admin = listen("--admin", admin).await?;
        let listener = listen(link.0, link.1).await?;
        let (admin_address, monitor) = (admin.local_addr()?, Monitor::serve(admin)?);
        monitor.require(etcd_tls.as_ref());
        monitor.require(security.certificates());
        let advertise = advertised(listener.local_addr()?, flags.advertise.as_deref(), &flags.etcd);
        let Some(advertise) = stop.run_until_cancelled(advertise).await.transpose()? else {
            return Ok(None);
        };
        tracing::info!(
            "other roles connect to {advertise}, and operators to http://{admin_address}"
        );
        let admin_port = admin_address.port();
        Ok(Some(Self { registry, security, listener, advertise, admin_port, monitor, stop }))
    }

    /// `None` if the process is told to stop first. With `awaits_stop` it also waits while an
    /// earlier release runs the world, and is not ready meanwhile, so a rollout stands still.
    async fn wait_for_store(
        &self,
        location: &SecretString,
        awaits_stop: bool,
    ) -> Result<Option<Arc<dyn Store>>, Failure> {
        let mut last_cause = None;
        let wait = async {
            loop {
                let cause = match roles::open_store(location, Mode::Shared).await {
                    Err(gamegrid_store::Error::Unavailable(cause)) => cause,
                    Err(error @ gamegrid_store::Error::NotStopped { .. }) if awaits_stop => {
                        error.to_string()
                    }
                    result => return result,
                };
                if last_cause.replace(cause.clone()).as_ref() != Some(&cause) {
                    tracing::warn!("waiting for the store: {cause}");
                }
                tokio::time::sleep(STORE_RETRY_PAUSE).await;
            }
        };
        Ok(self.stop.run_until_cancelled(wait).await.transpose()?)
    }

    /// A flag that `/readyz` shows.
    fn readiness(&self) -> Arc<AtomicBool> {
        let ready = Arc::<AtomicBool>::default();
        let asked = ready.clone();
        self.monitor.attach(Router::new(), move || asked.load(Relaxed));
        ready
    }
}

fn security(flags: &flags::Cluster) -> Result<Security, Failure> {
    let security = Security::new(CLUSTER_SECRET.require_strong()?.expose_secret());
    let files = (&flags.link_cert, &flags.link_key);
    let Some(tls) = watch_certificates("link", "link", files, Some(&flags.link_ca))? else {
        return Ok(security);
    };
    security.with_tls(tls, flags.link_server_name.clone()).map_err(|error| {
        let help = "check --link-ca, --link-cert and --link-key";
        Failure::new(format!("cannot set up TLS between roles: {error}"), help)
    })
}

fn token_keys(flags: &flags::Gateway) -> Result<TokenKeys, Failure> {
    if !flags.allow_guests && flags.token_public_key.is_empty() && flags.token_issuer.is_empty() {
        TOKEN_SECRET.require()?;
    }
    let mut keys = roles::token_keys()?;
    for path in &flags.token_public_key {
        keys.add_file(path)?;
    }
    for issuer in &flags.token_issuer {
        if let Some(KeySource::Url(url) | KeySource::Discovery(url)) = &issuer.keys
            && url.scheme_str() == Some("http")
        {
            tracing::warn!(
                "whoever is on the way to the keys of {} can forge its tokens: use https://",
                issuer.name
            );
        }
        keys.add_issuer(issuer.clone())?;
    }
    if let Some(audience) = &flags.token_audience {
        keys.require_audience(audience);
    }
    Ok(keys)
}

#[cfg(feature = "etcd")]
fn registry(flags: &flags::Cluster, tls: Option<Certificates>) -> Result<Registry, Failure> {
    let login = match &flags.etcd_user {
        Some(user) => Some((user.clone(), crate::cli::secrets::ETCD_PASSWORD.require()?)),
        None => None,
    };
    let (urls, prefix) = (flags.etcd.clone(), flags.etcd_prefix.clone());
    Registry::etcd(gamegrid_link::EtcdConfig { urls, prefix, login, tls }).map_err(|error| {
        Failure::usage(error, "give --etcd http://HOST:PORT, or https://HOST:PORT with --etcd-ca")
    })
}

#[cfg(not(feature = "etcd"))]
fn registry(_: &flags::Cluster, _: Option<Certificates>) -> Result<Registry, Failure> {
    let program = std::env::current_exe().unwrap_or_default();
    let name = program.file_stem().unwrap_or_default().to_string_lossy();
    Err(Failure::new(
        "this build cannot join a cluster, because it lacks the feature `etcd`",
        format!(
            "install protoc (Debian: protobuf-compiler and libprotobuf-dev), then run: \
             cargo build --release --bin {name} --features etcd"
        ),
    ))
}
