//! Players go to the gateway of their region with no break, and gateways hear only the zones near theirs.

use std::time::Duration;

use gamegrid_client::{CloseReason, Event};
use gamegrid_contract::{control::Announcement, layout::MemberId, region::Home};
use gamegrid_world::{Audience, EntityId, Key, Pos, Rect};

use crate::{
    rig::{Rig, token},
    script::{SIDE, Zone, id, plain_view, view_of},
};

const CUT: i32 = 20_480;
const WEST: Pos = Pos::new(10_000, 10_000);
/// Both gateways may serve it.
const BORDER: Pos = Pos::new(CUT - 10, 10_000);

/// The first gateway has the west, and the second the east.
fn rig_with_regions() -> Rig {
    let mut rig = Rig::new(&[CUT]);
    let home = |index: u64, x0, x1| Home {
        gateway: MemberId(index).into(),
        url: index.to_string(),
        region: Rect { x0, y0: 0, x1, y1: SIDE },
        surplus: 0,
        has_room: true,
    };
    rig.world.homes = vec![home(0, 0, CUT), home(1, CUT, SIDE)];
    rig.world.commit_lag = 3;
    rig
}

fn add_mover(rig: &mut Rig, gateway: usize, key: &str, pos: Pos) -> EntityId {
    rig.world.spawn = Some(pos);
    let player = rig.add(gateway, token(key));
    rig.players[player].session.set_moves(true);
    rig.tick();
    Key::new(key).unwrap().id()
}

/// Through Bob the second gateway mirrors Ada, but not what she sees on her other side.
fn rig_with_half_a_view_mirrored() -> Rig {
    let mut rig = rig_with_regions();
    add_mover(&mut rig, 0, "ada", WEST);
    let radius = rig.world.rules.view_radius as i32;
    rig.world.spawn = Some(WEST.offset(radius - 10, 0));
    rig.add(1, token("bob"));
    rig.world.put(id(1), WEST.offset(10 - radius, 0), plain_view());
    rig.run(50);
    rig
}

fn give_all_to_the_second(rig: &mut Rig) {
    (rig.world.homes[0].region.x1, rig.world.homes[1].region.x0) = (0, 0);
}

fn moves(rig: &Rig, player: usize) -> u64 {
    rig.players[player].session.stats(rig.now).moves
}

#[test]
fn a_player_who_walks_over_the_cut_changes_gateways_and_notices_nothing() {
    let mut rig = rig_with_regions();
    let ada = add_mover(&mut rig, 0, "ada", BORDER);
    rig.world.put(id(1), BORDER.offset(900, 100), plain_view());
    rig.run(10);
    let mut changed_at = None;
    for number in 0..80_u8 {
        rig.players[0].session.input(vec![number]).unwrap();
        rig.world.walk(ada, 20, 0);
        rig.tick();
        if rig.players[0].gateway() == Some(1) {
            changed_at.get_or_insert(rig.world.things[&ada].pos.x);
        }
    }
    rig.run(10);

    let beyond = changed_at.unwrap() - CUT;
    assert!(beyond > rig.world.rules.cell_size as i32, "it moved {beyond} beyond the cut");
    let player = &rig.players[0];
    let stats = player.session.stats(rig.now);
    assert_eq!((stats.moves, stats.resumes, stats.inputs_committed), (1, 0, 80));
    assert!(stats.longest_gap < Duration::from_millis(100), "{stats:?}");
    assert!(rig.world.applied.iter().map(|it| it.input.bytes()[0]).eq(0..80));
    let is_unusual = |it: &Event| !matches!(it, Event::Tick(_) | Event::Updated(_));
    assert_eq!(player.count(is_unusual), 3, "the login and two entries: {:?}", player.events);
    assert_eq!(
        rig.gateways.each_ref().map(|it| (it.players(), it.counters().moves)),
        [(0, 0), (1, 1)]
    );
}

#[test]
fn a_feed_that_was_under_way_at_the_hello_does_not_become_the_first_view() {
    let mut rig = rig_with_half_a_view_mirrored();
    rig.store_is_up = false;
    give_all_to_the_second(&mut rig);
    rig.run(5);
    assert!(rig.players[0].session.move_url().is_some());

    let under_way = rig.world.step();
    rig.store_is_up = true;
    rig.pass(0);
    for (to, feed) in under_way.into_iter().rev() {
        rig.gateways[to.member.0 as usize].handle_feed(rig.now, feed);
        rig.pass(1_000);
    }
    rig.run(10);
    let player = &rig.players[0];
    assert_eq!((moves(&rig, 0), player.leaves(), player.session.view().len()), (1, 0, 3));
}

