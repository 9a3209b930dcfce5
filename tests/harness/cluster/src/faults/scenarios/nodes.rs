//! Faults of one zone node.

use std::{
    thread,
    time::{Duration, Instant},
};

use super::{Figures, NODES, Setup, millis};
use crate::{
    Signal,
    faults::{Audience, Stage, list, metric},
    number, wait_for,
};

/// `kill -9` of the node with the most players. No slot is free.
pub fn kill_node(setup: &Setup) -> Figures {
    let (mut stage, audience) = setup.spread_world();
    let (name, before) = (stage.busiest_node(), stage.status());
    stage.take_node(&name).process.end_with(Signal::KILL);
    let after = stage.wait_until_vacated(&name);
    assert!(number(&after, "/totals/failovers") > number(&before, "/totals/failovers"), "{after}");
    assert!(number(&after, "/gvt") >= number(&before, "/gvt"), "{after}");
    assert!(number(&after, "/nodes_wanted") >= NODES as u64, "{after}");
    setup.finish(&stage, audience)
}

/// `kill -9` of the node of the only zone, once that has so many entities, just before the checkpoint
/// that ends a period is stored. The other node is idle.
pub fn kill_node_late(setup: &Setup, entities: u64) -> Figures {
    let mut stage = Stage::start(&setup.game, "--split-at 1000000", 2);
    stage.status_when("the entities to be there", |status| number(status, "/entities") >= entities);
    let audience = stage.admit(setup.bots);
    thread::sleep(setup.calm);
    let (name, tick) = (stage.busiest_node(), number(&stage.status(), "/tick"));
    // A whole period, so that all of it is under this load.
    let ticks_left = tick.next_multiple_of(CHECKPOINT_TICKS) + CHECKPOINT_TICKS - tick;
    thread::sleep(TICK * ticks_left as u32);
    stage.take_node(&name).process.end_with(Signal::KILL);
    audience.witnesses.wait_for_progress();
    let after = stage.wait_until_vacated(&name);
    assert!(number(&after, "/totals/failovers") > 0 && list(&after, "zones").len() == 1, "{after}");
    let figures = setup.finish(&stage, audience);
    let replayed = stage.nodes.values().map(|heir| metric(heir, REPLAYED)).sum();
    [figures, vec![("replayed_ticks", replayed)]].concat()
}

const CHECKPOINT_TICKS: u64 = 100;
const TICK: Duration = Duration::from_millis(50);

/// `admin drain` of one node, and then SIGTERM of another.
pub fn drain_node(setup: &Setup) -> Figures {
    let (mut stage, audience) = setup.spread_world();
    let asked = stage.busiest_node();
    stage.admin(&format!("drain {asked}"));
    let status = stage.wait_until_vacated(&asked);
    let is_kept = |node: &serde_json::Value| node["name"] == asked && node["draining"] == true;
    assert!(list(&status, "nodes").iter().any(is_kept), "{status}");

    let (signalled, began) = (stage.busiest_node(), Instant::now());
    let ended = stage.take_node(&signalled).process.end_with(Signal::TERM).success();
    let exit = ("exit_ms", millis(began.elapsed()));
    assert!(ended.log.contains("this node is drained"), "{}", ended.log);
    let failovers = number(&stage.wait_until_vacated(&signalled), "/totals/failovers");
    [setup.finish(&stage, audience), vec![exit, ("failovers", failovers as f64)]].concat()
}

/// SIGSTOP of a node, which wakes after its zone has failed over.
pub fn freeze_node(setup: &Setup) -> Figures {
    let (mut stage, audience) = setup.spread_world();
    let is_fenced = (0..MAX_FREEZES).any(|_| freeze_once(setup, &mut stage, &audience));
    assert!(is_fenced, "the store never fenced a zombie");
    setup.finish(&stage, audience)
}

/// On a busy machine a zombie can read a directive from its socket's buffer before it next writes.
const MAX_FREEZES: usize = 8;

/// Returns whether it was the store that ended the zombie's zone.
fn freeze_once(setup: &Setup, stage: &mut Stage, audience: &Audience) -> bool {
    let name = stage.busiest_node();
    let mut zombie = stage.take_node(&name);
    let fenced = metric(&zombie, FENCED);
    zombie.process.signal(Signal::STOP);
    assert!(number(&stage.wait_until_vacated(&name), "/totals/failovers") > 0);
    audience.witnesses.wait_for_progress();
    thread::sleep(setup.fault);

    // With nobody to tell it, the zombie runs on until the store refuses it.
    stage.coordinators[0].process.signal(Signal::STOP);
    zombie.process.signal(Signal::CONT);
    let has_ended = || metric(&zombie, "gamegrid_node_zones") == 0.0;
    wait_for("the zombie's zone to end", || has_ended().then_some(()));
    let is_fenced = metric(&zombie, FENCED) > fenced;
    stage.coordinators[0].process.signal(Signal::CONT);
    stage.nodes.insert(name, zombie);
    stage.wait_until_spread();
    is_fenced
}

/// All streams into one node go silent, and stay open.
pub fn cut_link(setup: &Setup) -> Figures {
    let mut stage = Stage::start(&setup.game, &setup.split_flag(), 1);
    let (name, proxy) = stage.add_node_behind_proxy();
    let audience = setup.admit(&mut stage);
    let (_, sender) = stage.nodes.iter().find(|(it, _)| **it != name).expect("there are two");
    let (breaks, began) = (metric(sender, BREAKS), Instant::now());
    proxy.cut();
    wait_for("the cut to be noticed", || (metric(sender, BREAKS) > breaks).then_some(()));
    let noticed = ("noticed_ms", millis(began.elapsed()));
    stage.wait_for_holdup(&format!("on node {name:?} waits for a frame from zone"));
    proxy.mend();
    [setup.finish(&stage, audience), vec![noticed]].concat()
}

const FENCED: &str = "gamegrid_node_fenced_zones_total";
const REPLAYED: &str = "gamegrid_node_replayed_ticks_total";
const BREAKS: &str = "gamegrid_link_breaks_total";
