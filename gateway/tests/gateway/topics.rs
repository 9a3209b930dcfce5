//! Each subscriber gets each publication once, and is told where that cannot be promised.

use gamegrid_client::{CloseReason, Event};
use gamegrid_gateway::Settings;
use gamegrid_proto::client::v1;
use gamegrid_world::{EntityId, Pos};
use prost::Message;

use crate::{
    rig::{Rig, settings, token},
    script::{Random, World, id, plain_view, view_of},
};

const HERE: Pos = Pos::new(10_000, 10_000);
/// Stands for a gap among the numbers that a client has heard.
const GAP: u32 = u32::MAX;

#[test]
fn feeds_that_are_lost_doubled_and_reordered_change_nothing() {
    let (mut rig, _) = subscribed(World::new(&[20_000]), settings());
    let (mut random, mut held) = (Random(3), Vec::new());
    for number in 0..300 {
        // One sender, which crosses the border all the time.
        say(&mut rig, random.below(2) as usize, number);
        rig.tick_with(|feeds| {
            let late = std::mem::take(&mut held);
            for feed in std::mem::take(feeds) {
                match random.below(12) {
                    0 => {}
                    1 => held.push(feed),
                    2 => feeds.extend([feed.clone(), feed]),
                    _ => feeds.push(feed),
                }
            }
            feeds.extend(late);
        });
    }
    rig.run(30);
    assert_eq!(heard(&rig, 0), Vec::from_iter(0..300));
    assert!(rig.gateways[0].counters().missed_feeds > 10);
}

#[test]
fn whole_feeds_need_no_store_even_through_a_split_and_a_merge() {
    let (mut rig, _) = subscribed(World::new(&[]), settings());
    rig.store_is_up = false;
    for number in 0..60 {
        match number {
            10 => rig.world.replace_zones(rig.world.tick + 5, &[20_000]),
            30 => rig.world.replace_zones(rig.world.tick + 5, &[]),
            _ => {}
        }
        let tick = rig.world.tick + 1;
        let zone = rig.world.zones.iter().rposition(|zone| zone.placement.span.executes(tick));
        say(&mut rig, zone.unwrap(), number);
        rig.tick();
    }
    rig.run(5);
    assert_eq!(heard(&rig, 0), Vec::from_iter(0..60));
}

#[test]
fn a_resume_on_another_gateway_goes_on_with_the_next_publication() {
    let (mut rig, _) = subscribed(World::new(&[]), settings());
    for number in 0..200 {
        match number % 50 {
            // What the gateway sends meanwhile is lost with the socket.
            10 => rig.players[0].reading = false,
            20 => rig.disconnect(0, false),
            30 => {
                rig.connect(0, usize::from(number % 100 == 30));
                rig.players[0].reading = true;
            }
            _ => {}
        }
        say(&mut rig, 0, number);
        rig.tick();
    }
    rig.run(5);
    assert_eq!(heard(&rig, 0), Vec::from_iter(0..200));
    assert_eq!(rig.players[0].session.stats(rig.now).resumes, 4);
}

#[test]
fn a_client_of_a_quiet_topic_resumes_without_a_gap() {
    let (mut rig, _) = subscribed(World::new(&[]), settings());
    rig.run(700);
    rig.disconnect(0, false);
    say(&mut rig, 0, 1);
    rig.run(100);
    rig.connect(0, 1);
    rig.run(5);
    assert_eq!(heard(&rig, 0), [1]);
}

#[test]
fn a_forged_bookmark_reads_nothing_from_before_the_subscription() {
    for forges_the_grant in [false, true] {
        let mut rig = Rig::new(&[]);
        let ada = rig.join("ada", HERE);
        let secret_tick = rig.world.tick + 1;
        say(&mut rig, 0, 1);
        rig.run(10);
        subscribe(&mut rig, ada);
        say(&mut rig, 0, 2);
        rig.run(10);

        rig.connect(0, 1);
        let hello = rig.players[0].session.poll_transmit(rig.now).unwrap();
        let mut message = v1::ClientMessage::decode(&hello[..]).unwrap();
        let bookmark = message.hello.as_mut().unwrap().bookmark.as_mut().unwrap();
        bookmark.tick = secret_tick;
        if forges_the_grant {
            let mut grant = bookmark.subscriptions.to_vec();
            grant[5..13].copy_from_slice(&secret_tick.to_le_bytes());
            bookmark.subscriptions = grant.into();
        }
        rig.send(0, message);
        rig.run(10);
        assert_eq!(heard(&rig, 0), [2, if forges_the_grant { GAP } else { 2 }]);
    }
}

