//! The clock and the world-wide values, as entities in four zones read them.

use gamegrid_sim::{cluster::Cluster, plan::SECOND};
use gamegrid_store::Command;
use gamegrid_world::{Ctx, Event, Pos};

use crate::script::{Notes, SETTLED, Script, four_zones, name, node_at, notes, run_to};

const CAST: [(&str, Pos); 4] = [
    ("a", Pos::new(20, 20)),
    ("b", Pos::new(100, 20)),
    ("c", Pos::new(20, 100)),
    ("d", Pos::new(100, 100)),
];
const DELAY: u64 = 10;

/// Notes each new weather and the tick in which it came. `a` sets it twice.
fn follow_weather(me: &mut Notes, _: &[Event<u64>], cx: &mut Ctx<'_, Script>) {
    if let Some(&weather) = cx.value::<u64>("weather").filter(|&it| Some(it) != me.last()) {
        me.extend([cx.tick(), weather]);
    }
    if name(cx) == "a" && [SETTLED, SETTLED + 100].contains(&cx.tick()) {
        cx.set_value("weather", &cx.tick());
    }
}

fn set_weather(cluster: &mut Cluster<Script>, weather: u64) {
    cluster.operate(Command::Set { name: "weather".into(), json: weather.to_string() });
}

#[test]
fn a_value_changes_in_one_tick_everywhere_through_splits_and_a_failover() {
    let mut cluster = four_zones(&CAST, follow_weather);
    set_weather(&mut cluster, 1);
    run_to(&mut cluster, SETTLED + 50);
    assert_eq!(cluster.tally.of("revisions that came after their tick"), 0);

    // The others run past the value's tick before the store can know of it.
    run_to(&mut cluster, SETTLED + 90);
    cluster.kill(node_at(&cluster, 20, 20));
    cluster.start_node();
    run_to(&mut cluster, SETTLED + 200);
    assert!(cluster.tally.of("revisions that came after their tick") > 0);

    let world = cluster.finish(|_| {}).unwrap();
    let by_entity = [SETTLED + DELAY, SETTLED, SETTLED + 100 + DELAY, SETTLED + 100];
    assert_eq!(notes(&world, "a")[1..], [&[1], &by_entity[..]].concat());
    assert!(CAST.iter().all(|(name, _)| notes(&world, name) == notes(&world, "a")));

    let tick = SETTLED + DELAY;
    cluster.store.rewrite_revision(tick, |it| it.assignments[0].json = "2".into()).unwrap();
    let failure = cluster.verify().unwrap_err();
    assert!(failure.contains(&format!("tick: {tick}")) && failure.contains("values"), "{failure}");
}

#[test]
fn all_zones_read_one_clock_which_catches_up_after_a_pause() {
    let mut cluster = four_zones(&CAST, |me, _, cx| *me = vec![cx.unix_ms()]);
    let mut readings = Vec::new();
    for pause in [1, 20 * SECOND] {
        cluster.freeze_everything(pause);
        cluster.run_for(pause + 3 * SECOND).unwrap();
        readings.push((cluster.overview().released, cluster.unix_ms()));
    }
    assert!(readings[1].0 - readings[0].0 < 100, "the ticks of the pause were made up");

    let mut last = 0;
    let world = cluster.finish(|world| {
        let real = readings.iter().find(|(tick, _)| tick + 1 == world.tick());
        if world.tick() > 20 {
            let now = notes(world, "a")[0];
            assert!(now >= last && CAST.iter().all(|(name, _)| notes(world, name) == [now]));
            assert!(real.is_none_or(|&(_, real)| real.abs_diff(now) < 500), "{real:?}, {now}");
            last = now;
        }
    });
    world.unwrap();
}
