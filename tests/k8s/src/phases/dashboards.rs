//! Prometheus has found the pods, and has data for every query that the chart ships.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::{
    cluster::{WORLD, items, text},
    mistakes::VALID,
    prometheus::Prometheus,
    shell::{say, until},
    world::{ROLES, World},
};

pub fn run(world: &World, prometheus: &Prometheus) -> Result<()> {
    let cluster = world.cluster;
    until("every pod is scraped", || {
        let up = prometheus.series(&format!("up{{world={WORLD:?}}} == 1"), true)?;
        for role in ROLES {
            for pod in cluster.pod_names(role)? {
                ensure!(up.iter().any(|it| it["pod"] == pod && it["role"] == role), "{pod} is not");
            }
        }
        Ok(())
    })?;

    let maps = cluster.json("get configmaps -l grafana_dashboard=1 -o json")?;
    let files = items(&maps["items"]).iter().filter_map(|map| map["data"].as_object()).flatten();
    let (mut dashboards, mut queries, mut empty) = (0, 0, Vec::new());
    for (name, file) in files {
        let dashboard: Value = serde_json::from_str(text(file))?;
        let targets = targets(&dashboard);
        ensure!(!targets.is_empty(), "{name} has no query");
        (dashboards, queries) = (dashboards + 1, queries + targets.len());
        for (title, target) in targets {
            let query = text(&target["expr"])
                .replace("$namespace", &cluster.namespace)
                .replace("$world", WORLD)
                .replace("$__rate_interval", "30s")
                .replace("$__range", &format!("{}s", prometheus.seconds_running()?));
            if prometheus.series(&query, target["instant"] == true)?.is_empty() {
                empty.push(format!("{name}, {title}: {query}"));
            }
        }
    }
    ensure!(dashboards > 0, "the chart made no dashboard");
    ensure!(empty.is_empty(), "these queries have no data:\n{}", empty.join("\n"));
    say(format!("all {queries} queries of {dashboards} dashboards have data"));

    let groups = prometheus.get("rules")?;
    let rules: Vec<_> =
        items(&groups["groups"]).iter().flat_map(|it| items(&it["rules"])).collect();
    let broken = rules.iter().find(|rule| rule["health"] != "ok");
    ensure!(!rules.is_empty() && broken.is_none(), "an alert cannot be evaluated: {broken:?}");
    check_keda_queries(world, prometheus)
}

/// Each query with the title of its panel. A collapsed row holds panels of its own.
fn targets(parent: &Value) -> Vec<(&str, &Value)> {
    let own = items(&parent["targets"]).iter().map(|target| (text(&parent["title"]), target));
    own.chain(items(&parent["panels"]).iter().flat_map(targets)).collect()
}

/// KEDA takes a query only if it gives one series.
fn check_keda_queries(world: &World, prometheus: &Prometheus) -> Result<()> {
    let keda = "autoscaling.mode=keda,autoscaling.keda.prometheusUrl=http://prometheus:9090";
    let manifest =
        world.cluster.helm(&format!("template {WORLD} k8s/chart {VALID} --set {keda}"))?;
    let quoted = manifest.lines().filter_map(|line| line.trim().strip_prefix("query: "));
    let queries = quoted.map(serde_json::from_str).collect::<Result<Vec<String>, _>>()?;
    ensure!(queries.len() == 2, "KEDA has these queries: {queries:?}");
    for query in queries {
        let series = prometheus.series(&query, false)?;
        ensure!(series.len() == 1, "{query} gives {series:?}");
    }
    Ok(())
}
