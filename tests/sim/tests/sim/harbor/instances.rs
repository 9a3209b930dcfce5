use std::collections::BTreeMap;

use gamegrid::Pos;
use gamegrid_sim::{
    cluster::{Cluster, Habits},
    plan::Plan,
    random::Random,
};
use gamegrid_store::{KeyStatus, OperatorStore};
use gamegrid_world::{RulesExt, step::Model};

use super::{
    World, board, cluster,
    game::{ENTRANCE, Harbor, MIDDLE, MONSTERS, News, Order},
    harbor, mail, news, order, sail, world,
};
use crate::script::key;

fn enter(world: &mut World, name: &str, dungeon: &str) -> u32 {
    let outside = world.pos(name).layer;
    order(world, name, Order::Knock(key(dungeon)));
    world.run_until(50, |world| {
        world.entity(name).is_some_and(|it| it.live && it.pos.layer != outside)
    });
    world.pos(name).layer
}

fn population(world: &World, layer: u32) -> usize {
    world.entities().iter().filter(|entity| entity.pos.layer == layer).count()
}

#[test]
fn closing_an_instance_removes_what_is_in_it_and_returns_its_players() {
    let homes =
        [("player:ada", MIDDLE), ("player:bob", MIDDLE.offset(700, 0)), ("player:cy", MIDDLE)];
    let mut world = world(&homes);
    let layers =
        [("player:ada", "dungeon:1"), ("player:bob", "dungeon:1"), ("player:cy", "dungeon:2")].map(
            |(name, dungeon)| {
                world.login(name);
                enter(&mut world, name, dungeon)
            },
        );
    assert!(layers[0] == layers[1] && layers[0] != layers[2]);
    assert_eq!(
        (world.pos("player:cy"), population(&world, layers[0])),
        (ENTRANCE.on_layer(layers[2]), MONSTERS + 3)
    );

    world.logout("player:bob");
    order(&mut world, "dungeon:1", Order::Close);
    world.run(5);
    assert_eq!(population(&world, layers[0]), 1, "only the parked player is left");
    world.login("player:bob");
    world.run(3);
    assert_eq!([layers[0], layers[2]].map(|layer| population(&world, layer)), [0, MONSTERS + 2]);
    for (name, home) in &homes[..2] {
        assert_eq!((world.pos(name), news(&world, name)), (*home, vec![News::Closed]));
    }
    assert!(
        !layers.contains(&enter(&mut world, "player:ada", "dungeon:1")),
        "its key opens a new one"
    );
}

#[test]
fn one_who_is_on_the_way_into_an_instance_that_closes_comes_back() {
    for head_start in 0..8 {
        let mut world = world(&[("dungeon", MIDDLE), ("ada", MIDDLE)]);
        let inside = world.pos("dungeon");
        world.admin("dungeon", &serde_json::to_string(&Order::Close).unwrap());
        world.run(head_start / 2);
        world.deliver_every(1 + head_start % 2 * 4);
        order(&mut world, "ada", Order::Teleport(inside));
        world.run(40);
        assert_eq!((world.pos("ada"), news(&world, "ada")), (MIDDLE, vec![News::Closed]));
        assert_eq!(population(&world, inside.layer), 0);
    }
}

#[test]
fn the_way_out_leads_past_other_instances_and_back_aboard() {
    let mut world = world(&[("ship", MIDDLE), ("ada", MIDDLE)]);
    order(&mut world, "ada", board("ship", 70, 0));
    order(&mut world, "ship", sail(60, 0));
    enter(&mut world, "ada", "dungeon:1");
    enter(&mut world, "ada", "dungeon:2");
    world.run(100);
    order(&mut world, "ada", Order::Leave);
    world.run(3);
    assert_eq!(world.pos("ada"), world.pos("ship").offset(70, 0));
}

#[test]
fn one_who_is_retried_aboard_a_ship_in_an_instance_has_a_way_out() {
    let (game, rules) = harbor(&[("ship", MIDDLE), ("ada", MIDDLE)]);
    let mut cluster = cluster(game, rules, 1);
    let obey = |cluster: &mut Cluster<Harbor>, name, order| {
        mail(cluster, name, order);
        cluster.run_ticks(30).unwrap();
        let ada = cluster.store.key(&key("ada")).unwrap().unwrap();
        (ada.status, ada.pos.layer)
    };
    obey(&mut cluster, "ada", board("ship", 70, 0));
    assert_eq!(obey(&mut cluster, "ada", Order::PanicOutside), (KeyStatus::SetAside, 0));
    obey(&mut cluster, "ship", Order::Teleport(MIDDLE.in_new_instance()));
    cluster.store.retry_set_aside(key("ada").id()).unwrap();
    let (status, layer) = obey(&mut cluster, "ship", Order::Detach);
    assert!(status == KeyStatus::Live && layer != 0);
    assert_eq!(obey(&mut cluster, "ship", Order::Close), (KeyStatus::Live, 0));
}

