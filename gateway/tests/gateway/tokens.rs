//! Which credentials get in.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use gamegrid_client::{CloseReason, Credential};
use gamegrid_gateway::{KeySet, KeySource, Settings, TokenKeys};
use jsonwebtoken::{Algorithm, EncodingKey, Header, encode};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::{
    rig::{Rig, SECRET, UNIX_SECONDS, settings},
    script::World,
};

#[test]
fn tokens_of_each_algorithm_hand_their_claims_to_the_game() {
    let curves = ["P-256", "P-384"].map(|name| format!("ec -pkeyopt ec_paramgen_curve:{name}"));
    let [ed, rsa, p256, p384] = ["ed25519", "rsa", &curves[0], &curves[1]]
        .map(|kind| openssl(&format!("genpkey -algorithm {kind}"), b""));
    let claims = json!({ "sub": "ada", "exp": UNIX_SECONDS + 60, "role": "mage" });
    let tokens = [
        (Algorithm::HS256, EncodingKey::from_secret(SECRET)),
        (Algorithm::EdDSA, EncodingKey::from_ed_pem(&ed)),
        (Algorithm::RS256, EncodingKey::from_rsa_pem(&rsa)),
        (Algorithm::PS512, EncodingKey::from_rsa_pem(&rsa)),
        (Algorithm::ES256, EncodingKey::from_ec_pem(&p256)),
        (Algorithm::ES384, EncodingKey::from_ec_pem(&p384)),
    ]
    .map(|(algorithm, key)| encode(&Header::new(algorithm), &claims, &key.unwrap()).unwrap());
    let private = [&ed, &rsa, &p256, &p384].map(|key| file(key));
    let export = |command: &str| {
        let each = private
            .each_ref()
            .map(|it| openssl(&format!("{command} {}", it.path().display()), b""));
        each.map(|pem| String::from_utf8(pem).unwrap())
    };
    let (public, certificates) =
        (export("pkey -pubout -in"), export("req -x509 -subj /CN=test -key"));
    let by_id = Value::from_iter(["a", "b", "c", "d"].into_iter().zip(certificates.clone()));
    for text in [public.concat(), certificates.concat().replace('\n', "\r\n"), by_id.to_string()] {
        let mut settings = settings();
        settings.token_keys.add_file(file(text.as_bytes()).path()).unwrap();
        for token in &tokens {
            let login = try_login(&settings, Credential::Token(token.clone()));
            assert_eq!(login, Ok(("ada".into(), claims.to_string())));
        }
        assert!(try_login(&settings, signed(public[1].as_bytes(), claims.clone())).is_err());
    }
    let refusal = TokenKeys::default().add_file(private[0].path()).unwrap_err();
    assert!(refusal.to_string().contains("private key"), "{refusal}");
}

#[test]
fn the_authority_in_a_chain_of_certificates_signs_no_tokens() {
    let certificates = gamegrid_servers::Certificates::generate();
    let read = |path| std::fs::read(path).unwrap();
    let chain = file(&[read(certificates.certificate()), read(certificates.authority())].concat());
    let mut settings = settings();
    settings.token_keys.add_file(chain.path()).unwrap();
    let gets_in = |key| {
        let (key, claims) = (read(key), json!({ "sub": "ada", "exp": UNIX_SECONDS }));
        let token = encode(
            &Header::new(Algorithm::ES256),
            &claims,
            &EncodingKey::from_ec_pem(&key).unwrap(),
        );
        try_login(&settings, Credential::Token(token.unwrap())).is_ok()
    };
    assert!(
        gets_in(certificates.key()) && !gets_in(certificates.authority().with_extension("key"))
    );
}

