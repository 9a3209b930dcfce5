use gamegrid_sim::{
    cluster::Habits,
    plan::{MILLI, SECOND},
};
use gamegrid_store::{KeyStatus, OperatorStore};
use gamegrid_world::{Event, Pos};

use crate::script::{BORDER, Notes, SETTLED, four_zones, key, name, node_at, notes, run_to};

fn inputs(events: &[Event<u64>]) -> usize {
    events.iter().filter(|event| matches!(event, Event::Input(_))).count()
}

#[test]
fn a_node_that_is_paused_in_the_middle_of_a_transfer_comes_back_as_a_fenced_zombie() {
    let mut cluster = four_zones(
        &[("runner", Pos::new(BORDER, 9)), ("bank", Pos::new(9, 120))],
        |me, events, cx| {
            if name(cx) == "runner" {
                cx.move_to(Pos::new(2 * BORDER - 1 - cx.pos().x, 9));
                if (SETTLED..SETTLED + 200).contains(&cx.tick()) {
                    cx.post(&key("bank"), cx.tick());
                }
            }
            me.extend(events.iter().filter_map(|event| {
                if let Event::Mail { msg, .. } = event { Some(*msg) } else { None }
            }));
        },
    );
    run_to(&mut cluster, SETTLED + 20);
    let zombie = node_at(&cluster, 0, 0);
    cluster.freeze(zombie, 10 * SECOND);
    for _ in 0..120 {
        cluster.run_for(100 * MILLI).unwrap();
        assert!(cluster.widest_window() <= 40);
    }
    run_to(&mut cluster, SETTLED + 240);

    let world = cluster.finish(|_| {}).unwrap();
    assert!(
        cluster.tally.of("restores") >= 1 && cluster.tally.of("fenced zombies") >= 1,
        "{}",
        cluster.tally
    );
    assert!(notes(&world, "bank").iter().copied().eq(SETTLED..SETTLED + 200));
    assert_eq!(world.entities().count(), 6);
}

#[test]
fn an_item_dropped_just_before_a_new_login_is_on_the_ground_and_not_in_the_bag() {
    for delay in (0..400).step_by(40) {
        let mut cluster = four_zones(&[("player:0", Pos::new(BORDER, 9))], |bag, events, cx| {
            if cx.key().is_none() {
                return cx.sleep();
            }
            if bag.is_empty() {
                bag.extend([0, 77]);
            }
            if inputs(events) > 0 {
                cx.spawn(cx.pos().offset(-1, 0), bag.split_off(1));
            }
            if matches!(events.last(), Some(Event::Left)) {
                cx.park();
            }
        });
        let client = cluster.add_client(Habits::STILL);
        cluster.run_until("the login", |it| it.session(client).me().is_some()).unwrap();
        cluster.input(client);
        cluster.log_out(client);
        cluster.run_until("the logout", |it| it.session(client).ended().is_some()).unwrap();
        cluster.run_for(delay * MILLI).unwrap();
        cluster.log_in(client);
        cluster.run_until("the next login", |it| it.session(client).me().is_some()).unwrap();
        cluster.run_ticks(30).unwrap();

        let world = cluster.finish(|_| {}).unwrap();
        let on_the_ground = world.entities().filter(|each| each.state == [77]).count();
        assert_eq!((notes(&world, "player:0"), on_the_ground), (&[0][..], 1), "after {delay} ms");
    }
}

#[test]
fn a_disconnect_at_any_step_of_a_teleport_leaves_one_character_in_one_place() {
    let far = Pos::new(120, 100).on_layer(1);
    let mut seen_in_the_store = false;
    for delay in (0..600).step_by(25) {
        let mut cluster = four_zones(&[("player:0", Pos::new(9, 9))], move |me, events, cx| {
            if inputs(events) > 0 {
                me.push(cx.tick());
                cx.teleport(far);
            }
        });
        let client = cluster.add_client(Habits::STILL);
        cluster.run_until("the login", |it| it.session(client).me().is_some()).unwrap();
        cluster.input(client);
        cluster.run_for(delay * MILLI).unwrap();
        seen_in_the_store |=
            cluster.store.key(&key("player:0")).unwrap().unwrap().status == KeyStatus::Teleporting;
        cluster.disconnect(client);
        cluster.settle_clients().unwrap();
        cluster
            .run_until("the arrival", |it| {
                it.session(client).me().is_some_and(|me| me.position().x == far.x)
            })
            .unwrap();

        assert_eq!(cluster.tally.of("resumes"), 1);
        let world = cluster.finish(|_| {}).unwrap();
        let player = world.entity(key("player:0").id()).unwrap();
        assert_eq!(
            (player.pos, player.state.len(), world.entities().count()),
            (far, 1, 5),
            "after {delay} ms"
        );
    }
    assert!(seen_in_the_store);
}

