//! Fencing, layout changes, the floor and restores.

use gamegrid_contract::{
    append::Append,
    control::{Order, Relocation},
    layout::{Decision, Vote, ZoneGeometry, ZoneId},
};
use gamegrid_store::{Error, MemoryStore, Store};
use gamegrid_world::{
    Pos, Rect,
    entity::{MessageHead, MessageRecord, Snapshot},
    journal::TickJournal,
};

use crate::{game::build, puppet::*};

contract!(
    a_new_world_is_empty_at_tick_one,
    an_earlier_leader_is_fenced,
    an_assignment_fences_the_old_incarnation_once,
    an_append_that_breaks_the_contract_writes_nothing,
    the_last_promise_commits_a_change,
    an_abort_deletes_the_created_zones,
    a_promise_after_sealing_the_tick_aborts,
    a_change_that_the_floor_has_passed_starts_no_zone,
    the_floor_waits_for_every_zone,
    a_restore_has_the_near_world_and_the_journal_from_the_floor,
    a_retired_zone_counts_until_it_has_written_its_last_tick,
    a_stopped_world_starts_again_at_the_floor,
    a_relocated_entity_starts_in_its_new_zone_and_gets_its_messages,
    changes_are_kept_until_every_zone_knows_them,
);

const PROMISE: Vote = Vote::Promise { change: 2 };

fn places(snapshot: &Snapshot) -> Vec<(u8, i32)> {
    snapshot.entities.iter().map(|entity| (entity.id.to_bytes()[0], entity.pos.x)).collect()
}

fn a_new_world_is_empty_at_tick_one(store: &dyn Store) {
    let overview = store.overview().unwrap();
    assert_eq!((overview.floor, overview.released, overview.build), (1, 0, None));
    assert!(overview.zones.is_empty() && overview.tree.is_empty());
    start(store, [WHOLE]);
    let restore = store.restore(ZoneId(1), 1).unwrap();
    assert_eq!(
        (restore.floor, restore.sealed, restore.written, restore.known_change),
        (1, 0, 0, 1)
    );
    assert_eq!((restore.snapshot, restore.layout), (Snapshot::default(), vec![restore.span]));
    assert_eq!(store.overview().unwrap().build, Some(build()));
}

fn an_earlier_leader_is_fenced(store: &dyn Store) {
    let (old, new) = (store.lead().unwrap(), store.lead().unwrap());
    let start = Order::Start {
        proposal: proposal(store, 1, &[], &[WHOLE]),
        build: build(),
        relocations: Vec::new(),
    };
    assert_eq!(store.order(old, &start, NOW), Err(Error::Fenced));
    assert!(store.overview().unwrap().zones.is_empty());
    store.order(new, &start, NOW).unwrap();
    let started = store.overview().unwrap();
    store.order(new, &start, NOW).unwrap();
    assert_eq!((started.zones.len(), store.overview().unwrap()), (1, started.clone()));
}

fn an_assignment_fences_the_old_incarnation_once(store: &dyn Store) {
    let [mut old] = start(store, [WHOLE]);
    old.append(5, 3);
    assign(store, 1, 1);
    assign(store, 1, 1);
    assert_eq!(store.append(&old.draft(6, 4), NOW), Err(Error::Fenced));
    assert_eq!(store.append(&old.last, NOW), Err(Error::Fenced));
    for (zone, incarnation) in [(1, 1), (1, 3), (2, 1)] {
        assert_eq!(store.restore(ZoneId(zone), incarnation), Err(Error::Fenced));
    }
    let mut new = Puppet::restore(store, 1, 2);
    assert_eq!((new.last.sealed, new.append(5, 1).released, new.append(5, 4).released), (5, 3, 4));
}

fn an_append_that_breaks_the_contract_writes_nothing(store: &dyn Store) {
    let [mut zone] = start(store, [WHOLE]);
    zone.append(5, 3);
    let before = store.overview().unwrap();
    let skipped = TickJournal { skipped: true, ..TickJournal::default() };
    for append in [
        zone.draft(4, 4),
        zone.draft(6, 7),
        Append { committed: Vec::new(), ..zone.draft(6, 4) },
        Append { journal: vec![(5, skipped)], ..zone.draft(6, 4) },
        Append { checkpoints: vec![checkpoint(6, true, &[], &[])], ..zone.draft(6, 4) },
    ] {
        assert!(matches!(store.append(&append, NOW), Err(Error::Invalid(_))), "{append:?}");
    }
    let after_a_gap = store.append(&Append { seq: 3, ..zone.draft(6, 4) }, NOW);
    assert!(matches!(after_a_gap, Err(Error::Unavailable(why)) if why.contains("gone back")));
    assert_eq!(store.overview().unwrap(), before);
}

