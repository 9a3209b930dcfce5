//! What is particular to PostgreSQL.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use gamegrid_contract::layout::ZoneId;
use gamegrid_servers::{Certificates, Postgres};
use gamegrid_store::{Error, Mode, open};

use crate::{
    backends::{database, patiently, refusal},
    puppet::{NOW, WHOLE, assign, start},
    solo::{Solo, assert_honest},
};

#[track_caller]
fn assert_fatal(url: &str, mode: Mode, cause: &str) {
    let error = refusal(url, mode);
    let message = error.to_string();
    assert!(matches!(error, Error::Refused { .. }) && message.contains(cause), "{message}");
    assert!(!format!("{error:?}").contains(Postgres::PASSWORD), "{error:?}");
}

#[test]
fn roles_that_start_together_create_one_schema() {
    let (_server, url) = database();
    assert_fatal(&url, Mode::ReadOnly, "there is no world");
    let mut terms = thread::scope(|scope| {
        let lead = || patiently(|| open(&url, Mode::Shared)).unwrap().lead().unwrap();
        [(); 4].map(|()| scope.spawn(lead)).map(|thread| thread.join().unwrap())
    });
    terms.sort_unstable();
    assert_eq!(terms, [1, 2, 3, 4]);

    Solo::start(&*open(&url, Mode::Shared).unwrap()).tell("ann", "earn");
    let reader = open(&url, Mode::ReadOnly).unwrap();
    assert_honest(&*reader);
    assert!(matches!(reader.lead(), Err(Error::Refused { .. })));
}

#[test]
fn wrong_settings_are_fatal_and_never_show_the_password() {
    let server = Postgres::start();
    let (url, password) = (server.url(), Postgres::PASSWORD);
    for (url, cause) in [
        (url.replace(password, &format!("{password}-not")), "password authentication failed"),
        (url.replace(&format!(":{password}"), ""), "password missing"),
        (format!("{url}_other"), "create the database"),
        (format!("{url}?sslmode=require"), "TLS"),
        (format!("{url}?sslmode=maybe"), "sslmode is not"),
        (format!("{url}?{password}=1"), "unknown option"),
        (url.replace(password, &format!("x@{password}")), "out of place"),
        (format!("host=127.0.0.1 password={password}"), "neither a folder nor"),
        (url.replace("postgres://", "mysql://"), "neither a folder nor"),
    ] {
        assert_fatal(&url, Mode::Shared, cause);
    }
    open(&url, Mode::Shared).unwrap();
    server.sql("UPDATE gamegrid_format SET version = 3");
    assert_fatal(&url, Mode::Shared, "has format 3");
}

#[test]
fn a_frozen_or_crashed_server_is_unavailable_and_then_goes_on() {
    let mut server = Postgres::start();
    let impatient = format!("{}?statement_timeout=500&connect_timeout=1", server.url());
    let (store, hasty) =
        (open(&server.url(), Mode::Shared), patiently(|| open(&impatient, Mode::Shared)));
    let (store, hasty) = (store.unwrap(), hasty.unwrap());
    let [mut zone] = start(&*store, [WHOLE]);
    zone.append(3, 2);
    let append = zone.draft(5, 4);

    server.pause();
    assert!(matches!(hasty.append(&append, NOW), Err(Error::Unavailable(_))));
    assert!(matches!(refusal(&impatient, Mode::Shared), Error::Unavailable(_)));
    server.resume();
    assert_eq!(patiently(|| hasty.append(&append, NOW)).unwrap().released, 4);

    server.stop();
    assert!(matches!(store.overview(), Err(Error::Unavailable(_))));
    let error = refusal(&server.url(), Mode::Shared);
    assert!(matches!(&error, Error::Unavailable(cause) if !cause.contains(Postgres::PASSWORD)));
    server.restart();
    assert_eq!(patiently(|| store.overview()).unwrap().released, 4);
}

