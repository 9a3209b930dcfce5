//! Login tokens: JWTs from the studio's own service.

use std::fmt;

use gamegrid_world::Key;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde_json::{Map, Value, json};

/// The keys that tokens may be signed with. Each is bound to one algorithm, whatever a token says.
#[derive(Clone, Default)]
pub struct TokenKeys {
    keys: Vec<(Algorithm, DecodingKey)>,
    audience: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum TokenKeyError {
    #[error("the token secret cannot be used ({0}): choose a long random one")]
    Secret(String),
    #[error("the token key is no Ed25519 or RSA public key in PEM")]
    PublicKey,
}

/// An HS256 token for `key`, good until the given second since 1970.
pub fn sign_token(
    secret: &[u8],
    key: &Key,
    expires_unix_seconds: u64,
) -> Result<String, TokenKeyError> {
    sign_token_for(None, secret, key, expires_unix_seconds)
}

/// The same, for gateways that may require an audience.
pub fn sign_token_for(
    audience: Option<&str>,
    secret: &[u8],
    key: &Key,
    expires_unix_seconds: u64,
) -> Result<String, TokenKeyError> {
    let mut claims = json!({ "sub": key.as_str(), "exp": expires_unix_seconds });
    if let Some(audience) = audience {
        claims["aud"] = audience.into();
    }
    EncodingKey::from_secret(secret)
        .and_then(|secret| jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &secret))
        .map_err(|error| TokenKeyError::Secret(error.to_string()))
}

impl TokenKeys {
    /// Accepts HS256 tokens with this secret. Several secrets can be accepted at once.
    pub fn add_secret(&mut self, secret: &[u8]) -> Result<(), TokenKeyError> {
        if secret.is_empty() {
            return Err(TokenKeyError::Secret("it is empty".into()));
        }
        let key = DecodingKey::from_secret(secret)
            .map_err(|error| TokenKeyError::Secret(error.to_string()))?;
        self.keys.push((Algorithm::HS256, key));
        Ok(())
    }

    /// Accepts EdDSA or RS256 tokens, by the kind of this public key.
    pub fn add_public_key(&mut self, pem: &[u8]) -> Result<(), TokenKeyError> {
        if !String::from_utf8_lossy(pem).contains("PUBLIC KEY-----") {
            return Err(TokenKeyError::PublicKey);
        }
        let key = DecodingKey::from_ed_pem(pem)
            .map(|key| (Algorithm::EdDSA, key))
            .or_else(|_| DecodingKey::from_rsa_pem(pem).map(|key| (Algorithm::RS256, key)));
        self.keys.push(key.map_err(|_| TokenKeyError::PublicKey)?);
        Ok(())
    }

    /// Accepts only tokens whose `aud` holds this. Otherwise a token must have no `aud`.
    pub fn require_audience(&mut self, audience: impl Into<String>) {
        self.audience = Some(audience.into());
    }

    /// The player's key and the claims as JSON, or why the token is refused.
    pub(crate) fn verify(&self, token: &str, unix_ms: u64) -> Result<(Key, String), &'static str> {
        let claims = self.signed_claims(token).ok_or("the token is not signed by a known key")?;
        let now = unix_ms as f64 / 1e3;
        let time = |name| claims.get(name).and_then(Value::as_f64);
        if time("exp").ok_or("the token has no `exp`")? + CLOCK_SKEW_SECONDS < now {
            return Err("the token has expired");
        }
        if time("nbf").is_some_and(|start| now + CLOCK_SKEW_SECONDS < start) {
            return Err("the token is not valid yet");
        }
        let meant_for_us = match (claims.get("aud"), &self.audience) {
            (Some(Value::Array(all)), Some(ours)) => all.iter().any(|one| one == ours),
            (Some(one), Some(ours)) => one == ours,
            (theirs, ours) => theirs.is_none() && ours.is_none(),
        };
        if !meant_for_us {
            return Err("the token's `aud` is not this world's");
        }
        let key = claims.get("sub").and_then(Value::as_str).and_then(|sub| Key::new(sub).ok());
        Ok((key.ok_or("the token's `sub` is no key")?, Value::Object(claims).to_string()))
    }

    fn signed_claims(&self, token: &str) -> Option<Map<String, Value>> {
        self.keys.iter().find_map(|(algorithm, key)| {
            // The library would read the system's clock, so it checks the signature alone.
            let mut validation = Validation::new(*algorithm);
            validation.required_spec_claims.clear();
            (validation.validate_exp, validation.validate_aud) = (false, false);
            jsonwebtoken::decode(token, key, &validation).ok().map(|token| token.claims)
        })
    }
}

impl fmt::Debug for TokenKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.keys.iter().map(|(algorithm, _)| algorithm)).finish()
    }
}

const CLOCK_SKEW_SECONDS: f64 = 5.0;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_that_is_signed_for_an_audience_is_accepted_only_there() {
        let (secret, key) = ([7; 32], Key::new("ann").unwrap());
        let mut keys = TokenKeys::default();
        keys.add_secret(&secret).unwrap();
        keys.require_audience("realm");
        let is_accepted = |audience| {
            keys.verify(&sign_token_for(audience, &secret, &key, 60).unwrap(), 0).is_ok()
        };
        assert_eq!([Some("realm"), Some("arena"), None].map(is_accepted), [true, false, false]);
    }
}
