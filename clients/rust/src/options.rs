//! The settings of a [`Client`](crate::Client).

use std::{fmt, time::Duration};

use crate::{Credential, Error, Schema, socket::host_of, tokens::TokenSource};

/// Where and how to connect. Start from [`Options::new`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The `ws://` or `wss://` addresses of the world's gateways. They are tried in turn.
    pub urls: Vec<String>,
    /// Who the player is.
    pub credential: Credential,
    /// How long to keep trying the first connection. Time in the queue does not count. Default 30 s.
    pub connect_timeout: Duration,
    /// How long to keep trying to resume or to log in again. By default there is no end, but a
    /// logout gives up after 60 s.
    pub resume_timeout: Duration,
    /// Whether a login that ends unasked is followed by another: see [`Event::Expired`](crate::Event::Expired). Default true.
    pub log_in_again: bool,
    /// A connection on which nothing comes for this long is replaced. Default 5 s.
    pub silence_timeout: Duration,
    /// Whether to report `Entered`, `Updated`, `Left` and `Emit`. Default true.
    pub entity_events: bool,
    /// The game's types, for the gateway to compare with those that it runs. Default none.
    pub schema: Schema,
    /// Certificates in PEM to trust in place of the system's.
    pub root_certificates: Option<Vec<u8>>,
    /// With the feature `webtransport`: whether to take a gateway's offer of it. Default true.
    pub webtransport: bool,
    pub(crate) tokens: Option<TokenSource>,
}

impl Options {
    /// The defaults, for these gateways and this player.
    pub fn new(urls: impl IntoIterator<Item = impl Into<String>>, credential: Credential) -> Self {
        Self {
            urls: urls.into_iter().map(Into::into).collect(),
            credential,
            connect_timeout: Duration::from_secs(30),
            resume_timeout: Duration::MAX,
            log_in_again: true,
            silence_timeout: Duration::from_secs(5),
            entity_events: true,
            schema: Schema::default(),
            root_certificates: None,
            webtransport: true,
            tokens: None,
        }
    }

    /// The defaults, for a player whose token `fetch` gets afresh for each login. It is called once
    /// a gateway answers, and again if it fails or takes over 10 seconds.
    pub fn with_tokens<F, E>(
        urls: impl IntoIterator<Item = impl Into<String>>,
        fetch: impl Fn() -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
        E: fmt::Display,
    {
        let tokens = Some(TokenSource::new(fetch));
        Self { tokens, ..Self::new(urls, Credential::Token(String::new())) }
    }

    pub(crate) fn check_urls(&self) -> Result<(), Error> {
        let problem = match self.urls.iter().find(|url| host_of(url).is_none()) {
            Some(url) => format!("`{url}` is no gateway address"),
            None if self.urls.is_empty() => "no gateway address is given".into(),
            None => return Ok(()),
        };
        Err(Error::Options(format!("{problem}: write ws://HOST:PORT or wss://HOST:PORT")))
    }
}
