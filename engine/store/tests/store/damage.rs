//! A damaged row fails `verify`, and costs a running world only its own character or letter.

use gamegrid_contract::{
    control::Order,
    layout::MemberId,
    login::{LoginAnswer, LoginEnd},
};
use gamegrid_store::{Error, Holding, KeyStatus, Store, verify::Audited};

use crate::{
    backends::Database,
    game::key,
    migration::recorded,
    puppet::{NOW, order},
    solo::{Solo, ask, assert_honest, check, login, verdict},
};

databases!(
    verify_finds_each_damaged_row_from_before_its_first_tick,
    a_damaged_state_sets_its_character_aside_until_it_is_put_back,
    a_deleted_state_can_be_discarded,
    a_damaged_key_row_comes_back_from_its_copy,
    a_key_that_loses_its_copy_too_stops_nobody,
    a_damaged_or_deleted_letter_costs_only_itself,
    a_damaged_timed_post_call_login_or_failure_costs_only_itself,
    a_start_tells_of_deleted_rows_once,
    a_world_of_format_1_migrates_with_damaged_rows,
);

/// `ann` is live and logged in. `bob` and `cat` are parked, and `dan` is set aside with two letters.
/// There are two timed posts for `ann`, two calls and an undeliverable letter.
fn busy(store: &dyn Store) -> Solo<'_> {
    let mut world = Solo::start(store);
    ask(store, 1, login("ann", 1));
    for (name, errand) in [
        ("bob", "earn"),
        ("bob", "park"),
        ("cat", "park"),
        ("dan", "light"),
        ("ann", "post dan 1"),
        ("ann", "post dan 2"),
        ("ann", "post ann 3 5000"),
        ("ann", "post ann 4 6000"),
        ("ann", "call"),
        ("ann", "call"),
        ("ann", "post bad 5"),
    ] {
        world.tell(name, errand);
    }
    world
}

/// The first row of a table, or a key's row.
fn row(database: &Database, name: &str) -> String {
    let Some(key) = name.strip_prefix("keys ") else {
        let first =
            format!("SELECT major, minor FROM gamegrid_{name} ORDER BY major, minor LIMIT 1");
        return format!("gamegrid_{name} WHERE (major, minor) = ({first})");
    };
    format!("gamegrid_keys WHERE name = {}", database.bytes(key.as_bytes()))
}

fn set_body(database: &Database, name: &str, body: &str) {
    database.sql(&format!(
        "UPDATE {}",
        row(database, name).replacen(" ", &format!(" SET body = {body} "), 1)
    ));
}

fn damage(database: &Database, name: &str) {
    set_body(database, name, &database.bytes(JUNK));
}

fn delete(database: &Database, name: &str) {
    database.sql(&format!("DELETE FROM {}", row(database, name)));
}

const JUNK: &[u8] = b"what a bad disk left";

#[track_caller]
fn assert_kept(database: &Database, count: usize) {
    let rows = database.rows();
    let kept = rows.iter().filter(|(table, body)| table == "gamegrid_damaged" && body == JUNK);
    assert_eq!(kept.count(), count);
}

#[track_caller]
fn assert_fails(store: &dyn Store, words: &str) {
    let verdict = verdict(store);
    let what = verdict.first_mismatch.as_ref().map_or("", |mismatch| &mismatch.what);
    assert!(!verdict.ok && verdict.damaged > 0 && what.contains(words), "{words}: {verdict:?}");
}

/// Discards the notes of damaged rows, and returns their reasons.
fn notes(store: &dyn Store) -> Vec<String> {
    let notes = store.undeliverable(0, 99).unwrap().into_iter().filter(|it| it.mail.is_none());
    let discard = |note: gamegrid_store::Undeliverable| {
        assert!(matches!(store.retry_undeliverable(note.id, NOW), Err(Error::Refused { .. })));
        assert!(store.discard_undeliverable(note.id).unwrap());
        note.reason
    };
    notes.map(discard).collect()
}

fn status(store: &dyn Store, name: &str) -> KeyStatus {
    store.key(&key(name)).unwrap().unwrap().status
}

