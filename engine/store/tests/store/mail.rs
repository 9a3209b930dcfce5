//! Mail in bulk, and appends that share a transaction.

use gamegrid_contract::{
    append::{Append, LETTERS_PER_TICK},
    control::Order,
    layout::Vote,
};
use gamegrid_store::{Error, MAILBOX_CAPACITY, MAX_ARRIVALS, MAX_LETTERS, MAX_UNBORN, Store};
use gamegrid_world::{
    Pos, Stored,
    journal::{Letter, Mail},
    output::{Output, OutputKind},
};

use crate::{
    game::key,
    keys::{births, post, teleport},
    puppet::*,
    solo::{ask, login},
};

contract!(
    a_login_is_created_and_arrives_ahead_of_a_gift,
    a_release_is_bounded_and_the_floor_waits_for_it,
    a_deep_mailbox_is_read_on_from_the_zones_mark_with_its_login_ahead,
    large_letters_bound_an_answer_by_their_bytes,
    zones_that_share_a_transaction_take_a_key_once_and_fail_alone,
);

fn a_login_is_created_and_arrives_ahead_of_a_gift(store: &dyn Store) {
    let [mut west, mut east] = start(store, [WEST, EAST]);
    east.append(9, 9);
    west.append(1, 0);
    let gifts = 6 * MAX_UNBORN as u32;
    let mut answer = west.step((0..gifts).map(|n| post(1, n, &format!("{n}"), n)).collect());
    // They are born in the east, which takes none for now, so both queues are long.
    let far = Ok(Pos::new(EAST.x0, 0));
    for _ in 0..3 {
        answer = births(&mut west, &answer.unborn, far);
    }
    ask(store, 1, login("ann", 1));
    let unborn = births(&mut west, &answer.unborn, far).unborn;
    assert_eq!((&unborn[0].key, unborn.len()), (&key("ann"), MAX_UNBORN));
    births(&mut west, &unborn, far);
    let arrivals = east.step(vec![]).arrivals;
    assert_eq!((arrivals[0].id, arrivals.len()), (key("ann").id(), MAX_ARRIVALS));

    let mut arrived = arrivals.len();
    answer = west.step(vec![]);
    for _ in 0..10 {
        answer = births(&mut west, &answer.unborn, far);
        arrived += east.step(vec![]).arrivals.len();
    }
    assert_eq!(arrived, gifts as usize + 1, "no cursor has passed a key");
}

fn a_release_is_bounded_and_the_floor_waits_for_it(store: &dyn Store) {
    let mut zones = start(store, [WHOLE]);
    let mut append = zones[0].draft(5, 5);
    for committed in &mut append.committed[..3] {
        committed.outputs = (0..2_100).map(|n| post(1, n, "ann", n)).collect();
    }
    append.checkpoints.push(checkpoint(5, true, &[], &[]));
    let (mut turn, mut marks) = (send_together(&mut zones, vec![append])[0].turn, Vec::new());
    ask(store, 1, login("bob", 1));
    assert_eq!(store.overview().unwrap().released, 0, "neither an append nor a login releases");
    while let Some(this) = turn {
        turn = store.release(this, NOW).unwrap();
        marks.push(store.overview().map(|it| (it.released, it.floor)).unwrap());
    }
    assert_eq!(marks, [(1, 1), (2, 1), (5, 5)]);
    assert_eq!(store.unread_letters(usize::MAX).unwrap(), 6_301);
}

fn a_deep_mailbox_is_read_on_from_the_zones_mark_with_its_login_ahead(store: &dyn Store) {
    let ([mut zone], bank) = (start(store, [WHOLE]), key("bank").id());
    zone.append(1, 0);
    zone.step(vec![teleport("bank", Pos::default())]);
    let flood = (0..MAILBOX_CAPACITY as u32).map(|n| post(1, n, "bank", n));
    assert_eq!(zone.step(flood.collect()).full_mailboxes, [bank]);
    ask(store, 1, login("bank", 1));

    let seqs = |mail: &[Mail]| mail.iter().map(|mail| mail.seq).collect::<Vec<_>>();
    let expected =
        |after: u64, count| Vec::from_iter((after + 1..).take(count).chain([MAILBOX_CAPACITY + 1]));
    let mail = zone.step(vec![]).mail.remove(0).1;
    assert_eq!(seqs(&mail), expected(0, LETTERS_PER_TICK));
    assert!(matches!(mail[LETTERS_PER_TICK].letter, Letter::Joined { .. }));
    let append = Append { mail_read: vec![(bank, 1_000)], ..zone.draft_step(vec![]) };
    assert_eq!(seqs(&zone.send(append, NOW).mail[0].1), expected(1_000, MAX_LETTERS));

    let kind = OutputKind::Read { key: key("bank"), through: 2 };
    assert_eq!(zone.step(vec![Output { from: bank, n: 0, kind }]).full_mailboxes, []);
}

fn large_letters_bound_an_answer_by_their_bytes(store: &dyn Store) {
    let [mut zone] = start(store, [WHOLE]);
    let noise: Vec<_> = (0..6_000).map(|n| gamegrid_world::digest::words(&[n])).collect();
    let msg = Stored::encode(1, &noise).unwrap();
    let kind = OutputKind::Post { to: key("bank"), from: None, msg: msg.clone(), at_unix_ms: None };
    zone.append(1, 0);
    zone.step(vec![teleport("bank", Pos::default())]);
    let letters = (0..100).map(|n| Output { from: id(1), n, kind: kind.clone() });
    let bytes = zone.step(letters.collect()).mail[0].1.len() * msg.bytes().len();
    assert!((3 << 20..=4 << 20).contains(&bytes), "{bytes}");
}

fn zones_that_share_a_transaction_take_a_key_once_and_fail_alone(store: &dyn Store) {
    let [mut old, mut east] = start(store, [WEST, EAST]);
    order(store, Order::Propose(proposal(store, 9, &[1], &[WEST])));
    let mut new = Puppet::restore(store, 3, 1);
    new.vote(Vote::Promise { change: 2 });
    old.vote(Vote::Promise { change: 2 });
    east.append(1, 1);
    old.append(1, 0);
    old.step(vec![teleport("ann", Pos::default())]);

    assign(store, 2, 1);
    let appends = [old.draft_step(vec![]), east.draft_step(vec![]), new.draft(9, 8)];
    for _ in 0..2 {
        let results = store.append_each(&appends.each_ref(), NOW).into_iter();
        let arrivals: Vec<_> = results.map(|it| Ok(it?.answer.arrivals.len())).collect();
        assert_eq!(arrivals, [Ok(1), Err(Error::Fenced), Ok(0)], "also when they are repeated");
    }
}
