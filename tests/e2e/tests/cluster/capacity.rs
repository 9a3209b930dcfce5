use std::fs;

use gamegrid::{Pos, client::PauseReason};
use gamegrid_cluster::{
    faults::{Stage, Witnesses, list, trial::Strain},
    number, wait_for,
};

const HOMES: [Pos; 2] = [Pos::new(4_000, 4_000), Pos::new(28_000, 28_000)];

#[test]
fn a_full_cluster_refuses_logins_asks_for_nodes_and_splits_by_measured_load() {
    let mut stage = Stage::start(&crate::trial(), "", 1);
    let players = Witnesses::enter(&stage.door(), "heavy", HOMES);
    let idle = number(&stage.status(), "/nodes_wanted");

    players.all.iter().for_each(|player| player.set_strain(Strain::Burn(0.65)));
    stage.status_when("a refusal of logins, and a wish for nodes", |status| {
        status["logins_refused"].is_string() && number(status, "/nodes_wanted") > idle
    });
    let is_full = |reason: &String| reason.contains("the world is full");
    wait_for("a login to be refused", || stage.door().refusal().filter(is_full));

    stage.add_nodes(1);
    stage.status_when("each heavy player in a zone of its own", |status| {
        let is_heavy = |zone: &&serde_json::Value| zone["load"].as_f64() > Some(0.5);
        list(status, "zones").iter().filter(is_heavy).count() == 2
    });
    players.all.iter().for_each(|player| player.set_strain(Strain::None));
    Witnesses::enter(&stage.door(), "late", HOMES).leave();
    stage.status_when("the zones to merge", |status| {
        list(status, "zones").len() == 1 && number(status, "/nodes_wanted") == idle
    });
    players.leave();
    stage.verify();
}

#[test]
fn a_step_that_hangs_is_named_by_its_entity() {
    let stage = Stage::start(&crate::trial(), "", 1);
    let players = Witnesses::enter(&stage.door(), "player", HOMES);
    let culprit = &players.all[1];
    fs::write(stage.gate(), "").unwrap();
    culprit.set_strain(Strain::Hang);
    let entity = culprit.seen().entity.unwrap();
    stage.wait_for_holdup(&format!("hangs in game code: the step of entity {entity}"));
    players.wait_for_pause(PauseReason::Waiting);

    fs::remove_file(stage.gate()).unwrap();
    players.wait_for_progress();
    players.leave();
    stage.verify();
}