fn verify_finds_each_damaged_row_from_before_its_first_tick(database: &Database) {
    let store = &*database.open();
    let world = busy(store);
    let (parked, set_aside, mail, timed_posts, calls, undeliverable) = (2, 1, 2, 2, 2, 1);
    let audited = Audited {
        keys: 5,
        parked,
        set_aside,
        mail,
        timed_posts,
        calls,
        undeliverable,
        compared: 9,
    };
    assert_eq!(assert_honest(store).audited, audited);
    world.stop();
    Solo::start(store).run(3);
    assert_eq!(assert_honest(store).audited, Audited { compared: 0, ..audited });

    let check = |table: &str, change: &dyn Fn()| {
        let table = format!("gamegrid_{}", table.split(' ').next().unwrap());
        database.sql(&format!("CREATE TABLE backup AS SELECT * FROM {table}"));
        change();
        assert_fails(store, &table);
        database.sql(&format!(
            "DELETE FROM {table}; INSERT INTO {table} SELECT * FROM backup; DROP TABLE backup"
        ));
    };
    for name in [
        "states",
        "mail",
        "timed",
        "calls",
        "set_aside",
        "undeliverable",
        "logins",
        "leases",
        "key_copies",
        "keys ann",
        "keys bob",
    ] {
        check(name, &|| damage(database, name));
        check(name, &|| delete(database, name));
    }
    for name in ["states", "mail", "timed", "calls"] {
        let last =
            format!("(SELECT body FROM gamegrid_{name} ORDER BY major DESC, minor DESC LIMIT 1)");
        check(name, &|| set_body(database, name, &last));
    }
    check("keys", &|| database.sql("UPDATE gamegrid_keys SET x = x + 1"));
    assert_honest(store);
}

fn a_damaged_state_sets_its_character_aside_until_it_is_put_back(database: &Database) {
    let store = &*database.open();
    let mut world = busy(store);
    database.sql("CREATE TABLE backup AS SELECT * FROM gamegrid_states");
    damage(database, "states");
    ask(store, 1, login("bob", 2));
    world.tell("cat", "earn");
    assert_eq!((world.state("bob"), world.state("cat").unwrap().gold), (None, 1));
    assert_eq!(status(store, "bob"), KeyStatus::SetAside);
    assert!(matches!(check(store, "bob", 1), LoginAnswer::Ended(LoginEnd::Refused(_))));
    assert_kept(database, 1);
    assert_fails(store, "gamegrid_states of \"bob\" is damaged");
    assert!(matches!(store.retry_set_aside(key("bob").id()), Err(Error::Refused { .. })));

    let put_back = "(SELECT body FROM backup WHERE backup.major = gamegrid_states.major)";
    set_body(database, "states", put_back);
    assert!(store.retry_set_aside(key("bob").id()).unwrap());
    world.tell("bob", "earn");
    assert_eq!(world.state("bob").unwrap().gold, 2);
    assert_honest(store);

    // The same body is now out of date.
    world.tell("bob", "park");
    set_body(database, "states", put_back);
    assert_fails(store, "not the state that was parked last");
    world.tell("bob", "earn");
    assert_eq!(status(store, "bob"), KeyStatus::SetAside);
}

fn a_deleted_state_can_be_discarded(database: &Database) {
    let store = &*database.open();
    let mut world = busy(store);
    delete(database, "states");
    world.tell("bob", "earn");
    assert_fails(store, "of \"bob\" is missing");
    assert!(store.discard_set_aside(key("bob").id(), NOW).unwrap());
    world.tell("bob", "earn");
    assert_eq!(world.state("bob").unwrap().gold, 1);
    assert_honest(store);
}

fn a_damaged_key_row_comes_back_from_its_copy(database: &Database) {
    let store = &*database.open();
    let mut world = busy(store);
    damage(database, "keys ann");
    damage(database, "keys bob");
    delete(database, "keys cat");
    for errand in ["post bob 7", "post cat 8", "earn"] {
        world.tell("ann", errand);
    }
    assert_eq!(world.state("ann").unwrap().gold, 1);
    assert!(matches!(check(store, "ann", 1), LoginAnswer::Held { .. }));
    assert_kept(database, 2);
    assert!(matches!(&notes(store)[..], [note] if note.contains("\"ann\"")));
    for name in ["bob", "cat"] {
        assert_eq!(status(store, name), KeyStatus::SetAside);
        assert!(store.retry_set_aside(key(name).id()).unwrap());
    }
    world.run(8);
    let [bob, cat] = ["bob", "cat"].map(|name| world.state(name).unwrap());
    assert_eq!((bob.gold, &bob.letters, &cat.letters), (1, &vec![7], &vec![8]));
    assert_honest(store);
}

