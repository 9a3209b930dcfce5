//! New builds take the world over under a crowd, and one that cannot is kept out.

use anyhow::{Result, ensure};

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
    let (bots, kept) = (Bots::arrive(world)?, secrets()?);
    let before = world.witness()?;
    world.verify()?;

    world.replace_pods(|| world.upgrade("image.tag=2"))?;
    let after = world.witness()?;
    let letters = &after["state"]["letters"];
    let is_converted = after["version"] == 2 && letters["old"] == before["state"]["letters"];
    ensure!(
        is_converted && after["id"] == before["id"],
        "the witness was {before}, and is {after}"
    );
    ensure!(kept.contains("token-secret") && kept == secrets()?, "the upgrade changed a secret");
    let resumed = world.verify()?;
    ensure!(resumed > number(&before["tick"])?, "version 2 began at tick {resumed}");
    say(format!("version 2 goes on from tick {resumed}"));

    set_image(world, "1")?;
    until("version 1 refuses the world", || {
        let pods = world.cluster.pods("coordinator")?;
        let mut ends =
            pods.iter().map(|it| &it["status"]["containerStatuses"][0]["lastState"]["terminated"]);
        ensure!(ends.any(|end| text(&end["message"]).contains("version 2")), "no pod says so");
        Ok(())
    })?;
    let before = world.witness()?;
    ensure!(world.verify()? == resumed, "a build that was refused stopped the world");
    say("a step back to version 1 is refused, and the world runs on");

    world.replace_pods(|| set_image(world, "2-assets"))?;
    world.witness()?;
    bots.leave()?;
    let resumed = world.verify()?;
    ensure!(resumed > number(&before["tick"])?, "the new assets began at tick {resumed}");
    say(format!("after `kubectl set image`, new assets go on from tick {resumed}"));
    world.check_no_restarts()
}

/// Without Helm, as other tools do it.
fn set_image(world: &World, tag: &str) -> Result<()> {
    let deployments = ROLES.map(|role| format!("deploy/{WORLD}-{role}")).join(" ");
    let line = format!("set image {deployments} *={}:{tag}", images::GAME);
    world.cluster.kubectl(&line).map(drop)
}
