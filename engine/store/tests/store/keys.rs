//! Births, arrivals, mail and calls.

use std::collections::BTreeSet;

use gamegrid_contract::{
    append::{Answer, Append, Birth, Unborn},
    control::Order,
    incident::RESERVED_KEY,
    layout::{MemberId, Vote},
    login::{LoginAnswer, LoginEnd, LoginRequest},
};
use gamegrid_store::{
    Command, Holding, KeyStatus, MAX_ARRIVALS, MAX_LETTERS, MAX_MAILBOXES, Outcome, RequestId,
    Store,
};
use gamegrid_world::{
    Pos,
    entity::Keyed,
    journal::Letter,
    output::{Output, OutputKind},
};

use crate::{
    game::{State, build, key},
    puppet::*,
    solo::{Solo, ask, assert_honest, check, login},
};

contract!(
    a_birth_arrives_with_its_mail_and_a_repeat_gets_the_same_arrival,
    an_unborn_key_passes_to_the_zone_that_takes_over_the_origin,
    outputs_take_effect_once_and_in_order_when_all_zones_have_written,
    a_teleport_arrives_in_the_zone_that_holds_its_clamped_target,
    answers_are_bounded_and_starve_no_key,
    a_refused_key_loses_its_login_and_its_mail_leaves_no_gap,
    a_start_ends_the_login_of_a_boot_key_and_no_other_follows,
    a_parked_entity_rests_until_it_has_mail_or_a_player,
    a_timed_post_waits_for_its_time,
    a_call_is_leased_until_it_gets_its_one_reply,
    a_set_aside_entity_refuses_logins_until_it_is_retried,
    a_set_aside_entity_without_a_key_returns_once,
);

pub fn births(zone: &mut Puppet<'_>, unborn: &[Unborn], result: Result<Pos, &str>) -> Answer {
    let result = result.map(|pos| (pos, stored(7))).map_err(str::to_owned);
    let birth = |unborn: &Unborn| Birth { unborn: unborn.clone(), result: result.clone() };
    let draft = zone.draft(zone.last.sealed + 1, zone.last.sealed);
    zone.send(Append { births: unborn.iter().map(birth).collect(), ..draft }, NOW)
}

pub fn post(from: u8, n: u32, to: &str, value: u32) -> Output {
    let kind = OutputKind::Post { to: key(to), from: None, msg: stored(value), at_unix_ms: None };
    Output { from: id(from), n, kind }
}

fn holdings(store: &dyn Store) -> Vec<Holding> {
    let mut all = Vec::new();
    store.holdings(&mut |holding| all.push(holding)).unwrap();
    all
}

fn status(store: &dyn Store, name: &str) -> KeyStatus {
    store.key(&key(name)).unwrap().unwrap().status
}

fn a_birth_arrives_with_its_mail_and_a_repeat_gets_the_same_arrival(store: &dyn Store) {
    let mut build = build();
    build.rules.boot_keys.push(key("spawner"));
    let [mut west, mut east] = start_build(store, [WEST, EAST], build);
    assert_eq!(east.step(vec![]).unborn, []);
    let unborn = west.step(vec![]).unborn;
    let answer = births(&mut west, &unborn, Ok(Pos::new(9, 9)));
    let [arrival] = &answer.arrivals[..] else { panic!("{answer:?}") };
    assert_eq!((arrival.id, &arrival.state), (key("spawner").id(), &stored(7)));
    assert_eq!(arrival.keyed.as_ref().unwrap().address, Pos::new(9, 9));
    assert_eq!((arrival.mail[0].seq, &arrival.mail[0].letter), (1, &Letter::Boot));

    assert_eq!(store.append(&west.last, NOW).unwrap(), answer);
    assert_eq!(store.restore(west.last.zone, 1).unwrap().journal[0].1.arrivals, answer.arrivals);
    assert_eq!(births(&mut west, &unborn, Ok(Pos::new(9, 9))).arrivals, [], "the birth is stale");
    assert_eq!((west.step(vec![]).mail.len(), east.step(vec![]).mail.len()), (1, 0));
}

