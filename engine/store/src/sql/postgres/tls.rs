//! Whether a connection is encrypted, and with which files. They are read for each connection.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    ClientConfig, SupportedProtocolVersion,
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
    version::{TLS12, TLS13},
};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::{Certificate, der::Decode};

use super::{
    conninfo::Conninfo,
    passfile::read_private,
    verifier::{Trust, Verifier},
};

pub(super) struct Tls {
    /// The second is tried if the server's `pg_hba.conf` turns the first away.
    pub attempts: &'static [SslMode],
    /// `None` if the server is not checked.
    roots: Option<Roots>,
    checks_name: bool,
    /// A client certificate, and its key.
    identity: Option<(PathBuf, PathBuf)>,
    versions: Vec<&'static SupportedProtocolVersion>,
    sends_name: bool,
}

enum Roots {
    File(PathBuf),
    System,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Tls {
    /// The error is the cause.
    pub fn new(options: &Conninfo, home: Option<&Path>) -> Result<Self, String> {
        let usual = |name| Some(home?.join(".postgresql").join(name)).filter(|path| path.exists());
        let file = |keyword, name| options.get(keyword).map(PathBuf::from).or_else(|| usual(name));
        let required =
            options.choice("requiressl", &[("0", Mode::Prefer), ("1", Mode::Require)])?;
        let mode = options.choice("sslmode", &MODES)?.or(required).unwrap_or(Mode::Prefer);
        let roots = match (options.get("sslrootcert"), file("sslrootcert", "root.crt")) {
            _ if mode == Mode::Disable => None,
            (Some("system"), _) => Some(Roots::System),
            (_, Some(path)) => Some(Roots::File(path)),
            (_, None) => (mode >= Mode::VerifyCa).then_some(Roots::System),
        };
        if let Some(list) = roots.as_ref().and(usual("root.crl")) {
            return Err(format!(
                "{} is a revocation list (sslcrl), which is not supported",
                list.display()
            ));
        }
        let attempts: &[_] = match mode {
            Mode::Disable => &[SslMode::Disable],
            // Whoever names an authority does not mean to be answered by anybody in plain text.
            _ if options.get("sslrootcert").is_some() => &[SslMode::Require],
            Mode::Allow => &[SslMode::Disable, SslMode::Prefer],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            _ => &[SslMode::Require],
        };

        let is_shown = options.choice("sslcertmode", &[("allow", true), ("disable", false)])?;
        let identity = match (file("sslcert", "postgresql.crt"), file("sslkey", "postgresql.key")) {
            _ if is_shown == Some(false) || mode == Mode::Disable => None,
            (Some(_), None) => return Err("sslcert needs sslkey".into()),
            (certificate, key) => certificate.zip(key),
        };
        let least = options.choice("ssl_min_protocol_version", &VERSIONS)?.unwrap_or(0);
        let most = options.choice("ssl_max_protocol_version", &VERSIONS[2..])?.unwrap_or(3);
        let versions = [(2, &TLS12), (3, &TLS13)].into_iter();
        Ok(Self {
            attempts,
            // A public authority signs for anybody, so with one only the name proves anything.
            checks_name: mode == Mode::VerifyFull || matches!(roots, Some(Roots::System)),
            roots,
            identity,
            versions: versions.filter(|it| (least..=most).contains(&it.0)).map(|it| it.1).collect(),
            sends_name: options.choice("sslsni", &[("0", false), ("1", true)])?.unwrap_or(true),
        })
    }

    /// Exports when the client certificate expires, or the last authority if that is sooner.
    pub fn record_expiry(&self) {
        let ends =
            |path| certificates("", path).unwrap_or_default().into_iter().map(|it| expiry(&it));
        let own = self.identity.as_ref().and_then(|(certificate, _)| ends(certificate).next()?);
        let authority = match &self.roots {
            Some(Roots::File(path)) => ends(path).max().flatten(),
            _ => None,
        };
        if let Some(end) = own.into_iter().chain(authority).min() {
            metrics::gauge!("gamegrid_certificate_expiry_timestamp_seconds", "purpose" => "store")
                .set(end as f64);
        }
    }

    /// Reads the files. The error is the cause.
    pub fn connector(&self) -> Result<MakeRustlsConnect, String> {
        #[allow(deprecated, reason = "the whole workspace uses ring")]
        let provider = Arc::new(crypto::ring::default_provider());
        let trust = match &self.roots {
            None => Trust::Anyone,
            Some(Roots::System) => Trust::Public(rustls_native_certs::load_native_certs().certs),
            Some(Roots::File(path)) => Trust::Private(certificates("sslrootcert", path)?),
        };
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Verifier { trust, checks_name: self.checks_name, algorithms };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&self.versions)
            .map_err(|_| "ssl_min_protocol_version is above ssl_max_protocol_version")?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            Some((certificate, key)) => {
                let identity = read_identity(certificate, key, &provider)?;
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
            }
            None => builder.with_no_client_auth(),
        };
        config.enable_sni = self.sends_name;
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }
}

const MODES: [(&str, Mode); 6] = [
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];
const VERSIONS: [(&str, u8); 4] = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];

/// At least one.
fn certificates(keyword: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(all) if all.is_empty() => Err(unusable(keyword, path, "it holds no certificate in PEM")),
        all => all.map_err(|error| unusable(keyword, path, error)),
    }
}

/// It leaves the certificate to the server to judge, as rustls reads none of version 1.
fn read_identity(
    certificate: &Path,
    key: &Path,
    provider: &CryptoProvider,
) -> Result<CertifiedKey, String> {
    let text = read_private(key).map_err(|error| unusable("sslkey", key, error))?;
    let signer = PrivateKeyDer::from_pem_slice(&text).ok();
    let signer = signer.and_then(|it| provider.key_provider.load_private_key(it).ok());
    let cause = "it holds no unencrypted RSA, P-256, P-384 or Ed25519 key in PEM";
    let signer = signer.ok_or_else(|| unusable("sslkey", key, cause))?;
    Ok(CertifiedKey::new(certificates("sslcert", certificate)?, signer))
}

/// In seconds since 1970.
fn expiry(certificate: &CertificateDer<'_>) -> Option<u64> {
    let validity = Certificate::from_der(certificate).ok()?.tbs_certificate.validity;
    Some(validity.not_after.to_unix_duration().as_secs())
}

fn unusable(keyword: &str, path: &Path, cause: impl Display) -> String {
    format!("{} ({keyword}) is unusable: {cause}", path.display())
}
