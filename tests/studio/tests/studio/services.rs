use std::sync::{Arc, Mutex};

use axum::{
    Router,
    http::{HeaderMap, StatusCode},
    response::Redirect,
    routing::post,
};
use gamegrid_cluster::alone;
use tempfile::TempDir;
use tokio::{net::TcpListener, runtime::Runtime};

use crate::rig::{Player, build, finish, start};

#[test]
fn a_call_is_repeated_under_one_key_until_the_service_answers_or_refuses() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let keys = Arc::<Mutex<Vec<String>>>::default();
    let seen = keys.clone();
    let shop = async move |headers: HeaderMap, body: String| {
        let mut keys = seen.lock().unwrap();
        keys.push(headers["idempotency-key"].to_str().unwrap().into());
        (keys.len() > 2).then(|| format!("sold {body}")).ok_or(StatusCode::SERVICE_UNAVAILABLE)
    };
    let router = Router::new()
        .route("/shop", post(shop))
        .route("/bank", post(async || (StatusCode::FORBIDDEN, "closed")))
        .route("/moved", post(async || Redirect::temporary("/shop")));
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, router).into_future());

    // Nothing would answer through this proxy.
    let unused = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = format!("http://{}", unused.local_addr().unwrap());
    let program = build("first").with("http_proxy", &proxy).with("HTTP_PROXY", &proxy);
    let flags = ["shop", "bank", "moved"].map(|name| format!("--service {name}={url}/{name}"));
    let (dev, admin) = start(&program, &data, &flags.join(" "));
    let ada = Player::join(&program, &dev.listen, "ada");
    for (service, reply) in [
        ("shop", "sold one sword"),
        ("bank", r#"error: the service "bank" answered 403 Forbidden: "closed""#),
        ("moved", r#"error: the service "moved" answered 307"#),
        ("mint", r#"error: the service "mint" is not configured"#),
        ("shop", "sold one sword"),
    ] {
        admin.run(&format!("send ada call:{service}"));
        let heard = ada.hear();
        assert!(heard.starts_with(reply), "{heard}");
    }
    let keys = keys.lock().unwrap().clone();
    let runs: Vec<_> = keys.chunk_by(|a, b| a == b).map(<[_]>::len).collect();
    assert_eq!(runs, [3, 1], "{keys:?}");
    finish((dev, admin), &data);
}

#[test]
fn a_malformed_service_stops_the_start() {
    build("first").run("dev --service shop=nowhere").failure("must start with http://");
}