fn an_unborn_key_passes_to_the_zone_that_takes_over_the_origin(store: &dyn Store) {
    let [mut old] = start(store, [WHOLE]);
    order(store, Order::Propose(proposal(store, 4, &[1], &[WHOLE])));
    store.send(&key("ann"), "hello", NOW).unwrap();
    let mut new = Puppet::restore(store, 2, 1);
    assert_eq!(new.vote(Vote::Promise { change: 2 }).unborn, []);
    assert_eq!(old.vote(Vote::Promise { change: 2 }).unborn.len(), 1);
    assert_eq!(new.append(4, 3).unborn, []);
    assert_eq!(old.append(3, 2).unborn, []);
    assert_eq!(new.append(5, 3).unborn.len(), 1);
    assign(store, 2, 1);
    assert_eq!(Puppet::restore(store, 2, 2).append(5, 3).unborn.len(), 1);
}

fn outputs_take_effect_once_and_in_order_when_all_zones_have_written(store: &dyn Store) {
    let [mut west, mut east] = start(store, [WEST, EAST]);
    west.append(1, 0);
    west.step(vec![post(2, 0, "ann", 2), post(2, 1, "ann", 3)]);
    west.step(vec![post(1, 0, "ann", 5)]);
    assert_eq!(store.key(&key("ann")).unwrap(), None);
    let mut append = east.draft(3, 2);
    append.committed[0].outputs = vec![post(1, 0, "ann", 1), post(3, 0, "ann", 4)];
    assert_eq!(east.send(append, NOW).released, 2);
    store.append(&east.last, NOW).unwrap();
    let value = |holding| match holding {
        Holding::Mail { mail, .. } => match mail.letter {
            Letter::Post { msg, .. } => (mail.seq, msg.decode().unwrap()),
            other => panic!("{other:?}"),
        },
        other => panic!("{other:?}"),
    };
    let values: Vec<(u64, u32)> = holdings(store).into_iter().map(value).collect();
    assert_eq!(values, [(1, 1), (2, 2), (3, 3), (4, 4), (5, 5)]);
}

pub fn teleport(name: &str, pos: Pos) -> Output {
    let keyed = Keyed { input_seq: 42, ..Keyed::new(key(name)) };
    let kind = OutputKind::Parked { keyed, pos, state: stored(1), teleport: true };
    Output { from: key(name).id(), n: 0, kind }
}

fn a_teleport_arrives_in_the_zone_that_holds_its_clamped_target(store: &dyn Store) {
    let [mut west, mut east] = start(store, [WEST, EAST]);
    west.append(1, 0);
    west.step(vec![teleport("ann", Pos::new(99_999, -5).on_layer(3))]);
    east.append(1, 1);
    assert_eq!(status(store, "ann"), KeyStatus::Teleporting);
    assert_eq!(west.step(vec![]).arrivals, []);
    assert_eq!(east.append(1, 1).arrivals, [], "it seals no tick");
    let arrival = east.step(vec![]).arrivals.remove(0);
    assert_eq!(arrival.pos, Pos::new(32_767, 0).on_layer(3));
    assert_eq!((arrival.keyed.unwrap().input_seq, status(store, "ann")), (42, KeyStatus::Live));

    store.send(&key("ann"), "hello", NOW).unwrap();
    assert_eq!((west.step(vec![]).mail.len(), east.step(vec![]).mail.len()), (0, 1));
    let kind = OutputKind::Moved { key: key("ann"), pos: Pos::new(17_000, 0) };
    east.step(vec![Output { from: arrival.id, n: 0, kind }]);
    assert_eq!(west.step(vec![]).mail.len(), 1);
}

