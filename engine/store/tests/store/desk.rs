//! Listing, editing and erasing keys, each under `verify`.

use gamegrid_contract::login::{LoginAnswer, LoginEnd, LoginRequest};
use gamegrid_store::{
    Command, ERASURE_GRACE_TICKS, KeyQuery, KeyStatus, LetterStatus, MemoryStore, Outcome,
    Replacement, RequestId, Store,
};
use gamegrid_world::{
    Pos, Stored,
    edit::{Base, Edit, Editor},
    journal::Letter,
};

use crate::{
    backends::Database,
    game::{State, key, model},
    puppet::NOW,
    solo::{CHECKPOINT_TICKS, Solo, ask, assert_honest, login, verdict},
};

contract!(
    a_parked_character_is_changed_where_it_rests_and_a_live_one_in_its_step,
    an_edit_that_meets_a_changed_field_or_a_failing_step_is_refused,
    a_retry_leaves_out_just_the_letter_that_caused_the_failure,
    keys_are_listed_in_pages_by_prefix_and_status,
    only_keys_that_are_away_and_not_banned_are_erased_as_such,
    a_key_that_is_made_again_shares_no_number_and_no_post_with_its_past,
);

mod files {
    pub(super) use super::an_erased_key_is_nowhere_in_the_database_after_the_retention_time;

    databases!(an_erased_key_is_nowhere_in_the_database_after_the_retention_time);
}

fn give(store: &dyn Store, command: &Command) -> Outcome {
    let id = RequestId::new(&store.overview().unwrap().commands.to_string(), &[]);
    let receipt = store.command(id, command, NOW).unwrap();
    assert_eq!(store.command(id, command, NOW).unwrap(), receipt);
    receipt.outcome
}

fn stored(state: &State) -> Stored {
    model().stored(state)
}

fn with_gold(gold: u32) -> Edit {
    Edit { state: Some(stored(&State { gold, ..State::default() })), ..Edit::default() }
}

/// As the coordinator does it.
fn put(store: &dyn Store, name: &str, edit: Edit) -> Outcome {
    let old = store.key(&key(name)).unwrap().and_then(|info| info.state);
    let new = old.as_ref().map(|old| model().apply(&edit, old).unwrap()).or(edit.state.clone());
    let replacement = new.map(|new| Replacement { old, new });
    give(store, &Command::Put { key: key(name), edit: Box::new(edit), replacement })
}

/// Runs the world until the letter is read.
fn reception(world: &mut Solo<'_>, name: &str, outcome: Outcome) -> LetterStatus {
    let Outcome::Mailed { released, seq, .. } = outcome else { panic!("{outcome:?}") };
    world.run(8);
    world.zone.store.letter_status(&key(name), seq, released).unwrap()
}

fn status(store: &dyn Store, name: &str) -> Option<KeyStatus> {
    store.key(&key(name)).unwrap().map(|info| info.status)
}

fn a_parked_character_is_changed_where_it_rests_and_a_live_one_in_its_step(store: &dyn Store) {
    let (mut world, far) = (Solo::start(store), Some(Pos::new(30_000, 7)));
    world.tell("ann", "park");
    assert!(matches!(put(store, "ann", Edit { pos: far, ..with_gold(5) }), Outcome::Done { .. }));
    assert!(matches!(put(store, "new", Edit { pos: far, ..with_gold(9) }), Outcome::Done { .. }));
    world.run(3);
    assert_eq!(["ann", "new"].map(|it| status(store, it)), [Some(KeyStatus::Parked); 2]);
    assert_eq!(assert_honest(store).audited.compared, 2);
    world.tell("ann", "earn");
    let place = |world: &Solo<'_>| world.reference.entity(key("ann").id()).map(|it| it.pos);
    assert_eq!((world.state("ann").unwrap().gold, place(&world)), (6, far));

    // Letters on either side of an edit keep their order.
    let near = Some(Pos::new(3, 4));
    store.send(&key("ann"), "earn", NOW).unwrap();
    let outcome = put(store, "ann", Edit { pos: near, ..with_gold(20) });
    store.send(&key("ann"), "earn", NOW).unwrap();
    assert!(matches!(
        reception(&mut world, "ann", outcome),
        LetterStatus::Read { answer: None, .. }
    ));
    assert_eq!((world.state("ann").unwrap().gold, place(&world)), (21, near));
    assert_honest(store);
}