fn a_key_that_loses_its_copy_too_stops_nobody(database: &Database) {
    let store = &*database.open();
    let mut world = busy(store);
    database.sql("DELETE FROM gamegrid_key_copies");
    damage(database, "keys ann");
    damage(database, "keys bob");
    for errand in ["post bob 7", "post cat 8", "earn"] {
        world.tell("ann", errand);
    }
    assert_eq!((world.state("ann").unwrap().gold, status(store, "bob")), (1, KeyStatus::SetAside));
    assert_eq!(world.state("cat").unwrap().letters, [8]);
    order(store, Order::Reap { gateway: MemberId(1) });
    assert_eq!(store.overview().unwrap().gateways, []);
    assert_kept(database, 2);
}

fn a_damaged_or_deleted_letter_costs_only_itself(database: &Database) {
    let store = &*database.open();
    let mut world = busy(store);
    world.tell("ann", "post dan 6");
    delete(database, "mail");
    damage(database, "mail");
    assert!(store.retry_set_aside(key("dan").id()).unwrap());
    world.run(8);
    assert_eq!(world.state("dan").unwrap().letters, [6]);
    assert_kept(database, 1);
    assert_fails(store, "gamegrid_mail of \"dan\"");
    assert_eq!(notes(store).len(), 2);
    assert_honest(store);

    // Its entity never hears of this login, which therefore ends.
    ask(store, 1, login("cat", 2));
    damage(database, "mail");
    world.run(8);
    assert_eq!(check(store, "cat", 1), LoginAnswer::Ended(LoginEnd::Left));
}

fn a_damaged_timed_post_call_login_or_failure_costs_only_itself(database: &Database) {
    let store = &*database.open();
    let mut world = busy(store);
    for name in ["timed", "calls", "logins", "undeliverable", "set_aside"] {
        damage(database, name);
    }
    let [call] = &store.take_calls(9, 100, NOW).unwrap()[..] else { panic!() };
    assert!(store.reply(call.ticket, &Ok(Vec::new()), NOW).unwrap());
    order(store, Order::Reap { gateway: MemberId(1) });
    assert_eq!(check(store, "ann", 1), LoginAnswer::Ended(LoginEnd::Left));
    world.unix_ms = 9_000;
    world.run(8);
    let ann = world.state("ann").unwrap();
    assert_eq!((&ann.letters[..], ann.replies), (&[4][..], 2), "each call gets a reply");
    let [dan] = &store.set_aside(None, 9).unwrap()[..] else { panic!() };
    assert!(dan.is_lost && dan.key == Some(key("dan")), "{dan:?}");
    assert_eq!(notes(store).len(), 4);
    assert_kept(database, 5);
    assert!(store.discard_set_aside(dan.id, NOW).unwrap());
    assert_honest(store);
}

fn a_start_tells_of_deleted_rows_once(database: &Database) {
    let store = &*database.open();
    busy(store).stop();
    delete(database, "timed");
    delete(database, "leases");
    Solo::start(store).run(3);
    assert_eq!(store.take_calls(9, 100, NOW).unwrap().len(), 2);
    assert_fails(store, "gamegrid_timed has 1 rows, and the store left 2 there");
    assert_eq!(notes(store).len(), 1);
    assert_honest(store);
}

fn a_world_of_format_1_migrates_with_damaged_rows(database: &Database) {
    database.load(&recorded("stopped"));
    for name in ["states", "mail", "timed", "calls", "set_aside", "undeliverable", "keys live"] {
        damage(database, name);
    }
    let store = &*database.open();
    let mut parked = 0;
    store.holdings(&mut |it| parked += u32::from(matches!(it, Holding::Parked { .. }))).unwrap();
    assert_eq!(parked, 0);
    store.lead().unwrap();
    assert_eq!(
        [status(store, "live"), status(store, "parked")],
        [KeyStatus::Live, KeyStatus::SetAside]
    );
    assert_eq!(status(store, "broken"), KeyStatus::SetAside);
    assert_kept(database, 3);
}
