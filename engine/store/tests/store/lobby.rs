use gamegrid_contract::{
    append::Append,
    control::Order,
    layout::MemberId,
    login::{Attempt, LoginAnswer, LoginEnd, LoginPolicy, LoginRequest, Verdict},
};
use gamegrid_store::{BanEnd, Command, KEEP_PLACE_MS, RequestId, Store};
use gamegrid_world::step::Refusal;

use crate::{
    game::key,
    puppet::{NOW, WHOLE, order, start},
    solo::{ask, check, login},
};

contract!(
    a_place_in_the_queue_is_kept_for_a_while,
    only_an_admitted_login_reaches_its_key,
    a_ban_ends_a_wait_and_ends_by_itself,
    an_attempt_that_was_abandoned_before_a_refusal_replaces_nobody,
);

/// `ann` has the only place.
fn fill(store: &dyn Store) {
    start(store, [WHOLE]);
    let policy = LoginPolicy { max_players: Some(1), ..LoginPolicy::default() };
    order(store, Order::SetLoginPolicy(policy));
    assert!(matches!(ask(store, 1, login("ann", 1)), LoginAnswer::Held { .. }));
}

fn ask_at(store: &dyn Store, request: LoginRequest, unix_ms: u64) -> LoginAnswer {
    store.logins(MemberId(1), &[request], unix_ms).unwrap().remove(0)
}

#[track_caller]
fn ticket(answer: LoginAnswer) -> u64 {
    let LoginAnswer::Waiting { ticket } = answer else { panic!("it does not wait: {answer:?}") };
    ticket
}

fn a_place_in_the_queue_is_kept_for_a_while(store: &dyn Store) {
    fill(store);
    let wait = |gateway, name| ticket(ask(store, gateway, login(name, 1)));
    let [bob, cat, dan] = [wait(2, "bob"), wait(1, "cat"), wait(1, "dan")];
    order(store, Order::Reap { gateway: MemberId(2) });
    ask(store, 1, LoginRequest::Withdraw { key: key("cat"), secret: [1; 16] });
    assert_eq!(store.waiting(NOW).unwrap().queue, [dan]);

    assert_eq!(ticket(ask(store, 1, login("bob", 2))), bob);
    let later = NOW + KEEP_PLACE_MS;
    assert_eq!(store.waiting(later).unwrap().queue, [bob, dan]);
    let last = ticket(ask_at(store, login("cat", 2), later));
    assert!(cat < dan && dan < last);

    // A second login of a player who is on takes no further place.
    assert!(matches!(ask_at(store, login("ann", 2), later), LoginAnswer::Held { .. }));
    assert!(store.kick(&key("ann"), "rude", later).unwrap());
    assert_eq!(store.waiting(later).unwrap().queue, [dan, last]);
    assert!(matches!(ask_at(store, login("bob", 2), later), LoginAnswer::Held { .. }));
    assert_eq!(store.overview().unwrap().queued, 2);
}

fn only_an_admitted_login_reaches_its_key(store: &dyn Store) {
    let [mut zone] = start(store, [WHOLE]);
    order(store, Order::SetLoginPolicy(LoginPolicy { screens: true, ..LoginPolicy::default() }));
    let mut judge = |secret, result| {
        ticket(ask(store, 1, login("ann", secret)));
        let verdicts = vec![Verdict { id: zone.append(0, 0).screenings[0].id, result }];
        assert_eq!(zone.send(Append { verdicts, ..zone.draft(0, 0) }, NOW).screenings, []);
        ask(store, 1, login("ann", secret))
    };
    let (no, denied) = (Err(Refusal::Denied("no".into())), LoginEnd::Denied("no".into()));
    assert_eq!(judge(1, no.clone()), LoginAnswer::Ended(denied.clone()));
    assert_eq!(store.key(&key("ann")).unwrap(), None);
    let held = judge(2, Ok(()));
    assert_eq!(judge(3, no), LoginAnswer::Ended(denied));
    let LoginAnswer::Held { connection, .. } = held else { panic!("{held:?}") };
    assert_eq!(check(store, "ann", connection), held);
}

fn an_attempt_that_was_abandoned_before_a_refusal_replaces_nobody(store: &dyn Store) {
    fill(store);
    let attempt = |client, number, secret, unix_ms| {
        let (attempt, secret) = (Some(Attempt { client, number }), [secret; 16]);
        let request = LoginRequest::Login { key: key("bob"), claims: "{}".into(), secret, attempt };
        ask_at(store, request, unix_ms)
    };
    let end = Some(BanEnd::After { millis: 500 });
    let ban = Command::Ban { key: key("bob"), reason: "rude".into(), end };
    store.command(RequestId::new("ban", &[]), &ban, NOW).unwrap();
    for (client, secret) in [(7, 1), (8, 2)] {
        assert!(matches!(attempt(client, 3, secret, NOW), LoginAnswer::Ended(LoginEnd::Banned(_))));
    }
    let (later, replaced) = (NOW + 500, LoginAnswer::Ended(LoginEnd::Replaced));
    let waiting = ticket(attempt(9, 1, 3, later));
    assert_eq!(attempt(7, 2, 4, later), replaced);
    assert_eq!(ticket(attempt(9, 1, 3, later)), waiting);
    assert!(store.kick(&key("ann"), "rude", later).unwrap());
    store.waiting(later).unwrap();
    assert_eq!(attempt(8, 1, 5, later), replaced);
    assert!(matches!(attempt(9, 1, 3, later), LoginAnswer::Held { .. }));
}

fn a_ban_ends_a_wait_and_ends_by_itself(store: &dyn Store) {
    fill(store);
    ticket(ask(store, 1, login("bob", 1)));
    let end = Some(BanEnd::After { millis: 500 });
    let ban = Command::Ban { key: key("bob"), reason: "rude".into(), end };
    store.command(RequestId::new("ban", &[]), &ban, NOW).unwrap();
    assert!(store.waiting(NOW).unwrap().queue.is_empty());
    let banned = LoginEnd::Banned(store.bans(None, 10).unwrap().remove(0));
    assert_eq!(ask_at(store, login("bob", 1), NOW + 499), LoginAnswer::Ended(banned));
    ticket(ask_at(store, login("bob", 2), NOW + 500));
    assert_eq!(store.bans(None, 10).unwrap(), []);
}
