use std::{collections::BTreeSet, f64::consts::TAU};

use gamegrid::{Angle, Offset, Pos, client};
use gamegrid_sim::{
    cluster::{Cluster, Habits},
    plan::{MILLI, SECOND},
};
use gamegrid_world::Reference;

use super::{
    World, board, cluster,
    game::{Harbor, MIDDLE, News, Order, SHIP_RADIUS},
    harbor, mail, news, order, sail, world,
};
use crate::script::key;

fn place(carrier: Pos, heading: Angle, Offset { x, y, .. }: Offset) -> Pos {
    let (dx, dy) = heading.rotate(x, y);
    carrier.offset(dx, dy)
}

#[track_caller]
fn assert_at(world: &World, name: &str, carrier: &str, x: i32, y: i32) {
    let (me, carrier) = (world.entity(name).unwrap(), world.entity(carrier).unwrap());
    let attachment = me.attachment.map(|it| (it.carrier, it.offset));
    assert_eq!(attachment, Some((carrier.id, Offset::new(x, y))), "{name}");
    assert_eq!(me.pos, place(carrier.pos, carrier.heading, Offset::new(x, y)), "{name}");
}

/// A ship under way, with a sleeping sailor beyond `reach` of it.
fn voyage() -> World {
    let mut world = world(&[("ship", MIDDLE), ("player:ada", MIDDLE.offset(1_400, 0))]);
    world.login("player:ada");
    order(&mut world, "player:ada", board("ship", 1_400, 0));
    order(&mut world, "ship", sail(60, 0));
    world
}

#[test]
fn a_rider_on_a_horse_on_a_ship_is_at_its_offset_in_every_tick() {
    let mut world = world(&[
        ("ship", MIDDLE),
        ("horse", MIDDLE.offset(900, 0)),
        ("ada", MIDDLE.offset(900, 150)),
    ]);
    order(&mut world, "ada", board("horse", 20, 10));
    order(&mut world, "horse", board("ship", 900, 0));
    order(&mut world, "ship", sail(40, 1));
    order(&mut world, "horse", sail(20, 5));
    let (mut offsets, start) = (BTreeSet::new(), world.pos("ship"));
    for _ in 0..100 {
        let before = world.pos("ada");
        world.run(1);
        let Offset { x, y, .. } = world.entity("horse").unwrap().attachment.unwrap().offset;
        assert_at(&world, "horse", "ship", x, y);
        assert_at(&world, "ada", "horse", 20, 10);
        assert!(before.within(world.rules().max_step, world.pos("ada")));
        offsets.insert((x, y));
    }
    assert!(offsets.len() > 90 && !start.within(3_000, world.pos("ship")));
    assert_eq!(world.entity("ada").unwrap().heading, world.entity("horse").unwrap().heading);
}

#[test]
fn a_test_worlds_view_has_the_carrier_of_what_is_in_range() {
    let mut world = voyage();
    world.login("player:bob");
    world.edit("player:bob", |pos, _| *pos = MIDDLE.offset(3_300, 0));
    let view = world.view("player:bob");
    assert_eq!(view[&key("player:ada").id()].attachment.unwrap().carrier, key("ship").id());
    assert!(
        !view[&key("ship").id()].pos.within(world.rules().view_radius, world.pos("player:bob"))
    );
}

#[test]
fn a_carrier_moves_a_tick_later_and_at_its_full_speed() {
    let mut world = voyage();
    assert_eq!(world.pos("ship"), MIDDLE);
    world.run(10);
    assert_eq!(world.pos("ship"), MIDDLE.offset(600, 0));
    assert_at(&world, "player:ada", "ship", 1_400, 0);
}