#[test]
#[should_panic = "set `Rules::instances`"]
fn a_world_without_instances_says_how_to_get_them() {
    let (game, mut rules) = harbor(&[("ada", MIDDLE)]);
    rules.instances = false;
    let mut world = World::with(game, rules).unwrap();
    world.run(5);
    order(&mut world, "ada", Order::Teleport(MIDDLE.in_new_instance()));
}

const INSTANCES: usize = 40;

/// Opens them `ticks` apart under the default planner, and returns each node's share of the steps.
fn loads(side: u32, ticks: u64) -> Vec<f64> {
    let (game, mut rules) = harbor(&[]);
    (rules.width, rules.height) = (side, side);
    let (sites, mut plan) = (rules.sites(), Plan::new(&rules));
    (plan.nodes, plan.slots) = (4, 1);
    plan.coordinator = Default::default();
    let mut cluster = Cluster::new(Model::new(game, rules).unwrap(), plan, Random::new(1));
    // They need two cores together, and a zone splits at 0.6.
    cluster.step_micros = 100_000 / (INSTANCES * MONSTERS) as u64;
    cluster.run_ticks(1).unwrap();
    for n in 0..INSTANCES {
        mail(&cluster, &format!("dungeon:{n}"), Order::Detach);
        cluster.run_ticks(ticks).unwrap();
    }
    cluster.run_ticks(250).unwrap();
    cluster.run_until("a settled layout", |it| !it.is_changing()).unwrap();
    let zones = cluster.overview().zones;

    let (world, mut steps) = (cluster.finish(|_| {}).unwrap(), BTreeMap::new());
    assert_eq!(world.entities().count(), INSTANCES * (MONSTERS + 1));
    for entity in world.entities() {
        assert_eq!(entity.pos.on_layer(0), ENTRANCE);
        let mut zones = zones.iter().map(|row| row.placement).filter(|it| it.span.until.is_none());
        *steps
            .entry(zones.find(|it| it.span.rect.contains(sites.of(entity.pos))).unwrap().node)
            .or_insert(0.0) += 1.0;
    }
    steps.values().map(|count| count / world.entities().count() as f64).collect()
}

#[test]
fn forty_busy_instances_load_four_nodes_within_a_quarter_of_the_mean() {
    for (side, ticks) in [(10_000, 0), (200_000, 0), (30_000, 8)] {
        let loads = loads(side, ticks);
        let is_even = loads.iter().all(|load| (load * 4.0 - 1.0).abs() <= 0.25);
        assert!(loads.len() == 4 && is_even, "{loads:?} in a world of {side}, {ticks} ticks apart");
    }
}

fn layer_of(cluster: &Cluster<Harbor>, client: usize) -> u32 {
    cluster.session(client).view().layer()
}

#[test]
fn a_client_plays_in_an_instance_of_another_zone_and_a_parked_one_outlasts_a_wider_world() {
    let corners = [("monster:a", Pos::new(0, 0)), ("monster:b", Pos::new(16_000, 16_000))];
    let (game, rules) = harbor(&corners);
    let mut first = cluster(game, rules, 2);
    for client in 0..4 {
        first.add_client(Habits::STILL);
        first.settle_clients().unwrap();
        mail(&first, &format!("player:{client}"), Order::Knock(key(&format!("dungeon:{client}"))));
        first.run_until("the way in", |it| layer_of(it, client) != 0).unwrap();
        let walk = serde_json::to_vec(&Order::Go(ENTRANCE.offset(50, 0))).unwrap();
        first.act(client, |session| session.input(walk)).unwrap();
        first.settle_clients().unwrap();
        first.run_ticks(5).unwrap();
        let session = first.session(client);
        assert_eq!((session.me().unwrap().position().x, session.view().len()), (550, MONSTERS + 2));
        first.log_out(client);
    }
    first.run_ticks(20).unwrap();
    first.finish(|_| {}).unwrap();
    let layers = [0, 1, 2, 3]
        .map(|n| first.store.key(&key(&format!("player:{n}"))).unwrap().unwrap().pos.layer);

    let (game, mut rules) = harbor(&corners);
    rules.width *= 3;
    let plan = Plan::new(&rules);
    let mut second = Cluster::on_store(
        first.store.clone(),
        Model::new(game, rules).unwrap(),
        plan,
        Random::new(2),
    );
    second.step_micros = 1_000;
    second.run_until("several zones", |it| it.busy_nodes().len() > 2 && !it.is_changing()).unwrap();
    for (client, layer) in layers.into_iter().enumerate() {
        second.add_client(Habits::STILL);
        second.run_until("the return", |it| layer_of(it, client) == layer).unwrap();
        mail(&second, &format!("dungeon:{client}"), Order::Close);
        second.run_until("the way out", |it| layer_of(it, client) == 0).unwrap();
    }
    second.verify().unwrap();
}