#[test]
fn a_move_waits_for_the_zone_to_answer_however_long_that_takes() {
    let mut rig = rig_with_half_a_view_mirrored();
    give_all_to_the_second(&mut rig);
    rig.lose_parcels = u32::MAX;
    rig.run(10);
    assert_eq!((rig.gateways[1].players(), moves(&rig, 0)), (2, 0));

    rig.lose_parcels = 0;
    rig.run(12);
    assert_eq!((moves(&rig, 0), rig.players[0].leaves()), (1, 0));
}

#[test]
fn what_only_the_old_gateway_still_showed_leaves_with_the_new_ones_first_update() {
    let mut rig = rig_with_regions();
    add_mover(&mut rig, 0, "ada", WEST);
    rig.world.put(id(1), WEST.offset(rig.world.rules.view_radius as i32, 0), plain_view());
    rig.run(10);
    rig.world.walk(id(1), 10, 0);
    give_all_to_the_second(&mut rig);
    for _ in 0..20 {
        rig.tick();
        assert_eq!(rig.players[0].position_of(id(1)).is_some(), moves(&rig, 0) == 0);
    }
    assert_eq!(moves(&rig, 0), 1);
}

#[test]
fn a_gateway_speaks_to_a_zone_twice_in_a_tick_however_often_its_players_do() {
    let mut rig = Rig::new(&[]);
    rig.join("ada", WEST);
    let directive = rig.world.directive();
    rig.gateways[0].handle_directive(rig.now, &directive);
    let mut offered_at = Vec::new();
    for millis in 0..50 {
        let before = rig.world.zones[0].offers.len();
        rig.players[0].session.input(vec![0]).unwrap();
        rig.pass(1_000);
        offered_at.extend((rig.world.zones[0].offers.len() > before).then_some(millis));
    }
    assert_eq!(offered_at, [33, 45]);
}

#[test]
fn no_publication_is_lost_or_doubled_whenever_the_topics_change_in_a_move() {
    let subscribed = |topic: &str| {
        view_of(|view| {
            view.bytes(0, Audience::Everyone, b"");
            view.subscribe("all");
            view.subscribe(topic);
        })
    };
    for change_at in 0..16 {
        let mut rig = rig_with_regions();
        let ada = add_mover(&mut rig, 0, "ada", WEST);
        rig.world.thing(ada).view = subscribed("old");
        rig.run(10);
        for number in 0..30_u8 {
            if number == 4 {
                give_all_to_the_second(&mut rig);
            }
            if number == change_at {
                rig.world.thing(ada).view = subscribed("new");
            }
            for topic in ["all", "old", "new"] {
                rig.world.publish(0, id(0), topic, vec![number]);
            }
            let (serial, payload) = ((1, u64::from(number) + 1), vec![100 + number].into());
            rig.world.announcements.push(Announcement { serial, topic: "all".into(), payload });
            rig.tick();
        }
        rig.run(10);

        let heard = |wanted: &str| -> Vec<u8> {
            let events = rig.players[0].events.iter();
            let payloads = events.filter_map(|event| match event {
                Event::Published { topic, payload, .. } if topic == wanted => Some(payload[0]),
                _ => None,
            });
            payloads.collect()
        };
        assert_eq!(
            (moves(&rig, 0), rig.players[0].count(|it| *it == Event::Gap)),
            (1, 0),
            "{change_at}"
        );
        let (all, announced): (Vec<_>, Vec<_>) = heard("all").iter().partition(|it| **it < 100);
        assert_eq!((all, announced), ((0..30).collect(), (100..130).collect()), "{change_at}");
        assert_eq!(heard("old"), Vec::from_iter(0..change_at));
        let new = heard("new");
        assert!(new[0] <= change_at && new.iter().copied().eq(new[0]..30), "{change_at}: {new:?}");
    }
}

