//! One key gets far more mail than it can read.

use gamegrid_sim::cluster::{Cluster, Habits};
use gamegrid_store::{MAILBOX_CAPACITY, OperatorStore};
use gamegrid_world::{Event, Pos};

use crate::script::{Script, cluster, key, name, notes};

const PER_TICK: u64 = 1_500;
const LETTERS: u64 = 28 * PER_TICK;
const READER: &str = "player:0";
/// The reader's notes.
const READ: usize = 0;
const FIRST_TICK: usize = 1;
const LAST_TICK: usize = 2;
const JOINS: usize = 3;
const READ_AT_JOIN: usize = 4;

/// `polite` posts a letter to the reader in every fourth tick, and notes any tick that it misses.
fn flood() -> Cluster<Script> {
    let cast = [READER, "flood", "polite"].map(|name| (name, Pos::new(9, 9)));
    let adjust = |_: &mut _, plan: &mut gamegrid_sim::plan::Plan| plan.is_store_remote = true;
    cluster(&cast, adjust, |me, events, cx| {
        me.resize(5, 0);
        if name(cx) == "flood" {
            let next = LETTERS.min(me[0] + PER_TICK);
            (me[0]..next).for_each(|n| cx.post(&key(READER), n));
            me[0] = next;
        } else if name(cx) == "polite" {
            me[1] += u64::from(me[0] != 0 && me[0] + 1 != cx.tick());
            me[0] = cx.tick();
            if cx.tick().is_multiple_of(4) && cx.tick() < 100 {
                cx.post(&key(READER), u64::MAX);
            }
        }
        for event in events {
            match event {
                Event::Mail { msg: u64::MAX, .. } => {}
                Event::Mail { msg, .. } => {
                    assert_eq!(*msg, me[READ], "each letter comes once, and in order");
                    me[if *msg == 0 { FIRST_TICK } else { LAST_TICK }] = cx.tick();
                    me[READ] += 1;
                }
                Event::Joined { .. } => (me[JOINS], me[READ_AT_JOIN]) = (me[JOINS] + 1, me[READ]),
                _ => {}
            }
        }
    })
}

fn unread(cluster: &Cluster<Script>) -> u64 {
    cluster.store.unread_letters(usize::MAX).unwrap()
}

/// Returns the most letters that waited.
fn drain(cluster: &mut Cluster<Script>) -> u64 {
    let mut most = 0;
    while unread(cluster) > 0 {
        most = most.max(unread(cluster));
        cluster.run_ticks(1).unwrap();
    }
    most
}

#[test]
fn a_full_mailbox_slows_its_flooder_alone_and_a_login_passes_its_letters() {
    let mut cluster = flood();
    cluster.run_until("a full mailbox", |it| unread(it) >= MAILBOX_CAPACITY).unwrap();
    cluster.add_client(Habits::STILL);
    let most = drain(&mut cluster);
    assert!(cluster.tally.of("steps skipped for a full mailbox") > 0);
    assert!(most <= MAILBOX_CAPACITY + 10 * PER_TICK, "{most} letters waited");

    let world = cluster.finish(|_| {}).unwrap();
    let (reader, missed_ticks) = (notes(&world, READER), notes(&world, "polite")[1]);
    assert_eq!((reader[READ], reader[JOINS], missed_ticks), (LETTERS, 1, 0));
    assert!(reader[READ_AT_JOIN] < MAILBOX_CAPACITY * 2 / 3, "{reader:?}");
    let per_second = 20 * LETTERS / (reader[LAST_TICK] - reader[FIRST_TICK]);
    assert!(per_second >= 5_000, "{per_second} letters a second");
}

#[test]
fn a_flood_loses_nothing_when_its_node_dies_while_the_flooder_is_slowed() {
    let mut cluster = flood();
    cluster.run_until("a skip", |it| it.tally.of("steps skipped for a full mailbox") > 2).unwrap();
    cluster.add_client(Habits::STILL);
    cluster.run_ticks(8).unwrap();
    cluster.kill(cluster.busy_nodes()[0]);
    drain(&mut cluster);
    assert!(cluster.tally.of("ticks replayed and compared") > 0);
    let world = cluster.finish(|_| {}).unwrap();
    assert_eq!((notes(&world, READER)[READ], notes(&world, READER)[JOINS]), (LETTERS, 1));
}
