//! Login providers: whose players are whose, and keys that change.

use gamegrid_client::{CloseReason, Credential};
use gamegrid_gateway::{KeyFetch, KeySet, Settings};
use jsonwebtoken::{Algorithm, EncodingKey, Header, encode, jwk::Jwk};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::{
    rig::{Rig, SECRET, UNIX_SECONDS, settings},
    script::World,
    tokens::{file, openssl, signed, try_login},
};

#[test]
fn one_sub_is_another_player_for_each_issuer_and_the_studios_players_keep_their_keys() {
    let [first, second] = ["1", "2"].map(Provider::new);
    let settings = with_issuers(&[
        format!("first prefix=a: keys={}", first.path()),
        format!("second prefix=b: keys={} aud=game", second.path()),
    ]);
    for (token, expected) in [
        (first.token(json!({ "iss": "first" })), Ok("a:1001")),
        (second.token(json!({ "iss": "second", "aud": "game" })), Ok("b:1001")),
        (first.token(json!({ "iss": "first", "sub": "b:1001" })), Ok("a:b:1001")),
        (signed(SECRET, claims(json!({}))), Ok("1001")),
        (signed(SECRET, claims(json!({ "iss": "studio" }))), Ok("1001")),
        (first.token(json!({ "iss": "second", "aud": "game" })), Err("not signed")),
        (first.token(json!({ "iss": "third" })), Err("not signed")),
        (first.token(json!({})), Err("not signed")),
        (first.token(json!({ "iss": "first", "sub": "" })), Err("`sub`")),
        (second.token(json!({ "iss": "second" })), Err("`aud`")),
        (signed(SECRET, claims(json!({ "iss": "first" }))), Err("not signed")),
        (signed(SECRET, claims(json!({ "sub": "a:1001" }))), Err("another issuer")),
    ] {
        assert_logs_in(&settings, token, expected);
    }
}

#[test]
fn keys_that_are_bound_to_no_issuer_serve_only_one() {
    let [first, second] = ["1", "2"].map(Provider::new);
    let mut settings = settings();
    let named = |name: &str| json!({ "iss": name });
    settings.token_keys.add_file(first.file.path()).unwrap();
    assert_logs_in(&settings, first.token(named("first")), Ok("1001"));
    assert_logs_in(&settings, signed(SECRET, claims(named("other"))), Err("--token-issuer"));
    settings.token_keys.add_file(second.file.path()).unwrap();
    assert_logs_in(&settings, first.token(named("first")), Err("--token-issuer"));
    assert_logs_in(&settings, second.token(json!({})), Ok("1001"));

    // The way on, in which the first provider's players keep their characters.
    let settings = with_issuers(&[
        format!("first prefix= keys={}", first.path()),
        "other prefix=b: keys=secret".into(),
    ]);
    assert_logs_in(&settings, first.token(named("first")), Ok("1001"));
    assert_logs_in(&settings, signed(SECRET, claims(named("other"))), Ok("b:1001"));
    assert_logs_in(&settings, signed(SECRET, claims(json!({}))), Err("not signed"));
    assert_logs_in(&settings, first.token(json!({ "iss": "first", "sub": "b:1" })), Err("another"));
}

