//! PostgreSQL is reached as `psql` reaches it.

use std::{fs, net::TcpListener, path::Path, process::Command};

use gamegrid_servers::{Postgres, free_port};
use gamegrid_store::{Error, Mode, open};
use tempfile::TempDir;

use crate::backends::{patiently, refusal};

/// The three recipes of "Creating Certificates" in PostgreSQL's manual, then one for a client, and
/// last a server's that is signed by another server's, which is no authority.
const RECIPES: &str = r#"
    cp "$(openssl version -d | cut -d '"' -f 2)/openssl.cnf" .
    request() { openssl req -new -nodes -text -out $1.csr -keyout $1.key -subj "/CN=$2"; }
    sign() { openssl x509 -req -in $1.csr -text -days 365 -CA $2.crt -CAkey $2.key -CAcreateserial -out $1.crt $3; }
    authority="-extfile openssl.cnf -extensions v3_ca"
    openssl req -new -x509 -days 365 -nodes -text -out self.crt -keyout self.key -subj "/CN=db.example.com"
    request root root.example.com
    openssl x509 -req -in root.csr -text -days 3650 $authority -signkey root.key -out root.crt
    request server db.example.com; sign server root
    request intermediate intermediate.example.com; sign intermediate root "$authority"
    cp server.csr chained.csr; cp server.key chained.key; sign chained intermediate
    cat intermediate.crt >> chained.crt
    request client carded; sign client root
    cp server.csr forged.csr; cp server.key forged.key; sign forged client
    cat client.crt >> forged.crt
    chmod 600 *.key; cp client.key shared.key; chmod 644 shared.key"#;

const ACCESS: &str = "local all all scram-sha-256
    host all gamegrid 127.0.0.1/32 scram-sha-256
    hostssl all sealed 127.0.0.1/32 scram-sha-256
    hostnossl all plain 127.0.0.1/32 scram-sha-256
    hostssl all carded 127.0.0.1/32 cert";

/// Asserts that both get in, or that neither does and that the store names the cause.
#[track_caller]
fn assert_like_psql(url: &str, cause: &str) {
    let psql = Postgres::psql(url, Path::new("/nonexistent")).output().unwrap();
    assert_eq!(psql.status.success(), cause.is_empty(), "{url}: {psql:?}");
    match patiently(|| open(url, Mode::ReadOnly)) {
        Ok(_) => assert_eq!(cause, "", "{url}"),
        Err(error) => {
            assert!(!cause.is_empty() && error.to_string().contains(cause), "{url}: {error}")
        }
    }
}

#[test]
fn modes_and_the_certificates_of_the_manual_work_exactly_where_they_do_in_psql() {
    let (folder, mut server) = (TempDir::new().unwrap(), Postgres::start());
    let made = Command::new("sh").args(["-ec", RECIPES]).current_dir(&folder).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    open(&server.url(), Mode::Shared).unwrap();
    for user in ["sealed", "plain", "carded"] {
        server.sql(&format!("CREATE USER {user} SUPERUSER PASSWORD '{}'", Postgres::PASSWORD));
    }
    let base = server.url().replace("127.0.0.1", "db.example.com") + "?hostaddr=127.0.0.1&";
    let url = |options: &str| {
        base.clone() + &options.replace("=./", &format!("={}/", folder.path().display()))
    };
    let read = |name: &str| fs::read(folder.path().join(name)).unwrap();
    let serve = |server: &mut Postgres, name: &str, settings: &str| {
        server.write("data/server.crt", &read(&format!("{name}.crt")));
        server.write("data/server.key", &read(&format!("{name}.key")));
        server.write("data/root.crt", &read("root.crt"));
        server.write("data/pg_hba.conf", ACCESS.as_bytes());
        let settings = format!("ssl = on\nssl_ca_file = 'root.crt'\n{settings}");
        server.write("data/postgresql.auto.conf", settings.as_bytes());
        server.restart();
    };
    let old_tls = "ssl_max_protocol_version = 'TLSv1.2'";
    for (name, root, other, settings) in [
        ("self", "self", "root", ""),
        ("chained", "root", "self", old_tls),
        ("server", "root", "self", ""),
    ] {
        serve(&mut server, name, settings);
        let (root, other) =
            (format!("sslrootcert=./{root}.crt"), format!("sslrootcert=./{other}.crt"));
        for (options, cause) in [
            ("user=sealed".to_owned(), ""),
            ("sslmode=require&channel_binding=require".into(), ""),
            (format!("sslmode=verify-full&{root}"), ""),
            (format!("sslmode=verify-ca&{root}&host=other.example.com"), ""),
            (format!("sslmode=verify-full&{root}&host=other.example.com"), "not valid for name"),
            (format!("sslmode=require&{other}"), "UnknownIssuer"),
        ] {
            assert_like_psql(&url(&options), cause);
        }
    }
    for (options, cause) in [
        ("user=plain", ""),
        ("user=sealed&sslmode=allow", ""),
        ("user=plain&ssl=true", "pg_hba.conf"),
        ("user=plain&requiressl=1", "pg_hba.conf"),
        ("user=sealed&sslmode=disable", "pg_hba.conf"),
        ("sslmode=disable&channel_binding=require", "channel binding"),
        ("sslmode=verify-full", "invalid peer certificate"),
        ("user=carded&sslcert=./client.crt&sslkey=./client.key", ""),
        ("user=carded&sslcert=./client.crt&sslkey=./shared.key", "chmod 600"),
        ("user=carded", "client certificate"),
        ("gssencmode=require", "gssencmode"),
        ("schema=public", "unknown option `schema`"),
    ] {
        assert_like_psql(&url(options), cause);
    }
    let (port, socket) = (server.port(), server.socket_folder().display());
    let login = format!("user=gamegrid&password={}", Postgres::PASSWORD);
    assert_like_psql(
        &format!("postgres:///postgres?host={socket}&port={port}&{login}&sslmode=require"),
        "",
    );
    for option in ["sslcrl", "require_auth", "service"] {
        let error = refusal(&url(&format!("{option}=x")), Mode::ReadOnly).to_string();
        assert!(error.contains(&format!("{option} is not supported")), "{error}");
    }
    serve(&mut server, "forged", old_tls);
    assert_like_psql(&url("sslmode=verify-ca&sslrootcert=./root.crt"), "UnknownIssuer");
    assert_like_psql(&url("sslmode=require&ssl_min_protocol_version=TLSv1.3"), "TLS");
}

