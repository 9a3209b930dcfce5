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
    let (term, pod) = until("a coordinator leads", || leader(world))?;
    world.cluster.kubectl(&format!("delete pod {pod} {FORCE}"))?;
    let requested = until("the heir answers the autoscaler", || {
        let has_heir = leader(world).is_ok_and(|(latest, _)| latest > term);
        // An error makes the autoscaler wait, but a low answer would make it take nodes away.
        let answer = world.external_metric("gamegrid_nodes_requested")?;
        ensure!(has_heir || answer < 4, "there is no heir yet");
        Ok(answer)
    })?;
    ensure!(requested >= 4, "the autoscaler was told to run {requested} nodes");
    say(format!("deleted the leader: its heir asks for {requested} nodes"));
    Ok(())
}

/// The latest term, and its pod. It goes by the logs, which no network policy stands before.
fn leader(world: &World) -> Result<(u64, String)> {
    let mut terms = Vec::new();
    for pod in world.cluster.pod_names("coordinator")? {
        let log = world.cluster.kubectl(&format!("logs {pod}")).unwrap_or_default();
        let entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let term = |it: Value| text(&it["message"]).strip_prefix("leading, in term ")?.parse().ok();
        terms.extend(entries.filter_map(term).map(|term: u64| (term, pod.clone())));
    }
    terms.into_iter().max().context("none has led")
}

fn busiest<'a>(list: &'a Value, load: &str, name: &str) -> Result<&'a str> {
    let loaded = items(list).iter().filter(|it| it[load].as_u64() > Some(0));
    let most = loaded.max_by_key(|it| it[load].as_u64());
    Ok(text(&most.with_context(|| format!("none of these has {load}: {list}"))?[name]))
}