#[test]
fn a_passenger_walks_on_deck_as_far_as_the_radius_and_steps_off() {
    let mut world = voyage();
    order(&mut world, "player:ada", Order::Walk { ahead: -30, aside: 20 });
    assert_at(&world, "player:ada", "ship", 1_370, 20);
    let beside = world.pos("player:ada").offset(0, -20);
    order(&mut world, "player:ada", Order::Go(beside));
    assert_at(&world, "player:ada", "ship", 1_370, 0);

    // The ship leaves it 40 of `max_step`.
    order(&mut world, "player:ada", Order::Walk { ahead: 100, aside: 0 });
    assert_at(&world, "player:ada", "ship", 1_410, 0);
    world.run(2);
    assert_at(&world, "player:ada", "ship", 1_470, 0);
    order(&mut world, "player:ada", Order::Go(Pos::new(60_000, MIDDLE.y)));
    world.run(5);
    assert_at(&world, "player:ada", "ship", SHIP_RADIUS as i32, 0);

    let rail = world.pos("player:ada");
    order(&mut world, "player:ada", Order::Detach);
    world.run(5);
    assert_eq!((world.pos("player:ada"), news(&world, "player:ada")), (rail, vec![]));
}

#[test]
fn a_body_is_slowed_to_max_step_and_stops_short_of_the_edge() {
    let mut world = voyage();
    for (speed, degrees, ticks) in [(500, 40, 9), (0, -90, 9), (500, 0, 700)] {
        order(&mut world, "ship", sail(speed, degrees));
        let start = world.pos("player:ada");
        for _ in 0..ticks {
            let before = world.pos("player:ada");
            world.run(1);
            assert_at(&world, "player:ada", "ship", 1_400, 0);
            assert!(before.within(world.rules().max_step, world.pos("player:ada")));
        }
        assert!(!start.within(500, world.pos("player:ada")));
    }
    let (ship, rules) = (world.pos("ship"), world.rules());
    let gap = [ship.x, ship.y, rules.width as i32 - ship.x, rules.height as i32 - ship.y];
    assert!((1_500..1_510).contains(gap.iter().min().unwrap()), "{ship:?}");
}

#[test]
fn no_cycle_forms_and_nothing_boards_what_cannot_carry_it() {
    let cast = ["ship", "ship:2", "horse", "ada", "bob"].map(|name| (name, MIDDLE));
    let mut world = world(&[&cast[..], &[("cy", MIDDLE.offset(1_600, 0))]].concat());
    order(&mut world, "horse", board("ship", 0, 0));
    for (name, carrier, x) in [
        ("ship", "horse", 0),
        ("ship:2", "ship", 0),
        ("horse", "horse", 0),
        ("ada", "bob", 0),
        ("bob", "horse", 51),
        ("cy", "ship", 0),
    ] {
        order(&mut world, name, board(carrier, x, 0));
        assert_eq!(news(&world, name), [News::Refused], "{name}");
    }
    assert_at(&world, "horse", "ship", 0, 0);
}

#[test]
fn a_sleeper_is_told_once_however_its_carrier_goes() {
    for end in [Order::Despawn, Order::Park, Order::Panic, Order::Teleport(Pos::new(2_000, 2_000))]
    {
        let mut world = voyage();
        world.allow_failures();
        order(&mut world, "ship", end);
        let left_at = world.pos("player:ada");
        world.run(10);
        assert_eq!(news(&world, "player:ada"), [News::Detached]);
        let ada = world.entity("player:ada").unwrap();
        assert_eq!((ada.pos, ada.attachment), (left_at, None));
    }
}

#[test]
fn one_who_parks_aboard_returns_aboard_however_far_the_ship_has_sailed() {
    for delivery_ticks in [1, 7, 100] {
        let mut world = voyage();
        world.logout("player:ada");
        world.run(300);
        let parked = world.entity("player:ada").unwrap();
        assert!(!parked.live && !parked.pos.within(15_000, world.pos("ship")));
        order(&mut world, "ship", sail(40, 1));
        world.deliver_every(delivery_ticks);
        world.login("player:ada");
        for _ in 0..3 {
            assert_at(&world, "player:ada", "ship", 1_400, 0);
            world.run(1);
        }
        assert_eq!(news(&world, "player:ada"), []);
    }
}