/// Runs `body` while another transaction holds the rows of a table.
fn while_locked<T>(server: &Postgres, table: &str, body: impl FnOnce() -> T) -> T {
    let hold = format!(
        "DO $$ BEGIN PERFORM FROM {table} FOR UPDATE; PERFORM pg_sleep(60);
         EXCEPTION WHEN query_canceled THEN END $$"
    );
    thread::scope(|scope| {
        scope.spawn(|| server.sql(&hold));
        let holder = await_session(server, "wait_event = 'PgSleep'");
        let result = body();
        server.sql(&format!("SELECT pg_cancel_backend({holder})"));
        result
    })
}

/// The process id of the session that comes to be in this state.
fn await_session(server: &Postgres, state: &str) -> String {
    let query = format!("SELECT pid FROM pg_stat_activity WHERE {state}");
    (0..1_000).map(|_| server.sql(&query)).find(|pid| !pid.is_empty()).expect(state)
}

#[test]
fn a_zone_appends_while_another_transaction_holds_the_world() {
    let server = Postgres::start();
    let store = open(&server.url(), Mode::Shared).unwrap();
    let [mut zone] = start(&*store, [WHOLE]);
    assert_eq!(while_locked(&server, "gamegrid_world", || zone.append(3, 2).released), 0);
    assert_eq!(zone.append(3, 2).released, 2);
}

#[test]
fn a_zone_that_goes_silent_in_its_transaction_can_be_taken_over() {
    let server = Postgres::start();
    let url = server.url() + "?statement_timeout=60000";
    let store = open(&url, Mode::Shared).unwrap();
    let append = start(&*store, [WHOLE])[0].draft(3, 2);

    let address = url.split(['@', '/']).nth(3).unwrap();
    let relay = TcpListener::bind("127.0.0.1:0").unwrap();
    let relayed = url.replace(address, &relay.local_addr().unwrap().to_string());
    let silent = AtomicBool::new(false);
    let forward = |mut from: &TcpStream, mut to: &TcpStream| {
        let mut buffer = [0; 4_096];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            if !silent.load(Ordering::SeqCst) && to.write_all(&buffer[..count]).is_err() {
                break;
            }
        }
        to.shutdown(Shutdown::Both).ok();
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            let (near, far) = (relay.accept().unwrap().0, TcpStream::connect(address).unwrap());
            thread::scope(|scope| {
                scope.spawn(|| forward(&near, &far));
                forward(&far, &near);
            });
        });
        let zombie = open(&relayed, Mode::Shared).unwrap();
        let appending = while_locked(&server, "gamegrid_zones", || {
            let appending = scope.spawn(move || zombie.append(&append, NOW));
            await_session(&server, "wait_event_type = 'Lock'");
            silent.store(true, Ordering::SeqCst);
            appending
        });
        assign(&*store, 1, 1);
        assert!(
            matches!(appending.join().unwrap(), Err(Error::Unavailable(cause)) if cause.contains("closed"))
        );
    });
    assert_eq!(store.restore(ZoneId(1), 2).unwrap().sealed, 0);
}

#[test]
fn tls_checks_as_much_as_sslmode_asks() {
    let (ours, other) = (Certificates::generate(), Certificates::generate());
    let server = Postgres::start_tls(&ours);
    let url = |mode: &str, roots: &Certificates| {
        format!("{}?sslmode={mode}&sslrootcert={}", server.url(), roots.authority().display())
    };
    let misnamed = |url: String| url.replace("127.0.0.1", "localhost") + "&hostaddr=127.0.0.1";
    Solo::start(&*open(&url("verify-full", &ours), Mode::Shared).unwrap()).tell("ann", "earn");
    for url in [server.url(), server.url() + "?sslmode=require", misnamed(url("verify-ca", &ours))]
    {
        assert_honest(&*open(&url, Mode::ReadOnly).unwrap());
    }
    for (url, cause) in [
        (url("verify-full", &other), "invalid peer certificate"),
        (url("require", &other), "invalid peer certificate"),
        (misnamed(url("verify-full", &ours)), "not valid for name"),
        (url("verify-full", &ours) + ".missing", "ca.pem.missing"),
        (server.url() + "?sslmode=disable", "no encryption"),
    ] {
        assert_fatal(&url, Mode::Shared, cause);
    }
}
