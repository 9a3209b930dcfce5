use std::{fs, time::Duration};

use etcd_client::{Client, GetOptions};
use gamegrid_link::{CertificateFiles, EtcdConfig, HubEvent, Registry};
use gamegrid_servers::{Certificates, Etcd, free_port};
use tokio::{task::block_in_place, time::sleep};

use crate::rig::{Coordinator, Node, soon};

fn config(etcd: &Etcd) -> EtcdConfig {
    EtcdConfig { urls: vec![etcd.url()], prefix: "/world".into(), ..EtcdConfig::default() }
}

fn registry(etcd: &Etcd) -> Registry {
    Registry::etcd(config(etcd)).unwrap()
}

/// Waits until the keys under `prefix` have just these values.
async fn shows(etcd: &Etcd, prefix: &str, expected: &[&str]) {
    let read = async || {
        let mut client = Client::connect([etcd.url()], None).await.ok()?;
        let found = client.get(prefix, Some(GetOptions::new().with_prefix())).await.ok()?;
        Some(found.kvs().iter().map(|it| it.value()).eq(expected.iter().map(|it| it.as_bytes())))
    };
    soon(async {
        while read().await != Some(true) {
            sleep(Duration::from_millis(50)).await;
        }
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_leader_the_members_and_the_layout_show_in_etcd() {
    let (etcd, mut coordinator) = (Etcd::start(), Coordinator::start().await);
    let urls = vec![format!("http://127.0.0.1:{}", free_port()), etcd.url()];
    let node = Node::join(1, &Registry::etcd(EtcdConfig { urls, ..config(&etcd) }).unwrap()).await;
    let leadership = soon(registry(&etcd).campaign(&coordinator.address)).await;
    assert!(matches!(coordinator.event().await, HubEvent::Report(_, _)));
    leadership.publish_layout("{}".into());
    shows(&etcd, "/world/", &["{}", &coordinator.address, node.member.address()]).await;

    drop(node);
    leadership.resign().await;
    shows(&etcd, "/world/", &["{}"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_leader_outlasts_a_crash_and_a_freeze_of_etcd() {
    const LONGER_THAN_A_LEASE: Duration = Duration::from_secs(5);
    let mut etcd = Etcd::start();
    let (first, second) = (registry(&etcd), registry(&etcd));
    let mut leadership = soon(first.campaign("first:1")).await;
    let mut standby = tokio::spawn(async move { second.campaign("second:1").await });
    let outages = async {
        sleep(Duration::from_secs(1)).await;
        etcd.stop();
        sleep(LONGER_THAN_A_LEASE).await;
        block_in_place(|| etcd.restart());
        shows(&etcd, "/world/leader", &["first:1"]).await;
        etcd.pause();
        sleep(LONGER_THAN_A_LEASE).await;
        etcd.resume();
        sleep(LONGER_THAN_A_LEASE).await;
        shows(&etcd, "/world/leader", &["first:1"]).await;
    };
    tokio::select! {
        () = outages => {}
        () = leadership.lost() => panic!("the leader gave up"),
        _ = &mut standby => panic!("the standby took over"),
    }
    leadership.resign().await;
    let _leadership = soon(standby).await.unwrap();
    shows(&etcd, "/world/leader", &["second:1"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_leader_learns_that_another_has_its_seat() {
    let etcd = Etcd::start();
    let mut leadership = soon(registry(&etcd).campaign("first:1")).await;
    let mut client = Client::connect([etcd.url()], None).await.unwrap();
    client.put("/world/leader", "second:1", None).await.unwrap();
    soon(leadership.lost()).await;
    leadership.resign().await;
    shows(&etcd, "/world/leader", &["second:1"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_election_works_over_tls_with_a_password() {
    let certificates = Certificates::generate();
    let etcd = Etcd::start_tls(&certificates);
    let authority = fs::read(certificates.authority()).unwrap();
    let trust = etcd_client::TlsOptions::new()
        .ca_certificate(etcd_client::Certificate::from_pem(&authority));
    let options = etcd_client::ConnectOptions::new().with_tls(trust);
    let mut client = Client::connect([etcd.url()], Some(options)).await.unwrap();
    client.user_add("root", "password", None).await.unwrap();
    client.role_add("root").await.unwrap();
    client.user_grant_role("root", "root").await.unwrap();
    client.auth_enable().await.unwrap();
    assert!(client.get("/world/leader", None).await.is_err());

    assert!(Registry::etcd(config(&etcd)).is_err(), "https needs an authority");
    let login = Some(("root".into(), "password".into()));
    let authority = Some(certificates.authority());
    let files = CertificateFiles { purpose: "etcd", authority, identity: None };
    let tls = Some(gamegrid_link::Certificates::watch(files).unwrap());
    let registry = Registry::etcd(EtcdConfig { login, tls, ..config(&etcd) }).unwrap();
    soon(registry.campaign("first:1")).await.resign().await;
}
