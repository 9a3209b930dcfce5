//! What PostgreSQL is asked for, in round trips, connections and pages.

use std::{sync::Arc, thread, time::Duration};

use gamegrid_contract::append::{Answer, Append};
use gamegrid_servers::{Postgres, Relay};
use gamegrid_store::{Appender, Mode, Store, open};
use gamegrid_world::{
    Pos, Rect,
    output::{Output, OutputKind},
};

use crate::{
    addresses::moved,
    backends::patiently,
    game::key,
    keys::{post, teleport},
    puppet::*,
};

const PATIENT: &str = "?statement_timeout=60000&connect_timeout=60";

fn strips<const N: usize>() -> [Rect; N] {
    let x = |index: usize| WHOLE.x1 / N as i32 * index as i32;
    std::array::from_fn(|index| Rect { x0: x(index), x1: x(index + 1), ..WHOLE })
}

/// Each key that arrives reads its mail, teleports to where it is, and gets another letter.
fn hops(answer: &Answer) -> Vec<Output> {
    let mut outputs = Vec::new();
    for arrival in answer.arrivals.iter().cloned() {
        let (from, mut keyed) = (arrival.id, arrival.keyed.unwrap());
        keyed.mail_seq += arrival.mail.len() as u64;
        let kinds = [
            OutputKind::Read { key: keyed.key.clone(), through: keyed.mail_seq },
            post(0, 0, keyed.key.as_str(), 0).kind,
            OutputKind::Parked { keyed, pos: arrival.pos, state: arrival.state, teleport: true },
        ];
        outputs.extend((0..).zip(kinds).map(|(n, kind)| Output { from, n, kind }));
    }
    outputs
}

/// Gives each zone a key that hops.
fn populate(zones: &mut [Puppet<'_>]) -> Vec<Answer> {
    let width = WHOLE.x1 / zones.len() as i32;
    for (index, zone) in (0..).zip(&mut *zones) {
        zone.append(1, 0);
        zone.step(vec![teleport(&format!("hopper {index}"), Pos::new(index * width, 0))]);
    }
    vec![Answer::default(); zones.len()]
}

/// Returns what `count` rose by during the appends, and how many keys arrived.
fn tick(
    zones: &mut [Puppet<'_>],
    answers: &mut Vec<Answer>,
    count: impl Fn() -> u64,
) -> (u64, usize) {
    let appends = zones.iter().zip(&*answers).map(|(zone, answer)| zone.draft_step(hops(answer)));
    let (appends, before) = (appends.collect(), count());
    let results = send_together(zones, appends);
    let cost = count() - before;
    zones[0].store.release(results[0].turn.unwrap(), NOW).unwrap();
    *answers = results.into_iter().map(|it| it.answer).collect();
    (cost, answers.iter().map(|answer| answer.arrivals.len()).sum())
}

#[test]
fn appends_with_arrivals_and_mail_take_two_round_trips() {
    fn round_trips<const ZONES: usize>(server: &Postgres, database: &str) -> Option<u64> {
        server.sql(&format!("CREATE DATABASE postgres{database}"));
        let relay = Relay::start(server.port(), Duration::from_millis(2));
        let store =
            open(&format!("{}{database}{PATIENT}", relay.url(server)), Mode::Shared).unwrap();
        let mut zones = start(&*store, strips::<ZONES>());
        let mut answers = populate(&mut zones);
        let mut costs = Vec::new();
        for _ in 0..8 {
            let (cost, arrivals) = tick(&mut zones, &mut answers, || relay.round_trips());
            let has_letters =
                answers.iter().flat_map(|it| &it.arrivals).all(|it| !it.mail.is_empty());
            costs.extend((arrivals == ZONES && has_letters).then_some(cost));
        }
        // The keys stay, and get a letter each.
        for _ in 0..2 {
            tick(&mut zones, &mut vec![Answer::default(); ZONES], || 0);
        }
        for index in 0..ZONES {
            store.send(&key(&format!("hopper {index}")), "hello", NOW).unwrap();
        }
        let with_mail = (0..4).map(|_| {
            answers = vec![Answer::default(); ZONES];
            let (cost, _) = tick(&mut zones, &mut answers, || relay.round_trips());
            assert!(answers.iter().all(|it| it.mail.iter().any(|(_, mail)| !mail.is_empty())));
            cost
        });
        // The first of each kind also prepares its statements.
        Some(with_mail.min()?.max(costs.into_iter().min()?))
    }
    let server = Postgres::start();
    assert_eq!([round_trips::<1>(&server, "1"), round_trips::<4>(&server, "4")], [Some(2); 2]);
}

#[test]
fn appends_that_move_addresses_take_two_round_trips() {
    let server = Postgres::start();
    let relay = Relay::start(server.port(), Duration::from_millis(2));
    let store = open(&(relay.url(&server) + PATIENT), Mode::Shared).unwrap();
    let mut zones = start(&*store, strips::<4>());
    populate(&mut zones);
    zones.iter_mut().for_each(|zone| drop(zone.step(vec![])));
    let costs = (1..5).map(|y| {
        let step = |(index, zone): (i32, &Puppet<'_>)| {
            zone.draft_step(vec![moved(&format!("hopper {index}"), Pos::new(index * 8_192, y))])
        };
        let (appends, before) = ((0..).zip(&zones).map(step).collect(), relay.round_trips());
        assert!(send_together(&mut zones, appends).iter().all(|it| it.moved == 1));
        relay.round_trips() - before
    });
    assert_eq!(costs.min(), Some(2));
}

#[test]
fn the_zones_of_a_node_share_four_connections_and_are_released() {
    let server = Postgres::start();
    let relay = Relay::start(server.port(), Duration::from_millis(2));
    let store = open(&(relay.url(&server) + PATIENT), Mode::Shared).unwrap();
    let appender = Appender::new(store.clone(), || NOW).unwrap();
    let run = |mut zone: Puppet<'_>| {
        let send = |zone: &mut Puppet<'_>, append: Append| {
            let answer = patiently(|| appender.append(&Arc::new(append.clone()))).unwrap();
            zone.accept(append);
            zone.cursors = answer.cursors;
            answer.released
        };
        let (first, from) = (zone.draft(1, 0), zone.last.zone.0 as u8);
        send(&mut zone, first);
        for n in 0..10 {
            let append = zone.draft_step(vec![post(from, 0, "ann", n)]);
            send(&mut zone, append);
        }
        (0..10_000).any(|_| {
            let idle = zone.draft(11, 10);
            send(&mut zone, idle) == 10
        })
    };
    thread::scope(|scope| {
        let zones = start(&*store, strips::<32>()).map(|zone| scope.spawn(|| run(zone)));
        assert!(zones.into_iter().all(|zone| zone.join().unwrap()));
    });
    assert_eq!(store.key(&key("ann")).unwrap().unwrap().unread, 320);
    assert!(relay.connections() <= 4, "{}", relay.connections());
}