#[test]
fn each_host_is_tried_until_one_is_the_kind_that_is_wanted() {
    let (primary, mut standby) = (Postgres::start(), Postgres::start());
    standby.copy_to_replica();
    standby.switch_to_replica();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = |ports: &[u16], options: &str| {
        let hosts = Vec::from_iter(ports.iter().map(|port| format!("127.0.0.1:{port}"))).join(",");
        format!("postgres://gamegrid:{}@{hosts}/postgres?{options}", Postgres::PASSWORD)
    };
    let all = [silent.local_addr().unwrap().port(), free_port(), standby.port(), primary.port()];
    let store = patiently(|| open(&url(&all, "connect_timeout=1"), Mode::Shared)).unwrap();
    assert_eq!(patiently(|| store.lead()), Ok(1));

    // Only the primary has a world, which shows where a reader went.
    let (up, down) = ([standby.port(), primary.port()], [primary.port(), standby.port()]);
    for (ports, wanted, is_primary) in [
        (&up[..], "any", false),
        (&up, "primary", true),
        (&up, "read-write", true),
        (&down, "standby", false),
        (&down, "read-only", false),
        (&down, "prefer-standby", false),
        (&down[..1], "prefer-standby", true),
    ] {
        let url = url(ports, &format!("target_session_attrs={wanted}"));
        let psql = Postgres::psql(&url, Path::new("/nonexistent")).output().unwrap();
        assert_eq!(psql.stdout, if is_primary { b"f\n" } else { b"t\n" }, "{wanted}");
        let refusal = patiently(|| open(&url, Mode::ReadOnly)).err().map(|it| it.to_string());
        assert_eq!(
            refusal.map(|it| it.contains("there is no world")),
            (!is_primary).then_some(true),
            "{wanted}"
        );
    }
    let error = refusal(&url(&all[1..3], ""), Mode::Shared);
    let names_both = |cause: &str| cause.contains("refused") && cause.contains("read-only standby");
    assert!(matches!(&error, Error::Unavailable(cause) if names_both(cause)), "{error}");
    let error = refusal(&url(&up, "target_session_attrs=standby"), Mode::Shared);
    assert!(error.to_string().contains("target_session_attrs asks for"), "{error}");
}

#[test]
fn what_the_operator_sets_stands_unless_it_is_meant_for_all_and_would_harm_the_world() {
    let mut server = Postgres::start();
    open(&server.url(), Mode::Shared).unwrap();
    server.sql(
        "CREATE TABLE seen (settings TEXT);
         CREATE FUNCTION note() RETURNS TRIGGER LANGUAGE plpgsql AS $$ BEGIN
             DELETE FROM seen;
             INSERT INTO seen VALUES (concat_ws(' ', current_setting('statement_timeout'),
                 current_setting('idle_in_transaction_session_timeout'),
                 current_setting('synchronous_commit'), current_setting('enable_seqscan')));
             RETURN NULL; END $$;
         CREATE TRIGGER note AFTER UPDATE ON gamegrid_world FOR EACH ROW EXECUTE FUNCTION note()",
    );
    let seen = |server: &Postgres, url: String| {
        patiently(|| open(&url, Mode::Shared)?.lead()).unwrap();
        server.sql("SELECT settings FROM seen")
    };
    assert_eq!(seen(&server, server.url()), "5s 2s on off");
    let pooler = gamegrid_servers::PgBouncer::start(&server, "transaction");
    assert_eq!(seen(&server, pooler.url()), "5s 2s on off");

    let for_all = "statement_timeout = 40s\nidle_in_transaction_session_timeout = 1h\nsynchronous_commit = off";
    server.write("data/postgresql.auto.conf", for_all.as_bytes());
    server.restart();
    assert_eq!(seen(&server, server.url()), "40s 2s on off");
    server.sql("ALTER USER gamegrid SET idle_in_transaction_session_timeout = '9s'");
    server.sql("ALTER DATABASE postgres SET synchronous_commit = local");
    let options = "?options=-c%20statement_timeout%3D0%20-c%20enable_seqscan%3Don";
    assert_eq!(seen(&server, server.url() + options), "0 9s local on");
    assert_eq!(seen(&server, server.url() + "?statement_timeout=7000"), "7s 9s local off");
}