fn an_edit_that_meets_a_changed_field_or_a_failing_step_is_refused(store: &dyn Store) {
    let mut world = Solo::start(store);
    world.tell("ann", "earn");
    let (zero, mut refusal) = (stored(&State::default()), |edit| {
        let outcome = put(store, "ann", edit);
        match reception(&mut world, "ann", outcome) {
            LetterStatus::Refused(reason) => reason,
            other => format!("{other:?}"),
        }
    });
    let replies = Some(stored(&State { replies: 4, ..State::default() }));
    let (whole, fields) = (Some(Base::Whole(zero.clone())), Some(Base::Fields(zero)));
    assert!(
        refusal(Edit { state: replies.clone(), base: whole, pos: None }).contains("has changed")
    );
    assert!(refusal(Edit { base: fields.clone(), ..with_gold(7) }).contains("state.gold has"));
    assert!(refusal(Edit { state: replies, base: fields, pos: None }).starts_with("Read"));

    // The letter is offered in the tick after the next.
    let doomed = State { fuse: world.reference.tick() + 1, ..State::default() };
    let outcome = put(store, "ann", Edit { state: Some(stored(&doomed)), ..Edit::default() });
    let refused = reception(&mut world, "ann", outcome);
    assert!(matches!(&refused, LetterStatus::Refused(why) if why.contains("fuse")), "{refused:?}");
    assert_eq!(world.state("ann"), Some(&State { gold: 1, replies: 4, ..State::default() }));
    assert_honest(store);
}

fn a_retry_leaves_out_just_the_letter_that_caused_the_failure(store: &dyn Store) {
    let mut world = Solo::start(store);
    ["earn", "nonsense"].into_iter().for_each(|it| store.send(&key("ann"), it, NOW).unwrap());
    world.tell("ann", "earn");
    assert_eq!(store.set_aside(None, 9).unwrap()[0].letter, Some(2));
    assert!(matches!(put(store, "ann", with_gold(10)), Outcome::Done { .. }));
    give(store, &Command::RetryWithoutLetter(key("ann").id()));
    world.run(8);
    assert_eq!(world.state("ann").unwrap().gold, 12);
    let left_out = store.undeliverable(0, 9).unwrap().remove(0).mail.unwrap().letter;
    assert_eq!(left_out, Letter::Admin { text: "nonsense".into() });
    assert_honest(store);
}

fn keys_are_listed_in_pages_by_prefix_and_status(store: &dyn Store) {
    let mut world = Solo::start(store);
    for (name, errand) in [("a", "park"), ("b", "earn"), ("b:1", "park"), ("b:2", "despawn")] {
        world.tell(name, errand);
    }
    world.tell("b:3", "nonsense");
    world.tell("c", "earn");
    let list = |prefix: &str, status, limit| {
        let mut query = KeyQuery { prefix: prefix.into(), status, limit, ..KeyQuery::default() };
        let mut keys = Vec::new();
        loop {
            let page = store.list_keys(&query).unwrap();
            assert!(page.keys.len() <= limit);
            keys.extend(page.keys.iter().map(|(key, _)| key.to_string()));
            query.after = page.next;
            if query.after.is_none() {
                return keys.join(" ");
            }
        }
    };
    for limit in [1, 2, 100] {
        assert_eq!(list("", None, limit), "a b b:1 b:2 b:3 c");
        assert_eq!(list("b", None, limit), "b b:1 b:2 b:3");
        assert_eq!(list("", Some(KeyStatus::Live), limit), "b c");
        assert_eq!(list("b", Some(KeyStatus::Parked), limit), "b:1");
        assert_eq!(list("b:", Some(KeyStatus::SetAside), limit), "b:3");
        assert_eq!(list("bb", None, limit), "");
    }
    let query = KeyQuery { limit: 9, with_states: true, ..KeyQuery::default() };
    let have_states =
        store.list_keys(&query).unwrap().keys.into_iter().map(|it| it.1.state.is_some());
    assert!(have_states.eq([true, false, true, false, true, false]));
}

fn only_keys_that_are_away_and_not_banned_are_erased_as_such(store: &dyn Store) {
    let mut world = Solo::start(store);
    let names = ["away", "banned", "here", "late"];
    for name in names {
        ask(store, 1, login(name, 1));
    }
    world.run(8);
    store.kick(&key("away"), "", NOW).unwrap();
    store.kick(&key("late"), "", NOW + 1).unwrap();
    give(store, &Command::Ban { key: key("banned"), reason: String::new(), end: None });
    let query = KeyQuery { limit: 9, away_since_unix_ms: Some(NOW), ..KeyQuery::default() };
    assert!(store.list_keys(&query).unwrap().keys.iter().map(|it| it.0.as_str()).eq(["away"]));
    let command = Command::EraseAway { keys: names.map(key).into(), since_unix_ms: NOW };
    assert_eq!(give(store, &command), Outcome::Counted { count: 1 });
    world.run(8);
    assert_eq!(names.map(|name| status(store, name).is_some()), [false, true, true, true]);
    assert_honest(store);
}

