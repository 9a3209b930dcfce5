//! One connection to a gateway, on either transport.

use std::{
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use gamegrid_proto::client::MAX_SERVER_MESSAGE_BYTES;
use rustls::{
    ClientConfig, RootCertStore,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, pem::PemObject},
};
use tokio::net::TcpStream;
use tokio_tungstenite::{
    Connector, MaybeTlsStream, WebSocketStream, connect_async_tls_with_config,
    tungstenite::{Message, client::IntoClientRequest, protocol::WebSocketConfig},
};

use crate::Error;

/// Dropping it is a break, which leaves the login standing. Each error is its cause.
pub(crate) trait Socket: Send + Sync {
    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<Result<Incoming, String>>;
    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), String>>;
    /// Only after a flush, or as the first.
    fn send(&mut self, message: Vec<u8>) -> Result<(), String>;
    fn send_datagram(&mut self, _datagram: Vec<u8>) {}
}

pub(crate) enum Incoming {
    Message(Bytes),
    #[cfg_attr(not(feature = "webtransport"), expect(dead_code))]
    Datagram(Bytes),
}

/// Whom a gateway's certificate must be from.
#[derive(Clone, Default)]
pub(crate) struct Trust {
    /// In place of the system's.
    pub roots: Option<Arc<RootCertStore>>,
    /// For WebTransport, in place of any.
    #[cfg_attr(not(feature = "webtransport"), expect(dead_code))]
    pub certificate_hash: Option<Vec<u8>>,
}

pub(crate) const CLOSED: &str = "the connection was closed";
const READ_BUFFER_BYTES: usize = 2048;

impl Trust {
    pub fn from_pem(pem: &[u8]) -> Result<Self, Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem).flatten());
        if roots.is_empty() {
            return Err(Error::Options("`root_certificates` holds no certificate in PEM".into()));
        }
        Ok(Self { roots: Some(roots.into()), certificate_hash: None })
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but needs only a C compiler")]
pub(crate) fn crypto() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub(crate) async fn open(url: &str, trust: Trust) -> Result<Box<dyn Socket>, String> {
    #[cfg(feature = "webtransport")]
    if url.starts_with("https://") {
        let opened = crate::webtransport::open(url, trust).await;
        return Ok(Box::new(opened.map_err(|error| error.to_string())?));
    }
    let connector = trust.roots.map(|roots| {
        let builder =
            ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
        let builder = builder.expect("ring has them").with_root_certificates(roots);
        Connector::Rustls(Arc::new(builder.with_no_client_auth()))
    });
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_message_size(Some(MAX_SERVER_MESSAGE_BYTES));
    let opened = connect_async_tls_with_config(url, Some(config), true, connector).await;
    Ok(Box::new(opened.map_err(|error| error.to_string())?.0))
}

/// A login never goes from an encrypted connection to one in clear text.
pub(crate) fn is_as_secure(next: &str, present: &str) -> bool {
    let is_encrypted = |url: &str| {
        let scheme = url.split_once("://").map_or("", |(scheme, _)| scheme);
        ["wss", "https"].iter().any(|secure| scheme.eq_ignore_ascii_case(secure))
    };
    is_encrypted(next) || !is_encrypted(present)
}

/// The host of a WebSocket's address, if it is one.
pub(crate) fn host_of(url: &str) -> Option<String> {
    let request = url.into_client_request().ok()?;
    let is_websocket = matches!(request.uri().scheme_str(), Some("ws" | "wss"));
    request.uri().host().filter(|_| is_websocket).map(String::from)
}

impl Socket for WebSocketStream<MaybeTlsStream<TcpStream>> {
    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<Result<Incoming, String>> {
        loop {
            return Poll::Ready(match ready!(self.poll_next_unpin(cx)) {
                Some(Ok(Message::Binary(bytes))) => Ok(Incoming::Message(bytes)),
                None | Some(Ok(Message::Close(_))) => Err(CLOSED.into()),
                Some(Ok(_)) => continue,
                Some(Err(error)) => Err(error.to_string()),
            });
        }
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), String>> {
        self.poll_flush_unpin(cx).map_err(|error| error.to_string())
    }

    fn send(&mut self, message: Vec<u8>) -> Result<(), String> {
        self.start_send_unpin(Message::binary(message)).map_err(|error| error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::is_as_secure;

    #[test]
    fn only_a_move_from_an_encrypted_address_to_a_plain_one_is_less_secure() {
        let verdicts =
            |present| ["ws://b", "wss://b", "https://b"].map(|it| is_as_secure(it, present));
        assert_eq!([verdicts("ws://a"), verdicts("WSS://a")], [[true; 3], [false, true, true]]);
    }
}
