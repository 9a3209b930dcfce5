//! The moves of live keys, which appends make side by side.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
};

use gamegrid_contract::login::LoginAnswer;
use gamegrid_store::{Appended, MemoryStore, Store, past::Restoration};
use gamegrid_world::{
    Angle, Attachment, Offset, Pos, Rect, Tick,
    output::{Output, OutputKind},
    spatial::Transform,
};

use crate::{
    backends::patiently,
    game::{build, key, model},
    keys::{post, teleport},
    puppet::*,
    solo::{Solo, ask, login},
};

contract!(
    the_answer_to_a_login_has_the_address_at_which_the_entity_will_be,
    the_later_move_wins_whichever_zone_writes_first,
    a_key_with_mail_moves_at_release_and_the_next_zone_finds_its_mail,
    moves_beyond_the_limit_of_an_append_are_left_to_release,
    a_restored_world_takes_moves_at_ticks_that_the_original_had_passed,
    zones_that_move_and_mail_the_same_keys_at_once_keep_the_order_of_each,
);

pub fn moved(name: &str, pos: Pos) -> Output {
    Output { from: key(name).id(), n: 0, kind: OutputKind::Moved { key: key(name), pos } }
}

fn address(store: &dyn Store, name: &str) -> Pos {
    store.key(&key(name)).unwrap().unwrap().pos
}