#[test]
fn a_subscription_covers_the_ticks_whose_views_have_it_and_those_not_yet_committed() {
    let mut rig = Rig::new(&[]);
    rig.world.commit_lag = 3;
    let ada = rig.join("ada", HERE);
    for number in 0..40 {
        match number {
            10 => subscribe(&mut rig, ada),
            20 | 30 => rig.world.thing(ada).view = plain_view(),
            22 => subscribe(&mut rig, ada),
            _ => {}
        }
        say(&mut rig, 0, number);
        rig.tick();
    }
    assert_eq!(heard(&rig, 0), Vec::from_iter(7..30));
}

#[test]
fn nothing_reaches_a_player_whose_subscription_ended_in_a_lost_feed() {
    let (mut rig, ada) = subscribed(World::new(&[]), settings());
    rig.world.thing(ada).view = plain_view();
    for number in 0..40 {
        say(&mut rig, 0, number);
        rig.tick_with(|feeds| feeds.retain(|_| number > 30));
    }
    assert_eq!(heard(&rig, 0), [0_u32; 0]);
}

#[test]
fn a_login_hears_what_its_first_step_publishes_and_a_logout_what_its_last_does() {
    let mut rig = Rig::new(&[]);
    rig.world.commit_lag = 3;
    say(&mut rig, 0, 0);
    rig.run(10);
    rig.world.spawn = None;
    rig.add(0, token("ada"));
    say(&mut rig, 0, 1);
    rig.run(10);
    let ada = gamegrid_world::Key::new("ada").unwrap().id();
    rig.world.put(ada, HERE, view_of(|view| view.subscribe("chat")));
    rig.world.spawn = Some(HERE);
    rig.run(5);

    say(&mut rig, 0, 2);
    rig.tick();
    rig.players[0].session.logout();
    rig.run(10);
    assert_eq!(rig.players[0].verdict(), Some((CloseReason::LoggedOut, false)));
    assert_eq!(heard(&rig, 0), [1, 2]);
}

#[test]
fn a_burst_larger_than_a_message_comes_in_order_over_several() {
    let (mut rig, ada) = subscribed(World::new(&[]), settings());
    rig.world.thing(ada).view =
        view_of(|view| ["chat", "trade", "chat"].into_iter().for_each(|it| view.subscribe(it)));
    for number in 0..200_u32 {
        let payload = [&number.to_le_bytes()[..], &[0; 10_000]].concat();
        rig.world.publish(0, id(0), if number % 7 == 0 { "trade" } else { "chat" }, payload);
    }
    rig.run(15);
    assert_eq!(heard(&rig, 0), Vec::from_iter(0..200));
    assert!(rig.players[0].raw.iter().all(|message| message.len() < 280_000));
}

#[test]
fn a_client_that_falls_behind_either_limit_is_told_of_the_gap() {
    let little_time = Settings { keep_publications_micros: 1_000_000, ..settings() };
    let few_bytes = Settings { max_publication_bytes: 2_000, ..settings() };
    for settings in [little_time, few_bytes] {
        let (mut rig, _) = subscribed(World::new(&[]), settings);
        let connection = rig.players[0].link.unwrap().1;
        for number in 0..100 {
            rig.gateways[0].handle_writable(rig.now, connection, !(10..90).contains(&number));
            say(&mut rig, 0, number);
            rig.tick();
        }
        let heard = heard(&rig, 0);
        let expected: Vec<_> = (0..10).chain([GAP]).chain(heard[11]..100).collect();
        assert!(heard == expected && (65..80).contains(&heard[11]), "{heard:?}");
        assert_eq!(rig.gateways[0].counters().publication_gaps, 1);
    }
}

#[test]
fn a_subscription_that_changes_while_the_client_is_away_is_a_gap() {
    let (mut rig, ada) = subscribed(World::new(&[]), settings());
    rig.disconnect(0, false);
    say(&mut rig, 0, 1);
    rig.tick();
    rig.world.thing(ada).view = plain_view();
    rig.run(5);
    rig.connect(0, 1);
    rig.run(5);
    assert_eq!(heard(&rig, 0), [GAP]);
}

fn subscribed(world: World, settings: Settings) -> (Rig, EntityId) {
    let mut rig = Rig::with(world, settings);
    let ada = rig.join("ada", HERE);
    subscribe(&mut rig, ada);
    rig.tick();
    (rig, ada)
}

fn subscribe(rig: &mut Rig, player: EntityId) {
    rig.world.thing(player).view = view_of(|view| view.subscribe("chat"));
}

fn say(rig: &mut Rig, zone: usize, number: u32) {
    rig.world.publish(zone, id(0), "chat", number.to_le_bytes().into());
}

fn heard(rig: &Rig, player: usize) -> Vec<u32> {
    let number = |event: &Event| match event {
        Event::Published { payload, .. } => Some(u32::from_le_bytes(*payload.first_chunk()?)),
        Event::Gap => Some(GAP),
        _ => None,
    };
    rig.players[player].events.iter().filter_map(number).collect()
}
