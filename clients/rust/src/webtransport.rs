//! A connection over WebTransport: one stream of messages, and datagrams.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{Arc, LazyLock, Mutex, PoisonError},
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{
    SinkExt, StreamExt,
    stream::{self, BoxStream},
};
use gamegrid_proto::client::MAX_SERVER_MESSAGE_BYTES;
use rustls::{
    CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime},
};
use tokio::net::lookup_host;
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec};
use web_transport_quinn::{
    ALPN, RecvStream, SendStream, Session,
    crypto::sha256,
    proto::ConnectRequest,
    quinn::{
        AckFrequencyConfig, ClientConfig, Endpoint, TransportConfig, congestion::BbrConfig,
        crypto::rustls::QuicClientConfig,
    },
};

use crate::socket::{CLOSED, Incoming, Socket, Trust, crypto};

pub(crate) struct WebTransport {
    session: Session,
    /// The mutex is never locked, and only keeps the client `Sync`.
    datagrams: Mutex<BoxStream<'static, Bytes>>,
    reader: FramedRead<RecvStream, LengthDelimitedCodec>,
    writer: FramedWrite<SendStream, LengthDelimitedCodec>,
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Each datagram repeats the inputs of those before it, so old ones are of no use.
const SEND_BUFFER_BYTES: usize = 4 << 10;

static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots.into()
});

pub(crate) async fn open(url: &str, trust: Trust) -> Result<WebTransport, Failure> {
    let request = ConnectRequest::new(url.parse::<url::Url>()?);
    let host = request.url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
    // IPv4 first, as a gateway that is told "localhost" listens there.
    let addresses = lookup_host((host.as_str(), request.url.port().unwrap_or(443))).await?;
    let address = addresses.min_by_key(SocketAddr::is_ipv6).ok_or("its host has no address")?;
    let any =
        if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let endpoint = Endpoint::client(SocketAddr::new(any, 0))?;
    let connection = endpoint.connect_with(config(trust)?, address, &host)?.await?;
    let session = Session::connect(connection, request).await?;
    let (writer, reader) = session.open_bi().await?;
    let next = async |session: Session| Some((session.read_datagram().await.ok()?, session));
    let mut framing = LengthDelimitedCodec::builder();
    framing.max_frame_length(MAX_SERVER_MESSAGE_BYTES);
    Ok(WebTransport {
        datagrams: Mutex::new(stream::unfold(session.clone(), next).fuse().boxed()),
        session,
        reader: framing.new_read(reader),
        writer: framing.new_write(writer),
    })
}

fn config(trust: Trust) -> Result<ClientConfig, Failure> {
    let tls = rustls::ClientConfig::builder_with_provider(crypto())
        .with_protocol_versions(&[&rustls::version::TLS13])?;
    let tls = match trust.certificate_hash {
        Some(hash) => {
            let verifier = Arc::new(ByHash { hash, provider: crypto() });
            tls.dangerous().with_custom_certificate_verifier(verifier)
        }
        None => tls.with_root_certificates(trust.roots.unwrap_or_else(|| SYSTEM_ROOTS.clone())),
    };
    let mut tls = tls.with_no_client_auth();
    tls.alpn_protocols = vec![ALPN.into()];
    // The gateway's acknowledgements can then ride on its next update.
    let mut acknowledgements = AckFrequencyConfig::default();
    acknowledgements
        .ack_eliciting_threshold(8_u8.into())
        .max_ack_delay(Some(Duration::from_millis(200)));
    let mut transport = TransportConfig::default();
    transport
        .congestion_controller_factory(Arc::new(BbrConfig::default()))
        .ack_frequency_config(Some(acknowledgements))
        .initial_rtt(Duration::from_millis(100))
        .datagram_send_buffer_size(SEND_BUFFER_BYTES);
    let mut config = ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls)?));
    config.transport_config(Arc::new(transport));
    Ok(config)
}

impl Socket for WebTransport {
    /// The stream first, so that a tick is announced with its parts.
    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<Result<Incoming, String>> {
        if let Poll::Ready(message) = self.reader.poll_next_unpin(cx) {
            let message = message.ok_or(CLOSED)?.map_err(|error| error.to_string())?;
            return Poll::Ready(Ok(Incoming::Message(message.freeze())));
        }
        let datagrams = self.datagrams.get_mut().unwrap_or_else(PoisonError::into_inner);
        datagrams.poll_next_unpin(cx).map(|it| it.map(Incoming::Datagram).ok_or(CLOSED.into()))
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), String>> {
        SinkExt::<Bytes>::poll_flush_unpin(&mut self.writer, cx).map_err(|error| error.to_string())
    }

    fn send(&mut self, message: Vec<u8>) -> Result<(), String> {
        self.writer.start_send_unpin(Bytes::from(message)).map_err(|error| error.to_string())
    }

    /// An error comes again with the next read.
    fn send_datagram(&mut self, datagram: Vec<u8>) {
        let _ = self.session.send_datagram(datagram.into());
    }
}

impl Drop for WebTransport {
    /// The library's own task would keep the connection open.
    fn drop(&mut self) {
        (*self.session).close(0_u8.into(), &[]);
    }
}

/// Trusts the one certificate that a gateway has named over the connection before.
#[derive(Debug)]
struct ByHash {
    hash: Vec<u8>,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for ByHash {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match sha256(&self.provider, certificate).as_ref() == self.hash {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(CertificateError::UnknownIssuer.into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