#[test]
fn one_whose_ship_is_gone_returns_where_it_left() {
    let mut world = voyage();
    world.logout("player:ada");
    world.run(20);
    let left_at = world.pos("player:ada");
    order(&mut world, "ship", Order::Despawn);
    world.login("player:ada");
    assert_eq!(
        (world.pos("player:ada"), news(&world, "player:ada")),
        (left_at, vec![News::Detached])
    );
}

#[test]
fn a_passenger_can_follow_a_ship_that_teleports_and_keeps_its_heading() {
    let mut world = voyage();
    order(&mut world, "ship", sail(0, 2));
    world.run(10);
    order(&mut world, "ship", sail(0, 0));
    world.run(2);
    let heading = world.entity("ship").unwrap().heading;
    order(&mut world, "ship", Order::Teleport(Pos::new(40_000, 3_000).on_layer(7)));
    order(
        &mut world,
        "player:ada",
        Order::Rejoin { carrier: key("ship"), offset: Offset::new(5, 5) },
    );
    world.run(3);
    assert_at(&world, "player:ada", "ship", 5, 5);
    assert!(heading != Angle::ZERO && world.entity("ship").unwrap().heading == heading);
}

const PASSENGERS: usize = 20;
const DOCK: Pos = MIDDLE.offset(0, -290);

fn berth(passenger: usize) -> Offset {
    Offset::new(passenger as i32 / 2 * 300 - 1_350, passenger as i32 % 2 * 800 - 400)
}

fn player(passenger: usize) -> String {
    format!("player:{passenger}")
}

/// The world has four cells. A ship with a client at each berth circles where they meet.
fn circling_ship(nodes: usize) -> Cluster<Harbor> {
    let (ship, players) = (DOCK, (0..PASSENGERS).map(player).collect::<Vec<_>>());
    let mut cast = vec![("ship", ship)];
    cast.extend(
        players
            .iter()
            .enumerate()
            .map(|(n, name)| (name.as_str(), place(ship, Angle::ZERO, berth(n)))),
    );
    cast.extend(
        [("monster:a", 0, 0), ("monster:b", 1, 0), ("monster:c", 0, 1), ("monster:d", 1, 1)]
            .map(|(name, x, y)| (name, Pos::new(x * 16_000, y * 16_000))),
    );
    let (game, mut rules) = harbor(&cast);
    (rules.cell_size, rules.view_radius) = (MIDDLE.x as u32, 1_200);
    let mut cluster = cluster(game, rules, nodes);
    for (n, name) in players.iter().enumerate() {
        cluster.add_client(Habits::STILL);
        mail(&cluster, name, Order::Board { carrier: key("ship"), offset: berth(n) });
    }
    cluster.settle_clients().unwrap();
    cluster.run_ticks(20).unwrap();
    mail(&cluster, "ship", sail(15, 3));
    cluster
}

/// Checks every committed tick, and returns in how many the moving body lay in all four cells.
fn finish_voyage(cluster: &mut Cluster<Harbor>) -> u64 {
    let (mut last, mut on_the_corner) = (DOCK, 0);
    let watch = |world: &Reference<Harbor>| {
        let Some(ship) = world.entity(key("ship").id()).filter(|ship| ship.pos != last) else {
            return;
        };
        let mut cells = BTreeSet::new();
        for (n, passenger) in
            (0..PASSENGERS).filter_map(|n| Some((n, world.entity(key(&player(n)).id())?)))
        {
            assert_eq!(
                passenger.pos,
                place(ship.pos, ship.transform().heading, berth(n)),
                "{n} at {}",
                world.tick()
            );
            cells.insert((passenger.pos.x / MIDDLE.x, passenger.pos.y / MIDDLE.y));
        }
        (last, on_the_corner) = (ship.pos, on_the_corner + u64::from(cells.len() == 4));
    };
    let world = cluster.finish(watch).unwrap();
    assert!(
        (0..PASSENGERS).all(|n| world.entity(key(&player(n)).id()).unwrap().state.news.is_empty())
    );
    on_the_corner
}