#[test]
fn a_gateway_that_cannot_be_reached_costs_nothing_and_is_tried_ever_more_rarely() {
    let mut rig = rig_with_regions();
    rig.world.homes[0].url = "nowhere".into();
    add_mover(&mut rig, 1, "ada", WEST);
    rig.run(1_200);

    let stats = rig.players[0].session.stats(rig.now);
    assert_eq!((rig.players[0].gateway(), stats.moves), (Some(1), 0));
    assert!(stats.longest_gap < Duration::from_millis(100), "{stats:?}");
    assert_eq!(rig.gateways[1].counters().failed_moves, 4);
}

#[test]
fn a_move_that_is_given_up_after_the_store_has_made_it_ends_in_a_resume() {
    let mut rig = rig_with_regions();
    add_mover(&mut rig, 1, "ada", WEST);
    while rig.gateways[0].players() == 0 {
        rig.tick();
    }
    rig.players[0].session.abandon_move();
    // Nothing that a zone shows can tell the old gateway.
    rig.world.zones.iter_mut().for_each(|zone| zone.dead = true);
    rig.run(110);
    assert_eq!(rig.players[0].verdict(), Some((CloseReason::Replaced, true)));

    rig.world.zones.iter_mut().for_each(|zone| zone.fail_over());
    rig.connect(0, 0);
    rig.run(300);
    assert_eq!(rig.players[0].count(|it| *it == Event::Resumed), 1);
    assert!(rig.world.logins.values().all(|login| login.end.is_none()));
}

#[test]
fn a_draining_gateway_moves_the_clients_that_can_and_closes_the_others() {
    let mut rig = rig_with_regions();
    add_mover(&mut rig, 0, "ada", WEST);
    rig.join("bob", WEST);
    rig.gateways[0].drain(rig.now);
    rig.run(2);
    assert!(!rig.gateways[0].is_drained());
    rig.world.homes.remove(0);
    rig.world.homes[0].region.x0 = 0;
    rig.run(20);

    assert_eq!((rig.players[0].gateway(), rig.players[0].closed()), (Some(1), None));
    assert_eq!(rig.players[1].verdict(), Some((CloseReason::Reconnect, true)));
    assert!(rig.gateways[0].is_drained());
}

#[test]
fn a_player_on_its_way_to_a_gateway_that_begins_to_drain_is_passed_on_with_no_break() {
    let mut rig = rig_with_regions();
    add_mover(&mut rig, 0, "ada", WEST);
    rig.run(5);
    rig.store_is_up = false;
    give_all_to_the_second(&mut rig);
    rig.run(5);
    assert_eq!((rig.gateways[1].connections(), rig.gateways[1].players()), (1, 0));
    rig.gateways[1].drain(rig.now);
    rig.store_is_up = true;
    rig.world.homes.truncate(1);
    rig.world.homes[0].region.x1 = SIDE;
    rig.run(150);
    let player = &rig.players[0];
    assert_eq!((player.gateway(), moves(&rig, 0), player.closed()), (Some(0), 2, None));
    assert!(rig.gateways[1].is_drained());
}

#[test]
fn a_draining_gateway_asks_again_when_a_move_has_failed() {
    let mut rig = rig_with_regions();
    add_mover(&mut rig, 0, "ada", WEST);
    rig.run(5);
    give_all_to_the_second(&mut rig);
    let url = std::mem::replace(&mut rig.world.homes[1].url, "nowhere".into());
    rig.run(5);
    assert_eq!(rig.players[0].session.move_url(), Some("nowhere"));
    rig.players[0].session.abandon_move();

    rig.gateways[0].drain(rig.now);
    rig.world.homes.remove(0);
    rig.world.homes[0].url = url;
    rig.run(85);
    let player = &rig.players[0];
    assert_eq!((player.gateway(), moves(&rig, 0), player.closed()), (Some(1), 1, None));
}

#[test]
fn slow_moves_do_not_keep_a_draining_gateway_from_asking_its_other_players() {
    let mut rig = rig_with_regions();
    for number in 0..400 {
        let key = format!("player {number}");
        let pos = Pos::new(number % 20 * 1_000, number / 20 * 2_000);
        rig.world.put(Key::new(&key).unwrap().id(), pos, plain_view());
        let player = rig.add(0, token(&key));
        rig.players[player].session.set_moves(true);
    }
    rig.run(10);
    rig.gateways[0].drain(rig.now);
    give_all_to_the_second(&mut rig);
    rig.world.homes.remove(0);
    rig.world.homes[0].url = "nowhere".into();
    rig.run(50);
    assert_eq!(rig.players.iter().filter(|it| it.session.move_url().is_some()).count(), 400);
}

