//! Tries each address of each host, until one is the kind of server that is wanted.

use std::{
    hash::{BuildHasher, RandomState},
    net::IpAddr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use secrecy::ExposeSecret;
use tokio::{net::lookup_host, time::timeout};
use tokio_postgres::{
    Client,
    config::{SslMode, SslNegotiation},
    error::SqlState,
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{
    faults::{TLS_HELP, classify},
    profile::Profile,
    settings::{Host, Settings, Target},
};
use crate::error::{Error, Result};

/// `first` is the host that answered last. Starting there spares each connection the wait for one
/// that has vanished.
pub(super) async fn dial(settings: &Settings, first: &AtomicUsize) -> Result<(Client, Profile)> {
    let tls = settings.tls.connector().map_err(|cause| settings.refused(cause, TLS_HELP))?;
    let mut order = Vec::from_iter(0..settings.hosts.len());
    order.rotate_left(first.load(Relaxed));
    if settings.shuffles_hosts {
        let random = RandomState::new();
        order.sort_by_key(|index| random.hash_one(index));
    }
    let (mut causes, mut second_best) = (Vec::new(), None);
    for index in order {
        let host = &settings.hosts[index];
        let mut note = |cause: &str| match settings.hosts.len() {
            1 => causes.push(cause.to_owned()),
            _ => causes.push(format!("{host}: {cause}")),
        };
        for address in
            addresses(settings, host).await.inspect_err(|it| note(it)).unwrap_or_default()
        {
            let attempt = timeout(settings.connect_timeout, connect(settings, host, address, &tls));
            let (client, profile) =
                match attempt.await.map(|it| it.map_err(|it| classify(settings, &it))) {
                    Ok(Ok(connected)) => connected,
                    Ok(Err(Error::Unavailable(cause))) => {
                        note(cause.strip_prefix(&format!("{}: ", settings.name)).unwrap_or(&cause));
                        continue;
                    }
                    // As in libpq, a server that refuses the login has the last word.
                    Ok(Err(refusal)) => return Err(refusal),
                    Err(_) => {
                        note(&format!("no answer within {:?}", settings.connect_timeout));
                        continue;
                    }
                };
            match objection(settings.target, &profile) {
                None => {
                    first.store(index, Relaxed);
                    return Ok((client, profile));
                }
                Some(_) if settings.target == Target::PreferStandby => {
                    second_best.get_or_insert((client, profile));
                }
                Some(cause) => note(cause),
            }
        }
    }
    causes.dedup();
    second_best.ok_or_else(|| settings.unavailable(causes.join("; ")))
}

/// `None` stands for a Unix socket. The error is the cause.
async fn addresses(settings: &Settings, host: &Host) -> Result<Vec<Option<IpAddr>>, String> {
    if host.is_socket() || host.address.is_some() {
        return Ok(vec![host.address]);
    }
    match timeout(settings.connect_timeout, lookup_host((&*host.name, host.port))).await {
        Ok(Ok(found)) => Ok(found.map(|address| Some(address.ip())).collect()),
        Ok(Err(error)) => Err(format!("its name does not resolve: {error}")),
        Err(_) => Err("its name does not resolve in time".into()),
    }
}

async fn connect(
    settings: &Settings,
    host: &Host,
    address: Option<IpAddr>,
    tls: &MakeRustlsConnect,
) -> Result<(Client, Profile), tokio_postgres::Error> {
    let mut config = settings.config.clone();
    config.host(&host.name).port(host.port);
    match address {
        Some(address) => config.hostaddr(address),
        None => config.ssl_negotiation(SslNegotiation::Postgres),
    };
    if let Some(password) = settings.password(host) {
        config.password(password.expose_secret());
    }
    let is_turned_away = |error: &tokio_postgres::Error| {
        error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
    };
    let modes = if host.is_socket() { &[SslMode::Disable] } else { settings.tls.attempts };
    let mut connected = config.ssl_mode(modes[0]).connect(tls.clone()).await;
    // Not after a failed handshake: libpq speaks more of TLS, and might have encrypted.
    if let Some(mode) = modes.get(1).filter(|_| connected.as_ref().is_err_and(is_turned_away)) {
        match config.ssl_mode(*mode).connect(tls.clone()).await {
            Err(error) if is_turned_away(&error) => {}
            second => connected = second,
        }
    }
    let (client, connection) = connected?;
    tokio::spawn(connection);
    let profile = Profile::read(&client, settings).await?;
    Ok((client, profile))
}

fn objection(target: Target, server: &Profile) -> Option<&'static str> {
    match target {
        Target::ReadWrite | Target::Primary if server.is_standby => Some(STANDBY),
        Target::ReadWrite if server.is_read_only => Some("default_transaction_read_only is on"),
        Target::ReadOnly if !server.is_read_only => Some("the server is not read-only"),
        Target::Standby | Target::PreferStandby if !server.is_standby => {
            Some("the server is no standby")
        }
        _ => None,
    }
}

pub(super) const STANDBY: &str = "the server is a read-only standby";
