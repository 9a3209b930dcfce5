//! The cluster secret, and TLS.

use ring::hmac;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity, Server, ServerTlsConfig};

use crate::{ConfigError, clock::random_bytes, stream::causes};

/// How roles know each other. The secret itself is never sent.
///
/// Without TLS, only the opening of a stream is authenticated, and its contents are plain.
#[derive(Clone)]
pub struct Security {
    key: hmac::Key,
    tls: Option<Tls>,
}

/// Certificates and a key, in PEM.
#[derive(Clone, Default)]
pub struct Tls {
    /// The authority that signed the other side's certificate.
    pub authority: Vec<u8>,
    /// This side's certificate chain and private key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    /// The name to expect in a listener's certificate, in place of the host that is dialed.
    pub server_name: Option<String>,
}

impl Security {
    pub fn new(secret: impl AsRef<[u8]>) -> Self {
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, secret.as_ref()), tls: None }
    }

    /// A secret that only the clones of this value know.
    pub fn random() -> Self {
        Self::new(random_bytes::<32>())
    }

    /// Encrypts every stream. Both sides show a certificate.
    pub fn with_tls(mut self, tls: Tls) -> Result<Self, ConfigError> {
        if tls.identity.is_none() {
            return Err(ConfigError("TLS between roles needs a certificate and its key".into()));
        }
        self.tls = Some(tls);
        let checked = self.server().and_then(|_| self.endpoint("localhost:1"));
        checked.map_err(|error| ConfigError(causes(&error)))?;
        Ok(self)
    }

    /// A key for one purpose, which all roles share and which says nothing of the secret.
    pub fn derive_key(&self, purpose: &str) -> [u8; 32] {
        let tag = self.sign(format!("gamegrid derived key: {purpose}").as_bytes());
        tag.try_into().expect("SHA-256 has 32 bytes")
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Vec<u8> {
        hmac::sign(&self.key, message).as_ref().to_vec()
    }

    pub(crate) fn has_signed(&self, message: &[u8], tag: &[u8]) -> bool {
        hmac::verify(&self.key, message, tag).is_ok()
    }

    pub(crate) fn server(&self) -> Result<Server, tonic::transport::Error> {
        let Some(tls) = &self.tls else { return Ok(Server::builder()) };
        let mut config =
            ServerTlsConfig::new().client_ca_root(Certificate::from_pem(&tls.authority));
        if let Some((certificate, key)) = &tls.identity {
            config = config.identity(Identity::from_pem(certificate, key));
        }
        Server::builder().tls_config(config)
    }

    pub(crate) fn endpoint(&self, address: &str) -> Result<Endpoint, tonic::transport::Error> {
        match &self.tls {
            None => Endpoint::from_shared(format!("http://{address}")),
            Some(tls) => {
                Endpoint::from_shared(format!("https://{address}"))?.tls_config(tls.client())
            }
        }
    }
}

impl Tls {
    pub(crate) fn client(&self) -> ClientTlsConfig {
        let mut config =
            ClientTlsConfig::new().ca_certificate(Certificate::from_pem(&self.authority));
        if let Some((certificate, key)) = &self.identity {
            config = config.identity(Identity::from_pem(certificate, key));
        }
        match &self.server_name {
            Some(name) => config.domain_name(name),
            None => config,
        }
    }
}
