//! New builds take the world over under a crowd, and one that cannot is kept out.

use anyhow::{Context, Result, ensure};

use crate::{
    bots::Bots,
    cluster::{WORLD, number, text},
    images,
    shell::{say, until},
    world::{ROLES, World},
};

pub fn run(world: &World) -> Result<()> {
    let secrets = || {
        world.cluster.kubectl("get secrets -l app.kubernetes.io/name=gamegrid -o jsonpath={..data}")
    };
    let kept = secrets()?;
    // First with gateways that stay, so that the gap is the update's alone.
    world.upgrade(&format!("gateway.image={}:1", images::GAME))?;
    let gateways = until("the gateways are settled", || {
        let pods = world.cluster.pods("gateway")?;
        let is_leaving = pods.iter().any(|it| !it["metadata"]["deletionTimestamp"].is_null());
        ensure!(!is_leaving, "one is still leaving");
        world.cluster.pod_names("gateway")
    })?;
    let bots = Bots::arrive(world)?;
    let before = world.witness()?;
    world.upgrade("image.tag=2")?;
    let status = world.await_status("version 2 has the world", |it| it["version"] == 2)?;
    let tick = number(&status["updated_at"]).context("the world was stopped")?;
    let after = world.witness()?;
    let gap = bots.leave_with_gap()?;
    say(format!("version 2 took over at tick {tick}, with a longest gap of {gap} ms"));
    let letters = &after["state"]["letters"];
    let is_converted = after["version"] == 2 && letters["old"] == before["state"]["letters"];
    ensure!(
        is_converted && after["id"] == before["id"],
        "the witness was {before}, and is {after}"
    );
    ensure!(world.cluster.pod_names("gateway")? == gateways, "a gateway was replaced");
    ensure!(kept.contains("token-secret") && kept == secrets()?, "the upgrade changed a secret");
    let old = world.cluster.json(&format!("exec {} -- /game verify --json", gateways[0]))?;
    ensure!(old["ok"] == true && old["replaced_at"] == tick, "version 1's verify says {old}");
    ensure!(world.verify()? == tick, "version 2's verify does not begin at tick {tick}");

    world.upgrade("gateway.image=")?;
    world.cluster.await_gone("gateway", &gateways)?;
    let (bots, gateways) = (Bots::arrive(world)?, world.cluster.pod_names("gateway")?);
    set_image(world, "1")?;
    until("version 1 refuses the world", || {
        let pods = world.cluster.pods("coordinator")?;
        let mut ends =
            pods.iter().map(|it| &it["status"]["containerStatuses"][0]["lastState"]["terminated"]);
        ensure!(ends.any(|end| text(&end["message"]).contains("version 2")), "no pod says so");
        Ok(())
    })?;
    let before = world.witness()?;
    let running = world.cluster.pod_names("gateway")?;
    ensure!(gateways.iter().all(|it| running.contains(it)), "a refused build replaced a gateway");
    world.await_status("version 2 runs on", |it| it["updated_at"] == tick)?;
    say("a step back to version 1 is refused, and the world runs on");

    world.replace_pods(|| set_image(world, "2-assets"))?;
    world.witness()?;
    let gap = bots.leave_with_gap()?;
    let tick = number(&world.await_status("the world runs", |_| true)?["updated_at"])?;
    ensure!(tick > number(&before["tick"])?, "the new assets have not taken over");
    ensure!(world.verify()? == tick, "verify does not begin at tick {tick}");
    say(format!(
        "after `kubectl set image`, new assets took over at tick {tick}, and every pod was replaced, \
         with a longest gap of {gap} ms"
    ));
    world.check_no_restarts()
}

/// Without Helm, as other tools do it.
fn set_image(world: &World, tag: &str) -> Result<()> {
    let deployments = ROLES.map(|role| format!("deploy/{WORLD}-{role}")).join(" ");
    let line = format!("set image {deployments} *={}:{tag}", images::GAME);
    world.cluster.kubectl(&line).map(drop)
}
