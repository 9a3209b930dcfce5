//! The driver and the tokio client over QUIC, on loopback.

use std::{
    net::UdpSocket,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
};

use futures_util::future::join_all;
use gamegrid_client::{Client, Event, Options};
use gamegrid_gateway::Config;
use gamegrid_link::CertificateFiles;
use gamegrid_servers::Certificates;
use gamegrid_world::{Audience, Pos};
use web_transport_quinn::{
    ClientBuilder,
    proto::ConnectRequest,
    quinn::rustls::pki_types::{CertificateDer, pem::PemObject},
};

use crate::{
    loopback::{Cluster, until},
    rig::{seen_as, token},
    script::{id, view_of},
};

/// Stands between one client and the gateway's UDP port.
#[derive(Default)]
struct Relay {
    drops_questions: AtomicBool,
    drops_answers: AtomicBool,
    /// The bytes to the gateway, and from it.
    asked: AtomicUsize,
    answered: AtomicUsize,
}

/// Returns its address.
fn open_udp(config: &mut Config) -> String {
    let socket = config.udp.insert(UdpSocket::bind("127.0.0.1:0").unwrap());
    format!("https://{}", socket.local_addr().unwrap())
}

impl Relay {
    fn insert(self: Arc<Self>, config: &mut Config) {
        open_udp(config);
        let (socket, gateway) =
            (UdpSocket::bind("127.0.0.1:0").unwrap(), config.udp.as_ref().unwrap());
        let gateway = gateway.local_addr().unwrap();
        config.udp_url = format!("https://{}", socket.local_addr().unwrap()).parse().ok();
        socket.set_nonblocking(true).unwrap();
        let socket = tokio::net::UdpSocket::from_std(socket).unwrap();
        tokio::spawn(async move {
            let (mut packet, mut client) = ([0; 2_048], gateway);
            while let Ok((length, from)) = socket.recv_from(&mut packet).await {
                let count = if from == gateway { &self.answered } else { &self.asked };
                count.fetch_add(length, Relaxed);
                let (to, drops) = if from == gateway {
                    (client, &self.drops_answers)
                } else {
                    client = from;
                    (gateway, &self.drops_questions)
                };
                if !drops.load(Relaxed) {
                    socket.send_to(&packet[..length], to).await.ok();
                }
            }
        });
    }
}

async fn until_on_datagrams(client: &mut Client) {
    until(client, |client, _| client.session().has_datagrams()).await;
}

async fn commit(client: &mut Client, input: Vec<u8>) {
    client.input(input).unwrap();
    until(client, |client, _| client.session().pending_inputs() == 0).await;
}

#[tokio::test]
async fn a_client_moves_to_webtransport_and_resumes_over_websocket_when_udp_is_cut() {
    let (cluster, relay) = (Cluster::start().await, Arc::new(Relay::default()));
    let gateway = cluster.gateway(|config| relay.clone().insert(config)).await;
    let mut client = cluster.client(Options::new([gateway.url()], token("ada"))).await;
    until_on_datagrams(&mut client).await;
    let large = view_of(|view| view.bytes(0, Audience::Everyone, &[7; 400_000]));
    cluster.world.lock().unwrap().put(id(1), Pos::new(10_100, 10_000), large);
    until(&mut client, |client, _| client.session().view().entity(seen_as(id(1))).is_some()).await;
    commit(&mut client, vec![0]).await;
    commit(&mut client, vec![1; 1_024]).await;
    assert!(relay.answered.load(Relaxed) > 400_000);

    relay.drops_answers.store(true, Relaxed);
    commit(&mut client, vec![2]).await;
    assert!(!client.session().has_datagrams() && client.stats().resumes > 0);
    client.logout().await.unwrap();
    assert!(cluster.world.lock().unwrap().applied.iter().map(|it| it.input.bytes()[0]).eq(0..3));
}