fn a_key_that_is_made_again_shares_no_number_and_no_post_with_its_past(store: &dyn Store) {
    let mut world = Solo::start(store);
    let LoginAnswer::Held { connection: old, .. } = ask(store, 1, login("ann", 1)) else {
        panic!()
    };
    world.tell("ann", "earn");
    world.tell("ann", "post ann 7 5000");
    world.tell("ann", "call");
    let call = store.take_calls(1, 1_000, NOW).unwrap().remove(0);
    world.tell("bob", "earn");
    let erasing = give(store, &Command::Erase(key("ann")));
    assert!(matches!(ask(store, 1, login("ann", 2)), LoginAnswer::Ended(LoginEnd::Denied(_))));
    assert_eq!(reception(&mut world, "ann", erasing), LetterStatus::Erased);
    world.tell("bob", "post ann 8");
    assert_eq!((status(store, "ann"), world.state("ann")), (None, None));

    let LoginAnswer::Held { connection: new, .. } = ask(store, 1, login("ann", 3)) else {
        panic!()
    };
    assert!(new > old);
    store.reply(call.ticket, &Ok(Vec::new()), NOW).unwrap();
    world.unix_ms = 5_000;
    world.tell("bob", "post ann 9");
    assert_eq!(world.state("ann"), Some(&State { letters: vec![9], ..State::default() }));
    assert_eq!(give(store, &Command::Erase(key("nobody"))), Outcome::Declined);
    assert_honest(store);
}

pub fn an_erased_key_is_nowhere_in_the_database_after_the_retention_time(database: &Database) {
    const GONE: [&str; 4] = ["Zq-live", "Zq-parked", "Zq-failed", "badZq-refused"];
    let store = &*database.open();
    let mut world = Solo::start(store);
    world.tell("stuck", "nonsense");
    for (secret, name) in (1..).zip(GONE) {
        let claims = format!(r#"{{"name":"{name}"}}"#);
        let secret = [secret; 16];
        ask(store, 1, LoginRequest::Login { key: key(name), claims, secret, attempt: None });
        let own = format!("post {name} 1 9000");
        for errand in ["call", &own, "post bob 2 9000", "post stuck 3", "post bad 4", "retain"] {
            store.send(&key(name), errand, NOW).unwrap();
        }
        world.tell("bob", &format!("post {name} 5 9000"));
        give(store, &Command::Ban { key: key(name), reason: String::new(), end: None });
    }
    world.tell(GONE[1], "park");
    world.tell(GONE[2], "nonsense");
    // The oldest kept checkpoint is a difference from a full one that has them.
    while world.reference.tick() % (3 * CHECKPOINT_TICKS) != 1 {
        world.run(1);
    }
    let traces = || {
        let files = database.files().into_values().map(|file| ("a file".to_owned(), file));
        let rows = database.rows().into_iter().map(|(table, body)| (table, unpacked(body)));
        let found = rows.chain(files).filter(|(_, bytes)| bytes.windows(3).any(|it| it == b"Zq-"));
        found.map(|(table, _)| table).collect::<std::collections::BTreeSet<_>>()
    };
    for table in
        "bans calls checkpoints keys leases mail retained set_aside timed undeliverable".split(' ')
    {
        assert!(traces().contains(&format!("gamegrid_{table}")), "{table}");
    }

    for name in GONE {
        give(store, &Command::Erase(key(name)));
    }
    world.run(4);
    store.sweep_erased(NOW).unwrap();
    assert_eq!(assert_honest(store).audited.timed_posts, 3);
    world.run(4);
    store.prune(0).unwrap();
    assert_eq!(traces(), [].into());
    assert!(database.number("SELECT count(*) FROM gamegrid_checkpoints") > 1);

    world.unix_ms = 9_000;
    world.run(ERASURE_GRACE_TICKS);
    give(store, &Command::RetryWithoutLetter(key("stuck").id()));
    world.run(8);
    assert_eq!(world.state("bob").unwrap().letters, [2; 3]);
    assert_eq!(world.state("stuck").unwrap().letters, [3; 3]);
    assert_honest(store);
    store.prune(0).unwrap();
    assert_eq!(
        (traces(), database.number("SELECT count(*) FROM gamegrid_tombstones")),
        ([].into(), 0)
    );
}

/// A row's body has a checksum, and a flag that says whether it is compressed.
fn unpacked(body: Vec<u8>) -> Vec<u8> {
    if body[8] & 1 == 1 { lz4_flex::decompress_size_prepended(&body[9..]).unwrap() } else { body }
}

#[test]
fn verify_fails_on_a_state_that_no_edit_or_erasure_explains() {
    let forged = stored(&State { gold: 999, ..State::default() });
    type Script = fn(&MemoryStore, &Stored);
    let scripts: [(Script, &str); 3] = [
        (
            |store, forged| {
                put(store, "ann", with_gold(5));
                store.rewrite_state(&key("ann"), forged).unwrap();
            },
            "what the store holds of it",
        ),
        (
            |store, forged| {
                store.rewrite_state(&key("ann"), forged).unwrap();
                put(store, "ann", with_gold(5));
            },
            "what an operator changed",
        ),
        (
            |store, _| {
                give(store, &Command::Erase(key("ann")));
                gamegrid_store::OperatorStore::send(store, &key("ann"), "earn", NOW).unwrap();
            },
            "a new entity of its key",
        ),
    ];
    for (script, complaint) in scripts {
        let store = MemoryStore::new();
        let mut world = Solo::start(&store);
        world.tell("ann", "park");
        script(&store, &forged);
        // It reaches the last script alone, whose key is made again.
        world.birth_state = Some(forged.clone());
        world.run(8);
        let found = verdict(&store).first_mismatch.unwrap();
        assert!(found.what.contains(complaint), "{found}");
    }
}
