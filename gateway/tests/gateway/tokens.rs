//! Which credentials get in.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use gamegrid_client::{CloseReason, Credential};
use gamegrid_gateway::{Settings, TokenKeys};
use jsonwebtoken::{Algorithm, EncodingKey, Header, encode};
use serde_json::{Value, json};

use crate::{
    rig::{Rig, SECRET, UNIX_SECONDS, settings},
    script::World,
};

#[test]
fn tokens_of_each_algorithm_hand_their_claims_to_the_game() {
    let (ed, rsa) =
        (openssl("genpkey -algorithm ed25519", b""), openssl("genpkey -algorithm rsa", b""));
    let mut settings = settings();
    for private in [&ed, &rsa] {
        assert!(settings.token_keys.add_public_key(private).is_err());
        settings.token_keys.add_public_key(&openssl("pkey -pubout", private)).unwrap();
    }
    let claims = json!({ "sub": "ada", "exp": UNIX_SECONDS + 60, "role": "mage" });
    for (algorithm, key) in [
        (Algorithm::HS256, EncodingKey::from_secret(SECRET)),
        (Algorithm::EdDSA, EncodingKey::from_ed_pem(&ed)),
        (Algorithm::RS256, EncodingKey::from_rsa_pem(&rsa)),
    ] {
        let token = encode(&Header::new(algorithm), &claims, &key.unwrap()).unwrap();
        assert_eq!(try_login(&settings, Credential::Token(token)), Ok(claims.to_string()));
    }
    let public_key_as_secret = signed(&openssl("pkey -pubout", &rsa), claims);
    assert!(try_login(&settings, public_key_as_secret).is_err());
}

#[test]
fn bad_tokens_are_refused_with_the_cause() {
    let later = UNIX_SECONDS + 60;
    // {"alg":"none"} and {"sub":"ada","exp":4000000000}
    let unsigned = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhZGEiLCJleHAiOjQwMDAwMDAwMDB9.";
    let cases = [
        (signed(SECRET, json!({ "sub": "ada", "exp": UNIX_SECONDS - 60 })), "expired"),
        (signed(SECRET, json!({ "sub": "ada" })), "no `exp`"),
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
    assert!(TokenKeys::default().add_secret(b"").is_err());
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

fn signed(secret: &[u8], claims: Value) -> Credential {
    let key = EncodingKey::from_secret(secret).unwrap();
    Credential::Token(encode(&Header::new(Algorithm::HS256), &claims, &key).unwrap())
}

/// The claims that the game gets, or the message of the refusal.
fn try_login(settings: &Settings, credential: Credential) -> Result<String, String> {
    let mut rig = Rig::with(World::new(&[]), settings.clone());
    rig.add(0, credential);
    rig.tick();
    rig.world.logins.pop_first().map(|(_, login)| login.claims).ok_or_else(|| {
        assert_eq!(rig.players[0].verdict(), Some((CloseReason::Unauthorized, false)));
        rig.players[0].closed().unwrap().message.clone()
    })
}
