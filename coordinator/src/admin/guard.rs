//! Who may use the admin API and read the console's data.

use std::net::IpAddr;

use axum::{
    body::Body,
    extract::{Request, State},
    http::{StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;
use tonic::Code;

pub(super) async fn admit(
    State(token): State<Option<SecretString>>,
    request: Request,
    next: Next,
) -> Response {
    let (verdict, http_code, grpc_code) = match token {
        Some(token) => (
            check_token(&request, token.expose_secret()),
            StatusCode::UNAUTHORIZED,
            Code::Unauthenticated,
        ),
        None => (check_site(&request), StatusCode::FORBIDDEN, Code::PermissionDenied),
    };
    let Err(reason) = verdict else { return next.run(request).await };
    tracing::debug!("an admin request is refused: {reason}");
    if text(&request, "content-type").is_some_and(|kind| kind.starts_with("application/grpc")) {
        tonic::Status::new(grpc_code, reason).into_http::<Body>()
    } else {
        (http_code, reason).into_response()
    }
}

fn check_token(request: &Request, token: &str) -> Result<(), &'static str> {
    let given = request.headers().get(header::AUTHORIZATION).ok_or("the admin token is missing")?;
    let given = given.as_bytes().strip_prefix(b"Bearer ").unwrap_or_default();
    let is_right = !given.is_empty() && bool::from(given.ct_eq(token.as_bytes()));
    is_right.then_some(()).ok_or("the admin token is wrong")
}

/// Without a token, any page in the operator's browser could send requests here. Browsers mark
/// those as another site's, unless that site has pointed its own name at this address.
fn check_site(request: &Request) -> Result<(), &'static str> {
    let authority = request.uri().authority().map(Authority::as_str);
    let host = authority.or_else(|| text(request, "host")).unwrap_or_default();
    if !is_beyond_dns(host) {
        return Err("without an admin token, this address answers only as localhost or by its IP");
    }
    let origin = request.headers().get(header::ORIGIN);
    let is_own_origin = origin.is_none_or(|origin| *origin == format!("http://{host}"));
    let is_own_site =
        matches!(text(request, "sec-fetch-site"), None | Some("same-origin" | "none"));
    (is_own_origin && is_own_site).then_some(()).ok_or("requests from other sites are refused")
}

fn is_beyond_dns(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host();
        name.eq_ignore_ascii_case("localhost")
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
    })
}

fn text<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}