fn answers_are_bounded_and_starve_no_key(store: &dyn Store) {
    let [mut zone] = start(store, [WHOLE]);
    let count = MAX_MAILBOXES + 200;
    let logins: Vec<_> = (0..count).map(|n| login(&format!("player {n}"), 1)).collect();
    store.logins(MemberId(1), &logins, NOW).unwrap();
    zone.append(1, 0);
    let flood = (0..MAX_LETTERS as u32 + 9).map(|n| post(1, n, "player 0", n));
    let mut answer = zone.step(flood.collect());

    // Nobody reads, so every mailbox stays in the queue.
    let (mut arrived, mut served) = (0, BTreeSet::new());
    for round in 0..16 {
        answer = births(&mut zone, &answer.unborn, Ok(Pos::new(1, 1)));
        assert!(answer.arrivals.len() <= MAX_ARRIVALS && answer.mail.len() <= MAX_MAILBOXES);
        assert!(answer.mail.iter().all(|(_, mail)| mail[0].seq == 1 && mail.len() <= MAX_LETTERS));
        arrived += answer.arrivals.len();
        if round >= 8 {
            served.extend(answer.mail.iter().map(|(id, _)| *id));
        }
    }
    assert_eq!((arrived, served.len()), (count, count));
    assert_eq!(holdings(store).len(), count + MAX_LETTERS + 9);
}

fn a_refused_key_loses_its_login_and_its_mail_leaves_no_gap(store: &dyn Store) {
    let [mut zone] = start(store, [WHOLE]);
    ask(store, 1, login("ann", 1));
    store.send(&key("ann"), "first", NOW).unwrap();
    store.send(&key("ann"), "second", NOW).unwrap();
    assert_eq!((store.unread_letters(9).unwrap(), store.unread_letters(1).unwrap()), (3, 1));
    let unborn = zone.step(vec![]).unborn;
    assert_eq!(births(&mut zone, &unborn, Err("no room")).unborn, []);
    assert_eq!(check(store, "ann", 1), LoginAnswer::Ended(LoginEnd::Refused("no room".into())));

    let [first, second] = &store.undeliverable(0, 9).unwrap()[..] else { panic!() };
    assert_eq!((first.reason.as_str(), holdings(store).len()), ("no room", 2));
    assert_eq!(store.unread_letters(9).unwrap(), 0);
    assert_eq!(store.undeliverable(first.id, 9).unwrap(), std::slice::from_ref(second));
    // The repeat of a request is answered as the first was, and mails nothing again.
    for command in [Command::DiscardLetter(second.id), Command::RetryLetter(first.id)] {
        let id = RequestId::new(&format!("{command:?}"), &[]);
        let [receipt, repeat] = [(); 2].map(|()| store.command(id, &command, NOW).unwrap());
        assert!(matches!(receipt.outcome, Outcome::Done { .. }) && repeat == receipt);
    }
    assert!(!store.retry_undeliverable(first.id, NOW).unwrap());
    let unborn = zone.step(vec![]).unborn;
    let arrival = births(&mut zone, &unborn, Ok(Pos::new(1, 1))).arrivals.remove(0);
    let [mail] = &arrival.mail[..] else { panic!("{arrival:?}") };
    assert_eq!(
        (mail.seq, &mail.letter),
        (arrival.keyed.unwrap().mail_seq + 1, &first.mail.as_ref().unwrap().letter)
    );
}

fn a_start_ends_the_login_of_a_boot_key_and_no_other_follows(store: &dyn Store) {
    ask(store, 1, login("bank", 1));
    let mut build = build();
    build.rules.boot_keys.push(key("bank"));
    let [mut zone] = start_build(store, [WHOLE], build);
    let resume =
        LoginRequest::Resume { key: key("bank"), secret: [1; 16], connection: 1, is_move: false };
    for answer in [check(store, "bank", 1), ask(store, 1, resume), ask(store, 1, login("bank", 2))]
    {
        assert_eq!(answer, LoginAnswer::Ended(LoginEnd::Refused(RESERVED_KEY.into())));
    }
    let unborn = zone.step(vec![]).unborn;
    let arrival = births(&mut zone, &unborn, Ok(Pos::new(1, 1))).arrivals.remove(0);
    assert!(arrival.mail.iter().map(|mail| &mail.letter).eq([&Letter::Boot]));
}

