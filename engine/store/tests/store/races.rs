//! Many threads on one store.

use std::{
    collections::BTreeMap,
    sync::{
        Barrier, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    thread,
};

use gamegrid_contract::{append::Append, layout::MemberId};
use gamegrid_store::{Error, Store};
use gamegrid_world::{
    Pos, Rect,
    entity::Keyed,
    journal::TickJournal,
    output::{Output, OutputKind},
};

use crate::{backends::patiently, game::key, puppet::*, solo::login};

contract!(
    a_zombie_writes_nothing_after_its_successor_has_restored,
    keys_that_teleport_between_busy_zones_are_never_doubled_or_lost,
);

fn a_zombie_writes_nothing_after_its_successor_has_restored(store: &dyn Store) {
    start(store, [WHOLE]);
    let sealed = AtomicU64::new(0);
    for incarnation in 1..=12 {
        let zombie = Puppet::restore(store, 1, incarnation);
        let goal = zombie.last.sealed + 3;
        // Two threads send the same appends, as a retry does beside its original.
        let run = |mut zone: Puppet<'_>| loop {
            let tick = zone.last.sealed + 1;
            let journal = vec![(tick, TickJournal { skipped: true, ..TickJournal::default() })];
            let append = Append { journal, ..zone.draft(tick, 0) };
            match patiently(|| store.append(&append, NOW)) {
                Ok(_) => zone.accept(append),
                Err(error) => break assert_eq!(error, Error::Fenced),
            }
            sealed.fetch_max(tick, Ordering::Relaxed);
        };
        let restore = thread::scope(|scope| {
            let threads = [(); 2].map(|()| scope.spawn(|| run(zombie.clone())));
            while sealed.load(Ordering::Relaxed) < goal && !threads[0].is_finished() {
                thread::yield_now();
            }
            assign(store, 1, incarnation);
            store.restore(zombie.last.zone, incarnation + 1).unwrap()
        });
        assert!(restore.sealed >= sealed.load(Ordering::Relaxed).max(goal));
        assert_eq!(restore.journal.len() as u64, restore.sealed);
        assert_eq!(store.restore(zombie.last.zone, incarnation + 1).unwrap(), restore);
    }
}

const KEYS: u32 = 24;
const TICKS: u64 = 60;

fn keys_that_teleport_between_busy_zones_are_never_doubled_or_lost(store: &dyn Store) {
    let strip = |index: i32| Rect { x0: index * 8_192, x1: (index + 1) * 8_192, ..WHOLE };
    let zones = start(store, [0, 1, 2, 3].map(strip));
    let name = |number: u32| format!("key {}", number % KEYS);
    // The state is the key's number plus `KEYS` for each hop.
    let hop = |keyed: Keyed, state: u32| {
        let (from, pos) = (keyed.key.id(), Pos::new((state / 7 % 4 * 8_192) as i32, 0));
        let to = key(&name(state + 5));
        let post = OutputKind::Post { to, from: None, msg: stored(0), at_unix_ms: None };
        let parked = OutputKind::Parked { keyed, pos, state: stored(state), teleport: true };
        [Output { from, n: 0, kind: parked }, Output { from, n: 1, kind: post }]
    };
    let arrivals = Mutex::new(BTreeMap::<_, Vec<u32>>::new());
    let each_tick = Barrier::new(zones.len() + 1);
    let failures = Mutex::new(Vec::new());
    thread::scope(|scope| {
        for (index, mut zone) in zones.into_iter().enumerate() {
            let (arrivals, each_tick, failures) = (&arrivals, &each_tick, &failures);
            scope.spawn(move || {
                zone.append(1, 0);
                let first = (0..KEYS).filter(|_| index == 0);
                let mut outputs: Vec<_> =
                    first.flat_map(|n| hop(Keyed::new(key(&name(n))), n)).collect();
                for tick in 1..=TICKS {
                    each_tick.wait();
                    let mut append = zone.draft(tick + 1, tick);
                    append.committed[0].outputs = std::mem::take(&mut outputs);
                    let answer = patiently(|| store.append(&append, NOW));
                    let answer = answer.map_err(|error| failures.lock().unwrap().push(error));
                    zone.accept(append);
                    for arrival in answer.unwrap_or_default().arrivals {
                        let state: u32 = arrival.state.decode().unwrap();
                        arrivals.lock().unwrap().entry(arrival.id).or_default().push(state / KEYS);
                        if tick < TICKS / 2 {
                            outputs.extend(hop(arrival.keyed.unwrap(), state + KEYS));
                        }
                    }
                }
            });
        }
        for tick in 1..=TICKS {
            each_tick.wait();
            let logins: Vec<_> = (0..KEYS).rev().map(|n| login(&name(n), tick as u8)).collect();
            if tick < TICKS / 2 {
                let done =
                    patiently(|| store.logins(MemberId(1), &logins, NOW).and(store.prune(0)));
                failures.lock().unwrap().extend(done.err());
            }
        }
    });
    assert_eq!(failures.into_inner().unwrap(), []);
    let arrivals = arrivals.into_inner().unwrap();
    assert_eq!((arrivals.len(), store.replayable().unwrap().live.len()), (24, 24));
    assert!(arrivals.values().any(|hops| hops.len() > 1));
    for hops in arrivals.values() {
        assert!(hops.iter().copied().eq(0..hops.len() as u32), "{hops:?}");
    }
}
