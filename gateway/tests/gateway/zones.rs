//! Clients notice nothing of borders, splits, rollbacks and other zones' failures.

use gamegrid_client::{CloseReason, Event, PauseReason};
use gamegrid_world::{EntityId, Pos};

use crate::{
    rig::Rig,
    script::{id, plain_view},
};

const BORDER: i32 = 10_240;
const WEST: Pos = Pos::new(BORDER - 200, 10_000);
const EAST: Pos = Pos::new(BORDER + 200, 10_000);

#[test]
fn crossing_a_border_shows_every_tick_exactly() {
    for east_first in [false, true] {
        let (mut rig, ada) = at_the_border();
        for step in [[50; 8], [-50; 8]].repeat(4).concat() {
            rig.world.walk(ada, step, 0);
            rig.world.walk(id(1), -step, step);
            rig.players[0].session.input(vec![0]).unwrap();
            rig.await_batch();
            rig.tick_with(|feeds| feeds.rotate_left(usize::from(east_first) * 2));
            assert_exact(&mut rig, ada);
            assert_eq!(rig.players[0].session.pending_inputs(), 0);
        }
        assert_eq!((rig.players[0].leaves(), rig.world.applied.len()), (0, 64));
    }
}

#[test]
fn a_split_and_a_merge_show_every_tick_exactly() {
    let (mut rig, ada) = at_the_border();
    for cuts in [&[9_216, BORDER, 11_264][..], &[], &[BORDER]] {
        let old = rig.world.zones.len();
        rig.world.replace_zones(rig.world.tick + 4, cuts);
        for tick in 0..12 {
            if tick == 8 {
                rig.world.zones.drain(..old);
            }
            rig.world.walk(id(1), -20, 3);
            rig.tick();
            assert_exact(&mut rig, ada);
        }
    }
    assert_eq!(rig.players[0].leaves(), 0);
}

#[test]
fn zones_that_have_ended_are_heard_again_when_the_store_has_lost_their_end() {
    let (mut rig, ada) = at_the_border();
    rig.world.replace_zones(rig.world.tick + 3, &[]);
    rig.run(2);
    rig.world.zones.truncate(2);
    for zone in &mut rig.world.zones {
        zone.placement.span.until = None;
        zone.fail_over();
    }
    rig.players[0].session.input(vec![0]).unwrap();
    rig.world.walk(id(1), -20, 3);
    rig.run(10);
    assert_exact(&mut rig, ada);
    assert_eq!((rig.players[0].session.pending_inputs(), rig.world.applied.len()), (0, 1));
}

#[test]
fn the_entities_of_an_ended_zone_stay_until_its_successor_speaks() {
    let (mut rig, _) = at_the_border();
    rig.world.put(id(2), EAST, plain_view());
    rig.world.replace_zones(rig.world.tick + 4, &[BORDER]);
    rig.world.zones[3].dead = true;
    rig.run(20);
    rig.world.zones.drain(..2);
    rig.world.things.remove(&id(2));
    rig.run(20);
    assert_eq!((rig.players[0].session.view().len(), rig.players[0].leaves()), (3, 0));
    rig.world.zones[1].fail_over();
    rig.run(5);
    assert_eq!([1, 2].map(|number| rig.players[0].position_of(id(number))), [Some(EAST), None]);
}

#[test]
fn an_entity_shown_twice_or_not_at_all_does_not_flicker() {
    let (mut rig, ada) = at_the_border();
    rig.world.zones[0].wrong.insert(id(1), Some(WEST));
    for _ in 0..2 {
        rig.tick();
        assert_exact(&mut rig, ada);
    }
    rig.world.zones[0].wrong.clear();
    rig.world.zones[1].wrong.insert(id(1), None);
    rig.run(2);
    rig.world.zones[1].wrong.clear();
    rig.run(5);
    assert_exact(&mut rig, ada);
    assert_eq!(rig.players[0].leaves(), 0);
}

#[test]
fn a_dead_zone_pauses_its_own_clients_and_no_others() {
    let (mut rig, ada) = at_the_border();
    rig.join("bob", EAST);
    for _ in 0..3 {
        rig.world.walk(id(1), 10, 0);
        rig.tick();
    }
    rig.world.zones[1].dead = true;
    rig.players[1].session.input(vec![1]).unwrap();
    for _ in 0..400 {
        rig.tick();
        assert_eq!(rig.players[0].session.view().tick(), rig.world.tick);
    }
    assert_exact(&mut rig, ada);
    let pauses = [0, 1].map(|player| rig.players[player].session.pause());
    assert_eq!(pauses, [None, Some(PauseReason::Waiting)]);

    rig.world.zones[1].fail_over();
    rig.run(5);
    let bob = &rig.players[1];
    assert_eq!((bob.session.pause(), bob.session.pending_inputs(), bob.verdict()), (None, 0, None));
    assert_eq!(rig.players[0].leaves() + bob.leaves(), 0);
}

