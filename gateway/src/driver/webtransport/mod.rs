//! From a UDP packet to a WebTransport session with its stream.
//!
//! A thread of its own reads the UDP socket, so that its buffer does not overflow during a round.
//! Each QUIC connection is driven by a gateway thread, which can then send a round's datagrams with
//! no wake-up.

mod certificate;
mod session;

use std::{io, net::UdpSocket, rc::Rc, sync::Arc, thread, time::Duration};

use gamegrid_link::now;
use hyper::{StatusCode, Uri};
use quinn_proto::RandomConnectionIdGenerator;
use socket2::SockRef;
use tokio::{runtime::Builder, task::spawn_local, time::timeout};
use tokio_rustls::rustls::{self, server::ResolvesServerCert};
use web_transport_quinn::{
    ALPN, Request,
    quinn::{
        self, AckFrequencyConfig, Endpoint, EndpointConfig, Incoming, ServerConfig,
        TransportConfig, congestion::BbrConfig, crypto::rustls::QuicServerConfig,
    },
};

use self::{certificate::OwnCertificate, session::Opened};
use super::{
    http::HttpServer,
    metrics::note_refusal,
    process::{Process, thread_in},
    sockets::Shared,
};
use crate::{DatagramOffer, Settings};

/// The reader sleeps so long before it waits for packets. Waking for each costs more than reading it.
const NAP: Duration = Duration::from_millis(4);
/// The kernel may allow less.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;
/// What QUIC holds of one client's bytes that are not read, and of ours that are not acknowledged.
const RECEIVE_BYTES: u32 = 64 << 10;
const SEND_BYTES: u64 = 256 << 10;

/// Accepts sessions until the process stops, and reads their packets until it has ended.
pub fn listen(
    udp: UdpSocket,
    url: Option<Uri>,
    http: Arc<HttpServer>,
    process: Arc<Process>,
) -> io::Result<()> {
    let address = udp.local_addr()?;
    let url =
        url.map_or_else(|| format!("https://{{host}}:{}/", address.port()), |it| it.to_string());
    let mut own = None;
    let certificates: Arc<dyn ResolvesServerCert> = match &http.tls {
        Some(files) => {
            let offer = DatagramOffer { url, certificate_hash: Default::default() };
            process.datagram_offer.send_replace(Some(offer));
            Arc::new(files.clone())
        }
        None => own.insert(OwnCertificate::new(url, process.datagram_offer.clone())?).clone(),
    };
    let _ = SockRef::from(&udp).set_recv_buffer_size(SOCKET_BUFFER_BYTES);
    let _ = SockRef::from(&udp).set_send_buffer_size(SOCKET_BUFFER_BYTES);
    let config = Some(server_config(certificates, &http.settings)?);
    let runtime =
        Builder::new_current_thread().enable_all().on_thread_park(|| thread::sleep(NAP)).build()?;
    let endpoint = {
        let _inside = runtime.enter();
        Endpoint::new(endpoint_config(), config, udp, Arc::new(quinn::TokioRuntime))?
    };
    let (stop, ended) = (process.stop.clone(), process.ended.clone());
    runtime.spawn(stop.run_until_cancelled_owned(async move {
        while let Some(incoming) = endpoint.accept().await {
            admit(incoming, &http, &process);
        }
    }));
    if let Some(own) = own {
        runtime.spawn(async move { own.keep_fresh().await });
    }
    thread::Builder::new().name("udp".into()).spawn(move || runtime.block_on(ended.cancelled()))?;
    tracing::info!("WebTransport listens on udp {address}");
    Ok(())
}

/// Quinn's own ids have 24 random bits, and it does not check that the one in a Retry is free. A client
/// whose id an open connection has can never finish its handshake.
fn endpoint_config() -> EndpointConfig {
    let mut config = EndpointConfig::default();
    config.cid_generator(|| Box::new(RandomConnectionIdGenerator::new(8)));
    config
}

