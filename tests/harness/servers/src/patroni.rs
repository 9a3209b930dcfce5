//! Two PostgreSQL servers under Patroni, behind HAProxy.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    os::unix::{fs::chown, process::CommandExt},
    path::PathBuf,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::{
    Etcd, Postgres, free_port,
    postgres::{owner, program},
    process::{Process, children, daemon},
};

pub struct Patroni {
    _proxy: Process,
    members: Vec<Member>,
    /// Patroni's own. Dropped after the members.
    _etcd: Etcd,
    port: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replication {
    Synchronous,
    Asynchronous,
}

/// A Patroni and its server. Dropping it kills both, as when their machine is lost.
struct Member {
    process: Option<Process>,
    folder: TempDir,
    port: u16,
    api_port: u16,
}

impl Patroni {
    /// Returns once the replica follows, and could be promoted.
    pub fn start(replication: Replication) -> Self {
        let (etcd, port) = (Etcd::start(), free_port());
        let members = vec![Member::start(&etcd, replication), Member::start(&etcd, replication)];
        let backends = members.iter().map(|Member { port, api_port, .. }| {
            format!("  server {port} 127.0.0.1:{port} check port {api_port}\n")
        });
        let config = format!(
            "listen primary\n  bind 127.0.0.1:{port}\n  mode tcp\n  timeout connect 2s\n  \
             timeout client 30m\n  timeout server 30m\n  option httpchk GET /primary\n  \
             default-server inter 500ms fall 4 rise 2 on-marked-down shutdown-sessions\n{}",
            backends.collect::<String>()
        );
        let path = members[0].folder.path().join("haproxy.cfg");
        fs::write(&path, config).expect("the folder is writable");
        let mut command = Command::new(daemon("haproxy"));
        command.args(["-db", "-f"]).arg(&path);
        let is_primary = || sql(port, "SELECT pg_is_in_recovery()").as_deref() == Some("f");
        let log = path.with_extension("log");
        let _proxy = Process::start(&mut command, "haproxy", &log, Signal::KILL, is_primary);

        let wanted = if replication == Replication::Synchronous { "sync" } else { "async" };
        let query = "SELECT sync_state FROM pg_stat_replication WHERE state = 'streaming'";
        wait_until("the replica follows", || sql(port, query).as_deref() == Some(wanted));
        // Patroni promotes only a replica that it has also named as synchronous in etcd.
        let path = format!("GET /{wanted} HTTP/1.0\r\n\r\n");
        wait_until("Patroni knows that", || answers_ok(members[1].api_port, &path));
        Self { _proxy, members, _etcd: etcd, port }
    }

    /// Through the proxy.
    pub fn url(&self) -> String {
        url(self.port)
    }

    /// Has the replica fall behind from now on, by freezing the process that feeds it.
    pub fn stall_replication(&self) {
        let sender = sql(self.port, "SELECT pid FROM pg_stat_replication");
        let sender = sender.and_then(|pid| Pid::from_raw(pid.parse().ok()?));
        kill_process(sender.expect("a replica follows"), Signal::STOP).expect("it is ours");
    }

    /// Kills the first primary with its Patroni, and waits until the proxy leads to the other.
    pub fn kill_primary(&mut self) {
        assert_eq!(sql(self.port, "SHOW port"), Some(self.members[0].port.to_string()));
        self.members.remove(0);
        let promoted = Some(self.members[0].port.to_string());
        wait_until("the replica is promoted", || sql(self.port, "SHOW port") == promoted);
    }
}

impl Member {
    fn start(etcd: &Etcd, replication: Replication) -> Self {
        let folder = TempDir::new().expect("a temporary folder can be made");
        let (port, api_port, path) = (free_port(), free_port(), folder.path());
        let login = format!("{{ username: gamegrid, password: {} }}", Postgres::PASSWORD);
        let config = format!(
            "scope: test
name: member{port}
restapi: {{ listen: '127.0.0.1:{api_port}', connect_address: '127.0.0.1:{api_port}' }}
etcd3: {{ host: '{}' }}
watchdog: {{ mode: 'off' }}
bootstrap:
  dcs: {{ ttl: 20, loop_wait: 1, retry_timeout: 8, maximum_lag_on_failover: 1000000000, synchronous_mode: {} }}
  pg_hba: ['host all all 127.0.0.1/32 scram-sha-256', 'host replication all 127.0.0.1/32 scram-sha-256']
postgresql:
  listen: '127.0.0.1:{port}'
  connect_address: '127.0.0.1:{port}'
  data_dir: '{}/data'
  bin_dir: '{}'
  pgpass: '{2}/pgpass'
  parameters: {{ unix_socket_directories: '' }}
  basebackup: {{ checkpoint: fast }}
  authentication:
    superuser: {login}
    replication: {{ username: replicator, password: {} }}
",
            etcd.url().replace("http://", ""),
            replication == Replication::Synchronous,
            path.display(),
            program("initdb").parent().map(PathBuf::from).unwrap_or_default().display(),
            Postgres::PASSWORD,
        );
        fs::write(path.join("patroni.yml"), config).expect("the folder is writable");
        let mut command = Command::new("patroni");
        command.arg("patroni.yml").current_dir(path).env("HOME", path);
        if let Some((user, group)) = owner() {
            chown(path, Some(user), Some(group)).expect("root can give a folder away");
            command.uid(user).gid(group);
        }
        let ready = || answers_ok(api_port, "GET /readiness HTTP/1.0\r\n\r\n");
        let package = "patroni python3-etcd";
        let process = Process::start(&mut command, package, &path.join("log"), Signal::KILL, ready);
        Self { process: Some(process), folder, port, api_port }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.process = None;
        // Patroni does not keep the server as its child.
        let file = fs::read_to_string(self.folder.path().join("data/postmaster.pid"));
        let server = file.ok().and_then(|file| Pid::from_raw(file.lines().next()?.parse().ok()?));
        if let Some(server) = server {
            kill_process(server, Signal::STOP).ok();
            for process in children(server).collect::<Vec<_>>().into_iter().chain([server]) {
                kill_process(process, Signal::KILL).ok();
            }
        }
    }
}

fn url(port: u16) -> String {
    format!("postgres://gamegrid:{}@127.0.0.1:{port}/postgres", Postgres::PASSWORD)
}

fn sql(port: u16, sql: &str) -> Option<String> {
    let output =
        Command::new(program("psql")).args(["-XAtq", "-d", &url(port), "-c", sql]).output();
    let output = output.ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn answers_ok(port: u16, request: &str) -> bool {
    let ask = || {
        let (mut socket, mut answer) = (TcpStream::connect(("127.0.0.1", port))?, String::new());
        socket.write_all(request.as_bytes())?;
        socket.read_to_string(&mut answer).map(|_| answer)
    };
    ask().is_ok_and(|answer| answer.split(' ').nth(1) == Some("200"))
}

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(250));
    }
}
