use gamegrid::{Pos, Tick};
use gamegrid_sim::plan::MILLI;

use super::{
    cluster,
    game::{News, Order},
    harbor, mail, news, order, world,
};
use crate::script::key;

const GUN: Pos = Pos::new(1_000, 1_000);
const FAR: Pos = GUN.offset(30_000, 0);

#[test]
fn a_shot_of_300_metres_hits_only_the_first_in_its_way_in_three_ticks() {
    let mut world = world(&[
        ("gun", GUN),
        ("beside", FAR.offset(-9_000, 30)),
        ("horse", FAR.offset(-5_000, 0)),
        ("first", FAR.offset(-100, 0)),
        ("second", FAR),
    ]);
    order(&mut world, "gun", Order::Shoot(FAR));
    let fired = world.tick();
    world.run(10);
    assert_eq!(
        world.state("gun").news,
        [(fired + 2, News::Hit(key("first").id(), FAR.offset(-130, 0)))]
    );
    assert_eq!(world.state("first").news, [(fired + 3, News::Damaged(10))]);
    assert!(["beside", "horse", "second"].iter().all(|name| news(&world, name).is_empty()));
}

#[test]
fn a_wall_stops_a_shot_and_a_stab_and_nothing_goes_beyond_its_range() {
    let (near, beyond) = (GUN.offset(0, 900), GUN.offset(30_040, 5));
    let mut world =
        world(&[("gun", GUN), ("wall", GUN.offset(0, 500)), ("near", near), ("beyond", beyond)]);
    for attack in [Order::Stab(near), Order::Shoot(near), Order::Shoot(beyond), Order::Bomb(beyond)]
    {
        order(&mut world, "gun", attack);
        world.run(3);
    }
    assert_eq!(news(&world, "wall"), [News::Damaged(1), News::Damaged(10)]);
    assert_eq!((news(&world, "near"), news(&world, "beyond")), (vec![], vec![]));
}

#[test]
fn a_broadcast_wakes_those_of_its_kinds_in_its_area_in_the_next_tick() {
    let centre = FAR.offset(-500, 0);
    let mut world = world(&[
        ("gun", GUN),
        ("inside", FAR),
        ("outside", centre.offset(0, 501)),
        ("upstairs", centre.on_layer(1)),
        ("wall", centre),
        ("horse", centre),
    ]);
    order(&mut world, "gun", Order::Bomb(centre));
    let thrown = world.tick();
    world.run(5);
    assert_eq!(world.state("inside").news, [(thrown + 1, News::Damaged(50))]);
    assert!(
        ["gun", "outside", "upstairs", "wall", "horse"]
            .iter()
            .all(|name| news(&world, name).is_empty())
    );
}

#[test]
fn a_sailor_slides_along_a_wall_and_through_other_sailors() {
    let mut world =
        world(&[("ada", GUN), ("bob", GUN.offset(30, 60)), ("wall", GUN.offset(80, 0))]);
    order(&mut world, "ada", Order::Slide(GUN.offset(60, 60)));
    assert_eq!(world.pos("ada"), GUN.offset(30, 60));
}

#[test]
fn a_shot_and_a_broadcast_cross_zones_that_do_not_touch_in_the_same_ticks() {
    let ballast: Vec<_> =
        (0..8).map(|n| (format!("monster:{n}"), GUN.offset(4_300 * n, -500))).collect();
    let mut cast = vec![("gun", GUN), ("first", FAR.offset(-6_000, 0)), ("second", FAR)];
    cast.extend(ballast.iter().map(|(name, pos)| (name.as_str(), *pos)));
    let (game, mut rules) = harbor(&cast);
    (rules.width, rules.height, rules.cell_size) = (32_768, 2_048, 2_048);
    let mut cluster = cluster(game, rules, 8);
    let nodes = cluster.busy_nodes();
    for round in 0..8 {
        mail(&cluster, "gun", Order::Shoot(FAR));
        mail(&cluster, "gun", Order::Bomb(FAR));
        // The frames of one node come late, so that the others must roll back for what they bring.
        nodes.iter().for_each(|&to| cluster.hold(nodes[round], to, 400 * MILLI));
        cluster.run_ticks(20).unwrap();
    }
    let world = cluster.finish(|_| {}).unwrap();
    let ticks = |name: &str, later: Tick| {
        let news = &world.entity(key(name).id()).unwrap().state.news;
        news.iter().map(|(tick, _)| tick - later).collect::<Vec<_>>()
    };
    assert_eq!(ticks("gun", 2).len(), 8);
    assert_eq!((ticks("first", 3), ticks("second", 1)), (ticks("gun", 2), ticks("gun", 2)));
    assert!(cluster.tally.of("rollbacks") > 0);
}
