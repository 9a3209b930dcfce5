//! What a `postgres://` URL says. No error here repeats the URL, as it may hold a password.

use std::{sync::OnceLock, time::Duration};

use tokio_postgres::{
    Config,
    config::{Host, SslMode},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, Trust};
use crate::error::{Error, Result};

pub(super) struct Settings {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// The server and the database, for messages.
    pub name: String,
    pub connect_timeout: Duration,
    pub statement_timeout: Duration,
    opened: OnceLock<()>,
}

impl Settings {
    pub fn parse(url: &str) -> Result<Self> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        // What follows a bare @ in a password would be taken for the host, and shown in messages.
        if base.matches('@').count() > 1 || query.contains('@') {
            return Err(malformed("it has an @ or a ? out of place"));
        }

        // The client library knows none of these three in full.
        let (mut mode, mut roots, mut statement_timeout) = ("prefer", None, STATEMENT_TIMEOUT);
        let mut others = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => mode = value,
                Some(("sslrootcert", value)) => {
                    roots = Some(percent_encoding::percent_decode_str(value).decode_utf8_lossy());
                }
                Some(("statement_timeout", value)) => {
                    let millis = value.parse::<u32>().ok().filter(|millis| *millis > 0);
                    let wrong = || malformed("statement_timeout is not a number of milliseconds");
                    statement_timeout = Duration::from_millis(millis.ok_or_else(wrong)?.into());
                }
                _ => others.push(pair),
            }
        }
        let mut config: Config = format!("{base}?{}", others.join("&"))
            .parse()
            .map_err(|_| malformed("it has an unknown option, or a value that is not allowed"))?;
        let name = describe(&config).ok_or_else(|| malformed("it names no host"))?;

        let (ssl_mode, trust) = match (mode, &roots) {
            ("disable", _) => (SslMode::Disable, Trust::Anyone),
            ("prefer", None) => (SslMode::Prefer, Trust::Anyone),
            ("require", None) => (SslMode::Require, Trust::Anyone),
            ("prefer" | "require" | "verify-ca", Some(roots)) if roots != "system" => {
                (SslMode::Require, Trust::Issuer)
            }
            // A public authority signs for anybody, so with one only the name proves anything.
            ("prefer" | "require" | "verify-ca" | "verify-full", _) => {
                (SslMode::Require, Trust::IssuerAndName)
            }
            _ => {
                return Err(malformed(
                    "sslmode is not disable, prefer, require, verify-ca or verify-full",
                ));
            }
        };
        let connect_timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        config.ssl_mode(ssl_mode).connect_timeout(connect_timeout);
        if config.get_application_name().is_none() {
            config.application_name("gamegrid");
        }
        let tls = tls::connector(trust, roots.as_deref().filter(|roots| *roots != "system"))?;
        Ok(Self { config, tls, name, connect_timeout, statement_timeout, opened: OnceLock::new() })
    }

    /// Says that a world has been opened with these settings.
    pub fn note_opened(&self) {
        self.opened.get_or_init(|| ());
    }

    pub fn has_opened(&self) -> bool {
        self.opened.get().is_some()
    }
}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(5);

fn describe(config: &Config) -> Option<String> {
    let host = match config.get_hosts().first()? {
        Host::Tcp(name) => name.clone(),
        #[cfg(unix)]
        Host::Unix(path) => path.display().to_string(),
    };
    let port = config.get_ports().first().unwrap_or(&5432);
    let database = config.get_dbname().or(config.get_user()).unwrap_or_default();
    Some(format!("PostgreSQL at {host}:{port}/{database}"))
}

fn malformed(cause: &str) -> Error {
    Error::refused(
        format!("the store's URL is malformed: {cause}"),
        "write postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE, and percent-encode any \
         @, / or ? in the password",
    )
}
