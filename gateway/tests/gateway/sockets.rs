//! The driver and the tokio client, over loopback, with the real link and store.

use std::{
    future::ready,
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::StreamExt;
use gamegrid_client::{Client, Credential, Error, Event, Options};
use gamegrid_contract::{layout::GatewayId, region::Home};
use gamegrid_gateway::{CloseReason, Config};
use gamegrid_link::{CertificateFiles, MemberConfig, Registry, random_member};
use gamegrid_proto::client::v1;
use gamegrid_servers::Certificates;
use gamegrid_store::ReadStore;
use gamegrid_world::{Audience, Key, Pos, Rect};
use prost::Message as _;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{sleep, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Message, protocol::CloseFrame},
};
use tokio_util::sync::CancellationToken;

use crate::{
    loopback::{Cluster, PATIENCE, listen, until},
    rig::token,
    script::{SIDE, id, view_of},
};

#[tokio::test]
async fn a_second_thread_takes_clients_once_the_first_has_enough_and_they_share_the_limit() {
    let cluster = Cluster::start().await;
    let gateway = cluster.gateway(|config| {
        (config.threads, config.connections_per_thread, config.settings.max_connections) =
            (2, 1, 3);
    });
    let (gateway, mut clients) = (gateway.await, Vec::new());
    for key in ["ada", "bob", "cat"] {
        clients.push(cluster.client(Options::new([gateway.url()], token(key))).await);
        cluster.world.lock().unwrap().thing(Key::new(key).unwrap().id()).view = view_of(|view| {
            view.bytes(0, Audience::Everyone, b"");
            view.subscribe("news");
        });
    }
    for client in &mut clients {
        until(client, |client, _| client.session().view().len() == 3).await;
        client.input(vec![1]).unwrap();
        until(client, |client, _| client.session().pending_inputs() == 0).await;
    }
    cluster.world.lock().unwrap().publish(0, id(0), "news", vec![7]);
    for client in &mut clients {
        until(client, |_, event| matches!(event, Event::Published { .. })).await;
    }
    let threads: Vec<_> =
        cluster.world.lock().unwrap().zones[0].streams.keys().map(|it| it.thread).collect();
    assert_eq!(threads, [0, 1]);
    assert_eq!(close_of(gateway.socket().await).await, CloseReason::Unavailable);
    gateway.stop.cancel();
    gateway.task.await.unwrap().unwrap();
}

#[tokio::test]
async fn a_player_moves_to_the_thread_that_has_its_region() {
    let cluster = Cluster::start().await;
    let gateway = cluster.gateway(|it| (it.threads, it.connections_per_thread) = (2, 1)).await;
    let mut client = cluster.client(Options::new([gateway.url()], token("ada"))).await;
    let watching = || {
        let streams = &cluster.world.lock().unwrap().zones[0].streams;
        let watching = streams.iter().filter(|(_, it)| !it.subscription.cells.is_empty());
        Vec::from_iter(watching.map(|(gateway, _)| *gateway))
    };
    until(&mut client, |_, _| !watching().is_empty()).await;
    let first = watching()[0];
    let home = |thread, x0, x1| Home {
        gateway: GatewayId { thread, ..first },
        url: format!("{}/?thread={thread}", gateway.url()),
        region: Rect { x0, y0: 0, x1, y1: SIDE },
        surplus: 0,
        has_room: true,
    };
    cluster.world.lock().unwrap().homes = vec![home(0, 0, 100), home(1, 100, SIDE)];

    until(&mut client, |client, _| client.stats().moves == 1).await;
    client.input(vec![1]).unwrap();
    until(&mut client, |client, _| client.session().pending_inputs() == 0).await;
    until(&mut client, |_, _| watching() == [GatewayId { thread: 1, ..first }]).await;
    assert_eq!((first.thread, client.stats().resumes), (0, 0));
}

