use gamegrid_coordinator::{AdminClient, AdminError};
use gamegrid_link::{CertificateFiles, Certificates};
use tokio::time::timeout;

use crate::rig::{Rig, listen, until};

const VIEW: &str = "GET /console/view.json";
const ERASE: &str = "POST /console/api/erase";
const HOST: &str = "host: localhost\r\n";

#[tokio::test]
async fn with_a_token_only_its_bearer_gets_data_or_gives_commands() {
    let coordinator = Rig::new().coordinator(|it| it.admin_token = Some("sesame".into())).await;
    let bearer = coordinator.client(Some("sesame"));
    until(async || bearer.status().await.is_ok()).await;
    for token in [None, Some(""), Some("sesam"), Some("sesame2"), Some("SESAME")] {
        let result = coordinator.client(token).stop().await;
        assert!(matches!(result, Err(AdminError::Unauthenticated(_))), "{token:?}: {result:?}");
    }
    assert_eq!(bearer.status().await.unwrap().state, "starting");

    for request in [VIEW, ERASE] {
        assert!(coordinator.http(request, HOST).await.starts_with("HTTP/1.1 401"), "{request}");
    }
    let view = coordinator.http(VIEW, "host: ops.test\r\nauthorization: Bearer sesame\r\n").await;
    assert!(view.contains("\"game\":\"test\""), "{view}");
}

#[tokio::test]
async fn with_tls_between_roles_a_standby_passes_the_token_on_only_over_tls() {
    let (mut rig, made) = (Rig::new(), gamegrid_servers::Certificates::generate());
    let (authority, identity) = (Some(made.authority()), Some((made.certificate(), made.key())));
    let tls = Certificates::watch(CertificateFiles { purpose: "link", authority, identity });
    rig.security = rig.security.with_tls(tls.unwrap(), None).unwrap();
    let plain = listen().await;
    let start = || {
        rig.coordinator(|it| {
            it.admin_advertise = Some(plain.local_addr().unwrap().to_string());
            (it.admin_token, it.settings.forward_admin) = (Some("sesame".into()), true);
        })
    };
    let leader = start().await;
    until(async || leader.client(Some("sesame")).status().await.is_ok()).await;
    let standby = start().await;
    until(async || standby.client(Some("sesame")).status().await.is_ok()).await;
    let view = standby.http(VIEW, "host: ops.test\r\nauthorization: Bearer sesame\r\n").await;
    assert!(view.contains("\"game\":\"test\""), "{view}");
    assert!(timeout(std::time::Duration::ZERO, plain.accept()).await.is_err());
}

#[tokio::test]
async fn without_a_token_other_sites_and_rebound_names_are_refused() {
    let coordinator = Rig::new().coordinator(|_| {}).await;
    until(async || coordinator.client(None).status().await.is_ok()).await;
    for headers in [
        HOST,
        "host: [::1]:80\r\n",
        "host: 127.0.0.1:81\r\norigin: http://127.0.0.1:81\r\nsec-fetch-site: same-origin\r\n",
    ] {
        assert!(coordinator.http(VIEW, headers).await.starts_with("HTTP/1.1 200"), "{headers}");
    }
    // A form cannot give this type, whatever its browser leaves unsaid.
    assert!(coordinator.http(ERASE, HOST).await.starts_with("HTTP/1.1 415"));
    for headers in [
        "host: other.test\r\n",
        "host: localhost.other.test\r\n",
        "host: localhost\r\norigin: http://other.test\r\n",
        "host: localhost\r\norigin: null\r\n",
        "host: localhost:81\r\norigin: http://localhost:82\r\n",
        "host: localhost\r\nsec-fetch-site: cross-site\r\n",
    ] {
        for request in [VIEW, ERASE, "POST /gamegrid.admin.v1.AdminService/Stop"] {
            assert!(
                coordinator.http(request, headers).await.starts_with("HTTP/1.1 403"),
                "{headers}"
            );
        }
    }
}

#[tokio::test]
async fn every_file_of_the_console_is_served_without_a_token_under_a_strict_policy() {
    let coordinator = Rig::new().coordinator(|it| it.admin_token = Some("sesame".into())).await;
    let mut served = 0;
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/console")).unwrap() {
        let entry = entry.unwrap();
        let request = match entry.file_name().to_str().unwrap() {
            "tsconfig.json" => continue,
            "index.html" => "GET /".into(),
            name => format!("GET /console/{name}"),
        };
        let response = coordinator.http(&request, HOST).await;
        assert!(response.ends_with(&std::fs::read_to_string(entry.path()).unwrap()), "{request}");
        assert!(response.contains("content-security-policy: default-src 'none'"), "{request}");
        served += 1;
    }
    assert!(served > 1);
}

#[test]
fn an_address_that_is_not_an_http_url_is_refused() {
    for url in ["", "127.0.0.1:9000", "ws://127.0.0.1:9000", "http://127.0.0.1:9000,"] {
        assert!(matches!(AdminClient::new(url, None), Err(AdminError::BadAddress(_))), "{url}");
    }
}