fn server_config(
    certificates: Arc<dyn ResolvesServerCert>,
    settings: &Settings,
) -> io::Result<ServerConfig> {
    let mut tls = rustls::ServerConfig::builder_with_provider(gamegrid_link::crypto())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .map_err(io::Error::other)?
        .with_no_client_auth()
        .with_cert_resolver(certificates);
    tls.alpn_protocols = vec![ALPN.into()];
    // An acknowledgement costs as much to read as a datagram does to send. Clients that know this
    // extension still report a gap at once.
    let mut acknowledgements = AckFrequencyConfig::default();
    acknowledgements
        .ack_eliciting_threshold(8_u8.into())
        .reordering_threshold(1_u8.into())
        .max_ack_delay(Some(Duration::from_millis(200)));
    let mut transport = TransportConfig::default();
    transport
        // The others take every loss for congestion, and stall a thin stream on a lossy radio link.
        .congestion_controller_factory(Arc::new(BbrConfig::default()))
        .ack_frequency_config(Some(acknowledgements))
        .initial_rtt(Duration::from_millis(100))
        // HTTP/3 has one bidirectional stream and up to three others.
        .max_concurrent_bidi_streams(2_u8.into())
        .max_concurrent_uni_streams(8_u8.into())
        .receive_window(RECEIVE_BYTES.into())
        .send_window(SEND_BYTES)
        .datagram_receive_buffer_size(Some(RECEIVE_BYTES as usize))
        .datagram_send_buffer_size(session::datagram_buffer_bytes(settings));
    let mut config = ServerConfig::with_crypto(Arc::new(
        QuicServerConfig::try_from(tls).map_err(io::Error::other)?,
    ));
    config.transport_config(Arc::new(transport));
    Ok(config)
}

fn admit(incoming: Incoming, http: &Arc<HttpServer>, process: &Arc<Process>) {
    if !incoming.remote_address_validated() {
        return drop(incoming.retry());
    }
    let Some(place) = http.take_place() else { return incoming.refuse() };
    let peer = incoming.remote_address().ip();
    let is_exempt = peer.to_canonical().is_loopback() || http.addresses.is_proxy(peer);
    let Ok(counted) = (if is_exempt { Ok(None) } else { http.addresses.count(peer) }) else {
        note_refusal("address");
        return incoming.refuse();
    };
    let (accepted_at, http, dealer) = (now(), http.clone(), process.clone());
    let greet = async move |shared: Rc<Shared>| {
        let patience = Duration::from_micros(http.settings.login_timeout_micros);
        let Ok(greeted) = timeout(patience, shake_hands(incoming, &http)).await else {
            return note_refusal("timeout");
        };
        let Some((opened, thread)) = greeted else { return };
        let is_elsewhere = thread.is_some_and(|thread| thread != shared.thread);
        let serve = move |shared| {
            spawn_local(async move {
                session::serve(shared, opened, accepted_at, &http.settings).await;
                drop((place, counted));
            });
        };
        if is_elsewhere { dealer.deal(thread, Box::new(serve)) } else { serve(shared) }
    };
    process.deal(None, Box::new(move |shared| drop(spawn_local(greet(shared)))));
}

/// Returns the thread that the URL asks for too.
async fn shake_hands(incoming: Incoming, http: &HttpServer) -> Option<(Opened, Option<u8>)> {
    let connection = incoming.await.inspect_err(|_| note_refusal("tls")).ok()?;
    let request =
        Request::accept(connection).await.inspect_err(|_| note_refusal("malformed")).ok()?;
    if !http.admits_origin(&request.headers) {
        note_refusal("origin");
        return request.reject(StatusCode::FORBIDDEN).await.ok().and(None);
    }
    let (thread, session) = (thread_in(request.url.query()), request.ok().await.ok()?);
    let stream = session.accept_bi().await.ok()?;
    Some((Opened { session, stream }, thread))
}