fn the_last_promise_commits_a_change(store: &dyn Store) {
    let [mut west, mut east] = start(store, [WEST, EAST]);
    let mut change = proposal(store, 10, &[1], &[WEST]);
    change.splits = 1;
    order(store, Order::Propose(change));
    order(store, Order::Propose(proposal(store, 12, &[2], &[EAST])));
    let restore = store.restore(ZoneId(3), 1).unwrap();
    assert_eq!((restore.known_change, restore.layout.len(), restore.sealed), (1, 2, 9));
    assert_eq!(restore.open_change.unwrap().id, 2);

    assert_eq!(east.vote(Vote::Abort { change: 2 }).changes[0].decision, None, "not a participant");
    assert_eq!(west.vote(PROMISE).changes[0].decision, None);
    assert_eq!(west.vote(PROMISE).changes[0].decision, None);
    assert_eq!(store.overview().unwrap().tree, "tree 1");
    let commit = Some(Decision::Commit);
    assert_eq!(Puppet::restore(store, 3, 1).vote(PROMISE).changes[0].decision, commit);
    order(store, Order::Abort { change: 2 });
    assert_eq!(west.vote(Vote::Abort { change: 2 }).changes[0].decision, commit);

    let overview = store.overview().unwrap();
    let ends: Vec<_> = overview.zones.iter().map(|zone| zone.placement.span.until).collect();
    assert_eq!((ends, overview.splits), (vec![Some(10), None, None], 1));
    assert_eq!(overview.tree, "tree 2");
}

fn an_abort_deletes_the_created_zones(store: &dyn Store) {
    let [mut zone] = start(store, [WHOLE]);
    order(store, Order::Propose(proposal(store, 3, &[1], &[WEST, EAST])));
    assert_eq!(zone.append(9, 8).released, 8, "an undecided zone holds nothing up");
    let mut created = Puppet::restore(store, 2, 1);
    assert_eq!(created.vote(Vote::Abort { change: 2 }).changes[0].decision, Some(Decision::Abort));
    assert_eq!(store.append(&created.draft(2, 2), NOW), Err(Error::Fenced));
    assert_eq!(store.restore(ZoneId(3), 1), Err(Error::Fenced));
    let overview = store.overview().unwrap();
    assert_eq!((overview.zones.len(), overview.next_zone, overview.splits), (1, ZoneId(4), 0));
}

fn a_promise_after_sealing_the_tick_aborts(store: &dyn Store) {
    let [mut zone] = start(store, [WHOLE]);
    zone.append(5, 0);
    order(store, Order::Propose(proposal(store, 5, &[1], &[])));
    assert_eq!(zone.vote(PROMISE).changes[0].decision, Some(Decision::Abort));
}

fn a_change_that_the_floor_has_passed_starts_no_zone(store: &dyn Store) {
    let [mut zone] = start(store, [WHOLE]);
    order(store, Order::Propose(proposal(store, 8, &[1], &[WEST, EAST])));
    assert!(store.restore(ZoneId(2), 1).is_ok());
    zone.checkpoint(checkpoint(10, true, &[], &[]));
    let answer = zone.append(12, 11);
    assert_eq!((answer.floor, answer.changes[0].decision), (10, None));
    assert_eq!(store.restore(ZoneId(3), 1), Err(Error::Fenced));
    assert_eq!(zone.vote(PROMISE).changes[0].decision, Some(Decision::Abort));
}

fn the_floor_waits_for_every_zone(store: &dyn Store) {
    let [mut west, mut east] = start(store, [WEST, EAST]);
    west.checkpoint(checkpoint(5, true, &[], &[]));
    assert_eq!(west.append(7, 7).floor, 1);
    assert_eq!(east.checkpoint(checkpoint(5, true, &[], &[])).floor, 1);
    assign(store, 1, 1);
    let answer = east.append(6, 6);
    assert_eq!((answer.floor, answer.released), (1, 6), "the west must restore from tick 1");
    let mut west = Puppet::restore(store, 1, 2);
    assert_eq!(west.checkpoint(checkpoint(5, true, &[], &[])).floor, 1);
    assert_eq!(west.append(7, 5).floor, 5);
}

fn a_restore_has_the_near_world_and_the_journal_from_the_floor(store: &dyn Store) {
    let [mut west, mut east] = start(store, [WEST, EAST]);
    west.checkpoint(checkpoint(5, true, &[(1, 10), (2, 20), (3, 30)], &[]));
    west.checkpoint(checkpoint(10, false, &[(2, 16_400)], &[1]));
    east.checkpoint(checkpoint(5, true, &[(4, 20_000)], &[]));
    // A carrier as wide as `reach` can be read from two units further.
    east.checkpoint(checkpoint(10, true, &[(5, 17_385), (6, 17_386)], &[]));
    let skipped = |tick| (tick, TickJournal { skipped: true, ..TickJournal::default() });
    west.send(Append { journal: vec![skipped(10), skipped(12)], ..west.draft(13, 10) }, NOW);
    east.send(Append { journal: vec![skipped(11)], ..east.draft(13, 10) }, NOW);

    assign(store, 1, 1);
    let restore = store.restore(ZoneId(1), 2).unwrap();
    assert_eq!((restore.floor, restore.sealed, restore.written), (10, 13, 10));
    assert_eq!(places(&restore.snapshot), [(2, 16_400), (3, 30), (5, 17_385)]);
    assert_eq!(restore.journal, [skipped(10), skipped(12)]);
    assert_eq!(places(&store.world_at(5).unwrap()), [(1, 10), (2, 20), (3, 30), (4, 20_000)]);
    assert!(matches!(store.world_at(6), Err(Error::Invalid(_))));
}

