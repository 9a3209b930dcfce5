//! A cluster's roles, and the clients that play on them.

use std::{collections::BTreeMap, fs, path::PathBuf, thread};

use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use super::{Door, Seen, Witnesses, proxy::Proxy, spread, trial::GATE_VARIABLE};
use crate::{Cluster, Process, Program, Role, Signal, free_port, http_get, number, wait_for};

/// Roles on servers of their own. Each node has one slot.
pub struct Stage {
    pub coordinators: Vec<Role>,
    pub nodes: BTreeMap<String, Role>,
    pub gateways: Vec<Role>,
    pub cluster: Cluster,
    /// For the test's own files.
    pub folder: TempDir,
    nodes_started: u32,
}

/// The game's own bots, in a process of their own, and a few witnesses.
pub struct Audience {
    pub witnesses: Witnesses,
    bots: Process,
    count: u32,
}

/// What an audience saw, in a run that dropped nobody and lost nothing.
pub struct Played {
    pub bots: Report,
    pub witnesses: Vec<Seen>,
}

/// What `bots --json` prints.
#[derive(Debug, Deserialize)]
pub struct Report {
    pub connected: u64,
    pub dropped: u64,
    pub inputs_sent: u64,
    pub inputs_committed: u64,
    pub longest_gap_ms: u64,
    pub longest_stall_ms: u64,
    pub updates_per_second: f64,
}

impl Report {
    /// Ends the bots, and asserts that none was dropped and that every input was committed.
    pub fn of(bots: &mut Process, count: u32) -> Self {
        let report = bots.end_with(Signal::TERM).json();
        let bots: Self = serde_json::from_value(report).expect("bots print a report");
        assert_eq!((bots.connected, bots.dropped), (count.into(), 0), "{bots:?}");
        assert!(bots.inputs_sent > 0 && bots.inputs_committed == bots.inputs_sent, "{bots:?}");
        bots
    }
}

impl Stage {
    /// Only the servers run.
    pub fn empty(program: &Program) -> Self {
        let (coordinators, nodes, gateways) = Default::default();
        let folder = TempDir::new().expect("a temporary folder can be made");
        let cluster = Cluster::start(program);
        Self { coordinators, nodes, gateways, cluster, folder, nodes_started: 0 }
    }

    /// A running world with one coordinator, which has these flags, and one gateway.
    pub fn start(program: &Program, flags: &str, nodes: usize) -> Self {
        let mut stage = Self::empty(program);
        stage.fill(flags, nodes);
        stage
    }

    /// Starts what [`start`](Self::start) does, and waits until the world runs.
    pub fn fill(&mut self, flags: &str, nodes: usize) -> Value {
        self.add_gateway();
        self.add_nodes(nodes);
        self.add_coordinator(flags);
        self.status_when("the world to run", |status| {
            status["state"] == "running" && list(status, "nodes").len() == self.nodes.len()
        })
    }

    /// Waits until it leads or stands by.
    pub fn add_coordinator(&mut self, flags: &str) {
        let mut coordinator = self.cluster.role(&format!("coordinator {flags}"));
        coordinator.wait_until_ready();
        self.coordinators.push(coordinator);
    }

    pub fn add_gateway(&mut self) {
        self.gateways.push(self.cluster.role("gateway"));
    }

    pub fn add_nodes(&mut self, count: usize) {
        for _ in 0..count {
            self.add_node("");
        }
    }

    /// Returns its name.
    pub fn add_node(&mut self, flags: &str) -> String {
        self.add_node_at(free_port(), flags)
    }

    /// Starts a node that all other members reach through the proxy.
    pub(super) fn add_node_behind_proxy(&mut self) -> (String, Proxy) {
        let port = free_port();
        let proxy = Proxy::start(port);
        (self.add_node_at(port, &format!("--advertise {}", proxy.address())), proxy)
    }

    /// While this file exists, a step of `trial` that is told to hang does.
    pub fn gate(&self) -> PathBuf {
        self.folder.path().join("gate")
    }

    pub fn door(&self) -> Door {
        Door { urls: self.gateways.iter().map(|it| format!("ws://{}", it.listen)).collect() }
    }

    /// Returns once all of them play.
    pub fn admit(&self, count: u32) -> Audience {
        self.admit_as("witness", count)
    }

    /// The same, with other keys for the witnesses.
    pub fn admit_as(&self, name: &str, count: u32) -> Audience {
        let witnesses = Witnesses::enter(&self.door(), name, spread(WITNESSES));
        Audience { witnesses, bots: self.start_bots(count), count }
    }

    /// Returns once all of them play.
    pub fn start_bots(&self, count: u32) -> Process {
        let line = format!("bots --json --count {count} --url {}", self.door().urls.join(","));
        let mut bots = self.cluster.program.start(&line);
        let all_in = format!(" {count} bots are in");
        bots.wait_for("all were in", |bots| {
            bots.log().lines().any(|it| it.ends_with(&all_in) && !it.contains(" of ")).then_some(())
        });
        bots
    }

