//! The address at which other roles reach this one.

use std::{
    fs, io,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use axum::http::Uri;
use tokio::{
    net::{UdpSocket, lookup_host},
    time::sleep,
};

use super::{failure::Failure, network::parse_address};

/// The `host:port` of a listener. One that listens everywhere names the interface that leads to
/// etcd, since all roles share that network, and so waits until one of etcd's names resolves.
pub(crate) async fn advertised(
    listening: SocketAddr,
    advertise: Option<&str>,
    etcd: &[String],
) -> Result<String, Failure> {
    let Some(advertise) = advertise else {
        if !listening.ip().is_unspecified() {
            return Ok(listening.to_string());
        }
        let mut ip = await_route(etcd, &route_to).await;
        // An etcd on this machine, or a proxy for it, says nothing of where the other roles are.
        if ip.is_loopback() {
            let interfaces = if_addrs::get_if_addrs()?.into_iter();
            let interfaces = interfaces.filter(|it| !it.is_loopback() && !it.is_link_local());
            let interfaces: Vec<_> = interfaces.map(|it| (it.name.clone(), it.ip())).collect();
            let routes = fs::read_to_string("/proc/net/route").unwrap_or_default();
            ip = outward(listening.ip(), interfaces, &routes)?.unwrap_or(ip);
        }
        return Ok(SocketAddr::new(ip, listening.port()).to_string());
    };
    let address = match advertise.parse() {
        Ok(ip) => Ok(SocketAddr::new(ip, listening.port()).to_string()),
        Err(_) => parse_address(advertise)
            .or_else(|_| parse_address(&format!("{advertise}:{}", listening.port()))),
    };
    let is_nowhere = |it: SocketAddr| it.ip().is_unspecified() || it.port() == 0;
    let address = address.ok().filter(|address| !address.parse().is_ok_and(is_nowhere));
    address.ok_or_else(|| Failure::usage(format!("{advertise:?} is no host"), HELP))
}

const HELP: &str = "give --advertise the HOST or HOST:PORT at which other roles reach this one";
const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// This machine's address on the way to one of the URLs, and not on loopback if there is a choice.
async fn await_route(urls: &[String], route: &impl AsyncFn(&str) -> io::Result<IpAddr>) -> IpAddr {
    let mut has_warned = false;
    loop {
        let (mut routes, mut causes) = (Vec::new(), Vec::new());
        for url in urls {
            match route(url).await {
                Ok(ip) => routes.push(ip),
                Err(error) => causes.push(format!("{url}: {error}")),
            }
        }
        if let Some(ip) = routes.into_iter().min_by_key(IpAddr::is_loopback) {
            return ip;
        } else if !std::mem::replace(&mut has_warned, true) {
            tracing::warn!("waiting for a way to etcd: {}", causes.join("; "));
        }
        sleep(RETRY_PAUSE).await;
    }
}

async fn route_to(url: &str) -> io::Result<IpAddr> {
    let url: Uri = url.parse().map_err(io::Error::other)?;
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    let targets = lookup_host((host, url.port_u16().unwrap_or(80))).await?;
    // IPv4 first, which a listener on either kind of address takes.
    let target = targets.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::NotFound)?;
    let socket = UdpSocket::bind(if target.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).await?;
    // This only picks a route, and sends nothing.
    socket.connect(target).await?;
    Ok(socket.local_addr()?.ip())
}

/// The address of the interface with the default route, or else the only one. `routes` is Linux's table.
fn outward(
    listening: IpAddr,
    mut interfaces: Vec<(String, IpAddr)>,
    routes: &str,
) -> Result<Option<IpAddr>, Failure> {
    let has_v4 = interfaces.iter().any(|(_, ip)| ip.is_ipv4());
    interfaces.retain(|(_, ip)| ip.is_ipv4() || listening.is_ipv6() && !has_v4);
    let mut defaults =
        routes.lines().filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [name, "00000000", _, _, _, _, _, "00000000", ..] => Some(name),
            _ => None,
        });
    match defaults.find_map(|name| interfaces.iter().find(|it| it.0 == name)) {
        None if interfaces.len() > 1 => {
            let all: Vec<_> = interfaces.iter().map(|(_, ip)| ip.to_string()).collect();
            Err(Failure::usage(
                format!("other roles could reach this one at {}", all.join(" or ")),
                HELP,
            ))
        }
        found => Ok(found.or(interfaces.first()).map(|(_, ip)| *ip)),
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test]
    async fn the_advertised_address_fills_in_what_is_not_given() {
        for (listening, advertise, expected) in [
            ("127.0.0.2:5", None, Some("127.0.0.2:5")),
            ("0.0.0.0:5", Some("node-1.zones"), Some("node-1.zones:5")),
            ("0.0.0.0:5", Some("node-1:6"), Some("node-1:6")),
            ("[::]:5", Some("::1"), Some("[::1]:5")),
            ("0.0.0.0:5", Some("http://node"), None),
            ("0.0.0.0:5", Some("0.0.0.0"), None),
        ] {
            let address = advertised(listening.parse().unwrap(), advertise, &[]).await;
            assert_eq!(address.ok().as_deref(), expected);
        }
    }

    #[tokio::test]
    async fn with_etcd_on_loopback_it_names_loopback_only_if_the_machine_has_nothing_else() {
        let etcd = ["http://127.0.0.1".into()];
        let address = advertised("0.0.0.0:5".parse().unwrap(), None, &etcd);
        let is_outward = |it: &if_addrs::Interface| {
            it.ip().is_ipv4() && !it.is_loopback() && !it.is_link_local()
        };
        let is_alone = !if_addrs::get_if_addrs().unwrap().iter().any(is_outward);
        assert_eq!(address.await.is_ok_and(|it| it == "127.0.0.1:5"), is_alone);
    }

    #[test]
    fn of_several_interfaces_the_default_route_decides() {
        let all = [("docker0", "172.17.0.1"), ("eth0", "fd00::5"), ("eth0", "10.0.0.5")];
        let all = all.map(|(name, ip)| (name.to_owned(), ip.parse().unwrap()));
        let routes = "Iface Destination Gateway Flags RefCnt Use Metric Mask\n\
                      docker0 000011AC 00000000 0001 0 0 0 0000FFFF\n\
                      eth0 00000000 0100000A 0003 0 0 100 00000000 0 0 0";
        let choose = |interfaces: &[_], routes| {
            let chosen = outward([0; 4].into(), interfaces.to_vec(), routes);
            chosen.map(|ip| ip.map(|ip| ip.to_string())).map_err(|failure| failure.text)
        };
        assert_eq!(choose(&all, routes), Ok(Some("10.0.0.5".into())));
        assert_eq!(choose(&all[..2], ""), Ok(Some("172.17.0.1".into())));
        assert_eq!(choose(&[], ""), Ok(None));
        assert!(choose(&all, "").unwrap_err().contains("172.17.0.1 or 10.0.0.5"));
    }

    #[tokio::test]
    async fn a_name_that_does_not_resolve_yet_is_waited_for() {
        let attempts = Cell::new(0);
        let route = async |url: &str| match (url, attempts.replace(attempts.get() + 1)) {
            ("http://etcd-1", 3..) => Ok([10, 0, 0, 5].into()),
            _ => Err(io::ErrorKind::NotFound.into()),
        };
        let urls = ["http://etcd-0", "http://etcd-1"].map(String::from);
        assert_eq!(await_route(&urls, &route).await, IpAddr::from([10, 0, 0, 5]));
    }
}
