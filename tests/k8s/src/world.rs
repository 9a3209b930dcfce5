//! The installed release, as an operator sees it.

use std::{cell::Cell, collections::BTreeSet};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::{
    cluster::{Cluster, WORLD, items, number, text},
    images,
    shell::{say, until},
};

pub const ROLES: [&str; 3] = ["coordinator", "zone-node", "gateway"];
/// The chart's default, for zone nodes and for gateways.
pub const MIN_REPLICAS: u64 = 2;

pub const SPLIT_AT: u64 = 15;

pub struct World<'a> {
    pub cluster: &'a Cluster,
    /// How many the witness has been sent.
    letters: Cell<u64>,
}

/// The chart and the values of the test: its images, small requests, one slot, and `split-at`.
pub fn chart() -> String {
    let (game, servers) = (images::GAME, images::SERVERS);
    let requests =
        ["coordinator", "zoneNode", "gateway", "trial.postgres", "trial.etcd"].map(|part| {
            format!("{part}.resources.requests.cpu=50m,{part}.resources.requests.memory=32Mi")
        });
    format!(
        "{WORLD} k8s/chart --set image.repository={game},image.tag=1 --set {} \
         --set zoneNode.slots=1,coordinator.splitAt={SPLIT_AT} \
         --set trial.enabled=true,trial.postgres.persistent=false \
         --set trial.postgres.image={servers},trial.etcd.image={servers}",
        requests.join(",")
    )
}

impl<'a> World<'a> {
    pub fn install(cluster: &'a Cluster) -> Result<Self> {
        say("helm install");
        cluster.helm(&format!("install {} --wait --timeout 8m", chart()))?;
        let world = Self { cluster, letters: Cell::new(0) };
        world.await_status("the world runs", |_| true)?;
        Ok(world)
    }

    pub fn upgrade(&self, values: &str) -> Result<()> {
        say(format!("helm upgrade --set {values}"));
        let line = format!("upgrade {WORLD} k8s/chart --reuse-values --set {values}");
        self.cluster.helm(&format!("{line} --wait --timeout 8m")).map(drop)
    }

    /// Runs one of the game's commands in any coordinator that is ready, leader or not.
    pub fn game(&self, line: &str) -> Result<Value> {
        self.cluster.json(&format!("exec deploy/{WORLD}-coordinator -- /game {line} --json"))
    }

    /// Waits until the world runs with a status that is `wanted`.
    pub fn await_status(&self, what: &str, wanted: impl Fn(&Value) -> bool) -> Result<Value> {
        until(what, || {
            let status = self.game("admin status")?;
            ensure!(status["state"] == "running" && wanted(&status), "the status is {status}");
            Ok(status)
        })
    }

    /// Replays the journal since the last stop or update, and returns the first tick of that.
    pub fn verify(&self) -> Result<u64> {
        self.await_status("a checkpoint is past", |it| {
            let [gvt, resumed] = ["gvt", "resumed_from"].map(|key| it[key].as_u64().unwrap_or(0));
            gvt > resumed + 100
        })?;
        let verdict = self.game("verify")?;
        ensure!(verdict["ok"] == true && number(&verdict["ticks"])? > 0, "verify says {verdict}");
        say(format!("verify agrees on {} ticks, from {}", verdict["ticks"], verdict["first_tick"]));
        number(&verdict["first_tick"])
    }

    /// Mails the witness, and returns its state once that shows every letter ever sent, once.
    pub fn witness(&self) -> Result<Value> {
        self.await_status("the world runs", |_| true)?;
        self.game("admin send witness hello")?;
        let sent = self.letters.get() + 1;
        self.letters.set(sent);
        let (entity, counted) = until("the witness has read its mail", || {
            let entity = self.game("admin get witness")?;
            let letters = &entity["state"]["letters"];
            let counted = number(letters)
                .or_else(|_| anyhow::Ok(number(&letters["old"])? + number(&letters["new"])?))?;
            ensure!(counted >= sent, "it has {counted} of {sent} letters");
            Ok((entity, counted))
        })?;
        ensure!(counted == sent, "the witness has {counted} letters, and was sent {sent}");
        Ok(entity)
    }

    /// What the autoscaler has told a Deployment to run.
    pub fn replicas(&self, role: &str) -> Result<u64> {
        number(
            &self.cluster.json(&format!("get deploy {WORLD}-{role} -o json"))?["spec"]["replicas"],
        )
    }

    pub fn external_metric(&self, name: &str) -> Result<u64> {
        let api = "/apis/external.metrics.k8s.io/v1beta1/namespaces";
        let list =
            self.cluster.json(&format!("get --raw {api}/{}/{name}", self.cluster.namespace))?;
        ensure!(items(&list["items"]).len() == 1, "the autoscaler would add these up: {list}");
        Ok(text(&list["items"][0]["value"]).parse()?)
    }

    /// Runs `act`, and waits until it has replaced every pod of every role.
    pub fn replace_pods(&self, act: impl FnOnce() -> Result<()>) -> Result<()> {
        let old =
            ROLES.iter().map(|role| self.cluster.pod_names(role)).collect::<Result<Vec<_>>>()?;
        act()?;
        ROLES.iter().zip(old).try_for_each(|(role, old)| self.cluster.await_gone(role, &old))
    }

    /// No role's process has ended by itself.
    pub fn check_no_restarts(&self) -> Result<()> {
        for role in ROLES {
            for pod in self.cluster.pods(role)? {
                let restarts = pod["status"]["containerStatuses"][0]["restartCount"].as_u64();
                ensure!(restarts.unwrap_or(0) == 0, "{} has restarted", pod["metadata"]["name"]);
            }
        }
        Ok(())
    }
}

/// The nodes that hold a zone. A node's name is its pod's.
pub fn holders(status: &Value) -> BTreeSet<&str> {
    items(&status["zones"]).iter().map(|zone| text(&zone["node"])).collect()
}
