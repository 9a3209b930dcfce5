//! Addresses: where to listen, and what to tell others.

use std::{
    io::{self, ErrorKind},
    net::{IpAddr, Ipv4Addr, SocketAddr},
};

use axum::http::{Uri, uri::Authority};
use tokio::net::{TcpListener, TcpSocket, UdpSocket, lookup_host};

use super::failure::Failure;

pub(crate) fn parse_address(text: &str) -> Result<String, &'static str> {
    let has_both = |it: Authority| !it.host().is_empty() && it.port_u16().is_some();
    let is_address = text.parse().is_ok_and(has_both) && !text.contains('@');
    is_address.then(|| text.to_owned()).ok_or("it must be HOST:PORT, such as 127.0.0.1:7777")
}

/// Listens at the address that `flag` gave.
pub(crate) async fn listen(flag: &str, address: &str) -> Result<TcpListener, Failure> {
    bind(address).await.map_err(|error| {
        let help = match error.kind() {
            ErrorKind::AddrInUse => format!(
                "end the program that uses this port, or give {flag} another (0 picks a free one)"
            ),
            ErrorKind::PermissionDenied => format!("give {flag} a port above 1023"),
            _ => format!("give {flag} an address of this machine, such as 127.0.0.1:0"),
        };
        Failure::new(format!("cannot listen on {address} ({flag}): {error}"), help)
    })
}

/// The address at which this machine reaches its own listener.
pub(crate) fn local_address(listener: &TcpListener) -> io::Result<SocketAddr> {
    let mut address = listener.local_addr()?;
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    Ok(address)
}

/// The `host:port` at which other roles reach a listener. One that listens everywhere names the
/// interface that leads to etcd, since all roles share that network.
pub(crate) async fn advertised(
    mut listening: SocketAddr,
    advertise: Option<&str>,
    etcd: &[String],
) -> Result<String, Failure> {
    let help = "give --advertise the HOST or HOST:PORT at which other roles reach this one";
    let Some(advertise) = advertise else {
        if listening.ip().is_unspecified() {
            let cause = format!("cannot tell at which address others reach {listening}");
            listening.set_ip(interface_to(etcd).await.ok_or_else(|| Failure::new(cause, help))?);
        }
        return Ok(listening.to_string());
    };
    if let Ok(ip) = advertise.parse() {
        return Ok(SocketAddr::new(ip, listening.port()).to_string());
    }
    parse_address(advertise)
        .or_else(|_| parse_address(&format!("{advertise}:{}", listening.port())))
        .map_err(|_| Failure::usage(format!("{advertise:?} is no host"), help))
}

/// Room for thousands of clients that connect at once. The kernel may allow less.
const BACKLOG: u32 = 4_096;

async fn bind(address: &str) -> io::Result<TcpListener> {
    // IPv4 first, as that is what a client that is told "localhost" always tries.
    let address = lookup_host(address).await?.min_by_key(SocketAddr::is_ipv6);
    let address = address.ok_or(ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

async fn interface_to(urls: &[String]) -> Option<IpAddr> {
    let url: Uri = urls.first()?.parse().ok()?;
    let target = lookup_host(format!("{}:{}", url.host()?, url.port_u16()?)).await.ok()?.next()?;
    let socket =
        UdpSocket::bind(if target.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).await.ok()?;
    // This only picks a route, and sends nothing.
    socket.connect(target).await.ok()?;
    Some(socket.local_addr().ok()?.ip())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_advertised_address_fills_in_what_is_not_given() {
        let etcd = ["http://127.0.0.1:2379".to_owned()];
        for (listening, advertise, expected) in [
            ("127.0.0.2:5", None, Some("127.0.0.2:5")),
            ("0.0.0.0:5", None, Some("127.0.0.1:5")),
            ("0.0.0.0:5", Some("node-1.zones"), Some("node-1.zones:5")),
            ("0.0.0.0:5", Some("node-1:6"), Some("node-1:6")),
            ("[::]:5", Some("::1"), Some("[::1]:5")),
            ("0.0.0.0:5", Some("http://node"), None),
        ] {
            let address = advertised(listening.parse().unwrap(), advertise, &etcd).await;
            assert_eq!(address.ok().as_deref(), expected);
        }
    }
}