/// Runs for a while, in which every client must see each passenger on deck.
fn watch_clients(cluster: &mut Cluster<Harbor>, ticks: u64) {
    let mut sightings = 0;
    for _ in 0..ticks * 2 {
        cluster.run_for(25 * MILLI).unwrap();
        for view in (0..PASSENGERS).map(|client| cluster.session(client).view()) {
            let ship =
                view.entity(seen_as("ship")).expect("the ship is in view, in or out of range");
            let heading = Angle((ship.heading() / TAU * 65_536.0).round() as u16);
            let at =
                |entity: client::Entity<'_>| Pos::new(entity.position().x, entity.position().y);
            for (n, seen) in
                (0..PASSENGERS).filter_map(|n| Some((n, view.entity(seen_as(&player(n)))?)))
            {
                assert_eq!(at(seen), place(at(ship), heading, berth(n)), "{n} at {}", view.tick());
                sightings += 1;
            }
        }
    }
    assert!(sightings > ticks * 2 * 5 * PASSENGERS as u64, "{sightings}");
}

fn seen_as(name: &str) -> client::EntityId {
    client::EntityId::from_bytes(key(name).id().to_bytes())
}

#[test]
fn idle_passengers_cost_a_client_no_bytes() {
    let mut cluster = circling_ship(4);
    let bytes_in_100_ticks = |cluster: &mut Cluster<Harbor>| {
        let received = |it: &Cluster<Harbor>| it.session(10).stats(it.now).payload_bytes;
        cluster.run_for(SECOND).unwrap();
        let before = received(cluster);
        cluster.run_for(5 * SECOND).unwrap();
        (received(cluster) - before, cluster.session(10).view().len())
    };
    let crowded = bytes_in_100_ticks(&mut cluster);
    (0..PASSENGERS).filter(|client| *client != 10).for_each(|client| cluster.log_out(client));
    let alone = bytes_in_100_ticks(&mut cluster);
    assert!(crowded.1 > 12 && alone.1 == 2, "{crowded:?} {alone:?}");
    assert!(crowded.0 < alone.0 * 11 / 10 && crowded.0 < 3_000, "{crowded:?} {alone:?}");
}

#[test]
fn a_ship_of_twenty_turns_across_a_corner_through_a_split_and_a_death() {
    let mut cluster = circling_ship(3);
    watch_clients(&mut cluster, 40);
    assert_eq!(cluster.overview().splits, 2);
    cluster.start_node();
    watch_clients(&mut cluster, 100);
    assert_eq!((cluster.overview().splits, cluster.busy_nodes().len()), (3, 4));

    cluster.start_node();
    cluster.kill(cluster.busy_nodes()[0]);
    watch_clients(&mut cluster, 100);
    assert!(finish_voyage(&mut cluster) > 30);
    for count in ["restores", "rollbacks", "crossings"] {
        assert!(cluster.tally.of(count) > 0, "no {count}");
    }
}

#[test]
fn a_body_holds_together_while_one_of_its_zones_skips_ticks_and_a_passenger_logs_in_again() {
    let mut cluster = circling_ship(4);
    cluster.log_out(0);
    for node in cluster.busy_nodes() {
        cluster.overload(node, 400, 2 * SECOND);
        cluster.run_for(2 * SECOND).unwrap();
    }
    cluster.log_in(0);
    cluster.settle_clients().unwrap();
    assert!(finish_voyage(&mut cluster) > 10);
    assert!(
        cluster.tally.of("skipped ticks") > 20 && cluster.tally.of("logins") == 21,
        "{}",
        cluster.tally
    );
}
