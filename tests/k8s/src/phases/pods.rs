//! Pods come and go under a crowd, and the world never stops.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::{
    bots::Bots,
    cluster::{WORLD, items, number, text},
    shell::{say, until},
    world::{ROLES, World, holders},
};

pub fn delete(world: &World) -> Result<()> {
    unstopped(world, || {
        let failovers = delete_busiest_node(world, "")?;
        say(format!("deleted a loaded node with grace: {failovers} failovers"));
        delete_node_by_force(world)?;
        for options in ["", FORCE] {
            let status = world.await_status("the world runs", |_| true)?;
            let gateway = busiest(&status["gateways"], "clients", "name")?;
            world.cluster.kubectl(&format!("delete pod {gateway} {options}"))?;
            world.await_status("its clients have resumed", |status| {
                let others = items(&status["gateways"]).iter().filter(|it| it["name"] != gateway);
                others.filter_map(|it| it["clients"].as_u64()).sum::<u64>() == crate::bots::COUNT
            })?;
            say(format!("deleted a loaded gateway {options}"));
        }
        delete_leader(world)
    })
}

pub fn restart(world: &World) -> Result<()> {
    unstopped(world, || {
        let deployments = ROLES.map(|role| format!("deploy/{WORLD}-{role}")).join(" ");
        world.replace_pods(|| {
            world.cluster.kubectl(&format!("rollout restart {deployments}")).map(drop)
        })?;
        say("every pod was replaced");
        Ok(())
    })
}

const FORCE: &str = "--grace-period=0 --force";

/// Runs `disturb` under bots. `verify` begins at the last stop, so it shows that there was none.
fn unstopped(world: &World, disturb: impl FnOnce() -> Result<()>) -> Result<()> {
    let bots = Bots::arrive(world)?;
    let before = number(&world.witness()?["tick"])?;
    disturb()?;
    world.witness()?;
    bots.leave()?;
    let first = world.verify()?;
    ensure!(first <= before, "the world was stopped before tick {first}");
    world.check_no_restarts()
}

/// The kubelet sends SIGTERM even then, and now and then a node has drained before SIGKILL follows.
fn delete_node_by_force(world: &World) -> Result<()> {
    for _ in 0..6 {
        if let failovers @ 1.. = delete_busiest_node(world, FORCE)? {
            say(format!("deleted a loaded node with no grace: {failovers} failovers"));
            return Ok(());
        }
    }
    bail!("no forced deletion led to a failover")
}

/// Returns the failovers that it took.
fn delete_busiest_node(world: &World, options: &str) -> Result<u64> {
    let before = world.await_status("the world runs", |_| true)?;
    let node = busiest(&before["zones"], "players", "node")?;
    world.cluster.kubectl(&format!("delete pod {node} --ignore-not-found {options}"))?;
    let gone = world.await_status("its zones are elsewhere", |status| {
        !holders(status).contains(node)
            && items(&status["nodes"]).iter().all(|it| it["name"] != node)
    })?;
    let after =
        world.await_status("commit goes on", |it| it["gvt"].as_u64() > gone["tick"].as_u64())?;
    let [before, after] = [&before, &after].map(|status| number(&status["totals"]["failovers"]));
    Ok(after?.saturating_sub(before?))
}

fn delete_leader(world: &World) -> Result<()> {
    let leads = |pod: &String| {
        let metrics = world.cluster.fetch(pod, 7778, "/metrics").unwrap_or_default();
        metrics.lines().any(|line| line == "gamegrid_coordinator_leader 1")
    };
    let leader =
        || world.cluster.pod_names("coordinator")?.into_iter().find(leads).context("none leads");
    let old = until("a coordinator leads", leader)?;
    world.cluster.kubectl(&format!("delete pod {old} {FORCE}"))?;
    // An error makes the autoscaler wait. A low answer would make it take nodes away.
    let requested = until("the autoscaler is answered again", || {
        let answer = world.external_metric("gamegrid_nodes_requested")?;
        if answer >= 4 {
            leader()?;
        }
        Ok(answer)
    })?;
    ensure!(requested >= 4, "the autoscaler was told to run {requested} nodes");
    say(format!("deleted the leader: its heir asks for {requested} nodes"));
    Ok(())
}

fn busiest<'a>(list: &'a Value, load: &str, name: &str) -> Result<&'a str> {
    let loaded = items(list).iter().filter(|it| it[load].as_u64() > Some(0));
    let most = loaded.max_by_key(|it| it[load].as_u64());
    Ok(text(&most.with_context(|| format!("none of these has {load}: {list}"))?[name]))
}
