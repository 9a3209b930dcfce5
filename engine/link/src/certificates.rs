//! Certificates that follow their files, so that a renewal needs no restart.
//!
//! Connections that are open keep what they began with. Files that cannot be used, as when only one
//! of a pair is written yet, change nothing.

use std::{
    fmt::Display,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
    time::Duration,
};

use rustls::{
    RootCertStore, ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert, WebPkiClientVerifier},
    sign::{CertifiedKey, SingleCertAndKey},
};
use tokio::{sync::watch, task::spawn_blocking, time::timeout};
use tokio_rustls::TlsAcceptor;
use tonic::transport::{self, ClientTlsConfig};
use x509_cert::{Certificate, der::Decode};

use crate::{ConfigError, unix_ms};

/// Files in PEM.
#[derive(Clone, Debug)]
pub struct CertificateFiles {
    /// The label of their metric, and their name in the log.
    pub purpose: &'static str,
    /// Signed the other side's certificate.
    pub authority: Option<PathBuf>,
    /// This side's certificate chain, and its private key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

/// The latest usable contents of some [`CertificateFiles`].
#[derive(Clone)]
pub struct Certificates(watch::Receiver<Loaded>);

/// Has this process read its certificates and keys again now, and not at their next turn.
pub fn reload() {
    RELOADS.send_replace(());
}

/// Changes at each [`reload`].
pub fn reloads() -> watch::Receiver<()> {
    RELOADS.subscribe()
}

/// The cryptography of every TLS connection.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but needs only a C compiler")]
pub fn crypto() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

impl Certificates {
    /// Reads the files, and again each second while a clone lives. Call it inside a tokio runtime.
    pub fn watch(files: CertificateFiles) -> Result<Self, ConfigError> {
        let loaded = files.read().and_then(|texts| files.load(texts)).map_err(ConfigError)?;
        let (sender, receiver) = watch::channel(loaded);
        tokio::spawn(follow(files, sender));
        Ok(Self(receiver))
    }

    /// Whether the other side would take this side's certificate, as far as its dates go.
    pub fn is_valid(&self) -> bool {
        self.0.borrow().is_valid()
    }

    /// For one connection. With an authority, the client must show a certificate, and speak HTTP/2.
    ///
    /// # Panics
    /// If the files have no identity.
    pub fn acceptor(&self) -> TlsAcceptor {
        self.0.borrow().acceptor.clone().expect("a listener has a certificate")
    }

    pub(crate) fn has_identity(&self) -> bool {
        self.0.borrow().key.is_some()
    }

    /// For one connection.
    pub(crate) fn client(&self) -> ClientTlsConfig {
        let Texts { authority, identity } = &self.0.borrow().texts;
        let authorities = authority.iter().map(transport::Certificate::from_pem);
        let config = ClientTlsConfig::new().ca_certificates(authorities);
        match identity {
            Some((chain, key)) => config.identity(transport::Identity::from_pem(chain, key)),
            None => config,
        }
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.borrow().key.clone()
    }
}

impl std::fmt::Debug for Certificates {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Certificates").finish_non_exhaustive()
    }
}

pub(crate) const EXPIRY_METRIC: &str = "gamegrid_certificate_expiry_timestamp_seconds";
const READ_INTERVAL: Duration = Duration::from_secs(1);

static RELOADS: LazyLock<watch::Sender<()>> = LazyLock::new(watch::Sender::default);

#[derive(PartialEq)]
struct Texts {
    authority: Option<Vec<u8>>,
    identity: Option<(Vec<u8>, Vec<u8>)>,
}

struct Loaded {
    texts: Texts,
    key: Option<Arc<CertifiedKey>>,
    acceptor: Option<TlsAcceptor>,
    /// The first and the last second of this side's certificate.
    validity: (u64, u64),
    /// That last second, or the last of the longest-lived authority if that comes before.
    expiry: u64,
}

impl Loaded {
    fn is_valid(&self) -> bool {
        (self.validity.0..=self.validity.1).contains(&(unix_ms() / 1_000))
    }
}

