//! Lets in the aggregator, by its client certificate, and nobody else.

use std::{error::Error, io, net::SocketAddr, sync::Arc, time::Duration};

use axum::{Router, serve::Listener};
use gamegrid_link::{Certificates, crypto};
use rustls::{
    RootCertStore, ServerConfig,
    pki_types::{CertificateDer, pem::PemObject},
    server::WebPkiClientVerifier,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
    time::timeout,
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use x509_cert::{
    Certificate,
    der::{Decode, oid::db::rfc4519::COMMON_NAME},
};

/// The part of the API server that passes requests on, once it has authorised them.
pub(super) struct Aggregator {
    /// Signs its client certificate. In PEM.
    pub authority: String,
    /// The common names that the certificate may have. With none, any will do.
    pub names: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Gate {
    acceptor: TlsAcceptor,
    names: Arc<[String]>,
}

impl Gate {
    pub fn new(certificates: Certificates, aggregator: Aggregator) -> Result<Self, String> {
        let configure = || -> Result<_, Box<dyn Error>> {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(authorities(&aggregator.authority)?);
            let clients =
                WebPkiClientVerifier::builder_with_provider(roots.into(), crypto()).build()?;
            let builder = ServerConfig::builder_with_provider(crypto());
            let builder = builder.with_safe_default_protocol_versions()?;
            Ok(builder
                .with_client_cert_verifier(clients)
                .with_cert_resolver(Arc::new(certificates)))
        };
        let config = configure().map_err(|error| format!("cannot set up TLS: {error}"))?;
        Ok(Self { acceptor: Arc::new(config).into(), names: aggregator.names.into() })
    }

    async fn admit(self, socket: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let stream = timeout(HANDSHAKE_TIMEOUT, self.acceptor.accept(socket)).await??;
        let name = stream.get_ref().1.peer_certificates().and_then(|it| common_name(it.first()?));
        if self.names.is_empty() || name.as_ref().is_some_and(|name| self.names.contains(name)) {
            Ok(stream)
        } else {
            Err(io::Error::other(format!("{name:?} is not a name of the aggregator")))
        }
    }
}

/// Until there is a gate, every connection is closed.
pub(super) async fn serve(tcp: TcpListener, gate: watch::Receiver<Option<Gate>>, router: Router) {
    let _ = axum::serve(Door { tcp, gate, handshakes: JoinSet::new() }, router).await;
}

pub(super) fn authorities(pem: &str) -> Result<Vec<CertificateDer<'static>>, &'static str> {
    let all: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect();
    if all.is_empty() { Err("an authority's PEM holds no certificate") } else { Ok(all) }
}

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// Further connections wait in the kernel's backlog.
const MAX_HANDSHAKES: usize = 256;

struct Door {
    tcp: TcpListener,
    gate: watch::Receiver<Option<Gate>>,
    handshakes: JoinSet<(io::Result<TlsStream<TcpStream>>, SocketAddr)>,
}

impl Listener for Door {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let has_room = self.handshakes.len() < MAX_HANDSHAKES;
            tokio::select! {
                (socket, from) = Listener::accept(&mut self.tcp), if has_room => {
                    if let Some(gate) = self.gate.borrow().clone() {
                        self.handshakes.spawn(async move { (gate.admit(socket).await, from) });
                    }
                }
                Some(ended) = self.handshakes.join_next() => match ended {
                    Ok((Ok(stream), from)) => return (stream, from),
                    Ok((Err(cause), from)) => {
                        tracing::debug!("the autoscaler's API refused {from}: {cause}");
                    }
                    Err(_) => {}
                },
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}

/// The last one, which is the one that Kubernetes goes by.
fn common_name(certificate: &CertificateDer<'_>) -> Option<String> {
    let subject = Certificate::from_der(certificate).ok()?.tbs_certificate.subject;
    let mut attributes = subject.0.iter().flat_map(|part| part.0.iter());
    let name = attributes.rfind(|attribute| attribute.oid == COMMON_NAME)?;
    String::from_utf8(name.value.value().to_vec()).ok()
}
