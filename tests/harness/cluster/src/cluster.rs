use gamegrid_servers::{Etcd, Postgres};
use serde_json::Value;

use crate::{Process, Program, free_port, http_get, wait_for};

/// Real etcd and PostgreSQL, and the means to start roles on them. Drop the roles first.
pub struct Cluster {
    /// It has the secrets and the servers' addresses in its variables.
    pub program: Program,
    pub etcd: Etcd,
    pub postgres: Postgres,
    /// The admin address of every coordinator that was started.
    coordinators: Vec<String>,
}

/// One process of a cluster.
pub struct Role {
    pub process: Process,
    /// The `host:port` of `--listen`.
    pub listen: String,
    /// The `host:port` of `--admin`.
    pub admin: String,
}

impl Cluster {
    /// Every secret, since the cluster listens only on loopback and is thrown away.
    pub const SECRET: &str = "only-for-a-local-cluster-on-loopback";

    pub fn start(program: &Program) -> Self {
        let (etcd, postgres) = (Etcd::start(), Postgres::start());
        let program = program
            .clone()
            .with("GAMEGRID_ETCD", &etcd.url())
            .with("GAMEGRID_STORE", &postgres.url())
            .with("GAMEGRID_CLUSTER_SECRET", Self::SECRET)
            .with("GAMEGRID_TOKEN_SECRET", Self::SECRET)
            .with("GAMEGRID_ADMIN_TOKEN", Self::SECRET);
        Self { program, etcd, postgres, coordinators: Vec::new() }
    }

    /// Starts a role, such as `zone-node --slots 1`, on free ports. It does not wait. `LISTEN` in the
    /// line stands for the address of its `--listen`.
    pub fn role(&mut self, line: &str) -> Role {
        self.role_with(line, |program, line| program.start(line))
    }

    /// The same, with a say in how the process starts.
    pub fn role_with(&mut self, line: &str, start: impl Fn(&Program, &str) -> Process) -> Role {
        let [listen, admin] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
        if line.starts_with("coordinator") {
            self.coordinators.push(admin.clone());
        }
        let line = line.replace("LISTEN", &listen);
        let process = start(&self.program, &format!("{line} --listen {listen} --admin {admin}"));
        Role { process, listen, admin }
    }

    /// What to give `admin --admin`.
    pub fn admin(&self) -> String {
        self.coordinators.join(",")
    }

    /// Waits for a status that is `wanted`.
    #[track_caller]
    pub fn status_when(&self, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        wait_for(what, || self.program.status(&self.admin()).filter(&wanted))
    }
}

impl Role {
    /// Waits until a series of the metric is above zero.
    #[track_caller]
    pub fn wait_for_metric(&mut self, name: &str) {
        let has_risen = |(_, text): &(u16, String)| {
            text.lines().any(|line| line.starts_with(name) && !line.ends_with(" 0"))
        };
        self.process.wait_for(name, |_| http_get(&self.admin, "/metrics").filter(has_risen));
    }

    #[track_caller]
    pub fn wait_until_ready(&mut self) {
        let is_ready = |(status, _): &(u16, String)| *status == 200;
        self.process
            .wait_for("it was ready", |_| http_get(&self.admin, "/readyz").filter(is_ready));
    }
}