#[test]
fn an_entity_that_outgrows_the_size_limit_is_set_aside_and_checkpoints_go_on() {
    let mut cluster = four_zones(&[("hoarder", Pos::new(9, 9))], |me, _, cx| {
        if cx.tick() >= SETTLED {
            me.extend([1; 1_000]);
        }
    });
    cluster.run_until("a later checkpoint", |it| it.overview().floor > SETTLED + 50).unwrap();

    let [aside] = &cluster.store.set_aside(None, 10).unwrap()[..] else {
        panic!("one entity should be set aside")
    };
    assert_eq!((aside.key.clone(), aside.tick), (Some(key("hoarder")), SETTLED + 8));
    assert!(aside.reason.contains("the limit is 65536"), "{}", aside.reason);
    assert_eq!(aside.state.decode::<Notes>().unwrap().len(), 8_000);
    cluster.finish(|_| {}).unwrap();
}

#[test]
fn an_overloaded_zone_skips_and_the_others_keep_their_pace() {
    let mut cluster = four_zones(
        &[("hot", Pos::new(BORDER - 1, 9)), ("cool", Pos::new(BORDER, 9))],
        |me, _, cx| {
            me.resize(1, 0);
            me[0] += 1;
            cx.near(4).for_each(drop);
        },
    );
    let first = cluster.overview().released;
    // Two entities at 125 ms each take five ticks.
    cluster.overload(node_at(&cluster, 0, 0), 125 * MILLI / cluster.step_micros, 20 * SECOND);
    cluster.run_for(20 * SECOND).unwrap();

    let (ticks, skipped) = (cluster.overview().released - first, cluster.tally.of("skipped ticks"));
    assert!(ticks >= 19 * 20 && skipped > 280, "{ticks} ticks, {skipped} skipped");
    let world = cluster.finish(|_| {}).unwrap();
    assert!(notes(&world, "cool")[0] - notes(&world, "hot")[0] >= skipped);
}

#[test]
fn the_world_waits_for_the_store_within_its_window_and_then_goes_on_at_its_pace() {
    let mut cluster = four_zones(&[("player:0", Pos::new(9, 9))], |me, events, _| {
        me.resize(me.len() + inputs(events), 0)
    });
    let client = cluster.add_client(Habits::STILL);
    cluster.run_until("the login", |it| it.session(client).me().is_some()).unwrap();
    cluster.stall_store(20 * SECOND);
    cluster.run_for(10 * SECOND).unwrap();
    cluster.input(client);
    cluster.run_for(9 * SECOND).unwrap();
    assert!(cluster.session(client).pause().is_some());
    assert_eq!(cluster.widest_window(), 40);
    let holdups = cluster.status().unwrap().holdups;
    assert!(holdups.iter().filter(|holdup| holdup.contains("store")).count() >= 4, "{holdups:?}");

    let paused_at = cluster.overview().released;
    cluster.run_for(6 * SECOND).unwrap();
    assert!((100..170).contains(&(cluster.overview().released - paused_at)));
    assert!(cluster.session(client).pause().is_none());
    assert_eq!(notes(&cluster.finish(|_| {}).unwrap(), "player:0").len(), 1);
}

#[test]
fn a_gateway_that_is_frozen_again_before_it_thaws_reads_each_socket_in_order() {
    let mut cluster = four_zones(&[("player:0", Pos::new(9, 9))], |me, events, _| {
        me.resize(me.len() + inputs(events), 0)
    });
    let client = cluster.add_client(Habits::STILL);
    cluster.run_until("the login", |it| it.session(client).me().is_some()).unwrap();
    let gateway = cluster.gateway_of(client).unwrap();
    for _ in 0..4 {
        cluster.freeze(gateway, 500 * MILLI);
        cluster.input(client);
        cluster.run_for(300 * MILLI).unwrap();
    }
    assert_eq!(cluster.session(client).pending_inputs(), 4);
    cluster.settle_clients().unwrap();

    assert_eq!(cluster.tally.of("resumes"), 0);
    assert_eq!(notes(&cluster.finish(|_| {}).unwrap(), "player:0").len(), 4);
}
