//! Single attempts, against servers on loopback.

use std::{fmt::Display, sync::Arc};

use gamegrid_link::web::Trust;
use gamegrid_servers::Certificates;
use gamegrid_store::Call;
use gamegrid_world::{Key, entity::MAX_VALUE_BYTES};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpListener,
};
use tokio_rustls::TlsAcceptor;

use super::{Outcome, Service};

pub(super) fn call(ticket: u64, service: &str) -> Call {
    Call {
        ticket,
        call: serde_json::from_value(serde_json::json!([0, ticket])).unwrap(),
        key: Key::new("ada").unwrap(),
        service: service.into(),
        payload: PAYLOAD.into(),
        attempts: 1,
    }
}

const PAYLOAD: &str = r#"{"item":"sword"}"#;

#[tokio::test]
async fn a_call_is_a_post_with_an_idempotency_key() {
    let (request, outcome) = attempt(response("200 OK", "sold")).await;
    assert_eq!(outcome, Outcome::Answered(b"sold".into()));
    assert!(request.starts_with("POST /buy?secret=1 HTTP/1.1\r\n"), "{request}");
    assert!(request.contains(&format!("idempotency-key: {:032x}\r\n", 9)), "{request}");
    assert!(request.contains("content-type: application/json\r\n"), "{request}");
}

#[tokio::test]
async fn only_what_may_pass_is_worth_another_attempt() {
    let longest = "x".repeat(MAX_VALUE_BYTES);
    assert_eq!(
        attempt(response("200 OK", &longest)).await.1,
        Outcome::Answered(longest.clone().into())
    );
    for (response, words) in [
        (response("402 Payment Required", "no\nmoney"), r#"402 Payment Required: "no\nmoney""#),
        (response("307 Temporary Redirect\r\nlocation: /elsewhere", ""), "307"),
        (response("200 OK", longest + "x"), "more than 65536 bytes"),
    ] {
        let outcome = attempt(response).await.1;
        assert!(matches!(&outcome, Outcome::Refused(why) if why.contains(words)), "{outcome:?}");
    }
    let cut_short = "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhalf".to_owned();
    let busy = [response("503 Busy", ""), response("429 Slow Down", "")];
    for response in busy.into_iter().chain([cut_short, "nonsense\r\n".into(), String::new()]) {
        let outcome = attempt(response).await.1;
        assert!(matches!(&outcome, Outcome::Failed(why) if !why.contains("secret")), "{outcome:?}");
    }
}

#[tokio::test]
async fn https_reaches_only_a_server_with_a_trusted_certificate() {
    let (ours, other) = (Certificates::generate(), Certificates::generate());
    let chain = vec![CertificateDer::from_pem_file(ours.certificate()).unwrap()];
    let config = ServerConfig::builder_with_provider(gamegrid_link::crypto());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(chain, PrivateKeyDer::from_pem_file(ours.key()).unwrap());
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let (listener, service) = listen("https").await;
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            if let Ok(stream) = acceptor.accept(stream).await {
                answer(stream, response("200 OK", "sold")).await;
            }
        }
    });
    let trusting = |it: &Certificates| {
        Trust::Only(vec![CertificateDer::from_pem_file(it.authority()).unwrap()])
    };
    let call = call(1, "shop");
    assert_eq!(service.post(&trusting(&ours), &call).await, Outcome::Answered(b"sold".into()));
    let outcome = service.post(&trusting(&other), &call).await;
    assert!(matches!(&outcome, Outcome::Failed(why) if why.contains("certificate")), "{outcome:?}");
}

#[tokio::test]
async fn a_local_service_answers_or_refuses_within_the_same_limits() {
    type Handler = fn(&[u8]) -> Result<Vec<u8>, String>;
    let refused = |why: &str| Outcome::Refused(why.into());
    let cases: [(Handler, Outcome); 4] = [
        (|payload| Ok(payload.into()), Outcome::Answered(PAYLOAD.into())),
        (|_| Err("sold out".into()), refused(r#"refused: "sold out""#)),
        (|_| Ok(vec![0; MAX_VALUE_BYTES + 1]), refused("answered with more than 65536 bytes")),
        (|_| panic!("a bug of the game"), refused("panicked")),
    ];
    for (handler, outcome) in cases {
        let service = Service::local("shop", handler);
        assert_eq!(service.post(&Trust::Only(Vec::new()), &call(9, "shop")).await, outcome);
    }
}

#[test]
fn a_malformed_service_is_refused_with_the_reason() {
    assert_eq!("shop=https://[::1]:8443/a?b=c".parse::<Service>().unwrap().name(), "shop");
    for (text, words) in [
        ("shop", "NAME=URL"),
        ("=http://localhost", "NAME=URL"),
        ("http://localhost/?a=b", "NAME=URL"),
        ("shop=localhost:80", "http://"),
        ("shop=ftp://localhost", "http://"),
        ("shop=http://me:secret@localhost", "password"),
        ("shop=http://localhost:99999", "port"),
    ] {
        let error = text.parse::<Service>().err().unwrap();
        assert!(error.contains(words), "{text}: {error}");
    }
}

fn response(status: &str, body: impl Display) -> String {
    let body = body.to_string();
    format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

async fn listen(scheme: &str) -> (TcpListener, Service) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let service = format!("shop={scheme}://{}/buy?secret=1", listener.local_addr().unwrap());
    (listener, service.parse().unwrap())
}

/// Returns the request as the server saw it.
async fn attempt(response: String) -> (String, Outcome) {
    let (listener, service) = listen("http").await;
    let server = async { answer(listener.accept().await.unwrap().0, response).await };
    let (tls, call) = (Trust::Only(Vec::new()), call(9, "shop"));
    tokio::join!(server, service.post(&tls, &call))
}

async fn answer(mut stream: impl AsyncRead + AsyncWrite + Unpin, response: String) -> String {
    let mut request = Vec::new();
    while !request.ends_with(PAYLOAD.as_bytes()) {
        request.push(stream.read_u8().await.unwrap());
    }
    // The client hangs up on a body that is too long.
    stream.write_all(response.as_bytes()).await.ok();
    stream.shutdown().await.ok();
    String::from_utf8(request).unwrap()
}
