//! Two network namespaces, and a path between them that delays and drops IP packets.
//!
//! Each has a TUN device, whose packets `socat` hands to a relay here. So both transports run on
//! the kernel's real TCP and UDP, and the kernel needs no `netem`.

use std::{
    os::unix::net::UnixDatagram,
    path::Path,
    process::{self, Command},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use gamegrid_cluster::{Process, wait_for};

/// The server has an address for each of these, and a packet's fate goes by the one that it names.
pub const LOSS_PERCENTS: [u8; 4] = [0, 1, 5, 10];
/// Packets of this address are neither delayed nor dropped.
pub const CLEAR: u8 = 100;
pub const ONE_WAY: Duration = Duration::from_millis(50);
const CLIENTS: u8 = 200;

/// It is deleted when this is dropped.
pub struct Namespace {
    pub name: String,
    socat: Option<Process>,
}

pub fn address(host: u8) -> String {
    format!("10.77.0.{}", host + 1)
}

/// The server's and the clients'.
pub fn connect(folder: &Path) -> Result<[Namespace; 2]> {
    let hosts: [&[u8]; 2] = [&[&LOSS_PERCENTS[..], &[CLEAR]].concat(), &[CLIENTS]];
    let (server, from_server) = Namespace::open(folder, "server", hosts[0])?;
    let (clients, from_clients) = Namespace::open(folder, "clients", hosts[1])?;
    relay(from_server.try_clone()?, from_clients.try_clone()?, 1)?;
    relay(from_clients, from_server, 2)?;
    Ok([server, clients])
}

impl Namespace {
    fn open(folder: &Path, side: &str, hosts: &[u8]) -> Result<(Self, UnixDatagram)> {
        let name = format!("gamegrid-{side}-{}", process::id());
        ip(&format!("netns add {name}")).context("this measurement needs root")?;
        let mut namespace = Self { name: name.clone(), socat: None };
        let [ours, theirs] = ["relay", "socat"].map(|end| folder.join(format!("{side}-{end}")));
        let socket = UnixDatagram::bind(&ours)?;
        let ends = [
            "TUN,tun-name=path,iff-no-pi,up".into(),
            format!("UNIX-SENDTO:{},bind={}", ours.display(), theirs.display()),
        ];
        let mut socat = Command::new("ip");
        namespace.socat =
            Some(Process::start(socat.args(["netns", "exec", &name, "socat"]).args(ends)));
        wait_for("socat to start", || socket.connect(&theirs).ok());
        ip(&format!("-n {name} link set lo up"))?;
        for &host in hosts {
            ip(&format!("-n {name} address add {}/24 dev path", address(host)))?;
        }
        Ok((namespace, socket))
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        self.socat = None;
        let _ = ip(&format!("netns delete {}", self.name));
    }
}

fn ip(line: &str) -> Result<()> {
    let ended = Command::new("ip").args(line.split(' ')).output().context("cannot run `ip`")?;
    ensure!(ended.status.success(), "ip {line}: {}", String::from_utf8_lossy(&ended.stderr));
    Ok(())
}

/// Its threads end with the program.
fn relay(from: UnixDatagram, to: UnixDatagram, seed: u64) -> Result<()> {
    let (delay, delayed) = mpsc::channel::<(Instant, Vec<u8>)>();
    let later = to.try_clone()?;
    thread::spawn(move || {
        for (due, packet) in delayed {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let _ = later.send(&packet);
        }
    });
    thread::spawn(move || {
        let (mut buffer, mut random) = ([0; 2_048], fastrand::Rng::with_seed(seed));
        while let Ok(length) = from.recv(&mut buffer) {
            // The last bytes of IPv4's source and destination.
            let (packet, host) = (&buffer[..length], buffer[15].min(buffer[19]).wrapping_sub(1));
            if host == CLEAR {
                let _ = to.send(packet);
            } else if random.u8(..100) >= host {
                let _ = delay.send((Instant::now() + ONE_WAY, packet.to_vec()));
            }
        }
    });
    Ok(())
}
