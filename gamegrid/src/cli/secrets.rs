//! Secrets and certificates. A secret is never a flag, since other users can read those.
//!
//! Whatever may hold one is a [`SecretString`], which no format string can print.

use std::{
    fs,
    path::{Path, PathBuf},
};

use gamegrid_link::Tls;
use secrecy::SecretString;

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
}

pub(crate) fn read_pem(flag: &str, path: &Path) -> Result<Vec<u8>, Failure> {
    let unusable = |cause: &dyn std::fmt::Display| {
        let cause = format!("cannot use {} ({flag}): {cause}", path.display());
        Failure::new(cause, format!("give {flag} a readable file in PEM"))
    };
    let text = fs::read_to_string(path).map_err(|error| unusable(&error))?;
    if text.contains("-----BEGIN ") { Ok(text.into()) } else { Err(unusable(&"it holds no PEM")) }
}

/// A certificate chain and its private key.
pub(crate) type Identity = (Vec<u8>, Vec<u8>);

/// Reads `--PREFIX-cert` and `--PREFIX-key`, which come together or not at all.
pub(crate) fn read_identity(
    prefix: &str,
    certificate: &Option<PathBuf>,
    key: &Option<PathBuf>,
) -> Result<Option<Identity>, Failure> {
    let (certificate_flag, key_flag) = (format!("--{prefix}-cert"), format!("--{prefix}-key"));
    match (certificate, key) {
        (None, None) => Ok(None),
        (Some(certificate), Some(key)) => {
            Ok(Some((read_pem(&certificate_flag, certificate)?, read_pem(&key_flag, key)?)))
        }
        _ => Err(Failure::usage(
            format!("only one of {certificate_flag} and {key_flag} is given"),
            "give both, or neither",
        )),
    }
}

/// Reads `--PREFIX-ca`, without which there is no TLS.
pub(crate) fn read_tls(
    prefix: &str,
    authority: &Option<PathBuf>,
    identity: Option<Identity>,
) -> Result<Option<Tls>, Failure> {
    let flag = format!("--{prefix}-ca");
    match authority {
        Some(path) => {
            Ok(Some(Tls { authority: read_pem(&flag, path)?, identity, server_name: None }))
        }
        None if identity.is_none() => Ok(None),
        None => Err(Failure::usage(
            format!("--{prefix}-cert is given without {flag}"),
            format!("give {flag} the authority that signed the other side's certificate"),
        )),
    }
}