#[test]
fn issuers_that_could_reach_each_others_players_are_refused() {
    let add = |text: &str| {
        let mut keys =
            with_issuers(&["https://a.test prefix=a:".into(), "c prefix= keys=secret".into()])
                .token_keys;
        keys.add_issuer(text.parse()?).map_err(|error| error.to_string())
    };
    assert_eq!(add("https://b.test prefix=b:"), Ok(()));
    for (text, cause) in [
        ("https://b.test", "needs a prefix"),
        ("https://b.test prefix=a", "could name a player"),
        ("https://b.test prefix=a:b", "could name a player"),
        ("https://b.test prefix=", "could name a player"),
        ("https://b.test prefix=g", "a guest"),
        ("https://a.test prefix=b:", "twice"),
        ("b prefix=b: keys=secret", "shares the token secret"),
        ("b prefix=b:", "needs keys="),
        ("b prefix=b: keys=/nonexistent", "/nonexistent"),
        ("b prefix=b: jwks=https://b.test", "keys=URL"),
    ] {
        let error = add(text).unwrap_err();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn the_first_token_of_a_new_key_waits_for_a_fetch_and_made_up_keys_cannot_hurry_one() {
    let [old, new, unknown] = ["old", "new", "unknown"].map(Provider::new);
    let mut rig = Rig::with(World::new(&[]), with_issuers(&["https://a.test prefix=a:".into()]));
    let enter = |rig: &mut Rig, provider: &Provider| {
        let subject = rig.players.len().to_string();
        let player = rig.add(0, provider.token(json!({ "iss": "https://a.test", "sub": subject })));
        rig.tick();
        player
    };
    let answer = |rig: &mut Rig, fetch: KeyFetch, published: Option<&Provider>| {
        let keys = published.map(|it| (KeySet::read(it.file.path()).unwrap(), u64::MAX));
        rig.gateways[0].handle_keys(rig.now, &fetch, keys);
        rig.run(2);
    };
    let poll =
        |rig: &mut Rig, seconds: u64| rig.gateways[0].poll_key_fetch(rig.now + seconds * 1_000_000);
    let is_in = |rig: &Rig, player: usize| rig.players[player].session.is_connected();

    let (fetch, early) = (poll(&mut rig, 0).unwrap(), enter(&mut rig, &old));
    assert!(!is_in(&rig, early) && poll(&mut rig, 9).is_none());
    answer(&mut rig, fetch, Some(&old));
    assert!(is_in(&rig, early) && poll(&mut rig, 290).is_none());

    let (rotated, stranger) = (enter(&mut rig, &new), enter(&mut rig, &unknown));
    assert!(poll(&mut rig, 0).is_none());
    rig.run(40);
    let fetch = poll(&mut rig, 0).unwrap();
    answer(&mut rig, fetch, Some(&new));
    assert!(is_in(&rig, rotated) && is_in(&rig, early));
    assert_eq!(rig.players[stranger].verdict(), Some((CloseReason::Unauthorized, false)));

    // While the provider is away, its last keys hold.
    let withdrawn = enter(&mut rig, &old);
    let fetch = poll(&mut rig, 2).unwrap();
    answer(&mut rig, fetch, None);
    assert_eq!(rig.players[withdrawn].verdict(), Some((CloseReason::Unavailable, true)));
    let late = enter(&mut rig, &new);
    rig.run(2);
    assert!(is_in(&rig, late) && poll(&mut rig, 10).is_some());
}

#[test]
fn only_strong_public_keys_for_signatures_are_taken() {
    let public =
        |options: &str| openssl("pkey -pubout", &openssl(&format!("genpkey {options}"), b""));
    let jwks = |key: Value| json!({ "keys": [key] }).to_string().into_bytes();
    let mut for_encryption = Provider::new("1").jwk;
    for_encryption["use"] = "enc".into();
    for (text, cause) in [
        (public("-algorithm rsa -pkeyopt rsa_keygen_bits:1024"), "fewer than 2048 bits"),
        (public("-algorithm ec -pkeyopt ec_paramgen_curve:P-521"), "no RSA, P-256"),
        (jwks(json!({ "kty": "RSA", "n": "AQAB", "e": "AQAB" })), "fewer than 2048 bits"),
        (jwks(json!({ "kty": "OKP", "crv": "Ed25519", "x": "AQAB" })), "no RSA, P-256"),
        (jwks(json!({ "kty": "oct", "k": "c2VjcmV0", "alg": "HS256" })), "no RSA, P-256"),
        (jwks(for_encryption), "no key for signatures"),
        (b"<html>".to_vec(), "no RSA, P-256"),
        (b"{}".to_vec(), "no RSA, P-256"),
        (b"{\"keys\": [".to_vec(), "malformed"),
    ] {
        let error = KeySet::parse(&text).unwrap_err();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

/// It signs with ES256, and publishes a JWKS that also holds a key of an unknown kind.
struct Provider {
    key: EncodingKey,
    jwk: Value,
    file: NamedTempFile,
}

impl Provider {
    fn new(id: &str) -> Self {
        let private = openssl("genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256", b"");
        let key = EncodingKey::from_ec_pem(&private).unwrap();
        let mut jwk = json!(Jwk::from_encoding_key(&key, Algorithm::ES256).unwrap());
        jwk["kid"] = id.into();
        let file = file(json!({ "keys": [{ "kty": "AKP" }, jwk] }).to_string().as_bytes());
        Self { key, jwk, file }
    }

    fn path(&self) -> &str {
        self.file.path().to_str().unwrap()
    }

    fn token(&self, more: Value) -> Credential {
        let mut header = Header::new(Algorithm::ES256);
        header.kid = self.jwk["kid"].as_str().map(Into::into);
        Credential::Token(encode(&header, &claims(more), &self.key).unwrap())
    }
}

fn claims(mut more: Value) -> Value {
    more["exp"] = (UNIX_SECONDS + 600).into();
    more.as_object_mut().unwrap().entry("sub").or_insert("1001".into());
    more
}

fn with_issuers(issuers: &[String]) -> Settings {
    let mut settings = settings();
    issuers.iter().for_each(|it| settings.token_keys.add_issuer(it.parse().unwrap()).unwrap());
    settings
}

/// `expected` is the player's key, or words of the refusal.
#[track_caller]
fn assert_logs_in(settings: &Settings, token: Credential, expected: Result<&str, &str>) {
    match (try_login(settings, token), expected) {
        (Ok((key, _)), Ok(expected)) => assert_eq!(key, expected),
        (Err(message), Err(cause)) if message.contains(cause) => {}
        (outcome, _) => panic!("{outcome:?}, and not {expected:?}"),
    }
}
