//! Login tokens: JWTs from the studio's own service, or from login providers.
//!
//! A `sub` is unique only within its issuer. So each [`Issuer`] has keys of its own, and a prefix that
//! sets its players apart. Keys that are bound to no issuer are the studio's, and a `sub` that they
//! sign is the player's key as it is.

mod issuer;
mod key_set;

use std::path::Path;

use gamegrid_world::Key;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, dangerous::insecure_decode};
use serde_json::{Map, Value, json};

pub use self::{
    issuer::{Issuer, KeySource},
    key_set::KeySet,
};

/// Who may sign tokens.
#[derive(Clone, Debug, Default)]
pub struct TokenKeys {
    secrets: KeySet,
    signers: Vec<Signer>,
    audience: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum TokenKeyError {
    #[error("the token secret cannot be used: {0}\nhelp: `openssl rand -hex 32` makes a new one")]
    Secret(String),
    #[error(
        "the token keys cannot be used: {0}\nhelp: give public keys or certificates in PEM, or a JWKS"
    )]
    Keys(String),
    #[error("the token issuer {0:?} {1}\nhelp: docs/logins.md describes --token-issuer")]
    Issuer(String, String),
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
    EncodingKey::from_secret(strong(secret)?)
        .and_then(|secret| jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &secret))
        .map_err(|error| TokenKeyError::Secret(error.to_string()))
}

impl TokenKeys {
    /// Accepts HS256 tokens with this secret. Several secrets can be accepted at once.
    pub fn add_secret(&mut self, secret: &[u8]) -> Result<(), TokenKeyError> {
        let key = DecodingKey::from_secret(strong(secret)?);
        self.secrets.add_secret(key.map_err(|error| TokenKeyError::Secret(error.to_string()))?);
        Ok(())
    }

    /// Accepts tokens for the public keys in this file, as it is now and as it becomes.
    pub fn add_file(&mut self, path: &Path) -> Result<(), TokenKeyError> {
        self.add_signer(None, Some(KeySource::File(path.into())))
    }

    /// Accepts this issuer's tokens. One that signs with the secret must come after that.
    pub fn add_issuer(&mut self, issuer: Issuer) -> Result<(), TokenKeyError> {
        let refused = |cause| Err(TokenKeyError::Issuer(issuer.name.clone(), cause));
        let overlaps = |other: &str| {
            let prefix = issuer.prefix.as_str();
            let nests = prefix.starts_with(other) || other.starts_with(prefix);
            nests && prefix.is_empty() == other.is_empty()
        };
        for other in self.issuers() {
            if other.name == issuer.name {
                return refused("is given twice".into());
            } else if overlaps(&other.prefix) {
                return refused(format!(
                    "has a prefix that could name a player of {:?}",
                    other.name
                ));
            } else if other.keys.is_none() && issuer.keys.is_none() {
                return refused(format!("shares the token secret with {:?}", other.name));
            }
        }
        if overlaps(GUEST_PREFIX) {
            return refused("has a prefix that could name a guest".into());
        } else if issuer.keys.is_none() && self.secrets.is_empty() {
            return refused("signs with GAMEGRID_TOKEN_SECRET, which is not set".into());
        }
        let source = issuer.keys.clone();
        self.add_signer(Some(issuer), source)
    }

    /// Accepts only tokens whose `aud` holds this. Otherwise a token must have no `aud`.
    pub fn require_audience(&mut self, audience: impl Into<String>) {
        self.audience = Some(audience.into());
    }

    /// Each signer whose keys can change, and where they are.
    pub(crate) fn sources(&self) -> impl Iterator<Item = (usize, &KeySource)> {
        self.signers.iter().enumerate().filter_map(|(index, it)| Some((index, it.source.as_ref()?)))
    }

    pub(crate) fn replace(&mut self, signer: usize, keys: KeySet) {
        self.signers[signer].keys = keys;
    }

    /// The issuer that the token names, if it may have a key by now that it lacked.
    pub(crate) fn signer_to_ask(&self, token: &str) -> Option<usize> {
        self.issuers().next()?;
        let token = insecure_decode::<Claims>(token).ok()?;
        let index = self.signer_of(&token.claims)?;
        let Signer { keys, source, .. } = &self.signers[index];
        (source.is_some() && !keys.may_hold(&token.header)).then_some(index)
    }