#[tokio::test]
async fn a_client_outlives_its_gateway_with_each_input_applied_once() {
    let cluster = Cluster::start().await;
    let (first, second) = (cluster.gateway(|_| {}).await, cluster.gateway(|_| {}).await);
    let mut client = cluster.client(Options::new([first.url(), second.url()], token("ada"))).await;
    let mut first = Some(first);
    for number in 0..30_u8 {
        client.input(vec![number]).unwrap();
        until(&mut client, |_, event| matches!(event, Event::Tick(_))).await;
        if let Some(gateway) = first.take_if(|_| number == 10) {
            gateway.stop.cancel();
            gateway.task.await.unwrap().unwrap();
        }
    }
    until(&mut client, |client, _| client.session().pending_inputs() == 0).await;
    assert_eq!(client.stats().resumes, 1);
    timeout(PATIENCE, client.logout()).await.unwrap().unwrap();
    let world = cluster.world.lock().unwrap();
    assert!(world.applied.iter().map(|input| input.input.bytes()[0]).eq(0..30));
}

#[tokio::test]
async fn a_client_replaces_a_socket_that_goes_silent() {
    let cluster = Cluster::start().await;
    let gateway = cluster.gateway(|_| {}).await;
    let (proxy, cut) = (listen().await, CancellationToken::new());
    let urls = [format!("ws://{}", proxy.local_addr().unwrap()), gateway.url()];
    let (address, is_cut) = (gateway.address, cut.clone());
    tokio::spawn(async move {
        let mut near = proxy.accept().await.unwrap().0;
        let mut far = TcpStream::connect(address).await.unwrap();
        is_cut.run_until_cancelled(tokio::io::copy_bidirectional(&mut near, &mut far)).await;
        sleep(PATIENCE).await;
    });
    let mut options = Options::new(urls, token("ada"));
    options.silence_timeout = Duration::from_secs(2);
    let mut client = cluster.client(options).await;
    cut.cancel();
    client.input(vec![1]).unwrap();
    until(&mut client, |client, _| client.session().pending_inputs() == 0).await;
    assert!(client.stats().resumes >= 1);
}

