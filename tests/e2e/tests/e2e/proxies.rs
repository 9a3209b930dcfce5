//! Real nginx and HAProxy, configured as the manual says.

use std::net::SocketAddr;

use gamegrid_cluster::{
    Dev, Signal, alone,
    faults::{metric_at, runtime},
    free_port, http_get, recipe, wait_for,
};
use gamegrid_servers::WebServer;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
};

use crate::{arena, assert_nothing_lost, scratch};

const BOTS: u64 = 3;
/// Room for all bots, and for their old connections beside the new.
const LIMIT: usize = 20;

#[test]
fn players_outlast_a_reload_of_each_proxy_and_are_counted_by_their_own_address() {
    let (_alone, (_folder, data)) = (alone(), scratch());
    let flags =
        format!("--nodes 1 --trusted-proxies 127.0.0.1 --max-connections-per-address {LIMIT}");
    let mut dev = Dev::start(&arena(), &data, &flags);
    type Start = fn(&str, u16) -> WebServer;
    let kinds: [(Start, _); 3] = [
        (WebServer::nginx, "proxy_pass"),
        (WebServer::haproxy, "forwardfor"),
        (WebServer::haproxy, "send-proxy"),
    ];
    let proxies = kinds.map(|(start, words)| {
        let address = SocketAddr::from(([127, 0, 0, 1], free_port()));
        let config = recipe("proxies.md", words).replace("0.0.0.0:80", &address.to_string());
        let config =
            config.replace("10.0.0.7:7777", &dev.listen).replace("10.0.0.8:7777", &dev.listen);
        (start(&config, address.port()), address)
    });
    let mut players = proxies.each_ref().map(|(_, address)| {
        assert!(http_get(&address.to_string(), "/").unwrap().1.contains("<canvas"));
        let mut bots = arena().start(&format!("bots --json --count {BOTS} --url ws://{address}"));
        bots.wait_for("all were in", |it| {
            it.log().contains(&format!("{BOTS} bots are in")).then_some(())
        });
        bots
    });

    let count =
        |name: &str| metric_at(&dev.admin, &format!("gamegrid_gateway_{name}_total")) as u64;
    for (proxy, _) in &proxies {
        let before = count("resumes");
        proxy.reload();
        wait_for("its players to resume", || (count("resumes") >= before + BOTS).then_some(()));
        let inputs = count("inputs");
        wait_for("them to play on", || (count("inputs") > inputs).then_some(()));
    }
    for bots in &mut players {
        assert_nothing_lost(&bots.end_with(Signal::INT).json(), BOTS);
    }
    assert_eq!((count("logins"), count("refusals")), (3 * BOTS, 0));

    runtime().block_on(async {
        for (client, (_, proxy)) in (2..).zip(&proxies) {
            let mut held = Vec::new();
            for _ in 0..LIMIT {
                held.push(upgrade(client, *proxy).await.expect("it is within the limit"));
            }
            assert_eq!(upgrade(client, *proxy).await.unwrap_err(), "429");
            upgrade(9, *proxy).await.expect("another address is not held to it");
        }
    });
    dev.process.end_with(Signal::INT).success();
    arena().verify(&data);
}

/// Opens a WebSocket from an address on loopback, and claims another. The error is the status.
async fn upgrade(client: u8, proxy: SocketAddr) -> Result<TcpStream, String> {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, client], 0).into()).unwrap();
    let (mut stream, mut head) = (socket.connect(proxy).await.unwrap(), [0; 12]);
    let request = "GET / HTTP/1.1\r\nHost: play\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
        Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\
        X-Forwarded-For: 192.0.2.1\r\n\r\n";
    stream.write_all(request.as_bytes()).await.unwrap();
    stream.read_exact(&mut head).await.unwrap();
    if head.ends_with(b"101") {
        Ok(stream)
    } else {
        Err(String::from_utf8_lossy(&head[9..]).into())
    }
}
