//! A zone with more work than any cut can share out.

use std::{thread, time::Instant};

use gamegrid::Pos;
use serde_json::Value;

use super::{Figures, NODES, Setup};
use crate::{
    faults::{Stage, Witnesses, list, metric, spread, trial::Strain, witness::RANGE},
    number,
};

/// One player's step takes five ticks. The game must be `trial`. All the bots are witnesses,
/// because they keep to their homes, so that each zone's clients can be measured apart.
pub fn overload(setup: &Setup) -> Figures {
    let stage = Stage::start(&setup.game, &setup.split_flag(), NODES);
    let crowd = Witnesses::enter(&stage.door(), "bot", spread(setup.bots));
    let hot = Witnesses::enter(&stage.door(), "hot", [HOT_SPOT]);
    stage.wait_until_spread();
    thread::sleep(setup.calm);

    hot.all[0].set_strain(Strain::Spin(OVERLOAD));
    let first = stage.status_when("the hot zone to skip ticks", |status| {
        let holdups = status["holdups"].to_string();
        let is_named = |zone: &Value| holdups.contains(&format!("zone {} on", zone["id"]));
        number(status, "/totals/skipped_ticks") > 0 && zones_near(status, HOT_SPOT).any(is_named)
    });
    let skips = || stage.nodes.values().map(|it| metric(it, SKIPPED)).collect::<Vec<_>>();
    let (before, skipped_before, began) = (crowd.seen(), skips(), Instant::now());
    thread::sleep(setup.fault);
    crowd.wait_for_progress();
    let (after, skipped_after, seconds) = (crowd.seen(), skips(), began.elapsed().as_secs_f64());
    let last = stage.wait_for_holdup("is overloaded");
    hot.all[0].set_strain(Strain::None);

    let hot_zones: Vec<_> =
        [&first, &last].into_iter().flat_map(|it| zones_near(it, HOT_SPOT)).collect();
    let (mut near, mut others) = (Vec::new(), Vec::new());
    for (witness, (before, after)) in crowd.all.iter().zip(before.iter().zip(&after)) {
        let is_near = hot_zones.iter().any(|zone| is_in_range(zone, witness.home));
        let rate = (after.stats.updates - before.stats.updates) as f64 / seconds;
        if is_near { &mut near } else { &mut others }.push(rate);
    }
    let (mut hot_skips, mut other_skips) = (0.0, 0.0);
    for (name, (before, after)) in stage.nodes.keys().zip(skipped_before.iter().zip(skipped_after))
    {
        let is_hot = hot_zones.iter().any(|zone| zone["node"] == **name);
        *if is_hot { &mut hot_skips } else { &mut other_skips } += after - before;
    }
    assert!(hot_skips > 0.0 && !others.is_empty(), "{last}");
    let load = hot_zones.iter().filter_map(|zone| zone["load"].as_f64()).fold(0.0, f64::max);

    hot.leave();
    let inputs: u64 = crowd.leave().iter().map(|seen| seen.stats.inputs_committed).sum();
    stage.verify();
    let slowest = |rates: Vec<f64>| rates.into_iter().reduce(f64::min).unwrap_or(f64::NAN);
    vec![
        ("other_updates_per_second", slowest(others)),
        ("other_skips_per_second", other_skips / seconds),
        ("hot_updates_per_second", slowest(near)),
        ("hot_skips_per_second", hot_skips / seconds),
        ("hot_load_ratio", load),
        ("inputs_committed", inputs as f64),
    ]
}

const OVERLOAD: f32 = 5.0;
const HOT_SPOT: Pos = Pos::new(1_000, 1_000);
const SKIPPED: &str = "gamegrid_node_skipped_ticks_total";

fn zones_near(status: &Value, home: Pos) -> impl Iterator<Item = &Value> {
    list(status, "zones").iter().filter(move |zone| is_in_range(zone, home))
}

/// Whether a witness of this home can enter the zone.
fn is_in_range(zone: &Value, home: Pos) -> bool {
    let [x0, y0, x1, y1] =
        ["x0", "y0", "x1", "y1"].map(|edge| number(zone, &format!("/rect/{edge}")) as i32);
    (x0 - RANGE..x1 + RANGE).contains(&home.x) && (y0 - RANGE..y1 + RANGE).contains(&home.y)
}
