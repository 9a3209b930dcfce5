//! Fetches the keys of tokens' signers, whenever the machine asks.

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use bytes::Bytes;
use gamegrid_contract::Micros;
use gamegrid_link::{
    now,
    web::{self, Cause, Trust},
};
use hyper::{Request, Uri, header};
use serde_json::Value;
use tokio::{
    task::{JoinSet, spawn_blocking},
    time::{interval, timeout},
};

use super::{metrics::note_key_failure, sockets::Shared};
use crate::{KeySet, KeySource};

pub async fn follow(shared: Rc<Shared>) {
    let (mut reloads, mut turns) = (gamegrid_link::reloads(), interval(POLL_INTERVAL));
    let (mut fetches, mut causes) = (JoinSet::new(), BTreeMap::new());
    loop {
        tokio::select! {
            _ = turns.tick() => {
                while let Some(order) = shared.gateway.borrow_mut().poll_key_fetch(now()) {
                    tracing::trace!(order.hellos, "reading token keys from {}", place(&order.source));
                    fetches.spawn(async move {
                        let fetched = timeout(PATIENCE, fetch(&order.source)).await;
                        (order, fetched.unwrap_or_else(|_| Err("it does not answer".into())))
                    });
                }
            }
            Ok(()) = reloads.changed() => shared.gateway.borrow_mut().expire_keys(),
            Some(Ok((order, fetched))) = fetches.join_next() => {
                let (place, cause) = (place(&order.source), fetched.as_ref().err().map(Cause::to_string));
                let is_news = causes.insert(place.clone(), cause.clone()).flatten() != cause;
                match &cause {
                    Some(cause) if is_news => tracing::warn!("the token keys from {place} stay as they were: {cause}"),
                    None if is_news => tracing::info!("the token keys from {place} are read again"),
                    _ => {}
                }
                if cause.is_some() {
                    note_key_failure();
                }
                shared.gateway.borrow_mut().handle_keys(now(), &order, fetched.ok());
                shared.woken.notify_one();
            }
        }
    }
}

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: usize = 1 << 20;

/// The keys, and how long they keep.
async fn fetch(source: &KeySource) -> Result<(KeySet, Micros), Cause> {
    let url = match source.clone() {
        KeySource::File(path) => {
            return Ok((spawn_blocking(move || KeySet::read(&path)).await??, 0));
        }
        KeySource::Url(url) => url,
        KeySource::Discovery(url) => {
            let configuration: Value = serde_json::from_slice(&get(&url).await?.0)?;
            let named = configuration["jwks_uri"].as_str().ok_or("it names no jwks_uri")?;
            let named = web::parse_url(named)?;
            if named.scheme_str() == Some("http") && url.scheme_str() == Some("https") {
                return Err("its jwks_uri does not start with https://".into());
            }
            named
        }
    };
    let (text, keep_micros) = get(&url).await?;
    Ok((KeySet::parse(&text)?, keep_micros))
}

async fn get(url: &Uri) -> Result<(Bytes, Micros), Cause> {
    let request = Request::get(url).header(header::ACCEPT, "application/json, */*");
    let response =
        web::send(request.body(Bytes::new())?, &Trust::System, MAX_DOCUMENT_BYTES).await?;
    if !response.status().is_success() {
        return Err(format!("it answers {}", response.status()).into());
    }
    let caching = response.headers().get(header::CACHE_CONTROL).and_then(|it| it.to_str().ok());
    let mut directives = caching.unwrap_or_default().split(',');
    let seconds = directives.find_map(|it| it.trim().strip_prefix("max-age=")?.parse::<u64>().ok());
    Ok((response.into_body()?, seconds.map_or(Micros::MAX, |it| it.saturating_mul(1_000_000))))
}

/// Without the query, which may hold a secret.
fn place(source: &KeySource) -> String {
    match source {
        KeySource::File(path) => path.display().to_string(),
        KeySource::Url(url) | KeySource::Discovery(url) => {
            url.to_string().split('?').next().unwrap_or_default().to_owned()
        }
    }
}
