//! Plaza on a cluster of processes, whose players log in at random gateways.

use std::time::Duration;

use gamegrid_cluster::{Cluster, Role, Signal, faults::list, number};
use serde_json::Value;

use super::{
    Bench,
    crowd::Crowd,
    machine::On,
    series::Sample,
    square::Square,
    world::{Remains, World},
};

/// Each has one thread, unless that is the subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gateways {
    One,
    /// With no public addresses.
    EightAtRandom,
    EightWithRegions,
    /// With regions. In each trial one joins, and another stops.
    Changing,
    /// One process that may use both cores.
    TwoThreads,
}

const PLAYERS: u32 = 2_400;
/// Gateways take this long to move every player, and the cuts to follow.
const SETTLING: Duration = Duration::from_secs(4);

impl Gateways {
    pub fn perform(
        self,
        bench: &Bench,
        trials: impl Fn(&mut World) -> Vec<Sample>,
    ) -> (Vec<Sample>, Remains) {
        let (count, flags, players) = match self {
            Self::One => (1, "--threads 1", PLAYERS),
            Self::EightAtRandom => (8, "--threads 1", PLAYERS),
            Self::EightWithRegions => (8, WITH_REGION, PLAYERS),
            Self::Changing => (3, WITH_REGION, PLAYERS / 2),
            Self::TwoThreads => (1, "", PLAYERS),
        };
        let square = Square::for_crowd(players);
        bench.cores.enter(On::Both);
        let mut cluster = Cluster::start(&square.program(&bench.folder));
        let others = ["coordinator", "zone-node --slots 1"].map(|line| cluster.role(line));
        let mut gateways: Vec<_> = (0..count).map(|_| start(&mut cluster, flags)).collect();
        gateways.iter_mut().for_each(Role::wait_until_ready);
        cluster.status_when("the world to run", |status| number(status, "/gvt") > 0);

        let pids = others.iter().chain(&gateways).map(|role| role.process.id()).collect();
        let addresses: Vec<_> = gateways.iter().map(|it| it.listen.as_str()).collect();
        let (program, admin) = (cluster.program.clone(), cluster.admin());
        let mut world = World { crowd: Crowd::new(&addresses, square.game), program, admin, pids };
        world.admit(players);
        world.crowd.play_for(SETTLING);
        let samples = match self {
            Self::Changing => {
                world.pids.truncate(others.len());
                (0..bench.trials)
                    .map(|_| replace_one(&mut cluster, &mut gateways, &mut world))
                    .collect()
            }
            _ => trials(&mut world),
        };
        let store = cluster.postgres.url();
        (samples, world.end(square, store, Box::new(cluster)))
    }
}

const WITH_REGION: &str = "--threads 1 --public-url ws://LISTEN";

fn start(cluster: &mut Cluster, flags: &str) -> Role {
    cluster.role(&format!("gateway --allow-guests {flags}"))
}

/// The crowd fails if a client is closed, so every player that changes gateways does so by a move.
fn replace_one(cluster: &mut Cluster, gateways: &mut Vec<Role>, world: &mut World) -> Sample {
    let fair = world.crowd.players() / (gateways.len() + 1);
    let sample = world.measure(|crowd| {
        gateways.push(start(cluster, WITH_REGION));
        let is_shared = |status: &Value| {
            let shares = list(status, "gateways").iter().map(|it| number(it, "/clients") as usize);
            shares.filter(|share| *share > fair / 2).count() == gateways.len()
        };
        crowd.during(|| cluster.status_when("the new gateway to hold a share", is_shared));
        let mut old = gateways.remove(0);
        crowd.during(move || old.process.end_with(Signal::TERM).success());
    });
    assert!(sample["moves"] > fair as f64, "too few players moved: {sample:?}");
    sample
}