#[test]
fn the_pages_that_a_tick_reads_stay_level_while_a_snapshot_is_held() {
    let server = Postgres::start();
    let reopen = || open(&(server.url() + PATIENT), Mode::Shared).unwrap();
    let (mut answers, mut lasts) = (Vec::new(), Vec::new());
    let mut pages_for = |ticks: u64| {
        let store: Arc<dyn Store> = reopen();
        let mut zones = Vec::from_iter(lasts.drain(..).map(|last| Puppet::resume(&*store, last)));
        if zones.is_empty() {
            zones.extend(start(&*store, strips::<8>()));
            answers = populate(&mut zones);
        }
        let arrivals: usize = (0..ticks).map(|_| tick(&mut zones, &mut answers, || 0).1).sum();
        assert!(arrivals as u64 >= 3 * ticks, "{arrivals}");
        lasts.extend(zones.into_iter().map(|zone| Append { cursors: zone.cursors, ..zone.last }));
        drop(store);
        server.await_no_clients();
        // Those of these two are few among all.
        let of = |table| {
            let pages = "SELECT heap_blks_read + heap_blks_hit FROM pg_statio_user_tables";
            server.sql(&format!("{pages} WHERE relname = 'gamegrid_{table}'")).parse().unwrap()
        };
        [server.pages_read(), of("states"), of("world")]
    };
    let _snapshot = server.hold_snapshot();
    let [a, b, _] = [100, 20, 300].map(&mut pages_for);
    // As autovacuum does within a minute. The plans may change with it.
    server.sql("ANALYZE");
    let [c, d] = [10, 20].map(&mut pages_for);
    for (early, late) in [0, 1, 2].map(|index| (b[index] - a[index], d[index] - c[index])) {
        // An index may have grown by a level.
        assert!(late < early * 3 / 2, "{early} pages, and then {late}");
    }
}
