//! The keys of one signer, from any of the forms in which login providers publish them.

use std::{collections::BTreeMap, fmt, fs, path::Path};

use jsonwebtoken::{
    Algorithm, DecodingKey, DecodingKeyKind, Header, Validation,
    jwk::{AlgorithmParameters, EllipticCurve, Jwk, PublicKeyUse},
};
use serde_json::Value;
use x509_cert::{
    Certificate,
    der::{
        Decode,
        asn1::{ObjectIdentifier, UintRef},
        oid::db::{
            rfc5912::{RSA_ENCRYPTION, SECP_256_R_1, SECP_384_R_1},
            rfc8410::ID_ED_25519,
        },
    },
    spki::SubjectPublicKeyInfoOwned,
};

/// Each key is bound to the algorithms of its kind, whatever a token says.
#[derive(Clone, Default)]
pub struct KeySet(Vec<SigningKey>);

#[derive(Clone)]
struct SigningKey {
    id: Option<String>,
    algorithms: Vec<Algorithm>,
    key: DecodingKey,
}

/// Each error is the cause.
impl KeySet {
    /// Reads a JWKS, public keys and certificates in PEM, or a JSON object of those by their ids.
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let keys = match serde_json::from_slice::<BTreeMap<String, Value>>(text) {
            Err(error) if text.trim_ascii_start().starts_with(b"{") => {
                return Err(format!("its JSON is malformed: {error}"));
            }
            Err(_) => from_pem(None, text)?,
            Ok(object) => match object.get("keys") {
                Some(Value::Array(all)) => from_jwks(all)?,
                _ if object.contains_key("kty") => vec![from_jwk(&Value::from_iter(object))?],
                _ if object.is_empty() => return Err(NO_KEY.into()),
                _ => {
                    let read = |(id, pem): (&String, &Value)| {
                        from_pem(Some(id), pem.as_str().unwrap_or_default().as_bytes())
                    };
                    object.iter().map(read).collect::<Result<Vec<_>, _>>()?.concat()
                }
            },
        };
        if keys.len() > MAX_KEYS {
            return Err(format!("it holds more than {MAX_KEYS} keys"));
        }
        Ok(Self(keys))
    }

    pub fn read(path: &Path) -> Result<Self, String> {
        let keys = fs::read(path).map_err(|error| error.to_string());
        keys.and_then(|text| Self::parse(&text))
            .map_err(|cause| format!("{}: {cause}", path.display()))
    }

    pub(super) fn add_secret(&mut self, key: DecodingKey) {
        self.0.push(SigningKey { id: None, algorithms: vec![Algorithm::HS256], key });
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any key could be the one that a token's header names.
    pub(super) fn may_hold(&self, header: &Header) -> bool {
        self.0.iter().any(|key| key.answers_to(header))
    }

    pub(super) fn has_signed(&self, token: &str, header: &Header) -> bool {
        // The library would read the system's clock, so it checks the signature alone.
        let mut validation = Validation::new(header.alg);
        validation.required_spec_claims.clear();
        (validation.validate_exp, validation.validate_aud) = (false, false);
        let mut keys =
            self.0.iter().filter(|it| it.answers_to(header) && it.algorithms.contains(&header.alg));
        keys.any(|it| jsonwebtoken::decode::<Value>(token, &it.key, &validation).is_ok())
    }
}

impl fmt::Debug for KeySet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|key| (&key.id, &key.algorithms))).finish()
    }
}

impl SigningKey {
    fn answers_to(&self, header: &Header) -> bool {
        self.id.is_none() || header.kid.is_none() || self.id == header.kid
    }
}

/// A token that names no key is tried against each.
const MAX_KEYS: usize = 100;
const MIN_RSA_BITS: usize = 2_048;
const RSA: [Algorithm; 6] = {
    use Algorithm::*;
    [RS256, RS384, RS512, PS256, PS384, PS512]
};
const NO_KEY: &str = "it holds no RSA, P-256, P-384 or Ed25519 public key";

/// Providers list keys for other purposes too. An empty list withdraws all.
fn from_jwks(all: &[Value]) -> Result<Vec<SigningKey>, String> {
    let keys: Vec<_> = all.iter().flat_map(from_jwk).collect();
    match all.first() {
        Some(first) if keys.is_empty() => from_jwk(first).map(|key| vec![key]),
        _ => Ok(keys),
    }
}

