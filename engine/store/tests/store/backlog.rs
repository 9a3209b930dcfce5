//! The publications that a gateway reads when it has missed feeds.

use std::ops::Range;

use gamegrid_contract::publication::{BacklogRequest, Published};
use gamegrid_store::Store;
use gamegrid_world::output::{Output, OutputKind};

use crate::puppet::{EAST, WEST, WHOLE, id, start};

contract!(
    the_backlog_holds_what_all_zones_published_in_released_ticks,
    a_large_backlog_comes_in_whole_ticks,
);

fn the_backlog_holds_what_all_zones_published_in_released_ticks(store: &dyn Store) {
    let [mut west, mut east] = start(store, [WEST, EAST]);
    west.step(vec![]);
    east.step(vec![]);
    (0..50).for_each(|_| _ = west.step(vec![publish(1, 1)]));
    (0..40).for_each(|_| _ = east.step(vec![publish(2, 1)]));
    assert_eq!(read(store, 0, 600), (1..33, 64));
    assert_eq!(read(store, 33, 600), (33..41, 16));
    assert_eq!(read(store, 45, 600), (41..41, 0));
    assert_eq!(read(store, 2, 5), (36..41, 10));
}

fn a_large_backlog_comes_in_whole_ticks(store: &dyn Store) {
    let [mut zone] = start(store, [WHOLE]);
    zone.step(vec![]);
    (0..4).for_each(|_| _ = zone.step((0..10).map(|from| publish(from, 60_000)).collect()));
    assert_eq!(read(store, 1, 600), (1..3, 20));
}

fn publish(from: u8, bytes: usize) -> Output {
    let kind = OutputKind::Publish { topic: "chat".into(), payload: vec![from; bytes].into() };
    Output { from: id(from), n: 0, kind }
}

/// The ticks of the answer, and how many publications it has.
fn read(store: &dyn Store, from: u64, max_age_ticks: u64) -> (Range<u64>, usize) {
    let Published { ticks, publications } =
        store.backlog(BacklogRequest { from, max_age_ticks }).unwrap().published;
    (ticks, publications.len())
}
