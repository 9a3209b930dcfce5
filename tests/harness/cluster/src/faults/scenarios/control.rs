//! Layout changes, and the loss of a coordinator or a gateway.

use std::time::Instant;

use super::{Figures, NODES, Setup, figures, millis};
use crate::{
    Signal,
    faults::{Stage, list, metric},
    number,
};

/// One zone holds all the bots, until more nodes join.
pub fn split(setup: &Setup) -> Figures {
    let mut stage = Stage::start(&setup.game, &setup.split_flag(), 1);
    let audience = setup.admit(&mut stage);
    stage.add_nodes(NODES - 1);
    let status = stage.wait_until_spread();
    assert!(number(&status, "/totals/splits") >= NODES as u64 - 1, "{status}");
    setup.finish(&stage, audience)
}

/// The leader hands over to a standby that wants all the bots in one zone.
pub fn merge(setup: &Setup) -> Figures {
    let (mut stage, audience) = setup.spread_world();
    stage.add_coordinator(&format!("--split-at {}", setup.bots * 10));
    stage.coordinators.remove(0).process.end_with(Signal::TERM).success();
    let status = stage.status_when("one zone", |status| list(status, "zones").len() == 1);
    assert!(number(&status, "/totals/merges") > 0, "{status}");
    setup.finish(&stage, audience)
}

/// `kill -9` of the leader, between the decision on a split and its tick. The standby must then
/// split further.
pub fn kill_leader_during_split(setup: &Setup) -> Figures {
    let mut stage = Stage::start(&setup.game, &setup.split_flag(), 1);
    stage.add_coordinator(&setup.split_flag());
    let audience = setup.admit(&mut stage);
    let mut leader = stage.coordinators.remove(stage.leader());
    assert_eq!(stage.cluster.program.status(&stage.coordinators[0].admin), None);
    let gvt = number(&stage.status(), "/gvt");

    stage.add_nodes(1);
    leader.process.wait_for("it split a zone", |it| it.log().contains("split into").then_some(()));
    leader.process.end_with(Signal::KILL);
    let began = Instant::now();
    let status = stage.status_when("the standby to lead", |it| number(it, "/resumed_from") > gvt);
    let takeover = ("takeover_ms", millis(began.elapsed()));
    assert!(number(&status, "/totals/splits") > 0, "{status}");
    stage.add_nodes(NODES - 2);
    stage.wait_until_spread();
    [setup.finish(&stage, audience), vec![takeover]].concat()
}

/// `kill -9` of the leader and of the busiest node at once.
pub fn kill_leader_and_node(setup: &Setup) -> Figures {
    let (mut stage, audience) = setup.spread_world();
    stage.add_coordinator(&setup.split_flag());
    let (name, gvt) = (stage.busiest_node(), number(&stage.status(), "/gvt"));
    let (mut leader, mut node) =
        (stage.coordinators.remove(stage.leader()), stage.take_node(&name));
    leader.process.end_with(Signal::KILL);
    node.process.end_with(Signal::KILL);
    let began = Instant::now();
    stage.status_when("the standby to lead", |it| number(it, "/resumed_from") >= gvt);
    let takeover = ("takeover_ms", millis(began.elapsed()));
    stage.status_when("a failover", |status| number(status, "/totals/failovers") > 0);
    stage.wait_until_vacated(&name);
    [setup.finish(&stage, audience), vec![takeover]].concat()
}

/// `kill -9` of one of two gateways. With `trial`, the witnesses also check each input's number.
pub fn kill_gateway(setup: &Setup) -> Figures {
    let (mut stage, audience) = setup.spread_world();
    let mut victim = stage.gateways.remove(0);
    let clients = metric(&victim, "gamegrid_gateway_connections");
    victim.process.end_with(Signal::KILL);
    let everyone = u64::from(setup.bots) + audience.witnesses.all.len() as u64;
    stage.status_when("all clients on one gateway, each with one entity", |status| {
        let gateways: Vec<_> = list(status, "gateways").iter().map(|it| &it["clients"]).collect();
        gateways == [everyone] && status["players"] == everyone
    });
    let played = setup.play_out(&stage, audience);
    let resumes = metric(&stage.gateways[0], "gamegrid_gateway_resumes_total");
    assert!(clients > 0.0 && resumes >= clients, "{resumes} of {clients} clients resumed");
    assert!(played.witnesses.iter().any(|seen| seen.stats.resumes > 0));
    [figures(&played), vec![("resumes", resumes)]].concat()
}