#[test]
fn what_left_a_dead_zone_and_despawned_does_not_come_back() {
    let (mut rig, _) = at_the_border();
    rig.world.thing(id(1)).pos = WEST;
    rig.tick();
    rig.world.zones[1].dead = true;
    rig.run(10);
    rig.world.things.remove(&id(1));
    rig.run(10);
    assert_eq!(rig.players[0].position_of(id(1)), None);
}

#[test]
fn a_lost_feed_starts_a_new_stream() {
    let (mut rig, ada) = at_the_border();
    rig.world.walk(id(1), 50, 0);
    rig.tick_with(Vec::clear);
    rig.run(3);
    assert_exact(&mut rig, ada);
    assert_eq!((rig.gateways[0].counters().missed_feeds, rig.players[0].leaves()), (2, 0));
}

#[test]
fn a_zone_that_forgot_the_gateway_is_heard_again() {
    let (mut rig, ada) = at_the_border();
    rig.world.zones[1].streams.clear();
    rig.world.walk(id(1), 50, 0);
    rig.run(12);
    assert_exact(&mut rig, ada);
}

#[test]
fn a_subscription_that_comes_before_its_zone_has_started_is_soon_repeated() {
    let (mut rig, ada) = at_the_border();
    rig.world.zones[1].fail_over();
    rig.world.zones[1].dead = true;
    rig.tick();
    assert!(rig.world.zones[1].streams.is_empty());
    rig.world.zones[1].dead = false;
    rig.world.walk(id(1), 50, 0);
    rig.run(3);
    assert_exact(&mut rig, ada);
}

#[test]
fn sockets_last_through_a_stop_and_a_restart() {
    let (mut rig, ada) = at_the_border();
    rig.world
        .zones
        .iter_mut()
        .for_each(|zone| zone.placement.span.until = Some(rig.world.tick + 2));
    rig.tick();
    rig.world.stopped = true;
    rig.players[0].raw.clear();
    rig.run(600);
    assert_eq!(rig.players[0].count(|event| *event == Event::Paused(PauseReason::Stopped)), 1);
    assert!(rig.players[0].raw.len() >= 30, "a heartbeat each second");

    rig.world.stopped = false;
    rig.world.replace_zones(rig.world.tick + 1, &[]);
    rig.world.zones.drain(..2);
    rig.run(5);
    assert_exact(&mut rig, ada);
    assert_eq!((rig.players[0].verdict(), rig.players[0].leaves()), (None, 0));
}

#[test]
fn new_rules_reach_clients_by_a_resume() {
    let (mut rig, ada) = at_the_border();
    rig.world.rules.view_radius = 3_000;
    rig.tick();
    assert_eq!(rig.players[0].verdict(), Some((CloseReason::Reconnect, true)));
    rig.connect(0, 0);
    rig.run(10);
    assert_eq!(rig.players[0].session.rules().unwrap().view_radius, 3_000);
    assert_exact(&mut rig, ada);
}

#[test]
fn cells_and_entities_are_given_up_after_the_last_player() {
    let (mut rig, _) = at_the_border();
    assert_eq!(rig.gateways[0].entities(), 2);
    rig.disconnect(0, true);
    rig.run(60);
    let streams = rig.world.zones.iter().flat_map(|zone| zone.streams.values());
    assert_eq!(streams.map(|stream| stream.subscription.cells.len()).sum::<usize>(), 0);
    assert_eq!((rig.gateways[0].entities(), rig.gateways[0].players()), (0, 0));
}

/// A player west of the border, and a thing east of it.
fn at_the_border() -> (Rig, EntityId) {
    let mut rig = Rig::new(&[BORDER]);
    rig.world.put(id(1), EAST, plain_view());
    let ada = rig.join("ada", WEST);
    (rig, ada)
}

#[track_caller]
fn assert_exact(rig: &mut Rig, ada: EntityId) {
    assert_eq!(rig.players[0].session.view().tick(), rig.world.tick);
    for id in [ada, id(1)] {
        assert_eq!(rig.players[0].position_of(id), Some(rig.world.thing(id).pos));
    }
}