    /// The player's key and the claims as JSON, or why the token is refused.
    pub(crate) fn verify(&self, token: &str, unix_ms: u64) -> Result<(Key, String), &'static str> {
        let read = insecure_decode::<Claims>(token).map_err(|_| NOT_SIGNED)?;
        let has_signed = |keys: &KeySet| keys.has_signed(token, &read.header);
        let issuer = self.authenticate(&read.claims, has_signed)?;
        let claims = read.claims;
        check_times(&claims, unix_ms as f64 / 1e3)?;
        let audience = issuer.and_then(|it| it.audience.as_ref()).or(self.audience.as_ref());
        let meant_for_us = match (claims.get("aud"), audience) {
            (Some(Value::Array(all)), Some(ours)) => all.iter().any(|one| one == ours),
            (Some(one), Some(ours)) => one == ours,
            (theirs, ours) => theirs.is_none() && ours.is_none(),
        };
        if !meant_for_us {
            return Err("the token's `aud` is not this world's");
        }
        let prefix = issuer.map_or("", |issuer| &issuer.prefix);
        let subject = claims.get("sub").and_then(Value::as_str).filter(|it| !it.is_empty());
        let key = subject.and_then(|subject| Key::new(format!("{prefix}{subject}")).ok());
        let key = key.ok_or("the token's `sub` is no key")?;
        let is_others =
            |it: &Issuer| it.prefix.len() > prefix.len() && key.as_str().starts_with(&it.prefix);
        if self.issuers().any(is_others) {
            return Err("the token's `sub` names a player of another issuer");
        }
        Ok((key, Value::Object(claims).to_string()))
    }

    /// The issuer that signed the token, or `None` if the studio did.
    fn authenticate(
        &self,
        claims: &Claims,
        has_signed: impl Fn(&KeySet) -> bool,
    ) -> Result<Option<&Issuer>, &'static str> {
        if let Some(signer) = self.signer_of(claims).map(|index| &self.signers[index]) {
            return has_signed(&signer.keys).then_some(signer.issuer.as_ref()).ok_or(NOT_SIGNED);
        }
        let files: Vec<_> = self.signers.iter().filter(|it| it.issuer.is_none()).collect();
        let is_secret_ours = self.issuers().all(|it| it.keys.is_some() || it.prefix.is_empty());
        let is_only_signer = if is_secret_ours && has_signed(&self.secrets) {
            files.is_empty()
        } else if files.iter().any(|file| has_signed(&file.keys)) {
            files.len() == 1
        } else {
            return Err(NOT_SIGNED);
        };
        // Two signers that each call themselves an issuer would share every `sub`.
        let is_alone = is_only_signer && self.issuers().all(|it| !it.prefix.is_empty());
        match claims.get("iss") {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(_)) if is_alone => Ok(None),
            Some(_) => Err("the token's `iss` is none that the gateway has as a --token-issuer"),
        }
    }

    fn add_signer(
        &mut self,
        issuer: Option<Issuer>,
        source: Option<KeySource>,
    ) -> Result<(), TokenKeyError> {
        let keys = match &source {
            None => self.secrets.clone(),
            Some(KeySource::File(path)) => KeySet::read(path).map_err(TokenKeyError::Keys)?,
            Some(_) => KeySet::default(),
        };
        self.signers.push(Signer { issuer, source, keys });
        Ok(())
    }

    fn issuers(&self) -> impl Iterator<Item = &Issuer> {
        self.signers.iter().filter_map(|signer| signer.issuer.as_ref())
    }

    fn signer_of(&self, claims: &Claims) -> Option<usize> {
        let name = claims.get("iss")?.as_str()?;
        self.signers.iter().position(|it| it.issuer.as_ref().is_some_and(|it| it.name == name))
    }
}

#[derive(Clone, Debug)]
struct Signer {
    issuer: Option<Issuer>,
    source: Option<KeySource>,
    keys: KeySet,
}

type Claims = Map<String, Value>;

const NOT_SIGNED: &str = "the token is not signed by a known key of its issuer";
const GUEST_PREFIX: &str = "guest:";
/// As RFC 7518 requires. One token is enough to guess a shorter secret from.
const MIN_SECRET_BYTES: usize = 32;
const CLOCK_SKEW_SECONDS: f64 = 5.0;
/// The year 5138. As milliseconds it is 1973, so every such time lies beyond it.
const LAST_SECOND: f64 = 1e11;

fn strong(secret: &[u8]) -> Result<&[u8], TokenKeyError> {
    let cause = if secret.len() < MIN_SECRET_BYTES {
        format!("it has fewer than {MIN_SECRET_BYTES} bytes")
    } else if secret.trim_ascii_start().starts_with(b"-----BEGIN ") {
        "it is a PEM, which goes in a file for --token-public-key".into()
    } else {
        return Ok(secret);
    };
    Err(TokenKeyError::Secret(cause))
}

fn check_times(claims: &Claims, now: f64) -> Result<(), &'static str> {
    let time = |name, malformed| match claims.get(name).filter(|it| !it.is_null()) {
        Some(time) => time.as_f64().filter(|it| *it < LAST_SECOND).map(Some).ok_or(malformed),
        None => Ok(None),
    };
    let end = time("exp", "the token's `exp` is not a number of seconds since 1970")?;
    let start = time("nbf", "the token's `nbf` is not a number of seconds since 1970")?;
    if end.ok_or("the token has no `exp`")? + CLOCK_SKEW_SECONDS < now {
        Err("the token has expired")
    } else if start.is_some_and(|start| now + CLOCK_SKEW_SECONDS < start) {
        Err("the token is not valid yet")
    } else {
        Ok(())
    }
}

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
