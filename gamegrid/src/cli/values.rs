//! What the text of a setting means. No error here repeats the text, which may hold a secret.

use std::{net::IpAddr, path::Path};

use axum::http::Uri;
use ipnet::IpNet;
use secrecy::SecretString;
use tracing_subscriber::{EnvFilter, filter::LevelFilter};

/// In a list of origins, it admits all.
pub(crate) const ANY_ORIGIN: &str = "*";

/// A PostgreSQL URL or a folder. A bare word could as well be a host, or the name of a database.
pub(crate) fn parse_store(text: &str) -> Result<SecretString, String> {
    if let Some(("postgres" | "postgresql", _)) = text.split_once("://") {
        gamegrid_store::check_url(text)?;
    } else if !is_surely_a_folder(text) && !Path::new(text).is_file() {
        return Err(
            "it must be postgres://USER:PASSWORD@HOST:PORT/DATABASE, a folder or backup that exists, \
                    or a path that starts with / or ./"
                .into(),
        );
    }
    Ok(text.into())
}

pub(crate) fn parse_folder(text: &str) -> Result<String, &'static str> {
    let is_folder = is_surely_a_folder(text) || !text.is_empty() && !text.contains([':', '=', '@']);
    is_folder.then(|| text.to_owned()).ok_or("it must be the path of a folder, such as ./world")
}

pub(crate) fn parse_etcd_url(text: &str) -> Result<String, &'static str> {
    if text.contains('@') {
        return Err("it cannot hold a login: give --etcd-user, and set GAMEGRID_ETCD_PASSWORD");
    }
    let is_bare = url(text, &["http", "https"]).is_some_and(|url| is_bare(&url));
    is_bare.then(|| text.to_owned()).ok_or("it must be http://HOST:PORT or https://HOST:PORT")
}

/// A bare address is what the roles take, so one variable or key can serve them and `admin`.
pub(crate) fn parse_admin_url(text: &str) -> Result<String, &'static str> {
    let text = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    let is_bare = url(&text, &["http"]).is_some_and(|url| is_bare(&url));
    is_bare.then_some(text).ok_or("it must be http://HOST:PORT; the token is GAMEGRID_ADMIN_TOKEN")
}

pub(crate) fn parse_gateway_url(text: &str) -> Result<String, &'static str> {
    let url = socket_url(text, &["ws", "wss"]).map(|_| text.to_owned());
    url.ok_or("it must be ws://HOST[:PORT][/PATH] or the same with wss, with a port up to 65535, and no user, password or #")
}

pub(crate) fn parse_public_url(text: &str) -> Result<Uri, &'static str> {
    reachable(parse_gateway_url(text)?.parse().expect("it has been parsed"))
}

pub(crate) fn parse_webtransport_url(text: &str) -> Result<Uri, &'static str> {
    reachable(
        socket_url(text, &["https"]).ok_or("it must be https://HOST[:PORT][/PATH], with a port up to 65535, and no user, password or #")?,
    )
}

fn reachable(url: Uri) -> Result<Uri, &'static str> {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']).parse::<IpAddr>();
    match host.is_ok_and(|host| host.is_unspecified()) {
        true => Err("it must name a host that clients can reach, and not every interface"),
        false => Ok(url),
    }
}

pub(crate) fn parse_page_url(text: &str) -> Result<String, &'static str> {
    let url = url(text, &["http", "https"]).map(|_| text.to_owned());
    url.ok_or("it must start with http://HOST or https://HOST, with no user or password")
}

pub(crate) fn parse_network(text: &str) -> Result<IpNet, &'static str> {
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    network.map_err(|_| "it must be an address or a network, such as 10.0.0.0/8")
}

/// The origin as a browser sends it: in lower case, and without its scheme's own port.
pub(crate) fn parse_origin(text: &str) -> Result<String, &'static str> {
    if text == ANY_ORIGIN || text == "null" {
        return Ok(text.to_owned());
    } else if text.contains('*') {
        return Err("a * can only stand alone, for all origins: list each host");
    }
    let text = text.to_ascii_lowercase();
    let scheme = text.split_once("://").map_or("", |(scheme, _)| scheme);
    let url = url(&text, &[scheme]).filter(|url| is_bare(url) && !matches!(scheme, "ws" | "wss"));
    let url =
        url.ok_or("it must be a page's scheme and host, in ASCII, such as https://example.com")?;
    let host = url.host().unwrap_or_default();
    Ok(match (scheme, url.port_u16()) {
        (_, None) | ("http", Some(80)) | ("https", Some(443)) => format!("{scheme}://{host}"),
        (_, Some(port)) => format!("{scheme}://{host}:{port}"),
    })
}

/// To `EnvFilter`, a word that is no level names a module, and all that is not named is silent.
pub(crate) fn parse_filter(text: &str) -> Result<String, String> {
    let level = |word: &str| {
        let word = if word.eq_ignore_ascii_case("warning") { "warn" } else { word };
        word.parse::<LevelFilter>().ok().filter(|_| !word.is_empty())
    };
    let (mut default, mut directives) = (LevelFilter::WARN, Vec::new());
    for directive in text.split(',').map(str::trim) {
        let (target, word) = directive.split_once('=').unwrap_or(("", directive));
        let is_module = word.starts_with("gamegrid") || word.contains("::");
        match (target.trim().replace('-', "_").as_str(), level(word.trim())) {
            _ if directive.contains(['[', ']']) => directives.push(directive.to_owned()),
            ("", Some(level)) => default = level,
            ("", None) if is_module => directives.push(word.replace('-', "_")),
            (target, Some(level)) => directives.push(format!("{target}={level}")),
            (_, None) => {
                return Err(
                    "each part must be LEVEL or MODULE=LEVEL, where a level is off, error, \
                            warn, info, debug or trace"
                        .into(),
                );
            }
        }
    }
    directives.insert(0, default.to_string());
    let filter = directives.join(",");
    EnvFilter::try_new(&filter).map(|_| filter).map_err(|error| error.to_string())
}

fn is_surely_a_folder(text: &str) -> bool {
    let is_path = ["/", "./", "../"].iter().any(|start| text.starts_with(start));
    !text.contains("://") && (is_path || Path::new(text).is_dir())
}

/// It has one of the schemes, a host, a valid port if any, and no user.
fn url(text: &str, schemes: &[&str]) -> Option<Uri> {
    let url: Uri = text.parse().ok()?;
    let (scheme, authority) = (url.scheme_str()?, url.authority()?);
    let is_whole = authority.as_str() == authority.host() || authority.port().is_some();
    let is_host = !authority.host().is_empty() && !authority.as_str().contains('@') && is_whole;
    (schemes.contains(&scheme) && is_host).then_some(url)
}

/// Browsers open no socket to an address with a fragment.
fn socket_url(text: &str, schemes: &[&str]) -> Option<Uri> {
    url(text, schemes).filter(|_| !text.contains('#'))
}

fn is_bare(url: &Uri) -> bool {
    matches!(url.path(), "" | "/") && url.query().is_none()
}