#[tokio::test]
async fn a_client_whose_inputs_do_not_arrive_gives_up_while_datagrams_still_come() {
    let (cluster, relay) = (Cluster::start().await, Arc::new(Relay::default()));
    let gateway = cluster.gateway(|config| {
        relay.clone().insert(config);
        config.settings.stall_timeout_micros = 3_600_000_000;
    });
    let gateway = gateway.await;
    let mut client = cluster.client(Options::new([gateway.url()], token("ada"))).await;
    until_on_datagrams(&mut client).await;
    commit(&mut client, vec![0]).await;

    relay.drops_questions.store(true, Relaxed);
    client.input(vec![1]).unwrap();
    let mut ticks = 0;
    until(&mut client, |client, event| {
        ticks += u32::from(matches!(event, Event::Tick(_)) && client.session().has_datagrams());
        client.session().pending_inputs() == 0
    })
    .await;
    assert!(ticks < 100 && !client.session().has_datagrams(), "after {ticks} ticks");
    assert!(cluster.world.lock().unwrap().applied.iter().map(|it| it.input.bytes()[0]).eq(0..2));
}

#[tokio::test]
async fn an_address_that_never_proves_itself_is_sent_less_than_it_sent_and_its_client_plays_on() {
    let (cluster, relay) = (Cluster::start().await, Arc::new(Relay::default()));
    relay.drops_answers.store(true, Relaxed);
    let gateway = cluster.gateway(|config| relay.clone().insert(config)).await;
    let mut client = cluster.client(Options::new([gateway.url()], token("ada"))).await;
    until(&mut client, |_, _| {
        relay.asked.load(Relaxed) > 3_000 && relay.answered.load(Relaxed) > 0
    })
    .await;
    commit(&mut client, vec![0]).await;
    let [asked, answered] = [&relay.asked, &relay.answered].map(|it| it.load(Relaxed));
    assert!(answered < asked / 4, "{answered} bytes for {asked}");
    assert!(!client.session().has_datagrams() && client.stats().resumes == 0);
}

#[tokio::test]
async fn sessions_use_the_gateways_certificate_end_by_a_logout_and_are_told_of_a_drain() {
    let (cluster, ours) = (Cluster::start().await, Certificates::generate());
    let identity = Some((ours.certificate(), ours.key()));
    let tls = gamegrid_link::Certificates::watch(CertificateFiles {
        purpose: "clients",
        authority: None,
        identity,
    });
    let mut udp = String::new();
    let gateway = cluster.gateway(|config| {
        udp = open_udp(config);
        config.tls = tls.ok();
        (config.threads, config.connections_per_thread) = (2, 1);
        config.public_url = "wss://127.0.0.1:1".parse().ok();
    });
    let gateway = gateway.await;
    let ours_alone = vec![CertificateDer::from_pem_file(ours.certificate()).unwrap()];
    let pinned = ClientBuilder::new().with_server_certificates(ours_alone).unwrap();
    pinned.connect(udp.parse::<url::Url>().unwrap()).await.unwrap().close(0, &[]);
    let clients = ["ada", "bob"].map(async |key| {
        let mut options = Options::new([format!("wss://{}", gateway.address)], token(key));
        options.root_certificates = std::fs::read(ours.authority()).ok();
        let mut client = cluster.client(options).await;
        until_on_datagrams(&mut client).await;
        commit(&mut client, vec![0]).await;
        client
    });
    let mut clients = join_all(clients).await;
    clients[0].logout().await.unwrap();
    gateway.stop.cancel();
    until(
        &mut clients[1],
        |_, event| matches!(event, Event::Closed(it) if it.retry_after.is_some()),
    )
    .await;
    gateway.task.await.unwrap().unwrap();
}

#[tokio::test]
async fn a_page_of_another_origin_gets_no_session() {
    let (cluster, mut url) = (Cluster::start().await, String::new());
    let gateway = cluster.gateway(|config| {
        url = open_udp(config);
        config.allowed_origins = vec!["https://ours.example".into()];
    });
    let _gateway = gateway.await;
    let client = ClientBuilder::new().dangerous().with_no_certificate_verification().unwrap();
    for (origin, is_let_in) in [("https://ours.example", true), ("https://theirs.example", false)] {
        let mut request = ConnectRequest::new(url.parse::<url::Url>().unwrap());
        request.headers.insert("origin", origin.parse().unwrap());
        assert_eq!(client.connect(request).await.is_ok(), is_let_in, "{origin}");
    }
}
