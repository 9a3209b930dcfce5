//! Wrong values fail at `helm install`, and the API server accepts what right ones make.

use anyhow::{Result, ensure};

use crate::{
    cluster::{Cluster, WORLD},
    mistakes::{EXTRAS, MISTAKES, VALID, check_refusal},
    shell::say,
};

pub fn run(cluster: &Cluster) -> Result<()> {
    check_refusal(cluster.helm(&format!("install {WORLD} k8s/chart")), "image.repository")?;
    for (mistake, value) in MISTAKES {
        let install = format!("install {WORLD} k8s/chart {VALID} --set {mistake}");
        check_refusal(cluster.helm(&install), value)?;
    }
    let made = cluster.kubectl("get deployments,secrets -o name")?;
    ensure!(made.is_empty(), "a refused install left these behind: {made}");
    say(format!("{} mistakes were refused by name", MISTAKES.len() + 1));

    for values in [
        format!("{EXTRAS} --set autoscaling.mode=prometheus-adapter"),
        format!("{EXTRAS} --set autoscaling.mode=none,gateway.regions.enabled=true"),
        "--set autoscaling.mode=none,trial.enabled=true,store.url=".into(),
    ] {
        let manifest = cluster.helm(&format!("template {WORLD} k8s/chart {VALID} {values}"))?;
        cluster.create("--dry-run=server --validate=strict --warnings-as-errors", &manifest)?;
    }
    Ok(())
}
