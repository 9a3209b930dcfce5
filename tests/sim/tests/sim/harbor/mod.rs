//! Carriers, shots and instances, in a test world and in the simulated cluster.

mod game;
mod instances;
mod ships;
mod shots;

use gamegrid::{Angle, Assets, Game, Offset, Pos, Rules, testing::TestWorld};
use gamegrid_sim::{cluster::Cluster, plan::Plan, random::Random};
use gamegrid_store::OperatorStore;
use gamegrid_world::step::Model;

use self::game::{Harbor, News, Order};
use crate::script::key;

type World = TestWorld<Harbor>;

/// All of the cast but the players exist from the start.
fn harbor(cast: &[(&str, Pos)]) -> (Harbor, Rules) {
    let (mut game, mut rules) = Harbor::load(&Assets::new()).unwrap();
    game.places = cast.iter().map(|&(name, pos)| (key(name), pos)).collect();
    let keys = game.places.iter().map(|(key, _)| key.clone());
    rules.boot_keys = keys.filter(|key| !key.as_str().starts_with("player")).collect();
    (game, rules)
}

fn world(cast: &[(&str, Pos)]) -> World {
    let (game, mut rules) = harbor(cast);
    rules.width *= 4;
    let mut world = World::with(game, rules).unwrap();
    world.run(5);
    world
}

/// Runs the tick in which it is obeyed.
fn order(world: &mut World, name: &str, order: Order) {
    world.admin(name, &serde_json::to_string(&order).unwrap());
    world.run(1);
}

fn news(world: &World, name: &str) -> Vec<News> {
    world.state(name).news.into_iter().map(|(_, news)| news).collect()
}

fn board(carrier: &str, x: i32, y: i32) -> Order {
    Order::Board { carrier: key(carrier), offset: Offset::new(x, y) }
}

fn sail(speed: i32, degrees: i32) -> Order {
    Order::Sail { speed, rudder: Angle::from_degrees(degrees) }
}

/// Each node has one slot. Zones split as long as one is free, and never merge.
fn cluster(game: Harbor, rules: Rules, nodes: usize) -> Cluster<Harbor> {
    let mut plan = Plan::new(&rules);
    (plan.nodes, plan.slots) = (nodes, 1);
    let planner = plan.coordinator.planner.as_mut().unwrap();
    (planner.split_above, planner.merge_below, planner.retire_below) = (0.002, 0.0, 0.0);
    let mut cluster = Cluster::new(Model::new(game, rules).unwrap(), plan, Random::new(1));
    cluster.step_micros = 200;
    cluster
        .run_until("a zone on each node", |it| it.busy_nodes().len() == nodes && !it.is_changing())
        .unwrap();
    cluster
}

fn mail(cluster: &Cluster<Harbor>, name: &str, order: Order) {
    cluster.store.send(&key(name), &serde_json::to_string(&order).unwrap(), 0).unwrap();
}
