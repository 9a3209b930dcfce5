//! Certificates, keys and passwords that change under running roles.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command, time::SystemTime};

use gamegrid::client::{Client, Credential, Options};
use gamegrid_cluster::{
    Process, Signal,
    faults::{Stage, list, runtime},
    free_port, http_get, wait_for,
};
use gamegrid_servers::{Certificates, PgBouncer, Postgres, WebServer};
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::json;

#[test]
fn certificates_and_a_providers_keys_are_renewed_without_a_restart() {
    let [link, edge, provider] = [(); 3].map(|()| Certificates::generate());
    edge.renew(0);
    let text = |path: &Path| path.display().to_string();
    let mut stage = Stage::empty(&crate::trial());
    let (site, port) = (stage.folder.path().to_owned(), free_port());
    let issuer = format!("https://127.0.0.1:{port}");
    let publish = |name: &str, contents: serde_json::Value| {
        fs::write(site.join(name), contents.to_string()).unwrap();
        fs::set_permissions(site.join(name), PermissionsExt::from_mode(0o644)).unwrap();
    };
    fs::set_permissions(&site, PermissionsExt::from_mode(0o755)).unwrap();
    publish("openid-configuration", json!({ "jwks_uri": format!("{issuer}/.well-known/keys") }));
    // It publishes a new key in place of the last, and signs a token with it.
    let rotate = |id: &str| {
        let generate = "genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256".split(' ');
        let pem = Process::start(Command::new("openssl").args(generate)).wait().success().output;
        let key = EncodingKey::from_ec_pem(pem.as_bytes()).unwrap();
        let (mut jwk, mut header) = (
            Jwk::from_encoding_key(&key, Algorithm::ES256).unwrap(),
            Header::new(Algorithm::ES256),
        );
        (jwk.common.key_id, header.kid) = (Some(id.into()), Some(id.into()));
        publish("keys", json!({ "keys": [jwk] }));
        let claims = json!({ "iss": issuer, "sub": id, "exp": unix_seconds() + 3_600.0 });
        jsonwebtoken::encode(&header, &claims, &key).unwrap()
    };
    let old_token = rotate("old");
    let server = format!(
        "server {{ listen 127.0.0.1:{port} ssl; ssl_certificate {}; ssl_certificate_key {};
             location /.well-known/ {{ alias {}/; }} }}",
        text(&provider.certificate()),
        text(&provider.key()),
        text(&site),
    );
    let _provider = WebServer::nginx(&server, port);

    stage.cluster.program = stage
        .cluster
        .program
        .clone()
        .with("GAMEGRID_LINK_CA", &text(&link.authority()))
        .with("GAMEGRID_LINK_CERT", &text(&link.certificate()))
        .with("GAMEGRID_LINK_KEY", &text(&link.key()))
        .with("GAMEGRID_TLS_CERT", &text(&edge.certificate()))
        .with("GAMEGRID_TLS_KEY", &text(&edge.key()))
        .with("GAMEGRID_TOKEN_ISSUER", &format!("{issuer} prefix=id:"))
        .with("SSL_CERT_FILE", &text(&provider.authority()));
    stage.fill("", 1);
    let (listen, admin) = (stage.gateways[0].listen.clone(), stage.gateways[0].admin.clone());
    let days_left = |admin: &str, purpose: &str| {
        let page = http_get(admin, "/metrics").unwrap().1;
        let series =
            format!("gamegrid_certificate_expiry_timestamp_seconds{{purpose=\"{purpose}\"}} ");
        let expiry: f64 =
            page.lines().find_map(|it| it.strip_prefix(&series)).unwrap().parse().unwrap();
        ((expiry - unix_seconds()) / 86_400.0).round()
    };
    let is_expired = |(status, text): &(u16, String)| *status == 503 && text.contains("expired");
    wait_for("the expiry to show", || http_get(&admin, "/readyz").filter(is_expired));
    wait_for("its metric", || (days_left(&admin, "clients") == 0.0).then_some(()));

    edge.renew(9);
    stage.gateways[0].wait_until_ready();
    let log_in = |token: &str| {
        let mut options =
            Options::new([format!("wss://{listen}")], Credential::Token(token.into()));
        options.root_certificates = fs::read(edge.authority()).ok();
        let key =
            async { Client::connect(options).await.map(|it| it.session().key().map(String::from)) };
        runtime().block_on(key).map(Option::unwrap).map_err(|error| error.to_string())
    };
    assert_eq!(log_in(&old_token).as_deref(), Ok("id:old"));
    assert_eq!(log_in(&rotate("new")).as_deref(), Ok("id:new"));
    assert!(log_in(&old_token).unwrap_err().contains("not signed"));

    // Half of a renewal changes nothing.
    fs::copy(link.key(), edge.key()).unwrap();
    let words = "for clients stay as they were: cannot use";
    let complaints = stage.gateways[0].process.log().matches(words).count();
    stage.gateways[0]
        .process
        .wait_for(words, |it| (it.log().matches(words).count() > complaints).then_some(()));
    assert_eq!((days_left(&admin, "clients"), http_get(&admin, "/readyz").unwrap().0), (9.0, 200));

    // A node that knows only the new authority joins, and is dialed.
    link.replace_authority();
    link.renew(5);
    for role in
        stage.coordinators.iter_mut().chain(stage.nodes.values_mut()).chain(&mut stage.gateways)
    {
        role.process.signal(Signal::HUP);
        wait_for("the renewal", || (days_left(&role.admin, "link") == 5.0).then_some(()));
    }
    stage.add_nodes(1);
    stage.status_when("the new node", |status| list(status, "nodes").len() == 2);
    stage.admin("drain node-1");
    stage.wait_until_vacated("node-1");

    // Roles that leave in good order are not taken for lost.
    stage.gateways[0].process.end_with(Signal::INT).success();
    stage.take_node("node-1").process.end_with(Signal::INT).success();
    let leader = &mut stage.coordinators[0].process;
    let count = |log: &str, words| log.matches(words).count();
    let log = leader.wait_for("both had gone", |it| {
        Some(it.log()).filter(|log| count(log, "\" left") + count(log, "its stream broke") >= 2)
    });
    assert_eq!(count(&log, "its stream broke"), 0, "{log}");
}

