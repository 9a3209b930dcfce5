//! Runs the `arena` beside this program as a cluster on loopback, for `cargo xtask cluster`.

use std::{env, io, time::Duration};

use gamegrid_cluster::{Cluster, Process, Program, Role};
use tokio::signal::unix::{SignalKind, signal};

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let arena = env::current_exe()?.with_file_name("arena");
    eprintln!("starting etcd and PostgreSQL");
    let mut cluster = Cluster::start(&Program::new(&arena));
    let mut roles: Vec<_> = ROLES
        .map(|line| {
            let start =
                |arena: &Program, line: &str| Process::start_apart(&mut arena.command(line));
            (line, cluster.role_with(line, start), 0)
        })
        .into();
    roles.iter_mut().for_each(|(_, role, _)| role.wait_until_ready());
    introduce(&cluster, &roles, &arena.to_string_lossy());
    loop {
        for (line, role, shown_bytes) in &mut roles {
            let log = role.process.log();
            let news = log.get(*shown_bytes..=log.rfind('\n').unwrap_or(0)).unwrap_or_default();
            let (name, id) = (line.split(' ').next().unwrap_or_default(), role.process.id());
            news.lines().for_each(|entry| eprintln!("{name} {id}: {entry}"));
            *shown_bytes += news.len();
        }
        // A role that was killed is reaped here, so that its process id goes away.
        roles.retain_mut(|(_, role, _)| role.process.is_running());
        tokio::select! {
            () = tokio::time::sleep(LOG_INTERVAL) => {}
            _ = interrupt.recv() => return Ok(()),
            _ = terminate.recv() => return Ok(()),
            _ = hangup.recv() => return Ok(()),
        }
    }
}

const ROLES: [&str; 8] = [
    "coordinator --split-at 150",
    "coordinator --split-at 150",
    "zone-node --slots 1 --name node-1",
    "zone-node --slots 1 --name node-2",
    "zone-node --slots 1 --name node-3",
    "zone-node --slots 1 --name node-4",
    "gateway --allow-guests",
    "gateway --allow-guests",
];
const LOG_INTERVAL: Duration = Duration::from_millis(250);

fn introduce(cluster: &Cluster, roles: &[(&str, Role, usize)], arena: &str) {
    println!("\nThe cluster is running. Ctrl-C ends it, and deletes its world.\n");
    let mut gateways = Vec::new();
    for (line, role, _) in roles {
        let what = match line.split(' ').next() {
            Some("gateway") => {
                gateways.push(format!("ws://{}", role.listen));
                format!("play     http://{}", role.listen)
            }
            Some("coordinator") => format!("console  http://{}", role.admin),
            _ => format!("metrics  http://{}/metrics", role.admin),
        };
        println!("  pid {:<8} {line:<35} {what}", role.process.id());
    }
    let (secret, gateways) = (Cluster::SECRET, gateways.join(","));
    println!(
        "\nThe leader's console takes the admin token below. In another shell, try:\n\n  \
         export GAMEGRID_ETCD={} GAMEGRID_STORE={}\n  \
         export GAMEGRID_ADMIN_TOKEN={secret}\n  \
         export GAMEGRID_CLUSTER_SECRET={secret}\n  \
         {arena} bots --count 500 --pattern march --url {gateways}\n  \
         {arena} admin status --admin {}\n  \
         kill -9 PID\n  \
         {arena} zone-node --slots 1\n  \
         {arena} verify\n",
        cluster.etcd.url(),
        cluster.postgres.url(),
        cluster.admin(),
    );
}