#[test]
fn a_draining_gateway_that_is_given_no_new_regions_closes_its_clients_in_the_end() {
    let mut rig = rig_with_regions();
    add_mover(&mut rig, 0, "ada", WEST);
    rig.run(5);
    rig.gateways[0].drain(rig.now);
    rig.run(85);
    assert_eq!(rig.players[0].verdict(), Some((CloseReason::Reconnect, true)));
    assert!(rig.gateways[0].is_drained());
}

#[test]
fn a_client_that_does_not_name_the_addition_stays_where_it_is() {
    let mut rig = rig_with_regions();
    rig.join("ada", Pos::new(30_000, 10_000));
    rig.run(150);
    assert_eq!((rig.players[0].gateway(), rig.gateways[0].counters().failed_moves), (Some(0), 0));
}

#[test]
fn a_surplus_is_shed_only_from_where_the_neighbor_can_serve_it() {
    let mut rig = rig_with_regions();
    add_mover(&mut rig, 0, "far", WEST);
    (0..6).for_each(|number| _ = add_mover(&mut rig, 0, &format!("near:{number}"), BORDER));
    rig.run(20);
    assert_eq!(rig.gateways[1].players(), 0);

    (rig.world.homes[0].surplus, rig.world.homes[0].has_room) = (4, false);
    rig.run(18);
    rig.world.homes[0].surplus = 0;
    rig.run(100);
    assert_eq!((rig.gateways[1].players(), rig.players[0].gateway()), (2, Some(0)));
}

#[test]
fn a_zone_far_from_a_gateways_players_falls_quiet_and_its_publications_still_come() {
    let mut rig = Rig::new(&[CUT]);
    rig.world.gateways.reverse();
    let ada = rig.join("ada", Pos::new(30_000, 10_000));
    rig.world.put(id(1), Pos::new(30_100, 10_000), plain_view());
    rig.run(2);
    assert_eq!(rig.gateways[0].entities(), 2);
    rig.world.put(ada, WEST, view_of(|view| view.subscribe("news")));
    rig.run(80);

    rig.store_is_up = false;
    let mut feeds = Vec::new();
    for number in 0..20 {
        rig.world.publish(1, id(1), "news", vec![number]);
        rig.tick_with(|all| feeds.extend(all.iter().map(|(to, feed)| (to.member.0, feed.zone.0))));
    }
    rig.tick();
    assert_eq!(feeds, [(0, 1), (1, 1), (1, 2)].repeat(20));
    assert_eq!(rig.players[0].count(|it| matches!(it, Event::Published { .. })), 20);
    assert_eq!((rig.gateways[0].entities(), rig.gateways[0].counters().missed_feeds), (1, 0));

    rig.world.put(ada, Pos::new(30_000, 10_000), plain_view());
    rig.run(10);
    assert!(rig.players[0].position_of(id(1)).is_some());
}

#[test]
fn a_login_asks_only_the_zones_near_its_address_until_that_proves_wrong() {
    let (ada, east) = (Key::new("ada").unwrap().id(), Pos::new(30_000, 10_000));
    for (address, pos, asked) in [
        (Some(WEST), WEST, [true, false]),
        (Some(BORDER), BORDER.offset(500, 0), [true, true]),
        (Some(WEST), east, [true, false]),
        (None, east, [true, true]),
    ] {
        let mut rig = Rig::new(&[CUT]);
        address.into_iter().for_each(|address| rig.world.put(ada, address, plain_view()));
        rig.world.spawn = None;
        rig.add(0, token("ada"));
        rig.run(2);
        let seeks = |zone: &Zone| zone.streams.values().any(|it| it.subscription.seek == [ada]);
        assert_eq!([0, 1].map(|index| seeks(&rig.world.zones[index])), asked, "{address:?}");

        rig.world.spawn = Some(pos);
        rig.world.put(ada, pos, plain_view());
        rig.run(2);
        let is_wrong = (address, pos) == (Some(WEST), east);
        assert_eq!(rig.players[0].session.me().is_none(), is_wrong, "{address:?}");
        rig.run(4);
        assert_eq!(rig.players[0].position_of(ada), Some(pos));
    }
}