#[test]
fn bad_tokens_are_refused_with_the_cause() {
    let later = UNIX_SECONDS + 60;
    // {"alg":"none"} and {"sub":"ada","exp":4000000000}
    let unsigned = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhZGEiLCJleHAiOjQwMDAwMDAwMDB9.";
    let cases = [
        (signed(SECRET, json!({ "sub": "ada", "exp": UNIX_SECONDS - 60 })), "expired"),
        (signed(SECRET, json!({ "sub": "ada" })), "no `exp`"),
        (signed(SECRET, json!({ "sub": "ada", "exp": later * 1_000 })), "`exp` is not a number"),
        (signed(SECRET, json!({ "sub": "ada", "exp": later.to_string() })), "`exp` is not a"),
        (signed(SECRET, json!({ "sub": "ada", "exp": later, "nbf": "0" })), "`nbf` is not a"),
        (signed(SECRET, json!({ "sub": "ada", "exp": later, "iss": ["a"] })), "`iss`"),
        (signed(SECRET, json!({ "sub": 1001, "exp": later })), "`sub`"),
        (signed(SECRET, json!({ "sub": "ada", "exp": later, "nbf": later })), "not valid yet"),
        (signed(SECRET, json!({ "sub": "a\nb", "exp": later })), "`sub`"),
        (signed(SECRET, json!({ "sub": "ada", "exp": later, "aud": "shop" })), "`aud`"),
        (signed(&[7; 32], json!({ "sub": "ada", "exp": later })), "not signed"),
        (Credential::Token(unsigned.into()), "not signed"),
        (Credential::Guest("Ada".into()), "no guests"),
    ];
    let settings = Settings { allow_guests: false, ..settings() };
    for (credential, cause) in cases {
        let message = try_login(&settings, credential).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    for weak in [&b""[..], b"x", &[7; 31], b"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA"] {
        assert!(TokenKeys::default().add_secret(weak).is_err());
        assert!(gamegrid_gateway::sign_token(weak, &"ada".parse().unwrap(), later).is_err());
    }
}

#[test]
fn a_required_audience_must_be_named() {
    let mut settings = settings();
    settings.token_keys.require_audience("world");
    let gets_in = |audience: Value| {
        let claims = json!({ "sub": "ada", "exp": UNIX_SECONDS + 60, "aud": audience });
        try_login(&settings, signed(SECRET, claims)).is_ok()
    };
    let audiences = [json!("world"), json!(["shop", "world"]), json!("shop"), Value::Null];
    assert_eq!(audiences.map(gets_in), [true, true, false, false]);
}

pub fn openssl(arguments: &str, input: &[u8]) -> Vec<u8> {
    let mut command = Command::new("openssl");
    command
        .args(arguments.split(' '))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().expect("install openssl: sudo apt-get install openssl");
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub fn file(contents: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(contents).unwrap();
    file
}

pub fn signed(secret: &[u8], claims: Value) -> Credential {
    let key = EncodingKey::from_secret(secret).unwrap();
    Credential::Token(encode(&Header::new(Algorithm::HS256), &claims, &key).unwrap())
}

/// The player's key and the claims that the game gets, or the message of the refusal.
pub fn try_login(settings: &Settings, credential: Credential) -> Result<(String, String), String> {
    let mut rig = Rig::with(World::new(&[]), settings.clone());
    rig.add(0, credential);
    // A token that names an unknown key waits until its issuer's file has been read again.
    rig.tick();
    while let Some(fetch) = rig.gateways[0].poll_key_fetch(rig.now) {
        let KeySource::File(path) = &fetch.source else { panic!("{fetch:?}") };
        let keys = KeySet::read(path).ok().map(|keys| (keys, 0));
        rig.gateways[0].handle_keys(rig.now, &fetch, keys);
    }
    rig.tick();
    let key = rig.players[0].session.key().unwrap_or_default().to_owned();
    rig.world.logins.pop_first().map(|(_, login)| (key, login.claims)).ok_or_else(|| {
        assert_eq!(rig.players[0].verdict(), Some((CloseReason::Unauthorized, false)));
        rig.players[0].closed().unwrap().message.clone()
    })
}