fn from_jwk(json: &Value) -> Result<SigningKey, String> {
    use {AlgorithmParameters as Kind, EllipticCurve::*};
    let jwk: Jwk = serde_json::from_value(json.clone()).map_err(|_| NO_KEY)?;
    if jwk.common.public_key_use.as_ref().is_some_and(|it| *it != PublicKeyUse::Signature) {
        return Err("it holds no key for signatures".into());
    }
    let key = DecodingKey::from_jwk(&jwk).map_err(|_| NO_KEY)?;
    let algorithms: &[_] = match &jwk.algorithm {
        Kind::RSA(_) => &RSA,
        Kind::EllipticCurve(it) if it.curve == P256 => &[Algorithm::ES256],
        Kind::EllipticCurve(it) if it.curve == P384 => &[Algorithm::ES384],
        Kind::OctetKeyPair(it) if it.curve == Ed25519 => &[Algorithm::EdDSA],
        // A secret that is published is none.
        _ => return Err(NO_KEY.into()),
    };
    let named = json["alg"].as_str().map(|name| name.parse::<Algorithm>().ok());
    let algorithms =
        algorithms.iter().copied().filter(|it| named.is_none_or(|named| named == Some(*it)));
    checked(SigningKey { id: jwk.common.key_id, algorithms: algorithms.collect(), key })
}

fn from_pem(id: Option<&String>, text: &[u8]) -> Result<Vec<SigningKey>, String> {
    let blocks = pem::parse_many(text).map_err(|error| format!("its PEM is malformed: {error}"))?;
    let (mut keys, mut issuer) = (Vec::new(), None);
    for block in &blocks {
        let der = block.contents();
        let found = match block.tag() {
            "RSA PUBLIC KEY" => Some((&RSA[..], DecodingKey::from_rsa_der(der))),
            "PUBLIC KEY" => SubjectPublicKeyInfoOwned::from_der(der).ok().and_then(from_spki),
            "CERTIFICATE" => {
                let it = Certificate::from_der(der).map_err(|_| NO_KEY)?.tbs_certificate;
                // The rest of a chain vouches for the signer, and must not sign tokens itself.
                let next = Some(it.issuer).filter(|issuer| *issuer != it.subject);
                if std::mem::replace(&mut issuer, next) == Some(it.subject) {
                    continue;
                }
                from_spki(it.subject_public_key_info)
            }
            tag if tag.ends_with("PRIVATE KEY") => {
                return Err(
                    "it holds a private key, whose public half `openssl pkey -pubout` prints"
                        .into(),
                );
            }
            _ => None,
        };
        let (algorithms, key) = found.ok_or(NO_KEY)?;
        keys.push(checked(SigningKey { id: id.cloned(), algorithms: algorithms.into(), key })?);
    }
    if keys.is_empty() { Err(format!("{NO_KEY}, in PEM or as a JWKS")) } else { Ok(keys) }
}

fn from_spki(info: SubjectPublicKeyInfoOwned) -> Option<(&'static [Algorithm], DecodingKey)> {
    let curve = info.algorithm.parameters.and_then(|it| it.decode_as::<ObjectIdentifier>().ok());
    let bytes = info.subject_public_key.raw_bytes();
    Some(match (info.algorithm.oid, curve) {
        (RSA_ENCRYPTION, _) => (&RSA, DecodingKey::from_rsa_der(bytes)),
        (ID_ED_25519, _) => (&[Algorithm::EdDSA], DecodingKey::from_ed_der(bytes)),
        (_, Some(SECP_256_R_1)) => (&[Algorithm::ES256], DecodingKey::from_ec_der(bytes)),
        (_, Some(SECP_384_R_1)) => (&[Algorithm::ES384], DecodingKey::from_ec_der(bytes)),
        _ => return None,
    })
}

/// The library takes an RSA key that can be factored, and panics on a short Ed25519 key.
fn checked(key: SigningKey) -> Result<SigningKey, String> {
    let first = key.algorithms.first().ok_or(NO_KEY)?;
    let modulus_bytes = match key.key.kind() {
        DecodingKeyKind::SecretOrDer(bytes) if *first == Algorithm::EdDSA && bytes.len() != 32 => {
            return Err(NO_KEY.into());
        }
        _ if !RSA.contains(first) => return Ok(key),
        DecodingKeyKind::RsaModulusExponent { n, .. } => {
            n.iter().skip_while(|it| **it == 0).count()
        }
        DecodingKeyKind::SecretOrDer(der) => {
            <[UintRef<'_>; 2]>::from_der(der).map_err(|_| NO_KEY)?[0].as_bytes().len()
        }
    };
    if modulus_bytes * 8 < MIN_RSA_BITS {
        return Err(format!("it holds an RSA key of fewer than {MIN_RSA_BITS} bits"));
    }
    Ok(key)
}
