//! Copies of a store, epochs, and operators' commands.

use std::fs;

use gamegrid_contract::{
    control::{NextEpoch, Order},
    epoch::{Server, WorldId},
    layout::ZoneId,
    login::{LoginAnswer, LoginEnd, LoginRequest},
};
use gamegrid_servers::{PgBouncer, Postgres};
use gamegrid_store::{
    Command, Error, MAX_ANNOUNCEMENTS, MAX_RECEIPTS, MemoryStore, Mode, OperatorStore, Outcome,
    RequestId, Store, open,
};
use gamegrid_world::Key;

use crate::{
    backends::patiently,
    puppet::{NOW, WHOLE, order, start},
    solo::{ask, login},
};

const NAME: Order = Order::Renew { cluster: 1, name: WorldId(7) };

/// `replace` gives the store as it is after the failover.
fn assert_waits_for_an_epoch(
    store: &dyn Store,
    replace: impl FnOnce() -> std::sync::Arc<dyn Store>,
) {
    let [mut zone] = start(store, [WHOLE]);
    order(store, NAME);
    zone.append(3, 2);
    let (append, before) = (zone.draft(5, 4), store.reading().unwrap());

    let store = replace();
    let after = patiently(|| store.reading()).unwrap();
    assert_eq!((after.store.world, after.marks), (WorldId(7), before.marks));
    assert_ne!(after.store.server, before.store.server);
    assert!(matches!(store.append(&append, NOW), Err(Error::Unavailable(_))));
    assert_eq!(store.order(after.marks.term, &NAME, NOW), Err(Error::Fenced));

    let (server, above) = (after.store.server, NOW + 5);
    let next = NextEpoch { after: 0, server, above, ends_logins: false, lost_through: None };
    store.order(after.marks.term, &Order::BeginEpoch(next), NOW).unwrap();
    assert_eq!(store.append(&append, NOW), Err(Error::Fenced));
    assert_eq!(store.restore(ZoneId(1), above + 1).unwrap().sealed, 3);
    assert_eq!(store.lead().unwrap(), above + 2);
}

#[test]
fn a_restart_is_noticed_through_a_pooler_that_keeps_the_connections_open() {
    let mut server = Postgres::start();
    let pooler = PgBouncer::start(&server, "transaction");
    let store = open(&pooler.url(), Mode::Shared).unwrap();
    assert_waits_for_an_epoch(&*store, || {
        server.restart();
        // So that the pooler has sessions again before the store's next call, which then succeeds.
        patiently(|| open(&pooler.url(), Mode::ReadOnly)).unwrap();
        store.clone()
    });
}

#[test]
fn a_copied_folder_is_told_from_its_original_and_a_reopened_one_is_not() {
    let [original, copy] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let at =
        |folder: &tempfile::TempDir| open(folder.path().to_str().unwrap(), Mode::Shared).unwrap();
    let store = at(&original);
    assert_waits_for_an_epoch(&*store, || {
        for name in ["world.db", "world.db-wal"] {
            fs::copy(original.path().join(name), copy.path().join(name)).unwrap();
        }
        at(&copy)
    });
    let before = store.reading().unwrap();
    drop(store);
    assert_eq!(at(&original).reading().unwrap(), before);
}

#[test]
fn a_restarted_server_takes_no_write_until_an_epoch_begins() {
    let mut server = Postgres::start();
    // A user with no privileges of its own can tell the database from the run.
    server.sql("CREATE USER plain PASSWORD 'only-for-tests'; GRANT ALL ON SCHEMA public TO plain");
    let store = open(&server.url().replace("gamegrid:", "plain:"), Mode::Shared).unwrap();
    let database = store.reading().unwrap().store.server.database;
    assert_waits_for_an_epoch(&*store, || {
        server.restart();
        store.clone()
    });
    assert_eq!(store.reading().unwrap().store.server.database, database);
}

#[test]
fn tables_that_are_restored_under_open_connections_are_another_database() {
    let server = Postgres::start();
    let store = open(&server.url(), Mode::Shared).unwrap();
    assert_waits_for_an_epoch(&*store, || {
        server.sql("ALTER TABLE gamegrid_world RENAME TO dumped");
        assert!(matches!(store.overview(), Err(Error::Unavailable(_))));
        server.sql(
            "CREATE TABLE gamegrid_world (LIKE dumped INCLUDING ALL);
             INSERT INTO gamegrid_world SELECT * FROM dumped",
        );
        store.clone()
    });
}

#[test]
fn a_resume_of_a_login_that_the_store_has_lost_is_told_to_log_in_again() {
    let primary = MemoryStore::new();
    start(&primary, [WHOLE]);
    order(&primary, NAME);
    [1, 2].into_iter().for_each(|secret| _ = ask(&primary, 1, login("ann", secret)));
    let server = Server { database: 9, run: 9 };
    let store: &dyn Store = &primary.copy(server);
    let next = NextEpoch { after: 0, server, above: NOW, ends_logins: false, lost_through: None };
    store.order(store.reading().unwrap().marks.term, &Order::BeginEpoch(next), NOW).unwrap();

    let resume = |name, secret, connection| {
        let key = Key::new(name).unwrap();
        ask(
            store,
            1,
            LoginRequest::Resume { key, secret: [secret; 16], connection, is_move: false },
        )
    };
    let [lost, replaced] = [LoginEnd::Left, LoginEnd::Replaced].map(LoginAnswer::Ended);
    assert_eq!([resume("ann", 3, 3), resume("bob", 1, 1)], [lost.clone(), lost.clone()]);
    assert_eq!(resume("ann", 1, 1), replaced);
    assert!(matches!(resume("ann", 2, 2), LoginAnswer::Held { login: 2, .. }));
    // The request of the lost login comes again, and makes another.
    assert!(matches!(ask(store, 1, login("bob", 1)), LoginAnswer::Held { .. }));
    assert_eq!(resume("bob", 1, 1), lost);
}

#[test]
fn the_loss_of_any_change_to_a_login_shows_in_the_marks() {
    let (store, key, secret) = (MemoryStore::new(), Key::new("ann").unwrap(), [1; 16]);
    start(&store, [WHOLE]);
    let marks = || (&store as &dyn Store).reading().unwrap().marks;
    for request in [
        login("ann", 1),
        LoginRequest::Resume { key: key.clone(), secret, connection: 1, is_move: false },
        LoginRequest::Presence { key: key.clone(), connection: 2, changes: 1 },
        LoginRequest::Logout { key: key.clone(), connection: 2 },
        LoginRequest::Withdraw { key, secret },
    ] {
        let before = marks();
        ask(&store, 1, request.clone());
        assert!(before.are_behind(marks()), "{request:?}");
    }
}

#[test]
fn receipts_and_publications_are_bounded() {
    let store = MemoryStore::new();
    let give = |name: u64, command: &Command| {
        store.command(RequestId::new(&name.to_string(), &[]), command, NOW).unwrap()
    };
    let send = Command::Send { key: Key::new("ann").unwrap(), text: "gold".into() };
    let first = give(0, &send);
    (1..MAX_RECEIPTS).for_each(|name| _ = give(name, &Command::DiscardLetter(1)));
    assert_eq!(give(0, &send), first);
    let publish = Command::Publish { topic: "news".into(), text: "hi".into() };
    let taken =
        (MAX_RECEIPTS..).take_while(|&name| give(name, &publish).outcome == Outcome::Pending);
    assert_eq!(taken.count(), MAX_ANNOUNCEMENTS);
    assert_ne!(give(0, &send), first);
}