fn a_retired_zone_counts_until_it_has_written_its_last_tick(store: &dyn Store) {
    let [mut old] = start(store, [WHOLE]);
    order(store, Order::Propose(proposal(store, 4, &[1], &[WHOLE])));
    let mut new = Puppet::restore(store, 2, 1);
    old.vote(PROMISE);
    new.vote(PROMISE);
    old.append(3, 2);
    new.checkpoint(checkpoint(5, true, &[], &[]));
    let answer = new.append(6, 6);
    assert_eq!((answer.released, answer.floor), (2, 1));
    let answer = old.append(3, 3);
    assert_eq!((answer.released, answer.floor), (6, 5));
    assert_eq!(store.overview().unwrap().zones.len(), 1);
    assert_eq!(old.append(3, 3).floor, 5, "it can still learn that it has ended");
    assert_eq!(store.restore(ZoneId(1), 1), Err(Error::Fenced));
}

fn a_stopped_world_starts_again_at_the_floor(store: &dyn Store) {
    let [mut west, mut east] = start(store, [WEST, EAST]);
    order(store, Order::Propose(proposal(store, 8, &[1, 2], &[])));
    west.vote(PROMISE);
    east.vote(PROMISE);
    assert_eq!(west.checkpoint(checkpoint(8, true, &[(1, 10)], &[])).floor, 1);
    let answer = east.checkpoint(checkpoint(8, true, &[(2, 30_000)], &[]));
    assert_eq!((answer.floor, answer.released), (8, 7));
    assert!(store.overview().unwrap().zones.is_empty());
    store.prune(0).unwrap();

    let mut other = build();
    other.rules.name = "chess".into();
    let wrong = Order::Start {
        proposal: proposal(store, 8, &[], &[WHOLE]),
        build: other,
        relocations: Vec::new(),
    };
    assert!(store.order(1, &wrong, NOW).unwrap_err().to_string().contains("chess"));

    let mut smaller = build();
    smaller.rules.width = 1_024;
    start_build(store, [smaller.rules.extent()], smaller);
    let restore = store.restore(ZoneId(3), 1).unwrap();
    assert_eq!((restore.span.born, restore.sealed), (8, 7));
    assert_eq!(places(&restore.snapshot), [(1, 10), (2, 30_000)]);
}

fn a_relocated_entity_starts_in_its_new_zone_and_gets_its_messages(store: &dyn Store) {
    let [mut zone] = start(store, [WHOLE]);
    order(store, Order::Propose(proposal(store, 8, &[1], &[])));
    zone.vote(PROMISE);
    let head = MessageHead { to: id(2), at: Pos::new(30_000, 0), from: id(1), n: 0 };
    let mut last = checkpoint(8, true, &[(1, 29_900), (2, 30_000)], &[]);
    last.messages.push(MessageRecord { head, msg: stored(5), route: None });
    zone.checkpoint(last);

    let relocations = vec![Relocation { id: id(2), key: None, to: Pos::new(77, 0) }];
    let proposal = proposal(store, 8, &[], &[WEST, EAST]);
    order(store, Order::Start { proposal, build: build(), relocations });
    let [west, east] = [2, 3].map(|zone| store.restore(ZoneId(zone), 1).unwrap().snapshot);
    assert_eq!((places(&west), places(&east)), (vec![(2, 77)], vec![(1, 29_900)]));
    assert_eq!(west.messages.len(), 1);
}

fn changes_are_kept_until_every_zone_knows_them(store: &dyn Store) {
    let [mut zone] = start(store, [WHOLE]);
    for change in 2..=4 {
        order(store, Order::Propose(proposal(store, 3, &[1], &[])));
        order(store, Order::Abort { change });
    }
    zone.checkpoint(checkpoint(5, true, &[], &[]));
    zone.append(6, 6);
    store.prune(0).unwrap();
    let ids: Vec<_> = zone.append(7, 7).changes.iter().map(|change| change.id).collect();
    assert_eq!(ids, [2, 3, 4]);
    assert_eq!(store.overview().unwrap().tree, "tree 1");
}

#[test]
fn many_zones_take_turns_to_release_and_each_append_reads_few_rows() {
    let strip = |index| Rect { x0: index as i32 * 256, x1: (index as i32 + 1) * 256, ..WHOLE };
    let store = MemoryStore::new();
    let mut zones = start::<128>(&store, std::array::from_fn(strip));
    let before = store.rows_touched().read;
    let mut released = 0;
    for _ in 0..20 {
        released = zones.iter_mut().map(|zone| zone.step(Vec::new()).released).max().unwrap();
    }
    assert!(released >= 18, "{released}");
    let each = (store.rows_touched().read - before) / (20 * 128);
    assert!(each < 20, "{each}");
}