#[test]
fn a_cluster_behind_a_pooler_outlasts_a_closed_database_and_takes_libpqs_variables() {
    let mut stage = Stage::empty(&crate::trial());
    let pooler = PgBouncer::start(&stage.cluster.postgres, "transaction");
    let (direct, home) = (stage.cluster.program.clone(), stage.folder.path().to_owned());
    stage.cluster.postgres.sql("CREATE DATABASE control");
    stage.cluster.program = direct.clone().with("GAMEGRID_STORE", &pooler.url());
    stage.fill("--split-at 4", 1);
    // This node has no pooler, and finds its password in a file.
    let passwords = home.join(".pgpass");
    fs::write(&passwords, format!("127.0.0.1:*:*:gamegrid:{}", Postgres::PASSWORD)).unwrap();
    fs::set_permissions(&passwords, PermissionsExt::from_mode(0o600)).unwrap();
    stage.cluster.program = direct
        .with("GAMEGRID_STORE", "postgres://")
        .with("HOME", home.to_str().unwrap())
        .with("PGHOST", "127.0.0.1")
        .with("PGPORT", &stage.cluster.postgres.port().to_string())
        .with("PGUSER", "gamegrid")
        .with("PGDATABASE", "postgres");
    let name = stage.add_node("");
    let audience = stage.admit(6);
    stage.wait_until_spread();

    let allow = |stage: &Stage, is_open: bool| {
        let sql = format!("ALTER DATABASE postgres ALLOW_CONNECTIONS {is_open}");
        stage.cluster.postgres.sql_in("control", &sql);
    };
    allow(&stage, false);
    let cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'postgres'";
    stage.cluster.postgres.sql_in("control", cut);
    stage.wait_for_holdup("the store");
    let node = &mut stage.nodes.get_mut(&name).unwrap().process;
    let words = "not currently accepting connections";
    node.wait_for(words, |it| it.log().contains(words).then_some(()));
    allow(&stage, true);
    stage.finish(audience);
    let mut roles =
        stage.coordinators.iter_mut().chain(stage.nodes.values_mut()).chain(&mut stage.gateways);
    assert!(roles.all(|role| role.process.is_running()));

    // The server has no TLS, so to get in at all would be to connect in plain text.
    for (variable, value, words) in [
        ("PGSSLMODE", "verify-full", "does not support TLS"),
        ("PGREQUIRESSL", "1", "does not support TLS"),
        ("PGCHANNELBINDING", "require", "channel binding"),
        ("PGSSLMODE", "on", "PGSSLMODE is not one of"),
        ("PGSERVICE", "world", "PGSERVICE is not supported"),
    ] {
        stage.cluster.program.clone().with(variable, value).run("verify").failure(words);
    }
}

fn unix_seconds() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}
