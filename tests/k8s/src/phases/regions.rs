//! Gateways with regions come and go under a crowd, and its players move between them with no break.

use anyhow::{Result, ensure};

use crate::{
    bots::{self, Bots},
    cluster::{WORLD, items, number, text},
    shell::{say, until},
    world::{MIN_REPLICAS, World},
};

const MAX_REPLICAS: u64 = 4;
const FIRST_PORT: u64 = 7800;
/// A target at which the autoscaler wants its minimum.
const FEW: &str = "gateway.targetConnections=1000";

pub fn run(world: &World) -> Result<()> {
    // The bots are in the cluster, so a gateway's own Service is its public address.
    replace_gateways(
        world,
        &format!(
            "gateway.regions.enabled=true,gateway.regions.url=ws://{{name}}:{{number}},\
             gateway.regions.firstPort={FIRST_PORT},gateway.maxReplicas={MAX_REPLICAS},{FEW}"
        ),
    )?;
    await_pods(world, MIN_REPLICAS)?;
    let bots = Bots::arrive(world)?;
    await_shares(world, MIN_REPLICAS)?;

    // The target moves in place of the crowd, so that no login can be what fills a new gateway.
    world.upgrade("gateway.targetConnections=1")?;
    let shares = await_shares(world, MAX_REPLICAS)?;
    let newcomers: u64 = shares[MIN_REPLICAS as usize..].iter().sum();
    world.upgrade(FEW)?;
    await_shares(world, MIN_REPLICAS)?;

    let set = format!("statefulset/{WORLD}-gateway");
    world.cluster.kubectl(&format!("rollout restart {set}"))?;
    world.cluster.kubectl(&format!("rollout status {set} --timeout=8m"))?;
    await_shares(world, MIN_REPLICAS)?;

    // A bot that lost its connection would have resumed, or else counts as dropped.
    let report = bots.leave_with_report()?;
    let (moves, resumes) = (number(&report["moves"])?, number(&report["resumes"])?);
    // The newcomers' players came and left, and then every bot lost its gateway to the restart.
    let least = 2 * newcomers + bots::COUNT;
    ensure!(resumes == 0 && moves >= least, "{least} moves and no resume are due: {report}");
    say(format!("the bots made {moves} moves, and no resume"));
    world.verify()?;
    world.check_no_restarts()?;
    replace_gateways(world, "gateway.regions.enabled=false")
}

/// For values that change the gateways' kind.
fn replace_gateways(world: &World, values: &str) -> Result<()> {
    let old = world.cluster.pod_names("gateway")?;
    world.upgrade(values)?;
    world.cluster.await_gone("gateway", &old)
}

/// Waits until exactly the first `count` gateways are there and ready, and returns their names.
fn await_pods(world: &World, count: u64) -> Result<Vec<String>> {
    let names: Vec<_> =
        (FIRST_PORT..FIRST_PORT + count).map(|port| format!("{WORLD}-gateway-{port}")).collect();
    until(&format!("{count} gateways are ready"), || {
        let pods = world.cluster.pod_names("gateway")?;
        ensure!(pods == names, "the pods are {pods:?}");
        let set = world.cluster.json(&format!("get statefulset {WORLD}-gateway -o json"))?;
        ensure!(set["status"]["readyReplicas"] == count, "their status is {}", set["status"]);
        Ok(())
    })?;
    Ok(names)
}

/// Waits until `count` gateways hold all bots, and each a third of an even share or more.
fn await_shares(world: &World, count: u64) -> Result<Vec<u64>> {
    let names = await_pods(world, count)?;
    let shares = until(&format!("{count} gateways share the bots"), || {
        let status = world.game("admin status")?;
        let gateways = &status["gateways"];
        let clients = |pod: &String| {
            let own = items(gateways).iter().find(|it| text(&it["name"]) == pod);
            own.and_then(|it| it["clients"].as_u64()).unwrap_or(0)
        };
        let shares: Vec<_> = names.iter().map(clients).collect();
        let is_fair = shares.iter().all(|share| 3 * share * count >= bots::COUNT);
        ensure!(is_fair && shares.iter().sum::<u64>() == bots::COUNT, "they are {gateways}");
        Ok(shares)
    })?;
    say(format!("{count} gateways hold {shares:?} bots"));
    Ok(shares)
}
