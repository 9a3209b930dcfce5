//! A Prometheus in the test's namespace, with the configuration that users get.

use std::{fs, time::SystemTime};

use anyhow::{Result, ensure};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{
    cluster::{Cluster, items, text},
    images,
    shell::path,
};

pub struct Prometheus<'a> {
    cluster: &'a Cluster,
    began: u64,
}

impl<'a> Prometheus<'a> {
    pub fn start(cluster: &'a Cluster) -> Result<Self> {
        let namespace = &cluster.namespace;
        // It looks in this namespace alone, so that it needs no right beyond it.
        let narrowed = format!("- role: pod\n        namespaces: {{names: [{namespace}]}}");
        let jobs =
            fs::read_to_string(path("k8s/prometheus.yaml"))?.replace("- role: pod", &narrowed);
        let global = "global: {scrape_interval: 5s, evaluation_interval: 15s}";
        let data = json!({
            "prometheus.yaml": format!("{global}\nrule_files: [rules.yaml]\n{jobs}"),
            "rules.yaml": fs::read_to_string(path("k8s/chart/alerts/rules.yaml"))?,
        });
        let metadata = json!({ "name": NAME, "namespace": namespace });
        let map =
            json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data });
        cluster.create("", &map.to_string())?;
        cluster.kubectl(&format!("create serviceaccount {NAME}"))?;
        cluster.kubectl(&format!("create role {NAME} --resource=pods --verb=list,watch"))?;
        let binding = format!("--role={NAME} --serviceaccount={namespace}:{NAME}");
        cluster.kubectl(&format!("create rolebinding {NAME} {binding}"))?;
        let container = json!({
            "image": images::SERVERS,
            "command": [NAME, "--config.file=/config/prometheus.yaml", "--storage.tsdb.path=/data"],
            "volumeMounts": [
                { "name": "config", "mountPath": "/config" },
                { "name": "data", "mountPath": "/data" },
            ],
        });
        let volumes = json!([
            { "name": "config", "configMap": { "name": NAME } },
            { "name": "data", "emptyDir": {} },
        ]);
        cluster.run_pod(
            NAME,
            container,
            json!({ "serviceAccountName": NAME, "volumes": volumes }),
        )?;
        Ok(Self { cluster, began: unix_seconds()? })
    }

    pub fn seconds_running(&self) -> Result<u64> {
        Ok(unix_seconds()? - self.began)
    }

    /// The labels of each series that had a number at some time in the run, or has one now.
    pub fn series(&self, query: &str, is_instant: bool) -> Result<Vec<Value>> {
        let query = utf8_percent_encode(query, NON_ALPHANUMERIC);
        let data = self.get(&if is_instant {
            format!("query?query={query}")
        } else {
            format!(
                "query_range?query={query}&start={}&end={}&step=10",
                self.began,
                unix_seconds()?
            )
        })?;
        let has_number = |series: &&Value| {
            let mut samples = items(&series["values"]).iter().chain([&series["value"]]);
            samples.any(|sample| text(&sample[1]).parse().is_ok_and(f64::is_finite))
        };
        Ok(items(&data["result"])
            .iter()
            .filter(has_number)
            .map(|it| it["metric"].clone())
            .collect())
    }

    pub fn get(&self, route: &str) -> Result<Value> {
        let answer = self.cluster.fetch(NAME, 9090, &format!("/api/v1/{route}"))?;
        let mut answer: Value = serde_json::from_str(&answer)?;
        ensure!(answer["status"] == "success", "Prometheus says {answer}");
        Ok(answer["data"].take())
    }
}

const NAME: &str = "prometheus";

fn unix_seconds() -> Result<u64> {
    Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_secs())
}
