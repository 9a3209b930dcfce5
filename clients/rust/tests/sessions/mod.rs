//! Keeps `clients/sessions.json`, and holds this client to it as the others are.

mod cases;

use gamegrid_client::{Credential, Session};
use gamegrid_proto::client::v1::{self, hello};
use prost::Message;
use serde_json::{Value, json};

use crate::{assert_current, hex};

#[test]
fn the_session_vectors_are_current() {
    let cases = cases::all().into_iter().map(|case| {
        let steps: Vec<_> = case.steps.iter().map(|step| format!("    {step}")).collect();
        let head = case.head.to_string();
        format!("  {},\"steps\":[\n{}\n  ]}}", head.trim_end_matches('}'), steps.join(",\n"))
    });
    assert_current("sessions.json", &format!("[\n{}\n]\n", Vec::from_iter(cases).join(",\n")));
}

#[test]
fn every_session_goes_as_its_vector_says() {
    for case in cases::all() {
        let text = |name: &str| case.head[name].as_str().map(String::from);
        let mut session = Session::new(match (text("guest"), text("secret")) {
            (Some(name), Some(secret)) => Credential::ReturningGuest { name, secret },
            _ => Credential::Token(text("token").unwrap()),
        });
        session.set_log_in_again(true);
        let mut acknowledged = 0;
        for step in &case.steps {
            let seen = take(step, &mut session, &mut acknowledged);
            for (name, wanted) in step["expect"].as_object().unwrap() {
                let within =
                    |value| (wanted["min"].as_f64()..=wanted["max"].as_f64()).contains(&value);
                let holds = if wanted.is_object() {
                    within(seen[name].as_f64())
                } else {
                    seen[name] == *wanted
                };
                assert!(holds, "{}: {name} is {} in {step}", case.head, seen[name]);
            }
        }
    }
}

/// Returns what came of the step.
fn take(step: &Value, session: &mut Session, acknowledged: &mut u64) -> Value {
    let (now, text) =
        (step["at_ms"].as_u64().unwrap() * 1_000, step["bytes"].as_str().unwrap_or(""));
    let byte = |at| u8::from_str_radix(&text[at..at + 2], 16).unwrap();
    let bytes: Vec<_> = (0..text.len()).step_by(2).map(byte).collect();
    match step["do"].as_str().unwrap() {
        "open" => {
            *acknowledged = 0;
            session.handle_open();
        }
        "receive" => session.handle_message(now, bytes.into()).unwrap(),
        "input" => _ = session.input(bytes).unwrap(),
        "logout" => session.logout(),
        _ => {}
    }
    let sent = std::iter::from_fn(|| session.poll_transmit(now));
    let sent: Vec<_> = sent.map(|bytes| v1::ClientMessage::decode(&bytes[..]).unwrap()).collect();
    *acknowledged = sent.iter().map(|it| it.received).fold(*acknowledged, u64::max);
    let inputs = sent.iter().flat_map(|it| &it.inputs).map(|it| json!([it.seq, hex(&it.payload)]));
    let hello = sent.first().and_then(|it| it.hello.clone()).unwrap_or_default();
    let (mut token, mut guest, mut resume_token) = Default::default();
    match hello.credential {
        Some(hello::Credential::Token(it)) => token = it,
        Some(hello::Credential::Guest(it)) => guest = it,
        Some(hello::Credential::ResumeToken(it)) => resume_token = it,
        None => {}
    }
    let bookmark = hello.bookmark.unwrap_or_default();
    json!({
        "token": token,
        "guest": guest.name,
        "secret": guest.secret,
        "resume_token": hex(&resume_token),
        "attempt": hello.attempt,
        "bookmark": [bookmark.tick, bookmark.index, hex(&bookmark.subscriptions)],
        "inputs": Value::from_iter(inputs),
        "logout": sent.iter().any(|it| it.logout),
        "acknowledged": acknowledged,
        "pending": session.pending_inputs(),
        "lost_inputs": session.stats(now).inputs_lost,
        "ended": session.ended().is_some(),
        "round_trip_ms": session.round_trip().map(|it| it.as_secs_f64() * 1e3),
        "render_tick": session.render_tick(now),
        "input_tick": session.timing(now).tick,
    })
}
