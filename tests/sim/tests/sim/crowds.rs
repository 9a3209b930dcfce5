use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
};

use gamegrid_contract::append::MAX_CHAIN;
use gamegrid_sim::{cluster::Cluster, plan::MILLI, tally::Tally};
use gamegrid_world::Pos;

use crate::script::{BORDER, Notes, cluster, messages, node_at};

#[test]
fn a_zone_of_sleepers_is_restored_from_differences_alone() {
    const SLEEPERS: usize = 3_000;
    let mut cluster = cluster(
        &[("mother", Pos::new(BORDER, BORDER))],
        |_, plan| plan.zone.checkpoint_ticks = 2,
        |me, _, cx| {
            if cx.key().is_some() {
                for _ in 0..if me.is_empty() { SLEEPERS } else { 1 } {
                    cx.spawn(cx.pos(), Notes::new());
                }
                *me = vec![1];
            } else if !me.is_empty() {
                cx.despawn();
            } else if cx.random() % 20 == 0 {
                me.push(cx.tick());
                let wake = cx.tick() + cx.random() % 200;
                cx.sleep_until(wake);
            } else {
                cx.sleep();
            }
        },
    );
    cluster.step_micros = 0;
    cluster.run_ticks(40).unwrap();
    let counts = |tally: &Tally| (tally.of("full checkpoints"), tally.of("partial checkpoints"));
    let before = counts(&cluster.tally);
    cluster.run_ticks(100).unwrap();
    let after = counts(&cluster.tally);
    assert!(after.0 == before.0 && after.1 > before.1 + MAX_CHAIN as u64, "{before:?} {after:?}");

    cluster.kill(node_at(&cluster, 0, 0));
    cluster.run_ticks(20).unwrap();
    let world = cluster.finish(|_| {}).unwrap();
    assert!(cluster.tally.of("restores") >= 1, "{}", cluster.tally);
    assert!(world.entities().count() > SLEEPERS * 9 / 10);
}

#[test]
fn a_zone_is_restored_from_an_interim_checkpoint_with_what_came_and_went_since_the_floor() {
    let mut cluster = cluster(
        &[("mother", Pos::new(BORDER, BORDER))],
        |_, plan| plan.zone.max_replay_micros = 0,
        |me, _, cx| {
            me.push(cx.tick());
            if cx.key().is_some() {
                *me = Notes::new();
                cx.spawn(cx.pos(), Notes::new());
            } else if me.len() > 2 {
                cx.despawn();
            } else {
                let wake = cx.tick() + cx.random() % 90;
                cx.sleep_until(wake);
            }
        },
    );
    cluster.step_micros = 0;
    let is_late = |cluster: &mut Cluster<_>| {
        let overview = cluster.overview();
        overview.floor > 100 && overview.released > overview.floor + 75
    };
    cluster.run_until("late in a period", is_late).unwrap();
    cluster.kill(node_at(&cluster, 0, 0));
    cluster.run_ticks(60).unwrap();
    cluster.finish(|_| {}).unwrap();
    let tally = &cluster.tally;
    assert!(tally.of("restores from an interim checkpoint") >= 1, "{tally}");
    assert!(tally.of("ticks replayed and compared") <= 15 * tally.of("restores"), "{tally}");
}

#[test]
fn steps_and_repairs_that_threads_share_commit_what_one_thread_computes() {
    let (zone_thread, elsewhere) = (thread::current().id(), Arc::new(AtomicU64::new(0)));
    let counted = elsewhere.clone();
    let mut cluster = cluster(
        &[("mother", Pos::new(BORDER, BORDER))],
        |_, plan| {
            plan.step_threads = 3;
            (plan.weather.spike_one_in, plan.weather.spike) = (20, 120 * MILLI);
        },
        move |me, events, cx| {
            counted.fetch_add(u64::from(thread::current().id() != zone_thread), Relaxed);
            if cx.key().is_some() {
                for _ in 0..150 {
                    cx.spawn(cx.pos(), vec![0]);
                }
                return cx.sleep();
            }
            me[0] = messages(events).fold(me[0], u64::wrapping_add);
            if let Some(other) = cx.near(6).next() {
                cx.send(other.id, me[0] ^ cx.tick());
            }
            let (dx, dy) = (cx.random_in(-3..4), cx.random_in(-3..4));
            cx.move_to(cx.pos().offset(dx, dy));
        },
    );
    cluster.step_micros = 60;
    cluster.run_until("a split", |it| it.overview().splits > 0).unwrap();
    cluster.run_ticks(100).unwrap();

    cluster.finish(|_| {}).unwrap();
    let tally = &cluster.tally;
    assert!(tally.of("steps redone") > 500, "{tally}");
    assert!(elsewhere.load(Relaxed) > tally.of("steps") / 2, "{tally}");
}
