use std::{fs, path::Path};

use etcd_client::{Certificate, Client, ConnectOptions, TlsOptions};
use gamegrid_cluster::{
    Process,
    faults::{Stage, list, runtime},
};
use gamegrid_servers::{Certificates, Etcd, Postgres};

#[test]
fn a_cluster_runs_with_tls_and_credentials_on_every_connection() {
    let certificates = Certificates::generate();
    let text = |path: &Path| path.display().to_string();
    let authority = text(&certificates.authority());
    let mut stage = Stage::empty(&crate::trial());
    let cluster = &mut stage.cluster;
    (cluster.etcd, cluster.postgres) =
        (Etcd::start_tls(&certificates), Postgres::start_tls(&certificates));
    require_login(&cluster.etcd, &certificates);
    let store = format!("{}?sslmode=verify-full&sslrootcert={authority}", cluster.postgres.url());
    let program = cluster.program.clone().with("GAMEGRID_STORE", &store);
    let plain = program
        .with("GAMEGRID_ETCD", &cluster.etcd.url())
        .with("GAMEGRID_ETCD_CA", &authority)
        .with("GAMEGRID_ETCD_USER", "root")
        .with("GAMEGRID_ETCD_PASSWORD", ETCD_PASSWORD);
    let secure = plain
        .clone()
        .with("GAMEGRID_LINK_CA", &authority)
        .with("GAMEGRID_LINK_CERT", &text(&certificates.certificate()))
        .with("GAMEGRID_LINK_KEY", &text(&certificates.key()));
    cluster.program = secure.clone();
    stage.fill("--split-at 4", 2);
    let audience = stage.admit(12);
    stage.wait_until_spread();

    let complains = |mut node: Process, words: &str| {
        node.wait_for(words, |node| node.log().contains(words).then_some(()));
    };
    complains(plain.start("zone-node"), "cannot reach the coordinator");
    let guesser = secure.clone().with("GAMEGRID_ETCD_PASSWORD", "wrong");
    complains(guesser.start("zone-node"), "authentication failed");
    let guesser = secure.with("GAMEGRID_STORE", &store.replace(Postgres::PASSWORD, "wrong"));
    guesser.run("zone-node").failure("password authentication failed");
    assert_eq!(list(&stage.status(), "nodes").len(), 2);
    stage.finish(audience);
}

const ETCD_PASSWORD: &str = "only-for-tests";

fn require_login(etcd: &Etcd, certificates: &Certificates) {
    let authority = Certificate::from_pem(fs::read(certificates.authority()).unwrap());
    let options = ConnectOptions::new().with_tls(TlsOptions::new().ca_certificate(authority));
    let enable = async {
        let mut client = Client::connect([etcd.url()], Some(options)).await?;
        client.user_add("root", ETCD_PASSWORD, None).await?;
        client.role_add("root").await?;
        client.user_grant_role("root", "root").await?;
        client.auth_enable().await
    };
    runtime().block_on(enable).unwrap();
}
