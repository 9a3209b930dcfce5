use gamegrid_sim::{
    cluster::Habits,
    plan::{MILLI, SECOND},
};
use gamegrid_world::{Event, Pos};

use crate::script::{
    BORDER, Notes, SETTLED, cluster, four_zones, key, messages, name, node_at, notes, run_to,
};

#[test]
fn thousands_of_entities_keep_their_count_through_splits_and_merges() {
    const CROWD: usize = 2_000;
    let mut cluster = cluster(
        &[("mother", Pos::new(BORDER, BORDER))],
        |rules, _| (rules.cell_size, rules.reach) = (8, 4),
        |me, _, cx| {
            if cx.key().is_some() {
                for _ in 0..CROWD {
                    cx.spawn(cx.pos(), Notes::new());
                }
                return cx.sleep();
            }
            if me.is_empty() || cx.pos() == Pos::new(me[0] as i32, me[1] as i32) {
                *me = vec![cx.random() % 128, cx.random() % 128];
            }
            cx.move_to(Pos::new(me[0] as i32, me[1] as i32));
        },
    );
    for _ in 0..3 {
        cluster.step_micros = 15;
        cluster
            .run_until("splits", |it| it.status().is_some_and(|status| status.zones.len() >= 6))
            .unwrap();
        cluster.run_ticks(20).unwrap();
        cluster.step_micros = 0;
        cluster.run_until("merges", |it| it.overview().zones.len() == 1).unwrap();
    }

    let mut counts = Vec::new();
    cluster.finish(|world| counts.push(world.entities().count())).unwrap();
    counts.dedup();
    assert!(counts == [0, 1, CROWD + 1] || counts == [1, CROWD + 1], "{counts:?}");
    let tally = &cluster.tally;
    assert!(tally.of("splits") >= 15 && tally.of("merges") >= 15, "{tally}");
    assert!(tally.of("crossings") > 10_000 && tally.of("corner crossings") > 10, "{tally}");
}

#[test]
fn a_group_that_walks_along_a_border_neither_flickers_nor_grows_dearer() {
    let names = ["player:0", "player:1", "a", "b", "c", "d"];
    let cast: Vec<_> = names
        .into_iter()
        .zip(0..)
        .map(|(name, n)| (name, Pos::new(BORDER - n % 2, 58 + 2 * n)))
        .collect();
    let mut cluster = four_zones(&cast, |_, _, cx| {
        let along = if cx.tick() / 5 % 2 == 0 { 2 } else { -2 };
        cx.move_to(Pos::new(2 * BORDER - 1 - cx.pos().x, cx.pos().y + along));
    });
    let clients = [cluster.add_client(Habits::STILL), cluster.add_client(Habits::STILL)];
    cluster
        .run_until("a full view", |it| {
            clients.iter().all(|&client| it.session(client).view().len() == 6)
        })
        .unwrap();

    let costs = [(); 3].map(|()| {
        let before = cluster.tally.of("frame bytes");
        cluster.run_ticks(200).unwrap();
        cluster.tally.of("frame bytes") - before
    });
    assert!(cluster.tally.of("crossings") > 3_000, "{}", cluster.tally);
    assert_eq!(cluster.tally.of("entities that left a view"), 0);
    assert!(costs[2] < costs[0] * 11 / 10, "{costs:?}");
    cluster.finish(|_| {}).unwrap();
}

#[test]
fn numbered_messages_reach_an_entity_that_keeps_crossing_once_and_in_order() {
    let cast = [("sender", Pos::new(BORDER - 3, BORDER - 3)), ("runner", Pos::new(BORDER, BORDER))];
    let mut cluster = four_zones(&cast, |me, events, cx| {
        if name(cx) == "runner" {
            me.extend(messages(events));
            let target = Pos::new(BORDER - cx.random_in(0..2), BORDER - cx.random_in(0..2));
            cx.move_to(target);
        } else if (SETTLED..SETTLED + 100).contains(&cx.tick()) {
            (0..2)
                .for_each(|n| assert!(cx.send(key("runner").id(), 2 * (cx.tick() - SETTLED) + n)));
        }
    });
    run_to(&mut cluster, SETTLED + 20);
    cluster.hold(node_at(&cluster, 0, 0), node_at(&cluster, BORDER, BORDER), SECOND);
    run_to(&mut cluster, SETTLED + 101);

    let world = cluster.finish(|_| {}).unwrap();
    assert!(notes(&world, "runner").iter().copied().eq(0..200));
    assert!(
        cluster.tally.of("corner crossings") > 10 && cluster.tally.of("revised frames") > 0,
        "{}",
        cluster.tally
    );
}