    /// Asserts that the world goes on, that nobody was dropped, that every input was committed,
    /// and that `verify` passes.
    pub fn finish(&self, mut audience: Audience) -> Played {
        audience.witnesses.wait_for_progress();
        let bots = Report::of(&mut audience.bots, audience.count);
        let witnesses = audience.witnesses.leave();
        self.verify();
        Played { bots, witnesses }
    }

    pub fn verify(&self) {
        let verdict = self.cluster.program.run("verify --json").json();
        assert!(verdict["ok"] == true && number(&verdict, "/ticks") > 0, "{verdict}");
    }

    #[track_caller]
    pub fn admin(&self, command: &str) -> Value {
        let line = format!("admin {command} --json --admin {}", self.cluster.admin());
        self.cluster.program.run(&line).json()
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.status_when("a leader to answer", |_| true)
    }

    #[track_caller]
    pub fn status_when(&self, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        self.cluster.status_when(what, wanted)
    }

    /// Waits until every node holds one zone.
    #[track_caller]
    pub fn wait_until_spread(&self) -> Value {
        self.status_when("one zone on each node", |status| {
            let zones = list(status, "zones");
            let is_busy = |name: &String| zones.iter().any(|zone| zone["node"] == **name);
            zones.len() == self.nodes.len() && self.nodes.keys().all(is_busy)
        })
    }

    /// Waits until no zone is on this node.
    #[track_caller]
    pub fn wait_until_vacated(&self, name: &str) -> Value {
        self.status_when("a node's zones to move", |status| {
            let zones = list(status, "zones");
            !zones.is_empty() && zones.iter().all(|zone| zone["node"] != name)
        })
    }

    /// Waits until `admin status` has a holdup with these words.
    #[track_caller]
    pub fn wait_for_holdup(&self, words: &str) -> Value {
        self.status_when(&format!("a holdup with {words:?}"), |status| {
            let mut holdups = list(status, "holdups").iter().filter_map(Value::as_str);
            holdups.any(|holdup| holdup.contains(words))
        })
    }

    /// The node whose zone has the most players.
    pub fn busiest_node(&self) -> String {
        let status = self.status();
        let zone = list(&status, "zones").iter().max_by_key(|zone| number(zone, "/players"));
        zone.and_then(|zone| zone["node"].as_str()).expect("a zone runs").to_owned()
    }

    pub fn take_node(&mut self, name: &str) -> Role {
        self.nodes.remove(name).unwrap_or_else(|| panic!("no node is called {name:?}"))
    }

    /// The index of the coordinator that leads.
    pub fn leader(&self) -> usize {
        let leads = |role: &Role| self.cluster.program.status(&role.admin).is_some();
        wait_for("a leader", || self.coordinators.iter().position(leads))
    }

    /// The resident memory of all roles.
    pub fn resident_mebibytes(&self) -> f64 {
        let roles = self.coordinators.iter().chain(self.nodes.values()).chain(&self.gateways);
        let kibibytes = |role: &Role| -> Option<f64> {
            let status = fs::read_to_string(format!("/proc/{}/status", role.process.id())).ok()?;
            let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
            line.trim().strip_suffix(" kB")?.parse().ok()
        };
        roles.map(|role| kibibytes(role).expect("the role runs")).sum::<f64>() / 1024.0
    }

    fn add_node_at(&mut self, port: u16, flags: &str) -> String {
        self.nodes_started += 1;
        let name = format!("node-{}", self.nodes_started);
        let [listen, admin] = [port, free_port()].map(|port| format!("127.0.0.1:{port}"));
        let line =
            format!("zone-node --slots 1 --name {name} --listen {listen} --admin {admin} {flags}");
        let process =
            Process::start(self.cluster.program.command(&line).env(GATE_VARIABLE, self.gate()));
        self.nodes.insert(name.clone(), Role { process, listen, admin });
        name
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if thread::panicking() {
            let line = format!("admin status --admin {}", self.cluster.admin());
            let output = self.cluster.program.command(&line).output();
            output.iter().for_each(|it| eprintln!("{}", String::from_utf8_lossy(&it.stdout)));
        }
    }
}

/// An array in a status.
#[track_caller]
pub fn list<'a>(status: &'a Value, name: &str) -> &'a [Value] {
    status[name].as_array().unwrap_or_else(|| panic!("there is no list {name:?} in {status}"))
}

/// The sum of a metric's series, or the one that `name` gives with its labels.
#[track_caller]
pub fn metric(role: &Role, name: &str) -> f64 {
    metric_at(&role.admin, name)
}

/// The same, of the process with this `--admin` address.
#[track_caller]
pub fn metric_at(admin: &str, name: &str) -> f64 {
    let (_, page) = http_get(admin, "/metrics").expect("the role serves its metrics");
    let is_wanted =
        |line: &&str| line.strip_prefix(name).is_some_and(|it| it.starts_with(['{', ' ']));
    let series = page.lines().filter(is_wanted);
    series.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
}

const WITNESSES: u32 = 8;
