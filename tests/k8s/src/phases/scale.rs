//! The HorizontalPodAutoscaler follows the players up and down. Nothing here scales by hand.

use std::{thread::sleep, time::Duration};

use anyhow::{Result, ensure};

use crate::{
    bots::{self, Bots},
    cluster::{items, number},
    mistakes::{VALID, check_refusal},
    shell::{say, until},
    world::{MIN_REPLICAS, SPLIT_AT, World, holders},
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

/// Holds a steady world one node below its wish, at a size where the autoscaler ignores one more.
pub fn tolerance(world: &World) -> Result<()> {
    world.upgrade("coordinator.splitAt=6")?;
    let bots = Bots::stand(world)?;
    let wish = || number(&world.await_status("the world runs", |_| true)?["nodes_wanted"]);
    let steady_wish = || -> Result<u64> {
        let before = wish()?;
        // Longer than any of the planner's delays.
        sleep(Duration::from_secs(10));
        let after = wish()?;
        ensure!(before == after, "it went from {before} to {after}");
        Ok(after)
    };
    let mut wanted = until("the wish for nodes is steady, and met", || {
        let (wanted, replicas) = (steady_wish()?, world.replicas("zone-node")?);
        ensure!(wanted <= replicas, "there are {replicas} of {wanted}");
        Ok(wanted)
    })?;
    // If no slot was idle, light zones merge to fit the nodes that are left, and the wish falls.
    let short = loop {
        ensure!(wanted > 10, "{wanted} nodes are too few to show anything");
        let short = wanted - 1;
        world.upgrade(&format!("zoneNode.maxReplicas={short}"))?;
        await_replicas(world, "zone-node", short)?;
        world.await_status("the other nodes have left", |status| {
            items(&status["nodes"]).len() as u64 == short
        })?;
        let latest = until("the wish for nodes is steady", steady_wish)?;
        if latest == wanted {
            break short;
        }
        ensure!(latest < wanted, "the wish rose from {wanted} to {latest}");
        wanted = latest;
    };

    world.upgrade("zoneNode.maxReplicas=30")?;
    let replicas = until("the autoscaler adds nodes", || {
        let replicas = world.replicas("zone-node")?;
        ensure!(replicas > short, "there are still {replicas}");
        Ok(replicas)
    })?;
    ensure!(wish()? == wanted, "the wish itself changed, which shows nothing");
    say(format!("on {short} nodes, a wish for {wanted} got {replicas}"));
    bots.leave()?;
    world.upgrade(&format!("coordinator.splitAt={SPLIT_AT}"))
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