#[test]
fn of_two_takers_on_either_side_of_a_border_exactly_one_gets_the_item() {
    let cast = [
        ("left", Pos::new(BORDER - 2, 9)),
        ("right", Pos::new(BORDER + 2, 9)),
        ("item", Pos::new(BORDER, 9)),
    ];
    let mut cluster = four_zones(&cast, |me, events, cx| match (name(cx), events) {
        ("item", [Event::Message { from, msg: round, .. }, ..]) => drop(cx.send(*from, *round)),
        ("item", _) => {}
        _ => {
            me.extend(messages(events));
            if (SETTLED..SETTLED + 30).contains(&cx.tick()) {
                cx.send(key("item").id(), cx.tick() - SETTLED);
            }
        }
    });
    // The item's zone hears late of the taker across the border, and first gives every round away.
    run_to(&mut cluster, SETTLED - 10);
    let redone = cluster.tally.of("steps redone");
    cluster.hold(node_at(&cluster, 0, 0), node_at(&cluster, BORDER, 0), 1_500 * MILLI);
    run_to(&mut cluster, SETTLED + 35);

    let world = cluster.finish(|_| {}).unwrap();
    let (left, right) = (notes(&world, "left"), notes(&world, "right"));
    let mut rounds = [left, right].concat();
    rounds.sort();
    assert!(
        rounds.into_iter().eq(0..30) && !left.is_empty() && !right.is_empty(),
        "{left:?} {right:?}"
    );
    assert!(cluster.tally.of("steps redone") > redone + 10);
}

/// A beacon sends to a parent across the border in each tick, and each message makes a short-lived child.
fn beacon_and_parent() -> gamegrid_sim::cluster::Cluster<crate::script::Script> {
    four_zones(
        &[("beacon", Pos::new(BORDER - 1, 9)), ("parent", Pos::new(BORDER, 9))],
        |me, events, cx| match name(cx) {
            "beacon" if cx.tick() >= SETTLED => drop(cx.send(key("parent").id(), cx.tick())),
            "beacon" => {}
            "parent" => {
                // It spawns on a wrong guess too, so the repair has spawns to take back and to keep.
                for _ in 0..1 + cx.tick() % 2 * messages(events).count() as u64 {
                    cx.spawn(cx.pos().offset(-1, 1), Notes::new());
                }
                me.extend(messages(events));
            }
            _ if me.len() == 2 => cx.despawn(),
            _ => me.push(cx.near(2).map(|other| u64::from(other.id.to_bytes()[0])).sum()),
        },
    )
}

#[test]
fn a_straggler_at_the_edge_of_the_window_is_repaired_over_spawns_and_despawns() {
    let mut cluster = beacon_and_parent();
    run_to(&mut cluster, SETTLED + 5);
    let redone = cluster.tally.of("steps redone");
    cluster.hold(node_at(&cluster, 0, 0), node_at(&cluster, BORDER, 0), 3 * SECOND);
    let mut widest = 0;
    for _ in 0..35 {
        cluster.run_for(100 * MILLI).unwrap();
        widest = widest.max(cluster.widest_window());
    }
    assert_eq!(widest, gamegrid_timewarp::Settings::default().window_ticks);
    cluster.run_ticks(10).unwrap();

    // The hash of each tick covers the ids of the children and what they saw of each other.
    let world = cluster.finish(|_| {}).unwrap();
    assert!(notes(&world, "parent").iter().copied().eq(SETTLED..world.tick() - 1));
    assert!(cluster.tally.of("steps redone") > redone + 100, "{}", cluster.tally);
}

#[test]
fn sleepers_cost_no_steps_and_no_frame_bytes() {
    let mut cluster = four_zones(&[("mother", Pos::new(BORDER, BORDER))], |_, _, cx| {
        if cx.key().is_some() && cx.tick() < SETTLED {
            return cx.sleep_until(SETTLED);
        } else if cx.key().is_some() {
            for n in 0..1_000 {
                cx.spawn(cx.pos().offset(n % 9 - 4, n % 7 - 3), Notes::new());
            }
        }
        cx.sleep();
    });
    run_to(&mut cluster, SETTLED + 10);
    let before = cluster.tally.clone();
    cluster.run_for(5 * SECOND).unwrap();
    let spent = |name| cluster.tally.of(name) - before.of(name);
    // Four ballast entities are awake, and each of four zones sends three empty frames a tick.
    assert_eq!((spent("steps"), spent("frame bytes")), (4 * 100, 4 * 3 * 2 * 100));
    assert_eq!(cluster.finish(|_| {}).unwrap().entities().count(), 1_005);
}

#[test]
fn the_status_counts_each_entity_once_while_entities_cross() {
    let start = Pos::new(BORDER - 2, 20);
    let mut cluster = four_zones(&[("a", start), ("b", start), ("c", start)], |_, _, cx| {
        let x = if cx.pos().x < BORDER { BORDER + 1 } else { BORDER - 2 };
        if cx.tick() > SETTLED - 20 && cx.random() % 3 == 0 {
            cx.move_to(Pos::new(x, 20));
        }
    });
    run_to(&mut cluster, SETTLED);
    let crossings = cluster.status().unwrap().totals.unwrap().crossings;
    for _ in 0..100 {
        cluster.run_ticks(1).unwrap();
        assert_eq!(cluster.status().unwrap().entities, 7);
    }
    assert!(cluster.status().unwrap().totals.unwrap().crossings > crossings + 50);
}
