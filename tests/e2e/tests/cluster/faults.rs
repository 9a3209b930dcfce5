//! The benchmark's scenarios, small. Each asserts its own outcome.

use std::time::Duration;

use gamegrid_cluster::faults::scenarios::{self, Outage, Setup};

fn small() -> Setup {
    Setup { game: crate::trial(), bots: 20, calm: Duration::ZERO, fault: Duration::ZERO }
}

#[test]
fn a_killed_node_drops_no_client_and_loses_no_input() {
    scenarios::kill_node(&small());
}

#[test]
fn a_node_hands_over_its_zones_on_a_command_and_on_sigterm() {
    scenarios::drain_node(&small());
}

#[test]
fn a_frozen_node_is_replaced_and_then_fenced_and_then_used_again() {
    scenarios::freeze_node(&small());
}

#[test]
fn a_link_that_is_cut_without_closing_is_noticed_named_and_dialed_again() {
    scenarios::cut_link(&small());
}

#[test]
fn a_crowded_zone_splits_onto_nodes_that_join() {
    scenarios::split(&small());
}

#[test]
fn light_zones_merge_under_a_leader_that_was_handed_the_lead() {
    scenarios::merge(&small());
}

#[test]
fn a_standby_takes_over_from_a_leader_that_is_killed_during_a_split() {
    scenarios::kill_leader_during_split(&small());
}

#[test]
fn the_clients_of_a_killed_gateway_resume_with_each_input_applied_once() {
    scenarios::kill_gateway(&small());
}

#[test]
fn the_world_commits_without_etcd_and_elects_again_once_it_is_back() {
    // Longer than the leader's lease.
    scenarios::lose_etcd(&Setup { fault: Duration::from_secs(4), ..small() });
}

#[test]
fn without_the_store_the_world_pauses_says_so_and_goes_on() {
    // Long enough that a world which did not pause would run too far ahead.
    scenarios::lose_store(&Setup { fault: Duration::from_secs(5), ..small() }, Outage::Crash);
}

#[test]
fn an_overloaded_zone_skips_ticks_while_all_inputs_commit() {
    scenarios::overload(&Setup { fault: Duration::from_secs(1), ..small() });
}

#[test]
fn mail_and_a_teleport_cross_the_world() {
    scenarios::mail(&small());
    scenarios::teleport(&small());
}
