//! The cluster secret, and TLS.

use ring::hmac;
use tonic::transport::Endpoint;

use crate::{Certificates, ConfigError, clock::random_bytes, stream::causes};

/// How roles know each other. The secret itself is never sent.
///
/// Without TLS, only the opening of a stream is authenticated, and its contents are plain.
#[derive(Clone)]
pub struct Security {
    key: hmac::Key,
    certificates: Option<Certificates>,
    server_name: Option<String>,
}

impl Security {
    pub fn new(secret: impl AsRef<[u8]>) -> Self {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_ref());
        Self { key, certificates: None, server_name: None }
    }

    /// A secret that only the clones of this value know.
    pub fn random() -> Self {
        Self::new(random_bytes::<32>())
    }

    /// Encrypts every stream. Both sides show a certificate. `server_name` is the name to expect in a
    /// listener's, in place of the host that is dialed.
    pub fn with_tls(
        self,
        certificates: Certificates,
        server_name: Option<String>,
    ) -> Result<Self, ConfigError> {
        if !certificates.has_identity() {
            return Err(ConfigError("TLS between roles needs a certificate and its key".into()));
        }
        let secured = Self { certificates: Some(certificates), server_name, ..self };
        secured.endpoint("localhost:1").map_err(|error| ConfigError(causes(&error)))?;
        Ok(secured)
    }

    /// `None` without TLS.
    pub fn certificates(&self) -> Option<&Certificates> {
        self.certificates.as_ref()
    }

    /// Dials the `host:port` of another role, over TLS if there is any.
    pub fn endpoint(&self, address: &str) -> Result<Endpoint, tonic::transport::Error> {
        let Some(certificates) = &self.certificates else {
            return Endpoint::from_shared(format!("http://{address}"));
        };
        let config = match &self.server_name {
            Some(name) => certificates.client().domain_name(name),
            None => certificates.client(),
        };
        Endpoint::from_shared(format!("https://{address}"))?.tls_config(config)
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
}
