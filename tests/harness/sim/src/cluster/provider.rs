//! A login provider that keeps changing its key, and that gateways sometimes cannot reach.

use gamegrid_contract::{Micros, layout::MemberId};
use gamegrid_gateway::{KeyFetch, KeySet};
use gamegrid_world::{Game, Key};
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::json;

use super::Cluster;
use crate::plan::{MILLI, SECOND};

/// As a gateway is told of it.
pub const PROVIDER: &str = "https://provider.invalid prefix=";

const ROTATION: Micros = 4 * SECOND;
/// A client may keep its token for a whole run, so no key is withdrawn.
const MAX_KEYS: u64 = 16;

impl<G: Game> Cluster<G> {
    pub(super) fn providers_token(&self, key: &Key, expiry: u64) -> String {
        let number = self.newest_key();
        let mut header = Header::new(Algorithm::EdDSA);
        header.kid = Some(number.to_string());
        let claims =
            json!({ "iss": PROVIDER.split(' ').next(), "sub": key.as_str(), "exp": expiry });
        jsonwebtoken::encode(&header, &claims, &signing_key(number)).expect("the key is whole")
    }

    pub(super) fn fetch_keys(&mut self, gateway: MemberId, fetch: KeyFetch) {
        // A fetch that no hello has prompted comes just before a rotation, so that one must.
        let count = self.newest_key() + u64::from(fetch.hellos > 0);
        let published = (0..count).map(|number| {
            let jwk = Jwk::from_encoding_key(&signing_key(number), Algorithm::EdDSA);
            let mut jwk = json!(jwk.expect("the key is whole"));
            jwk["kid"] = number.to_string().into();
            jwk
        });
        let keys =
            KeySet::parse(json!({ "keys": Vec::from_iter(published) }).to_string().as_bytes());
        let keys =
            Some((keys.expect("it is a JWKS"), Micros::MAX)).filter(|_| !self.random.one_in(8));
        let arrival = self.now + self.random.range(MILLI..300 * MILLI);
        self.on(gateway, arrival, move |cluster| {
            let waited = if keys.is_some() { fetch.hellos as u64 } else { 0 };
            cluster.tally.add("hellos that waited for a new key", waited);
            cluster
                .hand_gateway(gateway, |front, now| front.machine.handle_keys(now, &fetch, keys));
        });
    }

    fn newest_key(&self) -> u64 {
        (self.now / ROTATION).min(MAX_KEYS - 1)
    }
}

/// PKCS #8 around the seed of an Ed25519 key.
fn signing_key(number: u64) -> EncodingKey {
    let head = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
    EncodingKey::from_ed_der(&[&head[..], &[number as u8; 32]].concat())
}
