//! Where to listen.

use std::{
    io::{self, ErrorKind},
    net::{Ipv4Addr, SocketAddr, UdpSocket},
};

use axum::http::uri::Authority;
use tokio::net::{TcpListener, TcpSocket, lookup_host};

use super::{failure::Failure, flags::Limits};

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

/// The UDP socket beside the clients' `listener`, if the flags ask for WebTransport.
pub(crate) fn listen_for_datagrams(
    listener: &TcpListener,
    asked: &str,
    limits: &Limits,
) -> Result<Option<UdpSocket>, Failure> {
    if !limits.webtransport && limits.webtransport_url.is_none() {
        return Ok(None);
    } else if !cfg!(feature = "webtransport") {
        let help = "build it with `--features gamegrid/webtransport`, or leave the flag out";
        return Err(Failure::usage("this game was built without WebTransport", help));
    }
    let mut address = listener.local_addr()?;
    if asked.ends_with(":0") {
        address.set_port(0);
    }
    UdpSocket::bind(address).map(Some).map_err(|error| {
        let help = "end the program that uses this port, or give --listen another";
        Failure::new(format!("cannot listen on udp {address} (--webtransport): {error}"), help)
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