/// Leaves the keys live in the first zone, and all zones with tick 2 written.
fn admit(zones: &mut [Puppet<'_>], names: &[String]) {
    zones.iter_mut().for_each(|zone| drop(zone.append(1, 0)));
    zones[1..].iter_mut().for_each(|zone| drop(zone.append(3, 2)));
    let teleports = names.iter().map(|name| teleport(name, Pos::new(1, 1)));
    zones[0].step(teleports.collect());
    assert_eq!(zones[0].step(vec![]).arrivals.len(), names.len());
}

/// Commits the zone's next tick, and releases nothing.
fn write(zone: &mut Puppet<'_>, outputs: Vec<Output>) -> Appended {
    let append = zone.draft_step(outputs);
    let appended = patiently(|| zone.store.append_each(&[&append], NOW).remove(0)).unwrap();
    zone.accept(append);
    zone.cursors = appended.answer.cursors;
    appended
}

fn the_answer_to_a_login_has_the_address_at_which_the_entity_will_be(store: &dyn Store) {
    let mut zones = start(store, [WHOLE]);
    admit(&mut zones, &["ann".into()]);
    let (mut aboard, here) = (teleport("sailor", Pos::new(5, 5)), Pos::new(9, 9));
    let OutputKind::Parked { keyed, teleport: is_teleport, .. } = &mut aboard.kind else {
        panic!()
    };
    let attachment = Some(Attachment::new(id(1), Offset::default(), Angle::default()));
    keyed.transform = Some(Box::new(Transform { attachment, ..Transform::default() }));
    *is_teleport = false;
    zones[0].step(vec![moved("ann", here), aboard]);
    assert_eq!(address(store, "sailor").x, 5);
    for (name, address) in [("ann", Some(here)), ("sailor", None), ("new", None)] {
        let held = LoginAnswer::Held { login: 1, connection: 1, address };
        let first_and_repeat = [(); 2].map(|()| ask(store, 1, login(name, 1)));
        assert_eq!(first_and_repeat, [held.clone(), held]);
    }
}

fn the_later_move_wins_whichever_zone_writes_first(store: &dyn Store) {
    let mut zones = start(store, [WEST, EAST]);
    admit(&mut zones, &["ann".into()]);
    let [west, east] = &mut zones;
    write(east, vec![]);
    assert_eq!(write(east, vec![moved("ann", Pos::new(17_000, 4))]).moved, 1);
    assert_eq!((address(store, "ann").y, store.overview().unwrap().released), (4, 2));
    assert_eq!(write(west, vec![moved("ann", Pos::new(16_000, 3))]).moved, 0);

    // One that is left to release does not undo a later one either.
    store.send(&key("ann"), "hello", NOW).unwrap();
    assert_eq!(write(east, vec![moved("ann", Pos::new(17_000, 5))]).moved, 0);
    let read = OutputKind::Read { key: key("ann"), through: 1 };
    assert_eq!(west.step(vec![Output { from: key("ann").id(), n: 0, kind: read }]).released, 4);
    assert_eq!(write(east, vec![moved("ann", Pos::new(17_000, 6))]).moved, 1);
    assert_eq!((west.append(7, 6).released, address(store, "ann").y), (6, 6));
}

fn a_key_with_mail_moves_at_release_and_the_next_zone_finds_its_mail(store: &dyn Store) {
    let mut zones = start(store, [WEST, EAST]);
    admit(&mut zones, &["ann".into()]);
    let [west, east] = &mut zones;
    store.send(&key("ann"), "hello", NOW).unwrap();
    assert_eq!(east.step(vec![]).mail, [], "its cursor passes the key's stamp");
    let appended = write(west, vec![moved("ann", Pos::new(30_000, 0))]);
    assert_eq!((appended.moved, address(store, "ann")), (0, Pos::new(1, 1)));
    store.release(appended.turn.unwrap(), NOW).unwrap();
    assert_eq!((address(store, "ann").x, east.step(vec![]).mail.len()), (30_000, 1));
}

fn moves_beyond_the_limit_of_an_append_are_left_to_release(store: &dyn Store) {
    let mut zones = start(store, [WHOLE]);
    admit(&mut zones, &["ann".into(), "bob".into()]);
    let mut outputs = vec![moved("ann", Pos::new(9, 9)); 1_024];
    outputs.push(moved("bob", Pos::new(8, 8)));
    let appended = write(&mut zones[0], outputs);
    assert_eq!([address(store, "ann").x, address(store, "bob").x], [9, 1]);
    store.release(appended.turn.unwrap(), NOW).unwrap();
    assert_eq!(address(store, "bob").x, 8);
}

fn a_restored_world_takes_moves_at_ticks_that_the_original_had_passed(store: &dyn Store) {
    let mut world = Solo::start(store);
    world.tell("ann", "earn");
    let tick = world.reference.tick() - 1;
    world.run(20);
    world.zone.step(vec![moved("ann", Pos::new(9, 9))]);
    assert_eq!(address(store, "ann"), Pos::new(9, 9));

    let target = MemoryStore::new();
    let restoration = Restoration::prepare(store, &model(), &build(), tick).unwrap();
    restoration.write(&target, NOW, &mut |_| {}).unwrap();
    assert_eq!(address(&target, "ann"), Pos::new(100, 100));
    let [mut zone] = start(&target, [WHOLE]);
    zone.step(vec![]);
    zone.step(vec![]);
    zone.step(vec![moved("ann", Pos::new(7, 7))]);
    assert!(zone.last.progress < world.zone.last.progress);
    assert_eq!(address(&target, "ann"), Pos::new(7, 7));
}

const KEYS: u64 = 32;
const TICKS: Tick = 60;

/// Each key is in another zone in each tick, and gets mail that it reads in the same tick.
fn zones_that_move_and_mail_the_same_keys_at_once_keep_the_order_of_each(store: &dyn Store) {
    let strip = |index: i32| Rect { x0: index * 8_192, x1: (index + 1) * 8_192, ..WHOLE };
    let mut zones = start(store, [0, 1, 2, 3].map(strip));
    let names: Vec<_> = (0..KEYS).map(|number| format!("key {number}")).collect();
    admit(&mut zones, &names);
    // The first key never reads, so its moves are always left to release.
    store.send(&key(&names[0]), "hello", NOW).unwrap();
    let pos = |number: u64, tick: Tick| Pos::new(((number + tick) % 4 * 8_192) as i32, tick as i32);
    let outputs = |zone: u64, tick: Tick| {
        let mut outputs = Vec::new();
        for (number, name) in (0..).zip(&names).filter(|(number, _)| (number + tick) % 4 == zone) {
            outputs.push(moved(name, pos(number, tick)));
            if number % 2 == 1 {
                let (from, through) = (key(name).id(), tick - 2);
                outputs.push(Output { from, n: 1, ..post(0, 0, name, tick as u32) });
                let read = OutputKind::Read { key: key(name), through };
                outputs.push(Output { from, n: 2, kind: read });
            }
        }
        outputs
    };
    let early = AtomicUsize::new(0);
    let run = |index: u64, zone: &mut Puppet<'_>| {
        let mut seen = Vec::new();
        for tick in 3..=TICKS {
            let appended = write(zone, outputs(index, tick));
            early.fetch_add(appended.moved, Relaxed);
            patiently(|| store.release(appended.turn.unwrap(), NOW)).unwrap();
            let released = store.overview().unwrap().released;
            seen.push((released, address(store, &names[index as usize]).y as Tick));
        }
        seen
    };
    let results = thread::scope(|scope| {
        let threads: Vec<_> = (0..)
            .zip(&mut zones)
            .map(|(index, zone)| scope.spawn(move || run(index, zone)))
            .collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect::<Vec<_>>()
    });

    assert_eq!(zones[0].append(TICKS + 1, TICKS).released, TICKS);
    for seen in &results {
        assert!(seen.is_sorted_by_key(|(_, address)| *address), "one went back: {seen:?}");
        assert!(seen.iter().all(|&(released, at)| released < 3 || at >= released), "{seen:?}");
    }
    for (number, name) in (0..).zip(&names) {
        let info = store.key(&key(name)).unwrap().unwrap();
        assert_eq!((info.pos, info.unread), (pos(number, TICKS), u64::from(number == 0)), "{name}");
    }
    let (early, all) = (early.into_inner() as u64, KEYS * (TICKS - 2));
    assert!(early > 0 && early < all, "appends made {early} of {all} moves");
}
