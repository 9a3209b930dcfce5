//! The two programs of the cluster test, as plain processes.

use std::time::Duration;

use gamegrid_cluster::{
    Program,
    faults::{
        metric,
        scenarios::{self, Setup},
    },
};

#[test]
fn state_public_messages_and_inputs_change_their_types_under_connected_clients() {
    let game = Program::new(env!("CARGO_BIN_EXE_k8s-game-1"));
    let setup = Setup { game, bots: 100, calm: Duration::ZERO, fault: Duration::ZERO };
    let (stage, _) =
        scenarios::update(&setup, |first, _| first.at(env!("CARGO_BIN_EXE_k8s-game-2")));

    let status = stage.status();
    assert!(status["set_aside"] == 0, "{status}");
    for node in stage.nodes.values() {
        assert_eq!(metric(node, "gamegrid_node_malformed_inputs_total"), 0.0);
    }
}
