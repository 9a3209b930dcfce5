//! The HorizontalPodAutoscaler follows the players up and down. Nothing here scales by hand.

use anyhow::{Result, ensure};

use crate::{
    bots::{self, Bots},
    cluster::{items, number},
    mistakes::{VALID, check_refusal},
    shell::{say, until},
    world::{MIN_REPLICAS, World, holders},
};

pub fn zone_nodes(world: &World) -> Result<()> {
    await_replicas(world, "zone-node", MIN_REPLICAS)?;
    let first_pods = world.cluster.pod_names("zone-node")?;
    let bots = Bots::arrive(world)?;
    let crowded = world.await_status("zones lie on new pods", |status| {
        holders(status).iter().filter(|&&node| !first_pods.iter().any(|it| it == node)).count() >= 2
    })?;
    let (replicas, splits) = (world.replicas("zone-node")?, number(&crowded["totals"]["splits"])?);
    ensure!(replicas >= 4 && splits >= 3, "there are {replicas} replicas after {splits} splits");
    say(format!(
        "the autoscaler went from {MIN_REPLICAS} to {replicas} nodes, for {splits} splits"
    ));

    bots.leave()?;
    let calm = world.await_status("the zones have merged", |it| items(&it["zones"]).len() == 1)?;
    let merges = number(&calm["totals"]["merges"])?;
    ensure!(merges > number(&crowded["totals"]["merges"])?, "no merge is counted: {calm}");
    await_replicas(world, "zone-node", MIN_REPLICAS)?;
    say(format!("back at {MIN_REPLICAS} nodes and one zone, after {merges} merges"));
    world.verify()?;
    world.check_no_restarts()?;

    let second_world =
        world.cluster.helm(&format!("install second k8s/chart {VALID} --dry-run=server"));
    check_refusal(second_world, "autoscaling.mode")
}

pub fn gateways(world: &World) -> Result<()> {
    let bots = Bots::arrive(world)?;
    until("the autoscaler is told of every connection", || {
        let connections = world.external_metric("gamegrid_gateway_connections")?;
        ensure!(connections == bots::COUNT, "it is told of {connections}");
        Ok(())
    })?;
    // The target moves in place of the crowd, so that clients are there when gateways go.
    for gateways in [4, MIN_REPLICAS] {
        world.upgrade(&format!("gateway.targetConnections={}", bots::COUNT / gateways))?;
        await_replicas(world, "gateway", gateways)?;
    }
    bots.leave()
}

fn await_replicas(world: &World, role: &str, wanted: u64) -> Result<()> {
    until(&format!("there are {wanted} pods of {role}"), || {
        let (replicas, pods) = (world.replicas(role)?, world.cluster.pods(role)?.len() as u64);
        ensure!((replicas, pods) == (wanted, wanted), "there are {pods}, of {replicas} replicas");
        Ok(())
    })
}