fn a_parked_entity_rests_until_it_has_mail_or_a_player(store: &dyn Store) {
    let mut world = Solo::start(store);
    world.tell("ann", "earn");
    world.tell("ann", "park");
    let info = store.key(&key("ann")).unwrap().unwrap();
    assert_eq!((info.status, info.unread, world.state("ann")), (KeyStatus::Parked, 0, None));
    assert_eq!(gamegrid_store::to_json(&info.state.unwrap()).unwrap()["gold"], 1);
    assert!(matches!(holdings(store)[..], [Holding::Parked { .. }]));

    world.tell("ann", "earn");
    ask(store, 1, login("ann", 1));
    world.tell("ann", "park");
    assert_eq!(world.state("ann").unwrap().gold, 2);
    world.tell("ann", "despawn");
    assert_eq!(world.state("ann"), Some(&State::default()));
    assert_eq!(assert_honest(store).arrivals, 4);
}

fn a_timed_post_waits_for_its_time(store: &dyn Store) {
    let mut world = Solo::start(store);
    for errand in
        ["post ann 1 9000", "post ann 2 5000", "post ann 3 1", "post ann 4 18446744073709551615"]
    {
        world.tell("ann", errand);
    }
    assert_eq!(holdings(store).len(), 3);
    for (unix_ms, letters) in [(4_999, &[3][..]), (5_000, &[3, 2]), (99_000, &[3, 2, 1])] {
        world.unix_ms = unix_ms;
        world.run(4);
        assert_eq!(world.state("ann").unwrap().letters, letters);
    }
    assert_eq!(assert_honest(store).letters, 3);
}

fn a_call_is_leased_until_it_gets_its_one_reply(store: &dyn Store) {
    let mut world = Solo::start(store);
    world.tell("ann", "call");
    world.tell("ann", "call");
    let [first] = &store.take_calls(1, 100, NOW).unwrap()[..] else { panic!() };
    let [second] = &store.take_calls(9, 100, NOW).unwrap()[..] else { panic!() };
    assert_eq!((first.service.as_str(), &first.payload[..]), ("shop", &b"sword"[..]));
    assert_eq!(store.take_calls(9, 100, NOW + 99).unwrap(), []);
    assert!(store.reply(first.ticket, &Ok(vec![1]), NOW).unwrap());
    assert!(!store.reply(first.ticket, &Ok(vec![2]), NOW).unwrap());
    let [again] = &store.take_calls(9, 100, NOW + 100).unwrap()[..] else { panic!() };
    assert_eq!((again.call, again.attempts), (second.call, 2));
    world.run(4);
    assert_eq!(world.state("ann").unwrap().replies, 1);
}

fn a_set_aside_entity_refuses_logins_until_it_is_retried(store: &dyn Store) {
    let mut world = Solo::start(store);
    ask(store, 1, login("ann", 1));
    world.tell("ann", "light");
    let [record] = &store.set_aside(None, 9).unwrap()[..] else { panic!() };
    assert!(record.reason.contains("the fuse burned down"), "{record:?}");
    let refused = LoginAnswer::Ended(LoginEnd::Refused(record.reason.clone()));
    assert_eq!(
        [check(store, "ann", 1), ask(store, 1, login("ann", 2))],
        [refused.clone(), refused]
    );
    world.tell("ann", "earn");
    assert_eq!((status(store, "ann"), world.state("ann")), (KeyStatus::SetAside, None));

    assert_eq!([(); 2].map(|()| store.retry_set_aside(record.id).unwrap()), [true, false]);
    world.run(4);
    assert_eq!(world.state("ann").unwrap().gold, 1);
    assert!(!world.reference.entity(record.id).unwrap().is_player());
    assert_honest(store);
}

fn a_set_aside_entity_without_a_key_returns_once(store: &dyn Store) {
    let mut world = Solo::start(store);
    world.tell("ann", "throw");
    world.tell("ann", "throw");
    let [first, second] = &store.set_aside(None, 9).unwrap()[..] else { panic!() };
    assert_eq!(store.set_aside(Some(first.id), 9).unwrap(), std::slice::from_ref(second));
    assert_eq!([(); 2].map(|()| store.retry_set_aside(first.id).unwrap()), [true, true]);
    world.run(1);
    assert_honest(store);
    world.run(4);
    assert!(world.reference.entity(first.id).is_some());
    assert_eq!(store.set_aside(None, 9).unwrap(), std::slice::from_ref(second));
    assert_eq!(assert_honest(store).arrivals, 2);
}
