//! Secrets and certificates. A secret is never a flag, since other users can read those.
//!
//! Whatever may hold one is a [`SecretString`], which no format string can print.

use std::path::PathBuf;

use gamegrid_link::{CertificateFiles, Certificates};
use secrecy::{ExposeSecret, SecretString};

use super::failure::Failure;

#[derive(Clone, Copy)]
pub(crate) struct Secret {
    variable: &'static str,
    purpose: &'static str,
}

pub(crate) const CLUSTER_SECRET: Secret =
    Secret { variable: "GAMEGRID_CLUSTER_SECRET", purpose: "the secret that all roles share" };
pub(crate) const TOKEN_SECRET: Secret =
    Secret { variable: "GAMEGRID_TOKEN_SECRET", purpose: "the secret that signs login tokens" };
pub(crate) const ADMIN_TOKEN: Secret =
    Secret { variable: "GAMEGRID_ADMIN_TOKEN", purpose: "the token that guards the admin API" };
#[cfg(feature = "etcd")]
pub(crate) const ETCD_PASSWORD: Secret =
    Secret { variable: "GAMEGRID_ETCD_PASSWORD", purpose: "the password of --etcd-user" };

impl Secret {
    /// A secret that was read from a file often ends in a line break, which is no part of it.
    pub(crate) fn find(self) -> Option<SecretString> {
        let value = std::env::var(self.variable).ok()?;
        Some(value.trim_end_matches(['\r', '\n'])).filter(|value| !value.is_empty()).map(Into::into)
    }

    pub(crate) fn require(self) -> Result<SecretString, Failure> {
        let Self { variable, purpose } = self;
        self.find().ok_or_else(|| {
            Failure::usage(
                format!("{variable} is not set"),
                format!("set it to {purpose}; `openssl rand -hex 32` makes a new one"),
            )
        })
    }

    /// The same, for one that this program checks itself, and that nothing keeps from being guessed.
    pub(crate) fn require_strong(self) -> Result<SecretString, Failure> {
        let secret = self.require()?;
        if secret.expose_secret().len() < MIN_STRONG_BYTES {
            let variable = self.variable;
            tracing::warn!(
                "{variable} is short enough to guess: `openssl rand -hex 32` makes a new one"
            );
        }
        Ok(secret)
    }
}

const MIN_STRONG_BYTES: usize = 16;

/// Follows the files of `--PREFIX-cert` and `--PREFIX-key`, which come together or not at all, and
/// of `--PREFIX-ca` if there is such a flag. Without any there is no TLS.
pub(crate) fn watch_certificates(
    purpose: &'static str,
    prefix: &str,
    (certificate, key): (&Option<PathBuf>, &Option<PathBuf>),
    authority: Option<&Option<PathBuf>>,
) -> Result<Option<Certificates>, Failure> {
    if certificate.is_some() != key.is_some() {
        let cause = format!("only one of --{prefix}-cert and --{prefix}-key is given");
        return Err(Failure::usage(cause, "give both, or neither"));
    } else if certificate.is_some() && authority == Some(&None) {
        return Err(Failure::usage(
            format!("--{prefix}-cert is given without --{prefix}-ca"),
            format!("give --{prefix}-ca the authority that signed the other side's certificate"),
        ));
    }
    let (identity, authority) =
        (certificate.clone().zip(key.clone()), authority.cloned().flatten());
    if identity.is_none() && authority.is_none() {
        return Ok(None);
    }
    let watched = Certificates::watch(CertificateFiles { purpose, authority, identity });
    let help = format!(
        "give the --{prefix}-… flags readable files in PEM, and the key of that certificate"
    );
    watched.map(Some).map_err(|error| Failure::new(error, help))
}
