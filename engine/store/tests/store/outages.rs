//! What a server can do to a running role, and poolers.

use std::{fs, io::Write, thread};

use gamegrid_servers::{PgBouncer, Postgres};
use gamegrid_store::{Error, Mode, open};

use crate::{
    backends::{patiently, refusal},
    game::key,
    puppet::NOW,
    solo::{Solo, assert_honest},
};

#[test]
fn an_open_store_waits_out_whatever_can_pass_and_names_the_cause() {
    let server = Postgres::start();
    server.sql("CREATE USER game PASSWORD 'fir:st'");
    server.sql("CREATE DATABASE world OWNER game");
    let mut passwords = tempfile::NamedTempFile::new().unwrap();
    writeln!(passwords, "*:*:other:game:wrong\n127.0.0.1:*:world:game:fir\\:st").unwrap();
    let (port, path) = (server.port(), passwords.path().display());
    let url = format!("postgres://game@127.0.0.1:{port}/world?passfile={path}");
    let store = open(&url, Mode::Shared).unwrap();
    let fail_with = |code: &str| {
        format!(
            "CREATE FUNCTION fail() RETURNS TRIGGER LANGUAGE plpgsql AS
                 $$ BEGIN RAISE 'the cause' USING ERRCODE = '{code}'; END $$;
             CREATE TRIGGER fail BEFORE UPDATE ON gamegrid_world EXECUTE FUNCTION fail()"
        )
    };
    let (alter, mend) = (|what: &str| format!("ALTER {what}"), "DROP FUNCTION fail CASCADE");
    let break_with = |database: &str, sql: &str| {
        server.sql(
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'game'",
        );
        server.sql_in(database, sql);
        // The first call finds only that its connection has gone.
        assert!(matches!(store.lead(), Err(Error::Unavailable(_))), "{sql}");
        store.lead().unwrap_err()
    };
    for (database, fault, repair, cause) in [
        (
            "postgres",
            alter("DATABASE world ALLOW_CONNECTIONS false"),
            "ALTER DATABASE world ALLOW_CONNECTIONS true",
            "not currently accepting",
        ),
        (
            "postgres",
            alter("USER game CONNECTION LIMIT 0"),
            "ALTER USER game CONNECTION LIMIT -1",
            "too many connections",
        ),
        (
            "postgres",
            alter("USER game NOLOGIN"),
            "ALTER USER game LOGIN",
            "not permitted to log in",
        ),
        (
            "postgres",
            alter("USER game SET default_transaction_read_only = on"),
            "ALTER USER game RESET ALL",
            "default_transaction_read_only",
        ),
        (
            "postgres",
            alter("DATABASE world RENAME TO away"),
            "ALTER DATABASE away RENAME TO world",
            "does not exist",
        ),
        (
            "world",
            alter("TABLE gamegrid_world RENAME TO away"),
            "ALTER TABLE away RENAME TO gamegrid_world",
            "does not exist",
        ),
        (
            "world",
            "REVOKE ALL ON gamegrid_world FROM game".into(),
            "GRANT ALL ON gamegrid_world TO game",
            "permission denied",
        ),
        ("world", fail_with("P0001"), mend, "the cause"),
        ("world", fail_with("XX000"), mend, "the cause"),
    ] {
        let error = break_with(database, &fault);
        assert!(matches!(&error, Error::Unavailable(it) if it.contains(cause)), "{fault}: {error}");
        if cause == "not currently accepting" {
            assert!(matches!(refusal(&url, Mode::Shared), Error::Unavailable(_)));
        }
        server.sql_in(database, repair);
        patiently(|| store.lead()).unwrap();
    }

    let error = break_with("postgres", "ALTER USER game PASSWORD 'second'");
    assert!(matches!(&error, Error::Unavailable(it) if it.contains("password authentication")));
    fs::write(&passwords, "*:*:*:*:second").unwrap();
    patiently(|| store.lead()).unwrap();
    assert!(matches!(break_with("world", &fail_with("XX001")), Error::Damaged(_)));
}

#[test]
fn roles_share_the_sessions_of_a_pooler_and_leave_nothing_in_them() {
    let server = Postgres::start();
    let pooler = PgBouncer::start(&server, "transaction");
    let open_pooled = || patiently(|| open(&pooler.url(), Mode::Shared)).unwrap();
    let store = open_pooled();
    let mut world = Solo::start(&*store);
    thread::scope(|scope| {
        for name in ["ann", "bob", "cy", "dee", "eve"] {
            scope.spawn(move || {
                let store = open_pooled();
                for _ in 0..10 {
                    store.send(&key(name), "earn", NOW).unwrap();
                    store.overview().unwrap();
                }
            });
        }
        world.run(20);
    });
    world.tell("ann", "post bob 1");
    assert_honest(&*open(&pooler.url(), Mode::ReadOnly).unwrap());
    let direct = open(&server.url(), Mode::Shared).unwrap();
    assert_eq!(store.reading(), direct.reading());
    let mut psql = Postgres::psql(&pooler.url(), server.socket_folder());
    let left = "SELECT count(*), current_setting('enable_seqscan') FROM pg_prepared_statements";
    assert_eq!(psql.args(["-c", left]).output().unwrap().stdout, b"f\n0|on\n");

    let by_session = PgBouncer::start(&server, "session");
    assert_honest(&*open(&by_session.url(), Mode::Shared).unwrap());
    let by_statement = PgBouncer::start(&server, "statement");
    for (url, cause) in [
        (by_statement.url(), "pool_mode"),
        (pooler.url().replace(Postgres::PASSWORD, "wrong"), "authentication failed"),
        (pooler.url() + "_other", "no such database"),
        (pooler.url() + "?options=-c%20jit%3Doff", "ALTER ROLE"),
    ] {
        let error = refusal(&url, Mode::Shared);
        assert!(
            matches!(error, Error::Refused { .. }) && error.to_string().contains(cause),
            "{error}"
        );
    }
}
