use gamegrid_contract::{
    control::Order,
    layout::MemberId,
    login::{Attempt, LoginAnswer, LoginEnd, LoginPolicy, LoginRequest},
};
use gamegrid_store::{Holding, Store};
use gamegrid_world::journal::Letter;

use crate::{
    game::key,
    puppet::{NOW, order},
    solo::{ask, check, login},
};

contract!(
    a_newer_login_replaces_the_older_and_repeats_change_nothing,
    an_abandoned_attempt_does_not_replace_a_later_login,
    a_resume_needs_the_secret_and_outdates_the_old_connection,
    a_move_is_no_break_unless_the_player_was_away,
    a_kick_or_a_dead_gateway_ends_the_login,
);

const REPLACED: LoginAnswer = LoginAnswer::Ended(LoginEnd::Replaced);
const LEFT: LoginAnswer = LoginAnswer::Ended(LoginEnd::Left);

fn held(login: u64, connection: u64) -> LoginAnswer {
    LoginAnswer::Held { login, connection, address: None }
}

fn joined(login: u64) -> Letter {
    Letter::Joined { login, claims: "{}".into() }
}

fn letters(store: &dyn Store) -> Vec<Letter> {
    let mut letters = Vec::new();
    let mut visit = |holding| {
        if let Holding::Mail { mail, .. } = holding {
            letters.push(mail.letter);
        }
    };
    store.holdings(&mut visit).unwrap();
    letters
}

fn a_newer_login_replaces_the_older_and_repeats_change_nothing(store: &dyn Store) {
    let answers = store.logins(MemberId(1), &[login("ann", 1), login("ann", 1)], NOW).unwrap();
    assert_eq!(answers, [held(1, 1), held(1, 1)]);
    assert_eq!(ask(store, 2, login("ann", 2)), held(2, 2));
    assert_eq!(ask(store, 1, login("ann", 1)), REPLACED);
    assert_eq!((check(store, "ann", 1), check(store, "ann", 2)), (REPLACED, held(2, 2)));
    assert_eq!(check(store, "nobody", 1), REPLACED);
    assert_eq!(letters(store), [joined(1), joined(2)]);
    assert_eq!(store.overview().unwrap().gateways, [MemberId(2)]);
}

fn an_abandoned_attempt_does_not_replace_a_later_login(store: &dyn Store) {
    let attempt = |client, number, secret| {
        let (attempt, secret) = (Some(Attempt { client, number }), [secret; 16]);
        ask(store, 1, LoginRequest::Login { key: key("ann"), claims: "{}".into(), secret, attempt })
    };
    assert_eq!(attempt(7, 3, 1), held(1, 1));
    assert_eq!(attempt(7, 1, 2), REPLACED);
    assert_eq!(check(store, "ann", 1), held(1, 1));
    // Another client takes over, and so does one that names no attempt. The first is not forgotten.
    assert_eq!(attempt(8, 1, 3), held(2, 2));
    assert_eq!(ask(store, 1, login("ann", 4)), held(3, 3));
    assert_eq!(attempt(7, 2, 5), REPLACED);
    assert_eq!(attempt(7, 4, 6), held(4, 4));
    assert_eq!(letters(store), [1, 2, 3, 4].map(joined));
}

fn a_resume_needs_the_secret_and_outdates_the_old_connection(store: &dyn Store) {
    let resume = |secret| LoginRequest::Resume {
        key: key("ann"),
        secret: [secret; 16],
        connection: 1,
        is_move: false,
    };
    let logout = |connection| LoginRequest::Logout { key: key("ann"), connection };
    ask(store, 1, login("ann", 1));
    assert_eq!(ask(store, 2, resume(9)), REPLACED);
    assert_eq!(ask(store, 2, resume(1)), held(1, 2));
    assert_eq!(ask(store, 1, logout(1)), REPLACED);
    assert_eq!(check(store, "ann", 2), held(1, 2));
    assert_eq!([logout(2), logout(2), resume(1)].map(|each| ask(store, 2, each)), [LEFT; 3]);
    assert_eq!(ask(store, 1, login("ann", 2)), held(3, 3));
    let resumed = Letter::Resumed { login: 1, connection: 2 };
    assert_eq!(letters(store), [joined(1), resumed, Letter::Left { login: 1 }, joined(3)]);
}

fn a_move_is_no_break_unless_the_player_was_away(store: &dyn Store) {
    order(
        store,
        Order::SetLoginPolicy(LoginPolicy { connection_events: true, ..Default::default() }),
    );
    let moved = |connection| LoginRequest::Resume {
        key: key("ann"),
        secret: [1; 16],
        connection,
        is_move: true,
    };
    ask(store, 1, login("ann", 1));
    assert_eq!(ask(store, 2, moved(1)), held(1, 2));
    ask(store, 2, LoginRequest::Presence { key: key("ann"), connection: 2, changes: 1 });
    assert_eq!(ask(store, 3, moved(2)), held(1, 3));
    let expected = [
        joined(1),
        Letter::Moved { login: 1, connection: 2 },
        Letter::Disconnected { login: 1 },
        Letter::Resumed { login: 1, connection: 3 },
    ];
    assert_eq!(letters(store), expected);
    assert_eq!(store.overview().unwrap().gateways, [MemberId(3)]);
}

fn a_kick_or_a_dead_gateway_ends_the_login(store: &dyn Store) {
    let last = i64::MAX as u64;
    for (gateway, name) in [(1, "ann"), (1, "bob"), (2, "cat"), (last, "dan")] {
        ask(store, gateway, login(name, 1));
    }
    assert_eq!(store.overview().unwrap().gateways, [1, 2, last].map(MemberId));
    order(store, Order::Reap { gateway: MemberId(1) });
    let kicks = ["cat", "cat", "nobody"].map(|name| store.kick(&key(name), "rude", NOW).unwrap());
    assert_eq!(kicks, [true, false, false]);
    let kicked = LoginAnswer::Ended(LoginEnd::Kicked("rude".into()));
    let answers = ["ann", "bob", "cat", "dan"].map(|name| check(store, name, 1));
    assert_eq!(answers, [LEFT, LEFT, kicked, held(1, 1)]);
    assert_eq!(store.overview().unwrap().gateways, [MemberId(last)]);
    assert_eq!(store.key(&key("nobody")).unwrap(), None);
}
