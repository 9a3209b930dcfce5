//! Real clients in a pod, which come in through the gateways' Service with tokens.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    cluster::{WORLD, number, text},
    images,
    shell::{say, until},
    world::{World, holders},
};

/// Enough for four zones of at most 15.
pub const COUNT: u64 = 52;

pub struct Bots<'a>(&'a World<'a>);

impl<'a> Bots<'a> {
    /// Returns once all are in, and their zones lie on at least four nodes.
    pub fn arrive(world: &'a World<'a>) -> Result<Self> {
        Self::start(world, "roaming")
    }

    /// The same, but they never move.
    pub fn stand(world: &'a World<'a>) -> Result<Self> {
        Self::start(world, "still")
    }

    fn start(world: &'a World<'a>, gait: &str) -> Result<Self> {
        let url = format!("ws://{WORLD}-gateway:7777");
        let secret = json!({ "name": format!("{WORLD}-secrets"), "key": "token-secret" });
        let container = json!({
            "image": format!("{}:1", images::GAME),
            "args": ["bots", "--url", url, "--count", COUNT.to_string(), "--json"],
            "env": [
                { "name": "GAMEGRID_TOKEN_SECRET", "valueFrom": { "secretKeyRef": secret } },
                { "name": "WALK_GAIT", "value": gait },
            ],
        });
        world.cluster.run_pod(POD, container, json!({}))?;
        let status = world.await_status("all bots are in, on four nodes", |status| {
            status["players"] == COUNT && holders(status).len() >= 4
        })?;
        say(format!("{COUNT} bots play on {} nodes", holders(&status).len()));
        Ok(Self(world))
    }

    /// Ends the bots, and checks that none was dropped and no input was lost.
    pub fn leave(self) -> Result<()> {
        self.leave_with_report().map(drop)
    }

    /// The same. Returns the longest that any of them waited for an update, in milliseconds.
    pub fn leave_with_gap(self) -> Result<u64> {
        number(&self.leave_with_report()?["longest_gap_ms"])
    }

    /// The same. Returns what `bots --json` printed.
    pub fn leave_with_report(self) -> Result<Value> {
        let cluster = self.0.cluster;
        self.0.await_status("all bots are still in", |status| status["players"] == COUNT)?;
        // Unlike a deletion, a deadline sends SIGTERM and keeps the log.
        cluster
            .kubectl(&format!(r#"patch pod {POD} -p {{"spec":{{"activeDeadlineSeconds":1}}}}"#))?;
        let report: Value = until("the bots report", || {
            let pod = cluster.json(&format!("get pod {POD} -o json"))?;
            ensure!(text(&pod["status"]["phase"]) != "Running", "they still run");
            let log = cluster.kubectl(&format!("logs {POD}"))?;
            let line = log.lines().rfind(|line| line.starts_with('{'));
            Ok(serde_json::from_str(line.with_context(|| format!("their log is: {log}"))?)?)
        })?;
        cluster.kubectl(&format!("delete pod {POD}"))?;
        let (sent, gap) = (number(&report["inputs_sent"])?, number(&report["longest_gap_ms"])?);
        let is_whole = report["connected"] == COUNT && report["dropped"] == 0;
        ensure!(
            is_whole && sent > 0 && report["inputs_committed"] == sent,
            "the bots say {report}"
        );
        say(format!("no bot dropped, all {sent} inputs committed, longest gap {gap} ms"));
        self.0.await_status("the bots have left", |status| status["players"] == 0).map(|_| report)
    }
}

const POD: &str = "bots";
