//! The external metrics API, with a stand-in for Kubernetes' API server on loopback.

#![allow(deprecated, reason = "the whole workspace uses ring")]

use std::{fs, net::SocketAddr, path::PathBuf, process::Command, sync::Arc};

use gamegrid_coordinator::Autoscaler;
use gamegrid_link::{CertificateFiles, Certificates};
use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::json;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::rig::{Rig, Running, listen, soon, until};

const NODES: &str = "/namespaces/games/gamegrid_nodes_requested";

#[tokio::test]
async fn leader_and_standby_give_one_answer_before_and_after_an_election() {
    let (rig, cluster) = (Rig::new(), Cluster::start().await);
    let leader = rig.coordinator(|it| it.admin_token = Some("sesame".into())).await;
    let first = cluster.serve(&leader).await;
    let early = cluster.get(first, "aggregator", NODES).await;
    assert!(early.starts_with("HTTP/1.1 503"), "{early}");

    rig.node("alpha").await;
    soon(leader.handle.running()).await.unwrap();
    let standby = rig.coordinator(|it| it.admin_token = Some("sesame".into())).await;
    let second = cluster.serve(&standby).await;
    let asks_for_two =
        async |address| cluster.get(address, "aggregator", NODES).await.contains("\"value\":\"2\"");
    until(async || asks_for_two(first).await && asks_for_two(second).await).await;
    leader.stop.cancel();
    soon(standby.handle.running()).await.unwrap();
    until(async || asks_for_two(second).await).await;
}

#[tokio::test]
async fn only_the_aggregator_is_answered_and_only_about_this_namespace() {
    let cluster = Cluster::start().await;
    let address = cluster.serve(&Rig::new().coordinator(|_| {}).await).await;
    for caller in ["nobody", "other-name", "other-authority"] {
        assert_eq!(cluster.get(address, caller, "").await, "", "{caller}");
    }
    for (path, code) in [
        ("/namespaces/other/gamegrid_nodes_requested", 404),
        ("/namespaces/games/cpu", 404),
        ("/namespaces/games/gamegrid_nodes_requested?labelSelector=a%3Db", 400),
    ] {
        let answer = cluster.get(address, "aggregator", path).await;
        assert!(answer.starts_with(&format!("HTTP/1.1 {code}")), "{path}: {answer}");
    }
}

struct Cluster {
    /// The service account's files, and all certificates.
    folder: TempDir,
    api_port: u16,
}

impl Cluster {
    async fn start() -> Self {
        let listener = listen().await;
        let api_port = listener.local_addr().unwrap().port();
        let cluster = Self { folder: TempDir::new().unwrap(), api_port };
        cluster.certify("ca", "ca", None);
        cluster.certify("proxies", "proxies", None);
        cluster.certify("server", "server", Some("ca"));
        cluster.certify("aggregator", "front-proxy", Some("proxies"));
        cluster.certify("other-name", "kubelet", Some("proxies"));
        cluster.certify("other-authority", "front-proxy", Some("ca"));
        fs::write(cluster.path("namespace"), "games").unwrap();
        fs::write(cluster.path("token"), "of-the-pod\n").unwrap();

        let authority = fs::read_to_string(cluster.path("proxies.crt")).unwrap();
        let map = json!({ "data": {
            "requestheader-client-ca-file": authority,
            "requestheader-allowed-names": "[\"front-proxy\"]",
        }})
        .to_string();
        let (chain, key) = cluster.identity("server").unwrap();
        let config = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key);
        let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let (mut stream, mut head) =
                    (BufReader::new(acceptor.accept(socket).await.unwrap()), String::new());
                while stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
                assert!(head.contains("authorization: Bearer of-the-pod\r\n"), "{head}");
                let answer = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", map.len());
                stream.write_all((answer + &map).as_bytes()).await.unwrap();
                stream.flush().await.unwrap();
            }
        });
        cluster
    }

    /// Returns once discovery is answered.
    async fn serve(&self, coordinator: &Running) -> SocketAddr {
        let listener = listen().await;
        let address = listener.local_addr().unwrap();
        let identity = Some((self.path("server.crt"), self.path("server.key")));
        let files = CertificateFiles { purpose: "autoscaler", authority: None, identity };
        let autoscaler = Autoscaler {
            listener,
            certificates: Certificates::watch(files).unwrap(),
            api_server: ("127.0.0.1".into(), self.api_port),
            account: self.folder.path().into(),
        };
        coordinator.handle.serve_autoscaler(autoscaler).unwrap();
        until(async || self.get(address, "aggregator", "").await.contains("APIResourceList")).await;
        address
    }

    /// The whole response, which is empty if the caller is turned away.
    async fn get(&self, address: SocketAddr, caller: &str, path: &str) -> String {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(self.path("ca.crt")).unwrap()).unwrap();
        let builder = ClientConfig::builder().with_root_certificates(roots);
        let config = match self.identity(caller) {
            Some((chain, key)) => builder.with_client_auth_cert(chain, key).unwrap(),
            None => builder.with_no_client_auth(),
        };
        let socket = TcpStream::connect(address).await.unwrap();
        let connected = TlsConnector::from(Arc::new(config)).connect(address.ip().into(), socket);
        let mut response = String::new();
        if let Ok(mut stream) = connected.await {
            let request = format!(
                "GET /apis/external.metrics.k8s.io/v1beta1{path} HTTP/1.1\r\n\
                 host: localhost\r\nconnection: close\r\n\r\n"
            );
            let _ = stream.write_all(request.as_bytes()).await;
            let _ = stream.read_to_string(&mut response).await;
        }
        response
    }

    fn certify(&self, file: &str, name: &str, authority: Option<&str>) {
        let issued = authority.map_or(String::new(), |authority| {
            format!(
                " -CA {authority}.crt -CAkey {authority}.key -addext basicConstraints=CA:FALSE \
                 -addext subjectAltName=IP:127.0.0.1"
            )
        });
        let arguments = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
             -subj /CN={name} -keyout {file}.key -out {file}.crt{issued}"
        );
        let mut openssl = Command::new("openssl");
        let output = openssl.args(arguments.split(' ')).current_dir(&self.folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn identity(
        &self,
        file: &str,
    ) -> Option<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)> {
        let certificate = CertificateDer::from_pem_file(self.path(&format!("{file}.crt"))).ok()?;
        let key = PrivateKeyDer::from_pem_file(self.path(&format!("{file}.key"))).ok()?;
        Some((vec![certificate], key))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}
