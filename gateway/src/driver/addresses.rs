//! Who a client is, behind any proxies, and how many connections each address has.
//!
//! Only a trusted proxy is believed, and only about the hop before it. So the chain of addresses is
//! followed back from the socket's peer, up to the first that is no such proxy.

use std::{
    collections::BTreeMap,
    io,
    net::IpAddr,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use hyper::HeaderMap;
use ipnet::IpNet;
use proxy_header::{Error, ParseConfig, ProxyHeader};
use tokio::{io::AsyncReadExt, net::TcpStream, time::sleep};

pub struct Addresses {
    trusted_proxies: Vec<IpNet>,
    limit: Option<usize>,
    counts: Counts,
}

type Counts = Arc<Mutex<BTreeMap<IpAddr, usize>>>;

/// Counts a connection for as long as it lives.
pub struct Counted {
    counts: Counts,
    address: IpAddr,
}

/// The address has too many connections.
pub struct Crowded;

impl Addresses {
    pub fn new(trusted_proxies: Vec<IpNet>, limit: Option<usize>) -> Self {
        Self { trusted_proxies, limit, counts: Counts::default() }
    }

    pub fn is_proxy(&self, address: IpAddr) -> bool {
        self.trusted_proxies.iter().any(|network| network.contains(&address.to_canonical()))
    }

    /// The client that a trusted proxy names in `X-Forwarded-For`. Each proxy appends to that.
    pub fn forwarded_for(&self, headers: &HeaderMap) -> Option<IpAddr> {
        let lines = headers.get_all("x-forwarded-for").iter().rev();
        let hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
        let mut client = None;
        for hop in hops.map_while(parse_hop) {
            client = Some(hop);
            if !self.is_proxy(hop) {
                break;
            }
        }
        client
    }

    pub fn count(&self, address: IpAddr) -> Result<Option<Counted>, Crowded> {
        let Some(limit) = self.limit else { return Ok(None) };
        let address = match address.to_canonical() {
            // One host has a whole /64.
            IpAddr::V6(v6) => IpAddr::V6((v6.to_bits() >> 64 << 64).into()),
            address => address,
        };
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        if counts.get(&address).is_some_and(|count| *count >= limit) {
            return Err(Crowded);
        }
        *counts.entry(address).or_default() += 1;
        Ok(Some(Counted { counts: self.counts.clone(), address }))
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(count @ 2..) = counts.remove(&self.address) {
            counts.insert(self.address, count - 1);
        }
    }
}

/// Takes the PROXY protocol's header off a connection that starts with one, and gives its source.
pub async fn read_proxy_header(tcp: &mut TcpStream) -> io::Result<Option<IpAddr>> {
    let mut buffer = vec![0; MAX_PROXY_HEADER_BYTES];
    loop {
        let count = tcp.peek(&mut buffer).await?;
        let config = ParseConfig { include_tlvs: false, ..ParseConfig::default() };
        let (source, length) = match ProxyHeader::parse(&buffer[..count], config) {
            Ok((header, length)) => (header.proxied_address().map(|it| it.source.ip()), length),
            // A peek does not wait for more than it has seen.
            Err(Error::BufferTooShort) if (1..buffer.len()).contains(&count) => {
                sleep(PEEK_PAUSE).await;
                continue;
            }
            Err(_) => return Ok(None),
        };
        tcp.read_exact(&mut buffer[..length]).await?;
        return Ok(source);
    }
}

const MAX_PROXY_HEADER_BYTES: usize = 4_096;
const PEEK_PAUSE: Duration = Duration::from_millis(10);

/// Some proxies add the port.
fn parse_hop(text: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(text).ok()?.trim();
    let with_port = || text.parse::<std::net::SocketAddr>().map(|it| it.ip());
    text.trim_matches(['[', ']']).parse().or_else(|_| with_port()).ok()
}
