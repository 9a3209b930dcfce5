//! Pauses of the whole world, and a store that is replaced.

use gamegrid_sim::{
    cluster::{Cluster, Habits},
    plan::{MILLI, SECOND},
};
use gamegrid_world::{Event, Pos};

use crate::script::{BORDER, SETTLED, Script, four_zones, key, name, node_at, notes, run_to};

/// A runner crosses a border in each tick and posts to the bank, and a player counts its inputs.
fn busy_world() -> (Cluster<Script>, usize) {
    let cast = [
        ("runner", Pos::new(BORDER, 9)),
        ("bank", Pos::new(9, 120)),
        ("player:0", Pos::new(100, 100)),
    ];
    let mut cluster = four_zones(&cast, |me, events, cx| {
        if name(cx) == "runner" {
            cx.move_to(Pos::new(2 * BORDER - 1 - cx.pos().x, 9));
            if (SETTLED..SETTLED + 200).contains(&cx.tick()) {
                cx.post(&key("bank"), cx.tick());
            }
        }
        me.extend(events.iter().filter_map(|event| match event {
            Event::Mail { msg, .. } => Some(*msg),
            Event::Input(_) => Some(0),
            _ => None,
        }));
    });
    let client = cluster.add_client(Habits::STILL);
    cluster.run_until("the login", |it| it.session(client).me().is_some()).unwrap();
    run_to(&mut cluster, SETTLED + 20);
    (cluster, client)
}

fn commit_input(cluster: &mut Cluster<Script>, client: usize) {
    cluster.timed_input(client, vec![0]);
    cluster.run_until("the input", |it| it.session(client).pending_inputs() == 0).unwrap();
}

fn assert_whole(mut cluster: Cluster<Script>, inputs: usize) {
    run_to(&mut cluster, SETTLED + 240);
    let world = cluster.finish(|_| {}).unwrap();
    assert!(notes(&world, "bank").iter().copied().eq(SETTLED..SETTLED + 200));
    assert_eq!(notes(&world, "player:0").len(), inputs);
}

#[test]
fn after_a_pause_the_world_goes_on_at_its_pace_with_or_without_a_coordinator() {
    type Pause = fn(&mut Cluster<Script>, u64);
    let pauses: [Pause; 2] = [Cluster::freeze_everything, Cluster::stall_store];
    for (pause, has_leader) in pauses.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let mut cluster = four_zones(&[], |_, _, _| {});
        run_to(&mut cluster, SETTLED);
        if !has_leader {
            cluster.kill(cluster.leader().unwrap());
        }
        pause(&mut cluster, 20 * SECOND);
        cluster.run_for(20 * SECOND).unwrap();
        // What zones ran ahead of a stalled store is committed first.
        let ahead = 40 * cluster.tally.of("store stalls");
        let before = cluster.overview().released + ahead;
        for seconds in 1..=6 {
            cluster.run_for(SECOND).unwrap();
            let ticks = cluster.overview().released.saturating_sub(before);
            assert!(ticks.abs_diff(20 * seconds) <= 15, "{ticks} ticks in {seconds} s");
        }
    }
}

#[test]
fn a_restart_or_a_synchronous_replica_costs_no_commit_and_no_connection() {
    let (mut cluster, client) = busy_world();
    commit_input(&mut cluster, client);
    cluster.restart_store();
    commit_input(&mut cluster, client);
    cluster.promote_replica(0);
    commit_input(&mut cluster, client);
    let counts = ["epochs that kept logins", "rewinds noticed", "logins", "resumes"];
    assert_eq!(counts.map(|name| cluster.tally.of(name)), [2, 0, 1, 0]);
    assert_whole(cluster, 3);
}

#[test]
fn after_a_lagging_replica_the_world_goes_on_from_what_it_has_whoever_died_with_the_primary() {
    for (lag, dying) in
        [400 * MILLI, 4 * SECOND].into_iter().flat_map(|lag| [0, 1, 2].map(|it| (lag, it)))
    {
        let (mut cluster, client) = busy_world();
        commit_input(&mut cluster, client);
        let promoted_at = cluster.now + lag;
        cluster.promote_replica(lag);
        commit_input(&mut cluster, client);
        assert!(cluster.now < promoted_at, "the lost input was committed");
        let node = node_at(&cluster, 100, 100);
        cluster.run_for(promoted_at - cluster.now).unwrap();
        if dying > 0 {
            cluster.kill(node);
            cluster.start_node();
        }
        if dying > 1 {
            cluster.kill(cluster.leader().unwrap());
            cluster.start_coordinator();
        }
        cluster.run_until("the logout", |it| it.session(client).ended().is_some()).unwrap();
        let rewind = cluster.overview().epoch.rewind.unwrap();
        assert!(rewind.from > rewind.to && cluster.status().unwrap().rewind.is_some());

        cluster.log_in(client);
        cluster.run_until("the login", |it| it.session(client).me().is_some()).unwrap();
        commit_input(&mut cluster, client);
        assert_whole(cluster, 2);
    }
}

#[test]
fn tables_that_go_back_under_the_same_server_are_noticed_by_the_leader_or_by_its_members() {
    for is_leader_lost in [false, true] {
        let (mut cluster, client) = busy_world();
        commit_input(&mut cluster, client);
        cluster.roll_back_tables(4 * SECOND);
        cluster.run_for(4 * SECOND).unwrap();
        if is_leader_lost {
            cluster.kill(cluster.leader().unwrap());
            cluster.start_coordinator();
        }
        cluster.run_until("the logout", |it| it.session(client).ended().is_some()).unwrap();
        assert_eq!(cluster.tally.of("rewinds noticed"), 1);
        assert_whole(cluster, 1);
    }
}

#[test]
fn a_lost_login_is_noticed_even_if_no_tick_is_lost() {
    let mut cluster = four_zones(&[("player:0", Pos::new(9, 9))], |_, _, _| {});
    cluster.stop_world().unwrap();
    // With no leader, not even the lease is renewed.
    cluster.kill(cluster.leader().unwrap());
    cluster.run_for(SECOND).unwrap();
    cluster.promote_replica(200 * MILLI);
    let client = cluster.add_client(Habits::STILL);
    cluster.run_for(200 * MILLI).unwrap();
    assert!(cluster.session(client).is_connected());
    cluster.start_coordinator();
    cluster.run_until("the logout", |it| it.session(client).ended().is_some()).unwrap();
    assert_eq!(cluster.tally.of("rewinds noticed"), 1);
}