#[tokio::test]
async fn a_client_that_sleeps_past_its_login_fetches_a_token_and_logs_in_again() {
    let cluster = Cluster::start().await;
    let gateway = cluster.gateway(|config| {
        (config.settings.stall_timeout_micros, config.settings.grace_micros) = (500_000, 0);
    });
    let (gateway, calls) = (gateway.await, Arc::new(Mutex::new(0)));
    let counted = calls.clone();
    let fetch = move || {
        let mut calls = counted.lock().unwrap();
        *calls += 1;
        ready(match (*calls, token("ada")) {
            (1 | 3.., Credential::Token(token)) => Ok(token),
            _ => Err("the token service is down"),
        })
    };
    let mut client = Client::connect(Options::with_tokens([gateway.url()], fetch)).await.unwrap();
    let asleep = async {
        while !cluster.store.overview().unwrap().gateways.is_empty() {
            sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(PATIENCE, asleep).await.unwrap();
    until(&mut client, |_, event| matches!(event, Event::Expired { .. })).await;
    until(&mut client, |_, event| *event == Event::Joined).await;
    assert!(*calls.lock().unwrap() >= 3);
    assert_eq!(client.session().key(), Some("ada"));
}

#[tokio::test]
async fn only_the_normal_close_code_is_a_logout() {
    use v1::{hello::Credential, notice::Kind};
    let cluster = Cluster::start().await;
    for code in [None, Some(1001), Some(1012), Some(4000), Some(1000)] {
        let gateway = cluster.gateway(|config| config.settings.grace_micros = 60_000_000).await;
        let (mut socket, answer) = gateway.greet(Credential::Guest(v1::Guest::default())).await;
        let Kind::Welcome(welcome) = answer else { panic!("{answer:?}") };
        let frame = code.map(|code: u16| CloseFrame { code: code.into(), reason: "".into() });
        socket.close(frame).await.unwrap();
        while let Some(Ok(_)) = socket.next().await {}
        let (_, answer) = gateway.greet(Credential::ResumeToken(welcome.resume_token)).await;
        assert_eq!(matches!(answer, Kind::Welcome(_)), code != Some(1000), "{code:?}: {answer:?}");
    }
}

#[tokio::test]
async fn each_abuse_gets_a_close_with_a_reason_while_an_honest_client_plays() {
    let cluster = Cluster::start().await;
    let gateway = cluster.gateway(|config| config.settings.login_timeout_micros = 3_000_000).await;
    let mut honest = cluster.client(Options::new([gateway.url()], token("ada"))).await;
    let abuses = async {
        let mut stalled = TcpStream::connect(gateway.address).await.unwrap();
        stalled.write_all(b"GET / HTTP/1.1\r\n").await.unwrap();
        let mute = gateway.socket().await;
        let empty_frames = [0x82, 0x80, 0, 0, 0, 0].repeat(5_000);
        let pings = [0x89, 0x80, 0, 0, 0, 0].repeat(5_000);
        let huge = [&[0x82, 0xff][..], &100_000_000_u64.to_be_bytes(), &[0; 100_000]].concat();
        for (bytes, reason) in [
            (vec![0x82, 0x82, 0, 0, 0, 0, 0xff, 0xff], CloseReason::Malformed),
            (vec![0x81, 0x80, 0, 0, 0, 0], CloseReason::Malformed),
            (vec![0xff, 0x01, 2, 3, 4, 5, 6, 7], CloseReason::Malformed),
            (huge, CloseReason::Limit),
            (empty_frames, CloseReason::Limit),
            (pings, CloseReason::Limit),
        ] {
            let mut socket = gateway.socket().await;
            socket.get_mut().write_all(&bytes).await.unwrap();
            assert_eq!(close_of(socket).await, reason, "{:?}", &bytes[..6]);
        }
        assert_eq!(close_of(mute).await, CloseReason::Timeout);
        assert!(read_all(stalled).await.starts_with("HTTP/1.1 408"));
        let forged = Options::new([gateway.url()], Credential::Token("forged".into()));
        let Err(Error::Closed(closed)) = Client::connect(forged).await else { panic!("it got in") };
        assert_eq!(closed.reason, gamegrid_client::CloseReason::Unauthorized);
    };
    tokio::select! {
        result = timeout(PATIENCE, abuses) => result.unwrap(),
        () = until(&mut honest, |_, event| *event == Event::Disconnected) => panic!("it was dropped"),
    }
    honest.input(vec![1]).unwrap();
    until(&mut honest, |client, _| client.session().pending_inputs() == 0).await;
}

#[tokio::test]
async fn a_full_socket_goes_on_when_it_is_read_and_is_closed_when_it_is_not() {
    let cluster = Cluster::start().await;
    let roomy = |config: &mut Config| config.settings.bytes_per_second = 1 << 30;
    let patient = cluster.gateway(roomy).await;
    let strict = cluster.gateway(|config| {
        roomy(config);
        config.settings.stall_timeout_micros = 500_000;
    });
    let strict = strict.await;
    let mut slow = cluster.client(Options::new([patient.url()], token("slow"))).await;
    let mut deaf = cluster.client(Options::new([strict.url()], token("deaf"))).await;
    for round in 0..30 {
        let view = view_of(|view| view.bytes(0, Audience::Everyone, &[round; 8_000]));
        let here = Pos::new(10_000, 10_000);
        (0..100)
            .for_each(|number| cluster.world.lock().unwrap().put(id(number), here, view.clone()));
        sleep(Duration::from_millis(60)).await;
    }
    let is_current = |client: &Client, _: &Event| {
        let entities = client.session().view().entities();
        entities
            .filter(|entity| entity.part(0).is_some_and(|part| part.first() == Some(&29)))
            .count()
            == 100
    };
    until(&mut slow, is_current).await;
    assert_eq!(slow.stats().resumes, 0);
    until(&mut deaf, |_, event| *event == Event::Resumed).await;
}

#[tokio::test]
async fn the_port_serves_the_page_and_checks_origins() {
    let cluster = Cluster::start().await;
    let gateway = cluster.gateway(|config| {
        config.page = [("index.html", "<p>hi"), ("game.js", "play()")].into_iter().collect();
        config.allowed_origins = vec!["https://play.test".into()];
    });
    let gateway = gateway.await;
    let upgrade = "GET / HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
        Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nOrigin:";
    for (request, status, content) in [
        ("GET /?name=ada HTTP/1.1".into(), 200, "<p>hi"),
        ("GET /game.js HTTP/1.1".into(), 200, "text/javascript"),
        ("GET /../Cargo.toml HTTP/1.1".into(), 404, "no such file"),
        ("POST / HTTP/1.1".into(), 405, "GET"),
        ("\x01 nonsense".into(), 400, ""),
        (format!("GET / HTTP/1.1\r\nCookie: {}", "x".repeat(40_000)), 431, ""),
        ("GET / HTTP/1.1\r\nUpgrade: websocket".into(), 400, "WebSocket"),
        (format!("{upgrade} https://other.test"), 403, "origin"),
        (format!("{upgrade} https://play.test"), 101, "websocket"),
    ] {
        let response = ask(gateway.address, &request).await;
        assert!(
            response.starts_with(&format!("HTTP/1.1 {status}")) && response.contains(content),
            "{response}"
        );
    }
}

#[tokio::test]
async fn the_port_answers_the_checks_of_load_balancers() {
    let cluster = Cluster::start().await;
    let page = |config: &mut Config| config.page = [("index.html", "<p>hi")].into_iter().collect();
    let (with_page, without) = (cluster.gateway(page).await, cluster.gateway(|_| {}).await);
    let h2c = "GET / HTTP/1.1\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c";
    for (gateway, request, length, body) in [
        (&with_page, "HEAD / HTTP/1.1", 5, ""),
        (&with_page, "GET / HTTP/1.0", 5, "<p>hi"),
        (&with_page, h2c, 5, "<p>hi"),
        (&with_page, "OPTIONS / HTTP/1.0", 0, ""),
        (&with_page, "OPTIONS * HTTP/1.1", 0, ""),
        (&with_page, "GET /healthz HTTP/1.1", 3, "ok\n"),
        (&without, "HEAD /healthz HTTP/1.0", 3, ""),
        (&without, "HEAD / HTTP/1.1", 46, ""),
    ] {
        // The gateway ends the connection, although the client leaves it open.
        let mut stream = TcpStream::connect(gateway.address).await.unwrap();
        stream.write_all(format!("{request}\r\n\r\n").as_bytes()).await.unwrap();
        let response = read_all(stream).await;
        let (head, rest) = response.split_once("\r\n\r\n").unwrap();
        assert_eq!((&head[9..12], rest), ("200", body), "{request}");
        assert!(head.contains(&format!("content-length: {length}")), "{request}: {head}");
    }
}

#[tokio::test]
async fn a_client_is_counted_by_the_address_that_a_trusted_proxy_names() {
    let cluster = Cluster::start().await;
    let trusting = |networks: &'static [&str]| {
        cluster.gateway(|config| {
            config.max_connections_per_address = Some(1);
            config.settings.login_timeout_micros = PATIENCE.as_micros() as u64;
            config.trusted_proxies = networks.iter().map(|it| it.parse().unwrap()).collect();
        })
    };
    let (behind, open) = (trusting(&["127.0.0.1/32", "10.0.0.0/8"]).await, trusting(&[]).await);
    let from = |source: &str| format!("PROXY TCP4 {source} 127.0.0.1 1 2\r\n");
    let mut held = Vec::new();
    for (gateway, header, hops, status) in [
        (&behind, String::new(), "192.0.2.1", "101"),
        (&behind, String::new(), "192.0.2.9, 192.0.2.1:4711, 10.0.0.1", "429"),
        (&behind, String::new(), "192.0.2.9\r\nX-Forwarded-For: ::ffff:192.0.2.1", "429"),
        (&behind, String::new(), "192.0.2.1, 192.0.2.2", "101"),
        (&behind, String::new(), "2001:db8::1", "101"),
        (&behind, String::new(), "[2001:db8::2]:4711", "429"),
        (&behind, String::new(), "192.0.2.1, unknown", "101"),
        (&behind, from("192.0.2.3"), "192.0.2.1", "101"),
        (&behind, from("192.0.2.3"), "192.0.2.4", "429"),
        (&behind, from("10.0.0.1"), "192.0.2.3", "429"),
        (&open, String::new(), "192.0.2.1", "101"),
        (&open, String::new(), "192.0.2.1", "101"),
        (&open, from("192.0.2.1"), "192.0.2.1", "400"),
    ] {
        let request = format!(
            "{header}GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
             Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\
             X-Forwarded-For: {hops}\r\n\r\n"
        );
        let (mut stream, mut head) = (TcpStream::connect(gateway.address).await.unwrap(), [0; 12]);
        stream.write_all(request.as_bytes()).await.unwrap();
        timeout(PATIENCE, stream.read_exact(&mut head)).await.unwrap().unwrap();
        assert_eq!(&head[9..], status.as_bytes(), "{header}{hops}");
        held.push(stream);
    }
    held.clear();
    let again = "GET / HTTP/1.1\r\nX-Forwarded-For: 192.0.2.1";
    let freed = async { while !ask(behind.address, again).await.starts_with("HTTP/1.1 200") {} };
    timeout(PATIENCE, freed).await.unwrap();
}

#[tokio::test]
async fn a_gateway_that_knows_no_world_is_not_healthy() {
    let cluster = Cluster::start().await;
    let (listener, stop) = (listen().await, CancellationToken::new());
    let address = listener.local_addr().unwrap();
    let member = cluster.member(random_member(), None).await;
    let member = MemberConfig { registry: Registry::memory(), ..member };
    tokio::spawn(gamegrid_gateway::run(Config::new(listener, member, cluster.store, stop)));
    assert!(ask(address, "GET /healthz HTTP/1.1").await.starts_with("HTTP/1.1 503"));
}

#[tokio::test]
async fn a_client_plays_over_tls_only_if_it_trusts_the_certificate() {
    let (cluster, ours) = (Cluster::start().await, Certificates::generate());
    let identity = Some((ours.certificate(), ours.key()));
    let files = CertificateFiles { purpose: "clients", authority: None, identity };
    let tls = gamegrid_link::Certificates::watch(files).ok();
    let gateway = cluster.gateway(|config| config.tls = tls).await;
    let authority = |it: &Certificates| std::fs::read(it.authority()).ok();
    let mut options = Options::new([format!("wss://{}", gateway.address)], token("ada"));
    options.root_certificates = authority(&ours);
    cluster.client(options.clone()).await.logout().await.unwrap();
    (options.root_certificates, options.connect_timeout) =
        (authority(&Certificates::generate()), Duration::ZERO);
    assert!(matches!(Client::connect(options).await, Err(Error::Unreachable(_))));
}

#[tokio::test]
async fn an_address_that_is_no_websocket_url_is_refused_at_once() {
    let error = Client::connect(Options::new(["127.0.0.1:1"], token("ada"))).await.unwrap_err();
    assert!(error.to_string().contains("ws://HOST:PORT"), "{error}");
}

/// The reason in the close notice, which the WebSocket's close code must repeat.
async fn close_of(mut socket: WebSocketStream<TcpStream>) -> CloseReason {
    let mut reason = None;
    loop {
        match socket.next().await.unwrap().unwrap() {
            Message::Binary(bytes) => {
                if let Some(v1::notice::Kind::Close(close)) = v1::ServerMessage::decode(bytes)
                    .unwrap()
                    .notices
                    .pop()
                    .and_then(|notice| notice.kind)
                {
                    reason = Some(close.reason());
                }
            }
            Message::Close(frame) => {
                assert_eq!(u16::from(frame.unwrap().code), 4000 + reason.unwrap() as u16);
                return reason.unwrap();
            }
            _ => {}
        }
    }
}

async fn ask(address: SocketAddr, request: &str) -> String {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(format!("{request}\r\n\r\n").as_bytes()).await.unwrap();
    stream.shutdown().await.unwrap();
    read_all(stream).await
}

async fn read_all(mut stream: TcpStream) -> String {
    let mut text = String::new();
    timeout(PATIENCE, stream.read_to_string(&mut text)).await.unwrap().unwrap();
    text
}