async fn follow(files: CertificateFiles, current: watch::Sender<Loaded>) {
    let (purpose, mut reloads, mut last_complaint) = (files.purpose, reloads(), None);
    while !current.is_closed() {
        let (files, updated) = (files.clone(), current.clone());
        let Ok(renewed) = spawn_blocking(move || files.renew(&updated)).await else { return };
        metrics::gauge!(EXPIRY_METRIC, "purpose" => purpose).set(current.borrow().expiry as f64);
        let complaint = match renewed {
            Err(cause) => {
                Some(format!("the certificates for {purpose} stay as they were: {cause}"))
            }
            Ok(()) if current.borrow().is_valid() => None,
            Ok(()) => Some(format!("the certificate for {purpose} {OUT_OF_DATE}: renew its files")),
        };
        if let Some(text) = complaint.as_ref().filter(|_| complaint != last_complaint) {
            tracing::warn!("{text}");
        }
        last_complaint = complaint;
        let _ = timeout(READ_INTERVAL, reloads.changed()).await;
    }
}

const OUT_OF_DATE: &str = "has expired, or is not valid yet";

/// Each error is the cause.
impl CertificateFiles {
    fn renew(&self, current: &watch::Sender<Loaded>) -> Result<(), String> {
        let texts = self.read()?;
        if texts == current.borrow().texts {
            return Ok(());
        }
        let loaded = self.load(texts)?;
        if !loaded.is_valid() && current.borrow().is_valid() {
            return Err(format!("the new one {OUT_OF_DATE}"));
        }
        current.send_replace(loaded);
        tracing::info!("the certificates for {} are renewed", self.purpose);
        Ok(())
    }

    fn read(&self) -> Result<Texts, String> {
        let read = |path: &PathBuf| fs::read(path).map_err(|error| unusable(path, error));
        let identity = self.identity.as_ref().map(|(chain, key)| Ok((read(chain)?, read(key)?)));
        Ok(Texts {
            authority: self.authority.as_ref().map(read).transpose()?,
            identity: identity.transpose().map_err(|cause: String| cause)?,
        })
    }

    fn load(&self, texts: Texts) -> Result<Loaded, String> {
        let (mut clients, mut expiry) = (None, u64::MAX);
        if let Some((path, text)) = self.authority.as_ref().zip(texts.authority.as_ref()) {
            let (authorities, mut roots) = (certificates(path, text)?, RootCertStore::empty());
            expiry = authorities.iter().flat_map(validity).map(|it| it.1).max().unwrap_or(expiry);
            roots.add_parsable_certificates(authorities);
            let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), crypto());
            clients = Some(verifier.build().map_err(|error| unusable(path, error))?);
        }
        let Some(((chain_path, key_path), (chain, key))) =
            self.identity.as_ref().zip(texts.identity.as_ref())
        else {
            return Ok(Loaded {
                texts,
                key: None,
                acceptor: None,
                validity: (0, u64::MAX),
                expiry,
            });
        };
        let chain = certificates(chain_path, chain)?;
        let validity = validity(&chain[0]).map_err(|error| unusable(chain_path, error))?;
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| unusable(key_path, "it holds no unencrypted private key in PEM"))?;
        let key = CertifiedKey::from_der(chain, key, &crypto()).map_err(|error| {
            unusable(chain_path, format_args!("with the key in {}: {error}", key_path.display()))
        })?;
        let (key, is_mutual) = (Arc::new(key), clients.is_some());
        let mut config = ServerConfig::builder_with_provider(crypto())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .with_client_cert_verifier(clients.unwrap_or_else(WebPkiClientVerifier::no_client_auth))
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(key.clone())));
        config.alpn_protocols.extend(is_mutual.then(|| b"h2".to_vec()));
        let (key, acceptor) = (Some(key), Some(Arc::new(config).into()));
        Ok(Loaded { texts, key, acceptor, validity, expiry: expiry.min(validity.1) })
    }
}

/// At least one.
fn certificates(path: &Path, text: &[u8]) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_slice_iter(text).collect::<Result<Vec<_>, _>>() {
        Ok(all) if all.is_empty() => Err(unusable(path, "it holds no certificate in PEM")),
        all => all.map_err(|error| unusable(path, error)),
    }
}

fn validity(certificate: &CertificateDer<'_>) -> x509_cert::der::Result<(u64, u64)> {
    let validity = Certificate::from_der(certificate)?.tbs_certificate.validity;
    Ok([validity.not_before, validity.not_after].map(|it| it.to_unix_duration().as_secs()).into())
}

fn unusable(path: &Path, cause: impl Display) -> String {
    format!("cannot use {}: {cause}", path.display())
}
